"""MCP servers."""

from whyload import paths
from whyload.formats.settings import Table, strings, table_at
from whyload.harnesses.claude.config import Config, parse_settings
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.plugins import Plugin
from whyload.model import Cause, Code, Item, Kind, Problem

MCP = FACTS.documented(
    "MCP",
    "Servers sit under `mcpServers` in ~/.claude.json and in the .mcp.json of the launch folder or "
    "one above, never in settings.json. Tools are sent by name only until the model asks for one.",
    "code.claude.com/docs/en/mcp",
)


def declare_servers(config: Config, plugins: list[Plugin]) -> None:
    run = config.run
    sources = [(config.state_file, config.project_state)]  # strongest first
    for folder in paths.upward(run.env.cwd):
        path = paths.child(folder, ".mcp.json")
        table = run.read_settings(path, parse_settings, MCP) or {}
        if table and "mcpServers" not in table:
            reason = "it has no `mcpServers` key, so none of its servers starts"
            fix = "put the servers under `mcpServers`"
            run.notice(path, 1, Problem(Code.UNKNOWN_KEY, reason, fix, (Cause(path, 1),), MCP))
        sources.append((path, table))
    sources.append((config.state_file, config.state))
    owners: dict[str, str] = {}
    for path, table in sources:
        for name, server in table_at(table, "mcpServers").items():
            if problem := _why_not(config, path, name, server, owners.get(name)):
                run.reject(Item(path, Kind.MCP, name), problem)
            else:
                owners[name] = path
                run.mcp_server(path, name, MCP)
    for plugin in plugins:
        path = f"{plugin.folder}/.mcp.json"
        table = run.read_settings(path, parse_settings, MCP) or {}
        for name in table_at(table, "mcpServers") or table:
            run.mcp_server(path, f"plugin:{plugin.name}:{name}", MCP)


def _why_not(
    config: Config, path: str, name: str, server: object, owner: str | None
) -> Problem | None:
    if not isinstance(server, dict) or not _is_complete(server):
        at = config.run.place(path, "mcpServers", name)
        reason = f"the server {name} needs a `command`, or a `url` and its `type`"
        fix = 'add a command, or "type": "http" beside the url'
        problem = Problem(Code.BAD_CONFIG, reason, fix, (at,), MCP)
        config.run.notice(path, at.line, problem)
        return problem
    if owner:
        reason = f"{config.run.show(owner)} has a server of the same name, and wins"
        return Problem(Code.SHADOWED, reason, "rename one of them", (Cause(owner),), MCP)
    switches = [
        layer.path for off, layer in config.entries("disabledMcpjsonServers") if off == name
    ]
    if name in strings(config.project_state.get("disabledMcpServers")):
        switches.append(config.state_file)
    causes = tuple(config.run.place(file, name) for file in switches)
    return Problem(Code.DISABLED, "it is disabled", "enable it", causes, MCP) if causes else None


def _is_complete(server: Table) -> bool:
    return bool(server.get("command" if server.get("type", "stdio") == "stdio" else "url"))
