"""Frontmatter read line by line, since `globs: **/*.ts` is right for some editors, and no YAML."""

import re

from whyload.formats import frontmatter
from whyload.formats.yaml12 import Document
from whyload.globs import split_commas
from whyload.harnesses._editors import KeyByKey, read_keys
from whyload.mechanisms.headers import Header, Page
from whyload.model import Fact
from whyload.regexes import regex

_FIELD = regex(r"^([\w-]+)[ \t]*:(.*(?:\n(?:[ \t-].*|\r?$))*)", re.MULTILINE)
_BLOCK_MARK = regex(r"\A[|>][-+]?\s*\n")


def declared(fact: Fact, *required: str) -> Header:
    return KeyByKey(fact=fact, parse=_parse, required=required)


def is_true(page: Page, key: str) -> bool:
    return page.text(key).partition(" #")[0] == "true"


def patterns(page: Page, key: str) -> list[str]:
    """List the patterns of a comma-separated string, a bracketed list or a block list."""
    written = page.text(key)
    if written.startswith("[") and written.endswith("]"):
        written = written[1:-1]
    lines = [re.sub(r"^- |(^|\s)#.*", "", line.strip()) for line in written.splitlines()]
    parts = [part for line in lines for part in split_commas(line)]
    return [bare for part in parts if (bare := part.strip("\"' ")) not in ("", "null")]


def _parse(header: str) -> Document:
    return read_keys(header, _FIELD, _value)


def _value(key: str, written: str) -> str | None:
    """Patterns stay as they are written. Any other value becomes one line without quotes."""
    if key in ("globs", "paths", "fileMatchPattern", "applyTo"):
        return written.strip()
    return frontmatter.unquoted(" ".join(_BLOCK_MARK.sub("", written.strip()).split())) or None
