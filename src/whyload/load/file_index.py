"""Find the project files in a scope without testing every file against every pattern."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from whyload.model import Scope


class FileIndex:
    def __init__(self, files: Iterable[str]) -> None:
        self.files = list(files)
        lowered = [file.lower() for file in self.files]
        self._joined = "\n".join(lowered)
        self._starts = [0, *accumulate(len(file) + 1 for file in lowered)]

    def in_scope(self, scope: Scope) -> Iterator[str]:
        seen: set[str] = set()
        for pattern in scope.patterns:
            for file in self._holding(_certain_part(pattern)):
                if file not in seen:
                    seen.add(file)
                    if scope.matches(file):
                        yield file

    def _holding(self, part: str) -> Iterator[str]:
        position = 0
        while self.files and (found := self._joined.find(part, position)) >= 0:
            index = bisect_right(self._starts, found) - 1
            yield self.files[index]
            position = self._starts[index + 1]


def _certain_part(pattern: str) -> str:
    """The longest text that every match holds, in any dialect. It may be empty."""
    if pattern.startswith("!"):
        return ""
    plain = re.split(r"[\[{\\]|[?*+@!]\(", pattern.lower())[0].removeprefix("./")
    return max((part.strip("/ ") for part in re.split(r"[*?]", plain)), key=len)
