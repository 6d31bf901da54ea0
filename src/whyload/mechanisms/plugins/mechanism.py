"""Which plugins a launch takes parts from, and the state of each of the others."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from whyload import paths
from whyload.formats.settings import Table, dig, strings, table_at
from whyload.mechanisms import locations
from whyload.mechanisms.base import Mechanism
from whyload.mechanisms.locations import Anchor, Folders, Location, Spot
from whyload.mechanisms.plugins.declaration import PluginPart
from whyload.mechanisms.plugins.manifests import manifest_in
from whyload.mechanisms.plugins.marketplaces import Marketplace, marketplace_at
from whyload.mechanisms.plugins.parts import Parts, PluginLayer
from whyload.mechanisms.plugins.states import Choice, Plugin, State, States, also_flawed
from whyload.mechanisms.settings import Layer, Settings
from whyload.mechanisms.state_files import stated_path
from whyload.mechanisms.switches import switched_off
from whyload.model import ActivePlugin, Cause, Code, Item, Kind, Problem
from whyload.runs.run import Run


class Plugins(Mechanism):
    """Each step from a key in the settings to a folder is a method, which a quirk may override."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.tried: list[Plugin] = []  # those that the launch tries to load
        if declared := self.harness.plugins:
            self.declared, self.states = declared, States(run, declared)
            self.store = next(locations.spots(run, [declared.store])).path
            chosen = [self.resolve(key) for key, one in self.choices.items() if one.is_on]
            self.tried = self.settle([*filter(None, chosen), *self.unlisted()])
        self.enabled = [plugin for plugin in self.tried if plugin.state is State.ACTIVE]
        for plugin in self.tried:
            if plugin.problem:
                self._report_failed(plugin, plugin.problem)
            else:
                self._report_active(plugin)

    # What the other mechanisms ask

    def parts(self, plugin: Plugin) -> Parts:
        return Parts(self.run.tree, self.declared, plugin)

    def spots(self, location: Location) -> Iterator[Spot]:
        return (spot for plugin in self.enabled for spot in self.parts(plugin).spots(location))

    def layers(
        self, part: PluginPart, read: Callable[[Spot], Layer | None] | None = None
    ) -> Iterator[PluginLayer]:
        """Yield each plugin's tables of hooks, servers or settings: its files, then inline ones."""
        for plugin in self.enabled:
            parts = self.parts(plugin)
            for file in filter(None, map(read or self._read, parts.spots(in_plugins(part)))):
                yield PluginLayer(file.path, file.table, file.text, plugin=plugin)
            yield from parts.inline(part)

    def server_layers(self, key: str) -> Iterator[PluginLayer]:
        """Yield the plugins' servers under the harness's own `key`, which their files may lack."""
        for layer in self.layers(PluginPart.SERVERS):
            written = table_at(layer.table.get("mcpServers", layer.table))
            servers = {name: one for name, one in written.items() if isinstance(one, dict)}
            yield replace(layer, table={key: servers}, in_project=layer.plugin.is_shared)

    # The settings

    def settings_layers(self) -> list[Layer]:
        return self.run.use(Settings).layers

    @cached_property
    def choices(self) -> dict[str, Choice]:
        """What the strongest settings file says of each key."""
        found: dict[str, Choice] = {}
        top, field = self.declared.enabling_key, self.declared.enabling_field
        for layer in self.settings_layers() if top else ():
            for key, value in table_at(layer.table, top).items():
                written = dig(value, field) if field else value
                if written is not None or key not in found:
                    found[key] = Choice(written in (True, None), layer, (top, key))
        return found

    @cached_property
    def marketplaces(self) -> dict[str, Marketplace]:
        top = self.declared.marketplaces_key
        return {
            name: self.declared_marketplace(layer, name, table_at(table))
            for layer in (self.settings_layers() if top else ())
            for name, table in table_at(layer.table, top).items()
        } | self.recorded_marketplaces()

    def marketplace_sources(self) -> dict[str, Table]:
        """Say where each known marketplace comes from: a `repo` or a `url`, or else a `path`."""
        top, found = self.declared.marketplaces_key, {}
        for layer in self.settings_layers() if top else ():
            for name, table in table_at(layer.table, top).items():
                source = dig(table, "source")
                found[name] = (
                    table | {"url": source} if isinstance(source, str) else table_at(source)
                )
        return found

    def declared_marketplace(self, layer: Layer, name: str, table: Table) -> Marketplace:
        is_folder = dig(table, "source", "source") == "directory"
        return self.local_marketplace(dig(table, "source", "path")) if is_folder else Marketplace()

    def recorded_marketplaces(self) -> dict[str, Marketplace]:
        """Return those that the harness knows of without the settings."""
        return {}

    def local_marketplace(self, written: object) -> Marketplace:
        if not (folder := self.folder_named(written)):
            return Marketplace()
        return marketplace_at(self.run.tree, self.declared, folder, is_local=True)

    def folder_named(self, written: object) -> str:
        """Return the folder that a state file or a setting gives, or nothing if it is not there."""
        if not isinstance(written, str) or not written or "\0" in written:
            return ""
        folder = paths.join(self.run.use(Folders).root, stated_path(self.run.env, written))
        return self.run.tree.spelled(folder) if self.run.tree.is_folder(folder) else ""

    # The store

    def installed_at(self, key: str) -> str:
        """Return the folder of the installed copy that a launch would read, or nothing."""
        return next(iter(self.copies_of(key)), "")

    def copies_of(self, key: str, store: str | None = None) -> list[str]:
        name, _, market = key.partition("@")
        words = {"NAME": name, "MARKETPLACE": market}
        if not all(words.values()) or {"/", "\0"} & set(key) or ".." in words.values():
            return []
        folders = [store or self.store]
        for word in self.declared.copies.split("/"):
            folders = [
                paths.child(folder, inner)
                for folder in folders
                for inner in (
                    self.run.tree.listing(folder) if word == "VERSION" else [words.get(word, word)]
                )
            ]
        return sorted(filter(self.run.tree.is_folder, folders))

    def unlisted(self) -> Iterable[Plugin]:
        """Yield the plugins that need no key in the settings, each in its state."""
        return ()

    # From a key to a state

    def resolve(self, key: str, found: Marketplace | None = None) -> Plugin | None:
        """Give a key its state. `found` stands in for a marketplace that has not been added."""
        market = self.marketplaces.get(key.partition("@")[2])
        market = market if market and (market.index or not found) else found
        choice, states = self.choices.get(key), self.states
        plugin, is_installed = self._locate(key, market)
        if off := switched_off(self.run, self.declared.switches, key):
            return replace(plugin, state=State.DISABLED, problem=off)
        if not choice:
            flaw = self.judged(plugin, market).problem
            if is_installed:
                return also_flawed(states.not_enabled(plugin, self._enabling_places()), flaw)
            return also_flawed(states.published(plugin, market), flaw)
        if not choice.is_on:
            return states.disabled(plugin, choice.cause)
        if failed := self.unlisted_key(plugin, market, choice, is_installed):
            return failed
        plugin = self.judged(replace(plugin, is_shared=choice.layer.in_project), market)
        is_in_place = market and self._reads_in_place(market) and plugin.folder
        if plugin.problem or is_in_place or (is_installed and self.can_use(market)):
            return plugin
        return self.absent(plugin, market, choice)

    def can_use(self, market: Marketplace | None) -> bool:
        """Say whether an installed plugin of this marketplace loads."""
        return True

    def absent(self, plugin: Plugin, market: Marketplace | None, choice: Choice) -> Plugin:
        return self.states.absent(plugin, market, choice.cause)

    def unlisted_key(
        self, plugin: Plugin, market: Marketplace | None, choice: Choice, is_installed: bool
    ) -> Plugin | None:
        """Return the plugin in its state if no marketplace has its key."""
        name, _, market_name = plugin.key.partition("@")
        if is_installed or plugin.entry:
            return None
        keys = [
            key
            for owner, one in self.marketplaces.items()
            for key in (f"{entry}@{owner}" for entry in one.entries)
            if key not in self.choices
        ]
        if not market_name:
            return self.states.unknown(plugin, "a key is NAME@MARKETPLACE", keys, choice.cause)
        if market and (index := market.index):
            if index.flaw:
                return self.states.flawed(plugin, index)
            why = f"{self.run.show(index.path)} lists no {name}"
            return self.states.unknown(plugin, why, keys, choice.cause, Cause(index.path))
        if not market and any(key.partition("@")[0] == name for key in keys):
            why = f"no marketplace is named {market_name}"
            return self.states.unknown(plugin, why, keys, choice.cause)
        return None

    def read(self, key: str, folder: str, market: Marketplace | None = None) -> Plugin:
        """Describe the plugin in `folder`, whatever its state."""
        declared, name = self.declared, key.partition("@")[0]
        manifest = manifest_in(self.run.tree, declared, folder) if folder else None
        entry = market.entries.get(name) if market else None
        own = strings(manifest.table.get("name")) if manifest else []
        return Plugin(
            key=key,
            name=own[0] if own and declared.is_named_by_manifest else name,
            folder=folder,
            manifest=manifest,
            entry=entry,
            is_marketplace_root=bool(market and market.source_of(entry, declared) == market.folder),
        )

    def judged(self, plugin: Plugin, market: Marketplace | None = None) -> Plugin:
        """Mark the plugin as invalid if its manifest is, or the marketplace that it comes from."""
        declared, manifest = self.declared, plugin.manifest
        if manifest and declared.shape and (manifest := manifest.checked(declared.shape)).flaw:
            return self.states.flawed(plugin, manifest)
        if market and market.index and market.index.flaw and not self.installed_at(plugin.key):
            return self.states.flawed(plugin, market.index)
        if plugin.folder and declared.needs_manifest and not manifest:
            usual = paths.child(plugin.folder, declared.manifests[0])
            fix = f"add {self.run.show(usual)}"
            return self.states.invalid(plugin, "it has no manifest", fix, Cause(usual))
        return plugin

    def settle(self, tried: list[Plugin]) -> list[Plugin]:
        """Order the plugins, and fail those that depend on others."""
        return tried

    def _locate(self, key: str, market: Marketplace | None) -> tuple[Plugin, bool]:
        """Read the copy that counts, or else the source. Also say whether one is installed."""
        entry = market.entries.get(key.partition("@")[0]) if market else None
        source = self.folder_named(market.source_of(entry, self.declared)) if market else ""
        installed = self.installed_at(key)
        is_in_place = market and source and self._reads_in_place(market)
        return self.read(key, source if is_in_place else installed or source, market), bool(
            installed
        )

    def _reads_in_place(self, market: Marketplace) -> bool:
        is_usable = market.is_local and market.is_added and not market.obstacle
        return self.declared.reads_in_place and is_usable

    def _enabling_places(self) -> list[Cause]:
        top = self.declared.enabling_key
        return [layer.cause(top) for layer in self.settings_layers() if top in layer.table]

    def _read(self, spot: Spot) -> Layer | None:
        table = self.run.read_settings(spot.path, self.declared.parse, self.declared.fact)
        return (
            None if table is None else Layer(spot.path, table, self.run.tree.text(spot.path) or "")
        )

    def _report_active(self, plugin: Plugin) -> None:
        run, parts, fact = self.run, self.parts(plugin), self.declared.fact
        run.plugins.append(ActivePlugin(plugin.key, plugin.folder, (*parts.covered(),)))
        for layer, what in ((plugin.manifest, "manifest"), (plugin.entry, "marketplace")):
            if layer:
                run.accept(
                    Item(layer.path, Kind.SETTINGS), f"read as the {what} of {plugin.key}", fact
                )
        for path, cause in parts.missing():
            reason = f"it names {run.show(path)} as a part of {plugin.key}, and nothing is there"
            problem = Problem(
                Code.UNKNOWN_KEY, reason, "correct or remove that path", (cause,), fact
            )
            run.notice(cause.path, cause.line, problem)

    def _report_failed(self, plugin: Plugin, problem: Problem) -> None:
        run = self.run
        if plugin.state in (State.ABSENT, State.INVALID, State.UNKNOWN):
            code = Code.UNCOUNTED if plugin.state is State.ABSENT else problem.code
            run.notice(problem.causes[0].path, problem.causes[0].line, replace(problem, code=code))
        # The launches that are tried in other folders ask for a few kinds, and need none of this.
        if len(run.kinds) == len(Kind) and paths.is_within(plugin.folder, run.env.root):
            for item in self.parts(plugin).items():
                run.reject(item, problem)


PLUGINS = Anchor(
    "plugins",
    lambda run: [plugin.folder for plugin in run.use(Plugins).enabled],
    spots=lambda run, location: run.use(Plugins).spots(location),
)


def in_plugins(part: PluginPart) -> Location:
    """Stand for wherever each enabled plugin keeps that part."""
    return Location(PLUGINS, part.value)
