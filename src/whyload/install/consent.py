"""What in a dependency runs code, and so is installed only once the user has agreed."""

import re

from msgspec.structs import replace

from whyload.model import Kind
from whyload.packages.lock import hash_of, hash_of_value
from whyload.packages.support import Shipped
from whyload.session.forms import SHELL_LINE, Primitive
from whyload.wording import series

# Frontmatter that starts a program, or lets one start unasked.
_KEYS = {Kind.SKILL: ("hooks",), Kind.AGENT: ("hooks", "mcpServers", "permissionMode")}
_APPROVAL = "allowed-tools"  # with it, the shell lines of a body run unasked
_SHELL = re.compile(rf"{SHELL_LINE.pattern}|```!(?s:.*?)(?:```|\Z)")
_HARMLESS_MODES = ("default", "plan", "dontAsk")


def code_in(primitive: Primitive) -> str:
    """In words for the user; empty if it has none."""
    fields = primitive.fields
    if primitive.kind is Kind.HOOK:
        return f"on {fields['event']}, {fields['command']}"
    if primitive.kind is Kind.MCP:
        start = fields.get("url") or " ".join([fields["command"], *fields["args"]])
        return f"the MCP server {primitive.name}, {start}"
    keys = _armed_keys(primitive)
    if _APPROVAL in keys:
        keys = [*keys[:-1], "shell lines"]
    return f"the {series(keys)} of the {primitive.kind} {primitive.name}" if keys else ""


def digest_of(shipped: list[Shipped]) -> str:
    """Of the code and of every file that it may run, so that a change needs consent again."""
    code = [one for one in shipped if code_in(one.primitive)]
    scripts = {path: hash_of(data) for one in code for path, data in one.support.items()}
    for one in code:
        bundled = one.primitive.rewritten().files.items()
        scripts |= {f"{one.origin}:{name}": hash_of(data) for name, data in bundled}
        if lines := _shell_lines(one.primitive):
            scripts[one.origin] = hash_of_value(lines)
    return hash_of_value([[dict(one.primitive.fields) for one in code], scripts])


def disarmed(one: Shipped) -> Shipped | None:
    """What is left of it without consent."""
    primitive = one.primitive
    if primitive.kind in (Kind.HOOK, Kind.MCP):
        return None
    if not (keys := _armed_keys(primitive)):
        return one
    fields = {key: value for key, value in primitive.fields.items() if key not in keys}
    return replace(one, primitive=primitive.rewritten(fields=fields))


def _armed_keys(primitive: Primitive) -> list[str]:
    approval = [_APPROVAL] if _shell_lines(primitive) else []
    present = primitive.kept(*_KEYS.get(primitive.kind, ()), *approval)
    return [key for key, value in present.items() if value not in _HARMLESS_MODES]


def _shell_lines(primitive: Primitive) -> list[str]:
    is_expanded = primitive.kind in (Kind.SKILL, Kind.PROMPT) and _APPROVAL in primitive.fields
    return [found[0] for found in _SHELL.finditer(primitive.body)] if is_expanded else []
