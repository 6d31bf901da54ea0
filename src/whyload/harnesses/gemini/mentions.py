"""Finding the `@word` mentions of a text, and which of them lie in code."""

import re
from bisect import bisect_right

from whyload import paths
from whyload.mechanisms.imports import Mention
from whyload.regexes import regex
from whyload.runs.run import Run

_MENTION = regex(r"@([^ \t\r\n]+)")
_BACKTICKS = regex("`{1,64}")


class Word(Mention, frozen=True):
    """An `@word` outside backticks, which may or may not have the form of an import."""

    is_import: bool
    after_stray_backtick: bool
    rest_of_line: str  # its start, at least


def quoted_lines(run: Run, path: str) -> dict[str, int]:
    """Return the line of each path that `path` mentions inside code."""
    text = run.tree.text(path) or ""
    edges, lines, line, position = _code_edges(text), {}, 1, 0
    for match in re.finditer(r"(?<!\w)@([^\s`]+)", text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        if bisect_right(edges, position) % 2:
            lines[paths.join(paths.parent(path), match[1])] = line
    return lines


def mentions_in(text: str) -> list[Word]:
    if "@" not in text:
        return []
    edges, found = _code_edges(text), []
    line_starts = [0, *(line_end.end() for line_end in re.finditer("\n", text))]
    for match in _MENTION.finditer(text):
        start, written = match.start(), match[1]
        before = text[start - 1] if start else " "
        edge, line = bisect_right(edges, start), bisect_right(line_starts, start)
        in_code = edge % 2 == 1
        if before.isalnum() or (
            in_code and not _is_stray(text, edges[edge - 1], line_starts[line - 1])
        ):
            continue
        is_import = before in " \t\r\n" and bool(re.match(r"[A-Za-z./]", written))
        end = match.end()
        rest = text[end : end + 200].partition("\n")[0]
        found.append(Word(written, start, end, line, is_import and not in_code, in_code, rest))
    return found


def _is_stray(text: str, backtick: int, line_start: int) -> bool:
    """A single backtick that is still open on a later line was hardly meant to start code."""
    return text[backtick + 1] != "`" and backtick < line_start


def _code_edges(text: str) -> list[int]:
    """Find where code starts and ends, in turn. It lies between equal runs of backticks."""
    edges, position = [], 0
    while opening := _BACKTICKS.search(text, position):
        start, position = opening.span()
        for length in range(position - start, 0, -1):
            if (closing := text.find("`" * length, start + length)) >= 0:
                position = closing + length
                edges += [start, position]
                break
    return edges
