"""The file in which `whyload measure` keeps the names and sizes of what MCP servers offer."""

from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from whyload.errors import ParseError
from whyload.formats.frontmatter import BOM
from whyload.formats.settings import parse_toml
from whyload.formats.toml_strings import on_one_line

FILE_NAME = "whyload-servers.toml"
VERSION = 1

_HEAD = (
    "# `whyload measure` wrote this file. Commit it. A size is [characters, tokens].\n"
    "# A schema's tokens are those of its names and texts, to which each agent adds its own.\n"
)
_REPAIR = "restore or delete the file (in a merge, keep either side), then run `whyload measure`"
_Count = Annotated[int, Meta(ge=0, le=1_000_000_000)]


class Size(NamedTuple):
    characters: _Count = 0
    tokens: _Count = 0

    def cut_at(self, characters: int | None) -> int:
        """Estimate the tokens that a cap on its characters leaves."""
        if characters is None or self.characters <= characters:
            return self.tokens
        return round(self.tokens * characters / self.characters)


class Tool(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    description: Size = Size()
    schema: Size = Size()
    limits: _Count = 0  # the tokens that it adds to spell out the limits in its schema
    always_load: bool = False  # the server asks not to have it deferred


class Measurement(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    names: tuple[str, ...]  # what the harnesses' settings call the server
    fingerprint: str  # of its definition
    folder: str = ""  # the folder whose settings define it, from the project root
    plugin: str = ""
    instructions: Size = Size()
    first_line: _Count = 0  # the characters of the instructions' first line
    resources: bool = False
    prompts: tuple[str, ...] = ()
    tools: dict[str, Tool] = {}


class _File(Struct, forbid_unknown_fields=True):
    version: int
    servers: list[Measurement] = []


def parse(text: str) -> list[Measurement]:
    """Raises ParseError, with a hint."""
    try:
        table = parse_toml(text.removeprefix(BOM))
    except ParseError as error:
        raise ParseError(str(error), error.line, _REPAIR) from error
    if type(version := table.get("version")) is int and version > VERSION:
        message = f"it has version {version}, and this whyload reads version {VERSION}"
        raise ParseError(message, None, "upgrade whyload")
    try:
        return msgspec.convert(table, _File).servers
    except msgspec.ValidationError as error:
        raise ParseError(f"invalid content: {error}", None, _REPAIR) from error


def written(measurements: Iterable[Measurement]) -> str:
    """Give each tool a line, and each server a place by its name, so that git can merge them."""
    ordered = sorted(measurements, key=lambda one: (one.names, one.fingerprint))
    lines = (line for measurement in ordered for line in _lines(measurement))
    return "\n".join([f"{_HEAD}version = {VERSION}", *lines, ""])


def _lines(measurement: Measurement) -> Iterator[str]:
    yield "\n[[servers]]"
    yield from _assignments(measurement)
    yield "[servers.tools]"
    for name, tool in sorted(measurement.tools.items()):
        yield f"{on_one_line(name)} = {{ {', '.join(_assignments(tool))} }}"


def _assignments(struct: Struct) -> Iterator[str]:
    for field in msgspec.structs.fields(struct):
        if field.name != "tools" and (value := getattr(struct, field.name)) != field.default:
            yield f"{field.name} = {_value(value)}"


def _value(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_value, value))}]"
    return on_one_line(value) if isinstance(value, str) else str(value).lower()
