"""Lay a plan over the project, and object to all that it would cost beyond what was asked."""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from whyload import paths
from whyload.edits import Plan, writer
from whyload.edits.steps import check_folders
from whyload.engine.checkouts import (
    CLONE,
    HERE,
    WITHOUT_SYMLINKS,
    Checkout,
    instructions_above,
    personal_files,
)
from whyload.engine.workspace import Workspace
from whyload.explain.changes import HarnessDiff, compare_traces
from whyload.model import TEXT_KINDS, Kind, Part, Scenario
from whyload.proof import objections
from whyload.proof.intent import Intent
from whyload.proof.naming import mentions
from whyload.proof.objections import Objection
from whyload.proof.reach import Loss, Reach, gains, losses, routes_in
from whyload.spec.harness import Harness
from whyload.tree import OverlayTree


class Proof:
    def __init__(
        self, workspace: Workspace, plan: Plan, intent: Intent, *, is_shared: bool = True
    ) -> None:
        """`workspace` shows the ignored files too. Unless `is_shared`, nobody clones it."""
        self.plan, self._intent, self._is_shared = plan, intent, is_shared
        self.before = workspace
        self.after = workspace.over(OverlayTree(workspace.tree, plan.after))
        self._show = workspace.env.display
        self._views: dict[Checkout, tuple[Workspace, Workspace]] = {}

    @cached_property
    def harnesses(self) -> list[Harness]:
        found = [*self._intent.targets, *self.before.maybe_in_use()]
        return list({harness.id: harness for harness in found}.values())

    @cached_property
    def objections(self) -> list[Objection]:
        if not self.plan:
            return []
        launches = [self, *self._from_the_root()]
        of_text = [one for proof in launches for h in self.harnesses for one in proof._of_text(h)]
        return [*of_text, *self._of_ignored_paths(), *self._of_mentions()]

    def _from_the_root(self) -> Iterator["Proof"]:
        """Colleagues launch at the root, wherever this command was run."""
        old = self.before
        if old.env.cwd != old.env.root:
            env = replace(old.env, cwd=old.env.root)
            at_root = Workspace(old.tree, env, old.counter, settings=old.config)
            yield Proof(at_root, self.plan, self._intent, is_shared=self._is_shared)

    @cached_property
    def costs(self) -> list[HarnessDiff]:
        """What the plan changes for each harness, in this checkout."""
        sides = self.before, self.after
        return [
            compare_traces(*sides, *(side.surveyed(harness, unread=False) for side in sides))
            for harness in self.harnesses
        ]

    def check(self) -> None:
        if self.objections:
            raise objections.refusal(self.objections)
        check_folders(self.plan)

    def apply(self) -> None:
        """Write the plan if it passes. Nothing else calls the writer."""
        self.check()
        if self.plan:
            _ = self.costs  # while the files are still as they were
            writer.apply(self.plan)

    def files_to_blame(self) -> set[str]:
        """Return the files that the plan writes, and that would hide or cut other text."""
        decisions = (one.loss.decision for one in self.objections if one.loss)
        causes = (cause.path for decision in decisions if decision for cause in decision.causes)
        return {path for path in causes if self.plan.after.get(path) is not None}

    def reaches(self, harness: Harness, checkout: Checkout = HERE) -> tuple[Reach, Reach]:
        """Return what `harness` gets before and after the plan."""
        old, new = (Reach(view, harness, self._intent.plain) for view in self._views_of(checkout))
        return old, new

    def _views_of(self, checkout: Checkout) -> tuple[Workspace, Workspace]:
        if checkout not in self._views:
            ignored = self.ignored if checkout.is_clone else ()
            self._views[checkout] = (
                checkout.of(self.before, ignored),
                checkout.of(self.after, ignored),
            )
        return self._views[checkout]

    # Text

    def _of_text(self, harness: Harness) -> Iterator[Objection]:
        old, new = self.reaches(harness)
        yield from self._of_losses(old, new, HERE)
        yield from self._of_gains(old, new)
        for checkout in self._other_checkouts(harness, old, new):
            if self._may_lose(harness, checkout):
                yield from self._of_losses(*self.reaches(harness, checkout), checkout)

    def _may_lose(self, harness: Harness, checkout: Checkout) -> bool:
        """Rule a loss out, where that is possible without tracing the skills that the plan adds.

        If only instructions arrive before, then only other instructions or rules can displace them.
        """
        before, after = self._views_of(checkout)
        old = Reach(before, harness)
        if not (routes := old.routes):
            return False
        has_listing = any(load.part is Part.LISTING for load in old.trace.loads)
        if has_listing or any(route.kind is not Kind.INSTRUCTION for route in routes):
            return True
        files = [one for one in before.survey.candidates if one.kind is Kind.INSTRUCTION]
        trace = after.trace(harness, Scenario(), files, kinds=TEXT_KINDS, counted=False)
        return not {route.key for route in routes} <= {route.key for route in routes_in(trace)}

    def _other_checkouts(self, harness: Harness, old: Reach, new: Reach) -> Iterator[Checkout]:
        """Yield those in which `harness` could fare otherwise, given the files it comes across."""
        if not self._is_shared:
            return
        seen = [(side.workspace.tree, path) for side in (old, new) for path in side.decisions]
        real = {tree.resolve(path) or path for tree, path in seen}
        folders = {up for path in {*real, *(path for _, path in seen)} for up in paths.upward(path)}
        if not folders.isdisjoint(self.ignored):
            yield CLONE
        if any(tree.resolve(path) != path and tree.entry(path) for tree, path in seen):
            yield WITHOUT_SYMLINKS
        if old.routes or new.routes:
            yield from (replace(CLONE, personal_file=name) for name in personal_files(harness))

    def _of_losses(self, old: Reach, new: Reach, checkout: Checkout) -> Iterator[Objection]:
        for loss in losses(old, new, checkout, self.plan.after.keys()):
            if not (self._is_link_text(loss) or self._intent.asks_for(loss, old)):
                way_out = self._intent.way_out(loss)
                yield objections.to_loss(loss, old.importers(loss.path), way_out, self._show)

    def _is_link_text(self, loss: Loss) -> bool:
        """Without symlinks, a link is sent as the name of its target, which nobody wrote."""
        return not loss.checkout.has_symlinks and self.before.tree.is_link(loss.path)

    def _of_gains(self, old: Reach, new: Reach) -> Iterator[Objection]:
        for route, words, line in () if self._intent.adds_text else gains(old, new):
            if not self._intent.may_bring(route, words, old):
                yield objections.to_gain(old.trace.harness, route.path, line, self._show)

    # Files

    @cached_property
    def ignored(self) -> set[str]:
        """The paths that a clone lacks, before the plan or after it."""
        written = [path for path in self.plan.after if not self.plan.is_backup(path)]
        in_project = self.before.tree.ignored(self.before.env.root) | self.before.unshared(written)
        return in_project | instructions_above(self.before, self.harnesses)

    @cached_property
    def _moved(self) -> list[str]:
        deleted = (path for path in self.plan.after if not self.after.tree.entry(path))
        return [path for path in deleted if self._is_shared and not self._intent.discards(path)]

    def _of_ignored_paths(self) -> Iterator[Objection]:
        plan = self.plan
        written = [path for path in plan.after if plan.after[path] and not plan.is_backup(path)]
        hidden = self.ignored.intersection(written) if self._is_shared else ()
        leaving = {plan.before[path]: path for path in self._moved} if hidden else {}
        still_shared = {plan.after[path] for path in written if path not in hidden}
        for path in sorted(hidden):
            source = plan.origins.get(path) or leaving.get(plan.after[path])
            is_committed = source and not self.before.unshared([source])
            if source and is_committed and plan.after[path] not in still_shared:
                yield objections.to_ignored(source, path, self._show)

    def _of_mentions(self) -> Iterator[Objection]:
        found = (
            mentions(self.before, self.after.tree, self.plan, self._moved) if self._moved else []
        )
        return (objections.to_mention(mention, self._show) for mention in found)
