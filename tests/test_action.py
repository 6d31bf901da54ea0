"""The composite action, and the pre-commit hooks."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers import cli, git, repository, skill, write

ROOT = Path(__file__).parents[1]


def test_the_action_is_valid_by_githubs_schema():
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema=vendor.github-actions"]
    assert subprocess.run([*command, ROOT / "action.yml"]).returncode == 0


@pytest.mark.skipif(os.name == "nt", reason="needs bash")
def test_the_action_fetches_the_base_of_a_shallow_clone_and_fails_on_a_new_fault(tmp_path):
    origin = repository(tmp_path / "origin", {"CLAUDE.md": "Hi.\n"}, commit=True)
    base = git(origin, "rev-parse", "HEAD").strip()
    git(write(origin, {".claude/skills/a.md": skill("a"), "CLAUDE.md": "Hi there.\n"}), "add", "-A")
    git(origin, "commit", "-qm", "change")
    git(tmp_path, "clone", "-q", "--depth=1", origin.as_uri(), "clone")
    script = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]["run"]
    variables = {
        "WHYLOAD": shutil.which("whyload", path=Path(sys.executable).parent),
        "BASE": base,
        "SARIF": str(tmp_path / "out.sarif"),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
    }
    options = {"cwd": tmp_path / "clone", "env": os.environ | variables, "text": True}
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], capture_output=True, **options)
    assert (done.returncode, done.stdout[:32]) == (1, "::error file=.claude/skills/a.md")
    assert "| CLAUDE.md | claude |" in (tmp_path / "summary").read_text()
    assert len(json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]) == 1


def test_the_hooks_report_and_repair(tmp_path):
    root = repository(tmp_path, {".claude/skills/a.md": skill("a")})
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert [cli(root, *shlex.split(hook["entry"])[1:]).exit_code for hook in hooks] == [1, 0]
