import os
import re
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from helpers import cli, cli_json, git, repository, skill, snapshot
from hypothesis import given, settings
from hypothesis import strategies as st

from whyload.checks.rules import faults_of

COLON = "---\r\nname: a\r\ndescription: Tidy: tables \r\n# kept\r\n---\r\nCafé.\r\n"
REPAIRS = {
    "colon": (
        {".github/skills/a/SKILL.md": COLON},
        {".github/skills/a/SKILL.md": COLON.replace("Tidy: tables", '"Tidy: tables"')},
    ),
    "hash": (
        {".claude/skills/h/SKILL.md": skill("h", 'Use to "review issue #N" well.', "Hash.\n")},
        {".claude/skills/h/SKILL.md": skill("h", r'"Use to \"review issue #N\" well."', "Hash.\n")},
    ),
    "bom": (
        {".codex/skills/a/SKILL.md": "\ufeff" + skill("a")},
        {".codex/skills/a/SKILL.md": skill("a")},
    ),
    "blank line": (
        {".codex/skills/b/SKILL.md": "\n" + skill("b")},
        {".codex/skills/b/SKILL.md": skill("b")},
    ),
    "utf-16": ({"p/CLAUDE.md": "Café.\r\n".encode("utf-16")}, {"p/CLAUDE.md": "Café.\r\n"}),
    "flat skill": (
        {".claude/skills/flat.md": skill("flat", body="Flat.\n")},
        {".claude/skills/flat/SKILL.md": skill("flat", body="Flat.\n")},
    ),
    "deep skill": (
        {
            ".claude/skills/db/deep/SKILL.md": skill("deep", body="Deep.\n"),
            ".claude/skills/db/deep/x.txt": "x",
        },
        {
            ".claude/skills/deep/SKILL.md": skill("deep", body="Deep.\n"),
            ".claude/skills/deep/x.txt": "x",
        },
    ),
    "suffix": (
        {".github/instructions/go.md": "Run vet.\n"},
        {".github/instructions/go.instructions.md": "Run vet.\n"},
    ),
    "scope key": (
        {".claude/rules/ui.md": '---\nglobs: "**/*.tsx"\n---\nUse hooks.\n', "a.tsx": ""},
        {".claude/rules/ui.md": '---\npaths: "**/*.tsx"\n---\nUse hooks.\n', "a.tsx": ""},
    ),
    "shadowed": (
        {"AGENTS.md": "Use tabs.\n", "CLAUDE.md": "Be brief.\r\n"},
        {"AGENTS.md": "Use tabs.\n", "CLAUDE.md": "Be brief.\r\n\r\n@AGENTS.md\r\n"},
    ),
    "punctuation": (
        {"GEMINI.md": "See @flow.md.\n", "flow.md": "Ship.\n"},
        {"GEMINI.md": "See @flow.md .\n", "flow.md": "Ship.\n"},
    ),
}


def as_bytes(files):
    return {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}


@pytest.mark.parametrize("name", REPAIRS)
def test_a_repair_changes_these_bytes_and_no_others(tmp_path, name):
    before, after = REPAIRS[name]
    root = repository(tmp_path, before)
    dry = cli_json(root, "check", "--dry-run")
    assert dry["diff"]
    assert snapshot(root) == as_bytes(before)
    assert cli(root, "check", "--fix", "--strict").exit_code == 0
    assert snapshot(root) == as_bytes(after)


@pytest.mark.parametrize(
    "files",
    [
        {".claude/skills/a.md": skill("a", body="One.\n"), ".claude/skills/a/SKILL.md": skill("a")},
        {".gitignore": ".claude/\n", ".claude/skills/a.md": skill("a")},
        {".claude/skills/notes.md": "A document, with no frontmatter.\n"},
        # The link would break.
        {".claude/skills/a.md": skill("a", body="See [b](../b.txt).\n"), ".claude/b.txt": "b"},
    ],
)
def test_an_unsafe_repair_is_not_made(tmp_path, files):
    root = repository(tmp_path, files)
    assert cli(root, "check", "--fix", "--strict", "--personal").exit_code == 1
    assert snapshot(root) == as_bytes(files)


@pytest.mark.parametrize("verb", ["reaches", "never-reaches"])
def test_a_move_waits_until_an_expectation_names_the_new_path(tmp_path, verb):
    old, new = ".claude/skills/a.md", ".claude/skills/a/SKILL.md"
    harness = "claude" if verb == "reaches" else "codex"
    config = f'[[expect]]\nfile = "{old}"\n{verb} = ["{harness}"]\n'
    root = repository(tmp_path, {old: skill("a"), "whyload.toml": config})
    said = cli(root, "check", "--fix", columns=300).stdout
    assert f"did not move {old} to {new}: the expectation at whyload.toml:1 names" in said
    (root / "whyload.toml").write_text(config.replace(old, new))
    assert cli(root, "check", "--fix", "--strict").exit_code == 0
    assert new in snapshot(root)


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({".gitignore": ".claude/\n", ".claude/skills/a.md": skill("a")}, "personal or ignored"),
        (
            {".claude/skills/a.md": skill("a", body="See [b](../b.txt).\n"), ".claude/b.txt": "b"},
            "it would cause [skill-reference] in .claude/skills/a/SKILL.md",
        ),
    ],
)
def test_a_refused_repair_is_told_with_its_reason(tmp_path, files, reason):
    (skipped,) = cli_json(repository(tmp_path, files), "check", "--fix", "--personal")["skipped"]
    assert skipped["repair"] == "move .claude/skills/a.md to .claude/skills/a/SKILL.md"
    assert reason in skipped["reason"]


def test_one_repair_parts_all_the_imports_of_a_file(tmp_path):
    text = "See @gone.md.\nSee @a.md.\nSee @b.md.\n"
    root = repository(tmp_path, {"GEMINI.md": text, "a.md": "One.\n", "b.md": "Two.\n"})
    said = cli(root, "check", "--fix", columns=300).output
    assert "at GEMINI.md:2 and its punctuation, and likewise on 1 more line" in said
    assert (root / "GEMINI.md").read_text() == "See @gone.md.\nSee @a.md .\nSee @b.md .\n"


def test_a_dry_run_tells_of_each_move_once(tmp_path):
    root = repository(tmp_path, REPAIRS["deep skill"][0] | REPAIRS["punctuation"][0])
    said = cli(root, "check", "--fix", "--dry-run", columns=300).stdout
    assert "to .claude/skills/deep/SKILL.md, with 1 bundled file\n" in said
    assert "=>" not in said
    assert "+See @flow.md .\n" in said


@pytest.mark.skipif(os.name != "posix", reason="only there do files have the permission")
def test_a_moved_script_can_still_run(tmp_path):
    root = repository(tmp_path, REPAIRS["deep skill"][0])
    (root / ".claude/skills/db/deep/x.txt").chmod(0o755)
    cli(root, "check", "--fix")
    assert (root / ".claude/skills/deep/x.txt").stat().st_mode & 0o100
    assert not (root / ".claude/skills/deep/SKILL.md").stat().st_mode & 0o100


def test_unsafe_repairs_do_not_cost_a_proof_each(tmp_path):
    files = {".claude/b.txt": "b"}
    for n in range(20):
        files[f".claude/skills/safe{n}.md"] = skill(f"safe{n}", body=f"Step {n}.\n")
        files[f".claude/skills/bad{n}.md"] = skill(f"bad{n}", body=f"See [b{n}](../b.txt).\n")
    with mock.patch("whyload.checks.fix.faults_of", wraps=faults_of) as proofs:
        said = cli_json(repository(tmp_path, files), "check", "--fix")
    assert (len(said["repairs"]), len(said["skipped"])) == (20, 20)
    assert all("safe" in repair for repair in said["repairs"])
    assert proofs.call_count <= 4


def test_a_repair_that_harms_another_file_is_singled_out(tmp_path):
    pointing = skill("user", body="See [it](../pointed.md).\n")
    files = {f".claude/skills/{n}.md": skill(n, body=f"Do {n}.\n") for n in ("a", "pointed", "z")}
    root = repository(tmp_path, files | {".claude/skills/user/SKILL.md": pointing})
    said = cli_json(root, "check", "--fix")
    assert len(said["repairs"]) == 2
    assert ["pointed.md" in one["repair"] for one in said["skipped"]] == [True]


def words(root):
    texts = (
        data.decode("utf-16" if data[:2] == b"\xff\xfe" else "utf-8")
        for data in snapshot(root).values()
    )
    return {word for text in texts for word in re.findall(r"\w+", text)} - {"globs"}


@settings(max_examples=15)
@given(
    st.sets(st.sampled_from(sorted(REPAIRS)), min_size=2),
    st.sets(st.sampled_from([".cursor/hooks.json", "opencode.json", ".gemini/settings.json"])),
)
def test_fix_loses_no_text_and_a_second_run_changes_nothing(names, signs):
    files = {path: data for name in names for path, data in REPAIRS[name][0].items()}
    with tempfile.TemporaryDirectory() as folder:
        root = repository(Path(folder), files | dict.fromkeys(signs, "{}\n"))
        before = words(root)
        cli(root, "check", "--fix")
        fixed = snapshot(root)
        assert before <= words(root)
        assert cli_json(root, "check", "--fix")["repairs"] == []
        assert snapshot(root) == fixed


def test_a_file_that_only_the_users_git_ignores_is_left_alone(tmp_path):
    files = {"CLAUDE.md": "Hi.\n", ".claude/rules/mine.md": '---\nglobs: "*.md"\n---\nMine.\n'}
    root = repository(tmp_path / "project", files)
    (tmp_path / "ignores").write_text("mine.md\n")
    git(root, "config", "core.excludesFile", str(tmp_path / "ignores"))
    before = snapshot(root)
    assert "personal or ignored" in str(cli_json(root, "check", "--fix", "--personal")["skipped"])
    assert snapshot(root) == before


def test_a_shared_file_is_never_renamed_to_a_private_one(tmp_path):
    files = {"agents.md": "Hello.\n", "CLAUDE.md": "Mine.\n", ".codex/config.toml": ""}
    root = repository(tmp_path, files)
    cli(root, "check", "--fix")
    assert not (root / "AGENTS.override.md").exists()


def test_an_import_takes_the_place_of_inits_second_block(tmp_path):
    root = repository(tmp_path, {"AGENTS.md": "Use tabs.\n", "CLAUDE.md": "Be brief.\n"})
    cli(root, "init", "--yes")
    assert "whyload-init" in (root / "CLAUDE.md").read_text()
    cli(root, "check", "--fix")
    assert (root / "CLAUDE.md").read_text() == "Be brief.\n\n@AGENTS.md\n"
