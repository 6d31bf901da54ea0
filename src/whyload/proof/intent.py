"""What a command was asked to do, which is all that the proof lets it take away."""

from collections.abc import Sequence

from whyload.proof.reach import Loss, Reach, Route
from whyload.spec.harness import Harness


class Intent:
    """By default nothing may be lost. A command overrides what its request allows."""

    adds_text = True  # if not, a harness may get only the new lines that `may_bring` allows

    def __init__(self, targets: Sequence[Harness] = ()) -> None:
        self.targets = list(targets)  # proven besides the harnesses in use

    def asks_for(self, loss: Loss, before: Reach) -> bool:
        """Whether this loss is the request itself, as the text of a removed package is."""
        return False

    def may_bring(self, route: Route, words: str, before: Reach) -> bool:
        """Whether a harness may get this line, which it did not have."""
        return False

    def discards(self, path: str) -> bool:
        """Say whether a file that the plan deletes was asked to go, rather than to move."""
        return False

    def plain(self, text: str) -> str:
        """Return `text` without the marks that the command adds to lines or takes out of them."""
        return text

    def way_out(self, loss: Loss) -> str | None:
        """Say what the user can do about a loss, where the command knows better than the proof."""
        return None
