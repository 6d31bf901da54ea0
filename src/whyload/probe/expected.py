"""How much of each predicted load a request holds."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from whyload.model import Kind, Load, Part
from whyload.probe.matching import Haystack, Words, excerpt, is_telling, words_of

# So few words and so small a share of a text, in scraps, turn up in any request.
_SCRAPS, _ACCIDENT = 50, 0.3


class Expected:
    """One load, as lines that move from `lost` to `came`.

    A line that the harness sends anyway, one of `own`, says nothing about the file and is left out.
    """

    def __init__(self, load: Load, own: Collection[Words], sources: Mapping[str, str]) -> None:
        self.load, self._sources = load, sources
        self._whole = [w for x in load.text.split("\n") if (w := words_of(x)) not in own]
        lines = (line for piece in load.pieces for line in piece.text.split("\n"))
        self.lost = [line for line in lines if (words := words_of(line)) and words not in own]
        self.came: list[str] = []
        self._places: list[int] = []

    @property
    def lost_share(self) -> float:
        lost, came = (len(words_of("\n".join(lines))) for lines in (self.lost, self.came))
        return lost / (lost + came) if lost else 0.0

    def claim_whole(self, haystack: Haystack) -> None:
        if haystack.claim_whole(tuple(word for line in self._whole for word in line)):
            self.came, self.lost = self.lost, []

    def claim_listing(self, haystack: Haystack) -> None:
        """Listings name and resemble each other, so one that came whole is claimed early."""
        words = words_of("\n".join(self.lost))
        if self.load.part is Part.LISTING and is_telling(words) and haystack.claim_dressed(words):
            self.came, self.lost = self.lost, []

    def claim_lines(self, haystack: Haystack, *, as_line: bool, least_words: int) -> None:
        found: Counter[Words] = Counter()
        for words, times in Counter(map(words_of, self.lost)).items():
            if len(words) >= least_words:
                stretches = haystack.claim_each(words, times, as_line=as_line)
                found[words] = len(stretches)
                self._places += [place for stretch in stretches for place in stretch]
        lines, self.lost = self.lost, []
        for line in lines:
            found[words := words_of(line)] -= 1
            (self.came if found[words] >= 0 else self.lost).append(line)

    def drop_paraphrase(self) -> None:
        """Keep to the file's own words: a model may only hint at what the harness adds to them."""
        load = self.load
        texts = [self._sources.get(path) for path in {piece.path for piece in load.pieces}]
        if not self.lost or load.kind is Kind.HOOK or None in texts:
            return
        text = "\n".join(filter(None, texts))
        # A listed name may stand on a line of its own, or be that of a built-in entry.
        source = words_of(re.sub(r"(?m)^name:.*", "", text) if load.part is Part.LISTING else text)
        pairs, alone = set(pairwise(source)), set(source)
        own = [_backed(line, pairs, alone) for line in self.lost]
        if any(own) or self.came:
            self.lost = list(filter(None, own))
        elif load.part is Part.LISTING and load.name:
            self.lost = [load.name]

    def claim_parts(self, haystack: Haystack) -> None:
        text = "\n".join(self.lost)
        words = words_of(text)
        places = haystack.claim_parts(words) if len(words) > 1 else {}
        if places:
            self._places += places.values()
            self.came.append(excerpt(text, places))
            rest = excerpt(text, [index for index in range(len(words)) if index not in places])
            self.lost = [line for line in rest.split("\n") if words_of(line)]

    def give_back_scraps(self, haystack: Haystack) -> None:
        is_scraps = len(self._places) < _SCRAPS and not any(
            map(is_telling, map(words_of, self.came))
        )
        if is_scraps and self.lost_share > 1 - _ACCIDENT:
            haystack.release(self._places)
            self.came, self.lost = [], [*self.came, *self.lost]


def claim_all(haystack: Haystack, expected: Sequence[Expected]) -> None:
    """The surest matches go first, and the longest among them, so that no text robs another."""
    ordered = sorted(expected, key=lambda one: -len(one.load.text))
    for one in ordered:
        one.claim_whole(haystack)
        one.claim_listing(haystack)
    for one in ordered:
        one.claim_lines(haystack, as_line=True, least_words=1)
        one.drop_paraphrase()
    for one in ordered:
        one.claim_lines(haystack, as_line=False, least_words=2)
    for one in ordered:
        one.claim_parts(haystack)
    for one in ordered:
        one.claim_lines(haystack, as_line=False, least_words=1)
        one.give_back_scraps(haystack)


def _backed(line: str, pairs: Collection[tuple[str, str]], alone: Collection[str]) -> str:
    """Return the words of `line` that the file has too, beside the same neighbour."""
    words = words_of(line)
    if len(words) == 1:
        return line if words[0] in alone else ""
    starts = [index for index, pair in enumerate(pairwise(words)) if pair in pairs]
    return excerpt(line, {*starts, *(index + 1 for index in starts)})
