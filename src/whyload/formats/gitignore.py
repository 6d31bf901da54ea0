"""Whether git ignores a file."""

from collections.abc import Collection
from contextlib import suppress
from functools import cache, partial

from whyload import paths
from whyload.errors import LimitError
from whyload.globs import IgnoreLine, verdict
from whyload.tree import Tree
from whyload.tree.base import USUAL_IGNORE_FILE

_Sources = list[tuple[str, str]]  # each ignore file that has rules, after the folder that it is for


def ignored_among(
    tree: Tree, root: str, files: Collection[str], home: str | None = None
) -> set[str]:
    """Return those of `files` that git ignores, or would ignore if they existed.

    Git itself answers for a repository on disk, so every source of rules counts and a tracked file
    is never ignored. In any other tree the ignore files are parsed. Links are not followed.
    """
    by_repository: dict[str, list[str]] = {}
    repository_of = cache(partial(_repository_of, tree, root))
    for file in files:
        if file != root and paths.is_within(file, root):
            by_repository.setdefault(repository_of(paths.parent(file)), []).append(file)
    ignored: set[str] = set()
    for top, inside in by_repository.items():
        if top != root and ignored_among(tree, root, [top], home):
            ignored.update(inside)
        elif (answer := tree.ask_git_ignores(top, inside)) is not None:
            ignored |= answer
        else:
            users_file = home and tree.users_ignore_file(home)
            ignored.update(file for file in inside if _is_covered(tree, top, file, users_file))
    return ignored


def _repository_of(tree: Tree, root: str, inside: str) -> str:
    """A submodule or a nested clone has rules and an index of its own."""
    folders = filter(tree.is_folder, paths.upward(inside, root))
    return next((folder for folder in folders if tree.entry(paths.child(folder, ".git"))), root)


def is_ignored(tree: Tree, root: str, path: str, home: str | None = None) -> bool:
    """Parse the ignore files, as some harnesses do, and say whether they cover `path`.

    It makes no difference that the path is tracked. With `home`, the user's own file counts too.
    """
    return _is_covered(tree, root, path, home and paths.child(home, USUAL_IGNORE_FILE))


def _is_covered(tree: Tree, root: str, path: str, users_file: str | None) -> bool:
    if not paths.is_within(path, root) or path == root:
        return False
    sources = _sources_in(tree, root, paths.parent(path), users_file)
    if not sources:
        return sources is None
    return _is_excluded(tree, sources, path, tree.is_folder(path))


def _sources_in(tree: Tree, root: str, folder: str, users_file: str | None) -> _Sources | None:
    """List the ignore files that bear on a folder's entries, or None if it is ignored itself."""
    known: dict[str, _Sources | None] = tree.remember(("ignore sources", root, users_file), dict)
    sources: _Sources | None = [(root, users_file)] if users_file else []
    for current in [folder] if folder in known else paths.downward(root, folder):
        if current not in known:
            known[current] = None if sources is None else _entered(tree, root, current, sources)
        sources = known[current]
    return sources


def _entered(tree: Tree, root: str, folder: str, above: _Sources) -> _Sources | None:
    if folder != root and _is_excluded(tree, above, folder, is_folder=True):
        return None
    if folder != root and not tree.is_folder(folder):
        return above
    names = (".git/info/exclude", ".gitignore") if folder == root else (".gitignore",)
    own = [(folder, paths.child(folder, name)) for name in names]
    return [(base, file) for base, file in (*above, *own) if _lines(tree, file)]


def _is_excluded(tree: Tree, sources: _Sources, path: str, is_folder: bool) -> bool:
    for base, file in reversed(sources):
        said = verdict(_lines(tree, file), paths.relative(path, base), is_folder)
        if said is not None:
            return said
    return False


def _lines(tree: Tree, file: str) -> list[IgnoreLine]:
    def parse() -> list[IgnoreLine]:
        lines = []
        for line in (tree.text(file) or "").removeprefix("\ufeff").splitlines():
            if line.strip() and not line.startswith("#"):
                with suppress(LimitError):
                    lines.append(IgnoreLine(line))
        return lines

    return tree.remember(("gitignore", file), parse)
