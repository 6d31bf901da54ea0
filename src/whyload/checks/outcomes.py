"""An outcome says what `--fix` does about a fault, and gives the finding its mark and advice."""

from collections.abc import Hashable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from whyload.checks.findings import Fault
from whyload.repair.subject import Repair


class Fate(Enum):
    LEFT = auto()
    MENDED = auto()
    MENDED_UNSAFELY = auto()  # only with `--unsafe-fixes`


class Outcome(NamedTuple):
    fate: Fate = Fate.LEFT
    repair: Repair | None = None  # the one that mends it, or that was refused
    reason: str = ""  # why `--fix` alone does not make the repair


Outcomes = Mapping[Hashable, Outcome]  # by the identity of each fault that `--fix` looks at


def outcome_of(outcomes: Outcomes | None, fault: Fault) -> Outcome:
    return (outcomes or {}).get(fault.identity, Outcome())
