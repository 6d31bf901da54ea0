"""One `opencode run`. A request is the system prompt, the tools, then the conversation."""

from whyload.harnesses.opencode import agents, commands, cost, definitions, extensions
from whyload.harnesses.opencode.agents import Agent, Agents
from whyload.harnesses.opencode.config import Config
from whyload.harnesses.opencode.instructions import Instructions
from whyload.harnesses.opencode.layout import Layout
from whyload.harnesses.opencode.permissions import Rule, denial, removal
from whyload.harnesses.opencode.skills import Skills
from whyload.model import Kind, Step, StepKind, Tier
from whyload.session import Run, Session


class OpenCodeSession(Session):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._layout = layout = Layout(run)
        self._config = config = Config(run, layout)
        # Agents and commands are always read: one with a wrong value stops the start.
        self._agents = Agents(run, config)
        self._commands = definitions.definitions(run, config, definitions.COMMAND)
        self._instructions = Instructions(run, layout, config)
        self._skills = Skills(run, layout, config)
        self._lead = self._agents.default()

    def launch(self) -> None:
        run, lead = self.run, self._lead
        if run.wants(Kind.INSTRUCTION, Kind.RULE):
            self._instructions.find()
        if run.wants(Kind.SKILL):
            self._skills.find()
        if run.wants(Kind.SETTINGS, Kind.HOOK, Kind.MCP):
            extensions.declare_plugins(run, self._layout, self._config)
            extensions.declare_servers(run, self._config)
        if run.wants(Kind.PROMPT):
            commands.hold(run, self._commands)
        cost.declare(run, has_own_prompt=bool(lead.definition and lead.definition.body))
        self._open(lead, lead.rules, Tier.ALWAYS)
        if run.scenario.prompt.startswith("/"):
            self._run_command(*run.scenario.prompt[1:].partition(" ")[::2])

    def touch(self, step: Step) -> None:
        if step.kind is StepKind.READ:
            self._instructions.on_read(step.target)

    def use_skill(self, name: str) -> None:
        self._skills.use(name, self._lead.rules)

    def delegate(self, name: str) -> None:
        rules = self._lead.rules
        if not (agent := self._agents.named.get(name)):
            super().delegate(name)
        elif rule := removal(rules, "task") or denial(rules, "task", name):
            self.run.refuse_step(str(rule))
        else:
            with self.run.child():
                self._open(agent, agents.child_rules(agent), Tier.INVOKED)

    def _open(self, agent: Agent, rules: list[Rule], tier: Tier) -> None:
        """The system prompt and the tools of an agent's first request."""
        self._agents.send_prompt(agent, tier)
        self._instructions.send_system()
        self._skills.offer(agent.rules)
        if self.run.wants(Kind.AGENT):
            self._agents.offer(rules)

    def _run_command(self, name: str, arguments: str) -> None:
        if command := self._commands.get(name):
            item, template = command.item, command.body
        elif skill := self._skills.named.get(name):
            item, template = skill.item, skill.page.body
        else:
            self.run.refuse_step(f"it has no command named /{name}")
            return
        commands.invoke(self.run, self._layout, self._instructions, item, template, arguments)
