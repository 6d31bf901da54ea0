"""The skill listing, its budget, and what using a skill sends."""

from whyload import paths
from whyload.formats import javascript
from whyload.harnesses.copilot.facts import FACTS
from whyload.harnesses.copilot.settings import Settings
from whyload.harnesses.copilot.skill_files import BUILT_IN, USER_ONLY, Skill
from whyload.harnesses.copilot.text import escape
from whyload.model import Cause, Code, Kind, Problem, Tier
from whyload.session import Run

BUDGET = FACTS.observed(
    "skill listing",
    "The listing holds 15,000 characters, or SKILL_CHAR_BUDGET. From the first skill that does "
    "not fit, only names are listed, and those skills still run.",
    "skill-listing-budget",
    "skill-budget-boundary",
    "skill-budget-stops-at-first-overflow",
    "skill-budget-variable",
)
SWITCHES = FACTS.observed(
    "skills",
    "`disable-model-invocation: true` leaves a skill to the user, and `disabledSkills` in the "
    "settings removes it. `paths` does not scope a skill.",
    "skill-invocation-flags",
)
INVOCATION = FACTS.observed(
    "skills",
    "Each use sends the body again, with the paths of the bundled files and with no imports.",
    "skill-invocation",
)
SLASH = FACTS.observed(
    "commands",
    "In an interactive session, /name sends the body of that skill or command.",
    "skill-slash-prompt",
    "command-slash-prompt",
)

DEFAULT_BUDGET = 15_000
_ENTRY_WRAPPER, _BUILT_IN_SIZE = 87, 769
_MAX_BUNDLED = 50


class Skills:
    def __init__(self, run: Run, settings: Settings, found: list[Skill]) -> None:
        self.run = run
        self._usable = {s.name: s for s in found if self._is_enabled(s, settings)}
        self._listed = {name: s for name, s in self._usable.items() if not self._hold(s)}

    def offer(self) -> None:
        run, skills = self.run, list(self._listed.values())
        written = run.env.variables.get("SKILL_CHAR_BUDGET", "")
        is_set = written.isascii() and written.isdigit() and len(written) < 19 and int(written)
        budget = int(written) if is_set else DEFAULT_BUDGET
        used, cut = 0, None
        for skill in skills:
            used += _entry_size(skill)
            if used + (_BUILT_IN_SIZE if skill.group > BUILT_IN else 0) <= budget:
                entry = f"{skill.name} {escape(skill.description)}"
                wrapper = _ENTRY_WRAPPER + len(skill.location) - 1
                run.offer(skill.item, entry, skill.page.body, BUDGET, wrapper=wrapper)
            else:
                cut = cut or self._over_budget(skills, budget)
                run.offer(skill.item, skill.name, skill.page.body, BUDGET, wrapper=2, cut=cut)
        if skills and run.thread == "main":
            used += _BUILT_IN_SIZE if skills[-1].group > BUILT_IN else 0
            run.cap("skill listing", used, budget, "characters", BUDGET)

    def use(self, name: str) -> bool:
        if skill := self._listed.get(name):
            self._send(skill, skill.page.body)
        return skill is not None

    def answer_prompt(self, prompt: str) -> None:
        name, _, arguments = prompt.strip().partition(" ")
        skill = self._usable.get(name[1:]) if name.startswith("/") else None
        if skill and skill.page.fields.get("user-invocable") is not False:
            self._send(skill, skill.page.body.replace("$ARGUMENTS", arguments), f"on {name}")

    def _send(self, skill: Skill, body: str, trigger: str | None = None) -> None:
        text = "\n".join([*self._bundled(skill), body])
        tier, fact = (Tier.INVOKED, SLASH) if trigger else (Tier.ON_DEMAND, INVOCATION)
        self.run.send(skill.item, text, tier, fact, trigger=trigger)

    def _bundled(self, skill: Skill) -> list[str]:
        if skill.item.kind is not Kind.SKILL:
            return []
        found = self.run.tree.walk(paths.parent(skill.item.path), hidden=False, order=str)
        return [f"  - {path}" for path in found if path != skill.item.path]

    def _is_enabled(self, skill: Skill, settings: Settings) -> bool:
        if cause := settings.naming("disabledSkills", skill.name):
            reason = f"disabledSkills in {self.run.show(cause.path)} names it"
            fix = "take it off that list"
            self.run.reject(skill.item, Problem(Code.DISABLED, reason, fix, (cause,), SWITCHES))
        return cause is None

    def _hold(self, skill: Skill) -> bool:
        if skill.page.fields.get(USER_ONLY) is not True:
            return False
        how, causes = (
            f"{USER_ONLY} leaves only /{skill.name}",
            skill.page.cause(skill.item, USER_ONLY),
        )
        self.run.hold(skill.item, skill.page.body, how, SWITCHES, causes)
        return True

    def _over_budget(self, skills: list[Skill], budget: int) -> Problem:
        reason = f"only its name is listed: earlier skills fill the listing's {budget:,} characters"
        fix = "shorten descriptions, remove skills, or raise SKILL_CHAR_BUDGET"
        largest = sorted(skills, key=_entry_size, reverse=True)[:3]
        causes = tuple(Cause(s.item.path, s.page.lines.get("description")) for s in largest)
        return Problem(Code.LISTING_CUT, reason, fix, causes, BUDGET)


def _entry_size(skill: Skill) -> int:
    description = javascript.length(escape(skill.description))
    return _ENTRY_WRAPPER + len(skill.name) + description + len(skill.location)
