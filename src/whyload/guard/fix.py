"""Plan the safe repairs: those that, laid over the tree, cure a fault and cost nothing."""

from collections.abc import Iterator

from msgspec import Struct

from whyload.changes import Plan
from whyload.errors import WhyloadError
from whyload.guard.audit import Audit
from whyload.guard.check import faults_of, is_excused
from whyload.guard.findings import Fault, Severity, grouped
from whyload.guard.repairs import Repair, repairs_for
from whyload.load.reach import Sureness, losses

# Pure size is the team's to judge: a cure that brings text back must not be refused for its cost.
_SIZE_RULES = ("budget", "heavy")


class Fixes(Struct, frozen=True):
    plan: Plan
    summaries: list[str]
    after: Audit


def plan_fixes(audit: Audit) -> Fixes:
    plan, summaries = Plan(audit.tree, audit.env.root), list[str]()
    refused: set[tuple[str, ...]] = set()
    faults = faults_of(audit)
    # One cure can uncover the next fault, as when a moved skill turns out to have a bad header.
    while step := _next_cure(audit, faults, refused):
        repairs, change, audit, faults = step
        plan.extend(change)
        summaries += [repair.summary for repair in repairs]
    return Fixes(plan, list(dict.fromkeys(summaries)), audit)


def _next_cure(
    audit: Audit, faults: list[Fault], refused: set[tuple[str, ...]]
) -> tuple[list[Repair], Plan, Audit, list[Fault]] | None:
    wanted = [f for f in faults if f.level is not Severity.NOTE and not is_excused(audit, f)]
    for cures in _attempts(audit, grouped(wanted)):
        repairs = [repair for _, repair in cures]
        key = tuple(repair.summary for repair in repairs)
        if key in refused:
            continue
        # Tried once only, proven or not, so that the search ends.
        refused.add(key)
        if change := _plan_of(audit, repairs):
            after = audit.over(change.overlay())
            left = faults_of(after)
            if _is_cured(cures, faults, left) and _loses_nothing(audit, after, cures):
                return repairs, change, after, left
    return None


def _attempts(audit: Audit, groups: list[list[Fault]]) -> Iterator[list[tuple[Fault, Repair]]]:
    """Every file's first choice at once, as each proof is a whole audit; then one by one."""
    choices = {
        fault.identity: (fault, options)
        for group in groups
        for fault in group
        if (options := [r for r in repairs_for(audit, fault) if _is_ours(audit, r)])
    }
    together: list[tuple[Fault, Repair]] = []
    touched: set[str] = set()
    for fault, (first, *_) in choices.values():
        if touched.isdisjoint(first.changes):
            together.append((fault, first))
            touched.update(first.changes)
    if together:
        yield together
    for fault, options in choices.values():
        yield from ([(fault, repair)] for repair in options)


def _is_ours(audit: Audit, repair: Repair) -> bool:
    """Personal and gitignored files are left alone: no review would show the change."""
    return bool(repair.changes) and not audit.workspace.personal(repair.changes.keys())


def _plan_of(audit: Audit, repairs: list[Repair]) -> Plan | None:
    plan = Plan(audit.tree, audit.env.root)
    try:
        for repair in repairs:
            for path, content in repair.changes.items():
                plan.set(path, content)
    except WhyloadError:
        return None
    return plan


def _is_cured(cures: list[tuple[Fault, Repair]], before: list[Fault], after: list[Fault]) -> bool:
    known = {fault.identity for fault in before if fault.level is not Severity.NOTE}
    known -= {fault.identity for fault, _ in cures}
    # What is wrong inside a file that only now gets read was wrong before, unseen.
    uncovered = {
        path
        for fault, repair in cures
        for path in repair.changes
        if None in repair.changes.values()
    }
    return all(
        fault.identity in known
        or fault.level is Severity.NOTE
        or fault.rule.id in _SIZE_RULES
        or (fault.path in uncovered and fault.rule.id in ("frontmatter", "skill-spec", "dead-glob"))
        for fault in after
    )


def _loses_nothing(before: Audit, after: Audit, cures: list[tuple[Fault, Repair]]) -> bool:
    rescoped = {before.real(fault.path) for fault, repair in cures if repair.rescopes}
    return all(
        before.real(loss.path) in rescoped and loss.after is Sureness.SCOPED
        for old, new in zip(before.traces, after.traces, strict=True)
        for loss in losses(before.tree, old, new)
    )
