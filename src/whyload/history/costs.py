"""Trace a harness again only at the commits that change something which it looked at."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.explain.overview import tokens_by_file
from whyload.history.commits import Commit, line_of
from whyload.model import Scenario
from whyload.privacy.credentials import redacted
from whyload.spec.harness import Harness
from whyload.tree.objects import CommitTree, Objects, Stored, objects_of


class Point(Struct, frozen=True, kw_only=True):
    """A commit, and each harness's always-on tokens once it was made."""

    commit: str
    date: str
    subject: str
    always: dict[str, int]
    added: dict[str, int] = {}  # negative for a saving
    files: tuple[str, ...] = ()  # behind the change, the largest first, as commands print them


class History(Struct, frozen=True, kw_only=True):
    start: Point | None  # the costs before the first point, unless the repository starts there
    points: tuple[Point, ...]  # oldest first: the commits that changed a cost
    commits: int  # how many there are, whether or not they changed one
    last_date: str
    is_cut_short: bool  # by a shallow clone


class _Cost(NamedTuple):
    tree: CommitTree  # which knows what the harness looked at
    by_file: dict[str, int]

    @property
    def total(self) -> int:
        return sum(self.by_file.values())


def history_of(
    workspace: Workspace,
    harnesses: Sequence[Harness],
    since: datetime | None = None,
    model: str | None = None,
    most: int | None = None,
) -> History:
    """Every commit is traced with today's whyload.toml and harness versions."""
    line = line_of(workspace.env.root, since, most)
    with objects_of(workspace.env.root) as objects:
        walk = _Walk(workspace, harnesses, Scenario(model=model), objects, line.start)
        start = line.start and walk.point_at(line.start)
        points = tuple(filter(None, map(walk.step_to, line.commits)))
    return History(
        start=start,
        points=points,
        commits=len(line.commits),
        last_date=[*filter(None, [line.start]), *line.commits][-1].date,
        is_cut_short=line.is_cut_short,
    )


class _Walk:
    def __init__(
        self,
        workspace: Workspace,
        harnesses: Sequence[Harness],
        scenario: Scenario,
        objects: Objects,
        start: Commit | None,
    ) -> None:
        self._workspace, self._harnesses = workspace, harnesses
        self._scenario, self._objects = scenario, objects
        self._top = Stored.folder(start.tree) if start else None
        self._costs = {harness.id: self._cost_of(harness) for harness in harnesses}

    def step_to(self, commit: Commit) -> Point | None:
        """Return the commit's point, if it changed a cost."""
        old_top, self._top = self._top, Stored.folder(commit.tree)
        added, blamed = dict.fromkeys(self._costs, 0), dict[str, int]()
        for harness in self._harnesses:
            before = self._costs[harness.id]
            if edited := sorted(before.tree.differs_in(old_top, self._top)):
                after = self._costs[harness.id] = self._cost_of(harness)
                added[harness.id] = after.total - before.total
                for path, tokens in _blame(before, after, edited) if added[harness.id] else ():
                    blamed[path] = max(tokens, blamed.get(path, 0))
        if not any(added.values()):
            return None
        files = sorted(blamed, key=lambda path: (-blamed[path], path))
        shown = tuple(map(self._workspace.env.display, files))
        return self.point_at(commit, added, shown)

    def point_at(
        self, commit: Commit, added: dict[str, int] | None = None, files: tuple[str, ...] = ()
    ) -> Point:
        return Point(
            commit=commit.id,
            date=commit.date,
            subject=redacted(commit.subject),
            always={name: cost.total for name, cost in self._costs.items()},
            added=added or {},
            files=files,
        )

    def _cost_of(self, harness: Harness) -> _Cost:
        outside = self._workspace
        tree = CommitTree(self._objects, outside.env.root, self._top, outside.tree)
        workspace = outside.over(tree)
        loads = workspace.trace(harness, self._scenario).first_request
        by_file: dict[str, int] = {}
        for path, tokens in tokens_by_file(workspace, loads).items():
            real = tree.resolve(path) or path  # a commit edits a link's target
            by_file[real] = by_file.get(real, 0) + tokens
        return _Cost(tree, by_file)


def _blame(before: _Cost, after: _Cost, edited: list[str]) -> Iterator[tuple[str, int]]:
    """Yield the files whose share changed, and what else was edited if none of those was."""
    old, new = before.by_file, after.by_file
    shares = {path: abs(new.get(path, 0) - old.get(path, 0)) for path in old | new}
    changed = {path: tokens for path, tokens in shares.items() if tokens}
    yield from changed.items()
    if not any(paths.is_within(path, edit) for edit in edited for path in changed):
        yield from ((path, 0) for path in edited)
