"""The settings that make a harness call `whyload hook` or `whyload serve`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from whyload import paths
from whyload.edits import Plan
from whyload.engine.workspace import Workspace
from whyload.errors import Refusal
from whyload.formats.settings import dig
from whyload.harnesses import forms_of
from whyload.model import Kind
from whyload.placement.choice import Placer
from whyload.placement.placing import as_list, editing, editor_for, pruned, with_setting
from whyload.spec.forms import Form, Primitive, Setting
from whyload.spec.harness import Harness

_SERVER = Primitive(kind=Kind.MCP, name="whyload", fields={"command": "whyload", "args": ["serve"]})
_HOOK = "whyload hook"
_EVENTS = ("UserPromptSubmit", "PreCompact")  # after the second, bodies are sent again


def hook_settings(harness: Harness) -> Iterator[Setting]:
    # A colleague without whyload must not see an error on every prompt. Windows PowerShell,
    # in which most harnesses run hooks there, has no `||`.
    command = f"{_HOOK} --harness {harness.id} ; exit 0"
    return _hook_settings(harness, {"command": command, "powershell": command})


def posix_hook_settings(harness: Harness) -> Iterator[Setting]:
    """Yield the entries that the first release wrote, which do not run on Windows."""
    return _hook_settings(harness, {"command": f"{_HOOK} --harness {harness.id} || true"})


def _hook_settings(harness: Harness, commands: Mapping[str, str]) -> Iterator[Setting]:
    for event in _EVENTS if harness.prompt_hook else ():
        hook = Primitive(kind=Kind.HOOK, name="whyload", fields={"event": event, **commands})
        for setting in _settings(forms_of(harness.id, hook)[:1]):
            # Apart from the file that packages' hooks go to, which goes when they do.
            yield replace(setting, file=setting.file.replace("/whyload.", "/whyload-runtime."))


def server_settings(workspace: Workspace, targets: Sequence[Harness]) -> list[Setting]:
    return _settings(Placer(workspace, targets).place(_SERVER).forms)


def every_setting(harnesses: Sequence[Harness]) -> list[Setting]:
    servers = _settings(form for harness in harnesses for form in forms_of(harness.id, _SERVER))
    makers = (posix_hook_settings, hook_settings)
    return [*(one for make in makers for harness in harnesses for one in make(harness)), *servers]


def posix_only(plan: Plan, harnesses: Sequence[Harness]) -> list[str]:
    """List the files whose hook is still the first release's."""
    files = (one.file for harness in harnesses for one in posix_hook_settings(harness))
    texts = {name: plan.tree.text(paths.join(plan.root, name)) or "" for name in files}
    return [name for name, text in texts.items() if re.search(rf"{_HOOK} [\w -]*\|\|", text)]


def add(plan: Plan, settings: Iterable[Setting]) -> None:
    for setting in settings:
        with editing(plan, setting.file) as file:
            present = dig(editor_for(setting.file).load(file.text), *setting.keys)
            if not setting.is_item and present not in (None, setting.value):
                where = f"{'.'.join(setting.keys)} in {setting.file}"
                raise Refusal(f"{where} is set to something else", "remove it, or keep it as it is")
            if not (setting.is_item and _HOOK in str(present)):  # the user may have edited ours
                file.text = with_setting(file.text, setting)


def edited_hooks(plan: Plan, settings: Iterable[Setting]) -> list[str]:
    """List the files that still call the hook once `plan` is applied."""
    tree, files = plan.overlay(), dict.fromkeys(setting.file for setting in settings)
    return [name for name in files if _HOOK in (tree.text(paths.join(plan.root, name)) or "")]


def take_out(plan: Plan, settings: Sequence[Setting]) -> None:
    """Only what is still exactly as `add` wrote it."""
    for setting in reversed(settings):
        if "whyload" not in (plan.tree.text(paths.join(plan.root, setting.file)) or ""):
            continue
        editor = editor_for(setting.file)
        with editing(plan, setting.file) as file:
            present = dig(editor.load(file.text), *setting.keys)
            if present == setting.value:
                file.text = editor.remove(file.text, setting.keys)
            elif setting.is_item and setting.value in as_list(present):
                file.text = editor.remove(file.text, setting.keys, present.index(setting.value))
            else:
                continue
            file.text = pruned(file.text, setting.file, setting.keys)
            file.text = "" if file.text.strip() == "{}" and "whyload" in setting.file else file.text


def _settings(forms: Iterable[Form]) -> list[Setting]:
    return [setting for form in forms for setting in form.settings]
