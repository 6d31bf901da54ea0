"""Find the end of a file that a harness cuts off, so that a document can take it."""

from bisect import bisect_right
from itertools import accumulate

from whyload.advice.arrived import normal_lines
from whyload.advice.sections import Section, blocks_of, headings_of, lines_of
from whyload.advice.standing import StandingFile

# In characters before the cut. The pointer needs the first; a heading is worth up to the second.
_ROOM_FOR_POINTER, _FARTHEST_HEADING = 400, 4000
_TITLE = "Further instructions"


def overflow_of(file: StandingFile) -> Section | None:
    """Return the text from shortly before the cut to the end of the file."""
    if not file.cut_by or any(harness not in file.arrived for harness in file.cut_by):
        return None  # a harness that drops the whole file has no cut to go by
    lines = lines_of(file.text)
    offsets = [0, *accumulate(map(len, lines))]
    arrived = min(file.arrived[harness].line_count for harness in file.cut_by)
    counts = list(accumulate(len(normal_lines(line)) for line in lines))
    cut = offsets[bisect_right(counts, arrived - 1)]

    def is_near(line: int) -> bool:
        return line > 1 and _ROOM_FOR_POINTER <= cut - offsets[line - 1] <= _FARTHEST_HEADING

    headings = headings_of(file.text)
    near = [(-level, line) for line, level, _ in headings if is_near(line)]
    start = max(near)[1] if near else max(filter(is_near, _breaks(file.text)), default=0)
    if not start:
        return None
    later = [(level, title) for line, level, title in headings if line >= start]
    level, title = _heading_over(later) if near else (0, _TITLE)
    rest = Section(file.path, title, level, start, len(lines), "".join(lines[start - 1 :]))
    return file.managed.trim(rest)


def _heading_over(headings: list[tuple[int, str]]) -> tuple[int, str]:
    """Return the first heading if it holds the others, or else a new one that joins them."""
    if all(level > headings[0][0] for level, _ in headings[1:]):
        return headings[0]
    return sorted(level for level, _ in headings)[1], _TITLE  # joined sections are two or more


def _breaks(text: str) -> list[int]:
    """List the lines before which the text can be split without tearing code or a table."""
    found: list[int] = []
    for token in blocks_of(text):
        if token.map and token.level == 0 and token.type == "paragraph_open":
            found += range(token.map[0] + 1, token.map[1] + 1)
        elif token.map and (token.level, token.type == "list_item_open") in ((0, False), (1, True)):
            found.append(token.map[0] + 1)
    return found
