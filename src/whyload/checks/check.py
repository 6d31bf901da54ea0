"""Run every rule, leave out what is excused or old, and merge the rest into findings."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from whyload.checks.acceptance import Acceptance, by_trailers
from whyload.checks.advising import Advice, foreseen
from whyload.checks.audit import Audit
from whyload.checks.baseline import baseline_of, new_and_old
from whyload.checks.findings import EVERYTHING, CheckResult, Fault, Finding, Focus, Severity, merge
from whyload.checks.outcomes import Outcomes
from whyload.checks.policy import Policy, validate_policy
from whyload.checks.rules import copies, faults_of, packages
from whyload.checks.rules.growth import find_growth
from whyload.checks.rules.losses import with_losses
from whyload.checks.uniting import by_edit
from whyload.checks.upgrades import with_upgrades
from whyload.engine.unmodelled import unmodelled_in
from whyload.engine.workspace import Workspace
from whyload.explain.versions import answered_for
from whyload.privacy.credentials import redacted_for_finding
from whyload.privacy.excerpts import line_to_show
from whyload.privacy.files import is_quotable


def audit_of(workspace: Workspace, named: Sequence[str] = (), model: str | None = None) -> Audit:
    validate_policy(workspace)
    return Audit(workspace, workspace.in_use(named), model, is_named=bool(named))


def check(
    audit: Audit,
    base: str | None = None,
    focus: Focus = EVERYTHING,
    *,
    accept: Callable[[], Acceptance] | None = None,
    outcomes: Outcomes | None = None,
) -> CheckResult:
    """Check the project. With the git revision `base`, report only what is new since then.

    `accept` is asked only about growth past the allowance. By default it reads the commits.
    `outcomes` are those of the repairs, if these have been planned already.
    """
    if base is None:
        return _result(audit, focus, outcomes, faults_of(audit), old=[])
    audit.base = base
    before = baseline_of(audit, base)
    new, old = new_and_old(before, audit)
    new = with_losses(before.shared, audit, new)
    accept = accept or partial(by_trailers, audit.env.root, base)
    growth, accepted = find_growth(before.standing, audit, accept)
    result = _result(audit, focus, outcomes, [*new, *growth], old)
    return replace(result, accepted_growth=accepted)


def _result(
    audit: Audit, focus: Focus, outcomes: Outcomes | None, faults: list[Fault], old: list[Fault]
) -> CheckResult:
    policy = Policy(audit, focus)
    counted, excused = policy.judge(faults)
    kept, old = [_redirected(audit, fault) for fault in counted], policy.judge(old).counted
    # An expectation may name a harness that is not in use.
    harnesses = dict.fromkeys([*audit.harnesses, *(f.harness for f in kept if f.harness)])
    if outcomes is None:
        outcomes = foreseen(audit, focus, None if audit.base else faults, kept)
    advice = Advice(audit, by_edit(audit, kept, outcomes), outcomes)
    advised = (advice.given(merge(group, audit.env, harnesses), group) for group in advice.groups)
    findings = with_upgrades(audit, advised, advice.groups)
    return CheckResult(
        versions=answered_for(audit.harnesses.values()),
        unmodelled=unmodelled_in(audit.tree, audit.env),
        findings=tuple(_gated(audit, finding) for finding in findings),
        harnesses=tuple(audit.harnesses),
        files=sum(map(policy.covers, _context_files(audit))),
        excepted=len(by_edit(audit, excused)),
        old=len(by_edit(audit, (fault for fault in old if fault.level is not Severity.NOTE))),
    )


def _context_files(audit: Audit) -> set[str]:
    """No survey reaches the personal files, so those come from the traces."""
    own = (candidate.path for candidate in audit.own_candidates())
    met = (decision.path for trace in audit.traces for decision in trace.decisions)
    personal = (path for path in met if not audit.is_in_project(path) and audit.tree.is_file(path))
    return set(map(audit.real, {*own, *personal, *audit.published}))


def _gated(audit: Audit, finding: Finding) -> Finding:
    """Add the offending line, and redact the credentials that the message may quote."""
    sources = {finding.path, *finding.fix_files, *(cause.path for cause in finding.causes)}
    tree, root, line = audit.tree, audit.env.root, finding.line
    return replace(
        finding,
        line_text=line_to_show(tree, root, finding.path, line) if line else None,
        message=redacted_for_finding(finding.message),
        fix=redacted_for_finding(finding.fix),
        is_quotable=all(is_quotable(tree, root, path) for path in sources),
    )


def _redirected(audit: Audit, fault: Fault) -> Fault:
    """An edit to an installed file would block the next update, so the fix says where to go."""
    where = audit.where_to_change(fault.path)
    if not where or fault.rule in (*packages.RULES, *copies.RULES):
        return fault
    origin = audit.origin_of(fault.path)
    return replace(fault, fix=f"{fault.fix}; as it is {origin}, {where}", problem=None)
