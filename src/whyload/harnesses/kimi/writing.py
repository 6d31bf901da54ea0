"""How Kimi Code wants each primitive written."""

import re
from collections.abc import Iterator

from whyload.harnesses.kimi.hooks import HOOKS
from whyload.harnesses.kimi.settings import SERVERS
from whyload.model import Kind
from whyload.regexes import regex
from whyload.spec import declared_forms, running
from whyload.spec import forms as write
from whyload.spec.forms import Ability, Form, Primitive
from whyload.spec.harness import Harness

RUNS = running.Runs(shell={}, keys=(), manifests=())

_TOOLS = {
    Ability.READ: ["Read"],
    Ability.SEARCH: ["Glob", "Grep"],
    Ability.EDIT: ["Edit", "Write"],
    Ability.SHELL: ["Bash"],
    Ability.WEB: ["FetchURL", "WebSearch"],
    Ability.DELEGATE: ["Agent"],
}
_BEARER = regex(r"Bearer \$\{(\w+)\}")


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    if primitive.kind is Kind.AGENT:
        path = declared_forms.paths_for(harness, Kind.AGENT, primitive.name, personal)[0]
        yield _agent(path, primitive)
    elif primitive.kind is Kind.PROMPT:
        # It has no commands but its skills. The shared folder would give others a second copy.
        skill = primitive.rewritten(body=primitive.body_with("$ARGUMENTS"), is_manual=True)
        form = declared_forms.skill_folders(harness, skill, personal)[0]
        yield Form(files=form.files, losses=tuple(write.dropped(primitive)))
    elif primitive.kind is Kind.MCP:
        yield _server(declared_forms.usual_file(harness, SERVERS.files, personal), primitive)
    elif primitive.kind is Kind.HOOK:
        if personal and primitive.fields["event"] in HOOKS.events:
            yield _hook(declared_forms.settings_file(harness, personal), primitive)
    else:
        yield from declared_forms.forms(harness, primitive, personal)


def _agent(path: str, agent: Primitive) -> Form:
    name = "-".join(re.findall(r"[a-z0-9]+", agent.name.lower()))
    tools = write.tool_names(agent, _TOOLS)
    header = {"name": name, "description": agent.description or name, "tools": tools}
    return write.page(path, header, agent.body, *write.dropped(agent))


def _hook(file: str, hook: Primitive) -> Form:
    fields = hook.kept("event") | {
        "command": hook.fields["command"].replace(write.PROJECT_ROOT, "$HOME")
    }
    if hook.fields.get("matcher") not in (None, "", "*"):
        fields["matcher"] = hook.fields["matcher"]
    if "timeout" in hook.fields:  # any other value would stop all of the user's hooks
        fields["timeout"] = min(max(int(hook.fields["timeout"]), 1), 600)
    return write.list_item(file, ("hooks",), fields)


def _server(file: str, server: Primitive) -> Form:
    """It fills in no variables, but a server inherits them, and a bearer token may be one."""
    fields = dict(server.fields)
    if env := fields.pop("env", None):
        fields["env"] = {name: value for name, value in env.items() if value != f"${{{name}}}"}
    if token := _BEARER.fullmatch(fields.get("headers", {}).get("Authorization", "")):
        fields["headers"] = {k: v for k, v in fields["headers"].items() if k != "Authorization"}
        fields["bearerTokenEnvVar"] = token[1]
    names = dict.fromkeys(name for name, _ in write.VARIABLE.findall(str(fields)))
    losses = (f"{name} is not filled in, so the server gets the reference" for name in names)
    return write.setting(file, (SERVERS.key, server.name), fields, *losses)
