"""Read the primitives that run code: hooks and MCP servers."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from whyload.errors import WhyloadError
from whyload.formats.hook_tables import handlers
from whyload.formats.settings import Table, strings, table_at
from whyload.model import Kind
from whyload.session.forms import PROJECT_ROOT, Primitive

# Takes a path in the package, and gives its path in the project once installed, if it is a file.
Locate = Callable[[str], str | None]

_PLUGIN_ROOT = re.compile(r"\$\{?(?:CLAUDE_|CURSOR_)?PLUGIN_ROOT\b\}?")
_RELATIVE_WORD = re.compile(
    r"""(?<![^\s"'=])(["']?)((?:\.\.?/)?[\w.-]+(?:/[\w.-]+)*)\1(?![^\s;&|)])"""
)
_EVENTS = {
    "UserPromptSubmitted": "UserPromptSubmit",
    "BeforeSubmitPrompt": "UserPromptSubmit",
    "AgentStop": "Stop",
}
_TRANSPORTS = {"streamable-http": "http", "remote": "http"}


def uses_plugin_root(table: Any) -> bool:
    return bool(_PLUGIN_ROOT.search(str(table)))


def read_hooks(table: Table, name: str, root: str, locate: Locate) -> Iterator[Primitive | str]:
    """Each command hook, or else words for what is left out. `root` is the installed package."""
    for handler in handlers(table.get("hooks", table)):
        event = handler.event[:1].upper() + handler.event[1:]
        command = handler.fields.get("command") or handler.fields.get("bash")
        if not isinstance(command, str) or not event.isalnum():
            yield f"a {event} hook that is no shell command"
            continue
        fields: Table = {
            "event": _EVENTS.get(event, event),
            "command": _rooted(command, root, locate),
        }
        if handler.matcher not in (None, "", "*"):
            fields["matcher"] = handler.matcher
        timeout = handler.fields.get("timeout", handler.fields.get("timeoutSec"))
        if isinstance(timeout, int | float) and 0 < timeout < 10**7:
            fields["timeout"] = timeout
        yield Primitive(kind=Kind.HOOK, name=name, fields=fields)


def _rooted(command: str, root: str, locate: Locate) -> str:
    """A command that finds the package's scripts from any launch folder."""

    def located(word: re.Match[str]) -> str:
        path = locate(word[2]) if "/" in word[2] or "." in word[2] else None
        return f'"{PROJECT_ROOT}/{path}"' if path else word[0]

    command = re.sub(r"\$\{?CLAUDE_PROJECT_DIR\b\}?", PROJECT_ROOT, command)
    if not uses_plugin_root(command):
        return _RELATIVE_WORD.sub(located, command)
    folder = f"{PROJECT_ROOT}/{root}".rstrip("/")
    return f'export CLAUDE_PLUGIN_ROOT="{folder}"; {_PLUGIN_ROOT.sub(folder, command)}'


def read_servers(table: Table, root: str) -> Iterator[Primitive]:
    for name, fields in (table_at(table, "mcpServers") or table).items():
        if isinstance(fields, dict):
            yield read_server({**fields, "name": name}, root)


def read_server(entry: Mapping[str, Any], root: str) -> Primitive:
    def text(value: object) -> str:
        return _PLUGIN_ROOT.sub(f"./{root}".rstrip("/"), "" if value is None else str(value))

    name = entry.get("name")
    if not isinstance(name, str) or not (entry.get("command") or entry.get("url")):
        raise WhyloadError("an MCP server needs a name, and a command or a url", "add them")
    fields: Table
    if entry.get("command"):
        arguments = (
            entry.get("args") if isinstance(entry.get("args"), list) else strings(entry.get("args"))
        )
        fields = {"command": text(entry["command"]), "args": [*map(text, arguments or ())]}
    else:
        transport = str(entry.get("transport") or entry.get("type") or "http")
        fields = {"transport": _TRANSPORTS.get(transport, transport), "url": text(entry["url"])}
    key = "env" if "command" in fields else "headers"
    if values := table_at(entry, key):
        fields[key] = {inner: text(value) for inner, value in values.items()}
    return Primitive(
        kind=Kind.MCP, name=re.sub(r"[^\w-]+", "-", name, flags=re.ASCII), fields=fields
    )
