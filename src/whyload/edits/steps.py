"""Turn a plan into writes, in an order in which stopping at any of them loses no text."""

import os
from collections.abc import Iterable
from contextlib import suppress
from enum import IntEnum, auto

from msgspec.structs import replace

from whyload import paths
from whyload.edits import files
from whyload.edits.files import OWNER_ONLY, Access
from whyload.edits.plan import Plan, lines_in
from whyload.errors import Refusal
from whyload.tree import DiskTree
from whyload.tree.links import symlinks


class _Turn(IntEnum):
    MAKE_ROOM = auto()  # for a file that turns into a folder, or the reverse
    CREATE = auto()
    ADD_LINES = auto()
    REMOVE_LINES = auto()
    DELETE = auto()
    LOCK = auto()
    CLOSE = auto()


def in_writing_order(plan: Plan) -> list[str]:
    written = {path for path, content in plan.after.items() if content is not None}
    folders = needed_folders(plan)

    def turn(path: str) -> _Turn:
        if path == plan.closing:
            return _Turn.CLOSE
        if path == plan.lock:
            return _Turn.LOCK
        if path not in written:
            is_in_the_way = path in folders or not written.isdisjoint(paths.upward(path, plan.root))
            return _Turn.MAKE_ROOM if is_in_the_way else _Turn.DELETE
        if plan.before[path] is None:
            return _Turn.CREATE
        gone = lines_in(plan.before[path]) - lines_in(plan.after[path])
        added = lines_in(plan.after[path]) - lines_in(plan.before[path])
        return _Turn.REMOVE_LINES if len(gone) > len(added) else _Turn.ADD_LINES

    return sorted(plan.after, key=turn)


def needed_folders(plan: Plan) -> set[str]:
    parents = {paths.parent(path) for path, content in plan.after.items() if content is not None}
    return {folder for parent in parents for folder in paths.upward(parent, plan.root)}


def check_folders(plan: Plan) -> None:
    """Refuse a plan that writes below a file or a dangling link, unless it deletes that too."""
    tree, deleted = plan.tree, {path for path, content in plan.after.items() if content is None}
    for folder in sorted(needed_folders(plan) - deleted):
        if tree.is_folder(folder) or not tree.entry(folder) or plan.is_below_deleted_link(folder):
            continue
        what, way_out = "a file", "move it away"
        if not tree.exists(folder):
            what, way_out = "a dangling symlink", "create its target or delete it,"
        message = f"{paths.relative(folder, plan.root)} is {what}, where a folder must go"
        raise Refusal(message, f"nothing was changed; {way_out} and run again")


def write(plan: Plan, path: str, draft: str) -> None:
    content, origin = plan.after[path], plan.origins.get(path)
    is_moved = origin in plan.after and (plan.before[origin], plan.after[origin]) == (content, None)
    if origin and is_moved and isinstance(content, bytes) and not plan.is_backup(path):
        files.put_moved(path, content, origin, draft)
    else:
        files.put(path, content, access_for(plan, path), draft)


def access_for(plan: Plan, path: str) -> Access | None:
    """A copy is as open as its origin, and a backup is for the origin's owner alone."""
    if path not in plan.origins:
        return None
    access = files.access_of(plan.origins[path])
    if not plan.is_backup(path):
        return access
    return replace(access, mode=access.mode & OWNER_ONLY) if access else Access(OWNER_ONLY)


def remove_empty_folders(root: str, folders: Iterable[str]) -> None:
    """Remove those of `folders` that are empty, unless a symlink below `root` leads to them."""
    disk = DiskTree()
    for folder in sorted(set(folders), key=len, reverse=True):
        with suppress(OSError):
            if not os.listdir(folder) and folder not in map(disk.resolve, symlinks(disk, root)):
                os.rmdir(folder)
