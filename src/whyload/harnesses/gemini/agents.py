"""Subagents: which definitions are listed."""

import hashlib
import re

from msgspec.structs import replace

from whyload import paths
from whyload.formats import javascript
from whyload.formats.settings import dig, parse_or_empty
from whyload.harnesses.gemini import agent_file, tools
from whyload.harnesses.gemini.facts import FACTS, SOURCE
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.callables import Agents
from whyload.mechanisms.collection import Collection, Definition, Listing, Naming
from whyload.mechanisms.headers import Page
from whyload.mechanisms.locations import LAUNCH_FOLDER, PERSONAL, Folders, Spot, at
from whyload.mechanisms.plugins import PluginPart, in_plugins
from whyload.mechanisms.settings import Settings
from whyload.mechanisms.switches import OffIfFalse, switched_off
from whyload.model import Cause, Code, Item, Problem
from whyload.regexes import regex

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
    "agent does not define.",
    SOURCE,
)
CHILD = FACTS.observed(
    "agents",
    "A subagent gets its body, the skill listing if it may activate skills, and the context files "
    "that loaded at the start. The built-in generalist gets the skill listing twice.",
    "agent-child-context",
)

GENERALIST = "generalist"
AGENTS = Collection(
    roots=(
        *at(LAUNCH_FOLDER, ".gemini/agents"),
        *at(PERSONAL, "agents"),
        in_plugins(PluginPart.AGENTS),
    ),
    files="*.md",
    fact=DISCOVERY,
    header=agent_file.HEADER,
    naming=Naming.BY_FIELD,
    built_in=("codebase_investigator", "cli_help", GENERALIST),
    switches=(OffIfFalse("experimental.enableAgents"), OffIfFalse("agents.overrides.*.enabled")),
    listing=Listing(fact=DISCOVERY, wrapper=Wrapper(75)),
)

_PLACEHOLDER = regex(r"\$\{(?!(?:query|cliVersion|activeModel|today)\})\w+\}", re.ASCII)


class GeminiAgents(Agents):
    def page_of(self, item: Item) -> Page | None:
        run = self.run
        if paths.name(item.path).startswith("_"):
            reason, fix = "a file whose name starts with _ is skipped", "rename it without the _"
            run.reject(item, Problem(Code.DISABLED, reason, fix, (), DISCOVERY))
        elif run.tree.is_link(item.path):
            reason, fix = "an agent file that is a symlink is skipped", "replace it with a copy"
            run.reject(item, Problem(Code.LINK_REFUSED, reason, fix, (), LINKS))
        else:
            return super().page_of(item)
        return None

    def fault(self, item: Item, page: Page) -> Problem | None:
        return agent_file.fault_of(item.path, page)

    def define(self, item: Item, page: Page, root: Spot) -> Definition:
        return replace(super().define(item, page, root), body=javascript.trim(page.body))

    def admits(self, definition: Definition) -> bool:
        if problem := self._why_unaccepted(definition) or self._obstacle(definition.name):
            self.run.reject(definition.item, problem)
        return not problem

    def settle(self, found: list[Definition]) -> None:
        super().settle(found)
        for agent in self.active:
            if fault := _call_fault(agent):
                self.run.notice(agent.path, None, fault)

    def can_run(self, name: str) -> bool:
        """Say whether a call of this agent starts one. If not, the step is refused."""
        agent = self.by_name.get(name)
        if not agent and (name not in self.declared.built_in or self._obstacle(name)):
            self.run.refuse_step(f"it has no subagent named {name}")
        elif agent and (fault := _call_fault(agent)):
            self.run.refuse_step(f"{name} {fault.reason.removeprefix('it ')}")
        else:
            return True
        return False

    def _why_unaccepted(self, agent: Definition) -> Problem | None:
        run, personal = self.run, self.run.use(Folders).personal
        if not agent.root.location.anchor.in_project or paths.parent(agent.root.path) == personal:
            return None
        record = paths.child(personal, "acknowledgments/agents.json")
        if (distrust := run.use(Settings).distrust) or (text := run.tree.text(record)) is None:
            return distrust
        accepted = dig(parse_or_empty(text), run.env.cwd, agent.name)
        if accepted == hashlib.sha256((run.tree.text(agent.path) or "").encode()).hexdigest():
            return None
        reason = "it changed since you accepted it" if accepted else "you have not accepted it yet"
        fix = "start gemini in this folder, and accept the agent when it asks"
        return Problem(Code.UNTRUSTED, reason, fix, (Cause(record), Cause(agent.path)), ACCEPTANCE)

    def _obstacle(self, name: str) -> Problem | None:
        """Find a setting that takes this agent, or all agents, away."""
        off = switched_off(self.run, self.declared.switches, name)
        return off or tools.why_missing(self.run.use(Settings), tools.AGENT)


def why_no_skills(agent: Definition | None) -> Problem:
    reason = "it has no activate_skill tool, so no listing"
    fix = "add activate_skill to its `tools`" if agent else f"give the task to the {GENERALIST}"
    causes = (Cause(agent.path, agent.page.lines.get("tools")),) if agent else ()
    return Problem(Code.OTHER_THREAD, reason, fix, causes, CHILD)


def has_skills(agent: Definition) -> bool:
    allowed = agent.page.fields.get("tools")
    return allowed is None or tools.SKILL in allowed or "*" in allowed


def _call_fault(agent: Definition) -> Problem | None:
    if not agent.body:
        what, fix = "it has no body", "write its instructions below the frontmatter"
    elif placeholder := _PLACEHOLDER.search(agent.body):
        what, fix = f"{placeholder[0]} in its body has no value", "write that without the braces"
    else:
        return None
    return Problem(
        Code.BAD_CONFIG, f"it is listed, but every call fails: {what}", fix, (), TEMPLATE
    )
