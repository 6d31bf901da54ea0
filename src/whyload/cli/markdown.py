"""Markdown for GitHub, in which users' text stays text."""

import re
from collections.abc import Sequence
from itertools import accumulate

from whyload.cli.screen import printable
from whyload.privacy.credentials import redacted_for_finding
from whyload.regexes import regex
from whyload.wording import clip

_MARKUP = regex(r"[\\`*_\[\]<>|&~$!]")
# The starts of mentions, issue numbers, addresses and emoji, which GitHub finds after parsing.
_LINKED = regex(r"[@#]|:(?=/|[\w+-]+:)|(?<=www)\.|(?<=\bgh)-(?=\d)", re.IGNORECASE)


def escaped(text: str, longest: int = 500) -> str:
    """Make no markup, link or mention of the text. An entity alone does not stop the last two."""
    plain = _MARKUP.sub(r"\\\g<0>", printable(clip(redacted_for_finding(text), longest)))
    return _LINKED.sub(r"\g<0><!---->", plain)


def cells(*texts: str) -> str:
    return f"| {' | '.join(texts)} |"


def size_of(*lines: str) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def fitting(lines: Sequence[str], room: int) -> Sequence[str]:
    """Take whole lines from the start, up to `room` bytes."""
    return lines[: sum(total <= room for total in accumulate(map(size_of, lines)))]
