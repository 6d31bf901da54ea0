"""Find the files that define a package's primitives, in whichever layout it has."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from msgspec import Struct

from whyload import paths
from whyload.errors import WhyloadError
from whyload.formats.settings import Table, parse_json, strings, table_at
from whyload.mechanisms.plugins import PluginPart
from whyload.mechanisms.plugins.manifests import Manifest
from whyload.model import Kind
from whyload.packages import catalog, extensions
from whyload.packages.manifest import blaming, decoded
from whyload.packages.package import PROJECT, Package
from whyload.packages.pages import portable_name
from whyload.runs.naming import SKILL_FILE, is_skill_file

LAYOUTS_HINT = "a package has .apm/, a SKILL.md, skills/, a plugin.json or a gemini-extension.json"
PLUGIN_MANIFESTS = (
    "plugin.json",
    ".github/plugin/plugin.json",
    ".claude-plugin/plugin.json",
    ".cursor-plugin/plugin.json",
)
_CODEX_MANIFEST = ".codex-plugin/plugin.json"
_PARTS = ("skills", "agents", "commands", "hooks", "mcpServers")
_LOADER_ONLY = (".lsp.json", "output-styles", "workflows")
_KIND_OF_ENDING = {
    ".instructions.md": Kind.RULE,
    ".prompt.md": Kind.PROMPT,
    ".agent.md": Kind.AGENT,
    ".chatmode.md": Kind.AGENT,
}


class Definition(Struct, frozen=True):
    kind: Kind
    path: str
    table: Table | None = None  # hooks or servers that stand in a plugin's manifest
    is_command: bool = False  # a plugin's, which the model may call too
    of_extension: bool = False
    name: str | None = None  # where its file does not give it


class Finder:
    def __init__(self, package: Package, plugin: str | None = None, *, newer: bool = True) -> None:
        """`plugin` is its name in a marketplace. `newer` admits extensions and Codex plugins."""
        self._package, self._tree, self._folder = package, package.tree, package.folder
        self._listed_as, self._takes_newer = plugin, newer
        self.newer_layout: str | None = None
        self.left_out: dict[str, str] = {}  # of a plugin: each path, and why
        self.plugin_name: str | None = None

    def definitions(self) -> list[Definition]:
        return list({(d.kind, self._tree.resolve(d.path)): d for d in self._all()}.values())

    def _all(self) -> Iterator[Definition]:
        if file := self._package.file:
            yield from self._single_file(file)
            return
        yield from self._apm_folder()
        if self._package.id != PROJECT:
            yield from self._beside_apm_folder()

    def _single_file(self, file: str) -> Iterator[Definition]:
        """Tell a file's kind by its name, or else by the agents/ or commands/ that it lies in."""
        above = paths.relative(self._folder, self._package.bound).split("/")
        if found := list(self._by_ending([file], *_KIND_OF_ENDING)):
            yield from found
        elif paths.name(file) == SKILL_FILE:
            yield from self._skills(self._folder)
        elif "agents" in above:
            yield from self._of_kind(Kind.AGENT, file, ".md")
        elif "commands" in above:
            yield from self._commands(file)

    def _commands(self, place: str) -> Iterator[Definition]:
        for found in self._of_kind(Kind.PROMPT, place, ".md"):
            yield Definition(Kind.PROMPT, found.path, is_command=True)

    def _beside_apm_folder(self) -> Iterator[Definition]:
        has_apm_folder = self._tree.is_folder(self._at(".apm"))
        plugin = next(filter(self._package.holds, map(self._at, PLUGIN_MANIFESTS)), None)
        if not (has_apm_folder or plugin) and (found := self._in_newer_layout()):
            yield from found
            return
        is_plugin = plugin or self._listed_as or self._tree.is_folder(self._at(".claude-plugin"))
        if not has_apm_folder and is_plugin:
            yield from self._plugin(plugin)
            return
        is_skill = self._skill_file(self._folder) is not None
        yield from self._skills(self._folder if is_skill else self._at("skills"))
        if has_apm_folder or not is_skill:
            yield from self._by_ending(self._files(self._folder, 0), ".prompt.md", ".agent.md")
            yield from self._of_kind(Kind.HOOK, self._at("hooks"), ".json", 0)

    def _in_newer_layout(self) -> list[Definition]:
        if not self._takes_newer:
            return []
        codex = self._at(_CODEX_MANIFEST)
        if not self._listed_as and (manifest := extensions.extension_manifest(self._package)):
            layout, found = "extension", list(self._extension(manifest))
        elif self._package.holds(codex):
            layout, found = "plugin", list(self._plugin(codex))
        else:
            return []
        self.newer_layout = layout if found else None
        return found

    def _extension(self, manifest: Manifest) -> Iterator[Definition]:
        if manifest.flaw:
            where = f"{self._package.label(manifest.path)}:{manifest.flaw_line or 1}"
            raise WhyloadError(f"{where}: {manifest.flaw}", "repair it, or tell its authors")
        self.plugin_name = next(iter(strings(manifest.table.get("name"))), None)
        name = portable_name(self.plugin_name or self._package.pin.source.name)
        unread = (["policies"] if self._tree.exists(self._at("policies")) else []) + [
            key for key in ("excludeTools", "settings", "themes") if manifest.table.get(key)
        ]
        self.left_out |= dict.fromkeys(unread, "parts that only an extension's loader takes")
        places = list(extensions.places(self._package, manifest))
        contexts = [path for part, path in places if part is PluginPart.CONTEXT]
        for path in filter(self._tree.is_file, contexts):
            own = name if path == contexts[0] else f"{name}-{paths.stem(path)}"
            yield Definition(Kind.RULE, path, of_extension=True, name=own)
        for part, place in places:
            yield from self._part_of_extension(part, place)
        if (servers := extensions.servers(manifest))["mcpServers"]:
            yield Definition(Kind.MCP, manifest.path, servers)
        if not any(part is PluginPart.SKILLS for part, _ in places):
            yield from self._skills(self._folder, depth=0)

    def _part_of_extension(self, part: PluginPart, place: str) -> Iterator[Definition]:
        if part is PluginPart.SKILLS:
            yield from self._skills(place)
        elif part is PluginPart.COMMANDS:
            for found in self._of_kind(Kind.PROMPT, place, ".toml"):
                # The harness calls git/commit.toml /git:commit.
                name = paths.relative(found.path, place).removesuffix(".toml")
                yield Definition(Kind.PROMPT, found.path, of_extension=True, name=name)
        elif part in (PluginPart.AGENTS, PluginPart.HOOKS):
            kind, suffix = (
                (Kind.AGENT, ".md") if part is PluginPart.AGENTS else (Kind.HOOK, ".json")
            )
            found_here = self._of_kind(kind, place, suffix)
            yield from (Definition(kind, one.path, of_extension=True) for one in found_here)

    def _at(self, name: str) -> str:
        return paths.join(self._folder, name)

    def _apm_folder(self) -> Iterator[Definition]:
        yield from self._of_kind(Kind.RULE, self._at(".apm/instructions"), ".md")
        yield from self._skills(self._at(".apm/skills"))
        yield from self._of_kind(Kind.PROMPT, self._at(".apm/prompts"), ".md")
        yield from self._of_kind(Kind.AGENT, self._at(".apm/agents"), ".md")
        yield from self._of_kind(Kind.AGENT, self._at(".apm/chatmodes"), ".md")
        yield from self._of_kind(Kind.HOOK, self._at(".apm/hooks"), ".json", 0)

    def _files(self, folder: str, depth: int) -> list[str]:
        if not paths.is_within(self._tree.resolve(folder) or "", self._package.bound):
            return []
        return sorted(self._tree.walk(folder, depth=depth, hidden=False, links=False))

    def _of_kind(self, kind: Kind, place: str, suffix: str, depth: int = 8) -> Iterator[Definition]:
        for path in [place] if self._tree.is_file(place) else self._files(place, depth):
            if path.lower().endswith(suffix) and paths.stem(path).lower() != "readme":
                yield Definition(kind, path)

    def _by_ending(self, files: list[str], *endings: str) -> Iterator[Definition]:
        for path, ending in product(files, endings):
            if path.lower().endswith(ending):
                yield Definition(_KIND_OF_ENDING[ending], path)

    def _skill_file(self, folder: str) -> str | None:
        for name in sorted(self._tree.listing(folder)):
            if is_skill_file(name):
                return paths.child(folder, name)
        return None

    def _skills(self, folder: str, depth: int = 3) -> Iterator[Definition]:
        """Yield the folder itself if it is a skill, or else the skills in it, grouped or not."""
        if file := self._skill_file(folder):
            yield Definition(Kind.SKILL, file)
        elif depth and paths.is_within(self._tree.resolve(folder) or "", self._package.bound):
            for name in sorted(self._tree.listing(folder)):
                yield from self._skills(paths.child(folder, name), depth - 1)

    def _plugin(self, path: str | None) -> Iterator[Definition]:
        fields = self._plugin_fields(path) if path else {}
        self.plugin_name = next(iter(strings(fields.get("name"))), self._listed_as)
        if self._listed_as:
            fields, path = self._with_listed_parts(fields, self._listed_as, path)
        present = (name for name in _LOADER_ONLY if self._tree.exists(self._at(name)))
        self.left_out |= dict.fromkeys(present, "parts that only a plugin's loader takes")
        for place in self._places(fields, "skills", "skills"):
            yield from self._skills(place)
        if "skills" not in fields and not self._tree.exists(self._at("skills")):
            yield from self._skills(self._folder, depth=0)
        for place in self._places(fields, "agents", "agents"):
            yield from self._of_kind(Kind.AGENT, place, ".md")
        for place in self._places(fields, "commands", "commands"):
            yield from self._commands(place)
        for kind, key, *usual in (
            (Kind.HOOK, "hooks", "hooks/hooks.json", "hooks.json"),
            (Kind.MCP, "mcpServers", ".mcp.json", "mcp.json"),
        ):
            if path and isinstance(fields.get(key), dict):
                yield Definition(kind, path, fields[key])
            else:
                for place in self._places(fields, key, *usual):
                    yield from self._of_kind(kind, place, ".json", 0)

    def _with_listed_parts(
        self, fields: Table, plugin: str, path: str | None
    ) -> tuple[Table, str | None]:
        """A marketplace's entry adds to the manifest. At its root, only listed skills count."""
        entry, is_shared = catalog.entry_for(self._package, plugin)
        if not entry:
            return fields, path
        both = dict(fields)
        for key in (key for key in _PARTS if entry.table.get(key)):
            listed, own = entry.table[key], fields.get(key)
            if key == "skills" and own is None and self._tree.exists(self._at("skills")):
                own = "skills"
            if isinstance(listed, dict) or isinstance(own, dict):
                both[key] = own or listed
            else:
                both[key] = [
                    *strings(None if is_shared and key == "skills" else own),
                    *strings(listed),
                ]
        is_inline = any(isinstance(both.get(key), dict) for key in _PARTS)
        return both, path or (entry.path if is_inline else None)

    def _plugin_fields(self, path: str) -> Table:
        label = self._package.label(path)
        text = decoded(self._package.read(path), label)
        with blaming(label):
            fields = parse_json(text)
        # The agent-plugins.org schema has no keys for content, so authors list it in an extension.
        extended = (table_at(inner) for inner in table_at(fields, "extensions").values())
        return {key: value for table in (*extended, fields) for key, value in table.items()}

    def _places(self, fields: dict[str, Any], key: str, *usual: str) -> Iterator[str]:
        if key not in fields:
            yield from (self._at(name) for name in usual)
        for written in strings(fields.get(key)):
            if found := self._listed(written):
                yield found
            else:
                self.left_out[written] = "named in plugin.json, and not there"

    def _listed(self, written: str) -> str | None:
        """A collection may keep what its plugins list at its root, and copy it in on release."""
        bound, names = self._package.bound, (written, written.removesuffix(".md") + ".agent.md")
        for base, name in product((self._folder, bound), names):
            if paths.is_within(path := paths.join(base, name), bound) and self._tree.exists(path):
                return path
        return None
