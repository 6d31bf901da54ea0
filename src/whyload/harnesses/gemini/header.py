"""Frontmatter as skills and agents share it."""

import re

from whyload.errors import ParseError
from whyload.formats import frontmatter, yaml12

_FENCES = re.compile(r"\ufeff?---[ \t]*\r?\n(?P<header>.*?)\r?\n---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_CUSTOM_TAG = re.compile(r"^[\w-]+:[ \t]+![^!\s]", re.MULTILINE)


def split(text: str) -> frontmatter.Split:
    return frontmatter.split(text, _FENCES)


def parse(header: str) -> yaml12.Document:
    """Strict YAML, in which a repeated key is an error. Raises ParseError."""
    document = frontmatter.parse_header(header).refusing_repeats()
    if tag := _CUSTOM_TAG.search(header):
        line = header.count("\n", 0, tag.start()) + 2
        raise ParseError("a value that starts with ! reads as an unknown tag", line)
    return document


def why_missing(text: str) -> tuple[str, str]:
    text = text.removeprefix(frontmatter.BOM)
    if re.match(r"---\s*\n---", text):
        return "its frontmatter is empty", "give it a name and a description"
    return frontmatter.why_missing(text)
