"""Plan the safe repairs: those that, laid over the tree, cure a fault and cost nothing."""

from collections.abc import Iterator
from itertools import product, zip_longest
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Severity, grouped
from whyload.checks.fix_growth import fails_the_gate, files_that_grow
from whyload.checks.policy import EVERYTHING, Focus, Policy
from whyload.checks.repairs import repairs_for
from whyload.checks.rules import budgets, faults_of, globs, inert, pointers, rejected, skills
from whyload.checks.rules.expectations import expectations_of
from whyload.edits import Plan
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.proof import Intent, Proof
from whyload.proof.reach import Loss, Reach, Sureness
from whyload.repair.subject import Repair

# A budget is the team's to judge. The cost of a cure is held against the growth allowance alone.
_OF_SIZE = budgets.RULES
# What is wrong inside a file that only now gets read was wrong before, unseen.
_OF_CONTENT = (rejected.FRONTMATTER, skills.SKILL_SPEC, globs.DEAD_GLOB, inert.MANUAL_RULE)
_OF_TARGET = (pointers.LINK_NOT_IMPORT, rejected.HOOK_UNHEARD)


class Fixes(Struct, frozen=True):
    proof: Proof
    summaries: list[str]
    skipped: dict[str, str]  # the repairs that would do harm, and what harm
    after: Audit
    focus: Focus  # it follows the files that moved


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
) -> Fixes:
    """`checkout` has the ignored files too. Unless `unsafe`, the result passes the growth gate."""
    audit.base = base
    allowance = None if unsafe else audit.workspace.config.check.growth_allowance
    fixes = _Search(audit, checkout, focus, allowance).run()
    if not unsafe and fails_the_gate(audit, fixes.after, base):
        # Making those that fit would leave the rest for a second run, which must change nothing.
        return _Search(audit, checkout, focus, growth_limit=0).run()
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
        self, audit: Audit, checkout: Workspace, focus: Focus, growth_limit: int | None
    ) -> None:
        self._focus = focus
        self.audit, self._faults = audit, self._faults_in(audit)
        self._checkout, self._growth_limit = checkout, growth_limit
        self._adopted: list[_Cure] = []
        self._proof = self._proof_with([])
        self._objections: dict[str, str] = {}  # by summary

    @property
    def summaries(self) -> list[str]:
        return [cure.repair.summary for cure in self._adopted]

    def run(self) -> Fixes:
        # One cure can uncover the next fault, as when a moved skill turns out to have a bad header.
        while self.sweep():
            pass
        return Fixes(self._proof, self.summaries, self.skipped(), self.audit, self._focus)

    def _faults_in(self, audit: Audit) -> list[Fault]:
        """A repair must not break a rule of the team's, even one that this run leaves out."""
        faults, selected = faults_of(audit), Focus(select=self._focus.select)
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
        left = self._faults_in(after)
        uncured = _graver_than_notes(left)
        working = [cure for cure in cures if cure.fault.identity not in uncured]
        if len(working) < len(cures):
            return self._settle(working)
        proof = self._proof_with(cures)
        harms = [
            *_new_faults(after, cures, self._faults, left),
            *(_Harm(one.path, one.harness, one.message) for one in proof.objections),
        ]
        if harms := harms or list(self._growth(after)):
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
        for _, repairs in repairs_for(self.audit, self._wanted()):
            for summary in (repair.summary for repair in repairs):
                if summary in self._objections:
                    found[summary] = self._objections[summary]
                    break
        return found

    def _wanted(self) -> list[Fault]:
        counted = Policy(self.audit, self._focus).judge(self._faults).counted
        groups = grouped(fault for fault in counted if fault.level is not Severity.NOTE)
        return list({fault.identity: fault for group in groups for fault in group}.values())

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
    after: Audit, cures: list[_Cure], before: list[Fault], left: list[Fault]
) -> Iterator[_Harm]:
    known = _graver_than_notes(before)
    moves = (cure.repair.changes for cure in cures if None in cure.repair.changes.values())
    moved = {path for changes in moves for path in changes}
    # A link that leads somewhere again, or a script that is found, can now be judged.
    mended = {cure.fault.path for cure in cures if cure.repair.reworded}
    for fault in left:
        is_new = fault.level is not Severity.NOTE and fault.identity not in known
        is_uncovered = fault.path in moved and fault.rule in _OF_CONTENT
        is_uncovered |= fault.path in mended and fault.rule in _OF_TARGET
        if is_new and not is_uncovered and fault.rule not in _OF_SIZE:
            who = f" for {fault.harness}" if fault.harness else ""
            what = f"[{fault.rule.id}] in {after.show(fault.path)}{who} ({fault.message})"
            yield _Harm(fault.path, fault.harness, f"it would cause {what}")
