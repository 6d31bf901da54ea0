"""Where the headers, keys, values and comments lie in TOML that is known to be valid."""

import re
from typing import NamedTuple

from whyload.formats.settings import parse_toml
from whyload.regexes import regex

Path = tuple[str, ...]

_STRING = (
    r'"""(?>[^"\\]++|\\.|"(?!""))*+"{3,5}'
    r"|'''(?>[^']++|'(?!''))*+'{3,5}"
    r'|"(?>[^"\\]++|\\.)*+"'
    r"|'[^']*+'"
)
_STRING_OR_COMMENT = regex(_STRING + r"|(#[^\r\n]*)", re.DOTALL)
_BLANK = regex(r"(?>\s+|#[^\n]*)*+")
_ATOM = regex(_STRING + r"|[^\s,\]}#]+(?: \d[^\s,\]}#]*)?", re.DOTALL)  # a time has a space
_KEY_PART = regex(rf"[ \t]*({_STRING}|[\w-]+)[ \t]*(\.?)")


class Value(NamedTuple):
    start: int
    end: int
    members: "list[Pair]"  # of an inline table or an array


class Pair(NamedTuple):
    path: Path  # from the top of the file; empty for an item of an array
    start: int
    value: Value
    comma: int | None = None


class Section(NamedTuple):
    """A header and the pairs under it. The first section of a file has no header."""

    path: Path
    start: int
    header_end: int
    pairs: list[Pair]

    @property
    def end(self) -> int:
        return self.pairs[-1].value.end if self.pairs else self.header_end


def comments(text: str) -> list[str]:
    return [found for found in _STRING_OR_COMMENT.findall(text) if found]


def sections_of(text: str) -> list[Section]:
    sections, position = [Section((), 0, 0, [])], _skip(text, 0)
    while position < len(text):
        if text[position] == "[":
            brackets = 1 + text.startswith("[[", position)
            path, end = _key(text, position + brackets)
            sections.append(Section(path, position, end + brackets, []))
        else:
            sections[-1].pairs.append(_pair(text, position, sections[-1].path))
        position = _skip(text, sections[-1].end)
    return sections


def _skip(text: str, position: int, pattern: re.Pattern[str] = _BLANK) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _key(text: str, position: int) -> tuple[Path, int]:
    parts = []
    while found := _KEY_PART.match(text, position):
        written, position = found[1], found.end()
        parts.append(parse_toml(f"key = {written}")["key"] if written[0] in "\"'" else written)
        if not found[2]:
            break
    return tuple(parts), position


def _pair(text: str, start: int, above: Path) -> Pair:
    key, equals = _key(text, start)
    return Pair(above + key, start, _value(text, _skip(text, equals + 1), above + key))


def _value(text: str, start: int, path: Path) -> Value:
    if text[start] not in "{[":
        return Value(start, _skip(text, start, _ATOM), [])
    members, position = [], _skip(text, start + 1)
    while text[position] not in "}]":
        if text[start] == "{":
            member = _pair(text, position, path)
        else:
            member = Pair((), position, _value(text, position, ()))
        position = _skip(text, member.value.end)
        if text[position] == ",":
            member, position = member._replace(comma=position), _skip(text, position + 1)
        members.append(member)
    return Value(start, position + 1, members)
