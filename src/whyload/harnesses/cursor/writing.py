"""How Cursor wants each primitive written."""

from collections.abc import Iterator

from whyload.harnesses.cursor.config import HOOKS, SERVERS
from whyload.harnesses.cursor.skills import OWN_ROOTS
from whyload.model import TEXT_KINDS, Kind
from whyload.spec import forms as write
from whyload.spec.declared_forms import paths_for, usual_file
from whyload.spec.forms import Ability, Form, Primitive, Setting
from whyload.spec.harness import Harness
from whyload.spec.running import Runs

RUNS = Runs(shell={})  # its documented pages have no shell lines


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    name, kind = primitive.name, primitive.kind
    if kind in TEXT_KINDS:
        yield _rule(primitive, paths_for(harness, Kind.RULE, name, personal)[0])
    elif kind is Kind.SKILL:
        yield from (write.skill_folder(root, primitive) for root in reversed(OWN_ROOTS))
    elif kind is Kind.AGENT:
        is_reader = primitive.abilities is not None and Ability.EDIT not in primitive.abilities
        header = {"name": name, "description": primitive.description, "readonly": is_reader or None}
        path = paths_for(harness, kind, name, personal)[0]
        yield write.page(path, header, primitive.body, *write.dropped(primitive))
    elif kind is Kind.PROMPT:
        body = primitive.body_with("(see the user's message)")
        yield write.page(paths_for(harness, kind, name, personal)[0], {}, body)
    elif kind is Kind.HOOK and primitive.fields["event"] in HOOKS.by_standard_name:
        yield _hook(primitive, usual_file(harness, HOOKS.files, personal), personal)
    elif kind is Kind.MCP:
        server = write.with_references(primitive.fields, "${env:%s}")
        server.pop("transport", None)
        file = usual_file(harness, SERVERS.files, personal)
        yield write.setting(file, (SERVERS.key, name), server, *write.lost_defaults(primitive))


def _rule(rule: Primitive, path: str) -> Form:
    """The header is not YAML: quotes or spaces would become part of a pattern."""
    scope = f"globs: {','.join(rule.globs)}\n" if rule.globs else ""
    text = f"---\n{scope}alwaysApply: {'false' if rule.globs else 'true'}\n---\n{rule.body}"
    return Form(files={path: text.encode()})


def _hook(hook: Primitive, file: str, personal: bool) -> Form:
    command = hook.fields["command"].replace(write.PROJECT_ROOT, "$HOME" if personal else ".")
    matcher = write.translated_matcher(hook, HOOKS.tool_names)
    handler = {"command": command, **({"matcher": matcher} if matcher else {})}
    entry = Setting(file, ("hooks", HOOKS.by_standard_name[hook.fields["event"]]), handler, True)
    return Form(settings=(Setting(file, ("version",), 1), entry), intrusion=write.SHARED_FILE)
