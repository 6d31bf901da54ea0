"""Subagents: which definitions are listed."""

import hashlib

from whyload import paths
from whyload.errors import LimitError, ParseError
from whyload.formats.settings import dig, parse_json
from whyload.harnesses.gemini.agent_file import Agent, parse_agent
from whyload.harnesses.gemini.extensions import Extension
from whyload.harnesses.gemini.facts import FACTS
from whyload.harnesses.gemini.settings import Settings
from whyload.model import Cause, Code, Item, Kind, Problem, Tier
from whyload.session import Run

DISCOVERY = FACTS.observed(
    "agents",
    "Agents are the .md files directly in .gemini/agents, in the launch folder and then the home "
    "folder, except those that start with `_`. The project's wins a clash of names.",
    "agent-discovery",
    "project-config-is-cwd-only",
)
ACCEPTANCE = FACTS.observed(
    "agents",
    "A project's agent is listed only once the user has accepted that very text. whyload takes it "
    "as accepted unless ~/.gemini/acknowledgments/agents.json exists and says otherwise.",
    "agent-needs-acceptance",
)
CHILD = FACTS.observed(
    "agents",
    "A subagent gets its body, the skill listing if it may activate skills, and the context files "
    "that loaded at the start. The built-in generalist gets the skill listing twice.",
    "agent-child-context",
)

GENERALIST = "generalist"
BUILT_IN = ("codebase_investigator", "cli_help", GENERALIST)


class Agents:
    def __init__(self, run: Run, settings: Settings) -> None:
        self.run, self.settings = run, settings
        self.listed: dict[str, Agent] = {}

    def discover(self, extensions: list[Extension]) -> None:
        settings = self.settings
        folders = [settings.project_folder, settings.user_folder, *(e.folder for e in extensions)]
        for folder in dict.fromkeys(folders):
            is_personal = folder != settings.project_folder or folder == settings.user_folder
            for path in self.run.tree.walk(paths.child(folder, "agents"), depth=0, order=str):
                agent = self._read(path) if path.endswith(".md") else None
                if agent and (is_personal or self._is_accepted(agent)):
                    self._register(agent)

    def offer(self) -> None:
        for agent in self.listed.values():
            entry = f"{agent.name}: {agent.description}"
            self.run.offer(agent.item, entry, agent.body, DISCOVERY, tier=Tier.INVOKED, wrapper=75)

    def withhold(self, problem: Problem) -> None:
        for agent in self.listed.values():
            self.run.reject(agent.item, problem)

    def _read(self, path: str) -> Agent | None:
        run, item = self.run, Item(path, Kind.AGENT)
        if paths.name(path).startswith("_"):
            reason, fix = "a file whose name starts with _ is skipped", "rename it without the _"
            run.reject(item, Problem(Code.DISABLED, reason, fix, (), DISCOVERY))
            return None
        if (text := run.read(item)) is None:
            return None
        try:
            parsed = run.tree.remember((parse_agent, path), lambda: parse_agent(path, text))
        except LimitError as error:
            run.give_up(item, error)
            return None
        if isinstance(parsed, Problem):
            run.reject(item, parsed)
            return None
        return parsed

    def _is_accepted(self, agent: Agent) -> bool:
        run, record = (
            self.run,
            paths.child(self.settings.user_folder, "acknowledgments/agents.json"),
        )
        if (text := run.tree.text(record)) is None:
            return True
        try:
            accepted = dig(parse_json(text), run.env.cwd, agent.name)
        except ParseError:
            accepted = None
        if accepted == hashlib.sha256((run.tree.text(agent.path) or "").encode()).hexdigest():
            return True
        reason = "it changed since you accepted it" if accepted else "you have not accepted it yet"
        fix = "start gemini in this folder, and accept the agent when it asks"
        run.reject(agent.item, Problem(Code.UNTRUSTED, reason, fix, (Cause(record),), ACCEPTANCE))
        return False

    def _register(self, agent: Agent) -> None:
        run, switch = self.run, ("agents", "overrides", agent.name, "enabled")
        if self.settings.value(*switch) is False:
            reason, fix = f"`{'.'.join(switch)}` is false", "remove that setting"
            causes = self.settings.causes(*switch)
            run.reject(agent.item, Problem(Code.DISABLED, reason, fix, causes))
        elif (first := self.listed.setdefault(agent.name, agent)) is not agent:
            reason = f"{run.show(first.path)} is also named {agent.name}, and wins"
            fix, causes = "change the `name` of one of them", (Cause(first.path),)
            run.reject(agent.item, Problem(Code.SHADOWED, reason, fix, causes, DISCOVERY))
