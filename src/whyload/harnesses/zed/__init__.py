"""Zed's own agent, as documented. An external agent that runs in Zed keeps its own rules."""

from typing import ClassVar

from whyload.harnesses._documented import UnmodelledFiles
from whyload.mechanisms.callables import Skills
from whyload.mechanisms.chain import Chain, Choice, Instructions
from whyload.mechanisms.collection import Collection, Definition, Listing, Naming
from whyload.mechanisms.headers import Header, Page
from whyload.mechanisms.locations import HOME, LAUNCH_FOLDER, PERSONAL, Home, at
from whyload.model import Basis, Cause, Code, Item, Kind, Problem
from whyload.regexes import regex
from whyload.spec.facts import Facts
from whyload.spec.harness import Harness, Place
from whyload.spec.versions import by_platform

FACTS = Facts()
_SKILLS_PAGE = "zed-industries/zed: docs/src/ai/skills.md (0011187)"
_FILES = FACTS.documented(
    "instructions",
    "Of nine names, only the first that is a file in the project's folder loads, beside the "
    "personal AGENTS.md. There are no nested files, imports or scoped rules.",
    "zed-industries/zed: docs/src/ai/instructions.md (0a5e271)",
)
_SKILLS = FACTS.documented(
    "skills",
    "A skill is FOLDER/SKILL.md in .agents/skills or ~/.agents/skills, and the project's wins. It "
    "needs a description, and a name of up to 64 lower-case letters, digits and single hyphens.",
    _SKILLS_PAGE,
)
_LISTING = FACTS.documented(
    "skill listing",
    "Names and descriptions share 50 KB, and a skill that does not fit is left out. "
    "`disable-model-invocation` leaves a skill for the user to call.",
    _SKILLS_PAGE,
)

_BORROWED = (
    *(".cursorrules", ".windsurfrules", ".clinerules", ".github/copilot-instructions.md"),
    *("AGENT.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md"),
)
_NAME = regex(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*")
_BUDGET_BYTES = 50 * 1024


class ZedInstructions(Instructions):
    def counts(self, path: str) -> bool:
        """A .clinerules folder takes no file's place."""
        return self.run.tree.is_file(path)


class ZedSkills(Skills):
    _used = 0

    def fault(self, item: Item, page: Page) -> Problem | None:
        if (problem := super().fault(item, page)) or _NAME.fullmatch(page.text("name")):
            return problem
        reason, causes = "its name is not valid", (Cause(item.path, page.lines.get("name")),)
        fix = "use up to 64 lower-case letters, digits and single hyphens"
        return Problem(Code.FRONTMATTER, reason, fix, causes, _SKILLS)

    def offer(self, skill: Definition) -> None:
        size = len((skill.name + skill.description).encode())
        if self._used + size <= _BUDGET_BYTES:
            self._used += size
            super().offer(skill)
        else:
            reason = "the listing has no room for it: names and descriptions share 50 KB"
            fix = "shorten the descriptions, or remove skills"
            self.run.reject(skill.item, Problem(Code.LISTING_CUT, reason, fix, fact=_LISTING))


class ZedUnmodelled(UnmodelledFiles):
    files_fact = FACTS.estimated("mcp", "Its MCP servers are taken to stand in its settings.")
    files: ClassVar = {
        Kind.SETTINGS: (*at(LAUNCH_FOLDER, ".zed/settings.json"), *at(PERSONAL, "settings.json"))
    }


HARNESS = Harness(
    id="zed",
    name="Zed",
    basis=Basis.DOCUMENTED,
    facts=FACTS,
    is_launched_in_folder=False,
    home=Home(
        folder=by_platform(linux=".config/zed", macos=".config/zed", windows="AppData/Roaming/Zed")
    ),
    instructions=Chain(
        fact=_FILES,
        names=(".rules", *_BORROWED),
        usual="AGENTS.md",
        folders=LAUNCH_FOLDER,
        choice=Choice.FIRST_IN_FOLDER,
        personal=at(PERSONAL, "AGENTS.md"),
    ),
    skills=Collection(
        roots=(*at(LAUNCH_FOLDER, ".agents/skills"), *at(HOME, ".agents/skills")),
        files="*/SKILL.md",
        fact=_SKILLS,
        header=Header(fact=_SKILLS, required=("name", "description")),
        naming=Naming.BY_FIELD,
        merges_copies=True,
        listing=Listing(
            fact=_LISTING, budget="50 KB", user_only=("disable-model-invocation",), typed_as="/"
        ),
    ),
    quirks=(ZedInstructions, ZedSkills, ZedUnmodelled),
    borrows=(*_BORROWED, ".agents", ".zed"),  # the editor's settings are no sign of its agent
    more_places=(*ZedUnmodelled.places(), Place(Kind.MCP, ".zed/settings.json")),
)
