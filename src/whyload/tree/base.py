"""What every tree offers, built on five primitives that follow no link."""

import errno
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from enum import Enum
from typing import Any, TypeVar

from whyload import paths
from whyload.tree.past import History, Inquiry

READ_LIMIT = 8 * 1024 * 1024
USUAL_IGNORE_FILE = ".config/git/ignore"  # from the home folder
MAX_LINK_HOPS = 40  # as Linux
MAX_WALK_DEPTH = 64
MAX_WALK_FOLDERS = 20_000

T = TypeVar("T")


class Entry(Enum):
    FILE = "file"
    FOLDER = "folder"
    LINK = "link"
    SPECIAL = "special"  # a FIFO, socket or device: never opened, since a read may not return


# Looking a member up on its class takes as long as the rest of most questions to a tree.
FILE, FOLDER, LINK = Entry.FILE, Entry.FOLDER, Entry.LINK

_Location = tuple[str, Entry]  # a real path, and the kind of what is there
_NOWHERE: _Location = ("", Entry.SPECIAL)
_NOT_NAMES = ("", ".", "..")


class Tree(ABC):
    """A read-only file system. It remembers what it has seen: make a new one after a change."""

    ignores_case = False  # whether a name finds an entry that has it in another letter case

    def __init__(self) -> None:
        self._listings: dict[str, Mapping[str, Entry]] = {}
        self._entries: dict[str, Entry | None] = {}
        self._folded_names: dict[str, str] = {}
        self._spellings: dict[tuple[str, str], list[str]] = {}
        self._spelled: dict[str, str] = {}
        self._located: dict[str, _Location] = {}
        self._landings: dict[str, str] = {}
        self._remembered: dict[Hashable, Any] = {}
        self.has_respelled = False  # whether it has found a name in another letter case
        # The files that have been read whole, so that all their readers share one copy.
        self.texts: dict[str, str] = {}

    # The primitives take paths in which no folder is a link.

    @abstractmethod
    def raw_entry(self, path: str) -> Entry | None: ...

    @abstractmethod
    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        """Return a folder's entries in the file system's own order; none if it cannot be listed."""

    @abstractmethod
    def raw_target(self, link: str) -> str: ...

    @abstractmethod
    def raw_bytes(self, file: str) -> bytes:
        """Return a file's first READ_LIMIT bytes."""

    @abstractmethod
    def raw_size(self, file: str) -> int: ...

    def raw_spellings(self, folder: str, lowered: str) -> list[str]:
        """List a folder's names that are `lowered` in any letter case."""
        listing = self.listing(folder)
        is_likely = listing and lowered in self._folded(folder)
        return [name for name in listing if name.lower() == lowered] if is_likely else []

    def ask_git_ignores(self, root: str, files: Collection[str]) -> set[str] | None:
        """Return those of `files` that git ignores, or None if it cannot be asked about `root`.

        Callers use `formats.gitignore.ignored_among`, which answers for every tree.
        """
        return None

    def users_ignore_file(self, home: str) -> str:
        """Return the file with the ignore rules that the user's git applies everywhere."""
        return paths.child(home, USUAL_IGNORE_FILE)

    def ignored(self, root: str) -> set[str]:
        """Return the untracked files and whole folders that the user's git is known to ignore."""
        return set()

    def head(self, root: str) -> str | None:
        """Name the commit that is checked out, if there is one."""
        return None

    def files_holding(self, root: str, *words: str) -> list[str] | None:
        """Ask git which files may hold one of `words`, or give None if it cannot be asked."""
        return None

    def history(self, root: str, inquiry: Inquiry) -> History | None:
        """Say what git's history knows, or give None if it cannot be asked about `root`."""
        return None

    def hard_links(self, root: str, file: str) -> list[str]:
        """Return the other paths below `root` that are the same file as `file`."""
        return []

    def is_executable(self, path: str) -> bool:
        return False

    def entry(self, path: str) -> Entry | None:
        """Return what is at `path` itself: a link counts as a link, even a dangling one."""
        if path not in self._entries:
            folder = self.resolve(paths.parent(path))
            self._entries[path] = self._find(folder, paths.name(path))[1] if folder else None
        return self._entries[path]

    def spelled(self, path: str) -> str:
        """Give `path` in the letter case that it has in the tree. No link is replaced."""
        if not self.ignores_case or "/" not in path or (above := paths.parent(path)) == path:
            return path
        if path not in self._spelled:
            folder, name = self.resolve(above), paths.name(path)
            name = self._find(folder, name)[0] if folder and name not in _NOT_NAMES else name
            self._spelled[path] = paths.child(self.spelled(above), name)
        return self._spelled[path]

    def resolve(self, path: str) -> str | None:
        """`path` with every link followed, or None if it is missing, dangles or loops."""
        return (self._located.get(path) or self._locate(path))[0] or None

    def kind(self, path: str) -> Entry | None:
        """Return what `path` leads to, links followed."""
        real, entry = self._located.get(path) or self._locate(path)
        return entry if real else None

    def exists(self, path: str) -> bool:
        return (self._located.get(path) or self._locate(path)) is not _NOWHERE

    def is_file(self, path: str) -> bool:
        return (self._located.get(path) or self._locate(path))[1] is FILE

    def is_folder(self, path: str) -> bool:
        return (self._located.get(path) or self._locate(path))[1] is FOLDER

    def is_link(self, path: str) -> bool:
        return self.entry(path) is LINK

    def listing(self, folder: str) -> Mapping[str, Entry]:
        """List a folder's entries, unsorted. Anything that is not a folder has none."""
        real, entry = self._located.get(folder) or self._locate(folder)
        if entry is not FOLDER:
            return {}
        if real not in self._listings:
            self._listings[real] = self.raw_listing(real)
        return self._listings[real]

    def links_in(self, folder: str) -> list[str]:
        """List the paths of a folder's entries that are symlinks."""
        if LINK not in (listing := self.listing(folder)).values():
            return []
        return [paths.child(folder, name) for name, entry in listing.items() if entry is LINK]

    def spellings(self, folder: str, name: str) -> list[str]:
        """List the paths in `folder` with this name in any letter case.

        Unlike a look through the listing, the answer does not depend on the folder's other files.
        """
        if (folder, name) not in self._spellings:
            real, entry = self._located.get(folder) or self._locate(folder)
            names = self.raw_spellings(real, name.lower()) if entry is FOLDER else ()
            self._spellings[folder, name] = [paths.child(folder, one) for one in names]
        return self._spellings[folder, name]

    def read(self, path: str) -> bytes:
        """Return the first READ_LIMIT bytes of a file. Raises OSError."""
        return self.raw_bytes(self._regular_file(path))

    def size(self, path: str) -> int:
        return self.raw_size(self._regular_file(path))

    def text(self, path: str) -> str | None:
        """Read a file as lossy UTF-8, byte order mark and all, or return None if unreadable."""
        if path in self.texts:
            return self.texts[path]
        if not self.is_file(path):
            return None
        try:
            data = self.read(path)
        except OSError:
            return None
        text = data.decode("utf-8", "replace")
        if len(data) < READ_LIMIT:
            self.texts[path] = text
        return text

    def landing_place(self, path: str) -> str:
        """Say where a write to `path` would land. Linked folders are followed, files are not."""
        if path not in self._landings:
            existing = paths.parent(path)
            while (found := self._located.get(existing) or self._locate(existing))[1] is not FOLDER:
                existing = paths.parent(existing)
            real = found[0]
            below = path if real == existing else paths.child(real, paths.relative(path, existing))
            self._landings[path] = self.spelled(below)
        return self._landings[path]

    def find_up(self, folder: str, markers: Collection[str] = (".git",)) -> str | None:
        """Return the nearest folder at or above `folder` that holds one of `markers`."""
        for above in paths.upward(folder):
            for marker in markers:
                if self.exists(paths.join(above, marker)):
                    return above
        return None

    def walk(
        self,
        folder: str,
        *,
        depth: int = MAX_WALK_DEPTH,
        hidden: bool = True,
        links: bool = True,
        order: Callable[[str], Any] | None = None,
    ) -> Iterator[str]:
        """Yield every path but the folders, depth first, in at most `depth` folders below `folder`.

        `hidden` includes names that start with a dot, `links` enters linked folders unless they
        loop, and `order` is a sort key for the names in a folder.
        """
        if not self.is_folder(folder):
            return iter(())
        folders_left = MAX_WALK_FOLDERS  # links can make a small tree endless in effect

        def visit(current: str, inside: tuple[str | None, ...]) -> Iterator[str]:
            nonlocal folders_left
            folders_left -= 1
            listing = self.listing(current)
            for name in sorted(listing, key=order) if order else listing:
                if not hidden and name.startswith("."):
                    continue
                path, entry = paths.child(current, name), listing[name]
                if entry is FILE or not self.is_folder(path):
                    yield path
                elif len(inside) <= depth and folders_left > 0 and (links or entry is FOLDER):
                    real = self.resolve(path)
                    if real not in inside:
                        yield from visit(path, (*inside, real))

        return visit(folder, (self.resolve(folder),))

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Work out something about this tree once, however many traces ask for it."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        result: T = self._remembered[key]
        return result

    def forget(self) -> None:
        """Free the memory of all that the tree has seen. It can be used as before."""
        for cache in (self._listings, self._entries, self._folded_names, self._located):
            cache.clear()
        self._landings.clear()
        self._spellings.clear()
        self._spelled.clear()
        self.texts.clear()
        self.forget_work()

    def forget_work(self) -> None:
        """Free the memory of what has been worked out from the files, and keep their texts."""
        self._remembered.clear()

    def _regular_file(self, path: str) -> str:
        real, entry = self._located.get(path) or self._locate(path)
        if entry is FILE:
            return real
        if not real:
            dangling = "it is a symlink that dangles or loops"
            raise OSError(errno.ENOENT, dangling if self.is_link(path) else "it does not exist")
        if entry is FOLDER:
            raise OSError(errno.EISDIR, "it is a folder")
        raise OSError(errno.EINVAL, "it is a pipe, socket or device")

    def _find(self, real_folder: str, name: str) -> tuple[str, Entry | None]:
        """Return the name under which the folder has `name`, and what is there."""
        entry = self._entry_in(real_folder, name)
        if entry is None and self.ignores_case:
            for other in sorted(self.raw_spellings(real_folder, name.lower())):
                self.has_respelled = True
                return other, self._entry_in(real_folder, other)
        return name, entry

    def _entry_in(self, real_folder: str, name: str) -> Entry | None:
        known = self._listings.get(real_folder)
        if known and name in known:
            return known[name]
        # A name missing from the listing may still exist, on a disk that ignores letter case.
        if (
            known
            and name.isascii()
            and "~" not in name
            and name.strip(".")
            and name.lower() not in self._folded(real_folder)
        ):
            return None
        return self.raw_entry(paths.child(real_folder, name))

    def _folded(self, real_folder: str) -> str:
        if real_folder not in self._folded_names:
            self._folded_names[real_folder] = "/".join(self._listings[real_folder]).lower()
        return self._folded_names[real_folder]

    def _locate(self, path: str) -> _Location:
        """Work out where `path` leads, from the nearest folder above it that is located."""
        if (above := paths.parent(path)) in self._located and above != path:
            self._located[path] = self._step(self._located[above], path.rpartition("/")[2])
            return self._located[path]
        unknown = []
        while (found := self._located.get(path)) is None:
            if (above := paths.parent(path)) == path:
                self._located[path] = path, FOLDER
            else:
                unknown.append(path)
                path = above
        for below in reversed(unknown):
            found = self._located[below] = self._step(found, below.rpartition("/")[2])
        return found

    def _step(self, start: _Location, name: str) -> _Location:
        """Go one name down. Nearly every step meets no link, and needs no more than this."""
        folder, kind = start
        if kind is not FOLDER:
            return _NOWHERE
        if name in _NOT_NAMES or (entry := self._entry_in(folder, name)) is LINK:
            return self._follow(start, [name])
        if entry is None:
            return self._follow(start, [name]) if self.ignores_case else _NOWHERE
        return paths.child(folder, name), entry

    def _follow(self, start: _Location, names: list[str]) -> _Location:
        """Walk from `start` as the kernel does, taking names off the end of the list."""
        (path, entry), hops = start, 0
        while names:
            name = names.pop()
            if entry is not FOLDER:
                return _NOWHERE
            if name in _NOT_NAMES:
                path = paths.parent(path) if name == ".." else path
                continue
            name, found = self._find(path, name)
            if found is None or hops > MAX_LINK_HOPS:
                return _NOWHERE
            if found is not LINK:
                path, entry = paths.child(path, name), found
                continue
            hops, target = hops + 1, self.raw_target(paths.child(path, name))
            if paths.is_absolute(target):
                path = paths.upward(target)[-1]
                target = target[len(path) :]
            names += reversed(target.split("/"))
        return path, entry
