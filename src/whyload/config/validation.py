"""Parse one file of settings, and say on which line a key or a value is wrong."""

import re
import typing
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from whyload import paths
from whyload.config import (
    FILE_NAME,
    FORMAT_VERSION,
    CheckSettings,
    Config,
    ConfigFile,
    Count,
    Section,
)
from whyload.errors import ParseError, WhyloadError
from whyload.formats.settings import Table, line_of, parse_toml
from whyload.wording import nearest, series

_QUOTED_LENGTH = 80
_TYPE_NAMES = {
    "array": "a list",
    "bool": "true or false",
    "float": "a decimal number",
    "int": "a whole number",
    "object": "a table",
    "str": "a string",
}

_Keys = tuple[str | int, ...]


class Source(NamedTuple):
    """A source is one file, with the name by which errors call it."""

    path: str
    name: str
    text: str = ""

    def error(self, keys: _Keys, message: str, hint: str | None) -> WhyloadError:
        return self.error_on(_line(self.text, keys), message, hint)

    def error_on(self, line: int | None, message: str, hint: str | None) -> WhyloadError:
        return WhyloadError(f"{self.name}{f':{line}' if line else ''}: {message}", hint)


def validated(source: Source) -> Table:
    try:
        table = parse_toml(source.text)
    except ParseError as error:
        raise source.error_on(error.line, str(error), _repair_hint(source, error.line)) from error
    version = table.get("version", FORMAT_VERSION)
    if isinstance(version, int) and version != FORMAT_VERSION:
        hint = f"this whyload reads version {FORMAT_VERSION}; a later one may read yours"
        raise source.error(("version",), f"unknown format version {version!r}", hint)
    _check(source, table, ConfigFile, ())
    return table


def error_at(config: Config, keys: tuple[str, ...], message: str, hint: str) -> WhyloadError:
    """Make the error for a value that is well-formed but wrong. It is the last of `keys`."""
    sources = [Source(*file) for file in reversed(config.files)]
    holders = (one for one in sources if _holds(parse_toml(one.text), keys))
    return next(holders, Source(FILE_NAME, FILE_NAME)).error(keys, message, hint)


def _holds(value: Any, keys: tuple[str, ...]) -> bool:
    if isinstance(value, list) and keys:
        return any(_holds(item, keys) for item in value)
    if isinstance(value, dict) and keys:
        return keys[0] in value and _holds(value[keys[0]], keys[1:])
    return keys in ((), (value,))


def _repair_hint(source: Source, line: int | None) -> str:
    """It quotes the line as Python would, which shows a no-break space or a lone CR.

    A file outside the project may be anyone's, so it is not quoted.
    """
    may_quote = line and not paths.is_absolute(source.name)
    written = source.text.split("\n")[line - 1].removesuffix("\r") if line and may_quote else ""
    return f"repair that line: {written[:_QUOTED_LENGTH]!r}" if written else "repair that line"


def line_of_entry(text: str, table: str, index: int) -> int | None:
    """Find the line of the `index`-th `[[table]]`, counting from 0."""
    return _line(text, (table, index))


def _line(text: str, keys: _Keys) -> int | None:
    # The n-th table of an array is the one after n earlier headers.
    text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    words: list[str] = []
    for key in keys:
        words += [key] if isinstance(key, str) else [f"{words[-1]}]]"] * key
    return line_of(text, *words)


def _dotted(keys: _Keys) -> str:
    return ".".join(key for key in keys if isinstance(key, str))


def _check(source: Source, value: Any, expected: Any, keys: _Keys) -> None:
    """Validate innermost values first, since msgspec's errors leave out a table's keys."""
    expected = _required(expected)
    origin, arguments = typing.get_origin(expected), typing.get_args(expected)
    if isinstance(value, dict) and isinstance(expected, type) and issubclass(expected, Section):
        fields = {field.encode_name: field.type for field in msgspec.structs.fields(expected)}
        for key, inner in value.items():
            if key not in fields:
                raise _unknown_key(source, keys, key, list(fields))
            _check(source, inner, fields[key], (*keys, key))
    elif isinstance(value, dict) and origin is dict:
        for key, inner in value.items():
            _check(source, inner, arguments[1], (*keys, key))
    elif isinstance(value, list) and origin is Annotated:
        _check(source, value, arguments[0], keys)
    elif isinstance(value, list) and origin is tuple:
        for index, inner in enumerate(value):
            _check(source, inner, arguments[0], (*keys, index) if isinstance(inner, dict) else keys)
    try:
        msgspec.convert(value, expected)
    except msgspec.ValidationError as error:
        message = f"{_dotted(keys)}: {_plainly(error, expected)}"
        raise source.error(keys, message, _way_out(value, expected, keys)) from error


def _required(expected: Any) -> Any:
    """Return `X` for `X | None`, since TOML has no None."""
    options = typing.get_args(expected)
    return options[0] if NoneType in options else expected


def _plainly(error: msgspec.ValidationError, expected: Any) -> str:
    detail = re.sub(r" - at `.*`$| \| null", "", str(error))
    if "matching regex" in detail:
        return str(typing.get_args(expected)[1].description)
    detail = re.sub(r"^Object missing required field", "it needs", detail)
    detail = re.sub(r"^Invalid enum value", "unknown value", detail)
    detail = re.sub(r"`([a-z |]+)`", lambda types: _in_words(types[1]) or types[0], detail)
    return detail[0].lower() + detail[1:]


def _in_words(types: str) -> str:
    return " or ".join(_TYPE_NAMES[name] for name in types.split(" | ") if name in _TYPE_NAMES)


def _way_out(value: Any, expected: Any, keys: _Keys) -> str:
    origin, key = typing.get_origin(expected), _dotted(keys)
    if origin is Literal:
        return f"use {series(map(repr, typing.get_args(expected)), 'or', most=20)}"
    if origin is tuple and isinstance(value, dict):
        return f"there can be several, so write [[{key}]]"
    if origin is tuple and isinstance(value, str):
        return f'write ["{value}"]'
    if expected in (int, Count) and isinstance(value, str):
        return "write it in digits, without quotes"
    if key == "harness" and not isinstance(value, dict):
        return "the agents in use go under `harnesses`"
    return "docs/configuration.md describes every key"


def _unknown_key(source: Source, above: _Keys, key: str, valid: list[str]) -> WhyloadError:
    hint = f"the valid keys here are {series(valid, most=20)}"
    for closest in nearest(key, valid, cutoff=0.5):
        hint = f"the nearest valid key is {closest}; here they are {series(valid, most=20)}"
    if above and key in ("version", "harnesses", "extends"):
        hint = f"the file's own `{key}` goes above the first [table]; {hint}"
    if not above and key in CheckSettings.__struct_encode_fields__:
        hint = f"`{key}` goes under [check]"
    return source.error((*above, key), f"unknown key {_dotted((*above, key))}", hint)
