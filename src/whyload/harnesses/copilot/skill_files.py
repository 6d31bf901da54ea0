"""Finding skills and commands, and deciding which are valid."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from whyload import paths
from whyload.formats import javascript
from whyload.harnesses.copilot.facts import FACTS
from whyload.harnesses.copilot.layout import Layout
from whyload.harnesses.copilot.text import Page, header_problem, notice_misspelt, read_page
from whyload.model import Cause, Code, Item, Kind, Problem
from whyload.session import Run

DISCOVERY = FACTS.observed(
    "skills",
    "Skills come from .github/skills, .agents/skills and .claude/skills, each from the launch "
    "folder up to the root, then ~/.copilot/skills and ~/.agents/skills. The first of a name wins. "
    "SKILL.md counts at any depth, but not in a hidden folder or inside another skill.",
    "skill-folders",
    "skill-levels",
    "skill-shadowing",
    "skill-layout",
)
VALIDITY = FACTS.observed(
    "frontmatter",
    "A skill needs valid YAML, a plain ASCII name of at most 64 characters and a description of "
    "at most 1,024. They default to the folder's name and the first three lines of prose.",
    "skill-frontmatter",
    "skill-names",
    "skill-description-limit",
    "skill-description-fallback",
)
COMMANDS = FACTS.observed(
    "commands",
    "Files directly in the project's .claude/commands are skills, with frontmatter optional. "
    "Prompt files in .github/prompts are not read.",
    "commands-and-prompt-files",
)

ROOTS = (".github/skills", ".agents/skills", ".claude/skills")
COMMAND_ROOT = ".claude/commands"
USER_ONLY = "disable-model-invocation"
MAX_NAME, MAX_DESCRIPTION = 64, 1024
_NAME = re.compile(r"[A-Za-z0-9][\w.: -]*", re.ASCII)
# Where each group stands in the listing. The built-in skills follow the personal ones.
OWN, INHERITED, PERSONAL, PERSONAL_SHARED, BUILT_IN, COMMAND = range(6)


class Skill(Struct, frozen=True):
    item: Item
    page: Page
    name: str
    description: str
    group: int

    @property
    def location(self) -> str:
        return "user" if self.group in (PERSONAL, PERSONAL_SHARED) else "project"


def find_skills(run: Run, layout: Layout) -> list[Skill]:
    """The valid skills and commands that win their names, in listing order."""
    named: dict[str, Skill] = {}
    for item, group in _candidates(run, layout):
        if skill := _load(run, item, group):
            first = named.setdefault(skill.name, skill)
            if first.item.path != item.path:
                run.reject(skill.item, shadowed(run, first.item.path, skill.name))
    return sorted(named.values(), key=lambda skill: (skill.group, skill.name))


def shadowed(run: Run, winner: str, name: str) -> Problem:
    reason = f"{run.show(winner)} is also named {name}, and wins"
    return Problem(Code.SHADOWED, reason, "rename or remove one", (Cause(winner),), DISCOVERY)


def _candidates(run: Run, layout: Layout) -> Iterator[tuple[Item, int]]:
    roots = [
        (paths.child(folder, root), OWN if folder == layout.cwd else INHERITED)
        for root in ROOTS
        for folder in layout.upward
    ]
    roots.append((paths.child(layout.personal, "skills"), PERSONAL))
    roots.append((paths.child(run.env.home, ".agents/skills"), PERSONAL_SHARED))
    for root, group in roots:
        for path in run.tree.remember((_skill_files, root), lambda: _skill_files(run, root)):  # noqa: B023
            yield Item(path, Kind.SKILL), group
    for folder in layout.upward:
        for path in run.tree.walk(paths.child(folder, COMMAND_ROOT), depth=0, order=str):
            if path.endswith(".md"):
                yield Item(path, Kind.PROMPT), COMMAND


def _skill_files(run: Run, root: str) -> list[str]:
    found = [p for p in run.tree.walk(root, hidden=False, order=str) if p.endswith("/SKILL.md")]
    folders = {paths.parent(path) for path in found}
    return [p for p in found if folders.isdisjoint(paths.upward(paths.parent(p), root)[1:])]


def _load(run: Run, item: Item, group: int) -> Skill | None:
    if not (page := read_page(run, item)):
        return None
    is_command = item.kind is Kind.PROMPT
    name = paths.stem(item.path) if is_command else paths.name(paths.parent(item.path))
    name = page.string("name") or name
    item = Item(item.path, item.kind, name)
    description = page.string("description")
    skill = Skill(item, page, name, _opening(page) if description is None else description, group)
    is_bare = is_command and page.header is None
    if problem := (None if is_bare else header_problem(item, page, VALIDITY)) or _flaw(skill):
        run.reject(item, problem)
        return None
    if len(page.fields) > 2:
        notice_misspelt(run, item, page, (USER_ONLY, "description"), VALIDITY)
    return skill


def _opening(page: Page) -> str:
    lines = (line.strip() for line in page.body.split("\n"))
    prose = (line for line in lines if line and not line.startswith("#"))
    return javascript.head(" ".join(islice(prose, 3)), MAX_DESCRIPTION)


def _flaw(skill: Skill) -> Problem | None:
    def problem(key: str, reason: str, fix: str) -> Problem:
        return Problem(Code.FRONTMATTER, reason, fix, skill.page.cause(skill.item, key), VALIDITY)

    if len(skill.name) > MAX_NAME:
        return problem("name", f"its name is over {MAX_NAME} characters", "shorten the name")
    if not _NAME.fullmatch(skill.name):
        reason = f"its name, {skill.name}, has characters that are not allowed"
        return problem("name", reason, "use ASCII letters, digits and hyphens")
    if (size := javascript.length(skill.description)) > MAX_DESCRIPTION:
        reason = f"its description has {size:,} characters, over the limit of {MAX_DESCRIPTION:,}"
        return problem("description", reason, "shorten the description")
    return None
