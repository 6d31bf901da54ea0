"""Read a prompt: which terms it has, and how much each should count."""

from __future__ import annotations

from itertools import pairwise
from zlib import crc32

from whyload.router.analyzer import Analyzer, split_words
from whyload.router.intent import split_request
from whyload.router.postings import pair_keys
from whyload.router.vocabulary import EVERYDAY, TELLING

# Around a long paste, the request is at the start or at the end.
_CHARACTERS_AT_EACH_END = 1200
_CODE_WEIGHT, _EVERYDAY_WEIGHT, _NUMBER_WEIGHT = 0.2, 0.7, 0.4
_REPEAT_GAIN = 0.3  # the most that saying a term again adds
# A prompt names its subject early. The last terms lose this share, and the tenth loses half of it.
_LATE_LOSS, _LATE_HALFWAY = 0.3, 10


class Clue:
    """A term of the prompt, or two adjacent terms, with the words that were typed for it."""

    __slots__ = ("count", "kind", "strength", "words")

    def __init__(self, words: tuple[str, ...], strength: float, kind: int) -> None:
        self.words, self.strength, self.kind = words, strength, kind
        self.count = 0.0

    @property
    def is_pair(self) -> bool:
        return len(self.words) == 2

    @property
    def weight(self) -> float:
        if self.count <= 1:
            return self.strength * self.count
        return self.strength * self.count * (1 + _REPEAT_GAIN) / (self.count + _REPEAT_GAIN)


class Prompt:
    """What a prompt asks for. `clues` are by posting key, and `length` weighs the single terms.

    `set_aside` has the terms that occur only in what it forbids or reports as done, and `proper`
    the keys of its proper names.
    """

    def __init__(self, analyzer: Analyzer, kinds: dict[bytes, int], text: str) -> None:
        self._analyzer, self._kinds = analyzer, kinds
        parts = text.split("```")
        prose, code = _ends(" ".join(parts[::2])), _ends(" ".join(parts[1::2]))
        if not prose.strip():
            prose, code = code, ""
        self.prose, unwanted = split_request(prose)
        self.clues: dict[int, Clue] = {}
        self.terms = set(self._read(self.prose, 1.0))
        self._read(code, _CODE_WEIGHT)
        self.set_aside = set(analyzer.terms(unwanted)) - self.terms
        proper = (analyzer.of_word(word)[:1] for word in _proper_names(prose))
        self.proper = {crc32(term) for terms in proper for term in terms if term in self.terms}
        self.length = sum(clue.weight for clue in self.clues.values() if not clue.is_pair)
        kinds_found = {clue.kind for clue in self.clues.values()}
        self.is_chat, self.has_telling_word = kinds_found <= {EVERYDAY}, TELLING in kinds_found

    def _read(self, text: str, count: float) -> list[bytes]:
        of_word = self._analyzer.of_word
        typed = [(word, term) for word in split_words(text) for term in of_word(word)]
        terms = [term for _, term in typed]
        singles = [self._clue(word, term, place) for place, (word, term) in enumerate(typed)]
        pairs = [
            Clue(first.words + second.words, (first.strength + second.strength) / 2, EVERYDAY)
            for first, second in pairwise(singles)
        ]
        for key, clue in zip([*map(crc32, terms), *pair_keys(terms)], singles + pairs, strict=True):
            self.clues.setdefault(key, clue).count += count
        return terms

    def _clue(self, word: str, term: bytes, place: int) -> Clue:
        strength = 1 - _LATE_LOSS * place / (place + _LATE_HALFWAY)
        if term.isdigit():
            return Clue((word,), strength * _NUMBER_WEIGHT, EVERYDAY)
        if (kind := self._kinds.get(term, TELLING)) == EVERYDAY:
            return Clue((word,), strength * _EVERYDAY_WEIGHT, kind)
        # "go" counts in full as a language's name, yet alone it is still chat.
        return Clue((word,), strength, EVERYDAY if word.lower() == "go" else kind)


def _proper_names(text: str) -> list[str]:
    """List the capitalised words that do not start a sentence."""
    chunks = [
        chunk
        for line in text.splitlines()
        for before, chunk in pairwise(line.split())
        if before[-1] not in ".?!:" and not chunk.islower()
    ]
    return [word for word in split_words(" ".join(chunks)) if word[0].isupper()]


def _ends(text: str) -> str:
    if len(text) <= 2 * _CHARACTERS_AT_EACH_END:
        return text
    return f"{text[:_CHARACTERS_AT_EACH_END]}\n{text[-_CHARACTERS_AT_EACH_END:]}"
