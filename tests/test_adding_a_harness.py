"""The harness that the manual builds works in every command that the manual promises."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import repository, write

PAGE = Path(__file__).parents[1] / "docs" / "adding-a-harness.md"
WITH_ACME = """
import sys, whyload.cli, whyload.harnesses
whyload.harnesses.__path__.append(sys.argv.pop(1))
whyload.cli.main()
"""


@pytest.fixture
def whyload(tmp_path):
    modules = re.findall(r"(?ms)^```python\n# (\S+)\n(.*?)^```", PAGE.read_text("utf-8"))
    folder = write(tmp_path / "harnesses", dict(modules))

    def run(*arguments):
        command = [sys.executable, "-c", WITH_ACME, folder, *arguments, "--json"]
        done = subprocess.run(command, cwd=tmp_path / "repo", capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout)

    return run


def test_it_is_detected_and_explained(whyload, tmp_path):
    files = {"ACME.md": "Hi.\n", ".acme/rules/bad.md": "---\nwhen: *.py\n---\nTabs.\n"}
    repository(tmp_path / "repo", files | {"lib/ACME.md": "Deep.\n"})
    found = {(f["path"], *f["harnesses"]) for f in whyload("check")["findings"]}
    assert (".acme/rules/bad.md", "acme") in found
    (verdict,) = whyload("why", "lib/ACME.md", "--harness=acme")["verdicts"]
    assert (verdict["status"], verdict["phase"]) == ("silent", "materialize")


def test_an_install_serves_it(whyload, tmp_path):
    sources = {
        ".apm/instructions/all.instructions.md": "Always.\n",
        ".apm/instructions/py.instructions.md": '---\napplyTo: "**/*.py"\n---\nPython.\n',
        ".apm/skills/tidy/SKILL.md": "Tidy.\n",
    }
    repository(tmp_path / "repo", sources)
    assert [loss["name"] for loss in whyload("install", "--target=acme")["losses"]] == ["tidy"]
    (trace,) = whyload("trace", "src/a.py")["traces"]
    loads = [(load["step"], load["path"]) for load in trace["loads"]]
    assert loads == [(0, "ACME.md"), (1, ".acme/rules/py.md")]
