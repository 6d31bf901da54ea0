"""Reduce a file to its statements, so that copies match whatever their headers and markup."""

from collections.abc import Iterator

from whyload.explain.sentences import normalize
from whyload.formats.outline import body_of

_WITHOUT_SUBSTANCE = ("#", "@", "```", "<!--")
_MARK = "\x01"


def statements_in(text: str) -> Iterator[str]:
    """Yield the normalized lines, without headings, imports, comments and fence marks."""
    lines = map(str.strip, body_of(text).split("\n"))
    prose = [line for line in lines if line and not line.startswith(_WITHOUT_SUBSTANCE)]
    # All at once, which is much quicker. The mark outlasts the line ends, which become spaces.
    normalized = normalize(f"{_MARK}\n".join(prose)).split(_MARK)
    return filter(None, [line.strip("-|: ") for line in normalized])


def line_of(text: str, statement: str) -> int | None:
    lines = enumerate(text.split("\n"), 1)
    return next((number for number, line in lines if statement in statements_in(line)), None)
