"""Plan the safe repairs: those that, laid over the tree, cure a fault and cost nothing."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from msgspec import Struct

from whyload import paths
from whyload.changes import Plan
from whyload.errors import WhyloadError
from whyload.guard.audit import Audit
from whyload.guard.exemptions import is_excused
from whyload.guard.findings import Fault, Severity, grouped
from whyload.guard.repairs import Repair, repairs_for
from whyload.guard.rules import budgets, faults_of, globs, inert, rejected, skills
from whyload.guard.rules.expectations import expectations_of
from whyload.load.reach import Sureness, losses

# Pure size is the team's to judge: a cure that brings text back must not be refused for its cost.
_OF_SIZE = budgets.RULES
# What is wrong inside a file that only now gets read was wrong before, unseen.
_OF_CONTENT = (rejected.FRONTMATTER, skills.SKILL_SPEC, globs.DEAD_GLOB, inert.MANUAL_RULE)


class Fixes(Struct, frozen=True):
    plan: Plan
    summaries: list[str]
    skipped: dict[str, str]  # the repairs that would do harm, and what harm
    after: Audit


class _Cure(NamedTuple):
    fault: Fault
    repair: Repair


class _Harm(NamedTuple):
    path: str
    harness: str | None
    reason: str


def plan_fixes(audit: Audit) -> Fixes:
    search = _Search(audit)
    # One cure can uncover the next fault, as when a moved skill turns out to have a bad header.
    while search.sweep():
        pass
    return Fixes(search.plan, search.summaries, search.skipped(), search.audit)


class _Search:
    """The project as it is after the repairs that have been adopted so far."""

    def __init__(self, audit: Audit) -> None:
        self.audit, self._faults = audit, faults_of(audit)
        self.plan, self.summaries = Plan(audit.tree, audit.env.root), list[str]()
        self._objections: dict[str, str] = {}  # by summary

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
        left = faults_of(after)
        uncured = _graver_than_notes(left)
        working = [cure for cure in cures if cure.fault.identity not in uncured]
        if len(working) < len(cures):
            return self._settle(working)
        harms = [*_new_faults(after, cures, self._faults, left), *_losses(self.audit, after, cures)]
        if harms:
            return self._settle_harmless(cures, harms)
        self.plan.extend(change)
        self.summaries += [cure.repair.summary for cure in cures]
        self.audit, self._faults = after, left
        return True

    def _settle_harmless(self, cures: list[_Cure], harms: list[_Harm]) -> bool:
        """A harm is put down to the repair of its file. Where there is none, halving finds it."""
        cleared = []
        for cure in cures:
            if own := [harm for harm in harms if len(cures) == 1 or _is_behind(cure, harm)]:
                self._objections[cure.repair.summary] = own[0].reason
            else:
                cleared.append(cure)
        if len(cleared) < len(cures):
            return self._settle(cleared)
        middle = len(cures) // 2
        first, second = self._settle(cures[:middle]), self._settle(cures[middle:])
        return first or second

    def skipped(self) -> dict[str, str]:
        """For each fault that is left, the first repair that was refused for what it would do."""
        found = {}
        for fault in self._wanted():
            for summary in (repair.summary for repair in repairs_for(self.audit, fault)):
                if summary in self._objections:
                    found[summary] = self._objections[summary]
                    break
        return found

    def _wanted(self) -> list[Fault]:
        grave = (fault for fault in self._faults if fault.level is not Severity.NOTE)
        groups = grouped(fault for fault in grave if not is_excused(self.audit, fault))
        return list({fault.identity: fault for group in groups for fault in group}.values())

    def _choices(self) -> list[list[_Cure]]:
        """For each fault that has any, the repairs that are worth a proof."""
        choices = (
            [_Cure(fault, one) for one in repairs_for(self.audit, fault) if self._may_try(one)]
            for fault in self._wanted()
        )
        return [cures for cures in choices if cures]

    def _may_try(self, repair: Repair) -> bool:
        if objection := _off_limits(self.audit, repair):
            self._objections[repair.summary] = objection
        # None is made twice, so that the search ends.
        return bool(repair.changes) and not objection and repair.summary not in self.summaries


def _is_behind(cure: _Cure, harm: _Harm) -> bool:
    """One file can have a cure for each harness."""
    is_its_fault = (harm.path, harm.harness) == (cure.fault.path, cure.fault.harness)
    return is_its_fault or harm.path in cure.repair.changes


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
            return f"{audit.show(path)} is installed; {where}"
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
        for path, content in repair.changes.items():
            plan.set(path, content)
    return plan


def _graver_than_notes(faults: list[Fault]) -> set[tuple[str | None, ...]]:
    return {fault.identity for fault in faults if fault.level is not Severity.NOTE}


def _new_faults(
    after: Audit, cures: list[_Cure], before: list[Fault], left: list[Fault]
) -> Iterator[_Harm]:
    known = _graver_than_notes(before)
    moves = (cure.repair.changes for cure in cures if None in cure.repair.changes.values())
    moved = {path for changes in moves for path in changes}
    for fault in left:
        is_new = fault.level is not Severity.NOTE and fault.identity not in known
        is_uncovered = fault.path in moved and fault.rule in _OF_CONTENT
        if is_new and not is_uncovered and fault.rule not in _OF_SIZE:
            who = f" for {fault.harness}" if fault.harness else ""
            what = f"[{fault.rule.id}] in {after.show(fault.path)}{who} ({fault.message})"
            yield _Harm(fault.path, fault.harness, f"it would cause {what}")


def _losses(before: Audit, after: Audit, cures: list[_Cure]) -> Iterator[_Harm]:
    rescoped = {before.real(cure.fault.path) for cure in cures if cure.repair.rescopes}
    for old, new in zip(before.traces, after.traces, strict=True):
        for loss in losses(before.tree, old, new):
            if before.real(loss.path) not in rescoped or loss.after is not Sureness.SCOPED:
                shown = before.show(loss.path)
                yield _Harm(
                    loss.path, loss.harness, f"{loss.harness} would get text of {shown} less surely"
                )
