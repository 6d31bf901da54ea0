"""A small clone that is read whole gives the tree that git lists."""

import subprocess

import pytest
from helpers import git, repository

from whyload import Link
from whyload.tree import GitTree, small_clone

FILES = {"a.md": "One\n", "sp ace/é\u00e9.md": "Two\r\n", "a/b/c.sh": "", "same.md": "One\n"}


@pytest.fixture
def clone(tmp_path):
    root = repository(tmp_path / "source", FILES | {"link": Link("a/b")}, commit=True)
    git(root, "update-index", "--chmod=+x", "a/b/c.sh")
    git(root, "commit", "-qm", "run")
    git(tmp_path, "clone", "-q", "--bare", "--no-local", str(root), "bare")
    commit = subprocess.check_output(["git", "-C", root, "rev-parse", "HEAD"], text=True)
    return str(tmp_path / "bare"), commit.strip()


def described(bare, commit):
    tree = GitTree("/package", commit, bare=bare)
    return [
        (path, tree.entry(path), tree.is_executable(path), tree.text(path))
        for path in tree.walk("/package", links=True)
    ]


@pytest.mark.parametrize("limit", ["_MOST_PACKED", "_MOST_UNPACKED", "_MOST_ENTRIES"])
def test_past_any_limit_git_is_asked_and_says_the_same(clone, monkeypatch, limit):
    assert small_clone.read_whole(*clone)
    whole = described(*clone)
    monkeypatch.setattr(small_clone, limit, 3)
    assert small_clone.read_whole(*clone) is None
    assert described(*clone) == whole
    assert len(whole) == len(FILES) + 1


def test_a_commit_that_the_clone_lacks_is_left_to_git(clone):
    assert small_clone.read_whole(clone[0], "0" * 40) is None
