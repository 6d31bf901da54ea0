"""Change apm.yml as an install, an update or a removal needs it."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from whyload import paths
from whyload.edits import Plan
from whyload.errors import Refusal, all_of
from whyload.formats import yaml_nodes
from whyload.install import manifest_edit, removing, skill_packages
from whyload.install.browsing import Browser
from whyload.install.choosing import Chooser, Wish
from whyload.install.installed_names import meant
from whyload.install.place import Place
from whyload.packages.addresses import Address, address_in_manifest
from whyload.packages.lock import Lock
from whyload.packages.manifest import FILE_NAME, Entry, Item, blaming, package_items
from whyload.packages.offer import Offer
from whyload.packages.package import PROJECT, Package
from whyload.packages.pages import portable_name
from whyload.packages.past import Past, installed_skills
from whyload.packages.remote import Progress
from whyload.packages.sources import checked_ref
from whyload.packages.store import Store
from whyload.placement.placing import editing
from whyload.tree import OverlayTree, Tree


class ManifestEditor:
    def __init__(self, place: Place, plan: Plan, store: Store, progress: Progress) -> None:
        self._place, self._plan, self._store, self._progress = place, plan, store, progress
        self.notes: list[str] = []
        self.unpinned: set[str] = set()  # packages whose locked version lacks what is added
        self.marketplaces: dict[str, str] = {}  # each plugin from elsewhere, and its marketplace

    def _browser(self, tree: Tree | None = None) -> Browser:
        record = self._place.record(tree or self._plan.overlay())
        return Browser(self._place, record, self._store, self._progress)

    def add(self, typed: Sequence[str], wish: Wish, *, dev: bool) -> None:
        if not typed:
            return
        manifest_edit.ensure_manifest(self._place, self._plan)
        with self._browser() as browser:
            chooser = Chooser(browser, wish)
            for entry in chooser.entries(typed):
                self._put(browser, replace(entry, is_dev=dev))
        self._learn_from(chooser)

    def _put(self, browser: Browser, entry: Entry) -> None:
        name = browser.id_of(entry)
        if skill_packages.is_covered(browser, entry):
            self.notes.append(f"{name} is not added, since {FILE_NAME} brings that skill already")
            return
        manifest_edit.put(self._place, self._plan, entry)
        self.unpinned |= browser.unpinned & {name}
        if needless := set(map(browser.id_of, skill_packages.covered_by(browser, entry))):
            declared = self._place.record(self._plan.overlay()).project.dependencies
            going = [(one.entry, None) for one in declared if one.source.id in needless]
            manifest_edit.rewrite(self._place, self._plan, going)

    def remove(
        self, typed: Sequence[str], skills: Sequence[str], adopted: Mapping[str, str]
    ) -> None:
        """`adopted` has the package of each skill that this run takes over."""

        def remove_one(one: str) -> None:
            with self._browser() as browser:
                if one in adopted and not skills:
                    removing.remove(browser, self._plan, adopted[one], [one])
                else:
                    removing.remove(browser, self._plan, one, skills)

        all_of(remove_one, dict.fromkeys(typed))

    def packages_called(self, typed: str) -> set[str]:
        with self._browser() as browser:
            return set(map(browser.id_of, meant(browser, typed)[0]))

    def follow_moved_skills(self, updated: Collection[str]) -> None:
        """Repair each entry for a skill's folder that the newest version no longer has."""
        with self._browser() as locked, self._browser() as newest:
            newest.unpin(updated)
            moves = list(skill_packages.moves(locked, newest, updated))
        if moves:
            manifest_edit.rewrite(self._place, self._plan, [(old, new) for old, new, _ in moves])
            self.notes += [warning for _, _, warning in moves]

    def resolve_addresses(self, *, frozen: bool) -> None:
        """Replace each address in apm.yml by its repository, so that every clone gets the same."""
        record = self._place.record(self._plan.overlay())
        text = record.text(record.manifest_path) or ""
        addresses = ((item, address_in_manifest(item.value)) for item in package_items(text))
        if not (found := [(item, address) for item, address in addresses if address]):
            return
        if frozen:
            hint = "run `whyload install` without --frozen, which writes its repository there"
            message = f"{FILE_NAME}:{found[0][0].line}: this entry is not resolved yet"
            raise Refusal(message, hint)
        for item, _ in reversed(found):
            text = yaml_nodes.remove(text, item.keys, item.index)
        rest = OverlayTree(self._plan.overlay(), {record.manifest_path: text.encode()})
        with self._browser(rest) as browser:
            chooser = Chooser(browser, Wish())
            entries = all_of(lambda pair: _resolved(chooser, *pair), found)
        self._learn_from(chooser)
        with editing(self._plan, paths.relative(record.manifest_path, self._plan.root)) as file:
            for (item, _), entry in zip(found, entries, strict=True):
                spelt = manifest_edit.spelt(entry)
                file.text = yaml_nodes.replace(file.text, item.keys, item.index, spelt)
                was = yaml_nodes.one_line(item.value)
                self.notes.append(f"{FILE_NAME} now has {spelt} in place of {was}")

    def drop_vanished_skills(self, closure: Mapping[str, Package], old: Lock) -> bool:
        """Take out each installed skill that its package has lost, and say if there was one."""
        changes: list[tuple[Entry, Entry | None]] = []
        for dependency in closure[PROJECT].dependencies:
            entry, package = dependency.entry, closure[dependency.source.id]
            if not entry.skills:
                continue
            offer = Offer(package, [entry], Past.of(package, old))
            installed = installed_skills(old, package.id)
            missing = (name for name in entry.skills if not offer.find(name))
            gone = [name for name in missing if portable_name(paths.name(name)) in installed]
            kept = tuple(name for name in entry.skills if name not in gone)
            if gone and (kept or offer.has_only_skills):
                changes.append((entry, replace(entry, skills=kept) if kept else None))
                self.notes.append(skill_packages.dropped(package.pin.source, gone))
        if changes:
            manifest_edit.rewrite(self._place, self._plan, changes)
        return bool(changes)

    def _learn_from(self, chooser: Chooser) -> None:
        self.notes += chooser.notes
        self.marketplaces |= chooser.marketplaces


def _resolved(chooser: Chooser, item: Item, address: Address) -> Entry:
    with blaming(FILE_NAME, item.line):
        if isinstance(item.value, str):
            return chooser.named(address)
        # APM's `version` is the plugin's, and not the marketplace's.
        entry = chooser.named(replace(address, source=""))
        ref = checked_ref(address.source.removeprefix("#"))
        return replace(entry, ref=ref or entry.ref) if entry.git else entry
