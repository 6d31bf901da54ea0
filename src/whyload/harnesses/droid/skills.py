"""Skills: those that are listed at launch, and those that a read finds on its way."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.formats import frontmatter, javascript
from whyload.harnesses.droid.facts import FACTS
from whyload.harnesses.droid.guidelines import folders_on_way
from whyload.harnesses.droid.header import HEADER, LENIENT, SKILL_KEYS, mistyped
from whyload.harnesses.droid.settings import FOLDERS, DroidSettings, shared
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.callables import Commands, Skills
from whyload.mechanisms.collection import Collection, Definition, Listing, Naming
from whyload.mechanisms.compaction import Conversation
from whyload.mechanisms.headers import Page
from whyload.mechanisms.locations import Spot
from whyload.mechanisms.switches import OffIfListed
from whyload.model import Cause, Code, Item, Problem, Step, StepKind, Tier
from whyload.regexes import regex
from whyload.runs.reading import blank
from whyload.runs.run import Run
from whyload.runs.walking import walk

AT_START = FACTS.observed(
    "skills",
    "Skills come from .factory, .agents and .agent, from the launch folder up to the git root and "
    "then in home. They may lie at any depth, but not inside another skill. The first of a name "
    "wins, even if it is broken or switched off.",
    "skills",
    "ancestors",
    "skill-folders",
    "skill-frontmatter",
)
ON_READ = FACTS.observed(
    "skills",
    "A read lists the skills of each folder on its way from the git root, in the file system's "
    "order, even those with `disable-model-invocation`. No link may leave their folder.",
    "skill-folders",
)
LISTING = FACTS.observed(
    "skill listing",
    "A description is cut at 1,024 characters. The listing has 15,000, of which the built-in "
    "skills take a third, and a skill whose description does not fit is listed by name only.",
    "skill-listing-budget",
    "skill-frontmatter",
)
SWITCHES = FACTS.observed(
    "skill listing",
    "`enabled: false` and `disabledSkills` turn a skill off. `disable-model-invocation` only takes "
    "it out of the listing. Typing its name sends its description and its body.",
    "skill-frontmatter",
    "settings",
    "skill-typed",
)

_LONGEST_DESCRIPTION = 1_024
_BUDGET_SHARE = 60  # characters for each 1,000 tokens of the conversation's limit
# The characters of each built-in skill's line. A skill of the same name takes its place.
_BUILT_IN = {
    "agent-browser": 292,
    "tuistory": 192,
    "detect-overlapping-workstreams": 342,
    "install-code-review": 250,
    "install-triage": 380,
    "review": 257,
    "simplify": 133,
    "session-navigation": 300,
    "pdf-document": 200,
    "powerpoint": 206,
    "excel": 197,
    "word-document": 180,
    "install-qa": 273,
    "security-review": 360,
    "incident": 252,
    "deep-security-review": 846,
    "wiki": 114,
    "wiki-video-gen": 198,
    "install-wiki": 220,
    "browse-wiki": 64,
}
_NAME = regex(r"-*[a-z0-9][a-z0-9-]*")

SKILLS = Collection(
    roots=shared("skills"),
    files="**/SKILL.md",
    fact=AT_START,
    header=HEADER,
    naming=Naming.BY_FIELD,
    merges_copies=True,
    switches=(OffIfListed("disabledSkills", SWITCHES, ignore_case=True),),
    listing=Listing(
        fact=LISTING,
        wrapper=Wrapper(1),
        budget="15,000 characters, then names only",
        body_wrapper=Wrapper(62, paths=1, names=2),
        user_only=("disable-model-invocation",),
        typed_as="/",
    ),
)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")


class DroidSkills(Skills):
    def __init__(self, run: Run) -> None:
        self._searched: set[str] = set()
        self._found_later: dict[str, list[Definition]] = {}  # by name
        self._at_launch: dict[str, Definition] = {}
        super().__init__(run)

    # Finding

    def files_in(self, root: str) -> Iterator[str]:
        self._searched.add(root)
        return self._outermost(root, list(walk(self.run, root, order=javascript.locale_key)))

    def _outermost(self, root: str, files: list[str]) -> Iterator[str]:
        folders = [paths.parent(path) for path in files if paths.name(path) == "SKILL.md"]
        skills = set(folders) - {root}
        for folder in folders:
            path = paths.child(folder, "SKILL.md")
            if folder != root and skills.isdisjoint(paths.upward(folder, root)[1:]):
                yield path
                continue
            reason = "a skill needs a folder of its own, which lies in no other skill's"
            fix = f"move it to {self.run.show(root)}/NAME/SKILL.md"
            problem = Problem(Code.MISPLACED, reason, fix, fact=AT_START)
            self.run.reject(Item(path, self.kind, paths.name(folder)), problem)

    def fault(self, item: Item, page: Page) -> Problem | None:
        """A broken skill still holds its name, so it is judged after the clashes."""
        return None if _plain(page.text("name")) else self._why_invalid(item.path, page)

    def define(self, item: Item, page: Page, root: Spot) -> Definition:
        named = replace(item, name=_plain(page.text("name")))
        return replace(super().define(item, page, root), item=named)

    def settle(self, found: list[Definition]) -> None:
        self._at_launch = {skill.name: skill for skill in reversed(found)}
        super().settle(found)

    def why_off(self, definition: Definition) -> Problem | None:
        path, page = definition.path, definition.page
        if page.fields.get("enabled") is False:
            causes = (Cause(path, page.lines.get("enabled")),)
            return Problem(Code.DISABLED, "`enabled` is false", "remove that key", causes, SWITCHES)
        return self._why_invalid(path, page) or super().why_off(definition)

    def _why_invalid(self, path: str, page: Page) -> Problem | None:
        if page.header is None:
            reason, fix = frontmatter.why_missing(page.body)
            return Problem(Code.FRONTMATTER, reason, fix, (Cause(path, 1),), LENIENT)
        unmet = [(key, "given") for key in ("name", "description") if key not in page.fields]
        unmet += mistyped(page, SKILL_KEYS)
        if not _NAME.fullmatch(page.text("name")):
            unmet.append(("name", "lower-case letters, digits and hyphens"))
        for key, wanted in unmet:
            reason, causes = f"`{key}` has to be {wanted}", (Cause(path, page.lines.get(key)),)
            return Problem(Code.FRONTMATTER, reason, f"correct `{key}`", causes, LENIENT)
        return None if page.body.strip() else blank(LENIENT)

    # At launch

    def send(self) -> None:
        run, listed = self.run, [skill for skill in self.active if not self._holds_back(skill)]
        budget = run.use(DroidSettings).budget(_BUDGET_SHARE)
        used = sum(size + 1 for name, size in _BUILT_IN.items() if name not in self._at_launch)
        asked = used = used + sum(len(skill.name) + 1 for skill in listed) - 1
        for skill in listed:
            entry, cut = self._shortened(skill)
            asked += (more := javascript.length(entry) - len(skill.name))
            if used + more <= budget:
                used += more
            else:
                reason = f"the listing passes {budget:,} characters, so only its name is listed"
                fix = "shorten the descriptions, or remove some skills"
                entry, cut = skill.name, Problem(Code.LISTING_CUT, reason, fix, fact=LISTING)
            run.offer(skill.item, entry, skill.body, LISTING, wrapper=1, cut=cut)
        if listed:
            run.cap("skill listing", asked, budget, "characters", LISTING)
        self.merge_copies()

    def _shortened(self, skill: Definition) -> tuple[str, Problem | None]:
        text, cut = " ".join(skill.description.split()) or "No description provided", None
        if javascript.length(text) > _LONGEST_DESCRIPTION:
            text = javascript.head(text, _LONGEST_DESCRIPTION - 1) + "…"
            reason = f"its description is cut at {_LONGEST_DESCRIPTION:,} characters"
            causes = (Cause(skill.path, skill.page.lines.get("description")),)
            cut = Problem(Code.LISTING_CUT, reason, "shorten it", causes, LISTING)
        return f"{skill.name}: {text}", cut

    def _holds_back(self, skill: Definition) -> bool:
        if key := self.hiding_key(skill):
            self.leave_to_user(skill, key)
            self.by_name[skill.name] = skill  # the model can still call it by name
        return bool(key)

    def called(self, name: str) -> Definition | None:
        return self.by_name.get(_plain(name))

    def send_typed(self, prompt: str) -> bool:
        word, *_ = prompt.split() or [""]
        skill = self.by_name.get(word[1:].lower()) if word.startswith("/") else None
        if not skill or skill.page.fields.get("user-invocable") is False:
            return False
        if self.run.use(Commands).called_by(prompt):
            return False
        text, trigger = f"{skill.description}\n{skill.body}", f"on typing /{skill.name}"
        self.run.send(skill.item, text, Tier.INVOKED, SWITCHES, trigger=trigger)
        return True

    # On a read

    def touch(self, step: Step) -> None:
        if step.kind is StepKind.READ:
            self.enter(paths.parent(step.target))

    def enter(self, folder: str) -> None:
        for one in folders_on_way(self.run, folder) if self.is_wanted else ():
            for root in (paths.child(one, f"{name}/skills") for name in FOLDERS):
                if root not in self._searched and self.run.tree.is_folder(root):
                    self._searched.add(root)
                    for skill in self._found_on_way(Spot(root, one, self.declared.roots[0])):
                        self._announce(skill)
        self.merge_copies()
        self.copies.clear()

    def _found_on_way(self, root: Spot) -> Iterator[Definition]:
        run, real_root = self.run, self.run.tree.landing_place(root.path)
        for path in self._outermost(root.path, list(walk(run, root.path))):
            item = Item(path, self.kind, self.name_by_path(path, root))
            if not paths.is_within(run.tree.resolve(path) or "", real_root):
                reason = "a link leads out of its skills folder, which only a launch there follows"
                fix = "replace the link by a copy"
                run.reject(item, Problem(Code.LINK_REFUSED, reason, fix, fact=ON_READ))
            elif skill := self.read(item, root):
                yield skill

    def _announce(self, skill: Definition) -> None:
        rivals = self._found_later.setdefault(skill.name, [])
        # Which of two sibling folders is read first is open until a step says so.
        is_open = self.run.entered is not None
        earlier = (r for r in rivals if not is_open or paths.is_within(skill.path, r.root.folder))
        winner = self._at_launch.get(skill.name) or next(earlier, None)
        rivals.append(skill)
        if winner and (winner.description, winner.body) == (skill.description, skill.body):
            self.copies.append((skill, winner))
        elif winner:
            self.shadow(skill, winner)
        elif problem := self.why_off(skill):
            self.run.reject(skill.item, problem)
        else:
            self.by_name.setdefault(skill.name, skill)
            self.run.offer(skill.item, self.entry(skill), skill.body, ON_READ)
            if not is_open:
                self.run.use(Conversation).add_as_message()
