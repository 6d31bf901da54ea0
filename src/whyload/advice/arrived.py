"""What a harness gets of one file, indexed by line so that no question searches all of it."""

import html
from collections import defaultdict
from collections.abc import Sequence

from whyload.explain.sentences import normalize
from whyload.formats.outline import without_comments


def normal_lines(text: str) -> list[str]:
    return list(filter(None, map(normalize, text.split("\n"))))


class Arrived:
    def __init__(self, pieces: Sequence[str]) -> None:
        text = "\n".join(pieces)
        self._lines = normal_lines(text)
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for index, line in enumerate(self._lines):
            self._places[line].append(index)
        unescaped = html.unescape(text)
        self._uncommented = set(
            normal_lines(without_comments(unescaped)) if "<!--" in unescaped else ()
        )

    @property
    def line_count(self) -> int:
        return len(self._lines)

    def has_line(self, line: str) -> bool:
        """`line` is normalized. It counts with or without the comments on it."""
        return line in self._places or line in self._uncommented

    def has_run(self, lines: list[str]) -> bool:
        """Say whether these normalized lines arrive one after another."""
        places = [self._places.get(line, []) for line in lines]
        rarest = min(range(len(lines)), key=lambda index: len(places[index]))
        starts = (place - rarest for place in places[rarest] if place >= rarest)
        return any(self._lines[start : start + len(lines)] == lines for start in starts)
