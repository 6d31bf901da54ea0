"""The last lines of sync's report: who gets what, and the next step."""

import shlex
from collections import Counter
from functools import partial

from whyload.checks.acceptance import TRAILER, Acceptance
from whyload.checks.audit import Audit
from whyload.checks.baseline import base_of
from whyload.checks.policy import Policy
from whyload.checks.rules.growth import GROWTH, find_growth, standing_texts
from whyload.cli.screen import Screen
from whyload.sync.outcome import Outcome
from whyload.sync.planner import Sync
from whyload.sync.shortfalls import is_left_out
from whyload.wording import plural, series

_UNMEASURED = (
    "The figure below leaves out the servers that are not measured. If you run `whyload measure`, "
    "take the figure from `whyload check --base` instead."
)


def growth_to_accept(sync: Sync) -> int | None:
    """Return the figure for the trailer, if `check --base HEAD` would fail on the plan's growth.

    The figure holds whether `check` is given the same agents or finds those in use.
    """
    after = sync.proof.after.shared()
    if not sync.plan or not (head := after.tree.head(after.env.root)):
        return None
    audit = Audit(after, after.in_order([*sync.targets, *after.in_use()]))
    gate = partial(find_growth, standing_texts(base_of(audit, head)), audit)
    faults, _ = gate(lambda: Acceptance(tokens=0, by=""))
    if not any(fault.rule is GROWTH for fault in Policy(audit).judge(faults).counted):
        return None
    _, accepted = gate(lambda: Acceptance(tokens=None, by=""))
    return accepted.tokens if accepted else None


def draw_verdict(
    screen: Screen, sync: Sync, outcome: Outcome, growth: int | None, dry_run: bool
) -> None:
    screen.gap()
    files = plural(len(sync.plan.after), "file")
    done = f"{'Would change' if dry_run else 'Changed'} {files}." if sync.plan else None
    screen.paragraph(f"{done or 'Nothing to change.'} {_reach(sync, outcome)}")
    if step := _next_step(sync, outcome, dry_run):
        screen.paragraph(f"Next: {step}.")
    if growth:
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
    agents = ",".join(one.id for one in sync.targets)
    add_ignored = shlex.join(["git", "add", "--force", "--", *outcome.ignored])
    first = f"add the ignored files with `{add_ignored}`, " if outcome.ignored else ""
    return (
        f"{first}run `whyload check --harness {agents}`, and commit the changed and the new files"
    )
