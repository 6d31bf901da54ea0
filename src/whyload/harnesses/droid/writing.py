"""How Factory Droid wants each primitive written."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from whyload.formats.settings import with_strings
from whyload.model import Kind
from whyload.regexes import regex
from whyload.spec import declared_forms, running
from whyload.spec import forms as write
from whyload.spec.forms import Ability, Form, Primitive
from whyload.spec.harness import Harness

# A command whose first line opens with #! is a program, which runs when the user types its name.
RUNS = running.Runs(
    shell={Kind.PROMPT: running.marked_by(regex(r"\A#!(.*)"))},
    keys=(running.SERVERS,),
    manifests=(),
)

_TOOLS = {
    Ability.READ: ["Read", "LS"],
    Ability.SEARCH: ["Grep", "Glob"],
    Ability.EDIT: ["Create", "Edit"],
    Ability.SHELL: ["Execute"],
    Ability.WEB: ["WebSearch", "FetchUrl"],
}


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    if primitive.kind in (Kind.AGENT, Kind.PROMPT):
        path = declared_forms.paths_for(harness, primitive.kind, primitive.name, personal)[0]
        yield _agent(path, primitive) if primitive.kind is Kind.AGENT else _command(path, primitive)
    elif primitive.kind is Kind.HOOK:
        for form in declared_forms.settings_hook(harness, primitive, personal):
            yield form
            yield _in_hook_file(form)
    elif primitive.kind is Kind.MCP:
        yield _server(primitive)
    else:
        yield from declared_forms.forms(harness, primitive, personal)


def _in_hook_file(form: Form) -> Form:
    """This is for an event that hooks.json has already, and so takes from the settings."""
    moved = (replace(one, file=".factory/hooks.json", keys=one.keys[1:]) for one in form.settings)
    return replace(form, settings=tuple(moved), intrusion=write.SECOND_CHOICE)


def _agent(path: str, agent: Primitive) -> Form:
    name, tools = re.sub(r"[^a-z0-9_]+", "-", agent.name.lower()), write.tool_names(agent, _TOOLS)
    # An empty list might be taken for no limit.
    tools = ["TodoWrite"] if tools == [] else tools
    header = {"name": name, "description": agent.description or name, "tools": tools}
    return write.page(path, header, agent.body, *write.dropped(agent))


def _command(path: str, command: Primitive) -> Form:
    header = {"description": command.description, **command.kept("argument-hint")}
    losses = write.dropped(command, "argument-hint")
    return write.page(path, header, command.body_with("$ARGUMENTS"), *losses)


def _server(server: Primitive) -> Form:
    no_defaults = with_strings(server.fields, lambda text: write.VARIABLE.sub(r"${\1}", text))
    fields = write.with_references(no_defaults, "${%s}")
    typed = {"type": fields.pop("transport", "stdio"), **fields}
    keys = ("mcpServers", server.name)
    return write.setting(".factory/mcp.json", keys, typed, *write.lost_defaults(server))
