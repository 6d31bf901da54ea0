"""Change one value in a JSON file, comments allowed, and keep every other byte."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from whyload.errors import ParseError
from whyload.formats.lines import line_end
from whyload.formats.settings import parse_lenient_json

_BLANK = re.compile(r"(?:[\s\ufeff]+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_ATOM = re.compile(r'"(?:[^"\\]|\\.)*+"|[^\s,:\]}/]+')


class _Node(NamedTuple):
    start: int
    end: int
    members: "list[_Member]"


class _Member(NamedTuple):
    key: str | None
    start: int
    value: _Node
    comma: int | None


def load(text: str) -> dict[str, Any]:
    """Raises ParseError. A blank file is an empty table."""
    return parse_lenient_json(text)


def put(text: str, keys: Sequence[str], value: Any) -> str:
    """Set the value under `keys`, making the tables above it as needed."""
    text, node, missing = _descend(text, keys)
    if not missing:
        return text[: node.start] + _dumped(text, value, node.start) + text[node.end :]
    if text[node.start] != "{":
        raise ParseError(f"{'.'.join(keys[: -len(missing)])} is not an object", _line(text, node))
    for key in reversed(missing[1:]):
        value = {key: value}
    return _inserted(text, node, f"{json.dumps(missing[0], ensure_ascii=False)}: ", value)


def append(text: str, keys: Sequence[str], item: Any) -> str:
    """Add to the list under `keys`. A lone string there counts as a list of one."""
    text, node, missing = _descend(text, keys)
    if missing:
        return put(text, keys, [item])
    if text[node.start] == '"':
        return put(text, keys, [json.loads(text[node.start : node.end]), item])
    if text[node.start] != "[":
        raise ParseError(f"{'.'.join(keys)} is not a list", _line(text, node))
    return _inserted(text, node, "", item)


def remove(text: str, keys: Sequence[str], index: int | None = None) -> str:
    """Take out the value under `keys`, or the item at `index` in it. It must exist."""
    text, node, _ = _descend(text, keys if index is not None else keys[:-1])
    if index is None:
        index = max(n for n, member in enumerate(node.members) if member.key == keys[-1])
    member = node.members[index]
    start = _start_of_gap(text, member.start)
    end = member.value.end if member.comma is None else member.comma + 1
    before, after = text[:start], text[end:]
    if (
        len(node.members) == 1
        and not (text[node.start + 1 : start] + text[end : node.end - 1]).strip()
    ):
        return text[: node.start + 1] + text[node.end - 1 :]
    if member.comma is None and index and (comma := node.members[index - 1].comma):
        before = before[:comma] + before[comma + 1 :]
    # A line comment that came before must not swallow what followed on this line.
    needs_break = "\n" in text[start : member.start] and "//" in before.rpartition("\n")[2]
    return before + (line_end(text) if needs_break and after[:1] not in "\r\n" else "") + after


def _start_of_gap(text: str, position: int) -> int:
    return len(text[:position].rstrip(" \t\r\n"))


def _descend(text: str, keys: Sequence[str]) -> tuple[str, _Node, Sequence[str]]:
    """The deepest node on the way to `keys`, and the keys that are missing below it."""
    if not load(text) and not text.strip("\ufeff \t\r\n"):
        text = text.rstrip() + "{}\n"
    node = _parse(text, 0)
    for depth, key in enumerate(keys):
        inner = [member.value for member in node.members if member.key == key]
        if not inner:
            return text, node, keys[depth:]
        node = inner[-1]
    return text, node, ()


def _skip(text: str, position: int, pattern: re.Pattern[str] = _BLANK) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _parse(text: str, position: int) -> _Node:
    """The spans of text that `load` has accepted."""
    start = _skip(text, position)
    if text[start] not in "{[":
        return _Node(start, _skip(text, start, _ATOM), [])
    members, position = [], _skip(text, start + 1)
    while text[position] not in "}]":
        key, value = None, _parse(text, position)
        if text[start] == "{":
            key, value = (
                json.loads(text[value.start : value.end]),
                _parse(text, _skip(text, value.end) + 1),
            )
        after = _skip(text, value.end)
        comma = after if text[after] == "," else None
        members.append(_Member(key, position, value, comma))
        position = after if comma is None else _skip(text, comma + 1)
    return _Node(start, position + 1, members)


def _inserted(text: str, node: _Node, label: str, value: Any) -> str:
    closer, end = node.end - 1, line_end(text)
    gap = _start_of_gap(text, closer)
    last = node.members[-1] if node.members else None
    if last and "\n" not in text[node.start : node.end]:
        new = f" {label}{json.dumps(value, ensure_ascii=False)}"
    else:
        outer = _indent_at(text, node.start)
        is_own_line = last and "\n" in text[node.start : last.start]
        indent = _indent_at(text, last.start) if last and is_own_line else outer + _unit(text)
        new = f"{end}{indent}{label}{_indented(text, value, indent)}"
        new += "" if last or "\n" in text[gap:closer] else end + outer
    if last is None:
        return text[:gap] + new + text[gap:]
    if last.comma is not None:
        return f"{text[:gap]}{new},{text[gap:]}"
    return f"{text[: last.value.end]},{text[last.value.end : gap]}{new}{text[gap:]}"


def _dumped(text: str, value: Any, position: int) -> str:
    return _indented(text, value, _indent_at(text, position))


def _indented(text: str, value: Any, indent: str) -> str:
    dumped = json.dumps(value, indent=_unit(text), ensure_ascii=False)
    return dumped.replace("\n", line_end(text) + indent)


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _unit(text: str) -> str:
    found = re.search(r'\n([ \t]+)"', text)
    return found[1] if found else "  "


def _line(text: str, node: _Node) -> int:
    return text.count("\n", 0, node.start) + 1
