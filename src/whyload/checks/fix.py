"""Plan the repairs that cure a fault and do no harm, as an audit of their overlay shows."""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import count, product, zip_longest

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import EVERYTHING, Fault, Focus, Severity, grouped
from whyload.checks.fix_growth import fails_the_gate, files_that_grow
from whyload.checks.fix_harms import Cure, Harm, graver_than_notes, harm_of, new_faults
from whyload.checks.outcomes import Fate, Outcome, Outcomes
from whyload.checks.policy import Policy
from whyload.checks.repairs import repairs_for
from whyload.checks.rules import (
    faults_of,
    rejected,
    unread,
)
from whyload.checks.rules.expectations import expectations_of
from whyload.edits import Plan
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.proof import Intent, Proof
from whyload.proof.reach import Loss, Reach, Sureness
from whyload.repair.subject import Repair


class Fixes(Struct, frozen=True):
    proof: Proof
    summaries: list[str]
    skipped: dict[str, str]  # the repairs that would do harm, and what harm
    after: Audit
    focus: Focus  # it follows the files that moved
    outcomes: Outcomes


def plan_fixes(
    audit: Audit,
    checkout: Workspace,
    focus: Focus = EVERYTHING,
    *,
    base: str | None = None,
    unsafe: bool = False,
    faults: list[Fault] | None = None,
    most_audits: int | None = None,
) -> Fixes:
    """Plan the repairs. Unless `unsafe`, the result passes the growth gate.

    `checkout` is the workspace that the plan is proved on. To be written, it needs the ignored
    files too.
    """
    audit.base = base
    allowance = None if unsafe else audit.workspace.config.check.growth_allowance
    faults = faults_of(audit) if faults is None else faults
    turns = count() if most_audits is None else iter(range(most_audits))
    fixes = _Search(audit, faults, checkout, focus, turns, allowance).run()
    if not unsafe and fails_the_gate(audit, fixes.after, base):
        # Making those that fit would leave the rest for a second run, which must change nothing.
        return _Search(audit, faults, checkout, focus, turns, growth_limit=0).run()
    return fixes


class _FixIntent(Intent):
    """A repair takes nothing away. A rule may get the scope it asked for, and a line a new name."""

    def __init__(self, audit: Audit, rescoped: set[str], reworded: set[tuple[str, str]]) -> None:
        super().__init__(list(audit.harnesses.values()))
        self._rescoped, self._reworded = rescoped, reworded

    def asks_for(self, loss: Loss, before: Reach) -> bool:
        path = before.workspace.tree.resolve(loss.path)
        if (path, loss.words) in self._reworded:
            return True
        return path in self._rescoped and loss.after is Sureness.SCOPED


class TooManyAudits(Exception):
    """The search for harmless repairs needs more audits than its caller can wait for."""


class _Search:
    """The search holds the project as it is after the repairs that it has adopted so far."""

    def __init__(
        self,
        audit: Audit,
        faults: list[Fault],
        checkout: Workspace,
        focus: Focus,
        turns: Iterator[int],
        growth_limit: int | None,
    ) -> None:
        self._focus, self._turns = focus, turns
        self.audit, self._faults = audit, self._counted(audit, faults)
        self._checkout, self._growth_limit = checkout, growth_limit
        self._adopted: list[Cure] = []
        self._proof = self._proof_with([])
        self._objections: dict[str, str] = {}  # by summary
        self._at_start = [fault for fault in self._faults if fault.level is not Severity.NOTE]
        self._too_dear: dict[Hashable, Outcome] = {}  # the faults whose cure only costs too much

    @property
    def summaries(self) -> list[str]:
        return [cure.repair.summary for cure in self._adopted]

    def run(self) -> Fixes:
        # One cure can uncover the next fault, as when a moved skill turns out to have a bad header.
        while self.sweep():
            pass
        refused = self._refused()
        skipped = {one.repair.summary: one.reason for one in refused.values() if one.repair}
        outcomes = self._outcomes(refused)
        return Fixes(self._proof, self.summaries, skipped, self.audit, self._focus, outcomes)

    def _outcomes(self, refused: dict[Hashable, Outcome]) -> Outcomes:
        """Give the outcome of each fault from before the repairs, and of each that is left."""
        origins = self._proof.plan.origins
        outcomes: dict[Hashable, Outcome] = {}
        for fault in (fault for fault in self._faults if fault.level is not Severity.NOTE):
            known = replace(fault, path=origins.get(fault.path, fault.path)).identity
            outcome = self._too_dear.get(fault.identity) or refused.get(fault.identity, Outcome())
            outcomes[fault.identity] = outcomes[known] = outcome
        for fault in self._at_start:
            if fault.identity not in outcomes:
                outcomes[fault.identity] = Outcome(Fate.MENDED, _cure_of(fault, self._adopted))
        return outcomes

    def _counted(self, audit: Audit, faults: list[Fault]) -> list[Fault]:
        """A repair must not break a rule of the team's, even one that this run leaves out."""
        selected = Focus(select=self._focus.select)
        counted = (Policy(audit, one).judge(faults).counted for one in {EVERYTHING, selected})
        return [fault for some in counted for fault in some]

    def _proof_with(self, cures: list[Cure]) -> Proof:
        """Prove all the repairs together, against the project as it is on disk."""
        plan, rescoped = Plan(self._checkout.tree, self.audit.env.root), set()
        reworded: set[tuple[str, str]] = set()
        for cure in (*self._adopted, *cures):
            _add(cure.repair, plan)
            reworded.update(product(cure.repair.changes, cure.repair.reworded))
            if cure.repair.rescopes:
                rescoped |= {plan.origins.get(path, path) for path in cure.repair.changes}
        return Proof(self._checkout, plan, _FixIntent(self.audit, rescoped, reworded))

    def sweep(self) -> bool:
        """Try repairs, the least change first, and say whether any was adopted."""
        self._objections.clear()
        waiting = [cure for rank in zip_longest(*self._choices()) for cure in rank if cure]
        while waiting := [cure for cure in waiting if cure.repair.summary not in self._objections]:
            batch, waiting = _next_batch(waiting)
            if self._settle(batch):
                return True
        return False

    def _settle(self, cures: list[Cure]) -> bool:
        """Adopt those that cure and do no harm. They go together, as a proof is a whole audit."""
        present = graver_than_notes(self._faults)
        cures = [cure for cure in cures if cure.fault.identity in present]
        if not cures:
            return False
        if next(self._turns, None) is None:
            raise TooManyAudits
        change = _plan_of(self.audit, [cure.repair for cure in cures])
        after = self.audit.over(change.overlay())
        left = self._counted(after, faults_of(after))
        uncured = graver_than_notes(left)
        working = [cure for cure in cures if cure.fault.identity not in uncured]
        if len(working) < len(cures):
            return self._settle(working)
        proof = self._proof_with(cures)
        harms = [
            *new_faults(self.audit, after, cures, self._faults, left),
            *map(harm_of, proof.objections),
        ]
        if not harms and (harms := list(self._growth(after))):
            cured = present - uncured
            self._mark_unsafe([one for one in self._faults if one.identity in cured], cures, harms)
        if harms:
            return self._settle_harmless(cures, harms, after)
        self._adopt(cures, proof, after, left)
        return True

    def _mark_unsafe(self, cured: list[Fault], cures: list[Cure], growth: list[Harm]) -> None:
        """Record that only `--unsafe-fixes` mends these faults, and which growth is to blame."""
        for fault in cured:
            repair = _cure_of(fault, cures)
            own = [harm for harm in growth if harm.path in (fault.path, *repair.changes)] or growth
            harm = next((one for one in own if one.harness == fault.harness), own[0])
            outcome = Outcome(Fate.MENDED_UNSAFELY, repair, harm.reason)
            self._too_dear.setdefault(fault.identity, outcome)

    def _adopt(self, cures: list[Cure], proof: Proof, after: Audit, left: list[Fault]) -> None:
        self._adopted += cures
        self._proof = proof
        if self._focus.paths:
            covers = Policy(self.audit, self._focus).covers
            moved = (new for new, old in proof.plan.origins.items() if covers(old))
            self._focus = replace(self._focus, paths=(*self._focus.paths, *moved))
        self.audit, self._faults = after, left

    def _growth(self, after: Audit) -> Iterator[Harm]:
        limit = self._growth_limit
        grown = () if limit is None else files_that_grow(self.audit, after, limit)
        for harness, path, tokens in grown:
            along = "" if limit else ", with the other changes,"
            reason = (
                f"every request of {harness} would grow by {tokens:,} tokens, which{along} is "
                "past the growth allowance; --unsafe-fixes makes it all the same"
            )
            yield Harm(path, harness, reason)

    def _settle_harmless(self, cures: list[Cure], harms: list[Harm], after: Audit) -> bool:
        """Drop the repairs that are plainly to blame, or else bisect to find the harmful one."""
        blamed = list(_blamed(cures, harms, after))
        for cure, harm in blamed:
            self._objections.setdefault(cure.repair.summary, harm.reason)
        refused = {id(cure) for cure, _ in blamed}
        cleared = [cure for cure in cures if id(cure) not in refused]
        if len(cleared) < len(cures):
            return self._settle(cleared)
        middle = len(cures) // 2
        first, second = self._settle(cures[:middle]), self._settle(cures[middle:])
        return first or second

    def _refused(self) -> dict[Hashable, Outcome]:
        """For each fault that is left, give the first repair that was refused, and why."""
        found: dict[Hashable, Outcome] = {}
        for fault, repairs in repairs_for(self.audit, self._wanted()):
            if dear := self._too_dear.get(fault.identity):
                found[fault.identity] = dear
            elif repair := next((one for one in repairs if one.summary in self._objections), None):
                found[fault.identity] = Outcome(Fate.LEFT, repair, self._objections[repair.summary])
        return found

    def _wanted(self) -> list[Fault]:
        counted = Policy(self.audit, self._focus).judge(self._faults).counted
        groups = grouped(fault for fault in counted if fault.level is not Severity.NOTE)
        return list({fault.identity: fault for group in groups for fault in _roots(group)}.values())

    def _choices(self) -> list[list[Cure]]:
        """For each fault that has any, list the repairs that are worth a proof."""
        choices = (
            [Cure(fault, one) for one in repairs if self._may_try(one)]
            for fault, repairs in repairs_for(self.audit, self._wanted())
        )
        return [cures for cures in choices if cures]

    def _may_try(self, repair: Repair) -> bool:
        if objection := _off_limits(self.audit, repair):
            self._objections[repair.summary] = objection
        # None is made twice, so that the search ends.
        return bool(repair.changes) and not objection and repair.summary not in self.summaries


def _roots(group: list[Fault]) -> list[Fault]:
    """Where a broken import is why a file is not read, a second import would only hide that."""
    has_cause = any(fault.rule is rejected.BROKEN_IMPORT for fault in group)
    return [fault for fault in group if not (has_cause and fault.rule is unread.NEVER_READ)]


def _blamed(cures: list[Cure], harms: list[Harm], after: Audit) -> Iterator[tuple[Cure, Harm]]:
    per_file = Counter(cure.fault.path for cure in cures)
    for harm in harms:
        if len(cures) == 1:
            yield cures[0], harm
        elif harm.is_cut:
            suspects = [cure for cure in cures if _is_read_by(harm.harness, cure, after)]
            yield from ((cure, harm) for cure in suspects if len(suspects) == 1)
        else:
            behind = (c for c in cures if _is_behind(c, harm, per_file[c.fault.path] == 1))
            yield from ((cure, harm) for cure in behind)


def _is_read_by(harness: str | None, cure: Cure, after: Audit) -> bool:
    is_for_it = cure.fault.harness == harness
    return is_for_it or any(harness in after.readers(path) for path in cure.repair.changes)


def _is_behind(cure: Cure, harm: Harm, is_alone: bool) -> bool:
    """Say whether the cure is to blame. One file can have a cure for each harness."""
    if cure.repair.reworded and not is_alone:
        return False  # a new name in a line seldom changes how a file loads, and a bisection tells
    is_its_fault = harm.path == cure.fault.path and (is_alone or harm.harness == cure.fault.harness)
    return is_its_fault or harm.path in cure.repair.changes


def _cure_of(fault: Fault, cures: list[Cure]) -> Repair:
    """Pick the repair that mended a fault, which may have been made for another."""
    blamed = {fault.path, *(cause.path for cause in fault.causes)}

    def nearness(cure: Cure) -> tuple[bool, ...]:
        own, changes = cure.fault, cure.repair.changes
        is_near = own.path == fault.path or fault.path in changes
        is_blamed = own.path in blamed or not blamed.isdisjoint(changes)
        return own.identity == fault.identity, is_near, own.harness == fault.harness, is_blamed

    return max(cures, key=nearness).repair


def _next_batch(cures: list[Cure]) -> tuple[list[Cure], list[Cure]]:
    """Split off the cures that share no fault and no file, and so can be tried together."""
    batch, rest = list[Cure](), list[Cure]()
    taken: set[object] = set()
    for cure in cures:
        needs = {cure.fault.identity, *cure.repair.changes}
        (batch if taken.isdisjoint(needs) else rest).append(cure)
        taken |= needs
    return batch, rest


def _off_limits(audit: Audit, repair: Repair) -> str | None:
    if personal := audit.workspace.unshared(repair.changes.keys()):
        return f"{audit.show(min(personal))} is personal or ignored, so no review would show it"
    for path in repair.changes:
        if where := audit.where_to_change(path):
            return f"{audit.show(path)} is {audit.origin_of(path)}; {where}"
    gone = {path for path, content in repair.changes.items() if content is None}
    for test, place in expectations_of(audit):
        if test.file and paths.join(audit.env.root, test.file) in gone:
            where = ":".join(map(str, filter(None, (audit.show(place.path), place.line))))
            return f"the expectation at {where} names the old path; give it the new one first"
    try:
        _plan_of(audit, [repair])
    except WhyloadError as error:
        return str(error)
    return None


def _plan_of(audit: Audit, repairs: list[Repair]) -> Plan:
    plan = Plan(audit.tree, audit.env.root)
    for repair in repairs:
        _add(repair, plan)
    return plan


def _add(repair: Repair, plan: Plan) -> None:
    for path, content in repair.changes.items():
        plan.set(path, content, repair.origins.get(path))
