"""Turn evidence into probabilities, with a conditional logit over the candidates and "none".

The candidates share one unit of probability with "no skill applies", so two skills that fit
equally well are both hinted and neither is inlined. bench/fit_router.py fits the coefficients.
"""

from __future__ import annotations

from math import exp, log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from whyload.router.scoring import Candidate, Evidence

FEATURES = (
    *("bias", "score", "share of the best score", "name coverage", "header coverage"),
    *("prompt length", "rivals' score", "catalog size", "similarity"),
)


class Calibration:
    """Coefficients in the order of FEATURES, and the confidences that call for each action."""

    def __init__(self, coefficients: Sequence[float], inline_from: float, hint_from: float) -> None:
        self.coefficients, self.inline_from, self.hint_from = coefficients, inline_from, hint_from


WORDS_ONLY = Calibration((-4.0, 5.13, 1.53, 1.42, 5.08, -1.66, -2.11, 0.8, 0.0), 0.75, 0.46)
WITH_EMBEDDINGS = Calibration((-4.51, 3.86, 0.6, -0.04, 3.61, -1.04, -2.1, 0.57, 9.21), 0.64, 0.5)

_SCORE_FLOOR = 0.3  # keeps the logarithm of a score of 0 finite
_RIVALS = 4
# Rivals show how high a chance score is, and a small catalog has too few. Past this many skills,
# size says no more.
_FULL_CATALOG = 100
_CLOSE_IN_MEANING = 0.2
_UNSUPPORTED_CEILING = 0.05


def features(evidence: Evidence) -> list[tuple[float, ...]]:
    """A row for each candidate, in the order of FEATURES."""
    scores = [candidate.score for candidate in evidence.candidates]
    shared = (
        log(evidence.prompt.length + 1),
        log(sum(scores[1 : 1 + _RIVALS]) / _RIVALS + _SCORE_FLOOR),
        log(min(evidence.catalog_size, _FULL_CATALOG) + 1),
    )
    return [
        (
            1.0,
            log(candidate.score + _SCORE_FLOOR),
            candidate.score / (scores[0] + 0.1),
            candidate.name_coverage,
            candidate.header_coverage,
            *shared,
            candidate.similarity,
        )
        for candidate in evidence.candidates
    ]


def confidences(evidence: Evidence, calibration: Calibration) -> list[float]:
    """For each candidate, the probability that it is the skill that the prompt calls for."""
    odds = [
        exp(sum(c * value for c, value in zip(calibration.coefficients, row, strict=True)))
        for row in features(evidence)
    ]
    total = 1 + sum(odds)
    return [
        own / total * (1 if _is_supported(evidence, candidate) else _UNSUPPORTED_CEILING)
        for own, candidate in zip(odds, evidence.candidates, strict=True)
    ]


def _is_supported(evidence: Evidence, candidate: Candidate) -> bool:
    """The fit saw tasks and no chat, so it would trust a lone "thanks" or "next" in a skill."""
    is_close = candidate.similarity >= _CLOSE_IN_MEANING and not evidence.prompt.is_chat
    return candidate.has_telling_word or candidate.is_named or is_close
