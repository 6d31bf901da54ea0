"""The prose and headings of a Markdown text, line by line, at a fraction of a parser's cost."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from whyload.formats.frontmatter import BOM, split
from whyload.regexes import regex

_FENCE = regex(r"[ \t>]*(?:[-*+] +|\d+\. +)?(`{3,}(?!.*`)|~{3,})")
_SAMPLE = regex(r"(?<!`)```(?:markdown|mdx?)\b")
_HEADING = regex(r" {0,3}#{1,6}[ \t]+(\S.*)")
_COMMENT = regex(r"<!--.*?-->", re.DOTALL)
_MARKER = regex(
    r"<!-- ?(?P<name>[\w-]+):(?:begin|start|(?P<end>end))\b(?:(?!<!--)[^\n])*?-->", re.IGNORECASE
)


class MarkedBlock(NamedTuple):
    """Any tool's block, from `<!-- NAME:begin -->` through `<!-- NAME:end -->`."""

    name: str
    start: int
    end: int
    first_line: int
    last_line: int
    text: str  # between the markers


def fenced_lines(text: str) -> Iterator[tuple[int, str, str | None]]:
    """Number the lines, and give each the language of its fence, or None outside fenced code."""
    fence, language = "", None
    for number, line in enumerate(text.split("\n"), 1):
        if ("```" in line or "~~~" in line) and (found := _FENCE.match(line)):
            label = line[found.end() :].lower().split()
            if not fence:
                fence, language = found[1], label[0] if label else ""
            elif found[1].startswith(fence) and not label:
                fence, language = "", None
        else:
            yield number, line, language


def as_meant(text: str) -> str:
    """Blank the fences inside a sample of Markdown that are as long as the sample's own.

    A parser ends the sample at the first of them, and its author and the model do not.
    """
    if not _SAMPLE.search(text):
        return text
    lines, depth, inner = text.split("\n"), 0, list[int]()
    for index, (before, line, after) in enumerate(
        zip(["", *lines], lines, [*lines[1:], ""], strict=False)
    ):
        mark = line.strip()
        if not depth:
            depth, inner = int(bool(_SAMPLE.fullmatch(mark))), []
        elif mark.startswith("```"):
            opens = mark != "```" or (depth == 1 and not before.strip() and bool(after.strip()))
            depth += 1 if opens else -1
            inner += [index] if depth else []
        # A sample that never ends was misread, and keeps its fences.
        for fence in () if depth else inner:
            lines[fence] = ""
    return "\n".join(lines)


def prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines outside fenced code."""
    return ((number, line) for number, line, language in fenced_lines(text) if language is None)


def headings(text: str) -> list[tuple[int, str]]:
    found = ((number, _HEADING.match(line)) for number, line in prose_lines(text.lstrip(BOM)))
    return [(number, match[1].rstrip("# \t\r")) for number, match in found if match]


def body_of(text: str) -> str:
    """`text` without byte order mark and frontmatter."""
    return split(text.removeprefix(BOM)).body


def without_comments(text: str) -> str:
    end = text.rfind("-->") + 3  # past this, every `<!--` would be a futile scan to the end
    return _COMMENT.sub("", text[:end]) + text[end:]


def marked_blocks(text: str) -> Iterator[MarkedBlock]:
    """Yield the blocks that are closed and lie in no other, in order."""
    markers = list(_MARKER.finditer(text))
    closers: defaultdict[str, list[re.Match[str]]] = defaultdict(list)
    for marker in (marker for marker in markers if marker["end"]):
        closers[marker["name"].lower()].append(marker)
    position, line = 0, 1
    for opener in (marker for marker in markers if not marker["end"]):
        own = closers[opener["name"].lower()]
        index = bisect_right(own, opener.start(), key=re.Match.start)
        if opener.start() >= position and index < len(own):
            start, closer = opener.start(), own[index]
            first_line = line + text.count("\n", position, start)
            position, line = closer.end(), first_line + text.count("\n", start, closer.end())
            yield MarkedBlock(
                opener["name"],
                start,
                position,
                first_line,
                line,
                text[opener.end() : closer.start()],
            )
