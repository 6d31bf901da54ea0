import json
import os
from pathlib import Path

import jsonschema
import pytest
from helpers import cli, cli_json, example_files, git, project, repository, skill, write

from whyload import Link, WhyloadError
from whyload.checks.rules import RULES
from whyload.harnesses import built_in

SHADOWING = {"AGENTS.md": "Use tabs.\n", "CLAUDE.md": "Be brief.\n"}


def findings(files, rule=None, **options):
    return [f for f in project(files).check(**options).findings if rule in (None, f.rule)]


def passing_files(rule):
    return {
        name: data for name, data in {**rule.failing, **rule.passing}.items() if data is not None
    }


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_each_rule_fails_and_passes_its_examples(rule, tmp_path):
    def reported(name, files):
        before = passing_files(rule) if rule.needs_base else {}
        root = repository(tmp_path / name, before, commit=True)
        for path in before:
            (root / path).unlink()
        write(root, files)
        base = ["--base=HEAD"] if rule.needs_base else []
        return {finding["rule"] for finding in cli_json(root, "check", *base)["findings"]}

    assert rule.id in reported("failing", rule.failing)
    assert rule.id not in reported("passing", passing_files(rule))


def test_a_clean_repository_prints_one_line(tmp_path):
    files = {"AGENTS.md": "Use tabs.\n", "CLAUDE.md": "@AGENTS.md\n"}
    result = cli(repository(tmp_path, files), "check", "--strict")
    both = " and ".join(f"{name} {built_in(name).version}" for name in ("claude", "codex"))
    assert (result.exit_code, result.stdout) == (0, f"No faults in 2 files for {both}.\n")


def test_errors_fail_and_warnings_only_under_strict(tmp_path):
    warned = repository(tmp_path / "a", SHADOWING)
    assert [cli(warned, "check", *flag).exit_code for flag in ([], ["--strict"])] == [0, 1]
    assert (
        cli(repository(tmp_path / "b", {".claude/skills/a.md": skill("a")}), "check").exit_code == 1
    )


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("<!--\r\nUse tabs.\r\n-->\r\n", 1),
        ("\ufeff<!-- Use tabs. -->\n", 0),  # after a byte order mark, the comment is sent
        ("---\nnote: Use tabs.\n---\n", 1),
        ("\ufeff \r\n", 0),
        ("<!-- tool:start -->\n<!-- tool:end -->\n", 0),
        ("<!-- Ours. -->\n@AGENTS.md\n", 0),
    ],
)
@pytest.mark.parametrize("path", ["CLAUDE.md", "a/CLAUDE.md", ".claude/rules/a.md"])
def test_a_file_that_is_stripped_whole_is_reported_and_shadows_nothing(path, text, count):
    files = {path: text, "AGENTS.md": "Be brief.\n"}
    assert len(findings(files, "sends-nothing", harnesses=["claude"])) == count
    assert not count or not findings(files, "shadowed", harnesses=["claude"])


def test_each_part_inside_a_manifest_folder_is_one_finding():
    parts = ["agents/a.md", "commands/c.md", "hooks/hooks.json", "skills/a/SKILL.md"]
    others = ["plugin.json", "hooks/run.sh", "skills/a/notes.md", "skills/b/SKILL.md"]
    found = findings({f"p/.claude-plugin/{name}": "{}" for name in parts + others}, "plugin-layout")
    assert [f.path for f in found] == [f"/repo/p/.claude-plugin/{name}" for name in parts]
    assert (len(found[-1].paths), found[-1].fix) == (
        2,
        "suggestion: move p/.claude-plugin/skills/ to p/skills/",
    )


@pytest.mark.parametrize(
    ("plugin", "others"),
    [
        ("p", {"p/.claude-plugin/plugin.json": '{"skills": "./.claude-plugin/skills"}'}),
        (
            "p",
            {".claude-plugin/marketplace.json": '{"plugins": [{"source": "./p/.claude-plugin"}]}'},
        ),
        ("p", {"p/skills": Link(".claude-plugin/skills")}),
        ("p", {".claude/skills": Link("../p/.claude-plugin/skills")}),
        ("tests/fixtures/p", {}),
        ("node_modules/p", {}),
    ],
)
def test_a_skill_in_a_manifest_folder_may_be_reached_or_not_ours(plugin, others):
    files = {f"{plugin}/.claude-plugin/skills/a/SKILL.md": skill("a"), **others}
    assert not findings(files, "plugin-layout")


def test_one_cause_gives_one_finding():
    files = {"CLAUDE.local.md": "Mine.\n"} | {
        f"{p}AGENTS.md": f"In {p}.\n" for p in ("", "a/", "b/")
    }
    (finding,) = findings(files, "shadowed", harnesses=["claude"])
    assert len(finding.paths) == 3
    assert finding.causes[0].path == "/repo/CLAUDE.local.md"


def test_a_cut_names_the_headings_lost_and_the_launch_folder():
    files = {"AGENTS.md": "x" * 32_000 + "\n", "a/AGENTS.md": "y" * 800 + "\n# Testing\nRun all.\n"}
    (finding,) = findings(files, "cut")
    assert "launched in a/" in finding.message
    assert "Testing" in finding.message


@pytest.mark.parametrize("pointer", ["@rules.md", "Read [the rules](rules.md) first."])
def test_text_cannot_hide_from_a_budget(pointer):
    files = {
        "CLAUDE.md": f"{pointer}\n",
        "rules.md": "A line.\n" * 150,
        "whyload.toml": '[check]\npreset = "strict"\n',
    }
    assert any("rules.md 150" in finding.message for finding in findings(files, "budget"))


def test_the_worst_file_budget_names_the_file():
    files = {
        ".claude/rules/py.md": '---\npaths: "**/*.py"\n---\n' + "word " * 30,
        "db/CLAUDE.md": "other " * 30,
        **dict.fromkeys(["a.py", "db/b.sql", "db/c.py"], ""),
        "whyload.toml": '[[budget]]\nof = "worst-file"\nwords = 50\n',
    }
    (finding,) = findings(files, "budget")
    assert "work on db/c.py has 60 words" in finding.message


def test_an_exception_excuses_its_rule_at_its_path_only():
    files = {f".claude/skills/{name}/SKILL.md": skill(name, body="line\n" * 300) for name in "ab"}
    config = '[check]\npreset = "strict"\n[[exception]]\nrule = "budget"\npath = "**/a/**"\nreason = "Generated."\n'
    assert [f.path for f in findings(files | {"whyload.toml": config}, "budget")] == [
        "/repo/.claude/skills/b/SKILL.md"
    ]


def test_an_expectation_can_forbid():
    files = {
        "AGENTS.md": "Use tabs.\n",
        "whyload.toml": '[[expect]]\ntext = "Use tabs"\nnever-reaches = ["codex", "gemini"]\n',
    }
    (finding,) = findings(files, "expectation")
    assert (finding.harnesses, finding.line) == (("codex",), 1)


def expecting(files, *lines):
    return findings(files | {"whyload.toml": "\n".join(["[[expect]]", *lines])}, "expectation")


@pytest.mark.parametrize("subject", ['text = "Tag the release"', 'file = "{}"'])
@pytest.mark.parametrize(
    ("harness", "path"),
    [("vscode@1.142", ".github/prompts/ship.prompt.md"), ("claude", ".claude/commands/ship.md")],
)
def test_a_command_on_offer_reaches_by_text_as_by_file(harness, path, subject):
    files = {path: "---\ndescription: Ships\n---\nTag the release.\n"}
    assert not expecting(files, subject.format(path), f'reaches = ["{harness}"]')
    assert expecting(files, subject.format(path), 'reaches = ["codex"]')


def test_a_copy_in_a_command_does_not_hide_that_instructions_are_lost():
    files = SHADOWING | {".claude/commands/style.md": "Style.\n\nUse tabs.\n"}
    assert expecting(files, 'text = "Use tabs"', 'reaches = ["claude"]')


def test_text_in_a_skill_has_not_arrived_and_the_fix_says_what_to_expect():
    files = {".claude/skills/a/SKILL.md": skill("a", body="Use tabs.\n")}
    (finding,) = expecting(files, 'text = "Use tabs"', 'reaches = ["claude"]')
    assert finding.fix.endswith('expect file = ".claude/skills/a/SKILL.md"')


def test_a_rule_that_waits_for_a_mention_has_not_arrived():
    files = {".cursor/rules/a.mdc": "Use tabs.\n"}
    assert expecting(files, 'file = ".cursor/rules/a.mdc"', 'reaches = ["cursor"]')


@pytest.mark.parametrize(
    ("lines", "severities"),
    [
        (['text = "Use tabs"'], []),
        (['text = "The launch date"'], []),
        (['file = "docs/plan.md"', 'touching = "docs/plan.md"'], []),
        (['text = "Use tbas"'], ["warning"]),
        (['file = "AGENT.md"'], ["warning"]),
        (['text = "Use tabs"', 'touching = "dcos/plan.md"'], ["warning"]),
        (['text = "Use tabs"', 'launch = "dcos"'], ["error"]),
    ],
)
def test_a_typo_does_not_pass_for_something_that_never_arrives(lines, severities):
    files = {"AGENTS.md": "Use tabs.\n", "docs/plan.md": "The launch date is secret.\n"}
    found = expecting(files, *lines, 'never-reaches = ["gemini"]')
    assert [finding.severity for finding in found] == severities


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("Use tabs.\n", ["manual-rule"]),
        ("\n", []),
        ("\ufeff---\nalwaysApply: false\n---\nUse tabs.\n", []),
        ("\n---\nalwaysApply: true\n---\nUse tabs.\n", ["frontmatter"]),
    ],
)
def test_a_rule_without_frontmatter_is_one_finding(text, rules):
    assert [finding.rule for finding in findings({".cursor/rules/a.mdc": text})] == rules


def test_an_empty_folder_is_not_called_faultless(tmp_path):
    result = cli(tmp_path, "check")
    assert (result.exit_code, result.stdout[:22]) == (0, "Found no context files")


@pytest.mark.parametrize("command", [["diff"], ["diff", "a...b"], ["check", "--base=main"]])
def test_a_comparison_says_what_git_lacks(tmp_path, command):
    outside = cli(tmp_path, *command)
    unborn = cli(repository(tmp_path, {}), *command)
    assert (outside.exit_code, unborn.exit_code) == (2, 2)
    assert "is not in a git repository" in " ".join(outside.stderr.split())
    assert "has no commit" in " ".join(unborn.stderr.split())


@pytest.mark.parametrize(("count", "rest"), [(2, "line 6"), (9, "8 more lines of this file")])
def test_a_finding_tells_of_the_other_places_in_its_file(count, rest):
    body = "".join(f"See [it](gone{number}.md).\n" for number in range(count))
    (finding,) = findings({".claude/skills/a/SKILL.md": skill("a", body=body)}, "skill-reference")
    assert finding.message.endswith(f"The same goes for {rest}")


@pytest.mark.parametrize(("owner", "severity"), [("driver", "note"), ("this skill", "warning")])
def test_a_quoted_path_may_belong_to_a_skill_that_the_text_names(owner, severity):
    files = {
        ".claude/skills/a/SKILL.md": skill("a", body=f"Read `references/x.md` of {owner}.\n"),
        ".claude/skills/driver/SKILL.md": skill("driver"),
        ".claude/skills/driver/references/x.md": "",
    }
    assert [finding.severity for finding in findings(files, "skill-reference")] == [severity]


def test_the_harness_that_a_file_was_meant_for_explains_why_none_reads_it():
    harnesses = ["claude", "codex", "copilot"]
    (finding,) = findings({".codex/AGENTS.md": "Use tabs.\n"}, harnesses=harnesses)
    assert finding.harnesses == tuple(harnesses)
    assert finding.message.startswith("codex: ")
    assert finding.message.endswith("claude and copilot: it does not read that path either")
    assert "CLAUDE.md" not in finding.fix


def test_one_vendors_nested_file_is_not_missed_by_another():
    assert not findings({"web/CLAUDE.md": "Use tabs.\n"}, harnesses=["claude", "cursor"])


def test_a_nested_import_is_not_held_against_a_harness_that_never_gets_its_file():
    files = {"web/CLAUDE.md": "@AGENTS.md\n", "web/AGENTS.md": "Use tabs.\n"}
    assert not findings(files, "link-not-import", harnesses=["claude", "vscode@1.142"])
    files = {"CLAUDE.md": "@style.md\n", "style.md": "Use tabs.\n"}
    assert findings(files, "link-not-import", harnesses=["claude", "vscode@1.142"])


def test_root_instructions_that_are_a_link_are_missed_all_the_same():
    files = {"AGENTS.md": Link(".agents/AGENTS.md"), ".agents/AGENTS.md": "Use tabs.\n"}
    found = findings(files, "never-read", harnesses=["codex", "gemini"])
    assert [(f.path, f.harnesses) for f in found if f.severity == "warning"] == [
        ("/repo/AGENTS.md", ("gemini",))
    ]


@pytest.mark.parametrize("harness", ["codex", "gemini", "opencode"])
def test_one_foreign_key_in_many_skills_is_one_finding(harness):
    hidden = "disable-model-invocation: true\n"
    files = {f".agents/skills/{name}/SKILL.md": skill(name, extra=hidden) for name in "abc"}
    (finding,) = [f for f in findings(files, harnesses=[harness]) if f.severity == "warning"]
    assert len(finding.paths) == 3


def test_the_shadowed_entries_of_one_file_are_one_finding():
    files = {f".opencode/commands/{name}.md": f"Do {name} well.\n" for name in "abc"}
    commands = {name: {"template": f"Do {name}."} for name in "abc"}
    (finding,) = findings(files | {"opencode.json": json.dumps({"command": commands})}, "shadowed")
    assert finding.message.endswith("The same goes for 2 more cases")


def test_base_reports_new_faults_only(tmp_path):
    root = repository(tmp_path, {".claude/skills/old.md": skill("old")}, commit=True)
    assert cli(root, "check", "--base=HEAD").exit_code == 0
    write(root, {".claude/skills/new.md": skill("new", body="Other.\n")})
    assert [f["paths"] for f in cli_json(root, "check", "--base=HEAD")["findings"]] == [
        [".claude/skills/new.md"]
    ]


def test_growth_is_measured_from_the_fork_point_and_names_the_file(tmp_path):
    root = repository(tmp_path, {"CLAUDE.md": "@more.md\n", "more.md": "Short.\n"}, commit=True)
    git(root, "checkout", "-q", "-b", "work")
    write(root, {"more.md": "Longer text.\n" * 300})
    git(root, "commit", "-qam", "grow")
    (finding,) = cli_json(root, "check", "--base=main")["findings"]
    assert (finding["rule"], finding["path"]) == ("growth", "more.md")
    assert cli(root, "check", "--base=main", "--growth-allowance=2000").exit_code == 0


def test_annotations_keep_a_file_name_as_text(tmp_path):
    root = repository(tmp_path, {".claude/skills/a,b%0A.md": skill("a")})
    first = cli(root, "check", "--format=github").stdout.splitlines()[0]
    assert first.startswith(
        "::error file=.claude/skills/a%2Cb%250A.md,line=1,title=whyload%3A misplaced::"
    )


def sarif_of(tmp_path):
    root = repository(tmp_path, example_files() | {".claude/skills/a [é].md": skill("a")})
    return json.loads(cli(root, "check", "--format=sarif", "--notes").stdout)


def test_sarif_points_at_rules_and_files(tmp_path):
    (run,) = sarif_of(tmp_path)["runs"]
    rules = run["tool"]["driver"]["rules"]
    assert all(rules[result["ruleIndex"]]["id"] == result["ruleId"] for result in run["results"])
    uris = [
        r["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for r in run["results"]
    ]
    assert ".claude/skills/a%20%5B%C3%A9%5D.md" in uris


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="SARIF_SCHEMA names the schema file")
def test_sarif_is_valid_by_its_schema(tmp_path):
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text(encoding="utf-8-sig"))
    assert not list(
        jsonschema.validators.validator_for(schema)(schema).iter_errors(sarif_of(tmp_path))
    )


def test_a_renamed_file_keeps_its_old_faults_and_a_copy_does_not(tmp_path):
    rule = '---\npaths: "gone/**"\n---\nUse tabs.\n'
    root = repository(tmp_path, {".claude/rules/a.md": rule}, commit=True)
    write(root, {".claude/rules/b.md": rule})
    assert "dead-glob" in cli(root, "check", "--base=HEAD").stdout
    (root / ".claude/rules/a.md").unlink()
    assert cli_json(root, "check", "--base=HEAD")["findings"] == []


def test_a_bad_base_stops_the_repairs(tmp_path):
    root = repository(tmp_path, SHADOWING, commit=True)
    assert cli(root, "check", "--fix", "--base=nope").exit_code == 2
    assert (root / "CLAUDE.md").read_text() == SHADOWING["CLAUDE.md"]


def test_skills_copied_to_another_depth_are_one_finding():
    body = "Follow [the steps](../../docs/steps.md).\n"
    files = {f".claude/skills/{name}/SKILL.md": skill(name, body=body) for name in "ab"}
    (finding,) = findings(files | {"docs/steps.md": "Sort.\n"}, "skill-reference")
    assert (len(finding.paths), finding.fix) == (
        2,
        "suggestion: write it as ../../../docs/steps.md",
    )


def test_a_file_in_place_of_a_folder_is_told_to_its_own_vendor():
    files = {"CLAUDE.md": "Be brief.\n", ".cursor/rules.mdc": "---\nalwaysApply: true\n---\nHi.\n"}
    (finding,) = [f for f in findings(files) if f.path.endswith(".mdc")]
    assert (finding.rule, finding.harnesses) == ("misplaced", ("cursor",))


def test_a_long_skill_is_not_sent_to_advise():
    files = {".claude/skills/a/SKILL.md": skill("a", body="Sort.\n" * 300)}
    (finding,) = findings(files | {"whyload.toml": '[check]\npreset = "strict"\n'}, "budget")
    assert "advise" not in finding.fix


def test_a_file_that_only_a_launch_in_its_folder_would_drop_is_a_warning_that_says_so():
    (finding,) = findings({"AGENTS.md": "x" * 32_768, "a/AGENTS.md": "Mine.\n"}, "cut")
    assert (finding.severity, "launched in a/" in finding.message) == ("warning", True)


def test_a_product_feature_called_evals_is_no_fixture():
    files = dict.fromkeys(["src/evals/CLAUDE.md", "evals/case/CLAUDE.md"], "Text.\n")
    assert [row.aside for row in project(files).show().files] == ["fixture", None]


def test_a_path_given_as_an_example_is_no_broken_reference():
    body = "Example: `references/a.md` for schemas.\nRead `references/b.md` first.\n"
    (finding,) = findings({".claude/skills/s/SKILL.md": skill("s", body=body)}, "skill-reference")
    assert "references/b.md" in finding.message


def hooked(command, event="SessionStart"):
    hooks = {event: [{"hooks": [{"type": "command", "command": command}]}]}
    return {".claude/settings.json": json.dumps({"hooks": hooks})}


@pytest.mark.parametrize(
    ("command", "is_lost"),
    [
        ("cat AGENTS.md", False),
        ('test -f x && cat "$CLAUDE_PROJECT_DIR"/AGENTS.md 2>/dev/null || true', False),
        ("cat AGENTS.md | wc -l", True),
        ("cat AGENTS.md > copy.md", True),
        ("prettier --check AGENTS.md", True),
    ],
)
def test_a_file_that_a_hook_prints_is_not_lost(command, is_lost):
    assert bool(findings(SHADOWING | hooked(command), "shadowed", harnesses=["claude"])) == is_lost


@pytest.mark.parametrize(
    ("script", "is_dropped"),
    [
        ("console.log(JSON.stringify({ additionalContext: text }))\n", True),
        ("console.log(JSON.stringify({ hookSpecificOutput: { additionalContext } }))\n", True),
        ("print({ hookSpecificOutput: { hookEventName: event, additionalContext } })\n", False),
        ("emit({ additionalContext: text })\n", False),
    ],
)
def test_a_hook_script_must_wrap_its_context(script, is_dropped):
    files = {"start.js": script} | hooked("node ${CLAUDE_PROJECT_DIR}/start.js")
    assert bool(findings(files, "hook-unheard", harnesses=["claude"])) == is_dropped


def test_a_shadowed_copy_may_quote_its_description_differently():
    text = "---\nname: tidy\ndescription: {}\n---\nSort them.\n"
    files = {
        ".gemini/skills/tidy/SKILL.md": text.format('"Use when tidying tables."'),
        ".agents/skills/tidy/SKILL.md": text.format(">\n  Use when\n  tidying tables."),
    }
    assert not findings(files, "shadowed", harnesses=["gemini"])


def test_copies_that_race_must_agree_in_description():
    text = "---\nname: tidy\ndescription: Use when {} tables.\n---\nSort them.\n"
    files = {
        ".opencode/skills/tidy/SKILL.md": text.format("tidying"),
        ".claude/skills/tidy/SKILL.md": text.format("dropping"),
    }
    assert findings(files, "shadowed", harnesses=["opencode"])


def test_a_plugins_own_servers_need_no_launch_in_its_folder():
    files = {"CLAUDE.md": "Be brief.\n", "p/.mcp.json": '{"mcpServers": {"a": {"command": "a"}}}'}
    assert findings(files, "launch-folder")
    assert not findings(files | {"p/.claude-plugin/plugin.json": '{"name": "p"}'}, "launch-folder")


def test_a_scope_may_name_a_vendor_folder(tmp_path):
    rule = {".claude/rules/v.md": '---\npaths: "src/vendor/**"\n---\nOne, two, three.\n'}
    assert not findings(rule, "dead-glob")  # an install may bring it
    budget = {"whyload.toml": '[[budget]]\nof = "worst-file"\ntokens = 1\n'}
    files = rule | budget | {"src/vendor/models.py": ""}
    assert "src/vendor/models.py" in findings(files, "budget")[0].message
    assert ["src/vendor", [["models.py", 1]]] in cli_json(repository(tmp_path, files), "report")[
        "folders"
    ]
    assert not findings(files | {".gitignore": "vendor/\n"}, "budget")


def test_a_budget_holds_for_a_harness_that_left_no_sign():
    budget = '[[budget]]\nof = "always"\ntokens = 1\nharnesses = ["opencode"]\n'
    (finding,) = findings({"CLAUDE.md": "Use tabs always.\n", "whyload.toml": budget}, "budget")
    assert finding.harnesses == ("opencode",)


@pytest.mark.parametrize(
    "path", ["./.claude/rules/a.md", ".claude/rules", ".claude/", ".claude\\\\rules"]
)
def test_an_exception_takes_a_path_as_people_write_it(path):
    exception = f'[[exception]]\nrule = "dead-glob"\npath = "{path}"\nreason = "Soon."\n'
    files = {".claude/rules/a.md": '---\npaths: "*.go"\n---\nVet.\n', "whyload.toml": exception}
    assert project(files).check().excepted == 1


def test_a_configuration_in_other_letter_case_is_not_passed_over():
    with pytest.raises(WhyloadError, match="letter case"):
        findings({"AGENTS.md": "Hi.\n", "Whyload.toml": ""})


def test_latin_1_is_named_with_its_line():
    (finding,) = findings(
        {"AGENTS.md": "Bien.\nToujours écrire.\n".encode("latin-1")}, "unreadable"
    )
    assert (finding.severity, finding.line, finding.fix) == (
        "warning",
        2,
        "suggestion: save it as UTF-8",
    )


def test_a_cut_is_placed_where_it_falls():
    files = {"AGENTS.md": "# A\nline two\nline three\nfour\n# B\n"}
    (finding,) = findings(files | {".codex/config.toml": "project_doc_max_bytes = 18\n"}, "cut")
    assert finding.line == 3


def test_text_that_a_command_beside_it_prints_is_not_misplaced(tmp_path):
    command = 'prompt = "Review this. !{cat .gemini/commands/rules.md}"\n'
    texts = {
        f".gemini/commands/{name}.md": f"Mind the {name}.\n" for name in ("rules", "old-rules")
    }
    root = repository(tmp_path, {".gemini/commands/review.toml": command, **texts})
    findings = cli_json(root, "check")["findings"]
    [misplaced] = [one for one in findings if one["rule"] == "misplaced"]
    assert misplaced["path"].endswith("old-rules.md") and "/rules.md" not in str(misplaced)


@pytest.mark.parametrize(
    ("line", "is_counted"),
    [
        ("Read docs/guide.md first.", True),
        ("Read docs/guide.md (mandatory).", True),
        ("Be careful (always read docs/guide.md).", True),
        ("Changes must be documented (read docs/guide.md).", False),
    ],
)
def test_growth_says_why_it_counts_required_reading(tmp_path, line, is_counted):
    files = {"AGENTS.md": "Use tabs.\n", "docs/guide.md": "Write short sentences.\n" * 300}
    root = write(repository(tmp_path, files, commit=True), {"AGENTS.md": f"{line}\n"})
    findings = cli_json(root, "check", "--base", "HEAD", "--harness", "codex")["findings"]
    said = [one["message"] for one in findings if one["rule"] == "growth"]
    assert ["tells the model to read" in one for one in said] == [True] * is_counted


def test_the_limit_that_a_cut_advises_is_enough_for_every_folder(tmp_path):
    sizes = {"": 3000, "a/": 400, "b/": 900}
    root = repository(tmp_path, {f"{at}AGENTS.md": "Use tabs.\n" * n for at, n in sizes.items()})
    findings = cli_json(root, "check", "--harness", "codex")["findings"]
    [cut] = [one for one in findings if one["rule"] == "cut"]
    assert (cut["path"], "39000" in cut["fix"]) == ("b/AGENTS.md", True)


def test_a_link_whose_target_ends_in_a_newline_is_named_as_such():
    files = {"AGENTS.md": "Use tabs.\n", "CLAUDE.md": Link("AGENTS.md\n")}
    [finding] = [one for one in project(files).check().findings if one.rule == "unreadable"]
    assert "'AGENTS.md\\n'" in finding.message
    assert "without the white space" in finding.fix
