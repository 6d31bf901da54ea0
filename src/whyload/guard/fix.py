"""Plan the safe repairs: those that, laid over the tree, cure a fault and cost nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from whyload import paths
from whyload.changes import Plan
from whyload.errors import WhyloadError
from whyload.guard.audit import Audit
from whyload.guard.check import faults_of, is_excused
from whyload.guard.findings import Fault, Severity, grouped
from whyload.guard.repairs import Repair, repairs_for
from whyload.guard.rules import budgets, globs, inert, rejected, skills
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


def plan_fixes(audit: Audit) -> Fixes:
    search = _Search(audit)
    # One cure can uncover the next fault, as when a moved skill turns out to have a bad header.
    while any(map(search.adopt, search.attempts())):
        pass
    return Fixes(search.plan, list(dict.fromkeys(search.summaries)), search.skipped(), search.audit)


class _Search:
    """The project as it is after the repairs that have been adopted so far."""

    def __init__(self, audit: Audit) -> None:
        self.audit, self._faults = audit, faults_of(audit)
        self.plan, self.summaries = Plan(audit.tree, audit.env.root), list[str]()
        self._tried: set[tuple[str, ...]] = set()
        self._objections: dict[str, str] = {}  # by summary

    def attempts(self) -> Iterator[list[_Cure]]:
        """Every file's first choice at once, as each proof is a whole audit; then one by one."""
        choices = self._choices()
        together: list[_Cure] = []
        touched: set[str] = set()
        for first, *_ in choices:
            if touched.isdisjoint(first.repair.changes):
                together.append(first)
                touched.update(first.repair.changes)
        if together:
            yield together
        yield from ([cure] for cures in choices for cure in cures)

    def adopt(self, cures: list[_Cure]) -> bool:
        """Take the repairs into the plan, if they are proven to cure and to do no harm."""
        summaries = tuple(cure.repair.summary for cure in cures)
        if summaries in self._tried:
            return False
        self._tried.add(summaries)  # proven or not, so that the search ends
        if not (change := _plan_of(self.audit, cures)):
            return False
        after = self.audit.over(change.overlay())
        left = faults_of(after)
        if not _graver_than_notes(left).isdisjoint(cure.fault.identity for cure in cures):
            return False
        if harm := _new_fault(after, cures, self._faults, left) or _loss(self.audit, after, cures):
            if len(cures) == 1:
                self._objections[summaries[0]] = harm
            return False
        self.plan.extend(change)
        self.summaries += summaries
        self.audit, self._faults = after, left
        return True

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
        return bool(repair.changes) and not objection


def _off_limits(audit: Audit, repair: Repair) -> str | None:
    if personal := audit.workspace.personal(repair.changes.keys()):
        return f"{audit.show(min(personal))} is personal or ignored, so no review would show it"
    gone = {path for path, content in repair.changes.items() if content is None}
    for test, place in expectations_of(audit):
        if test.file and paths.join(audit.env.root, test.file) in gone:
            where = ":".join(map(str, filter(None, (audit.show(place.path), place.line))))
            return f"the expectation at {where} names the old path; give it the new one first"
    return None


def _plan_of(audit: Audit, cures: list[_Cure]) -> Plan | None:
    plan = Plan(audit.tree, audit.env.root)
    try:
        for cure in cures:
            for path, content in cure.repair.changes.items():
                plan.set(path, content)
    except WhyloadError:
        return None
    return plan


def _graver_than_notes(faults: list[Fault]) -> set[tuple[str | None, ...]]:
    return {fault.identity for fault in faults if fault.level is not Severity.NOTE}


def _new_fault(
    after: Audit, cures: list[_Cure], before: list[Fault], left: list[Fault]
) -> str | None:
    known = _graver_than_notes(before)
    moves = (cure.repair.changes for cure in cures if None in cure.repair.changes.values())
    moved = {path for changes in moves for path in changes}
    for fault in left:
        is_new = fault.level is not Severity.NOTE and fault.identity not in known
        is_uncovered = fault.path in moved and fault.rule in _OF_CONTENT
        if is_new and not is_uncovered and fault.rule not in _OF_SIZE:
            who = f" for {fault.harness}" if fault.harness else ""
            where = after.show(fault.path)
            return f"it would cause [{fault.rule.id}] in {where}{who} ({fault.message})"
    return None


def _loss(before: Audit, after: Audit, cures: list[_Cure]) -> str | None:
    rescoped = {before.real(cure.fault.path) for cure in cures if cure.repair.rescopes}
    for old, new in zip(before.traces, after.traces, strict=True):
        for loss in losses(before.tree, old, new):
            if before.real(loss.path) not in rescoped or loss.after is not Sureness.SCOPED:
                return f"{loss.harness} would get text of {before.show(loss.path)} less surely"
    return None
