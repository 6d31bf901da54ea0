"""The prose and headings of a Markdown text, line by line, at a fraction of a parser's cost."""

import re
from collections.abc import Iterator

from whyload.formats.frontmatter import BOM, split

_FENCE = re.compile(r"[ \t>]*(?:[-*+] +|\d+\. +)?(`{3,}(?!.*`)|~{3,})")
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(\S.*)")


def prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines outside fenced code."""
    fence = ""
    for number, line in enumerate(text.split("\n"), 1):
        if ("```" in line or "~~~" in line) and (found := _FENCE.match(line)):
            closes = bool(fence) and found[1].startswith(fence) and not line[found.end() :].strip()
            fence = "" if closes else fence or found[1]
        elif not fence:
            yield number, line


def headings(text: str) -> list[tuple[int, str]]:
    found = ((number, _HEADING.match(line)) for number, line in prose_lines(text.lstrip(BOM)))
    return [(number, match[1].rstrip("# \t\r")) for number, match in found if match]


def body_of(text: str) -> str:
    """`text` without byte order mark and frontmatter."""
    return split(text.removeprefix(BOM)).body
