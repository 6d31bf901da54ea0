"""Subagents: the Markdown files in .kimi-code/agents and .agents/agents."""

from collections.abc import Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.harnesses.kimi.facts import FACTS
from whyload.harnesses.kimi.header import HEADER, unsound
from whyload.harnesses.kimi.settings import extra_folders, in_listing_order
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.callables import Agents
from whyload.mechanisms.collection import Collection, Definition, Listing, Naming
from whyload.mechanisms.headers import Page
from whyload.mechanisms.locations import HOME, PERSONAL, ROOT, Location, Spot, at
from whyload.model import Item, Problem
from whyload.regexes import regex
from whyload.runs.reading import blank

FOLDERS = FACTS.observed(
    "agents",
    "Agents come from .kimi-code/agents and .agents/agents at any depth: the git root's, then "
    "`extra_agent_dirs`, then the home folder's. One needs a description, a prompt and a name in "
    "kebab case, and `override: true` to replace a built-in one.",
    "agents",
)

MAIN_AGENT = "agent"
_BUILT_IN = (MAIN_AGENT, "plan", "coder", "explore")
_NAME = regex(r"[a-z0-9]+(?:-[a-z0-9]+)*")
AGENTS = Collection(
    roots=(
        *at(ROOT, ".kimi-code/agents", ".agents/agents"),
        Location(PERSONAL, "agents"),
        Location(HOME, ".agents/agents"),
    ),
    files="**/*.md",
    fact=FOLDERS,
    header=replace(HEADER, required=("description",)),
    with_hidden=False,
    naming=Naming.BY_FIELD,
    listing=Listing(fact=FOLDERS, wrapper=Wrapper(16)),
)


class KimiAgents(Agents):
    main: Definition | None = None  # one that replaces the main thread's prompt

    def roots(self) -> Iterator[Spot]:
        usual = list(super().roots())
        yield from (spot for spot in usual if spot.location.anchor.in_project)
        yield from extra_folders(self.run, "extra_agent_dirs")
        yield from (spot for spot in usual if not spot.location.anchor.in_project)

    def name_by_path(self, path: str, root: Spot) -> str:
        return paths.stem(path)

    def fault(self, item: Item, page: Page) -> Problem | None:
        if problem := super().fault(item, page):
            return problem
        name, lists = (
            page.fields.get("name") or item.name,
            ("tools", "disallowedTools", "subagents"),
        )
        for key, is_sound, wanted in (
            ("name", isinstance(name, str) and _NAME.fullmatch(name), "in kebab case, as in a-b"),
            ("description", page.text("description").strip(), "some text"),
            ("override", isinstance(page.fields.get("override"), bool | None), "true or false"),
            *((key, _is_list(page.fields.get(key)), "a list of names") for key in lists),
        ):
            if not is_sound:
                return replace(unsound(item.path, page.lines.get(key), key, wanted), fact=FOLDERS)
        return None if page.body.strip() else blank(FOLDERS)

    def admits(self, definition: Definition) -> bool:
        if definition.name in _BUILT_IN and not definition.page.fields.get("override"):
            self.shadow(definition, None)
            return False
        return True

    def settle(self, found: list[Definition]) -> None:
        super().settle(found)
        self.main = self.by_name.pop(MAIN_AGENT, None)
        own = [one for name in _BUILT_IN if (one := self.by_name.get(name))]
        others = [one for one in self.active if one.name not in _BUILT_IN]
        self.active = [*own, *in_listing_order(others, ("project", "extra", "user"))]

    def entry(self, definition: Definition) -> str:
        return f"{super().entry(definition)} {definition.page.text('whenToUse')}".strip()


def _is_list(value: object) -> bool:
    if isinstance(value, list):
        return all(isinstance(name, str) and name.strip() for name in value)
    return isinstance(value, str | None)
