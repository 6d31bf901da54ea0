"""What a plan is about to replace, kept on disk until the whole plan is written."""

import hashlib
import os

import msgspec
from msgspec import Struct

from whyload import paths
from whyload.changes import files
from whyload.changes.plan import Content, Plan, content_at
from whyload.errors import WhyloadError
from whyload.tree import DiskTree, Executable, Link

FILE_NAME = ".whyload-journal"
FORMAT_VERSION = 1


class _Row(Struct):
    name: bytes
    before: bytes | Link | None
    is_executable: bool
    after: bytes  # a fingerprint


class _Journal(Struct):
    version: int
    rows: list[_Row]
    new_folders: list[bytes]


def begin(plan: Plan) -> None:
    def name(path: str) -> bytes:
        return os.fsencode(paths.relative(path, plan.root))

    rows = [
        _Row(
            name(path),
            bytes(old) if isinstance(old, bytes) else old,
            isinstance(old, Executable),
            _fingerprint(plan.after[path]),
        )
        for path, old in plan.before.items()
    ]
    folders = {up for path in plan.after for up in paths.upward(paths.parent(path), plan.root)}
    new = [name(folder) for folder in folders if not os.path.isdir(folder)]
    encoded = msgspec.msgpack.encode(_Journal(FORMAT_VERSION, rows, new))
    files.put(paths.child(plan.root, FILE_NAME), encoded, private=True)


def end(root: str) -> None:
    """From this moment the new state stands."""
    files.put(paths.child(root, FILE_NAME), None)


def roll_back(root: str) -> bool:
    """Undo an unfinished plan, if there is one. This too can be stopped and run again."""
    files.put(paths.child(root, files.DRAFT), None)
    if not os.path.lexists(paths.child(root, FILE_NAME)):
        return False
    journal, undo = _read(root), Plan(DiskTree(), root)
    # What is in a folder comes before the file that may take the folder's place.
    for row in sorted(journal.rows, key=lambda row: row.name, reverse=True):
        path = paths.join(root, os.fsdecode(row.name))
        before = row.before
        if row.is_executable and isinstance(before, bytes):
            before = Executable(before)
        undo.set(paths.child(paths.parent(path), files.DRAFT), None)
        current = content_at(undo.tree, undo.tree.landing_place(path))
        if _fingerprint(current) == row.after:
            undo.set(path, before)
        elif current != before and isinstance(before, bytes):
            undo.keep_copy(path, before)  # someone has edited it since, and their edit stays
    # Deletions first, to make room on a full disk.
    for path in sorted(undo.after, key=lambda path: undo.after[path] is not None):
        files.put(path, undo.after[path])
    made = (paths.join(root, os.fsdecode(name)) for name in journal.new_folders)
    files.remove_if_empty([folder for folder in made if paths.is_within(folder, root)])
    end(root)
    return True


def _read(root: str) -> _Journal:
    hint = f"compare the project with git, then delete {FILE_NAME}"
    try:
        with open(paths.child(root, FILE_NAME), "rb") as stream:
            journal = msgspec.msgpack.decode(stream.read(), type=_Journal)
    except msgspec.DecodeError as error:
        raise WhyloadError(f"{FILE_NAME}, from an unfinished run, is damaged", hint) from error
    if journal.version != FORMAT_VERSION:
        raise WhyloadError(f"{FILE_NAME} is from a later whyload", "run that version again")
    return journal


def _fingerprint(content: Content) -> bytes:
    if isinstance(content, Link):
        return os.fsencode(f"link {content.target}")
    return b"" if content is None else hashlib.sha256(content).digest()
