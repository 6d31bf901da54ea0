"""Whether git ignores a file, worked out from any tree."""

from contextlib import suppress

from whyload import paths
from whyload.errors import LimitError
from whyload.formats.globs import IgnoreLine, levels, verdict
from whyload.tree import Tree


def is_ignored(tree: Tree, root: str, path: str, home: str | None = None) -> bool:
    """Whether ignore files cover `path`, tracked or not. With `home`, the user's own counts too."""
    if not paths.is_within(path, root) or path == root:
        return False
    sources = [(root, paths.child(home, ".config/git/ignore"))] if home else []
    sources.append((root, paths.child(root, ".git/info/exclude")))
    for relative, is_folder in levels(paths.relative(path, root)):
        current = paths.child(root, relative)
        folder = paths.parent(current)
        sources.append((folder, paths.child(folder, ".gitignore")))
        if _is_excluded(tree, sources, current, is_folder or tree.is_folder(current)):
            return True
    return False


def _is_excluded(tree: Tree, sources: list[tuple[str, str]], path: str, is_folder: bool) -> bool:
    for base, file in reversed(sources):
        if lines := _lines(tree, file):
            said = verdict(lines, paths.relative(path, base), is_folder)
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
