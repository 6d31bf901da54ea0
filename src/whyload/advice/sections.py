"""Split a Markdown file at its headings, keeping every byte."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from whyload.formats.frontmatter import BOM, split
from whyload.formats.outline import as_meant, prose_lines, without_comments
from whyload.regexes import regex

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_LINE = regex(r"[^\n]*\n|[^\n]+")
_TAG = regex(r"(?m)^<(/?)([A-Za-z][\w-]*)(?: [^<>\n]*(?<!/))?>[ \t\r]*$")
_BREAK = regex(r"(?<=\n)[ \t\r]*\n(?:-{3,}|\*{3,}|_{3,})[ \t\r]*(?:\n\s*)?\Z")


class Section(Struct, frozen=True):
    """A heading with all its subsections. The text before the first heading has level 0."""

    path: str
    title: str
    level: int
    start: int  # 1-based and inclusive, as is `end`
    end: int
    text: str

    def holds(self, other: "Section") -> bool:
        return self.path == other.path and self.start <= other.start and other.end <= self.end

    def overlaps(self, other: "Section") -> bool:
        return self.path == other.path and self.start <= other.end and other.start <= self.end

    def up_to(self, length: int) -> "Section":
        """Keep the first `length` characters, which must be whole lines."""
        text = self.text[:length]
        return replace(self, end=self.start + len(lines_of(text)) - 1, text=text)

    def without_break(self) -> "Section":
        """Drop the horizontal rule that parts the section from the next one."""
        found = _BREAK.search(self.text, max(0, len(self.text) - 200))
        return self.up_to(self.text.index("\n", found.start()) + 1) if found else self

    def without_outer_tags(self) -> "Section":
        """Drop the closing tags at its end that enclose other sections, such as </guidelines>."""
        for tag in loose_tags(self.text):
            if tag.start() and not _TAG.sub("", self.text[tag.start() :]).strip():
                return self.up_to(tag.start())
        return self


class Hierarchy:
    """How the sections of one file nest."""

    def __init__(self, found: Sequence[Section]) -> None:
        """`found` are in document order."""
        self.outermost: list[Section] = []
        self.parts: dict[Section, list[Section]] = {section: [] for section in found}
        self.ancestors: dict[Section, tuple[Section, ...]] = {}  # the outermost first
        above: list[Section] = []
        for section in found:
            while above and not above[-1].holds(section):
                above.pop()
            (self.parts[above[-1]] if above else self.outermost).append(section)
            self.ancestors[section] = tuple(above)
            above.append(section)
        self._headed = [section for section in self.outermost if section.level]

    def below(self, section: Section) -> list[Section]:
        return [inner for part in self.parts[section] for inner in (part, *self.below(part))]

    def largest(self, test: Callable[[Section], bool]) -> list[Section]:
        """List the sections that pass `test`, without those that lie in another that does."""

        def among(found: list[Section]) -> list[Section]:
            return [one for s in found for one in ([s] if test(s) else among(self.parts[s]))]

        return among(self.outermost)

    def is_whole_file(self, section: Section) -> bool:
        """Whether it is a title, with every other heading below it."""
        return section.level == 1 and self._headed == [section]


def sections(path: str, text: str) -> list[Section]:
    """List every section in document order. The frontmatter belongs to none."""
    lines, headings = lines_of(text), headings_of(text)
    first = _frontmatter_length(text) + 1
    spans = []
    lead_end = headings[0][0] - 1 if headings else len(lines)
    if "".join(lines[first - 1 : lead_end]).removeprefix(BOM).strip():
        spans.append(("", 0, first, lead_end))
    for index, (start, level, title) in enumerate(headings):
        peers = (headings[i][0] for i in range(index + 1, len(headings)) if headings[i][1] <= level)
        spans.append((title, level, start, next(peers, len(lines) + 1) - 1))
    return [
        Section(path, title, level, start, end, "".join(lines[start - 1 : end]))
        for title, level, start, end in spans
    ]


def loose_tags(text: str) -> list[re.Match[str]]:
    """Find the tags on a line of their own whose other half is not in `text`."""
    if "<" not in text:
        return []
    prose, loose = {line for _, line in prose_lines(text)}, list[re.Match[str]]()
    for tag in (tag for tag in _TAG.finditer(text) if tag[0] in prose):
        if tag[1] and loose and loose[-1].groups() == ("", tag[2]):
            loose.pop()
        elif tag[2] not in ("br", "hr", "img"):
            loose.append(tag)
    return loose


def tagged_spans(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield the name, first line and last line of each outermost pair of tags."""
    name, start = "", 0
    for number, line in prose_lines(text) if "</" in text else ():
        if not (tag := _TAG.fullmatch(line)):
            continue
        if tag[1] and tag[2] == name:
            yield name, start, number
            name = ""
        elif not (tag[1] or name) and f"</{tag[2]}>" in text:
            name, start = tag[2], number


def joins_neighbours(section: Section) -> bool:
    """Whether it is several sections, under a title that the file does not have."""
    return sum(level <= section.level for _, level, _ in headings_of(section.text)) > 1


def lines_of(text: str) -> list[str]:
    """Split into lines with their ends. Unlike `str.splitlines`, only a line feed ends one."""
    return _LINE.findall(text)


@lru_cache(maxsize=8)  # several readers take one text apart in turn
def blocks_of(text: str) -> list["Token"]:
    """Parse Markdown's block tokens, whose `map` counts lines as `lines_of` does, from 0."""
    body = split(text.removeprefix(BOM)).body
    # The parser would take a lone carriage return for a line end.
    body = body.replace("\r\n", "\n").replace("\r", " ")
    return _parser().parse("\n" * _frontmatter_length(text) + as_meant(body))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable("inline")


def _frontmatter_length(text: str) -> int:
    text = text.removeprefix(BOM)
    return len(lines_of(text.removesuffix(split(text).body)))


def headings_of(text: str) -> list[tuple[int, int, str]]:
    """List each heading's line, level and title, except those in a list or a quotation."""
    tokens = blocks_of(text)
    return [
        (token.map[0] + 1, int(token.tag[1:]), _title(tokens[index + 1].content))
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]


def _title(written: str) -> str:
    return " ".join(without_comments(written).split())
