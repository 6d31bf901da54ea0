"""Score a prompt against every skill with BM25F, and gather the evidence for the best ones."""

from __future__ import annotations

from math import log
from zlib import crc32

from whyload.router.analyzer import Analyzer
from whyload.router.postings import count_skills, look_up
from whyload.router.prompt import Prompt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from whyload.router import Index
    from whyload.router.prompt import Clue

_BY_WORDS, _BY_MEANING = 20, 10  # how many candidates each method puts forward
_TERM_SATURATION, _PAIR_SATURATION = 2.0, 0.5  # BM25's k1
_PAIR_WEIGHT = 0.3
_RARITY_EXPONENT = 0.8
# Imagined skills that have none of the terms, so that rarity has a meaning in a catalog of one.
_BACKGROUND_SKILLS = 40
_HEADER_PADDING = 5  # keeps one word from covering most of a very short description
_UNRELATED_SIMILARITY = 0.1


class Candidate:
    """The evidence for one skill. A coverage is the share of some terms that the prompt has."""

    def __init__(self, name: str, score: float) -> None:
        self.name, self.score = name, score
        self.name_coverage = self.header_coverage = 0.0
        self.is_named = self.has_telling_word = False
        self.similarity = 0.0  # of the embeddings, above the other skills' mean
        self.word_scores: dict[str, float] = {}

    def credit(self, clue: Clue, score: float) -> None:
        self.has_telling_word |= clue.is_telling
        for word in clue.words:
            self.word_scores[word] = self.word_scores.get(word, 0.0) + score / len(clue.words)


class Evidence:
    """All that is known of one prompt against one catalog. The best-scored candidate is first."""

    def __init__(self, index: Index, query: str) -> None:
        self._index, self._analyzer = index, Analyzer()
        self.prompt = Prompt(self._analyzer, query)
        self.catalog_size = len(index["names"])
        self.has_embeddings = "embeddings" in index

        hits = {key: look_up(index["postings"], key) for key in self.prompt.clues}
        # Skills that share no term with the prompt are left out of the count: thousands on other
        # subjects would make every term look rare.
        self._population = _BACKGROUND_SKILLS + len({hit[0] for h in hits.values() for hit in h})
        gains = {key: self._gains(self.prompt.clues[key], h) for key, h in hits.items() if h}
        chosen = self._choose(gains)
        for key, by_skill in gains.items():
            self._explain(chosen, self.prompt.clues[key], by_skill, hits[key])
        self.candidates = list(chosen.values())
        for candidate in self.candidates:
            self._cover_name(candidate)

    def _rarity(self, skills_with_term: int) -> float:
        """Inverse document frequency, scaled so that a term of one skill alone has 1."""
        share = min(max(skills_with_term, 1) + 0.5, self._population - 1) / self._population
        return float((log(share) / log(1.5 / self._population)) ** _RARITY_EXPONENT)

    def _gains(self, clue: Clue, hits: list[tuple[int, float, bool]]) -> dict[int, float]:
        most = clue.weight * self._rarity(len(hits)) * (_PAIR_WEIGHT if clue.is_pair else 1)
        saturation = _PAIR_SATURATION if clue.is_pair else _TERM_SATURATION
        return {skill: most * frequency / (frequency + saturation) for skill, frequency, _ in hits}

    def _choose(self, gains: dict[int, dict[int, float]]) -> dict[int, Candidate]:
        scores = [0.0] * self.catalog_size
        for by_skill in gains.values():
            for skill, gain in by_skill.items():
                scores[skill] += gain
        similarities = self._similarities()
        skills = [skill for skill in _best(scores, _BY_WORDS) if scores[skill]]
        skills += _best(similarities, _BY_MEANING)
        chosen = {skill: Candidate(self._index["names"][skill], scores[skill]) for skill in skills}
        if similarities:
            total, others = sum(similarities), len(similarities) - 1
            for skill, candidate in chosen.items():
                usual = (total - similarities[skill]) / others if others else _UNRELATED_SIMILARITY
                candidate.similarity = similarities[skill] - usual
        return chosen

    def _similarities(self) -> list[float]:
        if not (self.has_embeddings and self.catalog_size and self.prompt.prose.strip()):
            return []
        from whyload.router.embeddings import similarities

        return similarities(self._index["embeddings"], self.prompt.prose)

    def _explain(
        self,
        chosen: dict[int, Candidate],
        clue: Clue,
        gains: dict[int, float],
        hits: list[tuple[int, float, bool]],
    ) -> None:
        for skill, _, in_header in hits:
            if candidate := chosen.get(skill):
                candidate.credit(clue, gains[skill])
                if in_header and not clue.is_pair:
                    size = self._index["header_sizes"][skill] + _HEADER_PADDING
                    candidate.header_coverage += min(clue.weight, 1) / size

    def _cover_name(self, candidate: Candidate) -> None:
        keys = set(map(crc32, self._analyzer.terms(candidate.name)))
        if not (found := keys & self.prompt.clues.keys()):
            return
        rarity = {key: self._rarity(count_skills(self._index["postings"], key)) for key in keys}
        covered = sum(rarity[key] * min(self.prompt.clues[key].weight, 1) for key in found)
        candidate.name_coverage = covered / sum(rarity.values())
        # "fix issue 12" names fix-issue, but "continue" is not a call for a skill of that name.
        candidate.is_named = found == keys and (len(keys) > 1 or not self.prompt.is_chat)


def _best(scores: list[float], count: int) -> list[int]:
    return sorted(range(len(scores)), key=scores.__getitem__, reverse=True)[:count]
