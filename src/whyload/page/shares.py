"""What each waiting file adds when it arrives. A file that gets no trace costs the sum of these."""

from collections import defaultdict

from whyload.load.workspace import Workspace
from whyload.model import Decision, Load, Part, Step, StepKind, Trace
from whyload.page.arrivals import Row, counted, traced_with
from whyload.page.situations import Situation


def shares_of(
    workspace: Workspace, launch: Trace, waiting: list[Decision], samples: dict[Situation, str]
) -> list[list[Row]]:
    """The rows of each of `waiting`. They come from loads, as a harness may change a text."""
    loads = [*launch.later_loads, *_swept(workspace, launch, waiting, samples)]
    by_path: defaultdict[str, dict[Part, Load]] = defaultdict(dict)
    for load in counted(loads, workspace.counter):
        by_path[load.path].setdefault(load.part, load)
    return [[_row(workspace, load) for load in by_path[d.path].values()] for d in waiting]


def _swept(
    workspace: Workspace, launch: Trace, waiting: list[Decision], samples: dict[Situation, str]
) -> list[Load]:
    """What arrives in one session that reads a match of every pattern."""
    unmatched = {number for number, decision in enumerate(waiting) if decision.scope}
    steps = []
    for situation in sorted(samples, key=lambda situation: -len(situation.covers)):
        if not unmatched.isdisjoint(situation.covers):
            unmatched.difference_update(situation.covers)
            steps.append(Step(StepKind.READ, samples[situation]))
    return [load for load in traced_with(workspace, launch, steps).loads if load.step]


def _row(workspace: Workspace, load: Load) -> Row:
    path = workspace.env.display(load.path)
    return 0, f"listing of {path}" if load.part is Part.LISTING else path, load.tokens
