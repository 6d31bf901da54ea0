"""Where the enabled plugins are."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from whyload import paths
from whyload.formats.settings import Table, dig, strings, table_at
from whyload.harnesses.claude.config import Config, quiet_json
from whyload.harnesses.claude.facts import FACTS

PLUGINS = FACTS.observed(
    "skills",
    "An enabled plugin adds skills, commands and agents as plugin:name, and hooks, but no "
    "instruction files or rules.",
    "plugin-components",
    "plugin-skill-alias",
)


class Plugin(Struct, frozen=True):
    name: str
    folder: str
    manifest: Table

    @property
    def manifest_path(self) -> str:
        return f"{self.folder}/.claude-plugin/plugin.json"

    def places(self, key: str) -> list[str]:
        """The files and folders of one kind. Only for skills does the manifest add to the usual."""
        named = [paths.join(self.folder, path) for path in strings(self.manifest.get(key))]
        usual = [] if named and key != "skills" else [f"{self.folder}/{key}"]
        return list(dict.fromkeys(usual + named))


def enabled_plugins(config: Config) -> Iterator[Plugin]:
    keys = (key for layer in config.layers for key in table_at(layer.table, "enabledPlugins"))
    for key in dict.fromkeys(keys):
        if config.get("enabledPlugins", key) and (folder := _folder(config, key)):
            manifest = quiet_json(config.run, f"{folder}/.claude-plugin/plugin.json")
            name = next(iter(strings(manifest.get("name"))), key.partition("@")[0])
            yield Plugin(name, folder, manifest)


def _folder(config: Config, key: str) -> str | None:
    run, store = config.run, f"{config.personal}/plugins"
    name, _, market = key.partition("@")
    folders = []
    installs = dig(quiet_json(run, f"{store}/installed_plugins.json"), "plugins", key)
    for install in _tables(installs):
        if install.get("projectPath") in (None, config.project, run.env.cwd):
            folders += strings(install.get("installPath"))
    known = quiet_json(run, f"{store}/known_marketplaces.json")
    for location in strings(dig(known, market, "installLocation")):
        index = quiet_json(
            run, paths.join(run.env.cwd, f"{location}/.claude-plugin/marketplace.json")
        )
        for entry in _tables(index.get("plugins")):
            if entry.get("name") == name:
                folders += [f"{location}/{source}" for source in strings(entry.get("source"))]
    return next(filter(run.tree.is_folder, (paths.join(run.env.cwd, f) for f in folders)), None)


def _tables(value: Any) -> list[Table]:
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict)]
