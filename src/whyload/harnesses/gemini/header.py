"""Frontmatter as skills and agents share it."""

import re

from whyload.errors import ParseError
from whyload.formats import frontmatter, yaml12
from whyload.regexes import regex

FENCES = regex(r"---[ \t]*\r?\n(?P<header>.*?)\r?\n---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_CUSTOM_TAG = regex(r"^[\w-]+:[ \t]+![^!\s]", re.MULTILINE)
_FIELD = regex(r"([ \t]*)(name|description)[ \t]*:(.*)", re.IGNORECASE)
_BLOCK_MARK = regex(r"[>|][-+]?")


def parse(header: str) -> yaml12.Document:
    """Strict YAML, in which a repeated key is an error. Raises ParseError."""
    document = frontmatter.parse_header(header).refusing_repeats()
    if tag := _CUSTOM_TAG.search(header):
        line = header.count("\n", 0, tag.start()) + 2
        raise ParseError("a value that starts with ! reads as an unknown tag", line)
    return document


def read_by_line(header: str) -> yaml12.Document:
    """Take the last `name:` and `description:`, in any case and at any indent, without quotes."""
    lines: dict[str, list[str]] = {}
    indent: int | None = None  # of a description that may go on
    for line in re.split(r"\r?\n", header):
        if found := _FIELD.match(line):
            key, value = found[2].lower(), found[3].strip()
            indent = len(found[1]) if key == "description" else None
            lines[key] = [] if indent is not None and _BLOCK_MARK.fullmatch(value) else [value]
        elif indent is not None and _goes_on(line, indent):
            lines["description"].append(line.strip())
        else:
            indent = None
    joined = {key: " ".join(filter(None, parts)) for key, parts in lines.items()}
    return yaml12.Document(
        {key: frontmatter.unquoted(text) for key, text in joined.items()}, {}, ()
    )


def _goes_on(line: str, indent: int) -> bool:
    text = line.lstrip(" \t")
    is_sibling = len(line) - len(text) <= indent and re.match(r"[\w-]+[ \t]*:", text, re.ASCII)
    return bool(text) and not text.startswith("#") and not is_sibling
