"""Score a prompt against every skill with BM25F, and gather the evidence for the best ones."""

from __future__ import annotations

from math import log
from zlib import crc32

from whyload.router.analyzer import Analyzer
from whyload.router.exclusions import count_excluded_terms
from whyload.router.postings import IN_BODY, count_skills, look_up
from whyload.router.prompt import Prompt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from whyload.router import Index
    from whyload.router.prompt import Clue

_BY_WORDS, _BY_MEANING = 20, 10  # how many candidates each method puts forward
_TERM_SATURATION, _PAIR_SATURATION = 4.0, 0.5  # BM25's k1
_PAIR_WEIGHT = 0.3
_RARITY_EXPONENT = 0.8
# Imagined skills that have none of the terms, so that rarity has a meaning in a catalog of one.
_BACKGROUND_SKILLS = 40
_UNRELATED_SIMILARITY = 0.1


class Candidate:
    """The evidence for one skill. A mass sums the weight times the rarity of some terms."""

    def __init__(self, name: str, score: float, size: int) -> None:
        self.name, self.score, self.size = name, score, size
        self.mass = self.header_mass = 0.0
        self.matches: list[tuple[int, int]] = []  # each matched term's kind, and its place
        self.proper_names = 0  # how many of the prompt's it has
        self.name_coverage = 0.0  # the share of its name that the prompt has
        self.is_named = False
        self.terms_against = 0  # which the prompt sets aside, or the skill excludes
        self.similarity = 0.0  # of the embeddings, above the other skills' mean
        self.word_scores: dict[str, float] = {}

    def credit(self, clue: Clue, score: float, mass: float, place: int) -> None:
        if not clue.is_pair:
            self.matches.append((clue.kind, place))
            self.mass += mass
            self.header_mass += mass if place != IN_BODY else 0
        for word in clue.words:
            self.word_scores[word] = self.word_scores.get(word, 0.0) + score / len(clue.words)


class Evidence:
    """All that is known of one prompt against one catalog. The best-scored candidate is first."""

    def __init__(self, index: Index, query: str) -> None:
        self._index, self._analyzer = index, Analyzer()
        self.prompt = Prompt(self._analyzer, index["kinds"], query)
        self.catalog_size = len(index["names"])
        self.has_embeddings = "embeddings" in index

        hits = {key: look_up(index["postings"], key) for key in self.prompt.clues}
        # Skills that share no term with the prompt are left out of the count: thousands on other
        # subjects would make every term look rare.
        self._population = _BACKGROUND_SKILLS + len({hit[0] for h in hits.values() for hit in h})
        clues = self.prompt.clues
        masses = {key: clue.weight * self._rarity(len(hits[key])) for key, clue in clues.items()}
        self.mass = sum(mass for key, mass in masses.items() if not clues[key].is_pair)
        gains = {key: _gains(clues[key], masses[key], h) for key, h in hits.items() if h}
        chosen = self._choose(gains)
        for key, by_skill in gains.items():
            for skill, _, place in hits[key]:
                if candidate := chosen.get(skill):
                    candidate.credit(clues[key], by_skill[skill], masses[key], place)
                    candidate.proper_names += key in self.prompt.proper
        for skill, candidate in chosen.items():
            self._compare_name(candidate)
            excluded = count_excluded_terms(index["exclusions"][skill], self.prompt.terms)
            candidate.terms_against += excluded
        self.candidates = list(chosen.values())

    def _rarity(self, skills_with_term: int) -> float:
        """Inverse document frequency, scaled so that a term of one skill alone has 1."""
        share = min(max(skills_with_term, 1) + 0.5, self._population - 1) / self._population
        return float((log(share) / log(1.5 / self._population)) ** _RARITY_EXPONENT)

    def _choose(self, gains: dict[int, dict[int, float]]) -> dict[int, Candidate]:
        scores = [0.0] * self.catalog_size
        for by_skill in gains.values():
            for skill, gain in by_skill.items():
                scores[skill] += gain
        similarities = self._similarities()
        skills = [skill for skill in _best(scores, _BY_WORDS) if scores[skill]]
        skills += _best(similarities, _BY_MEANING)
        names, sizes = self._index["names"], self._index["sizes"]
        chosen = {skill: Candidate(names[skill], scores[skill], sizes[skill]) for skill in skills}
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

    def _compare_name(self, candidate: Candidate) -> None:
        terms = self._analyzer.terms(candidate.name)
        keys = set(map(crc32, terms))
        if not (found := keys & self.prompt.clues.keys()):
            candidate.terms_against += len(self.prompt.set_aside.intersection(terms))
            return
        rarity = {key: self._rarity(count_skills(self._index["postings"], key)) for key in keys}
        covered = sum(rarity[key] * min(self.prompt.clues[key].weight, 1) for key in found)
        candidate.name_coverage = covered / sum(rarity.values())
        # "fix issue 12" names fix-issue, but "continue" is not a call for a skill of that name.
        candidate.is_named = found == keys and (len(keys) > 1 or not self.prompt.is_chat)


def _gains(clue: Clue, mass: float, hits: list[tuple[int, float, int]]) -> dict[int, float]:
    most = mass * (_PAIR_WEIGHT if clue.is_pair else 1)
    saturation = _PAIR_SATURATION if clue.is_pair else _TERM_SATURATION
    return {skill: most * frequency / (frequency + saturation) for skill, frequency, _ in hits}


def _best(scores: list[float], count: int) -> list[int]:
    return sorted(range(len(scores)), key=scores.__getitem__, reverse=True)[:count]
