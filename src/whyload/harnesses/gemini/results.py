"""A tool's result: nested files, a skill's body and hook output all have to fit in it."""

from collections.abc import Sequence

from whyload.harnesses.gemini.facts import FACTS
from whyload.model import Cause, Code, Fact, Item, Piece, Problem, Tier
from whyload.runs.run import Run

RESULT_CAP = FACTS.observed(
    "size limits",
    "A tool result is cut at 65,536 bytes. That holds for a skill's body, and for nested files, "
    "which follow the tool's own output. What is cut is never sent later.",
    "large-nested-file",
    "large-skill-body",
)

LIMIT = 65_536
_CUT_NOTE = 190  # says where the whole output is saved, so its length varies a little


class Result:
    """One result, filled from its start. `used` is the size of the tool's own output."""

    def __init__(self, run: Run, used: int, *, capped: bool = True) -> None:
        self.run, self._used, self._capped = run, used, capped
        self._sent: list[str] = []

    def add(
        self,
        item: Item,
        pieces: Sequence[Piece],
        tier: Tier,
        fact: Fact,
        *,
        wrapper: int,
        trigger: str | None = None,
    ) -> None:
        size = sum(byte_size(piece.text) for piece in pieces)
        room = max(0, LIMIT - _CUT_NOTE - self._used - wrapper // 2)
        self._used += size + wrapper
        if not self._capped or self._used <= LIMIT or size <= room:
            self.run.send(item, pieces, tier, fact, trigger=trigger, wrapper=wrapper)
            self._sent.append(item.path)
            return
        reason = (
            f"it comes inside a tool result, which is cut at {LIMIT:,} bytes: "
            f"about {room:,} of its {size:,} bytes fit, and the rest is never sent"
        )
        fix = "shorten it, or what comes before it in that result"
        causes = tuple(map(Cause, dict.fromkeys([item.path, *self._sent])))
        cut = Problem(Code.CUT, reason, fix, causes, RESULT_CAP)
        kept, lost = _divide(pieces, room)
        for path in dict.fromkeys([item.path, *(piece.path for piece in lost)]):
            self.run.reject(item if path == item.path else Item(path, item.kind), cut)
        if kept:
            self.run.send(item, kept, tier, fact, trigger=trigger, wrapper=wrapper, cut=cut)
            self._sent.append(item.path)


def byte_size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _divide(pieces: Sequence[Piece], room: int) -> tuple[list[Piece], list[Piece]]:
    """Return the first `room` bytes, and the pieces that lie wholly beyond them."""
    kept: list[Piece] = []
    for piece in pieces:
        if room <= 0:
            break
        data = piece.text.encode(errors="replace")
        kept.append(Piece(piece.path, data[:room].decode(errors="ignore")))
        room -= len(data)
    return kept, list(pieces[len(kept) :])
