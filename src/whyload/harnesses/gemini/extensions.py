"""Extensions: folders in ~/.gemini/extensions that bring context, skills, agents and more."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.formats.settings import Table, dig, parse_json, strings
from whyload.formats.shapes import shape, table
from whyload.harnesses.gemini.facts import FACTS
from whyload.mechanisms.locations import PERSONAL, Location
from whyload.mechanisms.plugins import PartPlace, Plugin, PluginPart, Plugins, PluginStore, State
from whyload.model import Cause
from whyload.runs.run import StartFailure

EXTENSIONS = FACTS.observed(
    "plugins",
    "Each extension in ~/.gemini/extensions adds its context file, before the project's, and its "
    "skills and subagents. It needs a manifest with a name and a version, and "
    "extension-enablement.json can turn it off for a folder.",
    *("private-memory-and-extension", "extension-states"),
)

MANIFEST = "gemini-extension.json"
_SWITCHES = "extension-enablement.json"
_NAME = shape(
    "a name of letters, digits and -",
    lambda value: isinstance(value, str) and re.fullmatch(r"[A-Za-z0-9-]+", value),
)

STORE = PluginStore(
    fact=EXTENSIONS,
    noun="extension",
    store=Location(PERSONAL, "extensions"),
    copies="NAME",
    manifests=(MANIFEST,),
    shape=table({"name": _NAME, "version": shape("given", bool)}, required=("name", "version")),
    needs_manifest=True,
    parts={
        PluginPart.CONTEXT: PartPlace(("GEMINI.md",), "contextFileName"),
        PluginPart.SKILLS: PartPlace(("skills",)),
        PluginPart.AGENTS: PartPlace(("agents",)),
        PluginPart.COMMANDS: PartPlace(("commands",)),
        PluginPart.HOOKS: PartPlace(("hooks/hooks.json",)),
        PluginPart.SERVERS: PartPlace((), "mcpServers"),
    },
    keeps_usual_path=True,
    install_command="gemini extensions install PATH",
    enable_command="gemini extensions enable KEY",
    disable_command="gemini extensions disable KEY",
    adding_command="gemini extensions link PATH",
)


class Extensions(Plugins):
    def unlisted(self) -> Iterator[Plugin]:
        tree = self.run.tree
        for name in sorted(tree.listing(self.store)):
            if tree.is_folder(folder := paths.child(self.store, name)):
                installed = self._table(folder, ".gemini-extension-install.json")
                if installed.get("type") == "link":
                    folder = self.folder_named(installed.get("source")) or folder
                plugin = self.read(name, folder)
                plugin = self.judged(replace(plugin, key=plugin.name))
                off = None if plugin.problem else self._disabling_rule(plugin.name)
                yield self.states.disabled(plugin, off) if off else plugin

    def settle(self, tried: list[Plugin]) -> list[Plugin]:
        named: dict[str, Plugin] = {}
        for plugin in (one for one in tried if one.state is not State.INVALID):
            if (first := named.setdefault(plugin.name, plugin)) is not plugin:
                why = f"{self.run.show(first.folder)} is another extension named {plugin.name}"
                raise StartFailure.because(why, "remove one of the two", plugin.place, None)
        return tried

    def context_files(self) -> list[str]:
        found = (path for one in self.enabled for path in self.parts(one).paths(PluginPart.CONTEXT))
        return sorted(filter(self.run.tree.entry, found))

    def _disabling_rule(self, name: str) -> Cause | None:
        """The last matching rule decides: a folder, with `*` for all below it and `!` for off."""
        here = paths.child(self.run.env.cwd, "")
        for rule in reversed(strings(dig(self._table(self.store, _SWITCHES), name, "overrides"))):
            folder = rule.removeprefix("!")
            if here.startswith(folder[:-1]) if folder.endswith("*") else here == folder:
                place = self.run.place(paths.child(self.store, _SWITCHES), name, rule)
                return None if folder == rule else place
        return None

    def _table(self, folder: str, name: str) -> Table:
        return self.run.peek_settings(paths.child(folder, name), parse_json)
