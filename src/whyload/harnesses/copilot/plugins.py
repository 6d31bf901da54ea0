"""Plugins: those that the settings enable, and those that config.json records as installed."""

from collections.abc import Iterator
from functools import cached_property

from whyload import paths
from whyload.formats.settings import Table, dig, parse_json, parse_lenient_json
from whyload.harnesses.copilot.facts import FACTS
from whyload.mechanisms.locations import PERSONAL, Folders, Location
from whyload.mechanisms.plugins import Choice, PartPlace, Plugin, PluginPart, Plugins, PluginStore
from whyload.mechanisms.plugins.marketplaces import OWNED_INDEX
from whyload.mechanisms.settings import Layer

PARTS = FACTS.observed(
    "plugins",
    "A plugin adds skills, commands, subagents and hooks, but no instructions. Its manifest may be "
    "missing or broken, and each path in it replaces the usual one. Its marketplace entry names "
    "no parts.",
    *("installed-plugin", "plugin-manifests", "plugin-hooks"),
)
FACTS.observed(
    "plugins",
    "`enabledPlugins` counts in its own settings and in the project's .claude/settings.json. A "
    "plugin of a marketplace in a local folder is read in place, and any other needs a record in "
    "config.json. That record enables it only while the personal settings have no such key.",
    *("plugin-from-claude-settings", "plugin-project-marketplace", "plugin-index-without-owner"),
    *("plugin-records", "plugin-records-alone"),
)
NAMES = FACTS.observed(
    "plugins",
    "A plugin's agent is plugin:file. Its skill keeps its own name and yields to the user's, "
    "unless another plugin has one of that name: then both get their plugin's.",
    *("plugin-clashes", "plugin-order"),
)

_OWN = "com.github.copilot"  # its folder in a plugin of the Agent Plugins format
_FOLDERS = (".plugin/", "", ".github/plugin/", ".claude-plugin/")
STORE = PluginStore(
    fact=PARTS,
    store=Location(PERSONAL, "installed-plugins"),
    copies="MARKETPLACE/NAME",
    manifests=tuple(f"{folder}plugin.json" for folder in _FOLDERS),
    is_named_by_manifest=False,
    parts={
        PluginPart.SKILLS: PartPlace(("skills",), "skills"),
        PluginPart.AGENTS: PartPlace(("agents",), "agents"),
        PluginPart.COMMANDS: PartPlace(("commands",), "commands"),
        PluginPart.HOOKS: PartPlace(("hooks.json", "hooks/hooks.json"), "hooks"),
        PluginPart.SERVERS: PartPlace((".mcp.json", ".github/mcp.json"), "mcpServers"),
    },
    portable_parts={
        PluginPart.SKILLS: PartPlace(("skills",)),
        PluginPart.AGENTS: PartPlace((f"{_OWN}/agents",)),
        PluginPart.COMMANDS: PartPlace((f"{_OWN}/commands",)),
        PluginPart.HOOKS: PartPlace((f"{_OWN}/hooks/hooks.json",)),
        PluginPart.SERVERS: PartPlace(("mcp.json",)),
    },
    has_root_skill=True,
    enabling_key="enabledPlugins",
    indexes=tuple(
        f"{folder}marketplace.json" for folder in (".github/plugin/", *_FOLDERS[:2], _FOLDERS[3])
    ),
    index_shape=OWNED_INDEX,
    marketplaces_key="extraKnownMarketplaces",
    makers_marketplaces={"awesome-copilot": "github/awesome-copilot"},
    roots_every_source=True,
    reads_in_place=True,
    install_command="copilot plugin install KEY",
    enable_command="copilot plugin enable KEY",
    disable_command="copilot plugin disable KEY",
    adding_command="copilot plugin marketplace add PATH",
)
_RECORDS = "installedPlugins"


def is_direct(plugin: Plugin) -> bool:
    """Whether it was installed from a repository or a folder, with no marketplace."""
    return "@" not in plugin.key


class CopilotPlugins(Plugins):
    def settings_layers(self) -> list[Layer]:
        """Claude Code's project settings come between the personal ones and the project's own."""
        own, root = super().settings_layers(), self.run.use(Folders).root
        files = (paths.child(root, f".claude/settings{end}") for end in (".json", ".local.json"))
        borrowed = [
            Layer(path, table, self.run.tree.text(path) or "", in_project=True)
            for path in files
            if (table := self.run.peek_settings(path, parse_json))
        ]
        return sorted([*borrowed, *own], key=lambda layer: layer.in_project)

    @cached_property
    def choices(self) -> dict[str, Choice]:
        top, found = self.declared.enabling_key, dict[str, Choice]()
        if not any(top in one.table for one in self.settings_layers() if not one.in_project):
            for key, record in self._records.items():
                words = (_RECORDS, record["name"], "enabled")
                found[key] = Choice(record.get("enabled") is not False, self._config, words)
        found |= super().choices
        return {key: one for key, one in found.items() if "@" in key or key not in self._records}

    def installed_at(self, key: str) -> str:
        return self.folder_named(dig(self._records, key, "cache_path"))

    def unlisted(self) -> Iterator[Plugin]:
        """No setting turns off a plugin that was installed directly."""
        for key in (key for key in self._records if "@" not in key):
            if folder := self.installed_at(key):
                yield self.read(key, folder)

    @cached_property
    def _config(self) -> Layer:
        path = paths.child(self.run.use(Folders).personal, "config.json")
        table = self.run.peek_settings(path, parse_lenient_json)
        return Layer(path, table, self.run.tree.text(path) or "")

    @cached_property
    def _records(self) -> dict[str, Table]:
        listed = self._config.table.get(_RECORDS)
        return {
            f"{one['name']}@{one.get('marketplace') or ''}".removesuffix("@"): one
            for one in (listed if isinstance(listed, list) else [])
            if isinstance(dig(one, "name"), str)
        }
