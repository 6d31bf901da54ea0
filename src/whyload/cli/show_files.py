"""The parts of `show` that list files: the heaviest, and those that an agent never loads."""

from collections import defaultdict

from whyload.cli.labels import harness_label
from whyload.cli.screen import Screen, Styled, Text, dimmed
from whyload.explain.overview import Cell, FileRow, HarnessCost, Overview
from whyload.model import Aside, Code, Environment, Kind, Status, Tier
from whyload.wording import plural, series

_HEAVIEST_SHOWN = 6
_ALWAYS_WEIGHT = 4  # against a scoped file, which only some requests pay for
_ROOM_FOR_FILES = 36  # the columns of a file's name and its tokens
_PROSE_KINDS = (Kind.INSTRUCTION, Kind.RULE, Kind.SKILL, Kind.AGENT, Kind.PROMPT)
_TIER_MARKS = {
    Tier.ALWAYS: Styled("always", "green"),
    Tier.SCOPED: Styled("scoped", "cyan"),
    Tier.ON_DEMAND: Styled("demand", "blue"),
    Tier.INVOKED: Styled("invoke", "blue"),
}
_MEANINGS = {
    "always": "on every request",
    "scoped": "once the agent works on a matching file",
    "demand": "when the model picks it",
    "invoke": "when it is invoked by name",
    "cut": "only in part",
    "elsewhere": "only if the agent starts in another folder",
}


class FileTables:
    def __init__(
        self, screen: Screen, env: Environment, result: Overview, costs: list[HarnessCost]
    ) -> None:
        self.screen, self.env, self.result, self.costs = screen, env, result, costs
        self.own_files = [row for row in result.files if not row.aside and row.kind in _PROSE_KINDS]

    def draw(self, everything: bool) -> None:
        if everything:
            self.draw_matrix("Every file", list(self.result.files))
        else:
            self.draw_matrix("Heaviest files", self.heaviest())
            self.draw_unseen()
            self.draw_asides()

    def heaviest(self) -> list[FileRow]:
        """List the largest files that load, with those that the model or user picks last."""

        def weight(row: FileRow) -> tuple[bool, int]:
            tiers = {cell.tier for cell in self.cells(row) if cell}
            is_eager = bool(tiers & {Tier.ALWAYS, Tier.SCOPED})
            return is_eager, row.tokens * (_ALWAYS_WEIGHT if Tier.ALWAYS in tiers else 1)

        read = [row for row in self.own_files if any(c and c.tier for c in self.cells(row))]
        chosen = sorted(read, key=weight, reverse=True)[:_HEAVIEST_SHOWN]
        return sorted(chosen, key=lambda row: -row.tokens)

    def cells(self, row: FileRow) -> list[Cell | None]:
        return [row.cells.get(cost.harness) for cost in self.costs]

    def draw_matrix(self, title: str, files: list[FileRow]) -> None:
        if not files:
            return
        self.screen.gap()
        labels = [harness_label(cost.harness, cost.basis) for cost in self.costs]
        marks = [[_mark(cell) for cell in self.cells(row)] for row in files]
        used = {mark.text for cells in marks for mark in cells}
        legend = {mark: meaning for mark, meaning in _MEANINGS.items() if mark in used}
        if sum(max(len(label), 6) + 2 for label in labels) + _ROOM_FOR_FILES > self.screen.width:
            short = [label[:3] for label in labels]
            labels = [label if short.count(label[:3]) > 1 else label[:3] for label in labels]
            marks = [[Styled(text[:3], style) for text, style in cells] for cells in marks]
            legend = {mark[:3]: meaning for mark, meaning in legend.items()} | {"nev": "never"}
        rows: list[list[Text]] = [
            [self.file_label(row), f"{row.tokens:,}", *cells]
            for row, cells in zip(files, marks, strict=True)
        ]
        header = [Styled(title, "bold"), *dimmed("tokens", *labels)]
        self.screen.table([header, *rows], right={1}, shorten=0)
        self.screen.legend(f"{mark} = {meaning}" for mark, meaning in legend.items())

    def file_label(self, row: FileRow) -> str:
        note = row.aside or ("personal" if row.personal else None)
        return self.env.display(row.path) + (f" ({note})" if note else "")

    def draw_unseen(self) -> None:
        rows: list[list[Text]] = []
        for cost in (cost for cost in self.costs if cost.in_use):
            cells = [(row, row.cells.get(cost.harness)) for row in self.own_files]
            silent = [(row, cell) for row, cell in cells if cell and cell.tier is None]
            away = [row for row, cell in silent if cell.code is Code.LAUNCH_FOLDER]
            never = [
                row for row, cell in silent if cell.code not in (Code.LAUNCH_FOLDER, Code.EMPTY)
            ]
            lines = [self.summary(never)] if never else []
            if away:
                lines.append(f"unless it starts in their folder: {self.summary(away)}")
            rows += [
                [harness_label(cost.harness, cost.basis) if n == 0 else "", line]
                for n, line in enumerate(lines)
            ]
        if rows:
            self.screen.heading("Files that do not reach an agent")
            self.screen.table(rows)

    def summary(self, files: list[FileRow]) -> str:
        """Files as a few groups, the gravest first: by dot folder, or else by name."""
        groups: defaultdict[str, list[FileRow]] = defaultdict(list)
        for row in files:
            *folders, name = self.env.display(row.path).split("/")
            dotted = next((n for n, folder in enumerate(folders[:-1]) if folder[:1] == "."), None)
            by_name = dotted is None or row.kind is Kind.INSTRUCTION
            groups[name if by_name else "/".join(folders[dotted:][:2]) + "/"].append(row)
        ordered = sorted(groups.items(), key=lambda pair: _importance(pair[1]), reverse=True)
        labels = [
            self.env.display(rows[0].path)
            if len(rows) == 1
            else (
                f"{len(rows):,} files in {key}"
                if key.endswith("/")
                else f"{len(rows):,} {key} files"
            )
            for key, rows in ordered
        ]
        return series(labels, most=4)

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
        if rest := len(aside) - len(leaks):
            text = (
                f"The totals leave out {plural(rest, 'file')} that this repository only stores, "
                "such as examples, test data and skills that it publishes."
            )
            self.screen.paragraph(Styled(text, "dim"))


def _importance(rows: list[FileRow]) -> tuple[bool, int]:
    """Another vendor's commands and subagents are less of a surprise than unread instructions."""
    return rows[0].kind in (Kind.INSTRUCTION, Kind.RULE), sum(row.tokens for row in rows)


def _mark(cell: Cell | None) -> Styled:
    if cell and cell.status is Status.PARTIAL:
        return Styled("cut", "yellow")
    if cell and cell.tier:
        return _TIER_MARKS[cell.tier]
    if cell and cell.code is Code.LAUNCH_FOLDER:
        return Styled("elsewhere", "yellow")
    return Styled("never", "dim")
