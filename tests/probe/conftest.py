import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest


class Fake:
    """A `claude` that is the only harness on PATH."""

    def __init__(self, folder):
        self.folder = folder
        script = (Path(__file__).parent / "fake_harness.py").read_text()
        (folder / "claude").write_text(f"#!{sys.executable} -S\n{script}")
        (folder / "claude").chmod(0o755)
        self.plan()

    def plan(self, **plan):
        (self.folder / "plan.json").write_text(json.dumps(plan))

    @property
    def seen(self):
        return json.loads((self.folder / "seen.json").read_text())

    def copy_of(self, ending):
        return next(
            (text for path, text in self.seen["files"].items() if path.endswith(ending)), None
        )


@pytest.fixture
def home(tmp_path, monkeypatch, scratch_machine):
    (tmp_path / "home").mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("WHYLOAD_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "home"


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The folder for scratch copies, which must be empty again after every test."""
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert os.listdir(folder) == []


@pytest.fixture
def fake(tmp_path, monkeypatch, home, temporary):
    if os.name == "nt":
        pytest.skip("the fake harness is a script with a #! line")
    (folder := tmp_path / "bin").mkdir()
    for name in ("git", "ps", "bash"):
        if program := shutil.which(name):
            (folder / name).symlink_to(program)
    monkeypatch.setenv("PATH", str(folder))
    return Fake(folder)
