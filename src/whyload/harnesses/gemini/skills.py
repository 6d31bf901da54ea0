"""Skills: where they are found, which of a name wins, and what the model sees of them."""

import re

from msgspec.structs import replace

from whyload import paths
from whyload.errors import LimitError
from whyload.formats import encodings, javascript
from whyload.harnesses.gemini import header, tools
from whyload.harnesses.gemini.facts import FACTS
from whyload.harnesses.gemini.results import LIMIT, RESULT_CAP, Result, byte_size
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.callables import Skills
from whyload.mechanisms.collection import Clash, Collection, Definition, Listing, Naming
from whyload.mechanisms.headers import Header, Page
from whyload.mechanisms.locations import HOME, LAUNCH_FOLDER, Location, Spot
from whyload.mechanisms.plugins import PluginPart, in_plugins
from whyload.mechanisms.settings import Settings
from whyload.mechanisms.switches import OffIfFalse, OffIfListed
from whyload.model import Cause, Code, Item, Piece, Problem
from whyload.regexes import regex

FOLDERS = FACTS.observed(
    "skills",
    "Skills come from extensions, then .gemini/skills and .agents/skills in the home folder, then "
    "the same two in the launch folder only. A later one replaces an earlier one of its name.",
    "skill-folders",
    "skill-shadowing",
    "project-config-is-cwd-only",
)
LAYOUT = FACTS.observed(
    "skills",
    "SKILL.md counts in a skills folder or one level down, hidden folders aside. The frontmatter "
    "names the skill, with a colon turned into a dash.",
    "skill-layout-and-names",
)
LISTING = FACTS.observed(
    "skill listing",
    "Every name and description is listed whole, with no budget. Each activation sends the body, "
    "without imports.",
    "skill-listing-has-no-budget",
    "skill-invocation",
)
SWITCHES = FACTS.observed(
    "skill listing",
    "`disable-model-invocation` is ignored. `skills.disabled` in the settings hides a skill.",
    "skill-invocation-flags",
)
REQUIRED = FACTS.observed(
    "frontmatter",
    "A skill needs frontmatter on line one with `name` and `description`. If it is not valid YAML, "
    "those two are read line by line. A BOM, CRLF and UTF-16 do no harm.",
    "skill-frontmatter",
    "skill-line-fallback",
)

ROOTS = (".gemini/skills", ".agents/skills")
_HEADER = Header(
    fact=REQUIRED,
    fences=header.FENCES,
    parse=header.parse,
    fallback=header.read_by_line,
    required=("name", "description"),
)
SKILLS = Collection(
    roots=(
        in_plugins(PluginPart.SKILLS),
        Location(HOME, ROOTS[0]),
        Location(HOME, ROOTS[1], is_usual=True),
        Location(LAUNCH_FOLDER, ROOTS[0], needs_trust=True),
        Location(LAUNCH_FOLDER, ROOTS[1], needs_trust=True, is_usual=True),
    ),
    files="*/SKILL.md",
    fact=FOLDERS,
    header=_HEADER,
    with_hidden=False,
    naming=Naming.BY_FIELD,
    clash=Clash.LAST_WINS,
    merges_copies=True,
    built_in=("skill-creator", "antigravity-support"),
    switches=(
        OffIfFalse("skills.enabled", SWITCHES),
        OffIfListed("skills.disabled", SWITCHES, ignore_case=True),
    ),
    listing=Listing(
        fact=LISTING, wrapper=Wrapper(100, paths=1, names=2), body_wrapper=Wrapper(139, names=1)
    ),
)

_USER_ONLY = regex(r"^disable-model-invocation: +true\b", re.MULTILINE)


class GeminiSkills(Skills):
    def files_in(self, root: str) -> list[str]:
        tree = self.run.tree
        names = [n for n in tree.listing(root) if not n.startswith(".") and n != "node_modules"]
        folders = [root, *(paths.child(root, name) for name in sorted(names, reverse=True))]
        return [path for folder in folders if tree.entry(path := paths.child(folder, "SKILL.md"))]

    def page_of(self, item: Item) -> Page | None:
        if (data := self.run.read_bytes(item)) is None:
            return None
        try:
            return self.run.tree.remember((_page, item.path), lambda: _page(data))
        except LimitError as error:
            self.run.give_up(item, error)
            return None

    def define(self, item: Item, page: Page, root: Spot) -> Definition:
        named = replace(item, name=re.sub(r'[:\\/<>*?"|]', "-", page.text("name")))
        return Definition(named, page, root, page.text("description"), javascript.trim(page.body))

    def shadow(self, loser: Definition, winner: Definition | None) -> None:
        super().shadow(loser, winner)
        if winner and _grandparent(loser.path) == _grandparent(winner.path):
            reason = f"{self.run.show(winner.path)} has the same name; the one read last wins"
            fix, causes = "change the `name` of one of them, or remove one", (Cause(winner.path),)
            self.run.notice(loser.path, None, Problem(Code.RACE, reason, fix, causes))

    def offer(self, definition: Definition) -> None:
        run, item = self.run, definition.item
        if missing := tools.why_missing(run.use(Settings), tools.SKILL):
            wrapper = self.entry_wrapper(definition)
            run.mention(item, self.entry(definition), self.tier, wrapper=wrapper)
            reason = f"it is listed, but cannot be activated: {missing.reason}"
            run.reject(item, replace(missing, reason=reason))
        else:
            super().offer(definition)
            self._add_caveats(definition)

    def activate(self, skill: Definition, result: Result) -> None:
        wrapper = self.listing.body_wrapper.around(name=skill.name)
        result.add(skill.item, [Piece(skill.path, skill.body)], self.tier, LISTING, wrapper=wrapper)

    def _add_caveats(self, skill: Definition) -> None:
        if byte_size(skill.body) > LIMIT:
            reason = f"its body is cut at {LIMIT:,} bytes when the skill is activated"
            fix = "move detail into files beside it"
            self.run.foresee_cut(skill.item, Problem(Code.CUT, reason, fix, (), RESULT_CAP))
        if _USER_ONLY.search(skill.page.header or ""):
            reason = "`disable-model-invocation` has no effect, so the model may still use it"
            fix = "make it a command in .gemini/commands, or list it in `skills.disabled`"
            self.run.notice(skill.path, None, Problem(Code.FOREIGN_KEY, reason, fix, (), SWITCHES))


def _page(data: bytes) -> Page:
    """Decode by the byte order mark, as the harness does."""
    return _HEADER.page(encodings.decode(data))


def _grandparent(path: str) -> str:
    return paths.parent(paths.parent(path))
