"""What work on each file of the project brings, for the treemap and the arrivals."""

from collections.abc import Iterator
from typing import NamedTuple

from whyload.engine.forking import Launch
from whyload.engine.workspace import Workspace
from whyload.explain.documents import Json
from whyload.html_report.arrivals import Itemiser
from whyload.html_report.scoped_files import ScopedFiles
from whyload.html_report.situations import alike_files
from whyload.model import Code, Load, Step, StepKind, Trace

# Up to this many files, or else folders, each get a trace even where they seem to be alike.
MOST_REFINED = 400


class Touches(NamedTuple):
    group_of: dict[str, int]  # by file
    groups: list[Json]


class _Group(NamedTuple):
    files: list[str]  # the last is the one that was traced
    loads: list[Load]
    refusal: str | None


def touches_of(
    workspace: Workspace, trace: Trace, scoped: ScopedFiles, itemiser: Itemiser
) -> Touches:
    """Trace a read and an edit in each situation, all from one launch."""
    harness = workspace.harness(trace.harness)
    if not harness.loads_on_touch:
        return Touches(dict.fromkeys(scoped.files, 0), [{"traced": True, "loads": []}])
    alike = alike_files(workspace, trace, scoped, MOST_REFINED)
    launch = Launch(harness, workspace.tree, workspace.env, trace.scenario.model)
    groups = [group for files in alike for group in _grouped(launch, files)]
    itemiser.learn(load for group in groups for load in group.loads)
    numbers = {file: number for number, group in enumerate(groups) for file in group.files}
    return Touches(numbers, [_as_json(workspace, itemiser, group) for group in groups])


def _grouped(launch: Launch, files: list[str]) -> Iterator[_Group]:
    """A refusal may be the sample's alone, so it stands for all only if the first shares it."""
    group = _traced(launch, files)
    if group.refusal and len(files) > 1 and not _traced(launch, files[:1]).refusal:
        middle = len(files) // 2
        yield from _grouped(launch, files[:middle])
        yield from _grouped(launch, files[middle:])
    else:
        yield group


def _traced(launch: Launch, files: list[str]) -> _Group:
    run = launch.after([Step(StepKind.READ, files[-1]), Step(StepKind.EDIT, files[-1])])
    problems = (notice.problem for notice in run.notices)
    refusal = next((p.reason for p in problems if p.code is Code.REFUSED_STEP), None)
    return _Group(files, [load for load in run.loads if load.step], refusal)


def _as_json(workspace: Workspace, itemiser: Itemiser, group: _Group) -> Json:
    rows, notes = itemiser.arrivals(group.loads)
    return {
        "traced": True,
        "sample": workspace.env.display(group.files[-1]),
        "loads": rows,
        "notes": notes,
        "refusal": group.refusal,
    }
