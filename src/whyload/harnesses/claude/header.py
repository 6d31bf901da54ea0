"""Frontmatter as the harness reads it: YAML, one attempt at repair, and otherwise no fields."""

import re
from collections.abc import Callable
from functools import cache
from typing import cast

from whyload.errors import LimitError, ParseError
from whyload.formats import frontmatter, javascript
from whyload.formats.yaml12 import Document
from whyload.harnesses.claude import changes
from whyload.harnesses.claude.facts import FACTS
from whyload.mechanisms import headers
from whyload.model import Cause, Code, Item, Kind, Problem
from whyload.regexes import regex
from whyload.runs.naming import is_allowed_tools_key
from whyload.runs.run import Run
from whyload.spec.versions import by_version
from whyload.wording import nearest

REPAIR = FACTS.observed(
    "frontmatter",
    "Invalid YAML is tried again with tab indents as spaces and risky top-level values quoted. If "
    "that fails too the file has no fields, so a rule loses its scope and a skill its flags.",
    "rules-invalid-yaml",
    "skill-frontmatter-invalid",
    "frontmatter-wrapped-values",
    "frontmatter-crlf-repair",
    "frontmatter-crlf-marks",
    "rules-unquoted-negation",
)
FENCES = FACTS.observed(
    "frontmatter",
    "Frontmatter starts on line 1 and ends at the next three dashes, even inside a value.",
    "frontmatter-fences",
)

BEHIND_MARK = "a byte order mark hides its frontmatter", "save it without the mark"

_FENCES = regex(r"---(?>\s*\n)(?P<header>.*?)---\s*", re.DOTALL)
_PAIR = regex(r"([A-Za-z_-]+):\s+(.+?)\r?")
_TOLERATED = regex(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029]|(?m:^\t+$|(?<=^-)\t)")
_AT_MARGIN = regex(r"(?!\.\.\.)[^\s#\]}-]")
# With CRLF line ends, one value that uses YAML's own marks calls off the quoting of all.
_STOPS_CRLF_REPAIR = regex(
    r"^[\w-]+: +(?:[|>]|(?:\[[^\]\n]*\]|[*&]\w+) +\w|\{\w+: |[^\s\"'][^\n]* #)[^\n]*\r$",
    re.MULTILINE,
)
# An unquoted `!pattern` is a YAML tag, on which libyaml and the harness's parser disagree.
_STARRED_TAG = regex(r"^(?: *-|[\w-]+:) +!\*", re.MULTILINE)
_TAG_ENDING_A_LIST = regex(r"^([\w-]+: \[.*, *![^\s\]\"']+)\]", re.MULTILINE)
_RISKY = regex(r"[{}\[\]*&#!|>%@`]|: ")


class Page(headers.Page, frozen=True):
    """Its `error` is set only if the repair failed too, and it then has no fields."""

    body_line: int = 1

    @property
    def is_behind_mark(self) -> bool:
        """Whether it has frontmatter that was taken for text, as a byte order mark comes first."""
        return self.header is None and self.body.startswith(f"{frontmatter.BOM}---")

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        if isinstance(value, bool):
            return str(value).lower()
        return javascript.trim(str(value)) if isinstance(value, str | int | float) else ""

    def is_true(self, key: str) -> bool:
        return self.text(key).lower() in ("true", "yes", "on", "1")

    def is_false(self, key: str) -> bool:
        return self.text(key).lower() in ("false", "no", "off", "0")

    def names(self, key: str) -> list[str]:
        """Read a list, or a string split at commas and spaces outside parentheses."""
        value = self.fields.get(key)
        parts = [part for part in (value if isinstance(value, list) else [value]) if part]
        return re.findall(r"(?:[^\s,(]|\([^)]*\)?)+", ",".join(map(str, parts)))


class Frontmatter(headers.Header, frozen=True, kw_only=True):
    def page(self, text: str) -> Page:
        """Try the fallback only on invalid YAML, and report its error rather than the first."""
        plain = text.removeprefix(frontmatter.BOM) if self.skips_bom else text
        split = frontmatter.split(plain, self.fences)
        if split.header is None:
            return Page(text)
        line = text.count("\n", 0, len(text) - len(split.body)) + 1
        parsed = _attempt(self.parse, split.header)
        if isinstance(parsed, ParseError) and self.fallback:
            parsed = _attempt(self.fallback, split.header)
        if isinstance(parsed, Document):
            return Page(split.body, split.header, parsed.fields, parsed.lines, body_line=line)
        return Page(split.body, split.header, error=parsed, body_line=line)


def read_page(run: Run, item: Item) -> Page | None:
    """Read it as this version does. The skills' declaration holds the header of every kind."""
    header = cast(Frontmatter, run.harness.collections[Kind.SKILL].header)
    return cast("Page | None", header.read(run, item))


def size_of(run: Run, path: str) -> int:
    """Give a file's bytes, asking the disk once for all launches."""
    tree = run.tree
    return tree.remember((size_of, path), lambda: tree.size(path) if tree.is_file(path) else 0)


def check_keys(run: Run, path: str, page: Page, keys: tuple[str, ...]) -> None:
    """Give notice of near misses of `keys`, which are the ones that change what loads."""
    for key in page.fields:
        if key not in keys and (meant := _meant(key, keys)) and meant not in page.fields:
            reason, fix = f"`{key}` has no effect", f"rename it to `{meant}`"
            cause = Cause(path, page.lines.get(key))
            run.notice(path, cause.line, Problem(Code.UNKNOWN_KEY, reason, fix, (cause,), REPAIR))


@cache
def _meant(key: str, keys: tuple[str, ...]) -> str | None:
    if "tools" in keys and is_allowed_tools_key(key):
        return "tools"
    return next(iter(nearest(key, keys, cutoff=0.84)), None)


def _attempt(parse: Callable[[str], Document | None], header: str) -> Document | ParseError | None:
    try:
        return parse(header)
    except LimitError:
        raise
    except ParseError as error:
        return error


def _parse(header: str) -> Document:
    if "!" in header:
        if tag := _STARRED_TAG.search(header):
            raise ParseError("an unquoted ! starts a tag", header.count("\n", 0, tag.start()) + 2)
        header = _TAG_ENDING_A_LIST.sub(r"\1 ]", header)
    document = frontmatter.parse_header(_TOLERATED.sub(" ", header))
    if document.fields and not document.repeated and not header.startswith("{"):
        # libyaml lets a quoted or bracketed value go on at the margin; the harness does not.
        keys = set(document.lines.values())
        for number, line in enumerate(header.split("\n"), 2):
            if number not in keys and _AT_MARGIN.match(line):
                raise ParseError("a value goes on in a line that is not indented", number)
    return document


def _is_list(value: str) -> bool:
    parsed = _attempt(_parse, value) if value[0] == "[" and value[-1] == "]" else None
    return isinstance(parsed, Document) and isinstance(parsed.value, list)


def _untab(line: str) -> str:
    return re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), line)


def _repair(line: str) -> str:
    if not (pair := _PAIR.fullmatch(line)):
        return _untab(line)
    key, value = pair.groups()
    if (value[0] in "\"'" and value[-1] == value[0]) or not _RISKY.search(value):
        return line
    if _is_list(value):
        return line
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return f'{key}: "{escaped}"'


def _parse_repaired(header: str) -> Document:
    repair = _untab if _STOPS_CRLF_REPAIR.search(header) else _repair
    return _parse("\n".join(map(repair, header.split("\n"))))


def _parse_repaired_unless_crlf(header: str) -> Document:
    lines = header.split("\n")
    return _parse("\n".join(_untab(one) if "\r" in one else _repair(one) for one in lines))


HEADER = Frontmatter(
    fact=REPAIR,
    fences=_FENCES,
    skips_bom=by_version(False, {changes.SKIPS_BYTE_ORDER_MARK.version: True}),
    parse=_parse,
    fallback=by_version(
        _parse_repaired_unless_crlf, {changes.REPAIRS_CRLF.version: _parse_repaired}
    ),
    drops_invalid=False,
)
