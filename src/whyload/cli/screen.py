"""Text for a terminal. Everything printed passes through here, and so is stripped of escapes."""

import json
import os
import re
import shutil
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import click

_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_GAP = "  "
_NARROWEST_LAST_COLUMN = 24


class Styled(NamedTuple):
    text: str
    style: str = ""  # a colour, "bold" or "dim"


Text = str | Styled


def printable(text: str) -> str:
    """One line of `text` with control characters spelt out."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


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
        for index, line in enumerate(_wrap(words, self.width - indent - hanging)):
            margin = " " * (indent + (hanging if index else 0))
            self._lines.append(margin + self._paint(Styled(line, style)))

    def table(
        self,
        rows: Sequence[Sequence[Text]],
        *,
        right: Collection[int] = (),
        shorten: int | None = None,
        indent: int = 0,
    ) -> None:
        """Aligned columns. To fit, the column `shorten` loses its start, or else the last wraps."""
        cells = [[_clean(cell) for cell in row] for row in rows]
        widths = [max(len(cell.text) for cell in column) for column in zip(*cells, strict=True)]
        if not widths:
            return
        excess = indent + sum(widths) + len(_GAP) * (len(widths) - 1) - self.width
        flexible = -1 if shorten is None else shorten
        if excess > 0:
            least = min(widths[flexible], _NARROWEST_LAST_COLUMN)
            widths[flexible] = max(least, widths[flexible] - excess)
        for row in cells:
            if shorten is not None:
                row[shorten] = Styled(_tail(row[shorten].text, widths[shorten]), row[shorten].style)
            for index, line in enumerate(_wrap(row[-1].text, widths[-1])):
                lead = row[:-1] if index == 0 else [Styled("")] * (len(row) - 1)
                self._row([*lead, Styled(line, row[-1].style)], widths, right, indent)

    def _row(
        self, row: list[Styled], widths: list[int], right: Collection[int], indent: int
    ) -> None:
        parts = []
        for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - len(cell.text))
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


def _tail(text: str, width: int) -> str:
    return text if len(text) <= width else "…" + text[len(text) - width + 1 :]


def _wrap(text: str, width: int) -> list[str]:
    if len(text) <= width:
        return [text]
    import textwrap

    # A path stays whole, so that it can be copied or clicked.
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) or [""]
