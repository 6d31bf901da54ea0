"""Say what each harness does not get of a source, or gets in another form, and why."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING

from whyload import paths
from whyload.model import TEXT_KINDS, Code, Kind, Status
from whyload.packages.sync_record import LeftOut
from whyload.placement.arrivals import Arrival, Arrivals, files_with_code, substance
from whyload.placement.verify import Shortfall
from whyload.privacy.credentials import redacted
from whyload.spec.forms import PROJECT_ROOT, Form
from whyload.spec.harness import Harness
from whyload.sync.code_sources import refused_settings
from whyload.sync.offers import Offers
from whyload.sync.source import Source
from whyload.wording import clip, plural

if TYPE_CHECKING:
    from whyload.sync.planner import Sync

_MANGLING = (Code.BROKEN_IMPORT, Code.STRIPPED)
_LEFT_OUT = "left out, since "
_LISTED_TWICE = "it is also offered the skill that the others get, which says the same"
_POINTER = "too long for every request, so it gets a pointer that tells the model when to read it"


class Shortfalls:
    def __init__(self, sync: "Sync") -> None:
        self._sync, self._after = sync, sync.after
        self._show = sync.before.workspace.env.display
        self._sources = sync.after.sources.all

    def all(self) -> list[Shortfall]:
        found = [
            Shortfall(harness.id, source.resident.kind, self._label(source), message, tokens)
            for index, source in enumerate(self._sources)
            for harness in self._sync.targets
            for message, tokens in self._of(index, source, harness)
        ]
        return list(dict.fromkeys([*found, *self._listed_twice()]))

    def left_out(self) -> Iterator[LeftOut]:
        """Yield the record's rows, but none that `check` can do without."""
        for (index, source), harness in product(enumerate(self._sources), self._sync.targets):
            kind = source.resident.kind
            has_hooks = any(place.kind is Kind.HOOK for place in harness.places)
            is_needless = kind is Kind.INSTRUCTION or (kind is Kind.HOOK and not has_hooks)
            if not is_needless and self._is_left_out(source, harness):
                yield LeftOut(
                    harness=harness.id,
                    source=self._show(source.path),
                    source_keys=source.keys,
                    reason=redacted(self._obstacle(index, source, harness)),
                )

    def _is_left_out(self, source: Source, harness: Harness) -> bool:
        arrivals, pointer = self._after.arrivals(harness), source.pointer
        if arrivals.has(source.resident) or (pointer and arrivals.has(pointer.resident)):
            return False
        return not any(c.source == source.path and c.is_edited for c in self._after.copies)

    def _listed_twice(self) -> Iterator[Shortfall]:
        """Name the rules whose own harness reads every folder that their skill could go to."""
        sync = self._sync
        rules = (one for one in self._sources if one.resident.kind is Kind.RULE)
        for rule, harness in product(rules, sync.everyone):
            if (
                rule.primitive.kind is Kind.SKILL
                and rule.path in sync.after.arrivals(harness).files
            ):
                states = (state.arrivals(harness).all for state in (sync.before, sync.after))
                old, new = (sum(one.name in rule.resident.names for one in s) for s in states)
                if new > old > 0:
                    yield Shortfall(harness.id, Kind.RULE, self._label(rule), _LISTED_TWICE)

    def _label(self, source: Source) -> str:
        if source.resident.kind is Kind.HOOK:
            return f"{source.primitive.name} ({clip(command_of(source), 60)})"
        return (
            self._show(source.path) if source.resident.kind in TEXT_KINDS else source.primitive.name
        )

    def _of(self, index: int, source: Source, harness: Harness) -> Iterator[tuple[str, int]]:
        arrivals, resident = self._after.arrivals(harness), source.resident
        if not arrivals.has(resident):
            if self._is_left_out(source, harness):
                yield _LEFT_OUT + self._obstacle(index, source, harness), 0
            elif source.pointer and arrivals.has(source.pointer.resident):
                yield _POINTER, 0
                yield from ((loss, 0) for loss in self._losses(source.pointer, harness))
            return
        if rival := self._rival(source, arrivals):
            yield f"it has another of that name, in {self._show(rival)}, which stays", 0
        if self._sync.before.arrivals(harness).has(resident) and not self._is_renewed(source):
            if arrivals.is_cut(resident) and (cut := arrivals.cut_of(source.path)):
                yield cut, 0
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
        if resident.kind is Kind.HOOK or resident.kind in TEXT_KINDS:
            return None
        if resident.kind is Kind.MCP:
            files = {
                one.path for one in arrivals.trace.servers if one.name == source.primitive.name
            }
        else:
            files = {one.real for one in arrivals.of(resident)}
        namesakes = (
            s for s in self._sources if s.path in files and s.resident.names & resident.names
        )
        differing = (s.path for s in namesakes if _gist(s) != _gist(source))
        return None if source.path in files else next(differing, None)

    def _obstacle(self, index: int, source: Source, harness: Harness) -> str:
        after, resident = self._after, source.resident
        arrivals, offers = after.arrivals(harness), Offers(after.workspace, source, harness)
        fatal = (n.path for n in arrivals.trace.notices if n.problem.code is Code.FATAL_CONFIG)
        if file := next(fatal, None):
            return f"it cannot start until {self._show(file)} is repaired; see `whyload check`"
        if cut := arrivals.cut_of(source.path):
            return cut
        if alike := arrivals.of(resident) if not source.keys else ():
            lines = plural(len(arrivals.missing(resident)), "line")
            origins = {copy.path: copy.source for copy in after.copies if not copy.key}
            other = self._show(origins.get(alike[0].real, alike[0].real))
            return f"it gets {other}, which says the same but for {lines}; merge the two files"
        if (
            refusal := arrivals.refusal_of([source.path])
            if source.primitive.kind not in TEXT_KINDS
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
        files = (paths.join(after.workspace.env.root, name) for name in forms[0].paths)
        if file := next(filter(refused_settings(arrivals.trace).__contains__, files), None):
            return f"it passes over {self._show(file)} until that is repaired; see `whyload check`"
        if not any(map(offers.is_free, forms)):
            return f"something else stands in its place, in {forms[0].paths[0]}"
        return "it would not load in any form"


def is_left_out(shortfall: Shortfall) -> bool:
    return shortfall.message.startswith(_LEFT_OUT)


def is_only_pointed_at(shortfall: Shortfall) -> bool:
    return shortfall.message == _POINTER


def _gist(source: Source) -> object:
    """Reduce a source to what tells it from a namesake."""
    return substance(source.primitive.body), source.keys and command_of(source)


def command_of(source: Source) -> str:
    """Give the command or the address of a server or a hook, without credentials."""
    fields = source.primitive.fields
    words = [fields.get("command") or fields.get("url", ""), *fields.get("args", ())]
    line = " ".join(words).replace(f'"{PROJECT_ROOT}"', PROJECT_ROOT)
    return redacted(line.replace(PROJECT_ROOT, "<project root>"))
