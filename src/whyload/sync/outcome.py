"""Gather the report of a sync: what changes, and what each harness gets before and after."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from whyload.engine.checkouts import Checkout
from whyload.model import Kind
from whyload.placement.arrivals import Arrivals
from whyload.placement.verify import Shortfall
from whyload.spec.harness import Harness
from whyload.sync.planner import State, Sync
from whyload.sync.shortfalls import Shortfalls, command_of
from whyload.sync.summaries import summaries

_NO_SYMLINKS = Checkout(has_symlinks=False)


class Tally(Struct, frozen=True):
    """How many of the project's sources of each kind reach one harness."""

    harness: str
    before: dict[Kind, int]
    after: dict[Kind, int]
    elsewhere: int  # those of `after` that only a launch in their own folder gets


class CopiedCode(Struct, frozen=True):
    kind: Kind
    name: str
    command: str
    source: str
    file: str
    harnesses: tuple[str, ...]


class Untouched(Struct, frozen=True):
    """A copy that sync leaves alone although it differs from its source."""

    path: str
    message: str
    is_conflict: bool  # its source has changed too


class Change(Struct, frozen=True):
    path: str
    summary: str


class Outcome(Struct, frozen=True, kw_only=True):
    sources: dict[Kind, int]
    reach: list[Tally]
    changes: list[Change]
    copied: list[CopiedCode]
    shortfalls: list[Shortfall]
    untouched: list[Untouched]
    skipped: dict[str, str]  # each file that cannot be a source, and why
    lost_without_links: dict[str, list[str]]
    ignored: list[str]
    why_no_links: str | None


def outcome_of(sync: Sync) -> Outcome:
    """Call this before the plan is applied, while the disk still has the old files."""
    account = _Account(sync)
    return Outcome(
        sources=dict(account.totals),
        reach=account.tallies(),
        changes=[Change(path, summary) for path, summary in summaries(sync)],
        copied=account.code(),
        shortfalls=Shortfalls(sync).all(),
        untouched=list(account.untouched()),
        skipped=account.skipped(),
        lost_without_links=account.lost_without_links(),
        ignored=account.ignored(),
        why_no_links=sync.why_no_links,
    )


class _Account:
    def __init__(self, sync: Sync) -> None:
        self._sync, self._after = sync, sync.after
        self._show = sync.before.workspace.env.display
        self.sources = sync.after.sources.all
        self.totals = Counter(source.resident.kind for source in self.sources)

    def tallies(self) -> list[Tally]:
        sync = self._sync
        return [
            Tally(
                harness=one.id,
                before=self._count(sync.before, one),
                after=self._count(sync.after, one),
                elsewhere=self._count_elsewhere(one),
            )
            for one in sync.targets
        ]

    def _count(self, state: State, harness: Harness) -> dict[Kind, int]:
        arrivals = state.arrivals(harness)
        had = Counter(one.resident.kind for one in self.sources if arrivals.has(one.resident))
        return {kind: had[kind] for kind in self.totals}

    def _count_elsewhere(self, harness: Harness) -> int:
        arrivals = self._after.arrivals(harness)
        routes = (arrivals.of(one.resident) for one in self.sources if not one.keys)
        return sum(bool(some) and all(one.needs_launch for one in some) for some in routes)

    def code(self) -> list[CopiedCode]:
        """List each server and hook that the plan copies or renews."""
        known, after = {copy.entry for copy in self._sync.before.copies}, self._after
        originals = {(one.path, one.keys, one.digest): one for one in self.sources}
        found = []
        for copy, entry in ((c, c.entry) for c in after.copies if c.entry and c.entry not in known):
            if source := originals.get((copy.source, entry.source_keys, entry.source_digest)):
                readers = (h.id for h in self._sync.targets if copy.path in after.arrivals(h).files)
                code, files = source.primitive, (entry.source, entry.file)
                found.append(
                    CopiedCode(code.kind, code.name, command_of(source), *files, (*readers,))
                )
        return list(dict.fromkeys(found))

    def untouched(self) -> Iterator[Untouched]:
        for copy in self._after.copies:
            if copy.is_edited:
                message = f"{copy.fault(self._show)}; {copy.way_out(self._show)}"
                yield Untouched(self._show(copy.path), message, copy.is_stale)
            elif why := self._sync.stuck.get(copy.path):
                message = f"it is not renewed from {self._show(copy.source)}, since {why}"
                yield Untouched(self._show(copy.path), message, True)

    def skipped(self) -> dict[str, str]:
        return {self._show(path): why for path, why in self._after.sources.skipped.items()}

    def ignored(self) -> list[str]:
        """List the written files that git ignores, which colleagues will not get."""
        plan = self._sync.plan
        written = [path for path, content in plan.after.items() if content is not None]
        return sorted(map(self._show, self._after.workspace.unshared(written)))

    def lost_without_links(self) -> dict[str, list[str]]:
        """Name, for each target, the sources that reach it only through a symlink."""
        workspace, lost = self._after.workspace, {}
        view = _NO_SYMLINKS.of(workspace)
        for harness in self._sync.targets:
            here = self._after.arrivals(harness)
            if any(one.real != one.decision.path for one in here.all):
                there = Arrivals(view.tree, harness, view.surveyed(harness, unread=False))
                gone = (
                    s for s in self.sources if here.has(s.resident) and not there.has(s.resident)
                )
                if names := list(dict.fromkeys(self._show(source.path) for source in gone)):
                    lost[harness.id] = names
        return lost
