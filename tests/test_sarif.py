"""What GitHub's code scanning needs of SARIF."""

import json

import pytest
from helpers import cli, repository, skill, write

from whyload import Link
from whyload.checks.sarif import line_hash

DEAD = '---\npaths: "gone/**"\n---\nUse tabs.\n'


def run_of(root, *options, **more):
    return json.loads(cli(root, "check", "--format=sarif", *options, **more).stdout)["runs"][0]


def uri(location):
    return location["physicalLocation"]["artifactLocation"]["uri"]


def test_every_rule_has_help_and_descriptions_that_fit(tmp_path):
    for rule in run_of(repository(tmp_path, {}))["tool"]["driver"]["rules"]:
        assert rule["help"]["text"].startswith(rule["shortDescription"]["text"])
        assert len(rule["fullDescription"]["text"]) <= 1024


@pytest.mark.parametrize(
    "link",
    [{".claude/rules": Link("../shared")}, {".claude/rules/a.md": Link("../../shared/a.md")}],
)
def test_a_finding_behind_a_link_is_at_the_real_file(tmp_path, link):
    root = repository(tmp_path, {"shared/a.md": DEAD} | link)
    (result,) = run_of(root)["results"]
    (location,) = result["locations"]
    line = location["physicalLocation"]["region"]["startLine"]
    assert uri(location) == "shared/a.md"
    assert result["partialFingerprints"]["primaryLocationLineHash"] == line_hash(DEAD, line)
    assert " file=shared/a.md," in cli(root, "check", "--format=github").stdout


def test_no_location_is_outside_the_repository(tmp_path):
    home = write(tmp_path / "home", {".claude/skills/a.md": skill("a"), "shared/a.md": DEAD})
    root = repository(tmp_path / "repo", {".claude/rules": Link("../../home/shared")})
    run = run_of(root, "--personal", env={"HOME": str(home), "USERPROFILE": str(home)})
    places = [one for r in run["results"] for one in r["locations"] + r["relatedLocations"]]
    assert set(map(uri, places)) == {".claude/rules"}
    (note,) = run["invocations"][0]["toolExecutionNotifications"]
    assert "~/.claude/skills/a.md" in note["message"]["text"]


@pytest.mark.parametrize(
    ("text", "line", "expected"),
    [  # as GitHub's uploader gives them
        ("", 1, "c129715d7a2bc9a3:1"),
        (" a\r\nb\r  \t\tc\n d", 2, "54703d4cd895b18:1"),
        ("Lorem ipsum dolor sit amet.\n" * 10, 3, "a7f2ff13bc495cf2:3"),
        ("one line", 2, None),
    ],
)
def test_the_line_hash_is_githubs(text, line, expected):
    assert line_hash(text, line) == expected
