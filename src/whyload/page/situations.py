"""Sort the project's files by what waits for them, so that many can share one trace."""

from collections import defaultdict
from typing import NamedTuple

from whyload import paths
from whyload.load.workspace import Workspace
from whyload.model import Decision, Environment, Kind, Step, StepKind, Tier, Trace
from whyload.page.arrivals import traced_with
from whyload.page.scoped_files import ScopedFiles


class Situation(NamedTuple):
    """What sets one file apart from another."""

    covers: tuple[int, ...]  # the decisions that wait for the file, by number
    place: str  # the nearest folder with context of its own; for an instruction file, itself


def waiting_in(launch: Trace) -> list[Decision]:
    later = {load.path for load in launch.later_loads}
    return [d for d in launch.decisions if not d.via and (d.tier is Tier.SCOPED or d.path in later)]


def situations_of(
    workspace: Workspace, launch: Trace, waiting: list[Decision], scoped: ScopedFiles
) -> dict[str, Situation]:
    instructions = [c.path for c in workspace.survey.candidates if c.kind is Kind.INSTRUCTION]
    by_folder = _of_folders(workspace, waiting, instructions)
    situations = {file: by_folder[paths.parent(file)] for file in scoped.files}
    for file, numbers in _in_scopes(workspace, waiting, scoped).items():
        covers, place = situations[file]
        situations[file] = Situation((*covers, *numbers), place)
    own = [file for file in instructions if file in situations]
    holds_back = _holds_back(workspace, launch, waiting, set(own))
    for file in own:
        kept = (n for n in situations[file].covers if not (holds_back and waiting[n].path == file))
        situations[file] = Situation(tuple(kept), file)
    return situations


def _holds_back(
    workspace: Workspace, launch: Trace, waiting: list[Decision], instructions: set[str]
) -> bool:
    """Whether a folder's instruction file stays away when it is the very file that is read."""
    nested = (d.path for d in waiting if d.folder == paths.parent(d.path))
    if not (file := next(filter(instructions.__contains__, nested), None)):
        return False
    loads = traced_with(workspace, launch, [Step(StepKind.READ, file)]).loads
    return all(load.path != file for load in loads)


def refined(situations: dict[str, Situation], most: int) -> dict[str, Situation]:
    """One for each file, or else each folder, if that makes no more than `most`.

    Links and settings such as a denied path set files apart in ways that only a trace shows.
    """
    if len(situations) <= most:
        return {file: Situation(covers, file) for file, (covers, _) in situations.items()}
    finer: dict[str, Situation] = {}
    distinct = set()
    for file, (covers, place) in situations.items():
        finer[file] = Situation(covers, file if place == file else paths.parent(file))
        distinct.add(finer[file])
        if len(distinct) > most:
            return situations
    return finer


def _of_folders(
    workspace: Workspace, waiting: list[Decision], instructions: list[str]
) -> dict[str, Situation]:
    places = {*(c.owner for c in workspace.survey.candidates), *map(paths.parent, instructions)}
    own: defaultdict[str, list[int]] = defaultdict(list)
    for number, decision in enumerate(waiting):
        if decision.folder and not decision.scope:
            own[decision.folder].append(number)
    situations: dict[str, Situation] = {}
    for folder in workspace.survey.workable:  # outer ones first
        covers, place = situations.get(paths.parent(folder), ((), folder))
        covers = (*covers, *own.get(folder, ()))
        situations[folder] = Situation(covers, folder if folder in places else place)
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
            owner = owners.get(decision.path)
            key = decision.scope.patterns, owner or decision.path, decision.fact
            if key not in matches:
                matches[key] = _leading_to(owner, scoped.of(decision.scope), workspace.env)
            for file in matches[key]:
                by_file[file].append(number)
    return by_file


def _leading_to(owner: str | None, files: list[str], env: Environment) -> list[str]:
    """What a subfolder holds is found only by work in that folder, whatever its patterns match."""
    if owner and paths.is_within(owner, env.root) and not paths.is_within(env.cwd, owner):
        return [file for file in files if paths.is_within(file, owner)]
    return files
