"""Skills: where they are found, which are listed, and when."""

from collections.abc import Iterator

from whyload import paths
from whyload.errors import LimitError
from whyload.formats import javascript
from whyload.formats.settings import strings
from whyload.harnesses.qwen.facts import FACTS
from whyload.harnesses.qwen.header import LENIENT, NAMED_HEADER, is_user_only
from whyload.harnesses.qwen.long_results import kept_of
from whyload.harnesses.qwen.rules import SCOPING, with_real_path
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.callables import Skills
from whyload.mechanisms.collection import Collection, Definition, Listing, Naming
from whyload.mechanisms.headers import Page
from whyload.mechanisms.locations import HOME, LAUNCH_FOLDER, PERSONAL, Folders, Location, Spot, at
from whyload.mechanisms.settings import Settings
from whyload.mechanisms.switches import OffIfListed
from whyload.model import Cause, Code, Item, Problem, Scope, Step
from whyload.regexes import regex
from whyload.runs.run import Run

FOLDERS = FACTS.observed(
    "skills",
    "Skills come from .qwen/skills and .agents/skills, in the launch folder and then the home "
    "folder, and from `skills.directories`. The first of a name wins.",
    "skills",
    "skill-names-and-settings",
)
LISTING = FACTS.observed(
    "skill listing",
    "Skills are listed by name, with `description` and `when_to_use`. Past 8,000 characters, "
    "the built-in skills included, each keeps only the first line of its description.",
    "skill-listing-budget",
    "real-paths-and-replaced-skill",
    "skill-names-and-settings",
)
SWITCHES = FACTS.observed(
    "skill listing",
    "`disable-model-invocation` and `skills.disabled` hide a skill. One with `paths` is listed "
    "only after work on a file that matches from the launch folder.",
    "skill-gates",
    "launch-from-subfolder",
    "skill-names-and-settings",
)

_BUDGET = 8_000  # characters
# Its own skills, each with the characters of its entry. A user's skill replaces its namesake.
BUILT_IN = {
    "batch": 311,
    "browser-use": 213,
    "computer-use": 286,
    "dataviz": 384,
    "extension-creator": 546,
    "goal-draft": 628,
    "loop": 356,
    "new-app": 406,
    "qc-helper": 446,
    "review": 786,
    "simplify": 409,
    "stuck": 332,
    "workflow-authoring": 415,
    "workflow-creator": 339,
}
SKILLS = Collection(
    roots=(
        *at(LAUNCH_FOLDER, ".qwen/skills", ".agents/skills"),
        Location(PERSONAL, "skills"),
        Location(HOME, ".agents/skills"),
    ),
    files="*/SKILL.md",
    fact=FOLDERS,
    header=NAMED_HEADER,
    naming=Naming.BY_FIELD,
    merges_copies=True,
    switches=(OffIfListed("skills.disabled", SWITCHES, ignore_case=True),),
    listing=Listing(
        fact=LISTING,
        wrapper=Wrapper(102),
        budget=f"{_BUDGET:,} characters, then first lines only",
        body_wrapper=Wrapper(120, paths=1),
        typed_as="/",
    ),
    scoping=SCOPING,
)

_NAME = regex(r"[\w:.-]+")


class QwenSkills(Skills):
    def __init__(self, run: Run) -> None:
        self._waiting: list[tuple[Definition, Scope]] = []
        self._used: set[str] = set()
        self._is_over_budget = False
        super().__init__(run)
        self.active.sort(key=lambda skill: javascript.locale_key(skill.name))

    def roots(self) -> Iterator[Spot]:
        yield from super().roots()
        for written in self.run.use(Settings).union("skills", "directories"):
            folder = self.run.use(Folders).locate(written)
            yield Spot(folder, folder, Location(HOME, written))

    def fault(self, item: Item, page: Page) -> Problem | None:
        if problem := super().fault(item, page):
            return problem
        for key, is_sound, wanted in (
            ("name", _NAME.fullmatch(page.text("name")), "letters, digits and _:.- only"),
            ("description", page.text("description").strip(), "some text"),
            ("paths", isinstance(page.fields.get("paths") or [], list), "a list"),
            ("allowedTools", isinstance(page.fields.get("allowedTools") or [], list), "a list"),
        ):
            if not is_sound:
                reason, causes = (
                    f"`{key}` has to be {wanted}",
                    (Cause(item.path, page.lines.get(key)),),
                )
                return Problem(Code.FRONTMATTER, reason, f"correct `{key}`", causes, LENIENT)
        return None

    def send(self) -> None:
        listed = [skill for skill in self.active if not self._holds_back(skill)]
        names = {skill.name for skill in self.active}
        used = sum(size for name, size in BUILT_IN.items() if name not in names)
        used += sum(len(self.entry(s)) + self.entry_wrapper(s) for s in listed)
        self._is_over_budget = used > _BUDGET
        for skill in listed:
            self.offer(skill)
        self._is_over_budget = False
        self.merge_copies()

    def touch(self, step: Step) -> None:
        targets = with_real_path(self.run, step.target)
        for skill, scope in [pair for pair in self._waiting if any(map(pair[1].matches, targets))]:
            self._waiting.remove((skill, scope))
            self.by_name[skill.name] = skill
            self.offer(skill)

    def entry(self, definition: Definition) -> str:
        when = definition.page.text("when_to_use")
        return super().entry(definition) + (f" — {when}" if when else "")

    def offer(self, definition: Definition) -> None:
        entry, cut = self.entry(definition), None
        short = super().entry(definition).partition("\n")[0]
        if self._is_over_budget and short != entry.strip():
            reason = f"the listing passes {_BUDGET:,} characters, so only a first line is listed"
            fix = "say it all in one line of `description`"
            entry, cut = short, Problem(Code.LISTING_CUT, reason, fix, fact=LISTING)
        wrapper = self.entry_wrapper(definition)
        self.run.offer(definition.item, entry, definition.body, LISTING, wrapper=wrapper, cut=cut)
        self.run.foresee_cut(
            definition.item, kept_of(definition.body, paths.parent(definition.path))[1]
        )

    def send_body(self, definition: Definition) -> None:
        if definition.path not in self._used:
            self._used.add(definition.path)
            text, cut = kept_of(definition.body, paths.parent(definition.path))
            wrapper = self.listing.body_wrapper.around(definition.path)
            self.run.send(definition.item, text, self.tier, LISTING, wrapper=wrapper, cut=cut)

    def _holds_back(self, skill: Definition) -> bool:
        """Keep a skill from the model for good or until a match, and say whether it was."""
        run, page = self.run, skill.page
        if is_user_only(page):
            self.leave_to_user(skill, "disable-model-invocation")
        elif patterns := tuple(strings(page.fields.get(SCOPING.key))):
            scope = Scope(SCOPING.dialect, (run.env.cwd,), patterns, page.lines.get(SCOPING.key))
            try:
                self._waiting.append((skill, scope.checked()))
                run.wait(skill.item, self.entry(skill), scope, SWITCHES)
            except LimitError as error:
                run.give_up(skill.item, error)
        else:
            return False
        self.by_name.pop(skill.name, None)
        return True
