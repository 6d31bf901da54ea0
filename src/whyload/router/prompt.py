"""Read a prompt: which terms it has, and how much each should count."""

from __future__ import annotations

from itertools import pairwise
from zlib import crc32

from whyload.router.analyzer import Analyzer, split_words
from whyload.router.postings import pair_keys
from whyload.router.vocabulary import EVERYDAY_WORDS

# Around a long paste, the request is at the start or at the end.
_CHARACTERS_AT_EACH_END = 1200
_CODE_WEIGHT, _EVERYDAY_WEIGHT, _NUMBER_WEIGHT = 0.2, 0.7, 0.4
_REPEAT_GAIN = 0.3  # the most that saying a term again adds


class Clue:
    """A term of the prompt, or two adjacent terms, with the words that were typed for it."""

    __slots__ = ("count", "is_telling", "strength", "words")

    def __init__(self, words: tuple[str, ...], strength: float, is_telling: bool) -> None:
        self.words, self.strength, self.is_telling = words, strength, is_telling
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
    """`clues` are by posting key, and `length` is the weight of all the single terms."""

    def __init__(self, analyzer: Analyzer, text: str) -> None:
        parts = text.split("```")
        prose, code = _ends(" ".join(parts[::2])), _ends(" ".join(parts[1::2]))
        if not prose.strip():
            prose, code = code, ""
        self.prose = prose
        self.clues: dict[int, Clue] = {}
        everyday = set(analyzer.stems(EVERYDAY_WORDS))
        self._read(analyzer, everyday, prose, 1.0)
        self._read(analyzer, everyday, code, _CODE_WEIGHT)
        self.length = sum(clue.weight for clue in self.clues.values() if not clue.is_pair)
        self.is_chat = not any(clue.is_telling for clue in self.clues.values())

    def _read(self, analyzer: Analyzer, everyday: set[bytes], text: str, count: float) -> None:
        typed = [(word, term) for word in split_words(text) for term in analyzer.of_word(word)]
        terms = [term for _, term in typed]
        singles = [_single_clue(word, term, everyday) for word, term in typed]
        pairs = [
            Clue(first.words + second.words, (first.strength + second.strength) / 2, False)
            for first, second in pairwise(singles)
        ]
        for key, clue in zip([*map(crc32, terms), *pair_keys(terms)], singles + pairs, strict=True):
            self.clues.setdefault(key, clue).count += count


def _single_clue(word: str, term: bytes, everyday: set[bytes]) -> Clue:
    if term.isdigit():
        return Clue((word,), _NUMBER_WEIGHT, False)
    if term in everyday:
        return Clue((word,), _EVERYDAY_WEIGHT, False)
    # "go" counts in full as a language's name, yet alone it is still chat.
    return Clue((word,), 1.0, word.lower() != "go")


def _ends(text: str) -> str:
    if len(text) <= 2 * _CHARACTERS_AT_EACH_END:
        return text
    return f"{text[:_CHARACTERS_AT_EACH_END]} {text[-_CHARACTERS_AT_EACH_END:]}"
