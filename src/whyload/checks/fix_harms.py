"""Tell the faults that a repair causes from those that it only uncovers."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Severity
from whyload.checks.rules import (
    accidents,
    budgets,
    copies,
    cuts,
    heavy,
    pointers,
    rejected,
    twice,
    unread,
)
from whyload.model import Code
from whyload.proof.objections import Objection
from whyload.regexes import regex
from whyload.repair.subject import Repair

# A budget is the team's to judge. The cost of a cure is held against the growth allowance alone.
_OF_SIZE = (*budgets.RULES, *heavy.RULES)
# What is wrong inside a file that only now gets read was wrong before, unseen. These rules are
# about how it loads, or about text that had better stay unread.
_OF_LOADING = (
    *(*unread.RULES, *twice.RULES, *accidents.RULES, cuts.LISTING_CUT),
    *(rejected.SHADOWED, rejected.UNREADABLE, rejected.CANNOT_START, rejected.UNSCOPED),
)
_PATH = regex(r"[\w./~-]+")
_OF_TARGET = (pointers.LINK_NOT_IMPORT, rejected.HOOK_UNHEARD)


class Cure(NamedTuple):
    """A cure pairs a repair with the fault that it is meant to mend."""

    fault: Fault
    repair: Repair


class Harm(NamedTuple):
    path: str
    harness: str | None
    reason: str
    is_cut: bool = False  # files share a cap, so a change to any of them may be to blame


def harm_of(objection: Objection) -> Harm:
    decision = objection.loss.decision if objection.loss else None
    is_cut = decision is not None and decision.code in (Code.CUT, Code.LISTING_CUT)
    return Harm(objection.path, objection.harness, objection.message, is_cut)


def graver_than_notes(faults: list[Fault]) -> set[tuple[str | None, ...]]:
    return {fault.identity for fault in faults if fault.level is not Severity.NOTE}


def new_faults(
    audit: Audit, after: Audit, cures: list[Cure], before: list[Fault], left: list[Fault]
) -> Iterator[Harm]:
    known = graver_than_notes(before)
    origins = {new: old for cure in cures for new, old in cure.repair.origins.items()}
    cured = {cure.repair.new_path(cure.fault.path) for cure in cures}
    # A link that leads somewhere again, or a script that is found, can now be judged.
    mended = {cure.fault.path for cure in cures if cure.repair.reworded}
    edited = {path for cure in cures for path in cure.repair.changes if after.tree.is_file(path)}
    # An agent that did not start had no other faults to show.
    started = {cure.fault.harness for cure in cures if cure.fault.rule is rejected.CANNOT_START}
    for fault in left:
        if fault.level is Severity.NOTE or fault.identity in known or fault.rule in _OF_SIZE:
            continue
        if _awaits_sync(after, fault, edited):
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
            is_cut = fault.rule in cuts.RULES
            yield Harm(fault.path, fault.harness, f"it would cause {what}", is_cut)


def _awaits_sync(after: Audit, fault: Fault, edited: set[str]) -> bool:
    """Say whether the fault is that of a copy which lags behind its repaired source."""
    if fault.rule is copies.STALE_COPY:
        return fault.causes[0].path in edited
    return not edited.isdisjoint(after.copied_from(fault.path))


def _lost_target(audit: Audit, after: Audit, fault: Fault, origins: dict[str, str]) -> bool:
    """Say whether the faulty line names a file that was found before its own file moved."""
    if not (fault.line and (old := origins.get(fault.path))):
        return False
    line = after.line(fault.path, fault.line)
    return any(
        audit.tree.exists(paths.join(paths.parent(old), written))
        and not after.tree.exists(paths.join(paths.parent(fault.path), written))
        for written in (word.rstrip(".") for word in _PATH.findall(unquote(line)))
    )
