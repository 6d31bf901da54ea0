"""A project's manifest and lock as they stand, and whether they agree."""

from collections.abc import Iterator
from functools import cached_property

import msgspec
from msgspec.structs import replace

from whyload import paths
from whyload.config import Config
from whyload.errors import LimitError, WhyloadError
from whyload.formats.conflicts import find_conflicts
from whyload.packages import lock, manifest, skills_lock
from whyload.packages.lock import Lock, hash_of_value, parse_lock
from whyload.packages.manifest import Manifest, decoded, parse_manifest
from whyload.packages.package import PROJECT, Package, Pin, Site
from whyload.packages.sources import Source, host_of, repository_of
from whyload.tree import READ_LIMIT, Tree

APM_LOCKS = ("apm.lock.yaml", "apm.lock")


def project_folder(tree: Tree, cwd: str, root: str) -> str:
    """Find the nearest folder with a manifest, else with a skills-lock.json, else the root."""
    holders = (
        folder
        for names in ((manifest.FILE_NAME, lock.FILE_NAME), (skills_lock.FILE_NAME,))
        for folder in paths.upward(cwd, root)
        if any(tree.entry(paths.child(folder, name)) for name in names)
    )
    return next(holders, root)


class Record:
    def __init__(self, tree: Tree, site: Site, config: Config) -> None:
        self.tree, self._site, self.config = tree, site, config
        self.manifest_path = paths.child(site.project, manifest.FILE_NAME)
        self.lock_path = paths.child(site.project, lock.FILE_NAME)

    def text(self, path: str) -> str | None:
        try:
            if self.tree.entry(path) and self.tree.size(path) >= READ_LIMIT:
                message = f"{paths.name(path)} is over whyload's limit of {READ_LIMIT:,} bytes"
                raise LimitError(message, hint="restore it from git")
            return (
                decoded(self.tree.read(path), paths.name(path)) if self.tree.entry(path) else None
            )
        except OSError as error:
            raise WhyloadError(f"cannot read {paths.name(path)}: {error.strerror}") from error

    @cached_property
    def manifest(self) -> Manifest:
        text = self.text(self.manifest_path) or ""
        if conflicts := find_conflicts(text):
            hint = "run `whyload install` if both sides only added packages; else resolve it first"
            message = f"{manifest.FILE_NAME}:{conflicts[0].line}: it has merge conflict markers"
            raise WhyloadError(message, hint)
        return parse_manifest(text)

    @cached_property
    def lock(self) -> Lock | None:
        text = self.text(self.lock_path)
        return None if text is None else parse_lock(text)

    @cached_property
    def site(self) -> Site:
        """Return the site, with the repositories and default hosts that the lock records."""
        sources = lock.sources_in(self.tree.text(self.lock_path) or "")
        locked = frozenset(repository_of(url) for url, _ in sources)
        kept = sorted({host_of(url) for url, is_default in sources if is_default} - {""})
        return replace(self._site, hosts=replace(self._site.hosts, locked=locked, kept=tuple(kept)))

    def past_limits(self) -> Iterator[str]:
        """Yield an error for apm.yml and for the lock, if it is past one of whyload's limits."""
        for read in (lambda: self.manifest, lambda: self.lock):
            try:
                read()
            except WhyloadError as error:
                if isinstance(error.__cause__ or error, LimitError):
                    yield str(error)

    @cached_property
    def apm_lock_path(self) -> str | None:
        options = (paths.child(self.site.project, name) for name in APM_LOCKS)
        return next(filter(self.tree.is_file, options), None)

    @cached_property
    def project(self) -> Package:
        source = Source(PROJECT, None, self.site.project)
        return Package(Pin(source), self.tree, self.site, self.manifest)

    @cached_property
    def inputs(self) -> str:
        """Of what is asked for, and not of how it is laid out or commented."""
        entries = [replace(entry, index=0, line=None) for entry in self.manifest.entries]
        asked = [entries, self.manifest.targets, self.manifest.servers, self.config.override]
        return hash_of_value(_without_blanks(msgspec.to_builtins(asked)))


def _without_blanks(value: object) -> object:
    """Drop empty values, so that a key added in a later release outdates no lock."""
    if isinstance(value, dict):
        return {k: _without_blanks(v) for k, v in value.items() if v not in (None, "", False)}
    return [*map(_without_blanks, value)] if isinstance(value, list | tuple) else value
