"""Keep the record in step with what a sync writes and removes."""

from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.edits import Plan
from whyload.formats.settings import dig
from whyload.model import Kind
from whyload.packages import copies
from whyload.packages.sync_record import (
    RECORD,
    Created,
    Entry,
    LeftOut,
    Record,
    Reference,
    read_record,
    rendered,
)
from whyload.spec.forms import Form, Setting
from whyload.sync.source import Source
from whyload.tree import Tree


def record_in(plan: Plan) -> Record:
    return read_record(plan.overlay(), plan.root)


def save(plan: Plan, record: Record) -> None:
    """An unchanged record keeps its bytes, whatever line ends git gave it."""
    if record != record_in(plan):
        plan.set(paths.join(plan.root, RECORD), rendered(record))


def note_form(plan: Plan, source: Source, form: Form) -> None:
    """Record a form that is about to be written to `plan`."""
    record, root = record_in(plan), plan.root
    if source.keys:
        added = {entry_of(root, source, one) for one in form.settings if len(one.keys) > 1}
        save(plan, replace(record, entries=record.entries | added))
    elif form.links or not _is_root_instructions(source, root):
        references = set(_references(plan, source, form))
        save(plan, replace(record, references=record.references | references))


def _is_root_instructions(source: Source, root: str) -> bool:
    """Such a file is seldom deleted, and `check` then reports the line, so it needs no record."""
    resident = source.resident
    return resident.kind is Kind.INSTRUCTION and resident.owner == root and not source.is_document


def entry_of(root: str, source: Source, setting: Setting) -> Entry:
    return Entry(
        file=setting.file,
        keys=setting.keys,
        is_item=setting.is_item,
        digest=copies.digest_of_value(setting.value),
        source=paths.relative(source.path, root),
        source_keys=source.keys,
        source_digest=source.digest,
    )


def _references(plan: Plan, source: Source, form: Form) -> Iterator[Reference]:
    name = paths.relative(source.path, plan.root)
    for link, target in form.links.items():
        yield Reference(kind="link", file=link, source=target)
    for block in (one for one in form.blocks if one.text.startswith("@")):
        yield Reference(kind="import", file=block.file, text=block.text, source=name)
    for setting in (one for one in form.settings if one.is_item):
        file, keys, item = setting.file, setting.keys, setting.value
        if item in copies.items_at(plan.overlay(), paths.join(plan.root, file), keys):
            continue  # the user may have written it
        if item == name:
            yield Reference(kind="item", file=file, keys=keys, text=item, source=name)
        elif form.files and "*" in item:  # it lists a whole folder of copies
            yield Reference(kind="item", file=file, keys=keys, text=item, source=paths.parent(item))


def note_left_out(plan: Plan, harnesses: Collection[str], rows: Iterable[LeftOut]) -> None:
    """Replace the rows of these harnesses. Those of the others last as long as their sources."""
    record, tree = record_in(plan), plan.overlay()
    others = (one for one in record.left_out if one.harness not in harnesses)
    kept = {one for one in others if tree.exists(paths.join(plan.root, one.source))}
    save(plan, replace(record, left_out=frozenset({*kept, *rows})))


def note_containers(plan: Plan) -> None:
    """Record the files, tables and lists that a finished plan creates to hold the record's rows."""
    record, earlier = record_in(plan), read_record(plan.tree, plan.root)
    places = _places(record)
    added = (_first_missing(plan.tree, plan.root, *place) for place in places - _places(earlier))
    created = record.created | set(filter(None, added))
    save(plan, replace(record, created=frozenset(_in_use(created, places))))


def _places(record: Record) -> set[tuple[str, tuple[str, ...]]]:
    """Give the file and the keys of each table or list that holds a row."""
    lists = {(one.file, one.keys) for one in record.references if one.kind == "item"}
    return lists | {(e.file, e.keys if e.is_item else e.keys[:-1]) for e in record.entries}


def _first_missing(tree: Tree, root: str, file: str, keys: tuple[str, ...]) -> Created | None:
    path = paths.join(root, file)
    if not tree.entry(path):
        return Created(file)
    table = copies.settings_at(tree, path)
    prefixes = (keys[:depth] for depth in range(1, len(keys) + 1))
    return next((Created(file, one) for one in prefixes if dig(table, *one) is None), None)


def _in_use(
    created: Iterable[Created], places: set[tuple[str, tuple[str, ...]]]
) -> Iterator[Created]:
    for one in created:
        if any((file, keys[: len(one.keys)]) == (one.file, one.keys) for file, keys in places):
            yield one
