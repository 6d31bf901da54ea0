"""Change one value in a JSON file, comments allowed, and keep every other byte."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from whyload.errors import ParseError
from whyload.formats.editing import cannot_edit, indent_at, is_only_change, lost_comments
from whyload.formats.lines import line_end
from whyload.formats.settings import dig, parse_lenient_json
from whyload.regexes import regex

_BLANK = regex(r"(?>[\s\ufeff]+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_STRING = r'"(?>[^"\\]|\\.)*+"'
_ATOM = regex(_STRING + r"|[^\s,:\]}/]+")
_STRING_OR_COMMENT = regex(_STRING + r"|(//[^\n]*|/\*.*?\*/)", re.DOTALL)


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


def comments(text: str) -> list[str]:
    return [found.removesuffix("\r") for found in _STRING_OR_COMMENT.findall(text) if found]


def put(text: str, keys: Sequence[str], value: Any) -> str:
    """Set the value under `keys`, making the tables above it as needed."""
    return _checked(text, _put(text, keys, value), keys, value)


def append(text: str, keys: Sequence[str], item: Any) -> str:
    """Add to the list under `keys`. A lone string there counts as a list of one."""
    filled, node, missing = _descend(text, keys)
    if missing:
        return put(text, keys, [item])
    present = dig(load(text), *keys)
    if isinstance(present, str):
        return put(text, keys, [present, item])
    if not isinstance(present, list):
        raise ParseError(f"{'.'.join(keys)} is not a list", _line(filled, node))
    return _checked(text, _inserted(filled, node, "", item), keys, [*present, item])


def remove(text: str, keys: Sequence[str], index: int | None = None) -> str:
    """Take out the value under `keys`, or the item at `index` in it. It must exist."""
    if index is not None:
        items = dig(load(text), *keys)
        edited = _without_member(text, _descend(text, keys)[1], index)
        return _checked(text, edited, keys, items[:index] + items[index + 1 :])
    node = _descend(text, keys[:-1])[1]
    *shadowed, last = (n for n, member in enumerate(node.members) if member.key == keys[-1])
    edited = _without_member(text, node, last)
    # A merge can leave a key twice. The earlier value then comes into force, and is not ours.
    return _checked(text, edited, keys, dig(load(edited), *keys) if shadowed else None)


def _checked(text: str, edited: str, keys: Sequence[str], value: Any) -> str:
    is_exact = is_only_change(load(text), load(edited), keys, value)
    if not is_exact or lost_comments(comments(text), comments(edited)):
        raise cannot_edit(keys)
    return edited


def _put(text: str, keys: Sequence[str], value: Any) -> str:
    text, node, missing = _descend(text, keys)
    if not missing:
        return _replaced(text, node, value)
    if text[node.start] != "{":
        raise ParseError(f"{'.'.join(keys[: -len(missing)])} is not an object", _line(text, node))
    for key in reversed(missing[1:]):
        value = {key: value}
    return _inserted(text, node, f"{json.dumps(missing[0], ensure_ascii=False)}: ", value)


def _replaced(text: str, node: _Node, value: Any) -> str:
    """The comments inside the old value move to the top of the new one, or in front of it."""
    new, indent = _dumped(text, value, node.start), indent_at(text, node.start)
    next_line = line_end(text) + indent + _unit(text)
    kept = "".join(next_line + comment for comment in comments(text[node.start : node.end]))
    if kept:
        new = new[0] + kept + new[1:] if "\n" in new else kept + next_line + new
    return text[: node.start] + new + text[node.end :]


def _without_member(text: str, node: _Node, index: int) -> str:
    """The comments inside the member stay in its place, each on a line of its own."""
    member = node.members[index]
    start = _start_of_gap(text, member.start)
    end = member.value.end if member.comma is None else member.comma + 1
    before, after = text[:start], text[end:]
    next_line = line_end(text) + indent_at(text, member.start)
    kept = "".join(next_line + comment for comment in comments(text[member.start : end]))
    inside = text[node.start + 1 : start] + kept + text[end : node.end - 1]
    if len(node.members) == 1 and not inside.strip():
        added = line_end(text) + indent_at(text, node.start)
        spacing = inside.removeprefix(added) if inside.startswith(added) else ""
        return text[: node.start + 1] + spacing + text[node.end - 1 :]
    if member.comma is None and index and (comma := node.members[index - 1].comma):
        before = before[:comma] + before[comma + 1 :]
    following = after.partition("\n")[0].strip()
    # What followed on this line must not join a line comment, or seem to be about the line above.
    follows_comment = "\n" in text[start : member.start] and (
        "//" in before.rpartition("\n")[2] or following.startswith("/")
    )
    if following and (kept or follows_comment):
        after = next_line + after.lstrip(" \t")
    return before + kept + after


def _start_of_gap(text: str, position: int) -> int:
    return len(text[:position].rstrip(" \t\r\n"))


def _descend(text: str, keys: Sequence[str]) -> tuple[str, _Node, Sequence[str]]:
    """Return the deepest node on the way to `keys`, and the keys that are missing below it."""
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
    """Return the spans of text that `load` has accepted."""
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
        outer = indent_at(text, node.start)
        is_own_line = last and "\n" in text[node.start : last.start]
        indent = indent_at(text, last.start) if last and is_own_line else outer + _unit(text)
        new = f"{end}{indent}{label}{_indented(text, value, indent)}"
        # An empty container keeps its own spacing after ours, so that removal can restore it.
        new += end + outer if gap == node.start + 1 else ""
    if last is None:
        return text[:gap] + new + text[gap:]
    if last.comma is not None:
        return f"{text[:gap]}{new},{text[gap:]}"
    return f"{text[: last.value.end]},{text[last.value.end : gap]}{new}{text[gap:]}"


def _dumped(text: str, value: Any, position: int) -> str:
    return _indented(text, value, indent_at(text, position))


def _indented(text: str, value: Any, indent: str) -> str:
    dumped = json.dumps(value, indent=_unit(text), ensure_ascii=False)
    return dumped.replace("\n", line_end(text) + indent)


def _unit(text: str) -> str:
    found = re.search(r'\n([ \t]+)"', text)
    return found[1] if found else "  "


def _line(text: str, node: _Node) -> int:
    return text.count("\n", 0, node.start) + 1
