"""Write forms into a plan, adding to the shared files that are there."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType

from whyload import paths
from whyload.edits import Plan
from whyload.errors import ParseError, WhyloadError
from whyload.formats import json_edit
from whyload.formats.lines import line_end
from whyload.formats.settings import dig
from whyload.spec.forms import Form, Setting
from whyload.tree import Link, Tree


def place(plan: Plan, forms: Iterable[Form]) -> None:
    """Write forms as they are. A block is appended, and this adds no marker to it."""
    for form in forms:
        for name, data in form.files.items():
            plan.set(paths.join(plan.root, name), data)
        for name, target in form.links.items():
            link = paths.join(plan.root, name)
            plan.set(link, link_to(plan.tree, link, paths.join(plan.root, target)))
        for block in form.blocks:
            with editing_host(plan, block.file, block.key) as host:
                host.text = appended(host.text, block.text)
        for setting in form.settings:
            with editing(plan, setting.file) as file:
                file.text = with_setting(file.text, setting)


def link_to(tree: Tree, link: str, target: str) -> Link:
    """Return a relative symlink, which starts from the folder that `link` really lands in."""
    return Link(paths.relative(target, paths.parent(tree.landing_place(link))))


class Draft:
    def __init__(self, text: str) -> None:
        self.text = text


@contextmanager
def editing(plan: Plan, name: str, *, keep_empty: bool = False) -> Iterator[Draft]:
    """Edit a shared file as the plan has it. Follow a link, and keep bytes that are not UTF-8."""
    path = paths.join(plan.root, name)
    if isinstance(plan.current(path), Link):
        path = plan.tree.resolve(path) or path
    content = plan.current(path)
    if isinstance(content, Link):
        raise WhyloadError(f"{name} is a symlink that dangles or loops", "repair or delete it")
    if content and b"\0" in content:
        raise WhyloadError(f"{name} is UTF-16 or binary", "save it as UTF-8")
    before = (content or b"").decode("utf-8", "surrogateescape")
    draft = Draft(before)
    try:
        yield draft
    except ParseError as error:
        where = f"{name}:{error.line}" if error.line else name
        raise WhyloadError(
            f"{where}: {error}", error.hint or "repair it, then run again"
        ) from error
    if draft.text != before:
        data = draft.text.encode("utf-8", "surrogateescape")
        plan.set(path, data if data or keep_empty else None)


@contextmanager
def editing_host(
    plan: Plan, name: str, key: str | None, *, keep_empty: bool = False
) -> Iterator[Draft]:
    """Edit the text that holds a block: a whole file, or the value of `key` in a settings file."""
    with editing(plan, name, keep_empty=keep_empty) as file:
        before = host_text(file.text, name, key)
        yield (host := Draft(before))
        if host.text != before:
            file.text = with_host_text(file.text, name, key, host.text)


def host_text(text: str, file: str, key: str | None) -> str:
    return text if key is None else str(editor_for(file).load(text).get(key, ""))


def with_host_text(text: str, file: str, key: str | None, host: str) -> str:
    if key is None:
        return host
    editor = editor_for(file)
    edited: str = editor.put(text, (key,), host) if host else editor.remove(text, (key,))
    return edited


def editor_for(file: str) -> ModuleType:
    if not file.endswith(".toml"):
        return json_edit
    from whyload.formats import toml_edit

    return toml_edit


def with_setting(text: str, setting: Setting) -> str:
    editor = editor_for(setting.file)
    present = dig(editor.load(text), *setting.keys)
    if present == setting.value or (setting.is_item and setting.value in as_list(present)):
        return text
    edited: str = (editor.append if setting.is_item else editor.put)(
        text, setting.keys, setting.value
    )
    return edited


def pruned(
    text: str, file: str, keys: tuple[str, ...], kept: Collection[tuple[str, ...]] = ()
) -> str:
    """Remove the empty tables and lists on the way to `keys`, except those in `kept`."""
    editor = editor_for(file)
    for above in (keys[:depth] for depth in range(len(keys), 0, -1)):
        if above not in kept and dig(editor.load(text), *above) in ({}, []):
            text = editor.remove(text, above)
    return text


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]


def appended(text: str, addition: str) -> str:
    """Append a blank line and `addition` to `text`, with the line endings that `text` uses."""
    end = line_end(text)
    gap = "" if not text.strip("\ufeff") else end if text.endswith("\n") else end * 2
    lines = addition.replace("\r\n", "\n").removesuffix("\n").split("\n")
    return text + gap + end.join(lines) + end
