"""The layers of crush.json, the paths that they add, and their MCP servers."""

from functools import cached_property, reduce
from typing import Any

from msgspec.structs import replace

from whyload import paths
from whyload.formats.hook_tables import Handler
from whyload.formats.settings import Table, merged, parse_json, table_at
from whyload.harnesses.crush.facts import FACTS, SOURCE
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.hook_system import Event, HookSystem, Timeout
from whyload.mechanisms.hooks import Hooks
from whyload.mechanisms.locations import HOME, PERSONAL, Anchor, Folders, Home, Location, Spot, at
from whyload.mechanisms.server_sending import Sending
from whyload.mechanisms.servers import Servers, ServerTable
from whyload.mechanisms.settings import Layer, Layers, Settings
from whyload.model import Code, Problem, Reach
from whyload.regexes import regex
from whyload.spec.versions import by_platform

LAYERS = FACTS.observed(
    "settings",
    "Settings come from ~/.config/crush, ~/.local/share/crush and each crush.json or .crush.json "
    "from the top of the disk down to the launch folder. `options.context_paths` and "
    "`options.skills_paths` add up, and start from the launch folder.",
    "settings",
)
MCP = FACTS.observed(
    "settings",
    "MCP servers stand under `mcp` in the settings, and each needs a `type`. Their tools and "
    "instructions are sent whole.",
    "server-tools",
)
MERGING = FACTS.documented(
    "settings",
    "The settings of one server merge over all files. A file that is not JSON stops the start, "
    "and a path that opens with `$(…)` runs that command.",
    SOURCE,
)
LATER_HOOKS = FACTS.documented(
    "hooks", "From 0.63 the settings may hold PreToolUse hooks, whose JSON can add context.", SOURCE
)

CONFIG_HOME = Home(
    folder=".config/crush",
    more_variables=(
        *("XDG_CONFIG_HOME", "XDG_DATA_HOME"),
        *("CRUSH_GLOBAL_CONFIG", "CRUSH_GLOBAL_DATA", "CRUSH_SKILLS_DIR"),
    ),
)
FILE = "crush.json"
_DATA = by_platform(
    linux=f".local/share/crush/{FILE}",
    macos=f".local/share/crush/{FILE}",
    windows=f"AppData/Local/crush/{FILE}",
)
_ANCESTORS = Anchor(
    "every folder down to the launch folder", lambda run: paths.upward(run.env.cwd)[::-1], True
)
_VARIABLE = regex(r"\$\{(\w+)\}|\$(\w+)")
_RESOURCE_TOOLS = 950  # the characters of two tools that it adds with any server
_TYPES = ("stdio", "http", "sse")

SETTINGS = Layers(
    files=(
        *at(PERSONAL, FILE),
        Location(HOME, _DATA),
        Location(_ANCESTORS, f".{FILE}"),
        Location(_ANCESTORS, FILE, is_usual=True),
    ),
    parse=lambda text: parse_json(text) if text else {},
    syntax="JSON",
    is_fatal=True,
    fact=LAYERS,
)
HOOKS = HookSystem(
    fact=LATER_HOOKS,
    events={"PreToolUse": Event(Reach.JSON, "PreToolUse", subjects=(), on_tool=True)},
    is_grouped=False,
    timeout=Timeout(default_seconds=30),
    folder_variables=("CRUSH_PROJECT_DIR",),
)
SERVERS = ServerTable(
    fact=MCP,
    key="mcp",
    in_settings=True,
    sending=Sending(
        fact=MCP,
        unsafe="(?!)",
        instructions=Wrapper(2),
        instructions_frame=41,
        deny_key="disabled_tools",
    ),
)


class CrushFolders(Folders):
    @cached_property
    def personal(self) -> str:
        base = self.named_by("XDG_CONFIG_HOME") or paths.child(self.home, ".config")
        return paths.child(base, "crush")


class CrushSettings(Settings):
    def read(self, spot: Spot, declared: Layers) -> Layer | None:
        named_by, moved = self.run.use(Folders).named_by, None
        if spot.location.anchor == PERSONAL:
            moved = named_by("CRUSH_GLOBAL_CONFIG")
        elif spot.location.anchor == HOME:
            data = named_by("XDG_DATA_HOME")
            moved = named_by("CRUSH_GLOBAL_DATA") or (data and paths.child(data, "crush"))
        path = paths.child(moved, FILE) if moved else spot.path
        return super().read(replace(spot, path=path), declared)

    def added_paths(self, key: str) -> dict[str, str]:
        """Map each entry of a list of paths to where it leads, and report those that fail."""
        run, found = self.run, {}
        for written, layer in self.union("options", key).items():
            cause = layer.cause("options", key, written)
            if written.startswith("$") and "$(" in written:
                reason = f"`{key}` has a command for a path, which whyload does not run"
                problem = Problem(Code.UNPREDICTABLE, reason, "write the path out", fact=MERGING)
                run.notice(cause.path, cause.line, problem)
                continue
            found[written] = run.use(Folders).locate(self._with_variables(written))
            if "*" in written and not run.tree.entry(found[written]):
                reason = f"`{key}` takes no globs, so {written} brings nothing"
                problem = Problem(Code.BAD_GLOB, reason, "name the folder", (cause,), LAYERS)
                run.notice(cause.path, cause.line, problem)
        return found

    def _with_variables(self, written: str) -> str:
        if not written.startswith("$"):
            return written
        known = {**self.run.env.variables, "HOME": self.run.env.home}
        return _VARIABLE.sub(lambda found: known.get(found[1] or found[2], found[0]), written)


class CrushHooks(Hooks):
    def label_of(self, layer: Layer, handler: Handler) -> str:
        return str(handler.fields.get("command") or "")


class CrushServers(Servers):
    def send(self) -> None:
        super().send()
        self.run.frame(_RESOURCE_TOOLS if self.started else 0)

    def servers_in(self, layer: Layer) -> Table:
        layers = self.run.use(Settings).layers
        return {
            name: reduce(merged, (table_at(one.table, "mcp", name) for one in layers))
            for name in super().servers_in(layer)
        }

    def fault(self, layer: Layer, name: str, server: Any) -> Problem | None:
        causes = (layer.cause("mcp", name),)
        if server.get("disabled") is True:
            return Problem(Code.DISABLED, "its `disabled` is true", "remove that key", causes, MCP)
        if server.get("type") not in _TYPES:
            reason = f"the server {name} has no `type` of stdio, http or sse"
            return Problem(Code.BAD_CONFIG, reason, "give it one", causes, MCP)
        return super().fault(layer, name, server)
