"""The folders that the harness searches. A linked git worktree shares some and hides others."""

import re
from functools import cached_property

from whyload import paths
from whyload.formats.git_pointer import first_line, git_record
from whyload.harnesses.claude.facts import FACTS, SETTINGS_PAGE
from whyload.mechanisms.locations import Anchor, Folders, Home, Location, MachineFolder
from whyload.runs.run import Run
from whyload.tree import Tree

INSTRUCTIONS = FACTS.observed(
    "instruction files",
    "A worktree inside its main checkout gets only that checkout's CLAUDE.local.md, and a session "
    "in the main checkout skips the top CLAUDE.md and rules of each folder in .claude/worktrees.",
    "worktree-inside",
    "worktree-from-main",
    "worktree-agents-md",
)
SHARING = FACTS.observed(
    "settings",
    "A worktree shares the main checkout's settings.local.json and auto-memory. It borrows its "
    "skills, commands or subagents only if it has no such folder itself.",
    "worktree-beside",
    "worktree-borrows",
    "worktree-unregistered",
)

PLUGIN_STORE_VARIABLE = "CLAUDE_CODE_PLUGIN_CACHE_DIR"
PLUGIN_SEEDS_VARIABLE = "CLAUDE_CODE_PLUGIN_SEED_DIR"
PLUGIN_FOLDERS_VARIABLE = "CLAUDE_CODE_PLUGIN_DIRS"
HOME = Home(
    folder=".claude",
    folder_variable="CLAUDE_CONFIG_DIR",
    more_variables=(PLUGIN_STORE_VARIABLE, PLUGIN_SEEDS_VARIABLE, PLUGIN_FOLDERS_VARIABLE),
)
STATE_FILE = ".claude.json"
_MANAGED_FOLDER = MachineFolder(
    linux="etc/claude-code",
    macos="Library/Application Support/ClaudeCode",
    windows="Program Files/ClaudeCode",
)
FACTS.documented(
    "settings",
    "The machine's files are in /etc/claude-code, on macOS in /Library/Application "
    "Support/ClaudeCode, and on Windows in C:/Program Files/ClaudeCode.",
    SETTINGS_PAGE,
)


class ClaudeFolders(Folders):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        env, tree = run.env, run.tree
        self.managed = _MANAGED_FOLDER.of(run)
        self.state_file = paths.child(self.named_by(HOME.folder_variable) or env.home, STATE_FILE)
        self.git_root = tree.find_up(env.cwd)
        self.main_checkout = self.git_root and _main_checkout(tree, self.git_root)
        self.project = self.main_checkout or self.git_root or env.cwd

    @cached_property
    def _real_cwd(self) -> str:
        return self.run.tree.resolve(self.run.env.cwd) or self.run.env.cwd

    def leads_outside(self, path: str) -> bool:
        """Say whether a path lies outside the launch folder once its symlinks are followed."""
        real = self.run.tree.resolve(path) or self.run.tree.landing_place(path)
        return not paths.is_within(real, self._real_cwd)

    def searched_for(self, path: str) -> list[str]:
        """List the project's folders in which it looks for `path`, nearest first."""
        chain = paths.upward(self.run.env.cwd, self.git_root)
        if self.home in chain:
            chain = chain[: chain.index(self.home)]
        if self.main_checkout and not self.run.tree.is_folder(f"{self.git_root}/{path}"):
            chain.append(self.main_checkout)
        return chain

    def is_other_checkout(self, folder: str) -> bool:
        """Say whether a folder above the launch folder belongs to the worktree's main checkout."""
        if not self.main_checkout or not self.git_root:
            return False
        is_own = paths.is_within(folder, self.git_root)
        return paths.is_within(folder, self.main_checkout) and not is_own


MANAGED = Anchor("machine", lambda run: [run.use(ClaudeFolders).managed])
MAIN_ROOT = Anchor("root", lambda run: [run.use(ClaudeFolders).project], in_project=True)
UP_TO_TOP = Anchor("launch folder up to top of disk", lambda run: paths.upward(run.env.cwd), True)
DOWN_FROM_TOP = Anchor(
    "top of disk down to launch folder", lambda run: paths.downward(None, run.env.cwd), True
)


def up_to_root(path: str) -> Location:
    def folders(run: Run) -> list[str]:
        return run.use(ClaudeFolders).searched_for(path)

    return Location(Anchor("launch folder up to root", folders, in_project=True), path)


def slug(path: str) -> str:
    """Give the name of a project's folder under `~/.claude/projects`."""
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def _main_checkout(tree: Tree, root: str) -> str | None:
    """Return the checkout that `root` is a worktree of.

    Git's record of it must point back at `root`.
    """
    if not (record := git_record(tree, root)):
        return None
    marker = paths.child(root, ".git")
    common, back = (
        paths.join(record, first_line(tree, f"{record}/{n}")) for n in ("commondir", "gitdir")
    )
    if paths.parent(record) != f"{common}/worktrees" or tree.resolve(back) != tree.resolve(marker):
        return None  # a submodule, or a worktree that was moved
    return paths.parent(common) if paths.name(common) == ".git" else common


def is_parked(folder: str) -> bool:
    """Say whether a folder is where the harness keeps a worktree of its own making."""
    return paths.parent(folder).endswith("/.claude/worktrees")
