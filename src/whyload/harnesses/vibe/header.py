"""A skill's frontmatter, which PyYAML reads and a strict schema checks."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from whyload.errors import ParseError
from whyload.formats import frontmatter
from whyload.formats.settings import Table
from whyload.formats.yaml12 import Document
from whyload.harnesses.vibe.facts import FACTS
from whyload.mechanisms.headers import Header
from whyload.regexes import regex

STRICT = FACTS.observed(
    "frontmatter",
    "A skill needs valid YAML 1.1, a `name` in lower case with hyphens, and a `description` of up "
    "to 1,024 characters. A known key of the wrong type drops it. A BOM, CRLF, UTF-16, longer "
    "fences and blank lines before them do no harm.",
    "skill-frontmatter",
)

_FENCES = regex(r"(?:\s*\n)?-{3,}[^\S\n]*\n(?P<header>(?:.*\n)*?)-{3,}[^\S\n]*(?:\n|\Z)")
_NAME = regex(r"(?=.{1,64}\Z)[a-z0-9]+(?:-[a-z0-9]+)*")
_TRUE, _FALSE = ("true", "yes", "on", "y", "t", "1"), ("false", "no", "off", "n", "f", "0")
# Only a header with a tab, a tag, a date or a word for true or false reads otherwise in YAML 1.1.
_MAY_DIFFER = regex(r"(?mi)\t|[\s\[,]!|: +(?:yes|no|on|off|=|\d{4}-\d[\d-]*) *(?:#|$)")


def _parse(header: str) -> Document:
    """The shared parser goes first, since it holds the header to whyload's limits."""
    document = frontmatter.parse_header(header)
    if not _MAY_DIFFER.search(header):
        return document
    import yaml

    try:
        return replace(document, value=yaml.safe_load(header))
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise ParseError(getattr(error, "problem", str(error)), mark and mark.line + 2) from error


HEADER = Header(fact=STRICT, fences=_FENCES, parse=_parse, required=("name", "description"))


def _is_flag(value: Any) -> bool:
    return str(value).lower() in (*_TRUE, *_FALSE)


def _are_tools(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(tool, str) for tool in value)
    return isinstance(value, str | dict | None)


_SCHEMA: dict[str, tuple[Callable[[Any], object], str]] = {
    "name": (_NAME.fullmatch, "up to 64 lower-case letters and digits, with single hyphens"),
    "description": (lambda text: text.strip() and len(text) <= 1024, "1 to 1,024 characters"),
    "license": (lambda value: isinstance(value, str | None), "text"),
    "compatibility": (lambda value: isinstance(value, str | None), "text"),
    "metadata": (lambda value: isinstance(value, dict | None), "a mapping"),
    "allowed-tools": (_are_tools, "text or a list of texts"),
    "user-invocable": (_is_flag, "true or false"),
    "disable-model-invocation": (_is_flag, "true or false"),
}


def spelling(fields: Table, key: str) -> str:
    """A key with hyphens may be written with underscores."""
    return key if key in fields else key.replace("-", "_")


def is_set(fields: Table, key: str) -> bool:
    return str(fields.get(spelling(fields, key))).lower() in _TRUE


def is_unset(fields: Table, key: str) -> bool:
    return str(fields.get(spelling(fields, key))).lower() in _FALSE


def wrong_key(fields: Table) -> tuple[str, str] | None:
    """Return the first key that the schema refuses, and what it has to be."""
    for key, (is_sound, wanted) in _SCHEMA.items():
        if (written := spelling(fields, key)) in fields and not is_sound(fields[written]):
            return written, wanted
    return None
