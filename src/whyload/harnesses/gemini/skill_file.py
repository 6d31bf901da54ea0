"""A SKILL.md, and the forgiving way in which its frontmatter is read."""

import codecs
import re

from msgspec import Struct

from whyload.errors import LimitError, ParseError
from whyload.formats import javascript
from whyload.formats.frontmatter import unquoted
from whyload.harnesses.gemini import header
from whyload.harnesses.gemini.facts import FACTS
from whyload.model import Code, Item, Kind, Problem

REQUIRED = FACTS.observed(
    "frontmatter",
    "A skill needs frontmatter on line one with `name` and `description`. If it is not valid YAML, "
    "those two are read line by line. A BOM, CRLF and UTF-16 do no harm.",
    "skill-frontmatter",
    "skill-line-fallback",
)


_FIELD = re.compile(r"([ \t]*)(name|description)[ \t]*:(.*)", re.IGNORECASE)
_USER_ONLY = re.compile(r"^disable-model-invocation: +true\b", re.MULTILINE)
_BLOCK_MARK = re.compile(r"[>|][-+]?")
_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Skill(Struct, frozen=True):
    path: str
    name: str
    description: str
    body: str
    is_meant_for_user: bool  # by another vendor's switch

    @property
    def item(self) -> Item:
        return Item(self.path, Kind.SKILL, self.name)


def _decode(data: bytes) -> str:
    encoding = next((name for mark, name in _ENCODINGS if data.startswith(mark)), "utf-8-sig")
    return data.decode(encoding, "replace")


def parse_skill(path: str, data: bytes) -> Skill | Problem:
    """Raises LimitError."""
    text = _decode(data)
    split = header.split(text)
    if split.header is None:
        return Problem(Code.FRONTMATTER, *header.why_missing(text), fact=REQUIRED)
    fields = _yaml_fields(split.header) or _line_fields(split.header)
    if missing := [key for key in ("name", "description") if key not in fields]:
        reason = f"its frontmatter has no `{missing[0]}`, which is required"
        return Problem(Code.FRONTMATTER, reason, f"add a `{missing[0]}:` line", (), REQUIRED)
    name = re.sub(r'[:\\/<>*?"|]', "-", fields["name"])
    is_marked = bool(_USER_ONLY.search(split.header))
    return Skill(path, name, fields["description"], javascript.trim(split.body), is_marked)


def _yaml_fields(text: str) -> dict[str, str] | None:
    try:
        fields = header.parse(text).fields
    except LimitError:
        raise
    except ParseError:
        return None
    is_complete = all(isinstance(fields.get(key), str) for key in ("name", "description"))
    return fields if is_complete else None


def _line_fields(text: str) -> dict[str, str]:
    """The last `name:` and `description:` in any case and at any indent, quotes taken off."""
    lines: dict[str, list[str]] = {}
    indent: int | None = None  # of a description that may go on
    for line in re.split(r"\r?\n", text):
        if found := _FIELD.match(line):
            key, value = found[2].lower(), found[3].strip()
            indent = len(found[1]) if key == "description" else None
            lines[key] = [] if indent is not None and _BLOCK_MARK.fullmatch(value) else [value]
        elif indent is not None and _goes_on(line, indent):
            lines["description"].append(line.strip())
        else:
            indent = None
    return {key: unquoted(" ".join(filter(None, parts))) for key, parts in lines.items()}


def _goes_on(line: str, indent: int) -> bool:
    text = line.lstrip(" \t")
    is_sibling = len(line) - len(text) <= indent and re.match(r"[\w-]+[ \t]*:", text, re.ASCII)
    return bool(text) and not text.startswith("#") and not is_sibling
