"""MCP servers, which stand in the editor's own format or in the portable one."""

from typing import Any

from msgspec.structs import replace

from whyload.formats.settings import Table, parse_lenient_json, table_at
from whyload.harnesses._editors import EditorServers
from whyload.harnesses.copilot.servers import CopilotServers
from whyload.harnesses.vscode.facts import FACTS, docs
from whyload.harnesses.vscode.settings import PROFILE
from whyload.mechanisms.collection import Clash
from whyload.mechanisms.locations import LAUNCH_FOLDER, Location, Spot, at
from whyload.mechanisms.servers import Server, Servers, ServerTable
from whyload.mechanisms.settings import Layer
from whyload.model import Code, Item, Kind, Problem
from whyload.runs.run import Run

_LOCAL = FACTS.documented(
    "mcp",
    "The Local harness takes servers from `mcpServers` in the workspace's .mcp.json, and from "
    "`servers` in .vscode/mcp.json and the profile's mcp.json.",
    docs("mcp-servers"),
    "microsoft/vscode: workspaceDotMcpDiscovery.ts",
)
_FORWARDED = FACTS.documented(
    "mcp",
    "The editor forwards the servers of .vscode/mcp.json and of the profile's mcp.json to the "
    "Copilot harness, except those that ask for input.",
    "microsoft/vscode-docs: agents/reference/mcp-configuration",
)
_IN_BOTH = FACTS.documented(
    "mcp",
    "A server that two files define under one name is counted once, as the portable file has it.",
    docs("migrate-customizations"),
    doubt="VS Code's docs warn against keeping both definitions, and do not say which counts",
)

OWN_KEY, _PORTABLE_KEY = "servers", "mcpServers"
OWN_FILES = (Location(LAUNCH_FOLDER, ".vscode/mcp.json"), Location(PROFILE, "mcp.json"))
SERVERS = ServerTable(
    fact=_LOCAL,
    key=OWN_KEY,
    files=(*at(LAUNCH_FOLDER, ".mcp.json"), *OWN_FILES),
    parse=parse_lenient_json,
    clash=Clash.BOTH_COUNT,
)
_ASKS = ("${input:", "${command:")


class _BothFormats(Servers):
    """Teams keep a server in both formats for different agents, which is no clash of names."""

    def __init__(self, run: Run) -> None:
        self.own_files: set[str] = set()
        self._twins: list[tuple[Item, Item]] = []
        super().__init__(run)

    def read(self, spot: Spot) -> Layer | None:
        if spot.location not in OWN_FILES:
            return super().read(spot)
        self.own_files.add(spot.path)
        table = self.run.read_settings(spot.path, parse_lenient_json, self.declared.fact)
        text, in_project = self.run.tree.text(spot.path) or "", spot.location.anchor.in_project
        return None if table is None else Layer(spot.path, table, text, in_project)

    def declare(self, layers: list[Layer]) -> None:
        super().declare([layer for layer in layers if layer.path not in self.own_files])
        portable = {server.name: server.item for server in self.started}
        for layer in (layer for layer in layers if layer.path in self.own_files):
            for name, server in self.servers_in(layer).items():
                item = Item(layer.path, Kind.MCP, name)
                if name in portable:
                    self._twins.append((item, portable[name]))
                elif problem := self.obstacle(layer, name, server, None):
                    self.run.reject(item, problem)
                else:
                    self.start(layer, name, table_at(server))

    def send(self) -> None:
        super().send()
        for item, twin in self._twins:
            for kept in (one for one in self.run.ledger.at(twin.path) if one.name == twin.name):
                reason = f"{kept.reason}; it counts once, as in {self.run.show(twin.path)}"
                same = replace(kept, path=item.path, reason=reason, via=twin.path, fact=_IN_BOTH)
                self.run.ledger.record(same)


class LocalServers(_BothFormats, EditorServers):
    def servers_in(self, layer: Layer) -> Table:
        is_own = layer.path in self.own_files
        return super().servers_in(layer) if is_own else table_at(layer.table, _PORTABLE_KEY)


class ForwardedServers(_BothFormats, CopilotServers):
    def servers_in(self, layer: Layer) -> Table:
        if layer.path not in self.own_files:
            return super().servers_in(layer)
        if _PORTABLE_KEY in layer.table and OWN_KEY not in layer.table:
            reason = f"`{_PORTABLE_KEY}` is not this file's key, so none of these servers starts"
            fix = f"use `{OWN_KEY}`, or move the file to .mcp.json"
            self.run.notice(
                layer.path, None, Problem(Code.UNKNOWN_KEY, reason, fix, (), _FORWARDED)
            )
        return {name: table_at(one) for name, one in table_at(layer.table, OWN_KEY).items()}

    def _fails(self, server: Server) -> bool:
        """The editor has its own variables, which it fills in before the harness sees a server."""
        is_filled = server.layer.path in self.own_files and "${" in str(server.table)
        return not is_filled and super()._fails(server)

    def obstacle(self, layer: Layer, name: str, server: Any, rival: Layer | None) -> Problem | None:
        if layer.path in self.own_files and any(mark in str(server) for mark in _ASKS):
            reason = f"the server {name} asks for input, so the editor does not forward it"
            fix = "move it to .mcp.json, and take the value from a variable, as in ${NAME}"
            return Problem(Code.BAD_CONFIG, reason, fix, (layer.cause(OWN_KEY, name),), _FORWARDED)
        return super().obstacle(layer, name, server, rival)
