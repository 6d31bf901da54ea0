"""How OpenCode wants each primitive written. It has no shell hooks."""

from collections.abc import Iterator
from typing import Any

from whyload.harnesses.opencode import HARNESS
from whyload.model import TEXT_KINDS, Kind
from whyload.spec import forms as write
from whyload.spec import running
from whyload.spec.declared_forms import paths_for
from whyload.spec.forms import Ability, Form, Primitive, Setting
from whyload.spec.harness import Harness

KNOWS = (write.SHELL_LINE,)  # its numbered arguments start at $1, not $0
_PERMISSIONS = {Ability.EDIT: "edit", Ability.SHELL: "bash", Ability.WEB: "webfetch"}
_SHELL = running.marked_by(running.LINES_IN_ANY_WORD)


def runs_from(*folders: str) -> running.Runs:
    """Say what it can run from installed files, given the names of its config folders."""
    scripts = ("**/*.js", "**/*.ts", "package.json")
    return running.Runs(
        shell={Kind.PROMPT: _SHELL, Kind.SKILL: _SHELL},  # every skill is a command too
        keys=(),
        manifests=(),
        scripts=tuple(f"{folder}/{script}" for folder in folders for script in scripts),
    )


RUNS = runs_from(HARNESS.names["dir"])


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    kind = primitive.kind
    home = harness.home.folder if personal and harness.home else harness.names["dir"]
    config = f"{home}/{harness.names['config']}"
    if kind in TEXT_KINDS:
        yield from _instructions(harness, primitive, config, personal)
    elif kind is Kind.SKILL:
        roots = (".agents/skills", harness.folders_for(kind, personal=personal)[0])
        yield from (write.skill_folder(root, primitive) for root in roots)
    elif kind is Kind.AGENT:
        yield _agent(primitive, paths_for(harness, kind, primitive.name, personal)[0])
    elif kind is Kind.PROMPT:
        header, body = {"description": primitive.description}, primitive.body_with("$ARGUMENTS")
        path = paths_for(harness, kind, primitive.name, personal)[0]
        yield write.page(path, header, body, *write.dropped(primitive, "argument-hint"))
    elif kind is Kind.MCP and harness.servers:
        keys = (harness.servers.key, primitive.name)
        yield write.setting(config, keys, _server(primitive), *write.lost_defaults(primitive))


def _instructions(
    harness: Harness, primitive: Primitive, config: str, personal: bool
) -> Iterator[Form]:
    home, name = config.rpartition("/")[0], harness.instructions.names[0]
    if not personal:
        yield write.shared_text(name, primitive.standing_text)
        if primitive.folder:
            yield write.shared_text(f"{primitive.folder}/{name}", primitive.body)
    pattern = f"{'~/' if personal else ''}{home}/instructions/*.md"
    yield Form(
        files={f"{home}/instructions/{primitive.name}.md": primitive.standing_text.encode()},
        settings=(Setting(config, ("instructions",), pattern, is_item=True),),
        intrusion=write.WORKAROUND,
    )


def _agent(agent: Primitive, path: str) -> Form:
    allowed = frozenset(Ability) if agent.abilities is None else agent.abilities
    denied = {key: "deny" for ability, key in _PERMISSIONS.items() if ability not in allowed}
    header = {"description": agent.description, "mode": "subagent", "permission": denied or None}
    return write.page(path, header, agent.body, *write.dropped(agent))


def _server(server: Primitive) -> dict[str, Any]:
    fields = write.with_references(server.fields, "{env:%s}")
    if "url" in fields:
        headers = {"headers": fields["headers"]} if "headers" in fields else {}
        return {"type": "remote", "url": fields["url"], **headers}
    environment = {"environment": fields["env"]} if "env" in fields else {}
    return {"type": "local", "command": [fields["command"], *fields.get("args", [])], **environment}
