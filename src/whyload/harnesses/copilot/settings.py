"""The settings that change what loads, and MCP servers."""

from whyload import paths
from whyload.formats.frontmatter import BOM
from whyload.formats.settings import Table, line_of, parse_jsonc, strings, table_at
from whyload.harnesses.copilot.facts import FACTS
from whyload.harnesses.copilot.layout import Layout
from whyload.model import Cause, Code, Item, Kind, Problem
from whyload.session import Run

MCP = FACTS.documented(
    "MCP",
    "Servers sit under `mcpServers` in ~/.copilot/mcp-config.json and in .mcp.json, or in "
    ".github/mcp.json where that is absent. .vscode/mcp.json is not read.",
    "copilot mcp --help",
)


def parse_config(text: str) -> Table:
    return parse_jsonc(text.removeprefix(BOM), trailing_commas=True)


class Settings:
    def __init__(self, run: Run, layout: Layout) -> None:
        self.run = run
        files = [paths.child(layout.personal, "settings.json")]
        self.tables = {path: run.read_settings(path, parse_config) or {} for path in files}

    def naming(self, key: str, name: str) -> Cause | None:
        """Where the list under `key` holds `name`."""
        for path, table in self.tables.items():
            if key in table and name in strings(table[key]):
                return Cause(path, line_of(self.run.tree.text(path) or "", key, name))
        return None


def declare_servers(run: Run, layout: Layout) -> None:
    _declare(run, paths.child(layout.personal, "mcp-config.json"))
    for folder in layout.upward:
        first, second = paths.child(folder, ".mcp.json"), paths.child(folder, ".github/mcp.json")
        _declare(run, first if run.tree.exists(first) else second)
        if run.tree.exists(first) and run.tree.exists(second):
            reason, fix = f"{run.show(first)} is read in its place", "move its servers there"
            problem = Problem(Code.SHADOWED, reason, fix, (Cause(first),), MCP)
            run.reject(Item(second, Kind.MCP), problem)


def _declare(run: Run, path: str) -> None:
    table = run.read_settings(path, parse_config, MCP) or {}
    if "servers" in table and "mcpServers" not in table:
        reason = "`servers` is VS Code's key, so none of these servers starts"
        run.notice(path, None, Problem(Code.UNKNOWN_KEY, reason, "use `mcpServers`", (), MCP))
    for name, server in table_at(table, "mcpServers").items():
        if isinstance(server, dict) and (server.get("command") or server.get("url")):
            run.mcp_server(path, name, MCP)
        else:
            reason = f"the server {name} has no command or url"
            problem = Problem(Code.BAD_CONFIG, reason, "give it one", (), MCP)
            run.reject(Item(path, Kind.MCP, name), problem)
