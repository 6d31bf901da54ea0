"""The ways in which a colleague's checkout can differ from this one."""

import os
from collections.abc import Collection, Iterable, Mapping

from msgspec import Struct

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.model import Kind
from whyload.spec.harness import Harness, is_private_name
from whyload.spec.outline import Outline
from whyload.tree import Entry, OverlayTree, Tree

_PERSONAL_TEXT = "One person's own notes.\n"


class Checkout(Struct, frozen=True, kw_only=True):
    is_clone: bool = False  # the files that git ignores are absent
    has_symlinks: bool = True
    personal_file: str | None = None  # one that is at its root, such as CLAUDE.local.md

    def __str__(self) -> str:
        if self.personal_file:
            return f"in a clone that has a personal {self.personal_file}"
        if not self.has_symlinks:
            return "in a clone without symlinks"
        return "in a fresh clone" if self.is_clone else "in this checkout"

    def of(self, workspace: Workspace, ignored: Collection[str] = ()) -> Workspace:
        """Return `workspace` as this checkout has it. A clone lacks the paths in `ignored`."""
        changes: dict[str, str | None] = dict.fromkeys(ignored if self.is_clone else ())
        if self.personal_file:
            changes[paths.child(workspace.env.root, self.personal_file)] = _PERSONAL_TEXT
        tree = OverlayTree(workspace.tree, changes) if changes else workspace.tree
        tree = tree if self.has_symlinks else _WithoutSymlinks(tree)
        return workspace if tree is workspace.tree else workspace.over(tree)


HERE = Checkout()
CLONE = Checkout(is_clone=True)
WITHOUT_SYMLINKS = Checkout(is_clone=True, has_symlinks=False)


def instructions_above(workspace: Workspace, harnesses: Iterable[Harness]) -> set[str]:
    """Find the instruction files in the folders above the project, which only this machine has."""
    places = (place for harness in harnesses for place in harness.places)
    names = {place.pattern for place in places if place.kind is Kind.INSTRUCTION}
    folders = paths.upward(workspace.env.root)[1:]
    return set(filter(workspace.tree.entry, (paths.child(at, n) for at in folders for n in names)))


def personal_files(harness: Harness | Outline) -> list[str]:
    """List the instruction files that each user of `harness` may keep for themselves."""
    names = (place.pattern for place in harness.places if place.kind is Kind.INSTRUCTION)
    return [name for name in names if is_private_name(name)]


def with_personal_notes(harness: Harness) -> list[Checkout]:
    """Leave out override files, since whoever keeps one has asked not to get the team's."""
    names = personal_files(harness)
    return [Checkout(personal_file=name) for name in names if ".override." not in name]


class _WithoutSymlinks(Tree):
    """`base` under git's core.symlinks=false, where a link is a file that names its target."""

    def __init__(self, base: Tree) -> None:
        super().__init__()
        self._base = base

    def raw_entry(self, path: str) -> Entry | None:
        entry = self._base.raw_entry(path)
        return Entry.FILE if entry is Entry.LINK else entry

    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        listing = self._base.raw_listing(folder).items()
        return {name: Entry.FILE if entry is Entry.LINK else entry for name, entry in listing}

    def raw_target(self, link: str) -> str:
        return self._base.raw_target(link)

    def raw_bytes(self, file: str) -> bytes:
        is_link = self._base.raw_entry(file) is Entry.LINK
        return os.fsencode(self._base.raw_target(file)) if is_link else self._base.raw_bytes(file)

    def raw_size(self, file: str) -> int:
        is_link = self._base.raw_entry(file) is Entry.LINK
        return len(self.raw_bytes(file)) if is_link else self._base.raw_size(file)
