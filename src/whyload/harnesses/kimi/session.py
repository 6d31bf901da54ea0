"""One run of Kimi Code. Its system prompt is a template, which a file can replace."""

from whyload import paths
from whyload.formats.settings import strings
from whyload.harnesses.kimi.agents import KimiAgents
from whyload.harnesses.kimi.facts import FACTS
from whyload.harnesses.kimi.hooks import KimiHooks
from whyload.mechanisms.callables import Agents, Skills
from whyload.mechanisms.chain import Instructions
from whyload.mechanisms.collection import Definition
from whyload.mechanisms.locations import Folders
from whyload.mechanisms.near_misses import NearMisses
from whyload.mechanisms.servers import Servers
from whyload.mechanisms.session import Session
from whyload.model import Cause, Code, Item, Kind, Problem, Tier
from whyload.regexes import regex

TEMPLATE = FACTS.observed(
    "agents",
    "An agent's prompt replaces the system prompt, as ~/.kimi-code/SYSTEM.md does for the main "
    "thread. AGENTS.md and the skills then arrive only where it has ${agents_md}, ${skills} or "
    "${base_prompt}.",
    "system-file",
    "main-agent",
    "subagents",
)

_SLOT = regex(r"\$\{(base_prompt|agents_md|skills|skills_section)\}")
_MARKS = {Kind.INSTRUCTION: "${agents_md}", Kind.SKILL: "${skills}"}
Template = tuple[Item, str]


class KimiSession(Session):
    def launch(self) -> None:
        run = self.run
        if cost := run.harness.cost:
            run.own_cost(cost.tokens, cost.model, cost.fact.basis)
        templates = self._system_file()
        if main := run.use(KimiAgents).main:
            templates.insert(0, (main.item, main.body))
        self._render(templates, Tier.ALWAYS, with_skills=not main or _has_skills(main))
        for kind, problem in self._lacks(templates, Code.SHADOWED).items():
            self._withhold(kind, problem)
        self.send((Agents, KimiHooks, Servers, NearMisses))
        run.use(Skills).send_typed(run.scenario.prompt)
        run.use(KimiHooks).submit(run.scenario.prompt)

    def use_skill(self, name: str) -> None:
        names = self.run.use(Skills).by_name
        super().use_skill(next((one for one in names if one.lower() == name.lower()), name))

    def delegate(self, name: str) -> None:
        if not (agent := self.run.use(Agents).by_name.get(name)):
            super().delegate(name)
            return
        templates = [(agent.item, agent.body), *self._system_file()]
        with self.run.child(name, self._lacks(templates, Code.OTHER_THREAD)):
            self._render(templates, Tier.INVOKED, with_skills=_has_skills(agent))
            self.run.use(Servers).send_to_subagent(_tools(agent))

    def _system_file(self) -> list[Template]:
        item = Item(paths.child(self.run.use(Folders).personal, "SYSTEM.md"), Kind.INSTRUCTION)
        return [(item, text)] if (text := self.run.read(item) or "").strip() else []

    def _render(self, templates: list[Template], tier: Tier, *, with_skills: bool) -> None:
        """Each template's ${base_prompt} is the next one, and the last one's is the built-in."""
        if not templates:
            self.send((Instructions, Skills) if with_skills else (Instructions,))
            return
        item, text = templates[0]
        for index, part in enumerate(_SLOT.split(text)):
            if index % 2 == 0:
                self.run.send(item, part, tier, TEMPLATE)
            elif part == "base_prompt":
                self._render(templates[1:], Tier.ALWAYS, with_skills=with_skills)
            elif part == "agents_md" or with_skills:
                self.send([Instructions if part == "agents_md" else Skills])

    def _lacks(self, templates: list[Template], code: Code) -> dict[Kind, Problem]:
        slots: set[str] = set()
        for item, text in templates:
            slots |= {f"${{{name.removesuffix('_section')}}}" for name in _SLOT.findall(text)}
            if "${base_prompt}" not in text:
                reason = f"{self.run.show(item.path)} replaces the system prompt, and lacks"
                causes = (Cause(item.path),)
                return {
                    kind: Problem(code, f"{reason} {mark}", f"add {mark} to it", causes, TEMPLATE)
                    for kind, mark in _MARKS.items()
                    if mark not in slots
                }
        return {}

    def _withhold(self, kind: Kind, problem: Problem) -> None:
        if kind is Kind.SKILL:
            self.run.use(Skills).withhold(problem)
            return
        for text in self.run.use(Instructions).at_launch:
            self.run.reject(text.item, problem)


def _names(agent: Definition, key: str) -> list[str]:
    return [n.strip() for entry in strings(agent.page.fields.get(key)) for n in entry.split(",")]


def _tools(agent: Definition) -> list[str] | None:
    """Return None for an agent that has every tool."""
    tools = _names(agent, "tools")
    return None if agent.page.fields.get("tools") is None or tools == ["*"] else tools


def _has_skills(agent: Definition) -> bool:
    tools = _tools(agent)
    return (tools is None or "Skill" in tools) and "Skill" not in _names(agent, "disallowedTools")
