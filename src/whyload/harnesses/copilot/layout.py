"""The folders that one launch looks in."""

from functools import cached_property, partial

from whyload import paths
from whyload.harnesses.copilot.facts import FACTS
from whyload.mechanisms.locations import Anchor, Folders, Home, Location
from whyload.runs.run import Run
from whyload.tree import Tree

SEARCH = FACTS.observed(
    "instruction files",
    "The search stops at the nearest git root, which may be a linked worktree, or at the launch "
    "folder without git. File names match in any letter case, and gitignore filters nothing.",
    "above-git-root",
    "no-git-root",
    "worktree",
    "lower-case-names",
    "nested-vendor-and-ignored",
)
WITHOUT_GIT = FACTS.observed(
    "skills",
    "Without git, skills, commands and subagents are still sought in the folders above, as far as "
    "the home folder. ~/.claude never gives any.",
    "no-git-ancestors",
)
VARIABLES = FACTS.observed(
    "settings",
    "COPILOT_HOME replaces ~/.copilot, and drops ~/.agents/skills. Each folder in "
    "COPILOT_CUSTOM_INSTRUCTIONS_DIRS adds its rule files, but not its AGENTS.md.",
    "extra-instruction-dirs",
    "moved-home",
)

RULE_FOLDERS_VARIABLE = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
SKILL_FOLDERS_VARIABLE = "COPILOT_SKILLS_DIRS"
PERSONAL_FOLDER = Home(
    folder=".copilot",
    folder_variable="COPILOT_HOME",
    more_variables=(RULE_FOLDERS_VARIABLE, SKILL_FOLDERS_VARIABLE),
)


class Layout(Folders):
    @cached_property
    def ends(self) -> list[str]:
        """The root, then the launch folder if that is another."""
        return list(dict.fromkeys([self.root, self.run.env.cwd]))

    @cached_property
    def ancestry(self) -> list[str]:
        """The folders that give skills, commands and agents, nearest first."""
        cwd = self.run.env.cwd
        return paths.upward(cwd, self.run.tree.find_up(cwd) or self.home)

    def listed_in(self, variable: str) -> list[str]:
        env = self.run.env
        written = (part.strip() for part in env.variables.get(variable, "").split(","))
        return [paths.join(env.cwd, folder) for folder in written if folder]


def inherited(*names: str) -> tuple[Location, ...]:
    """Give each name an anchor of its own, since all folders are searched for one name first."""
    label = "launch folder up to root"
    return tuple(Location(Anchor(label, partial(_ancestry, n), in_project=True), n) for n in names)


def _ancestry(name: str, run: Run) -> list[str]:
    skipped = run.env.home if name.startswith(".claude/") else None
    return [folder for folder in run.use(Layout).ancestry if folder != skipped]


def spellings(tree: Tree, folder: str, name: str) -> list[str]:
    """List the entries of `folder` that are `name` in any letter case, the winner first."""
    if "/" in name:
        inner, _, name = name.partition("/")
        folder = paths.child(folder, inner)
    if len(found := tree.spellings(folder, name)) < 2:
        return found
    return sorted(found, key=lambda p: (tree.is_file(p), paths.name(p) == name, p), reverse=True)
