"""Plan a sync: renew what is stale, bring what is lacking, and prove the whole."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import product

from msgspec.structs import replace

from whyload import paths
from whyload.edits import Plan
from whyload.engine.workspace import Workspace
from whyload.formats import generated
from whyload.formats.comparable import lines_of
from whyload.model import Code
from whyload.packages.copies import Copy, copies_in
from whyload.packages.sync_record import read_record
from whyload.placement.arrivals import Arrivals
from whyload.proof import Intent, Proof
from whyload.proof.reach import Loss, Reach
from whyload.spec.harness import Harness
from whyload.sync.cleanup import abandoned_documents, remove_dead_references
from whyload.sync.linking import (
    fit_to_disk,
    outgrown_links,
    replaceable_links,
    why_no_links,
    with_links_restored,
)
from whyload.sync.recording import note_containers, note_left_out
from whyload.sync.renewal import Renewal
from whyload.sync.shortfalls import Shortfalls
from whyload.sync.sources import Sources, traces_of
from whyload.sync.spreading import Spreading, Step
from whyload.tree import Link

# One change can call for another, as when a new import line alters a source's digest.
_MOST_ROUNDS = 8


class State:
    """The sources and the copies of one state of the project, and what each harness gets."""

    def __init__(self, workspace: Workspace, everyone: Sequence[Harness]) -> None:
        self.workspace = workspace
        self._everyone = everyone
        self._arrivals: dict[str, Arrivals] = {}

    @cached_property
    def copies(self) -> list[Copy]:
        traces = (trace for _, trace in traces_of(self.workspace, self._everyone))
        return copies_in(self.workspace, traces)

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.workspace, self._everyone, self.copies)

    def arrivals(self, harness: Harness) -> Arrivals:
        if harness.id not in self._arrivals:
            trace = self.workspace.surveyed(harness, unread=False)
            self._arrivals[harness.id] = Arrivals(self.workspace.tree, harness, trace)
        return self._arrivals[harness.id]


def plan_sync(launch: Workspace, named: Sequence[str], *, no_links: bool) -> "Sync":
    """Plan again without each file that the proof blames, since a trial sees only some files."""
    launch, banned = with_links_restored(launch), set[str]()
    while True:
        sync = Sync(launch, named, banned, no_links=no_links)
        links = {path for path, content in sync.plan.after.items() if isinstance(content, Link)}
        causes = (one.loss.decision for one in sync.proof.objections if one.loss)
        blamed = {cause.path for decision in causes if decision for cause in decision.causes}
        through = {above for path in blamed for above in paths.upward(path)} & links
        if (culprits := sync.proof.files_to_blame() | through) <= banned:
            return sync
        banned = banned | culprits


class Sync:
    """One attempt at a sync: its plan, its proof, and the project before and after."""

    def __init__(
        self, launch: Workspace, named: Sequence[str], banned: Collection[str], *, no_links: bool
    ) -> None:
        # Colleagues launch at the root, so that is where the project is judged from.
        env = replace(launch.env, cwd=launch.env.root)
        workspace = Workspace(launch.tree, env, launch.counter, settings=launch.config)
        self._banned = banned
        self.targets = workspace.in_use(named)
        everyone = (*self.targets, *workspace.maybe_in_use())
        self.everyone = list({harness.id: harness for harness in everyone}.values())
        self.before = self.after = State(workspace, self.everyone)
        self.why_no_links = None if no_links else why_no_links(workspace, self.before.copies)
        self._may_link = not (no_links or self.why_no_links)
        self.plan = Plan(workspace.tree, env.root)
        self.steps: list[Step] = []
        self.obstacles: dict[tuple[int, str], str] = {}
        self.stuck: dict[str, str] = {}
        self._also: dict[str, list[Harness]] = {}
        self._abandoned: set[str] = set()
        if no_links:
            self._unlink()
        for _ in range(_MOST_ROUNDS):
            if not (self._renew() | self._spread()):
                break
        note_containers(self.plan)
        note_left_out(self.plan, [one.id for one in self.targets], Shortfalls(self).left_out())
        intent = _SyncIntent(self.targets, self.before.copies, self.plan, self._abandoned)
        self.proof = Proof(workspace, self.plan, intent)

    def apply(self) -> None:
        fit_to_disk(self.plan)
        self.proof.apply()

    def _add(self, plan: Plan) -> bool:
        if plan:
            self.plan.extend(plan)
            self.after = State(self.before.workspace.over(self.plan.overlay()), self.everyone)
        return bool(plan)

    def _unlink(self) -> None:
        """Remove the links between harnesses, and give their readers the text another way."""
        state, plan = self.before, Plan(self.plan.tree, self.plan.root)
        for link in replaceable_links(state.workspace, state.sources.all):
            plan.set(link, None)
        if not self._add(plan):
            return
        by_link: dict[str, list[Harness]] = {}
        for source, harness in product(state.sources.all, self.everyone):
            if (arrivals := state.arrivals(harness)).has(source.resident):
                self._also.setdefault(source.path, []).append(harness)
                if any(one.decision.path in plan.after for one in arrivals.of(source.resident)):
                    by_link.setdefault(source.path, []).append(harness)
        spreading = self._spreading()
        spreading.stand_in_for_links(by_link)
        self.steps += spreading.steps
        self._add(spreading.plan)

    def _renew(self) -> bool:
        state = self.after
        renewal = Renewal(state.workspace, state.sources.all, self.everyone)
        renewal.renew_all(state.copies)
        self._abandoned |= abandoned_documents(state.workspace, state.sources.all, self.everyone)
        remove_dead_references(renewal.plan, self._abandoned)
        outgrown = outgrown_links(state.workspace, state.sources.all, self.everyone)
        for link, members in outgrown.items():
            renewal.plan.set(link, None)
            for member, harness in product(members, self.everyone):
                if _meets(state.arrivals(harness), link):
                    self._also.setdefault(member.path, []).append(harness)
        self.stuck = renewal.stuck
        for copy in renewal.removed:  # its readers get the source anew, named or not
            readers = (one for one in self.everyone if copy.path in state.arrivals(one).files)
            self._also.setdefault(copy.source, []).extend(readers)
        return self._add(renewal.plan)

    def _spreading(self) -> Spreading:
        state, everyone = self.after, self.everyone
        sources = state.sources.all
        return Spreading(
            state.workspace,
            sources,
            everyone,
            state.copies,
            may_link=self._may_link,
            banned=self._banned,
        )

    def _spread(self) -> bool:
        spreading = self._spreading()
        spreading.spread(self.targets, self._also)
        self.steps += spreading.steps
        self.obstacles = spreading.obstacles
        return self._add(spreading.plan)


def _meets(arrivals: Arrivals, link: str) -> bool:
    """Say whether a harness opens a file behind a link, even if it then refuses the file."""
    opened = (one for one in arrivals.trace.decisions if one.code is not Code.NOT_READ)
    return any(paths.is_within(one.path, link) for one in opened)


class _SyncIntent(Intent):
    """Lets a plan take away only what an earlier sync wrote: its copies and its references."""

    def __init__(
        self, targets: Sequence[Harness], ours: Sequence[Copy], plan: Plan, abandoned: set[str]
    ) -> None:
        super().__init__(targets)
        self._abandoned = abandoned
        references = read_record(plan.tree, plan.root).references
        self._imports = {(paths.join(plan.root, one.file), one.text) for one in references}
        self._copied: dict[str, set[str]] = {}
        for copy in ours:
            self._copied.setdefault(copy.path, set()).update(
                lines_of(copy.marker.text if copy.marker else "")
            )

    def asks_for(self, loss: Loss, before: Reach) -> bool:
        if loss.is_listing:  # more skills share the listing's budget, which the output says
            return any(target.id == loss.harness for target in self.targets)
        real = before.workspace.tree.resolve(loss.path) or loss.path
        is_marker = generated.MARK in loss.line or generated.BLOCK_END in loss.line
        # Through a link, an import line also reaches the harnesses for which it loads nothing.
        is_idle = real != loss.path and re.fullmatch(r"@\S+", loss.line.strip()) is not None
        is_import = is_idle or (real, loss.line.strip()) in self._imports
        is_copied = real in self._copied and (
            loss.words in self._copied[real] or real.endswith(".toml")
        )
        return is_marker or is_import or is_copied or real in self._abandoned

    def discards(self, path: str) -> bool:
        return True
