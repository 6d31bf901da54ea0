"""Read the primitives that run code: hooks and MCP servers."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from whyload.errors import WhyloadError
from whyload.formats.hook_tables import handlers
from whyload.formats.settings import Table, strings, table_at
from whyload.model import Kind
from whyload.packages import plugin_root
from whyload.regexes import regex
from whyload.spec.forms import HOOK_OPTIONS, PROJECT_ROOT, VARIABLE, Primitive
from whyload.wording import series

# Takes a path in the package, and gives its path in the project once installed, if it is a file.
Locate = Callable[[str], str | None]

_RELATIVE_WORD = regex(r"""(?<![^\s"'=])(["']?)((?:\.\.?/)?[\w.-]+(?:/[\w.-]+)*)\1(?![^\s;&|)])""")
# A bare name such as package.json is the project's, even if the package has one too.
_SCRIPT_FILE = regex(r".*\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|ps1)")
_SCRIPT = regex(rf".*/.*|{_SCRIPT_FILE.pattern}")
_EVENTS = {
    "UserPromptSubmitted": "UserPromptSubmit",
    "BeforeSubmitPrompt": "UserPromptSubmit",
    "AgentStop": "Stop",
}
_TRANSPORTS = {"streamable-http": "http", "remote": "http"}
# Keys that change what the code does, and that no translation carries.
_UNCARRIED = {
    Kind.HOOK: ("cwd", "env", "args"),
    Kind.MCP: ("cwd", "envFile", "tools", "oauth", "headersHelper", "timeout"),
}


def is_script(word: str) -> bool:
    """Whether a word plainly names a program's file, and not an address or a package."""
    return word.startswith(("./", "../")) and _SCRIPT_FILE.fullmatch(word) is not None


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
        fields |= {key: handler.fields[key] for key in HOOK_OPTIONS if handler.fields.get(key)}
        losses = _losses(Kind.HOOK, handler.fields)
        yield Primitive(kind=Kind.HOOK, name=name, fields=fields, losses=losses)


def _losses(kind: Kind, written: Mapping[str, Any]) -> tuple[str, ...]:
    lost = [key for key in _UNCARRIED[kind] if written.get(key) not in (None, False, ".", ["*"])]
    return (f"its definition loses {series(lost)}",) if lost else ()


def _rooted(command: str, root: str, locate: Locate) -> str:
    """Make a command find the package's scripts from any launch folder."""

    def located(word: re.Match[str]) -> str:
        path = locate(word[2]) if _SCRIPT.fullmatch(word[2]) else None
        return f'"{PROJECT_ROOT}/{path}"' if path else word[0]

    command = re.sub(r"\$\{?CLAUDE_PROJECT_DIR\b\}?", PROJECT_ROOT, command)
    if not plugin_root.is_used(command):
        return _RELATIVE_WORD.sub(located, command)
    folder = f"{PROJECT_ROOT}/{root}".rstrip("/")
    return f'export CLAUDE_PLUGIN_ROOT="{folder}"; {plugin_root.filled_for_shell(command, folder)}'


def read_servers(table: Table, root: str, locate: Locate) -> Iterator[Primitive | str]:
    """Yield each server, or else the reason for leaving it out."""
    for name, fields in (table_at(table, "mcpServers") or table).items():
        if isinstance(fields, dict) and fields.get("url") == "" and not fields.get("command"):
            yield "servers whose url is left blank"
        elif isinstance(fields, dict):
            yield read_server({**fields, "name": name}, root, locate)


def read_server(entry: Mapping[str, Any], root: str, locate: Locate) -> Primitive:
    """`root` and what `locate` gives are paths as the server's process would find them."""

    def text(value: object) -> str:
        return plugin_root.filled("" if value is None else str(value), root)

    def word(value: object) -> str:
        is_file = isinstance(value, str) and _SCRIPT_FILE.fullmatch(value)
        return (is_file and not plugin_root.is_used(value) and locate(str(value))) or text(value)

    name = entry.get("name")
    if not isinstance(name, str) or not (entry.get("command") or entry.get("url")):
        raise WhyloadError("an MCP server needs a name, and a command or a url", "add them")
    fields: Table
    if entry.get("command"):
        written = entry.get("args")
        arguments = written if isinstance(written, list) else strings(written)
        fields = {"command": word(entry["command"]), "args": [*map(word, arguments)]}
    else:
        transport = str(entry.get("transport") or entry.get("type") or "http")
        fields = {"transport": _TRANSPORTS.get(transport, transport), "url": text(entry["url"])}
    key = "env" if "command" in fields else "headers"
    if values := table_at(entry, key):
        fields[key] = {inner: text(value) for inner, value in values.items()}
    name = re.sub(r"[^\w-]+", "-", name, flags=re.ASCII)
    losses = (*_losses(Kind.MCP, entry), *unasked_inputs(fields))
    return Primitive(kind=Kind.MCP, name=name, fields=fields, losses=losses)


def unasked_inputs(fields: Table) -> Iterator[str]:
    """VS Code would prompt for each `${input:NAME}`, and every form reads a variable instead."""
    for mark, name in {found[0]: found[1] for found in VARIABLE.finditer(str(fields))}.items():
        if mark.startswith("${input:"):
            variable = re.sub(r"\W", "_", name)
            yield f"nothing prompts for {mark}, so set the variable {variable}"
