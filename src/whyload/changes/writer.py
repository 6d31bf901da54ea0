"""The only code that changes a project. It applies a plan whole, or not at all."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING

from whyload import paths
from whyload.changes import files, journal
from whyload.changes.plan import Plan, content_at
from whyload.errors import Refusal, WhyloadError
from whyload.tree import DiskTree

if TYPE_CHECKING:
    from filelock import BaseFileLock

WAIT_SECONDS = 600


@contextmanager
def exclusive(root: str) -> Iterator[bool]:
    """Be the only whyload that writes here. Yields whether an unfinished run had to be undone."""
    try:
        _lock_of(root).acquire(timeout=WAIT_SECONDS)
    except TimeoutError as error:
        raise Refusal("another whyload is still changing this project", "wait for it") from error
    except OSError as error:
        raise WhyloadError(f"cannot lock the project: {error}", "put that right") from error
    try:
        yield _recovered(root)
    finally:
        _lock_of(root).release()


@cache
def _lock_of(root: str) -> "BaseFileLock":
    """Outside the work tree, and in a place that does not depend on the cache's."""
    from filelock import FileLock

    if os.path.isdir(inside := paths.child(root, ".git")):
        return FileLock(paths.child(inside, "whyload-writer"))
    key = hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    return FileLock(os.path.join(tempfile.gettempdir(), f"whyload-writer-{key}"))


def _recovered(root: str) -> bool:
    try:
        return journal.roll_back(root)
    except OSError as error:
        message = f"cannot undo an unfinished run: {error}"
        raise WhyloadError(message, "put that right, and the next run will undo it") from error


def apply(plan: Plan) -> None:
    """Raises WhyloadError, with the project as it was, if a file has changed or a write fails."""
    if not plan:
        return
    with exclusive(plan.root):
        _check_unchanged(plan)
        _check_folders(plan)
        path = paths.child(plan.root, journal.FILE_NAME)
        try:
            journal.begin(plan)
            for path in _in_writing_order(plan):
                files.put(path, plan.after[path])
            journal.end(plan.root)
        except BaseException as error:
            hint = "put that right and run again, which first undoes this run"
            with suppress(OSError, WhyloadError):
                journal.roll_back(plan.root)
                hint = "nothing was changed; put that right and run again"
            if not isinstance(error, OSError):
                raise
            message = f"cannot write {paths.relative(path, plan.root)}: {error.strerror}"
            raise WhyloadError(message, hint) from error
        deleted = (paths.parent(path) for path, content in plan.after.items() if content is None)
        files.remove_if_empty([up for at in deleted for up in paths.upward(at, plan.root)[:-1]])


def _check_unchanged(plan: Plan) -> None:
    disk = DiskTree()
    for path, expected in plan.before.items():
        # On a disk that ignores letter case, this also stops a rename from eating its own file.
        if disk.landing_place(path) != path or content_at(disk, path) != expected:
            message = f"{paths.relative(path, plan.root)} changed while whyload was working"
            raise Refusal(message, "nothing was changed; run the command again")


def _in_writing_order(plan: Plan) -> list[str]:
    """Deletions come last, so that until a kill is undone text is doubled and not lost.

    The exception makes room for a file that turns into a folder, or the reverse.
    """
    written = {path for path, content in plan.after.items() if content is not None}
    folders = _needed_folders(plan)

    def turn(path: str) -> int:
        if path in written:
            return 1 if plan.before[path] is None else 2
        is_in_the_way = path in folders or not written.isdisjoint(paths.upward(path, plan.root))
        return 0 if is_in_the_way else 3

    return sorted(plan.after, key=turn)


def _needed_folders(plan: Plan) -> set[str]:
    parents = {paths.parent(path) for path, content in plan.after.items() if content is not None}
    return {folder for parent in parents for folder in paths.upward(parent, plan.root)}


def _check_folders(plan: Plan) -> None:
    for folder in sorted(_needed_folders(plan)):
        if os.path.isfile(folder) and plan.after.get(folder, b"") is not None:
            message = f"{paths.relative(folder, plan.root)} is a file, where a folder must go"
            raise Refusal(message, "nothing was changed; move it away and run again")
