"""One run of Gemini CLI, in the order of its request."""

import re

from whyload import paths
from whyload.harnesses.gemini import agents, context, skills
from whyload.harnesses.gemini.commands import Commands
from whyload.harnesses.gemini.extensions import active_extensions
from whyload.harnesses.gemini.facts import FACTS
from whyload.harnesses.gemini.hooks import Hooks
from whyload.harnesses.gemini.servers import declare_servers
from whyload.harnesses.gemini.settings import Settings
from whyload.model import Item, Kind, Step, StepKind, Tier
from whyload.session import Run, Session

OVERRIDE = FACTS.observed(
    "settings",
    "GEMINI_SYSTEM_MD swaps in .gemini/system.md as the system prompt. Context files stay, and the "
    "listings of skills and agents go.",
    "system-prompt-override",
)

_TOOLS = {StepKind.READ: "read_file", StepKind.EDIT: "replace", StepKind.WRITE: "write_file"}


class GeminiSession(Session):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._settings = settings = Settings(run)
        self._context = context.Context(run, settings)
        self._skills, self._agents = skills.Skills(run, settings), agents.Agents(run, settings)
        self._commands, self._hooks = Commands(run, settings), Hooks(run, settings)

    def launch(self) -> None:
        run, settings = self.run, self._settings
        extensions = active_extensions(run, settings)
        run.own_cost(10_500, "gemini-3.1-pro-preview")
        if run.wants(Kind.AGENT):
            self._agents.discover(extensions)
        if run.wants(Kind.SKILL):
            self._skills.discover(extensions)
        self._send_system_prompt()
        if run.wants(Kind.INSTRUCTION):
            self._context.load_at_start(extensions)
        if run.wants(Kind.PROMPT):
            self._commands.discover(extensions)
        if run.wants(Kind.HOOK):
            for layer in settings.layers:
                self._hooks.declare(layer)
        if run.wants(Kind.MCP):
            declare_servers(run, settings, [*(e.manifest for e in extensions), *settings.layers])
        self._hooks.fire("SessionStart", "startup", {"source": "startup"})
        message = self._commands.expand(run.scenario.prompt)
        for written in re.findall(r"(?<!\S)@(\S+)", run.scenario.prompt):
            if run.tree.exists(path := paths.join(run.env.cwd, written)):
                self._context.load_for(path, None, f"on the prompt's mention of {written}")
        self._hooks.fire("BeforeAgent", None, {"prompt": message})

    def _send_system_prompt(self) -> None:
        if self.run.env.variables.get("GEMINI_SYSTEM_MD") in ("1", "true"):
            item = Item(paths.child(self._settings.project_folder, "system.md"), Kind.INSTRUCTION)
            self.run.send(item, self.run.read(item) or "", Tier.ALWAYS, OVERRIDE)
        else:
            self._agents.offer()
            self._skills.offer()

    def touch(self, step: Step) -> None:
        tool = _TOOLS[step.kind]
        self._context.load_for(step.target, context.RESULT_LIMIT)
        self._hooks.fire(
            "AfterTool", tool, {"tool_name": tool, "tool_input": {"file_path": step.target}}
        )

    def use_skill(self, name: str) -> None:
        self._skills.use(name)

    def delegate(self, name: str) -> None:
        agent = self._agents.listed.get(name)
        if not agent and name not in agents.BUILT_IN:
            super().delegate(name)
            return
        with self.run.child():
            if agent:
                self.run.send(agent.item, agent.body, Tier.INVOKED, agents.CHILD)
            elif name == agents.GENERALIST:
                self._send_system_prompt()
            if agent.has_skills if agent else name == agents.GENERALIST:
                self._skills.offer()
            self._context.send_start_files()
