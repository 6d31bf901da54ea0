"""The folders that one launch looks in."""

from msgspec import Struct

from whyload import paths
from whyload.harnesses.copilot.facts import FACTS
from whyload.session import Run
from whyload.tree import Tree

ROOT = FACTS.observed(
    "instruction files",
    "The search stops at the nearest git root, or at the launch folder without git. File names "
    "match in any letter case, and gitignore filters nothing.",
    "above-git-root",
    "no-git-root",
    "lower-case-names",
    "nested-vendor-and-ignored",
)
VARIABLES = FACTS.observed(
    "settings",
    "COPILOT_HOME replaces ~/.copilot. Each folder in COPILOT_CUSTOM_INSTRUCTIONS_DIRS adds its "
    "rule files, but not its AGENTS.md.",
    "extra-instruction-dirs",
)


class Layout(Struct, frozen=True):
    root: str
    cwd: str
    personal: str  # ~/.copilot

    @classmethod
    def of(cls, run: Run) -> "Layout":
        env = run.env
        moved = env.variables.get("COPILOT_HOME")
        personal = paths.join(env.cwd, moved) if moved else paths.child(env.home, ".copilot")
        return cls(run.tree.find_up(env.cwd) or env.cwd, env.cwd, personal)

    @property
    def ends(self) -> list[str]:
        """The root, then the launch folder if that is another."""
        return list(dict.fromkeys([self.root, self.cwd]))

    @property
    def upward(self) -> list[str]:
        return paths.upward(self.cwd, self.root)

    @property
    def between(self) -> list[str]:
        """The folders strictly between the launch folder and the root, deepest first."""
        return self.upward[1:-1]


def listed_folders(run: Run, variable: str) -> list[str]:
    written = (part.strip() for part in run.env.variables.get(variable, "").split(","))
    return [paths.join(run.env.cwd, folder) for folder in written if folder]


def spellings(tree: Tree, folder: str, name: str) -> list[str]:
    """The entries of `folder` that are `name` in some letter case, the exact spelling first."""
    if "/" in name:
        inner, _, name = name.partition("/")
        folder = paths.child(folder, inner)
    lowered = name.lower()
    found = [entry for entry in tree.listing(folder) if entry.lower() == lowered]
    return [paths.child(folder, entry) for entry in sorted(found, key=lambda e: (e != name, e))]
