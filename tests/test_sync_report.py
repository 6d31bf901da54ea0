"""What `sync` says at its end, and what `check` says after it."""

import json
import re

import pytest
from helpers import cli, cli_json, git, repository, write
from syncing import ALL, edit, faults, holders, is_settled, sync

from whyload import Project

GUIDE = {"CLAUDE.md": "Run make test before every commit.\n"}
LONG = {"CLAUDE.md": "".join(f"Rule {n} holds for all the code.\n" for n in range(90))}
DOCS = '{"mcpServers": {"docs": {"command": "docs-server"}}}'
VSCODE = {".vscode/mcp.json": '{"servers": {"web": {"type": "http", "url": "https://a.test"}}}'}
HOOKS = '{"version": 1, "hooks": {"preToolUse": [{"command": "true"}]}}'


def advice(root, *options):
    findings = cli_json(root, "check", *options)["findings"]
    return [(one["rule"], one["fix"]) for one in findings if one["severity"] != "note"]


def test_the_report_ends_with_a_verdict_and_the_next_step(tmp_path):
    root = repository(tmp_path, GUIDE | {".cursor/hooks.json": HOOKS}, commit=True)
    two = ("--harness", "codex,opencode")
    verdict = (
        "3 files. No source is left out for codex. "
        'Left out, of 2 sources: 1 for opencode; see "Lost in translation".'
    )
    foreseen = sync(root, *two, "--dry-run")
    assert foreseen.startswith("--- ")
    assert foreseen.endswith(
        f"Would change {verdict}\nNext: run the same command without --dry-run.\n"
    )
    assert f"Changed {verdict}\nNext: run `whyload check {' '.join(two)}`" in sync(root, *two)


@pytest.mark.parametrize("is_committed", [True, False])
def test_the_printed_trailer_is_the_one_that_the_gate_asks_for(tmp_path, is_committed):
    root = repository(tmp_path, LONG if is_committed else GUIDE, commit=True)
    write(root, LONG)
    growth = cli_json(root, "sync", *ALL, "--dry-run")["growth_to_accept"]
    trailer = sync(root).splitlines()[-1]
    assert trailer == f"Accept-Context-Growth: {growth}"
    assert trailer in cli(root, "check", "--base", "HEAD", columns=300).output
    git(root, "add", "-A")
    git(root, "commit", "-qm", f"Sync\n\n{trailer}")
    assert [cli(root, "check", "--base", "HEAD^", *named).exit_code for named in ((), ALL)] == [
        0,
        0,
    ]


@pytest.mark.parametrize(
    "files",
    [
        GUIDE,
        LONG | {"whyload.toml": "[check]\ngrowth-allowance = 5000\n"},
        LONG | {"whyload.toml": '[check]\nignore = ["growth"]\n'},
    ],
)
def test_no_trailer_is_asked_for_where_the_gate_would_pass(tmp_path, files):
    assert "Accept-Context-Growth" not in sync(repository(tmp_path, files, commit=True))


@pytest.mark.parametrize("harnesses", ["codex,gemini,opencode", "codex"])
def test_check_advises_nothing_for_the_files_of_agents_that_are_not_named(tmp_path, harnesses):
    secret = {"command": "c", "args": ["--token", "hunter2hunter2"]}
    files = {
        ".cursor/mcp.json": json.dumps({"mcpServers": {"db": {"command": "db"}, "k": secret}}),
        ".cursor/hooks.json": HOOKS,
        ".cursor/commands/tidy.md": "Tidy the code in every file.\n",
        ".github/prompts/go.prompt.md": "Go on with ${input:what}.\n",
    }
    root, named = repository(tmp_path, GUIDE | VSCODE | files), ("--harness", harnesses)
    assert ("never-read", ".vscode/mcp.json") in [fault[:2] for fault in faults(root, named)]
    sync(root, *named)
    assert [rule for rule, _ in advice(root, *named)] == ["credential"]
    assert is_settled(root, *named)
    edit(root / ".cursor/mcp.json", '{"db"', '{"new": {"command": "new"}, "db"')
    assert ("never-read", ".cursor/mcp.json") in [fault[:2] for fault in faults(root, named)]


def test_check_gives_the_reason_where_a_sync_cannot_help(tmp_path):
    root = repository(tmp_path, VSCODE)
    sync(root)
    ((rule, fix),) = advice(root, *ALL)
    assert rule == "parity"
    assert "whyload sync" not in fix
    assert "move it to .mcp.json" in fix
    (root / ".vscode/mcp.json").unlink()
    write(root, {".mcp.json": VSCODE[".vscode/mcp.json"].replace("servers", "mcpServers")})
    sync(root)
    assert not faults(root)
    assert "left_out" not in (root / ".whyload/synced.json").read_text()


def test_check_passes_over_a_refused_or_hidden_file_whose_text_arrives_as_a_copy(tmp_path):
    long = "".join(f"Rule {n} holds for each of the tests.\n" for n in range(80))
    files = {
        ".claude/agents/a.md": "---\nname: a\ndescription: Reviews. Example: a diff\n---\nBe stern.\n",
        ".github/instructions/all.instructions.md": "---\napplyTo: '**'\n---\nBe quick in all.\n",
        ".github/instructions/py.instructions.md": f"---\napplyTo: '**/*.py'\n---\n{long}",
    }
    root = repository(tmp_path, files | {"a.py": ""})
    sync(root)
    assert "AGENTS.md" in holders(root, "Before you work")
    assert not faults(root)


@pytest.mark.parametrize("folder", [".cursor", ".claude"])
@pytest.mark.parametrize("harnesses", [ALL[1], "codex,cursor"])
def test_no_agent_gets_a_command_as_a_skill_too(tmp_path, folder, harnesses):
    files = {f"{folder}/commands/tidy.md": "Tidy the code.\n", ".cursor/mcp.json": "{}"}
    root = repository(tmp_path, files)
    output = sync(root, "--harness", harnesses)
    decisions = Project(root, personal=False).trace("cursor").decisions
    assert sum(one.name == "tidy" and one.tier is not None for one in decisions) == 1
    is_left_out = bool(
        re.search(r"codex: command tidy: left out.*cursor.*skill in .agents/skills", output)
    )
    assert is_left_out == (folder == ".cursor")


def test_a_rule_that_its_own_agent_is_also_offered_as_a_skill_is_named(tmp_path):
    rule = "---\ndescription: Use for migrations.\n---\nBack up first.\n"
    output = sync(repository(tmp_path, {".cursor/rules/db.mdc": rule}))
    assert "cursor: rule .cursor/rules/db.mdc: it is also offered the skill" in output


@pytest.mark.parametrize(
    "bad", [DOCS[:-1], DOCS.replace('"}', '",}'), DOCS.replace("command", "url")]
)
def test_an_invalid_file_of_servers_is_the_one_finding(tmp_path, bad):
    root = repository(tmp_path, {".mcp.json": bad})
    assert [fault[:2] for fault in faults(root)] == [("bad-settings", ".mcp.json")]
    write(root, {".mcp.json": DOCS})
    sync(root, "--harness", "claude,codex")
    write(root, {".mcp.json": bad})
    assert {rule for rule, _, _ in faults(root)} - {"stale-copy" * ("url" in bad)} == {
        "bad-settings"
    }


def test_sync_names_an_invalid_file_of_servers(tmp_path):
    root = repository(tmp_path, {".mcp.json": DOCS[:-1], ".gemini/settings.json": DOCS})
    output = sync(root)
    assert "it passes over .mcp.json until that is repaired" in output
    assert ".mcp.json: the whole file is ignored" in output
    assert 'See "Left alone" for .mcp.json.' in output


def test_a_commands_links_work_in_its_copy(tmp_path):
    command = "Follow [the guide](../../GUIDE.md), and [this](https://a.test/x).\n"
    root = repository(tmp_path, {".claude/commands/pr.md": command, "GUIDE.md": "Be kind.\n"})
    sync(root)
    assert "(../../../GUIDE.md)" in (root / ".codex/skills/pr/SKILL.md").read_text()
    assert not faults(root)
    assert is_settled(root)


def test_both_commands_say_that_git_ignores_what_sync_wrote(tmp_path):
    root = repository(tmp_path, GUIDE | {".mcp.json": DOCS, ".gitignore": ".codex/\n"})
    assert "Next: add the ignored files with `git add --force" in sync(
        root, "--harness", "claude,codex"
    )
    fixes = [fix for _, fix in advice(root, "--harness", "claude,codex")]
    assert fixes
    assert all("stop ignoring .codex/config.toml" in fix for fix in fixes)


def test_a_copied_hook_is_shown_with_its_root_and_with_the_variables_that_it_loses(tmp_path):
    hook = {"type": "command", "command": 'cd "$CLAUDE_PROJECT_DIR" && cat "$CLAUDE_ENV_FILE"'}
    settings = json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}})
    root = repository(tmp_path, GUIDE | {".claude/settings.json": settings})
    said = " ".join(sync(root, "--harness", "claude,codex").split())
    assert "cd <project root> && cat" in said
    assert "its command relies on claude to set CLAUDE_ENV_FILE" in said


def test_the_verdict_counts_the_rules_that_are_only_pointed_to(tmp_path):
    rule = {".claude/rules/py.md": "---\npaths: ['*.py']\n---\n" + LONG["CLAUDE.md"], "a.py": ""}
    root = repository(tmp_path, GUIDE | rule)
    assert "codex gets only a pointer to 1 rule." in sync(root, "--harness", "claude,codex")
