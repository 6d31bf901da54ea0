"""Stale references, judged on real git histories."""

import json

import pytest
from helpers import cli, cli_json, git, project, repository, skill, write


def commit(root, files=None, *, moves=(), gone=()):
    for old, new in moves:
        (root / new).parent.mkdir(parents=True, exist_ok=True)
        git(root, "mv", old, new)
    if gone:
        git(root, "rm", "-rq", *gone)
    git(write(root, files or {}), "add", "-A")
    git(root, "commit", "-qm", "change")


def reported(root, *options, rule="stale-reference"):
    return [one for one in cli_json(root, "check", *options)["findings"] if one["rule"] == rule]


def lines(root, *options):
    return [finding["line"] for finding in reported(root, *options)]


def scripts(**named):
    return json.dumps({"scripts": named})


def hook(command, event="PreToolUse"):
    hooks = {event: [{"hooks": [{"type": "command", "command": command}]}]}
    return {".claude/settings.json": json.dumps({"hooks": hooks}, indent=1)}


def test_a_moved_file_a_dead_link_and_a_renamed_script_are_three_findings(tmp_path):
    text = (
        "Sessions are in `src/auth/session.py`.\nSee [the guide](docs/guide.md).\n"
        "Run `npm run lint`.\nThe build writes `dist/app.js`.\n"
        "Name tests like `src/foo/bar.test.ts`.\nTo add a page, create `src/pages/<name>.py`.\n"
    )
    files = {"src/auth/session.py": "x\n", "docs/guide.md": "g\n", ".gitignore": "dist/\n"}
    files |= {"CLAUDE.md": text, "package.json": scripts(lint="x", test="x")}
    root = repository(tmp_path, files, commit=True)
    assert lines(root) == []
    manifest = {"package.json": scripts(**{"lint:all": "x", "test": "x"})}
    moves = [("src/auth/session.py", "src/auth/sessions.py")]
    commit(root, manifest, moves=moves, gone=["docs/guide.md"])
    moved, dead, script = reported(root)
    assert [one["line"] for one in (moved, dead, script)] == [1, 2, 3]
    assert "renamed to src/auth/sessions.py" in moved["message"]
    assert "deleted" in dead["message"]
    assert "renamed to lint:all" in script["message"]


def test_fix_follows_a_chain_of_renames_in_each_manner_of_writing(tmp_path):
    text = "\ufeffSee [`docs/a.md`](./docs/a.md#top) & docs/a.md.\r\nAll of `docs/` > é.\r\n"
    files = {"CLAUDE.md": text, "docs/a.md": "The guide.\n"}
    files[".claude/skills/s/SKILL.md"] = skill("s", body="Read [it](../../../docs/a.md).\n")
    root = repository(tmp_path, files, commit=True)
    commit(root, moves=[("docs", "old")])
    commit(root, moves=[("old", "manual")])
    (finding,) = reported(root)
    assert len(finding["paths"]) == 2
    cli(root, "check", "--fix")
    assert (root / "CLAUDE.md").read_bytes() == text.replace("docs/", "manual/").encode()
    assert "(../../../manual/a.md)" in (root / ".claude/skills/s/SKILL.md").read_text()
    assert lines(root) == []


def test_an_uncommitted_change_counts_and_the_store_sees_each_step(tmp_path):
    files = {"CLAUDE.md": "See `src/a.py`.\n", "src/a.py": "one\n", "src/c.py": ""}
    root = repository(tmp_path, files, commit=True)
    assert lines(root) == []
    (root / "src/a.py").rename(root / "src/b.py")
    assert "deleted in an uncommitted change" in reported(root)[0]["message"]
    git(root, "add", "-A")
    assert "renamed to src/b.py in an uncommitted change" in reported(root)[0]["message"]
    commit(root)
    assert git(root, "rev-parse", "HEAD")[:8] in reported(root)[0]["message"]


def test_a_warm_check_does_not_ask_for_history(tmp_path, monkeypatch):
    root = repository(tmp_path, {"CLAUDE.md": "See `src/a.py`.\n", "src/a.py": ""}, commit=True)
    commit(root, gone=["src"])
    monkeypatch.setattr("whyload.store.disk.is_settled", lambda *_: True)
    assert lines(root) == [1]
    monkeypatch.delattr("whyload.tree.history.Log")
    assert lines(root) == [1]


def test_a_guard_without_its_script_is_an_error_and_another_hook_a_warning():
    def severities(event):
        found = project(hook('"$CLAUDE_PROJECT_DIR"/hooks/guard.sh', event)).check().findings
        return [(one.rule, one.severity) for one in found if "guard.sh" in one.message]

    assert severities("PreToolUse") == [("hook-fails", "error")]
    assert severities("PostToolUse") == [("hook-fails", "warning")]


@pytest.mark.parametrize("command", ['sh "$CLAUDE_PROJECT_DIR"/{}', "jq . | npx ts-node {}"])
def test_fix_follows_the_rename_of_a_guard(tmp_path, command):
    files = {**hook(command.format("bin/a.sh")), "bin/a.sh": "exit 0\n"}
    root = repository(tmp_path, files | {"CLAUDE.md": "`bin/a.sh` guards.\n"}, commit=True)
    commit(root, moves=[("bin/a.sh", "bin/b.sh")])
    (finding,) = cli_json(root, "check")["findings"]
    assert (finding["severity"], "renamed to bin/b.sh" in finding["message"]) == ("error", True)
    assert cli(root, "check", "--fix", "--strict").exit_code == 0
    for name, text in hook(command.format("bin/b.sh")).items():
        assert (root / name).read_text() == text


def test_a_server_whose_script_moved_is_told_where_to(tmp_path):
    servers = json.dumps({"mcpServers": {"db": {"command": "node", "args": ["db.js"]}}}, indent=1)
    root = repository(tmp_path, {".mcp.json": servers, "db.js": "serve();\n"}, commit=True)
    commit(root, moves=[("db.js", "tools/db.js")])
    (finding,) = reported(root, "--harness=claude", rule="server-fails")
    assert "renamed to tools/db.js" in finding["message"]
