"""Find the project files in a scope without testing every file against every pattern."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, groupby

from whyload import paths
from whyload.dialects import certain_parts
from whyload.model import Scope
from whyload.regexes import regex
from whyload.tree import Tree
from whyload.tree.base import FOLDER

# A search lists this many folders at a time, so one that finds a match early lists few.
_BATCH = 256
# Up to this many searches through all the folders' paths cost less than indexing their names.
_FEW_SEARCHES = 50
_ONE_NAME = regex(r"\*\*/[\w.-]+", re.ASCII)


def is_one_name(pattern: str) -> bool:
    """Say whether, in every dialect, it matches only a file or folder of one name, at any depth."""
    return _ONE_NAME.fullmatch(pattern) is not None


class _Haystack:
    """Texts in one string, since one search of it is far quicker than one of each."""

    def __init__(self, texts: Iterable[str]) -> None:
        lowered = [text.lower() for text in texts]
        self._joined = "\n".join(lowered)
        self._starts = array("Q", accumulate((len(text) + 1 for text in lowered), initial=0))

    def holding(self, part: str) -> Iterator[int]:
        """Yield the positions of the texts that hold `part`."""
        position = 0
        while self._joined and (found := self._joined.find(part, position)) >= 0:
            index = bisect_right(self._starts, found) - 1
            yield index
            position = self._starts[index + 1]


class FileIndex:
    """Holds each folder's names as one string: whole paths would take five times the memory."""

    def __init__(self, folders: Sequence[str], names_in: Callable[[int], Iterable[str]]) -> None:
        """`names_in` gives the files of the folder at a position, when they are first needed."""
        self._folders = [paths.child(folder, "") for folder in folders]
        self._names_in = names_in
        self._joined_names: dict[int, str] = {}
        self._batches: dict[int, _Haystack] = {}
        self._batches_with: dict[str, int] = {}  # for each name, a bit for each batch that has it
        self._path_searches = 0

    @classmethod
    def of_files(cls, files: Iterable[str]) -> "FileIndex":
        groups = [(at, [*map(paths.name, inside)]) for at, inside in groupby(files, paths.parent)]
        return cls([folder for folder, _ in groups], lambda index: groups[index][1])

    @classmethod
    def of_folders(cls, tree: Tree, folders: Sequence[str]) -> "FileIndex":
        def names_in(index: int) -> list[str]:
            listing = tree.listing(folders[index])
            return [name for name, entry in listing.items() if entry is not FOLDER]

        return cls(folders, names_in)

    @cached_property
    def files(self) -> list[str]:
        return list(self._files_in(range(len(self._folders))))

    def in_scope(self, scope: Scope) -> Iterator[str]:
        return filter(scope.matches, self.likely(scope.patterns))

    def likely(self, patterns: Iterable[str]) -> Iterator[str]:
        """Yield every file that the patterns match in any dialect, among some that they do not."""
        seen: set[str] = set()
        for pattern in patterns:
            for file in self._likely_for(pattern):
                if file not in seen:
                    seen.add(file)
                    yield file

    def _likely_for(self, pattern: str) -> Iterator[str]:
        if is_one_name(pattern):
            name = paths.name(pattern).lower()
            files = self._files_in(self._holding_in_path_or_names(name, is_whole_name=True))
            return (file for file in files if f"/{name}/" in f"{file.lower()}/")
        parts = certain_parts(pattern)
        folder = max((part[: part.rfind("/") + 1] for part in parts), key=len)
        if folder in ("", "/"):
            telling = max((part.strip("/") for part in parts), key=len)
            folders = self._holding_in_path_or_names(telling, is_whole_name=False)
        else:
            telling, folders = parts[-1].strip("/"), self._holding_in_path(folder)
        return (file for file in self._files_in(folders) if telling in file.lower())

    def _holding_in_path_or_names(self, part: str, *, is_whole_name: bool) -> Iterator[int]:
        for number, start in enumerate(range(0, len(self._folders), _BATCH)):
            batch = self._batches.get(number) or self._list_batch(number, start)
            if not is_whole_name or self._batches_with.get(part, 0) >> number & 1:
                yield from map(start.__add__, batch.holding(part))

    def _list_batch(self, number: int, start: int) -> _Haystack:
        folders = enumerate(self._folders[start : start + _BATCH], start)
        texts = [path + self._names(index) for index, path in folders]
        known, bit = self._batches_with, 1 << number
        for name in set("/".join(texts).lower().split("/")):
            known[name] = known.get(name, 0) | bit
        self._batches[number] = _Haystack(texts)
        return self._batches[number]

    def _holding_in_path(self, part: str) -> Iterator[int]:
        """A name with a slash on each side is whole, so it can be looked up."""
        self._path_searches += 1
        if self._path_searches <= _FEW_SEARCHES or not (names := part.split("/")[1:-1]):
            return self._paths.holding(part)
        fewest = min((self._folders_named.get(name, []) for name in names), key=len)
        return (index for index in fewest if part in self._folders[index].lower())

    @cached_property
    def _paths(self) -> _Haystack:
        return _Haystack(self._folders)

    @cached_property
    def _folders_named(self) -> dict[str, list[int]]:
        """For each name, the folders that have it in their path."""
        found: dict[str, list[int]] = {}
        for index, folder in enumerate(self._folders):
            for name in set(folder.lower().split("/")):
                found.setdefault(name, []).append(index)
        return found

    def _names(self, index: int) -> str:
        """Join a folder's names with slashes, which no name can hold."""
        if index not in self._joined_names:
            self._joined_names[index] = "/".join(self._names_in(index))
        return self._joined_names[index]

    def _files_in(self, folders: Iterable[int]) -> Iterator[str]:
        for index in folders:
            if names := self._names(index):
                yield from map(self._folders[index].__add__, names.split("/"))
