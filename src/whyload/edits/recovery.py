"""Deal with a run that was killed while it wrote its plan.

The run is undone, unless someone has edited or committed what it wrote. Then it is left as it is:
a plan is written in an order in which no part of it loses text, and half an undo might.
"""

import os
from enum import Enum

from msgspec import Struct

from whyload import paths
from whyload.edits import files, journal, steps
from whyload.edits.journal import Journal, Row, fingerprint
from whyload.edits.plan import Content, Plan, content_at, lines_in
from whyload.tree import DiskTree, Link


class Outcome(Enum):
    UNDONE = "an earlier run did not finish, and has been undone"
    LEFT = (
        "an earlier run did not finish, and what it wrote has been edited or committed since, so "
        "that stays; run it again to finish it"
    )


class _File(Struct, frozen=True):
    """A file of the unfinished plan, as it is now."""

    row: Row
    path: str
    now: Content
    is_committed: bool

    @property
    def is_torn(self) -> bool:
        before, edit = self.row.before, self.row.edit
        if not isinstance(before, bytes) or edit is None or self.now in (before, edit):
            return False
        return self.now == files.half_overwritten(before, edit)

    @property
    def is_as_written(self) -> bool:
        if self.now == self.row.before:
            return False
        return fingerprint(self.now) in (self.row.after, self.row.interim) or self.is_torn

    @property
    def is_built_on(self) -> bool:
        """Whether the run wrote this file, and someone has edited or committed it since."""
        if self.is_as_written:
            return self.is_committed
        if self.now in (self.row.before, None):
            return False
        if self.row.edit is None:
            return self.row.before is None or self.row.after != fingerprint(None)
        old, new, now = map(lines_in, (self.row.before, self.row.edit, self.now))
        return bool((new - old) & now or (old - new) - now)


def recover(root: str) -> Outcome | None:
    """Return None if no run is unfinished. This too can be killed and run again."""
    if not journal.is_open(root):
        if os.path.isdir(paths.child(root, journal.FILE_NAME)):
            journal.end(root)
        return None
    record, plan = journal.read(root), Plan(DiskTree(), root)
    found = _files(plan, record)
    for folder in {paths.parent(file.path) for file in found}:
        plan.set(paths.child(folder, files.DRAFT), None)
    is_left = any(file.is_built_on for file in found)
    for file in found:
        (_leave if is_left else _undo)(plan, file)
    accesses = {file.path: file.row.access for file in found}
    # Deletions come first, to make room on a full disk.
    for path in sorted(plan.after, key=lambda path: plan.after[path] is not None):
        files.put(path, plan.after[path], accesses.get(path) or steps.access_for(plan, path))
    made = (paths.join(root, os.fsdecode(name)) for name in record.new_folders)
    steps.remove_empty_folders(root, [folder for folder in made if paths.is_within(folder, root)])
    journal.end(root)
    return Outcome.LEFT if is_left else Outcome.UNDONE


def _files(plan: Plan, record: Journal) -> list[_File]:
    # What is in a folder comes before the file that may take the folder's place.
    rows = sorted(record.rows, key=lambda row: row.name, reverse=True)
    tree, committed = plan.tree, journal.committed_since(plan.root, record)
    placed = ((row, row.path(plan.root)) for row in rows)
    links = {row.path(plan.root) for row in rows if tree.is_link(row.path(plan.root))}

    def now(path: str) -> Content:
        """Where a link and a folder change places, what shows through the link is not ours."""
        is_own = links.isdisjoint(paths.upward(path)[1:])
        return content_at(tree, tree.landing_place(path)) if is_own else None

    found = [_File(row, path, now(path), path in committed) for row, path in placed]
    # A new link goes before the files come back into its place.
    return sorted(found, key=lambda file: not isinstance(file.now, Link))


def _undo(plan: Plan, file: _File) -> None:
    if file.is_as_written:
        plan.set(file.path, file.row.old_content)
    else:
        _leave(plan, file)


def _leave(plan: Plan, file: _File) -> None:
    if file.is_torn:
        plan.set(file.path, file.row.edit)
    if isinstance(file.row.before, bytes) and lines_in(file.row.before) - lines_in(file.now):
        plan.keep_copy(file.path, file.row.before)
