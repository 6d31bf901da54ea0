"""Judge which skill a prompt calls for. A hook imports this on every prompt, so it stays light."""

from __future__ import annotations

import math

import Stemmer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Index = dict[str, Any]
else:
    Index = dict

__all__ = ["INDEX_VERSION", "Index", "Match", "Routing", "build_index", "route"]

INDEX_VERSION = 1
_STOP = frozenset({"a", "an", "and", "for", "in", "is", "of", "on", "or", "the", "to", "use"})


class Match:
    def __init__(self, name: str, confidence: float, words: tuple[str, ...]) -> None:
        self.name, self.confidence, self.words = name, confidence, words


class Routing:
    def __init__(self, ranking: list[Match], inline: str | None, hints: list[str]) -> None:
        self.ranking, self.inline, self.hints = ranking, inline, hints


def _terms(text: str) -> list[tuple[str, str]]:
    words = "".join(c if c.isalnum() else " " for c in text[:8000].lower()).split()
    words = [word for word in words if word not in _STOP]
    return list(zip(Stemmer.Stemmer("english").stemWords(words), words, strict=True))


def build_index(skills: Sequence[tuple[str, str, str]], model: str | None = None) -> Index:
    postings: dict[str, dict[int, float]] = {}
    for number, fields in enumerate(skills):
        for text, weight in zip(fields, (2, 1, 0.3), strict=True):
            for term, _ in _terms(text):
                row = postings.setdefault(term, {})
                row[number] = row.get(number, 0) + weight
    return {"names": [name for name, _, _ in skills], "postings": postings}


def route(index: Index, query: str) -> Routing:
    found: dict[int, dict[str, float]] = {}
    for term, word in dict(_terms(query)).items():
        row = index["postings"].get(term, {})
        for number, count in row.items():
            rarity = math.log(1 + len(index["names"]) / len(row))
            found.setdefault(number, {})[word] = rarity * count / (count + 1.2)
    ranking = [
        Match(index["names"][number], 1 - math.exp(-sum(words.values())), tuple(words))
        for number, words in sorted(found.items(), key=lambda item: -sum(item[1].values()))[:10]
    ]
    inline = ranking[0].name if ranking and ranking[0].confidence > 0.6 else None
    hints = [m.name for m in ranking[:3] if m.confidence > 0.4 and m.name != inline]
    return Routing(ranking, inline, hints)
