"""The installed plugins that the settings enable."""

import re
from contextlib import suppress

from msgspec import Struct

from whyload import paths
from whyload.errors import ParseError
from whyload.formats.settings import Table, parse_json, strings, table_at
from whyload.harnesses.codex.config import Config
from whyload.harnesses.codex.facts import FACTS
from whyload.tree import Tree

PLUGINS = FACTS.observed(
    "skills",
    'A plugin in ~/.codex/plugins/cache that [plugins."NAME@MARKETPLACE"] enables adds its skills '
    "to the user's, and its hooks after the project's.",
    "installed-plugin",
)

_MANIFEST_FOLDERS = (".codex-plugin", ".claude-plugin", ".cursor-plugin")


class Plugin(Struct, frozen=True):
    folder: str
    manifest: Table

    def parts(self, key: str, default: str) -> list[str]:
        """Where the manifest says that its skills or hooks are."""
        written = [path for path in strings(self.manifest.get(key)) if path.startswith("./")]
        return [paths.join(self.folder, path) for path in written or [default]]


def enabled(config: Config) -> list[Plugin]:
    if config.get("features", "plugins") is False:
        return []
    tree, found = config.run.tree, []
    for key in sorted({key for layer in config.layers for key in table_at(layer.table, "plugins")}):
        name, _, marketplace = key.partition("@")
        cache = paths.join(config.home, f"plugins/cache/{marketplace}/{name}")
        version = max(tree.listing(cache), key=_recency, default=None)
        if version and config.get("plugins", key, "enabled") is not False:
            folder = paths.child(cache, version)
            if (manifest := manifest_in(tree, folder)) is not None:
                found.append(Plugin(folder, manifest))
    return found


def manifest_in(tree: Tree, folder: str) -> Table | None:
    for inner in (paths.child(folder, name) for name in _MANIFEST_FOLDERS):
        if tree.exists(inner) and (text := tree.text(f"{inner}/plugin.json")):
            with suppress(ParseError):
                return parse_json(text)
    return None


def _recency(version: str) -> tuple[bool, list[int]]:
    return version == "local", [int(number) for number in re.findall(r"[0-9]{1,9}", version)]
