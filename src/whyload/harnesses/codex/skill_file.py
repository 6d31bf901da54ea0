"""What Codex makes of one SKILL.md."""

import re

from whyload.errors import LimitError, ParseError
from whyload.formats import frontmatter, yaml12
from whyload.harnesses.codex.facts import FACTS
from whyload.mechanisms.collection import Definition
from whyload.mechanisms.headers import Header, Page
from whyload.mechanisms.locations import Spot
from whyload.model import Cause, Code, Item, Problem
from whyload.regexes import regex

REQUIRED = FACTS.observed(
    "frontmatter",
    "A skill opens with --- at its first byte and has a description. Its name, by default its "
    "folder's, has at most 64 characters. Where the YAML fails, unquoted values that hold a colon "
    "or open with a bracket are quoted and it is tried again.",
    *("skill-frontmatter", "skill-names", "skill-yaml"),
)

MAX_NAME = 64
_FENCES = regex(r"[^\S\n]*---[^\S\n]*\n(?P<header>(?:[^\n]*\n)*?)[^\S\n]*---[^\S\n]*(?:\n|\Z)")
_NULL = regex(r"^metadata: +(null|~)", re.MULTILINE)  # though an empty value passes
_ENTRY = regex(r"(?P<key>\s*+[^:]++:\s++)(?P<value>[^#\s].*?)(?P<comment>\s#.*)?")


def define(
    item: Item, root: Spot, folder_name: str, data: bytes, *, repairs: bool
) -> Definition | Problem:
    """Return the skill, whose body is its whole file, or why it is dropped. Raises LimitError."""

    def dropped(reason: str, fix: str, line: int | None, code: Code = Code.FRONTMATTER) -> Problem:
        return Problem(code, reason, fix, (Cause(item.path, line),), REQUIRED)

    try:
        page = HEADER.page(text := data.decode())
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return dropped("it is not valid UTF-8", "save it as UTF-8", line, Code.ENCODING)
    if page.header is None:
        return dropped(*frontmatter.why_missing(text), 1)
    if page.error and isinstance(
        left := _retried(page.header) if repairs else page.error, ParseError
    ):
        return dropped(f"its frontmatter is not valid: {left}", "repair that line", left.line)
    name, lines = _text(page, "name", text) or " ".join(folder_name.split()), page.lines
    if len(name) > MAX_NAME:
        return dropped(f"its name is over {MAX_NAME} characters", "shorten it", lines.get("name"))
    if not (description := _text(page, "description", text)):
        reason = "it has no description, which is required"
        return dropped(reason, "add `description:` to its frontmatter", lines.get("description", 1))
    return Definition(Item(item.path, item.kind, name), page, root, description, text)


def _retried(header: str) -> yaml12.Document | ParseError:
    try:
        return _typed(_with_prose_quoted(header))
    except LimitError:
        raise
    except ParseError as error:
        return error


def _typed(header: str) -> yaml12.Document:
    document = frontmatter.parse_header(header)
    fields, lines = document.fields, document.lines
    for key, line in document.repeated:
        if key in ("name", "description", "metadata") and lines.get(key) == line:
            raise ParseError(f"`{key}` is given twice", line)
    for key in ("name", "description"):
        if isinstance(fields.get(key), list | dict):
            raise ParseError(f"`{key}` is a list or a mapping, and needs quotes", lines[key])
    metadata = fields.get("metadata")
    if not isinstance(metadata, dict | None) or (metadata is None and _NULL.search(header)):
        raise ParseError("`metadata` is not a mapping", lines["metadata"])
    if metadata and isinstance(metadata.get("short-description"), list | dict):
        raise ParseError("`short-description` is not a string", lines["metadata"])
    return document


def _with_prose_quoted(header: str) -> str:
    lines, block_indent = [], None
    for line in header.replace("\r\n", "\n").split("\n"):
        indent = len(line) - len(line.lstrip(" "))
        if block_indent is None or (line.strip() and indent <= block_indent):
            entry = _ENTRY.fullmatch(line) if ": " in line or ":\t" in line else None
            value = entry["value"].rstrip() if entry else ""
            block_indent = indent if value.startswith(("|", ">")) else None
            if entry and _is_prose(value):
                line = "{}'{}'".format(entry["key"], value.replace("'", "''"))
        lines.append(line)
    return "\n".join(lines)


def _is_prose(value: str) -> bool:
    if value[0] in "|>'\"":
        return False
    if re.search(r":\s", value):
        return True
    if value[0] in "[{@`":
        try:
            yaml12.parse(value)
        except ParseError:
            return True
    return False


def _text(page: Page, key: str, source: str) -> str:
    """Give a field on one line. A number or a boolean counts as it is written."""
    value = page.fields.get(key)
    if not isinstance(value, str | None):
        written = re.search(rf"^{key}:\s+(\S+)", source, re.MULTILINE)
        value = written[1] if written else str(value)
    return " ".join((value or "").split())


HEADER = Header(
    fact=REQUIRED,
    fences=_FENCES,
    skips_bom=False,
    parse=_typed,
    fallback=lambda header: None if isinstance(second := _retried(header), ParseError) else second,
    required=("description",),
)
