"""A git revision, read from the object store with no checkout."""

import errno
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from hashlib import sha1, sha256
from sys import intern

from whyload import paths
from whyload.errors import WhyloadError
from whyload.regexes import regex
from whyload.tree.ancestry import is_shallow
from whyload.tree.base import FILE, READ_LIMIT, Entry, Tree
from whyload.tree.git import converted_to_crlf, git, ignored_paths
from whyload.tree.memory import IndexedTree, MemoryTree
from whyload.tree.objects import objects_in
from whyload.tree.past import History, Inquiry
from whyload.tree.small_clone import read_whole

_Git = Callable[..., bytes]

_SUBMODULE, _EXECUTABLE = "160000", "100755"
_ENTRY_OF_MODE = {"120000": Entry.LINK, _SUBMODULE: Entry.FOLDER}
_RECORD = regex(r"(\d+) \w+ (\w+) *(\d*)[^\t]*\t(?:([^\0]*)/)?([^\0/]*)\0")
_SHA1_BYTES = 20
_SMALL_FILE = 64 * 1024  # reading one of these in vain costs less than starting git


class GitTree(IndexedTree):
    """The repository at `root` as of `revision`.

    Paths outside the repository come from `outside`. So do those that no revision holds, ignored
    files and submodules, since a checkout of the revision would leave them as they are.
    """

    def __init__(
        self, root: str, revision: str, outside: Tree | None = None, *, bare: str | None = None
    ) -> None:
        """With `bare`, the files come from that repository and merely appear at `root`."""
        self._root, self._is_bare = root, bool(bare)
        self._git = partial(git, bare or root, bare=bool(bare))
        self._revision = revision
        self._executable: set[str] = set()
        self._outside = outside or MemoryTree({}, [root])
        self.ignores_case = self._outside.ignores_case
        self._blobs: dict[str, dict[str, bytes]] = {}  # by folder and name
        self._sizes: dict[bytes, int] = {}
        self._contents: dict[bytes, bytes] = {}
        self._borrowed: set[str] = set()
        super().__init__([(paths.child(root, ".git"), Entry.FOLDER)])
        if bare and (whole := read_whole(bare, revision)):
            listed, self._contents = whole
        else:
            # Git opens every object to list its size. Beside a checkout, few are ever needed.
            listed = _list_revision(self._git, root, revision, bool(bare), with_sizes=not outside)
        self._index(listed)
        for path in ignored_paths(root) if outside else ():
            if (entry := self._outside.raw_entry(path)) and not super().raw_entry(path):
                self._add(path, entry)
                self._borrowed.add(path)

    def _index(self, listed: str) -> None:
        for record in _RECORD.finditer(listed):
            mode, blob_id, size, inner, name = record.groups()
            name = intern(name)  # many folders have the same names
            folder = paths.child(self._root, inner) if inner else self._root
            entry, blob = _ENTRY_OF_MODE.get(mode, FILE), bytes.fromhex(blob_id)
            if folder not in self._blobs:
                self._blobs[folder] = {}
                self._add(folder, Entry.FOLDER)
            self._folders.setdefault(folder, {})[name] = entry
            if mode == _SUBMODULE:
                self._borrowed.add(paths.child(folder, name))
                continue
            self._blobs[folder][name] = blob
            if size:
                self._sizes[blob] = int(size)
            if mode == _EXECUTABLE:
                self._executable.add(paths.child(folder, name))

    def _blob_at(self, path: str) -> bytes | None:
        return self._blobs.get(paths.parent(path), {}).get(paths.name(path))

    def _holds(self, path: str) -> bool:
        if path in self._blobs or self._blob_at(path):
            return True
        inside = paths.is_within(path, self._root)
        return inside and self._borrowed.isdisjoint(paths.upward(path, self._root))

    def raw_entry(self, path: str) -> Entry | None:
        return super().raw_entry(path) if self._holds(path) else self._outside.raw_entry(path)

    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        if self._holds(folder):
            return super().raw_listing(folder)
        return self._outside.raw_listing(folder)

    def raw_target(self, link: str) -> str:
        if self._holds(link):
            return os.fsdecode(self.raw_bytes(link))
        return self._outside.raw_target(link)

    def raw_bytes(self, file: str) -> bytes:
        if not (blob := self._blob_at(file)):
            return self._outside.raw_bytes(file)
        if (data := self._checked_out(file, blob)) is not None:
            return data
        if self._size_of(file, blob) > READ_LIMIT:
            raise OSError(errno.EFBIG, f"it is over whyload's limit of {READ_LIMIT:,} bytes")
        if blob not in self._contents:
            small = (
                b for b in self._likely_next(file) if self._sizes.get(b, 0) in range(1, _SMALL_FILE)
            )
            self._fetch({blob, *small} - self._contents.keys())
        data = self._contents[blob]
        return re.sub(rb"\r?\n", b"\r\n", data) if self._is_converted(file) else data

    def raw_size(self, file: str) -> int:
        if not (blob := self._blob_at(file)):
            return self._outside.raw_size(file)
        if (data := self._checked_out(file, blob)) is not None:
            return len(data)
        size = self._size_of(file, blob)
        is_converted = size <= READ_LIMIT and self._is_converted(file)
        return len(self.raw_bytes(file)) if is_converted else size

    def _checked_out(self, file: str, blob: bytes) -> bytes | None:
        """Return the checkout's file if it hashes to `blob`, as most do. That spares a git run."""
        if self._is_bare:
            return None
        with suppress(OSError):
            data = self._outside.read(file)
            digest = sha1 if len(blob) == _SHA1_BYTES else sha256
            if digest(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).digest() == blob:
                return data
        return None

    def _size_of(self, file: str, blob: bytes) -> int:
        if blob not in self._sizes:
            self._measure([blob, *self._likely_next(file)])
        return self._sizes[blob]

    def _is_converted(self, file: str) -> bool:
        """A harness reads the checkout, whose line ends count towards its caps."""
        if self._is_bare or "\r\n" not in (self._outside.text(file) or ""):
            return False
        suffix = paths.suffix(file)
        return file in self.remember(
            ("crlf", suffix), lambda: converted_to_crlf(self._root, suffix)
        )

    def ask_git_ignores(self, root: str, files: Collection[str]) -> set[str] | None:
        untracked = [file for file in files if not (self._holds(file) and self.raw_entry(file))]
        return self._outside.ask_git_ignores(root, untracked) or set()

    def history(self, root: str, inquiry: Inquiry) -> History | None:
        from whyload.tree.history import Log

        if self._is_bare or root != self._root:
            return None
        return self.remember("log", lambda: Log(root, self._revision, "")).answer(inquiry)

    def is_executable(self, path: str) -> bool:
        real = self.resolve(path)
        if real is None or self._holds(real):
            return real in self._executable
        return self._outside.is_executable(real)

    def prefetch(self, files: Iterable[str]) -> None:
        """Read many files with one start of git."""
        blobs = set(filter(None, map(self._blob_at, files))) - self._contents.keys()
        self._measure(blobs)
        if readable := {blob for blob in blobs if self._sizes[blob] <= READ_LIMIT}:
            self._fetch(readable)

    def _likely_next(self, file: str) -> list[bytes]:
        """List the blobs that have the file's name or are in its folder."""
        name = paths.name(file)
        namesakes = (inside[name] for inside in self._blobs.values() if name in inside)
        return [*self._blobs[paths.parent(file)].values(), *namesakes]

    def _measure(self, blobs: Iterable[bytes]) -> None:
        """A blob that git lacks counts as empty here, and gets its error if it is read."""
        if unknown := [blob for blob in blobs if blob not in self._sizes]:
            lines = self._git("cat-file", "--batch-check", stdin=_names_of(unknown)).splitlines()
            for blob, line in zip(unknown, lines, strict=True):
                size = line.split()[-1]
                self._sizes[blob] = int(size) if size.isdigit() else 0

    def _fetch(self, blobs: set[bytes]) -> None:
        self._contents.update(objects_in(self._git("cat-file", "--batch", stdin=_names_of(blobs))))


def _names_of(blobs: Iterable[bytes]) -> bytes:
    return "".join(f"{blob.hex()}\n" for blob in blobs).encode()


def _list_revision(run: _Git, root: str, revision: str, is_bare: bool, *, with_sizes: bool) -> str:
    options = ["-r", "-z", "--full-tree", *(["--long"] if with_sizes else [])]
    try:
        return os.fsdecode(run("ls-tree", *options, "--end-of-options", revision))
    except WhyloadError as error:
        plain = None if is_bare or error.hint else _why_unreadable(run, root, revision)
        message = f"cannot read revision {revision!r} in {root}: {error}"
        raise plain or WhyloadError(message, error.hint) from error


def _why_unreadable(run: _Git, root: str, revision: str) -> WhyloadError | None:
    """Found by asking git again, as its messages vary by language. None if git's own is best."""
    if not os.path.lexists(paths.child(root, ".git")):
        return WhyloadError(
            f"{root} is not in a git repository, so there is no revision to compare with",
            "run this in a clone, or name one with -C",
        )
    try:
        has_commits = run("rev-list", "--all", "--max-count=1")
    except WhyloadError:
        return None
    if not has_commits:
        message = f"the repository at {root} has no commit to compare with"
        return WhyloadError(message, "commit the files first")
    return WhyloadError(
        f"cannot read revision {revision!r} in {root}",
        f"name a commit, branch or tag; if the clone lacks it, {_how_to_fetch(root, revision)}",
    )


def _how_to_fetch(root: str, revision: str) -> str:
    fetch = "git fetch --unshallow" if is_shallow(root) else "git fetch"
    if re.fullmatch(r"[0-9a-f]{40,}", revision):
        return f"run `{fetch} origin {revision}`"
    if re.fullmatch(r"[0-9a-f]{7,}|HEAD.*", revision) or not re.fullmatch(r"\w[\w./-]*", revision):
        return f"run `{fetch}`"
    branch = revision.removeprefix("origin/")
    return f"run `{fetch} origin {branch}:refs/remotes/origin/{branch}` and name origin/{branch}"
