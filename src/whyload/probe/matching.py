"""Finding text in a request by its words, since harnesses escape, number and rewrap it."""

import html
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby

_WORD = re.compile(r"[^\W_]+")
_JSON_ESCAPE = re.compile(r"\\+(?:[nrt]|u00[0-9a-f]{2})")
_ENTITY = re.compile(r"&(?:amp;)*(?:lt|gt|amp|quot|apos|#\d+|#x[0-9a-fA-F]+);")

_GAP = 8  # the words of markup that may stand between two words of a text
_CONVINCING = 4  # a run of this many words is no accident
_MOST_TRIED = 300

Words = tuple[str, ...]


def plain(text: str) -> str:
    text = _ENTITY.sub(lambda found: html.unescape(html.unescape(found[0])), text)
    return _JSON_ESCAPE.sub(" ", text)


def words_of(text: str) -> Words:
    return tuple(_WORD.findall(plain(text)))


def excerpt(text: str, kept: Collection[int]) -> str:
    """The stretches of `text` that hold its words numbered `kept`."""
    text = plain(text)
    starts = [word.start() for word in _WORD.finditer(text)]
    ends = [*starts[1:], len(text)]
    return "".join([text[starts[index] : ends[index]] for index in sorted(kept)])


class Haystack:
    """Lines of a request. Each word can be claimed once, so text that comes twice shows twice."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = [(line, words) for line in lines if (words := words_of(line))]
        self._words = [word for _, words in self._lines for word in words]
        self._line_of = [n for n, (_, words) in enumerate(self._lines) for _ in words]
        self._taken = bytearray(len(self._words))
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, word in enumerate(self._words):
            self._places[word].append(place)

    def claim_whole(self, needle: Words, *, as_line: bool = False) -> int | None:
        """Where `needle` stands unbroken, by preference as whole lines. `as_line` insists."""
        starts = list(self._unbroken(needle))
        fitting = [start for start in starts if self._fills_lines(start, len(needle))]
        start = next(iter(fitting if as_line else fitting or starts), None)
        if start is not None:
            self._taken[start : start + len(needle)] = b"\1" * len(needle)
        return start

    def claim_parts(self, needle: Words) -> dict[int, int]:
        """The places of as many of `needle`'s words as came, markup and cuts allowed for."""
        found: dict[int, int] = {}
        index, cursor = 0, None
        while index < len(needle):
            chain = self._best_chain(needle, index, cursor)
            for offset, place in enumerate(chain):
                found[index + offset], self._taken[place], cursor = place, 1, place
            index += len(chain) or 1
        return found

    def release(self, places: Iterable[int]) -> None:
        for place in places:
            self._taken[place] = 0

    def leftovers(self) -> list[str]:
        """The passages that nothing has claimed. Of a line claimed in part, only the rest."""
        free: dict[int, list[int]] = defaultdict(list)
        for line, places in groupby(range(len(self._words)), self._line_of.__getitem__):
            free[line] = [n for n, place in enumerate(places) if not self._taken[place]]
        passages: list[list[str]] = [[]]
        for number, (text, words) in enumerate(self._lines):
            if free[number]:
                is_whole = len(free[number]) == len(words)
                passages[-1].append(text if is_whole else excerpt(text, free[number]))
            if len(free[number]) < len(words):
                passages.append([])
        return ["\n".join(lines) for lines in passages if lines]

    def _unbroken(self, needle: Words) -> Iterator[int]:
        if not needle or any(word not in self._places for word in needle):
            return
        rarest = min(range(len(needle)), key=lambda index: len(self._places[needle[index]]))
        wanted, hits = list(needle), 0
        for start in (place - rarest for place in self._places[needle[rarest]] if place >= rarest):
            end = start + len(needle)
            if self._taken.find(1, start, end) < 0 and self._words[start:end] == wanted:
                yield start
                if (hits := hits + 1) == _MOST_TRIED:
                    return

    def _fills_lines(self, start: int, length: int) -> bool:
        line_of, end = self._line_of, start + length
        opens = start == 0 or line_of[start - 1] != line_of[start]
        return opens and (end == len(line_of) or line_of[end] != line_of[end - 1])

    def _best_chain(self, needle: Words, index: int, cursor: int | None) -> list[int]:
        near = None if cursor is None else self._next(needle[index], cursor)
        best = [] if near is None else self._chain(needle, index, near)
        enough = min(_CONVINCING, len(needle))
        if len(best) >= enough:
            return best
        free = (place for place in self._places.get(needle[index], ()) if not self._taken[place])
        for start, _ in zip(free, range(_MOST_TRIED), strict=False):
            chain = self._chain(needle, index, start)
            if len(chain) >= enough and _merit(chain) > _merit(best):
                best = chain
            if len(best) == len(needle) - index > 10 * _CONVINCING:
                break
        return best

    def _chain(self, needle: Words, index: int, start: int) -> list[int]:
        chain = [start]
        for position in range(index + 1, len(needle)):
            if (place := self._next(needle[position], chain[-1])) is None:
                break
            chain.append(place)
        return chain

    def _next(self, word: str, after: int) -> int | None:
        for place in range(after + 1, min(after + 2 + _GAP, len(self._words))):
            if self._words[place] == word and not self._taken[place]:
                return place
        return None


def _merit(chain: Sequence[int]) -> tuple[int, int]:
    """The longest, and then the tightest."""
    return len(chain), chain[0] - chain[-1] if chain else 0
