"""The conflict markers that git leaves in a file, in its merge, diff3 and zdiff3 styles."""

import re
from collections.abc import Callable, Sequence

from msgspec import Struct

from whyload.regexes import regex

_MARKER = regex(r"(?m)^(?:([<|>])\1{6,}(?= |\r?$)|={7,}(?=\r?$)).*\n?")


class Conflict(Struct, frozen=True):
    start: int
    end: int
    line: int
    ours: str
    theirs: str
    base: str | None  # only the diff3 styles show it


def find_conflicts(text: str) -> list[Conflict]:
    found: list[Conflict] = []
    markers: list[re.Match[str]] = []
    line, counted = 1, 0
    for marker in _MARKER.finditer(text) if "<<<<<<<" in text else ():
        if marker[1] == "<" and not (markers and _size(marker) > _size(markers[0])):
            markers = [marker]
        # A marker of another length underlines a heading, or belongs to an inner merge.
        elif markers and _size(marker) == _size(markers[0]):
            markers.append(marker)
            if marker[1] == ">" and any(one[1] is None for one in markers):
                line += text.count("\n", counted, markers[0].start())
                counted = markers[0].start()
                found.append(_conflict(text, markers, line))
                markers = []
    return found


def resolved(text: str, conflicts: Sequence[Conflict], choose: Callable[[Conflict], str]) -> str:
    """Replace each conflict in `text` with what `choose` gives for it."""
    pieces, position = [], 0
    for conflict in conflicts:
        pieces += [text[position : conflict.start], choose(conflict)]
        position = conflict.end
    return "".join(pieces) + text[position:]


def both_sides(text: str, conflicts: Sequence[Conflict]) -> tuple[str, str]:
    return (
        resolved(text, conflicts, lambda conflict: conflict.ours),
        resolved(text, conflicts, lambda conflict: conflict.theirs),
    )


def base_side(text: str, conflicts: Sequence[Conflict]) -> str | None:
    if any(conflict.base is None for conflict in conflicts):
        return None
    return resolved(text, conflicts, lambda conflict: conflict.base or "")


def _size(marker: re.Match[str]) -> int:
    return len(marker[0]) - len(marker[0].lstrip(marker[0][0]))


def _conflict(text: str, markers: list[re.Match[str]], line: int) -> Conflict:
    first, last = markers[0], markers[-1]
    divider = next(marker for marker in markers if marker[1] is None)
    base = markers[1] if markers[1][1] == "|" else None
    return Conflict(
        start=first.start(),
        end=last.end(),
        line=line,
        ours=text[first.end() : (base or divider).start()],
        theirs=text[divider.end() : last.start()],
        base=text[base.end() : divider.start()] if base else None,
    )
