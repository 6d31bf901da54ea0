"""One session: the order in which the parts reach each request."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from whyload.formats import javascript
from whyload.harnesses.claude import agents, bodies, bundled, changes, notes
from whyload.harnesses.claude.agents import Agent
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.denials import Denials
from whyload.harnesses.claude.hooks import ClaudeHooks
from whyload.harnesses.claude.idle_settings import IdleSettings
from whyload.harnesses.claude.instructions import ClaudeInstructions
from whyload.harnesses.claude.models import DEFAULT, Model
from whyload.harnesses.claude.modes import SIMPLE, SIMPLE_TOKENS, Modes, Part
from whyload.harnesses.claude.notes import OutputStyle
from whyload.harnesses.claude.prompt import FORKED, Prompt, omitted_instructions, read_prompt
from whyload.harnesses.claude.servers import ClaudeServers
from whyload.harnesses.claude.shell import SHELL, Bash, takes
from whyload.harnesses.claude.skill_files import Skill
from whyload.harnesses.claude.skills import ClaudeSkills
from whyload.mechanisms.base import Mechanism
from whyload.mechanisms.compaction import Conversation
from whyload.mechanisms.near_misses import NearMisses
from whyload.mechanisms.session import Session
from whyload.model import Basis, Cause, Code, Fact, Problem, Step, StepKind, Tier
from whyload.runs.run import Run


class ClaudeSession(Session):
    on_touch = (ClaudeInstructions, ClaudeSkills)

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._config, self._denials = run.use(Config), run.use(Denials)
        self._skills, self._agents = run.use(ClaudeSkills), run.use(agents.ClaudeAgents)
        self.send([IdleSettings])
        self._hooks = run.use(ClaudeHooks)
        self._prompt = Prompt("")
        self._put_off: list[type[Mechanism]] = []  # what waits for the second request
        self._has_batch_fired = False  # in this step
        self._invoked: set[tuple[str, str]] = set()  # each body is sent once

    @property
    def _main(self) -> Agent:
        return self._agents.main

    @property
    def _instructions(self) -> ClaudeInstructions:
        return self.run.use(ClaudeInstructions)

    def launch(self) -> None:
        self._check_subagents()
        for skill in self._skills.found_at_launch():
            self._hooks.check_scripts(skill.path, skill.page, skill.plugin)
        if causes := self._config.denial("Skill"):
            self._skills.withhold_all("a permission rule denies the Skill tool", causes)
        if off := self.run.use(Modes).why_off(Part.ATTACHMENTS):
            self._skills.withhold_all(off.reason, off.causes)
        self._prompt = prompt = read_prompt(self._config, self._skills, self._main)
        self._choose_agent_and_model()
        self.run.use(ClaudeInstructions)
        self.run.use(ClaudeServers)
        self.send([NearMisses])
        self._become_main_agent()
        files = [] if prompt.starts_with_path else self._mentioned(prompt.text)
        for path in files:
            self._skills.find_for(path)
        if prompt.forks:
            self._open_fork(files)
        else:
            self._open_main(files)

    def touch(self, step: Step) -> None:
        tool = step.kind.capitalize()
        if denied := self._denials.why_denied(step.target, tool):
            self.run.refuse_step(denied.reason)
        elif not self._main.has_tool(tool):
            self._refuse_tool(tool)
        elif self._is_blind_change(step):
            self.run.refuse_step("this version changes no file that the model has not read")
        else:
            with self._tool_call(tool, file_path=step.target) as allowed:
                if allowed:
                    super().touch(step)
            self._instructions.send_agents_files()
        self._end_step()

    def _is_blind_change(self, step: Step) -> bool:
        if step.kind is StepKind.READ or self.run.harness.has(changes.CHANGES_UNREAD):
            return False
        return self.run.tree.is_file(step.target) and not self._instructions.has_sent(step.target)

    def shell(self, command: str) -> None:
        denials = self._denials
        rule = next((one for one, _ in self._config.deny_rules if takes(one, command)), None)
        if not self._main.has_tool(SHELL.name):
            self._refuse_tool(SHELL.name)
        elif rule:
            self.run.refuse_step(f"permissions.deny has {rule}")
        else:
            files = self.run.use(Bash).files_read(command)
            if denied := next(filter(None, map(denials.why_denied, files)), None):
                self.run.refuse_step(denied.reason)
            else:
                with self._tool_call(SHELL.name, command=command) as allowed:
                    for file in files if allowed else ():
                        self._instructions.glance(file)
        self._end_step()

    def compact(self) -> None:
        super().compact()
        held = (load for load in self.run.loads if load.step == self.run.step)
        self._invoked &= {(load.path, load.text) for load in held}

    def start_hooks(self, source: str) -> None:
        self._hooks.deliver("SessionStart", source, source=source)

    def use_skill(self, name: str) -> None:
        name = name.removeprefix("/")
        skill = self._skills.for_model(name)
        called = skill.name if skill else self._skills.built_in_called(name)
        is_offered = skill or called in bundled.offered(self._config)
        names = (skill.name, skill.alias) if skill else (called or name,)
        if not self._main.has_tool("Skill"):
            self._refuse_tool("Skill")
        elif not is_offered or self._denials.denies_skill(name, *names):
            self.run.refuse_step(f"the model cannot call a skill named {name}")
        elif self._prompt.forks and called == self._prompt.command:
            self.run.refuse_step(f"this is the subagent that runs {called}, and cannot call it")
        else:
            with self._tool_call("Skill", skill=name) as allowed:
                is_review = called in bundled.FORKING and self.run.harness.has(changes.FORKS_REVIEW)
                if allowed and (skill.forks if skill else is_review):
                    self._start_child(self._agent_for(skill), skill)
                elif allowed and skill:
                    self._invoke(skill)
        self._end_step()

    def delegate(self, name: str) -> None:
        if not self._main.has_tool("Agent"):
            self._refuse_tool("Agent")
        elif not (agent := self._agents.called(name)):
            self.run.refuse_step(f"it has no subagent named {name}")
            for event in ("PreToolUse", "PostToolUseFailure"):
                self._hooks.deliver(event, "Agent", tool_name="Agent")
        else:
            with self._tool_call("Agent", subagent_type=name) as allowed:
                if allowed:
                    self._start_child(agent)
        self._end_step()

    def _check_subagents(self) -> None:
        for agent in self._agents.known.values():
            if agent.item and agent is not self._main:
                self._skills.check_preloads(agent.item, agent.page)
                self._hooks.check_subagent(agent.item.path, agent.page)
                if ":" not in agent.name:  # no case shows that a plugin's subagent has hooks
                    self._hooks.check_scripts(agent.item.path, agent.page)
                notes.check_agent_memory(self._config, agent)

    def _choose_agent_and_model(self) -> None:
        config, prompt = self._config, self._prompt
        if prompt.forks:
            self._agents.main = self._agent_for(prompt.skill)
            config.model = self._subagent_model(prompt.skill, self._main)
        else:
            self._agents.keep_delegates()
            config.model = self._model_for(prompt.skill, self._main)
        is_measured = config.model.name == DEFAULT and not prompt.forks
        basis = Basis.OBSERVED if is_measured else Basis.ESTIMATED
        self.run.own_cost(
            config.model.own_tokens, config.model.name, basis, config.model.interactive
        )
        if SIMPLE in self.run.use(Modes).on:
            self.run.own_cost(SIMPLE_TOKENS, config.model.name, Basis.ESTIMATED, interactive=0)

    def _agent_for(self, forking: Skill | None) -> Agent:
        return self._agents.known.get(forking.page.text("agent") if forking else "", agents.GENERAL)

    def _model_for(self, *choosers: Skill | Agent | None) -> Model:
        """Give the first model that any of these names, or else the session's."""
        written = (one.page.text("model") for one in choosers if one)
        named = next((name for name in written if name not in ("", "inherit")), None)
        return self._config.model_named(named) if named else self._config.model

    def _subagent_model(self, task: Skill | None, agent: Agent) -> Model:
        default = self._config.variable("CLAUDE_CODE_SUBAGENT_MODEL")
        is_chosen = any(one and one.page.text("model") for one in (task, agent))
        if is_chosen or default in ("", "inherit"):
            return self._model_for(task, agent)
        return self._config.model_named(default)

    def _become_main_agent(self) -> None:
        agent = self._main
        if not agent.item:
            return
        if self._prompt.forks:
            self._send_agent(agent, Tier.INVOKED, FORKED, f"as it runs /{self._prompt.command}")
        else:
            self._send_agent(agent, Tier.ALWAYS, agents.MAIN, "at launch, as the main agent")
            self._note_skipped_preloads(agent.item.path)
        self._hooks.add_main_agent(agent.item.path, agent.page)
        if not agent.has_tool("Skill"):
            causes = (
                Cause(agent.item.path, agent.page.lines.get("tools")),
                *self._agents.chosen_by,
            )
            self._skills.withhold_all(f"the main agent {agent.name} has no Skill tool", causes)

    def _note_skipped_preloads(self, path: str) -> None:
        agent = self._main
        causes = (Cause(path, agent.page.lines.get("skills")), *self._agents.chosen_by)
        for skill in filter(None, map(self._skills.for_preload, agent.page.names("skills"))):
            reason = (
                f"{agent.name} runs as the main agent, and only a subagent's `skills` are "
                f"preloaded, so {skill.name} is not"
            )
            fix = "put its text in the subagent's body, or tell the subagent there to use it"
            problem = Problem(Code.OTHER_THREAD, reason, fix, causes, agents.MAIN)
            self.run.notice(skill.path, None, problem)
            self.run.notice(path, causes[0].line, problem)

    def _open_main(self, files: list[str]) -> None:
        prompt, is_older = self._prompt, self._config.model.is_older
        attaches_first = self.run.harness.has(changes.ATTACHES_FIRST)
        if not self.run.harness.has(changes.STYLE_FOLLOWS_FILES):
            self.send([OutputStyle])
        if is_older:
            self._send_listings(files)
        elif attaches_first:
            self._attach(files)
        self._instructions.send()
        if prompt.skill:
            self._invoked.add((prompt.skill.item.path, prompt.text))
            self._hooks.add_frontmatter(prompt.skill.path, prompt.skill.page, prompt.skill.plugin)
            bodies.send_called(self.run, prompt.skill, prompt.text)
        elif self._main.item and (opening := self._main.page.text("initialPrompt")):
            self.run.send(self._main.item, opening, Tier.ALWAYS, agents.MAIN)
            self.run.use(Conversation).add_as_message()
        if not is_older:
            self._send_listings([] if attaches_first else files)

    def _send_listings(self, attached: list[str]) -> None:
        self.start_hooks("startup")
        self._attach(attached)
        self.send([ClaudeServers])
        offers: list[type[Mechanism]] = [agents.ClaudeAgents, ClaudeSkills]
        if self.run.harness.has(changes.STYLE_FOLLOWS_FILES):
            offers.insert(0, OutputStyle)
        # With no step to follow, the offers would get no decision, and so they are not put off.
        if self._prompt.starts_with_path and self.run.scenario.steps:
            self._put_off = offers
        else:
            self.send(offers)
        self._run_prompt_hooks()

    def _open_fork(self, files: list[str]) -> None:
        """Make the first request where the prompt hands the whole task to a subagent."""
        prompt, agent, is_older = self._prompt, self._main, self._config.model.is_older
        self._attach(files)
        if is_older:
            self._send_fork_listings()
        if agent.page.is_true("omitClaudeMd"):
            self._instructions.withhold(omitted_instructions(prompt, agent))
        else:
            self._instructions.send()
        if prompt.skill:
            bodies.send_body(self.run, prompt.skill, prompt.text)
        self._send_bodies(map(self._skills.for_preload, agent.page.names("skills")))
        if not is_older:
            self._send_fork_listings()

    def _send_fork_listings(self) -> None:
        self._run_prompt_hooks()
        self._hooks.deliver("SubagentStart", self._main.name, agent_type=self._main.name)
        self.send([OutputStyle, ClaudeServers, ClaudeSkills])
        if self._main.has_tool("Agent"):
            self._agents.promise(FORKED)
            self._put_off = [agents.ClaudeAgents]
        else:
            self._agents.send()

    def _run_prompt_hooks(self) -> None:
        typed, name = self.run.scenario.prompt, self._prompt.command
        if name:
            details = {"command_name": name, "command_args": self._prompt.arguments}
            self._hooks.deliver("UserPromptExpansion", name, **details, prompt=typed)
        self._hooks.deliver("UserPromptSubmit", None, prompt=typed)

    def _mentioned(self, text: str) -> list[str]:
        if self.run.use(Modes).why_off(Part.MENTIONS):
            return []
        named = bodies.mentioned_files(self.run, text)
        return [path for path in named if not self._denials.why_denied(path)]

    def _invoke(self, skill: Skill) -> None:
        self._hooks.add_frontmatter(skill.path, skill.page, skill.plugin)
        text = bodies.filled_in(self._config, skill)
        has = self.run.harness.has
        is_repeat = (skill.item.path, text) in self._invoked and has(changes.SENDS_BODY_ONCE)
        if text is None or is_repeat:
            return
        self._invoked.add((skill.item.path, text))
        if has(changes.ATTACHES_FIRST):
            self._attach(self._mentioned(text))
        bodies.send_body(self.run, skill, text)
        if not has(changes.ATTACHES_FIRST):
            self._attach(self._mentioned(text))

    def _end_step(self) -> None:
        """Send what follows any tool call, even a refused one."""
        if not self._has_batch_fired:
            self._hooks.deliver("PostToolBatch", None)
        self._has_batch_fired = False
        self.send(self._put_off)
        self._put_off = []
        self._skills.send_new()

    def _refuse_tool(self, tool: str) -> None:
        self.run.refuse_step(f"the agent {self._main.name} has no {tool} tool")

    def _attach(self, files: list[str]) -> None:
        for path in files:
            if path not in self._instructions.held:
                self._instructions.held.add(path)
                bodies.attach(self.run, path)
            self._skills.find_for(path)
        self._instructions.mention(files)

    @contextmanager
    def _tool_call(self, tool: str, **arguments: str) -> Iterator[bool]:
        """Run the hooks around a tool. Yields whether they let it run."""
        self._instructions.follow_compaction()
        details = {"tool_name": tool, "tool_input": arguments}
        before = self._hooks.fire("PreToolUse", tool, **details)
        if before.blocked:
            self.run.refuse_step("a PreToolUse hook blocks it")
        # For an older model the hooks' text joins the tool's result, ahead of all the rest.
        is_older = self._config.model.is_older
        hooks_follow = self.run.harness.has(changes.HOOKS_FOLLOW_FILES) and not is_older
        if hooks_follow:
            yield not before.blocked
        self._hooks.tell(before)
        if not before.blocked:
            self._hooks.deliver("PostToolUse", tool, **details, tool_response={})
        if is_older or (not hooks_follow and tool != "Skill"):
            self._hooks.deliver("PostToolBatch", None)
            self._has_batch_fired = True
        if not hooks_follow:
            yield not before.blocked

    def _start_child(self, agent: Agent, task: Skill | None = None) -> None:
        model = self._subagent_model(task, agent)
        with self.run.child(agent.name, agent.lacks):
            self._send_agent(agent, Tier.INVOKED, agents.CHILD)
            if model.is_older:
                self._send_child_listings(agent, model)
            if not agent.page.is_true("omitClaudeMd"):
                self._instructions.send()
            self._send_bodies([task, *map(self._skills.for_preload, agent.page.names("skills"))])
            if not model.is_older:
                self._send_child_listings(agent, model)

    def _send_child_listings(self, agent: Agent, model: Model) -> None:
        self._hooks.deliver("SubagentStart", agent.name, agent_type=agent.name)
        self.run.use(ClaudeServers).send_to(agent)
        if agent.has_tool("Skill") and not self._config.denial("Skill"):
            self._skills.list_for_child(model)

    def _send_agent(self, agent: Agent, tier: Tier, fact: Fact, trigger: str | None = None) -> None:
        if agent.item:
            self.run.send(agent.item, javascript.trim(agent.page.body), tier, fact, trigger=trigger)
            notes.send_agent_memory(self._config, agent, tier)

    def _send_bodies(self, skills: Iterable[Skill | None]) -> None:
        for skill in skills:
            if skill and (text := bodies.filled_in(self._config, skill)):
                bodies.send_body(self.run, skill, text)
