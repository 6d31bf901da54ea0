"""Look into a source before it is a dependency, at the version that an install would take."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from msgspec.structs import replace

from whyload import paths
from whyload.errors import WhyloadError
from whyload.install.locking import held_by
from whyload.install.place import Place
from whyload.packages import lock as locks
from whyload.packages.addresses import Address, split_page
from whyload.packages.catalog import Listed
from whyload.packages.manifest import Entry, parse_entry
from whyload.packages.offer import Offer, Skill
from whyload.packages.package import Package, Pin
from whyload.packages.past import Past
from whyload.packages.record import Record
from whyload.packages.remote import Progress, Remote, no_progress
from whyload.packages.sources import GITHUB, checked_ref, is_local, is_short, local_source
from whyload.packages.store import Store


class NoVersion(WhyloadError):
    """No tag is in the range that was asked for."""


def from_project(place: Place, written: str) -> str:
    """A local path is typed from the current folder, and stored from the manifest's."""
    if not is_local(written) or written.startswith("~"):
        return written
    path, _, ref = paths.join(place.launch.env.cwd, written).partition("#")
    if ref or path.endswith(".git"):
        return f"file://{path}#{ref}".removesuffix("#")
    return local_source(path, place.folder, place.site.home).id


class Browser:
    def __init__(
        self, place: Place, record: Record, store: Store, progress: Progress = no_progress
    ) -> None:
        self.place, self.record = place, record
        self._offers: dict[tuple[Pin, str | None], Offer] = {}
        self.lock = record.lock or locks.EMPTY
        self._held = held_by(self.lock)
        self.unpinned: set[str] = set()  # the packages that are seen at their newest version
        self._remote = Remote(store, place.disk, record.site, self._held, progress)

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *_: object) -> None:
        self._remote.close()

    def entry(self, address: Address) -> Entry:
        """Return the entry for an address's whole source."""
        entry = parse_entry(from_project(self.place, address.source))
        entry = replace(entry, allow_insecure=address.source.startswith("http://"))
        dependency = self.record.project.dependency(entry)
        source = dependency.source
        self._remote.declare([dependency])
        if address.page:
            ref, path = split_page(address.page, self._remote.refs(source), source.id)
            return replace(entry, ref=checked_ref(ref), path=source.at(path or ".").path)
        # A colleague may lack GITHUB_HOST, so the host is written out.
        if is_short(entry.git or "") and not (source.url or "").startswith(f"https://{GITHUB}/"):
            return replace(entry, git=source.url, path=source.path)
        return entry

    def id_of(self, entry: Entry) -> str:
        return self.record.project.dependency(entry).source.id

    def has_ref(self, entry: Entry, name: str) -> bool:
        source = self.record.project.dependency(entry).source
        refs = self._remote.refs(source) if source.url else None
        return bool(refs and (name in refs.tags or name in refs.branches))

    def is_default_branch(self, entry: Entry, name: str) -> bool:
        """Say whether `name` is a branch at the same commit as the remote's HEAD."""
        refs = self._remote.refs(self.record.project.dependency(entry).source)
        return name in refs.branches and refs.branches[name] == refs.head

    def declared(self, entry: Entry) -> list[Entry]:
        """Return the entries that apm.yml has for the same package."""
        name = self.id_of(entry)
        return [one.entry for one in self.record.project.dependencies if one.source.id == name]

    def prefetch(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            with suppress(WhyloadError):  # `open` meets the same error
                self._remote.prefetch(self.record.project.dependency(self._as_declared(entry)))

    def open(self, entry: Entry) -> Package:
        dependency = self.record.project.dependency(self._as_declared(entry))
        if pin := next(self._remote.pins(dependency.source, [dependency.ref]), None):
            return self._remote.package(pin)
        message = f"no version of {dependency.source.id} suits {dependency.ref}"
        raise NoVersion(message, "widen the range")

    def trust(self, entry: Entry) -> None:
        """The user has chosen this source, so its host may be given their token."""
        self._remote.declare([self.record.project.dependency(entry)])

    def offer(self, entry: Entry) -> Offer:
        package = self.open(entry)
        key = package.pin, entry.alias
        if key not in self._offers:
            self._offers[key] = Offer(package, [entry], Past.of(package, self.lock))
        return self._offers[key]

    def unpin(self, names: Iterable[str]) -> None:
        """See these packages at the newest version that apm.yml allows, and not as locked."""
        for name in self._held.keys() & set(names):
            self._held[name] = replace(self._held[name], is_binding=False)
            self.unpinned.add(name)

    def offer_with(self, entry: Entry, has_it: Callable[[Offer], object]) -> Offer:
        """Open the locked version, or else the newest if only that has what the user names."""
        offer = self.offer(entry)
        name = offer.package.id
        if has_it(offer) or name not in self._held or name in self.unpinned:
            return offer
        locked = self._held[name]
        self.unpin([name])
        with suppress(WhyloadError):
            if has_it(newest := self.offer(entry)):
                return newest
        self._held[name] = locked
        self.unpinned.remove(name)
        return offer

    def skills_brought(self, entry: Entry) -> list[Skill]:
        """List the skills that an entry installs. One that cannot be opened brings none."""
        with suppress(WhyloadError):
            return self.offer(entry).skills_for(entry)
        return []

    def inside(self, entry: Entry, package: Package, folder: str) -> Entry:
        """Return the entry for a folder in the package that `entry` names."""
        source = package.pin.source
        if not source.url:
            return Entry(path=local_source(folder, self.place.folder, self.place.site.home).id)
        known = self._as_declared(entry)
        is_whole = self.record.project.dependency(replace(known, path="")).source.path == ""
        return Entry(
            git=known.git if is_whole else source.url,
            path=source.at(paths.relative(folder, package.bound)).path,
            ref=known.ref,
            allow_insecure=known.allow_insecure,
        )

    def of_plugin(self, entry: Entry, package: Package, listed: Listed) -> Entry:
        return listed.remote or self.inside(entry, package, listed.folder)

    def _as_declared(self, entry: Entry) -> Entry:
        """Fill in the ref and the protocol from apm.yml, where the user typed none."""
        if not (old := next(iter(self.declared(entry)), None)):
            return entry
        return replace(entry if entry.replaces_url_of(old) else old, ref=entry.ref or old.ref)
