"""Find the checkouts in the folders that the user names."""

from collections.abc import Iterable, Iterator

from whyload import paths
from whyload.engine.classify import Classifier
from whyload.engine.survey import VENDORED_FOLDERS
from whyload.harnesses import outlines
from whyload.tree import DiskTree, Tree

MAX_DEPTH = 4  # in folders below a named one, which leaves room for HOST/GROUP/SUBGROUP/NAME


def checkouts_in(folders: Iterable[str]) -> dict[str, str]:
    """Map each checkout's real path to its path as the user would type it."""
    found: dict[str, str] = {}
    for written in folders:
        tree, top = DiskTree(), paths.from_native(written)
        for folder in list(_repositories(tree, top, MAX_DEPTH)) or _exports(tree, top):
            inner = paths.relative(folder, top)
            shown = paths.child(written, inner).removeprefix("./") if inner else written
            found.setdefault(tree.resolve(folder) or folder, shown.rstrip("/") or "/")
    return found


def is_bare(tree: Tree, folder: str) -> bool:
    return {"HEAD", "objects", "refs"} <= tree.listing(folder).keys()


def _repositories(tree: Tree, folder: str, depth: int) -> Iterator[str]:
    """A repository's submodules and nested clones are part of it."""
    if tree.entry(paths.child(folder, ".git")) or is_bare(tree, folder):
        yield folder
    elif depth:
        for inner in _folders_in(tree, folder):
            yield from _repositories(tree, inner, depth - 1)


def _exports(tree: Tree, top: str) -> list[str]:
    """Without git, a project is the named folder or one in it, if it has context at its top."""
    classifier = Classifier(outlines())

    def has_context(folder: str) -> bool:
        names = tree.listing(folder)
        return any(
            name in classifier.dot_folders or classifier.may_be_context(name) for name in names
        )

    return [top] if has_context(top) else list(filter(has_context, _folders_in(tree, top)))


def _folders_in(tree: Tree, folder: str) -> Iterator[str]:
    names = sorted(name for name in tree.listing(folder) if not name.startswith("."))
    inside = (paths.child(folder, name) for name in names if name not in VENDORED_FOLDERS)
    return filter(tree.is_folder, inside)
