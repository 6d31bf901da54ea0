"""MCP servers."""

from whyload.formats.settings import table_at
from whyload.harnesses.gemini.facts import FACTS, SOURCE
from whyload.harnesses.gemini.settings import Settings
from whyload.model import Code, Item, Kind, Problem
from whyload.session import Run
from whyload.session.layers import Layer

MCP = FACTS.documented(
    "MCP",
    "Servers sit under `mcpServers` in the settings or an extension's manifest. Their tools are "
    "all offered at the start, and their instructions join the project's context.",
    SOURCE,
)


def declare_servers(run: Run, settings: Settings, layers: list[Layer]) -> None:
    """`layers` go from the weakest to the strongest."""
    winners = {name: layer for layer in layers for name in table_at(layer.table, "mcpServers")}
    for layer in layers:
        for name in table_at(layer.table, "mcpServers"):
            if problem := _obstacle(run, settings, name, layer, winners[name]):
                run.reject(Item(layer.path, Kind.MCP, name), problem)
            else:
                run.mcp_server(layer.path, name, MCP)


def _obstacle(
    run: Run, settings: Settings, name: str, layer: Layer, winner: Layer
) -> Problem | None:
    if settings.distrust:
        return settings.distrust
    if winner is not layer:
        reason = f"{run.show(winner.path)} also defines the server {name}, and wins"
        causes = (winner.cause("mcpServers", name),)
        return Problem(Code.SHADOWED, reason, "rename one of them", causes, MCP)
    if excluder := settings.union("mcp", "excluded").get(name):
        causes = (excluder.cause("mcp", "excluded"),)
        return Problem(
            Code.DISABLED, "`mcp.excluded` lists it", "take it off that list", causes, MCP
        )
    if (allowed := settings.union("mcp", "allowed")) and name not in allowed:
        reason, fix = "`mcp.allowed` does not list it", "add it to that list"
        return Problem(Code.DISABLED, reason, fix, settings.causes("mcp", "allowed"), MCP)
    if not any(map(table_at(layer.table, "mcpServers", name).get, ("command", "url", "httpUrl"))):
        reason, causes = (
            f"the server {name} has no command or url",
            (layer.cause("mcpServers", name),),
        )
        return Problem(Code.BAD_CONFIG, reason, "give it one", causes, MCP)
    return None
