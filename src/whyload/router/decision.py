"""Rank the candidates, and decide which to inline and which to hint at."""

from __future__ import annotations

from whyload.router.calibration import confidences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from whyload.router.calibration import Calibration
    from whyload.router.scoring import Candidate, Evidence

_LONGEST_RANKING, _MOST_HINTS = 10, 3
# Once the best skill breaks the silence, another hint costs only a line.
_FURTHER_HINT_FROM = 0.1
_SHORT_PROMPT, _SHORT_PROMPT_HINT_FROM = 3, 0.3


class Match:
    """`confidence` is a probability. `words` are the prompt's own, the most telling first."""

    __slots__ = ("confidence", "name", "words")

    def __init__(self, name: str, confidence: float, words: tuple[str, ...]) -> None:
        self.name, self.confidence, self.words = name, confidence, words

    def __repr__(self) -> str:
        return f"Match({self.name!r}, {self.confidence:.3f}, {self.words!r})"


class Routing:
    """`ranking` holds the best ten at most, however weak. `hints` never holds `inline`."""

    __slots__ = ("hints", "inline", "ranking")

    def __init__(self, ranking: list[Match], inline: str | None, hints: list[str]) -> None:
        self.ranking, self.inline, self.hints = ranking, inline, hints

    def __repr__(self) -> str:
        return f"Routing({self.ranking!r}, {self.inline!r}, {self.hints!r})"


def decide(evidence: Evidence, calibration: Calibration) -> Routing:
    judged = zip(confidences(evidence, calibration), evidence.candidates, strict=True)
    best = sorted(judged, key=lambda pair: (-pair[0], pair[1].name))[:_LONGEST_RANKING]
    ranking = [Match(candidate.name, chance, _words(candidate)) for chance, candidate in best]
    # Summed, so that skills that fit equally well do not silence each other.
    is_likely = sum(match.confidence for match in ranking[:_MOST_HINTS]) >= calibration.hint_from
    if not (is_likely or (best and _is_short_call(evidence, *best[0]))):
        return Routing(ranking, None, [])
    first, *rest = ranking
    others = [
        match.name for match in rest[: _MOST_HINTS - 1] if match.confidence >= _FURTHER_HINT_FROM
    ]
    if first.confidence >= calibration.inline_from:
        return Routing(ranking, first.name, others)
    return Routing(ranking, None, [first.name, *others])


def _is_short_call(evidence: Evidence, confidence: float, candidate: Candidate) -> bool:
    """A prompt of a few terms cannot gather much evidence, so a part of a name earns a hint."""
    is_short = evidence.prompt.length <= _SHORT_PROMPT
    return is_short and candidate.name_coverage > 0 and confidence >= _SHORT_PROMPT_HINT_FROM


def _words(candidate: Candidate) -> tuple[str, ...]:
    scores = candidate.word_scores
    return tuple(sorted(scores, key=scores.__getitem__, reverse=True))
