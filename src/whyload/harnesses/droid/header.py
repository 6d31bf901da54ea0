"""Frontmatter, which skills, subagents and commands read alike."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from whyload.formats import frontmatter
from whyload.formats.settings import Table
from whyload.formats.yaml12 import Document
from whyload.harnesses.droid.facts import FACTS
from whyload.mechanisms.headers import Header, Page
from whyload.regexes import regex

LENIENT = FACTS.observed(
    "frontmatter",
    "Frontmatter that is not valid YAML is read line by line. A byte order mark or a space after "
    "the first fence hides it. One known key of the wrong type voids all of it.",
    "skill-frontmatter",
    "agents",
)

Types = Mapping[str, tuple[type, ...]]

SKILL_KEYS: Types = {
    **dict.fromkeys(["name", "description", "license", "compatibility"], (str,)),
    **dict.fromkeys(["allowed-tools", "tools"], (str, list)),
    **dict.fromkeys(["enabled", "user-invocable", "disable-model-invocation"], (bool,)),
    "metadata": (dict,),
}
AGENT_KEYS: Types = {
    **dict.fromkeys(["name", "description", "model", "reasoningEffort"], (str,)),
    **dict.fromkeys(["tools", "mcpServers"], (str, list)),
}
_IN_WORDS = {str: "text", list: "a list of texts", bool: "true or false", dict: "a table"}
_LISTS = ("tools", "mcpServers")
_DATE = regex(r"\d{4}-\d\d-\d\d")


def _parse(header: str) -> Document:
    return frontmatter.parse_header(header).refusing_repeats()


def _read_by_line(header: str) -> Document:
    """Take each `key: value` as it stands, however far it is indented."""
    fields: Table = {}
    lines: dict[str, int] = {}
    items: list[str] | None = None
    for number, line in enumerate(map(str.strip, header.split("\n")), 2):
        if items is not None and line.startswith("- "):
            items.append(frontmatter.unquoted(line[2:].strip()))
        elif ":" in line and not line.startswith("#"):
            key, value = map(str.strip, line.split(":", 1))
            items = [] if key in _LISTS and not value else None
            fields[key] = _value_of(frontmatter.unquoted(value)) if items is None else items
            lines[key] = number
    return Document(fields, lines, ())


def _value_of(text: str) -> Any:
    if text in ("true", "false") or text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


HEADER = Header(
    fact=LENIENT,
    fences=regex(r"---\r?\n(?P<header>.*?\n)---\r?\n?", re.DOTALL),
    skips_bom=False,
    parse=_parse,
    fallback=_read_by_line,
)


def mistyped(page: Page, keys: Types) -> Iterator[tuple[str, str]]:
    """Yield each key whose value has the wrong type, with the type that it needs."""
    for key in (key for key in keys if key in page.fields):
        value = page.fields[key]
        items = value if isinstance(value, list) else ()
        is_sound = isinstance(value, keys[key]) and all(type(one) is str for one in items)
        if not is_sound or _is_date(page, key):
            yield key, " or ".join(_IN_WORDS[kind] for kind in keys[key])


def _is_date(page: Page, key: str) -> bool:
    """Its YAML parser makes an object of a date that has no quotes."""
    if page.error or not _DATE.fullmatch(value := page.text(key)):
        return False
    return bool(re.search(rf"(?m)^{key}: +{value}", page.header or ""))
