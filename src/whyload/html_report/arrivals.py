"""The rows of step, label and tokens that list what arrives, with imports on rows of their own."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from whyload.engine.workspace import Workspace
from whyload.explain.overview import tokens_by_file
from whyload.formats.tokens import TokenCounter
from whyload.model import TEXT_KINDS, Kind, Load, Part
from whyload.wording import plural, series

Row = tuple[int, str, int]


class Arrivals(NamedTuple):
    rows: list[Row]
    notes: dict[str, str]  # by label: how a file comes, unless it comes once and by itself


class _Sending(NamedTuple):
    """The part of a load that one file accounts for."""

    label: str
    tokens: int
    route: str | None  # None if the file comes under its own name


def counted(loads: Sequence[Load], counter: TokenCounter) -> tuple[Load, ...]:
    sizes = counter.count_all(load.text for load in loads)
    return tuple(
        replace(load, tokens=size + load.unquoted_tokens)
        for load, size in zip(loads, sizes, strict=True)
    )


class Itemiser:
    """Thousands of traces share a few loads, so it counts and splits each load only once."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._sendings: dict[Load, list[_Sending]] = {}

    def learn(self, loads: Iterable[Load]) -> None:
        """Call this with many loads at once, since each call opens the cache of counts."""
        new = [load for load in dict.fromkeys(loads) if load not in self._sendings]
        counter = self._workspace.counter
        counter.count_all(p.text for load in new for p in load.pieces if p.path != load.path)
        self._sendings.update(zip(new, map(self._split, counted(new, counter)), strict=True))

    def arrivals(self, loads: Sequence[Load]) -> Arrivals:
        """Give each file, server or listing one row in each step. Call `learn` first."""
        totals: defaultdict[tuple[int, str], int] = defaultdict(int)
        routes: defaultdict[str, list[str | None]] = defaultdict(list)
        listed = Counter((load.step, load.kind) for load in loads if load.part is Part.LISTING)
        for load in loads:
            for label, tokens, route in self._sendings[load]:
                if load.part is Part.LISTING:
                    totals[load.step, _listing_label(load, listed[load.step, load.kind])] += tokens
                    continue
                totals[load.step, label] += tokens
                if load.kind in TEXT_KINDS:
                    routes[label].append(route)
        return Arrivals(
            [(step, label, tokens) for (step, label), tokens in totals.items()],
            {label: _note(ways) for label, ways in routes.items() if ways != [None]},
        )

    def _split(self, load: Load) -> list[_Sending]:
        show, resolve = self._workspace.env.display, self._workspace.tree.resolve
        shares = tokens_by_file(self._workspace, [load]) if load.imports else {}
        sendings = []
        for path, tokens in (shares or {load.path: load.tokens}).items():
            real = resolve(path) or path
            route = None if real == path else f"through the link {show(path)}"
            if path != load.path:
                route = f"imported by {show(load.path)}"
            sendings.append(_Sending(show(real), tokens, route))
        return sendings


def _listing_label(load: Load, entries: int) -> str:
    if load.kind is Kind.MCP:
        return f"the MCP server {load.name}"
    return f"the list of {plural(entries, load.kind.noun)}"


def _note(routes: list[str | None]) -> str:
    ways = series(dict.fromkeys(route or "directly" for route in routes), most=3)
    return ways if len(routes) == 1 else f"sent {len(routes)} times: {ways}"
