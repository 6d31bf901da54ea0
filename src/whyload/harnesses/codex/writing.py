"""How Codex wants each primitive written."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from whyload.formats import toml_edit
from whyload.harnesses.codex import skill_policy
from whyload.harnesses.codex.hooks import HOOKS
from whyload.harnesses.codex.mcp import SERVERS
from whyload.harnesses.codex.roles import BODY
from whyload.model import TEXT_KINDS, Kind
from whyload.spec import declared_forms, running
from whyload.spec import forms as write
from whyload.spec.forms import VARIABLE, Ability, Block, Form, Primitive
from whyload.spec.harness import Harness

_UNLISTED = {skill_policy.FILE: f"policy:\n  {skill_policy.IMPLICIT}: false\n".encode()}
RUNS = running.Runs(
    shell={}, keys=(), manifests=(), server_files={skill_policy.FILE: "dependencies"}
)


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    kind = primitive.kind
    if kind in TEXT_KINDS:
        yield from _instructions(harness, primitive, personal)
    elif kind in (Kind.SKILL, Kind.PROMPT):
        yield from _skills(primitive, harness.folders_for(Kind.SKILL, personal=personal))
    elif kind is Kind.AGENT:
        yield _role(primitive, declared_forms.paths_for(harness, kind, primitive.name, personal)[0])
    elif kind is Kind.HOOK and (event := HOOKS.by_standard_name.get(primitive.fields["event"])):
        root = "$HOME" if personal else "$(git rev-parse --show-toplevel)"
        group = write.hook_group(primitive, root, primitive.fields.get("matcher"))
        file = declared_forms.usual_file(harness, HOOKS.files, personal)
        yield write.list_item(file, ("hooks", event), group)
    elif kind is Kind.MCP:
        yield _server(primitive, declared_forms.settings_file(harness, personal))


def _instructions(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    at_top, *in_own_folder = declared_forms.shared_texts(harness, primitive, personal)
    yield at_top
    if not personal:
        # The one project file with text for Codex that no other harness reads.
        file = declared_forms.settings_file(harness, personal)
        loss = (
            f"it is in {file}, which needs a trusted project, overrides a user's own "
            f"{BODY}, and does not reach a custom agent"
        )
        block = Block(file, primitive.standing_text, key=BODY)
        yield Form(blocks=(block,), intrusion=write.WORKAROUND, losses=(loss,))
    yield from in_own_folder  # for a launch there


def _skills(primitive: Primitive, roots: list[str]) -> Iterator[Form]:
    """Codex has no commands, but `$name` calls a skill, even an unlisted one."""
    losses: tuple[str, ...] = ()
    if primitive.kind is Kind.PROMPT:
        primitive = replace(primitive, body=primitive.body_with("(see the user's message)"))
        losses = ("it becomes a skill, in which no arguments are filled in",)
    for root in roots:
        folder = write.skill_folder(root, primitive, _UNLISTED if primitive.is_manual else None)
        yield replace(folder, losses=losses)


def _role(agent: Primitive, path: str) -> Form:
    is_limited = agent.abilities is not None
    role = {
        "name": agent.name,
        "description": agent.description,
        "sandbox_mode": "read-only" if is_limited and not _may_write(agent) else None,
        BODY: agent.body.strip() or agent.description,
    }
    losses = [
        *write.dropped(agent),
        *(["it loses its list of tools, and so gets them all"] if is_limited else []),
    ]
    return Form(files={path: toml_edit.dump(role).encode()}, losses=tuple(losses))


def page_of_toml(role: dict[str, Any]) -> tuple[dict[str, Any], str]:
    header = dict(role)
    body = str(header.pop(BODY, ""))
    if header.get("sandbox_mode") == "read-only":
        del header["sandbox_mode"]
        header["tools"] = [Ability.READ.value, Ability.SEARCH.value]
    return header, body


def _may_write(agent: Primitive) -> bool:
    return bool({Ability.EDIT, Ability.SHELL} & (agent.abilities or frozenset()))


def _server(server: Primitive, file: str) -> Form:
    """Codex fills in no variables, so a reference goes into one of the keys made for that."""
    table: dict[str, Any] = server.kept("command", "args", "url")
    lost = [name for name, value in table.items() if VARIABLE.search(str(value))]
    for name, value in server.fields.get("env", {}).items():
        if not VARIABLE.search(value):
            table.setdefault("env", {})[name] = value
            continue
        table.setdefault("env_vars", []).append(name)
        lost += [] if (whole := VARIABLE.fullmatch(value)) and whole[1] == name else [name]
    for name, value in server.fields.get("headers", {}).items():
        token = VARIABLE.fullmatch(value.removeprefix("Bearer "))
        if whole := VARIABLE.fullmatch(value):
            table.setdefault("env_http_headers", {})[name] = whole[1]
        elif name == "Authorization" and token:
            table["bearer_token_env_var"] = token[1]
        else:
            table.setdefault("http_headers", {})[name] = value
            lost += [name] if VARIABLE.search(value) else []
    losses = [f"it cannot fill in the variable in {name}: set that yourself" for name in lost]
    return write.setting(
        file, (SERVERS.key, server.name), table, *losses, *write.lost_defaults(server)
    )
