"""The statements of a POSIX shell text, as far as they can be told without running it.

`shlex` drops the quotes that decide whether a variable is filled in, and knows no here-document.
"""

import re
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import lru_cache

from msgspec import Struct

from whyload.regexes import regex

UNKNOWN = "\0"  # stands for text that only a run would show
GIT_ROOT = "$(git rev-parse --show-toplevel)"  # may be given a value, as a variable is
COMPOUND = "("  # a statement of this word stands for syntax that is not followed

_SUBSTITUTION = r"\$\((?>[^()]|\([^()]*+\))*+\)|`[^`]*+`"
_EXPANSION = rf"{_SUBSTITUTION}|\$\{{[^}}\n]{{0,200}}+\}}|\$(?:\w++|[?@*#$!])"
_DOUBLE_QUOTED = rf'"(?>\\.|{_EXPANSION}|[^"\\])*+"'
_WORD = rf"""(?>'[^']*+'|{_DOUBLE_QUOTED}|\\.|{_EXPANSION}|[^ \t\n;&|<>()'"\\`])++"""
_TOKEN = regex(
    rf"(?>[ \t]|\\\n)++|#[^\n]*+|(?P<redirect>(?:\d|&)?(?:<<[<-]?|>>|[<>]&?))[ \t]*+(?P<to>{_WORD})"
    rf"|(?P<joint>&&|\|\||[;&|\n()])|(?P<word>{_WORD})",
    re.DOTALL,
)
_PIECE = regex(rf"'[^']*+'|{_DOUBLE_QUOTED}|\\.|{_EXPANSION}|[*?]|\{{[^{{}}]*,", re.DOTALL)
_QUOTED_PIECE = regex(rf'\\[$`"\\\n]|{_EXPANSION}')
_VARIABLE = regex(r"\$(?:(\w+)|\{(\w+)(?::-(.*))?\})")
_GIT_ROOT = regex(r"\$\(git rev-parse --show-toplevel(?: 2>/dev/null)?(?: \|\| [\w .]+)?\)")


class Stream(Enum):
    OUT = "stdout"
    ERROR = "stderr"
    ELSEWHERE = "a file or a pipe"


class Statement(Struct):
    """One simple command. Its words are as written, and a carriage return is part of a word."""

    line: int
    before: str  # the operator that leads to it
    after: str = "\n"
    words: list[str] = []
    stream: Stream = Stream.OUT
    is_quiet: bool = False  # its errors are sent away
    here: str | None = None  # its here-document, which is UNKNOWN where the shell fills it in


@lru_cache(256)
def statements(text: str) -> tuple[Statement, ...]:
    return tuple(one for one in _split(text) if one.words)


def _split(text: str) -> Iterator[Statement]:
    current, position, line = Statement(1, "\n"), 0, 1
    documents: list[tuple[Statement, str]] = []
    while token := _TOKEN.match(text, position):
        start, position = position, token.end()
        if token["word"]:
            current.words.append(token["word"])
        elif token["redirect"] in ("<<", "<<-"):
            documents.append((current, token["to"]))
        elif token["redirect"]:
            _redirect(current, token["redirect"], token["to"])
        while token["joint"] == "\n" and documents:
            position = _read_document(text, position, *documents.pop(0))
        line += text.count("\n", start, position)
        if (joint := token["joint"]) and (current.words or joint != "\n"):
            current.after = joint
            current.stream = Stream.ELSEWHERE if joint == "|" else current.stream
            yield from [Statement(line, "\n", words=[COMPOUND])] if joint in "()" else []
            yield current
            current = Statement(line, joint)
        elif joint:
            current.line = line
    yield current if position == len(text) else Statement(line, "\n", words=[COMPOUND])


def _redirect(statement: Statement, operator: str, target: str) -> None:
    statement.is_quiet |= operator[0] in "2&"
    if operator.lstrip("1&").startswith(">"):
        is_error = (operator[-1], target) == ("&", "2") or target == "/dev/stderr"
        statement.stream = Stream.ERROR if is_error else Stream.ELSEWHERE


def _read_document(text: str, start: int, statement: Statement, marker: str) -> int:
    """Give a statement its here-document, and return where that ends."""
    bare = re.sub(r"""['"\\]""", "", marker)
    end = re.compile(rf"^\t*{re.escape(bare)}$\n?", re.MULTILINE).search(text, start)
    body = text[start : end.start() if end else None]
    statement.here = body if bare != marker else _QUOTED_PIECE.sub(UNKNOWN, body)
    return end.end() if end else len(text)


def expanded(word: str, variables: Mapping[str, str]) -> str:
    """Take a word's quotes off and fill in its variables. The rest becomes UNKNOWN."""

    def fill(found: re.Match[str]) -> str:
        piece = found[0]
        if piece[0] == "'":
            return piece[1:-1]
        if piece[0] == '"':
            return _QUOTED_PIECE.sub(fill, piece[1:-1])
        return piece[1:].strip("\n") if piece[0] == "\\" else _value(piece, variables)

    return _PIECE.sub(fill, re.sub("^~(?=/)", '"$HOME"', word))


def falls_apart(word: str, variables: Mapping[str, str]) -> bool:
    """Whether a variable outside quotes has a space in it, at which the shell splits the word."""
    bare = (found[0] for found in _PIECE.finditer(word) if found[0][0] == "$")
    return any(" " in _value(piece, variables) for piece in bare)


def names_in(word: str) -> list[str]:
    """List the variables of a word that have no default."""
    return [found[1] or found[2] for found in _VARIABLE.finditer(word) if found[3] is None]


def _value(piece: str, variables: Mapping[str, str]) -> str:
    if _GIT_ROOT.fullmatch(piece):
        return variables.get(GIT_ROOT, UNKNOWN)
    if not (found := _VARIABLE.fullmatch("$PWD" if piece == "$(pwd)" else piece)):
        return UNKNOWN
    value = variables.get(found[1] or found[2], UNKNOWN)
    return value or expanded(found[3] or "", variables)
