"""Frontmatter, which skills and agents read alike."""

import re

from msgspec.structs import replace

from whyload.errors import ParseError
from whyload.formats import frontmatter
from whyload.formats.settings import table_at
from whyload.formats.yaml12 import Document
from whyload.harnesses.kimi.facts import FACTS
from whyload.mechanisms.headers import Header
from whyload.model import Cause, Code, Problem
from whyload.regexes import regex

STRICT = FACTS.observed(
    "frontmatter",
    "A SKILL.md needs valid YAML, a `name` and a `description`. Any `type` but prompt, inline, "
    "flow and reference drops it. A BOM, CRLF and spaces around a fence do no harm.",
    "skill-frontmatter",
    "skill-long-values",
)

_FENCES = regex(r"[^\S\n]*---[^\S\n]*\n(?P<header>(?:[^\n]*\n)*?)[^\S\n]*---[^\S\n]*(?:\n|\Z)")
_MAY_HAVE_TAG = regex(r"[:,\[-]\s*!")
_DATE = regex(r"^(name|description):[ \t]+\d{4}-\d\d-\d\d\s*$", re.MULTILINE)


def _parse(header: str) -> Document:
    """Its parser, js-yaml, refuses unknown tags, merges `<<` and takes a date for no text."""
    text = re.sub(r"[\x85\u2028\u2029]", " ", header.lstrip(" \t"))  # libyaml's other line ends
    document = frontmatter.parse_header(text).refusing_repeats()
    if _MAY_HAVE_TAG.search(text):
        _refuse_tags(text)
    dates = dict.fromkeys(_DATE.findall(header))
    return replace(document, value=table_at(document.fields, "<<") | document.fields | dates)


def _refuse_tags(text: str) -> None:
    import yaml

    for token in yaml.scan(text, Loader=yaml.CSafeLoader):
        if isinstance(token, yaml.TagToken) and token.value[0] == "!":
            raise ParseError(f"!{token.value[1]} reads as a tag", token.start_mark.line + 2)


HEADER = Header(fact=STRICT, fences=_FENCES, parse=_parse)


def unsound(path: str, line: int | None, key: str, wanted: str) -> Problem:
    reason = f"`{key}` has to be {wanted}"
    return Problem(Code.FRONTMATTER, reason, f"correct `{key}`", (Cause(path, line),), STRICT)
