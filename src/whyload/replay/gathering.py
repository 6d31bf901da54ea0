"""Gather the runs of a usage audit, each once, and find the project that each is judged against."""

import os
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from whyload import paths
from whyload.config import Config
from whyload.engine.opening import open_workspace
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.replay import finding
from whyload.spec.transcripts import Tally, Transcript
from whyload.wording import series

_OPENINGS = (b"{", b"SQLite format 3")
_BEFORE_TEXT = b"\xef\xbb\xbf \t\r\n"


class Placed(NamedTuple):
    transcript: Transcript
    root: str  # of its project, which may be gone


class Gathered(NamedTuple):
    runs: list[Placed]  # those of one project stand together
    passed_over: Tally


def gather(
    workspace: Workspace, written: Collection[str], named: Collection[str], *, all_projects: bool
) -> Gathered:
    """`written` holds files, ids and folders. With none, the runs are the user's own."""
    tally, here = Tally(), workspace.env.root
    own: list[Transcript] = []
    if all_projects:
        own += finding.of_every_project(workspace, named)
    elif not written:
        own += finding.of_project(workspace, named)
    folders = [one for one in written if os.path.isdir(one)]
    given = [finding.chosen(workspace, one, named) for one in written if one not in folders]
    found = [run for folder in folders for run in _below(workspace, folder, named, tally)]
    families, orphans = _families(_each_once([*own, *given, *found], tally), given)
    tally.update("parentless subagent run" for run in orphans if run in found)
    if not families:
        raise _nothing_found(workspace, folders, named, all_projects=all_projects)
    own_ids = {(run.harness, run.id) for run in own}

    def root_of(run: Transcript) -> str:
        if (run.harness, run.id) not in own_ids:
            return _root_here(workspace, run)
        return _own_root(workspace, run) if all_projects else here

    runs = [Placed(run, root_of(run)) for run in families]
    return Gathered(sorted(runs, key=lambda one: (one.root != here, one.root)), tally)


def _nothing_found(
    workspace: Workspace, folders: list[str], named: Collection[str], *, all_projects: bool
) -> WhyloadError:
    agents = series(finding.readable(workspace, named), "or")
    where = "for any project" if all_projects else "for this project"
    where = f"in {series(folders, 'or')}" if folders else where
    hint = "name a transcript's file or a folder of them, or give the project's folder with -C"
    return WhyloadError(f"found no transcript of {agents} {where}", hint)


def has_other_runs(workspace: Workspace, runs: Iterable[Placed]) -> bool:
    """Say whether the user has a run that is not among these."""
    audited = {(run.harness, run.id) for run, _ in runs}
    own = finding.of_every_project(workspace)
    return any(not run.parent and (run.harness, run.id) not in audited for run in own)


def project_at(workspace: Workspace, root: str, *, personal: bool) -> Workspace:
    """Open a run's project. If it is gone or broken, only the personal files count."""
    env = workspace.env
    if root == env.root:
        return workspace
    try:
        return open_workspace(
            root, variables=env.variables, personal=personal, platform=env.platform
        )
    except WhyloadError:
        moved = replace(env, root=root, cwd=root)
        return Workspace(workspace.tree, moved, workspace.counter, settings=Config())


def _own_root(workspace: Workspace, run: Transcript) -> str:
    tree, env = workspace.tree, workspace.env
    cwd = paths.join("/", tree.resolve(run.cwd) or run.cwd)
    unmarked = env.root if paths.is_within(cwd, env.root) and env.root != env.home else cwd
    return tree.find_up(cwd) or unmarked


def _root_here(workspace: Workspace, run: Transcript) -> str:
    """A run in a checkout on this machine is that project's. Any other is a colleague's of ours."""
    tree = workspace.tree
    cwd = tree.resolve(run.cwd) if paths.is_absolute(run.cwd) else None
    return (cwd and tree.is_folder(cwd) and tree.find_up(cwd)) or workspace.env.root


def _below(
    workspace: Workspace, folder: str, named: Collection[str], tally: Tally
) -> Iterator[Transcript]:
    readers = [finding.reader_of(harness) for harness in finding.readable(workspace, named)]
    for parent, inner, names in os.walk(folder, onerror=lambda _: tally.update(["closed folder"])):
        inner[:] = sorted(name for name in inner if name != ".git")
        for name in sorted(names):
            path = paths.from_native(os.path.join(parent, name))
            each = (reader.recognise(path) for reader in readers) if _may_be_one(path) else ()
            runs = next(filter(None, each), [])
            tally.update([] if runs else ["other file"])
            yield from runs


def _may_be_one(path: str) -> bool:
    """Spare the readers a large archive or video."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            opening = file.read(64).lstrip(_BEFORE_TEXT)
    except OSError:
        return False
    return path.endswith(".jsonl") or opening.startswith(_OPENINGS)


def _families(
    runs: list[Transcript], given: Collection[Transcript]
) -> tuple[list[Transcript], list[Transcript]]:
    """Join each run to its subagents, wherever their files lie. Also return those left over."""
    children: dict[tuple[str, str | None], list[Transcript]] = {}
    for run in runs:
        children.setdefault((run.harness, run.parent), []).append(run)
    families = []
    for run in (run for run in runs if not run.parent):
        family = [run]
        for member in family:
            family += children.pop((run.harness, member.id), [])
        # The subagents of a file that the user named are beside it, and were not gathered.
        families.append(run if run in given else replace(run, subagents=tuple(family[1:])))
    orphans = [run for own in children.values() for run in own if run.parent]
    return families + [run for run in orphans if run in given], orphans


def _each_once(runs: Iterable[Transcript], tally: Tally) -> list[Transcript]:
    """A transcript only grows, so the longest copy is the latest."""
    copies: dict[tuple[str, str], dict[str, Transcript]] = {}
    for run in runs:
        copies.setdefault((run.harness, run.id), {}).setdefault(os.path.realpath(run.path), run)
    for own in copies.values():
        tally.update("duplicate run" for run in list(own.values())[1:] if not run.parent)
    return [max(own.values(), key=_length) for own in copies.values()]


def _length(run: Transcript) -> int:
    try:
        return os.path.getsize(run.path)
    except OSError:
        return 0
