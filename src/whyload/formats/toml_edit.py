"""Change one value in a TOML file, and keep every other byte. The same calls as `json_edit`."""

import re
from collections.abc import Callable, MutableMapping, Sequence
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, InlineTable, Table

from whyload.errors import ParseError
from whyload.formats.frontmatter import BOM
from whyload.formats.settings import parse_toml


def load(text: str) -> dict[str, Any]:
    return parse_toml(text.removeprefix(BOM))


def dump(table: dict[str, Any]) -> str:
    return tomlkit.dumps({key: _item(value) for key, value in table.items() if value is not None})


def put(text: str, keys: Sequence[str], value: Any) -> str:
    return _edited(text, keys, lambda table: table.update({keys[-1]: _item(value)}))


def append(text: str, keys: Sequence[str], item: Any) -> str:
    return _edited(text, keys, lambda table: table.setdefault(keys[-1], []).append(item))


def remove(text: str, keys: Sequence[str], index: int | None = None) -> str:
    edited = _edited(
        text, keys, lambda t: t.pop(keys[-1]) if index is None else t[keys[-1]].pop(index)
    )
    # A table is added with a blank line before it, which outlasts the table.
    return edited if re.search(r"\n\r?\n\Z", text) else re.sub(r"(?<=\n)\r?\n\Z", "", edited)


def _item(value: Any) -> Any:
    if not (isinstance(value, str) and "\n" in value):
        return value
    # A line end right after the opening quotes is dropped, so one that matters is escaped.
    if value[0] in "\r\n":
        return value
    # A literal string needs no escapes, so it is easier to read and far quicker to parse.
    is_literal = not re.search(r"'''|'\Z|[\x00-\x08\x0b-\x1f\x7f]", value)
    return tomlkit.string(value, literal=is_literal, multiline=True)


def _edited(text: str, keys: Sequence[str], edit: Callable[[Any], object]) -> str:
    load(text)
    plain = text.removeprefix(BOM)
    is_crlf = "\r\n" in plain and plain.count("\r\n") == plain.count("\n")
    try:
        table: Any = tomlkit.parse(plain.replace("\r\n", "\n") if is_crlf else plain)
        document = table
        for depth, key in enumerate(keys[:-1], 1):
            if key not in table:
                is_inline = isinstance(table, InlineTable)
                table[key] = tomlkit.inline_table() if is_inline else tomlkit.table(True)
            table = table[key]
            if not isinstance(table, MutableMapping):
                raise ParseError(f"{'.'.join(keys[:depth])} is not a table")
        # tomlkit puts a blank line between a new key and the next table, which outlasts the key.
        tables = [item for _, item in document.body if isinstance(item, Table | AoT)]
        indents = [item.trivia.indent for item in tables]
        edit(table)
        for item, indent in zip(tables, indents, strict=True):
            item.trivia.indent = indent
    except (TOMLKitError, ValueError, AttributeError) as error:
        raise ParseError(f"cannot change {'.'.join(keys)}: {error}") from error
    edited: str = document.as_string()
    return text[: len(text) - len(plain)] + (edited.replace("\n", "\r\n") if is_crlf else edited)
