"""Find the transcripts of a project, or the one that the user names."""

import os
from collections.abc import Iterable, Iterator
from importlib import import_module
from importlib.util import find_spec

from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.harnesses import built_in_ids, module_of
from whyload.spec.transcripts import Reader, Transcript
from whyload.wording import series

_CANARY_HINT = "`whyload canary` works with any log"
_LIST_HINT = "`whyload replay --list` shows this project's runs"


def _module(harness_id: str) -> str:
    return f"{module_of(harness_id)}.transcripts"


def reader_of(harness_id: str) -> Reader:
    reader: Reader = import_module(_module(harness_id)).READER
    return reader


def readable(workspace: Workspace, named: Iterable[str] = ()) -> list[str]:
    """List the harnesses named, or else all those whose transcripts whyload reads."""
    known = [harness_id for harness_id in built_in_ids() if find_spec(_module(harness_id))]
    wanted = [workspace.harness(harness_id).id for harness_id in dict.fromkeys(named)]
    if set(wanted) >= set(built_in_ids()):  # --harness all
        return known
    if unread := [harness_id for harness_id in wanted if harness_id not in known]:
        message = f"whyload cannot read the transcripts of {series(unread)}"
        raise WhyloadError(message, _CANARY_HINT)
    return wanted or known


def is_local(workspace: Workspace, transcript: Transcript) -> bool:
    """Say whether the run was launched in this very copy of the project."""
    cwd = workspace.tree.resolve(transcript.cwd) or transcript.cwd
    return paths.is_within(cwd, workspace.env.root)


def transcripts(workspace: Workspace, named: Iterable[str] = ()) -> list[Transcript]:
    """List the project's runs, latest first."""
    return _latest_first(run for run in of_project(workspace, named) if not run.parent)


def of_project(workspace: Workspace, named: Iterable[str] = ()) -> Iterator[Transcript]:
    """List the project's runs, with those of their subagents, wherever these worked."""
    found = (run for h in readable(workspace, named) for run in reader_of(h).find(workspace.env))
    return (run for run in found if run.parent or is_local(workspace, run))


def of_every_project(workspace: Workspace, named: Iterable[str] = ()) -> Iterator[Transcript]:
    """List all the user's runs, with those of their subagents."""
    anywhere = replace(workspace.env, root="")
    return (run for h in readable(workspace, named) for run in reader_of(h).find(anywhere))


def required(workspace: Workspace, named: Iterable[str] = ()) -> list[Transcript]:
    if found := transcripts(workspace, named):
        return found
    agents = series(readable(workspace, named), "or")
    hint = "name a transcript's file, or give the project's folder with -C"
    raise WhyloadError(f"found no transcript of {agents} for this project", hint)


def chosen(workspace: Workspace, written: str, named: Iterable[str] = ()) -> Transcript:
    """Find the run that the user names: a file, FILE#ID in a database, or the start of an id."""
    if os.path.exists(written):
        return _in_file(workspace, paths.from_native(written), named)[0]
    file, mark, run_id = written.rpartition("#")
    runs = _in_file(workspace, paths.from_native(file), named) if mark else None
    return _with_id(runs or transcripts(workspace, named), run_id, written)


def _with_id(runs: list[Transcript], start: str, written: str) -> Transcript:
    exact = [run for run in runs if run.id == start]
    matching = exact[:1] or [run for run in runs if start and run.id.startswith(start)]
    if len(matching) > 1:
        raise WhyloadError(f"{written!r} fits {len(matching)} runs", "give more of the id")
    if not matching:
        raise WhyloadError(f"{written!r} is neither a file nor the id of a run", _LIST_HINT)
    return matching[0]


def _in_file(workspace: Workspace, path: str, named: Iterable[str]) -> list[Transcript]:
    if os.path.isdir(path):
        raise WhyloadError(f"{path} is a folder", "add --all to add up the transcripts in it")
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        raise WhyloadError(f"{path} is not a file that can be read", _LIST_HINT)
    for harness_id in (ids := readable(workspace, named)):
        if found := reader_of(harness_id).recognise(path):
            return sorted(
                _latest_first(found),
                key=lambda run: (bool(run.parent), not is_local(workspace, run)),
            )
    message = f"{path} is not a transcript of {series(ids, 'or')}"
    raise WhyloadError(message, _CANARY_HINT)


def _latest_first(runs: Iterable[Transcript]) -> list[Transcript]:
    return sorted(runs, key=lambda run: (-run.modified, run.id))
