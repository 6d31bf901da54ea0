"""One launch: the order in which the parts reach a request."""

from whyload import paths
from whyload.harnesses.copilot import agents, hooks
from whyload.harnesses.copilot.facts import FACTS
from whyload.harnesses.copilot.instructions import Instructions
from whyload.harnesses.copilot.layout import Layout
from whyload.harnesses.copilot.rules import Rules
from whyload.harnesses.copilot.settings import Settings, declare_servers
from whyload.harnesses.copilot.skill_files import find_skills
from whyload.harnesses.copilot.skills import Skills
from whyload.model import Kind, Step, StepKind, Tier
from whyload.session import Run, Session

OWN_COST = FACTS.observed(
    "own cost",
    "In an empty repository, with claude-sonnet-4.5, the CLI counts 5,256 tokens of system prompt "
    "and 6,268 of tools.",
)

_OWN_TOKENS, _OWN_MODEL = 5_256 + 6_268, "claude-sonnet-4.5"
_TOOLS = {StepKind.READ: "view", StepKind.EDIT: "edit", StepKind.WRITE: "create"}


class CopilotSession(Session):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        layout = self._layout = Layout.of(run)
        self._settings = Settings(run, layout)
        self._instructions, self._rules = Instructions(run, layout), Rules(run, layout)
        found = find_skills(run, layout) if run.wants(Kind.SKILL, Kind.PROMPT) else []
        self._skills = Skills(run, self._settings, found)
        self._agents = agents.find_agents(run, layout) if run.wants(Kind.AGENT) else {}
        self._hooks = hooks.Hooks(run, layout)
        self._at_start = set(layout.upward)
        self._entered = set(layout.upward)

    def launch(self) -> None:
        run = self.run
        run.own_cost(_OWN_TOKENS, _OWN_MODEL)
        if run.wants(Kind.RULE):
            self._rules.find_at_start()
        if run.wants(Kind.HOOK, Kind.SETTINGS):
            self._hooks.declare()
        if run.wants(Kind.MCP):
            declare_servers(run, self._layout)
        self._send_context(agents.BUILT_IN["general-purpose"])
        self._hooks.fire(hooks.START, source="new")
        self._skills.answer_prompt(run.scenario.prompt)
        self._hooks.fire(hooks.PROMPT, prompt=run.scenario.prompt)

    def touch(self, step: Step) -> None:
        self._after_tool(_TOOLS[step.kind], path=step.target)
        if step.kind is not StepKind.READ or not paths.is_within(step.target, self._layout.root):
            return
        self._rules.send_matching(step.target)
        for folder in paths.upward(paths.parent(step.target), self._layout.root):
            if folder not in self._entered:
                self._entered.add(folder)
                self._instructions.send_on_read(folder)
            if folder not in self._at_start:
                self._rules.send_on_read(folder, step.target)

    def use_skill(self, name: str) -> None:
        self._after_tool("skill", skill=name)
        if not self._skills.use(name):
            super().use_skill(name)

    def delegate(self, name: str) -> None:
        agent = self._agents.get(name)
        context = agent.context if agent else agents.BUILT_IN.get(name)
        if context is None:
            super().delegate(name)
            return
        with self.run.child():
            if agent:
                self.run.send(agent.item, agent.page.body, Tier.INVOKED, agents.CHILD)
            self._send_context(context)
            self._hooks.fire(hooks.SUBAGENT, name, agentName=name)
            self._hooks.fire(hooks.PROMPT, prompt="")
        self._after_tool("task", agent_type=name)

    def _send_context(self, context: agents.Context) -> None:
        if context.skill_listing:
            self._skills.offer()
        if context.instructions:
            if self.run.wants(Kind.INSTRUCTION):
                self._instructions.send_at_start()
            self._rules.send_at_start()
        if context.agent_listing:
            agents.offer_agents(self.run, self._agents)
        for name in context.preloaded:
            self._skills.use(name)

    def _after_tool(self, tool: str, **arguments: str) -> None:
        """The text of the hook that runs before a tool follows that of the one that runs after."""
        for event in (hooks.AFTER_TOOL, hooks.BEFORE_TOOL):
            self._hooks.fire(event, tool, toolName=tool, toolArgs=arguments)
