"""What an import that names no file was probably meant to bring."""

from fnmatch import fnmatchcase

from msgspec import Struct

from whyload import paths
from whyload.tree import Tree

_MAX_WORDS, _MAX_FILES = 5, 100
_LOAD_BY_THEMSELVES = ("GEMINI.md", "AGENTS.md")


class Slip(Struct, frozen=True):
    meant: list[str]
    reason: str
    fix: str


def find_slip(tree: Tree, folder: str, written: str, rest_of_line: str) -> Slip | None:
    words = rest_of_line.split(None, _MAX_WORDS)[:_MAX_WORDS]
    for count in range(1, len(words) + 1):
        whole = " ".join([written, *words[:count]]).replace("\\ ", " ")
        if tree.is_file(meant := paths.join(folder, whole)):
            return Slip([meant], "a path ends at the first space", "rename it without spaces")
    forward = written.replace("\\", "/")
    if tree.is_file(meant := paths.join(folder, forward)):
        return Slip([meant], "a backslash separates folders on Windows only", f"write @{forward}")
    parent, name = paths.parent(meant), paths.name(meant)
    if "." in name and (alike := _files(tree, parent, name.lower(), is_pattern=False)):
        fix = f"write the name as {paths.name(alike[0])}"
        return Slip(alike[:1], "letter case counts on this file system", fix)
    if "*" in name and (matching := _files(tree, parent, name.lower(), is_pattern=True)):
        return Slip(matching, "patterns are not expanded", "import each file by name")
    if "/" in written and (inside := _files(tree, meant, "*.md", is_pattern=True)):
        return Slip(inside, "it is a folder", "import each file by name")
    return None


def _files(tree: Tree, folder: str, wanted: str, *, is_pattern: bool) -> list[str]:
    names = [
        name
        for name in tree.listing(folder)
        if (fnmatchcase(name.lower(), wanted) if is_pattern else name.lower() == wanted)
        # The fate of a context file is not settled by a pattern that happens to cover it.
        and not (is_pattern and name in _LOAD_BY_THEMSELVES)
    ]
    files = (paths.child(folder, name) for name in sorted(names)[:_MAX_FILES])
    return list(filter(tree.is_file, files))
