"""Judge which skill a prompt calls for. A hook imports this on every prompt, so it stays light."""

from __future__ import annotations

from whyload.router.analyzer import Analyzer
from whyload.router.calibration import WITH_EMBEDDINGS, WORDS_ONLY
from whyload.router.decision import Match, Routing, decide
from whyload.router.exclusions import pack_exclusions, split_exclusions
from whyload.router.postings import build_postings, weigh_terms
from whyload.router.scoring import Evidence
from whyload.router.vocabulary import EVERYDAY, WORDS_BY_KIND

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    Index = dict[str, Any]
else:
    Index = dict

__all__ = ["INDEX_VERSION", "Index", "Match", "Routing", "build_index", "route"]

# Raise it when the index's form, the analyzer, its vocabulary or a field's weight changes.
INDEX_VERSION = 3


def build_index(
    skills: Sequence[tuple[str, str, str]], model: str | None = None, previous: Index | None = None
) -> Index:
    """Index skills, each a name, a description and a body, as builtins that `marshal` can store.

    `model` turns on embeddings: a Hugging Face name, a folder, or "default", for which the
    confidences are calibrated. Embedding is slow, so pass an outdated index of this INDEX_VERSION
    as `previous`, and only the skills that changed are embedded again.
    """
    index = _index_words(skills)
    if model:
        from whyload.router.embeddings import embed_skills

        index["embeddings"] = embed_skills(skills, model, (previous or {}).get("embeddings"))
    return index


def _index_words(skills: Sequence[tuple[str, str, str]]) -> Index:
    analyzer = Analyzer()
    kinds = {
        term: kind
        for kind, words in WORDS_BY_KIND.items()
        for term in analyzer.stems(words.split())
    }
    everyday = {term for term, kind in kinds.items() if kind == EVERYDAY}
    sizes, exclusions = [], []

    def weigh_each() -> Iterator[dict[int, int]]:
        for name, description, body in skills:
            purpose, clauses = split_exclusions(description)
            header = set(analyzer.terms(f"{name} {purpose}")) if clauses else set()
            exclusions.append(pack_exclusions(analyzer, clauses, header, everyday))
            values = weigh_terms(analyzer, name, purpose, ". ".join(clauses), body)
            sizes.append(len(values))
            yield values

    return {
        "names": [name for name, _, _ in skills],
        "postings": build_postings(weigh_each()),
        "sizes": sizes,
        "exclusions": exclusions,
        "kinds": kinds,  # stored, so that no prompt pays for stemming the vocabulary
    }


def route(index: Index, query: str) -> Routing:
    evidence = Evidence(index, query)
    return decide(evidence, WITH_EMBEDDINGS if evidence.has_embeddings else WORDS_ONLY)
