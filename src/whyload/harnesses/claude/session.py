"""One session: the order in which the parts reach each request."""

from collections.abc import Iterator
from contextlib import contextmanager

from whyload.formats import javascript
from whyload.harnesses.claude import (
    advice,
    agents,
    bodies,
    bundled,
    frontmatter_hooks,
    mcp,
    notes,
    strays,
)
from whyload.harnesses.claude.agents import Agent
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.denials import Denials
from whyload.harnesses.claude.hook_config import declare_hooks
from whyload.harnesses.claude.hooks import Hooks
from whyload.harnesses.claude.instructions import Instructions
from whyload.harnesses.claude.models import DEFAULT, Model
from whyload.harnesses.claude.plugins import enabled_plugins
from whyload.harnesses.claude.skill_files import Skill
from whyload.harnesses.claude.skills import Skills
from whyload.model import Basis, Cause, Item, Kind, Problem, Step, StepKind, Tier
from whyload.session import Candidate, Run, Session


class ClaudeSession(Session):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._config = Config(run)
        self._denials = Denials(self._config)
        self._instructions = Instructions(self._config, self._denials)
        self._skills = Skills(self._config)
        self._hooks = Hooks(self._config, [])
        self._agents: dict[str, Agent] = {}
        self._main = agents.GENERAL
        self._offers_are_late = False
        self._invoked: set[tuple[str, str]] = set()  # each body is sent once

    def launch(self) -> None:
        run, model = self.run, self._config.model
        self._find()
        run.own_cost(
            model.own_tokens,
            model.name,
            Basis.OBSERVED if model.name == DEFAULT else Basis.ESTIMATED,
        )
        self._become_main_agent()
        skill, text = self._expand_prompt()
        is_path = not skill and bodies.starts_with_path(text)
        # With no step to follow, the offers would get no decision, and so they are not put off.
        self._offers_are_late = is_path and bool(run.scenario.steps)
        files = [] if is_path else self._mentioned(text)
        for path in files:
            self._skills.touch(path)
        if model.is_older:
            self._send_listings(files)
        else:
            self._attach(files)
        self._send_instructions()
        if self._main.item and (opening := self._main.page.text("initialPrompt")):
            run.send(self._main.item, opening, Tier.ALWAYS, agents.MAIN)
        if skill:
            self._invoked.add((skill.item.path, text))
            self._hooks.add(frontmatter_hooks.skill_hooks(self._config, skill))
            bodies.send_body(run, skill, text)
        if not model.is_older:
            self._send_listings([])

    def touch(self, step: Step) -> None:
        denied = self._denials.why_denied(step.target, to_change=step.kind is not StepKind.READ)
        if denied and self.run.trying is None:
            self.run.refuse_step(denied.reason)
            return
        later = []
        with self._tool_call(step.kind.capitalize(), file_path=step.target) as allowed:
            if allowed:
                later = self._instructions.touch(step)
                self._skills.touch(step.target)
        self._instructions.send_agents_files(later)
        self._announce()

    def use_skill(self, name: str) -> None:
        skill = self._skills.for_model(name.removeprefix("/"))
        own = bundled.ALIASES.get(name, name)
        is_bundled = own in bundled.BUNDLED and not self._skills.is_taken(own)
        if not (skill or is_bundled) or self._config.denial("Skill", f"Skill({name})"):
            self.run.refuse_step(f"the model cannot call a skill named {name}")
            return
        with self._tool_call("Skill", skill=name) as allowed:
            if allowed and skill:
                self._invoke(skill)
            elif allowed and own in bundled.FORKING:
                self._start_child(agents.GENERAL)
        self._announce()

    def delegate(self, name: str) -> None:
        if name not in self._agents:
            super().delegate(name)
            for event in ("PreToolUse", "PostToolUseFailure"):
                self._hooks.send(self._hooks.fire(event, "Agent", tool_name="Agent"))
            return
        with self._tool_call("Agent", subagent_type=name) as allowed:
            if allowed:
                self._start_child(self._agents[name])
        if self._offers_are_late:
            self._send_offers()

    def why_unread(self, candidate: Candidate) -> Problem | None:
        return advice.why_unread(self.run, candidate)

    def _find(self) -> None:
        run, config = self.run, self._config
        plugins = list(enabled_plugins(config))
        if run.wants(Kind.INSTRUCTION, Kind.RULE):
            self._instructions.find()
        if run.wants(Kind.SKILL, Kind.PROMPT):
            self._skills.find(plugins)
        if run.wants(Kind.AGENT):
            self._agents = agents.find_agents(config, plugins)
        if run.wants(Kind.SETTINGS, Kind.HOOK, Kind.MCP):
            advice.check_settings(config)
            self._hooks = Hooks(config, declare_hooks(config, plugins))
            mcp.declare_servers(config, plugins)
        self._main = self._agents.get(config.get("agent"), agents.GENERAL)
        for agent in self._agents.values():
            if agent.item and agent is not self._main:
                self._skills.check_preloads(agent.item, agent.page)
                frontmatter_hooks.check_subagent_hooks(config, agent.item.path, agent.page)
        if causes := config.denial("Skill"):
            self._skills.withhold_all("a permission rule denies the Skill tool", causes)
        strays.reject_strays(config)

    def _become_main_agent(self) -> None:
        agent, config = self._main, self._config
        if not agent.item:
            return
        trigger, body = "at launch, as the main agent", javascript.trim(agent.page.body)
        self.run.send(agent.item, body, Tier.ALWAYS, agents.MAIN, trigger=trigger)
        self._send_agent_memory(agent, Tier.ALWAYS)
        self._hooks.add(frontmatter_hooks.main_agent_hooks(config, agent.item.path, agent.page))
        if not agent.has_tool("Skill"):
            causes = (Cause(agent.item.path, agent.page.lines.get("tools")), *config.cause("agent"))
            self._skills.withhold_all(f"the main agent {agent.name} has no Skill tool", causes)

    def _mentioned(self, text: str) -> list[str]:
        named = bodies.mentioned_files(self.run, text)
        return [path for path in named if not self._denials.why_denied(path)]

    def _invoke(self, skill: Skill) -> None:
        self._hooks.add(frontmatter_hooks.skill_hooks(self._config, skill))
        if skill.page.text("context") == "fork":
            self._start_child(self._agents.get(skill.page.text("agent"), agents.GENERAL), skill)
            return
        text = bodies.filled_in(self._config, skill)
        if text is not None and (skill.item.path, text) not in self._invoked:
            self._invoked.add((skill.item.path, text))
            self._attach(self._mentioned(text))
            bodies.send_body(self.run, skill, text)

    def _expand_prompt(self) -> tuple[Skill | None, str]:
        prompt = self.run.scenario.prompt
        name, _, arguments = prompt.partition(" ")
        if name.startswith("/") and (skill := self._skills.for_user(name[1:])):
            text = bodies.filled_in(self._config, skill, arguments.strip())
            if text is not None:
                return skill, text
        return None, prompt

    def _send_instructions(self) -> None:
        if self.run.wants(Kind.INSTRUCTION, Kind.RULE):
            self._instructions.send_launch_files()
            notes.send_auto_memory(self._config)

    def _send_listings(self, attached: list[str]) -> None:
        run, hooks = self.run, self._hooks
        hooks.send(hooks.fire("SessionStart", "startup", source="startup"))
        self._attach(attached)
        if not self._offers_are_late:
            self._send_offers()
        hooks.send(hooks.fire("UserPromptSubmit", None, prompt=run.scenario.prompt))

    def _send_offers(self) -> None:
        run, self._offers_are_late = self.run, False
        if run.wants(Kind.INSTRUCTION):
            notes.send_output_style(self._config)
        if self._main.has_tool("Agent") or self._main.has_tool("Task"):
            agents.offer_agents(run, self._agents)
        else:
            agents.hold_agents(self._config, self._agents, self._main)
        if run.wants(Kind.SKILL, Kind.PROMPT):
            self._skills.announce(first=True)

    def _announce(self) -> None:
        if self._offers_are_late:
            self._send_offers()
        self._skills.announce()

    def _attach(self, files: list[str]) -> None:
        for path in files:
            if path not in self._instructions.held:
                self._instructions.held.add(path)
                bodies.attach(self.run, path)
            self._skills.touch(path)
        self._instructions.mention(files)

    @contextmanager
    def _tool_call(self, tool: str, **arguments: str) -> Iterator[bool]:
        """Run the hooks around a tool. Yields whether they let it run."""
        details = {"tool_name": tool, "tool_input": arguments}
        before = self._hooks.fire("PreToolUse", tool, **details)
        if before.blocked:
            self.run.refuse_step("a PreToolUse hook blocks it")
        # For an older model the hooks' text joins the tool's result, ahead of all the rest.
        if not self._config.model.is_older:
            yield not before.blocked
        self._hooks.send(before)
        if not before.blocked:
            self._hooks.send(self._hooks.fire("PostToolUse", tool, **details, tool_response={}))
        if self._config.model.is_older:
            yield not before.blocked

    def _start_child(self, agent: Agent, task: Skill | None = None) -> None:
        run, config, page = self.run, self._config, agent.page
        named = page.text("model")
        model = config.model if named in ("", "inherit") else config.model_named(named)
        with run.child():
            if agent.item:
                run.send(agent.item, javascript.trim(page.body), Tier.INVOKED, agents.CHILD)
                self._send_agent_memory(agent, Tier.INVOKED)
            if model.is_older:
                self._send_child_listings(agent, model)
            if not page.is_true("omitClaudeMd"):
                self._send_instructions()
            for skill in [task, *map(self._skills.for_model, page.names("skills"))]:
                if skill and (text := bodies.filled_in(config, skill)):
                    bodies.send_body(run, skill, text)
            if not model.is_older:
                self._send_child_listings(agent, model)

    def _send_child_listings(self, agent: Agent, model: Model) -> None:
        self._hooks.send(self._hooks.fire("SubagentStart", agent.name, agent_type=agent.name))
        if agent.has_tool("Skill") and not self._config.denial("Skill"):
            self._skills.list_for_child(model)

    def _send_agent_memory(self, agent: Agent, tier: Tier) -> None:
        cwd = self.run.env.cwd
        folder = {
            "user": f"{self._config.personal}/agent-memory",
            "project": f"{cwd}/.claude/agent-memory",
            "local": f"{cwd}/.claude/agent-memory-local",
        }.get(agent.page.text("memory"))
        if folder and notes.memory_is_on(self._config):
            path = f"{folder}/{agent.name.replace(':', '-')}/MEMORY.md"
            notes.send_memory(self.run, Item(path, Kind.INSTRUCTION), tier)
