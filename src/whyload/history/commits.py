"""The first-parent line of commits that leads to HEAD."""

import os
from datetime import datetime
from typing import NamedTuple

from whyload import paths
from whyload.errors import WhyloadError
from whyload.tree.git import git

_FIELDS = "--format=%H%x00%T%x00%cI%x00%s"


class Commit(NamedTuple):
    id: str
    tree: str
    date: str  # when it was committed, in ISO 8601
    subject: str


class Line(NamedTuple):
    start: Commit | None  # the one before `commits`; None where they begin with the first of all
    commits: list[Commit]  # oldest first
    is_cut_short: bool  # a shallow clone lacks commits that were asked for


def line_of(root: str, since: datetime | None, most: int | None = None) -> Line:
    """List the commits from `since` on, or only the latest `most` of them."""
    _require_commits(root)
    span = [f"--max-age={max(0, int(since.timestamp()))}"] if since else []
    span += [f"--max-count={most}"] if most else []
    commits = _log(root, *span, "HEAD")[::-1]
    if not commits:
        return Line(_log(root, "-1", "HEAD")[0], [], is_cut_short=False)
    if before := _log(root, "-1", "--skip=1", commits[0].id):
        return Line(before[0], commits, is_cut_short=False)
    # The oldest commit of a shallow clone would get the blame for all that came before it.
    header = git(root, "cat-file", "commit", commits[0].id, top=True).partition(b"\n\n")[0]
    if b"\nparent " in header:
        return Line(commits[0], commits[1:], is_cut_short=True)
    return Line(None, commits, is_cut_short=False)


def _log(root: str, *arguments: str) -> list[Commit]:
    options = ("-z", "--first-parent", "--no-show-signature", "--encoding=UTF-8", _FIELDS)
    listed = git(root, "log", *options, *arguments, "--", top=True)
    fields, width = listed.decode(errors="replace").split("\0")[:-1], len(Commit._fields)
    return [Commit(*fields[start : start + width]) for start in range(0, len(fields), width)]


def _require_commits(root: str) -> None:
    if not os.path.lexists(paths.child(root, ".git")):
        message = f"{root} is not in a git checkout, so there is no history to chart"
        raise WhyloadError(message, "run this in a clone, or name one with -C")
    if not git(root, "rev-parse", "--verify", "--quiet", "HEAD", top=True, success=(0, 1)):
        raise WhyloadError(f"the repository at {root} has no commit", "commit the files first")
