"""The lines of a file that a tool writes, and that advice therefore leaves alone."""

import re
from bisect import bisect_left, bisect_right
from operator import itemgetter

from msgspec import Struct
from msgspec.structs import replace

from whyload.advice.sections import Section, lines_of
from whyload.formats import generated
from whyload.formats.outline import marked_blocks
from whyload.regexes import regex

# Other tools write <!-- BEGIN:name -->, <!-- BEGIN NAME --> or <!-- name start -->.
_NAME = r"[\w-]+(?: [\w-]+){0,4}"
_OTHER_MARKERS = (
    regex(rf"<!-- ?(?P<side>begin|start|end)[: ] ?(?P<name>{_NAME}) ?-->", re.IGNORECASE),
    regex(rf"<!-- ?(?P<name>{_NAME}) (?P<side>begin|start|end) ?-->", re.IGNORECASE),
)


class Managed(Struct, frozen=True):
    spans: tuple[tuple[int, int], ...]  # the first and last line of each, in order

    @classmethod
    def blocks_in(cls, text: str) -> "Managed":
        if generated.is_generated(text):
            return cls.all_of(text)
        blocks = marked_blocks(_with_usual_markers(text))
        spans = [(block.first_line, block.last_line) for block in blocks]
        for copy in generated.markers(text):
            spans.append((copy.line, copy.line + copy.text.count("\n") + 1))
        return cls(tuple(sorted(spans)))

    @classmethod
    def all_of(cls, text: str) -> "Managed":
        return cls(((1, len(lines_of(text))),))

    def trim(self, section: Section) -> Section:
        """Cut `section` short of the managed block in which it ends."""
        last_with_text = section.start + section.text.rstrip().count("\n")
        for first, _ in self._overlapping(last_with_text, section.end):
            if first > section.start:
                kept = lines_of(section.text)[: first - section.start]
                return replace(section, end=first - 1, text="".join(kept))
        return section

    def touches(self, start: int, end: int) -> bool:
        return bool(self._overlapping(start, end))

    def _overlapping(self, start: int, end: int) -> tuple[tuple[int, int], ...]:
        first = bisect_left(self.spans, start, key=itemgetter(1))
        return self.spans[first : bisect_right(self.spans, end, key=itemgetter(0))]


def _with_usual_markers(text: str) -> str:
    """Rewrite other tools' markers as <!-- name:begin -->, which keeps every line in its place."""
    for marker in _OTHER_MARKERS:
        text = marker.sub(lambda m: f"<!-- {m['name'].replace(' ', '-')}:{m['side']} -->", text)
    return text
