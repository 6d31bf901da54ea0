"""The value types that OpenCode insists on. One wrong value keeps it from starting."""

import re
from typing import Any

from whyload.formats.shapes import (
    BOOLEAN,
    NUMBER,
    POSITIVE_COUNT,
    STRING,
    STRINGS,
    Mismatch,
    Shape,
    list_of,
    one_of,
    shape,
    table,
    table_or,
)
from whyload.wording import series


def fix_of(mismatch: Mismatch) -> str:
    return f"make `{mismatch.key}` {mismatch.expected}, or remove it"


def _server(value: Any) -> Mismatch | None:
    if isinstance(value, dict):
        if isinstance(value.get("enabled"), bool):
            return None  # a switch alone is a valid entry, whatever stands beside it
        kind = value.get("type")
        if kind == "local" and not STRINGS(value.get("command")):
            return _LOCAL_SERVER(value)
        if kind == "remote" and not STRING(value.get("url")):
            return None
    return Mismatch((), '{"type": "local", "command": [...]} or {"type": "remote", "url": ...}')


def _language_server(value: Any) -> Mismatch | None:
    is_off = isinstance(value, dict) and value.get("disabled") is True
    return None if is_off else _LANGUAGE_SERVER(value)


def _agent_entry(value: Any) -> Mismatch | None:
    if isinstance(value, dict) and "permissions" in value:
        return Mismatch(("permissions",), _SINGULAR)
    return AGENT(value)


_SINGULAR = "singular, `permission`"
_THEME_COLORS = ("primary", "secondary", "accent", "success", "warning", "error", "info")
_COLOR = shape(
    f'a quoted "#RRGGBB", or {series(_THEME_COLORS, "or", most=8)}',
    lambda value: value in _THEME_COLORS or re.fullmatch(r"#[0-9a-fA-F]{6}", str(value)),
)
_ACTION = one_of("allow", "ask", "deny")
_WITHOUT_PATTERNS = ("webfetch", "websearch", "question", "todowrite", "doom_loop")
_PERMISSION = table_or(
    table(dict.fromkeys(_WITHOUT_PATTERNS, _ACTION), table_or(table({}, _ACTION), _ACTION)), _ACTION
)
_TOOLS = table({}, BOOLEAN, "a map of tool names to true or false")
_LOCAL_SERVER = table({"environment": table({}, STRING)})
_LANGUAGE_SERVER = table({"command": STRINGS}, required=["command"])
COMMAND = table(
    {
        **dict.fromkeys(("template", "description", "agent", "model", "variant"), STRING),
        "subtask": BOOLEAN,
    },
    required=["template"],
)
AGENT_KEYS: dict[str, Shape] = {
    **dict.fromkeys(("model", "variant", "prompt", "description"), STRING),
    **dict.fromkeys(("temperature", "top_p"), NUMBER),
    **dict.fromkeys(("disable", "hidden"), BOOLEAN),
    **dict.fromkeys(("steps", "maxSteps"), POSITIVE_COUNT),
    "mode": one_of("subagent", "primary", "all"),
    "tools": _TOOLS,
    "options": table({}),
    "color": _COLOR,
    "permission": _PERMISSION,
}
AGENT = table(AGENT_KEYS)
SERVER: Shape = _server
CONFIG = table(
    {
        **dict.fromkeys(("small_model", "default_agent"), STRING),
        **dict.fromkeys(("agent", "mode"), table({}, _agent_entry)),
        "instructions": STRINGS,
        "skills": table({"paths": STRINGS, "urls": STRINGS}),
        "command": table({}, COMMAND),
        "mcp": table({}, SERVER),
        "plugin": list_of((str, list), "a list of names"),
        "permissions": shape(_SINGULAR, lambda value: False),
        "share": one_of("manual", "auto", "disabled"),
        "autoupdate": shape(
            "true, false or notify", lambda value: value in (True, False, "notify")
        ),
        **dict.fromkeys(("disabled_providers", "enabled_providers"), STRINGS),
        "provider": table({}, table({})),
        "permission": _PERMISSION,
        "tools": _TOOLS,
        "tool_output": table({"max_lines": POSITIVE_COUNT, "max_bytes": POSITIVE_COUNT}),
        "formatter": table_or(table({}, table({"command": STRINGS})), BOOLEAN),
        "lsp": table_or(table({}, _language_server), BOOLEAN),
        "compaction": table({"auto": BOOLEAN}),
        "watcher": table({"ignore": STRINGS}),
        "snapshot": BOOLEAN,
        "logLevel": one_of("DEBUG", "INFO", "WARN", "ERROR"),
    }
)
