"""The last lines of sync's report: who gets what, and the next step."""

import shlex
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from whyload.checks.acceptance import TRAILER, Acceptance
from whyload.checks.audit import Audit
from whyload.checks.baseline import base_of
from whyload.checks.findings import Fault, Severity, grouped
from whyload.checks.policy import Policy
from whyload.checks.rules import faults_of
from whyload.checks.rules.growth import GROWTH, find_growth, standing_texts
from whyload.cli.screen import Screen, Styled
from whyload.engine.workspace import Workspace
from whyload.privacy.credentials import redacted_for_finding
from whyload.sync.outcome import Outcome
from whyload.sync.planner import Sync
from whyload.sync.shortfalls import is_left_out, is_only_pointed_at
from whyload.wording import plural, series

_UNMEASURED = (
    "The figure below leaves out the servers that are not measured. If you run `whyload measure`, "
    "take the figure from `whyload check --base` instead."
)


class Gate(NamedTuple):
    """What `check --base` will say of the plan, for the same agents or for those in use."""

    growth: int | None = None  # the figure for the trailer, if one is needed
    errors: Sequence[Fault] = ()  # the first fault of each new error


def gate_after(sync: Sync, *, with_errors: bool) -> Gate:
    """The errors take up to two whole audits, which only a caller that prints them needs."""
    if not sync.plan:
        return Gate()
    after = sync.proof.after.shared()
    audit = Audit(after, after.in_order([*sync.targets, *after.in_use()]))
    growth = _growth_to_accept(audit)
    return Gate(growth, _new_errors(sync.proof.before.shared(), audit) if with_errors else ())


def _new_errors(before: Workspace, after: Audit) -> list[Fault]:
    """An agent that gets a file for the first time may cut or refuse it."""

    def errors(audit: Audit) -> list[Fault]:
        counted = Policy(audit).judge(faults_of(audit)).counted
        return [fault for fault in counted if fault.level is Severity.ERROR]

    if not (found := errors(after)):
        return []
    known = {fault.identity for fault in errors(Audit(before, before.in_use()))}
    return [group[0] for group in grouped(one for one in found if one.identity not in known)]


def _growth_to_accept(audit: Audit) -> int | None:
    if not (head := audit.tree.head(audit.env.root)):
        return None
    gate = partial(find_growth, standing_texts(base_of(audit, head)), audit)
    faults, _ = gate(lambda: Acceptance(tokens=0, by=""))
    if not any(fault.rule is GROWTH for fault in Policy(audit).judge(faults).counted):
        return None
    _, accepted = gate(lambda: Acceptance(tokens=None, by=""))
    return accepted.tokens if accepted else None


def draw_verdict(screen: Screen, sync: Sync, outcome: Outcome, gate: Gate, dry_run: bool) -> None:
    screen.gap()
    files = plural(len(sync.plan.after), "file")
    done = f"{'Would change' if dry_run else 'Changed'} {files}." if sync.plan else None
    screen.paragraph(f"{done or 'Nothing to change.'} {_reach(sync, outcome)}")
    if gate.errors:
        first, show = gate.errors[0], sync.before.workspace.env.display
        lead = f"`whyload check` will report {plural(len(gate.errors), 'new error')}"
        where = show(first.path) + (f", for {first.harness}" if first.harness else "")
        line = f"{lead}, {'first in' if gate.errors[1:] else 'in'} {where}: {first.message}."
        screen.paragraph(Styled(redacted_for_finding(line), "yellow"))
    if step := _next_step(sync, outcome, dry_run):
        screen.paragraph(f"Next: {step}.")
    if growth := gate.growth:
        if any(notice.server for cost in sync.proof.costs for notice in cost.uncounted):
            screen.paragraph(_UNMEASURED)
        allowance = sync.before.workspace.config.check.growth_allowance
        screen.paragraph(
            f"An agent's every request grows by {growth:,} tokens, and `whyload check --base` "
            f"allows {allowance:,}. To accept that, end the commit message with:"
        )
        screen.gap()
        screen.verbatim(f"{TRAILER}: {growth}")


def _reach(sync: Sync, outcome: Outcome) -> str:
    alone = {*outcome.skipped, *(one.path for one in outcome.untouched)}
    if not (outcome.sources or alone):
        return "The project has no hand-written context that an agent loads."
    lacking = Counter(one.harness for one in outcome.shortfalls if is_left_out(one))
    sentences = []
    if outcome.sources and (served := [one.id for one in sync.targets if one.id not in lacking]):
        sentences.append(f"No source is left out for {series(served, 'or', most=9)}.")
    if counts := [f"{lacking[one.id]:,} for {one.id}" for one in sync.targets if one.id in lacking]:
        total = plural(sum(outcome.sources.values()), "source")
        sentences.append(
            f'Left out, of {total}: {series(counts, most=9)}; see "Lost in translation".'
        )
    pointed = Counter(one.harness for one in outcome.shortfalls if is_only_pointed_at(one))
    sentences += [
        f"{harness} gets only a pointer to {plural(count, 'rule')}."
        for harness, count in pointed.items()
    ]
    sentences += [
        f"{one.harness} gets {plural(one.elsewhere, 'source')} only from a launch in a subfolder."
        for one in outcome.reach
        if one.elsewhere
    ]
    if alone:
        sentences.append(f'See "Left alone" for {series(sorted(alone), most=2)}.')
    return " ".join(sentences)


def _next_step(sync: Sync, outcome: Outcome, dry_run: bool) -> str | None:
    if conflicts := [one.path for one in outcome.untouched if one.is_conflict]:
        files = series(dict.fromkeys(conflicts), most=3)
        return f'settle {files} as "Left alone" says, and run `whyload sync` again'
    if not sync.plan:
        is_alone = outcome.sources and len(sync.targets) == 1
        return "name more agents with --harness" if is_alone else None
    if dry_run:
        return "run the same command without --dry-run"
    agents = [one.id for one in sync.targets]
    is_default = set(agents) == {one.id for one in sync.after.workspace.in_use()}
    check = "whyload check" if is_default else f"whyload check --harness {','.join(agents)}"
    add_ignored = shlex.join(["git", "add", "--force", "--", *outcome.ignored])
    first = f"add the ignored files with `{add_ignored}`, " if outcome.ignored else ""
    return f"{first}run `{check}`, and commit the changed and the new files"
