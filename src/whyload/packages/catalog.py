"""The plugins that a package's marketplace lists, and where each of them is."""

import re
from collections.abc import Iterator

from msgspec import Struct

from whyload import paths
from whyload.errors import WhyloadError
from whyload.formats.settings import Table, dig, strings
from whyload.harnesses import all_built_in
from whyload.mechanisms.plugins import Marketplace, PluginStore
from whyload.mechanisms.plugins.manifests import Manifest
from whyload.mechanisms.plugins.marketplaces import marketplace_at
from whyload.packages.manifest import Entry
from whyload.packages.package import Package
from whyload.packages.sources import GITHUB, checked_ref, git_source, is_local, repository_of
from whyload.tree import Tree
from whyload.wording import nearest, series

_FROM_GIT = ("github", "url", "git", "git-subdir", "gitlab")


class Listed(Struct, frozen=True):
    """A plugin in a marketplace's index. It has a `folder`, a `remote` or a `problem`."""

    name: str
    table: Table
    folder: str = ""  # in the marketplace's own tree
    remote: Entry | None = None
    problem: str = ""


def markets_at(tree: Tree, folder: str) -> Iterator[tuple[PluginStore, Marketplace]]:
    """Yield the folder's marketplace indexes, of which each harness may have its own."""
    for declared in (harness.plugins for harness in all_built_in()):
        if declared and (market := marketplace_at(tree, declared, folder, False)).index:
            yield declared, market


def names_at(tree: Tree, folder: str) -> set[str]:
    indexes = (market.index for _, market in markets_at(tree, folder))
    return {name for index in indexes if index for name in strings(index.table.get("name"))}


def entry_for(package: Package, plugin: str) -> tuple[Manifest | None, bool]:
    """Find the package's entry in a marketplace above it, and say if they share a folder."""
    top = package.bound if package.pin.source.url else None
    for folder in reversed(paths.upward(package.folder, top)):
        for declared, market in markets_at(package.tree, folder):
            entry = market.entries.get(plugin)
            source = market.source_of(entry, declared)
            if entry and source and package.tree.resolve(source) == package.folder:
                return entry, folder == package.folder
    return None, False


class Catalog:
    def __init__(self, package: Package) -> None:
        self._package = package
        self.plugins: dict[str, Listed] = {}
        self.flaws: list[str] = []  # of the indexes that could not be read
        for declared, market in () if package.file else markets_at(package.tree, package.folder):
            if (index := market.index) and index.flaw and not market.entries:
                self.flaws.append(f"{package.label(index.path)}: {index.flaw}")
            for name, entry in reversed(market.entries.items()):
                listed = self._listed(name, entry.table, market.source_of(entry, declared))
                if name not in self.plugins or self.plugins[name].problem:
                    self.plugins[name] = listed
        self.flaws = list(dict.fromkeys(self.flaws))

    def find(self, name: str) -> Listed | None:
        alike = (one for key, one in self.plugins.items() if key.casefold() == name.casefold())
        return self.plugins.get(name) or next(alike, None)

    def chosen(self, name: str) -> Listed:
        owner = self._package.id
        if (found := self.find(name)) and found.problem:
            hint = "choose another, or tell the marketplace's authors"
            raise WhyloadError(f"the plugin {name} of {owner} {found.problem}", hint)
        if found:
            return found
        if not self.plugins:
            hint = f"`whyload install {owner} --list` shows what it offers"
            raise WhyloadError(f"{owner} has no marketplace that lists plugins", hint, self.flaws)
        known = nearest(name, self.plugins, most=3) or self.plugins
        raise WhyloadError(f"{owner} has no plugin {name}", f"it has {series(known, most=12)}")

    def _listed(self, name: str, table: Table, folder: str) -> Listed:
        package, written = self._package, table.get("source")
        try:
            if remote := self._remote(written):
                return Listed(name, table, remote=remote)
        except WhyloadError as error:
            return Listed(name, table, problem=f"has a source that is refused: {error}")
        real = package.tree.resolve(folder) if folder else None
        if real and paths.is_within(real, package.bound) and package.tree.is_folder(real):
            return Listed(name, table, folder=real)
        kind, path = dig(written, "source"), dig(written, "path") or written
        if folder and not real:
            problem = f"is listed at {path}, which is not there"
        elif isinstance(kind, str) and kind != "local":
            problem = f"comes from {kind}, and whyload fetches only from git"
        elif isinstance(path, str):
            problem = f"is listed at {path!r}, which is no folder inside the marketplace"
        else:
            problem = "has no source"
        return Listed(name, table, problem=problem)

    def _remote(self, written: object) -> Entry | None:
        if isinstance(written, str) and re.match(r"[\w+]+::?/|[\w.-]+@[\w.-]+:", written):
            written = {"source": "url", "url": written}
        if not isinstance(written, dict) or written.get("url") == "./":
            return None
        if (written.get("source") or written.get("type")) not in _FROM_GIT:
            return None
        own, hosts = self._package.pin.source.url or "file://", self._package.site.hosts
        # The names in an enterprise's own marketplace are its own.
        host = hosts.default if repository_of(own).startswith(f"{hosts.default}/") else GITHUB
        entry = remote_entry(written, host)
        if (entry.git or "").startswith("file://") and not own.startswith("file://"):
            raise WhyloadError("a remote marketplace may not name this machine's files")
        return entry


def remote_entry(source: Table, host: str = GITHUB) -> Entry:
    """Read a `source` table, which names a repository as a URL or as owner/repo."""

    def text(*keys: str) -> str:
        return next((one.strip() for key in keys for one in strings(source.get(key))), "")

    written, _, fragment = text("repo", "url").partition("#")
    if is_local(written) and not paths.is_absolute(written):
        raise WhyloadError(f"{written!r} is no git address")
    if re.fullmatch(r"[\w-]+/[\w.-]+", written):
        written = f"https://{host}/{written.removesuffix('.git')}.git"
    found = git_source(written)
    found = found.at(f"{found.path}/{text('path', 'subdir')}".strip("/") or ".")
    ref = checked_ref(text("sha", "commit", "ref") or fragment)
    return Entry(git=found.url, path=found.path, ref=ref)
