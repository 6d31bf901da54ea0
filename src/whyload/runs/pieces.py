"""Put the pieces of a request back together, file by file."""

from collections import defaultdict
from collections.abc import Iterable

from whyload.model import Piece


def text_by_file(pieces: Iterable[Piece]) -> dict[str, str]:
    """Return all that each file contributes, in the order of first appearance."""
    texts: defaultdict[str, list[str]] = defaultdict(list)
    for piece in pieces:
        texts[piece.path].append(piece.text)
    return {path: "".join(parts) for path, parts in texts.items()}
