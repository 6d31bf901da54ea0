"""Frontmatter, which rules, skills, agents and commands read alike."""

import re

from msgspec.structs import replace

from whyload.formats import frontmatter
from whyload.formats.settings import Table
from whyload.formats.yaml12 import Document
from whyload.harnesses.qwen.facts import FACTS
from whyload.mechanisms.headers import Header, Page
from whyload.regexes import regex

LENIENT = FACTS.observed(
    "frontmatter",
    "Frontmatter that is not valid YAML is read line by line. A BOM and CRLF do no harm, but a "
    "space after a fence does. A skill and a subagent need `name` and `description`.",
    "skill-frontmatter",
    "rule-frontmatter",
    "agents",
)

_FENCES = regex(r"---\r?\n(?P<header>.*?\n)---(?:\r?\n|\Z)", re.DOTALL)
_ENTRY = regex(r"^([^#:\n]+):(.*)((?:\n  - .*)*)", re.MULTILINE)


def _parse(header: str) -> Document:
    return frontmatter.parse_header(header).refusing_repeats()


def _read_by_line(header: str) -> Document | None:
    """Take each `key: value` as it stands, and the items indented by two spaces as a list."""
    fields: Table = {}
    for key, value, items in _ENTRY.findall(header):
        listed = [_unquoted(item) for item in items.split("\n  - ")[1:]]
        fields[key.strip()] = _unquoted(value) or listed or None
    return Document(fields, {}, ())


def _unquoted(value: str) -> str:
    return re.sub(r'^"(.*)"$', r"\1", value.strip())


HEADER = Header(fact=LENIENT, fences=_FENCES, parse=_parse, fallback=_read_by_line)
NAMED_HEADER = replace(HEADER, required=("name", "description"))


def is_user_only(page: Page) -> bool:
    return page.fields.get("disable-model-invocation") in (True, "true")
