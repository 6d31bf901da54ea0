"""Questions about commits, answered only as far as a shallow clone's history can prove."""

from typing import NamedTuple

from whyload.errors import WhyloadError
from whyload.tree.git import git


class Commit(NamedTuple):
    id: str
    time: int
    parents: tuple[str, ...]  # as the commit names them, even if the clone lacks them
    message: str


class Span(NamedTuple):
    commits: list[Commit]
    is_whole: bool  # false where a shallow clone may hide some


class MissingHistory(WhyloadError):
    """A shallow clone ends before the answer."""


def commit_id(folder: str, revision: str) -> str | None:
    question = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return git(folder, *question, success=(0, 1, 128)).decode().strip() or None


def is_shallow(folder: str) -> bool:
    return git(folder, "rev-parse", "--is-shallow-repository").strip() == b"true"


def read_commits(folder: str, ids: list[str]) -> list[Commit]:
    """Read the stored objects, since `git log` shows no parents where a shallow clone ends."""
    names = "".join(f"{one}\n" for one in ids).encode()
    output, position, commits = git(folder, "cat-file", "--batch", stdin=names), 0, []
    for one in ids:
        start = output.index(b"\n", position) + 1
        position = start + int(output[position:start].split()[-1]) + 1
        head, _, message = output[start : position - 1].decode(errors="replace").partition("\n\n")
        fields = [line.split(" ") for line in head.split("\n")]
        time = next((words[-2] for words in fields if words[0] == "committer"), "")
        parents = tuple(words[1] for words in fields if words[0] == "parent")
        commits.append(Commit(one, int(time) if time.isdecimal() else 0, parents, message))
    return commits


def cut_off(folder: str, *revisions: str) -> list[Commit]:
    """List the commits among `revisions`, as `git rev-list` reads them, where the clone ends."""
    if not is_shallow(folder):
        return []
    ends = read_commits(folder, _listed(folder, "--max-parents=0", *revisions))
    return [commit for commit in ends if commit.parents]


def fork_point(folder: str, base: str, tip: str = "HEAD") -> str:
    """Find where `tip` left `base`, so that what `base` has done since is not put down to `tip`."""
    theirs, ours = commit_id(folder, base), commit_id(folder, tip)
    if not (theirs and ours):
        return base  # reading a name that is no revision gives the error
    found = git(folder, "merge-base", theirs, ours, success=(0, 1)).decode().strip()
    if found in (theirs, ours):
        return found
    if any(theirs in commit.parents for commit in cut_off(folder, ours)):
        return theirs
    ends = cut_off(folder, theirs, ours, *([f"^{found}"] if found else []))
    if found and ends:
        # A later fork point can hide only behind a commit that is no older than this one.
        since = read_commits(folder, [found])[0].time
        ends = [commit for commit in ends if commit.time >= since]
    if ends:
        raise MissingHistory(
            f"this shallow clone lacks the history that shows where {tip} left {base}",
            "run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`",
        )
    if not found:
        raise WhyloadError(
            f"{base} and {tip} share no history, so neither is a change to the other",
            f"name a revision that {tip} grew from; `whyload diff {base}` compares the files",
        )
    return found


def commits_since(folder: str, base: str) -> Span:
    """List the commits that HEAD has, and that `base` surely lacks."""
    theirs, ours = commit_id(folder, base), commit_id(folder, "HEAD")
    if not (theirs and ours):
        return Span([], is_whole=True)
    span = f"{theirs}..{ours}"
    commits = read_commits(folder, _listed(folder, span))
    sure = commits
    if ends := cut_off(folder, theirs):
        # An older commit may be the base's own, reached from this side only.
        latest = max(commit.time for commit in ends)
        own = {ours, *_listed(folder, "--ancestry-path", span)}
        own.update(*(commit.parents for commit in commits if commit.id == ours))
        sure = [commit for commit in commits if commit.id in own or commit.time > latest]
    hidden = [commit for commit in cut_off(folder, span) if commit.parents != (theirs,)]
    return Span(sure, is_whole=len(sure) == len(commits) and not hidden)


def _listed(folder: str, *arguments: str) -> list[str]:
    return git(folder, "rev-list", *arguments, "--").decode().split()
