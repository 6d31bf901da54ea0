"""Linked git worktrees, which share some files with the main checkout and hide others."""

from whyload import paths
from whyload.harnesses.claude.facts import FACTS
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
    "skills, commands or agents only if it has no such folder itself.",
    "worktree-beside",
    "worktree-borrows",
    "worktree-unregistered",
)


def main_checkout(tree: Tree, root: str) -> str | None:
    """The checkout that `root` is a worktree of. Git's record of it must point back at `root`."""
    marker = paths.child(root, ".git")
    if not (written := _line(tree, marker)).startswith("gitdir:"):
        return None
    record = paths.join(root, written.removeprefix("gitdir:").strip())
    common, back = (
        paths.join(record, _line(tree, f"{record}/{n}")) for n in ("commondir", "gitdir")
    )
    if paths.parent(record) != f"{common}/worktrees" or tree.resolve(back) != tree.resolve(marker):
        return None  # a submodule, or a worktree that was moved
    return paths.parent(common) if paths.name(common) == ".git" else common


def is_parked(folder: str) -> bool:
    """Whether a folder is where the harness keeps a worktree of its own making."""
    return paths.parent(folder).endswith("/.claude/worktrees")


def _line(tree: Tree, path: str) -> str:
    text = tree.text(path) if tree.is_file(path) else None
    return (text or "").partition("\n")[0].strip().replace("\0", "")
