"""MCP servers."""

from whyload.formats.settings import table_at
from whyload.harnesses.codex.config import Config
from whyload.harnesses.codex.facts import FACTS, SOURCE
from whyload.model import Code, Item, Kind, Problem

SERVERS = FACTS.documented(
    "MCP",
    "Servers are [mcp_servers.NAME] tables in any config.toml; .mcp.json is not read. Their tools "
    "are deferred, so a server costs about one line at the start.",
    SOURCE,
)

_KEY = "mcp_servers"


def declare_servers(config: Config) -> None:
    run = config.run
    for layer in config.layers:
        for name in table_at(layer.table, _KEY):
            if config.get(_KEY, name, "enabled") is False:
                reason, causes = "enabled = false turns it off", config.blame(_KEY, name, "enabled")
                problem = Problem(Code.DISABLED, reason, "remove that line", causes, SERVERS)
                run.reject(Item(layer.path, Kind.MCP, name), problem)
            else:
                run.mcp_server(layer.path, name, SERVERS)
