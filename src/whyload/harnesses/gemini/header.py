"""Frontmatter as skills and agents share it."""

import re
from typing import Any

from whyload.errors import ParseError
from whyload.formats import frontmatter, yaml12

# The first line that starts with `---` closes the block, and text after that on the line
# loses the whole body.
_FENCES = re.compile(r"---\r?\n(?P<header>.*?)\r?\n---(?:\r?\n(?P<body>.*))?", re.DOTALL)


def split(text: str) -> frontmatter.Split:
    match = _FENCES.match(text)
    if not match:
        return frontmatter.Split(None, text)
    return frontmatter.Split(match["header"], match["body"] or "")


def parse(header: str) -> yaml12.Document:
    """Strict YAML, in which a repeated key is an error. Raises ParseError."""
    document = frontmatter.parse_header(header)
    for key, line in document.repeated:
        raise ParseError(f"the key `{key}` is given twice", line)
    return document


def why_missing(text: str) -> tuple[str, str]:
    if re.match(r"---[ \t]+\r?\n", text):
        return "spaces after the opening --- hide its frontmatter", "remove those spaces"
    if re.match(r"---\r?\n---", text):
        return "its frontmatter is empty", "give it a name and a description"
    return frontmatter.why_missing(text)


def is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value)
