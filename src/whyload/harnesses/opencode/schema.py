"""The value types that OpenCode insists on. One wrong value keeps it from starting."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from whyload.formats.settings import Table
from whyload.wording import series


class Mismatch(Struct, frozen=True):
    keys: tuple[str, ...]
    expected: str

    @property
    def key(self) -> str:
        return ".".join(self.keys)

    @property
    def fix(self) -> str:
        return f"make `{self.key}` {self.expected}, or remove it"


Check = Callable[[Any], Mismatch | None]


def _rule(expected: str, holds: Callable[[Any], object]) -> Check:
    return lambda value: None if holds(value) else Mismatch((), expected)


def _one_of(*words: str) -> Check:
    return _rule(series(words, "or", most=8), lambda value: value in words)


def _table(
    known: Mapping[str, Check], others: Check | None = None, expected: str = "an object"
) -> Check:
    def check(value: Any) -> Mismatch | None:
        if not isinstance(value, dict):
            return Mismatch((), expected)
        for key, inner in value.items():
            if (rule := known.get(key, others)) and (found := rule(inner)):
                return Mismatch((key, *found.keys), found.expected)
        return None

    return check


def _action_or(table: Check) -> Check:
    return lambda value: table(value) if isinstance(value, dict) else _ACTION(value)


def _server(value: Any) -> Mismatch | None:
    if isinstance(value, dict):
        kind = value.get("type")
        is_local = kind == "local" and not _STRINGS(value.get("command"))
        is_remote = kind == "remote" and not _STRING(value.get("url"))
        if is_local or is_remote or isinstance(value.get("enabled"), bool):
            return None
    return Mismatch((), '{"type": "local", "command": [...]} or {"type": "remote", "url": ...}')


def _agent_entry(value: Any) -> Mismatch | None:
    if isinstance(value, dict) and "permissions" in value:
        return Mismatch(("permissions",), _SINGULAR)
    return AGENT(value)


def _command(value: Any) -> Mismatch | None:
    return _COMMAND_FIELDS({"template": None, **value} if isinstance(value, dict) else value)


_SINGULAR = "singular, `permission`"
_STRING = _rule("a string", lambda value: isinstance(value, str))
_BOOLEAN = _rule("true or false", lambda value: isinstance(value, bool))
_NUMBER = _rule("a number", lambda value: type(value) in (int, float))
_COUNT = _rule("a whole number above 0", lambda value: type(value) is int and value > 0)
_LIST = _rule("a list", lambda value: isinstance(value, list))
_STRINGS = _rule(
    "a list of strings",
    lambda value: isinstance(value, list) and all(isinstance(item, str) for item in value),
)
_THEME_COLORS = ("primary", "secondary", "accent", "success", "warning", "error", "info")
_COLOR = _rule(
    f'a quoted "#RRGGBB", or {series(_THEME_COLORS, "or", most=8)}',
    lambda value: value in _THEME_COLORS or re.fullmatch(r"#[0-9a-fA-F]{6}", str(value)),
)
_ACTION = _one_of("allow", "ask", "deny")
_PERMISSION = _action_or(_table({}, _action_or(_table({}, _ACTION))))
_TOOLS = _table({}, _BOOLEAN, "a map of tool names to true or false")
_COMMAND_FIELDS = _table(
    {
        **dict.fromkeys(("template", "description", "agent", "model", "variant"), _STRING),
        "subtask": _BOOLEAN,
    }
)
AGENT_KEYS: dict[str, Check] = {
    **dict.fromkeys(("model", "variant", "prompt", "description"), _STRING),
    **dict.fromkeys(("temperature", "top_p"), _NUMBER),
    **dict.fromkeys(("disable", "hidden"), _BOOLEAN),
    **dict.fromkeys(("steps", "maxSteps"), _COUNT),
    "mode": _one_of("subagent", "primary", "all"),
    "tools": _TOOLS,
    "options": _table({}),
    "color": _COLOR,
    "permission": _PERMISSION,
}
AGENT = _table(AGENT_KEYS)
COMMAND: Check = _command
SERVER: Check = _server
CONFIG_KEYS: dict[str, Check] = {
    **dict.fromkeys(("small_model", "default_agent"), _STRING),
    **dict.fromkeys(("agent", "mode"), _table({}, _agent_entry)),
    "instructions": _STRINGS,
    "skills": _table({"paths": _STRINGS, "urls": _STRINGS}),
    "command": _table({}, COMMAND),
    "mcp": _table({}, _server),
    "plugin": _LIST,
    "permissions": _rule(_SINGULAR, lambda value: False),
    "share": _one_of("manual", "auto", "disabled"),
    "autoupdate": _rule("true, false or notify", lambda value: value in (True, False, "notify")),
    **dict.fromkeys(("disabled_providers", "enabled_providers"), _STRINGS),
    "provider": _table({}, _table({})),
    "permission": _PERMISSION,
    "tools": _TOOLS,
    "tool_output": _table({"max_lines": _COUNT, "max_bytes": _COUNT}),
}
CONFIG = _table(CONFIG_KEYS)


def merged(base: Table, over: Table) -> Table:
    """Objects merge at every depth, and any other value replaces the earlier one."""
    result = dict(base)
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if both else value
    return result
