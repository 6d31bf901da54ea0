"""Turn evidence into probabilities, with a conditional logit over the candidates and "none".

The candidates share one unit of probability with "no skill applies", so two skills that fit
equally well are both hinted and neither is inlined. bench/fit_router.py fits the coefficients.
"""

from __future__ import annotations

from math import exp, log

from whyload.router.postings import IN_BODY, IN_DESCRIPTION, IN_NAME, IN_OPENING
from whyload.router.vocabulary import CHORE, EVERYDAY, ROUTINE, TELLING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from whyload.router.scoring import Candidate, Evidence

FEATURES = (
    *("bias", "score", "share of the best score", "name coverage", "prompt coverage"),
    *("prompt coverage by the header", "proper names missed", "skill size"),
    *("rivals' score", "catalog size", "similarity"),
)


class Calibration:
    """Coefficients in the order of FEATURES, and the confidences that call for each action."""

    def __init__(self, coefficients: Sequence[float], inline_from: float, hint_from: float) -> None:
        self.coefficients, self.inline_from, self.hint_from = coefficients, inline_from, hint_from


WORDS_ONLY = Calibration(
    (-4.45, 3.27, 2.76, 1.29, 4.26, 1.4, -1.24, -0.47, -1.89, 0.46, 0.0), 0.81, 0.7
)
WITH_EMBEDDINGS = Calibration(
    (-2.95, 2.46, 1.95, 0.21, 4.11, 0.98, -0.99, -0.53, -1.34, 0.17, 6.89), 0.81, 0.7
)

_SCORE_FLOOR = 0.3  # keeps the logarithm of a score of 0 finite
_RIVALS = 4
# Rivals show how high a chance score is, and a small catalog has too few. Past this many skills,
# size says no more. The fit saw no catalog below the smallest.
_SMALLEST_CATALOG, _FULL_CATALOG = 3, 100
_CLOSE_IN_MEANING = 0.2
_INELIGIBLE_CEILING = 0.05
_SIZE_FLOOR = 20
# A term against a skill outweighs this many that its name and description share with the prompt.
_WEIGHT_AGAINST = 2
# How far a shared term, by its kind and its place in the skill, shows that the subject is the same.
_SUPPORT = {
    **{(TELLING, place): 1.0 for place in (IN_NAME, IN_OPENING, IN_DESCRIPTION)},
    (TELLING, IN_BODY): 0.5,
    (CHORE, IN_NAME): 1.0,
    (CHORE, IN_OPENING): 0.5,
    (ROUTINE, IN_NAME): 0.5,
    (ROUTINE, IN_OPENING): 0.5,
}


def features(evidence: Evidence) -> list[tuple[float, ...]]:
    """Return a row for each candidate, in the order of FEATURES."""
    scores = [candidate.score for candidate in evidence.candidates]
    shared = (
        log(sum(scores[1 : 1 + _RIVALS]) / _RIVALS + _SCORE_FLOOR),
        log(min(max(evidence.catalog_size, _SMALLEST_CATALOG), _FULL_CATALOG) + 1),
    )
    proper_names = len(evidence.prompt.proper)
    return [
        (
            1.0,
            log(candidate.score + _SCORE_FLOOR),
            candidate.score / (scores[0] + 0.1),
            candidate.name_coverage,
            candidate.mass / (evidence.mass + 1),
            candidate.header_mass / (evidence.mass + 1),
            (proper_names - candidate.proper_names) / (proper_names + 1),
            log(candidate.size + _SIZE_FLOOR),
            *shared,
            candidate.similarity,
        )
        for candidate in evidence.candidates
    ]


def confidences(evidence: Evidence, calibration: Calibration) -> list[float]:
    """Give each candidate the probability that it is the skill that the prompt calls for."""
    odds = [
        exp(sum(c * value for c, value in zip(calibration.coefficients, row, strict=True)))
        for row in features(evidence)
    ]
    odds = [
        own if is_eligible(evidence, candidate) else _INELIGIBLE_CEILING * own / (1 + own)
        for own, candidate in zip(odds, evidence.candidates, strict=True)
    ]
    total = 1 + sum(odds)
    return [own / total for own in odds]


def is_eligible(evidence: Evidence, candidate: Candidate) -> bool:
    """Say whether the skill may be offered. Evals hold too few such cases for a fit."""
    in_header = sum(kind != EVERYDAY and place != IN_BODY for kind, place in candidate.matches)
    if candidate.terms_against and _WEIGHT_AGAINST * candidate.terms_against >= in_header:
        return False
    if candidate.is_named or in_header >= 3:
        return True
    if candidate.similarity >= _CLOSE_IN_MEANING and evidence.prompt.has_telling_word:
        return True
    return sum(_SUPPORT.get(match, 0) for match in candidate.matches) >= 1
