"""A commit trailer accepts one change's growth, and no later one."""

import re

import pytest
from helpers import cli, cli_json, git
from pull_requests import LONG, Origin

from whyload import Link


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path, {"CLAUDE.md": "Hi.\n"})
    origin.commit("work", {"CLAUDE.md": LONG})
    return origin


def growth_of(root):
    (finding,) = cli_json(root, "check", "--base=main")["findings"]
    return finding


def accept_as_told(origin):
    trailer = re.search(r'commit trailer "(.*?)"', growth_of(origin.root)["fix"])[1]
    return origin.commit("work", {}, f"Accept\n\n{trailer}")


def test_the_trailer_that_the_finding_names_accepts_this_change_alone(origin):
    accepting = accept_as_told(origin)
    done = cli(origin.root, "check", "--base=main")
    assert (done.exit_code, f"accepted by the trailer in {accepting[:7]}" in done.stdout) == (
        0,
        True,
    )
    origin.merge("work", into="main")
    origin.commit("work", {"CLAUDE.md": LONG * 2})
    assert "past the allowance of 500:" in growth_of(origin.root)["message"]


def test_trailers_add_up_and_survive_a_squash(origin):
    origin.commit("work", {}, "Some\n\naccept-context-growth: 600 tokens, for the style guide")
    assert "the 600 accepted by the trailer" in growth_of(origin.root)["message"]
    accept_as_told(origin)
    git(origin.root, "checkout", "-q", "main")
    messages = git(origin.root, "log", "--format=* %B", "main..work")
    origin.commit("main", {"CLAUDE.md": LONG}, f"Squashed\n\n{messages}")
    result = cli_json(origin.root, "check", "--base=HEAD~")
    assert (result["findings"], result["accepted_growth"]["tokens"] > 600) == ([], True)


@pytest.mark.parametrize("value", ["lots", "-900", "1.5k", "9" * 20])
def test_a_trailer_without_a_number_is_named(origin, value):
    bad = origin.commit("work", {}, f"Accept\n\nAccept-Context-Growth: {value}")
    assert f"the trailer in {bad[:7]} gives no number" in growth_of(origin.root)["fix"]


def test_a_trailer_for_more_than_the_finding_says_names_the_agent_that_needs_it(tmp_path):
    origin = Origin(tmp_path, {"AGENTS.md": "Hi.\n", "CLAUDE.md": "Ho.\n"})
    origin.commit("work", {"AGENTS.md": LONG * 2, "CLAUDE.md": LONG})
    result = cli_json(origin.root, "check", "--base=main", "--harness=claude,codex")
    fixes = {one["path"]: one["fix"] for one in result["findings"] if one["rule"] == "growth"}
    assert fixes["CLAUDE.md"].endswith(", as codex grows by that much")
    assert "grows by" not in fixes["AGENTS.md"]


def test_a_file_that_grows_under_two_names_is_one_finding(tmp_path):
    origin = Origin(tmp_path, {"AGENTS.md": "Hi.\n", "CLAUDE.md": Link("AGENTS.md")})
    origin.commit("work", {"AGENTS.md": LONG})
    result = cli_json(origin.root, "check", "--base=main", "--harness=claude,codex")
    assert [finding["harnesses"] for finding in result["findings"]] == [["claude", "codex"]]
