"""The skill listing, and the two ways in which a skill's text arrives."""

import re
from collections import Counter

from msgspec.structs import replace

from whyload import paths
from whyload.formats.settings import dig
from whyload.harnesses.codex import budget, models
from whyload.harnesses.codex.budget import BUDGET, Row
from whyload.harnesses.codex.config import Config, Layer
from whyload.harnesses.codex.facts import FACTS
from whyload.harnesses.codex.skills import LINKS, SWITCHES, Finder, Skill
from whyload.model import Cause, Code, Problem, Status, Tier

LISTING = FACTS.observed(
    "skill listing",
    "A skill is listed by name and path alone. With `omit_skill_descriptions = false` under "
    "[features] its description is added, up to 1,024 characters.",
    *("skill-name-only", "skill-description-limit"),
)
BODY = FACTS.observed(
    "skills",
    "There is no skill tool: the model prints SKILL.md, frontmatter and all. $NAME in the prompt "
    "adds the whole file, even an unlisted one, unless two skills have that name.",
    *("skill-name-only", "skill-mention", "skill-mention-forms", "skill-duplicates"),
)
OUTPUT = FACTS.observed(
    "size limits",
    "A SKILL.md that the model prints loses its middle past 40,000 bytes. "
    "`tool_output_token_limit` can lower that, at 4.8 bytes a token, and cannot raise it.",
    *("skill-output-limit", "skill-output-limit-lowered"),
)

MAX_DESCRIPTION = 1024
MAX_BUDGET = 10_000
MAX_OUTPUT = 40_000
# The skills that ship with Codex, and the lengths of their descriptions.
_BUNDLED = {"imagegen": 570, "openai-docs": 624, "skill-creator": 106, "skill-installer": 225}
_ROOTS_ALLOWANCE = 142  # bytes of root lines that the budget is not charged for
_MENTION = re.compile(r"\$([\w:-]+)", re.ASCII)
_LINKED_MENTION = re.compile(r"\[\$[\w:-]+\]\(([^)]+)\)", re.ASCII)
_VARIABLES = {"PATH", "HOME", "USER", "SHELL", "PWD", "TMPDIR", "TEMP", "TMP", "LANG", "TERM"}
_MENTION_FRAME = 45
_OUTPUT_KEY = "tool_output_token_limit"
_BY_NAME = "listed at launch by name, without its description; the model decides whether to use it"


class Listing:
    def __init__(self, config: Config) -> None:
        self.config, self.run = config, config.run
        self._finder = Finder(config)
        self._skills = self._finder.find()
        self._listed: dict[str, Skill] = {}
        self._described = config.get("features", "omit_skill_descriptions") is False
        self._bundled = {} if config.get("skills", "bundled", "enabled") is False else _BUNDLED
        self._output_limit = _output_limit(config)

    def send(self, role: Layer | None = None) -> None:
        """`role` holds a child's own settings, which can withhold skills and never add any."""
        wanted = [skill for skill in self._skills if self._is_for_listing(skill)]
        if role:
            if dig(role.table, "skills", "include_instructions") is False:
                return
            switches = list(self._finder.switches(role))
            wanted = [skill for skill in wanted if not self._finder.switched_off(skill, switches)]
        rows, root_bytes = self._rows(wanted)
        limit = self._limit()
        overhead = budget.tokens(max(0, root_bytes - _ROOTS_ALLOWANCE))
        used = overhead + sum(row.cost() for row in rows)
        if self.run.thread == "main":
            self.run.cap("skill listing", used, limit, "tokens", BUDGET)
        own = len(rows) - len(wanted)
        lengths = budget.fit(rows, limit - overhead)
        for skill, row, length in zip(wanted, rows[own:], lengths[own:], strict=True):
            self._offer(skill, row, length, used, limit)
            if length is not None:
                self._add_caveats(skill)
        self.merge_twins()

    def merge_twins(self) -> None:
        for item, twin in self._finder.twins:
            self.run.merge(item, twin, LINKS)

    def send_mentioned(self, prompt: str) -> None:
        if "$" not in prompt:
            return
        linked = {
            self.run.tree.resolve(paths.join(self.config.cwd, path.removeprefix("skill://")))
            for path in _LINKED_MENTION.findall(prompt)
        }
        written = _MENTION.findall(_LINKED_MENTION.sub("", prompt))
        names = {name for name in written if name.upper() not in _VARIABLES}
        counts = Counter([*self._bundled, *(skill.name for skill in self._skills)])
        for skill in sorted(self._skills, key=lambda skill: skill.real_path not in linked):
            if skill.real_path in linked or (skill.name in names and counts[skill.name] == 1):
                trigger = f"as the prompt names ${skill.name}"
                frame = _MENTION_FRAME + len(skill.name) + len(skill.item.path)
                self.run.send(
                    skill.item, skill.text, Tier.INVOKED, BODY, trigger=trigger, wrapper=frame
                )
            elif skill.name in names:
                self._notice_ambiguous(skill)
        self.merge_twins()

    def _notice_ambiguous(self, skill: Skill) -> None:
        reason = f"another skill is named {skill.name} too, so ${skill.name} brings neither"
        others = (s.item.path for s in self._skills if s.name == skill.name and s is not skill)
        causes = tuple(map(Cause, others))
        problem = Problem(Code.SHADOWED, reason, "rename one of them", causes, BODY)
        self.run.notice(skill.item.path, None, problem)
        self._qualify(skill, problem)

    def _add_caveats(self, skill: Skill) -> None:
        self.run.foresee_cut(skill.item, self._as_printed(skill)[1])
        if idle := self._finder.idle_switch(skill):
            self._qualify(skill, idle)
        if (first := self._listed[skill.name]) is not skill:
            for one, other in ((skill, first), (first, skill)):
                reason = f"{self.run.show(other.item.path)} is listed under the same name"
                causes = (Cause(other.item.path),)
                self._qualify(
                    one, Problem(Code.SHADOWED, reason, "keep one, or rename one", causes)
                )

    def _qualify(self, skill: Skill, problem: Problem) -> None:
        """The skill stays on offer, and its verdict says what is amiss."""
        listed = self.run.ledger.best(skill.item.path)
        if listed and listed.status is Status.ELIGIBLE and problem.reason not in listed.reason:
            causes = tuple(dict.fromkeys([*listed.causes, *problem.causes]))
            reason = f"{listed.reason}; {problem.reason}"
            self.run.ledger.overrule(replace(listed, reason=reason, causes=causes, fix=problem.fix))

    def listed(self, name: str) -> Skill | None:
        return None if name in self._bundled else self._listed.get(name)

    def print_file(self, skill: Skill) -> None:
        text, cut = self._as_printed(skill)
        self.run.send(skill.item, text, Tier.ON_DEMAND, BODY, cut=cut)
        self.merge_twins()

    def _as_printed(self, skill: Skill) -> tuple[str, Problem | None]:
        """What the shell shows of a skill's file, and why that is not all."""
        limit, fix = self._output_limit, "move detail to files beside it"
        if budget.size(skill.text) <= limit:
            return skill.text, None
        setting = self.config.blame(_OUTPUT_KEY) if limit < MAX_OUTPUT else ()
        fix += f", or raise {_OUTPUT_KEY}" if setting else ""
        reason = f"the shell's output is limited to {limit:,} bytes, so its middle is lost"
        cut = Problem(Code.CUT, reason, fix, (Cause(skill.item.path), *setting), OUTPUT)
        return budget.without_middle(skill.text, limit), cut

    def _is_for_listing(self, skill: Skill) -> bool:
        if skill.policy.unlists:
            how = f"allow_implicit_invocation: false unlists it, so only ${skill.name} brings it"
            self.run.hold(skill.item, skill.text, how, SWITCHES, (skill.policy.unlists,))
            return False
        if self.config.get("skills", "include_instructions") is False:
            how = f"include_instructions = false drops the listing, so only ${skill.name} brings it"
            causes = self.config.blame("skills", "include_instructions")
            self.run.hold(skill.item, skill.text, how, SWITCHES, causes)
            return False
        if ignored := skill.policy.is_ignored:
            reason = "allow_implicit_invocation is not taken from it, so the skill stays listed"
            fix = "make the file valid YAML, with an unquoted false under `policy:`"
            problem = Problem(Code.BAD_CONFIG, reason, fix, (), SWITCHES)
            self.run.notice(ignored.path, ignored.line, problem)
        elif skill.foreign_switch:
            reason = "`disable-model-invocation` does nothing here, so the model may still use it"
            fix = "set policy.allow_implicit_invocation: false in the skill's agents/openai.yaml"
            problem = Problem(Code.FOREIGN_KEY, reason, fix, (), SWITCHES)
            self.run.notice(skill.item.path, skill.foreign_switch, problem)
        return True

    def _rows(self, skills: list[Skill]) -> tuple[list[Row], int]:
        """The bundled skills' rows and then these skills', and the bytes of the table of roots."""
        aliases: dict[str, str] = {}

        def row(name: str, description: str, root: str, relative: str) -> Row:
            alias = aliases.setdefault(self.run.tree.resolve(root) or root, f"r{len(aliases)}")
            if len(description) > MAX_DESCRIPTION:
                description = description[: MAX_DESCRIPTION - 3] + "..."
            return Row(name, description if self._described else "", f"{alias}/{relative}")

        system = paths.child(self.config.home, "skills/.system")
        rows = [
            row(name, "x" * size, system, f"{name}/SKILL.md")
            for name, size in self._bundled.items()
        ]
        rows += [row(s.name, s.description, s.root, s.item.path[len(s.root) + 1 :]) for s in skills]
        return rows, sum(budget.size(f"- `{alias}` = `{r}`\n") for r, alias in aliases.items())

    def _limit(self) -> int:
        if configured := self.config.get("skills", "max_context_tokens"):
            return int(min(configured, MAX_BUDGET))
        return max(1, models.chosen(self.config).window // 50)

    def _offer(self, skill: Skill, row: Row, length: int | None, used: int, limit: int) -> None:
        if length is None:
            self.run.reject(skill.item, self._over_budget(skill, "it is left out", used, limit))
            return
        cut = None
        if length < len(row.description):
            what = f"its description keeps {length:,} of {len(skill.description):,} characters"
            cut = self._over_budget(skill, what, used, limit)
        elif row.description and row.description != skill.description:
            reason = f"its description is cut to {MAX_DESCRIPTION:,} characters"
            cut = Problem(Code.LISTING_CUT, reason, "shorten the description", (), LISTING)
        self._listed.setdefault(skill.name, skill)
        if self._described:
            self.run.offer(skill.item, row.line(length), skill.text, LISTING, cut=cut)
            return
        self.run.mention(skill.item, row.line(), Tier.ON_DEMAND)
        self.run.accept(
            skill.item,
            _BY_NAME,
            LISTING,
            status=Status.ELIGIBLE,
            tier=Tier.ON_DEMAND,
            text=skill.text,
        )

    def _over_budget(self, skill: Skill, what: str, used: int, limit: int) -> Problem:
        reason = f"{what}: the skill listing needs {used:,} tokens and gets {limit:,}"
        fix = f"remove or unlist skills, or raise skills.max_context_tokens (up to {MAX_BUDGET})"
        setting = self.config.blame("skills", "max_context_tokens")
        causes = (Cause(skill.item.path), *(setting or self.config.blame("model_context_window")))
        return Problem(Code.LISTING_CUT, reason, fix, causes, BUDGET)


def _output_limit(config: Config) -> int:
    tokens: int | None = config.get(_OUTPUT_KEY)
    return MAX_OUTPUT if tokens is None else min(MAX_OUTPUT, tokens * 24 // 5)  # 4.8 bytes each
