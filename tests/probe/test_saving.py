"""A saved case holds only what decides loading, and loads as the project does."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import cli, repository, skill

from whyload.engine import tracing
from whyload.engine.workspace import Workspace
from whyload.formats.tokens import TokenCounter
from whyload.harnesses import built_in
from whyload.probe import cases, saving, suite
from whyload.probe.installed import drivable_ids, driver_of
from whyload.tree import DiskTree


def saved(tmp_path, files, *options, env=None):
    repo, file = repository(tmp_path / "repo", files), tmp_path / "case.json"
    result = cli(repo, "probe", "--harness", "claude", "--save", file, *options, env=env)
    assert file.exists(), result.output
    return file.read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("config.local.json", '{"stripe": "made_up_zebra", "zebra": 73914, "name": "zebra"}'),
        ("config.toml", 'model = "zebra"\n[zebra]\npin = 73914\n'),
        ("config.yaml", "---\nname: zebra\nzebra: 73914\n---\nb: '@zebra'\n"),
        ("notes.md", "---\nname: zebra\n---\nAsk @zebra for ${ZEBRA} or {file:zebra}.\n"),
        (".dockerignore", "zebra/\n"),
        (".env", "ZEBRA=73914\n"),
        ("gitdir", "zebra\n"),
    ],
)
def test_nothing_of_an_imported_file_is_kept(fake, tmp_path, name, text):
    files = {"CLAUDE.md": f"See @./{name}\n", ".gitignore": f"{name}\nzebra*\n", name: text}
    case = saved(tmp_path, files)
    assert f"@./{name}" in case
    assert "zebra" not in case.lower()
    assert "73914" not in case


def test_settings_keep_only_what_decides(fake, tmp_path):
    settings = {
        "claudeMdExcludes": ["**/zebra/**", "**/off.md"],
        "permissions": {"allow": ["Bash(zebra)"], "additionalDirectories": ["/srv/zebra"]},
        "env": {"ZEBRA": "zebra"},
        "cleanupPeriodDays": 73914,
        "zebra": "zebra",
        "verbose": True,
    }
    files = {
        "CLAUDE.md": "Team rule.\n",
        ".claude/rules/off.md": "Off.\n",
        ".claude/settings.local.json": json.dumps(settings),
    }
    case = json.loads(saved(tmp_path, files))
    kept = json.loads(case["files"]["repo/.claude/settings.local.json"])
    assert kept == {"claudeMdExcludes": ["**/off.md"], "verbose": True}


def test_frontmatter_bundled_files_the_prompt_and_variables_are_masked(fake, tmp_path):
    extra = "allowed-tools: Bash(ssh zebra), Read\npin: 7391\nnote: |\n  Zebra: stripes\n"
    files = {
        "CLAUDE.md": "Team rule.\n",
        ".claude/skills/a/SKILL.md": skill("a", extra=extra),
        ".claude/skills/a/data.json": '{"zebra": "zebra"}',
        ".claude/skills/a/data.yaml": "zebra: true\n",
    }
    options = "--prompt", "/a /srv/zebra $ZEBRA @zebra"
    case = saved(tmp_path, files, *options, env={"CLAUDE_CODE_SUBAGENT_MODEL": "zebra"})
    assert "zebra" not in case.lower()
    assert "7391" not in case
    assert json.loads(case)["prompt"].startswith("/a ")


def test_a_case_that_loses_the_mismatch_says_so(fake, tmp_path, monkeypatch):
    fake.plan(sends=[])
    monkeypatch.setattr("whyload.cli.probe.save", lambda *_: True)
    repo = repository(tmp_path / "repo", {"CLAUDE.md": "Handlers return a Problem on failure.\n"})
    assert "do not show the mismatch" in cli(repo, "probe", "--save", tmp_path / "c.json").stderr


def arrivals(case, installed, box):
    """The workspace and scenario of a disarmed case, and what loads there."""
    env, scenario = cases.set_up(case, box.as_posix(), installed)
    saving.disarm_for(installed, box.as_posix(), env, run_hooks=False)
    trace = tracing.trace(DiskTree(), installed.harness, scenario, env)
    workspace = Workspace(DiskTree(), env, TokenCounter(box.as_posix()))
    return workspace, scenario, [(x.step, x.thread, Path(x.path).name, x.part) for x in trace.loads]


# The recordings in which settings, ignore files, links or identical copies decide.
PATTERNS = (
    "*setting*",
    "*config*",
    "*exclud*",
    "*ignore*",
    "*symlinks*",
    "*dedupe*",
    "*deny*",
    "instructions-*",
    "output-style",
)
RECORDED = [
    pytest.param(named.case, id=f"{harness}/{named.name}")
    for harness in drivable_ids()
    for named in suite.bundled(harness, PATTERNS)
    # Its setting and its file have the same text, and each gets a canary of its own.
    if (harness, named.name) != ("continue", "config-rules")
]


@pytest.mark.skipif(os.name == "nt", reason="the recordings have links and POSIX names")
@pytest.mark.parametrize("case", RECORDED)
def test_a_masked_project_loads_the_same_files(case, tmp_path):
    harness, driver = built_in(case.harness), driver_of(case.harness)
    passed = (*driver.variables, *harness.home_variables)
    installed = SimpleNamespace(
        harness=harness, driver=driver, variables={}, passed_variables=passed
    )
    workspace, scenario, before = arrivals(case, installed, tmp_path / "a")
    masked = saving._masked_case(workspace, installed, scenario)
    assert arrivals(masked, installed, tmp_path / "b")[2] == before
