"""What `check` once reported on real repositories, though no owner would act on it."""

import json

import pytest
from helpers import cli, cli_json, git, project, repository, skill
from test_stale_references import commit, lines

from whyload import Link


def grave(files, **options):
    found = project(files).check(**options).findings
    return [one for one in found if one.severity != "note"]


@pytest.mark.parametrize(
    ("written", "old", "expected"),
    [
        ("origin/main", "tests/data/refs/origin/main", []),
        ("acme/lib/", "third-party/github.com/acme/lib/LICENSE", []),
        ("util/dates", "src/util/dates/a.py", [1]),
    ],
)
def test_a_branch_or_a_package_is_not_the_end_of_an_old_path(tmp_path, written, old, expected):
    files = {"CLAUDE.md": f"We use `{written}`.\n", old: "x\n", "src/util/b.py": ""}
    root = repository(tmp_path, files, commit=True)
    commit(root, gone=[old])
    assert lines(root) == expected


def test_a_line_that_gives_the_right_path_too_means_the_wrong_one(tmp_path):
    text = "`a/old.json` breaks what `a/new.json` does.\n`README.md`: `Readme.md` fails on CI.\n"
    files = {"CLAUDE.md": f"{text}See `a/old.json`.\n", "a/old.json": "[1]\n", "README.md": ""}
    root = repository(tmp_path, files, commit=True)
    commit(root, moves=[("a/old.json", "a/new.json")])
    assert lines(root) == [3]


def test_a_skill_first_named_after_its_removal_comes_from_elsewhere(tmp_path):
    old = ".claude/skills/run-ci/SKILL.md"
    root = repository(tmp_path, {"CLAUDE.md": "Be brief.\n", old: skill("run-ci")}, commit=True)
    commit(root, {"CLAUDE.md": "Use the bundled `run-ci` skill.\n"}, gone=[old])
    assert lines(root) == []


def test_a_commit_that_deletes_a_skill_and_calls_it_has_moved_it_out(tmp_path):
    files = {f".claude/skills/{name}/SKILL.md": skill(name) for name in ("run-ci", "old-one")}
    kept = "Use the `run-ci` skill.\nUse the `old-one` skill.\n"
    root = repository(tmp_path, files | {"CLAUDE.md": kept}, commit=True)
    commit(root, {"CLAUDE.md": f"{kept}Install the `run-ci` skill first.\n"}, gone=[".claude"])
    assert lines(root) == [2]


def test_a_skill_may_make_up_the_name_of_another(tmp_path):
    body = "For example, when writing a `brand-book` skill, ask for logos.\n"
    files = {".claude/skills/s/SKILL.md": skill("s", body=body)}
    files[".claude/skills/brand-book/SKILL.md"] = skill("brand-book")
    root = repository(tmp_path, files, commit=True)
    commit(root, gone=[".claude/skills/brand-book"])
    assert lines(root) == []


def test_links_that_lack_the_same_folder_are_one_finding(tmp_path):
    files = {"CLAUDE.md": "See [a](a.md).\nSee [b](b.md).\n", "rules/a.md": "", "rules/b.md": ""}
    assert lines(repository(tmp_path, files, commit=True)) == [1]


def test_a_command_that_became_a_workflow_is_still_there(tmp_path):
    files = {"CLAUDE.md": "Run /find-bugs.\n", ".claude/commands/find-bugs.md": "Find them.\n"}
    root = repository(tmp_path, files, commit=True)
    commit(root, {".claude/workflows/find-bugs.js": "go()\n"}, gone=[".claude/commands"])
    assert lines(root) == []


def test_a_skill_about_skills_names_files_of_none():
    body = "For example, `references/a.md`, `references/b.md` or `scripts/c.py`.\n\n"
    body += "- The API goes in `references/api.md`\n"
    assert grave({".claude/skills/s/SKILL.md": skill("s", body=body)}) == []


@pytest.mark.parametrize(("name", "harness"), [("CLAUDE.md", "claude"), ("AGENTS.md", "codex")])
def test_instructions_for_the_github_folder_are_nested_ones(name, harness):
    files = {f".github/{name}": "Pin each action.\n", ".github/workflows/ci.yml": ""}
    assert grave(files | {name: "Use tabs.\n"}, harnesses=[harness]) == []
    assert grave(files, harnesses=[harness])


def test_a_bare_prompt_and_a_glossary_were_not_meant_to_load():
    files = {".claude/prompts/review.md": "Review this.\n", "app/CONTEXT.md": "A lead is a user.\n"}
    assert grave(files, harnesses=["claude"]) == []
    assert grave({".claude/prompts/review.md": "Review $ARGUMENTS.\n"}, harnesses=["claude"])


def test_a_line_may_show_the_character_that_it_speaks_of():
    assert grave({"AGENTS.md": "Watch for ig\u200bnore, with a zero-width space.\n"}) == []
    assert grave({"AGENTS.md": "A zero-width space.\nig\u200bnore\n"})
    assert grave({"AGENTS.md": "A zero-width space.\U000e0068\U000e0069\n"})


def test_the_editor_fills_in_its_own_variables():
    server = {"command": "node", "args": ["${workspaceFolder}/cli.js"]}
    files = {".vscode/mcp.json": json.dumps({"servers": {"dev": server}}), "cli.js": ""}
    assert grave(files, harnesses=["vscode"]) == []


@pytest.mark.parametrize(("second", "expected"), [("logout", []), ("exit", ["hook-twice"])])
def test_one_hook_under_two_matchers_runs_once(second, expected):
    entries = [
        {"matcher": word, "hooks": [{"name": name, "type": "command", "command": "true"}]}
        for name, word in (("a", "exit"), ("b", second))
    ]
    files = {".gemini/settings.json": json.dumps({"hooks": {"SessionEnd": entries}})}
    assert [one.rule for one in grave(files)] == expected


def test_cursor_finds_commands_in_folders():
    assert grave({".cursor/commands/git/commit.md": "Commit.\n"}, harnesses=["cursor"]) == []


def test_a_drawn_folder_whose_files_parted_gets_no_new_name(tmp_path):
    text = "```\napp/\n├── a.json\n├── b.json\n└── main.ts\n```\n"
    files = {"CLAUDE.md": text, "app/a.json": "a\n", "app/b.json": "b\n", "app/main.ts": "m\n"}
    root = repository(tmp_path, files, commit=True)
    commit(root, moves=[("app", "public"), ("public/main.ts", "src/main.ts")])
    cli(root, "check", "--fix")
    assert "\napp/\n" in (root / "CLAUDE.md").read_text(encoding="utf-8")
    assert lines(root)


def test_a_long_search_for_repairs_leaves_the_marks_to_a_dry_run(tmp_path, monkeypatch):
    monkeypatch.setattr("whyload.checks.advising.MOST_AUDITS_FOR_MARKS", 0)
    root = repository(tmp_path, {".claude/skills/a.md": skill("a")})
    assert [one["fixable"] for one in cli_json(root, "check")["findings"]] == [None]
    planned = cli_json(root, "check", "--fix", "--dry-run")
    assert [one["fixable"] for one in planned["findings"]] == [True]


def test_another_repository_is_not_passed_unread(tmp_path):
    here, there = (repository(tmp_path / name, {"CLAUDE.md": "@gone.md\n"}) for name in "ab")
    result = cli(here, "check", str(there))
    assert (result.exit_code, "is another project" in result.output) == (2, True)


@pytest.mark.parametrize(("count", "rules"), [(4, []), (40, ["hidden-unicode"])])
def test_a_skills_sample_may_hold_a_few_zero_width_spaces(count, rules):
    files = {
        ".claude/skills/a/SKILL.md": skill("a"),
        ".claude/skills/a/scripts/goldens/input.md": "Two\u200b words.\n" * count,
    }
    assert [one.rule for one in grave(files)] == rules


def test_a_page_that_a_skill_has_the_model_read_may_hold_no_zero_width_space():
    page = {".claude/skills/a/references/x.md": "npm install foo\u200bbar\n"}
    found = grave({".claude/skills/a/SKILL.md": skill("a")} | page)
    assert [one.rule for one in found] == ["hidden-unicode"]


def test_a_short_file_may_point_to_a_skill_for_one_task():
    files = {"AGENTS.md": "Refer to `models/SKILL.md` to add one.\n", "models/SKILL.md": skill("m")}
    assert "link-not-import" not in [one.rule for one in grave(files, harnesses=["codex"])]


def test_a_flat_skill_that_a_workflow_names_is_used_by_its_path():
    files = {
        ".github/skills/triage.md": skill("triage"),
        ".github/copilot-instructions.md": "Hi.\n",
    }
    assert [one.rule for one in grave(files)] == ["misplaced"]
    workflow = {".github/workflows/triage.yml": "run: agent --skill .github/skills/triage.md\n"}
    assert grave(files | workflow) == []
    for mention in ('paths-ignore: ["{}"]', "paths:\n  - '{}'", "# see {}"):
        workflow = {".github/workflows/ci.yml": mention.format(".github/skills/triage.md")}
        assert [one.rule for one in grave(files | workflow)] == ["misplaced"]


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("See [CLAUDE.md](CLAUDE.md).\n", []),
        ("See CLAUDE.md.\nUse tabs.\n", ["shadowed"]),
        ("Use pnpm. Put the rest in CLAUDE.md.\n", ["shadowed"]),
        ("## Never push to main\nSee CLAUDE.md.\n", ["shadowed"]),
    ],
)
def test_a_file_that_only_points_to_its_rival_loses_nothing(text, rules):
    files = {"AGENTS.md": f"# Agents\n\n{text}", "CLAUDE.md": "Run the tests.\n"}
    assert [one.rule for one in grave(files, harnesses=["claude"])] == rules


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("Invoke the `ship` skill.\n", []),
        ("Tag and ship it.\n", ["shadowed"]),
        ("Run the ship skill, but never on Fridays.\n", ["shadowed"]),
    ],
)
def test_a_command_that_only_calls_the_skill_of_its_name_loses_nothing(text, rules):
    files = {".claude/commands/ship.md": text, ".claude/skills/ship/SKILL.md": skill("ship")}
    assert [one.rule for one in grave(files)] == rules


@pytest.mark.parametrize(
    ("header", "rules"), [("", []), ("---\npaths: [api/**]\n---\n", ["broken-import"])]
)
def test_a_broken_import_of_a_rule_that_always_loads_loses_nothing(header, rules):
    files = {".claude/rules/api.md": f"{header}Use tabs.\n", "api/a.ts": ""}
    found = grave(files | {".claude/CLAUDE.md": "@.claude/rules/api.md\n"})
    assert [one.rule for one in found] == rules


def test_a_root_file_that_is_kept_in_a_folder_and_linked_loses_nothing():
    files = {"docs/AGENTS.md": "Use tabs.\nRun the tests.\n", "AGENTS.md": Link("docs/AGENTS.md")}
    files[".codex/config.toml"] = "project_doc_max_bytes = 30\n"
    assert grave(files, harnesses=["codex", "vscode"]) == []


def test_a_plugin_for_cursor_is_not_held_to_the_format_of_codex():
    files = {
        "kit/.cursor-plugin/plugin.json": '{"name": "kit"}',
        "kit/hooks/hooks.json": '{"version": 1, "hooks": {}}',
        "AGENTS.md": "Use tabs.\n",
    }
    assert grave(files) == []


@pytest.mark.parametrize(
    ("text", "old", "expected"),
    [
        ("Run `agent <config.yaml>`.", "examples/gateway/config.yaml", []),
        ("Run `sed 's/^ *//' names`.", "apps/web/s/page.tsx", []),
        ("For example, `Hero/Canvas.tsx`.", "apps/web/Hero/Canvas.tsx", []),
        ("It is drawn by `Hero/Canvas.tsx`.", "apps/web/Hero/Canvas.tsx", [1]),
    ],
)
def test_the_end_of_an_old_path_is_no_evidence_beside_a_second_doubt(tmp_path, text, old, expected):
    root = repository(tmp_path, {"CLAUDE.md": f"{text}\n", old: "x\n"}, commit=True)
    commit(root, gone=[old])
    assert lines(root) == expected


@pytest.mark.parametrize("opener", ["```", "```text"])
def test_a_sample_of_markdown_may_hold_a_fence(opener):
    sample = f"```markdown\n# Plan\n\n{opener}\nStep one\n```\n\n[One](task-1.md)\n```\n\n"
    body = f"{sample}Read [the steps](steps.md).\n"
    [finding] = grave({".claude/skills/a/SKILL.md": skill("a", body=body)})
    assert finding.message.startswith("steps.md resolves to nothing")
    assert "same goes" not in finding.message


@pytest.mark.parametrize(("suffix", "is_in_use"), [(".md", False), (".prompt.md", True)])
def test_bare_prompts_for_ci_are_little_sign_of_vs_code(suffix, is_in_use):
    files = {f".github/prompts/{name}{suffix}": "Triage it.\n" for name in "ab"}
    files |= {"AGENTS.md": "Use tabs.\n", "CLAUDE.md": "@AGENTS.md\n"}
    assert ("loads-twice" in [one.rule for one in grave(files)]) == is_in_use


def test_commands_that_have_all_become_skills_are_one_finding():
    files = {f".claude/commands/{name}.md": f"Do {name} with care.\n" for name in "ab"}
    files |= {f".claude/skills/{name}/SKILL.md": skill(name) for name in "ab"}
    assert [len(one.paths) for one in grave(files)] == [2]


def test_a_guide_that_is_named_skill_md_is_not_published():
    files = {"gateway/SKILL.md": "# Setup guide\n", "CLAUDE.md": "Use tabs.\n"}
    assert grave(files) == []
    [beside_a_skill] = grave(files | {"b/SKILL.md": skill("b")})
    assert beside_a_skill.path.endswith("gateway/SKILL.md")


def test_a_folder_that_must_not_come_back_is_not_stale(tmp_path):
    text = "Do not turn `api/` into a dump, or\nrecreate a global `lib/services` layer.\n"
    root = repository(tmp_path, {"CLAUDE.md": text, "lib/services/a.go": "x\n"}, commit=True)
    commit(root, gone=["lib"])
    assert lines(root) == []


@pytest.mark.parametrize(("lead", "expected"), [("Run these from", []), ("The app is in", [4])])
def test_a_script_that_moved_to_where_the_text_says_to_run_it(tmp_path, lead, expected):
    text = f"{lead} `apps/desk/`.\n\n## Rules\nUse `pnpm run db:make`.\n"
    manifest = json.dumps({"scripts": {"db:make": "x"}})
    root = repository(tmp_path, {"CLAUDE.md": text, "package.json": manifest}, commit=True)
    commit(root, {"package.json": "{}", "apps/desk/package.json": manifest})
    assert lines(root) == expected


@pytest.mark.parametrize(("name", "expected"), [("plan.md", []), ("release-checklist.md", [5])])
def test_a_skills_one_word_file_may_be_that_of_any_run(tmp_path, name, expected):
    files = {".claude/skills/a/SKILL.md": skill("a", body=f"Reload `{name}`.\n"), name: "x\n"}
    root = repository(tmp_path, files, commit=True)
    commit(root, gone=[name])
    assert lines(root) == expected


def test_a_folder_that_is_gone_and_its_files_are_one_finding(tmp_path):
    text = "All of `lib/audio/` is tested.\nStart at `lib/audio/playout.ts`.\n"
    files = {"CLAUDE.md": text, "lib/audio/playout.ts": "x\n", "lib/kept.ts": "y\n"}
    root = repository(tmp_path, files, commit=True)
    commit(root, gone=["lib/audio"])
    assert lines(root) == [1]


def test_a_zero_width_space_may_escape_a_fence_in_a_sample():
    assert grave({"CLAUDE.md": "```\n\u200b```css\na {}\n\u200b```\n```\n"}) == []


def test_the_anchor_of_a_heading_with_an_emoji_hides_nothing():
    assert grave({"CLAUDE.md": "- [\U0001f6e0\ufe0f Tools](#\ufe0f-tools)\n"}) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Lock files (package-lock.json, yarn.lock) are skipped.", []),
        ("Versions are pinned in package-lock.json.", [1]),
        ("Versions are pinned in package-lock.json.\nThe bot creates package-lock.json.", []),
    ],
)
def test_a_doubtful_name_is_dropped_for_what_else_the_text_says(tmp_path, text, expected):
    files = {"CLAUDE.md": f"{text}\n", "package-lock.json": "{}\n"}
    root = repository(tmp_path, files, commit=True)
    commit(root, gone=["package-lock.json"])
    assert lines(root) == expected


@pytest.mark.parametrize(("name", "rules"), [("xxx", []), ("sample_rows", ["skill-reference"])])
def test_a_placeholder_is_no_bundled_script(name, rules):
    body = f"```sh\nuv run python scripts/{name}.py\n```\n"
    files = {
        ".claude/skills/a/SKILL.md": skill("a", body=body),
        ".claude/skills/a/scripts/b.py": "",
    }
    assert [one.rule for one in grave(files)] == rules


def test_rules_that_all_only_point_elsewhere_are_one_finding():
    files = {f"docs/{name}.md": f"Mind {name}.\n" for name in "ab"}
    header = "---\nalwaysApply: true\n---\n"
    files |= {f".cursor/rules/{name}.mdc": f"{header}@docs/{name}.md\n" for name in "ab"}
    assert [len(one.paths) for one in grave(files)] == [2]


@pytest.mark.parametrize(("folder", "rules"), [("tests/cases/one", []), ("tests", ["shadowed"])])
def test_a_test_case_is_not_the_projects_context(folder, rules):
    files = {"CLAUDE.md": "Be brief.\n", f"{folder}/AGENTS.md": "Use tabs.\n"}
    assert [one.rule for one in grave(files)] == rules


def test_no_advice_moves_a_file_over_another():
    files = {"AGENT.md": "Use tabs.\n", "AGENTS.md": "Be brief.\n"}
    [finding] = grave(files, harnesses=["codex"])
    assert "move it to" not in finding.fix


@pytest.mark.parametrize(
    ("more", "rules"),
    [
        ({}, ["unreadable"]),
        ({".gitignore": "shared/skills/\n"}, []),
        ({".gitignore": "shared/skills/*/\n", "shared/README.md": "Ours.\n"}, []),
        ({"shared": Link("node_modules/kit")}, []),
        ({".claude/skills": Link("../../sibling/skills")}, []),
        ({".claude/skills": Link("skills")}, ["unreadable"]),
        ({"shared/skills/a/SKILL.md": skill("a")}, []),
        ({".agents/skills/a/SKILL.md": skill("a")}, ["never-read"]),
    ],
)
def test_a_dangling_folder_is_reported_once_unless_it_may_work_elsewhere(more, rules):
    files = {"CLAUDE.md": "Use tabs.\n", ".claude/skills": Link("../shared/skills")}
    assert [one.rule for one in grave(files | more)] == rules


def test_a_link_to_a_folder_that_a_sparse_checkout_lacks_is_no_fault(tmp_path):
    files = {"CLAUDE.md": "Use tabs.\n", ".claude/skills": Link("../tools/skills")}
    root = repository(tmp_path, files | {"tools/skills/a/SKILL.md": skill("a")})
    for command in ("add -A", "commit -qm start", "sparse-checkout set .claude"):
        git(root, *command.split())
    assert not (root / "tools").exists()
    assert cli_json(root, "check")["findings"] == []
