"""The copies that `whyload sync` has generated, and whether each still matches its source.

A page or a block carries its own marker. JSON has no comments, so the servers and hooks that were
copied into settings are listed in the record instead.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import ParseError
from whyload.formats import frontmatter, generated
from whyload.formats.generated import MARK, Marker
from whyload.formats.hook_tables import Handler, handlers
from whyload.formats.settings import Table, dig, parse_lenient_json, parse_toml, strings
from whyload.model import Kind, Trace
from whyload.packages.sync_record import RECORD, Entry, read_record
from whyload.runs.naming import is_skill_file
from whyload.tree import Executable, Tree

POINTER_OPENING = "Before you work on files that match "


class Copy(Struct, frozen=True, kw_only=True):
    """A generated file or block, which has a `marker`, or a server or hook with an `entry`."""

    path: str
    source: str
    is_edited: bool
    is_stale: bool  # its source has changed or is gone
    is_orphan: bool  # its source is gone
    marker: Marker | None = None
    key: str | None = None  # of the setting whose text holds a block
    entry: Entry | None = None
    value: Any = None  # what stands in the entry's place now

    @property
    def is_pointer(self) -> bool:
        """It names its source for the model to read, and holds none of its text."""
        last_line = self.marker.text.strip().rpartition("\n")[2] if self.marker else ""
        return POINTER_OPENING in last_line

    def fault(self, show: Callable[[str], str]) -> str:
        """Say how it differs from its source."""
        what = "this block" if self.marker and self.marker.is_block else "it"
        if self.entry:
            what = f"its {self.entry.keys[-1]} {'hook' if self.entry.is_item else 'server'}"
        fate = "which is gone" if self.is_orphan else "which has changed since"
        if self.entry and self.is_orphan:
            fate = "which no longer has it"
        made = f"{what} was generated from {show(self.source)}"
        if not self.is_edited:
            return f"{made}, {fate}"
        return f"{made}{f', {fate},' if self.is_stale else ''} and then edited"

    def way_out(self, show: Callable[[str], str]) -> str:
        if not self.is_edited:
            return "run `whyload sync`"
        keep = f"delete its {f'row in {RECORD}' if self.entry else 'marker'} to keep it as your own"
        if self.is_orphan:
            return f"delete the copy, or {keep}"
        source = show(self.source)
        return f"move the edit to {source}, delete the copy and run `whyload sync`, or {keep}"


def copies_in(workspace: Workspace, traces: Iterable[Trace]) -> list[Copy]:
    """Find the project's copies. `traces` name the files that only a setting makes context."""
    tree, root = workspace.tree, workspace.env.root
    candidates = (one for one in workspace.survey.candidates if one.kind is not Kind.RESOURCE)
    aside = {one.path for one in workspace.survey.candidates if one.aside}
    files = {one.path for one in candidates}
    files |= {d.path for trace in traces for d in trace.decisions if d.kind is Kind.INSTRUCTION}
    own = (path for path in files - aside if paths.is_within(path, root))
    return [*_marked_copies(tree, root, own), *_copied_entries(tree, root)]


def _marked_copies(tree: Tree, root: str, files: Iterable[str]) -> Iterator[Copy]:
    """Find the marked copies in `files`. One of a later format counts as edited, so it stays."""
    marked = (file for file in files if MARK in (tree.text(file) or ""))
    for path in sorted({tree.resolve(file) or file for file in marked}):
        for key, marker in _markers_in(tree, path):
            source = paths.join(root, marker.source)
            is_there = paths.is_within(source, root) and tree.is_file(source)
            bundle = {} if marker.is_block else bundle_of(tree, path)
            is_intact = generated.digest(marker.text, bundle) == marker.digest
            yield Copy(
                path=path,
                source=source,
                is_edited=not is_intact or marker.version != generated.FORMAT_VERSION,
                is_stale=not (is_there and _is_current(tree, source, marker)),
                is_orphan=not is_there,
                marker=marker,
                key=key,
            )


def _markers_in(tree: Tree, path: str) -> list[tuple[str | None, Marker]]:
    found = generated.markers(tree.text(path) or "")
    if not path.endswith(".toml") or any(not marker.is_block for marker in found):
        return [(None, marker) for marker in found]
    values = ((k, v) for k, v in settings_at(tree, path).items() if isinstance(v, str))
    return [(key, one) for key, value in values for one in generated.markers(value) if one.is_block]


def _is_current(tree: Tree, source: str, marker: Marker) -> bool:
    digests = (digest(tree, source) for digest in (digest_of_file, digest_of_scope))
    return marker.source_digest in digests


def digest_of_scope(tree: Tree, path: str) -> str:
    """A pointer repeats only a rule's patterns, so an edit of the rule's body leaves it current."""
    header = frontmatter.split((tree.text(path) or "").removeprefix(frontmatter.BOM)).header
    return generated.digest(f"scope\n{header}")


def digest_of_file(tree: Tree, path: str) -> str:
    return generated.digest(generated.hand_written(tree.text(path) or ""), bundle_of(tree, path))


def bundle_of(tree: Tree, path: str) -> dict[str, bytes]:
    """Return the other files of a skill, without clutter and secrets. Other files have none."""
    folder, found = paths.parent(path), {}
    for file in tree.walk(folder) if is_skill_file(path) else ():
        name = paths.relative(file, folder)
        if file != path and is_bundled(name):
            with suppress(OSError):
                data = tree.read(file)
                found[name] = Executable(data) if tree.is_executable(file) else data
    return found


def is_bundled(name: str) -> bool:
    from whyload.packages import leaks

    return leaks.why_left_out(name) not in (leaks.CLUTTER, leaks.SECRET)


# Entries in settings


def _copied_entries(tree: Tree, root: str) -> Iterator[Copy]:
    """Yield a copy for each recorded entry that is still there, edited or not."""
    entries = sorted(read_record(tree, root).entries, key=repr)
    ours = {entry.digest for entry in entries}
    for entry in entries:
        path, source = paths.join(root, entry.file), paths.join(root, entry.source)
        present = dig(settings_at(tree, path), *entry.keys)
        values = present if entry.is_item and isinstance(present, list) else [present]
        intact = [value for value in values if digest_of_value(value) == entry.digest]
        # A hook has no name, so the edited one is taken to be the last that is not ours.
        others = [v for v in values if v is not None and digest_of_value(v) not in ours]
        if not (intact or others or is_broken(tree, path)):
            continue
        originals = _source_digests(dig(settings_at(tree, source), *entry.source_keys), entry)
        yield Copy(
            path=path,
            source=source,
            is_edited=not intact,
            is_stale=entry.source_digest not in originals,
            is_orphan=not originals,
            entry=entry,
            value=(intact or others or [None])[-1],
        )


def _source_digests(original: Any, entry: Entry) -> set[str]:
    if not entry.is_item:
        return set() if original is None else {digest_of_value(original)}
    return set(map(digest_of_hook, by_command({entry.source_keys[-1]: original}).values()))


def by_command(events: Any) -> dict[tuple[str, str], list[Handler]]:
    """Group a table's command hooks by their event and their command."""
    found: dict[tuple[str, str], list[Handler]] = {}
    for handler in handlers(events):
        if isinstance(command := handler.fields.get("command") or handler.fields.get("bash"), str):
            found.setdefault((handler.event, command), []).append(handler)
    return found


def digest_of_hook(alike: list[Handler]) -> str:
    return digest_of_value([[handler.matcher, handler.fields] for handler in alike])


def digest_of_value(value: Any) -> str:
    """Leave credentials out of the digest, since a short one could be guessed from it."""
    from whyload.privacy.credentials import redacted

    return generated.digest(redacted(json.dumps(value, sort_keys=True, default=str)))


def settings_at(tree: Tree, path: str) -> Table:
    return _settings_or_none(tree, path) or {}


def items_at(tree: Tree, path: str, keys: tuple[str, ...]) -> list[str]:
    return list(strings(dig(settings_at(tree, path), *keys)))


def is_broken(tree: Tree, path: str) -> bool:
    return _settings_or_none(tree, path) is None


def _settings_or_none(tree: Tree, path: str) -> Table | None:
    def parsed() -> Table | None:
        text = (tree.text(path) or "").lstrip("\ufeff")
        with suppress(ParseError):
            parse = parse_toml if path.endswith(".toml") else parse_lenient_json
            return parse(text) if text.strip() else {}
        return None

    return tree.remember(("settings at", path), parsed)
