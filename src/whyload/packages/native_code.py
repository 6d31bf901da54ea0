"""Read a harness's own hooks and MCP servers as primitives, without their literal credentials."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from whyload.formats.hook_tables import Handler
from whyload.formats.settings import Table, with_strings
from whyload.mechanisms.server_definitions import SECRET_OPTION, Transport, definition_of
from whyload.model import Kind
from whyload.packages.code import unasked_inputs
from whyload.privacy.credentials import SECRET_NAME, redacted
from whyload.regexes import regex
from whyload.spec.forms import HOOK_OPTIONS, PROJECT_ROOT, VARIABLE, Primitive
from whyload.spec.harness import Harness
from whyload.wording import series

_ROOT = regex(r"\$\{?\w+_PROJECT_DIR\b(?::-\.\}|\})?|\$\(git rev-parse --show-toplevel\)")
_SERVERS_ROOT = regex(r"\$\{(?:workspaceFolder|\w+_PROJECT_DIR(?::-\.)?)\}")
_HOOK_KEYS = {"type", "command", "bash", "powershell", "matcher", "name", "description", "comment"}
_SERVER_KEYS = {
    *("type", "transport", "command", "args", "env", "environment", "env_vars", "description"),
    *("url", "httpUrl", "serverUrl", "headers", "http_headers", "env_http_headers"),
    *("bearer_token_env_var", "enabled"),
}
_LITERAL = "it holds a literal credential; put that in a variable, and refer to it"


def standard_event(harness: Harness, event: str) -> str:
    known = harness.hooks.events.get(event) if harness.hooks else None
    return (known and known.standard) or event


def comparable_command(command: str) -> str:
    """Return a command without the project root, and without the vendor's folder of its script.

    A team that has ported a hook by hand keeps a script of the same name for each harness.
    """
    rooted = _ROOT.sub(".", command.replace(PROJECT_ROOT, ".")).replace('"', "")
    return re.sub(r"(?<![\w./])(?:\./)*(?:\.[a-z]+/(?=hooks/))?", "", rooted).strip()


def read_hook(harness: Harness, command: str, alike: Sequence[Handler]) -> Primitive:
    """Make one primitive of the handlers that run `command` on one event."""
    assert harness.hooks, "an agent that has hooks declares them"
    system, written = harness.hooks, alike[0].fields
    event = standard_event(harness, alike[0].event)
    fields: Table = {"event": event, "command": _ROOT.sub(PROJECT_ROOT, command)}
    if all(handler.matcher not in (None, "", "*", ".*") for handler in alike):
        tools = (part for handler in alike for part in (handler.matcher or "").split("|"))
        standard = (_standard_tools(system.tool_names, tool) for tool in tools)
        fields["matcher"] = "|".join(dict.fromkeys(name for some in standard for name in some))
    timeout = written.get(system.timeout.key)
    if isinstance(timeout, int | float) and 0 < timeout < 10**9:
        fields["timeout"] = max(1, round(timeout / system.timeout.per_second))
    fields |= {key: written[key] for key in (*HOOK_OPTIONS, "powershell") if written.get(key)}
    losses = _losses(written, {*_HOOK_KEYS, *HOOK_OPTIONS, system.timeout.key})
    if own := re.findall(rf"\$\{{?({harness.id.upper()}_\w+)", fields["command"]):
        losses += (f"its command relies on {harness.id} to set {series(dict.fromkeys(own))}",)
    return Primitive(kind=Kind.HOOK, name=event, fields=fields, losses=losses)


def _standard_tools(own_names: Mapping[str, str], tool: str) -> list[str]:
    found = [standard for standard, own in own_names.items() if own == tool]
    return found or [tool]


def read_server(name: str, written: Table) -> Primitive:
    """A literal credential in a variable or a header becomes a reference."""
    definition = definition_of(with_strings(written, _with_plain_references))
    fields: Table = {"transport": definition.transport.value, "url": definition.url}
    key, pairs = "headers", definition.headers
    if definition.transport is Transport.STDIO:
        fields = {"command": definition.command, "args": list(definition.args)}
        key, pairs = "env", definition.env
    losses = list(_losses(written, _SERVER_KEYS))
    for label, value in pairs.items():
        value = re.sub(r"\$([A-Z_][A-Z0-9_]*)$", r"${\1}", value) if _is_bare(value) else value
        if _is_credential(label, value):
            variable = label if key == "env" else re.sub(r"\W", "_", f"{name}_{label}").upper()
            scheme = re.match(r"(?i)(?:bearer|basic|token) |", value)
            value = f"{scheme[0] if scheme else ''}${{{variable}}}"
            losses.append(
                f"the credential in {label} is not copied, so set the variable {variable}"
            )
        fields.setdefault(key, {})[label] = value
    losses += unasked_inputs(fields)
    name = re.sub(r"[^\w-]+", "-", name, flags=re.ASCII)  # as the strictest harness wants it
    return Primitive(kind=Kind.MCP, name=name, fields=fields, losses=tuple(losses))


def why_no_copy(code: Primitive) -> str | None:
    """In a command or an address, no reference is sure to work in place of a credential."""
    fields = code.fields
    words = [*(str(fields.get(key, "")) for key in ("command", "url")), *fields.get("args", ())]
    after_option = (
        word
        for option, word in pairwise(words)
        if re.fullmatch(SECRET_OPTION, option) and _is_credential(option, word)
    )
    line = " ".join([*words, str(fields.get("powershell", ""))])
    line = VARIABLE.sub(lambda found: found[2][2:] if found[2] else found[0], line)
    return _LITERAL if any(after_option) or redacted(line) != line else None


def _with_plain_references(text: str) -> str:
    return re.sub(r"\$?\{env:(\w+)\}", r"${\1}", _SERVERS_ROOT.sub(".", text))


def _is_bare(value: str) -> bool:
    return re.fullmatch(r"(?:\w+ )?\$[A-Z_][A-Z0-9_]*", value) is not None


def _is_credential(label: str, value: str) -> bool:
    """Under a name such as API_KEY, any literal counts, and so does the default of a reference."""
    literal = VARIABLE.sub(lambda found: (found[2] or "")[2:], value)
    literal = re.sub(r"(?i)^(?:bearer|basic|token) ", "", literal).strip()
    is_named = re.search(rf"(?i)(?:{SECRET_NAME}|[-_]key|[-_]auth)$", label) is not None
    is_plain = literal.lower() in ("", "true", "false") or literal.startswith(("-", "$", "{file:"))
    return (is_named and not is_plain) or redacted(literal) != literal


def _losses(written: Mapping[str, Any], carried: set[str]) -> tuple[str, ...]:
    idle: tuple[object, ...] = (None, False, ".", "", [], {}, ["*"])
    lost = [key for key, value in written.items() if key not in carried and value not in idle]
    return (f"its definition loses {series(lost)}",) if lost else ()
