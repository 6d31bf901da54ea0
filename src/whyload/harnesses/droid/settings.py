"""The .factory folders from the launch folder up, their settings and their MCP servers."""

from typing import Any

from msgspec.structs import replace

from whyload import paths
from whyload.formats.settings import parse_jsonc, table_at
from whyload.harnesses.droid.facts import FACTS, SOURCE
from whyload.mechanisms.collection import Clash
from whyload.mechanisms.locations import DOWN_FROM_ROOT, HOME, PERSONAL, UP_TO_ROOT, Location, at
from whyload.mechanisms.server_sending import Deferral, Sending
from whyload.mechanisms.servers import Servers, ServerTable
from whyload.mechanisms.settings import Layer, Layers, Settings
from whyload.model import Code, Problem

LAYERS = FACTS.observed(
    "settings",
    "Settings come from ~/.factory and each .factory from the git root down to the launch folder. "
    "settings.local.json replaces whole keys of the settings.json beside it. A byte order mark or "
    "a trailing comma voids a file.",
    "settings",
    "skill-folders",
)
MCP = FACTS.observed(
    "settings",
    "MCP servers come from mcp.json in each .factory folder, and not from .mcp.json. Their tools "
    "are deferred, and their instructions are not sent.",
    "server-tools",
)
LIMIT = FACTS.documented(
    "settings",
    "The listings' budgets follow `compactionTokenLimit`, which is 250,000 for a custom model and "
    "may be less for others.",
    SOURCE,
)

FOLDERS = (".factory", ".agents", ".agent")
LOCAL_FILE = "settings.local.json"
_TOKEN_LIMIT = 250_000


def own(path: str) -> tuple[Location, ...]:
    """Give a path in each .factory folder, the strongest first."""
    return Location(UP_TO_ROOT, f".factory/{path}"), Location(PERSONAL, path)


def shared(path: str) -> tuple[Location, ...]:
    """List the folders of `own`, and those that other agents read too."""
    names = [f"{folder}/{path}" for folder in FOLDERS]
    return *at(UP_TO_ROOT, *names), *at(HOME, *names)


SETTINGS = Layers(
    files=(
        *at(PERSONAL, "settings.json", LOCAL_FILE),
        *at(DOWN_FROM_ROOT, ".factory/settings.json", f".factory/{LOCAL_FILE}"),
    ),
    parse=parse_jsonc,
    syntax="JSON with comments",
    fact=LAYERS,
)
SERVERS = ServerTable(
    fact=MCP,
    files=own("mcp.json"),
    parse=parse_jsonc,
    clash=Clash.FIRST_WINS,
    sending=Sending(
        fact=MCP,
        deferral=Deferral.TO_NAMES,
        tool_name="{server}___{tool}",
        instructions=None,
        allow_key="enabledTools",
        deny_key="disabledTools",
    ),
)


class DroidSettings(Settings):
    def settle(self) -> None:
        tables = {layer.path: layer.table for layer in self.layers}
        for index, layer in enumerate(self.layers):
            local = paths.child(paths.parent(layer.path), LOCAL_FILE)
            if local != layer.path and local in tables:
                taken = tables[local].keys() - {"hooks"}
                kept = {key: value for key, value in layer.table.items() if key not in taken}
                self.layers[index] = replace(layer, table=kept)

    def budget(self, characters_per_thousand_tokens: int) -> int:
        written = self.value("compactionTokenLimit")
        limit = written if type(written) is int and written > 0 else _TOKEN_LIMIT
        return limit * characters_per_thousand_tokens // 1_000


class DroidServers(Servers):
    def fault(self, layer: Layer, name: str, server: Any) -> Problem | None:
        if table_at(server).get("disabled") is not True:
            return super().fault(layer, name, server)
        causes = (layer.cause(self.declared.key, name, "disabled"),)
        return Problem(Code.DISABLED, "its `disabled` is true", "remove that key", causes, MCP)
