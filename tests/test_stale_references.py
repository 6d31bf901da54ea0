"""Stale references, judged on real git histories."""

import json
import re

import pytest
from helpers import cli, cli_json, git, project, repository, skill, write

from whyload import Link


def commit(root, files=None, *, moves=(), gone=()):
    for old, new in moves:
        (root / new).parent.mkdir(parents=True, exist_ok=True)
        git(root, "mv", old, new)
    if gone:
        git(root, "rm", "-rq", *gone)
    git(write(root, files or {}), "add", "-A")
    git(root, "commit", "-qm", "change")


def reported(root, *options, rule="stale-reference"):
    return [one for one in cli_json(root, "check", *options)["findings"] if one["rule"] == rule]


def lines(root, *options):
    return [finding["line"] for finding in reported(root, *options)]


def scripts(**named):
    return json.dumps({"scripts": named})


def hook(command, event="PreToolUse"):
    hooks = {event: [{"hooks": [{"type": "command", "command": command}]}]}
    return {".claude/settings.json": json.dumps({"hooks": hooks}, indent=1)}


def test_a_moved_file_a_dead_link_and_a_renamed_script_are_three_findings(tmp_path):
    text = (
        "Sessions are in `src/auth/session.py`.\nSee [the guide](docs/guide.md).\n"
        "Run `npm run lint`.\nThe build writes `dist/app.js`.\n"
        "Name tests like `src/foo/bar.test.ts`.\nTo add a page, create `src/pages/<name>.py`.\n"
    )
    files = {"src/auth/session.py": "x\n", "docs/guide.md": "g\n", ".gitignore": "dist/\n"}
    files |= {"CLAUDE.md": text, "package.json": scripts(lint="x", test="x")}
    root = repository(tmp_path, files, commit=True)
    assert lines(root) == []
    manifest = {"package.json": scripts(**{"lint:all": "x", "test": "x"})}
    moves = [("src/auth/session.py", "src/auth/sessions.py")]
    commit(root, manifest, moves=moves, gone=["docs/guide.md"])
    moved, dead, script = reported(root)
    assert [one["line"] for one in (moved, dead, script)] == [1, 2, 3]
    assert "renamed to src/auth/sessions.py" in moved["message"]
    assert "deleted" in dead["message"]
    assert "renamed to lint:all" in script["message"]


def test_fix_follows_a_chain_of_renames_in_each_manner_of_writing(tmp_path):
    text = "\ufeffSee [`docs/a.md`](./docs/a.md#top) & docs/a.md.\r\nAll of `docs/` > é.\r\n"
    files = {"CLAUDE.md": text, "docs/a.md": "The guide.\n"}
    files[".claude/skills/s/SKILL.md"] = skill("s", body="Read [it](../../../docs/a.md).\n")
    root = repository(tmp_path, files, commit=True)
    commit(root, moves=[("docs", "old")])
    commit(root, moves=[("old", "manual")])
    (finding,) = reported(root)
    assert len(finding["paths"]) == 2
    cli(root, "check", "--fix")
    assert (root / "CLAUDE.md").read_bytes() == text.replace("docs/", "manual/").encode()
    assert "(../../../manual/a.md)" in (root / ".claude/skills/s/SKILL.md").read_text()
    assert lines(root) == []


def test_an_uncommitted_change_counts_and_the_store_sees_each_step(tmp_path):
    files = {"CLAUDE.md": "See `src/a.py`.\n", "src/a.py": "one\n", "src/c.py": ""}
    root = repository(tmp_path, files, commit=True)
    assert lines(root) == []
    (root / "src/a.py").rename(root / "src/b.py")
    assert "deleted in an uncommitted change" in reported(root)[0]["message"]
    git(root, "add", "-A")
    assert "renamed to src/b.py in an uncommitted change" in reported(root)[0]["message"]
    commit(root)
    assert git(root, "rev-parse", "HEAD")[:8] in reported(root)[0]["message"]


def test_a_warm_check_does_not_ask_for_history(tmp_path, monkeypatch):
    root = repository(tmp_path, {"CLAUDE.md": "See `src/a.py`.\n", "src/a.py": ""}, commit=True)
    commit(root, gone=["src"])
    monkeypatch.setattr("whyload.store.disk.is_settled", lambda *_: True)
    assert lines(root) == [1]
    monkeypatch.delattr("whyload.tree.history.Log")
    assert lines(root) == [1]


def test_a_guard_without_its_script_is_an_error_and_another_hook_a_warning():
    def severities(event):
        found = project(hook('"$CLAUDE_PROJECT_DIR"/hooks/guard.sh', event)).check().findings
        return [(one.rule, one.severity) for one in found if "guard.sh" in one.message]

    assert severities("PreToolUse") == [("hook-fails", "error")]
    assert severities("PostToolUse") == [("hook-fails", "warning")]


@pytest.mark.parametrize("command", ['sh "$CLAUDE_PROJECT_DIR"/{}', "jq . | npx ts-node {}"])
def test_fix_follows_the_rename_of_a_guard(tmp_path, command):
    files = {**hook(command.format("bin/a.sh")), "bin/a.sh": "exit 0\n"}
    root = repository(tmp_path, files | {"CLAUDE.md": "`bin/a.sh` guards.\n"}, commit=True)
    commit(root, moves=[("bin/a.sh", "bin/b.sh")])
    (finding,) = cli_json(root, "check")["findings"]
    assert (finding["severity"], "renamed to bin/b.sh" in finding["message"]) == ("error", True)
    assert cli(root, "check", "--fix", "--strict").exit_code == 0
    for name, text in hook(command.format("bin/b.sh")).items():
        assert (root / name).read_text() == text


def test_a_server_whose_script_moved_is_told_where_to(tmp_path):
    servers = json.dumps({"mcpServers": {"db": {"command": "node", "args": ["db.js"]}}}, indent=1)
    root = repository(tmp_path, {".mcp.json": servers, "db.js": "serve();\n"}, commit=True)
    commit(root, moves=[("db.js", "tools/db.js")])
    (finding,) = reported(root, "--harness=claude", rule="server-fails")
    assert "renamed to tools/db.js" in finding["message"]


@pytest.mark.parametrize(
    ("path", "key", "words"),
    [
        (".cursor/mcp.json", "mcpServers", ["node", "${workspaceFolder}/bin/old.js"]),
        (".vscode/mcp.json", "servers", ["node", "${workspaceFolder}/bin/old.js"]),
        (".mcp.json", "mcpServers", ["deno", "run", "--config", "x", "bin/old.js"]),
        (".mcp.json", "mcpServers", ["npm", "run", "old"]),
    ],
)
def test_fix_follows_a_rename_in_any_servers_command(tmp_path, path, key, words):
    def config(name):
        command, *args = (re.sub(r"\bold\b", name, word) for word in words)
        return json.dumps({key: {"old": {"command": command, "args": args}}}, indent=1)

    files = {path: config("old"), "bin/old.js": "serve();\n", "package.json": scripts(old="go")}
    root = repository(tmp_path, files, commit=True)
    commit(root, {"package.json": scripts(new="go")}, moves=[("bin/old.js", "bin/new.js")])
    assert len(reported(root, rule="server-fails")) == 1
    cli(root, "check", "--fix")
    assert (root / path).read_text() == config("new")


@pytest.mark.parametrize(
    ("script", "count"),
    [("${workspaceFolder}/db.js", 1), ("${workspaceFolder}/dist/db.js", 0), ("db.js", 0)],
)
def test_an_editors_server_needs_no_history_if_its_script_is_anchored(script, count):
    servers = json.dumps({"mcpServers": {"db": {"command": "node", "args": [script]}}})
    findings = project({".cursor/mcp.json": servers}).check().findings
    assert [one.rule for one in findings] == ["server-fails"] * count


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("+Use $release-notes before a tag.", ".agents/skills/release-notes/SKILL.md"),
        ("+Use `$release-notes` before a tag.", ".agents/skills/release-notes/SKILL.md"),
        ("+Delegate the changelog to `release-notes`.", ".claude/agents/release-notes.md"),
    ],
)
def test_a_call_needs_no_noun(tmp_path, line, path):
    text = [line, "The branch is `release-notes`."]
    assert_marked(tmp_path, text, {path: skill("release-notes")}, gone=[path])


@pytest.mark.parametrize("path", [".claude/agents/db.md", ".claude/skills/db/SKILL.md"])
def test_a_guard_in_frontmatter_needs_its_script(path):
    hooks = "hooks:\n  PreToolUse:\n  - hooks:\n    - {type: command, command: sh bin/guard.sh}\n"
    files = {path: skill("db", extra=hooks)}
    (found,) = (one for one in project(files).check().findings if one.severity != "note")
    assert (found.rule, found.severity, found.line) == ("hook-fails", "error", 7)
    assert project(files | {"bin/guard.sh": "true\n"}).check().passes(strict=True)


@pytest.mark.parametrize("folder", ["skills", ".ai/skills"])
def test_a_skill_that_a_symlink_brings_is_checked(folder):
    body = "Read [one](gone.md).\nRead [two](../../../guide.md).\n"
    files = {f"{folder}/s/SKILL.md": skill("s", body=body), "guide.md": "Go.\n"}
    findings = project(files | {".claude/skills": Link(f"../{folder}")}).check().findings
    (found,) = (one for one in findings if one.severity != "note")
    assert (found.path, found.line) == (f"/repo/{folder}/s/SKILL.md", 5)
    assert "The same goes" not in found.message


def test_fix_follows_the_rename_of_an_import(tmp_path):
    files = {"CLAUDE.md": "@docs/a.md\n", "docs/a.md": "Use tabs.\n"}
    files[".claude/commands/c.md"] = "Read `docs/a.md`.\n"
    root = repository(tmp_path, files, commit=True)
    commit(root, moves=[("docs/a.md", "docs/b.md")])
    (finding,) = cli_json(root, "check")["findings"]
    assert (finding["rule"], len(finding["paths"])) == ("broken-import", 2)
    assert cli(root, "check", "--fix", "--strict").exit_code == 0
    assert (root / "CLAUDE.md").read_text() == "@docs/b.md\n"


def assert_marked(tmp_path, text, before, after=None, *, moves=(), gone=(), at="CLAUDE.md"):
    """After one change, just the lines that start with + are reported."""
    written = "\n".join(line.removeprefix("+") for line in text) + "\n"
    root = repository(tmp_path, {at: written, **before}, commit=True)
    commit(root, after, moves=moves, gone=gone)
    causes = (cause for finding in reported(root) for cause in finding["causes"])
    found = {cause["line"] for cause in causes if cause["path"] == at}
    assert [text[number - 1] for number in sorted(found)] == [x for x in text if x[:1] == "+"]
    return root


def test_what_is_no_claim_about_the_project_is_left_alone(tmp_path):
    text = [
        "+The entry is `src/a.py`.",
        "+`src/b.py` purges deleted users.",
        "+Settings are in c.toml.",
        "Never there: `src/never.py`, origin/main, `@scope/src`, https://x.org/src/a.py, GET /src/d.",
        "Do not recreate `src/a.py`.",
        "Call `GET src/a.py`.",
        "The generator writes `src/a.py`.",
        "Read `src/a.py` if it exists.",
        "Copy your keys to `conf/local.env`.",
        "Each package has its `util/e.py`.",
        "Name files like `src/a.py`.",
        "<!-- src/a.py -->",
        "```python",
        "open('src/a.py')",
        "```",
    ]
    old = dict.fromkeys(
        ["src/a.py", "src/b.py", "c.toml", "d.toml", "conf/local.env", "util/e.py"], ""
    )
    new = {".gitignore": "*.env\n", "p/util/e.py": "p", "q/util/e.py": "q"}
    root = assert_marked(tmp_path, text, old, new, gone=list(old))
    commit(root, {"CLAUDE.md": "`src/a.py` was removed.\nTools look in d.toml.\n"})
    assert lines(root) == []  # these were written with the files gone


def test_a_drawn_tree_is_read_from_the_root_whatever_it_calls_that(tmp_path):
    text = ["```", "my-app/", "├── src/", "│   ├── a.py", "+│   └── b.py   # B", "└── c.py", "```"]
    files = {"src/a.py": "a", "src/b.py": "b", "c.py": "c"}
    root = assert_marked(tmp_path, text, files, moves=[("src/b.py", "src/bee.py")])
    cli(root, "check", "--fix")
    assert "│   └── bee.py   # B\n" in (root / "CLAUDE.md").read_text(encoding="utf-8")


def test_scripts_are_looked_up_in_the_package_that_the_command_means(tmp_path):
    def web(**named):
        return json.dumps({"name": "@x/site", "scripts": named})

    text = [
        "+`cd web && npm run dev`",
        "+`pnpm --filter @x/site dev`",
        "+`yarn e2e`",
        "`npm run dev`, `npm run never`, `yarn eslint`, `bun test`, `pnpm --filter other dev`",
        "In web/, `npm run lint`.",
    ]
    before = {"package.json": scripts(dev="a", e2e="b", eslint="c", test="d", lint="e")}
    before["web/package.json"] = web(dev="f")
    top = json.dumps({"scripts": {"dev": "a"}, "devDependencies": {"eslint": "9"}})
    assert_marked(tmp_path, text, before, {"package.json": top, "web/package.json": web(lint="e")})


def test_targets_and_recipes(tmp_path):
    text = ["+`make fmt`", "+`make -C lib old`", "+`just ship`", "`make test run-db`, `just t`"]
    before = {"Makefile": "fmt:\n\tf\ntest:\n\tt\nrun-db:\n\tr\n", "lib/Makefile": "old:\n\to\n"}
    before["justfile"] = "ship:\n  s\nt:\n  x\n"
    after = {"Makefile": "include mk/*.mk\nformat:\n\tf\nrun-%:\n\tx\n", "mk/a.mk": "test:\n\tt\n"}
    after |= {"lib/Makefile": "new:\n\tn\n", "justfile": "alias t := test\ntest:\n  x\n"}
    root = assert_marked(tmp_path, text, before, after)
    cli(root, "check", "--fix")
    assert (root / "CLAUDE.md").read_text().startswith("`make format`\n`make -C lib old`\n")


def test_skills_agents_and_commands_by_name(tmp_path):
    text = [
        "+Use the `tidy-up` skill.",
        "+Ask the code-critic agent.",
        "+Then run /ship.",
        "The `kept` skill, the `never-here` skill, /review, and the mounts `/usr`, `/lib`, `/opt`, "
        "`/sys`, `/proc`, `/var` and `/ship`.",
    ]
    body = "".join(f"Step {number} of tidying.\n" for number in range(9))
    before = {f".claude/skills/{name}/SKILL.md": skill(name) for name in ("tidy-up", "kept")}
    before[".claude/skills/tidy-up/SKILL.md"] += body
    gone = [
        ".claude/agents/code-critic.md",
        ".claude/commands/ship.md",
        ".claude/commands/review.md",
    ]
    before |= {name: skill("x") for name in gone}
    after = {".claude/skills/sort/SKILL.md": skill("sort") + body}
    moves = [(".claude/skills/tidy-up", ".claude/skills/sort")]
    root = assert_marked(tmp_path, text, before, after, moves=moves, gone=gone)
    cli(root, "check", "--fix")
    assert (root / "CLAUDE.md").read_text().startswith("Use the `sort` skill.\n")


@pytest.mark.parametrize("platform", ["linux", "macos"])
def test_links_and_letter_case_need_no_history(platform):
    text = "See `src/Auth.py`.\nRead [it](docs/gone.md).\nNot `src/no.py` or [text](url).\n"
    found = project({"CLAUDE.md": text, "src/auth.py": ""}, platform=platform).check().findings
    assert [(one.rule, one.line) for one in found] == [("stale-reference", n) for n in (1, 2)]


def test_a_bundled_script_needs_no_history():
    body = (
        "```sh\npython scripts/a.py\npython scripts/b.py\nsh ${CLAUDE_SKILL_DIR}/assets/c.sh\n```"
    )
    files = {
        ".claude/skills/s/SKILL.md": skill("s", body=body),
        ".claude/skills/s/scripts/a.py": "",
    }
    (finding,) = project(files).check().findings
    assert (finding.rule, finding.line) == ("skill-reference", 7)
    assert finding.message.endswith("line 8")


@pytest.fixture
def origin(tmp_path):
    """Its base has one stale line, and its last commit makes two more stale."""
    files = {"CLAUDE.md": "`src/old.py`\n`src/a.py`\n`npm run lint`\n", "src/old.py": "old\n"}
    files |= {"src/a.py": "a\n", "lib/b.py": "", "package.json": scripts(lint="x")}
    root = repository(tmp_path / "origin", files, commit=True)
    commit(root, gone=["src/old.py"])
    git(root, "branch", "base")
    commit(root, {"package.json": scripts()}, moves=[("src/a.py", "lib/a.py")])
    git(root, "config", "uploadpack.allowFilter", "true")
    return root


def clone(origin, *options):
    git(origin.parent, "clone", "-q", *options, origin.as_uri(), "clone")
    return origin.parent / "clone"


def test_under_base_only_what_the_change_made_stale_is_new(origin):
    assert (lines(origin), lines(origin, "--base=base")) == ([1, 2, 3], [2, 3])


def test_a_shallow_clone_says_less_and_uses_the_base(origin):
    root = clone(origin, "--depth=1")
    assert lines(root) == []
    git(root, "fetch", "-q", "--deepen=1")
    assert lines(root) == lines(root, "--base=HEAD~1") == [2, 3]


def test_the_merge_commit_of_a_pull_request_needs_no_more_than_its_parents(origin):
    git(origin, "switch", "-qc", "pull", "base")
    git(origin, "merge", "-q", "--no-ff", "main", "-m", "merge")
    moved, script = reported(clone(origin, "--depth=2"), "--base=HEAD^1")
    assert moved["message"].endswith("renamed to lib/a.py since HEAD^1")
    assert script["line"] == 3


@pytest.mark.parametrize(("held_back", "expected"), [("blob:none", [1, 2]), ("tree:0", [])])
def test_a_partial_clone_fetches_nothing(origin, held_back, expected):
    root = clone(origin, f"--filter={held_back}")
    objects = git(root, "count-objects", "-v")
    assert lines(root) == expected
    assert git(root, "count-objects", "-v") == objects


def test_what_a_sparse_checkout_leaves_out_is_not_gone(origin):
    commit(origin, {"CLAUDE.md": "`lib/b.py`, [a](lib/a.py), `lib/`\n"})
    root = clone(origin, "--sparse")
    assert not (root / "lib").exists()
    assert lines(root) == []


def test_a_published_skill_speaks_of_its_bundle_and_not_of_this_project(tmp_path):
    body = "Read `docs/adr/one.md`.\nRun `${CLAUDE_PLUGIN_ROOT}/bin/go.sh`.\nSee `notes/a.md`.\n"
    gone = ["docs/adr/one.md", "bin/go.sh", "skills/s/notes/a.md"]
    files = {
        ".claude-plugin/plugin.json": '{"name": "p"}',
        "skills/s/SKILL.md": skill("s", body=body),
    }
    root = repository(tmp_path, files | dict.fromkeys(gone, ""), commit=True)
    commit(root, gone=gone)
    assert lines(root) == [6, 7]


def test_an_installed_skill_speaks_of_any_project(tmp_path):
    body = "The button is in `web/parts/button.tsx`.\nRead [the steps](references/steps.md).\n"
    bundle = ".claude/skills/ui/references/steps.md"
    files = {".claude/skills/ui/SKILL.md": skill("ui", body=body), bundle: "Add it.\n"}
    root = repository(tmp_path, files | {"web/parts/button.tsx": "x\n"}, commit=True)
    commit(root, gone=["web/parts/button.tsx", bundle])
    assert len(reported(root)) == 2
    commit(root, {"skills-lock.json": json.dumps({"skills": {"ui": {"source": "acme/ui"}}})})
    [left] = reported(root)
    assert "steps.md is gone" in left["message"]


@pytest.mark.parametrize("shelf", ["docs/archive/src/session.py", "src/session.py.bak"])
def test_a_file_that_was_put_away_is_no_successor(tmp_path, shelf):
    files = {"CLAUDE.md": "Sessions live in `src/session.py`.\n", "src/session.py": "x = 1\n"}
    root = repository(tmp_path, files, commit=True)
    commit(root, moves=[("src/session.py", shelf)])
    [finding] = reported(root)
    assert f"put away as {shelf}" in finding["message"]
    assert not finding["fixable"]


def test_a_made_up_name_that_was_once_a_file_is_not_reported(tmp_path):
    root = repository(tmp_path, {"tests/unit/ExampleTest.php": "x\n"}, commit=True)
    commit(root, {"tests/unit/CartTest.php": "y\n"}, gone=["tests/unit/ExampleTest.php"])
    commit(root, {"CLAUDE.md": "Run one file: `pest tests/unit/ExampleTest.php`.\n"})
    assert lines(root) == []


def test_a_folder_that_a_tool_fills_is_not_stale_for_one_stray_commit(tmp_path):
    text = "Look in `notes/shared/` first.\n"
    root = repository(tmp_path, {"CLAUDE.md": text, "notes/shared/a.md": "x\n"}, commit=True)
    commit(root, gone=["notes"])
    assert lines(root) == [1]
    commit(root, {"CLAUDE.md": text + "Then look in `notes/mine/` and `notes/global/`.\n"})
    assert lines(root) == []


def test_many_files_that_one_commit_took_from_a_folder_are_one_finding(tmp_path):
    pages = [f"kb/{part}/guide.md" for part in ("core", "api", "web", "ops")]
    text = "".join(f"See `{page}`.\n" for page in pages)
    files = {page: f"{page}\n" for page in (*pages, "kb/kept.md")}
    root = repository(tmp_path, files | {"CLAUDE.md": text}, commit=True)
    commit(root, gone=pages)
    [finding] = reported(root)
    assert {cause["line"] for cause in finding["causes"]} == {1, 2, 3, 4}


@pytest.mark.parametrize(("known", "expected"), [("api", []), ("api web db", [5])])
def test_a_subagent_that_knows_the_project_is_believed(tmp_path, known, expected):
    files = {f"pkg/{name}/a.go": f"{name}\n" for name in ("api", "web", "db", "grants")}
    root = repository(tmp_path, files, commit=True)
    commit(root, gone=["pkg/grants"])
    others = " ".join(f"`pkg/{name}/`" for name in known.split())
    body = (
        f"---\nname: guard\ndescription: Review access.\n---\nRead `pkg/grants/`.\nAlso {others}.\n"
    )
    commit(root, {".claude/agents/guard.md": body})
    assert lines(root) == expected


@pytest.mark.parametrize("agents", ["cursor,codex", "cursor,claude"])
def test_fix_mends_a_source_that_sync_has_copied(tmp_path, agents):
    rule = "---\nglobs: src/**\n---\nSessions live in `src/auth/session.py`.\n"
    files = {".cursor/rules/auth.mdc": rule, "src/auth/session.py": "x = 1\n"}
    root = repository(tmp_path, files, commit=True)
    assert cli(root, "sync", "--harness", agents).exit_code == 0
    commit(root, moves=[("src/auth/session.py", "src/auth/sessions.py")])
    assert [one["fixable"] for one in reported(root)] == [True]
    cli(root, "check", "--fix")
    assert "sessions.py" in (root / ".cursor/rules/auth.mdc").read_text()
    assert cli(root, "sync", "--harness", agents).exit_code == 0
    assert lines(root) == []


@pytest.mark.parametrize(
    ("text", "old"),
    [
        ("To recreate the database run `scripts/reset_db.sh`.", "scripts/reset_db.sh"),
        ("Run `build.sh` before every commit.\nNever run `build.sh` as root.", "build.sh"),
        ("The server is in `server.ts` and runs on `next.js`.", "server.ts"),
        ("Start at `api/main_app.py`.\nRoutes: `api/users` and `api/orders`.", "api/main_app.py"),
    ],
)
def test_other_words_do_not_excuse_the_whole_path_of_a_deleted_file(tmp_path, text, old):
    root = repository(tmp_path, {"CLAUDE.md": f"{text}\n", old: "x\n"}, commit=True)
    commit(root, gone=[old])
    assert lines(root) == [1]


def test_a_skill_that_runs_a_deleted_script_of_one_word(tmp_path):
    page = {".claude/skills/a/SKILL.md": skill("a", body="Run `deploy.sh` from the root.\n")}
    root = repository(tmp_path, page | {"deploy.sh": "x\n"}, commit=True)
    commit(root, gone=["deploy.sh"])
    assert lines(root) == [5]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("## Example commands\nRun `npm run lint` first.", [2]), ("Tasks like `npm run lint`.", [])],
)
def test_a_usual_script_is_excused_only_by_its_own_sentence(tmp_path, text, expected):
    files = {"CLAUDE.md": f"{text}\n", "package.json": '{"scripts": {"lint": "x"}}'}
    root = repository(tmp_path, files, commit=True)
    commit(root, {"package.json": "{}"})
    assert lines(root) == expected


def test_a_sample_of_markdown_that_ends_after_a_blank_line_hides_nothing(tmp_path):
    text = "```markdown\n# Title\n\n```\nThen run `scripts/release_notes.py`.\n"
    root = repository(tmp_path, {"CLAUDE.md": text, "scripts/release_notes.py": "x"}, commit=True)
    commit(root, gone=["scripts/release_notes.py"])
    assert lines(root) == [5]


@pytest.mark.parametrize(
    ("old", "new"),
    [("docs/legal/NOTICE", "docs/legal/NOTICE.txt"), ("pkg/zip.go", "pkg/archive/zip.go")],
)
def test_a_rename_that_only_looks_like_putting_away_is_followed(tmp_path, old, new):
    root = repository(tmp_path, {"CLAUDE.md": f"See `{old}`.\n", old: "x = 1\n"}, commit=True)
    commit(root, moves=[(old, new)])
    assert [one["fix"] for one in reported(root)] == [f"write {new}"]


def test_a_package_in_the_project_speaks_of_the_project(tmp_path):
    page = {"kit/SKILL.md": skill("kit", body="Run `tools/rel/release_notes.py`.\n")}
    root = repository(tmp_path, page | {"tools/rel/release_notes.py": "x\n"}, commit=True)
    assert cli(root, "install", "./kit", "--harness", "claude").exit_code == 0
    commit(root)
    commit(root, gone=["tools/rel/release_notes.py"])
    assert lines(root) == [5]
