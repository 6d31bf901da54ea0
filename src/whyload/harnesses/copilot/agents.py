"""Custom agents: finding them, listing them, and what each one's first request holds."""

from collections.abc import Iterator

from msgspec import Struct

from whyload import paths
from whyload.formats.settings import strings
from whyload.harnesses.copilot.facts import FACTS
from whyload.harnesses.copilot.layout import Layout
from whyload.harnesses.copilot.text import Page, header_problem, notice_misspelt, read_page
from whyload.model import Cause, Code, Item, Kind, Problem, Tier
from whyload.session import Run

DISCOVERY = FACTS.observed(
    "agents",
    "Agents are Markdown files in ~/.copilot/agents, and in .github/agents and .claude/agents "
    "from the launch folder up to the root. The personal one wins, then the nearer, then .github.",
    "agent-folders",
    "agent-levels-and-shadowing",
)
VALIDITY = FACTS.observed(
    "agents",
    "An agent needs valid YAML and a description. `disable-model-invocation: true` or "
    "`infer: false` hides it from the model.",
    "agent-frontmatter",
)
CHILD = FACTS.observed(
    "agents",
    "A custom agent gets its body, the listings that its tools need and the skills that it names, "
    "but instruction files only with `include-custom-instructions: true`. Of the built-in agents, "
    "only general-purpose gets them.",
    "agent-child-context",
    "agent-builtin-context",
)

ROOTS = (".github/agents", ".claude/agents")
_WITH_INSTRUCTIONS, _USER_ONLY = "include-custom-instructions", "disable-model-invocation"
_LISTING_WRAPPER, _ENTRY_WRAPPER = 30, 7


class Context(Struct, frozen=True):
    """What a subagent gets besides its own body."""

    instructions: bool = False
    skill_listing: bool = False
    agent_listing: bool = False
    preloaded: tuple[str, ...] = ()


BUILT_IN = {
    "general-purpose": Context(instructions=True, skill_listing=True, agent_listing=True),
    "explore": Context(),
    "task": Context(skill_listing=True, agent_listing=True),
    "code-review": Context(skill_listing=True, agent_listing=True),
}


class Agent(Struct, frozen=True):
    item: Item
    page: Page
    name: str

    @property
    def context(self) -> Context:
        fields = self.page.fields
        return Context(
            instructions=fields.get(_WITH_INSTRUCTIONS) is True,
            skill_listing=self._has_tool("skill"),
            agent_listing=self._has_tool("task", "agent", "custom-agent"),
            preloaded=tuple(strings(fields.get("skills"))),
        )

    def _has_tool(self, *names: str) -> bool:
        tools = self.page.fields.get("tools")
        given = {name.strip().lower() for value in strings(tools) for name in value.split(",")}
        return tools is None or not given.isdisjoint({"*", *names})


def find_agents(run: Run, layout: Layout) -> dict[str, Agent]:
    """The agents that the model can call, in listing order."""
    named: dict[str, Agent] = {}
    for path in _files(run, layout):
        if agent := _load(run, path):
            first = named.setdefault(agent.name, agent).item.path
            if first != path:
                reason = f"{run.show(first)} is also named {agent.name}, and wins"
                fix, causes = "rename or remove one", (Cause(first),)
                run.reject(agent.item, Problem(Code.SHADOWED, reason, fix, causes, DISCOVERY))
    return {name: named[name] for name in sorted(named) if not _hold(run, named[name])}


def offer_agents(run: Run, agents: dict[str, Agent]) -> None:
    run.frame(_LISTING_WRAPPER if agents else 0)
    for name, agent in agents.items():
        entry, body = f"{name}: {agent.page.string('description')}", agent.page.body
        run.offer(agent.item, entry, body, DISCOVERY, tier=Tier.INVOKED, wrapper=_ENTRY_WRAPPER)


def _files(run: Run, layout: Layout) -> Iterator[str]:
    roots = [paths.child(folder, root) for folder in layout.upward for root in ROOTS]
    for root in [paths.child(layout.personal, "agents"), *roots]:
        yield from (p for p in run.tree.walk(root, hidden=False, order=str) if p.endswith(".md"))


def _load(run: Run, path: str) -> Agent | None:
    if not (page := read_page(run, Item(path, Kind.AGENT))):
        return None
    name = page.string("name") or paths.stem(path).removesuffix(".agent")
    item = Item(path, Kind.AGENT, name)
    problem = header_problem(item, page, VALIDITY)
    if not problem and page.string("description") is None:
        causes = page.cause(item, "description")
        reason, fix = "it has no description, which is required", "add a description"
        problem = Problem(Code.FRONTMATTER, reason, fix, causes, VALIDITY)
    if problem:
        run.reject(item, problem)
        return None
    notice_misspelt(run, item, page, (_WITH_INSTRUCTIONS, _USER_ONLY), VALIDITY)
    return Agent(item, page, name)


def _hold(run: Run, agent: Agent) -> bool:
    for key, hiding in ((_USER_ONLY, True), ("infer", False)):
        if agent.page.fields.get(key) is hiding:
            how = f"`{key}` hides it from the model; the user can pick it with /agent"
            run.hold(agent.item, agent.page.body, how, VALIDITY, agent.page.cause(agent.item, key))
            return True
    return False
