"""`whyload sync` removes only what it wrote."""

import json
import shutil

import needs
import pytest
from helpers import cli, git, repository, skill, snapshot, write
from syncing import ALL, FIVE, edit, faults, holders, is_settled, links, settings, sync, times

from whyload.tree import Link

RECORD = ".whyload/synced.json"
SERVER = {".mcp.json": '{"mcpServers": {"docs": {"command": "docs-server"}}}'}
RULE = {".claude/rules/tabs.md": "Use tabs.\n"}
PLAIN_AGENT = "---\nname: rev\ndescription: Reviews diffs.\n---\nBe stern.\n"


def test_the_users_references_to_a_missing_file_stay(tmp_path):
    needs.symlinks()
    files = {
        "CLAUDE.md": "Be quick.\n\n@.cursor/rules/next.mdc\n",
        "GEMINI.md": "@.claude/rules/next.md\n",
        "opencode.json": '{"instructions": [".claude/rules/next.md"]}\n',
        ".claude/skills/next": Link("../../.agents/skills/next"),
    }
    root = repository(tmp_path, files)
    sync(root)
    assert holders(root, "rules/next") == ["CLAUDE.md", "GEMINI.md", "opencode.json"]
    assert links(root) == [".claude/skills/next"]


def test_a_dangling_link_is_not_turned_to_another_target(tmp_path):
    needs.symlinks()
    files = {".claude/skills/tidy/SKILL.md": skill("tidy"), ".agents/skills": Link("../sub/skills")}
    root = repository(tmp_path, files)
    sync(root, "--harness", "codex")
    assert (root / ".agents/skills").readlink().as_posix() == "../sub/skills"
    assert times(root, "codex", "tidy")


@pytest.mark.parametrize(
    "own",
    [
        {"opencode.json": "{}\n", ".gemini/settings.json": '{"mcpServers": {}}\n'},
        {"opencode.json": '{"instructions": []}\n', ".codex/config.toml": ""},
        {"GEMINI.md": "\r\n\r\nBe quick.\r\n```\r\n@.claude/rules/tabs.md\r\n```\r\n"},
    ],
)
def test_the_users_files_are_as_before_once_the_sources_are_gone(tmp_path, own):
    harnesses = ("--harness", "gemini" if "GEMINI.md" in own else "codex,gemini,opencode")
    root = repository(tmp_path, SERVER | RULE | own)
    before = snapshot(root)
    sync(root, *harnesses)
    assert times(root, "gemini", "Use tabs") == 1
    for name in SERVER | RULE:
        (root / name).unlink()
    sync(root, *harnesses)
    kept = {name: data for name, data in before.items() if name in own and data}
    assert kept.items() <= snapshot(root).items()
    assert not holders(root, "docs-server")
    assert not (root / RECORD).exists()


def test_without_the_record_nothing_counts_as_syncs_own(tmp_path):
    root = repository(tmp_path, RULE | SERVER)
    sync(root, "--harness", "gemini,opencode")
    for name in (RECORD, *RULE):
        (root / name).unlink()
    assert is_settled(root, "--harness", "gemini,opencode")
    assert settings(root, "opencode.json")["instructions"] == [".claude/rules/tabs.md"]


def test_a_link_goes_with_its_source_unless_the_user_has_changed_it(tmp_path):
    needs.symlinks()
    for name, target in (("kept", None), ("changed", "../elsewhere")):
        root = repository(tmp_path / name, {".claude/skills/tidy/SKILL.md": skill("tidy")})
        sync(root, "--harness", "codex")
        shutil.rmtree(root / ".claude")
        if target:
            (root / ".agents/skills").unlink()
            write(root, {".agents/skills": Link(target)})
        sync(root, "--harness", "codex")
        assert links(root) == [".agents/skills"] * bool(target)
        assert not (root / RECORD).exists()


def test_a_record_cannot_name_a_file_outside_the_project(tmp_path):
    row = {"kind": "import", "file": "../notes.md", "text": "Keep me.", "source": "gone.md"}
    root = repository(tmp_path / "p", {RECORD: json.dumps({"version": 1, "references": [row]})})
    write(tmp_path, {"notes.md": "Keep me.\n"})
    sync(root, "--harness", "claude")
    assert (tmp_path / "notes.md").read_text() == "Keep me.\n"


def test_a_link_gives_way_to_a_copy_when_the_formats_part(tmp_path):
    needs.symlinks()
    root = repository(tmp_path, {".claude/agents/rev.md": PLAIN_AGENT})
    sync(root)
    assert links(root) == [".gemini/agents"]
    edit(root / ".claude/agents/rev.md", "name: rev\n", "name: rev\ntools: Read, Grep\n")
    sync(root, "--harness", "claude")
    assert not links(root)
    assert "read_file" in (root / ".gemini/agents/rev.md").read_text()
    assert not faults(root)
    assert is_settled(root, *ALL)


def test_a_root_files_link_is_recorded_and_its_import_is_not(tmp_path):
    needs.symlinks()
    source = ".github/copilot-instructions.md"
    root = repository(tmp_path, {source: "Be quick.\n"})
    sync(root, "--harness", "claude")
    assert not (root / RECORD).exists()
    sync(root)
    assert links(root) == ["AGENTS.md"]
    (root / source).unlink()
    sync(root)
    assert not links(root)
    assert "broken-import" in {rule for rule, _, _ in faults(root)}


@pytest.mark.parametrize("options", [(), ("--no-links",)])
def test_a_document_that_the_user_stops_importing_stops_loading(tmp_path, options):
    files = {"CLAUDE.md": "Be quick.\n\n@docs/a.md\n@docs/b.md\n", "docs/b.md": "Use rem.\n"}
    root = repository(tmp_path, files | {"docs/a.md": "Use tabs.\n"})
    sync(root, *ALL, *options)
    edit(root / "CLAUDE.md", "@docs/a.md\n", "")
    sync(root, *ALL, *options)
    assert [times(root, harness, "Use tabs") for harness in FIVE] == [0] * 5
    assert [times(root, harness, "Use rem") for harness in FIVE] == [1] * 5
    assert is_settled(root, *ALL, *options)


def test_a_copy_for_one_strict_agent_does_not_end_the_use_of_links(tmp_path):
    needs.symlinks()
    root = repository(tmp_path, {".claude/skills/a/SKILL.md": "\ufeff" + skill("a")})
    sync(root)
    write(root, {".claude/skills/b/SKILL.md": skill("b")})
    assert "No symlink is made" not in sync(root)


def clone_without_symlinks(tmp_path, files):
    needs.symlinks()
    origin = repository(tmp_path / "origin", files)
    sync(origin)
    git(origin, "add", "-A")
    git(origin, "commit", "-qm", "sync")
    git(tmp_path, "clone", "-q", "-c", "core.symlinks=false", "origin", "clone")
    return tmp_path / "clone"


def test_a_checkout_without_symlinks_adds_no_copy_beside_a_committed_link(tmp_path):
    root = clone_without_symlinks(tmp_path, {".claude/skills/a/SKILL.md": skill("a", body="Sort.")})
    assert is_settled(root)
    assert "--no-links`" in cli(root, "check", *ALL, columns=300).output
    sync(root, *ALL, "--no-links")
    assert holders(root, "Sort.") == [".agents/skills/a/SKILL.md", ".claude/skills/a/SKILL.md"]
    assert not faults(root)


def test_no_text_is_written_where_git_would_commit_it_as_a_link(tmp_path):
    root = clone_without_symlinks(
        tmp_path, {"AGENTS.md": "Be quick.\n", "CLAUDE.md": Link("AGENTS.md")}
    )
    options = ("--harness", "claude,codex", "--no-links")
    assert "git rm CLAUDE.md" in sync(root, *options, status=2)
    git(root, "rm", "-q", "CLAUDE.md")
    sync(root, *options)
    assert times(root, "claude", "Be quick") == 1


def test_no_links_replaces_a_link_to_a_file_with_imports(tmp_path):
    files = {".claude/CLAUDE.md": "Be quick.\n\n@../docs/a.md\n", "docs/a.md": "Use tabs.\n"}
    root = repository(tmp_path, files | {"AGENTS.md": Link(".claude/CLAUDE.md")})
    sync(root, "--harness", "claude,codex", "--no-links")
    assert not links(root)
    assert [times(root, "codex", text) for text in ("Be quick", "Use tabs")] == [1, 1]
