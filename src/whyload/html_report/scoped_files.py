"""Every file in a scope. Where that is safe, one file stands for its type in its folder."""

from collections import defaultdict
from itertools import groupby

from whyload import paths
from whyload.engine.file_index import FileIndex
from whyload.model import Scope
from whyload.regexes import regex

# In any dialect, `*.ext` sees nothing of a name before its first dot, and `folder/**` at
# most a name with no dot.
_BLIND_TO_STEMS = regex(r"(?:(?:\*\*|\.?[\w-]+)/)*(?:\*\.(?:[\w.]+|\{[\w.,]+\})|[\w-]+/\*\*)")


class ScopedFiles:
    def __init__(self, index: FileIndex) -> None:
        self._index, self.files = index, index.files
        self.by_folder = {at: list(inside) for at, inside in groupby(self.files, paths.parent)}
        self._matches: dict[Scope, list[str]] = {}
        alike: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for file in index.files:
            folder, _, name = file.rpartition("/")
            stem, dot, suffixes = name.partition(".")
            alike[(folder, suffixes) if stem and dot else (file,)].append(file)
        self._stood_for = {files[0]: files for files in alike.values()}
        self._samples = FileIndex.of_files(self._stood_for)

    def of(self, scope: Scope) -> list[str]:
        if scope not in self._matches:
            self._matches[scope] = self._match(scope)
        return self._matches[scope]

    def _match(self, scope: Scope) -> list[str]:
        if not all(map(_BLIND_TO_STEMS.fullmatch, scope.patterns)):
            return list(self._index.in_scope(scope))
        return [file for one in self._samples.in_scope(scope) for file in self._stood_for[one]]
