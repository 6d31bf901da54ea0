"""The shape that a table of hooks must have. One slip in it voids the whole file."""

from typing import Any

from msgspec import Struct

from whyload.formats.settings import Table
from whyload.model import Reach

EVENTS = {
    **dict.fromkeys(["SessionStart", "UserPromptSubmit", "SubagentStart"], Reach.PLAIN),
    **dict.fromkeys(["PreToolUse", "PostToolUse"], Reach.JSON),
    **dict.fromkeys(["PermissionRequest", "PreCompact", "PostCompact"], Reach.NONE),
    **dict.fromkeys(["Stop", "SubagentStop", "SessionEnd", "Interrupt"], Reach.NONE),
}
_TYPES = ("command", "mcp_tool", "prompt", "agent")
_FIELDS = {"timeout": int, "additionalContextLimit": int, "async": bool, "statusMessage": str}
_NOUNS = {int: "a whole number", bool: "true or false", str: "a string"}


class Flaw(Struct, frozen=True):
    event: str
    reason: str
    fix: str


def malformed(events: Any) -> Flaw | None:
    if not isinstance(events, dict):
        return Flaw("hooks", "`hooks` is not a table of events", "make it one")
    for event, groups in events.items():
        if event in EVENTS and (found := _in_groups(groups)):
            return Flaw(event, f"under {event}, {found[0]}", found[1])
    return None


def _in_groups(groups: Any) -> tuple[str, str] | None:
    if not _is_tables(groups) or not all(_is_tables(group.get("hooks", [])) for group in groups):
        return "the hooks are not a list of groups", 'write [{"hooks": [HANDLER]}]'
    for group in groups:
        if not isinstance(group.get("matcher"), str | None):
            return "a matcher is not a string", "write it as one regular expression"
        for handler in group.get("hooks", []):
            if found := _in_handler(handler):
                return found
    return None


def _in_handler(handler: Table) -> tuple[str, str] | None:
    if handler.get("type") not in _TYPES:
        return "a handler has no `type` that Codex knows", 'give it type "command"'
    if handler["type"] != "command":
        return None
    if not isinstance(handler.get("command"), str):
        return "a handler has no `command` string", "give it one"
    for key, kind in _FIELDS.items():
        if (value := handler.get(key)) is not None and type(value) is not kind:
            return f"`{key}` is not {_NOUNS[kind]}", f"make it {_NOUNS[kind]}"
    return None


def _is_tables(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
