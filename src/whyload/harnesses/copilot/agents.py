"""Custom agents: finding them, listing them, and what each one's first request holds."""

from collections.abc import Iterator

from msgspec import Struct

from whyload import paths
from whyload.formats.settings import strings, table_at
from whyload.harnesses.copilot import text
from whyload.harnesses.copilot.definitions import NamedFiles
from whyload.harnesses.copilot.facts import FACTS
from whyload.harnesses.copilot.layout import inherited
from whyload.harnesses.copilot.text import USER_ONLY, cause_at
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.callables import Agents
from whyload.mechanisms.collection import Collection, Definition, Listing, Naming
from whyload.mechanisms.headers import Page
from whyload.mechanisms.locations import PERSONAL, Spot, at
from whyload.mechanisms.plugins import PluginPart, in_plugins, plugin_at
from whyload.model import Cause, Code, Item, Kind, Problem

DISCOVERY = FACTS.observed(
    "agents",
    "Agents are Markdown files in ~/.copilot/agents, and in .github/agents and .claude/agents "
    "from the launch folder up to the root. Of two with one file name, "
    "the personal one wins, then .github, then the nearer. Two files that declare one name "
    "are both listed, and the first runs.",
    "agent-identity",
    "agent-call-by-file-name",
    "agent-folders",
    "agent-levels-and-shadowing",
)
VALIDITY = FACTS.observed(
    "agents",
    "A subagent needs valid YAML, a description, and values of the right types, so `tools` as a "
    "mapping or `skills` as text drops it. `disable-model-invocation: true` or `infer: false` "
    "hides it from the model.",
    "agent-field-types",
    "agent-servers-and-hooks",
    "agent-frontmatter",
)
CHILD = FACTS.observed(
    "agents",
    "A custom agent gets its body, the listings that its tools need and the skills that it names, "
    "but instruction files only with `include-custom-instructions: true`. Of the built-in agents, "
    "only general-purpose gets them.",
    "agent-child-context",
    "agent-builtin-context",
    "agent-tools",
)

_WITH_INSTRUCTIONS = "include-custom-instructions"
_TELLING_KEYS = (_WITH_INSTRUCTIONS, USER_ONLY)
_DELEGATING_TOOLS = ("task", "agent", "custom-agent", "runsubagent", "agent/runsubagent")
_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(["name", "description", "reasoning-effort"], (str,)),
    **dict.fromkeys([_WITH_INSTRUCTIONS, USER_ONLY, "user-invocable", "infer"], (bool,)),
    "tools": (list, str),
    "model": (str, list),
    "skills": (list,),
    **dict.fromkeys(["mcp-servers", "hooks", "github"], (dict,)),
}


class Context(Struct, frozen=True):
    """What a subagent gets besides its own body."""

    instructions: bool = False
    skill_listing: bool = False
    agent_listing: bool = False
    preloaded: tuple[str, ...] = ()


EVERYTHING = Context(instructions=True, skill_listing=True, agent_listing=True)
BUILT_IN = {
    "general-purpose": EVERYTHING,
    "explore": Context(),
    **dict.fromkeys(
        ["task", "code-review", "research", "security-review"],
        Context(skill_listing=True, agent_listing=True),
    ),
}


def lacks(name: str, agent: Definition | None, context: Context) -> dict[Kind, Problem]:
    """Say why a subagent's first request is without some kinds of file."""
    found, own = {}, "say it in the task, or use general-purpose or a subagent of your own"

    def lack(kind: Kind, reason: str, fix: str, key: str) -> None:
        causes = (Cause(agent.path, agent.page.lines.get(key)),) if agent else ()
        found[kind] = Problem(Code.OTHER_THREAD, reason, fix if agent else own, causes, CHILD)

    if not context.instructions:
        reason = f"the built-in {name} gets no instruction files or rules"
        if agent:
            reason = f"a custom agent gets instruction files only with `{_WITH_INSTRUCTIONS}`"
        fix = f"add `{_WITH_INSTRUCTIONS}: true` to its frontmatter"
        lack(Kind.INSTRUCTION, reason, fix, _WITH_INSTRUCTIONS)
    if not context.skill_listing:
        fix = "add skill to its `tools`, or name the skill under its `skills`"
        lack(Kind.SKILL, "it has no skill tool, so no listing", fix, "tools")
    return found


AGENTS = Collection(
    roots=(
        *at(PERSONAL, "agents"),
        *inherited(".github/agents", ".claude/agents"),
        in_plugins(PluginPart.AGENTS),
    ),
    files="**/*.md",
    fact=DISCOVERY,
    header=text.CopilotHeader(fact=VALIDITY, required=("description",)),
    with_hidden=False,
    naming=Naming.BY_FIELD,
    merges_copies=True,
    built_in=tuple(BUILT_IN),
    listing=Listing(
        fact=DISCOVERY,
        entry="- **{name}**: {description}",
        wrapper=Wrapper(3, names=1),  # the tool's schema names it again
        frame=29,
    ),
)


class CopilotAgents(NamedFiles, Agents):
    def found_in(self, root: Spot) -> Iterator[Definition]:
        """A plugin's path is one file, or a folder whose subfolders are not searched."""
        if not plugin_at(root):
            return super().found_in(root)
        tree = self.run.tree
        files = [root.path] if tree.is_file(root.path) else tree.walk(root.path, depth=0, order=str)
        items = (Item(path, self.kind) for path in files if path.endswith(".md"))
        return filter(None, (self.read(item, root) for item in items))

    def define(self, item: Item, page: Page, root: Spot) -> Definition:
        written = "" if plugin_at(root) else page.text("name")
        named = Item(item.path, item.kind, written or _identity(item.path, root))
        return Definition(named, page, root, page.text("description"), page.body)

    def fault(self, item: Item, page: Page) -> Problem | None:
        problem = text.type_problem(item, page, _TYPES, VALIDITY) or super().fault(item, page)
        return problem or _incomplete(item, page)

    def settle(self, found: list[Definition]) -> None:
        """File names clash first. A call goes to the first with that declared name or file name."""
        by_file: dict[str, Definition] = {}
        for agent in found:
            text.notice_misspelt(self.run, agent.item, agent.page, _TELLING_KEYS, VALIDITY)
            if (first := by_file.setdefault(_identity(agent.path, agent.root), agent)) is not agent:
                self.yield_to(agent, first)
        visible = {identity: agent for identity, agent in by_file.items() if not self._hold(agent)}
        answering = {key: a for file, a in reversed(visible.items()) for key in (a.name, file)}
        for agent in visible.values():
            self._claim_name(agent, answering[agent.name])
        self.active = sorted(visible.values(), key=lambda agent: (agent.name, agent.description))

    def shadow(self, loser: Definition, winner: Definition | None) -> None:
        winner = winner or loser
        self._reject(loser, f"{self.run.show(winner.path)} has the same file name", winner)

    def offer(self, definition: Definition) -> None:
        if self.by_name.get(definition.name) is definition:
            super().offer(definition)
        else:
            wrapper = self.entry_wrapper(definition)
            self.run.mention(definition.item, self.entry(definition), self.tier, wrapper=wrapper)

    def _claim_name(self, agent: Definition, first: Definition) -> None:
        name = agent.name
        if name in self.declared.built_in:
            self._reject(agent, f"it is listed, but a built-in agent is named {name}", agent)
            return
        self.by_name[name] = first
        if first is not agent:
            other = self.run.show(first.path)
            self._reject(agent, f"it is listed, but {other} also answers to {name}", first)

    def _reject(self, agent: Definition, reason: str, blamed: Definition) -> None:
        causes = (Cause(blamed.path),)
        problem = Problem(Code.SHADOWED, f"{reason}, and wins", "rename it", causes, DISCOVERY)
        self.run.reject(agent.item, problem)

    def _hold(self, agent: Definition) -> bool:
        """Leave an agent to the user if its frontmatter says so, and say whether it does."""
        key, hiding = (USER_ONLY, True) if USER_ONLY in agent.page.fields else ("infer", False)
        if agent.page.fields.get(key) is not hiding:
            return False
        how = f"`{key}` hides it from the model; the user can pick it with /agent"
        self.run.hold(agent.item, agent.body, how, VALIDITY, cause_at(agent.item, agent.page, key))
        return True


def context_of(agent: Definition) -> Context:
    fields = agent.page.fields
    tools = {
        name.strip().lower() for one in strings(fields.get("tools")) for name in one.split(",")
    }
    has_all = fields.get("tools") is None or "*" in tools
    return Context(
        instructions=fields.get(_WITH_INSTRUCTIONS) is True,
        skill_listing=has_all or "skill" in tools,
        agent_listing=has_all or not tools.isdisjoint(_DELEGATING_TOOLS),
        preloaded=tuple(strings(fields.get("skills"))),
    )


def _identity(path: str, root: Spot) -> str:
    """An agent file is known by its path in the agents folder, less the suffix."""
    plugin = plugin_at(root)
    written = f"{plugin.name}:{paths.name(path)}" if plugin else paths.relative(path, root.path)
    stem = written.removesuffix(".md").removesuffix(".agent")
    return stem.replace("/", "--")


def _incomplete(item: Item, page: Page) -> Problem | None:
    def problem(key: str, reason: str, fix: str) -> Problem:
        return Problem(Code.FRONTMATTER, reason, fix, cause_at(item, page, key), VALIDITY)

    servers = table_at(page.fields, "mcp-servers")
    for name in servers:
        server = table_at(servers, name)
        for key in ("tools", "args") if "command" in server else ("tools",):
            if key not in server:
                reason = f"its server {name} has no `{key}`, which drops the whole file"
                return problem("mcp-servers", reason, f"give the server a list of `{key}`")
    if not all(isinstance(entries, list) for entries in table_at(page.fields, "hooks").values()):
        return problem("hooks", "an event in its `hooks` holds no list", "list the event's hooks")
    return None
