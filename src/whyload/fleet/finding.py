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
        repositories = list(_repositories(tree, top, MAX_DEPTH))
        for folder in (*repositories, *_exports(tree, top, repositories)):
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


def _exports(tree: Tree, top: str, repositories: list[str]) -> list[str]:
    """Find the projects without git: the named folder or those in it, with context at their top."""
    if top in repositories:
        return []
    holders = {folder for repository in repositories for folder in paths.upward(repository, top)}
    classifier = Classifier(outlines())

    def is_project(folder: str) -> bool:
        names = () if folder in holders else tree.listing(folder)
        return any(
            name in classifier.dot_folders or classifier.may_be_context(name) for name in names
        )

    return [top] if is_project(top) else list(filter(is_project, _folders_in(tree, top)))


def _folders_in(tree: Tree, folder: str) -> Iterator[str]:
    names = sorted(name for name in tree.listing(folder) if not name.startswith("."))
    inside = (paths.child(folder, name) for name in names if name not in VENDORED_FOLDERS)
    return filter(tree.is_folder, inside)
