"""The hooks that settings files, plugins, skills and agents declare."""

import shlex

from msgspec.structs import replace

from whyload import paths
from whyload.formats.hook_tables import Handler, handlers
from whyload.formats.settings import strings, table_at
from whyload.harnesses.claude.config import Config, parse_settings
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.header import Page
from whyload.harnesses.claude.hook_rules import CONDITIONS, PAYLOADS, SOURCES
from whyload.harnesses.claude.modes import Modes, Part
from whyload.mechanisms import hook_entries
from whyload.mechanisms.hooks import Hooks, Registered
from whyload.mechanisms.locations import Spot
from whyload.mechanisms.plugins import Plugin, PluginLayer
from whyload.mechanisms.settings import Layer
from whyload.model import Cause, Code, Problem, Reach
from whyload.runs.shell import Command

OF_AGENTS = FACTS.observed(
    "hooks",
    "Hooks in a subagent's frontmatter add nothing to a subagent's first request or to its parent. "
    "They do run for the main agent: a project's, only with a record of trust.",
    "hook-in-agent",
    "agent-as-main",
    "agent-as-main-trusted",
)

_BEFORE_A_SUBAGENT = {"SessionStart", "SubagentStart", "UserPromptSubmit"}


class HookTables(Hooks):
    def read(self, spot: Spot) -> Layer | None:
        table = self.run.read_settings(spot.path, parse_settings, SOURCES)
        return Layer(spot.path, table, self.run.tree.text(spot.path) or "") if table else None

    def add_frontmatter(self, path: str, page: Page, plugin: Plugin | None = None) -> None:
        if "hooks" in page.fields and all(entry.hook.path != path for entry in self.registered):
            fields = path, page.fields, self.run.tree.text(path) or ""
            self.declare(PluginLayer(*fields, plugin=plugin) if plugin else Layer(*fields))

    def add_main_agent(self, path: str, page: Page) -> None:
        config = self.run.use(Config)
        is_trusted = config.project_state.get("hasTrustDialogAccepted") is True
        if is_trusted or paths.is_within(path, config.folders.personal):
            self.add_frontmatter(path, page)
        elif page.fields.get("hooks"):
            reason = "its hooks run only once the folder's trust dialog has been accepted"
            key, fix = Cause(path, page.lines.get("hooks")), "accept it in an interactive session"
            self.run.notice(path, key.line, Problem(Code.UNTRUSTED, reason, fix, (key,), OF_AGENTS))

    def check_subagent(self, path: str, page: Page) -> None:
        for event in sorted(table_at(page.fields, "hooks").keys() & _BEFORE_A_SUBAGENT):
            reason = f"a {event} hook in a subagent's own frontmatter does not run for the subagent"
            fix = (
                "move it to SubagentStart in settings.json, with the subagent's name as the matcher"
            )
            key = self.run.place(path, "hooks", event)
            self.run.notice(
                path, key.line, Problem(Code.HOOK_UNHEARD, reason, fix, (key,), OF_AGENTS)
            )

    def check_scripts(self, path: str, page: Page, plugin: Plugin | None = None) -> None:
        """Report the missing scripts of a skill's or a subagent's hooks, before it is called."""
        if not (self.is_wanted and (events := page.fields.get("hooks"))):
            return
        if not any(hook_entries.flaws(self.declared, events)):
            layer = Layer(path, page.fields, self.run.tree.text(path) or "")
            for handler in (one for one in handlers(events) if not self.fault(layer, one)):
                self.report_missing(
                    layer, Registered(self.hook_of(layer, handler), handler, plugin)
                )

    def why_off(self, layer: Layer, entry: Registered) -> Problem | None:
        """Only managed settings can switch off the managed hooks."""
        modes, off = self.run.use(Modes), super().why_off(layer, entry)
        if off and (modes.is_managed(off.causes[0].path) or not modes.is_managed(layer.path)):
            return off
        return modes.why_off(Part.HOOKS, layer.path, of_plugin=bool(entry.plugin))

    def why_never_due(self, entry: Registered) -> Problem | None:
        event = entry.hook.event
        if entry.handler.fields.get("if") and not self.declared.events[event].on_tool:
            reason = f"`if` tests a tool call, so a hook on {event} that has one never runs"
            return Problem(Code.BAD_CONFIG, reason, "remove the `if`", fact=CONDITIONS)
        return super().why_never_due(entry)

    def label_of(self, layer: Layer, handler: Handler) -> str:
        fields = handler.fields
        payload: str = fields[PAYLOADS[fields["type"]]]
        return shlex.join([payload, *strings(fields["args"])]) if "args" in fields else payload

    def reach_of(self, handler: Handler) -> Reach:
        asks_model = handler.fields["type"] in ("prompt", "agent")
        return Reach.NONE if asks_model else super().reach_of(handler)

    def command_for(self, entry: Registered) -> Command | None:
        fields = entry.handler.fields
        if fields.get("shell") == "powershell" or not (command := super().command_for(entry)):
            return None
        words = [fields["command"], *strings(fields.get("args"))]
        for name, value in command.variables.items():
            words = [word.replace(f"${{{name}}}", value) for word in words]
        of_settings = {
            name: str(value)
            for layer in self.run.use(Config).layers
            for name, value in table_at(layer.table, "env").items()
        }
        variables = {**of_settings, **command.variables, "CLAUDECODE": "1"}
        line = shlex.join(words) if "args" in fields else command.line
        return replace(command, line=line, variables=variables)
