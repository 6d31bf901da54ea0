"""What work on each file of the project brings, for the treemap and the arrivals."""

from collections import Counter
from itertools import chain, islice
from typing import NamedTuple

from whyload.load.workspace import Workspace
from whyload.model import Code, Decision, Kind, Step, StepKind, Trace
from whyload.page.arrivals import Row, counted, rows_of, traced_with
from whyload.page.scoped_files import ScopedFiles
from whyload.page.shares import shares_of
from whyload.page.situations import Situation, refined, situations_of, waiting_in
from whyload.reports.documents import Json

# A trace's cost grows with the candidates, so these bound the time on a large monorepo.
_WORK, _WORK_OF_A_LAUNCH, _FEWEST_TRACES = 100_000, 50, 20
_SHARE_FOR_REFINING = 0.2
_SKILL_KINDS = frozenset({Kind.SKILL, Kind.PROMPT})


class Touches(NamedTuple):
    group_of: dict[str, int]  # by file
    groups: list[Json]


def touches_of(workspace: Workspace, launch: Trace, scoped: ScopedFiles) -> Touches:
    """The commonest and the costliest situations get a trace, and the rest a sum."""
    if not workspace.harness(launch.harness).loads_on_touch:
        return Touches(dict.fromkeys(scoped.files, 0), [{"traced": True, "loads": []}])
    most = most_traces(workspace)
    waiting = waiting_in(launch)
    situations = situations_of(workspace, launch, waiting, scoped)
    situations = refined(situations, int(most * _SHARE_FOR_REFINING))
    samples = {situation: file for file, situation in situations.items()}
    sizes = Counter(situations.values())
    shares = shares_of(workspace, launch, waiting, samples)
    kinds = _kinds_needed(waiting)
    groups: list[Json] = []
    numbers: dict[Situation, int] = {}
    for situation in _worth_tracing(sizes, shares, most):
        group = _traced(workspace, launch, samples[situation], kinds)
        if not group["refusal"] or sizes[situation] == 1:  # a refusal may be the sample's alone
            numbers[situation] = len(groups)
            groups.append(group)
    summed: dict[tuple[int, ...], int] = {}
    for situation in [situation for situation in samples if situation not in numbers]:
        if situation.covers not in summed:
            summed[situation.covers] = len(groups)
            groups.append({"traced": False, "loads": _rows(situation, shares)})
        numbers[situation] = summed[situation.covers]
    return Touches({file: numbers[situation] for file, situation in situations.items()}, groups)


def most_traces(workspace: Workspace) -> int:
    return max(_FEWEST_TRACES, _WORK // (len(workspace.survey.candidates) + _WORK_OF_A_LAUNCH))


def _kinds_needed(waiting: list[Decision]) -> frozenset[Kind]:
    """Finding skills is most of a launch's cost, and of no use if no touch can bring one."""
    later = {decision.kind for decision in waiting}
    return frozenset(Kind) if later & _SKILL_KINDS else frozenset(Kind) - _SKILL_KINDS


def _rows(situation: Situation, shares: list[list[Row]]) -> list[Row]:
    return [row for number in situation.covers for row in shares[number]]


def _worth_tracing(
    sizes: Counter[Situation], shares: list[list[Row]], most: int
) -> list[Situation]:
    def cost(situation: Situation) -> int:
        return sum(tokens for _, _, tokens in _rows(situation, shares))

    commonest = [situation for situation, _ in sizes.most_common()]
    costliest = sorted(commonest, key=cost, reverse=True)
    in_turn = dict.fromkeys(chain.from_iterable(zip(commonest, costliest, strict=True)))
    return list(islice(in_turn, most))


def _traced(workspace: Workspace, launch: Trace, file: str, kinds: frozenset[Kind]) -> Json:
    steps = (Step(StepKind.READ, file), Step(StepKind.EDIT, file))
    trace = traced_with(workspace, launch, steps, kinds)
    added = counted([load for load in trace.loads if load.step], workspace.counter)
    problems = (notice.problem for notice in trace.notices)
    return {
        "traced": True,
        "sample": workspace.env.display(file),
        "loads": rows_of(workspace.env, added),
        "refusal": next((p.reason for p in problems if p.code is Code.REFUSED_STEP), None),
    }
