"""Trees that change or hide part of another tree."""

from collections.abc import Collection, Mapping

from whyload import paths
from whyload.tree.base import Entry, Tree
from whyload.tree.memory import Link, MemoryTree
from whyload.tree.past import History, Inquiry


class ViewTree(Tree):
    """A tree that passes every question on to `base`. A subclass changes some of the answers."""

    def __init__(self, base: Tree) -> None:
        super().__init__()
        self._base, self.ignores_case = base, base.ignores_case

    def raw_entry(self, path: str) -> Entry | None:
        return self._base.raw_entry(path)

    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        return self._base.raw_listing(folder)

    def raw_target(self, link: str) -> str:
        return self._base.raw_target(link)

    def raw_bytes(self, file: str) -> bytes:
        return self._base.raw_bytes(file)

    def raw_size(self, file: str) -> int:
        return self._base.raw_size(file)

    def hard_links(self, root: str, file: str) -> list[str]:
        return self._base.hard_links(root, file)

    def is_executable(self, path: str) -> bool:
        return self.is_file(path) and self._base.is_executable(path)

    def ask_git_ignores(self, root: str, files: Collection[str]) -> set[str] | None:
        return self._base.ask_git_ignores(root, files)

    def ignored(self, root: str) -> set[str]:
        return self._base.ignored(root)

    def head(self, root: str) -> str | None:
        return self._base.head(root)

    def files_holding(self, root: str, *words: str) -> list[str] | None:
        return self._base.files_holding(root, *words)

    def history(self, root: str, inquiry: Inquiry) -> History | None:
        return self._base.history(root, inquiry)


class MaskedTree(ViewTree):
    """`base` without the contents of the folder `hidden`, but for `kept` and the way to it."""

    def __init__(self, base: Tree, hidden: str, kept: str) -> None:
        super().__init__(base)
        self._hidden, self._kept = hidden, kept

    def _hides(self, path: str) -> bool:
        if path == self._hidden or not paths.is_within(path, self._hidden):
            return False
        return not (paths.is_within(path, self._kept) or paths.is_within(self._kept, path))

    def raw_entry(self, path: str) -> Entry | None:
        entry = self._base.raw_entry(path)
        return None if entry is None or self._hides(path) else entry

    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        listing = self._base.raw_listing(folder)
        if paths.is_within(folder, self._kept):
            return listing
        return {n: e for n, e in listing.items() if not self._hides(paths.child(folder, n))}

    def raw_spellings(self, folder: str, lowered: str) -> list[str]:
        names = self._base.raw_spellings(folder, lowered)
        return names and [name for name in names if not self._hides(paths.child(folder, name))]


def landing_without(links: Collection[str], tree: Tree, path: str) -> str:
    """Say where a write to `path` would land once these `links` of `tree` are deleted."""
    for above in reversed(paths.upward(paths.parent(path))) if links else ():
        if tree.is_link(above) and (link := tree.landing_place(above)) in links:
            return paths.child(link, paths.relative(path, above))
    return tree.landing_place(path)


class OverlayTree(ViewTree):
    """`base` as it would be after `changes`, by absolute path. None deletes a path."""

    def __init__(self, base: Tree, changes: Mapping[str, str | bytes | Link | None]) -> None:
        super().__init__(base)
        self._deleted = {base.landing_place(p) for p, c in changes.items() if c is None}
        written = {path: content for path, content in changes.items() if content is not None}
        folders = set(map(paths.parent, written)) if self._deleted else ()
        above = {up for folder in folders for up in paths.upward(folder)}
        links = set(filter(base.is_link, self._deleted & above))  # that give way to folders
        self._written = MemoryTree({landing_without(links, base, p): c for p, c in written.items()})

    def _holder(self, path: str) -> Tree:
        return self._written if self._written.raw_entry(path) else self._base

    def _is_deleted(self, path: str) -> bool:
        return bool(self._deleted) and not self._deleted.isdisjoint(paths.upward(path))

    def raw_entry(self, path: str) -> Entry | None:
        written = self._written.raw_entry(path)
        return written or (None if self._is_deleted(path) else self._base.raw_entry(path))

    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        kept = {} if self._is_deleted(folder) else self._base.raw_listing(folder)
        kept = {n: e for n, e in kept.items() if paths.child(folder, n) not in self._deleted}
        return {**kept, **self._written.raw_listing(folder)}

    def raw_spellings(self, folder: str, lowered: str) -> list[str]:
        names = self._base.raw_spellings(folder, lowered)
        kept = [name for name in names if not self._is_deleted(paths.child(folder, name))]
        return list(dict.fromkeys([*kept, *self._written.raw_spellings(folder, lowered)]))

    def raw_target(self, link: str) -> str:
        return self._holder(link).raw_target(link)

    def raw_bytes(self, file: str) -> bytes:
        return self._holder(file).raw_bytes(file)

    def raw_size(self, file: str) -> int:
        return self._holder(file).raw_size(file)

    def hard_links(self, root: str, file: str) -> list[str]:
        return self._base.hard_links(root, file) if self.entry(file) is Entry.FILE else []

    def is_executable(self, path: str) -> bool:
        """A write can give the permission, and never takes it away."""
        real = self.resolve(path)
        return real is not None and any(t.is_executable(real) for t in (self._written, self._base))
