"""The installed plugins that the settings enable."""

import re

from whyload import paths
from whyload.formats.settings import Table, parse_json, strings
from whyload.formats.shapes import STRING, STRINGS, shape, table
from whyload.harnesses.codex.facts import FACTS
from whyload.mechanisms.locations import PERSONAL, Location
from whyload.mechanisms.plugins import (
    Marketplace,
    PartPlace,
    Plugin,
    PluginPart,
    Plugins,
    PluginStore,
)
from whyload.mechanisms.plugins.manifests import PORTABLE_MANIFEST, first_in, manifest_in
from whyload.mechanisms.settings import Layer
from whyload.mechanisms.switches import OffIfFalse
from whyload.tree import Tree

INSTALLED = FACTS.observed(
    "plugins",
    'A plugin in ~/.codex/plugins/cache that [plugins."NAME@MARKETPLACE"] enables adds its skills '
    "to the user's, and its hooks after the project's. It needs a valid manifest, whose `skills` "
    "and `hooks` replace the usual paths. One in the Agent Plugins format gives only the skills "
    "directly in skills/.",
    *("installed-plugin", "plugin-manifests", "plugin-root-manifest", "plugin-versions"),
)

FACTS.observed(
    "plugins",
    "A plugin's commands count only as the skills that its install makes of some of them.",
    "plugin-migrated-commands",
)

_FROM_COMMANDS = ".codex-plugin/migrated-command-skills"
_VENDORS = ("codex", "claude", "cursor")
_TEXT = shape("a string", lambda value: isinstance(value, str | None))
STORE = PluginStore(
    fact=INSTALLED,
    store=Location(PERSONAL, "plugins"),
    copies="cache/MARKETPLACE/NAME/VERSION",
    manifests=tuple(f".{vendor}-plugin/plugin.json" for vendor in _VENDORS),
    shape=table(
        {"name": STRING, "keywords": STRINGS, "version": _TEXT, "description": _TEXT, "apps": _TEXT}
    ),
    needs_manifest=True,
    parts={
        PluginPart.SKILLS: PartPlace(("skills",), "skills", also=(_FROM_COMMANDS,)),
        PluginPart.HOOKS: PartPlace(("hooks/hooks.json",), "hooks", is_wrapped=True),
        PluginPart.SERVERS: PartPlace((".mcp.json",), "mcpServers"),
    },
    portable_parts={
        PluginPart.SKILLS: PartPlace(("skills",)),
        PluginPart.SERVERS: PartPlace(("mcp.json",)),
    },
    path_form=r"\./.+",
    keeps_usual_path=True,
    enabling_key="plugins",
    enabling_field="enabled",
    switches=(OffIfFalse("features.plugins", INSTALLED),),
    indexes=(".agents/plugins/marketplace.json", ".claude-plugin/marketplace.json"),
    marketplaces_key="marketplaces",
    makers_marketplaces={"openai-curated": "openai/plugins"},
    install_command="codex plugin add KEY",
    adding_command="codex plugin marketplace add PATH",
)
_SIGNS = (*(f".{vendor}-plugin" for vendor in _VENDORS), PORTABLE_MANIFEST)


class CodexPlugins(Plugins):
    def declared_marketplace(self, layer: Layer, name: str, table: Table) -> Marketplace:
        is_folder = table.get("source_type") == "local"
        return self.local_marketplace(table.get("source")) if is_folder else Marketplace()

    def installed_at(self, key: str) -> str:
        return max(self.copies_of(key), key=_recency, default="")

    def settle(self, tried: list[Plugin]) -> list[Plugin]:
        return sorted(tried, key=lambda plugin: plugin.key)


def prefix_in(tree: Tree, folder: str) -> str | None:
    """Return the name that the first sound manifest in `folder` puts before skills."""
    if not any(tree.exists(paths.child(folder, name)) for name in _SIGNS):
        return None
    others = (first_in(tree, folder, [name], parse_json) for name in STORE.manifests)
    for manifest in filter(None, [manifest_in(tree, STORE, folder), *others]):
        if not manifest.flaw:
            names = (name for name in strings(manifest.table.get("name")) if name.strip())
            return next(names, paths.name(folder))
    return None


def _recency(folder: str) -> tuple[bool, list[int], bool, str]:
    """Versions compare as numbers, with a release after its previews, and hashes as text."""
    version = paths.name(folder)
    found = re.fullmatch(r"([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})([-+].*)?", version)
    numbers = [int(number) for number in found.groups()[:3]] if found else []
    return version == "local", numbers, "-" not in version, version
