"""What the harness does to an instruction file's Markdown: drop comments, and find imports."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

from whyload.harnesses.claude.facts import FACTS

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

_POSSIBLE = re.compile(r"(?<![A-Za-z0-9])(?<!\s`)@[\w./~-]")
_IMPORT = re.compile(r"(?<![^\s\ufeff])@((?:[^\s\\]|\\ )+)")
_PATH_START = re.compile(r"~/|/.|[A-Za-z0-9._-]")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
# Lines that hold no markup, so that a text of just these needs no parser.
_PLAIN = re.compile(r"(?:(?! {4}| *\t)[^\n`<\[\\*_~]*+(?:\n|\Z))*+")


class Mention(Struct, frozen=True):
    target: str
    line: int  # from 0
    alone: bool  # nothing else is on its line, so an import was plainly meant


def digest(text: str) -> tuple[str, list[Mention]]:
    """The text without its comments, and its imports in order."""
    has_comments = "<!--" in text
    if not has_comments and ("@" not in text or not _POSSIBLE.search(text)):
        return text, []
    lines = re.split(r"\r\n?|\n", text)
    if _PLAIN.fullmatch(text):
        return text, list(_mentions(text, lines, 0, len(lines)))
    tokens: list[Token] = []
    links: dict[str, object] = {}
    _parser().block.parse("\n".join(lines), _parser(), links, tokens)
    found = [
        mention
        for index, token in enumerate(tokens)
        if "@" in token.content and token.map
        for prose in _prose(token, _is_listed(tokens, index), links)
        for mention in _mentions(prose, lines, *token.map)
    ]
    return (_without_comments(lines, tokens) if has_comments else text), found


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark")


def _is_listed(tokens: list["Token"], index: int) -> bool:
    """Whether a paragraph stands directly in a list item."""
    opener = tokens[index - 1]
    if opener.type != "paragraph_open" or not opener.level:
        return False
    before = (tokens[earlier] for earlier in range(index - 2, -1, -1))
    return next(token for token in before if token.level < opener.level).type == "list_item_open"


def _is_comment(token: "Token") -> bool:
    is_html = token.type == "html_block"
    return is_html and token.content.lstrip().startswith("<!--") and "-->" in token.content


def _uncommented(text: str) -> str:
    end = text.rfind("-->") + 3  # past this, every `<!--` would be a futile scan to the end
    return _COMMENT.sub("", text[:end]) + text[end:]


def _without_comments(lines: list[str], tokens: list["Token"]) -> str:
    kept: list[str] = []
    position = 0
    for token in tokens:
        if token.level == 0 and token.map and _is_comment(token):
            kept += lines[position : token.map[0]]
            position = token.map[1]
            if (rest := _uncommented(token.content)).strip():
                kept.append(rest.removesuffix("\n"))
            while not rest.strip() and position < len(lines) - 1 and not lines[position]:
                position += 1
    return "\n".join(kept + lines[position:])


def _prose(block: "Token", in_list: bool, links: dict[str, object]) -> Iterator[str]:
    """The stretches of a block that are searched, each as if it began a line."""
    if _is_comment(block):
        yield _uncommented(block.content)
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


def _mentions(prose: str, lines: list[str], start: int, end: int) -> Iterator[Mention]:
    line = start
    for found in _IMPORT.finditer(prose):
        target = found[1].partition("#")[0].replace("\\ ", " ")
        if _PATH_START.match(target):
            line = next((n for n in range(line, end) if found[0] in lines[n]), line)
            yield Mention(target, line, lines[line].strip("-* \t\ufeff") == found[0])
