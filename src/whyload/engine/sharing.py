"""The project as a colleague has it: a fresh clone, after its packages are installed."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from whyload import paths
from whyload.engine.survey import VENDORED_FOLDERS
from whyload.errors import ParseError
from whyload.formats.frontmatter import BOM
from whyload.formats.settings import Table, parse_toml
from whyload.tree import Entry, Tree
from whyload.tree.views import ViewTree

MANIFEST, LOCK, SKILLS_LOCK = "apm.yml", "whyload.lock", "skills-lock.json"
_BLOCK_NAME = "whyload"


class SharedTree(ViewTree):
    """`base` without the files that git ignores in the repository at `root`.

    What an install puts back stays, since a team may ignore it and install in every clone. That is
    the files and blocks in whyload.lock, and dependency folders such as node_modules. Those folders
    list as empty, so that only a shared file that names a path in one finds it.
    """

    def __init__(self, base: Tree, root: str, cwd: str) -> None:
        super().__init__(base)
        self._root, self._cwd = root, cwd
        self.whole = base

    def raw_entry(self, path: str) -> Entry | None:
        entry = self._base.raw_entry(path)
        return None if entry is None or self._hides(path) else entry

    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        ignored = self._ignored_around(folder)
        if ignored == folder and _holds_dependencies(folder):
            return {}
        listing = self._base.raw_listing(folder)
        if not ignored and folder not in self._folders_with_ignored:
            return listing
        return {n: e for n, e in listing.items() if not self._hides(paths.child(folder, n))}

    def raw_spellings(self, folder: str, lowered: str) -> list[str]:
        names = self._base.raw_spellings(folder, lowered)
        if not names or (self._ignored_around(folder) == folder and _holds_dependencies(folder)):
            return []
        return [name for name in names if not self._hides(paths.child(folder, name))]

    def raw_bytes(self, file: str) -> bytes:
        block = self._block_alone(file)
        return self._base.raw_bytes(file) if block is None else block

    def raw_size(self, file: str) -> int:
        block = self._block_alone(file)
        return self._base.raw_size(file) if block is None else len(block)

    def _hides(self, path: str) -> bool:
        ignored = self._ignored_around(path)
        return bool(ignored) and not (_holds_dependencies(ignored) or path in self._installed)

    def _ignored_around(self, path: str) -> str:
        """Return the outermost ignored path that is `path` or holds it, or an empty string."""
        if self._ignored_names.isdisjoint(path.split("/")) or not paths.is_within(path, self._root):
            return ""
        return next(filter(self._ignored.__contains__, paths.downward(self._root, path)), "")

    @cached_property
    def _ignored(self) -> set[str]:
        """Someone who launches in an ignored folder means to ask about that folder."""
        return self._base.ignored(self._root).difference(paths.upward(self._cwd))

    @cached_property
    def _ignored_names(self) -> set[str]:
        """Few paths hold one of these, which spares the others a look at each folder above them."""
        return set(map(paths.name, self._ignored))

    @cached_property
    def _folders_with_ignored(self) -> set[str]:
        return set(map(paths.parent, self._ignored))

    @cached_property
    def _locks(self) -> dict[str, Table]:
        """Read the team's locks, by folder. One that is ignored with its manifest is personal."""
        locks: dict[str, Table] = {}
        for folder in paths.upward(self._cwd, self._root):
            files = [paths.child(folder, name) for name in (MANIFEST, LOCK)]
            is_shared = any(self._base.entry(f) and not self._ignored_around(f) for f in files)
            if is_shared and (text := self._base.text(files[1])) is not None:
                locks[folder] = {}
                with suppress(ParseError):
                    locks[folder] = parse_toml(text.lstrip(BOM))
        return locks

    @cached_property
    def _installed(self) -> set[str]:
        """List what an install writes, and the folders on the way to it."""
        written = [
            self._base.landing_place(paths.join(folder, name))
            for folder, lock in self._locks.items()
            for name in (LOCK, *_owned_files(lock))
        ]
        return {above for path in (*written, *self._hosts) for above in paths.upward(path)}

    @cached_property
    def _hosts(self) -> set[str]:
        return {paths.join(at, name) for at, lock in self._locks.items() for name in _hosts(lock)}

    def _block_alone(self, file: str) -> bytes | None:
        """In an ignored file with a managed block, the text around the block is personal."""
        if not self._ignored_around(file) or file not in self._hosts:
            return None
        from whyload.formats import blocks

        text = self._base.text(file) or ""
        with suppress(ParseError):
            if found := blocks.find(text, _BLOCK_NAME):
                return text[found.start : found.end].encode()
        return b""


def _holds_dependencies(folder: str) -> bool:
    return paths.name(folder) in VENDORED_FOLDERS


# `packages.lock` validates the lock, and reports a malformed one. These two only skip bad parts.


def _owned_files(lock: Table) -> list[str]:
    owners = lock.get("files")
    tables = owners.values() if isinstance(owners, dict) else ()
    return [name for files in tables if isinstance(files, dict) for name in files]


def _hosts(lock: Table) -> list[str]:
    spots = lock.get("blocks")
    tables = [spot for spot in spots if isinstance(spot, dict)] if isinstance(spots, list) else []
    return [str(spot.get("file")) for spot in tables if not spot.get("keys")]
