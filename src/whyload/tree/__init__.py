"""File trees: the disk, memory, a git revision, and views that change or hide part of another."""

from whyload.tree.base import READ_LIMIT, Entry, Tree
from whyload.tree.disk import DiskTree
from whyload.tree.memory import Executable, Link, MemoryTree
from whyload.tree.revision import GitTree
from whyload.tree.views import MaskedTree, OverlayTree

__all__ = [
    "READ_LIMIT",
    "DiskTree",
    "Entry",
    "Executable",
    "GitTree",
    "Link",
    "MaskedTree",
    "MemoryTree",
    "OverlayTree",
    "Tree",
]
