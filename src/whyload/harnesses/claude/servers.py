"""MCP servers."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from msgspec.structs import replace

from whyload.formats.server_sizes import Tool
from whyload.formats.settings import Table, strings, table_at
from whyload.harnesses.claude.agents import Agent, ClaudeAgents
from whyload.harnesses.claude.config import Config, parse_settings
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.folders import UP_TO_TOP
from whyload.harnesses.claude.modes import Modes, Part
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.collection import Clash
from whyload.mechanisms.locations import Location, Spot, spots
from whyload.mechanisms.measured import Measured
from whyload.mechanisms.plugins import plugin_at
from whyload.mechanisms.server_definitions import Definition, definition_of
from whyload.mechanisms.server_sending import Deferral, Sending
from whyload.mechanisms.server_starting import Starting, Syntax
from whyload.mechanisms.servers import Server, Servers, ServerTable
from whyload.mechanisms.settings import Layer
from whyload.model import Cause, Code, Problem

MCP = FACTS.documented(
    "MCP",
    "Servers sit under `mcpServers` in ~/.claude.json and in the .mcp.json of the launch folder or "
    "one above, never in settings.json.",
    "code.claude.com/docs/en/mcp",
)
SENT = FACTS.observed(
    "MCP",
    "A server's tools are sent by name only until the model asks for one, unless the server or the "
    "tool is marked `alwaysLoad`. Instructions are sent to the main thread. They and each "
    "description are cut at 4,096 characters. Prompts are not sent.",
    *("server-large", "server-small", "server-nested", "server-instructions"),
    *("server-always-load", "server-child"),
)
FACTS.observed(
    "MCP",
    "Every tool is sent whole, and with them 6,000 tokens of its own deferred tools, if "
    "ENABLE_TOOL_SEARCH is false, if it is `auto:N` and the tools fill under N% of the window, if "
    "the agent lacks ToolSearch, if experimental betas are off, or on a Claude 3 model.",
    *("server-whole", "server-auto-below", "server-auto-above", "server-no-search"),
    *("server-no-betas", "server-claude-3"),
)
DENIED = FACTS.observed(
    "MCP",
    "A rule in permissions.deny for a server or its tools takes the tools away, and leaves the "
    "instructions. `deniedMcpServers` and `allowedMcpServers` keep a server from starting.",
    *("server-denied", "server-policy"),
)
STARTS = FACTS.observed(
    "MCP",
    "A server runs in the launch folder, with no shell, and `cwd` is ignored. ${NAME} is "
    "expanded. Only a plugin's server gets ${CLAUDE_PLUGIN_ROOT} and ${CLAUDE_PROJECT_DIR}.",
    "starting-servers",
)

SERVERS = ServerTable(
    fact=MCP,
    files=(Location(UP_TO_TOP, ".mcp.json"),),
    parse=parse_settings,
    clash=Clash.FIRST_WINS,
    starting=Starting(
        fact=STARTS,
        expands=(Syntax.BRACES,),
        plugin_variables=("CLAUDE_PLUGIN_ROOT",),
        more_for_plugins=("CLAUDE_PROJECT_DIR",),
        takes_cwd=False,
    ),
    sending=Sending(
        fact=SENT,
        deferral=Deferral.TO_NAMES,
        unless="whole with `alwaysLoad` or `ENABLE_TOOL_SEARCH=false`",
        tool_name="mcp__{server}__{tool}",
        description_cap=4096,
        instructions=Wrapper(6, names=1),
        instructions_cap=4096,
        instructions_frame=124,
        resources_frame=64,
    ),
)

_SEARCH_TOOL, _SEARCH_VARIABLE = "ToolSearch", "ENABLE_TOOL_SEARCH"
# Characters: its own tools that are deferred with those of servers, and its tools for resources.
_OWN_DEFERRED, _OWN_DEFERRED_OLDER, _WHOLE_RESOURCE_TOOLS = 24_200, 32_000, 1_160
_AUTO_PERCENT, _AUTO_CHARACTERS_PER_TOKEN = 10, 2.5


class ClaudeServers(Servers):
    _agent: Agent  # of the thread that is being opened

    def sources(self) -> Iterator[Layer]:
        """The state file holds the strongest servers, for this project, and also the weakest."""
        config = self.run.use(Config)
        path = config.folders.state_file
        text = self.run.tree.text(path) or ""
        yield Layer(path, config.project_state, text)
        yield from filter(None, map(self.read, spots(self.run, self.declared.files)))
        yield from self.of_plugins()
        yield Layer(path, config.state, text)

    def read(self, spot: Spot) -> Layer | None:
        layer, key = super().read(spot), self.declared.key
        if layer and layer.table and key not in layer.table:
            reason = f"it has no `{key}` key, so none of its servers starts"
            fix, causes = f"put the servers under `{key}`", (Cause(layer.path, 1),)
            self.run.notice(layer.path, 1, Problem(Code.UNKNOWN_KEY, reason, fix, causes, MCP))
        return layer

    def keeps_its_name(self, problem: Problem) -> bool:
        return False

    def obstacle(self, layer: Layer, name: str, server: Any, rival: Layer | None) -> Problem | None:
        of_plugin = bool(plugin_at(layer))
        if off := self.run.use(Modes).why_off(Part.SERVERS, layer.path, of_plugin=of_plugin):
            return off
        if isinstance(server, dict) and _is_complete(server):
            problem = super().obstacle(layer, name, server, rival)
            if problem and rival:
                reason = f"{self.run.show(rival.path)} has a server of the same name, and wins"
                return replace(problem, reason=reason)
            return problem or self._why_not_allowed(self.name_of(layer, name), server)
        at = layer.cause(self.declared.key, name)
        reason = f"the server {name} needs a `command`, or a `url` and its `type`"
        fix = 'add a command, or "type": "http" beside the url'
        problem = Problem(Code.BAD_CONFIG, reason, fix, (at,), MCP)
        self.run.notice(layer.path, at.line, problem)
        return problem

    def why_off(self, name: str) -> Problem | None:
        config = self.run.use(Config)
        shared, own = "disabledMcpjsonServers", "disabledMcpServers"
        lists = [(one.path, shared) for off, one in config.entries(shared) if off == name]
        if name in strings(config.project_state.get(own)):
            lists.append((config.folders.state_file, own))
        if not lists:
            return None
        reason = f"the server {name} is disabled, as `{lists[0][1]}` lists it"
        causes = tuple(self.run.place(file, key, name) for file, key in lists)
        return Problem(Code.DISABLED, reason, "enable it", causes, MCP)

    def _why_not_allowed(self, name: str, server: Table) -> Problem | None:
        config, definition = self.run.use(Config), definition_of(server)
        for layer in config.layers:
            if any(_names(one, name, definition) for one in _entries(layer, "deniedMcpServers")):
                reason, causes = "`deniedMcpServers` lists it", (layer.cause("deniedMcpServers"),)
                return Problem(Code.DISABLED, reason, "take it off that list", causes, DENIED)
        if config.value("allowedMcpServers") is None:
            return None
        allowed = [one for layer in config.layers for one in _entries(layer, "allowedMcpServers")]
        # Once the list has a command or a URL, a name no longer lets such a server in.
        exact = [
            one for one in allowed if ("serverUrl" if definition.url else "serverCommand") in one
        ]
        if any(_names(one, name, definition) for one in exact or allowed):
            return None
        reason, places = "`allowedMcpServers` does not list it", config.causes("allowedMcpServers")
        return Problem(Code.DISABLED, reason, "add it to that list", places, DENIED)

    def send(self) -> None:
        self.send_to(self.run.use(ClaudeAgents).main)

    def send_to(self, agent: Agent) -> None:
        self._agent = agent
        if self.is_wanted and self._is_search_off():
            is_older = self.run.use(Config).model.is_older
            self.run.frame(_OWN_DEFERRED_OLDER if is_older else _OWN_DEFERRED)
        super().send()

    def sending(self) -> Sending:
        sending = self.declared.sending
        written = self.run.use(Config).variable("CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH")
        if re.fullmatch(r"[1-9]\d{0,8}", written):
            sending = replace(sending, description_cap=int(written), instructions_cap=int(written))
        if self.run.thread == "child":
            sending = replace(sending, instructions=None)
        if self._is_search_off() or not self._agent.has_tool(_SEARCH_TOOL):
            return replace(sending, deferral=Deferral.NONE, resources_frame=_WHOLE_RESOURCE_TOOLS)
        return sending

    def is_kept_whole(self, server: Server, tool: Tool) -> bool:
        return tool.always_load or server.table.get("alwaysLoad") is True

    def why_withheld(self, server: Server, tool: str) -> Problem | None:
        name, agent = self.declared.sending.name_of(server.name, tool), self._agent
        for rule, layer in self.run.use(Config).deny_rules:
            if _covers(rule, name):
                reason, causes = f"permissions.deny has {rule}", (layer.cause("deny", rule),)
                return Problem(Code.DISABLED, reason, "narrow that rule", causes, DENIED)
        allowed = agent.page.names("tools") if "tools" in agent.page.fields else ["*"]
        is_denied = any(_covers(rule, name) for rule in agent.page.names("disallowedTools"))
        if is_denied or not any(_covers(rule, name) for rule in allowed):
            reason = f"the agent {agent.name} does not have its tools"
            causes = (Cause(agent.item.path if agent.item else server.layer.path),)
            return Problem(Code.DISABLED, reason, "add them to its `tools`", causes, DENIED)
        return None

    def names_tools(self, server: Server) -> bool:
        start = self.declared.sending.name_of(server.name, "")
        return any(rule.startswith(start) for rule in self._agent.page.names("tools"))

    def _is_search_off(self) -> bool:
        config = self.run.use(Config)
        written = config.variable(_SEARCH_VARIABLE).strip().lower()
        if auto := re.fullmatch(r"auto(?::(\d{1,3}))?", written):
            threshold = config.model.window_tokens * int(auto[1] or _AUTO_PERCENT) / 100
            if self._deferrable_characters() < threshold * _AUTO_CHARACTERS_PER_TOKEN:
                return True
        return bool(
            written in ("false", "0", "no", "off")
            or config.is_on("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS")
            or config.denial(_SEARCH_TOOL)
            or "claude-3" in config.model.name
        )

    def _deferrable_characters(self) -> int:
        measurements = filter(None, map(self.run.use(Measured).of, self.started))
        tools = (tool for one in measurements for tool in one.tools.values())
        return _OWN_DEFERRED + sum(t.description.characters + t.schema.characters for t in tools)


def _covers(rule: str, tool: str) -> bool:
    """A rule names a tool, a whole server, or has wildcards."""
    is_server = rule.count("__") == 1 and tool.startswith(f"{rule}__")
    return is_server or fnmatchcase(tool, rule.replace("[", "[[]"))


def _entries(layer: Layer, key: str) -> list[Table]:
    listed = layer.table.get(key)
    return list(map(table_at, listed)) if isinstance(listed, list) else []


def _names(entry: Table, name: str, definition: Definition) -> bool:
    """Say whether an entry of an allow or deny list stands for the server."""
    return (
        entry.get("serverName") == name
        or entry.get("serverCommand") == [definition.command, *definition.args]
        or any(
            fnmatchcase(definition.url, url)
            for url in strings(entry.get("serverUrl"))
            if definition.url
        )
    )


def _is_complete(server: Table) -> bool:
    return bool(server.get("command" if server.get("type", "stdio") == "stdio" else "url"))
