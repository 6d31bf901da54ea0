"""Find the project files in a scope without testing every file against every pattern."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, groupby

from whyload.model import Scope


class _Haystack:
    """Texts in one string, since one search of it is far quicker than one of each."""

    def __init__(self, texts: Iterable[str]) -> None:
        lowered = [text.lower() for text in texts]
        self._joined = "\n".join(lowered)
        self._starts = array("Q", accumulate((len(text) + 1 for text in lowered), initial=0))
        self._found: dict[str, list[int]] = {}

    def holding(self, part: str) -> Iterator[int]:
        """The positions of the texts that hold `part`. Lazy, as a caller may want only one."""
        if part in self._found:
            yield from self._found[part]
            return
        indexes, position = [], 0
        while self._joined and (found := self._joined.find(part, position)) >= 0:
            indexes.append(bisect_right(self._starts, found) - 1)
            yield indexes[-1]
            position = self._starts[indexes[-1] + 1]
        self._found[part] = indexes


class FileIndex:
    """Holds each folder's names as one string: whole paths would take five times the memory."""

    def __init__(self, files: Iterable[str]) -> None:
        self._folders: list[str] = []  # each with its closing slash
        self._names: list[str] = []  # parted by slashes, which no name can hold
        for folder, inside in groupby(files, lambda file: file[: file.rfind("/") + 1]):
            self._folders.append(folder)
            self._names.append("/".join([file[len(folder) :] for file in inside]))
        self._by_folder = _Haystack(self._folders)

    @cached_property
    def files(self) -> list[str]:
        return list(self._files_in(range(len(self._folders))))

    @cached_property
    def _by_folder_or_name(self) -> _Haystack:
        return _Haystack(map(str.__add__, self._folders, self._names))

    @cached_property
    def _folders_named(self) -> dict[str, list[int]]:
        """For each name, the folders that have it in their path."""
        found: dict[str, list[int]] = {}
        for index, folder in enumerate(self._folders):
            for name in set(folder.lower().split("/")):
                found.setdefault(name, []).append(index)
        return found

    def in_scope(self, scope: Scope) -> Iterator[str]:
        return filter(scope.matches, self.likely(scope.patterns))

    def likely(self, patterns: Iterable[str]) -> Iterator[str]:
        """Every file that the patterns match in any dialect, among some that they do not."""
        seen: set[str] = set()
        for pattern in patterns:
            for file in self._likely_for(pattern):
                if file not in seen:
                    seen.add(file)
                    yield file

    def _likely_for(self, pattern: str) -> Iterator[str]:
        parts = _certain_parts(pattern)
        folder = max((part[: part.rfind("/") + 1] for part in parts), key=len)
        if len(folder) < 2:
            telling = max((part.strip("/") for part in parts), key=len)
            folders = self._by_folder_or_name.holding(telling)
        else:
            telling, folders = parts[-1].strip("/"), self._folders_holding(folder)
        return (file for file in self._files_in(folders) if telling in file.lower())

    def _folders_holding(self, part: str) -> Iterator[int]:
        """A name with a slash on each side is whole, so it can be looked up."""
        if not (names := part.split("/")[1:-1]):
            return self._by_folder.holding(part)
        fewest = min((self._folders_named.get(name, []) for name in names), key=len)
        return (index for index in fewest if part in self._folders[index].lower())

    def _files_in(self, folders: Iterable[int]) -> Iterator[str]:
        for index in folders:
            yield from map(self._folders[index].__add__, self._names[index].split("/"))


def _certain_parts(pattern: str) -> list[str]:
    """The texts that every match holds, in any dialect. They may be empty."""
    if pattern.startswith("!"):
        return [""]
    plain = re.split(r"[\[{\\]|[?*+@!]\(", pattern.lower().strip())[0].removeprefix("./")
    return [part.strip() for part in re.split(r"[*?]", plain.rstrip("/"))]
