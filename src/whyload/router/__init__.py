"""Judge which skill a prompt calls for. A hook imports this on every prompt, so it stays light."""

from __future__ import annotations

from whyload.router.analyzer import Analyzer
from whyload.router.calibration import WITH_EMBEDDINGS, WORDS_ONLY
from whyload.router.decision import Match, Routing, decide
from whyload.router.postings import build_postings, count_header_terms
from whyload.router.scoring import Evidence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Index = dict[str, Any]
else:
    Index = dict

__all__ = ["INDEX_VERSION", "Index", "Match", "Routing", "build_index", "route"]

# Raise it when the index's form, the analyzer, its vocabulary or a field's weight changes.
INDEX_VERSION = 2


def build_index(
    skills: Sequence[tuple[str, str, str]], model: str | None = None, previous: Index | None = None
) -> Index:
    """Index skills, each a name, a description and a body, as builtins that `marshal` can store.

    `model` turns on embeddings: a Hugging Face name, a folder, or "default", for which the
    confidences are calibrated. Embedding is slow, so pass an outdated index of this INDEX_VERSION
    as `previous`, and only the skills that changed are embedded again.
    """
    analyzer = Analyzer()
    index: Index = {
        "names": [name for name, _, _ in skills],
        "header_sizes": [count_header_terms(analyzer, name, about) for name, about, _ in skills],
        "postings": build_postings(analyzer, skills),
    }
    if model:
        from whyload.router.embeddings import embed_skills

        index["embeddings"] = embed_skills(skills, model, (previous or {}).get("embeddings"))
    return index


def route(index: Index, query: str) -> Routing:
    evidence = Evidence(index, query)
    return decide(evidence, WITH_EMBEDDINGS if evidence.has_embeddings else WORDS_ONLY)
