"""Choosing a harness's version: by name, in whyload.toml, or from what is installed."""

import json
import os

import pytest
from helpers import cli, cli_json, git, repository, write

from whyload import Link, Project
from whyload.harnesses import built_in
from whyload.spec.program import Program
from whyload.tree import DiskTree

NEWEST = built_in("claude").version
PACKAGE = "@anthropic-ai/claude-code"


def manifest(version, name=PACKAGE):
    return json.dumps({"name": name, "version": version})


@pytest.fixture
def project(tmp_path):
    return repository(tmp_path / "project", {"CLAUDE.md": "Use tabs.\n"})


@pytest.fixture
def installed(tmp_path, monkeypatch):
    files = {"bin/claude.cmd": "", f"bin/node_modules/{PACKAGE}/package.json": manifest("9.9.9")}
    write(tmp_path, files)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


def traced(project, *options):
    return [(t["harness"], t["version"]) for t in cli_json(project, "trace", *options)["traces"]]


@pytest.mark.parametrize(
    ("files", "version"),
    [
        (
            {
                "bin/claude": Link(f"../lib/node_modules/{PACKAGE}/bin/cli.js"),
                f"lib/node_modules/{PACKAGE}/bin/cli.js": "",
                f"lib/node_modules/{PACKAGE}/package.json": manifest("2.1.7"),
            },
            "2.1.7",
        ),
        (
            {"bin/claude.cmd": "", f"bin/node_modules/{PACKAGE}/package.json": manifest("2.1.8")},
            "2.1.8",
        ),
        (
            {
                "bin/claude": Link("../share/claude/versions/2.1.9"),
                "share/claude/versions/2.1.9": "",
            },
            "2.1.9",
        ),
        (
            {
                "bin/claude": Link("../Caskroom/claude-code/2.0.1/claude"),
                "Caskroom/claude-code/2.0.1/claude": "",
            },
            "2.0.1",
        ),
        ({"bin/claude": Link("../node/20.1.0/claude"), "node/20.1.0/claude": ""}, None),
        ({"bin/claude": "#!/bin/sh\n", "package.json": manifest("1.0.0", "my-tools")}, None),
        ({"bin/claude": "", "package.json": manifest("\x1b[2J")}, None),
        ({"bin/claude": "", "package.json": "{"}, None),
    ],
)
def test_the_installed_version_is_read_from_the_files_around_the_command(tmp_path, files, version):
    write(tmp_path, files)
    program = Program("claude", PACKAGE)
    assert program.installed_version(DiskTree(), str(tmp_path / "bin")) == version


@pytest.mark.parametrize(
    "record",
    ["lib/python3.12/site-packages/a_b-3.0.3.dist-info/RECORD", "conda-meta/a-b-3.0.3-h1_0.json"],
)
def test_pip_and_conda_tell_a_version_too(tmp_path, record):
    write(tmp_path, {"bin/ab": "", record: "", "conda-meta/a-b-extras-1.0-h1_0.json": ""})
    assert (
        Program("ab", "a-b", "PyPI").installed_version(DiskTree(), str(tmp_path / "bin")) == "3.0.3"
    )


def test_a_named_version_beats_the_configured_one_which_beats_the_installed_one(project, installed):
    assert traced(project, "--harness=claude") == [("claude", "9.9.9")]
    assert traced(project, "--harness=claude", "--no-personal") == [("claude", NEWEST)]
    write(project, {"whyload.toml": 'harnesses = ["claude@2.1.200"]\n'})
    assert traced(project) == traced(project, "--harness=claude") == [("claude", "2.1.200")]
    assert traced(project, "--harness=claude@2.1.300") == [("claude", "2.1.300")]
    assert Project(project).trace("claude@2.1.300").version == "2.1.300"


def test_check_does_not_follow_the_installed_version(project, installed):
    assert "9.9.9 is newer than" in cli(project, "why", "CLAUDE.md").stderr
    assert "9.9.9" not in cli(project, "check", "--personal").output
    assert "9.9.9 is newer than" in cli(project, "check", "--harness=claude@9.9.9").stderr


def test_several_versions_are_told_apart_and_a_bare_id_means_all(project):
    harnesses = f'harnesses = ["claude@2.1.196", "claude@{NEWEST}"]\n'
    budget = '[[budget]]\nof = "always"\nharnesses = ["claude"]\nwords = 1\n'
    write(project, {"whyload.toml": harnesses + budget})
    assert traced(project) == [("claude@2.1.196", "2.1.196"), ("claude", NEWEST)]
    findings = json.loads(cli(project, "check", "--json").stdout)["findings"]
    assert {name for one in findings for name in one["harnesses"]} == {"claude", "claude@2.1.196"}
    write(project, {"whyload.toml": harnesses})
    assert cli(project, "check", "--fix").exit_code == 0


@pytest.mark.parametrize("name", ["claude@latest", "claude@", "claude@2"])
def test_a_malformed_version_is_refused_with_its_line(project, name):
    assert "is not a version" in cli(project, "trace", f"--harness={name}").stderr
    write(project, {"whyload.toml": f'\nharnesses = ["{name}"]\n'})
    result = cli(project, "check")
    assert (result.exit_code, "whyload.toml:2" in result.stderr) == (2, True)


# From which version on a file loads

OLD = "claude@2.1.196"


@pytest.fixture
def agents_only(tmp_path):
    return repository(tmp_path / "project", {"AGENTS.md": "Use tabs.\n", "docs/a.md": "Hello.\n"})


def notes(project, target, harness):
    [verdict] = cli_json(project, "why", target, f"--harness={harness}")["verdicts"]
    return verdict["status"], " ".join(verdict["notes"])


def test_why_names_the_first_version_that_loads_a_file(agents_only):
    status, said = notes(agents_only, "AGENTS.md", OLD)
    assert (status, "loads from 2.1.281 on, so consider upgrading" in said) == ("silent", True)
    assert notes(agents_only, "AGENTS.md", "claude@2.1.280")[0] == "silent"
    status, said = notes(agents_only, "Use tabs.", "claude@2.1.281")
    assert (status, "loads from 2.1.281 on, and older" in said) == ("loaded", True)


def test_why_says_nothing_of_versions_that_make_no_difference(agents_only):
    assert notes(agents_only, "docs/a.md", OLD) == ("silent", "")
    write(agents_only, {"CLAUDE.md": "@AGENTS.md\n"})
    assert notes(agents_only, "AGENTS.md", OLD) == ("loaded", "")
    assert notes(agents_only, "AGENTS.md", "claude") == ("loaded", "")


def test_why_advises_no_upgrade_of_a_documented_harness_at_its_newest(agents_only):
    write(agents_only, {"docs/AGENTS.md": "Write plainly.\n"})
    assert "upgrading" in notes(agents_only, "docs/AGENTS.md", "vscode@1.142")[1]
    assert "upgrading" not in notes(agents_only, "docs/AGENTS.md", "vscode")[1]


def test_install_says_where_a_version_goes(agents_only):
    write(agents_only, {"apm.yml": "name: app\nversion: 1.0.0\n"})
    result = cli(agents_only, "install", "--harness", OLD)
    assert result.exit_code == 2
    assert f'harnesses = ["{OLD}"] in whyload.toml' in result.output


def test_narrow_columns_tell_two_versions_apart(project):
    names = f"--harness={OLD},claude,codex,copilot,gemini,opencode,pi"
    lines = cli(project, "show", names, columns=80).stdout.splitlines()
    [header] = [line for line in lines if line.startswith("Heaviest files")]
    assert header.split()[3:6] == [OLD, "claude", "cod"]


def test_check_names_it_for_a_pinned_version(agents_only):
    write(agents_only, {"whyload.toml": f'harnesses = ["{OLD}"]\n'})
    [finding] = json.loads(cli(agents_only, "check", "--json").stdout)["findings"]
    assert "it loads from 2.1.281 on" in finding["message"]


@pytest.mark.parametrize("command", [["show"], ["why", "AGENTS.md"], ["check"]])
def test_each_answer_names_its_version_and_its_doubts(agents_only, command):
    result = cli(agents_only, *command, f"--harness={OLD}")
    assert "or claude 2.1.196" in result.stdout
    assert "In doubt: " in result.stderr
    for version, standing in [(NEWEST, "recorded"), ("2.1.200", "between"), ("1.0", "older")]:
        result = cli(agents_only, *command, f"--harness=claude@{version}", "--json")
        [one] = json.loads(result.stdout)["versions"]
        assert (one["version"], one["standing"]) == (version, standing)
        assert bool(one["doubt"]) == (standing != "recorded")


@pytest.mark.parametrize("command", [["diff"], ["report", "--output=-"]])
def test_diff_and_the_report_warn_of_an_unrecorded_version(project, command):
    git(project, "commit", "--allow-empty", "--message=first")
    assert "9.9.9 is newer than" in cli(project, *command, "--harness=claude@9.9.9").stderr


def test_a_reason_lists_only_the_files_that_the_version_reads(tmp_path):
    root = repository(tmp_path, {"GEMINI.md": "Use tabs.\n"})
    old, new = (
        cli(root, "why", "GEMINI.md", "--harness", one) for one in ("claude@2.1.196", "claude")
    )
    assert "CLAUDE.local.md" in old.stdout and "AGENTS.md" not in old.stdout
    assert "AGENTS.md" in new.stdout
