"""Keys that stand twice in one JSON object, of which most parsers silently keep the last."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from whyload.regexes import regex

_TOKEN = r'"(?>[^"\\]|\\.)*+"|//[^\n]*+|/\*.*?(?:\*/|\Z)|[{}\[\]:,]|[^\s"{}\[\]:,/]++'
_COMMENT_KEY = regex(r"(?i)//.*|#.*|[_$]*comments?")
_EMPTY: tuple[list[str], ...] = ([], ["{", "}"], ["[", "]"], ["null"])
_MOST = 50


class Repeat(Struct, frozen=True):
    keys: tuple[str, ...]  # that lead to it, with itself last
    lost_line: int
    kept_line: int
    is_loss: bool  # the earlier value says something that the later does not


class _Member(Struct):
    key: str
    line: int
    start: int  # of its value, among the tokens
    end: int = 0


def repeated_keys(text: str) -> list[Repeat]:
    """`text` has to be JSON that parses, with or without comments."""
    if _surely_has_none(text):
        return []
    repeats = (one for one in _repeats(text) if not _COMMENT_KEY.fullmatch(one.keys[-1]))
    return [one for one, _ in zip(repeats, range(_MOST), strict=False)]


def _surely_has_none(text: str) -> bool:
    """A state file can have megabytes, which the parser in C gets through far sooner."""

    def refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
        if len(dict(pairs)) < len(pairs):
            raise ValueError

    with suppress(ValueError, RecursionError):
        json.loads(text, object_pairs_hook=refuse_repeats)
        return True
    return False


def _repeats(text: str) -> Iterator[Repeat]:
    tokens: list[str] = []
    opened: list[list[_Member]] = []  # the members so far of each open object or list
    line, position = 1, 0
    for found in re.finditer(_TOKEN, text, re.DOTALL):
        token = found[0]
        if token[0] == "/":
            continue
        if token in ("{", "["):
            opened.append([])
        elif token == ":" and opened and tokens[-1][0] == '"':
            line, position = line + text.count("\n", position, found.start()), found.start()
            opened[-1].append(_Member(_decoded(tokens[-1]), line, len(tokens) + 1))
        elif token in (",", "}", "]") and opened:
            for last in opened[-1][-1:]:
                last.end = last.end or len(tokens)
            if token != ",":
                members = opened.pop()
                yield from _among(members, tuple(one[-1].key for one in opened if one), tokens)
        tokens.append(token)


def _among(members: list[_Member], above: tuple[str, ...], tokens: list[str]) -> Iterator[Repeat]:
    lasts = {member.key: member for member in members}
    for member in members:
        if (kept := lasts[member.key]) is not member:
            value = tokens[member.start : member.end]
            is_loss = value not in (*_EMPTY, tokens[kept.start : kept.end])
            yield Repeat((*above, member.key), member.line, kept.line, is_loss)


def _decoded(string: str) -> str:
    try:
        return str(json.loads(string))
    except ValueError:
        return string[1:-1]
