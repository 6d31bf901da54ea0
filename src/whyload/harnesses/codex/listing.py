"""The skill listing, and the two ways in which a skill's text arrives."""

import re
from collections import Counter

from msgspec.structs import replace

from whyload import paths
from whyload.formats.settings import dig
from whyload.harnesses.codex import budget, changes, models, skill_file, skill_policy, skills
from whyload.harnesses.codex.budget import BUDGET, Row
from whyload.harnesses.codex.facts import FACTS
from whyload.harnesses.codex.skills import SWITCHES, SkillSearch
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.collection import Clash, Collection, Definition, Listing, Naming
from whyload.mechanisms.settings import Layer
from whyload.model import Cause, Code, Problem, Status, Tier
from whyload.regexes import regex
from whyload.runs.naming import SKILL_FILE
from whyload.runs.run import Run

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
TOKEN_CAP = 10_000
MAX_OUTPUT_BYTES = 40_000
_WINDOW_PERCENT = 2
_OUTPUT_BYTES_PER_TEN_TOKENS = 48
# The skills that ship with Codex, and the lengths of their descriptions.
_BUNDLED = {"imagegen": 570, "openai-docs": 624, "skill-creator": 106, "skill-installer": 225}
_ROOTS_ALLOWANCE = 142  # bytes of root lines that the budget is not charged for
_MENTION = regex(r"\$([\w:-]+)", re.ASCII)
_LINKED_MENTION = regex(r"\[\$[\w:-]+\]\(([^)]+)\)", re.ASCII)
_VARIABLES = {"PATH", "HOME", "USER", "SHELL", "PWD", "TMPDIR", "TEMP", "TMP", "LANG", "TERM"}
_MENTION_WRAPPER = Wrapper(46, paths=1, names=1)
_FOREIGN_SWITCH = "disable-model-invocation"
_OUTPUT_KEY = "tool_output_token_limit"
_BY_NAME = (
    "listed at launch by name, without its description, which needs "
    "`features.omit_skill_descriptions = false`; the model decides whether to use it"
)

SKILLS = Collection(
    roots=skills.ROOTS,
    files=f"**/{SKILL_FILE}",
    fact=skills.DISCOVERY,
    header=skill_file.HEADER,
    with_hidden=False,
    naming=Naming.BY_FIELD,
    clash=Clash.BOTH_COUNT,
    built_in=tuple(_BUNDLED),
    switches=(skills.CONFIG_ENTRIES,),
    listing=Listing(
        fact=LISTING, wrapper=Wrapper(1), budget=f"{_WINDOW_PERCENT}% of the context window"
    ),
)


class CodexSkills(SkillSearch):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._listed: dict[str, Definition] = {}
        self._bundled: tuple[str, ...] = ()
        if self.is_wanted:
            self._read_settings()

    def _read_settings(self) -> None:
        is_off = self.config.is_off
        self._described = is_off("features", "omit_skill_descriptions")
        self._described |= not self.harness.has(changes.OMITS_DESCRIPTIONS)
        self._bundled = () if is_off("skills", "bundled", "enabled") else self.declared.built_in
        self._is_unlisted = is_off("skills", "include_instructions")
        self._output_limit = _output_limit(self.config.value(_OUTPUT_KEY))

    def send(self, role: Definition | None = None) -> None:
        """A child's `role` can withhold skills, and never add any."""
        if not self.is_wanted:
            return
        wanted = [skill for skill in self.active if self._is_for_listing(skill)]
        if role:
            if dig(role.page.fields, "skills", "include_instructions") is False:
                return
            layer = Layer(role.path, role.page.fields, self.run.tree.text(role.path) or "")
            toggles = list(self.toggles_in(layer))
            wanted = [skill for skill in wanted if not self.why_off(skill, toggles)]
        self._send_rows(wanted)
        self.merge_copies()

    def _send_rows(self, wanted: list[Definition]) -> None:
        rows, root_lines = self._rows(wanted)
        # The bundled skills' root comes first, and is part of the harness's own cost.
        self.run.frame(sum(map(len, root_lines[bool(self._bundled) :])))
        root_bytes = sum(map(budget.size, root_lines))
        limit = self._limit()
        overhead = budget.tokens(max(0, root_bytes - _ROOTS_ALLOWANCE))
        used = overhead + sum(row.cost() for row in rows)
        self.run.cap("skill listing", used, limit, "tokens", BUDGET)
        own = len(rows) - len(wanted)
        whole = [len(row.description) for row in rows]
        lengths = whole if used <= limit else budget.shrink(rows, limit - overhead)
        # Its own cost leaves out the bundled skills' descriptions, each with a space after it.
        self.run.frame(sum(length + 1 for length in lengths[:own] if length))
        for skill, row, length in zip(wanted, rows[own:], lengths[own:], strict=True):
            self._offer(skill, row, length, used, limit)
            if length is not None:
                self._add_caveats(skill)

    def send_mentioned(self, prompt: str) -> None:
        if "$" not in prompt:
            return
        targets = (path.removeprefix("skill://") for path in _LINKED_MENTION.findall(prompt))
        linked = {self.run.tree.resolve(paths.join(self.config.project.cwd, p)) for p in targets}
        written = _MENTION.findall(_LINKED_MENTION.sub("", prompt))
        names = {name for name in written if name.upper() not in _VARIABLES}
        counts = Counter([*self._bundled, *(skill.name for skill in self.active)])
        for skill in sorted(self.active, key=lambda skill: self.real_path(skill) not in linked):
            if self.real_path(skill) in linked or (skill.name in names and counts[skill.name] == 1):
                trigger = f"as the prompt names ${skill.name}"
                frame = _MENTION_WRAPPER.around(skill.path, skill.name)
                self.run.send(
                    skill.item, skill.body, Tier.INVOKED, BODY, trigger=trigger, wrapper=frame
                )
            elif skill.name in names:
                self._notice_ambiguous(skill)
        self.merge_copies()

    def _notice_ambiguous(self, skill: Definition) -> None:
        reason = f"another skill is named {skill.name} too, so ${skill.name} brings neither"
        others = (s.path for s in self.active if s.name == skill.name and s is not skill)
        causes = tuple(map(Cause, others))
        problem = Problem(Code.SHADOWED, reason, "rename one of them", causes, BODY)
        self.run.notice(skill.path, None, problem)
        self._qualify(skill, problem)

    def _add_caveats(self, skill: Definition) -> None:
        self.run.foresee_cut(skill.item, self._as_printed(skill)[1])
        if idle := self.idle_toggle(skill):
            self._qualify(skill, idle)
        if (first := self._listed[skill.name]) is not skill:
            for one, other in ((skill, first), (first, skill)):
                reason = f"{self.run.show(other.path)} is listed under the same name"
                causes = (Cause(other.path),)
                self._qualify(
                    one, Problem(Code.SHADOWED, reason, "keep one, or rename one", causes)
                )

    def _qualify(self, skill: Definition, problem: Problem) -> None:
        """Add a problem to the decision for a skill that stays listed."""
        listed = self.run.ledger.best(skill.path)
        if listed and listed.status is Status.ELIGIBLE and problem.reason not in listed.reason:
            causes = tuple(dict.fromkeys([*listed.causes, *problem.causes]))
            reason = f"{listed.reason}; {problem.reason}"
            self.run.ledger.overrule(replace(listed, reason=reason, causes=causes, fix=problem.fix))

    def listed(self, name: str) -> Definition | None:
        return None if name in self._bundled else self._listed.get(name)

    def send_body(self, definition: Definition) -> None:
        text, cut = self._as_printed(definition)
        self.run.send(definition.item, text, self.tier, BODY, cut=cut)
        self.merge_copies()

    def _as_printed(self, skill: Definition) -> tuple[str, Problem | None]:
        """Return what the shell shows of a skill's file, and why that is not all."""
        limit, fix = self._output_limit, "move detail to files beside it"
        if budget.size(skill.body) <= limit:
            return skill.body, None
        setting = self.config.causes(_OUTPUT_KEY) if limit < MAX_OUTPUT_BYTES else ()
        fix += f", or raise {_OUTPUT_KEY}" if setting else ""
        reason = (
            f"the model prints it with a shell, whose output is limited to {limit:,} bytes, so "
            f"{budget.size(skill.body) - limit:,} bytes from its middle are lost"
        )
        cut = Problem(Code.CUT, reason, fix, (Cause(skill.path), *setting), OUTPUT)
        return budget.without_middle(skill.body, limit), cut

    def _is_for_listing(self, skill: Definition) -> bool:
        policy = skill_policy.read(self.run.tree, paths.parent(skill.path))
        if policy.unlists:
            how = f"allow_implicit_invocation: false unlists it, so only ${skill.name} brings it"
            self.run.hold(skill.item, skill.body, how, SWITCHES, (policy.unlists,))
            return False
        if self._is_unlisted:
            how = f"include_instructions = false drops the listing, so only ${skill.name} brings it"
            causes = self.config.causes("skills", "include_instructions")
            self.run.hold(skill.item, skill.body, how, SWITCHES, causes)
            return False
        if ignored := policy.is_ignored:
            reason = "allow_implicit_invocation is not taken from it, so the skill stays listed"
            fix = "make the file valid YAML, with an unquoted false under `policy:`"
            problem = Problem(Code.BAD_CONFIG, reason, fix, (), SWITCHES)
            self.run.notice(ignored.path, ignored.line, problem)
        elif skill.page.fields.get(_FOREIGN_SWITCH) is True:
            reason = "`disable-model-invocation` does nothing here, so the model may still use it"
            fix = "set policy.allow_implicit_invocation: false in the skill's agents/openai.yaml"
            problem = Problem(Code.FOREIGN_KEY, reason, fix, (), SWITCHES)
            self.run.notice(skill.path, skill.page.lines[_FOREIGN_SWITCH], problem)
        return True

    def _rows(self, wanted: list[Definition]) -> tuple[list[Row], list[str]]:
        """Return the rows, the bundled skills' first, and the lines of the table of roots."""
        aliases: dict[str, str] = {}
        resolve = self.run.tree.resolve

        def row(name: str, description: str, root: str, relative: str) -> Row:
            alias = aliases.setdefault(resolve(root) or root, f"r{len(aliases)}")
            if len(description) > MAX_DESCRIPTION:
                description = description[: MAX_DESCRIPTION - len("...")] + "..."
            return Row(name, description if self._described else "", f"{alias}/{relative}")

        system = paths.child(self._personal_root, ".system")
        rows = [row(n, "x" * _BUNDLED[n], system, f"{n}/{SKILL_FILE}") for n in self._bundled]
        for skill in wanted:
            root = skill.root.path
            rows.append(row(skill.name, skill.description, root, skill.path[len(root) + 1 :]))
        return rows, [f"- `{alias}` = `{root}`\n" for root, alias in aliases.items()]

    def _limit(self) -> int:
        if configured := self.config.value("skills", "max_context_tokens"):
            return int(min(configured, TOKEN_CAP))
        return max(1, models.chosen(self.config).window * _WINDOW_PERCENT // 100)

    def _offer(
        self, skill: Definition, row: Row, length: int | None, used: int, limit: int
    ) -> None:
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
        wrapper = self.entry_wrapper(skill)
        if self._described:
            line = row.line(length)
            self.run.offer(skill.item, line, skill.body, LISTING, wrapper=wrapper, cut=cut)
            return
        self.run.mention(skill.item, row.line(), self.tier, wrapper=wrapper)
        self.run.accept(
            skill.item, _BY_NAME, LISTING, status=Status.ELIGIBLE, tier=self.tier, text=skill.body
        )

    def _over_budget(self, skill: Definition, what: str, used: int, limit: int) -> Problem:
        reason = f"{what}: the skill listing needs {used:,} tokens and gets {limit:,}"
        fix = f"remove or unlist skills, or raise skills.max_context_tokens (up to {TOKEN_CAP})"
        setting = self.config.causes("skills", "max_context_tokens")
        causes = (Cause(skill.path), *(setting or self.config.causes("model_context_window")))
        return Problem(Code.LISTING_CUT, reason, fix, causes, BUDGET)


def _output_limit(tokens: int | None) -> int:
    if tokens is None:
        return MAX_OUTPUT_BYTES
    return min(MAX_OUTPUT_BYTES, tokens * _OUTPUT_BYTES_PER_TEN_TOKENS // 10)
