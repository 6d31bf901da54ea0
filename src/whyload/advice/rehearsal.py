"""Try moves before they are proposed, on a view of the project that is small enough to be quick."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.advice.homes import Move
from whyload.advice.move import plan_moves
from whyload.advice.standing import cut_files
from whyload.engine.workspace import Workspace
from whyload.model import TEXT_KINDS, Environment, Kind, Part, Trace
from whyload.spec.harness import Harness
from whyload.tree import Entry, Tree
from whyload.tree.views import ViewTree

_LISTED = (Kind.SKILL, Kind.AGENT, Kind.PROMPT)


class Outcome(Struct, frozen=True):
    saved: dict[str, int]  # by harness: tokens on each request, below 0 where it pays more
    still_cut: dict[str, tuple[str, ...]]  # by file: the harnesses that cut it afterwards


class Rehearsal:
    """`needed` are further files that the moves depend on, such as a match for each glob."""

    def __init__(
        self,
        workspace: Workspace,
        harnesses: Sequence[Harness],
        traces: Sequence[Trace],
        needed: Iterable[str],
    ) -> None:
        self._harnesses = harnesses
        tree, env, config = workspace.tree, workspace.env, workspace.config
        view = _Miniature(tree, env, {*_at_launch(traces), *needed, env.cwd})
        # The view hides the signs of some harnesses, so the settings name them all.
        ids = [one.id for one in harnesses]
        if ids == [one.id for one in workspace.in_use()]:
            ids = [one.id for one in workspace.maybe_in_use()]
        pinned = {workspace.harness(name).id: name for name in config.harnesses or ()}
        settings = replace(config, harnesses=tuple(pinned.get(one, one) for one in ids))
        self._workspace = Workspace(view, env, workspace.counter, settings=settings)

    def outcome(self, moves: Sequence[Move]) -> Outcome:
        """Trace the moves, or raise the error with which `move` would refuse them."""
        proof = plan_moves(self._workspace, moves, self._harnesses).proof
        after = [proof.after.surveyed(harness, unread=False) for harness in self._harnesses]
        saved = {diff.harness: -diff.growth() for diff in proof.costs}
        return Outcome(saved, cut_files(proof.after.tree, after))


def listed_files(traces: Sequence[Trace]) -> set[str]:
    """Find the listed skills, subagents and commands, whose listing a new one would join."""
    loads = (load for trace in traces for load in trace.first_request)
    return {load.path for load in loads if load.part is Part.LISTING and load.kind in _LISTED}


def _at_launch(traces: Sequence[Trace]) -> Iterable[str]:
    for trace in traces:
        yield from (d.path for d in trace.decisions if d.kind in (Kind.INSTRUCTION, Kind.SETTINGS))
        for load in trace.first_request:
            if load.part is Part.TEXT and load.kind in TEXT_KINDS:
                yield from (load.path, *load.imports)


class _Miniature(ViewTree):
    """Lists only the way to each `kept` path, and the folders in which settings lie."""

    def __init__(self, base: Tree, env: Environment, kept: Collection[str]) -> None:
        super().__init__(base)
        self._root, self._chain = env.root, set(paths.upward(env.cwd, env.root))
        real = filter(None, map(base.resolve, kept))
        self._shown = {above for path in (*kept, *real) for above in paths.upward(path)}

    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        listing = self._base.listing(folder)
        owner = paths.parent(folder) if paths.name(folder).startswith(".") else folder
        if not self._chain.isdisjoint((folder, owner)) or not paths.is_within(folder, self._root):
            return listing
        return {n: e for n, e in listing.items() if paths.child(folder, n) in self._shown}
