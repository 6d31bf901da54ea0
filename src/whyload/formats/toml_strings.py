"""How a string is spelled in TOML. A changed string keeps the user's own quotes and escapes."""

import json
import re

from whyload.formats.editing import shared_length
from whyload.formats.settings import parse_or_empty, parse_toml
from whyload.regexes import regex

_as_json = json.JSONEncoder(ensure_ascii=False).encode
_LONG_LITERAL, _LONG_BASIC = "'''", '"""'
_CONTINUATION = r"\\[ \t]*\r?\n\s*"
# The group holds what stands for one character of the value.
_BASIC_UNIT = regex(_CONTINUATION + r"|(\\u.{4}|\\U.{8}|\\.|\r\n|.)", re.DOTALL)
_LITERAL_UNIT = regex(r"(\r\n|.)", re.DOTALL)


def on_one_line(value: object) -> str:
    """JSON's strings, numbers, booleans and lists are TOML's, but for the delete character."""
    return _as_json(value).replace("\x7f", "\\u007f")


def spelled(value: str) -> str:
    # A line end right after the opening quotes is dropped, so one that matters is escaped.
    if "\n" not in value or value[0] == "\n":
        return on_one_line(value)
    # A literal string needs no escapes, so it is easier to read and far quicker to parse.
    has_quotes = _LONG_LITERAL in value or value.endswith("'")
    is_literal = not (has_quotes or re.search(r"[\x00-\x08\x0b-\x1f\x7f]", value))
    quotes = _LONG_LITERAL if is_literal else _LONG_BASIC
    return quotes + _escaped(value, quotes) + quotes


def respelled(written: str, old: str, new: str, line_end: str) -> str:
    """Spell `new`, changing only the part of `written` in which it differs from `old`."""
    if written.replace("\r\n", "\n") != spelled(old):
        # A literal string on one line cannot hold a line end, so it is opened up meanwhile.
        opening = _LONG_LITERAL + line_end
        if written[0] == "'" and not written.startswith(_LONG_LITERAL) and "\n" in new:
            written = opening + written[1:-1] + _LONG_LITERAL
        is_closed_again = written.startswith(opening) and "\n" not in new and "'" not in new
        edited = f"'{new}'" if is_closed_again else _spliced(written, old, new, line_end)
        if parse_or_empty(f"key = {edited}", parse_toml) == {"key": new}:
            return edited
    return spelled(new).replace("\n", line_end)


def _spliced(written: str, old: str, new: str, line_end: str) -> str:
    quotes = written[:3] if written[:3] in (_LONG_LITERAL, _LONG_BASIC) else written[0]
    start = len(quotes) + len(re.findall(r"\A\r?\n|", written[len(quotes) :][:2])[0])
    unit = _LITERAL_UNIT if quotes[0] == "'" else _BASIC_UNIT
    ends = [
        start,
        *(u.end() for u in unit.finditer(written, start, len(written) - len(quotes)) if u[1]),
    ]
    head = shared_length(old, new)
    tail = shared_length(old[head:][::-1], new[head:][::-1])
    middle = _escaped(new[head : len(new) - tail], quotes).replace("\n", line_end)
    return written[: ends[head]] + middle + written[ends[len(old) - tail] :]


def _escaped(text: str, quotes: str) -> str:
    if quotes[0] == "'":
        return text
    lines = text.split("\n") if quotes == _LONG_BASIC else [text]
    return "\n".join(on_one_line(line)[1:-1] for line in lines)
