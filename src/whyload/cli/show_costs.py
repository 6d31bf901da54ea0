"""The parts of `show` that count tokens: by source, by tier, in money, and against the limits."""

from collections import Counter
from itertools import accumulate, pairwise

from whyload import paths
from whyload.cli.labels import folder_label, harness_label, uncounted_lines
from whyload.cli.screen import Screen, Styled, Text, dimmed
from whyload.explain.overview import CACHE_READ_FACTOR, CACHE_WRITE_FACTOR, HarnessCost
from whyload.explain.sources import Source
from whyload.model import Cap, Environment
from whyload.wording import plural

_UNCOUNTED_SHOWN = 2
_OTHER_FOLDERS_SHOWN = 2  # for each cap
_LONGEST_BAR, _BESIDE_BAR = 36, 24  # columns, besides those of the agent's name
# Each reads without colour.
_SHADES = {
    Source.INSTRUCTIONS: "█",
    Source.RULES: "▓",
    Source.LISTINGS: "░",
    Source.SERVERS: "▒",
    Source.PERSONAL: "▄",
}
_EXPLAINED = {
    Source.LISTINGS: "the names and descriptions of skills, subagents and rules",
    Source.PERSONAL: "personal files, which your colleagues lack",
}


class CostTables:
    def __init__(
        self, screen: Screen, env: Environment, costs: list[HarnessCost], everything: bool
    ) -> None:
        self.screen, self.env, self.costs, self.everything = screen, env, costs, everything

    def label(self, cost: HarnessCost) -> str:
        return harness_label(cost.harness, cost.basis)

    def draw_standing(self) -> None:
        env = self.env
        launch = "" if env.cwd == env.root else f", started in {folder_label(env, env.cwd)}"
        self.screen.heading(f"Tokens on every request in {paths.name(env.root)}/{launch}")
        names = max(len(self.label(cost)) for cost in self.costs)
        room = max(1, min(_LONGEST_BAR, self.screen.width - _BESIDE_BAR - names))
        tokens_per_column = max(1, *(cost.always for cost in self.costs)) / room
        rows: list[list[Text]] = [dimmed("", "built in", "your files", "")]
        for cost in self.costs:
            own = "unknown" if cost.own is None else f"{cost.own:,}"
            always = Styled(f"{cost.always:,}{'+' if cost.uncounted else ''}", "bold")
            bar = Styled(_bar(cost, tokens_per_column), "blue")
            rows.append([self.label(cost), own, always, bar])
        self.screen.table(rows, right=(1, 2))
        drawn = "".join(_bar(cost, tokens_per_column) for cost in self.costs)
        key = [
            f"{mark} {_EXPLAINED.get(one, one)}" for one, mark in _SHADES.items() if mark in drawn
        ]
        key[:1] = [f"The bars split your files: {first}" for first in key[:1]]
        key.append("built in = the agent's own prompt and tools")
        key += ["+ = at least"] if any(cost.uncounted for cost in self.costs) else []
        self.screen.legend(key)
        for cost in self.costs:
            if cost.start_failure:
                self.screen.paragraph(Styled(f"{cost.harness}: {cost.start_failure}", "red"), 0, 2)
        self.draw_uncounted()

    def draw_uncounted(self) -> None:
        lines = list(uncounted_lines({cost.harness: cost.uncounted for cost in self.costs}))
        if len(lines) > _UNCOUNTED_SHOWN and not self.everything:
            # One command counts all the servers, so that line is the one to keep.
            first = min(lines, key=lambda line: "whyload measure" not in line)
            lines = [first, "More is missing from the totals, and `--all` says what."]
        for line in lines:
            self.screen.paragraph(Styled(line, "yellow"), 0, 2)

    def draw_later(self) -> None:
        rows: list[list[Text]] = []
        for cost in self.costs:
            tokens, extras = (cost.scoped, cost.on_demand, cost.invoked), _extras(cost)
            if any(tokens) or extras:
                rows.append([self.label(cost), *(f"{count:,}" for count in tokens), extras])
        if rows:
            self.screen.heading("Tokens that load later, if everything is triggered")
            header = dimmed(
                "", "by a matching file", "if the model picks it", "if called by name", ""
            )
            self.screen.table([header, *rows], right=(1, 2, 3))

    def draw_servers(self) -> None:
        if not any(cost.server_tokens for cost in self.costs):
            return
        rows: list[list[Text]] = [
            [Styled("MCP servers, in every request", "bold"), *dimmed(*map(self.label, self.costs))]
        ]
        for name in sorted({name for cost in self.costs for name in cost.mcp_servers}):
            rows.append([name, *(_server_cell(cost, name) for cost in self.costs)])
        self.screen.gap()
        self.screen.table(rows, right=range(1, len(self.costs) + 1), shorten=0)

    def draw_money(self, price: float, turns: int) -> None:
        self.screen.heading(f"Cost of {plural(turns, 'request')} at {price:g} a million tokens")
        rows: list[list[Text]] = [
            dimmed("", "your files", "if cached", "with the built in", "if cached")
        ]
        for cost in self.costs:
            yours, total = cost.money(price, turns, with_own=False), cost.money(price, turns)
            amounts = [
                f"{n:,.3f}" for n in (yours.uncached, yours.cached, total.uncached, total.cached)
            ]
            rows.append([self.label(cost), *(amounts if cost.own else [*amounts[:2], "?", "?"])])
        self.screen.table(rows, right=range(1, 5))
        factors = f"{CACHE_WRITE_FACTOR:g} times the price once, then {CACHE_READ_FACTOR:g} times"
        self.screen.paragraph(Styled(f"A cached prompt is taken to cost {factors}.", "dim"))

    def draw_plugins(self) -> None:
        rows: list[list[Text]] = [
            [
                one.plugin,
                self.label(cost),
                f"{one.always:,}",
                f"{one.triggered:,}",
                f"{sum(one.parts.values()):,}",
            ]
            for cost in self.costs
            for one in cost.plugins
        ]
        if rows:
            self.screen.gap()
            header = [
                Styled("Plugins", "bold"),
                *dimmed("", "every request", "if triggered", "parts"),
            ]
            self.screen.table([header, *rows], right={2, 3, 4})

    def draw_caps(self) -> None:
        rows: list[list[Text]] = []
        for cost in self.costs:
            lines = self.cap_lines([cap for cap in cost.caps if self.is_telling(cost, cap)])
            rows += [[self.label(cost) if n == 0 else "", line] for n, line in enumerate(lines)]
        if rows:
            self.screen.heading("Size limits" if self.everything else "Size limits, near or passed")
            self.screen.table(rows)

    def is_telling(self, cost: HarnessCost, cap: Cap) -> bool:
        """An agent's own skills use part of a listing's limit, even if the project has none."""
        if "listing" in cap.name and not (cost.on_demand or cost.invoked):
            return False
        return cap.used * 2 > cap.limit or (self.everything and cap.used > 0)

    def cap_lines(self, caps: list[Cap]) -> list[Text]:
        lines: list[Text] = []
        seen: Counter[str] = Counter()
        for cap in caps:
            is_here, is_over = cap.folder == self.env.cwd, cap.used > cap.limit
            seen[cap.name] += not is_here
            if seen[cap.name] > _OTHER_FOLDERS_SHOWN and not self.everything:
                continue
            where = "" if is_here else f", if it starts in {folder_label(self.env, cap.folder)}"
            line = f"{cap.name}: {cap.used:,} of {cap.limit:,} {cap.unit}{where}"
            line += f"; {cap.used - cap.limit:,} too many" if is_over else ""
            lines.append(Styled(line, "red") if is_over else line)
        more = sum(max(0, count - _OTHER_FOLDERS_SHOWN) for count in seen.values())
        if more and not self.everything:
            lines.append(
                Styled(f"It is also over the limit in {plural(more, 'more folder')}.", "red")
            )
        return lines


def _bar(cost: HarnessCost, tokens_per_column: float) -> str:
    """The ends are rounded, not the lengths, so that equal totals give equal bars."""
    totals = accumulate((cost.sources[source] for source in _SHADES), initial=0)
    ends = (round(total / tokens_per_column) for total in totals)
    spans = zip(_SHADES.values(), pairwise(ends), strict=True)
    return "".join(shade * (end - start) for shade, (start, end) in spans)


def _server_cell(cost: HarnessCost, name: str) -> str:
    if any(notice.server == name for notice in cost.uncounted):
        return "?"
    return f"{cost.server_tokens[name]:,}" if name in cost.server_tokens else "-"


def _extras(cost: HarnessCost) -> str:
    return f"also {plural(cost.hooks, 'hook')}" if cost.hooks else ""
