"""No writer takes text from a harness, in this checkout or in a colleague's."""

import json
from pathlib import Path

import pytest
from checkouts import lost, reach
from helpers import cli, cli_json, git, repository, skill, snapshot, write
from shelf import OBSERVED, failure, install, rule, standing_text

from whyload import Link, Project
from whyload.edits import Plan
from whyload.proof import Intent, Proof

TEAM = "# Team\nNever push MARK1 to main.\n"
SECTIONS = "# Rules\n\nBe brief.\n\n## Tests\n\nUse the MARK1 fixtures in every test.\n"
FLAT = {".github/skills/triage.md": skill("triage"), ".github/copilot-instructions.md": "Hi.\n"}


def project(shelf, files):
    return repository(shelf.folder / "project", files, commit=True)


def refused(root, command, *arguments):
    before = snapshot(root)
    message = failure(root, *arguments, command=command)
    assert snapshot(root) == before
    return message


PORTS = {
    "a personal file": {
        "CLAUDE.md": TEAM,
        ".gitignore": "*.local.md\n",
        "CLAUDE.local.md": "Me.\n",
    },
    "a link to it": {"CLAUDE.md": TEAM, "AGENTS.md": Link("CLAUDE.md")},
    "a link from it": {"AGENTS.md": TEAM, "CLAUDE.md": Link("AGENTS.md")},
    "an ignored folder": {
        "CLAUDE.md": TEAM,
        "api/CLAUDE.md": "MARK2\n",
        ".gitignore": ".claude/\n",
    },
    "an imported document": {"CLAUDE.md": "See @docs/a.md now.\n", "docs/a.md": TEAM},
    "imported data": {
        "CLAUDE.md": "See @package.json too.\n",
        "package.json": '{"name": "MARK1"}\n',
    },
    "imported code": {"api/CLAUDE.md": "Follow @types.ts\n", "api/types.ts": "type MARK1 = 1\n"},
    "a personal import": {"CLAUDE.md": "@me.md\n", "me.md": TEAM, ".gitignore": "me.md\n"},
    "another vendor's import": {"CLAUDE.md": TEAM, "GEMINI.md": "@CLAUDE.md\n"},
    "a harness that borrows": {"CLAUDE.md": TEAM, "opencode.json": "{}\n"},
    "a header that is text": {"AGENTS.md": "---\nMARK1: first\n---\nMARK2\n"},
    "nested files": {"AGENTS.md": TEAM, "api/AGENTS.md": "MARK2\n", "api/a.py": ""},
    "linked skills": {
        ".agents/skills/s/SKILL.md": skill("s", body="MARK1\n"),
        ".claude/skills": Link("../.agents/skills"),
    },
    "a name like a scratch note": {".claude/commands/scratch.md": "MARK1\n", "CLAUDE.md": "Hi.\n"},
}


@pytest.mark.parametrize("targets", ["claude", "codex", "claude,codex", ",".join(OBSERVED)])
@pytest.mark.parametrize("name", PORTS)
def test_a_port_takes_no_line_from_any_checkout(shelf, name, targets):
    root = project(shelf, PORTS[name])
    in_use = [h["harness"] for h in cli_json(root, "import", "claude", "--dry-run")["costs"]]
    before = reach(root, in_use)
    install(root, "claude", command="import")
    install(root, "--target", targets)
    assert before
    assert not lost(before, reach(root, in_use))
    assert install(root, "--target", targets, "--frozen", "--offline").stdout.startswith("Up to")


def test_an_import_of_data_follows_the_file(shelf):
    root = project(shelf, PORTS["imported data"])
    install(root, "claude", command="import")
    install(root, "--target=claude")
    write(root, {"package.json": '{"name": "renamed"}\n'})
    assert "renamed" in standing_text(root)


def test_a_new_rule_reaches_a_colleague_with_a_personal_file_and_reaches_each_once(shelf):
    root = shelf.project(targets=["claude", "codex"], files=rule("a", "MARK1") | rule("b"))
    install(root)
    assert [standing_text(root, h).count("MARK1") for h in ("claude", "codex")] == [1, 1]
    write(root, {"CLAUDE.local.md": "Mine.\n"})
    assert standing_text(root).count("MARK1") == 1


def test_a_stored_layout_passes_frozen_and_a_plain_install_improves_it(shelf):
    stored = Path(__file__).parent / "stored-install.json"
    root = project(shelf, json.loads(stored.read_text("utf-8")))
    before = snapshot(root)
    install(root, "--frozen")
    assert snapshot(root) == before
    install(root)
    write(root, {"CLAUDE.local.md": "Mine.\n"})
    assert "Use tabs." in standing_text(root)


def test_sources_that_git_ignores_are_refused(shelf):
    root = project(shelf, {"CLAUDE.md": TEAM, ".gitignore": ".apm/\n"})
    assert "CLAUDE.md would move to .apm/" in refused(root, "import", "claude")


def test_sources_that_come_to_be_ignored_do_not_take_the_originals_along(shelf):
    root = project(shelf, {"CLAUDE.md": TEAM})
    install(root, "claude", command="import")
    write(root, {".gitignore": ".apm/\n"})
    assert 'claude would lose "# Team" of CLAUDE.md' in refused(root, "install")


def test_a_source_that_the_user_deletes_goes(shelf):
    root = project(shelf, {"CLAUDE.md": TEAM, ".claude/rules/old.md": "Old advice.\n"})
    install(root, "claude", command="import")
    (root / ".apm/instructions/old.instructions.md").unlink()
    install(root)
    assert "Old advice" not in standing_text(root)


def test_a_package_goes_although_another_shares_a_line_with_it(shelf):
    shelf.publish("a", rule("a", "## Steps\nDo a."))
    shelf.publish("b", {"SKILL.md": skill("b", body="## Steps\nDo b.\n")})
    root = shelf.project("acme/a", "acme/b")
    install(root)
    install(root, "a", command="remove")
    assert "Steps" not in standing_text(root)


def test_an_install_does_not_push_the_users_text_past_a_cap(shelf):
    nested = "".join(f"Nested rule number {n} is MARK{n}.\n" for n in range(20))
    files = {"AGENTS.md": "some words here now\n" * 1600, "api/AGENTS.md": nested}
    root = shelf.project(targets=["codex"], files=files | rule("a", "Long advice. " * 20))
    before = reach(root, ["codex"])
    install(root)
    assert not lost(before, reach(root, ["codex"]))
    assert "Long advice" in standing_text(root, "codex")


def test_an_install_does_not_hide_a_nested_file(shelf):
    files = {"api/AGENTS.md": "MARK1\n", "api/a.py": "", **rule("a")}
    root = shelf.project(targets=["claude", "codex"], files=files)
    before = reach(root, ["claude"])
    install(root)
    assert not lost(before, reach(root, ["claude"]))


def test_a_setting_stays_once_the_users_text_depends_on_it(shelf):
    shelf.publish("a", {".apm/instructions/a.instructions.md": "---\napplyTo: '*.py'\n---\nA.\n"})
    root = shelf.project("acme/a", targets=["claude", "opencode"])
    install(root)
    write(root, {".opencode/instructions/mine.md": "Mine.\n"})
    install(root, "a", command="remove")
    assert standing_text(root, "opencode").strip() == "Mine."


@pytest.mark.parametrize(
    "naming",
    [
        {".circleci/config.yml": "run: bot --prompt .github/skills/triage.md\n"},
        {".github/README.md": "See [it](./skills/triage.md#top).\n"},
        {"run.sh": 'cat "$ROOT/.github/skills/triage.md"\n'},
        {"run.ps1": "type .github\\skills\\triage.md\r\n"},
        {"docs/triage.md": Link("../.github/skills/triage.md")},
        {"option.sh": "bot -f.github/skills/triage.md\n"},
        {"default.sh": "P=${P:-.github/skills/triage.md}\n"},
        {"prompt.txt": "Follow #file:.github/skills/triage.md\n"},
        {"emphasis.md": "See _.github/skills/triage.md_.\n"},
        {"quiet.yml": "a: .github/skills/triage.md\n", ".gitattributes": "*.yml -diff\n"},
        {"Makefile": "cat skills/triage.md\n", "skills": Link(".github/skills")},
    ],
    ids=lambda files: next(iter(files)),
)
def test_fix_moves_no_file_from_under_one_that_names_it(shelf, naming):
    root = project(shelf, FLAT | naming)
    (skipped,) = cli_json(root, "check", "--fix")["skipped"]
    assert skipped["reason"].startswith(next(iter(naming)))
    assert (root / ".github/skills/triage.md").exists()


@pytest.mark.parametrize("text", ["[It](skills/my%20triage.md)", "cat 'skills/my triage.md'"])
def test_a_name_with_a_space_is_seen_from_the_naming_files_folder(shelf, text):
    files = {name.replace("triage", "my triage"): data for name, data in FLAT.items()}
    root = project(shelf, files | {".github/notes.md": text})
    assert cli_json(root, "check", "--fix")["skipped"][0]["reason"].startswith(".github/notes.md")


def test_a_file_added_in_spite_of_an_ignore_rule_holds_a_file_back(shelf):
    root = project(shelf, FLAT | {".gitignore": "run.sh\n", "run.sh": ".github/skills/triage.md\n"})
    git(root, "add", "--force", "run.sh")
    assert cli_json(root, "check", "--fix")["skipped"][0]["reason"].startswith("run.sh")


def test_a_second_import_leaves_a_document_that_imports_another(shelf):
    files = {"CLAUDE.md": "@docs/a.md\n", "docs/a.md": "See @b.json\n", "docs/b.json": "[1]\n"}
    root = project(shelf, files)
    install(root, "claude", command="import")
    before = snapshot(root)
    assert not cli_json(root, "import", "claude")["imported"]
    assert snapshot(root) == before


def test_a_namesake_elsewhere_or_an_ignored_note_holds_no_file_back(shelf):
    notes = {"a.md": "See docs/triage.md.\n", "me.txt": ".github/skills/triage.md\n"}
    root = project(shelf, FLAT | notes | {".gitignore": "me.txt\n"})
    assert len(cli_json(root, "check", "--fix")["repairs"]) == 1


def test_a_folder_is_named_by_its_path_and_not_by_a_plain_word(shelf):
    files = {".claude/skills/my db/seed/SKILL.md": skill("seed"), ".claude/skills/a.txt": "my db"}
    root = project(shelf, files | {"run.sh": "cd '.claude/skills/my db/seed'\n"})
    assert cli_json(root, "check", "--fix")["skipped"][0]["reason"].startswith("run.sh:1 names")
    (root / "run.sh").unlink()
    assert len(cli_json(root, "check", "--fix")["repairs"]) == 1


def test_a_ported_file_that_another_names_stays_at_its_path(shelf):
    root = project(shelf, {"CLAUDE.md": TEAM, "README.md": "Read [this](CLAUDE.md).\n"})
    install(root, "claude", command="import")
    install(root)
    assert "Never push" in (root / "CLAUDE.md").read_text()
    assert standing_text(root).count("Never push") == 1


def test_import_leaves_a_named_file_that_an_install_would_rename(shelf):
    command, agent = ".claude/commands/db/seed.md", ".claude/agents/a.md"
    root = project(shelf, {command: "Seed.\n", agent: skill("a", body=f"Follow {command}\n")})
    said = cli_json(root, "import", "claude")
    assert said["skipped"] == {command: f"an install would move it, and {agent}:5 names {command}"}
    install(root)
    assert (root / command).exists()


def test_an_edit_stays_in_a_file_that_only_the_proof_keeps(shelf):
    root = project(shelf, {"CLAUDE.md": TEAM, "README.md": "Read CLAUDE.md.\n"})
    install(root, "claude", command="import")
    install(root)
    write(root, {"CLAUDE.md": (root / "CLAUDE.md").read_text().replace("Never", "Do not")})
    assert "stay" in install(root).stderr
    assert standing_text(root).count("push MARK1") == 1


def words(count):
    return "".join(f"Rule {n}: keep module {n} tidy.\n" for n in range(count))


def test_a_repair_past_the_growth_gate_needs_unsafe_fixes(shelf):
    files = {"CLAUDE.md": "Be brief.\n", "AGENTS.md": words(400)}
    root = project(shelf, files | {".codex/skills/a/SKILL.md": "\ufeff" + skill("a")})
    said = cli_json(root, "check", "--fix")
    assert said["repairs"] == ["remove the byte order mark of .codex/skills/a/SKILL.md"]
    assert "--unsafe-fixes" in said["skipped"][0]["reason"]
    assert "[growth]" not in cli(root, "check", "--base=HEAD").stdout
    said = cli_json(root, "check", "--fix", "--unsafe-fixes")
    (cost,) = (one for one in said["costs"] if one["harness"] == "claude")
    assert cost["after"]["always"] - cost["before"]["always"] > 4000


def test_repairs_that_pass_the_gate_only_one_at_a_time_are_not_made_over_two_runs(shelf):
    files = {
        "GEMINI.md": "See @a.md.\nAnd @b.md.\n",
        "a.md": words(40),
        "b.md": words(40).replace("tidy", "short"),
    }
    root = project(shelf, files)
    for _ in range(2):
        cli(root, "check", "--fix")
        assert git(root, "status", "--short") == ""


def test_a_repair_counts_on_top_of_the_change_so_far(shelf):
    root = project(shelf, {"GEMINI.md": "See @a.md.\n", "a.md": words(30)})
    write(root, {"GEMINI.md": "See @a.md.\n" + words(30).upper()})
    assert cli_json(root, "check", "--fix")["repairs"] == []


@pytest.mark.parametrize(
    "others",
    [
        {"assets/AGENTS.md": "A template.\n", "assets/GEMINI.md": "A template.\n"},
        {"AGENTS.md": "Other text.\n\n## Tests\n\nOthers.\n", "GEMINI.md": "Third text.\n"},
    ],
)
def test_a_move_gives_nothing_to_a_harness_that_lacked_the_text(shelf, others):
    root = project(shelf, {"CLAUDE.md": SECTIONS, "tests/a.test.ts": "", **others})
    install(root, "CLAUDE.md#Tests", "--glob=**/*.test.ts", command="move")
    assert {harness for _, harness, _ in reach(root, ["claude", "codex", "gemini"])} == {"claude"}


@pytest.mark.parametrize(
    "folder", ["assets", "examples/a", "templates", "app-template", "fixtures"]
)
def test_a_template_puts_no_harness_in_use(shelf, folder):
    files = {"CLAUDE.md": TEAM, f"{folder}/GEMINI.md": "Theirs.\n", "api/AGENTS.md": "Ours.\n"}
    files |= {f"{folder}/web/GEMINI.md": "Theirs too.\n", "web/AGENTS.md": "Ours too.\n"}
    assert Project(project(shelf, files)).harnesses(in_use=True) == ["claude", "codex"]


def test_a_move_that_must_reach_a_bystander_is_refused(shelf):
    root = project(shelf, {"CLAUDE.md": SECTIONS, "AGENTS.md": "Other.\n", "opencode.json": "{}"})
    assert "opencode would get" in refused(root, "move", "CLAUDE.md#Tests", "--to=skill")


def test_a_move_does_not_uncover_a_fallback(shelf):
    files = {"CLAUDE.md": "## Tests\nUse fixtures.\n", "AGENTS.md": "Other.\n", "a.py": ""}
    message = refused(project(shelf, files), "move", "CLAUDE.md#Tests", "--glob=*.py")
    assert 'claude would get "Other."' in message


def test_naming_one_harness_does_not_let_a_move_rob_another(shelf):
    root = project(shelf, {"AGENTS.md": SECTIONS, ".claude/settings.json": "{}", "a.py": ""})
    message = refused(root, "move", "Tests", "--glob=*.py", "--harness=claude")
    assert 'codex would lose "## Tests" of AGENTS.md' in message
    assert "add codex to --harness" in message


def test_a_move_that_needs_a_symlink_is_refused(shelf):
    files = {"CLAUDE.md": SECTIONS, ".claude/skills": Link("../skills"), "skills/.keep": ""}
    message = refused(project(shelf, files), "move", "Tests", "--to=skill")
    assert "in a clone without symlinks" in message


def test_a_canary_pushes_no_line_past_a_cap(shelf):
    root = project(shelf, {"AGENTS.md": "".join(f"MARK{n:05}\n" for n in range(4000))})
    before = reach(root, ["codex"])
    install(root, "plant", "--harness=codex", command="canary")
    assert not lost(before, reach(root, ["codex"]))


@pytest.mark.parametrize(
    "command",
    [
        "install",
        "import claude",
        "move Tests --to=skill",
        "check --fix",
        "init --yes",
        "canary plant",
    ],
)
def test_every_writer_shows_the_cost_for_each_harness(shelf, command):
    root = project(shelf, {"CLAUDE.md": SECTIONS, **FLAT, **rule("a"), "apm.yml": "name: p\n"})
    rows = [
        line.split()[0] for line in cli(root, *command.split()).stdout.splitlines() if line.strip()
    ]
    assert {"tokens", "claude", "copilot"} <= set(rows)


def test_a_description_that_only_a_clone_would_lose_is_an_objection(tmp_path):
    def wordy(name, body="Do it.\n"):
        return f"---\nname: {name}\ndescription: {'Use for words and more. ' * 30}\n---\n{body}"

    # Here the ignored skills fill the listing already. The last skill has no text of its own.
    files = {f".claude/skills/a{n}/SKILL.md": wordy(f"a{n}") for n in range(60)}
    files |= {"CLAUDE.md": TEAM, ".gitignore": "a*/\n", ".claude/skills/z/SKILL.md": wordy("z", "")}
    root = repository(tmp_path, files, commit=True)
    workspace = Project(root)._workspace
    plan = Plan(workspace.tree, workspace.env.root)
    for n in range(60):
        plan.set(f"{workspace.env.root}/.claude/skills/b{n}/SKILL.md", wordy(f"b{n}").encode())
    objections = Proof(workspace, plan, Intent([workspace.harness("claude")])).objections
    assert any(one.loss.is_listing and one.loss.checkout.is_clone for one in objections)
