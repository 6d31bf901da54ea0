"""Choose the fix that a finding prints, and say whether `--fix` makes it."""

from collections.abc import Hashable

from msgspec.structs import replace

from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Finding, Focus, Severity, in_order
from whyload.checks.outcomes import Fate, Outcome, Outcomes, outcome_of
from whyload.checks.repairs import repairs_for, subject_of
from whyload.checks.uniting import Group, united
from whyload.model import Kind
from whyload.repair.allowance import Allowance
from whyload.repair.offers import Offer, Offers
from whyload.wording import suggestion

# A check must stay quick on a large project, where a trial reads much. `why` goes further.
FILES_FOR_TRIALS, FILES_FOR_ONE_TRIAL = 400, 100
# To know what `--fix` would do takes a few more audits, which only a small project can afford.
MOST_FILES_FOR_MARKS, MOST_FOLDERS_FOR_MARKS, MOST_HARNESSES_FOR_MARKS = 200, 2000, 10
MOST_AUDITS_FOR_MARKS = 12  # each repair that is refused can take several


def foreseen(
    audit: Audit, focus: Focus, faults: list[Fault] | None, kept: list[Fault]
) -> Outcomes | None:
    """Plan the repairs as `--fix` would, or return None if the project is too large for that.

    `faults` are all of the audit's, if they are at hand, and `kept` those that will be reported.
    """
    if not (grave := [fault for fault in kept if _may_have_repair(fault)]):
        return {}
    files = sum(candidate.kind is not Kind.RESOURCE for candidate in audit.own_candidates())
    if files > MOST_FILES_FOR_MARKS or len(audit.workspace.survey.folders) > MOST_FOLDERS_FOR_MARKS:
        return None
    if len(audit.harnesses) > MOST_HARNESSES_FOR_MARKS:
        return None
    if not any(repair for _, repairs in repairs_for(audit, grave) for repair in repairs):
        return {}
    from whyload.checks.fix import TooManyAudits, plan_fixes

    try:
        fixes = plan_fixes(
            audit,
            audit.workspace,  # the ignored files would only slow it, as node_modules does
            focus,
            base=audit.base,
            faults=faults,
            most_audits=MOST_AUDITS_FOR_MARKS,
        )
    except TooManyAudits:
        return None
    return fixes.outcomes


def _may_have_repair(fault: Fault) -> bool:
    return fault.level is not Severity.NOTE and bool(fault.problem or fault.respellings)


class Advice:
    """This holds each finding's fix, which is traced on its first fault only."""

    def __init__(self, audit: Audit, groups: list[Group], outcomes: Outcomes | None) -> None:
        self._audit, self._outcomes = audit, outcomes
        self._tried = Offers(Allowance(FILES_FOR_TRIALS, FILES_FOR_ONE_TRIAL))
        self._offers = {id(group[0]): self._offer(group) for group in groups}
        self.groups = in_order(united(groups, self._traced_edit))

    def offer_for(self, group: Group) -> Offer:
        return self._offers[id(group[0])]

    def _outcome(self, group: Group) -> Outcome:
        outcomes = [outcome_of(self._outcomes, f) for f in group if f.level is not Severity.NOTE]
        mended = (one for one in outcomes if one.fate is not Fate.LEFT)
        return next(mended, outcomes[0] if outcomes else Outcome())

    def _offer(self, group: Group) -> Offer:
        first, (fate, repair, reason) = group[0], self._outcome(group)
        if repair and fate is Fate.MENDED:
            return Offer(first.fix if first.respellings else repair.summary, repair)
        if repair and fate is Fate.MENDED_UNSAFELY:
            return Offer(f"{repair.summary}; but {reason}", repair)
        if not first.fix:
            return Offer("")
        offer = self._tried.offer(first.fix, subject_of(self._audit, first))
        # One harness's trace does not see all that the proof of `--fix` does.
        if repair and (not offer.repair or offer.repair.changes == repair.changes):
            return Offer(suggestion(f"{first.fix}. `--fix` leaves that to you, as {reason}"))
        return offer

    def _traced_edit(self, group: Group) -> list[Hashable]:
        """Key a group by its traced edit, unless `--fix` mends it and so has united it."""
        repair = self.offer_for(group).repair
        is_left = self._outcome(group).fate is Fate.LEFT
        return [tuple(repair.changes.items())] if repair and is_left else []

    def given(self, finding: Finding, group: Group) -> Finding:
        first, fate = group[0], self._outcome(group).fate
        offer = self.offer_for(group)
        is_for_some = offer.is_traced and fate is Fate.LEFT and len(finding.harnesses) > 1
        is_unknown = self._outcomes is None and any(map(_may_have_repair, group))
        return replace(
            finding,
            fix=f"{offer.fix} (checked for {first.harness})" if is_for_some else offer.fix,
            fix_traced=offer.is_traced,
            fix_files=offer.files,
            fixable=None if is_unknown else fate is Fate.MENDED,
            fixable_unsafely=fate is Fate.MENDED_UNSAFELY,
        )
