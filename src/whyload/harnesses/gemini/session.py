"""One run of Gemini CLI, in the order of its request."""

from msgspec.structs import replace

from whyload import paths
from whyload.formats.settings import Table
from whyload.harnesses.gemini import agents, idle_settings, prompts, tools, unread
from whyload.harnesses.gemini.commands import Commands
from whyload.harnesses.gemini.context import NESTED, Context
from whyload.harnesses.gemini.extensions import Extension, active_extensions
from whyload.harnesses.gemini.hooks import Hooks
from whyload.harnesses.gemini.results import Result, byte_size
from whyload.harnesses.gemini.servers import declare_servers
from whyload.harnesses.gemini.settings import Settings
from whyload.harnesses.gemini.skills import Skills
from whyload.harnesses.gemini.strays import reject_strays
from whyload.harnesses.gemini.system_prompt import SystemPrompt
from whyload.harnesses.gemini.workspace import Workspace
from whyload.model import Code, Item, Kind, Problem, Step, StepKind, Tier
from whyload.session import Candidate, Run, Session

_CHANGE_REPORT = 120  # about what an edit or a write says for itself, in bytes


class GeminiSession(Session):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._settings = settings = Settings(run)
        self._workspace = workspace = Workspace(run, settings)
        self._context = Context(run, settings, workspace)
        self._skills, self._agents = Skills(run, settings), agents.Agents(run, settings)
        self._commands, self._hooks = Commands(run, settings, workspace), Hooks(run, settings)
        self._system_prompt = SystemPrompt(run, settings, self._agents, self._skills)

    def launch(self) -> None:
        run = self.run
        extensions = active_extensions(run, self._settings)
        if run.wants(Kind.AGENT):
            self._agents.discover(extensions)
        if run.wants(Kind.SKILL):
            self._skills.discover(extensions)
        self._system_prompt.declare_cost()
        self._system_prompt.send()
        if run.wants(Kind.INSTRUCTION):
            self._context.load_at_start(extensions)
            idle_settings.reject_named_above(run, self._settings, self._context)
        if run.wants(Kind.PROMPT):
            self._commands.discover(extensions)
        if run.wants(Kind.SETTINGS, Kind.HOOK, Kind.MCP):
            self._declare_configuration(extensions)
        if all(map(run.wants, Kind)):
            reject_strays(run, self._settings)
        self._take_prompt(run.scenario.prompt)

    def touch(self, step: Step) -> None:
        run, is_read = self.run, step.kind is StepKind.READ
        tool = tools.FOR_STEP[step.kind]
        if run.trying is not None:
            # Some tool can still reach a folder that is only being tried, whatever ignores it.
            if self._workspace.refusal(step.target, is_read=False):
                return
        elif refusal := self._why_refused(tool, step.target, is_read=is_read):
            run.refuse_step(refusal.reason)
            self._context.withhold_for(step.target, refusal)
            return
        shown = prompts.as_read(run.tree.text(step.target) or "") if is_read else None
        result = Result(run, _CHANGE_REPORT if shown is None else byte_size(shown))
        self._context.load_for(step.target, result)
        self._after_tool(tool, {"file_path": step.target}, result)

    def use_skill(self, name: str) -> None:
        if missing := tools.why_missing(self._settings, tools.SKILL):
            self.run.refuse_step(missing.reason)
            return
        if not self._skills.knows(name):
            super().use_skill(name)
            return
        result = Result(self.run, 0)
        if path := self._skills.activate(name, result):
            self._workspace.add(paths.parent(path))
        self._after_tool(tools.SKILL, {"name": name}, result)

    def delegate(self, name: str) -> None:
        if not self._agents.can_run(name):
            return
        agent = self._agents.listed.get(name)
        with self.run.child():
            if agent:
                self.run.send(agent.item, agent.body, Tier.INVOKED, agents.CHILD)
            elif name == agents.GENERALIST:
                self._system_prompt.send()
            if agent.has_skills if agent else name == agents.GENERALIST:
                self._skills.offer()
            self._context.send_start_files()
        self._after_tool(tools.AGENT, {"agent_name": name}, Result(self.run, 0))

    def why_unread(self, candidate: Candidate) -> Problem | None:
        return unread.why_unread(self.run, self._settings, self._context, candidate)

    def _why_refused(self, tool: str, path: str, *, is_read: bool) -> Problem | None:
        if missing := tools.why_missing(self._settings, tool):
            return replace(missing, code=Code.REFUSED_STEP)
        return self._workspace.refusal(path, is_read=is_read)

    def _declare_configuration(self, extensions: list[Extension]) -> None:
        run, settings = self.run, self._settings
        for layer in settings.layers:
            idle_settings.check_keys(run, layer)
        self._hooks.declare(extensions)
        declare_servers(run, settings, [*(e.manifest for e in extensions), *settings.layers])

    def _take_prompt(self, prompt: str) -> None:
        start_hooks = self._hooks.fire("SessionStart", "startup", {"source": "startup"})
        message = self._commands.expand(prompt, start_hooks)
        if message is None:
            self._attach(prompts.mentioned_files(self.run, self._workspace, prompt))
        self._hooks.fire("BeforeAgent", None, {"prompt": message or prompt})

    def _attach(self, files: list[str]) -> None:
        run, result = self.run, Result(self.run, 0, capped=False)
        for path in files:
            text, trigger = prompts.as_read(run.tree.text(path) or ""), "as the prompt mentions it"
            run.send(Item(path, Kind.INSTRUCTION), text, Tier.INVOKED, NESTED, trigger=trigger)
        for path in files:
            self._context.load_for(path, result, f"as the prompt mentions {run.show(path)}")

    def _after_tool(self, tool: str, arguments: Table, result: Result) -> None:
        self._hooks.fire("AfterTool", tool, {"tool_name": tool, "tool_input": arguments}, result)
