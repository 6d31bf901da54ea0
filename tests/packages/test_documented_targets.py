"""Installs for the documented harnesses, and what the first release left for them."""

import json
from pathlib import Path

import pytest
from helpers import repository, snapshot, steps
from shelf import KIT, install, lock_of

from whyload import Project

STORED = Path(__file__).parent / "stored" / "first-release.json"


def sent(root, harness):
    loads = Project(root).trace(harness, steps("read:src/api/a.py", "skill:tidy")).loads
    return "".join(load.text for load in loads)


@pytest.mark.parametrize("target", ["windsurf", "kiro", "zed", "copilot-review", "vscode"])
def test_each_text_arrives_once(shelf, target):
    root = repository(shelf.folder / "project", KIT)
    install(root, "--target", target)
    text = sent(root, target)
    assert [text.count(f"CANARY-{x}") for x in ("ALWAYS", "PY", "API", "SKILL")] == [1, 1, 1, 1]


def test_zed_gets_its_text_in_the_file_that_it_reads(shelf):
    root = repository(shelf.folder / "project", KIT | {".rules": "Use tabs.\n"})
    install(root, "--target", "zed")
    assert all(words in sent(root, "zed") for words in ("Use tabs", "CANARY-ALWAYS", "CANARY-PY"))


def test_what_whyload_cannot_write_is_not_said_to_be_missing(shelf):
    output = install(repository(shelf.folder / "project", KIT), "--target", "kiro").output
    assert "whyload cannot write these for it" in " ".join(output.split())


@pytest.mark.parametrize("targets", ["cursor", "claude,cursor"])
def test_cursor_runs_an_installed_hook_once(shelf, targets):
    root = repository(shelf.folder / "project", KIT)
    install(root, "--target", targets)
    assert len(Project(root).trace("cursor").hooks) == 1


@pytest.mark.parametrize(("targets", "files"), json.loads(STORED.read_text("utf-8")).items())
def test_an_install_of_the_first_release_stays_valid_and_moves_on_cleanly(shelf, targets, files):
    root = repository(shelf.folder / "old", KIT | files)
    before = snapshot(root)
    install(root, "--frozen")
    assert snapshot(root) == before

    install(root)
    fresh = repository(shelf.folder / "new", KIT | {"apm.yml": files["apm.yml"]})
    for project in (root, fresh):  # since the old one's skill folders do not turn into links
        install(project, "--target", ",".join(lock_of(root)["targets"]), "--no-links")
    assert snapshot(root) == snapshot(fresh)
