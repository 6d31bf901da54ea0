"""The project's files, for turning what a text names into globs that match here."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from whyload import paths
from whyload.engine.file_index import FileIndex
from whyload.errors import LimitError
from whyload.globs import glob_matcher
from whyload.regexes import regex
from whyload.tree import Tree

# By the word for it in a heading.
LANGUAGES = {
    "python": ("py", "pyi"),
    "typescript": ("ts", "tsx", "mts", "cts"),
    "javascript": ("js", "jsx", "mjs", "cjs"),
    "react": ("tsx", "jsx"),
    "go": ("go",),
    "golang": ("go",),
    "rust": ("rs",),
    "ruby": ("rb",),
    "kotlin": ("kt", "kts"),
    "c#": ("cs",),
    "c++": ("cpp", "cc", "cxx", "hpp", "h"),
    "elixir": ("ex", "exs"),
    "shell": ("sh", "bash"),
    "bash": ("sh", "bash"),
    "powershell": ("ps1", "psm1"),
    "terraform": ("tf",),
    "protobuf": ("proto",),
    "css": ("css", "scss", "less"),
    **{name: (name,) for name in ("java", "swift", "php", "scala", "dart", "lua", "vue", "svelte")},
    **{name: (name,) for name in ("sql", "html", "razor", "graphql")},
}
DOCUMENT_TYPES = {"markdown": ("md", "mdx"), "yaml": ("yml", "yaml")}

_SOURCE_SUFFIXES = {"c", *(suffix for suffixes in LANGUAGES.values() for suffix in suffixes)}
_SOURCE_NAME = regex(rf"\.(?:{'|'.join(sorted(_SOURCE_SUFFIXES))})/")
_MAY_BE_TEST = regex("test|Test|spec|e2e")
_TEST_FOLDER = regex(r"(?:^|/)(tests?|__tests__|spec|e2e)/")
_TEST_NAME = regex(r"(?:^|/)(test_)[^/]*(\.\w+)$|([._](?:test|spec)\.\w+|Tests?\.\w+)$")
_PLAIN_PATH = regex(r"[\w.*/@+-]+")
_MOST_TEST_GLOBS = 4
_ENOUGH_TESTS = 0.95


class SourceMap:
    def __init__(self, tree: Tree, root: str, folders: Sequence[str]) -> None:
        """The files of `folders` are listed only if they are needed, and given from `root`."""
        self._tree, self._root, self._folders = tree, root, folders
        self._index = FileIndex.of_folders(tree, folders)
        self._matches: dict[str, list[str]] = {}

    def matching(self, glob: str) -> list[str]:
        if glob not in self._matches:
            likely = map(self._from_root, self._index.likely([glob]))
            try:
                matches = glob_matcher(glob)
                self._matches[glob] = list(filter(matches, likely))
            except LimitError:
                self._matches[glob] = []
        return self._matches[glob]

    def covered(self, globs: Iterable[str]) -> set[str]:
        return {file for glob in globs for file in self.matching(glob)}

    def source_share(self, globs: Iterable[str]) -> float:
        """Estimate the share of tasks by the share of source files that `globs` match."""
        return sum(map(_is_source, self.covered(globs))) / max(1, self._source_count)

    def glob_for(self, written: str, base: str = "") -> str | None:
        """Make a glob of a path or pattern that a file in `base` names, if it matches a file."""
        if not _PLAIN_PATH.fullmatch(written) or ".." in written or not written.strip("./*"):
            return None
        path = written.removeprefix("./").strip("/")
        if "*" in path:
            anywhere = "**/" + re.sub(r"^\*+/", "", path)
            options = [anywhere] if path.startswith("*") else [path, anywhere]
            options = [re.sub(r"/\*$", "/**", option) for option in options]
        elif re.fullmatch(r"\.\w+", path):
            options = [f"{path}/**", f"**/*{path}", path]
        else:
            options = [f"{path}/**", path]
        places = dict.fromkeys([f"{base}/" if base else "", ""])
        globs = (place + option for place in places for option in options)
        return next((glob for glob in globs if self.matching(glob)), None)

    def globs_for_type(self, word: str) -> list[str]:
        suffixes = LANGUAGES.get(word) or DOCUMENT_TYPES.get(word, ())
        return [glob for suffix in suffixes if self.matching(glob := f"**/*.{suffix}")]

    def folder_named(self, name: str) -> str | None:
        """Find the one folder of this name near the top of the project."""
        found = self._shallow_folders.get(name, set())
        return next(iter(found)) if len(found) == 1 else None

    @cached_property
    def test_globs(self) -> list[str]:
        """Find a few globs that match nearly all the tests, if there are such."""
        groups: defaultdict[str, set[str]] = defaultdict(set)
        for file in sorted(filter(_is_source, self._likely_tests())):
            for glob in _test_globs_of(file):
                groups[glob].add(file)
        left = set[str]().union(*groups.values())
        spare, chosen = len(left) * (1 - _ENOUGH_TESTS), list[str]()
        while len(left) > spare and len(chosen) < _MOST_TEST_GLOBS:
            chosen.append(max(groups, key=lambda glob: len(groups[glob] & left)))
            left -= groups[chosen[-1]]
        return chosen if len(left) <= spare else []

    def _from_root(self, path: str) -> str:
        return path[len(self._root.rstrip("/")) + 1 :]

    def _likely_tests(self) -> Iterator[str]:
        """One search of a folder's names rules most folders out."""
        for folder in self._folders:
            prefix, names = self._from_root(paths.child(folder, "")), self._tree.listing(folder)
            if _MAY_BE_TEST.search("/".join((prefix, *names))):
                yield from filter(_MAY_BE_TEST.search, (prefix + name for name in names))

    @cached_property
    def _source_count(self) -> int:
        listings = map(self._tree.listing, self._folders)
        return sum(len(_SOURCE_NAME.findall("/".join((*names, "")))) for names in listings)

    @cached_property
    def _shallow_folders(self) -> dict[str, set[str]]:
        found: defaultdict[str, set[str]] = defaultdict(set)
        for folder in map(self._from_root, self._folders):
            if (
                folder.count("/") < 2
                and not folder.startswith(".")
                and _PLAIN_PATH.fullmatch(folder)
            ):
                found[paths.name(folder).lower()].add(folder)
        return found


def _is_source(file: str) -> bool:
    return file.rpartition(".")[2] in _SOURCE_SUFFIXES


def _test_globs_of(file: str) -> list[str]:
    globs = []
    if folder := _TEST_FOLDER.search(file):
        globs.append(f"{'**/' if folder.start() else ''}{folder[1]}/**")
    if name := _TEST_NAME.search(file):
        globs.append(f"**/*{name[3]}" if name[3] else f"**/{name[1]}*{name[2]}")
    return globs
