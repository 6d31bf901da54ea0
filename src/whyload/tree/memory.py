"""A tree that exists only in memory."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from whyload import paths
from whyload.tree.base import READ_LIMIT, Entry, Tree


class Link(Struct, frozen=True):
    """A symlink in a MemoryTree or an OverlayTree."""

    target: str


class Executable(bytes):
    """The content of a file that is to be written with permission to run."""


class IndexedTree(Tree):
    """A tree whose whole structure is known up front."""

    def __init__(self, entries: Iterable[tuple[str, Entry]]) -> None:
        super().__init__()
        self._folders: dict[str, dict[str, Entry]] = {}
        for path, entry in entries:
            self._add(path, entry)

    def _add(self, path: str, entry: Entry) -> None:
        while (folder := paths.parent(path)) != path:
            is_known = folder in self._folders
            self._folders.setdefault(folder, {})[paths.name(path)] = entry
            if is_known:
                return
            path, entry = folder, Entry.FOLDER

    def raw_entry(self, path: str) -> Entry | None:
        return self.raw_listing(paths.parent(path)).get(paths.name(path))

    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        return self._folders.get(folder, {})


class MemoryTree(IndexedTree):
    """Files by absolute path. Folders are implied; `folders` adds empty ones, such as `.git`."""

    def __init__(
        self, files: Mapping[str, str | bytes | Link], folders: Iterable[str] = ()
    ) -> None:
        self._targets = {p: c.target for p, c in files.items() if isinstance(c, Link)}
        self._contents = {
            path: content.encode() if isinstance(content, str) else content
            for path, content in files.items()
            if not isinstance(content, Link)
        }
        entries = [(path, Entry.LINK if path in self._targets else Entry.FILE) for path in files]
        super().__init__([*entries, *((folder, Entry.FOLDER) for folder in folders)])

    def raw_target(self, link: str) -> str:
        return self._targets[link]

    def raw_bytes(self, file: str) -> bytes:
        return self._contents[file][:READ_LIMIT]

    def raw_size(self, file: str) -> int:
        return len(self._contents[file])

    def is_executable(self, path: str) -> bool:
        return isinstance(self._contents.get(self.resolve(path) or path), Executable)
