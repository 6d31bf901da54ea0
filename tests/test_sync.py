"""`whyload sync`, as a user runs it."""

import json
import os
import shutil

import needs
import pytest
from helpers import cli, cli_json, git, repository, skill, snapshot, write
from syncing import ALL, FIVE, edit, faults, holders, is_settled, links, settings, sync, times

from whyload import Project
from whyload.tree import Link

TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hJ2lM4"
REVIEWER = "---\nname: reviewer\ndescription: Reviews diffs.\ntools: Read, Grep\n---\nBe stern.\n"
CLAUDE = {
    "CLAUDE.md": "# Rules\n\nRun make test before every commit.\n",
    "e2e/CLAUDE.md": "Never sleep in a test.\n",
    "e2e/a.ts": "x\n",
    ".claude/skills/tidy/SKILL.md": skill("tidy", body="Sort the columns.\n"),
    ".mcp.json": '{"mcpServers": {"docs": {"command": "docs-server"}}}',
}
CURSOR = {
    ".cursor/rules/always.mdc": "---\nalwaysApply: true\n---\nUse tabs.\n",
    ".cursor/rules/py.mdc": "---\nglobs: src/**/*.py\nalwaysApply: false\n---\nAdd type hints.\n",
    ".cursor/rules/db.mdc": "---\ndescription: Use for migrations.\n---\nBack up first.\n",
    "src/a.py": "",
}


def test_a_claude_project_reaches_five_agents_from_one_copy(tmp_path):
    needs.symlinks()
    root = repository(tmp_path, CLAUDE, commit=True)
    before = snapshot(root)
    assert "+symlink to ../.claude/skills" in sync(root, *ALL, "--dry-run")
    assert snapshot(root) == before
    output = sync(root)
    assert "codex and gemini would lose .claude/skills/tidy/SKILL.md" in output
    assert "--no-links" in output
    assert "docs-server" in output
    assert before.items() <= snapshot(root).items()
    assert links(root) == [".agents/skills"]
    for text in ("Run make test", "Never sleep", "Sort the columns"):
        assert len(holders(root, text)) == 1
    for harness in FIVE:
        assert times(root, harness, "Run make test") == 1
        assert times(root, harness, "tidy")
    assert settings(root, ".codex/config.toml")["mcp_servers"]["docs"]["command"] == "docs-server"
    assert not faults(root)
    assert is_settled(root)


@pytest.mark.parametrize("options", [(), ("--no-links",)])
@pytest.mark.parametrize(
    "name", ["AGENTS.md", "GEMINI.md", ".github/copilot-instructions.md", ".claude/CLAUDE.md"]
)
def test_any_vendors_instructions_arrive_once(tmp_path, name, options):
    root = repository(tmp_path, {name: "Use tabs in every file.\n", ".github/copilot/x": ""})
    sync(root, *ALL, *options)
    assert [times(root, harness, "Use tabs") for harness in FIVE] == [1] * 5
    assert not (options and links(root))
    assert not faults(root)
    assert is_settled(root, *ALL, *options)


def test_cursor_rules_keep_their_scope_where_an_agent_has_scopes(tmp_path):
    root = repository(tmp_path, CURSOR)
    output = sync(root)
    for harness in FIVE:
        assert times(root, harness, "Use tabs") == 1
        assert times(root, harness, "Add type hints", "src/a.py") == 1
        assert times(root, harness, "Back up first") == 0
    assert times(root, "claude", "Add type hints") == 0
    assert times(root, "claude", "Use for migrations") == times(root, "gemini", "migrations") == 1
    assert "it gets no scope" in output
    assert not faults(root)


def test_a_copilot_rule_stays_scoped_for_claude_and_reaches_copilot_once(tmp_path):
    rule = ".github/instructions/py.instructions.md"
    root = repository(tmp_path, {rule: "---\napplyTo: '**/*.py'\n---\nAdd hints.\n", "a.py": ""})
    for text in ("Add hints", "Omit hints"):
        edit(root / rule, "Add hints", text)
        sync(root)
        assert [times(root, harness, text, "a.py") for harness in FIVE] == [1] * 5
        assert times(root, "claude", text) == 0
        assert not faults(root)


def test_a_stale_copy_is_reported_and_renewed_in_a_clone_with_crlf(tmp_path):
    origin = repository(tmp_path / "origin", {**CURSOR, ".claude/agents/reviewer.md": REVIEWER})
    assert "it loses its list of tools" in sync(origin, *ALL, "--no-links")
    git(origin, "add", "-A")
    git(origin, "commit", "-qm", "sync")
    git(tmp_path, "-c", "core.autocrlf=true", "clone", "-q", "origin", "clone")
    root = tmp_path / "clone"
    assert b"\r\n" in (root / ".codex/agents/reviewer.toml").read_bytes()
    assert not faults(root)
    edit(root / ".claude/agents/reviewer.md", "stern", "kind")
    edit(root / ".cursor/rules/py.mdc", "Add type", "Omit type")
    assert "stale-copy" in {rule for rule, _, _ in faults(root)}
    sync(root, "--harness", "claude")  # copies are renewed for the agents not named, too
    assert not holders(root, "stern") + holders(root, "Add type")
    assert not faults(root)
    assert is_settled(root, *ALL, "--no-links")


def test_an_edited_copy_is_never_written_over(tmp_path):
    root = repository(tmp_path, {".claude/agents/reviewer.md": REVIEWER})
    sync(root)
    copy = root / ".gemini/agents/reviewer.md"
    edit(copy, "stern", "brief")
    assert [fault[:2] for fault in faults(root)] == [("stale-copy", ".gemini/agents/reviewer.md")]
    assert "and then edited" in sync(root)
    edit(root / ".claude/agents/reviewer.md", "stern", "kind")
    sync(root, status=1)
    assert holders(root, "brief") == [".gemini/agents/reviewer.md"]
    assert ".codex/agents/reviewer.toml" in holders(root, "kind")
    edit(root / ".claude/agents/reviewer.md", "kind", "brief")
    sync(root)
    assert not faults(root)


def test_what_was_made_for_a_deleted_source_goes(tmp_path):
    files = {**CURSOR, ".claude/agents/reviewer.md": REVIEWER, "AGENTS.md": "Be quick.\n"}
    files[".mcp.json"] = CLAUDE[".mcp.json"]
    files[".claude/skills/tidy/SKILL.md"] = skill("tidy")
    root = repository(tmp_path, files)
    sync(root)
    shutil.rmtree(root / ".cursor")
    shutil.rmtree(root / ".claude/agents")
    shutil.rmtree(root / ".claude/skills/tidy")
    (root / ".mcp.json").unlink()
    assert "stale-copy" in {rule for rule, _, _ in faults(root)}
    sync(root)
    assert sorted(snapshot(root)) == [".gemini/settings.json", "AGENTS.md", "src/a.py"]
    assert not faults(root)


@pytest.mark.parametrize("how", ["config", "platform"])
def test_no_link_is_made_where_the_project_cannot_rely_on_one(tmp_path, how):
    root = repository(tmp_path, CLAUDE, commit=True)
    git(root, "config", "core.symlinks", str(how != "config"))
    output = sync(root, *ALL, "--platform", "windows" if how == "platform" else "linux")
    assert "No symlink is made" in output
    assert not links(root)
    assert times(root, "codex", "tidy")


def test_secrets_stay_references_and_a_literal_is_never_copied(tmp_path):
    servers = {
        "a": {"command": "a", "env": {"API_KEY": "${API_KEY}", "GH_TOKEN": TOKEN, "MODE": "fast"}},
        "b": {
            "type": "http",
            "url": "https://b.test",
            "headers": {"Authorization": "Bearer hunter2"},
        },
        "c": {"command": "c", "args": ["--token", TOKEN]},
    }
    files = {".mcp.json": json.dumps({"mcpServers": servers})}
    root = repository(tmp_path, files | {".claude/agents/reviewer.md": REVIEWER + TOKEN})
    output = sync(root, *ALL, "--dry-run") + sync(root)
    assert TOKEN not in output
    assert holders(root, TOKEN) == [".claude/agents/reviewer.md", ".mcp.json"]
    assert holders(root, "hunter2") == [".mcp.json"]
    assert "set the variable GH_TOKEN" in output
    assert "server c: left out, since it holds a literal credential" in output
    assert settings(root, "opencode.json")["mcp"]["a"]["environment"] == {
        "API_KEY": "{env:API_KEY}",
        "GH_TOKEN": "{env:GH_TOKEN}",
        "MODE": "fast",
    }
    codex = settings(root, ".codex/config.toml")["mcp_servers"]
    assert codex["b"]["bearer_token_env_var"] == "B_AUTHORIZATION"


def test_a_server_is_renewed_but_not_over_an_edit_or_the_users_own(tmp_path):
    own = {".codex/config.toml": '[mcp_servers.docs]\ncommand = "my-docs"\n'}
    root = repository(tmp_path, {".mcp.json": CLAUDE[".mcp.json"], **own})
    assert "it has another of that name" in sync(root)
    edit(root / "opencode.json", "docs-server", "edited-server")
    edit(root / ".mcp.json", "docs-server", "new-server")
    assert "new-server" in sync(root, status=1)
    assert holders(root, "new-server") == [".gemini/settings.json", ".mcp.json"]
    assert holders(root, "edited-server") == ["opencode.json"]
    assert holders(root, "my-docs") == [".codex/config.toml"]


def test_a_hook_is_shown_translated_and_replaced_when_it_changes(tmp_path):
    handler = {"type": "command", "command": '"$GEMINI_PROJECT_DIR"/guard.sh', "timeout": 5000}
    hooks = {"hooks": {"BeforeTool": [{"matcher": "run_shell_command", "hooks": [handler]}]}}
    root = repository(
        tmp_path, {".gemini/settings.json": json.dumps(hooks), "guard.sh": "#!/bin/sh\n"}
    )
    (root / "guard.sh").chmod(0o755)
    output = sync(root)
    assert "guard.sh" in output
    assert "opencode: hook PreToolUse (" in output
    (group,) = settings(root, ".claude/settings.json")["hooks"]["PreToolUse"]
    assert (group["matcher"], group["hooks"][0]["timeout"]) == ("Bash", 5)
    assert is_settled(root)
    edit(root / ".gemini/settings.json", "guard.sh", "guard.sh --strict")
    sync(root)
    for harness in FIVE[:4]:
        (hook,) = Project(root).trace(harness).hooks
        assert hook.command.endswith("--strict")
    assert not faults(root)


def test_personal_ignored_and_vendored_files_are_no_sources(tmp_path):
    files = {
        ".gitignore": ".claude/agents/\n",
        "AGENTS.md": "Be quick.\n",
        "CLAUDE.local.md": "My own notes.\n",
        ".claude/agents/reviewer.md": REVIEWER,
        ".claude/settings.local.json": '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "mine"}]}]}}',
        "vendor/x/CLAUDE.md": "Theirs.\n",
    }
    root = repository(tmp_path, files)
    report = cli_json(root, "sync", *ALL)
    assert report["sources"] == {"instruction": 1}
    assert [len(holders(root, text)) for text in ("My own", "stern", "mine", "Theirs")] == [1] * 4


def test_files_that_mostly_repeat_each_other_are_named_and_not_doubled(tmp_path):
    shared = "".join(f"Rule number {n} holds for all the code.\n" for n in range(9))
    root = repository(tmp_path, {"AGENTS.md": shared, "CLAUDE.md": f"{shared}Use plan mode.\n"})
    assert "merge the two files" in sync(root, "--harness", "claude,codex")
    assert times(root, "codex", "Rule number 1") == 1


def test_a_hand_made_link_needs_nothing(tmp_path):
    root = repository(tmp_path, {"AGENTS.md": "Be quick.\n", "CLAUDE.md": Link("AGENTS.md")})
    assert is_settled(root, "--harness", "claude,codex,copilot,opencode")


@pytest.mark.parametrize("harnesses", ["claude,codex", "claude,codex,copilot"])
def test_no_links_replaces_hand_made_links_with_what_a_personal_file_cannot_hide(
    tmp_path, harnesses
):
    files = {"AGENTS.md": "Be quick.\n", "web/AGENTS.md": "Use rem.\n", "web/a.css": ""}
    linked = dict.fromkeys(("CLAUDE.md", "web/CLAUDE.md"), Link("AGENTS.md"))
    root = repository(tmp_path, files | linked)
    sync(root, "--harness", harnesses, "--no-links")
    assert not links(root)
    if "copilot" not in harnesses:  # which would get an imported AGENTS.md twice
        assert [(root / name).read_text() for name in linked] == ["@AGENTS.md\n"] * 2
    write(root, {"CLAUDE.local.md": "Mine.\n"})
    for harness in harnesses.split(",")[::2]:
        assert [times(root, harness, text, "web/a.css") for text in ("quick", "Use rem")] == [1, 1]


def test_a_skill_for_the_user_alone_stays_so(tmp_path):
    manual = skill("deploy", extra="disable-model-invocation: true\n")
    root = repository(tmp_path, {".claude/skills/deploy/SKILL.md": manual})
    assert "it becomes a command" in sync(root, "--harness", "claude,codex,gemini")
    for harness in ("codex", "gemini"):
        decisions = Project(root).trace(harness).decisions
        assert {one.status for one in decisions if one.name == "deploy"} == {"manual"}


def test_import_takes_no_generated_copy(tmp_path):
    root = repository(
        tmp_path, {".claude/agents/reviewer.md": REVIEWER, "GEMINI.md": "Be quick.\n"}
    )
    sync(root, "--harness", "gemini")
    assert list(cli_json(root, "import", "gemini", "--dry-run")["imported"]) == ["GEMINI.md"]


def test_a_file_that_the_proof_blames_is_planned_around(tmp_path):
    files = {
        ".claude/commands/ship.md": "Ship $ARGUMENTS.\n",
        "web/.claude/commands/go.md": "Go.\n",
    }
    files[".gemini/skills/go/SKILL.md"] = skill("go")
    root = repository(tmp_path, files)
    sync(root, "--harness", "codex,copilot")
    assert times(root, "codex", "- go") == 1
    assert not (root / ".agents/skills/go").exists()


def test_an_editors_server_gets_a_name_that_every_agent_takes(tmp_path):
    server = {"type": "http", "url": "https://a.test", "headers": {"X-Key": "${input:key}"}}
    root = repository(tmp_path, {".vscode/mcp.json": json.dumps({"servers": {"io.a/b": server}})})
    sync(root, "--harness", "codex")
    assert settings(root, ".codex/config.toml")["mcp_servers"] == {
        "io-a-b": {"url": "https://a.test", "env_http_headers": {"X-Key": "key"}}
    }


def test_prompt_files_become_commands(tmp_path):
    prompt = "---\ndescription: Ships it.\nmode: agent\n---\n\nShip ${input:what}.\n"
    root = repository(tmp_path, {".github/prompts/ship.prompt.md": prompt})
    assert "its frontmatter loses mode" in sync(root, "--harness", "claude,gemini")
    assert "Ship $ARGUMENTS." in (root / ".claude/commands/ship.md").read_text()
    assert settings(root, ".gemini/commands/ship.toml")["prompt"] == "Ship {{args}}.\n"


def test_a_fault_is_reported_in_the_source_and_not_again_in_its_copy(tmp_path):
    rule = ".github/instructions/go.instructions.md"
    root = repository(tmp_path, {rule: "---\napplyTo: 'gone/*.go'\n---\nRun vet.\n", "a.go": ""})
    sync(root, "--harness", "claude,copilot")
    findings = cli_json(root, "check")["findings"]
    assert {one["path"] for one in findings} == {rule}


def test_move_takes_nothing_out_of_a_copy(tmp_path):
    rule = "---\nalwaysApply: true\n---\n## Releases\n\nTag the commit, then push the tag.\n"
    root = repository(tmp_path, {".cursor/rules/release.mdc": rule})
    sync(root, "--harness", "kiro")
    (copy,) = set(holders(root, "Tag the commit")) - {".cursor/rules/release.mdc"}
    result = cli(
        root, "move", f"{copy}#Releases", "--to", "skill", "--description", "For releases."
    )
    assert (result.exit_code, "managed block" in result.output) == (1, True)


def test_skills_of_two_vendors_reach_a_third(tmp_path):
    needs.symlinks()
    files = {
        f"{top}/skills/{name}/SKILL.md": skill(name)
        for top, name in ((".agents", "one"), (".gemini", "two"))
    }
    root = repository(tmp_path, files)
    sync(root, "--harness", "claude")
    assert times(root, "claude", "Use when tidying") == 2


def test_a_command_stays_a_command_where_an_agent_has_them(tmp_path):
    root = repository(tmp_path, {".claude/commands/git/pr.md": "Open $ARGUMENTS.\n"})
    sync(root)
    assert settings(root, ".gemini/commands/git-pr.toml")["prompt"] == "Open {{args}}.\n"
    assert ".opencode/commands/git-pr.md" in holders(root, "Open $ARGUMENTS")


def test_opencode_is_pointed_to_a_scoped_rule_and_gets_no_copy(tmp_path):
    rule = '---\npaths: ["api/**"]\n---\nValidate input.\n'
    root = repository(tmp_path, {".claude/rules/api.md": rule, "api/a.py": ""})
    sync(root, "--harness", "claude,opencode")
    assert settings(root, "opencode.json") == {"instructions": [".claude/rules/api.md"]}
    assert not faults(root, ("--harness", "claude,opencode"))


def test_a_hook_that_nobody_hears_is_reported_where_it_is_written(tmp_path):
    hooks = {
        "hooks": {
            "Stop": [
                {
                    "hooks": [
                        {
                            "type": "command",
                            "command": "echo Remember to run the tests before you stop",
                        }
                    ]
                }
            ]
        }
    }
    root = repository(tmp_path, {".claude/settings.json": json.dumps(hooks, indent=2)})
    assert "echo Remember" in sync(root)
    assert [fault[:2] for fault in faults(root)] == [("hook-unheard", ".claude/settings.json")]


def test_bad_input_is_named(tmp_path):
    assert "--harness" in cli(repository(tmp_path / "empty", {}), "sync").output
    root = repository(tmp_path / "p", {"CLAUDE.md": "Be quick.\n", ".gemini/settings.json": "{"})
    assert "cannot start until .gemini/settings.json is repaired" in sync(root)
    write(root, {".whyload/synced.json": '{"version": 2}'})
    assert "upgrade whyload" in sync(root, status=2)


def test_no_links_replaces_the_links_of_an_earlier_sync(tmp_path):
    needs.symlinks()
    script = {".claude/skills/tidy/run.sh": "sort\n"}
    root = repository(tmp_path, CLAUDE | script)
    (root / ".claude/skills/tidy/run.sh").chmod(0o755)
    before = snapshot(root)
    sync(root)
    assert "would lose" not in sync(root, *ALL, "--no-links")
    assert not links(root)
    assert before.items() <= snapshot(root).items()
    assert all(times(root, harness, "tidy") for harness in FIVE)
    assert all(os.access(root / name, os.X_OK) for name in holders(root, "sort\n"))
    assert not faults(root)
    write(root, {".claude/skills/lint/SKILL.md": skill("lint"), ".claude/skills/tidy/run.sh": "x"})
    assert "an earlier sync copied" in sync(root)
    assert not links(root) + holders(root, "sort\n")


def test_skills_of_three_vendors_meet_in_one_folder_and_leave_room_for_commands(tmp_path):
    needs.symlinks()
    files = {f".{top}/skills/{top}/SKILL.md": skill(top) for top in ("claude", "gemini", "github")}
    root = repository(tmp_path, files | {".claude/commands/ship.md": "Ship $ARGUMENTS.\n"})
    assert "left out, since" not in sync(root)
    assert links(root) == [".agents/skills", ".claude/skills/gemini", ".claude/skills/github"]


def test_a_readme_among_the_commands_is_not_spread(tmp_path):
    root = repository(tmp_path, {".claude/commands/README.md": "About these commands.\n"})
    assert "only by accident" in sync(root)
    assert holders(root, "About these") == [".claude/commands/README.md"]


def test_personal_files_cannot_be_asked_for(tmp_path):
    result = cli(repository(tmp_path, CLAUDE), "sync", "--personal")
    assert (result.exit_code, "drop --personal" in result.output) == (2, True)


@pytest.mark.parametrize("name", ["CLAUDE.md", "AGENTS.md"])
def test_a_long_guide_reaches_codex_by_a_higher_cap_and_is_not_copied(tmp_path, name):
    guide = "".join(f"Rule {n}: keep module {n} tidy and tested.\n" for n in range(1000))
    root = repository(tmp_path, {name: guide, f"api/{name}": "Mind the API.\n"})
    assert "project_doc_max_bytes is 98304" in sync(root, "--harness", "claude,codex")
    assert holders(root, "Rule 999:") == [name]
    assert times(root, "codex", "Rule 999:") == 1
    assert faults(root, ("--harness", "claude,codex")) == []


@pytest.mark.parametrize(("cap", "is_raised"), [(98304, True), (35000, False)])
def test_sync_raises_its_own_cap_again_and_names_the_cut_of_a_users(tmp_path, cap, is_raised):
    guide = "".join(f"Rule {n}: keep module {n} tidy and tested.\n" for n in range(3000))
    files = {"AGENTS.md": guide, ".codex/config.toml": f"project_doc_max_bytes = {cap}\n"}
    root = repository(tmp_path, files)
    said = sync(root, "--harness", "codex")
    assert times(root, "codex", "Rule 2999:") == is_raised
    assert ("Lost in translation" not in said) == is_raised
