"""Each fix that `why` or `check` prints makes its file load, or is worded as a suggestion."""

import json
import os
from unittest import mock

import pytest
import random_trees
import recorded

from whyload import Project, Scenario, Status, Step, StepKind
from whyload.checks import advising, exports
from whyload.checks.repairs import subject_of
from whyload.checks.sarif import as_sarif
from whyload.model import Kind
from whyload.repair.offers import Offers
from whyload.tree import MemoryTree

DIAGNOSES = sorted((recorded.CASES / "diagnoses").glob("*.json"))
SEEDS = range(3)
PLACES = {"HOME": "/box/home", "USERPROFILE": "/box/home", "WHYLOAD_SYSTEM_ROOT": "/box/system"}
SKILL = "---\nname: tidy\ndescription: Tidies tables.\n---\nSort the rows.\n"
RULE = '---\npaths: "src/*.ts"\n---\nUse tabs.\n'


@pytest.fixture
def offered(monkeypatch):
    """Collect each offer that is made, with what it was made for."""
    made, offer = [], Offers.offer

    def noted(self, advice, subject):
        made.append((subject, offer(self, advice, subject)))
        return made[-1][1]

    monkeypatch.setattr(Offers, "offer", noted)
    return made


def opened(case, repair=None):
    """Lay the case out afresh, and not as an overlay, with the repair made."""
    files = recorded.files_of(case, recorded.BOX) | (repair.changes if repair else {})
    kept = {path: content for path, content in files.items() if content is not None}
    tree = MemoryTree(kept, recorded.folders_of(case, recorded.BOX))
    variables = {k: v.replace("{box}", recorded.BOX) for k, v in case.get("env", {}).items()}
    folder = (repair and repair.launch) or f"/box/{case.get('cwd', 'repo')}"
    return Project(folder, tree=tree, variables=PLACES | variables)


def hold_to_its_word(case, said, subject, offer):
    """`said` is a verdict or a finding."""
    assert said.fix_traced == (not said.fix.startswith("suggestion: "))
    if not (repair := offer.repair):
        assert not said.fix_traced
        assert not said.fix_files
        return
    project, tree = opened(case), subject.tree
    named = [*repair.changes, *filter(None, [subject.is_for_one_scenario and repair.read])]
    assert set(said.fix_files) == set(repair.changes)
    for path in named if "bundled" not in said.fix else ():
        aliases = [path, *(p for p in (subject.path, *subject.blamed) if tree.resolve(p) == path)]
        assert any(project.display(alias) in said.fix for alias in aliases)
    steps = (*subject.scenario.steps, *(Step(StepKind.READ, f) for f in [repair.read] if f))
    scenario = Scenario(prompt=subject.scenario.prompt, steps=steps)
    after = opened(case, repair)
    (verdict,) = after.why(
        repair.new_path(subject.path), scenario, harnesses=[case["harness"]]
    ).verdicts
    is_command = verdict.status is Status.MANUAL and subject.candidate.kind is Kind.PROMPT
    assert is_command or verdict.status in (Status.LOADED, Status.ELIGIBLE), said.fix
    # No text that the harness had is lost, as a whole survey of both trees tells.
    had = project.trace(case["harness"], subject.scenario, survey=True).decisions
    has = after.trace(case["harness"], scenario, survey=True).decisions
    # A launch in a package is not held to what work in the others would have brought.
    had = [d for d in had if d.status is not Status.SILENT or not repair.launch]
    assert {repair.new_path(d.path) for d in had if d.tier} <= {d.path for d in has if d.tier}


def ask_why(case, target, offered):
    offered.clear()
    scenario = recorded.scenario(case)
    (verdict,) = opened(case).why(target, scenario, harnesses=[case["harness"]]).verdicts
    if verdict.fix:
        hold_to_its_word(case, verdict, *offered[0])
    return verdict


def ask_check(case):
    made, given = [], advising.Advice.given

    def noted(self, finding, group):
        made.append((subject_of(self._audit, group[0]), self.offer_for(group)))
        return given(self, finding, group)

    with mock.patch.object(advising.Advice, "given", noted):
        findings = opened(case).check(harnesses=[case["harness"]]).findings
    for finding, (subject, offer) in zip(findings, made, strict=True):
        # What `--fix` mends may take several repairs, and is held to its mark in test_marks.
        if finding.fix and not (finding.fixable or finding.fixable_unsafely):
            hold_to_its_word(case, finding, subject, offer)
    return [finding for finding in findings if finding.fix]


@pytest.mark.parametrize("file", DIAGNOSES, ids=lambda file: file.stem)
def test_each_fix_of_a_diagnosis_works_or_is_a_suggestion(file, offered):
    case = recorded.read_case(file)
    ask_why(case, f"/box/{case['ask']['target']}", offered)
    ask_check(case)


@pytest.mark.parametrize("harness", random_trees.HARNESSES)
def test_each_fix_in_a_random_tree_works_or_is_a_suggestion(harness, offered):
    said = []
    for seed in SEEDS:
        case = random_trees.random_case(harness, seed) | {"steps": [], "prompt": ""}
        decisions = opened(case).trace(harness, survey=True).decisions
        one_of_a_sort = {(d.code, d.kind): d.path for d in decisions if d.fix}
        said += [ask_why(case, path, offered) for path in one_of_a_sort.values()]
        said += ask_check(case)
    assert any(one.fix_traced for one in said)


def case_of(harness, files, **more):
    return {"harness": harness, "files": {f"repo/{p}": text for p, text in files.items()}, **more}


@pytest.mark.parametrize(
    ("harness", "files", "fix"),
    [
        (
            "copilot",
            {".github/copilot/copilot-instructions.md": "Be brief.\n"},
            "move .github/copilot/copilot-instructions.md to .github/copilot-instructions.md",
        ),
        (
            "codex",
            {".claude/skills/tidy/SKILL.md": SKILL},
            "make .agents/skills/tidy a symlink to ../../.claude/skills/tidy",
        ),
        ("codex", {"CLAUDE.md": "Be brief.\n"}, "make AGENTS.md a symlink to CLAUDE.md"),
        (
            "claude",
            {"docs/a.md": "Be brief.\n", "CLAUDE.md": "Hi.\r\n"},
            "add the line @docs/a.md to CLAUDE.md",
        ),
        (
            "opencode",
            {"docs/a.md": "Be brief.\n"},
            'add "docs/a.md" to `instructions` in opencode.json',
        ),
        (
            "claude",
            {".claude/rule/a.md": RULE, "src/a.ts": ""},
            "move .claude/rule/a.md to .claude/rules/a.md, and have the agent read src/a.ts",
        ),
        (
            "gemini",
            {".gemini/skills/tidy/SKILL.md": "# Tidy tables\n\nSort the rows.\n"},
            "start .gemini/skills/tidy/SKILL.md with frontmatter that has `name: tidy` and "
            '`description: "Tidy tables"`',
        ),
        (
            "claude",
            {
                "CLAUDE.md": "Be brief.\n",
                ".claude/settings.json": '{"claudeMdExcludes": ["**/x.md", "**/CLAUDE.md"]}',
            },
            'remove "**/CLAUDE.md" from `claudeMdExcludes` in .claude/settings.json',
        ),
        (
            "gemini",
            {
                ".gemini/skills/tidy/SKILL.md": SKILL,
                ".gemini/settings.json": '{"skills": {"enabled": false}}',
            },
            "set `skills.enabled` to true in .gemini/settings.json",
        ),
        (
            "claude",
            {".claude/settings.json": '{"model": "a,]",}'},
            "remove each comma before a } or ] in .claude/settings.json",
        ),
    ],
)
def test_the_common_kinds_are_traced(harness, files, fix, offered):
    assert ask_why(case_of(harness, files), f"/box/repo/{next(iter(files))}", offered).fix == fix


@pytest.mark.parametrize(("harness", "key"), [("claude", "paths"), ("copilot", "applyTo")])
def test_the_file_to_read_is_one_of_the_projects(harness, key, offered):
    rule = {"claude": ".claude/rules/a.md", "copilot": ".github/instructions/a.instructions.md"}
    files = {rule[harness]: f'---\n{key}: "**/*.ts"\n---\nUse tabs.\n', "deep/down/b.ts": ""}
    case = case_of(harness, files)
    case["files"]["a.ts"] = ""
    verdict = ask_why(case, f"/box/repo/{rule[harness]}", offered)
    assert verdict.fix == "have the agent read deep/down/b.ts"


@pytest.mark.parametrize(
    ("command", "script", "fix"),
    [
        ("bash a.sh", "if true; then\r\necho Test.\r\nfi\r\n", "save a.sh with LF line ends"),
        ("./a.sh", "#!/bin/sh\necho Test.\n", "run chmod +x on a.sh"),
        (
            "./a.sh",
            "#!/bin/sh\r\necho Test.\r\n",
            "save a.sh with LF line ends and run chmod +x on a.sh",
        ),
    ],
)
@pytest.mark.skipif(os.name != "posix", reason="Windows has no permission to run")
def test_a_hooks_script_is_mended(command, script, fix, offered):
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}
    files = {".claude/settings.json": json.dumps({"hooks": hooks}), "a.sh": script}
    case = case_of("claude", files)
    assert ask_why(case, "/box/repo/.claude/settings.json", offered).fix == fix
    assert [finding.fix for finding in ask_check(case)] == [fix]


def test_a_misspelt_key_is_renamed(offered):
    case = case_of("claude", {".claude/rules/a.md": RULE.replace("paths", "Paths"), "src/a.ts": ""})
    (finding,) = ask_check(case)
    assert finding.fix.startswith("change `Paths` to `paths` at .claude/rules/a.md:2")


@pytest.mark.parametrize(
    ("harness", "files", "more"),
    [
        # A CLAUDE.md at the root would hide the nested AGENTS.md.
        ("claude", {"docs/a.md": "Be brief.\n", "pkg/AGENTS.md": "Run go vet.\n"}, {}),
        # A launch in go/ would no longer get web/AGENTS.md.
        ("codex", {"go/AGENTS.md": "Vet.\n", "web/AGENTS.md": "Lint.\n"}, {"cwd": "repo/web"}),
        # Once moved, it would still be refused.
        ("codex", {".agent/skills/tidy/SKILL.md": "---\nname: [\n---\nSort.\n"}, {}),
    ],
)
def test_an_edit_that_fails_or_costs_another_text_is_not_offered(harness, files, more, offered):
    verdict = ask_why(case_of(harness, files, **more), f"/box/repo/{next(iter(files))}", offered)
    assert verdict.fix.startswith("suggestion: ")


def test_a_fix_for_a_sentence_has_to_bring_that_sentence():
    project = opened(case_of("claude", {"Claude.md": "Be brief.\n\n<!-- Never use tabs. -->\n"}))
    (kept,), (stripped,) = (
        project.why(text, harnesses=["claude"]).verdicts for text in ("Be brief", "Never use tabs")
    )
    assert (kept.fix_traced, stripped.fix_traced) == (True, False)


def test_check_stops_tracing_at_its_allowance(monkeypatch):
    case = case_of("codex", {f".agents/skills/s{n}/SKILL.md": f"\ufeff{SKILL}" for n in range(2)})
    monkeypatch.setattr(advising, "MOST_FILES_FOR_MARKS", 0)
    monkeypatch.setattr(advising, "FILES_FOR_TRIALS", 15)
    assert [(f.fix_traced, f.fixable) for f in ask_check(case)] == [(True, None), (False, None)]


def test_every_format_tells_a_fix_from_a_suggestion():
    files = {".agents/skills/a/SKILL.md": f"\ufeff{SKILL}", ".agents/skills/b/SKILL.md": "---\n"}
    project = opened(case_of("codex", files))
    result, env = project.check(harnesses=["codex"]), project.trace("codex").environment
    traced, untried = exports.as_json(env, result)["findings"]
    assert (traced["fix_traced"], traced["fix_files"]) == (True, [".agents/skills/a/SKILL.md"])
    assert (untried["fix_traced"], untried["fix_files"]) == (False, [])
    tree = MemoryTree({})
    sarif = map(json.dumps, as_sarif(tree, env, result, "1")["runs"][0]["results"])
    for first, second in (sarif, exports.as_annotations(tree, env, list(result.findings))):
        assert ". Fix: remove the byte order mark" in first
        assert ". Suggestion: " in second
