"""Turn a request into one plan for the manifest, files, blocks, settings and lock."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import Refusal, WhyloadError, all_of
from whyload.harnesses import forms_of
from whyload.install import frozen, locking, manifest_edit, review, targets
from whyload.install.adopting.adoption import Adoption
from whyload.install.approvals import Approvals, Ask
from whyload.install.asking import ManifestEditor
from whyload.install.choosing import Pick, Wish
from whyload.install.faults import with_other_faults
from whyload.install.intent import InstallIntent
from whyload.install.interim import interim_lock, without_replaced_files
from whyload.install.linking import Linker
from whyload.install.merging.mending import mend_merge
from whyload.install.migration import Migration
from whyload.install.place import Place
from whyload.install.previous import previous_lock
from whyload.install.reconcile import reconcile
from whyload.install.selection import Selection, reachable
from whyload.install.steering import Steering
from whyload.install.verdicts import Verdicts
from whyload.install.wanted import Wanted, lay_out
from whyload.model import Kind
from whyload.packages import lock as locks
from whyload.packages.handover import without
from whyload.packages.lock import Lock
from whyload.packages.package import PROJECT
from whyload.packages.pages import portable_name
from whyload.packages.past import installed_skills
from whyload.packages.remote import Held, Progress, Remote, no_progress
from whyload.packages.solver import solve
from whyload.packages.store import Store
from whyload.proof import Proof
from whyload.spec.forms import Primitive
from whyload.spec.harness import Harness


class InstallRequest(Struct, frozen=True, kw_only=True):
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    update: tuple[str, ...] | None = None  # empty for all
    dev: bool = False
    skills: tuple[str, ...] = ()
    ref: str = ""
    takes_all: bool = False  # of a collection, with no picker
    targets: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()  # targets beside the present ones
    allow: tuple[str, ...] = ()
    frozen: bool = False
    force: bool = False
    offline: bool = False
    links: bool | None = None  # None for what the lock says


class Install:
    """The constructor plans the whole install. Nothing is written until `proof` is applied."""

    def __init__(
        self,
        place: Place,
        request: InstallRequest,
        ask: Ask = lambda _package, _code: False,
        progress: Progress = no_progress,
        pick: Pick | None = None,
    ) -> None:
        self.place, self.request = place, request
        self.plan, self.notes = place.new_plan(), list[str]()
        # This plan is empty unless a merge has left conflicts, or a lock that owns too little.
        self.mended = mend_merge(place, force=request.force, offline=request.offline)
        self.plan.extend(self.mended)
        self.store = Store(place.cache, offline=request.offline)
        self._editor = ManifestEditor(place, self.plan, self.store, progress)
        self._edit_manifest(progress, pick)
        self.record = place.record(self.plan.overlay())
        migration = Migration(place, self.record) if self.record.lock is None else None
        self._migration = migration if migration and migration.is_needed else None
        previous = previous_lock(place, self.record, self._migration)
        self.old = without_replaced_files(previous, self.plan.overlay(), place.base)
        self.targets = self._choose_targets()
        if request.frozen and not (self._migration and self._migration.name):
            frozen.check_inputs(self.record, self.old, needs_mending=self._needs_mending)
        self._resolve(progress)
        self.notes += self._editor.notes
        self.selection = self._select(ask)
        self.old = self.adoption.take_over(self.plan, self.old, self.selection)
        self.linker = Linker(
            place, self.old, self.adoption.folders, asked=request.links, frozen=request.frozen
        )
        self._lay_out()
        self._check_edits()
        if request.frozen:
            self._check_frozen_lock()
        self.proof.check()

    @property
    def is_settled(self) -> bool:
        """Whether a second run would have nothing to do, to ask or to warn of."""
        is_open = self.selection.withheld or self.remote.moved or self.adoption.may_pass_later
        return not (self._verdicts.edits or is_open or self.linker.lacks_links)

    def _edit_manifest(self, progress: Progress, pick: Pick | None) -> None:
        request, record, editor = self.request, self.place.record(), self._editor
        with with_other_faults(self.place, self.plan.overlay(), self.store):
            editor.resolve_addresses(frozen=request.frozen)
            if (edited := self.place.record(self.plan.overlay())).manifest.entries:
                _ = edited.project.dependencies  # which raises for a misspelt one
        wish = Wish(skills=request.skills, ref=request.ref, takes_all=request.takes_all, pick=pick)
        editor.add(request.add, wish, dev=request.dev)
        self.adoption = Adoption(self.place, self.plan)
        if not (request.frozen and self.place.disk.entry(record.lock_path)):
            self.adoption.declare(self.plan, self.store, progress, request.allow)
        adopted = {portable_name(one.listed.name): one.owner for one in self.adoption.declared}
        editor.remove(request.remove, request.skills, adopted)
        has_sources = not self.place.personal and self.place.disk.is_folder(
            paths.child(self.place.folder, ".apm")
        )
        if self.plan.current(record.manifest_path) is None and not has_sources:
            self.adoption.raise_on_problems()
            hint = "name a package, as in `whyload install owner/repo`, or run `whyload import`"
            raise WhyloadError(f"there is no apm.yml in {self.place.folder}", hint)

    def _resolve(self, progress: Progress) -> None:
        """Find the closure. Where packages move, apm.yml follows the skills that moved or went."""
        held = self._migration.held() if self._migration else locking.held_by(self.old)
        updated = self._updated(held)
        # Only `update --force` lets go of what a tag used to name.
        if self.request.force and self.request.update is not None:
            held = {name: one for name, one in held.items() if name not in updated}
        held |= {name: replace(held[name], is_binding=False) for name in updated & held.keys()}
        if updated:
            self._editor.follow_moved_skills(updated)
        self._solve(held, progress, is_edited=bool(updated))
        is_update = updated or self.request.update is not None  # a local package has no pin
        if is_update and self._editor.drop_vanished_skills(self.closure, self.old):
            self._solve(held, progress, is_edited=True)

    def _updated(self, held: Mapping[str, Held]) -> set[str]:
        if self.request.update is None:
            return self._editor.unpinned
        return self._named(self.request.update, [*held, *self.old.packages]) or set(held)

    def _solve(self, held: Mapping[str, Held], progress: Progress, *, is_edited: bool) -> None:
        if is_edited:
            self.record = self.place.record(self.plan.overlay())
        self.remote = Remote(self.store, self.place.disk, self.record.site, held, progress)
        with with_other_faults(self.place, self.plan.overlay(), self.store):
            self.closure = solve(self.record.project, self.remote)

    def _choose_targets(self) -> list[Harness]:
        request, manifest = self.request, self.record.manifest
        named = targets.joined(request.targets, request.agents, manifest, self.old, self.notes)
        chosen = targets.choose(self.place, named, manifest, self.old, self.notes)
        is_as_locked = request.frozen and self.record.lock and not named
        return targets.as_locked(chosen, self.old) if is_as_locked else chosen

    def _select(self, ask: Ask) -> Selection:
        allow = self.request.allow
        named = self._named([one for one in allow if one != "all"], list(self.closure))
        present = self.adoption.already_here()
        approvals = Approvals(
            self.closure, named, "all" in allow, self.old, self._migration, ask, present
        )
        overrides, adopted = self.place.config.override, self.adoption.files_here()
        return Selection(self.closure, overrides, approvals, self.targets, adopted)

    def _named(self, spellings: Sequence[str], known: Sequence[str]) -> set[str]:
        """Find the packages that the user has named: by themselves, a skill or a plugin."""

        def packages(written: str) -> set[str]:
            with suppress(WhyloadError):
                return {manifest_edit.identify(self.place, self.record, written, known)}
            skill = portable_name(written)
            owners = {one for one in known if skill in installed_skills(self.old, one)}
            return owners or self._editor.packages_called(written)

        return set[str]().union(*all_of(packages, spellings))

    @cached_property
    def _bare(self) -> Workspace:
        """The project as it would be with nothing installed."""
        stripped = self.place.new_plan()
        stripped.extend(self.mended)
        nothing = Wanted(self.place.disk, self.place.base)
        reconcile(stripped, self.old, nothing, Verdicts(self.place.new_plan(), force=True))
        return self.place.workspace(stripped.overlay())

    def _lay_out(self) -> None:
        """Try layouts until one passes the proof, or nothing suggests another."""
        place, manifest = self.place, self.plan
        kept = self.old if self.request.frozen and self.record.lock else None
        steering = self.steering = Steering(place.disk, self._bare, place.base, kept)
        while True:
            self.plan = place.new_plan()
            self.plan.extend(manifest)
            chosen = self.selection.chosen
            self.placements = lay_out(
                self._bare, chosen, self.targets, place.personal, steering, self.linker
            )
            self.lock = self._materialize()
            self._write_lock()
            if self.request.remove:  # which finds its packages in the manifest
                self.plan.closing = place.disk.resolve(self.record.manifest_path)
            force, relinks = self.request.force, bool(self.request.links)
            intent = InstallIntent(
                self.plan, self.old, self.selection, self.targets, force=force, relinks=relinks
            )
            self.proof = Proof(place.checkout, self.plan, intent, is_shared=not place.personal)
            if self._verdicts.conflicts:
                is_worth_retrying = steering.keep(self._verdicts.contested)
            else:
                is_worth_retrying = steering.learn(self.proof) or self._hand_over()
            if not is_worth_retrying:
                return

    def _hand_over(self) -> bool:
        """Stop owning a setting that lists instruction files, if the user's files need it too."""
        sample = Primitive(kind=Kind.INSTRUCTION, name="any")
        losers = {one.harness for one in self.proof.objections if one.harness}
        forms = (f for name in losers for f in forms_of(name, sample, personal=self.place.personal))
        before, self.old = self.old, without(self.old, (one for f in forms for one in f.settings))
        return self.old != before

    def _materialize(self) -> Lock:
        wanted = Wanted(self._bare.tree, self.place.base, self.linker)
        wanted.add_all(self.selection.chosen, self.placements)
        if not self.request.force:
            review.check_names(self._bare, self.selection.chosen, wanted, self.old, self.targets)
        self._verdicts = Verdicts(self.plan, force=self.request.force, newcomers=self._newcomers())
        if self._migration:
            self._migration.prepare(self.plan, self._verdicts)
        is_frozen = self.request.frozen and self.record.lock is not None
        owned = reconcile(self.plan, self.old, wanted, self._verdicts)
        packages = locking.packages_of(
            self.selection,
            self.placements,
            self.old,
            self.store,
            self._bare.counter,
            self._editor.marketplaces,
        )
        return replace(
            owned,
            targets=tuple(target.id for target in self.targets),
            inputs=self.record.inputs,
            no_links=self.linker.is_off,
            packages=locking.with_costs_of(self.old, packages) if is_frozen else packages,
        )

    def _check_edits(self) -> None:
        verdicts = self._verdicts
        verdicts.conflicts += self.linker.edits_cut_off(self.plan, verdicts.edits)
        verdicts.raise_on_conflict()
        if verdicts.edits and self.request.frozen:
            hint = "undo the edits, or run `whyload install --frozen --force`"
            raise Refusal("installed files were edited by hand", hint, details=verdicts.edits[:20])
        self.notes += [self._migration.note] if self._migration else []
        self.notes += [*self.adoption.notes(), *verdicts.notes(), *self.linker.notes(self.plan)]

    def _newcomers(self) -> set[str]:
        if not self.request.add:
            return set()
        before = self.place.record(self.mended.overlay()).manifest.entries
        declared = [self.record.project.dependency(entry).source.id for entry in before]
        known = reachable(self.closure, [name for name in declared if name in self.closure])
        return self.closure.keys() - {PROJECT, *known}

    def _write_lock(self) -> None:
        path = self.record.lock_path
        if path in self.mended.before:
            self.plan.set(path, self.mended.before[path])  # the union was only a starting point
        text, old = locks.render(self.lock), self.place.record().text(path)
        if old is None or old.replace("\r\n", "\n") != text:
            self.plan.lock = self.plan.tree.landing_place(path)
            self.plan.set(self.plan.lock, text.encode())
            self.plan.interim_lock = locks.render(interim_lock(self.old, self.lock)).encode()

    @property
    def _needs_mending(self) -> bool:
        return bool(self.mended and self.plan)

    def _check_frozen_lock(self) -> None:
        if self._needs_mending:
            raise frozen.unmended_merge()
        if self.plan.lock and not frozen.keeps_apms_pins(self._migration, self.closure):
            raise frozen.changed_lock(self.record, self.lock, self.selection.withheld.values())
