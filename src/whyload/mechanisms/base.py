"""What the mechanisms have in common."""

from collections.abc import Iterable
from typing import ClassVar, NamedTuple

from msgspec import Struct

from whyload.model import Fact, Kind, Step
from whyload.runs.run import Run


class Row(NamedTuple):
    """One value of a declaration, for the table that compares the harnesses."""

    label: str
    value: str
    fact: Fact | None


class Wrapper(Struct, frozen=True):
    """The characters that a harness puts around a text, some of which repeat its path or name."""

    characters: int = 0
    paths: int = 0
    names: int = 0

    def around(self, path: str = "", name: str = "") -> int:
        return self.characters + self.paths * len(path) + self.names * len(name)


class Mechanism:
    """One mechanism in one run. Get it with `run.use(TYPE)`, which makes it on first use.

    A caller may ask a run about only some kinds of file. Any other then finds nothing.
    """

    kinds: ClassVar[tuple[Kind, ...]] = tuple(Kind)

    def __init__(self, run: Run) -> None:
        self.run, self.harness = run, run.harness
        self.is_wanted = run.wants(*self.kinds)

    def send(self) -> None:
        """Add what this mechanism gives to the first request of a thread."""

    def touch(self, step: Step) -> None:
        """Add what the model's work on a file brings."""

    def enter(self, folder: str) -> None:
        """Report what reading any file in `folder` would bring. Folders above it come first."""

    def compact(self) -> None:
        """Send again what a compaction has just dropped, or let it load again later."""


def as_code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words) or "none"
