"""Skills: where they are found, and how they are listed."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.formats import javascript
from whyload.formats.settings import dig
from whyload.harnesses.kimi.facts import FACTS
from whyload.harnesses.kimi.header import HEADER, unsound
from whyload.harnesses.kimi.settings import extra_folders, in_listing_order
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.callables import Skills
from whyload.mechanisms.collection import Collection, Definition, Listing, Naming
from whyload.mechanisms.headers import Page
from whyload.mechanisms.locations import HOME, PERSONAL, ROOT, Location, Spot, at
from whyload.mechanisms.skill_search import is_passed_over
from whyload.model import Cause, Code, Item, Problem
from whyload.regexes import regex
from whyload.runs.naming import SKILL_FILE, name_in

FOLDERS = FACTS.observed(
    "skills",
    "Skills come from .kimi-code/skills and .agents/skills, at the git root and then in the home "
    "folder, and from `extra_skill_dirs`. The first of a name wins, in any letter case. Any .md "
    "at the top of such a folder is a skill too, even a README.",
    *("skills", "ancestors", "skill-layouts", "skill-clashes", "agents"),
)
LISTING = FACTS.observed(
    "skill listing",
    "A description is cut at 250 characters, and `when_to_use` follows it whole. "
    "`disable-model-invocation` and `type: flow` leave a skill to the user, whose /skill:NAME "
    "does nothing under `kimi -p`.",
    "skill-frontmatter",
    "typed-skill",
)
SUB_SKILLS = FACTS.observed(
    "skills",
    "The skills inside one that sets `has-sub-skill` are not listed, and load as PARENT.NAME.",
    "sub-skills",
)

_LONGEST, _DEEPEST = 250, 8
_TYPES = ("prompt", "inline", "flow", "reference")
_ARGUMENT = regex(r"\$ARGUMENTS(?:\[\d+\])?|\$\d+(?!\w)", re.ASCII)
_WHEN_KEYS = ("when_to_use", "when-to-use", "whenToUse")
_FOR_FOLDERS = replace(HEADER, required=("name", "description"))
SKILLS = Collection(
    roots=(
        *at(ROOT, ".kimi-code/skills", ".agents/skills"),
        Location(PERSONAL, "skills"),
        Location(HOME, ".agents/skills"),
    ),
    files="**/SKILL.md",
    fact=FOLDERS,
    header=_FOR_FOLDERS,
    naming=Naming.BY_FIELD,
    merges_copies=True,
    listing=Listing(
        fact=LISTING,
        wrapper=Wrapper(12, paths=1),
        frame=12,
        budget=f"{_LONGEST} characters for each description",
        body_wrapper=Wrapper(200, paths=1, names=2),
        user_only=(
            "disable-model-invocation",
            "disable_model_invocation",
            "disableModelInvocation",
        ),
        typed_as="/skill:",
    ),
)


class KimiSkills(Skills):
    def roots(self) -> list[Spot]:
        self._inner: set[str] = set()  # the paths of sub-skills
        found = [*super().roots(), *extra_folders(self.run, "extra_skill_dirs")]
        by_real_path = {self.run.tree.resolve(spot.path): spot for spot in reversed(found)}
        return [spot for spot in found if by_real_path[self.run.tree.resolve(spot.path)] is spot]

    def found_in(self, root: Spot) -> Iterator[Definition]:
        return self._search(root, root.path, (), "")

    def _search(
        self, root: Spot, folder: str, above: tuple[str | None, ...], parent: str
    ) -> Iterator[Definition]:
        """A folder's skills come first, then the loose files at the top, then the subfolders."""
        tree = self.run.tree
        if len(above) > _DEEPEST or (real := tree.resolve(folder)) in above:
            return
        entries = [paths.child(folder, name) for name in sorted(tree.listing(folder))]
        own = [one for one in entries if tree.entry(paths.child(one, SKILL_FILE))]
        inside = dict.fromkeys((one for one in entries if one not in own), parent)
        for one in own:
            if skill := self._skill(paths.child(one, SKILL_FILE), root, parent):
                yield skill
                inside |= {one: skill.name} if _has_sub_skills(skill.page) else {}
        for path in () if above else (one for one in entries if one.endswith(".md")):
            is_loose = paths.name(path) != SKILL_FILE and path.removesuffix(".md") not in own
            if is_loose and tree.is_file(path) and (skill := self._skill(path, root, "")):
                yield skill
        for one in sorted(inside):
            if not is_passed_over(paths.name(one)) and tree.is_folder(one):
                yield from self._search(root, one, (*above, real), inside[one])

    def _skill(self, path: str, root: Spot, parent: str) -> Definition | None:
        if not (skill := self.read(Item(path, self.kind, name_in(path)), root)):
            return None
        name = skill.page.text("name").strip() or name_in(path)
        if parent:
            self._inner.add(path)
            name = name if f"{name}.".startswith(f"{parent}.") else f"{parent}.{name}"
        first_line = skill.body.partition("\n")[0].strip()
        described = skill.description.strip() or first_line[:239] or "No description provided."
        return replace(skill, item=Item(path, self.kind, name), description=described)

    def fault(self, item: Item, page: Page) -> Problem | None:
        header = _FOR_FOLDERS if paths.name(item.path) == SKILL_FILE else HEADER
        if problem := header.fault(item.path, page):
            return problem
        for key in (key for key in header.required if not page.text(key).strip()):
            return unsound(item.path, page.lines.get(key), key, "some text")
        if "type" in page.fields and page.text("type").strip() not in _TYPES:
            return unsound(item.path, page.lines.get("type"), "type", "prompt, inline or flow")
        return None

    def key_of(self, definition: Definition) -> str:
        return definition.name.lower()

    def settle(self, found: list[Definition]) -> None:
        super().settle(found)
        self.active = in_listing_order(self.active, ("project", "user", "extra"))

    def hiding_key(self, definition: Definition) -> str | None:
        is_inline = definition.page.text("type").strip() not in ("flow", "reference")
        return super().hiding_key(definition) if is_inline else "type"

    def offer(self, definition: Definition) -> None:
        run, item, text, cut = self.run, definition.item, definition.description, None
        if item.path in self._inner:
            how = f"it is not listed; the model or the user has to ask for {definition.name}"
            run.hold(item, definition.body, how, SUB_SKILLS)
            return
        if (length := javascript.length(text)) > _LONGEST:
            text = javascript.head(text, _LONGEST - 3) + "..."
            reason = f"only {_LONGEST} of its description's {length:,} characters are listed"
            fix = "shorten it, or move the rest to `when_to_use`"
            causes = (Cause(item.path, definition.page.lines.get("description")),)
            cut = Problem(Code.LISTING_CUT, reason, fix, causes, LISTING)
        when = next(filter(None, map(definition.page.text, _WHEN_KEYS)), "")
        entry = f"{definition.name}: {text}" + (f"\n  When to use: {when}" if when else "")
        wrapper = self.entry_wrapper(definition)
        run.offer(item, entry, definition.body, LISTING, wrapper=wrapper, cut=cut)

    def send_body(self, definition: Definition) -> None:
        """The model passes no arguments here, so each mark for one is emptied, even in `$5`."""
        body = _ARGUMENT.sub("", definition.body)
        folder = paths.parent(definition.path)
        super().send_body(replace(definition, body=body.replace("${KIMI_SKILL_DIR}", folder)))

    def send_typed(self, prompt: str) -> bool:
        for skill in (one for one in self.active if prompt.split()[:1] == [f"/skill:{one.name}"]):
            reason = (
                f"a terminal session sends {skill.name} for this prompt, and `kimi -p` does not"
            )
            fix = "count its body too, if you type the prompt in a terminal"
            self.run.notice(
                skill.path, None, Problem(Code.UNPREDICTABLE, reason, fix, fact=LISTING)
            )
        return False


def _has_sub_skills(page: Page) -> bool:
    keys = ("has-sub-skill", "hasSubSkill")
    return any(dig(page.fields, *way, key) is True for key in keys for way in ((), ("metadata",)))
