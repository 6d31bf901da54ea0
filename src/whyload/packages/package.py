"""A package at one version, and the dependencies that its manifest declares."""

import hashlib
import posixpath
from functools import cached_property

from msgspec import Struct

from whyload import paths
from whyload.errors import WhyloadError, all_of
from whyload.packages import manifest as manifests
from whyload.packages.manifest import Entry, Manifest, blaming, decoded, parse_manifest
from whyload.packages.sources import NO_HOSTS, Hosts, Source, git_source, is_local, local_source
from whyload.packages.store import ROOT
from whyload.tree import READ_LIMIT, GitTree, Tree
from whyload.wording import nearest, series

PROJECT = "."  # the id of the project itself


class MissingPath(WhyloadError):
    """A dependency names a file or folder that is not there."""


class Pin(Struct, frozen=True):
    source: Source
    commit: str | None = None  # None on this disk
    tag: str | None = None

    @property
    def version(self) -> str:
        return self.tag or (self.commit or "")[:7]

    def __str__(self) -> str:
        return (
            "your project"
            if self.source.id == PROJECT
            else f"{self.source.id} {self.version}".strip()
        )


class Dependency(Struct, frozen=True):
    source: Source
    ref: str
    entry: Entry


class Site(Struct, frozen=True):
    """What local paths are taken from, and what the user has allowed."""

    project: str
    home: str
    allow_insecure: bool = False
    personal: bool = False  # files go to the home folder, and are used from any project
    hosts: Hosts = NO_HOSTS


class Package:
    def __init__(self, pin: Pin, tree: Tree, site: Site, manifest: Manifest | None = None) -> None:
        source = pin.source
        self.pin, self.id, self.tree, self.site = pin, source.id, tree, site
        located = paths.join(ROOT, source.path) if source.url else source.path
        resolved = tree.resolve(located)
        if resolved is None:
            message = f"{pin} has no such file or folder: {source.path}"
            raise MissingPath(message, _hint_for_missing(tree, located, source))
        self.file = resolved if tree.is_file(resolved) else None  # a package of one file
        self.folder = paths.parent(resolved) if self.file else resolved
        self.bound = ROOT if source.url else self.folder  # no link may lead further out
        self.manifest = manifest or self._own_manifest()

    def label(self, path: str) -> str:
        inner = paths.relative(path, self.folder)
        return inner if self.id == PROJECT else f"{self.id}: {inner}"

    def _own_manifest(self) -> Manifest:
        path = paths.child(self.folder, manifests.FILE_NAME)
        if self.file or not self.holds(path):
            return Manifest()
        label = self.label(path)
        return parse_manifest(decoded(self.read(path), label), label, with_dev=False)

    def holds(self, path: str) -> bool:
        """Whether `path` is a file that lies inside the package, links followed."""
        return self.tree.is_file(path) and paths.is_within(
            self.tree.resolve(path) or "", self.bound
        )

    def read(self, path: str) -> bytes:
        try:
            if self.tree.size(path) < READ_LIMIT:
                return self.tree.read(path)
        except OSError as error:
            raise WhyloadError(f"cannot read {self.label(path)}: {error.strerror}") from error
        message = f"{self.label(path)} is over whyload's limit of {READ_LIMIT:,} bytes"
        raise WhyloadError(message, "leave its skill out with skills: or an override")

    @cached_property
    def dependencies(self) -> list[Dependency]:
        def read(entry: Entry) -> Dependency:
            with blaming(self.manifest.label, entry.line):
                return self.dependency(entry)

        return all_of(read, self.manifest.entries)

    def dependency(self, entry: Entry) -> Dependency:
        own, site = self.pin.source, self.site
        if entry.git not in (None, "parent"):
            source = self._git_source(entry)
            return Dependency(source.at(posixpath.join(source.path, entry.path)), entry.ref, entry)
        if own.url:  # the same repository at the same commit, and never this machine's disk
            if entry.path.startswith("~") or paths.is_absolute(entry.path):
                raise WhyloadError(f"{entry.path} leaves its repository", "tell its authors")
            path = entry.path if entry.git else posixpath.join(own.path, entry.path)
            return Dependency(own.at(path), self.pin.commit or "", entry)
        if entry.git:
            raise WhyloadError(
                "git: parent works only in a package from git", "use a relative path"
            )
        written = entry.path.replace("\\", "/")
        path = (
            paths.join(site.home, written[2:])
            if written[:2] == "~/"
            else paths.join(self.folder, written)
        )
        return Dependency(local_source(path, site.project, site.home), "", entry)

    def _git_source(self, entry: Entry) -> Source:
        written, own = entry.git or "", self.pin.source.url or "file://"
        if is_local(written) and not self.pin.source.url:
            written = paths.join(self.folder, written)
        is_allowed = entry.allow_insecure and self.site.allow_insecure
        source = git_source(written, allow_insecure=is_allowed, hosts=self.site.hosts)
        if (source.url or "").startswith("file://") and not own.startswith("file://"):
            raise WhyloadError("a remote package may not depend on this machine's files")
        return source

    @cached_property
    def digest(self) -> str:
        """Of every file and link below a fetched package's folder. Part of the lock's format."""
        tree, total = self.tree, hashlib.sha256()
        assert isinstance(tree, GitTree)
        files = [self.file] if self.file else sorted(tree.walk(self.folder, links=False))
        tree.prefetch(files)
        for path in files:
            is_read = tree.is_link(path) or tree.raw_size(path) < READ_LIMIT
            content = tree.raw_bytes(path) if is_read else str(tree.raw_size(path)).encode()
            name = paths.relative(path, self.folder).encode(errors="surrogateescape")
            total.update(name + b"\0" + hashlib.sha256(content).digest())
        return f"sha256:{total.hexdigest()}"


def _hint_for_missing(tree: Tree, path: str, source: Source) -> str:
    files = tree.walk(ROOT, links=False) if source.url else ()
    namesakes = (up for up in map(paths.parent, files) if paths.name(up) == paths.name(path))
    if moved := next(namesakes, None):
        return f"it has {paths.relative(moved, ROOT)}; if that is the one, write that path"
    if near := nearest(paths.name(path), tree.listing(paths.parent(path)), most=3):
        return f"did you mean {series(near, 'or')}?"
    return "check the path and the ref" if source.url else "check the path"
