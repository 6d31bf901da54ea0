"""The parts of `show` that list files: the heaviest, and those that an agent never loads."""

from collections import defaultdict
from functools import cached_property

from msgspec.structs import replace

from whyload.checks.audit import Audit
from whyload.checks.relevance import is_in_payload
from whyload.checks.shares import Share, can_take, in_words, lacked, shares_of
from whyload.cli.labels import TIER_MEANINGS, harness_label
from whyload.cli.screen import Screen, Styled, Text, dimmed
from whyload.explain.overview import Cell, FileRow, HarnessCost, Overview
from whyload.explain.stand_ins import OF_UNREAD_FILES
from whyload.model import TEXT_KINDS, Aside, Code, Kind, Status, Tier
from whyload.wording import plural, series

_HEAVIEST_SHOWN = 6
_ALWAYS_WEIGHT = 4  # against a scoped file, which only some requests pay for
_ROOM_FOR_FILES = 36  # the columns of a file's name and its tokens
_PROSE_KINDS = (Kind.INSTRUCTION, Kind.RULE, Kind.SKILL, Kind.AGENT, Kind.PROMPT)
_TIER_MARKS = {
    Tier.ALWAYS: Styled("always", "green"),
    Tier.SCOPED: Styled("scoped", "cyan"),
    Tier.ON_DEMAND: Styled("on demand", "blue"),
    Tier.INVOKED: Styled("invoked", "blue"),
}
_MEANINGS = {
    "always": "on every request",
    **TIER_MEANINGS,
    "cut": "only in part",
    "elsewhere": "only if the agent starts in another folder",
    "copy": "through a generated copy",
    "pointer": "the model is only told to read it",
}
_LEADS = _NEVER, _POINTED_TO, _ELSEWHERE = (
    "",
    "only told to read: ",
    "only if started in another folder: ",
)


class FileTables:
    def __init__(
        self, screen: Screen, audit: Audit, result: Overview, costs: list[HarnessCost]
    ) -> None:
        self.screen, self.audit, self.result, self.costs = screen, audit, result, costs
        self.env = audit.env
        prose = (row for row in result.files if row.kind in _PROSE_KINDS)
        self.own_files = [row for row in prose if not (row.aside or row.is_generated)]

    def draw(self, everything: bool) -> None:
        if everything:
            self.draw_matrix("Every file", [[row] for row in self.result.files])
        else:
            self.draw_matrix("Heaviest files", self.heaviest())
            self.draw_unseen()
            self.draw_asides()

    def heaviest(self) -> list[list[FileRow]]:
        """List the largest files that load, with those that the model or user picks last."""

        def weight(row: FileRow) -> tuple[bool, int]:
            tiers = {cell.tier for cell in self.cells(row) if cell}
            is_eager = bool(tiers & {Tier.ALWAYS, Tier.SCOPED})
            return is_eager, row.tokens * (_ALWAYS_WEIGHT if Tier.ALWAYS in tiers else 1)

        read = [row for row in self.own_files if any(c and c.tier for c in self.cells(row))]
        # A team may keep one skill in each agent's folder, and those copies share a row.
        copies: defaultdict[str, list[FileRow]] = defaultdict(list)
        for row in sorted(read, key=weight, reverse=True):
            copies[self.audit.text(row.path) if row.kind is Kind.SKILL else row.path].append(row)
        chosen = list(copies.values())[:_HEAVIEST_SHOWN]
        return sorted(chosen, key=lambda alike: -alike[0].tokens)

    def cells(self, row: FileRow) -> list[Cell | None]:
        return [row.cells.get(cost.harness) for cost in self.costs]

    def draw_matrix(self, title: str, groups: list[list[FileRow]]) -> None:
        """Each group holds the copies of one text, which share a row."""
        if not (files := list(map(_as_one, groups))):
            return
        self.screen.gap()
        labels = [harness_label(cost.harness, cost.basis) for cost in self.costs]
        marks = [[_mark(cell) for cell in self.cells(row)] for row in files]
        used = {mark.text for cells in marks for mark in cells}
        legend = {mark: meaning for mark, meaning in _MEANINGS.items() if mark in used}
        widths = [max(map(len, (label, *used))) + 2 for label in labels]
        if sum(widths) + _ROOM_FOR_FILES > self.screen.width:
            short = [label[:3] for label in labels]
            labels = [label if short.count(label[:3]) > 1 else label[:3] for label in labels]
            marks = [[Styled(_short(text), style) for text, style in cells] for cells in marks]
            legend = {_short(mark): meaning for mark, meaning in legend.items()} | {"nev": "never"}
        rows: list[list[Text]] = [
            [self.file_label(group), f"{group[0].tokens:,}", *cells]
            for group, cells in zip(groups, marks, strict=True)
        ]
        header = [Styled(title, "bold"), *dimmed("tokens", *labels)]
        self.screen.table([header, *rows], right={1}, shorten=0)
        self.screen.legend(f"{mark} = {meaning}" for mark, meaning in legend.items())

    def file_label(self, copies: list[FileRow]) -> str:
        row = copies[0]
        note = row.aside or ("personal" if row.personal else None)
        if len(copies) > 1:
            note = f"{len(copies)} copies"
        return self.env.display(row.path) + (f" ({note})" if note else "")

    def draw_unseen(self) -> None:
        rows: list[list[Text]] = []
        expected = [row for row in self.own_files if not is_in_payload(self.audit, row.path)]
        for cost in (cost for cost in self.costs if cost.in_use):
            missed: dict[str, list[FileRow]] = {lead: [] for lead in _LEADS}
            for row in expected:
                if (lead := self.how_missed(row, cost.harness)) is not None:
                    missed[lead].append(row)
            lines = [lead + self.summary(files) for lead, files in missed.items() if files]
            lines += filter(None, [self.missed_servers(cost.harness)])
            label = harness_label(cost.harness, cost.basis)
            rows += [[label if n == 0 else "", line] for n, line in enumerate(lines)]
        if rows:
            self.screen.heading("What each agent does not get")
            self.screen.table(rows)
            self.screen.legend(["A file whose text arrives in another way is not listed."])

    def missed_servers(self, harness: str) -> str:
        """Name the project's servers that only other agents get."""
        if harness not in self._shares or not can_take(self.audit.harnesses[harness], Kind.MCP):
            return ""
        lacks = dict(lacked(self._shares[harness], self._shares))
        return in_words([named for named in lacks if named.kind is Kind.MCP])

    @cached_property
    def _shares(self) -> dict[str, Share]:
        has_servers = any(trace.servers for trace in self.audit.traces)
        return shares_of(self.audit) if has_servers and self.audit.knows_harnesses else {}

    def how_missed(self, row: FileRow, harness: str) -> str | None:
        """Return one of `_LEADS`, or None if the harness gets the file's text in some way."""
        cell = row.cells.get(harness)
        if cell is None:  # only another harness's import brings it
            is_missed = (
                row.kind is Kind.INSTRUCTION and not row.personal and self.lacks(row, harness)
            )
            return _NEVER if is_missed else None
        if cell.tier or cell.code is Code.EMPTY or cell.stand_in == "copy":
            return None
        if cell.stand_in or cell.code is Code.LAUNCH_FOLDER:
            return _POINTED_TO if cell.stand_in else _ELSEWHERE
        has_text = row.kind in TEXT_KINDS or self.audit.statements(row.path)
        may_be_spare = cell.code in OF_UNREAD_FILES and has_text
        return None if may_be_spare and not self.lacks(row, harness) else _NEVER

    def lacks(self, row: FileRow, harness: str) -> bool:
        return not self.audit.text_arrives_anyway(row.path, harness)

    def summary(self, files: list[FileRow]) -> str:
        """Files as a few groups, the gravest first: by dot folder, or else by name."""
        groups: defaultdict[str, list[FileRow]] = defaultdict(list)
        for row in files:
            *folders, name = self.env.display(row.path).split("/")
            dotted = next((n for n, folder in enumerate(folders[:-1]) if folder[:1] == "."), None)
            by_name = dotted is None or row.kind is Kind.INSTRUCTION
            groups[name if by_name else "/".join(folders[dotted:][:2]) + "/"].append(row)
        ordered = sorted(groups.items(), key=lambda pair: _importance(pair[1]), reverse=True)
        return series((self.group_label(key, rows) for key, rows in ordered), most=4)

    def group_label(self, key: str, rows: list[FileRow]) -> str:
        names = [self.env.display(row.path) for row in rows]
        if len(names) == 1:
            return names[0]
        if not key.endswith("/"):
            return f"{len(names):,} {key} files"
        folders = {name.partition(key)[0] + key for name in names}
        where = min(folders) if len(folders) == 1 else f"{len(folders):,} {key} folders"
        return f"{len(names):,} files in {where}"

    def draw_asides(self) -> None:
        aside = [row for row in self.result.files if row.aside and row.kind in _PROSE_KINDS]
        leaks = [
            row
            for row in aside
            if row.aside in (Aside.VENDORED, Aside.FIXTURE)
            and any(cell and cell.tier for cell in self.cells(row))
        ]
        self.screen.gap()
        if leaks:
            names = series((self.env.display(row.path) for row in leaks), most=2)
            text = f"A dependency's or a test's text loads once a file near it is read: {names}"
            self.screen.paragraph(Styled(text, "yellow"), hanging=2)
        leaking = {row.path for row in leaks}
        if rest := [row for row in aside if row.path not in leaking]:
            names = series((self.env.display(row.path) for row in rest), most=2)
            files = plural(len(rest), "file")
            text = f"The totals leave out {files}, as probably not for your agents: {names}."
            self.screen.paragraph(Styled(text, "dim"))


def _as_one(copies: list[FileRow]) -> FileRow:
    loading = {name: cell for row in copies[::-1] for name, cell in row.cells.items() if cell.tier}
    return replace(copies[0], cells={**copies[0].cells, **loading})


def _importance(rows: list[FileRow]) -> tuple[bool, int]:
    """Another vendor's commands and subagents are less of a surprise than unread instructions."""
    return rows[0].kind in TEXT_KINDS, sum(row.tokens for row in rows)


def _short(mark: str) -> str:
    return mark.split()[-1][:3]


def _mark(cell: Cell | None) -> Styled:
    if cell and cell.status is Status.PARTIAL:
        return Styled("cut", "yellow")
    if cell and cell.tier:
        return _TIER_MARKS[cell.tier]
    if cell and cell.stand_in:
        return Styled(cell.stand_in, "cyan")
    if cell and cell.code is Code.LAUNCH_FOLDER:
        return Styled("elsewhere", "yellow")
    return Styled("never", "dim")
