"""The code that Qwen Code sees in Markdown. It never looks inside a list or a table."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from whyload.regexes import regex

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MAY_HOLD_CODE = regex(r"`|~~~|    |\t")
_NO_LINE_END = regex(r"[^\n]")
_ESCAPE_OR_SPAN = regex(r"\\.|(?<!`)(`{1,9})(?!`).*?(?<!`)\1(?!`)", re.DOTALL)


def code_edges(text: str) -> list[int]:
    """List the offsets at which code starts and ends, in turn. Lines have to end in LF."""
    if not _MAY_HOLD_CODE.search(text):
        return []
    starts = [0, *(line_end.end() for line_end in re.finditer("\n", text)), len(text) + 1]
    edges: list[int] = []
    lag = 0  # it adds up the lengths of the blocks, and leaves out those of link definitions
    for kind, first, after in _blocks(text):
        start, end = starts[first], starts[after] - 1
        if kind == "definition":
            text_again = _NO_LINE_END.search(text, end)
            lag += (text_again.start() if text_again else end) - start
        elif kind in ("fence", "code_block"):
            edges += start - lag, end - lag
        elif kind in ("paragraph_open", "heading_open"):
            spans = (one for one in _ESCAPE_OR_SPAN.finditer(text, start, end) if one[1])
            edges += (edge - lag for span in spans for edge in span.span())
    return edges


def _blocks(text: str) -> Iterator[tuple[str, int, int]]:
    """It finds a quote's part by its text, which fails once that lacks the `>` of a later line."""
    opens_quote = False
    for token in _parser().parse(text):
        first, after = token.map or (0, 0)
        is_seen = token.level == 0 or opens_quote
        if is_seen and token.map and (token.level == 0 or after == first + 1):
            yield token.type, first, after
        opens_quote = is_seen and token.type == "blockquote_open"


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"inline_definitions": True}).enable("table").disable("inline")
