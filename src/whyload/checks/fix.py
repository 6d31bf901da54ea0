"""Plan the safe repairs: those that, laid over the tree, cure a fault and cost nothing."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import product, zip_longest
from typing import NamedTuple
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import EVERYTHING, Fault, Focus, Severity, grouped
from whyload.checks.fix_growth import fails_the_gate, files_that_grow
from whyload.checks.outcomes import Fate, Outcome, Outcomes
from whyload.checks.policy import Policy
from whyload.checks.repairs import repairs_for
from whyload.checks.rules import (
    accidents,
    budgets,
    cuts,
    faults_of,
    pointers,
    rejected,
    twice,
    unread,
)
from whyload.checks.rules.expectations import expectations_of
from whyload.edits import Plan
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.proof import Intent, Proof
from whyload.proof.reach import Loss, Reach, Sureness
from whyload.repair.subject import Repair

# A budget is the team's to judge. The cost of a cure is held against the growth allowance alone.
_OF_SIZE = budgets.RULES
# What is wrong inside a file that only now gets read was wrong before, unseen. These rules are
# about how it loads, or about text that had better stay unread.
_OF_LOADING = (
    *(*unread.RULES, *twice.RULES, *accidents.RULES, cuts.LISTING_CUT),
    *(rejected.SHADOWED, rejected.UNREADABLE, rejected.CANNOT_START, rejected.UNSCOPED),
)
_PATH = re.compile(r"[\w./~-]+")
_OF_TARGET = (pointers.LINK_NOT_IMPORT, rejected.HOOK_UNHEARD)


class Fixes(Struct, frozen=True):
    proof: Proof
    summaries: list[str]
    skipped: dict[str, str]  # the repairs that would do harm, and what harm
    after: Audit
    focus: Focus  # it follows the files that moved
    outcomes: Outcomes


class _Cure(NamedTuple):
    fault: Fault
    repair: Repair


class _Harm(NamedTuple):
    path: str
    harness: str | None
    reason: str


def plan_fixes(
    audit: Audit,
    checkout: Workspace,
    focus: Focus = EVERYTHING,
    *,
    base: str | None = None,
    unsafe: bool = False,
    faults: list[Fault] | None = None,
) -> Fixes:
    """`checkout` has the ignored files too. Unless `unsafe`, the result passes the growth gate."""
    audit.base = base
    allowance = None if unsafe else audit.workspace.config.check.growth_allowance
    faults = faults_of(audit) if faults is None else faults
    fixes = _Search(audit, faults, checkout, focus, allowance).run()
    if not unsafe and fails_the_gate(audit, fixes.after, base):
        # Making those that fit would leave the rest for a second run, which must change nothing.
        return _Search(audit, faults, checkout, focus, growth_limit=0).run()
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


class _Search:
    """The project as it is after the repairs that have been adopted so far."""

    def __init__(
        self,
        audit: Audit,
        faults: list[Fault],
        checkout: Workspace,
        focus: Focus,
        growth_limit: int | None,
    ) -> None:
        self._focus = focus
        self.audit, self._faults = audit, self._counted(audit, faults)
        self._checkout, self._growth_limit = checkout, growth_limit
        self._adopted: list[_Cure] = []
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
        """They cover the faults from before the repairs, and those that are left after them."""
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

    def _proof_with(self, cures: list[_Cure]) -> Proof:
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
        """Try repairs, the least change first, until some are adopted. False if none can be."""
        self._objections.clear()
        waiting = [cure for rank in zip_longest(*self._choices()) for cure in rank if cure]
        while waiting := [cure for cure in waiting if cure.repair.summary not in self._objections]:
            batch, waiting = _next_batch(waiting)
            if self._settle(batch):
                return True
        return False

    def _settle(self, cures: list[_Cure]) -> bool:
        """Adopt those that cure and do no harm. They go together, as a proof is a whole audit."""
        present = _graver_than_notes(self._faults)
        cures = [cure for cure in cures if cure.fault.identity in present]
        if not cures:
            return False
        change = _plan_of(self.audit, [cure.repair for cure in cures])
        after = self.audit.over(change.overlay())
        left = self._counted(after, faults_of(after))
        uncured = _graver_than_notes(left)
        working = [cure for cure in cures if cure.fault.identity not in uncured]
        if len(working) < len(cures):
            return self._settle(working)
        proof = self._proof_with(cures)
        harms = [
            *_new_faults(self.audit, after, cures, self._faults, left),
            *(_Harm(one.path, one.harness, one.message) for one in proof.objections),
        ]
        if not harms and (harms := list(self._growth(after))):
            for fault in (f for f in self._faults if f.identity in present - uncured):
                repair = _cure_of(fault, cures)
                own = [
                    harm for harm in harms if harm.path in (fault.path, *repair.changes)
                ] or harms
                harm = next((one for one in own if one.harness == fault.harness), own[0])
                outcome = Outcome(Fate.MENDED_UNSAFELY, repair, harm.reason)
                self._too_dear.setdefault(fault.identity, outcome)
        if harms:
            return self._settle_harmless(cures, harms)
        self._adopted += cures
        self._proof = proof
        if self._focus.paths:
            covers = Policy(self.audit, self._focus).covers
            moved = (new for new, old in proof.plan.origins.items() if covers(old))
            self._focus = replace(self._focus, paths=(*self._focus.paths, *moved))
        self.audit, self._faults = after, left
        return True

    def _growth(self, after: Audit) -> Iterator[_Harm]:
        limit = self._growth_limit
        grown = () if limit is None else files_that_grow(self.audit, after, limit)
        for harness, path, tokens in grown:
            along = "" if limit else ", with the other changes,"
            reason = (
                f"every request of {harness} would grow by {tokens:,} tokens, which{along} is "
                "past the growth allowance; --unsafe-fixes makes it all the same"
            )
            yield _Harm(path, harness, reason)

    def _settle_harmless(self, cures: list[_Cure], harms: list[_Harm]) -> bool:
        """A harm is put down to the repair of its file. Where there is none, halving finds it."""
        cleared, per_file = [], Counter(cure.fault.path for cure in cures)
        for cure in cures:
            is_alone = per_file[cure.fault.path] == 1
            if own := [h for h in harms if len(cures) == 1 or _is_behind(cure, h, is_alone)]:
                self._objections[cure.repair.summary] = own[0].reason
            else:
                cleared.append(cure)
        if len(cleared) < len(cures):
            return self._settle(cleared)
        middle = len(cures) // 2
        first, second = self._settle(cures[:middle]), self._settle(cures[middle:])
        return first or second

    def _refused(self) -> dict[Hashable, Outcome]:
        """For each fault that is left, the first repair that was refused for what it would do."""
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

    def _choices(self) -> list[list[_Cure]]:
        """For each fault that has any, the repairs that are worth a proof."""
        choices = (
            [_Cure(fault, one) for one in repairs if self._may_try(one)]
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


def _is_behind(cure: _Cure, harm: _Harm, is_alone: bool) -> bool:
    """One file can have a cure for each harness."""
    is_its_fault = harm.path == cure.fault.path and (is_alone or harm.harness == cure.fault.harness)
    return is_its_fault or harm.path in cure.repair.changes


def _cure_of(fault: Fault, cures: list[_Cure]) -> Repair:
    """Pick the repair that mended a fault, which may have been made for another."""
    blamed = {fault.path, *(cause.path for cause in fault.causes)}

    def nearness(cure: _Cure) -> tuple[bool, ...]:
        own, changes = cure.fault, cure.repair.changes
        is_near = own.path == fault.path or fault.path in changes
        is_blamed = own.path in blamed or not blamed.isdisjoint(changes)
        return own.identity == fault.identity, is_near, own.harness == fault.harness, is_blamed

    return max(cures, key=nearness).repair


def _next_batch(cures: list[_Cure]) -> tuple[list[_Cure], list[_Cure]]:
    """Cures of different faults in different files, and the rest."""
    batch, rest = list[_Cure](), list[_Cure]()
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


def _graver_than_notes(faults: list[Fault]) -> set[tuple[str | None, ...]]:
    return {fault.identity for fault in faults if fault.level is not Severity.NOTE}


def _new_faults(
    audit: Audit, after: Audit, cures: list[_Cure], before: list[Fault], left: list[Fault]
) -> Iterator[_Harm]:
    known = _graver_than_notes(before)
    origins = {new: old for cure in cures for new, old in cure.repair.origins.items()}
    cured = {cure.repair.new_path(cure.fault.path) for cure in cures}
    # A link that leads somewhere again, or a script that is found, can now be judged.
    mended = {cure.fault.path for cure in cures if cure.repair.reworded}
    # An agent that did not start had no other faults to show.
    started = {cure.fault.harness for cure in cures if cure.fault.rule is rejected.CANNOT_START}
    for fault in left:
        if fault.level is Severity.NOTE or fault.identity in known or fault.rule in _OF_SIZE:
            continue
        if fault.harness in started and fault.rule not in (*accidents.RULES, rejected.CANNOT_START):
            continue
        if fault.path in mended:
            is_uncovered = fault.rule in _OF_TARGET
        else:
            is_read_now = fault.path in cured or fault.path in origins
            is_uncovered = is_read_now and fault.rule not in _OF_LOADING
        if not is_uncovered or _lost_target(audit, after, fault, origins):
            who = f" for {fault.harness}" if fault.harness else ""
            what = f"[{fault.rule.id}] in {after.show(fault.path)}{who} ({fault.message})"
            yield _Harm(fault.path, fault.harness, f"it would cause {what}")


def _lost_target(audit: Audit, after: Audit, fault: Fault, origins: dict[str, str]) -> bool:
    """Say whether the faulty line names a file that was found before its own file moved."""
    if not (fault.line and (old := origins.get(fault.path))):
        return False
    line = "".join(after.text(fault.path).split("\n")[fault.line - 1 : fault.line])
    return any(
        audit.tree.exists(paths.join(paths.parent(old), written))
        and not after.tree.exists(paths.join(paths.parent(fault.path), written))
        for written in (word.rstrip(".") for word in _PATH.findall(unquote(line)))
    )
