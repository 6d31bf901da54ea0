"""Group the files that match the same scoped rules, so that each group is traced once."""

from collections import defaultdict
from itertools import groupby, islice

from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.html_report.scoped_files import ScopedFiles
from whyload.model import Decision, Environment, Kind, Tier, Trace

# A situation sets one file apart from another. It has the numbers of the folders and scopes that
# wait for the file, and then the nearest folder with context of its own, or else the file itself.
_Situation = tuple[tuple[int, ...], str]


def alike_files(
    workspace: Workspace, launch: Trace, scoped: ScopedFiles, most_refined: int
) -> list[list[str]]:
    later = {load.path for load in launch.later_loads}
    waiting = [
        d for d in launch.decisions if not d.via and (d.tier is Tier.SCOPED or d.path in later)
    ]
    instructions = [c.path for c in workspace.survey.candidates if c.kind is Kind.INSTRUCTION]
    by_folder = _of_folders(workspace, waiting, instructions)
    in_scopes = _in_scopes(workspace, waiting, scoped)
    # A harness may not send what the model has just read, and may follow a link to another folder.
    sent_later = (piece.path for load in launch.later_loads for piece in load.pieces)
    links = (link for at in workspace.survey.workable for link in workspace.tree.links_in(at))
    set_apart = {*instructions, *sent_later, *links}
    alike: defaultdict[_Situation, list[str]] = defaultdict(list)
    for folder, files in scoped.by_folder.items():
        covers, place = by_folder[folder]
        for file in files:
            alike[covers + in_scopes.get(file, ()), file if file in set_apart else place].append(
                file
            )
    return _refined(list(alike.values()), most_refined)


def _refined(groups: list[list[str]], most: int) -> list[list[str]]:
    """Split the groups by file, or else by folder, if that makes no more than `most`.

    A setting such as a denied path sets files apart in ways that only a trace shows.
    """
    if sum(map(len, groups)) <= most:
        return [[file] for files in groups for file in files]
    finer = (list(inside) for files in groups for _, inside in groupby(files, paths.parent))
    by_folder = list(islice(finer, most + 1))
    return by_folder if len(by_folder) <= most else groups


def _of_folders(
    workspace: Workspace, waiting: list[Decision], instructions: list[str]
) -> dict[str, _Situation]:
    places = {*(c.owner for c in workspace.survey.candidates), *map(paths.parent, instructions)}
    own: defaultdict[str, list[int]] = defaultdict(list)
    for number, decision in enumerate(waiting):
        if decision.folder and not decision.scope:
            own[decision.folder].append(number)
    situations: dict[str, _Situation] = {}
    for folder in workspace.survey.workable:  # outer ones first
        covers, place = situations.get(paths.parent(folder), ((), folder))
        covers = (*covers, *own.get(folder, ()))
        situations[folder] = covers, folder if folder in places else place
    return situations


def _in_scopes(
    workspace: Workspace, waiting: list[Decision], scoped: ScopedFiles
) -> dict[str, tuple[int, ...]]:
    """Give each file the scopes that match it. A scope has the number of one of its decisions."""
    owners = {candidate.path: candidate.owner for candidate in workspace.survey.candidates}
    numbers = {
        (replace(decision.scope, line=None), owners.get(decision.path)): number
        for number, decision in enumerate(waiting)
        if decision.scope
    }
    by_file: dict[str, tuple[int, ...]] = {}
    for (scope, owner), number in numbers.items():
        for file in _leading_to(owner, scoped.of(scope), workspace.env):
            by_file[file] = (*by_file.get(file, ()), number)
    return by_file


def _leading_to(owner: str | None, files: list[str], env: Environment) -> list[str]:
    """What a subfolder holds is found only by work in that folder, whatever its patterns match."""
    if owner and paths.is_within(owner, env.root) and not paths.is_within(env.cwd, owner):
        return [file for file in files if paths.is_within(file, owner)]
    return files
