"""Which plugins are active: those that the settings enable, and those in a skills folder."""

from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec.structs import replace

from whyload import paths
from whyload.formats.settings import Table, dig, parse_or_empty, strings, table_at
from whyload.harnesses.claude import plugin_schema
from whyload.harnesses.claude.config import Config, parse_settings
from whyload.harnesses.claude.folders import (
    PLUGIN_FOLDERS_VARIABLE,
    PLUGIN_SEEDS_VARIABLE,
)
from whyload.harnesses.claude.modes import Modes, Part
from whyload.harnesses.claude.plugin_layout import COMPONENTS, plugin_folders
from whyload.harnesses.claude.plugin_rivals import (
    IN_SKILLS_FOLDER,
    INLINE,
    with_needs_met,
    without_namesakes,
)
from whyload.mechanisms.locations import Spot
from whyload.mechanisms.plugins import (
    Choice,
    Marketplace,
    Plugin,
    PluginLayer,
    PluginPart,
    Plugins,
    State,
)
from whyload.mechanisms.plugins.marketplaces import marketplace_at
from whyload.mechanisms.settings import Layer
from whyload.model import Cause, Code, Item, Kind, Platform, Problem
from whyload.runs.run import Run

_NO_MARKETPLACES = (IN_SKILLS_FOLDER, INLINE, "@synced", "@builtin")
_MARKETPLACES = "known_marketplaces.json"
_INSTALLS = "installed_plugins.json"
_ACCEPT = "start claude in this folder, and accept the trust dialog"


class ClaudePlugins(Plugins):
    def __init__(self, run: Run) -> None:
        self.config = run.use(Config)
        super().__init__(run)

    def layers(
        self, part: PluginPart, read: Callable[[Spot], Layer | None] | None = None
    ) -> Iterator[PluginLayer]:
        """Of two plugins with one name the first counts. An entry's events replace its own."""
        firsts = {plugin.name: plugin for plugin in reversed(self.enabled)}
        for layer in super().layers(part, read):
            if part is PluginPart.HOOKS and firsts[layer.plugin.name] is not layer.plugin:
                continue
            if part is PluginPart.HOOKS and self._is_misshapen(layer):
                continue
            entry = layer.plugin.entry
            taken = table_at(entry.table, "hooks") if entry and entry.path != layer.path else {}
            own = table_at(layer.table, "hooks")
            kept = {event: groups for event, groups in own.items() if event not in taken}
            yield layer if kept == own else replace(layer, table=layer.table | {"hooks": kept})

    def _is_misshapen(self, layer: PluginLayer) -> bool:
        """Report events that are not one level below `hooks`, as a file and a manifest differ."""
        own = layer.table.get("hooks")
        if own is None and any(key[:1].isupper() for key in layer.table):
            reason, fix = "its events are not under `hooks`", 'wrap them in {"hooks": {...}}'
        elif dig(own, "hooks"):
            reason, fix = "its events are under `hooks` twice", "remove the inner `hooks`"
        else:
            return False
        cause = layer.cause("hooks", "hooks") if own else Cause(layer.path, 1)
        problem = Problem(Code.BAD_CONFIG, f"{reason}, so none runs", fix, (cause,), COMPONENTS)
        self.run.reject(Item(layer.path, Kind.HOOK), problem)
        return True

    def main_agent(self) -> tuple[Plugin, str, Cause] | None:
        """Return the agent that a plugin's settings choose. The last plugin wins."""
        chosen: dict[str, tuple[Plugin, str, Cause]] = {}
        for layer in self.layers(PluginPart.SETTINGS):
            for name in strings(layer.table.get("agent") or dig(layer.table, "settings", "agent")):
                chosen.setdefault(layer.plugin.key, (layer.plugin, name, layer.cause("agent")))
        return next(reversed(chosen.values()), None)

    def disabling(self, folder: str) -> Problem | None:
        """Say why the settings turn off the plugin in a skill's folder, and so that skill too."""
        disabled = (one for one in self.tried if one.state is State.DISABLED)
        return next((one.problem for one in disabled if one.folder == folder), None)

    # Marketplaces

    @cached_property
    def choices(self) -> dict[str, Choice]:
        """A key follows its marketplace's `renames`."""
        found: dict[str, Choice] = {}
        for key, choice in super().choices.items():
            name, _, market_name = key.partition("@")
            index = market.index if (market := self.marketplaces.get(market_name)) else None
            renames = dict(table_at(index.table, "renames")) if index else {}
            while market and name not in market.entries and isinstance(renames.get(name), str):
                name = renames.pop(name)
            found[f"{name}@{market_name}" if market else key] = choice
        return found

    def declared_marketplace(self, layer: Layer, name: str, table: Table) -> Marketplace:
        market = super().declared_marketplace(layer, name, table)
        causes = (layer.cause(self.declared.marketplaces_key, name),)
        if not market.is_local:
            return market
        if layer.in_project and not self._is_trusted:
            reason = "a project's marketplace counts only with a record of trust in ~/.claude.json"
            return replace(market, obstacle=Problem(Code.UNTRUSTED, reason, _ACCEPT, causes))
        if not paths.is_absolute(table["source"]["path"].replace("\\", "/")):
            reason = "its marketplace has a relative path, and so counts from the second launch on"
            problem = Problem(Code.NOT_INSTALLED, reason, "start claude here once", causes)
            return replace(market, obstacle=problem)
        return market

    def recorded_marketplaces(self) -> dict[str, Marketplace]:
        found = {}
        for name, record in self._state(_MARKETPLACES).items():
            is_local = dig(record, "source", "source") in ("directory", "file")
            if folder := self.folder_named(dig(record, "installLocation")):
                found[name] = marketplace_at(self.run.tree, self.declared, folder, is_local)
        return found

    def marketplace_sources(self) -> dict[str, Table]:
        records = self._state(_MARKETPLACES)
        return {
            name: table_at(records, name, "source") for name in records
        } | super().marketplace_sources()

    def installed_at(self, key: str) -> str:
        stores = self._folders_in(PLUGIN_SEEDS_VARIABLE)
        seeded = (copy for store in stores for copy in self.copies_of(key, store))
        return next(iter(self._records_for_here(key)), "") or next(seeded, "")

    def _records_for_here(self, key: str) -> dict[str, Table]:
        """Map each installed copy that this launch could use to its record. The first counts."""
        here = (None, *map(self.folder_named, (self.config.folders.project, self.run.env.cwd)))
        found: dict[str, Table] = {}
        for record in self._records(key):
            project = record.get("projectPath")
            is_for_here = (project and self.folder_named(project)) in here
            if is_for_here and (folder := self.folder_named(record.get("installPath"))):
                found.setdefault(folder, record)
        return found

    def resolve(self, key: str, found: Marketplace | None = None) -> Plugin | None:
        plugin = None if key.endswith(_NO_MARKETPLACES) else super().resolve(key, found)
        if plugin and plugin.state in (State.DISABLED, State.NOT_ENABLED):
            return self._with_unread_choice(plugin)
        records = self._records_for_here(key)
        if not plugin or plugin.problem or plugin.folder not in records:
            return plugin
        chosen = self._place_of(key, records.pop(plugin.folder))
        for folder, record in records.items():
            if record.get("projectPath"):
                self._report_outvoted(plugin, chosen, folder, self._place_of(key, record))
        return replace(plugin, record=chosen)

    def _with_unread_choice(self, plugin: Plugin) -> Plugin:
        """Add the settings above the launch folder that would have enabled the plugin."""
        run, top = self.run, self.declared.enabling_key
        for folder in paths.upward(run.env.cwd, run.env.root)[1:]:
            path = paths.child(folder, ".claude/settings.json")
            table = parse_or_empty(run.tree.text(path), parse_settings)
            is_read = any(layer.path == path for layer in self.config.layers)
            if plugin.problem and not is_read and dig(table, top, plugin.key) is True:
                reason = (
                    f"{plugin.problem.reason}; {run.show(path)} enables it, and a launch in "
                    f"{run.show(run.env.cwd)}/ does not read that file"
                )
                causes = (*plugin.problem.causes, run.place(path, top, plugin.key))
                return replace(
                    plugin, problem=replace(plugin.problem, reason=reason, causes=causes)
                )
        return plugin

    def _place_of(self, key: str, record: Table) -> Cause:
        return self.run.place(f"{self.store}/{_INSTALLS}", key, record["installPath"])

    def _report_outvoted(self, plugin: Plugin, chosen: Cause, folder: str, lost: Cause) -> None:
        """A worktree shares its main checkout's records, and a project those of the user."""
        show = self.run.show
        reason = (
            f"two install records of {plugin.key} hold here, and the first wins: "
            f"{show(plugin.folder)} is read, not {show(folder)}"
        )
        fix = f"update {plugin.key} in the checkout or scope of the first record too"
        problem = Problem(Code.SHADOWED, reason, fix, (chosen, lost), COMPONENTS)
        self.run.notice(lost.path, lost.line, problem)

    def can_use(self, market: Marketplace | None) -> bool:
        return bool(market and market.index and market.is_added and not market.obstacle)

    def unlisted_key(
        self, plugin: Plugin, market: Marketplace | None, choice: Choice, is_installed: bool
    ) -> Plugin | None:
        """An installed copy does not outlive its entry."""
        return super().unlisted_key(plugin, market, choice, is_installed=False)

    def absent(self, plugin: Plugin, market: Marketplace | None, choice: Choice) -> Plugin:
        records = [] if self.installed_at(plugin.key) else self._records(plugin.key)
        others = [path for record in records for path in strings(record.get("projectPath"))]
        fix = self.states.to_run(self.declared.install_command, plugin)
        causes = choice.cause, self.run.place(f"{self.store}/{_INSTALLS}", plugin.key)
        if records and len(others) == len(records):
            what = f"is enabled, and is installed only for {self.run.show(others[0])}"
        elif self.installed_at(plugin.key) and not (market and market.index):
            what, fix = "is installed, and its marketplace is missing", "add its marketplace again"
        else:
            return super().absent(plugin, market, choice)
        return self.states.put(plugin, State.ABSENT, Code.NOT_INSTALLED, what, fix, *causes)

    def judged(self, plugin: Plugin, market: Marketplace | None = None) -> Plugin:
        if not market or not market.index or not (entry := plugin.entry):
            return super().judged(plugin)
        states, source = self.states, entry.table.get("source")
        for file in (market.index, entry.checked(plugin_schema.ENTRY)):
            if file.flaw:
                return states.flawed(plugin, file)
        if market.is_local and plugin.key.partition("@")[2] in plugin_schema.RESERVED_NAMES.split():
            flaw, fix = (
                "its marketplace's name is reserved for Anthropic's",
                "rename the marketplace",
            )
            return states.invalid(plugin, flaw, fix, market.index.cause("name"))
        if isinstance(source, str) and not plugin_schema.is_source(source, market.plugin_root):
            flaw, fix = "its `source` does not start with ./", f'write "./{source}"'
            return states.invalid(plugin, flaw, fix, entry.cause("source"))
        if isinstance(source, str) and market.is_local and not plugin.folder:
            flaw, fix = (
                f"its `source`, {source}, is no folder",
                "give the path from the marketplace's root",
            )
            return states.invalid(plugin, flaw, fix, entry.cause("source"))
        names_parts = any(key in entry.table for key in plugin_schema.EXCLUSIVE_KEYS)
        if entry.table.get("strict") is False and names_parts and plugin.manifest:
            flaw = "its entry names parts and has `strict: false`, and it also has a manifest"
            causes = entry.cause("strict"), plugin.place
            return states.invalid(plugin, flaw, "remove `strict` from the entry", *causes)
        return super().judged(plugin)

    def settle(self, tried: list[Plugin]) -> list[Plugin]:
        if off := self.run.use(Modes).why_off(Part.PLUGINS):
            return [replace(plugin, state=State.DISABLED, problem=off) for plugin in tried]
        return with_needs_met(self.states, list(without_namesakes(self.states, tried)))

    # Plugins of no marketplace

    def unlisted(self) -> Iterator[Plugin]:
        for folder in self._folders_in(PLUGIN_FOLDERS_VARIABLE):
            plugin = self.read(paths.name(folder), folder)
            yield self.judged(replace(plugin, key=plugin.name + INLINE))
        personal = f"{self.config.folders.personal}/skills"
        for root in dict.fromkeys([personal, paths.child(self.run.env.cwd, ".claude/skills")]):
            for folder in plugin_folders(self.run, root):
                plugin = self._read_in_skills(folder)
                yield self._in_skills_folder(replace(plugin, is_shared=root != personal))
        for folder in self.config.folders.searched_for(".claude/skills")[1:]:
            for inner in plugin_folders(self.run, paths.child(folder, ".claude/skills")):
                plugin = self._read_in_skills(inner)
                what = "is in a skills folder above the launch folder, where no plugin is sought"
                fix = f"launch in {self.run.show(folder)}"
                yield self.states.put(
                    plugin, State.ELSEWHERE, Code.LAUNCH_FOLDER, what, fix, plugin.place
                )

    def _read_in_skills(self, folder: str) -> Plugin:
        plugin = self.read(paths.name(folder), folder)
        return replace(plugin, key=plugin.name + IN_SKILLS_FOLDER)

    def _in_skills_folder(self, plugin: Plugin) -> Plugin:
        states, choice = self.states, self.choices.get(plugin.key)
        if choice and not choice.is_on:
            return states.disabled(plugin, choice.cause)
        if (plugin := self.judged(plugin)).problem or not (manifest := plugin.manifest):
            return plugin
        if not choice and manifest.table.get("defaultEnabled") is False:
            what, cause = (
                "is not enabled, and has `defaultEnabled: false`",
                manifest.cause("defaultEnabled"),
            )
            fix = states.to_run(self.declared.enable_command, plugin)
            return states.put(plugin, State.NOT_ENABLED, Code.DISABLED, what, fix, cause)
        if plugin.is_shared and not self._is_trusted:
            what = "is the project's, and loads only with a record of trust in ~/.claude.json"
            record = filter(self.run.tree.is_file, [self.config.folders.state_file])
            causes = plugin.place, *map(Cause, record)
            return states.put(plugin, State.UNTRUSTED, Code.UNTRUSTED, what, _ACCEPT, *causes)
        return plugin

    @property
    def _is_trusted(self) -> bool:
        return self.config.project_state.get("hasTrustDialogAccepted") is True

    def _folders_in(self, variable: str) -> Iterator[str]:
        separator = ";" if self.run.env.platform is Platform.WINDOWS else ":"
        return filter(None, map(self.folder_named, self.config.variable(variable).split(separator)))

    def _records(self, key: str) -> list[Table]:
        value = dig(self._state(_INSTALLS), "plugins", key)
        return [one for one in (value if type(value) is list else [value]) if type(one) is dict]

    def _state(self, name: str) -> Table:
        return self.run.peek_settings(f"{self.store}/{name}", parse_settings)
