"""What work on each file of the project brings, for the treemap and the arrivals."""

from collections import Counter

from whyload import paths
from whyload.load.file_index import FileIndex
from whyload.load.workspace import Workspace
from whyload.model import Decision, Part, Scenario, Step, StepKind, Tier, Trace
from whyload.reports.documents import Json

# A trace's cost grows with the candidates, so this bounds the time on a large monorepo.
_WORK, _FEWEST_TRACES = 100_000, 20


def groups_of(
    workspace: Workspace, trace: Trace, index: FileIndex
) -> tuple[dict[str, int], list[Json]]:
    """Each file's group, and the groups. Files that the same scopes and folders cover are one.

    The groups with the most files get a real trace. The rest list what covers them, in no order.
    """
    scoped = [d for d in trace.decisions if d.tier is Tier.SCOPED and not d.via]
    covering = _covering(workspace, scoped, index)
    sizes = Counter(covering.values())
    samples = {**{cover: file for file, cover in covering.items()}, **_plain(workspace, covering)}
    tokens = workspace.counter.count_all(decision.text for decision in scoped)
    most = max(_FEWEST_TRACES, _WORK // (len(workspace.survey.candidates) + 50))
    groups, numbers = [], {}
    for number, (cover, _) in enumerate(sizes.most_common()):
        numbers[cover] = number
        if number < most:
            groups.append({"traced": True, "loads": _traced(workspace, trace, samples[cover])})
        else:
            loads = [[0, trace.environment.display(scoped[n].path), tokens[n]] for n in cover]
            groups.append({"traced": False, "loads": loads})
    return {file: numbers[cover] for file, cover in covering.items()}, groups


def _plain(
    workspace: Workspace, covering: dict[str, tuple[int, ...]]
) -> dict[tuple[int, ...], str]:
    """A sample of each group that is no context file: reading one of those is a special case."""
    context = {candidate.path for candidate in workspace.survey.candidates}
    return {cover: file for file, cover in covering.items() if file not in context}


def _covering(
    workspace: Workspace, scoped: list[Decision], index: FileIndex
) -> dict[str, tuple[int, ...]]:
    by_folder: dict[str, list[int]] = {}
    by_file: dict[str, list[int]] = {}
    matches: dict[object, list[str]] = {}
    owners = {candidate.path: candidate.owner for candidate in workspace.survey.candidates}
    for number, decision in enumerate(scoped):
        if decision.scope:
            key = decision.scope.patterns, owners.get(decision.path, decision.path), decision.fact
            if key not in matches:
                matches[key] = list(index.in_scope(decision.scope))
            for file in matches[key]:
                by_file.setdefault(file, []).append(number)
        elif decision.folder:
            by_folder.setdefault(decision.folder, []).append(number)
    inherited: dict[str, tuple[int, ...]] = {}
    for folder in workspace.survey.folders:  # outer ones first
        inherited[folder] = (*inherited.get(paths.parent(folder), ()), *by_folder.get(folder, ()))
    return {file: (*inherited[paths.parent(file)], *by_file.get(file, ())) for file in index.files}


def _traced(workspace: Workspace, launch: Trace, file: str) -> list[list[object]]:
    """Step, label and tokens of what a read and an edit add."""
    steps = (Step(StepKind.READ, file), Step(StepKind.EDIT, file))
    scenario = Scenario(steps=steps, model=launch.scenario.model)
    trace = workspace.trace(workspace.harness(launch.harness), scenario, counted=False)
    later = [load for load in trace.loads if load.step]
    sizes = workspace.counter.count_all(load.text for load in later)
    show = workspace.env.display
    return [
        [load.step, ("listing of " if load.part is Part.LISTING else "") + show(load.path), size]
        for load, size in zip(later, sizes, strict=True)
    ]
