"""Say what a sync gives each harness, and what it cannot."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from whyload import paths
from whyload.engine.checkouts import Checkout
from whyload.model import Code, Kind, Status
from whyload.placement.arrivals import TEXT, Arrival, Arrivals, files_with_code, substance
from whyload.placement.verify import Shortfall
from whyload.privacy.credentials import redacted
from whyload.spec.forms import PROJECT_ROOT, Form
from whyload.spec.harness import Harness
from whyload.sync.offers import Offers
from whyload.sync.planner import State, Sync
from whyload.sync.sources import Source
from whyload.sync.summaries import summaries
from whyload.wording import clip, plural

_MANGLING = (Code.BROKEN_IMPORT, Code.STRIPPED)
_NO_SYMLINKS = Checkout(has_symlinks=False)


class Tally(Struct, frozen=True):
    """How many of the project's sources of each kind reach one harness."""

    harness: str
    before: dict[Kind, int]
    after: dict[Kind, int]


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
    """Work it all out before the plan is written, while the trees still show the old files."""
    account = _Account(sync)
    return Outcome(
        sources=dict(account.totals),
        reach=account.tallies(),
        changes=[Change(path, summary) for path, summary in summaries(sync)],
        copied=account.code(),
        shortfalls=account.shortfalls(),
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
            Tally(one.id, self._count(sync.before, one), self._count(sync.after, one))
            for one in sync.targets
        ]

    def _count(self, state: State, harness: Harness) -> dict[Kind, int]:
        arrivals = state.arrivals(harness)
        had = Counter(one.resident.kind for one in self.sources if arrivals.has(one.resident))
        return {kind: had[kind] for kind in self.totals}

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
                    CopiedCode(code.kind, code.name, _command(source), *files, (*readers,))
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

    def shortfalls(self) -> list[Shortfall]:
        found = [
            Shortfall(harness.id, source.resident.kind, self._label(source), message, tokens)
            for index, source in enumerate(self.sources)
            for harness in self._sync.targets
            for message, tokens in self._of(index, source, harness)
        ]
        return list(dict.fromkeys(found))

    def _label(self, source: Source) -> str:
        if source.resident.kind is Kind.HOOK:
            return f"{source.primitive.name} ({clip(_command(source), 60)})"
        return self._show(source.path) if source.resident.kind in TEXT else source.primitive.name

    def _of(self, index: int, source: Source, harness: Harness) -> Iterator[tuple[str, int]]:
        arrivals, resident = self._after.arrivals(harness), source.resident
        if not arrivals.has(resident):
            if not any(c.source == source.path and c.is_edited for c in self._after.copies):
                yield f"left out, since {self._obstacle(index, source, harness)}", 0
            return
        if rival := self._rival(source, arrivals):
            yield f"it has another of that name, in {self._show(rival)}, which stays", 0
        if self._sync.before.arrivals(harness).has(resident) and not self._is_renewed(source):
            return
        for one in arrivals.of(resident) if not source.keys else ():
            yield from self._of_arrival(source, one)
            notices = (n.problem for n in arrivals.trace.notices if n.path == one.decision.path)
            yield from ((p.reason, 0) for p in notices if p.code in _MANGLING)
        yield from ((loss, 0) for loss in self._losses(source, harness))

    def _of_arrival(self, source: Source, arrival: Arrival) -> Iterator[tuple[str, int]]:
        primitive, decision = source.primitive, arrival.decision
        if arrival.is_always and primitive.globs:
            text = decision.text if arrival.real == source.path else primitive.body
            tokens = self._after.workspace.counter.count(text)
            yield "it gets no scope, so every request carries the text", tokens
        elif arrival.needs_launch:
            yield "it arrives only with a launch in its folder", 0
        if primitive.is_manual and decision.status is Status.ELIGIBLE:
            yield "it is offered to the model, though only the user should call it", 0
        if decision.code in (Code.CUT, Code.LISTING_CUT):
            yield decision.reason, 0

    def _is_renewed(self, source: Source) -> bool:
        stale = (copy for copy in self._sync.before.copies if copy.is_stale and not copy.is_edited)
        return any(copy.source == source.path for copy in stale)

    def _losses(self, source: Source, harness: Harness) -> Iterator[str]:
        """Yield what the forms that this harness reads have dropped."""
        after, root = self._after, self._after.workspace.env.root
        arrivals = after.arrivals(harness)
        files = {one.decision.path for one in arrivals.of(source.resident)}
        files |= files_with_code(arrivals.trace) if source.keys else set()
        copied = files.intersection(c.path for c in after.copies if c.source == source.path)
        askers = (harness, *self._sync.targets) if copied else ()  # it may read another's copy
        forms = [form for one in askers for form in Offers(after.workspace, source, one).copies()]
        forms = [f for f in forms if not copied.isdisjoint(paths.join(root, n) for n in f.paths)]
        if form := next(
            (one for one in forms if self._is_written(one)), forms[0] if forms else None
        ):
            yield from (*source.primitive.losses, *form.losses)
        for step in self._sync.steps:
            if step.source.path == source.path and harness.id in step.harnesses and not copied:
                yield from step.form.losses if not source.keys else ()

    def _is_written(self, form: Form) -> bool:
        workspace = self._after.workspace
        found = (workspace.tree.text(paths.join(workspace.env.root, name)) for name in form.files)
        return list(found) == [data.decode(errors="replace") for data in form.files.values()]

    def _rival(self, source: Source, arrivals: Arrivals) -> str | None:
        """Find a hand-written namesake that says something else."""
        resident = source.resident
        if resident.kind is Kind.HOOK or resident.kind in TEXT:
            return None
        if resident.kind is Kind.MCP:
            files = {
                one.path for one in arrivals.trace.servers if one.name == source.primitive.name
            }
        else:
            files = {one.real for one in arrivals.of(resident)}
        namesakes = (
            s for s in self.sources if s.path in files and s.resident.names & resident.names
        )
        differing = (s.path for s in namesakes if _gist(s) != _gist(source))
        return None if source.path in files else next(differing, None)

    def _obstacle(self, index: int, source: Source, harness: Harness) -> str:
        after, resident = self._after, source.resident
        arrivals, offers = after.arrivals(harness), Offers(after.workspace, source, harness)
        fatal = (n.path for n in arrivals.trace.notices if n.problem.code is Code.FATAL_CONFIG)
        if file := next(fatal, None):
            return f"it cannot start until {self._show(file)} is repaired; see `whyload check`"
        if alike := arrivals.of(resident) if not source.keys else ():
            lines = plural(len(arrivals.missing(resident)), "line")
            origins = {copy.path: copy.source for copy in after.copies if not copy.key}
            other = self._show(origins.get(alike[0].real, alike[0].real))
            return f"it gets {other}, which says the same but for {lines}; merge the two files"
        if (
            refusal := arrivals.refusal_of([source.path])
            if source.primitive.kind not in TEXT
            else None
        ):
            return refusal
        if source.no_copy:
            return source.no_copy
        if harm := self._sync.obstacles.get((index, harness.id)):
            return harm
        forms = offers.copies()
        if not forms:
            what = "such a hook" if resident.kind is Kind.HOOK else "one"
            return f"whyload knows no way to give it {what}"
        if not any(map(offers.is_free, forms)):
            return f"something else stands in its place, in {forms[0].paths[0]}"
        return "it would not load in any form"


def _gist(source: Source) -> object:
    return substance(source.primitive.body), source.keys and _command(source)


def _command(source: Source) -> str:
    fields = source.primitive.fields
    words = [fields.get("command") or fields.get("url", ""), *fields.get("args", ())]
    line = " ".join(words).replace(f'"{PROJECT_ROOT}"', ".")
    return redacted(line.replace(PROJECT_ROOT, "."))
