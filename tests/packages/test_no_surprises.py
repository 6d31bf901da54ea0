"""Nothing goes missing, is doubled or leaks with no word said."""

import json
import os
import tomllib

import pytest
from helpers import cli_json, repository, skill, snapshot, write
from shelf import failure, install, manifest, rule, standing_text

from whyload import Link, Project


def hooks(command, **more):
    handler = {"type": "command", "command": command, **more}
    return {".apm/hooks/h.json": json.dumps({"hooks": {"Stop": [{"hooks": [handler]}]}})}


def commands(root):
    groups = json.loads((root / ".claude/settings.json").read_text())["hooks"]["Stop"]
    return [handler["command"] for group in groups for handler in group["hooks"]]


def local(shelf, files, entry="../kit", **options):
    write(shelf.folder / "kit", files)
    return shelf.project(entry, **options)


def losses(result):
    return {(loss["harness"], loss["message"]) for loss in result["losses"]}


def test_an_edited_hook_is_not_doubled(shelf):
    root = local(shelf, hooks("echo hello"))
    install(root, "--allow=all")
    settings = root / ".claude/settings.json"
    settings.write_text(settings.read_text().replace("hello", "hello >log"))
    assert "your edits to hooks.Stop" in install(root).stderr
    assert commands(root) == ["echo hello >log"]
    install(root, "--force")
    assert commands(root) == ["echo hello"]


def test_a_deleted_hook_comes_back_beside_the_users_own(shelf):
    root = local(shelf, hooks("echo hello"))
    install(root, "--allow=all")
    write(root, {".claude/settings.json": hooks("make lint")[".apm/hooks/h.json"]})
    install(root)
    assert commands(root) == ["make lint", "echo hello"]


def test_hooks_are_recorded_again_once_the_lock_is_lost(shelf):
    root = local(shelf, hooks("echo hello") | rule("a"), targets=["codex"])
    install(root, "--allow=all")
    (root / "whyload.lock").unlink()
    install(root, "--allow=all")
    install(root, "kit", command="remove")
    assert snapshot(root).keys() == {"apm.yml", "whyload.lock"}


def test_a_hook_keeps_the_projects_file_that_the_package_has_too(shelf):
    root = local(shelf, hooks("cat package.json", cwd="web") | {"package.json": "{}"})
    result = cli_json(root, "install", "--allow=all")
    assert commands(root) == ["cat package.json"]
    assert losses(result) == {("claude", "its definition loses cwd")}


def test_a_variables_default_is_kept_or_its_loss_named(shelf):
    server = "dependencies:\n  mcp:\n    - {name: db, command: db, env: {KEY: '${KEY:-none}'}}\n"
    root = local(shelf, {"apm.yml": server}, targets=["claude", "codex", "opencode"])
    result = cli_json(root, "install", "--allow=all")
    assert "${KEY:-none}" in (root / ".mcp.json").read_text()
    assert "{env:KEY}" in (root / ".opencode/opencode.json").read_text()
    assert 'env_vars = ["KEY"]' in (root / ".codex/config.toml").read_text()
    assert {harness for harness, _ in losses(result)} == {"codex", "opencode"}


def test_a_server_of_the_manifest_gets_the_files_that_it_runs(shelf):
    server = "dependencies:\n  mcp:\n    - {name: db, command: '${PLUGIN_ROOT}/db.sh'}\n"
    root = local(shelf, {"apm.yml": server, "db.sh": ""})
    install(root, "--allow=all")
    command = json.loads((root / ".mcp.json").read_text())["mcpServers"]["db"]["command"]
    assert (root / command).is_file()


def test_a_loss_says_whether_the_harness_lacks_the_kind(shelf):
    root = local(shelf, hooks("true"), targets=["opencode"])
    result = cli_json(root, "install", "--allow=all")
    assert losses(result) == {("opencode", "left out, since it has nothing of the kind")}


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (rule("scratch-orgs"), {"scratch-orgs.md"}),
        (rule("style") | rule("web/style") | rule("api/x"), {"style.md", "web-style.md", "x.md"}),
    ],
)
def test_every_rule_arrives_whatever_its_name(shelf, files, names):
    root = local(shelf, files)
    install(root)
    assert snapshot(root / ".claude/rules").keys() == names


def test_a_header_with_old_mac_line_ends_is_read(shelf):
    root = local(shelf, rule("py", '---\rapplyTo: "**/*.py"\r---\rScoped.'))
    install(root)
    assert "Scoped." not in standing_text(root)


def test_an_entrys_targets_may_be_all_and_say_so_when_they_are_none(shelf):
    root = local(shelf, rule("a", "Text."), "{path: ../kit, targets: [all]}")
    install(root)
    assert "Text." in standing_text(root)
    write(root, {"apm.yml": manifest("{path: ../kit, targets: [codex]}")})
    assert "nothing of ../kit is installed" in install(root).stderr


def test_a_target_that_is_dropped_is_named(shelf):
    root = local(shelf, rule("a"))
    install(root)
    assert "no longer include claude" in install(root, "--target=codex").stderr
    assert '- targets = ["codex"]' in failure(root, "--frozen")


def test_a_slip_in_the_manifest_is_named(shelf):
    root = shelf.project(files={"apm.yml": "dependancies: {}\ndevDependencies: {amp: []}\n"})
    warnings = " ".join(cli_json(root, "install")["warnings"])
    assert "did you mean dependencies?" in warnings
    assert "devDependencies.amp is passed over" in warnings
    write(root, {"apm.yml": manifest("../kit") + "dependencies: {mcp: []}\n"})
    assert "apm.yml:6: dependencies appears twice" in failure(root, status=2)


def test_a_token_in_a_url_reaches_no_file(shelf):
    root = shelf.project()
    said = failure(root, "https://ghp_0123456789@github.com/acme/kit", status=2)
    assert "token" in said
    assert "ghp_" not in said + (root / "apm.yml").read_text()


def test_a_changed_entry_keeps_its_place_and_comment(shelf):
    write(shelf.folder / "other", rule("b"))
    root = local(shelf, {"skills/a/SKILL.md": skill("a")}, "../kit  # why\n    - ../other")
    before = (root / "apm.yml").read_text()
    install(root, "../kit", "--skill=a")
    assert (root / "apm.yml").read_text() == before.replace("../kit", "{path: ../kit, skills: [a]}")


@pytest.mark.skipif(os.name != "posix", reason="no execute bit")
def test_a_script_that_only_gains_the_execute_bit_is_updated(shelf):
    root = local(shelf, {"skills/a/SKILL.md": skill("a"), "skills/a/run.sh": "true\n"})
    install(root)
    (shelf.folder / "kit/skills/a/run.sh").chmod(0o755)
    install(root)
    assert os.access(root / ".claude/skills/a/run.sh", os.X_OK)


def test_a_release_may_turn_a_file_into_a_folder_and_back(shelf):
    plain, nested = {"more": b"1"}, {"more/deep/x.md": b"2"}
    root = shelf.project("acme/kit")
    for files in (plain, nested, plain):
        files = files | {"SKILL.md": skill("kit").encode()}
        shelf.publish("kit", files)
        install(root, command="update")
        assert snapshot(root / ".claude/skills/kit") == files


def test_a_folder_with_a_file_of_the_users_does_not_give_way(shelf):
    shelf.publish("kit", {"SKILL.md": skill("kit"), "more/x.md": ""})
    root = shelf.project("acme/kit")
    install(root)
    before = snapshot(write(root, {".claude/skills/kit/more/mine.md": "Mine."}))
    shelf.publish("kit", {"SKILL.md": skill("kit"), "more": ""})
    assert "more: it is a folder" in failure(root, "--force", command="update", status=2)
    assert snapshot(root) == before


def test_a_file_of_the_users_where_a_folder_must_go_is_named(shelf):
    root = local(shelf, {"skills/a/SKILL.md": skill("a"), "skills/a/more/x.md": ""})
    write(root, {".claude/skills/a/more": "Mine."})
    assert ".claude/skills/a/more is a file, where a folder must go" in failure(root)


@pytest.mark.parametrize("options", [(), ("--dry-run",)])
def test_a_dangling_link_where_a_folder_must_go_is_named(shelf, options):
    root = local(shelf, {"skills/a/SKILL.md": skill("a")})
    before = snapshot(write(root, {".claude/skills": Link(".agents/skills")}))
    assert ".claude/skills is a dangling symlink" in failure(root, *options)
    assert snapshot(root) == before


def test_an_edited_hook_that_outlasts_its_package_is_named(shelf):
    root = local(shelf, hooks("echo hello"))
    install(root, "--allow=all")
    settings = root / ".claude/settings.json"
    settings.write_text(settings.read_text().replace("hello", "hello >log"))
    assert "under hooks.Stop in" in install(root, "kit", command="remove").stderr
    assert commands(root) == ["echo hello >log"]


@pytest.mark.parametrize(
    ("key", "is_named"), [("globs", True), ("applyto", True), ("apply_to", True), ("author", False)]
)
def test_a_scope_under_the_wrong_key_is_named(shelf, key, is_named):
    root = local(shelf, rule("py", f'---\n{key}: "*.py"\n---\nScoped.'))
    loss = "claude", f"{key} is no scope in a package, so it is always on; write applyTo"
    assert losses(cli_json(root, "install")) == ({loss} if is_named else set())


@pytest.mark.parametrize("size", [10_000, 200_000])
def test_rules_past_the_caps_of_a_shared_file_still_arrive_once_and_in_scope(shelf, size):
    files, count = {}, size // 2000
    for number in range(count):
        files |= rule(f"all-{number}", f"ALWAYS-{number}. {'word ' * 200}")
        files |= rule(
            f"py-{number}", f'---\napplyTo: "**/*.py"\n---\nSCOPED-{number}. {"word " * 200}'
        )
    root = local(shelf, files, targets=["claude", "codex", "copilot", "cursor"])
    install(root)
    for harness in ("claude", "codex", "copilot", "cursor", "vscode"):
        text = standing_text(root, harness)
        assert text.count("ALWAYS-") == count
        assert text.count("SCOPED-") == (count if harness == "codex" else 0)


def test_a_rule_that_can_only_arrive_cut_is_installed_and_named(shelf):
    root = local(shelf, rule("py", f'---\napplyTo: "**/*.py"\n---\n{"word " * 30_000}'))
    ((harness, message),) = losses(cli_json(root, "install"))
    assert (harness, "cuts it" in message) == ("claude", True)
    assert (root / ".claude/rules/py.md").exists()


def test_an_install_says_where_it_wrote(shelf):
    root = local(shelf, {"skills/a/SKILL.md": skill("a"), "skills/a/more/x.md": ""})
    assert "Changed 3 files: .claude/skills/ and whyload.lock." in install(root).stdout


def test_a_mistyped_path_in_a_repository_gets_a_guess(shelf):
    shelf.publish("kit", {"skills/review/SKILL.md": skill("review")})
    assert "did you mean review?" in failure(shelf.project("acme/kit/skills/reveiw"), status=2)


def test_an_import_that_finds_nothing_says_whose_files_there_are(shelf):
    root = shelf.project(files={"GEMINI.md": "Text.\n"})
    assert "signs of gemini" in install(root, "claude", command="import").stdout


def test_an_empty_lock_is_not_taken_for_a_newer_one(shelf):
    assert "is empty" in failure(shelf.project(files={"whyload.lock": ""}), status=2)


def test_import_leaves_private_files_where_they_are(shelf):
    private = {".claude/skills/s/.env": "KEY=1", ".claude/skills/s/state.json": "{}"}
    files = {".claude/skills/s/SKILL.md": skill("s"), ".gitignore": "/.claude/**/state.json\n"}
    root = repository(shelf.folder / "project", files | private)
    assert cli_json(root, "import", "claude")["skipped"].keys() == private.keys()
    install(root, "--target=claude")
    assert list(snapshot(root / ".apm")) == ["skills/s/SKILL.md"]
    assert private.keys() <= snapshot(root).keys()


def test_import_keeps_a_copy_and_what_links_and_imports_meant(shelf):
    text = "See [x](x.md) and @y.md, @someone.\n"
    files = {"api/AGENTS.md": text, "api/CLAUDE.md": Link("AGENTS.md")}
    root = repository(shelf.folder / "project", files | {"api/x.md": "X\n", "api/y.md": "Y\n"})
    install(root, "claude", command="import")
    source = (root / ".apm/instructions/api.instructions.md").read_text()
    assert source.endswith("See [x](api/x.md) and api/y.md, @someone.\n")
    assert text.encode() in snapshot(root / ".whyload/backup").values()


def test_import_takes_every_vendors_copy_along(shelf):
    files = {f"{top}/skills/s/SKILL.md": skill("s") for top in (".claude", ".github", ".agents")}
    files |= dict.fromkeys(["CLAUDE.md", "AGENTS.md", "GEMINI.md"], "Use tabs everywhere.\n")
    root = repository(shelf.folder / "project", files)
    imported = cli_json(root, "import", "copilot")["imported"]
    assert imported.keys() == files.keys()
    assert len(set(imported.values())) == 2
    install(root, "--target=claude,codex,copilot,gemini")
    for harness in ("claude", "codex", "copilot", "gemini"):
        assert standing_text(root, harness).count("Use tabs everywhere") == 1
        assert [load.name for load in Project(root).trace(harness).loads].count("s") == 1


def test_import_names_a_namesake_that_differs_and_a_forced_install_settles(shelf):
    ours, theirs = ".claude/skills/s/SKILL.md", ".opencode/skill/s/SKILL.md"
    root = repository(shelf.folder / "project", {ours: skill("s"), theirs: skill("s", body="No.")})
    assert "differs from" in cli_json(root, "import", "claude")["skipped"][theirs]
    assert theirs in failure(root, "--target=claude")
    install(root, "--target=claude", "--force")
    assert "Up to date" in install(root, "--frozen").stdout
    assert (root / theirs).exists()


def test_import_leaves_a_file_that_only_a_lenient_harness_can_read(shelf):
    path = ".claude/skills/s/SKILL.md"
    files = {path: skill("s", extra='metadata:\n  v: "1". More.\n'), "CLAUDE.md": "Be brief.\n"}
    root = repository(shelf.folder / "project", files)
    assert "line 5" in cli_json(root, "import", "claude")["skipped"][path]
    install(root, "--target=claude")
    assert (root / path).read_text() == files[path]


def test_an_imported_skill_keeps_its_links_to_files_that_stay(shelf):
    body = "See [a](../../policy.md), [b](../t/SKILL.md) and [c](../../../README.md).\n"
    files = {f".claude/skills/{name}/SKILL.md": skill(name, body=body) for name in "st"}
    root = repository(shelf.folder / "project", files | {".claude/policy.md": "", "README.md": ""})
    install(root, "claude", command="import")
    install(root, "--target=codex")
    moved = body.replace("../../policy", "../../../.claude/policy")
    assert (root / ".agents/skills/s/SKILL.md").read_text().endswith(moved)


def test_a_hint_in_brackets_is_written_as_text(shelf):
    hint = "argument-hint: [file, line]\n"
    files = {".apm/prompts/p.prompt.md": f"---\n{hint}---\nGo.\n"}
    root = local(shelf, files | {".apm/skills/s/SKILL.md": skill("s", extra=hint)})
    install(root, "--target=claude,copilot")
    assert not [f for f in cli_json(root, "check")["findings"] if f["rule"] == "frontmatter"]
    assert '"[file, line]"' in (root / ".claude/commands/p.md").read_text()


def test_a_word_that_a_harness_takes_for_an_import_is_named(shelf):
    root = local(shelf, {".apm/instructions/a.instructions.md": "Ask @review first.\n"})
    (loss,) = losses(cli_json(root, "install", "--target=claude,gemini"))
    assert loss[0] == "gemini"
    assert "@review is taken for an import" in loss[1]


def test_an_imported_codex_agent_stays_read_only(shelf):
    role = 'name="r"\ndescription="d"\nsandbox_mode="read-only"\nmodel="m"\n'
    files = {".codex/agents/r.toml": role + 'developer_instructions="Look."\n'}
    root = repository(shelf.folder / "project", files)
    install(root, "codex", command="import")
    result = cli_json(root, "install", "--target=codex")
    assert tomllib.loads((root / ".codex/agents/r.toml").read_text())["sandbox_mode"] == "read-only"
    assert ("codex", "its frontmatter loses model") in losses(result)


def test_a_lone_skill_packs_without_its_last_archive(shelf):
    files = {"SKILL.md": skill("s"), "apm.yml": "name: s\nversion: 1.0.0-rc.1\n", "readme.env": "x"}
    root = write(shelf.folder / "s", files)
    first, second = cli_json(root, "pack"), cli_json(root, "pack")
    assert first["files"] == second["files"] == ["SKILL.md", "apm.yml"]
    assert first["archive"] == "build/s-1.0.0-rc.1.zip"


def test_check_notices_a_change_behind_a_local_package(shelf):
    write(shelf.folder / "inner", rule("a"))
    root = local(shelf, {"apm.yml": manifest("../inner")})
    install(root)
    write(shelf.folder / "inner", rule("a", "Changed."))
    assert "../inner has changed" in json.dumps(cli_json(root, "check"))


def test_all_targets_together_leave_claude_code_its_scopes(shelf):
    root = local(shelf, rule("py", '---\napplyTo: "**/*.py"\n---\nScoped.'))
    install(root, "--target=all")
    assert "Scoped." not in standing_text(root)


def test_all_targets_include_a_rarer_harness_only_where_it_is_in_use(shelf):
    root = write(local(shelf, rule("a", "Greet.")), {"QWEN.md": "Be brief.\n"})
    install(root, "--target=all")
    targets = tomllib.loads((root / "whyload.lock").read_text("utf-8"))["targets"]
    assert ("qwen" in targets, "gemini" in targets, "vibe" in targets) == (True, True, False)


def test_findings_and_fixes_leave_installed_files_to_their_package(shelf):
    dead = '---\napplyTo: "**/*.{}"\n---\nUse it.'
    files = rule("a", dead.format("php")) | rule("b", dead.format("rb") + " Well.")
    shelf.publish("kit", files | rule("c", "See @../../s.txt, always.") | {"apm.yml": manifest()})
    root = shelf.project("acme/kit", files={"s.txt": "Use tabs.\n"})
    install(root)
    (idle,) = [f for f in cli_json(root, "check")["findings"] if f["rule"] == "dead-glob"]
    assert len(idle["paths"]) == 2
    assert "as it is installed, change it in acme/kit" in idle["fix"]
    before = snapshot(root)
    skipped = cli_json(root, "check", "--fix")["skipped"]
    assert ".claude/rules/c.md is installed" in json.dumps(skipped)
    assert snapshot(root) == before
