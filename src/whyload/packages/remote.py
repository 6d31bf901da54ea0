"""The versions of each package that could meet its requirements, best first."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from msgspec import Struct

from whyload import paths
from whyload.errors import WhyloadError
from whyload.packages import versions
from whyload.packages.package import Dependency, Package, Pin, Site
from whyload.packages.sources import Source
from whyload.packages.store import ROOT, Once, Refs, Store, not_cached
from whyload.tree import Tree

MAX_PACKAGES = 2000
_PARALLEL_FETCHES = 8

Progress = Callable[[int, int], None]  # done, known; with none known, the line is to be cleared


def no_progress(_done: int, _known: int) -> None:
    """Stand in for a progress bar where none is shown."""


class Held(Struct, frozen=True):
    """What a lock says of a package: its pin, and the refs that led to it."""

    commit: str
    tag: str | None
    refs: frozenset[str]
    is_binding: bool = True  # False once the user asks for an update


class Remote:
    def __init__(
        self, store: Store, disk: Tree, site: Site, held: Mapping[str, Held], progress: Progress
    ) -> None:
        self._store, self._disk, self._site, self._held = store, disk, site, held
        self.is_offline = store.offline
        self._progress, self._once = progress, Once()
        self._pool = ThreadPoolExecutor(_PARALLEL_FETCHES)
        self._started: set[str] = set()
        self._finished: set[str] = set()
        self.moved: dict[str, str] = {}  # a package's locked tag now names this commit
        store.logins.before_prompt = lambda: progress(0, 0)

    def declare(self, dependencies: Sequence[Dependency]) -> None:
        """Take these as the project's own dependencies, whose hosts may be given a token."""
        self._store.logins.declare(one.source.url or "" for one in dependencies)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def package(self, pin: Pin) -> Package:
        def load() -> Package:
            if not (pin.source.url and pin.commit):
                return Package(pin, self._disk, self._site)
            tree = self._store.tree(pin.source.url, pin.commit)
            # One start of git reads the manifest and all that the digest covers, on this thread.
            tree.prefetch(tree.walk(paths.join(ROOT, pin.source.path), links=False))
            package = Package(pin, tree, self._site)
            _ = package.digest
            return package

        return self._once.get(pin, load)

    def prefetch(self, dependency: Dependency) -> None:
        """Fetch the likeliest version, and so on down, while the solver works in order."""
        name = dependency.source.id

        def fetch() -> None:
            # The solver meets the same error, if it matters.
            with suppress(WhyloadError, RuntimeError):
                pin = next(self.pins(dependency.source, [dependency.ref]), None)
                for inner in self.package(pin).dependencies if pin else ():
                    self.prefetch(inner)
                if pin and pin.tag and name in self._held:
                    self.refs(dependency.source)  # to notice a moved tag
            self._finished.add(name)
            if not self._store.logins.is_asking:
                self._progress(len(self._finished), len(self._started))

        if name not in self._started and len(self._started) < MAX_PACKAGES:
            self._started.add(name)
            self._pool.submit(fetch)

    def refs(self, source: Source) -> Refs:
        """Return the remote's refs, in which a locked tag keeps its locked commit."""
        refs, held = self._store.refs(source.url or ""), self._held.get(source.id)
        if held and held.tag and refs.tags.get(held.tag, held.commit) != held.commit:
            self.moved[source.id] = refs.tags[held.tag]
            return Refs(refs.head, refs.branches, {**refs.tags, held.tag: held.commit})
        return refs

    def pins(self, source: Source, wanted: Sequence[str]) -> Iterator[Pin]:
        """A pin that the lock holds comes first, and needs no network."""
        if not source.url:
            yield Pin(source)
            return
        held = self._held.get(source.id)
        if held and held.is_binding and (any(wanted) or "" in held.refs):
            pin = Pin(source, held.commit, held.tag)
            if all(self._is_known_to_suit(pin, ref) for ref in wanted):
                yield pin
        yield from (p for p in self._fresh(source, wanted) if all(self.suits(p, r) for r in wanted))

    def suits(self, pin: Pin, ref: str) -> bool:
        if self._is_known_to_suit(pin, ref):
            return True
        refs = self.refs(pin.source)
        if not _is_range(ref, refs):
            return self._literal(pin.source, ref).commit == pin.commit
        tags = (tag for tag, commit in refs.tags.items() if commit == pin.commit)
        return any(versions.satisfies(tag, pin.source.name, ref) for tag in tags)

    def _is_known_to_suit(self, pin: Pin, ref: str) -> bool:
        held = self._held.get(pin.source.id)
        if not ref or (held and held.is_binding and held.commit == pin.commit and ref in held.refs):
            return True
        if versions.is_range(ref):
            return versions.satisfies(pin.tag or "", pin.source.name, ref)
        return ref == pin.tag or (
            versions.is_commit(ref) and (pin.commit or "").startswith(ref.lower())
        )

    def _fresh(self, source: Source, wanted: Sequence[str]) -> Iterator[Pin]:
        if whole := [ref for ref in wanted if versions.is_commit(ref) and len(ref) >= 40]:
            yield Pin(source, whole[0].lower())
            return
        if release := self._first_release(source, wanted):
            yield release
            return
        refs = self.refs(source)
        if literals := sorted(ref for ref in wanted if ref and not _is_range(ref, refs)):
            yield self._literal(source, literals[0])
        elif any(wanted):
            tags = versions.newest_first(refs.tags, source.name)
            yield from (Pin(source, refs.tags[tag], tag) for tag in tags)
        elif refs.head:
            yield Pin(source, refs.head)
        elif self.is_offline:
            raise not_cached(f"the default branch of {source.id}")
        else:
            raise WhyloadError(f"{source.id} has no default branch", "name a ref after #")

    def _first_release(self, source: Source, wanted: Sequence[str]) -> Pin | None:
        """A new package that is asked for by a tag like v1.2.0 needs no listing."""
        releases = (ref for ref in wanted if versions.version_of(ref, source.name))
        tag = min((ref for ref in releases if not versions.is_range(ref)), default=None)
        if tag is None or source.id in self._held:
            return None
        commit = self._store.first_fetch(source.url or "", tag)
        return Pin(source, commit, tag) if commit else None

    def _literal(self, source: Source, ref: str) -> Pin:
        refs = self.refs(source)
        name = ref.removeprefix("refs/tags/").removeprefix("refs/heads/")
        if name in refs.tags and not ref.startswith("refs/heads/"):
            return Pin(source, refs.tags[name], name)
        if name in refs.branches or (name == "HEAD" and refs.head):
            return Pin(source, refs.branches.get(name, refs.head))
        if versions.is_commit(ref):
            full = ref if len(ref) >= 40 else self._store.full_name(source.url or "", ref.lower())
            return Pin(source, full.lower())
        if self.is_offline:
            raise not_cached(f"{source.id} at {ref}")
        known = [*versions.newest_first(refs.tags, source.name)[:5], *list(refs.branches)[:3]]
        raise WhyloadError(f"{source.id} has no tag or branch {ref}", f"it has {', '.join(known)}")


def _is_range(ref: str, refs: Refs) -> bool:
    return versions.is_range(ref, refs.tags.keys() | refs.branches.keys())
