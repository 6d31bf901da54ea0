"""Repositories laid out as GitHub's, and checkouts of them as actions/checkout makes them."""

import os
from itertools import count
from unittest.mock import patch

from helpers import git, repository, write

LONG = "Longer text.\n" * 300  # 1,200 tokens


class Origin:
    """A repository with a branch `main`, and a pull request from the branch `work`."""

    def __init__(self, folder, files):
        self.folder, self._clock = folder, count(1_700_000_000, 60)
        self.root = repository(folder / "origin", {})
        self.start = self.commit(None, files)
        git(self.root, "branch", "work")

    def _git(self, *arguments):
        with patch.dict(os.environ, GIT_COMMITTER_DATE=f"{next(self._clock)} +0000"):
            git(self.root, *arguments)
        return git(self.root, "rev-parse", "HEAD").strip()

    def commit(self, branch, files, message="change"):
        if branch:
            git(self.root, "checkout", "-q", branch)
        git(write(self.root, files), "add", "-A")
        return self._git("commit", "-q", "--allow-empty", "-m", message)

    def merge(self, other, into):
        git(self.root, "checkout", "-q", into)
        return self._git("merge", "-q", "--no-ff", "-m", "Merge", other)

    def test_merge(self):
        """Make the commit that GitHub checks out for a pull request."""
        git(self.root, "checkout", "-q", "--detach", "main")
        merged = self._git("merge", "-q", "--no-ff", "-m", "Merge", "work")
        git(self.root, "update-ref", "refs/pull/7/merge", merged)
        return merged

    def checkout(self, revision, depth=1):
        clone = repository(self.folder / f"clone{next(self._clock)}", {})
        git(clone, "remote", "add", "origin", self.root.as_uri())
        commit = git(self.root, "rev-parse", revision).strip()
        wanted = [f"--depth={depth}"] if depth else ["+refs/heads/*:refs/remotes/origin/*"]
        git(clone, "fetch", "-q", "origin", *wanted, commit)
        git(clone, "checkout", "-q", "--detach", commit)
        return clone
