"""The only code that writes to a project. It applies a plan whole, or not at all."""

import os
import shutil
from contextlib import suppress

from whyload import paths
from whyload.changes.plan import Content, Plan, content_at
from whyload.errors import WhyloadError
from whyload.tree import DiskTree, Link


def apply(plan: Plan) -> None:
    """Raises WhyloadError, with the project as it was, if a file has changed or a write fails."""
    _check_unchanged(plan)
    # New files first and deletions last: if the process is killed, text is doubled, never lost.
    order = sorted(plan.after, key=lambda p: (plan.after[p] is None, plan.before[p] is not None))
    done: list[str] = []
    try:
        for path in order:
            done.append(path)
            _put(path, plan.after[path], plan.root)
    except BaseException as error:
        for path in reversed(done):
            with suppress(OSError):
                _put(path, plan.before[path], plan.root)
        if not isinstance(error, OSError):
            raise
        message = f"cannot write {paths.relative(done[-1], plan.root)}: {error.strerror}"
        raise WhyloadError(message, "nothing was changed; put that right and run again") from error


def _check_unchanged(plan: Plan) -> None:
    disk = DiskTree()
    for path, expected in plan.before.items():
        # On a disk that ignores letter case, this also stops a rename from eating its own file.
        if disk.landing_place(path) != path or content_at(disk, path) != expected:
            message = f"{paths.relative(path, plan.root)} changed while whyload was working"
            raise WhyloadError(message, "nothing was changed; run the command again")


def _put(path: str, content: Content, root: str) -> None:
    if content is None:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.remove(path)
        _remove_empty_folders(paths.parent(path), root)
        return
    os.makedirs(paths.parent(path), exist_ok=True)
    draft = f"{paths.parent(path)}/.whyload-{os.getpid()}.tmp"
    try:
        _write_draft(draft, content, path)
        os.replace(draft, path)
    finally:
        with suppress(OSError):
            os.remove(draft)


def _write_draft(draft: str, content: bytes | Link, path: str) -> None:
    if isinstance(content, Link):
        os.symlink(content.target, draft)
        return
    with open(draft, "xb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    with suppress(FileNotFoundError):
        shutil.copymode(path, draft)


def _remove_empty_folders(folder: str, root: str) -> None:
    with suppress(OSError):
        for empty in paths.upward(folder, root)[:-1]:
            os.rmdir(empty)
