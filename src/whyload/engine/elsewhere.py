"""Decisions for the candidates that a scenario did not bring the harness to.

We ask the harness's own session rather than restate its rules: would a read in that folder load
the file? Would a launch there? Only then is the file one that the harness does not read.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from whyload import paths
from whyload.engine.hook_files import follow_hooks
from whyload.engine.never_read import Unread
from whyload.engine.play import play
from whyload.engine.whereabouts import shown_folder, whereabouts
from whyload.mechanisms.session import Session
from whyload.model import (
    Candidate,
    Cause,
    Code,
    Decision,
    Item,
    Kind,
    Problem,
    Scenario,
    Status,
    kinds_like,
)
from whyload.runs.ledger import progress, silenced
from whyload.runs.run import Run
from whyload.spec.harness import Harness


def decide_unseen(
    harness: Harness,
    run: Run,
    outcome: Session | Problem,
    candidates: Sequence[Candidate],
    on_launch: Callable[[Run], None] | None = None,
) -> None:
    if isinstance(outcome, Problem):
        for candidate in _undecided(run, candidates):
            run.reject(candidate.item, outcome)
        return
    if not candidates:
        return
    if harness.loads_on_touch:
        _enter_folders(run, outcome, _undecided(run, candidates))
    follow_hooks(run, candidates)
    _follow_links(run, candidates)
    _try_launches(harness, run, _undecided(run, candidates), on_launch)
    _follow_links(run, candidates)
    unread = Unread(harness, outcome)
    # Skills first: what is bundled with one shares its fate.
    for candidate in sorted(_undecided(run, candidates), key=lambda c: c.kind is not Kind.SKILL):
        run.ledger.record(unread.decide(candidate))


def _undecided(run: Run, candidates: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in candidates if not run.ledger.at(candidate.path)]


def _enter_folders(run: Run, session: Session, candidates: list[Candidate]) -> None:
    # Outer folders first, so that each file is put down to the widest folder that brings it.
    owners = {candidate.owner for candidate in candidates if candidate.owner}
    for folder in sorted(owners):
        if paths.is_within(folder, run.env.root):
            run.entered, run.trigger = folder, f"on reading a file in {run.show(folder)}/"
            session.enter(folder)
    run.entered = None


def _try_launches(
    harness: Harness, run: Run, candidates: list[Candidate], on_launch: Callable[[Run], None] | None
) -> None:
    kinds_by_folder: defaultdict[str, set[Kind]] = defaultdict(set)
    for candidate in candidates:
        owner = candidate.owner
        if owner and owner != run.env.cwd and paths.is_within(owner, run.env.root):
            kinds_by_folder[owner] |= kinds_like(candidate.kind)
    scenario = Scenario(model=run.scenario.model)
    has_rules = any(place.kind is Kind.RULE for place in harness.places)
    for folder, kinds in sorted(kinds_by_folder.items()):
        wanted = kinds if has_rules else kinds - {Kind.RULE}
        there = Run(harness, run.tree, replace(run.env, cwd=folder), scenario, kinds=wanted)
        outcome = play(harness, there)
        if on_launch:
            on_launch(there)
        there.close()
        if isinstance(outcome, Problem):
            run.notices |= there.notices
            continue
        run.caps += there.caps
        new = [d for d in there.ledger.all() if d.kind in kinds and not run.ledger.at(d.path)]
        for decision in new:
            run.ledger.record(_seen_from_afar(run, decision, folder))


def _seen_from_afar(run: Run, there: Decision, folder: str) -> Decision:
    """Restate a decision of a launch in `folder` for the launch that we trace."""
    if there.status is Status.SILENT and there.tier is None:
        return replace(there, folder=folder)  # launching there would not help
    shown, here = shown_folder(run.env, folder), shown_folder(run.env, run.env.cwd)
    reason = f"a launch in {here} never finds it; a launch in {shown} does"
    if there.kind is Kind.INSTRUCTION and run.harness.instructions.names_others:
        reason = f"only a launch in {shown} sends it; work there just asks the model to read it"
    if where := whereabouts(run.tree, run.env, folder):
        reason = f"it is {where}: {reason}"
    if there.status is Status.PARTIAL:
        reason += f", and then {there.reason}"
    fix = f"start the agent in {shown}, or move it to where a launch in {here} looks"
    problem = Problem(Code.LAUNCH_FOLDER, reason, fix, (Cause(there.path),), there.fact)
    decision = silenced(Item(there.path, there.kind, there.name), problem)
    return replace(decision, folder=folder, if_launched=there)


def _follow_links(run: Run, candidates: Sequence[Candidate]) -> None:
    """A file that arrives under another path, through a symlink, has arrived."""
    furthest: dict[str | None, Decision] = {}
    for decision in run.ledger.all():
        real = run.tree.resolve(decision.path)
        if real and (real not in furthest or progress(decision) > progress(furthest[real])):
            furthest[real] = decision
    for candidate in candidates:
        twin = furthest.get(run.tree.resolve(candidate.path))
        if (
            twin
            and twin.path != candidate.path
            and (twin.tier or not run.ledger.at(candidate.path))
        ):
            source = twin.via or twin.path
            reason = f"{twin.reason} (as {run.show(source)}, the same file)"
            run.ledger.record(replace(twin, path=candidate.path, reason=reason, via=source))
