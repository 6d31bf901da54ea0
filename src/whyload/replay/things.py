"""The rows of the usage audit: what each thing cost, and how often it was used."""

from datetime import UTC, datetime
from enum import StrEnum

from msgspec import Struct, field

from whyload.explain.overview import CACHE_READ_FACTOR, CACHE_WRITE_FACTOR, Money


class Sort(StrEnum):
    SKILL = "skill"
    COMMAND = "command"
    RULE = "rule"
    SUBAGENT = "subagent"
    PLUGIN = "plugin"
    SERVER = "server"


class State(StrEnum):
    PRESENT = "present"
    ABSENT = "not-here"  # deleted, switched off, or on another person's machine
    BUILT_IN = "built-in"


class Kept(StrEnum):
    """Why the removal of a thing is not advised."""

    USED = "used"
    ABSENT = "not-here"
    BUILT_IN = "built-in"
    IN_PLUGIN = "in-plugin"
    UNMEASURED = "unmeasured"
    FREE = "free"
    UNSEEN = "use-not-recorded"
    FEW_RUNS = "too-few-runs"
    PERSONAL = "other-runs-unread"


class Identity(Struct, frozen=True):
    """What makes a row. Copies of one name for several agents are one thing."""

    sort: Sort
    name: str
    state: State
    project: str | None = None  # its root; None for what is personal or not present
    plugin: str | None = None


class Spent(Struct):
    """Tokens, summed over every request that held them."""

    listing: int = 0
    body: int = 0
    fresh: int = 0  # the part that was new to its conversation, and so written to the cache
    predicted: int = 0  # the part that is not recorded

    @property
    def tokens(self) -> int:
        return self.listing + self.body

    def add(self, other: "Spent") -> None:
        self.listing += other.listing
        self.body += other.body
        self.fresh += other.fresh
        self.predicted += other.predicted

    def money(self, price: float) -> Money:
        cached = self.fresh * CACHE_WRITE_FACTOR + (self.tokens - self.fresh) * CACHE_READ_FACTOR
        return Money(self.tokens * price / 1_000_000, cached * price / 1_000_000)


class Period(Struct):
    first: float | None = None
    last: float | None = None

    def include(self, *moments: float | None) -> None:
        if known := [one for one in (self.first, self.last, *moments) if one is not None]:
            self.first, self.last = min(known), max(known)

    @property
    def days(self) -> int:
        """Count the days of the calendar from the first to the last, with both."""
        if self.first is None or self.last is None:
            return 0
        return (local_time(self.last).date() - local_time(self.first).date()).days + 1


def local_time(moment: float) -> datetime:
    return datetime.fromtimestamp(moment, UTC).astimezone()


class Share(Struct, kw_only=True):
    """A thing's part in one run."""

    name: str
    path: str | None = None  # as the run gives it
    spent: Spent = field(default_factory=Spent)
    listed_for: int = 0  # requests
    uses: int = 0
    used: Period = field(default_factory=Period)
    is_offered: bool = False
    is_surely_offered: bool = False  # as recorded, or by a file that is older than the run
    is_counted: bool = True


class Thing(Struct, kw_only=True):
    """Paths are as whyload prints them."""

    sort: Sort
    name: str
    state: State
    project: str | None = None
    plugin: str | None = None
    paths: dict[str, None] = {}
    harnesses: set[str] = set()
    spent: Spent = field(default_factory=Spent)
    listed_for: int = 0  # requests
    uses: int = 0
    runs_used: int = 0
    used: Period = field(default_factory=Period)
    runs_offered: int = 0
    runs_judged: int = 0  # those that surely offered it, and would have shown a use
    judged: Period = field(default_factory=Period)
    is_counted: bool = True  # False for a server that a run leaves out, and that is not measured
    hides_use: bool = False  # it can be at work without a trace in a transcript
    ways_out: dict[str, None] = {}
    kept_because: Kept | None = None

    @property
    def last_used(self) -> float | None:
        return self.used.last

    @property
    def known_uses(self) -> int | None:
        return None if self.hides_use and not self.uses else self.uses

    @property
    def is_in_no_run(self) -> bool:
        return not (self.runs_offered or self.uses)

    def add(self, share: Share, run: Period, *, shows_every_use: bool) -> None:
        self.spent.add(share.spent)
        self.listed_for += share.listed_for
        self.uses += share.uses
        self.runs_used += share.uses > 0
        self.used.include(share.used.last)
        self.runs_offered += share.is_offered
        self.is_counted &= share.is_counted
        if share.is_surely_offered and shows_every_use:
            self.runs_judged += 1
            self.judged.include(run.first, run.last)
