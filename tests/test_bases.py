"""`check --base` and `diff --merge-base` use the true fork point, or say what is missing."""

import re

import pytest
from helpers import cli, cli_json, git, repository, write
from pull_requests import LONG, Origin

from whyload.tree.ancestry import MissingHistory, commits_since, fork_point


@pytest.fixture
def origin(tmp_path):
    """Main has shrunk the instructions since the branch left it, and the branch has not."""
    origin = Origin(tmp_path, {"CLAUDE.md": LONG})
    origin.commit("work", {"a.txt": "a"})
    origin.commit("main", {"CLAUDE.md": "Short.\n"})
    return origin


def follow_hint(clone, result):
    git(clone, *re.search(r"run `git ([^`]*)`", result.stderr)[1].split())


@pytest.mark.parametrize("command", ["check --base", "check --fix --base", "diff --merge-base"])
def test_a_shallow_clone_is_told_how_to_fetch_the_fork_point(origin, command):
    clone = origin.checkout("work")
    git(clone, "fetch", "-q", "--depth=1", "origin", "main")
    refused = cli(clone, *command.split(), "origin/main")
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "lacks the history that shows where HEAD left origin/main" in refused.stderr
    follow_hint(clone, refused)
    assert cli(clone, *command.split(), "origin/main").exit_code == 0


def test_a_missing_branch_is_told_how_to_fetch_it(origin):
    clone = origin.checkout("work")
    follow_hint(clone, cli(clone, "check", "--base=origin/main"))
    assert cli(clone, "check", "--base=origin/main").exit_code == 0


def test_a_parent_is_a_base_even_at_depth_one(origin):
    clone = origin.checkout(origin.test_merge())
    git(clone, "fetch", "-q", "--depth=1", "origin", "main")
    assert fork_point(str(clone), "origin/main") == git(origin.root, "rev-parse", "main").strip()


def test_an_older_common_commit_does_not_pass_for_the_fork_point(origin):
    true = origin.commit("main", {"b.txt": "b"})
    origin.merge("main", into="work")
    git(origin.root, "branch", "side", origin.start)
    origin.commit("side", {"c.txt": "c"})
    for _ in range(3):
        origin.commit("main", {})
    origin.merge("side", into="main")
    clone = origin.checkout("work", depth=9)
    git(clone, "fetch", "-q", "--depth=3", "origin", "main")
    assert git(clone, "merge-base", "origin/main", "HEAD").strip() == origin.start
    with pytest.raises(MissingHistory):
        fork_point(str(clone), "origin/main")
    git(clone, "fetch", "-q", "--unshallow")
    assert fork_point(str(clone), "origin/main") == true


def test_unrelated_histories_have_no_base(origin):
    git(origin.root, "checkout", "-q", "--orphan", "other")
    origin.commit(None, {})
    refused = cli(origin.root, "check", "--base=main")
    assert (refused.exit_code, "share no history" in refused.stderr) == (2, True)


def test_the_bases_own_commits_are_not_the_branchs_in_a_shallow_clone(origin):
    for _ in range(3):
        origin.commit("main", {})
    clone = origin.checkout(origin.test_merge(), depth=3)
    assert origin.start in git(clone, "rev-list", "HEAD^..HEAD")
    span = commits_since(str(clone), "HEAD^")
    assert (len(span.commits), span.is_whole) == (2, False)
    git(clone, "fetch", "-q", "--unshallow")
    assert commits_since(str(clone), "HEAD^") == (span.commits, True)


ONLY_CLAUDE = {"CLAUDE.md": "Run make test.\n"}
BOTH = 'harnesses = ["claude", "codex"]\n'
UNMET = '[[expect]]\ntext = "Run make test"\nnever-reaches = ["claude"]\n'


@pytest.mark.parametrize(
    ("before", "change", "rules"),
    [
        ({"whyload.toml": 'harnesses = ["claude"]\n'}, {"whyload.toml": BOTH}, ["no-instructions"]),
        ({".codex/config.toml": ""}, {"whyload.toml": BOTH}, ["no-instructions"]),
        ({"AGENTS.md": "Run make test.\n"}, {".gemini/settings.json": "{}"}, ["never-read"]),
        ({}, {"whyload.toml": UNMET}, ["expectation"]),
        ({"whyload.toml": BOTH + UNMET}, {"whyload.toml": f"# Ours.\n{BOTH}{UNMET}"}, []),
        ({"whyload.toml": BOTH}, {"whyload.toml": BOTH.replace("codex", "codex@0.142.4")}, []),
        ({"whyload.toml": "harnesses = ["}, {"whyload.toml": BOTH}, []),
    ],
)
def test_the_faults_of_an_added_agent_or_expectation_are_new(tmp_path, before, change, rules):
    root = write(repository(tmp_path, ONLY_CLAUDE | before, commit=True), change)
    found = cli_json(root, "check", "--base=HEAD")["findings"]
    assert [one["rule"] for one in found if one["severity"] != "note"] == rules
