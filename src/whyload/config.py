"""whyload.toml: optional, at the project root."""

import re
import typing
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from whyload import paths
from whyload.errors import ParseError, WhyloadError
from whyload.formats.settings import line_of, parse_toml
from whyload.tree import Tree
from whyload.wording import nearest, series

FILE_NAME = "whyload.toml"
FORMAT_VERSION = 1

_FileName = Annotated[str, Meta(pattern=r"^[^/*\\][^*\\]*$")]


class Section(Struct, frozen=True, kw_only=True, rename="kebab"):
    pass


class CustomHarness(Section, frozen=True, kw_only=True):
    """A harness that whyload lacks, as the user describes it."""

    files: Annotated[tuple[_FileName, ...], Meta(min_length=1)]  # a folder's first that exists
    name: str | None = None
    start: Literal["launch", "file"] = "launch"
    load: Literal["chain", "nearest"] = "chain"


class Config(Section, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    harnesses: tuple[str, ...] | None = None  # those in use; None to detect them
    harness: dict[str, CustomHarness] = {}


def read_config(tree: Tree, root: str) -> Config:
    path = paths.child(root, FILE_NAME)
    if not tree.entry(path):
        return Config()
    try:
        return parse_config(tree.read(path).decode("utf-8-sig"))
    except OSError as error:
        raise WhyloadError(f"cannot read {FILE_NAME}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise WhyloadError(f"{FILE_NAME} is not UTF-8", "save it as UTF-8") from error


def parse_config(text: str) -> Config:
    try:
        table = parse_toml(text)
    except ParseError as error:
        raise _error(error.line, str(error), "repair that line") from error
    if (version := table.get("version", FORMAT_VERSION)) != FORMAT_VERSION:
        hint = f"this whyload reads version {FORMAT_VERSION}; a later one may read yours"
        raise _error(line_of(text, "version"), f"unknown format version {version!r}", hint)
    _check(text, table, Config, ())
    return msgspec.convert(table, Config)


def error_at(tree: Tree, root: str, keys: tuple[str, ...], message: str, hint: str) -> WhyloadError:
    """An error about a value that is well-formed, yet wrong."""
    return _error(line_of(tree.text(paths.child(root, FILE_NAME)) or "", *keys), message, hint)


def _error(line: int | None, message: str, hint: str | None) -> WhyloadError:
    return WhyloadError(f"{FILE_NAME}{f':{line}' if line else ''}: {message}", hint)


def _check(text: str, value: Any, expected: Any, keys: tuple[str, ...]) -> None:
    """Validate innermost values first, since msgspec's errors leave out a table's keys."""
    origin, arguments = typing.get_origin(expected), typing.get_args(expected)
    if isinstance(value, dict) and isinstance(expected, type) and issubclass(expected, Section):
        fields = {field.encode_name: field.type for field in msgspec.structs.fields(expected)}
        for key, inner in value.items():
            if key not in fields:
                raise _unknown_key(text, (*keys, key), list(fields))
            _check(text, inner, fields[key], (*keys, key))
    elif isinstance(value, dict) and origin is dict:
        for key, inner in value.items():
            _check(text, inner, arguments[1], (*keys, key))
    elif isinstance(value, list) and origin is tuple:
        for inner in value:
            _check(text, inner, arguments[0], keys)
    try:
        msgspec.convert(value, expected)
    except msgspec.ValidationError as error:
        detail = re.sub(r" - at `.*`$| \| null", "", str(error))
        choices = series(map(repr, arguments), "or") if origin is Literal else None
        hint = f"use {choices}" if choices else "see docs/configuration.md"
        message = f"{'.'.join(keys)}: {detail[0].lower()}{detail[1:]}"
        raise _error(line_of(text, *keys), message, hint) from error


def _unknown_key(text: str, keys: tuple[str, ...], valid: list[str]) -> WhyloadError:
    (closest,) = nearest(keys[-1], valid, cutoff=0)
    hint = f"the nearest valid key is {closest}; here they are {series(valid, most=20)}"
    return _error(line_of(text, *keys), f"unknown key {'.'.join(keys)}", hint)
