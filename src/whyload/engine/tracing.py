"""The one function that every command presents."""

from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from whyload.engine.elsewhere import decide_unseen
from whyload.engine.play import play
from whyload.engine.spelling import respelled
from whyload.formats.tokens import CHARACTERS_PER_TOKEN, TokenCounter
from whyload.model import Candidate, Decision, Environment, Kind, Notice, Scenario, Trace
from whyload.runs.ledger import Ledger
from whyload.runs.run import Run
from whyload.runs.shell import Shell
from whyload.spec.harness import Harness
from whyload.tree import Tree


def trace(
    tree: Tree,
    harness: Harness,
    scenario: Scenario,
    env: Environment,
    *,
    candidates: Sequence[Candidate] = (),
    counter: TokenCounter | None = None,
    shell: Shell | None = None,
    kinds: Collection[Kind] = frozenset(Kind),
    on_launch: Callable[[Run], None] | None = None,
) -> Trace:
    """What `harness` sends in `scenario`, with a decision for each file that it comes across.

    It looks only where the harness looks. `candidates` get a decision too, wherever they are.
    Nothing runs without a `shell`, and tokens are 0 without a `counter`. Primitives not of
    `kinds` may be left out. `on_launch` is given each launch that is tried in a candidate's folder.
    """
    run = Run(harness, tree, env, scenario, shell, kinds)
    outcome = play(harness, run)
    decide_unseen(harness, run, outcome, candidates, on_launch)
    result = as_trace(harness, run, counter)
    run.close()
    run.ledger = Ledger()  # mechanisms that refer to one another still keep the run alive
    return result


def as_trace(harness: Harness, run: Run, counter: TokenCounter | None = None) -> Trace:
    loads = run.loads
    if counter:
        counts = counter.count_all(load.text for load in loads)
        loads = [
            replace(load, tokens=count + load.unquoted_tokens)
            for load, count in zip(loads, counts, strict=True)
        ]
    own = run.fixed_cost
    whole = Trace(
        harness=harness.id,
        basis=harness.basis,
        version=harness.version,
        environment=run.env,
        scenario=run.scenario,
        loads=tuple(loads),
        later_loads=tuple(run.later_loads),
        decisions=tuple(_with_own_evidence(harness, run.ledger.all())),
        hooks=tuple(run.hooks),
        notices=tuple(_notice_with_own_evidence(harness, notice) for notice in run.notices),
        caps=tuple(run.caps),
        subagents=tuple(run.subagents),
        plugins=tuple(run.plugins),
        servers=tuple(run.servers),
        fixed_cost=own
        and replace(own, tokens=own.tokens + run.wrapper_characters // CHARACTERS_PER_TOKEN),
    )
    return respelled(run.tree, whole)


def _with_own_evidence(harness: Harness, decisions: list[Decision]) -> list[Decision]:
    """A fork runs its parent's quirks, whose facts were not observed of the fork."""
    if not harness.parent:
        return decisions
    known = harness.facts.as_known_here
    return [replace(one, fact=known(one.fact)) if one.fact else one for one in decisions]


def _notice_with_own_evidence(harness: Harness, notice: Notice) -> Notice:
    if not harness.parent or not (fact := notice.problem.fact):
        return notice
    return replace(notice, problem=replace(notice.problem, fact=harness.facts.as_known_here(fact)))
