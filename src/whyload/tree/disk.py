"""The real file system."""

import os
import stat
from collections.abc import Collection, Mapping
from contextlib import suppress
from sys import intern

from whyload import paths
from whyload.errors import WhyloadError
from whyload.tree.base import FILE, FOLDER, READ_LIMIT, Entry, Tree
from whyload.tree.git import (
    configured_ignore_file,
    git,
    ignored_paths,
    matching_ignore_rules,
    tracked_paths,
)
from whyload.tree.links import other_names
from whyload.tree.past import History, Inquiry

_ENTRY_OF_MODE = {stat.S_IFREG: Entry.FILE, stat.S_IFDIR: Entry.FOLDER, stat.S_IFLNK: Entry.LINK}
_USUAL_SIZE = 64 * 1024


class DiskTree(Tree):
    def raw_entry(self, path: str) -> Entry | None:
        try:
            return _ENTRY_OF_MODE.get(stat.S_IFMT(os.lstat(path).st_mode), Entry.SPECIAL)
        except (OSError, ValueError):  # ValueError: a NUL in a path that some file wrote
            return None

    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        try:
            with os.scandir(folder) as entries:
                # Most entries are files, and a call for each is a good part of a survey.
                return {
                    intern(one.name): FILE if one.is_file(follow_symlinks=False) else _kind_of(one)
                    for one in entries
                }
        except OSError:
            return {}

    def raw_target(self, link: str) -> str:
        # Windows reports an absolute target with the \\?\ prefix.
        return os.readlink(link).replace(os.sep, "/").removeprefix("//?/")

    def raw_bytes(self, file: str) -> bytes:
        # Not open(), whose buffered object costs as much as reading a small file.
        descriptor = os.open(file, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            data = os.read(descriptor, _USUAL_SIZE)
            while more := os.read(descriptor, min(READ_LIMIT - len(data), len(data))):
                data += more
            return data
        finally:
            os.close(descriptor)

    def raw_size(self, file: str) -> int:
        return os.path.getsize(file)

    def hard_links(self, root: str, file: str) -> list[str]:
        if self.entry(file) is not Entry.FILE:
            return []
        return self.remember(("hard links", root, file), lambda: other_names(self, root, file))

    def is_executable(self, path: str) -> bool:
        return self.is_file(path) and bool(os.stat(path).st_mode & stat.S_IXUSR)

    def ask_git_ignores(self, root: str, files: Collection[str]) -> set[str] | None:
        if (ignored := self.ignored_if_repository(root)) is None:
            return None
        # Git refuses a path below a link, which an overlay may have replaced with a folder.
        links = {at: self._first_link(root, at) for at in set(map(paths.parent, files))}
        asked = {file: links[paths.parent(file)] or file for file in files}
        # One listing answers for all that exists, however many callers ask.
        found = {p for p in asked.values() if not ignored.isdisjoint(paths.upward(p, root))}
        if missing := {path for path in asked.values() if not self.entry(path)}:
            found = (found - missing) | self._would_ignore(root, missing)
        return {file for file in files if asked[file] in found}

    def head(self, root: str) -> str | None:
        with suppress(WhyloadError):
            return git(root, "rev-parse", "--verify", "HEAD").decode().strip()
        return None

    def files_holding(self, root: str, *words: str) -> list[str] | None:
        patterns = os.fsencode("\n".join(words))
        # Without --text, git takes any file that has the attribute -diff for a binary one.
        options = ("--text", "--files-with-matches", "-z", "--fixed-strings", "-f", "-")
        with suppress(WhyloadError):
            # With --untracked it skips the files that were added in spite of an ignore rule.
            listed = b"".join(
                git(root, "grep", *which, *options, stdin=patterns, success=(0, 1))
                for which in ((), ("--untracked",))
            )
            return [paths.child(root, name) for name in os.fsdecode(listed).split("\0")[:-1]]
        return None

    def history(self, root: str, inquiry: Inquiry) -> History | None:
        from whyload.tree.history import Log

        if not self.entry(paths.child(root, ".git")):
            return None
        base = inquiry.base
        return self.remember(("log", root, base), lambda: Log(root, None, base)).answer(inquiry)

    def users_ignore_file(self, home: str) -> str:
        configured = self.remember(("ignore file", home), lambda: configured_ignore_file(home))
        return configured or super().users_ignore_file(home)

    def _would_ignore(self, root: str, missing: set[str]) -> set[str]:
        known: dict[str, bool] = self.remember(("would ignore", root), dict)
        if new := missing - known.keys():
            matched = matching_ignore_rules(root, new)
            known |= {path: path in matched and not self._tracks(root, path) for path in new}
        return {path for path in missing if known[path]}

    def _first_link(self, root: str, folder: str) -> str | None:
        return next(filter(self.is_link, paths.downward(root, folder)[1:]), None)

    def _tracks(self, root: str, path: str) -> bool:
        return path in self.remember(("tracked", root), lambda: tracked_paths(root))

    def ignored(self, root: str) -> set[str]:
        return self.ignored_if_repository(root) or set()

    def ignored_if_repository(self, root: str) -> set[str] | None:
        """Return None if git is missing, or does not take `root` for a repository."""

        def ask() -> set[str] | None:
            with suppress(WhyloadError):
                return set(ignored_paths(root)) if self.entry(paths.child(root, ".git")) else None
            return None

        return self.remember(("ignored", root), ask)


def _kind_of(entry: os.DirEntry[str]) -> Entry:
    if entry.is_dir(follow_symlinks=False):
        return FOLDER
    return Entry.LINK if entry.is_symlink() else Entry.SPECIAL
