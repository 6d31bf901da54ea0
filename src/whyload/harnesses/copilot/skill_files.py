"""Finding skills and commands, and deciding which are valid."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from whyload import paths
from whyload.formats import frontmatter, javascript
from whyload.harnesses.copilot import layout, text
from whyload.harnesses.copilot.definitions import NamedFiles
from whyload.harnesses.copilot.facts import FACTS
from whyload.harnesses.copilot.plugins import is_direct
from whyload.harnesses.copilot.settings import CopilotSettings
from whyload.mechanisms import locations
from whyload.mechanisms.collection import Collection, Definition, Naming
from whyload.mechanisms.headers import Page
from whyload.mechanisms.locations import HOME, PERSONAL, Anchor, Spot, at
from whyload.mechanisms.plugins import PluginPart, in_plugins, plugin_at
from whyload.model import Cause, Code, Item, Kind, Problem
from whyload.regexes import regex
from whyload.runs.run import Run
from whyload.runs.walking import TOO_MANY_FOLDERS, notice_partial_search
from whyload.tree.base import MAX_WALK_FOLDERS, Entry, Tree

DISCOVERY = FACTS.observed(
    "skills",
    "Skills come from .github/skills, .agents/skills and .claude/skills, each from the launch "
    "folder up to the root, then ~/.copilot/skills and ~/.agents/skills. The first of a name wins. "
    "SKILL.md counts at any depth, but not in a hidden folder or inside another skill.",
    "skill-folders",
    "skill-levels",
    "skill-shadowing",
    "skill-layout",
    "skill-listing-order",
)
VALIDITY = FACTS.observed(
    "frontmatter",
    "A skill needs valid YAML, a plain ASCII name of at most 64 characters and a description of "
    "at most 1,024. They default to the folder's name and the first three lines of prose. "
    "Spaces in a name become a hyphen.",
    "plugin-skill-names",
    "skill-frontmatter",
    "skill-names",
    "skill-description-limit",
    "skill-description-fallback",
)
TYPES = FACTS.observed(
    "frontmatter",
    "A value of the wrong type drops a skill or command: `argument-hint: [file]` is a list, and "
    "a quoted true is text.",
    "skill-field-types",
    "command-field-types",
)
CUSTOM_FOLDERS = FACTS.observed(
    "skills",
    "The `skillDirectories` setting and COPILOT_SKILLS_DIRS add folders, weaker than the others.",
    "skill-extra-folders",
)
COMMAND_FILES = FACTS.observed(
    "commands",
    "Files directly in the project's .claude/commands are skills, with frontmatter optional. "
    "Prompt files in .github/prompts are not read.",
    "commands-and-prompt-files",
)

MAX_NAME, MAX_DESCRIPTION = 64, 1024  # characters
_OPENING_LINES = 3
_NAME = regex(r"[A-Za-z0-9][\w.: -]*", re.ASCII)
_COMMAND_TYPES: dict[str, tuple[type, ...]] = {
    "name": (str,),
    "description": (str,),
    "argument-hint": (str, type(None)),
    "allowed-tools": (list, str),
    text.USER_ONLY: (bool,),
}
_SKILL_TYPES = {**_COMMAND_TYPES, "user-invocable": (bool,)}


def _custom_folders(run: Run) -> list[str]:
    listed = run.use(layout.Layout).listed_in(layout.SKILL_FOLDERS_VARIABLE)
    return [*run.use(CopilotSettings).skill_folders(), *listed]


CUSTOM = Anchor("custom folders", _custom_folders)
ROOTS = (
    *layout.inherited(".github/skills", ".agents/skills", ".claude/skills"),
    *at(PERSONAL, "skills"),
    *at(HOME, ".agents/skills"),
    in_plugins(PluginPart.SKILLS),
    *at(CUSTOM, ""),
)
HEADER = text.CopilotHeader(fact=VALIDITY)
COMMANDS = Collection(
    roots=(*layout.inherited(".claude/commands"), in_plugins(PluginPart.COMMANDS)),
    files="*.md",
    fact=COMMAND_FILES,
    header=HEADER,
    naming=Naming.BY_FIELD,
    merges_copies=True,
)


class SkillFiles(NamedFiles):
    """Commands are the weakest skills, so one mechanism finds both."""

    def roots(self) -> Iterable[Spot]:
        """COPILOT_HOME takes the shared personal folder away."""
        is_moved = self.run.env.variables.get(layout.PERSONAL_FOLDER.folder_variable or "")
        kept = (one for one in super().roots() if not (is_moved and one.location.anchor is HOME))
        return sorted(kept, key=_rank)

    def files_in(self, root: str) -> Iterable[str]:
        tree = self.run.tree
        files, is_all = tree.remember((_skill_files, root), partial(_skill_files, tree, root))
        if not is_all:
            notice_partial_search(self.run, root, TOO_MANY_FOLDERS)
        return files

    def commands(self) -> Iterator[Definition]:
        for root in locations.spots(self.run, self.harness.collections[Kind.PROMPT].roots):
            tree = self.run.tree
            is_file = plugin_at(root) and tree.is_file(root.path)  # a manifest may name one
            for path in [root.path] if is_file else tree.walk(root.path, depth=0, order=str):
                if path.lower().endswith(".md") and (
                    one := self.read(Item(path, Kind.PROMPT), root)
                ):
                    yield one

    def define(self, item: Item, page: Page, root: Spot) -> Definition:
        path, name, description = item.path, page.fields.get("name"), page.fields.get("description")
        by_path = paths.stem(path) if item.kind is Kind.PROMPT else paths.name(paths.parent(path))
        written = name.strip() if isinstance(name, str) else by_path
        named = Item(path, item.kind, re.sub(" +", "-", written))
        description = description if isinstance(description, str) else _opening(page)
        return Definition(named, page, root, description, page.body)

    def fault(self, item: Item, page: Page) -> Problem | None:
        is_skill = item.kind is Kind.SKILL
        if page.header is None and (is_skill or page.body.lstrip().startswith("---")):
            reason, fix = frontmatter.why_missing(page.body)
            return Problem(Code.FRONTMATTER, reason, fix, (Cause(item.path, 1),), VALIDITY)
        types = _SKILL_TYPES if is_skill else _COMMAND_TYPES
        problem = super().fault(item, page) or text.type_problem(item, page, types, TYPES)
        return problem or _flaw(item, page)


def _rank(root: Spot) -> int:
    """The skills of a plugin that was installed directly come right after the project's."""
    plugin = plugin_at(root)
    return 0 if root.location.anchor.in_project else 1 if plugin and is_direct(plugin) else 2


def _skill_files(tree: Tree, root: str) -> tuple[list[str], bool]:
    """List each SKILL.md under `root`, and say whether that is all. No skill is searched."""
    found: list[str] = []
    entered: set[str | None] = set()
    pending = [root]
    while pending and len(entered) < MAX_WALK_FOLDERS:
        folder = pending.pop()
        if (real := tree.resolve(folder)) in entered:
            continue
        # Reading the file reuses this look-up, so a skill's own folder is never listed.
        if tree.exists(path := paths.child(folder, "SKILL.md")) or tree.is_link(path):
            found.append(path)
        elif listing := tree.listing(folder):
            entered.add(real)
            names = (n for n, entry in listing.items() if entry is not Entry.FILE and n[0] != ".")
            pending += [paths.child(folder, name) for name in sorted(names, reverse=True)]
    return found, not pending


def _opening(page: Page) -> str:
    lines = (line.strip() for line in page.body.split("\n"))
    prose = (line for line in lines if line and not line.startswith("#"))
    return javascript.head(" ".join(islice(prose, _OPENING_LINES)), MAX_DESCRIPTION)


def _flaw(item: Item, page: Page) -> Problem | None:
    def invalid(key: str, reason: str, fix: str) -> Problem:
        return Problem(Code.FRONTMATTER, reason, fix, text.cause_at(item, page, key), VALIDITY)

    name = item.name or ""
    if len(name) > MAX_NAME:
        return invalid("name", f"its name is over {MAX_NAME} characters", "shorten the name")
    if not _NAME.fullmatch(name):
        reason = f'its name, "{name}", is empty or has characters that are not allowed'
        return invalid("name", reason, "use ASCII letters, digits and hyphens")
    if (size := javascript.length(page.text("description"))) > MAX_DESCRIPTION:
        reason = f"its description has {size:,} characters, over the limit of {MAX_DESCRIPTION:,}"
        return invalid("description", reason, "shorten the description")
    return None
