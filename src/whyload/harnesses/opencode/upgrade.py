"""Config keys of OpenCode's next major version, rewritten to the ones that this one runs on."""

from typing import Any

from whyload.formats.settings import Table, strings, table_at
from whyload.formats.shapes import Shape
from whyload.harnesses.opencode import schema
from whyload.harnesses.opencode.facts import FACTS

NEWER_KEYS = FACTS.observed(
    "settings",
    "The plural `agents` and `commands`, and `skills` as a list, count too. Unknown keys are "
    "ignored without a word.",
    "config-newer-keys",
)

_AGENT_KEYS = {
    **{key: key for key in ("description", "mode", "hidden")},
    "system": "prompt",
    "disabled": "disable",
}


def in_current_form(table: Table) -> Table:
    """An entry in the newer form that is invalid is dropped, and stops nothing."""
    result = dict(table)
    if isinstance(table.get("skills"), list):
        result["skills"] = {"paths": [p for p in strings(table["skills"]) if "://" not in p]}
    agents = {name: _agent(fields) for name, fields in table_at(table, "agents").items()}
    _add(result, "agent", agents, schema.AGENT)
    _add(result, "command", table_at(table, "commands"), schema.COMMAND)
    if isinstance(table.get("mcp"), dict):
        result["mcp"] = _servers(table["mcp"])
    return result


def _add(table: Table, key: str, entries: Table, check: Shape) -> None:
    if entries and isinstance(current := table.get(key, {}), dict):
        table[key] = {name: e for name, e in entries.items() if not check(e)} | current


def _agent(fields: Any) -> Any:
    if not isinstance(fields, dict):
        return fields
    return {current: fields[newer] for newer, current in _AGENT_KEYS.items() if newer in fields}


def _servers(mcp: Table) -> Table:
    groups = [key for key in ("servers", "timeout") if _is_group(mcp.get(key))]
    nested = table_at(mcp, "servers") if "servers" in groups else {}
    servers = {name: server for name, server in nested.items() if not schema.SERVER(server)}
    servers |= {name: server for name, server in mcp.items() if name not in groups}
    return {name: _switched(server) for name, server in servers.items()}


def _is_group(value: Any) -> bool:
    return isinstance(value, dict) and not {"type", "enabled"} & value.keys()


def _switched(server: Any) -> Any:
    is_off = isinstance(server, dict) and server.get("disabled") is True and "type" in server
    return {"enabled": False, **server} if is_off else server
