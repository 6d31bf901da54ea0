"""Why text that looks right does not parse: what pasting and editors slip in unseen."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from whyload.errors import LimitError, ParseError
from whyload.regexes import regex

Parsed = TypeVar("Parsed")


class Suspect(NamedTuple):
    name: str
    fix: str
    pattern: re.Pattern[str]
    replacement: str | Callable[[re.Match[str]], str]

    def removed_from(self, text: str) -> str:
        return self.pattern.sub(self.replacement, text)


LONE_CR = Suspect("CR-only line ends", "save it with LF line ends", regex(r"\r(?!\n)"), "\n")
FENCE = Suspect(
    "a pasted Markdown fence",
    "remove the lines of backticks",
    regex(r"\A *`{3,}[\w ]*(?=\r?$)", re.M),
    "",
)
NO_BREAK_SPACE = Suspect(
    "a no-break space", "retype it as a plain space", regex("[\xa0\u2007\u202f]"), " "
)
_IN_A_LINE = (
    FENCE,
    NO_BREAK_SPACE,
    Suspect("a zero-width space", "retype the line", regex("[\u200b\u2060]"), ""),
    Suspect(
        "tab indentation",
        "indent with spaces",
        regex(r"^ *\t\s*"),
        lambda indent: indent[0].replace("\t", "  "),
    ),
    Suspect("curly quotes", "retype them as straight quotes", regex("[\u201c\u201d\u201e]"), '"'),
    Suspect("curly quotes", "retype them as straight quotes", regex("[\u2018\u2019]"), "'"),
)
_LOOK_BACK = 3  # a parser may notice a fault some lines after it


def parse_explaining(parse: Callable[[str], Parsed], text: str, first_line: int = 1) -> Parsed:
    """`parse(text)`, with any ParseError naming its hidden cause and the line of that.

    A suspect is named only if the parser gets further without it, since most are harmless
    inside a string or a comment.
    """
    try:
        return parse(text)
    except LimitError:
        raise
    except ParseError as error:
        for suspect, line in _culprits(parse, text, error.line or first_line, first_line):
            raise ParseError(f"{error}, caused by {suspect.name}", line, suspect.fix) from error
        raise


def _culprits(
    parse: Callable[[str], object], text: str, stop: int, first_line: int
) -> Iterator[tuple[Suspect, int]]:
    # This repair renumbers the lines, so only a full parse shows that it helps.
    if LONE_CR.pattern.search(text) and _stop_of(parse, LONE_CR.removed_from(text)) is None:
        yield LONE_CR, stop
    lines = text.split("\n")
    at = min(stop - first_line, len(lines) - 1)
    for index in range(at, max(at - _LOOK_BACK, 0) - 1, -1):
        for suspect in (one for one in _IN_A_LINE if one.pattern.search(lines[index])):
            mended = [*lines[:index], suspect.removed_from(lines[index]), *lines[index + 1 :]]
            if (later := _stop_of(parse, "\n".join(mended))) is None or later > stop:
                yield suspect, first_line + index


def _stop_of(parse: Callable[[str], object], text: str) -> int | None:
    """Return the line at which parsing fails, or None if it does not."""
    try:
        parse(text)
    except ParseError as error:
        return error.line or 0
    return None
