"""A question about a repository's history, and its answer. `tree.history` asks git."""

import os
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from whyload import paths

UNCOMMITTED = ""  # in place of a commit


class Inquiry(Struct, frozen=True):
    endings: tuple[str, ...] = ()  # asks for the files and folders whose paths end in these names
    revised: tuple[str, ...] = ()  # asks for the edits of these files
    snapshots: tuple[tuple[str, str], ...] = ()  # asks for each file's text at a revision
    base: str = ""  # a revision to compare with, where the commits since then are missing


class Departure(Struct, frozen=True):
    commit: str  # its id, UNCOMMITTED, or `since BASE`
    last_seen: str  # the last revision that has the path
    successor: str | None = None  # where it is now, if it was renamed


class Revision(Struct, frozen=True):
    """One edit of a file."""

    commit: str
    last_seen: str  # the last revision with the text `before`
    before: str
    after: str | None  # None stands for the text in the tree


class History(Struct, frozen=True, kw_only=True):
    """The newest departures and edits come first."""

    present: list[str] = []  # in the index, or in the revision that was asked
    gone: dict[str, Departure] = {}
    revisions: dict[str, list[Revision]] = {}
    texts: dict[tuple[str, str], str] = {}
    is_sparse: bool = False  # the checkout leaves out files that are present


def files_behind_history(root: str) -> list[str]:
    """List git's own files, one of which changes with a commit, a checkout or a deeper fetch."""
    own = os.path.join(root, ".git")
    own = os.path.join(root, _first_line(own).removeprefix("gitdir: ") or own)
    common = os.path.join(own, _first_line(os.path.join(own, "commondir")))
    branch = _first_line(os.path.join(own, "HEAD")).removeprefix("ref: ")
    of_checkout = ("HEAD", "index", "config.worktree", "reftable/tables.list")
    shared = (branch, "packed-refs", "refs/replace", "shallow", "config", "reftable/tables.list")
    return [
        *(os.path.join(own, name) for name in of_checkout),
        *(os.path.join(common, name) for name in shared if name),
    ]


def _first_line(file: str) -> str:
    if os.path.isfile(file):
        with suppress(OSError), open(file, "rb") as stream:
            return os.fsdecode(stream.readline(4096)).strip()
    return ""


class PathsByName:
    """This finds paths by their ends, in the order in which it was given them."""

    def __init__(self, known: Iterable[str]) -> None:
        self._named: dict[str, list[str]] = {}
        for path in known:
            self._named.setdefault(paths.name(path), []).append(path)

    def ending_in(self, ending: str) -> list[str]:
        named = self._named.get(paths.name(ending), ())
        return [path for path in named if f"/{path}".endswith(f"/{ending}")]

    def ending_in_any(self, endings: Iterable[str]) -> set[str]:
        return {path for ending in endings for path in self.ending_in(ending)}
