from pathlib import Path

import pytest
from helpers import example_files, project, skill, steps

from whyload import Link, WhyloadError


def verdict(files, target, harness, scenario=None, **options):
    return project(files, **options).why(target, scenario, harnesses=[harness]).verdicts[0]


def blamed(verdict):
    return [(cause.path.removeprefix("/repo/"), cause.line) for cause in verdict.causes]


def test_the_example_shows_its_classic_failures():
    files, touch = example_files(), steps("read:services/billing/api/invoices.py")
    assert verdict(files, "handlers return Problem", "gemini").phase == "materialize"
    assert verdict(files, "handlers return Problem", "claude").status == "loaded"
    missed = verdict(files, "services/billing/AGENTS.md", "codex", touch)
    assert (missed.status, missed.phase) == ("silent", "activate")
    leak = verdict(
        files, "vendor/leftpay/AGENTS.md", "copilot", steps("read:vendor/leftpay/client.py")
    )
    assert leak.status == "loaded"
    crowded = verdict(files, "db-migrations", "claude", touch)
    assert crowded.status == "eligible"
    assert crowded.crowding[0].path == "/repo/.claude/rules/python.md"
    assert crowded.crowding[0].tokens > 6000


def test_a_sentence_past_a_cut_is_silent_and_one_before_it_is_loaded():
    files = {"AGENTS.md": "Use tabs always.\n" + "x" * 33_000 + "\nRun the tests first.\n"}
    assert verdict(files, "AGENTS.md", "codex").status == "partial"
    assert verdict(files, "Use tabs always", "codex").status == "loaded"
    lost = verdict(files, "Run the tests first", "codex")
    assert (lost.status, lost.code) == ("silent", "cut")


def test_a_sentence_in_a_comment_reaches_only_harnesses_that_keep_comments():
    files = {"AGENTS.md": "Use tabs.\n\n<!-- Never push to main. -->\n"}
    stripped = verdict(files, "Never push to main", "claude")
    assert (stripped.status, blamed(stripped)) == ("silent", [("AGENTS.md", 3)])
    assert verdict(files, "Never push to main", "codex").status == "loaded"


@pytest.mark.parametrize(
    "saved", ["Keep the **café** list\nsorted.\n", "\ufeffKeep the cafe\u0301 list\r\nsorted.\r\n"]
)
def test_a_quotation_is_found_however_it_is_wrapped_or_saved(saved):
    assert verdict({"AGENTS.md": saved}, "keep the café list sorted", "codex").status == "loaded"


def test_a_typo_gets_the_near_name():
    with pytest.raises(WhyloadError) as raised:
        project({".claude/skills/db-migrations/SKILL.md": skill("db-migrations")}).why(
            "db-migration"
        )
    assert "db-migrations" in raised.value.hint


def test_a_misplaced_skill_is_told_where_to_go():
    found = verdict({".claude/skills/tidy.md": skill("tidy")}, "tidy", "claude")
    assert (found.status, found.phase) == ("silent", "materialize")
    assert ".claude/skills/tidy/SKILL.md" in found.fix


def test_a_linked_document_is_not_loaded_and_the_link_is_blamed():
    files = {"CLAUDE.md": "Intro.\nSee [style](docs/style.md).\n", "docs/style.md": "Use tabs.\n"}
    found = verdict(files, "docs/style.md", "claude")
    assert (found.status, blamed(found)) == ("silent", [("CLAUDE.md", 2)])
    assert "@docs/style.md" in found.fix


def test_a_file_that_arrives_through_a_symlink_is_loaded():
    files = {"AGENTS.md": "Use tabs.\n", "GEMINI.md": Link("AGENTS.md")}
    assert verdict(files, "AGENTS.md", "gemini").status == "loaded"


def test_a_bundled_file_is_eligible_until_it_is_read():
    path = ".claude/skills/tidy/references/a.md"
    files = {".claude/skills/tidy/SKILL.md": skill("tidy"), path: "Detail.\n"}
    assert verdict(files, path, "claude").status == "eligible"
    assert verdict(files, path, "claude", steps(f"read:{path}")).status == "loaded"
    assert verdict(files, path, "codex").status == "silent"


def test_personal_files_can_be_left_out():
    files = {
        ".claude/skills/tidy/SKILL.md": skill("tidy"),
        "~/.claude/skills/tidy/SKILL.md": skill("tidy"),
    }
    target = ".claude/skills/tidy/SKILL.md"
    assert blamed(verdict(files, target, "claude"))[0][0] == "/home/.claude/skills/tidy/SKILL.md"
    assert verdict(files, target, "claude", personal=False).status == "eligible"


def test_a_file_in_another_format_is_not_to_be_linked():
    files = {".vscode/mcp.json": '{"servers": {"a": {"command": "a"}}}'}
    assert verdict(files, ".vscode/mcp.json", "claude").fix.startswith("suggestion: rewrite it")


@pytest.mark.parametrize(
    ("path", "harness", "fix"),
    [
        (".cursor/rules/a.mdc", "claude", ".claude/rules/a.md, with its scope under `paths`"),
        (".cursor/rules/a.md", "claude", ".claude/rules/a.md, with its scope under `paths`"),
        (".claude/rules/a.md", "cursor", ".cursor/rules/a.mdc, with its scope under `globs`"),
        (".github/agents/a.agent.md", "claude", ".claude/agents/a.md"),
    ],
)
def test_another_vendors_rule_or_agent_is_to_be_rewritten(path, harness, fix):
    assert (
        verdict({path: "Text.\n"}, path, harness).fix
        == f"suggestion: rewrite it in the format of {fix}"
    )


def test_a_rule_in_the_right_form_is_only_to_be_moved():
    fix = verdict({"kit/a.mdc": "Text.\n"}, "kit/a.mdc", "cursor").fix
    assert fix == "suggestion: move or link it to .cursor/rules/a.mdc"


def test_a_skill_is_to_be_linked_by_its_folder():
    files = {".claude/skills/tidy/SKILL.md": skill("tidy")}
    assert (
        verdict(files, "tidy", "codex").fix
        == "make .agents/skills/tidy a symlink to ../../.claude/skills/tidy"
    )


def test_a_misplaced_file_is_to_stay_in_its_package():
    files = {"docs/.cursor/rules.mdc": "Be brief.\n"}
    fix = verdict(files, "docs/.cursor/rules.mdc", "cursor").fix
    assert fix == "suggestion: move it to docs/.cursor/rules/rules.mdc"


def test_a_scoped_file_that_a_compaction_drops_for_good_says_so():
    files, work = {"a/CLAUDE.md": "Use tabs.\n", "a/x": ""}, steps("read:a/x")
    notes = [
        verdict(files, "a/CLAUDE.md", harness, work).notes for harness in ("claude", "copilot")
    ]
    assert [one[:1] for one in notes] == [
        (),
        ("a compaction drops it for the rest of the session",),
    ]


def test_a_rule_is_found_by_its_name_and_not_as_a_word_elsewhere():
    rule = ".github/instructions/doc-coding.instructions.md"
    files = {rule: "Wrap at 80.\n", "AGENTS.md": "See the doc-coding rule.\n"}
    assert verdict(files, "doc-coding", "copilot").path == f"/repo/{rule}"
    with pytest.raises(WhyloadError) as raised:
        verdict(files, "doc-codnig", "copilot")
    assert raised.value.hint == "did you mean doc-coding?"


def test_a_loaded_rule_does_not_hide_a_silent_skill_of_its_name():
    files = {".claude/rules/tidy.md": "Be neat.\n", ".cursor/skills/tidy/SKILL.md": skill("tidy")}
    assert verdict(files, "tidy", "claude").status == "silent"


def test_one_harness_needs_no_list():
    (only,) = project({"AGENTS.md": "Use tabs.\n"}).why("AGENTS.md", harnesses="codex").verdicts
    assert only.harness == "codex"


@pytest.mark.parametrize(
    ("harness", "source", "target", "advice"),
    [
        ("claude", "CLAUDE.md", "style.md", "add the line @style.md"),
        ("claude", "CLAUDE.md", "style.mdx", "move its text into CLAUDE.md"),
        ("copilot", "AGENTS.md", "style.md", "add the line @style.md"),
        ("copilot", "GEMINI.md", "style.md", "copilot-instructions.md with the line @../style.md"),
        ("copilot", ".claude/rules/a.md", "style.md", "move its text into .claude/rules/a.md"),
    ],
)
def test_an_import_is_advised_only_where_it_would_work(harness, source, target, advice):
    files = {source: f"Follow [the guide](/{target}).\n", target: "Use tabs.\n"}
    assert advice in verdict(files, target, harness).fix


@pytest.mark.parametrize(
    ("harness", "path", "advice"),
    [
        ("codex", ".github/prompts/ship.prompt.md", ".agents/skills/ship/SKILL.md"),
        ("codex", ".github/agents/critic.agent.md", ".codex/agents/critic.toml"),
        ("opencode", ".github/prompts/ship.prompt.md", "make .opencode/commands/ship.md a"),
        ("opencode", ".gemini/commands/ship.toml", "rewrite it as .opencode/commands/ship.md"),
        ("vscode@1.142", ".github/skills/team/tidy/SKILL.md", "skills/tidy/SKILL.md"),
        ("cursor", ".cursor/skills/tidy.md", ".cursor/skills/tidy/SKILL.md"),
    ],
)
def test_a_fix_names_the_path_to_use(harness, path, advice):
    assert advice in verdict({path: skill("tidy")}, path, harness).fix


def test_a_description_that_a_comment_ends_is_named_wherever_yaml_is_parsed():
    files = {".agents/skills/a/SKILL.md": skill("a", "Use for issue #12 and all others")}
    assert "takes #12 for a comment" in verdict(files, "issue #12 and all", "gemini").reason
    result = project(files).check(harnesses=["copilot", "gemini", "opencode", "cursor"])
    (finding,) = [finding for finding in result.findings if finding.rule == "frontmatter"]
    assert (finding.harnesses, finding.line) == (("copilot", "gemini", "opencode"), 3)


def test_a_sentence_in_utf_16_is_found_and_its_encoding_blamed():
    found = verdict({"AGENTS.md": "Use tabs always.\n".encode("utf-16")}, "Use tabs", "codex")
    assert (found.status, found.fix) == ("silent", "save AGENTS.md as UTF-8")


def test_a_verdict_on_one_entry_of_a_settings_file_names_the_entry():
    settings = '{"mcp": {"x": {"type": "local", "command": ["x"], "enabled": false}}}'
    found = verdict({"opencode.json": settings}, Path("opencode.json"), "opencode")
    assert "entry for the server x; the file's other settings apply" in found.notes[0]


@pytest.mark.parametrize("harness", ["claude", "codex"])
def test_a_link_that_leads_nowhere_is_named_as_such(harness):
    files = {"CLAUDE.md": "Be brief.\n", ".claude/skills": Link("../.agents/skills")}
    found = verdict(files, ".claude/skills", harness)
    assert (found.code, found.reason) == ("unreadable", "it is a symlink that dangles or loops")
