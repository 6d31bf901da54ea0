"""One edit is one finding, and `--fix` mends exactly the findings that are marked."""

import json

import pytest
import recorded
from helpers import cli, cli_json, git, project, repository, skill, snapshot, write

from whyload.checks.check import audit_of, check
from whyload.checks.fix import plan_fixes
from whyload.checks.rules import RULES
from whyload.engine.opening import open_workspace

PLACES = {"HOME": "/box/home", "USERPROFILE": "/box/home", "WHYLOAD_SYSTEM_ROOT": "/box/system"}
DIAGNOSES = sorted((recorded.CASES / "diagnoses").glob("*.json"))
COPILOT = {".github/copilot-instructions.md": "Review with care.\n"}
FLAT = ".claude/skills/a.md"
LONG = "".join(f"Rule {n}: keep module {n} tidy.\n" for n in range(200))


def grave(result):
    return [finding for finding in result.findings if finding.severity != "note"]


def hold_to_its_marks(workspace, named=()):
    """The plan is made afresh, as `--fix` makes it, and the project is checked again after it."""
    before = grave(check(audit_of(workspace, named)))
    fixes = plan_fixes(audit_of(workspace, named), workspace.with_ignored())
    after = audit_of(workspace.over(fixes.after.tree), named)
    origins = fixes.proof.plan.origins
    left = {
        (rule, origins.get(path, path))
        for finding in grave(check(after))
        for rule in (finding.rule, *finding.other_rules)
        for path in finding.paths
    }
    for finding in before:
        assert finding.fixable == ((finding.rule, finding.path) not in left), finding
        assert finding.fix not in fixes.skipped, finding
    assert bool(fixes.summaries) == any(finding.fixable for finding in before)


@pytest.mark.parametrize("others", [{}, COPILOT], ids=["alone", "beside copilot"])
@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_the_marks_hold_on_each_rules_example(rule, others):
    hold_to_its_marks(project(others | dict(rule.failing), personal=False)._workspace)


def test_the_marks_hold_on_the_diagnoses():
    for case in (case for case in map(recorded.read_case, DIAGNOSES) if case["ask"]["fault"]):
        folder, tree = f"/box/{case.get('cwd', 'repo')}", recorded.in_memory(case)
        hold_to_its_marks(open_workspace(folder, variables=PLACES, tree=tree), [case["harness"]])


def test_an_import_is_put_where_no_other_harness_gets_it_twice(tmp_path):
    folders = ["", *(f"pkg{n}/" for n in range(8))]
    files = COPILOT | {f"{at}AGENTS.md": f"Mind {at or 'all'}.\n" for at in folders}
    root = repository(tmp_path, files | {"CLAUDE.md": "Be brief.\n"})
    said = cli(root, "check").stdout
    assert said.startswith("AGENTS.md: warning [shadowed] (fixable)\n")
    assert "; 1 fixable with --fix" in said
    report = cli_json(root, "check", "--fix", "--strict")
    assert (len(report["repairs"]), report["skipped"]) == (9, [])
    assert not [finding for finding in report["findings"] if finding["severity"] != "note"]
    assert snapshot(root)["pkg3/.claude/rules/shared-instructions.md"] == b"@../../AGENTS.md\n"


@pytest.mark.parametrize(
    "files",
    [
        {FLAT: skill("a", body="See [it](gone.md).\n")},
        {".github/skills/a/SKILL.md": skill("a", "Tidy: tables", "See [it](gone.md).\n")},
        {"AGENTS.md": "Thank the author as @handle, always.\n", ".gemini/settings.json": "{}"},
    ],
)
def test_a_fault_that_was_only_hidden_does_not_stop_a_repair(files):
    (finding,) = [f for f in grave(project(files).check()) if f.rule != "skill-reference"]
    assert finding.fixable


def test_a_repair_that_fix_refuses_is_not_printed_as_a_fix_and_git_is_asked_again(tmp_path):
    root = repository(tmp_path, {FLAT: skill("a"), "ci.yml": "run: bot\n"}, commit=True)
    assert [finding["fixable"] for finding in cli_json(root, "check")["findings"]] == [True]
    write(root, {"ci.yml": f"run: bot {FLAT}\n"})
    (finding,) = cli_json(root, "check")["findings"]
    assert (finding["fixable"], finding["fix_traced"]) == (False, False)
    assert f"`--fix` leaves that to you, as ci.yml:1 names {FLAT}" in finding["fix"]


def test_a_dear_repair_is_marked_apart_and_a_commit_can_change_that(tmp_path):
    def marks():
        findings = cli_json(root, "check", "--select=shadowed")["findings"]
        return [(finding["fixable"], finding["fixable_unsafely"]) for finding in findings]

    lines = LONG.splitlines(keepends=True)
    root = repository(tmp_path, {"CLAUDE.md": "Hi.\n", "AGENTS.md": "".join(lines[:35])}, True)
    write(root, {"CLAUDE.md": "Hi. " * 150})
    assert marks() == [(False, True)]
    assert "(fixable with --unsafe-fixes)" in cli(root, "check").stdout
    git(root, "commit", "-qam", "grow")
    assert marks() == [(True, False)]


def test_a_finding_is_split_where_only_some_of_its_files_are_mended():
    files = {f".claude/skills/{name}.md": skill(name, body=f"Do {name}.\n") for name in "abc"}
    found = grave(project(files | {"ci.yml": f"run: bot {FLAT}\n"}).check())
    assert [(len(finding.paths), finding.fixable) for finding in found] == [(1, False), (2, True)]


def test_a_tools_boilerplate_in_many_folders_is_one_finding():
    text = "# Activity\n\nA tool writes this section, so edit only what lies outside of it.\n"
    files = {"CLAUDE.md": f"Be brief.\n\n{text}"} | {f"p{n}/CLAUDE.md": text for n in range(30)}
    (finding,) = grave(project(files).check())
    assert len(finding.paths) == 30
    assert "The same goes for 29 more files, among them p1/CLAUDE.md, " in finding.message


def test_one_habit_in_a_folder_is_one_finding_and_a_few_slips_stay_apart():
    def commands(count):
        text = "---\ndescription: Go\nagent: ours:{}\n---\nDo it.\n"
        return {f".opencode/commands/c{n}.md": text.format(n) for n in range(count)}

    assert [len(f.paths) for f in grave(project(commands(9)).check())] == [9]
    assert [len(f.paths) for f in grave(project(commands(3)).check())] == [1, 1, 1]


def test_one_edit_is_one_finding_across_rules():
    files = {"agents.md": "Use tabs.\n", ".codex/config.toml": "", "opencode.json": "{}"}
    assert len(grave(project(files).check())) == 1
    files = {"CLAUDE.md": "@docs/a.md\n", "Docs/a.md": "Use tabs.\n"}
    (finding,) = grave(project(files, platform="macos").check())
    assert finding.rule == "broken-import"


def test_files_that_are_unread_for_different_reasons_stay_apart():
    files = {".codex/AGENTS.md": "One.\n", ".github/prompts/a.prompt.md": "Two.\n"}
    files |= {".claude/notes.instructions.md": "Three.\n", "opencode.json": "{}"}
    found = project(files).check(harnesses=["codex", "opencode"], select="never-read").findings
    assert [len(finding.paths) for finding in found] == [1, 1, 1]


GUIDE = "".join(f"Step {n} of the release is the duty of team {n}.\n" for n in range(30))


@pytest.mark.parametrize(
    ("claude", "agents", "severity"),
    [
        (GUIDE, LONG, "note"),
        ("Be brief.\n", "# Instructions for Codex\nUse the sandbox.\n", "note"),
        ("Be brief.\n", "# For Claude and Codex\nUse tabs.\n", "warning"),
        ("Be brief.\n", LONG, "warning"),
        (GUIDE, GUIDE + LONG, "warning"),  # a copy that has fallen behind
    ],
)
def test_two_root_files_may_differ_on_purpose(claude, agents, severity):
    findings = project({"CLAUDE.md": claude, "AGENTS.md": agents}).check(select="shadowed").findings
    assert [finding.severity for finding in findings] == [severity]


def test_each_missing_thing_on_one_line_is_named():
    servers = {name: {"command": "node", "args": [f"{name}.js"]} for name in "ab"}
    files = {
        "CLAUDE.md": "See @one.md and @two.md now.\nRead [this](c.md) and [that](d.md).\n",
        ".mcp.json": json.dumps({"mcpServers": servers}),
    }
    imports, *others = (finding.message for finding in grave(project(files).check()))
    assert imports == (
        "claude: @one.md in CLAUDE.md names no file; @two.md in CLAUDE.md names no file"
    )
    for name, message in zip(("a.js", "b.js", "c.md", "d.md"), others, strict=True):
        assert name in message


def test_an_agent_is_made_to_start_though_that_uncovers_its_other_faults(tmp_path):
    files = {"AGENTS.md": "Use tabs.\n", ".gemini/settings.json": "\ufeff{}\n"}
    root = repository(tmp_path, files)
    assert cli(root, "check", "--fix").exit_code == 0
    assert (root / ".gemini/settings.json").read_bytes() == b"{}\n"


def test_no_import_is_advised_for_a_path_with_a_space():
    files = {"CLAUDE.md": "See [the notes](our%20notes.md).\n", "our notes.md": "Use tabs.\n"}
    (finding,) = grave(project(files).check())
    assert "move the text of our notes.md into this file" in finding.fix


def test_a_cut_is_blamed_on_the_repair_that_fills_the_cap(tmp_path):
    longer = "docs/a-much-longer-name-for-the-guide.md"
    root_text, nested = "See `docs/guide.md`.\n", "Mind the package.\nKeep it small.\n"
    files = {
        "AGENTS.md": root_text,
        "CLAUDE.md": "@AGENTS.md\n",
        "pkg/AGENTS.md": nested,
        "docs/guide.md": "Use tabs.\n",
        ".codex/config.toml": f"project_doc_max_bytes = {len(root_text + nested) + 2}\n",
    }
    root = repository(tmp_path, files, commit=True)
    git(root, "mv", "docs/guide.md", longer)
    findings = cli_json(root, "check")["findings"]
    marks = {one["rule"]: one["fixable"] for one in findings if one["severity"] != "note"}
    assert marks == {"shadowed": True, "stale-reference": False}
