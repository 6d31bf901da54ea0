"""Servers and hooks that stand under a key where the harness does not look for them."""

import re
from collections.abc import Iterator
from typing import Any

from whyload.formats.settings import Table, table_at
from whyload.mechanisms.servers import Servers
from whyload.mechanisms.settings import Layer, Settings
from whyload.model import Code, Item, Kind, Problem
from whyload.regexes import regex
from whyload.runs.run import Run

_SERVERS_KEY = regex(r"(?:mcp|context)?[-_. ]?servers?|mcps?", re.IGNORECASE)
# These may hold settings of their own, or someone has parked entries there.
_LEFT_ALONE = regex(
    r"agents?|modes?|plugins|profiles|projects|lsp.*|[_/#].*|.*disabled.*", re.IGNORECASE
)
_DEEPEST = 4


def report_stray_tables(run: Run) -> None:
    """Only a harness whose servers were seen to start is known well enough for this."""
    declared, hooks = run.harness.servers, run.harness.hooks
    if not declared or not declared.starting:
        return
    servers, settings = run.use(Servers), run.use(Settings).layers
    started = {server.key for server in servers.started}
    for layer in (*settings, *servers.layers):
        for keys, table in _tables(layer.table):
            if keys[0] == declared.key or keys[0] in servers.servers_in(layer):
                continue
            if _SERVERS_KEY.fullmatch(keys[-1]):
                names = [n for n, one in table.items() if _is_server(one) and n not in started]
                is_home = declared.in_settings or layer not in settings
                fix = f"move them to `{declared.key}` at the top level"
                _report(
                    run, layer, keys, Kind.MCP, names, fix + ("" if is_home else " of .mcp.json")
                )
            elif hooks and hooks.in_settings and keys[-1] == "hooks" and keys[0] != "hooks":
                events = [name for name in table if name in hooks.events]
                _report(run, layer, keys, Kind.HOOK, events, "move `hooks` to the top level")


def kind_held(run: Run, table: Table) -> Kind | None:
    """Say whether a file's table defines servers or hooks, under any harness's key."""
    for keys, inner in _tables(table):
        if _SERVERS_KEY.fullmatch(keys[-1]) and any(map(_is_server, inner.values())):
            return Kind.MCP
    hooks = run.harness.hooks
    return Kind.HOOK if hooks and table_at(table, "hooks").keys() & hooks.events.keys() else None


def _tables(table: Table, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Table]]:
    for key, value in table.items() if len(above) < _DEEPEST else ():
        if isinstance(value, dict) and not _LEFT_ALONE.fullmatch(key):
            yield (*above, key), value
            yield from _tables(value, (*above, key))


def _is_server(value: Any) -> bool:
    return any(table_at(value).get(key) for key in ("command", "url", "httpUrl"))


def _report(
    run: Run, layer: Layer, keys: tuple[str, ...], kind: Kind, names: list[str], fix: str
) -> None:
    if not names:
        return
    at, noun = layer.cause(*keys), "servers" if kind is Kind.MCP else "hooks"
    told = (n.problem for n in run.notices if n.path == at.path and n.line in (1, at.line))
    if not (problem := next((one for one in told if one.code is Code.UNKNOWN_KEY), None)):
        reason = f"the {noun} under `{'.'.join(keys)}` are not read"
        run.notice(at.path, at.line, problem := Problem(Code.UNKNOWN_KEY, reason, fix, (at,)))
    for name in names:
        run.reject(Item(layer.path, kind, name), problem)
