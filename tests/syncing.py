"""What the tests of `whyload sync` share."""

import json
import tomllib

from helpers import cli, cli_json, snapshot, steps

from whyload import Project

FIVE = ("claude", "codex", "copilot", "gemini", "opencode")
ALL = ("--harness", ",".join(FIVE))


def sync(root, *options, status=0):
    result = cli(root, "sync", *(options or ALL), columns=300)
    assert result.exit_code == status, result.output
    return result.output


def faults(root, harnesses=ALL):
    findings = cli_json(root, "check", *harnesses)["findings"]
    return [(f["rule"], f["path"], f["message"]) for f in findings if f["severity"] != "note"]


def times(root, harness, text, *files):
    trace = Project(root, personal=False).trace(harness, steps(*(f"read:{f}" for f in files)))
    return sum(load.text.count(text) for load in trace.loads)


def holders(root, text):
    real = ((name, data) for name, data in snapshot(root).items() if not (root / name).is_symlink())
    return sorted(name for name, data in real if text.encode() in data)


def links(root):
    return sorted(p.relative_to(root).as_posix() for p in root.rglob("*") if p.is_symlink())


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def settings(root, name):
    return (tomllib if name.endswith(".toml") else json).loads((root / name).read_text())


def is_settled(root, *options):
    before = snapshot(root)
    return "Nothing to change" in sync(root, *options) and snapshot(root) == before
