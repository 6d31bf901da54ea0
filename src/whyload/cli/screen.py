"""Text for a terminal. Everything printed passes through here, and so is stripped of escapes."""

import json
import os
import shutil
import sys
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import click

from whyload.cli.fitting import shortened, width_of, wrapped
from whyload.regexes import regex

_CONTROLS = regex(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_GAP = "  "
_NARROWEST_TEXT = 24  # a column that wraps or is shortened gives way down to this


class Styled(NamedTuple):
    text: str
    style: str = ""  # a colour, "bold" or "dim"


Text = str | Styled
_Cells = list[list[Styled]]
_Columns = Collection[int]


def printable(text: str) -> str:
    """Make one line of `text`, with control characters spelt out."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def dimmed(*texts: str) -> list[Text]:
    return [Styled(text, "dim") for text in texts]


def warn(message: str) -> None:
    click.echo(printable(f"warning: {message}"), err=True)


@contextmanager
def working(activity: str) -> Iterator[None]:
    """On a terminal, say what is going on, and for how long, once it takes more than a moment."""
    if not sys.stderr.isatty():
        yield
        return
    done, started = threading.Event(), time.monotonic()

    def tell() -> None:
        line = ""
        while not done.wait(1):
            line = f"{activity}, {time.monotonic() - started:.0f} s"
            click.echo(f"\r{line}", err=True, nl=False)
        if line:
            click.echo(f"\r{' ' * len(line)}\r", err=True, nl=False)

    teller = threading.Thread(target=tell, daemon=True)
    teller.start()
    try:
        yield
    finally:
        done.set()
        teller.join()


def print_json(document: dict[str, Any]) -> None:
    click.echo(json.dumps(document))


class Screen:
    """Collects lines, then prints them at once."""

    def __init__(self, *, err: bool = False) -> None:
        self._err = err
        self.width = max(40, shutil.get_terminal_size((100, 24)).columns)
        self._coloured = not os.environ.get("NO_COLOR")
        self._lines: list[str] = []

    def __enter__(self) -> "Screen":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None and self._lines:
            click.echo("\n".join(self._lines), err=self._err)

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def heading(self, text: str) -> None:
        self.gap()
        self.paragraph(Styled(text, "bold"))

    def verbatim(self, text: str, prefix: str = "") -> None:
        """Unwrapped."""
        lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        self._lines += [self._paint(Styled(prefix, "dim")) + printable(line) for line in lines]

    def paragraph(self, text: Text, indent: int = 0, hanging: int = 0) -> None:
        words, style = _clean(text)
        for index, line in enumerate(wrapped(words, self.width - indent - hanging)):
            margin = " " * (indent + (hanging if index else 0))
            self._lines.append(margin + self._paint(Styled(line, style)))

    def legend(self, entries: Iterable[str]) -> None:
        """Explain the marks of a table. A line breaks between two entries where it can."""
        lines: list[str] = []
        for entry in entries:
            if lines and width_of(f"{lines[-1]}; {entry}") <= self.width:
                lines[-1] += f"; {entry}"
            else:
                lines.append(entry)
        for line in lines:
            self.paragraph(Styled(line, "dim"))

    def table(
        self,
        rows: Sequence[Sequence[Text]],
        *,
        right: Collection[int] = (),
        shorten: int | None = None,
        indent: int = 0,
    ) -> None:
        """Aligned columns. To fit, the column `shorten` is shortened, or else the last wraps.

        If that is not enough, figures go on in a further table, and prose goes below its row.
        """
        cells = [[_clean(cell) for cell in row] for row in rows]
        widths = [max(width_of(c.text) for c in column) for column in zip(*cells, strict=True)]
        if not widths:
            return
        room, last = self.width - indent, len(widths) - 1
        flexible = last if shorten is None else shorten
        if (excess := _span(widths) - room) > 0:
            has_no_way_out = shorten is not None and last == 1  # no column can go elsewhere
            least = 1 if has_no_way_out else min(widths[flexible], _NARROWEST_TEXT)
            widths[flexible] = max(least, widths[flexible] - excess)
        ends_in_prose = shorten is None and last not in right
        if _span(widths) <= room or last < (1 if ends_in_prose else 2):
            self._aligned(cells, widths, right, shorten, indent)
        elif ends_in_prose and (not right or last == 1 or _span(widths[:-1]) <= room):
            self._stacked(cells, widths, right, indent)
        else:
            self._continued(cells, widths, right, shorten, indent)

    def _aligned(
        self, cells: _Cells, widths: list[int], right: _Columns, shorten: int | None, indent: int
    ) -> None:
        for row in cells:
            if shorten is not None:
                text, style = row[shorten]
                row[shorten] = Styled(shortened(text, widths[shorten]), style)
            for index, line in enumerate(wrapped(row[-1].text, widths[-1])):
                lead = row[:-1] if index == 0 else [Styled("")] * (len(row) - 1)
                self._row([*lead, Styled(line, row[-1].style)], widths, right, indent)

    def _stacked(self, cells: _Cells, widths: list[int], right: _Columns, indent: int) -> None:
        lead_fits = indent + _span(widths[:-1]) <= self.width
        for *lead, prose in cells:
            if any(cell.text for cell in lead):
                unpadded = [width_of(cell.text) for cell in lead]
                self._row(lead, widths[:-1] if lead_fits else unpadded, right, indent)
            if prose.text:
                self.paragraph(prose, indent + len(_GAP))

    def _continued(
        self, cells: _Cells, widths: list[int], right: _Columns, shorten: int | None, indent: int
    ) -> None:
        """Return the columns that fit, then the first column again with the others."""
        fitting = (n for n in range(2, len(widths)) if indent + _span(widths[:n]) <= self.width)
        count = max(fitting, default=2)
        for columns in ([*range(count)], [0, *range(count, len(widths))]):
            if not any(row[column].text for row in cells for column in columns[1:]):
                continue
            if columns[1] > 1:
                self.gap()
            self.table(
                [[row[column] for column in columns] for row in cells],
                right=[n for n, column in enumerate(columns) if column in right],
                shorten=columns.index(shorten) if shorten in columns else None,
                indent=indent,
            )

    def _row(self, row: list[Styled], widths: list[int], right: _Columns, indent: int) -> None:
        parts = []
        for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - width_of(cell.text))
            painted = self._paint(cell)
            parts.append(padding + painted if column in right else painted + padding)
        self._lines.append((" " * indent + _GAP.join(parts)).rstrip())

    def _paint(self, cell: Styled) -> str:
        if not (self._coloured and cell.style and cell.text):
            return cell.text
        if cell.style in ("bold", "dim"):
            return click.style(
                cell.text, bold=cell.style == "bold" or None, dim=cell.style == "dim" or None
            )
        return click.style(cell.text, fg=cell.style)


def _clean(text: Text) -> Styled:
    words, style = text if isinstance(text, Styled) else (text, "")
    return Styled(printable(words).replace("\t", " "), style)


def _span(widths: list[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)
