"""The record of what `whyload sync` wrote in places that cannot hold a marker.

Sync removes only what a marker or this record shows to be its own. Without the record, all that it
lists counts as the user's.
"""

import json
from typing import Literal

import msgspec
from msgspec import Struct

from whyload import paths
from whyload.errors import WhyloadError
from whyload.tree import Tree

RECORD = ".whyload/synced.json"
_VERSION = 1


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A server or a hook that was copied into a settings file."""

    file: str
    keys: tuple[str, ...]
    is_item: bool = False
    digest: str
    source: str
    source_keys: tuple[str, ...]
    source_digest: str


class Reference(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A symlink, an import line or an item of a settings list that leads to `source`."""

    kind: Literal["link", "import", "item"]
    file: str
    keys: tuple[str, ...] = ()
    text: str = ""  # the line or the item
    source: str


class Created(Struct, frozen=True, omit_defaults=True):
    """A table or a list that sync added to a settings file. Without `keys`, it added the file."""

    file: str
    keys: tuple[str, ...] = ()


class LeftOut(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A source that sync could not bring to a harness, so that `check` does not advise a sync."""

    harness: str
    source: str
    source_keys: tuple[str, ...] = ()
    reason: str


class Record(Struct, frozen=True):
    entries: frozenset[Entry] = frozenset()
    references: frozenset[Reference] = frozenset()
    created: frozenset[Created] = frozenset()
    left_out: frozenset[LeftOut] = frozenset()

    def has_created(self, file: str, keys: tuple[str, ...]) -> bool:
        return any(Created(file, keys[:depth]) in self.created for depth in range(len(keys) + 1))


class _Header(Struct):
    version: int


def read_record(tree: Tree, root: str) -> Record:
    if (text := tree.text(paths.join(root, RECORD))) is None:
        return Record()
    text = text.lstrip("\ufeff")
    try:
        if (version := msgspec.json.decode(text, type=_Header).version) != _VERSION:
            raise WhyloadError(f"{RECORD} has the unknown format {version}", "upgrade whyload")
        return msgspec.json.decode(text, type=Record)
    except msgspec.MsgspecError as error:
        hint = "repair it, or delete it to make all that it lists your own"
        raise WhyloadError(f"{RECORD} cannot be read: {error}", hint) from error


def rendered(record: Record) -> bytes | None:
    """Give each row a line of its own, so that git can merge them. An empty record has no file."""
    parts = []
    for name, rows in msgspec.to_builtins(record).items():
        if lines := sorted(f"  {json.dumps(row, ensure_ascii=False)}" for row in rows):
            parts.append(f'"{name}": [\n' + ",\n".join(lines) + "\n]")
    return f'{{"version": {_VERSION}, {", ".join(parts)}}}\n'.encode() if parts else None
