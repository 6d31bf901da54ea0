"""Fit one line of text to a number of terminal columns."""

import re
import unicodedata

_SHORTEST_TAIL = 8


def width_of(text: str) -> int:
    """An East Asian character takes two columns, and a combining accent none."""
    return len(text) if text.isascii() else sum(map(_columns, text))


def _columns(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def wrapped(text: str, width: int) -> list[str]:
    """Broken at spaces only: a path stays whole, so that it can be copied or clicked."""
    if width_of(text) <= width:
        return [text]
    lines = [""]
    for word in re.findall(r" *[^ ]+", text.rstrip(" ")):
        if lines[-1] and width_of(lines[-1] + word) > width:
            lines.append(word.lstrip(" "))
        else:
            lines[-1] += word
    return lines


def shortened(text: str, width: int) -> str:
    """Drop the start of its longest word, which is mostly a path, or else of all its words."""
    if width_of(text) <= width:
        return text
    longest = max(text.split(" "), key=width_of)
    room = width - (width_of(text) - width_of(longest))
    if room >= _SHORTEST_TAIL:
        return text.replace(longest, _tail(longest, room), 1)
    indent = len(text) - len(text.lstrip(" "))
    return " " * indent + _tail(text, width - indent)


def _tail(text: str, width: int) -> str:
    kept = text[-width:]
    while kept and width_of(kept) >= width:
        kept = kept[1:]
    return f"…{kept}"
