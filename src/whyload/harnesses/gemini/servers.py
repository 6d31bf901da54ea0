"""MCP servers."""

from functools import cached_property

from whyload import paths
from whyload.formats.settings import Table, dig, parse_json, parse_toml, strings, table_at
from whyload.harnesses.gemini.facts import FACTS, SOURCE
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.locations import Folders
from whyload.mechanisms.server_sending import Sending
from whyload.mechanisms.server_starting import Starting, Syntax
from whyload.mechanisms.servers import Server, Servers, ServerTable
from whyload.mechanisms.settings import Settings
from whyload.mechanisms.switches import OffIfListed, OffUnlessListed
from whyload.model import Cause, Code, Problem

MCP = FACTS.documented(
    "MCP",
    "Servers sit under `mcpServers` in the settings or an extension's manifest.",
    SOURCE,
)
SENT = FACTS.observed(
    "MCP",
    "Every tool is sent whole, with a parameter of the agent's own, and a server's instructions "
    "join the project's context. Prompts are not sent. A subagent gets the instructions, and the "
    "tools that its own list allows.",
    "server-child",
    *("server-large", "server-small", "server-nested", "server-instructions"),
)
DENIED = FACTS.observed(
    "MCP",
    "A server's `includeTools` and `excludeTools`, `tools.core`, `tools.exclude` and a personal "
    "policy that denies take tools away, and leave the instructions. A server that is off in "
    "mcp-server-enablement.json does not start.",
    *("server-denied", "server-core", "server-policy"),
)
STARTS = FACTS.observed(
    "MCP",
    "A server runs in the launch folder or its `cwd`, with no shell. $NAME and ${NAME} are "
    "expanded, and in an extension ${extensionPath}.",
    "starting-servers",
)

SERVERS = ServerTable(
    fact=MCP,
    in_settings=True,
    starts=("command", "url", "httpUrl"),
    switches=(OffIfListed("mcp.excluded", MCP), OffUnlessListed("mcp.allowed", MCP)),
    starting=Starting(
        fact=STARTS,
        expands=(Syntax.BARE, Syntax.BRACES),
        plugin_variables=("extensionPath",),
        more_for_plugins=("workspacePath",),
    ),
    sending=Sending(
        fact=SENT,
        unsafe=r"[^A-Za-z0-9_.:-]",
        tool_tokens=48,
        instructions=Wrapper(125, names=1),
        instructions_frame=72,
        resources_frame=640,
        allow_key="includeTools",
        deny_key="excludeTools",
    ),
)
_ENABLEMENT = "mcp-server-enablement.json"


class GeminiServers(Servers):
    def why_off(self, name: str) -> Problem | None:
        path = paths.child(self.run.use(Folders).personal, _ENABLEMENT)
        if dig(self.run.peek_settings(path, parse_json), name.lower(), "enabled") is False:
            fix, causes = f"run `gemini mcp enable {name}`", (self.run.place(path, name.lower()),)
            return Problem(Code.DISABLED, "it is disabled", fix, causes, DENIED)
        return super().why_off(name)

    def lists(self, entry: str, tool: str) -> bool:
        return entry.partition("(")[0] == tool

    def spellings(self, server: Server, tool: str) -> set[str]:
        return {*super().spellings(server, tool), "mcp_*"}

    def why_withheld(self, server: Server, tool: str) -> Problem | None:
        settings, names = self.run.use(Settings), self.spellings(server, tool)
        for entry, layer in settings.union("tools", "exclude").items():
            if entry in (*names, tool):
                reason, causes = f"`tools.exclude` lists {entry}", (layer.cause("exclude", entry),)
                return Problem(Code.DISABLED, reason, "take it off that list", causes, DENIED)
        core = settings.value("tools", "core")
        if core is not None and names.isdisjoint(strings(core)):
            reason, places = "`tools.core` leaves its tools out", settings.causes("tools", "core")
            return Problem(Code.DISABLED, reason, "add them to that list", places, DENIED)
        covering = (pair for pair in self._policies if _covers(pair[1], server.name, tool, names))
        path, rule = next(covering, ("", {}))
        if rule.get("decision") == "deny" and "argsPattern" not in rule:
            reason = f"a rule in {self.run.show(path)} denies its tools"
            return Problem(Code.DISABLED, reason, "narrow that rule", (Cause(path),), DENIED)
        return super().why_withheld(server, tool)

    def names_tools(self, server: Server) -> bool:
        start = self.declared.sending.name_of(server.name, "")
        core = strings(self.run.use(Settings).value("tools", "core"))
        return (
            super().names_tools(server)
            or any(entry.startswith(start) for entry in core)
            or any(rule.get("decision") != "deny" for _, rule in self._policies)
        )

    @cached_property
    def _policies(self) -> list[tuple[str, Table]]:
        """List the personal rules that hold in every mode, each with its file, strongest first."""
        run, rules = self.run, list[tuple[str, Table]]()
        for path in run.tree.walk(paths.child(run.use(Folders).personal, "policies"), depth=0):
            listed = path.endswith(".toml") and run.peek_settings(path, parse_toml).get("rule")
            tables = map(table_at, listed if isinstance(listed, list) else ())
            rules += [
                (path, r) for r in tables if type(r.get("priority")) is int and "modes" not in r
            ]
        return sorted(rules, key=lambda pair: -pair[1]["priority"])


def _covers(rule: Table, server: str, tool: str, full_names: set[str]) -> bool:
    named = strings(rule.get("toolName", "*"))
    if "mcpName" in rule:
        return rule["mcpName"] in (server, "*") and not {tool, "*"}.isdisjoint(named)
    return not {*full_names, "*"}.isdisjoint(named)
