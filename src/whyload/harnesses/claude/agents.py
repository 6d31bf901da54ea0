"""Subagents: which files define one, and what the parent is told of them."""

import re
from collections.abc import Iterable
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.formats import javascript
from whyload.harnesses.claude import changes, false_imports
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.folders import MANAGED, up_to_root
from whyload.harnesses.claude.header import HEADER, Page, check_keys, read_page
from whyload.harnesses.claude.modes import Modes, Part
from whyload.harnesses.claude.plugin_layout import why_link_refused
from whyload.harnesses.claude.plugins import ClaudePlugins
from whyload.mechanisms import headers
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.callables import Agents
from whyload.mechanisms.collection import Collection, Definition, Listing, Naming
from whyload.mechanisms.locations import PERSONAL, Location, Spot
from whyload.mechanisms.plugins import PluginPart, in_plugins, plugin_at
from whyload.mechanisms.settings import Settings
from whyload.mechanisms.switches import Switch, switched_off
from whyload.model import Cause, Code, Fact, Item, Kind, Problem, Status
from whyload.runs.run import Run
from whyload.wording import series

DISCOVERY = FACTS.observed(
    "agents",
    "Subagents are .md files at any depth in .claude/agents, up to the git root, and need `name` "
    "and `description`. The project beats the home folder. Descriptions are listed uncut.",
    "agent-discovery",
    "agent-listed-tools",
    "skill-ancestors",
)
CHILD = FACTS.observed(
    "agents",
    "A subagent gets its body as written, the launch files and the skill listing, but no nested "
    "file that the parent loaded. Explore and Plan get no instruction files.",
    "agent-child-context",
    "agent-built-in",
    "agent-frontmatter",
    "agent-options",
    "agent-loose-name",
    "agent-model-variable",
)
MAIN = FACTS.observed(
    "agents",
    "The `agent` setting makes an agent's body the main system prompt. Its `initialPrompt` and "
    "memory are sent, but not its `skills`. Its `tools` decide which listings are, and its "
    "`model` beats the settings.",
    "agent-as-main",
    "agent-as-main-tools",
    "agent-as-main-memory-tools",
    "agent-as-main-delegates",
    "agent-as-main-disallowed",
)

_KEYS = ("name", "description", "tools", "disallowedTools", "skills", "omitClaudeMd", "memory")
_MEMORY_TOOLS = ("Write", "Edit", "Read")  # `memory` adds these to `tools`


class Agent(Struct, frozen=True):
    name: str
    page: Page
    item: Item | None = None  # None for a built-in one

    def has_tool(self, tool: str) -> bool:
        allowed = self._tools("tools") if "tools" in self.page.fields else {"*"}
        if self.page.text("memory"):
            allowed.update(_MEMORY_TOOLS)
        return not allowed.isdisjoint((tool, "*")) and tool not in self._tools("disallowedTools")

    @property
    def lacks(self) -> dict[Kind, Problem]:
        """Say why its first request as a subagent is without some kinds of file."""
        found = {}
        if self.page.is_true("omitClaudeMd") and not self.item:
            reason = f"the built-in {self.name} gets no instruction files or rules"
            fix = f"say it in the task, or define a subagent of your own named {self.name}"
            found[Kind.INSTRUCTION] = Problem(Code.OTHER_THREAD, reason, fix, (), CHILD)
        elif self.page.is_true("omitClaudeMd"):
            reason = "its `omitClaudeMd` leaves out instruction files and rules"
            found[Kind.INSTRUCTION] = self._own_choice(reason, "remove that key", "omitClaudeMd")
        if not self.has_tool("Skill"):
            key = "tools" if "tools" in self.page.fields else "disallowedTools"
            fix = "give it the Skill tool, or name the skill under its `skills`"
            found[Kind.SKILL] = self._own_choice("it has no Skill tool, so no listing", fix, key)
        return found

    def _own_choice(self, reason: str, fix: str, key: str) -> Problem:
        causes = (Cause(self.item.path, self.page.lines.get(key)),) if self.item else ()
        return Problem(Code.OTHER_THREAD, reason, fix, causes, CHILD)

    @property
    def listed_tools(self) -> str:
        """As the parent is told of them. Names count as written here, Task and Agent too."""
        allowed, denied = self.page.names("tools"), self.page.names("disallowedTools")
        if allowed in ([], ["*"]):
            return f"All tools except {', '.join(denied)}" if denied else "All tools"
        if self.page.text("memory"):
            allowed += [tool for tool in _MEMORY_TOOLS if tool not in allowed]
        return ", ".join(tool for tool in allowed if tool not in denied) or "None"

    @property
    def delegates(self) -> list[str]:
        """The names in `tools: Agent(a, b)`. They are the only ones that a main agent may call."""
        rules = (re.fullmatch(r"(?:Agent|Task)\((.*)\)", rule) for rule in self.page.names("tools"))
        return [name.strip() for rule in rules if rule for name in rule[1].split(",")]

    def _tools(self, key: str) -> set[str]:
        """A rule such as Skill(x) stands for its whole tool, and Task is Agent's old name."""
        names = (rule.partition("(")[0] for rule in self.page.names(key))
        return {"Agent" if name == "Task" else name for name in names}


_SCOUT = Page("", fields={"omitClaudeMd": True, "disallowedTools": "Agent, Task, Edit, Write"})
GENERAL = Agent("general-purpose", Page(""))
_BUILT_IN = (
    GENERAL,
    Agent("claude", Page("")),
    Agent("Explore", _SCOUT),
    Agent("Plan", _SCOUT),
    Agent("statusline-setup", Page("", fields={"tools": "Read, Edit"})),
)


class _OffIfDenied(Switch, frozen=True):
    def problem(self, settings: Settings, name: str) -> Problem | None:
        rules = f"Agent({name})", f"Task({name})", "Agent", "Task"
        if not (causes := settings.run.use(Config).denial(*rules)):
            return None
        reason, fix = "a permission rule denies it", f"remove that rule from {self.key}"
        return Problem(Code.DISABLED, reason, fix, causes, self.fact)


AGENTS = Collection(
    roots=(
        Location(MANAGED, ".claude/agents"),
        up_to_root(".claude/agents"),
        Location(PERSONAL, "agents"),
        in_plugins(PluginPart.AGENTS),
    ),
    files="**/*.md",
    fact=DISCOVERY,
    header=replace(HEADER, fact=DISCOVERY, required=("name", "description")),
    naming=Naming.BY_FIELD,
    switches=(_OffIfDenied("permissions.deny", DISCOVERY),),
    listing=Listing(fact=DISCOVERY, entry="- {name}: {description}", wrapper=Wrapper(1)),
)


class ClaudeAgents(Agents):
    def __init__(self, run: Run) -> None:
        self.config = run.use(Config)
        self.known: dict[str, Agent] = {}  # those that can be called, built-in ones too
        super().__init__(run)
        name, self.chosen_by = self._chosen()
        self.main = self.known.get(name, GENERAL)  # it takes the steps

    def _chosen(self) -> tuple[str, tuple[Cause, ...]]:
        """Return the main agent's name, and the user's or a plugin's setting that gives it."""
        name = self.config.value("agent")
        causes = self.config.causes("agent")
        if not name and self.is_wanted and (chosen := self.run.use(ClaudePlugins).main_agent()):
            plugin, name, cause = chosen
            own = f"{plugin.name}:{name}"
            name, causes = own if own in self.known and name not in self.known else name, (cause,)
        # The name may leave out that of the agent's plugin.
        longer = (one for one in self.known if one.endswith(f":{name}"))
        return name if name in self.known else next(longer, name), causes

    def roots(self) -> Iterable[Spot]:
        return (root for root in super().roots() if self.run.tree.entry(root.path))

    def files_in(self, root: str) -> Iterable[str]:
        if self.run.tree.is_file(root):  # a plugin's manifest may name one
            return [root] if root.endswith(".md") else []
        for name in self.run.tree.listing(root):
            if name.endswith((".yaml", ".yml", ".json")):
                _reject_other_format(self.run, Item(paths.child(root, name), self.kind))
        return super().files_in(root)

    def read(self, item: Item, root: Spot) -> Definition | None:
        """A plugin's agent needs no frontmatter, and has the plugin's name before its own."""
        if not (plugin := plugin_at(root)):
            return super().read(item, root)
        if refusal := why_link_refused(self.run, root, item.path):
            self.run.reject(item, refusal)
            return None
        if not (page := self.page_of(item)):
            return None
        folders = paths.relative(item.path, root.path).split("/")[:-1]
        name = ":".join([plugin.name, *folders, page.text("name") or paths.stem(item.path)])
        agent = self.define(item, page, root)
        if page.error and (problem := self.fault(item, page)):
            reason = f"{problem.reason}, so it is listed without its description"
            self.run.notice(item.path, page.error.line, replace(problem, reason=reason))
        description = agent.description or f"Agent from {plugin.name} plugin"
        return replace(agent, item=replace(item, name=name), description=description)

    def page_of(self, item: Item) -> Page | None:
        if page := read_page(self.run, item):
            check_keys(self.run, item.path, page, _KEYS)
            false_imports.check_agent(self.run, item.path, page, CHILD)
        return page

    def fault(self, item: Item, page: headers.Page) -> Problem | None:
        if page.error:
            reason = f"its frontmatter is invalid YAML ({page.error})"
            fix = "repair the YAML: write a long description as an indented block after `|`"
            return Problem(
                Code.FRONTMATTER, reason, fix, (Cause(item.path, page.error.line),), DISCOVERY
            )
        filled = replace(page, fields={key: value for key, value in page.fields.items() if value})
        if (problem := super().fault(item, filled)) or ":" not in page.text("name"):
            return problem
        reason, at = "a colon in its name is for plugins only", Cause(item.path, page.lines["name"])
        return Problem(Code.FRONTMATTER, reason, "use a hyphen", (at,), CHILD)

    def why_off(self, definition: Definition) -> Problem | None:
        modes, of_plugin = self.run.use(Modes), bool(plugin_at(definition.root))
        by_mode = modes.why_off(Part.AGENTS, definition.path, of_plugin=of_plugin)
        return by_mode or super().why_off(definition)

    def settle(self, found: list[Definition]) -> None:
        """A file may take a built-in agent's name."""
        super().settle(found)
        switches = self.declared.switches
        built_in = [one for one in _BUILT_IN if not switched_off(self.run, switches, one.name)]
        if self.run.use(Modes).why_off(Part.SCOUTS):
            built_in = [agent for agent in built_in if agent.page is not _SCOUT]
        defined = [Agent(one.name, self._heeded(one), one.item) for one in self.active]
        self.known = {agent.name: agent for agent in built_in + defined}

    def _heeded(self, definition: Definition) -> Page:
        page = cast(Page, definition.page)
        if self.harness.has(changes.OMITS_ON_REQUEST):
            return page
        return replace(page, fields={**page.fields, "omitClaudeMd": False})

    def shadow(self, loser: Definition, winner: Definition | None) -> None:
        run = self.run
        if not winner or not paths.is_within(winner.path, loser.root.path):
            super().shadow(loser, winner)
            return
        reason = f"{run.show(winner.path)} has the same name, and the file system's order picks one"
        problem = Problem(Code.RACE, reason, "rename one of them", (Cause(winner.path),), DISCOVERY)
        run.reject(loser.item, problem)
        if run.tree.resolve(loser.path) != run.tree.resolve(winner.path):
            run.notice(loser.path, None, problem)

    def send(self) -> None:
        if not self.main.has_tool("Agent"):
            causes = (Cause(self.main.item.path),) if self.main.item else ()
            self._hold(self.known, "has no Agent tool to call it with", causes)
            return
        for name in sorted(self.known, key=javascript.locale_key):
            if definition := self.by_name.get(name):
                self.offer(replace(definition, body=definition.page.body))

    def entry(self, definition: Definition) -> str:
        unescaped = replace(definition, description=definition.description.replace("\\n", "\n"))
        return f"{super().entry(unescaped)} (Tools: {self.known[definition.name].listed_tools})"

    def promise(self, fact: Fact) -> None:
        """Report the agents as on offer, though their listing waits for the second request."""
        reason = "listed after the first tool call; the model decides whether to use it"
        for one in self.active:
            eligible, body = Status.ELIGIBLE, one.page.body
            self.run.accept(one.item, reason, fact, status=eligible, tier=self.tier, text=body)

    def called(self, name: str) -> Agent | None:
        """Failing an exact name, letter case and separators do not count if one agent is left."""
        alike = [agent for agent in self.known.values() if _folded(agent.name) == _folded(name)]
        return self.known.get(name) or (alike[0] if len(alike) == 1 else None)

    def keep_delegates(self) -> None:
        """Leave only the agents that the main agent's `tools` name, if they name any."""
        if (main := self.main).item and (names := main.delegates):
            at = Cause(main.item.path, main.page.lines.get("tools"))
            others = (name for name in self.known if name not in names)
            self._hold(others, f"may call only {series(names)}", (at,))
            self.known = {name: agent for name, agent in self.known.items() if name in names}

    def _hold(self, names: Iterable[str], why: str, causes: tuple[Cause, ...]) -> None:
        how, setting = f"the main agent {self.main.name} {why}", self.chosen_by
        for agent in (self.known[name] for name in names):
            if agent.item and agent is not self.main:
                self.run.hold(agent.item, agent.page.body, how, MAIN, causes + setting)


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def _reject_other_format(run: Run, item: Item) -> None:
    is_defined = run.tree.exists(f"{paths.parent(item.path)}/{paths.stem(item.path)}.md")
    if not is_defined and re.search(r'(?m)^ {0,4}"?description"?:', run.tree.text(item.path) or ""):
        reason = "only files that end in .md define an agent"
        fix = f"rewrite it as {paths.stem(item.path)}.md, with its fields as frontmatter"
        run.reject(item, Problem(Code.MISPLACED, reason, fix, fact=DISCOVERY))
