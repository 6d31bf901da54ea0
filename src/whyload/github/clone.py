"""Find commits in a workflow's checkout, and fetch the history that is missing."""

import re
from collections.abc import Callable, Iterator

from whyload.errors import WhyloadError
from whyload.tree import ancestry
from whyload.tree.ancestry import Commit, MissingHistory
from whyload.tree.git import git

_FIRST_DEPTH = 32
_HINT = "give actions/checkout `fetch-depth: 0`, or let it keep its credentials"


class Clone:
    def __init__(self, root: str, warn: Callable[[str], None]) -> None:
        self.root, self._warn = root, warn

    def head(self) -> Commit:
        if not (head := ancestry.commit_id(self.root, "HEAD")):
            raise WhyloadError(f"{self.root} has no commit", "run actions/checkout before whyload")
        return ancestry.read_commits(self.root, [head])[0]

    def commit(self, revision: str) -> str:
        """Find the commit here, or else at origin."""
        if relative := re.fullmatch(r"(.+?)((?:[~^]\d*)+)", revision):
            return self._ancestor(self.commit(relative[1]), relative[2])
        found = ancestry.commit_id(self.root, revision)
        found = found or ancestry.commit_id(self.root, f"refs/remotes/origin/{revision}")
        return found or self._fetch_tip(revision.removeprefix("origin/"))

    def branch(self, name: str) -> str:
        """Find where the branch is now at origin."""
        try:
            return self._fetch_tip(f"refs/heads/{name}")
        except WhyloadError:
            if not (known := ancestry.commit_id(self.root, f"refs/remotes/origin/{name}")):
                raise
        self._warn(f"cannot fetch {name}, so the checkout's origin/{name} stands for it")
        return known

    def fork_point(self, base: str) -> str:
        for _ in self._deepening(base, "HEAD"):
            try:
                return ancestry.fork_point(self.root, base)
            except MissingHistory:
                continue
        return ancestry.fork_point(self.root, base)

    def fetch_commits_since(self, base: str) -> None:
        for _ in self._deepening(base, "HEAD"):
            if ancestry.commits_since(self.root, base).is_whole:
                return

    def _ancestor(self, start: str, steps: str) -> str:
        for _ in self._deepening(start):
            if found := ancestry.commit_id(self.root, start + steps):
                return found
        raise WhyloadError(f"there is no commit {start}{steps}", "correct the input `base`")

    def _deepening(self, *tips: str) -> Iterator[None]:
        """Yield at once, and again after each fetch of more history, until there is no more."""
        yield
        depth = _FIRST_DEPTH
        earlier: set[str] = set()
        while (ends := {one.id for one in ancestry.cut_off(self.root, *tips)}) - earlier:
            self._fetch("more history", [f"--depth={depth}"], sorted(ends))
            earlier, depth = ends, min(depth * 8, 2**31 - 1)
            yield

    def _fetch_tip(self, name: str) -> str:
        if re.search(r"[\s:*]|^[+^-]", name):
            raise WhyloadError(f"{name!r} is not a revision", "name a commit, branch or tag")
        # A depth would make a full clone shallow for the steps that follow.
        self._fetch(name, ["--depth=1"] if ancestry.is_shallow(self.root) else [], [name])
        return git(self.root, "rev-parse", "FETCH_HEAD^{commit}").decode().strip()

    def _fetch(self, what: str, options: list[str], names: list[str]) -> None:
        command = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc")
        wanted = "".join(f"{name}\n" for name in names).encode()
        try:
            git(self.root, *command, *options, "--stdin", "origin", stdin=wanted)
        except WhyloadError as error:
            reason = str(error).splitlines()[0]
            raise WhyloadError(f"cannot fetch {what} from origin ({reason})", _HINT) from error
