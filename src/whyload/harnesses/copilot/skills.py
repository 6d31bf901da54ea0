"""The skill listing, its budget, and what using a skill sends."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby

from msgspec.structs import replace

from whyload import paths
from whyload.formats import javascript
from whyload.harnesses.copilot import skill_files
from whyload.harnesses.copilot.facts import FACTS
from whyload.harnesses.copilot.settings import SKILLS_OFF, CopilotSettings
from whyload.harnesses.copilot.text import USER_ONLY, cause_at, escape, notice_misspelt
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.callables import Skills
from whyload.mechanisms.collection import Collection, Definition, Listing, Naming
from whyload.mechanisms.plugins import PLUGINS, plugin_at
from whyload.mechanisms.switches import OffIfListed
from whyload.model import Cause, Code, Kind, Problem, Tier
from whyload.regexes import regex
from whyload.runs.run import Run
from whyload.tree.base import MAX_WALK_DEPTH, Entry, Tree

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
    "skill-bundled-files",
)
PROJECT_SWITCH = FACTS.observed(
    "settings",
    "`disabledSkills` in .github/copilot/settings.json works in an interactive session, and not "
    "under -p.",
    "project-disabled-skills-interactive",
    "project-disabled-skills-headless",
)
SLASH = FACTS.observed(
    "commands",
    "In an interactive session, /name sends the body of that skill or command.",
    "skill-slash-prompt",
    "command-slash-prompt",
    "command-arguments-appended",
)

DEFAULT_BUDGET = 15_000  # characters
SKILLS = Collection(
    roots=skill_files.ROOTS,
    files="**/SKILL.md",
    fact=skill_files.DISCOVERY,
    header=skill_files.HEADER,
    with_hidden=False,
    naming=Naming.BY_FIELD,
    merges_copies=True,
    switches=(OffIfListed(SKILLS_OFF, SWITCHES),),
    listing=Listing(
        fact=BUDGET,
        entry="{name} {description}",
        wrapper=Wrapper(86),
        budget=f"{DEFAULT_BUDGET:,} characters, then names only",
    ),
)

_NAME_ONLY_WRAPPER = 2  # characters
_MOST_BLAMED = 3
_TELLING_KEYS = (USER_ONLY, "description")
# The characters that the harness's own skills take. They are listed after skills, before commands.
_BUILT_IN_SIZES = {"customize-cloud-agent": 444, "github-pr-media": 325}
_MAX_FOLDER_ENTRIES = 50
_UNLISTED = frozenset({"SKILL.md", ".git", "node_modules", "dist", "__pycache__"})
_PLACEHOLDER = regex(r"\$ARGUMENTS|\$([0-9]{1,3})")


class CopilotSkills(skill_files.SkillFiles, Skills):
    kinds = (Kind.SKILL, Kind.PROMPT)
    _built_in: Mapping[str, int] = _BUILT_IN_SIZES

    def settle(self, found: list[Definition]) -> None:
        """Fill `by_name` with all that the user can call, and `active` with the listed ones."""
        off = self.run.use(CopilotSettings).union(SKILLS_OFF)
        for _, alike in groupby(
            self._firsts([*_told_apart(self.run.tree, found), *self.commands()]), self._origin
        ):
            for skill in sorted(alike, key=lambda one: one.name):
                if skill.name in off and (problem := self.why_off(skill)):
                    self.run.reject(skill.item, problem)
                else:
                    self.by_name[skill.name] = skill
        self.active = [skill for skill in self.by_name.values() if not self._hold(skill)]
        gone = {*self.by_name, *off}
        self._built_in = {name: size for name, size in _BUILT_IN_SIZES.items() if name not in gone}

    def why_off(self, definition: Definition) -> Problem | None:
        """The project's switch works only in an interactive session, which /name implies."""
        if not (problem := super().why_off(definition)):
            return None
        personal = self.run.use(CopilotSettings).personal
        is_interactive = self.run.scenario.prompt.startswith("/")
        if is_interactive or (personal and personal.path == problem.causes[0].path):
            return problem
        reason = f"{problem.reason}, but only in interactive sessions; under -p it is still listed"
        fix = f"to hide it everywhere, give it `{USER_ONLY}: true`"
        caveat = Problem(Code.UNPREDICTABLE, reason, fix, problem.causes, PROJECT_SWITCH)
        self.run.notice(definition.path, None, caveat)
        return None

    def send(self) -> None:
        run, budget = self.run, _budget(self.run)
        own = used = 0
        cut = None
        entries = [(self.entry(skill), self.entry_wrapper(skill)) for skill in self.active]
        sizes = [javascript.length(entry) + wrapper for entry, wrapper in entries]
        for skill, size, (entry, wrapper) in zip(self.active, sizes, entries, strict=True):
            own += size
            used = own + (sum(self._built_in.values()) if skill.item.kind is Kind.PROMPT else 0)
            if used <= budget:
                run.offer(skill.item, entry, skill.body, BUDGET, wrapper=wrapper)
            else:
                cut = cut or self._over_budget(sizes, budget)
                own_cut, wrapper = _also_blaming(cut, skill.path), _NAME_ONLY_WRAPPER
                run.offer(skill.item, skill.name, skill.body, BUDGET, wrapper=wrapper, cut=own_cut)
        if used:
            run.cap("skill listing", used, budget, "characters", BUDGET)
        self.merge_copies()

    def entry(self, definition: Definition) -> str:
        description = escape(definition.description)
        return self.listing.entry.format(name=definition.name, description=description)

    def entry_wrapper(self, definition: Definition) -> int:
        """The entry also has a word for where the skill is from."""
        anchor = definition.root.location.anchor
        others = {skill_files.CUSTOM.label: "custom", PLUGINS.label: "plugin"}
        source = "project" if anchor.in_project else others.get(anchor.label, "user")
        return self.listing.wrapper.characters + len(source)

    def send_body(self, definition: Definition) -> None:
        self._send(definition, definition.body)

    def is_callable(self, name: str) -> bool:
        return name in self._built_in or self.called(name) is not None

    def called(self, name: str) -> Definition | None:
        """Find the listed skill that the model means. Its letter case need not match."""
        alike = (skill for skill in self.active if skill.name.lower() == name.lower())
        return min(alike, key=lambda skill: skill.name != name, default=None)

    def answer(self, prompt: str) -> None:
        name, _, arguments = prompt.strip().partition(" ")
        skill = self.by_name.get(name[1:]) if name.startswith("/") else None
        if skill and skill.page.fields.get("user-invocable") is not False:
            self._send(skill, _fill(skill.body, arguments), f"on {name}")

    def _send(self, skill: Definition, body: str, trigger: str | None = None) -> None:
        text = "\n".join([*_bundled(self.run.tree, paths.parent(skill.path)), body])
        tier, fact = (Tier.INVOKED, SLASH) if trigger else (self.tier, INVOCATION)
        self.run.send(skill.item, text, tier, fact, trigger=trigger)
        self.merge_copies()

    def _firsts(self, found: list[Definition]) -> list[Definition]:
        """Keep the first of each name. A link to an earlier file shares the fate of that file."""
        named: dict[str, Definition] = {}
        by_real_path: dict[str | None, Definition] = {}
        for skill in found:
            notice_misspelt(self.run, skill.item, skill.page, _TELLING_KEYS, skill_files.VALIDITY)
            first = by_real_path.setdefault(self.run.tree.resolve(skill.path), skill)
            if first.path != skill.path:
                self.copies.append((skill, first))
            elif (winner := named.setdefault(skill.name, skill)) is not skill:
                self.yield_to(skill, winner)
        return list(named.values())

    def _origin(self, skill: Definition) -> tuple[Kind, str, bool]:
        """The listing sorts by name each unbroken stretch of skills that have one origin."""
        anchor = skill.root.location.anchor
        is_own = anchor.in_project and skill.root.folder == self.run.env.cwd
        return skill.item.kind, anchor.label, is_own

    def _hold(self, skill: Definition) -> bool:
        """Leave a skill to the user if its frontmatter says so, and say whether it does."""
        if skill.page.fields.get(USER_ONLY) is not True:
            return False
        how = f"{USER_ONLY} leaves only /{skill.name}"
        causes = cause_at(skill.item, skill.page, USER_ONLY)
        self.run.hold(skill.item, skill.body, how, SWITCHES, causes)
        return True

    def _over_budget(self, sizes: list[int], budget: int) -> Problem:
        reason = f"only its name is listed: earlier skills fill the listing's {budget:,} characters"
        fix = "shorten descriptions, remove skills, or raise SKILL_CHAR_BUDGET"
        ranking = sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)
        largest = [self.active[index] for index in ranking[:_MOST_BLAMED]]
        causes = tuple(Cause(s.item.path, s.page.lines.get("description")) for s in largest)
        return Problem(Code.LISTING_CUT, reason, fix, causes, BUDGET)


def _told_apart(tree: Tree, skills: list[Definition]) -> Iterator[Definition]:
    """Put its plugin's name before a skill whose own name is in another plugin too."""
    owners: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
    for skill in skills:
        if plugin := plugin_at(skill.root):
            owners[skill.name].setdefault(plugin.key, tree.resolve(skill.path))
    for skill in skills:
        if (plugin := plugin_at(skill.root)) and len(set(owners[skill.name].values())) > 1:
            yield replace(skill, item=replace(skill.item, name=f"{plugin.name}:{skill.name}"))
        else:
            yield skill


def _also_blaming(problem: Problem, path: str) -> Problem:
    if any(cause.path == path for cause in problem.causes):
        return problem
    return replace(problem, causes=(*problem.causes, Cause(path)))


def _budget(run: Run) -> int:
    written = run.env.variables.get("SKILL_CHAR_BUDGET", "")
    return int(written) if re.fullmatch(r"[1-9][0-9]{0,17}", written) else DEFAULT_BUDGET


def _fill(body: str, arguments: str) -> str:
    if arguments and not _PLACEHOLDER.search(body):
        return f"{body}\n{arguments}"
    words = dict(enumerate(arguments.split()))
    return _PLACEHOLDER.sub(lambda m: words.get(int(m[1]), m[0]) if m[1] else arguments, body)


def _bundled(tree: Tree, folder: str, depth: int = 0) -> Iterator[str]:
    """Give the lines that name the files beside a skill. Links are left out."""
    listing = tree.listing(folder)
    if depth and len(listing) > _MAX_FOLDER_ENTRIES:
        yield f"  - {paths.name(folder)}/ ({len(listing)} items)"
        return
    for name in sorted(listing.keys() - _UNLISTED):
        if listing[name] is Entry.FILE:
            yield f"  - {paths.child(folder, name)}"
        elif listing[name] is Entry.FOLDER and depth < MAX_WALK_DEPTH:
            yield from _bundled(tree, paths.child(folder, name), depth + 1)
