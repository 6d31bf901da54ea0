"""Settings that do not do what their author meant."""

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from msgspec.structs import replace

from whyload import paths
from whyload.errors import ParseError
from whyload.formats.settings import dig, parse_jsonc, strings, table_at
from whyload.harnesses.gemini.context import NAMES, Context
from whyload.harnesses.gemini.settings import LAYERS, PROJECT_FILE
from whyload.mechanisms.base import Mechanism
from whyload.mechanisms.locations import Folders
from whyload.mechanisms.settings import Layer, Settings
from whyload.model import Cause, Code, Item, Kind, Problem
from whyload.runs.ledger import silenced
from whyload.runs.run import Run
from whyload.wording import nearest

# Keys that bear on loading, by section. Others exist, so only a near miss is called a mistake.
_KEYS = {
    (): ("context", "skills", "agents", "hooks", "hooksConfig", "mcpServers", "mcp"),
    ("context",): (
        *("fileName", "importFormat", "includeDirectories", "includeDirectoryTree"),
        *("memoryBoundaryMarkers", "fileFiltering", "loadMemoryFromIncludeDirectories"),
    ),
    ("skills",): ("enabled", "disabled"),
    ("hooksConfig",): ("enabled", "disabled"),
}
_MOVED = {
    "contextFileName": "context.fileName",
    "fileName": "context.fileName",
    "memoryImportFormat": "context.importFormat",
    "includeDirectories": "context.includeDirectories",
    "fileFiltering": "context.fileFiltering",
    "allowMCPServers": "mcp.allowed",
    "excludeMCPServers": "mcp.excluded",
    "servers": "mcpServers",
}


class IdleSettings(Mechanism):
    kinds = (Kind.SETTINGS, Kind.HOOK, Kind.MCP)

    def send(self) -> None:
        context = self.run.use(Context)
        if context.is_wanted:
            _reject_named_above(self.run, context)
        for layer in self.run.use(Settings).layers if self.is_wanted else ():
            _check_keys(self.run, layer)


def _check_keys(run: Run, layer: Layer) -> None:
    for keys, meant in _idle_keys(layer):
        if dig(layer.table, *meant.split(".")) is not None:
            continue  # kept beside the new key, for older versions
        reason = f"`{'.'.join(keys)}` has no effect"
        fix = f"move its value to {_nested(meant)}"
        problem = Problem(Code.UNKNOWN_KEY, reason, fix, (layer.cause(*keys),), LAYERS)
        run.notice(layer.path, layer.cause(*keys).line, problem)
    for name in (name for name in _names_in(layer) if "*" in name):
        at = layer.cause("context", "fileName")
        reason = f'`context.fileName` has "{name}", but patterns are not expanded'
        problem = Problem(Code.BAD_CONFIG, reason, "list each file by name", (at,), NAMES)
        run.notice(layer.path, at.line, problem)


def _idle_keys(layer: Layer) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield the path of each key that does nothing, with that of the key that was meant."""
    for section, known in _KEYS.items():
        for key in table_at(layer.table, *section):
            if key in known:
                continue
            if key in _MOVED and (not section or key == "contextFileName"):
                yield (*section, key), _MOVED[key]
            elif not section and key.partition(".")[0] in known:
                yield (key,), key
            elif meant := nearest(key, known, cutoff=0.86):
                yield (*section, key), ".".join([*section, meant[0]])


def _nested(dotted: str) -> str:
    keys = dotted.split(".")
    return "".join(f'{{"{key}": ' for key in keys) + "…" + "}" * len(keys)


def _names_in(layer: Layer) -> list[str]:
    return strings(dig(layer.table, "context", "fileName"))


def _settings_above(run: Run) -> Iterator[Layer]:
    """Yield the settings files above the launch folder, which the harness does not read."""
    for folder in paths.upward(run.env.cwd, run.env.root)[1:]:
        path = paths.child(folder, PROJECT_FILE)
        if folder != run.use(Folders).home and (text := run.tree.text(path)):
            with suppress(ParseError):
                yield Layer(path, parse_jsonc(text), text)


def _named_above(run: Run, layer: Layer) -> Problem:
    shown = run.show(layer.path)
    reason = f"{shown} names it, but settings are read from the launch folder only"
    fix = f"launch beside that .gemini folder, or set `context.fileName` in ~/{PROJECT_FILE}"
    return Problem(Code.LAUNCH_FOLDER, reason, fix, (layer.cause("context", "fileName"),), LAYERS)


def _reject_named_above(run: Run, context: Context) -> None:
    """Return the files that would have loaded, had the settings further up been read."""
    for layer in _settings_above(run):
        for folder in paths.upward(run.env.cwd, run.env.root):
            for name in _names_in(layer):
                if name not in context.names and run.tree.is_file(path := paths.join(folder, name)):
                    lost = silenced(Item(path, Kind.INSTRUCTION), _named_above(run, layer))
                    run.ledger.record(replace(lost, folder=paths.parent(paths.parent(layer.path))))


def near_entry(run: Run, settings: Settings, path: str) -> Problem | None:
    """An entry of `context.fileName` was meant for this file, and is not its exact name."""
    written = paths.relative(path, run.env.cwd) if paths.is_within(path, run.env.cwd) else ""
    for entry in strings(settings.value("context", "fileName")):
        name = entry.strip().removeprefix("./")
        if not written or name == written:
            continue
        if name.lower() == written.lower():
            flaw = "letter case counts on this file system"
        elif written in map(str.strip, name.split(",")):
            flaw = "a string is one name, commas and all"
        elif fnmatchcase(written, name.replace("**/", "*")):
            flaw = "patterns are not expanded"
        elif written.startswith(f"{name.rstrip('/')}/"):
            flaw = "a folder brings nothing"
        else:
            continue
        reason = f'`context.fileName` has "{entry}", but {flaw}'
        fix = f'make it a list, with "{written}" as an entry of its own'
        causes = (*settings.causes("context", "fileName"), Cause(path))
        return Problem(Code.BAD_CONFIG, reason, fix, causes, NAMES)
    return None


def named_in_vain(run: Run, settings: Settings, name: str) -> Problem | None:
    """Some settings file names `name`, to no effect."""
    for layer in settings.layers:
        for keys, _ in _idle_keys(layer):
            if name in strings(dig(layer.table, *keys)):
                reason = f"{run.show(layer.path)} names it under `{'.'.join(keys)}`, to no effect"
                fix = f"move that value to {_nested('context.fileName')}"
                return Problem(Code.UNKNOWN_KEY, reason, fix, (layer.cause(*keys),), LAYERS)
        if name in _names_in(layer):
            causes = settings.causes("context", "fileName")
            reason = (
                f"{run.show(layer.path)} names it, but the `context.fileName` of "
                f"{run.show(causes[0].path)} replaces that list"
            )
            fix = f'add "{name}" to the list in {run.show(causes[0].path)}'
            return Problem(Code.NOT_READ, reason, fix, (*causes, Cause(layer.path)), LAYERS)
    above = (layer for layer in _settings_above(run) if name in _names_in(layer))
    return next((_named_above(run, layer) for layer in above), None)
