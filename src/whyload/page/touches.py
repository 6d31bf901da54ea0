"""What work on each file of the project brings, for the treemap and the arrivals."""

from collections import Counter, defaultdict
from itertools import chain, islice
from typing import NamedTuple

from whyload import paths
from whyload.load.workspace import Workspace
from whyload.model import Decision, Kind, Load, Part, Scenario, Step, StepKind, Tier, Trace
from whyload.page.arrivals import Row, counted, rows_of
from whyload.page.scoped_files import ScopedFiles
from whyload.reports.documents import Json

# A trace's cost grows with the candidates, so this bounds the time on a large monorepo.
_WORK, _FEWEST_TRACES = 100_000, 20


class _Situation(NamedTuple):
    """All that sets one file apart from another. Files in the same situation share a trace."""

    covers: tuple[int, ...]  # the decisions that wait for the file, by number
    place: str  # the nearest folder with context of its own; for an instruction file, itself


class Touches(NamedTuple):
    group_of: dict[str, int]  # by file
    groups: list[Json]


def touches_of(workspace: Workspace, launch: Trace, scoped: ScopedFiles) -> Touches:
    """The commonest and the costliest situations get a real trace, and the rest an estimate."""
    if not workspace.harness(launch.harness).loads_on_touch:
        return Touches(dict.fromkeys(scoped.files, 0), [{"traced": True, "loads": []}])
    later = {load.path: load for load in launch.later_loads}
    waiting = [
        d for d in launch.decisions if not d.via and (d.tier is Tier.SCOPED or d.path in later)
    ]
    estimates = _estimates(workspace, waiting, later)
    situations = _situations(workspace, waiting, scoped)
    samples = {situation: file for file, situation in situations.items()}
    traced = _worth_tracing(workspace, Counter(situations.values()), estimates)
    groups = [_traced(workspace, launch, samples[situation]) for situation in traced]
    numbers = {situation: number for number, situation in enumerate(traced)}
    estimated: dict[tuple[int, ...], int] = {}
    for situation in (situation for situation in samples if situation not in numbers):
        if situation.covers not in estimated:
            estimated[situation.covers] = len(groups)
            groups.append({"traced": False, "loads": [estimates[n] for n in situation.covers]})
        numbers[situation] = estimated[situation.covers]
    return Touches({file: numbers[situation] for file, situation in situations.items()}, groups)


def _estimates(workspace: Workspace, waiting: list[Decision], later: dict[str, Load]) -> list[Row]:
    """What each decision would add by itself."""
    sizes = workspace.counter.count_all((later.get(d.path) or d).text for d in waiting)
    listed = {path for path, load in later.items() if load.part is Part.LISTING}
    return [
        (0, ("listing of " if d.path in listed else "") + workspace.env.display(d.path), size)
        for d, size in zip(waiting, sizes, strict=True)
    ]


def _situations(
    workspace: Workspace, waiting: list[Decision], scoped: ScopedFiles
) -> dict[str, _Situation]:
    candidates = workspace.survey.candidates
    instructions = [c.path for c in candidates if c.kind is Kind.INSTRUCTION]
    places = {*(candidate.owner for candidate in candidates), *map(paths.parent, instructions)}
    by_folder: defaultdict[str, list[int]] = defaultdict(list)
    for number, decision in enumerate(waiting):
        if decision.folder and not decision.scope:
            by_folder[decision.folder].append(number)
    inherited: dict[str, _Situation] = {}
    for folder in workspace.survey.folders:  # outer ones first
        covers, place = inherited.get(paths.parent(folder), ((), folder))
        own = by_folder.get(folder, ())
        inherited[folder] = _Situation((*covers, *own), folder if folder in places else place)
    situations = {file: inherited[paths.parent(file)] for file in scoped.files}
    for file, numbers in _in_scopes(workspace, waiting, scoped).items():
        covers, place = situations[file]
        situations[file] = _Situation((*covers, *numbers), place)
    # A harness may hold back a file that the model has just read.
    for file in filter(situations.__contains__, instructions):
        situations[file] = _Situation(situations[file].covers, file)
    return situations


def _in_scopes(
    workspace: Workspace, waiting: list[Decision], scoped: ScopedFiles
) -> dict[str, list[int]]:
    """For each file that some patterns match, the numbers of their decisions."""
    owners = {candidate.path: candidate.owner for candidate in workspace.survey.candidates}
    by_file: defaultdict[str, list[int]] = defaultdict(list)
    matches: dict[object, list[str]] = {}
    for number, decision in enumerate(waiting):
        if decision.scope:
            # The owner gives the folder at which patterns start, and the fact their dialect.
            key = decision.scope.patterns, owners.get(decision.path, decision.path), decision.fact
            if key not in matches:
                matches[key] = scoped.of(decision.scope)
            for file in matches[key]:
                by_file[file].append(number)
    return by_file


def _worth_tracing(
    workspace: Workspace, sizes: Counter[_Situation], estimates: list[Row]
) -> list[_Situation]:
    def cost(situation: _Situation) -> int:
        return sum(estimates[number][2] for number in situation.covers)

    commonest = [situation for situation, _ in sizes.most_common()]
    costliest = sorted(commonest, key=cost, reverse=True)
    in_turn = dict.fromkeys(chain.from_iterable(zip(commonest, costliest, strict=True)))
    most = max(_FEWEST_TRACES, _WORK // (len(workspace.survey.candidates) + 50))
    return list(islice(in_turn, most))


def _traced(workspace: Workspace, launch: Trace, file: str) -> Json:
    steps = (Step(StepKind.READ, file), Step(StepKind.EDIT, file))
    scenario = Scenario(steps=steps, model=launch.scenario.model)
    trace = workspace.trace(workspace.harness(launch.harness), scenario, counted=False)
    added = counted([load for load in trace.loads if load.step], workspace.counter)
    env = workspace.env
    return {"traced": True, "sample": env.display(file), "loads": rows_of(env, added)}
