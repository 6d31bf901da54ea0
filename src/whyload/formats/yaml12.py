"""YAML with the 1.2 core schema that the harnesses use, and with limits.

PyYAML parses. Its constructor is not used: it follows YAML 1.1 (`yes` is true, dates are objects),
hides repeated keys, and recurses without bound. Most frontmatter is flat, and is read without
PyYAML, whose import and events would be the largest cost of a trace.
"""

import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

from msgspec import Struct

from whyload.errors import LimitError, ParseError
from whyload.formats.hidden_causes import parse_explaining
from whyload.regexes import regex

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 64
MAX_NODES = 50_000  # with aliases expanded

_TOO_DEEP = f"YAML nested past whyload's limit of {MAX_DEPTH}"
_CONSTANTS: dict[str, bool | None] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_INTEGER = regex(r"[-+]?[0-9]{1,100}|(0o[0-7]+|0x[0-9a-fA-F]+)")
_FLOAT = regex(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_FLAT_LINE = regex(r"(?:([A-Za-z_][A-Za-z0-9_-]{0,99}):|( *)-)(?: (.*))?", re.DOTALL)
# whyload writes `paths` and `tools` like this.
_QUOTED_LIST = regex(r'\["[^"\\]*+"(?:, "[^"\\]*+"){0,99}\]')
_INDICATORS = "-?:,[]{}#&*!|>%@`"
_NOT_FLAT = object()
_REMEMBERED_HEADERS = 4096


class Document(Struct, frozen=True):
    value: Any
    lines: dict[str, int]  # of each top-level key
    repeated: tuple[tuple[str, int], ...]  # each key given again, and where; the last value counts

    @property
    def fields(self) -> dict[str, Any]:
        return self.value if isinstance(self.value, dict) else {}

    def refusing_repeats(self) -> "Document":
        """Parse as a parser does to which a repeated key is an error. Raises ParseError."""
        for key, line in self.repeated:
            raise ParseError(f"the key `{key}` is given twice", line)
        return self


def parse(text: str, first_line: int = 1) -> Document:
    """Parse one YAML document. Keys are always strings. Raises ParseError.

    The result may be shared with other callers, so copy what you change.
    """
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"YAML over whyload's limit of {MAX_CHARACTERS:,} characters", first_line)
    if flat := _parse_flat(text, first_line):
        return flat
    return parse_explaining(partial(_parse_fully, first_line=first_line), text, first_line)


@lru_cache(_REMEMBERED_HEADERS)  # each harness parses the same header
def _parse_flat(text: str, first_line: int) -> Document | None:
    """Distinct keys, each with a one-line scalar or a list of those. None for all else.

    It never reports an error: whatever is in doubt is left to the full parser.
    """
    rows = text.replace("\r\n", "\n").split("\n")
    if 2 * len(rows) + text.count(",") >= MAX_NODES:
        return None
    fields: dict[str, Any] = {}
    lines: dict[str, int] = {}
    open_key, list_indent = None, None  # the key that list items would belong to
    for number, row in enumerate(rows, first_line):
        if not row:
            continue
        # Tabs, YAML's other line breaks and the characters that it refuses are all unprintable.
        if not (found := _FLAT_LINE.fullmatch(row)) or not row.isprintable():
            return None
        key, indent, written = found.groups("")
        written = written.strip(" ")
        is_list = key and written[:1] == "[" and _QUOTED_LIST.fullmatch(written)
        value = written.split('"')[1::2] if is_list else _flat_scalar(written)
        if value is _NOT_FLAT or key in fields:
            return None
        if key:
            fields[key], lines[key] = value, number
            open_key, list_indent = None if written else key, None
        elif open_key and list_indent is None:
            fields[open_key], list_indent = [value], indent
        elif open_key and indent == list_indent:
            fields[open_key].append(value)
        else:
            return None
    return Document(fields or None, lines, ())


def _flat_scalar(written: str) -> Any:
    if not written:
        return None
    first = written[0]
    if first in "\"'":
        is_closed = written.find(first, 1) == len(written) - 1
        return written[1:-1] if is_closed and "\\" not in written else _NOT_FLAT
    # A search for one character is far quicker than one for two, and mostly settles it.
    has_key = ":" in written and (": " in written or written[-1] == ":")
    if first in _INDICATORS or has_key or ("#" in written and " #" in written):
        return _NOT_FLAT
    return plain_scalar(written)


def refuse_if_too_deep(problem: str | None, line: int | None) -> None:
    """Some libyamls look so far ahead that they meet their own limit before we meet ours."""
    if problem == "exceeded maximum nesting depth":
        raise LimitError(_TOO_DEEP, line)


def _parse_fully(text: str, first_line: int) -> Document:
    import yaml

    try:
        return _Builder(yaml.parse(text, Loader=yaml.CSafeLoader), first_line).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        last = max(0, len(text.splitlines()) - 1)
        line = first_line + min(mark.line, last) if mark else first_line
        refuse_if_too_deep(error.problem, line)
        raise ParseError(error.problem or "invalid YAML", line) from error
    except yaml.YAMLError as error:
        raise ParseError(str(error).splitlines()[0], first_line) from error


def plain_scalar(text: str) -> Any:
    """Return the value of an unquoted scalar."""
    if len(text) <= len("false") and text in _CONSTANTS:  # hashing a long text takes time
        return _CONSTANTS[text]
    if text[0] not in "+-.0123456789":
        return text
    if integer := _INTEGER.fullmatch(text):
        return int(text, 0 if integer[1] else 10)
    return float(text) if _FLOAT.fullmatch(text) else text


class _Builder:
    def __init__(self, events: Iterator[Any], first_line: int) -> None:
        self.events, self.first_line = events, first_line
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.nodes = 0
        self.lines: dict[str, int] = {}
        self.repeated: list[tuple[str, int]] = []

    def document(self) -> Document:
        value, started = None, False
        for event in self.events:
            if type(event).__name__ == "DocumentStartEvent":
                if started:
                    raise ParseError("more than one YAML document", self.line(event))
                value, started = self.node(next(self.events), 0), True
        return Document(value, self.lines, tuple(self.repeated))

    def line(self, event: Any) -> int:
        return self.first_line + int(event.start_mark.line)

    def node(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise LimitError(_TOO_DEEP, self.line(event))
        kind, before = type(event).__name__, self.nodes
        if kind == "AliasEvent":
            return self.alias(event)
        self.count(1, event)
        if kind == "ScalarEvent":
            value = event.value if event.style or event.tag else plain_scalar(event.value)
        elif kind == "SequenceStartEvent":
            value = [self.node(item, depth + 1) for item in self.until("SequenceEndEvent")]
        else:
            value = self.mapping(depth)
        if event.anchor:
            self.anchors[event.anchor] = value, self.nodes - before
        return value

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise ParseError(f"*{event.anchor} reads as an alias to nothing", self.line(event))
        value, size = self.anchors[event.anchor]
        self.count(size, event)
        return value

    def count(self, nodes: int, event: Any) -> None:
        self.nodes += nodes
        if self.nodes > MAX_NODES:
            message = f"YAML that expands past whyload's limit of {MAX_NODES:,} values"
            raise LimitError(message, self.line(event))

    def mapping(self, depth: int) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for event in self.until("MappingEndEvent"):
            parsed = self.node(event, depth + 1)
            key = getattr(event, "value", None) or str(parsed)
            if key in result:
                self.repeated.append((key, self.line(event)))
            if depth == 0:
                self.lines[key] = self.line(event)
            result[key] = self.node(next(self.events), depth + 1)
        return result

    def until(self, end: str) -> Iterator[Any]:
        while type(event := next(self.events)).__name__ != end:
            yield event
