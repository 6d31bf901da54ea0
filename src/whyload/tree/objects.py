"""Commits read object by object, for a command that visits many and looks at little of each."""

import errno
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, NamedTuple

from whyload import paths
from whyload.errors import WhyloadError
from whyload.tree.base import FILE, FOLDER, LINK, READ_LIMIT, Entry, Tree
from whyload.tree.git import git_process

FOLDER_MODE, _SUBMODULE, _EXECUTABLE = b"40000", b"160000", b"100755"
_ENTRY_OF_MODE = {FOLDER_MODE: FOLDER, _SUBMODULE: FOLDER, b"120000": LINK}
_REMEMBERED_OBJECTS = 20_000


class Stored(NamedTuple):
    """An entry of a folder, as git has it."""

    mode: bytes
    id: bytes

    @classmethod
    def folder(cls, tree_id: str) -> "Stored":
        return cls(FOLDER_MODE, bytes.fromhex(tree_id))

    @property
    def kind(self) -> Entry:
        return _ENTRY_OF_MODE.get(self.mode, FILE)


def stored_in(tree_object: bytes, id_length: int) -> list[tuple[bytes, bytes, bytes]]:
    """List the mode, name and id of each entry of a folder."""
    return re.findall(rb"(?s)(\d+) ([^\0]*)\0(.{%d})" % id_length, tree_object)


def objects_in(batch: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the id and content of each object in the output of `git cat-file --batch`."""
    position = 0
    while position < len(batch):
        start = batch.index(b"\n", position) + 1
        name, *_, size = batch[position:start].decode().split()
        if not size.isdigit():
            raise WhyloadError(f"git has no object {name}", "run git fetch")
        yield bytes.fromhex(name), batch[start : start + int(size)]
        position = start + int(size) + 1


class Objects:
    """A repository's objects, from one running `git cat-file`."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._requests, self._replies = requests, replies
        self.content = lru_cache(_REMEMBERED_OBJECTS)(self._content)
        self.entries = lru_cache(_REMEMBERED_OBJECTS)(self._entries)

    def _content(self, object_id: bytes) -> tuple[bytes, int]:
        """Return an object's first READ_LIMIT bytes, and its whole size."""
        self._requests.write(f"{object_id.hex()}\n".encode())
        self._requests.flush()
        last_word = self._replies.readline().rpartition(b" ")[2].strip()
        if not last_word.isdigit():
            hint = "a partial clone holds old files back; run this in a full clone"
            raise WhyloadError(f"git has no object {object_id.hex()}", hint)
        size = int(last_word)
        data = self._replies.read(min(size, READ_LIMIT))
        for start in range(len(data), size + 1, READ_LIMIT):  # the rest, and git's line end
            self._replies.read(min(READ_LIMIT, size + 1 - start))
        return data, size

    def _entries(self, folder: Stored | None) -> Mapping[bytes, tuple[bytes, bytes]]:
        """Give each name's mode and id. A submodule lists as empty, as in a plain clone."""
        if folder is None or folder.mode != FOLDER_MODE:
            return {}
        data, size = self._content(folder.id)
        if size > READ_LIMIT:
            raise OSError(errno.EFBIG, "a folder in git's history is over whyload's size limit")
        return {name: (mode, found) for mode, name, found in stored_in(data, len(folder.id))}

    def differences(
        self, folder: str, old: Stored | None, new: Stored | None
    ) -> Iterator[tuple[str, Stored | None, Stored | None]]:
        """Yield the path of each entry of a folder that differs, with its two states."""
        sides = self.entries(old), self.entries(new)
        for name in {name for name, _ in sides[0].items() ^ sides[1].items()}:
            before, after = (Stored(*side[name]) if name in side else None for side in sides)
            yield paths.child(folder, os.fsdecode(name)), before, after


@contextmanager
def objects_of(root: str) -> Iterator[Objects]:
    with git_process(root, "cat-file", "--batch") as (requests, replies):
        yield Objects(requests, replies)


class CommitTree(Tree):
    """The repository at `root` with the top folder `top`. Other paths come from `outside`.

    It notes what it is asked, so that `differs_in` can tell whether another commit matters.
    """

    def __init__(self, objects: Objects, root: str, top: Stored | None, outside: Tree) -> None:
        super().__init__()
        self._objects, self._root, self._outside = objects, root, outside
        self.ignores_case = outside.ignores_case
        self._folders = {root: top}  # those that were looked into
        self._sought: set[str] = set()  # in lower case
        self._listed: set[str] = set()
        self._read: set[str] = set()

    def differs_in(self, old: Stored | None, new: Stored | None) -> Iterator[str]:
        """Yield the paths that a commit changed, of those that this tree was asked about."""
        return self._differences(self._root, old, new)

    def _differences(self, folder: str, old: Stored | None, new: Stored | None) -> Iterator[str]:
        for path, before, after in self._objects.differences(folder, old, new):
            if not (before and after and before.mode == after.mode):
                if folder in self._listed or path.lower() in self._sought:
                    yield path
            elif path in self._read:
                yield path
            elif path in self._folders:
                yield from self._differences(path, before, after)

    def _stored(self, path: str) -> Stored | None:
        self._sought.add(path.lower())
        found = self._inside(paths.parent(path)).get(os.fsencode(paths.name(path)))
        return Stored(*found) if found else None

    def _inside(self, folder: str) -> Mapping[bytes, tuple[bytes, bytes]]:
        if folder not in self._folders:
            self._folders[folder] = self._stored(folder)
        return self._objects.entries(self._folders[folder])

    def _holds(self, path: str) -> bool:
        return paths.is_within(path, self._root)

    def _content(self, file: str) -> tuple[bytes, int]:
        self._read.add(file)
        if not (stored := self._stored(file)):
            raise OSError(errno.ENOENT, "it does not exist")
        return self._objects.content(stored.id)

    def raw_entry(self, path: str) -> Entry | None:
        if path in (self._root, paths.child(self._root, ".git")):
            return FOLDER
        if not self._holds(path):
            return self._outside.raw_entry(path)
        return stored.kind if (stored := self._stored(path)) else None

    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        if not self._holds(folder):
            return self._outside.raw_listing(folder)
        self._listed.add(folder)
        inside = self._inside(folder).items()
        listing = {os.fsdecode(name): _ENTRY_OF_MODE.get(mode, FILE) for name, (mode, _) in inside}
        return {".git": FOLDER, **listing} if folder == self._root else listing

    def raw_spellings(self, folder: str, lowered: str) -> list[str]:
        if not self._holds(folder):
            return self._outside.raw_spellings(folder, lowered)
        self._sought.add(paths.child(folder.lower(), lowered))
        return [name for name in map(os.fsdecode, self._inside(folder)) if name.lower() == lowered]

    def raw_target(self, link: str) -> str:
        if not self._holds(link):
            return self._outside.raw_target(link)
        return os.fsdecode(self._content(link)[0])

    def raw_bytes(self, file: str) -> bytes:
        return self._content(file)[0] if self._holds(file) else self._outside.raw_bytes(file)

    def raw_size(self, file: str) -> int:
        return self._content(file)[1] if self._holds(file) else self._outside.raw_size(file)

    def ask_git_ignores(self, root: str, files: Collection[str]) -> set[str] | None:
        return set()  # git ignores nothing that it tracks

    def is_executable(self, path: str) -> bool:
        if not (real := self.resolve(path)) or not self._holds(real):
            return self._outside.is_executable(path)
        return (stored := self._stored(real)) is not None and stored.mode == _EXECUTABLE
