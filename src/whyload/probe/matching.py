"""Finding text in a request by its words, since harnesses escape, number and rewrap it."""

import html
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby, islice

from whyload.regexes import regex

_WORD = regex(r"[^\W_]{1,32}")  # in chunks, as some scripts have no spaces
_JSON_ESCAPE = regex(r"\\+(?:[nrt]|u00[0-9a-f]{2})")
_ENTITY = regex(r"&(?:amp;)*(?:lt|gt|amp|quot|apos|#\d+|#x[0-9a-fA-F]+);")

_GAP = 8  # the words of markup that may stand between two words of a text
_CONVINCING = 4  # a run of this many words is no accident
_CONVINCING_LETTERS = 16
_MOST_TRIED, _LOOKAHEAD = 300, 40

Words = tuple[str, ...]


def plain(text: str) -> str:
    text = _ENTITY.sub(lambda found: html.unescape(html.unescape(found[0])), text)
    return _JSON_ESCAPE.sub(" ", text)


def words_of(text: str) -> Words:
    return tuple(_WORD.findall(plain(text)))


def is_telling(words: Words) -> bool:
    """Say whether it is no accident if these words stand in a request."""
    return len(words) >= _CONVINCING and len("".join(words)) >= _CONVINCING_LETTERS


def excerpt(text: str, kept: Collection[int]) -> str:
    """Return the stretches of `text` that hold its words numbered `kept`."""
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

    def claim_whole(self, needle: Words) -> bool:
        """Claim `needle` where it stands unbroken, by preference as whole lines."""
        return bool(self.claim_each(needle, 1, as_line=True) or self.claim_each(needle, 1))

    def claim_each(self, needle: Words, most: int, *, as_line: bool = False) -> list[range]:
        """Claim up to `most` unbroken occurrences. With `as_line`, only those that fill lines."""
        claimed: list[range] = []
        if not needle or any(word not in self._places for word in needle):
            return claimed
        rarest = min(range(len(needle)), key=lambda index: len(self._places[needle[index]]))
        wanted = list(needle)
        for place in self._places[needle[rarest]]:
            start, end = place - rarest, place - rarest + len(needle)
            if start < 0 or end > len(self._words) or self._taken.find(1, start, end) >= 0:
                continue
            if (self._fills_lines(start, end) or not as_line) and self._words[start:end] == wanted:
                self._taken[start:end] = b"\1" * len(needle)
                claimed.append(range(start, end))
                if len(claimed) == most:
                    break
        return claimed

    def claim_dressed(self, needle: Words) -> bool:
        """Claim a short `needle` where all of it stands in order, with only markup in between."""
        chain = self._best_chain(needle) if needle else []
        if not chain or len(chain) < len(needle):
            return False
        for place in chain:
            self._taken[place] = 1
        return True

    def claim_parts(self, needle: Words) -> dict[int, int]:
        """Return the places of as many of `needle`'s words as came, markup and cuts allowed for."""
        found: dict[int, int] = {}
        hopeless: set[Words] = set()  # or a long text that repeats itself takes minutes
        index, cursor = 0, None
        while index < len(needle):
            start = self._best_start(needle[index : index + _LOOKAHEAD], cursor, hopeless)
            chain = [] if start is None else self._chain(needle, index, start)
            for offset, place in enumerate(chain):
                found[index + offset], self._taken[place], cursor = place, 1, place
            index += len(chain) or 1
        return found

    def release(self, places: Iterable[int]) -> None:
        for place in places:
            self._taken[place] = 0

    def leftovers(self) -> list[str]:
        """List the passages that nothing has claimed. Of a line claimed in part, only the rest."""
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

    def _fills_lines(self, start: int, end: int) -> bool:
        line_of = self._line_of
        opens = start == 0 or line_of[start - 1] != line_of[start]
        return opens and (end == len(line_of) or line_of[end] != line_of[end - 1])

    def _best_start(self, ahead: Words, cursor: int | None, hopeless: set[Words]) -> int | None:
        """Right after the last match if that carries on well, or else the best place anywhere."""
        near = None if cursor is None else self._next(ahead[0], cursor)
        opening = ahead[:_CONVINCING]
        is_lone = len(ahead) == 1 and cursor is not None
        if is_lone or opening in hopeless:
            return near
        if near is not None and len(self._chain(opening, 0, near)) == len(opening):
            return near
        best = self._best_chain(ahead)
        if len(best) >= len(opening):
            return best[0]
        hopeless.add(opening)
        return near

    def _best_chain(self, needle: Words) -> list[int]:
        free = (place for place in self._places.get(needle[0], ()) if not self._taken[place])
        chains = (self._chain(needle, 0, start) for start in islice(free, _MOST_TRIED))
        return max(chains, key=_merit, default=[])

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
    """Rank a match by its length, and then by how tight it is."""
    return len(chain), chain[0] - chain[-1] if chain else 0
