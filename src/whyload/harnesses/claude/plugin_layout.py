"""What a plugin holds, and where its parts may lie."""

from whyload import paths
from whyload.formats.frontmatter import BOM
from whyload.formats.settings import parse_json
from whyload.harnesses.claude import plugin_schema
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.folders import (
    PLUGIN_STORE_VARIABLE,
)
from whyload.mechanisms.locations import PERSONAL, Location, Spot
from whyload.mechanisms.plugins import (
    PartPlace,
    PluginPart,
    PluginStore,
    plugin_at,
)
from whyload.mechanisms.plugins.marketplaces import OWNED_INDEX
from whyload.model import Code, Problem
from whyload.runs.run import Run

COMPONENTS = FACTS.observed(
    "plugins",
    "An enabled plugin adds skills, commands and subagents as plugin:name, and hooks, but no "
    "instruction files or rules. A manifest's `skills` and `hooks` add to the usual paths, and its "
    "`commands` and `agents` replace them. A path may be one skill's own folder.",
    *("plugin-components", "plugin-skill-alias", "plugin-manifest-paths", "plugin-order"),
    *("plugin-root-skill", "plugin-manifest-names-skill-folder"),
    *("plugin-command-table", "plugin-namesakes", "plugin-main-agent-by-short-name"),
    *("plugin-preload-by-short-name", "plugin-cached-root-entry"),
)
FACTS.observed(
    "plugins",
    "A manifest that is not JSON, a path without ./, a folder under `agents` or a dependency that "
    "is not enabled voids the whole plugin. Most descriptive keys may hold anything.",
    *("plugin-manifest-values", "plugin-manifest-more-values", "plugin-index-without-owner"),
    "plugin-reserved-marketplace",
)
FACTS.observed(
    "plugins",
    "A marketplace entry adds parts, and its hooks replace the plugin's own for their event. At "
    "the marketplace's root its `skills` are the whole set. With `strict: false` it may name parts "
    "only if there is no manifest.",
    *("plugin-entry-layers", "plugin-entry-hooks", "plugin-marketplace-entry-skills"),
    "plugin-marketplace-entry-parts",
)
FACTS.observed(
    "plugins",
    "A plugin of a marketplace in a local folder is read in place. Any other needs its marketplace "
    "entry, and a record in installed_plugins.json for this project or a copy in a seed folder. "
    "A marketplace that only a project declares needs trust, and with a relative path one launch.",
    *("plugin-store", "plugin-folder-marketplace", "plugin-marketplace-only-declared"),
    *("plugin-marketplace-trusted", "plugin-marketplace-untrusted", "plugin-cache-dir"),
    *("plugin-seed-folder", "plugin-seed-registered"),
)
LINKS = FACTS.observed(
    "plugins",
    "A symlink may not lead out of a plugin's marketplace or its cached copy. Inside a folder of "
    "agents or commands, every symlink is skipped.",
    *("plugin-links", "plugin-links-in-cache"),
)
FACTS.observed(
    "plugins",
    "A folder with .claude-plugin/plugin.json in ~/.claude/skills, or with trust in the launch "
    "folder's .claude/skills, is the plugin NAME@skills-dir, and needs no install.",
    *("plugin-in-skills-folder", "plugin-in-skills-folder-trusted", "skill-folder-as-plugin"),
    "skills-dir-plugin",
)

MANIFEST = ".claude-plugin/plugin.json"
STORE = PluginStore(
    fact=COMPONENTS,
    store=Location(PERSONAL, "plugins", variable=PLUGIN_STORE_VARIABLE),
    copies="cache/MARKETPLACE/NAME/VERSION",
    manifests=(MANIFEST,),
    parse=lambda text: parse_json(text.removeprefix(BOM)),
    shape=plugin_schema.MANIFEST,
    parts={
        PluginPart.SKILLS: PartPlace(("skills",), "skills", adds=True),
        PluginPart.AGENTS: PartPlace(("agents",), "agents"),
        PluginPart.COMMANDS: PartPlace(("commands",), "commands"),
        PluginPart.HOOKS: PartPlace(("hooks/hooks.json",), "hooks", adds=True),
        PluginPart.SERVERS: PartPlace((".mcp.json",), "mcpServers", adds=True),
        PluginPart.STYLES: PartPlace(("output-styles",), "outputStyles"),
        PluginPart.SETTINGS: PartPlace(("settings.json",), "settings", adds=True),
    },
    path_form=r"\.(?!.*\.(mcpb|dxt)$)(/.*)?",  # a bundle of servers is a zip file
    has_root_skill=True,
    server_prefix="plugin:NAME:",
    enabling_key="enabledPlugins",
    indexes=(".claude-plugin/marketplace.json",),
    index_shape=OWNED_INDEX,
    marketplaces_key="extraKnownMarketplaces",
    makers_marketplaces={"claude-plugins-official": "anthropics/claude-plugins-official"},
    entries_name_parts=True,
    reads_in_place=True,
    install_command="claude plugin install KEY",
    enable_command="claude plugin enable KEY",
    disable_command="claude plugin disable KEY",
    adding_command="claude plugin marketplace add PATH",
)


def plugin_folders(run: Run, skills: str) -> list[str]:
    """List the folders in a skills folder that are plugins."""

    def look() -> list[str]:
        folders = (paths.child(skills, name) for name in sorted(run.tree.listing(skills)))
        return [folder for folder in folders if run.tree.is_file(f"{folder}/{MANIFEST}")]

    return run.tree.remember((plugin_folders, skills), look)


def why_link_refused(run: Run, root: Spot, path: str) -> Problem | None:
    """Say why a skill, an agent or a command of a plugin is skipped for a symlink on its way."""
    if not (plugin := plugin_at(root)):
        return None
    tree, is_skill = run.tree, root.location.path == PluginPart.SKILLS
    if not is_skill and any(map(tree.is_link, paths.upward(path, root.path)[:-1])):
        reason = f"symlinks among a plugin's {root.location.path} are skipped"
        return Problem(
            Code.LINK_REFUSED, reason, "copy the file, or name it in the manifest", (), LINKS
        )
    if not plugin.entry:
        return None
    market = paths.parent(paths.parent(plugin.entry.path))
    bound = market if paths.is_within(plugin.folder, market) else plugin.folder
    if not (real := tree.resolve(path)) or paths.is_within(real, tree.resolve(bound) or bound):
        return None
    reason = f"a plugin's symlink may not lead out of {run.show(bound)}"
    return Problem(Code.LINK_REFUSED, reason, "copy it into the plugin", (), LINKS)
