"""`show`, `why` and `diff` on a project in which sync has made copies, pointers and links."""

import needs
import pytest
from helpers import cli, cli_json, git, repository, skill, write
from syncing import edit, sync, times

SHORT, LONG = ".cursor/rules/tabs.mdc", ".cursor/rules/py.mdc"
FILES = {
    "AGENTS.md": "Run make test before every commit.\n",
    SHORT: "---\nalwaysApply: true\n---\nIndent with tabs.\n",
    LONG: "---\nglobs: **/*.py\nalwaysApply: false\n---\n"
    + "".join(f"Python rule {n} holds in every module.\n" for n in range(80)),
    "a.py": "",
}
AGENTS = ("--harness", "claude,codex,cursor")


@pytest.fixture
def synced(tmp_path):
    root = repository(tmp_path, FILES)
    sync(root, *AGENTS)
    return root


def verdicts(root, target, *options):
    found = cli_json(root, "why", target, *AGENTS, *options)["verdicts"]
    return {one["harness"]: one for one in found}


def unreached(root):
    screen = cli(root, "show", *AGENTS, columns=300).stdout
    return screen.partition("What each agent does not get\n")[2].partition("A file whose")[0]


def test_before_a_sync_why_suggests_one(tmp_path):
    root = repository(tmp_path, FILES)
    assert "`whyload sync --harness claude`" in verdicts(root, SHORT)["claude"]["fix"]
    assert "2 files in .cursor/rules/" in unreached(root)


def test_a_source_loads_through_its_copy(synced):
    for agent in ("claude", "codex"):
        verdict = verdicts(synced, SHORT)[agent]
        assert (verdict["status"], verdict["path"], verdict["fix"]) == ("loaded", SHORT, None)
        assert "generated copy" in verdict["reason"]
        assert 0 < verdict["always"] < 10


def test_a_scoped_copy_waits_for_its_file_and_a_pointer_loads_nothing(synced):
    assert verdicts(synced, LONG)["claude"]["code"] == "waiting"
    touched = verdicts(synced, LONG, "--file", "a.py")
    assert touched["claude"]["status"] == "loaded"
    assert [touched["codex"][key] for key in ("status", "code", "fix")] == [
        "silent",
        "link-only",
        None,
    ]


def test_a_sentence_that_the_copy_lacks_does_not_load(synced):
    edit(synced / SHORT, "tabs.\n", "tabs.\nWrap lines at ninety columns.\n")
    verdict = verdicts(synced, "Wrap lines at ninety columns.")["claude"]
    assert (verdict["status"], "lacks the sentence" in verdict["reason"]) == ("silent", True)
    assert "outdated copy" in verdicts(synced, SHORT)["claude"]["reason"]
    assert verdict["notes"][-1] == "suggestion: run `whyload sync`"


def test_nobody_is_advised_to_copy_a_copy(synced):
    verdict = verdicts(synced, ".claude/rules/py.md")["codex"]
    assert (verdict["fix"], verdict["notes"][-1].endswith(LONG)) == (None, True)


def test_the_first_screen_lists_only_what_is_still_missed(synced):
    assert unreached(synced).split() == f"codex only told to read: {LONG}".split()
    rows = {row["path"]: row for row in cli_json(synced, "show", *AGENTS)["files"]}
    assert [rows[LONG]["cells"][one]["stand_in"] for one in ("claude", "codex", "cursor")] == [
        "copy",
        "pointer",
        None,
    ]
    assert rows[".claude/rules/py.md"]["is_generated"]


def test_the_text_behind_an_unread_import_is_what_is_missed(tmp_path):
    files = {"CLAUDE.md": "@docs/style.md\n", "docs/style.md": "Indent with tabs.\n"}
    assert "codex    docs/style.md\n" in unreached(repository(tmp_path, files)) + "\n"


def test_a_skill_that_arrives_by_a_new_link_has_not_stopped_loading(tmp_path):
    needs.symlinks()
    root = repository(tmp_path, {".claude/skills/tidy/SKILL.md": skill("tidy")})
    git(root, "add", "-A")
    git(root, "commit", "-m", "Add a skill")
    sync(root, "--harness", "claude,codex,copilot")

    def verbs():
        found = cli_json(root, "diff", "HEAD", "--harness", "codex,copilot")["harnesses"]
        return {one["harness"]: [change["verb"] for change in one["changes"]] for one in found}

    assert verbs() == {"codex": ["starts"], "copilot": []}
    write(root, {".claude/skills/tidy/SKILL.md": skill("tidy", body="Sort every column twice.\n")})
    assert verbs()["copilot"] == ["size"]


def test_the_verdict_says_what_needs_a_launch_elsewhere_and_what_git_ignores(tmp_path):
    files = {"CLAUDE.md": "Be quick.\n", "web/CLAUDE.md": "Use pnpm.\n", ".gitignore": ".codex/\n"}
    files[".mcp.json"] = '{"mcpServers": {"docs": {"command": "docs-server"}}}'
    said = sync(repository(tmp_path, files), "--harness", "claude,codex")
    assert "codex gets 1 source only from a launch in a subfolder." in said
    assert "claude gets" not in said
    assert "`git add --force -- .codex/config.toml`" in said


def test_a_long_nested_file_is_not_put_into_every_request(tmp_path):
    files = {"AGENTS.md": "Be quick.\n", "api/AGENTS.md": "Use the queue.\n"}
    rules = "".join(f"Write one module for each route of group {n}.\n" for n in range(60))
    root = repository(tmp_path, files | {"api/.cursorrules": rules})
    sync(root, "--harness", "claude,codex,gemini")
    assert times(root, "codex", "one module for each route") == 0


def test_a_command_with_a_built_in_name_is_left_out_with_its_reason(tmp_path):
    root = repository(tmp_path, {".claude/commands/plan.md": "Plan the work in steps.\n"})
    agents = ("--harness", "claude,gemini")
    assert "since /plan is a built-in command" in sync(root, *agents)
    gemini = cli_json(root, "why", ".claude/commands/plan.md", *agents)["verdicts"][1]
    assert (gemini["status"], "whyload sync" in gemini["fix"]) == ("silent", False)


def test_sync_names_the_error_that_a_new_reader_brings(tmp_path):
    long = skill("big", body="Follow this step with care.\n" * 1600)
    root = repository(tmp_path, {"CLAUDE.md": "Be quick.\n", ".claude/skills/big/SKILL.md": long})
    said = sync(root, "--harness", "claude,codex")
    errors = [one for one in cli_json(root, "check")["findings"] if one["severity"] == "error"]
    assert [one["rule"] for one in errors] == ["cut"]
    assert f"will report 1 new error, in {errors[0]['path']}, for codex: " in said


def test_the_first_sentences_tell_of_what_only_some_agents_get(tmp_path):
    files = {"AGENTS.md": "Be quick.\n", "CLAUDE.md": "@AGENTS.md\n", ".codex/config.toml": ""}
    root = repository(tmp_path, files | {".claude/skills/tidy/SKILL.md": skill("tidy")})
    opening = "only some of your agents: codex does not get .claude/skills/tidy/SKILL.md."
    assert opening in cli(root, columns=300).stdout
    assert "new error" not in sync(root, "--harness", "claude,codex")
    assert "No file is misplaced" in cli(root, columns=300).stdout


@pytest.mark.parametrize("own", ["", "Answer in French."])
def test_a_setting_with_text_of_its_own_does_not_count_as_generated(tmp_path, own):
    config = f'developer_instructions = "{own}"\n' if own else ""
    root = repository(tmp_path, FILES | {".codex/config.toml": config})
    sync(root, *AGENTS)
    assert "Indent with tabs." in (root / ".codex/config.toml").read_text()
    rows = {row["path"]: row for row in cli_json(root, "show", *AGENTS)["files"]}
    assert rows[".codex/config.toml"]["is_generated"] == (not own)


def test_a_copy_in_a_settings_file_is_not_blamed_for_a_server_there(tmp_path):
    server = {".mcp.json": '{"mcpServers": {"docs": {"command": "docs-server"}}}'}
    root = repository(tmp_path, FILES | server)
    sync(root, *AGENTS)
    verdict = verdicts(root, SHORT)["codex"]
    assert "config.toml" in verdict["reason"]
    assert (verdict["notes"], [one["line"] for one in verdict["causes"]]) == ([], [None])


def test_sync_leaves_a_test_case_alone_and_names_no_agents_that_check_finds_itself(tmp_path):
    files = {"CLAUDE.md": "Use tabs.\n", "tests/cases/one/AGENTS.md": "Be odd.\n"}
    root = repository(tmp_path, files)
    assert "run `whyload check`, and commit" in sync(root, "--harness", "claude,codex")
    assert not (root / "tests/cases/one/CLAUDE.md").exists()


def test_a_rule_with_a_pointer_is_not_the_worst_gap(synced):
    said = cli(synced, "show", "--harness", "claude,codex", columns=300).stdout
    assert "No file is misplaced or cut off" in said.partition("\n")[0]


def test_files_in_several_folders_of_one_name_are_not_said_to_be_in_one(tmp_path):
    root = repository(tmp_path, FILES | {"docs/.cursor/rules/a.mdc": FILES[SHORT] + "Be kind.\n"})
    assert "3 files in 2 .cursor/rules/ folders" in unreached(root)
