"""Read the servers and hooks that the project's files define, in any vendor's form."""

from collections.abc import Iterator
from contextlib import suppress

from whyload.checks.audit import Audit
from whyload.errors import ParseError
from whyload.formats import frontmatter
from whyload.formats.frontmatter import BOM
from whyload.formats.settings import (
    SETTINGS_SUFFIXES,
    Table,
    dig,
    parse_lenient_json,
    parse_or_empty,
    parse_toml,
)
from whyload.model import SETTINGS_KINDS

SERVER_KEYS = ("mcpServers", "mcp_servers", "mcp-servers", "servers", "mcp", "context_servers")
_STARTS = ("command", "url", "httpUrl", "serverUrl")


def settings_files(audit: Audit) -> list[str]:
    """List the project's files that may define a server or a hook, read or not."""
    found = [one.path for one in audit.own_candidates() if one.kind in SETTINGS_KINDS]
    found += [one.path for _, one in audit.decisions() if one.kind in SETTINGS_KINDS]
    own = (path for path in found if path.endswith(SETTINGS_SUFFIXES) and audit.is_in_project(path))
    return list(dict.fromkeys(map(audit.real, own)))


def table_of(audit: Audit, path: str) -> Table:
    """Read a settings file or a page's frontmatter leniently. Another rule tells of a bad one."""
    text = audit.text(path).removeprefix(BOM)
    if path.endswith(SETTINGS_SUFFIXES):
        return parse_or_empty(text, parse_toml if path.endswith(".toml") else parse_lenient_json)
    with suppress(ParseError):
        return frontmatter.split(text).parse().fields
    return {}


def servers_in(table: Table) -> Iterator[tuple[str, Table]]:
    """A plugin's file may have its servers at the top, and some harnesses have a list of them."""
    for holder in (table, *map(table.get, SERVER_KEYS)):
        for one in holder if isinstance(holder, list) else [holder]:
            if isinstance(one, dict):
                named = {one["name"]: one} if _is_server(one) and "name" in one else one
                yield from ((str(n), server) for n, server in named.items() if _is_server(server))


def _is_server(value: object) -> bool:
    return any(isinstance(dig(value, key), str | list) for key in _STARTS)
