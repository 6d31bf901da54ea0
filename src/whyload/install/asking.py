"""Carry out in apm.yml what the command line adds and removes."""

from collections.abc import Sequence

from msgspec.structs import replace

from whyload import paths
from whyload.edits import Plan
from whyload.errors import Refusal, all_of
from whyload.formats import yaml_nodes
from whyload.install import manifest_edit, removing
from whyload.install.browsing import Browser
from whyload.install.choosing import Chooser, Wish
from whyload.install.place import Place
from whyload.packages.addresses import Address
from whyload.packages.manifest import FILE_NAME, Entry, ListedEntry, blaming, listed_entries
from whyload.packages.remote import Progress
from whyload.packages.sources import checked_ref
from whyload.packages.store import Store
from whyload.placement.placing import editing
from whyload.tree import OverlayTree, Tree


class ManifestEditor:
    def __init__(self, place: Place, plan: Plan, store: Store, progress: Progress) -> None:
        self._place, self._plan, self._store, self._progress = place, plan, store, progress
        self.notes: list[str] = []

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
                manifest_edit.put(self._place, self._plan, replace(entry, is_dev=dev))
        self.notes += chooser.notes

    def remove(self, typed: Sequence[str], skills: Sequence[str]) -> None:
        for one in typed:
            with self._browser() as browser:
                removing.remove(browser, self._plan, one, skills)

    def settle_listed(self, *, frozen: bool) -> None:
        """Give each of APM's {name, marketplace} entries its repository, for every clone."""
        record = self._place.record(self._plan.overlay())
        text = record.text(record.manifest_path) or ""
        if not (listed := listed_entries(text)):
            return
        if frozen:
            hint = "run `whyload install` without --frozen, which writes its repository there"
            raise Refusal(f"{FILE_NAME}:{listed[0].line}: it names a marketplace's plugin", hint)
        for one in reversed(listed):
            text = yaml_nodes.remove(text, one.keys, one.index)
        rest = OverlayTree(self._plan.overlay(), {record.manifest_path: text.encode()})
        with self._browser(rest) as browser:
            entries = all_of(lambda one: self._settled(browser, one), listed)
        with editing(self._plan, paths.relative(record.manifest_path, self._plan.root)) as file:
            for one, entry in zip(listed, entries, strict=True):
                spelt = manifest_edit.spelt(entry)
                file.text = yaml_nodes.replace(file.text, one.keys, one.index, spelt)
                self.notes.append(f"{FILE_NAME} now has {one.name}@{one.marketplace} as {spelt}")

    def _settled(self, browser: Browser, listed: ListedEntry) -> Entry:
        with blaming(FILE_NAME, listed.line):
            address = Address(plugin=listed.name, marketplace=listed.marketplace)
            entry = Chooser(browser, Wish()).named(address)
            return (
                replace(entry, ref=checked_ref(listed.version) or entry.ref) if entry.git else entry
            )
