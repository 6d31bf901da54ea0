import os

import pytest
from hypothesis import settings

from whyload.probe.installed import Installed
from whyload.spec.program import Program

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

INSTALLED_VERSION = Program.installed_version
HARNESS_VARIABLES = (
    *("ANTHROPIC_", "CLAUDE", "CODEX_", "COPILOT_", "GEMINI_", "OPENCODE_", "QWEN_", "KILO_"),
    *("KIMI_", "PI_"),
    *("CLINE_", "CONTINUE_", "OneDrive"),
    *("CRUSH_", "FACTORY_", "VIBE_"),
    *("GIT_", "XDG_", "SKILL_", "SLASH_COMMAND_", "ENABLE_TOOL_SEARCH"),
    *("GITHUB_HOST", "GITHUB_APM_", "GITHUB_TOKEN", "GH_TOKEN", "GITLAB_", "ADO_", "APM_", "SSH_"),
)


@pytest.fixture(autouse=True)
def scratch_machine(monkeypatch, tmp_path_factory):
    """No test sees the real home folder, machine-wide files or harness variables."""
    base = tmp_path_factory.getbasetemp()
    for name in ("home", "system"):
        (base / name).mkdir(exist_ok=True)
    for name in list(os.environ):
        if name.startswith(HARNESS_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(base / "home"))
    monkeypatch.setenv("USERPROFILE", str(base / "home"))
    monkeypatch.setenv("WHYLOAD_SYSTEM_ROOT", str(base / "system"))
    monkeypatch.setenv("WHYLOAD_CACHE_DIR", str(base / "cache"))
    if not os.environ.get("WHYLOAD_LIVE"):
        monkeypatch.setattr(Program, "installed_version", installed_below(base))


def installed_below(base):
    """Only the programs that a test has put on PATH count as installed."""

    def installed_version(program, tree, search_path):
        own = [folder for folder in search_path.split(os.pathsep) if folder.startswith(str(base))]
        return INSTALLED_VERSION(program, tree, os.pathsep.join(own))

    return installed_version


@pytest.fixture
def recordings(monkeypatch):
    """Each run's requests. A probe's first run is the project's."""
    kept, record = [], Installed.record

    def keep(*arguments, **options):
        kept.append(record(*arguments, **options))
        return kept[-1]

    monkeypatch.setattr(Installed, "record", keep)
    return kept


@pytest.fixture
def shelf(tmp_path, monkeypatch, scratch_machine):
    from shelf import Shelf

    return Shelf(tmp_path, monkeypatch)
