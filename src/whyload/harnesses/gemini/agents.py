"""Subagents: which definitions are listed."""

import hashlib
import re

from whyload import paths
from whyload.errors import LimitError
from whyload.formats.settings import dig, parse_or_empty
from whyload.harnesses.gemini import tools
from whyload.harnesses.gemini.agent_file import Agent, parse_agent
from whyload.harnesses.gemini.extensions import Extension
from whyload.harnesses.gemini.facts import FACTS, SOURCE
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
LINKS = FACTS.observed(
    "agents",
    "An agent file that is a symlink is skipped, and so is one with a built-in agent's name.",
    "agent-links-and-built-in-names",
)
TEMPLATE = FACTS.documented(
    "agents",
    "An agent's body is a template. A call fails if it is empty, or holds a ${name} that the "
    "harness does not define.",
    SOURCE,
)
CHILD = FACTS.observed(
    "agents",
    "A subagent gets its body, the skill listing if it may activate skills, and the context files "
    "that loaded at the start. The built-in generalist gets the skill listing twice.",
    "agent-child-context",
)

GENERALIST = "generalist"
BUILT_IN = ("codebase_investigator", "cli_help", GENERALIST)
_PLACEHOLDER = re.compile(r"\$\{(?!(?:query|cliVersion|activeModel|today)\})\w+\}", re.ASCII)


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

    def can_run(self, name: str) -> bool:
        """Whether a call of this agent starts one. If not, the step is refused."""
        agent = self.listed.get(name)
        if not agent and (name not in BUILT_IN or self._obstacle(name)):
            self.run.refuse_step(f"it has no agent named {name}")
        elif agent and (fault := _call_fault(agent)):
            self.run.refuse_step(f"{name} {fault.reason.removeprefix('it ')}")
        else:
            return True
        return False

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
        if run.tree.is_link(path):
            reason, fix = "an agent file that is a symlink is skipped", "replace it with a copy"
            run.reject(item, Problem(Code.LINK_REFUSED, reason, fix, (), LINKS))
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
        if self.settings.withholds(agent.item):
            return False
        run = self.run
        record = paths.child(self.settings.user_folder, "acknowledgments/agents.json")
        if (text := run.tree.text(record)) is None:
            return True
        accepted = dig(parse_or_empty(text), run.env.cwd, agent.name)
        if accepted == hashlib.sha256((run.tree.text(agent.path) or "").encode()).hexdigest():
            return True
        reason = "it changed since you accepted it" if accepted else "you have not accepted it yet"
        fix = "start gemini in this folder, and accept the agent when it asks"
        causes = (Cause(record), Cause(agent.path))
        run.reject(agent.item, Problem(Code.UNTRUSTED, reason, fix, causes, ACCEPTANCE))
        return False

    def _obstacle(self, name: str) -> Problem | None:
        """A setting that takes this agent, or all agents, away."""
        settings = self.settings
        for keys in (("experimental", "enableAgents"), ("agents", "overrides", name, "enabled")):
            if settings.is_off(*keys):
                reason, fix = f"`{'.'.join(keys)}` is false", "remove that setting"
                return Problem(Code.DISABLED, reason, fix, settings.causes(*keys))
        return tools.why_missing(settings, tools.AGENT)

    def _register(self, agent: Agent) -> None:
        run, rename = self.run, "give it another `name`"
        if obstacle := self._obstacle(agent.name):
            run.reject(agent.item, obstacle)
        elif agent.name in BUILT_IN:
            reason = f"a built-in agent is also named {agent.name}, and wins"
            run.reject(agent.item, Problem(Code.SHADOWED, reason, rename, (), LINKS))
        elif (first := self.listed.setdefault(agent.name, agent)) is not agent:
            reason = f"{run.show(first.path)} is also named {agent.name}, and wins"
            causes = (Cause(first.path),)
            run.reject(agent.item, Problem(Code.SHADOWED, reason, rename, causes, DISCOVERY))
        elif fault := _call_fault(agent):
            run.notice(agent.path, None, fault)


def _call_fault(agent: Agent) -> Problem | None:
    if not agent.body:
        what, fix = "it has no body", "write its instructions below the frontmatter"
    elif placeholder := _PLACEHOLDER.search(agent.body):
        what, fix = f"{placeholder[0]} in its body has no value", "write that without the braces"
    else:
        return None
    return Problem(
        Code.BAD_CONFIG, f"it is listed, but every call fails: {what}", fix, (), TEMPLATE
    )
