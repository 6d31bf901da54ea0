"""The --fix of whyload check."""

import re
from collections.abc import Callable

from whyload.checks.audit import Audit
from whyload.checks.baseline import base_of
from whyload.checks.check import audit_of
from whyload.checks.findings import Focus
from whyload.checks.fix import Fixes, plan_fixes
from whyload.checks.outcomes import Outcomes
from whyload.cli.changes import draw_costs
from whyload.cli.options import Common
from whyload.cli.screen import Screen, working
from whyload.cli.writing import writing
from whyload.engine.workspace import Workspace
from whyload.explain.documents import of_diffs


def fix_project(
    common: Common,
    configured: Callable[[Workspace], Workspace],
    focus: Focus,
    *,
    base: str | None,
    dry_run: bool,
    unsafe: bool,
    to_stderr: bool,
) -> tuple[Audit, Focus, Outcomes, dict[str, object]]:
    """Return the audit and focus as they are afterwards, each fault's outcome, and JSON keys."""
    with writing(common.folder, dry_run):
        audit = audit_of(configured(common.open()), common.harnesses, common.model)
        if base is not None:
            base_of(audit, base)  # a bad revision must stop the command before it writes
        with working("Proving repairs"):
            fixes = plan_fixes(audit, common.open_to_write(), focus, base=base, unsafe=unsafe)
        proof = fixes.proof
        diff = proof.plan.diff(audit.show)
        if not dry_run:
            proof.apply()
    with Screen(err=to_stderr) as screen:
        _draw(screen, fixes, diff, dry_run)
    keys = {
        "repairs": fixes.summaries,
        "skipped": [{"repair": repair, "reason": why} for repair, why in fixes.skipped.items()],
        "diff": diff,
        "applied": not dry_run,
        "costs": of_diffs(audit.env, proof.costs if proof.plan else []),
    }
    if not dry_run:
        audit, focus = fixes.after, fixes.focus
    return audit, focus, fixes.outcomes, keys


def _draw(screen: Screen, fixes: Fixes, diff: str, dry_run: bool) -> None:
    for summary in fixes.summaries:
        screen.paragraph(f"{'would' if dry_run else 'fixed:'} {summary}", hanging=2)
    for summary, reason in fixes.skipped.items():
        screen.paragraph(f"{'would' if dry_run else 'did'} not {summary}: {reason}", hanging=2)
    if not fixes.summaries and not fixes.skipped:
        screen.paragraph("Nothing can be repaired safely.")
    # The summaries have told of the moves.
    if dry_run and (edits := re.sub(r"(?m)^rename .*\n", "", diff)):
        screen.gap()
        screen.verbatim(edits)
    draw_costs(screen, fixes.proof)
