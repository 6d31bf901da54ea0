"""Read an extension, which is Gemini CLI's kind of plugin, as a package."""

import json
import re
from collections.abc import Iterator
from functools import cache

from whyload import paths
from whyload.formats import frontmatter
from whyload.formats.hook_tables import handlers
from whyload.formats.outline import prose_lines
from whyload.formats.settings import Table, parse_toml, strings, table_at, with_strings
from whyload.harnesses import all_built_in, page_of_toml
from whyload.mechanisms.plugins import Plugin, PluginPart, PluginStore
from whyload.mechanisms.plugins.manifests import Manifest, first_in
from whyload.mechanisms.plugins.parts import Parts
from whyload.packages.package import Package
from whyload.packages.shipping import Gate
from whyload.regexes import regex
from whyload.spec.harness import Harness

_VARIABLES = {
    "${extensionPath}": "${CLAUDE_PLUGIN_ROOT}",
    "${/}": "/",
    "${pathSeparator}": "/",
}
_PROJECT_VARIABLE = regex(r"\$\{workspacePath\}|\$\{?GEMINI_PROJECT_DIR\b\}?")
_IMPORT = regex(r"\s*@(\S+\.md)\s*")
_MAX_IMPORTS = 100


@cache
def _declaration() -> tuple[Harness, PluginStore]:
    declaring = ((harness, harness.plugins) for harness in all_built_in() if harness.plugins)
    return next((harness, store) for harness, store in declaring if store.noun == "extension")


def extension_manifest(package: Package) -> Manifest | None:
    found = first_in(package.tree, package.folder, _declaration()[1].manifests, _parse_manifest)
    return found if found and package.holds(found.path) else None


def _parse_manifest(text: str) -> Table:
    """Take a byte order mark too, since no agent will read this file itself."""
    return _declaration()[1].parse(text.removeprefix(frontmatter.BOM))


def places(package: Package, manifest: Manifest) -> Iterator[tuple[PluginPart, str]]:
    """Yield each file or folder that the harness would read, with the part that it holds."""
    plugin = Plugin(key="", name="", folder=package.folder, manifest=manifest)
    parts = Parts(package.tree, _declaration()[1], plugin)
    yield from ((part, path) for part in parts.places for path in parts.paths(part))


def page(gate: Gate, path: str, text: str, *, is_context: bool) -> str:
    """Translate a context file, a command or an agent into a package's Markdown."""
    if path.endswith(".toml"):
        table = json.loads(json.dumps(parse_toml(text), default=str))  # TOML's dates become text
        text = frontmatter.join(*page_of_toml(_declaration()[0].id, table))
    text = _with_imports(gate, path, text, {path}) if is_context else text
    return _renamed(_installed_copy(gate.package).sub("${extensionPath}", text))


def _installed_copy(package: Package) -> re.Pattern[str]:
    """A prompt has no variable for the extension's folder, so authors spell out its usual place."""
    (harness, store), manifest = _declaration(), extension_manifest(package)
    assert harness.home and manifest
    folder = f"{harness.home.folder}/{store.store.path}/{manifest.table.get('name')}"
    return re.compile(rf"(?:~|\$HOME|\$\{{HOME\}})/{re.escape(folder)}(?=/)")


def _with_imports(gate: Gate, path: str, text: str, seen: set[str]) -> str:
    """Put each imported file in the place of its line, since few harnesses follow an import."""
    lines = text.split("\n")
    for number, line in prose_lines(text):
        if not (found := _IMPORT.fullmatch(line)) or len(seen) > _MAX_IMPORTS:
            continue
        file = paths.join(paths.parent(path), found[1])
        if file not in seen and gate.package.holds(file) and gate.admits(file):
            seen.add(file)
            inner = frontmatter.split(gate.read(file).decode("utf-8-sig", "replace")).body
            lines[number - 1] = _with_imports(gate, file, inner, seen).strip()
    return "\n".join(lines)


def _renamed(text: str) -> str:
    for theirs, ours in _VARIABLES.items():
        text = text.replace(theirs, ours)
    return text


def servers(manifest: Manifest) -> Table:
    """`httpUrl` names a server that speaks HTTP, and a bare `url` one that speaks SSE."""
    found = {}
    for name, written in table_at(manifest.table, "mcpServers").items():
        server = dict(with_strings(table_at(written), _renamed))
        if "httpUrl" in server:
            server |= {"url": server["httpUrl"], "type": "http"}
        found[name] = {"type": "sse"} | server if "url" in server else server
    return {"mcpServers": found}


def hooks(table: Table) -> Table:
    """Translate the hooks' events, tools and timeouts into those of a package."""
    system, found = _declaration()[0].hooks, dict[str, list[Table]]()
    assert system
    tools = {own: standard for standard, own in system.tool_names.items()}
    for handler in handlers(table.get("hooks", table)):
        event, fields = system.events.get(handler.event), dict(handler.fields)
        for command in strings(fields.get("command")):
            fields["command"] = _PROJECT_VARIABLE.sub("${CLAUDE_PROJECT_DIR}", _renamed(command))
        if isinstance(timeout := fields.get("timeout"), int | float):
            fields["timeout"] = max(1, round(timeout / system.timeout.per_second))
        words = "|".join(strings(handler.matcher)).split("|")
        group = {"matcher": "|".join(tools.get(word, word) for word in words), "hooks": [fields]}
        found.setdefault((event and event.standard) or handler.event, []).append(group)
    return {"hooks": found}
