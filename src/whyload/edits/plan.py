"""A set of file changes, with what each file held when the change was decided."""

import difflib
import hashlib
import os
from collections.abc import Callable, Iterator

from whyload import paths
from whyload.errors import WhyloadError
from whyload.tree import READ_LIMIT, Entry, Executable, Link, OverlayTree, Tree
from whyload.tree.views import landing_without

Content = bytes | Link | None  # None is no file
BACKUP_FOLDER = ".whyload/backup"


def content_at(tree: Tree, path: str) -> Content:
    """What is at `path` itself, whole; None for a folder. Its folders must be no links."""
    entry = tree.entry(path)
    if entry in (None, Entry.FOLDER):
        return None
    if entry is Entry.LINK:
        return Link(tree.raw_target(path))
    try:
        if tree.size(path) > READ_LIMIT:
            raise WhyloadError(f"{path} is over whyload's limit of {READ_LIMIT:,} bytes")
        return Executable(tree.read(path)) if tree.is_executable(path) else tree.read(path)
    except OSError as error:
        raise WhyloadError(f"cannot change {path}: {error.strerror}", "move it away") from error


def lines_in(content: Content) -> set[bytes]:
    return (
        set(map(bytes.strip, content.splitlines())) - {b""} if isinstance(content, bytes) else set()
    )


class Plan:
    """Changes to `tree`, all of them below `root` even once links are followed."""

    def __init__(self, tree: Tree, root: str) -> None:
        self.tree, self.root = tree, root
        self.before: dict[str, Content] = {}
        self.after: dict[str, Content] = {}
        self.origins: dict[str, str] = {}  # for each moved or copied file, where it comes from
        # The file that says which others are ours. It is written late, and while the others are
        # written it holds `interim_lock`, so that a run that stops halfway orphans none of them.
        self.lock: str | None = None
        self.interim_lock: bytes | None = None
        # A file that the command needs as it was to be run again. It is written after all others.
        self.closing: str | None = None
        self._unlinked: set[str] = set()  # deleted links, in whose place a folder may come

    def __bool__(self) -> bool:
        return bool(self.after)

    def set(self, path: str, content: Content, origin: str | None = None) -> None:
        """Put `content` at `path`. A symlink there is replaced: to edit its target, resolve it.

        A new file takes the owner and mode of `origin`. An edit shows under every hard link.
        """
        path = landing_without(self._unlinked, self.tree, path)
        self._set(path, content)
        if origin:
            self.origins[path] = self.origins.get(origin, origin)
        if isinstance(content, bytes) and not self.is_below_deleted_link(path):
            for name in self.tree.hard_links(self.root, path):
                if isinstance(self.current(name), bytes):
                    self._set(name, content)

    def _set(self, path: str, content: Content) -> None:
        if not paths.is_within(path, self.root) or ".git" in path[len(self.root) :].split("/"):
            raise WhyloadError(f"refusing to write {path}, which is not in the project's own files")
        if path not in self.before:
            self.before[path] = self._found_at(path)
        self.after[path] = content
        if isinstance(self.before[path], Link):
            (self._unlinked.add if content is None else self._unlinked.discard)(path)
        if _is_same(self.before[path], content):
            del self.before[path], self.after[path]

    def keep_copy(self, path: str, data: bytes) -> None:
        """Back `data` up under a name that no harness loads, no other copy has, and git ignores."""
        name = f"{paths.relative(path, self.root)}.{hashlib.sha256(data).hexdigest()[:8]}.bak"
        self.set(paths.join(self.root, f"{BACKUP_FOLDER}/{name}"), bytes(data), origin=path)
        self.set(paths.join(self.root, f"{BACKUP_FOLDER}/.gitignore"), b"*\n")

    def is_backup(self, path: str) -> bool:
        return paths.is_within(path, paths.join(self.root, BACKUP_FOLDER))

    def current(self, path: str) -> Content:
        """Return what is at `path` once the changes so far are made."""
        path = landing_without(self._unlinked, self.tree, path)
        return self.after[path] if path in self.after else self._found_at(path)

    def is_below_deleted_link(self, path: str) -> bool:
        return bool(self._unlinked) and not self._unlinked.isdisjoint(paths.upward(path)[1:])

    def _found_at(self, path: str) -> Content:
        """A folder may give way to a file, once the plan deletes all that is in it."""
        if self.is_below_deleted_link(path):
            return None
        is_folder = self.tree.entry(path) is Entry.FOLDER
        inside = self.tree.walk(path, links=False) if is_folder else ()
        if any(self.after.get(file, b"") is not None for file in inside):
            raise WhyloadError(f"cannot change {path}: it is a folder", "move it away")
        return content_at(self.tree, path)

    def action(self, path: str) -> str:
        if self.after[path] is None:
            return "delete"
        return "create" if self.before[path] is None else "edit"

    def extend(self, later: "Plan") -> None:
        """Add a plan that was made on this one's overlay."""
        for path, content in later.after.items():
            self.set(path, content, later.origins.get(path))

    def overlay(self) -> Tree:
        return OverlayTree(self.tree, self.after)

    def diff(self, show: Callable[[str], str]) -> str:
        """Return a unified diff without credentials. A file that only moves takes one line."""
        from whyload.privacy.credentials import redacted_for_finding  # it is slow to import

        gone = {old: path for path, old in self.before.items() if self.after[path] is None}
        new = {path: data for path, data in self.after.items() if self.before[path] is None}
        moves = {path: gone.pop(data) for path, data in new.items() if data in gone}
        lines = [f"rename {show(old)} => {show(path)}\n" for path, old in moves.items()]
        for path in sorted(self.after.keys() - moves.keys() - set(moves.values())):
            lines += _file_diff(show(path), self.before[path], self.after[path])
        return redacted_for_finding("".join(lines))


def _is_same(before: Content, after: Content) -> bool:
    """To gain the execute bit is a change, where files have one. A write never takes it away."""
    gains_bit = isinstance(after, Executable) and not isinstance(before, Executable)
    return before == after and not (gains_bit and os.name == "posix")


def _file_diff(name: str, before: Content, after: Content) -> Iterator[str]:
    old, new = (
        "/dev/null" if c is None else f"{s}/{name}" for s, c in (("a", before), ("b", after))
    )
    for line in difflib.unified_diff(_lines(before), _lines(after), old, new):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _lines(content: Content) -> list[str]:
    if isinstance(content, Link):
        return [f"symlink to {content.target}\n"]
    return [line.decode(errors="replace") for line in (content or b"").splitlines(keepends=True)]
