"""What the harness does to an instruction file's Markdown: drop comments, and find imports."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING

from whyload.formats.outline import without_comments
from whyload.harnesses.claude.facts import FACTS
from whyload.mechanisms import imports
from whyload.regexes import regex

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

STRIPPING = FACTS.observed(
    "instruction files",
    "Frontmatter is removed, valid or not, and so are HTML comments that open a top-level block.",
    "frontmatter-stripped",
    "html-comments",
)
SYNTAX = FACTS.observed(
    "imports",
    "An import is @path after whitespace, in Markdown text and not in code or HTML. A fragment is "
    "dropped, and so is punctuation after .md; anything else that follows breaks it.",
    "import-trailing-marks",
    "import-markdown-context",
    "import-punctuation",
    "import-raw-text",
    "links-are-not-imports",
)

_POSSIBLE = regex(r"(?<![A-Za-z0-9])(?<!\s`)@[\w./~-]")
_IMPORT = regex(r"(?<![^\s\ufeff])@((?:[^\s\\]|\\ )+)")
_PATH_START = regex(r"~/|/.|[A-Za-z0-9._-]")
# Lines that hold no markup, so that a text of just these needs no parser.
_PLAIN = regex(r"(?>(?! {4}| *\t)[^\n`<\[\\*_~]*+(?:\n|\Z))*+")


class Mention(imports.Mention, frozen=True):
    """Its line counts from 0. It has no span, since an import leaves the text as it is."""

    alone: bool  # nothing else is on its line, so an import was plainly meant


@lru_cache(maxsize=256)  # a writer traces the same files many times over
def digest(text: str) -> tuple[str, tuple[Mention, ...]]:
    """Return the text without its comments, and its imports in order."""
    has_comments = "<!--" in text
    if not has_comments and ("@" not in text or not _POSSIBLE.search(text)):
        return text, ()
    lines = re.split(r"\r\n?|\n", text)
    if _PLAIN.fullmatch(text):
        return text, tuple(_mentions([text], lines, 0))
    tokens: list[Token] = []
    links: dict[str, object] = {}
    _parser().block.parse("\n".join(lines), _parser(), links, tokens)
    found = tuple(
        mention
        for token, in_list in _with_listing(tokens)
        if "@" in token.content and token.map
        for mention in _mentions(
            _prose(token, in_list, links), lines[token.map[0] : token.map[1]], token.map[0]
        )
    )
    return (_without_comment_blocks(lines, tokens) if has_comments else text), found


def mentions(text: str) -> tuple[Mention, ...]:
    return digest(text)[1]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark")


def _with_listing(tokens: list["Token"]) -> Iterator[tuple["Token", bool]]:
    """Each token, and whether it is the text of a paragraph that stands directly in a list item."""
    openers: list[str] = []
    for token in tokens:
        yield token, openers[-2:] == ["list_item_open", "paragraph_open"]
        if token.nesting > 0:
            openers.append(token.type)
        elif token.nesting < 0:
            openers.pop()


def _is_comment(token: "Token") -> bool:
    is_html = token.type == "html_block"
    return is_html and token.content.lstrip().startswith("<!--") and "-->" in token.content


def _without_comment_blocks(lines: list[str], tokens: list["Token"]) -> str:
    kept: list[str] = []
    position = 0
    for token in tokens:
        if token.level == 0 and token.map and _is_comment(token):
            kept += lines[position : token.map[0]]
            position = token.map[1]
            if (rest := without_comments(token.content)).strip():
                kept.append(rest.removesuffix("\n"))
            while not rest.strip() and position < len(lines) - 1 and not lines[position]:
                position += 1
    return "\n".join(kept + lines[position:])


def _prose(block: "Token", in_list: bool, links: dict[str, object]) -> Iterator[str]:
    """Yield the stretches of a block that are searched, each as if it began a line."""
    if _is_comment(block):
        yield without_comments(block.content)
    if block.type != "inline":
        return
    if in_list:
        yield block.content
    stretch: list[str] = []
    for token in _parser().inline.parse(block.content, _parser(), links, []):
        is_escape = token.info == "escape" and token.content != token.markup
        if token.type == "softbreak":
            stretch.append("\n")
        elif token.type in ("text", "text_special") and not is_escape:
            stretch.append(token.markup or token.content)
        else:
            yield "".join(stretch)
            stretch = []
    yield "".join(stretch)


def _mentions(stretches: Iterable[str], lines: list[str], first_line: int) -> Iterator[Mention]:
    """Yield the imports in a block's `stretches`, each placed on one of the block's `lines`."""
    source, position = "\n".join(lines), 0
    line_ends = list(accumulate(len(line) + 1 for line in lines))
    bare_lines = [line.strip("-* \t\ufeff") for line in lines]
    index = 0
    for found in (found for prose in stretches for found in _IMPORT.finditer(prose)):
        target = found[1].partition("#")[0].replace("\\ ", " ")
        if _PATH_START.match(target):
            # A list item is searched twice, so the search may have to start over.
            at = source.find(found[0], position)
            if at >= 0 or (at := source.find(found[0])) >= 0:
                position, index = at + 1, bisect_right(line_ends, at)
            yield Mention(target, 0, 0, first_line + index, bare_lines[index] == found[0])
