"""Find a quoted sentence in text, however it is wrapped, emphasised or escaped."""

import html
import re
import unicodedata

from whyload.formats.frontmatter import BOM, split
from whyload.regexes import regex

_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "*_`\ufeff")
_UNTIDY_SPACES = ("  ", *"\t\v\f\r\x1c\x1d\x1e\x1f")
_QUOTE_MARKS = regex(r"(?m)^[ \t]*(?:>[ \t]*)+")


def normalize(text: str) -> str:
    if "&" in text or not text.isascii():
        text = unicodedata.normalize("NFC", html.unescape(text)).translate(_PLAIN)
    else:  # the same, several times quicker
        text = text.replace("*", "").replace("_", "").replace("`", "")
    unquoted = _QUOTE_MARKS.sub("", text) if ">" in text else text
    return with_single_spaces(unquoted.casefold())


def with_single_spaces(text: str) -> str:
    line = text.replace("\n", " ").strip()
    is_tidy = line.isascii() and not any(map(line.__contains__, _UNTIDY_SPACES))
    return line if is_tidy else " ".join(line.split())  # splitting is most of the cost


def holds(text: str, sentence: str) -> bool:
    """`sentence` must be normalized already."""
    return sentence in normalize(text)


def line_holding(text: str, sentence: str) -> int | None:
    """Return the line on which the normalized `sentence` first starts."""
    if not holds(text, sentence):
        return None
    lines = [normalize(line) for line in text.split("\n")]
    position = " ".join(filter(None, lines)).find(sentence)
    for number, line in enumerate(lines, 1):
        position -= len(line) + 1 if line else 0
        if position < 0:
            return number
    return None


def in_frontmatter(text: str, line: int) -> bool:
    header = split(text.removeprefix(BOM)).header
    return header is not None and line <= header.count("\n") + 1


def in_comment(text: str, sentence: str) -> bool:
    comments = re.findall(r"<!--(.*?)(?:-->|\Z)", text, re.DOTALL)
    return any(holds(comment, sentence) for comment in comments)
