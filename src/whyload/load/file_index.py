"""Find the project files in a scope without testing every file against every pattern."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate

from whyload.model import Scope


class _Haystack:
    """Names in one string, since one search of it is far quicker than one of each."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._found: dict[str, list[str]] = {}
        self._joined = "\n".join(names).lower()
        self._starts = array("Q", accumulate((len(name.lower()) + 1 for name in names), initial=0))

    def holding(self, part: str) -> Iterator[str]:
        """Lazily, as a caller may want one match only. A finished search is remembered."""
        if part in self._found:
            yield from self._found[part]
            return
        names, position = [], 0
        while self._names and (found := self._joined.find(part, position)) >= 0:
            index = bisect_right(self._starts, found) - 1
            names.append(self._names[index])
            yield names[-1]
            position = self._starts[index + 1]
        self._found[part] = names


class FileIndex:
    def __init__(self, files: Iterable[str]) -> None:
        self.files = list(files)
        self._by_folder: dict[str, list[str]] = {}
        for file in self.files:
            self._by_folder.setdefault(file[: file.rfind("/") + 1], []).append(file)
        self._folders = _Haystack(list(self._by_folder))

    @cached_property
    def _files(self) -> _Haystack:
        return _Haystack(self.files)

    def in_scope(self, scope: Scope) -> Iterator[str]:
        seen: set[str] = set()
        for pattern in scope.patterns:
            for file in self._likely(pattern):
                if file not in seen:
                    seen.add(file)
                    if scope.matches(file):
                        yield file

    def _likely(self, pattern: str) -> Iterator[str]:
        parts = _certain_parts(pattern)
        folder = max((part[: part.rfind("/") + 1] for part in parts), key=len)
        if len(folder) < 2:
            return self._files.holding(max((part.strip("/") for part in parts), key=len))
        last = parts[-1].strip("/")
        inside = (
            file for found in self._folders.holding(folder) for file in self._by_folder[found]
        )
        return (file for file in inside if last in file.lower())


def _certain_parts(pattern: str) -> list[str]:
    """The texts that every match holds, in any dialect. They may be empty."""
    if pattern.startswith("!"):
        return [""]
    plain = re.split(r"[\[{\\]|[?*+@!]\(", pattern.lower().strip())[0].removeprefix("./")
    return [part.strip() for part in re.split(r"[*?]", plain.rstrip("/"))]
