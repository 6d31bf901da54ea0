import json
import os
import re
from collections import Counter

import pytest
from helpers import cli, cli_json, git, skill, snapshot, steps, write
from shelf import EVERY, KIT, OBSERVED, failure, install, lock_of, manifest, rule, standing_text

from whyload import Link, Project

STARTS = {
    "empty": {},
    "agents": {"AGENTS.md": "Mine.\n"},
    "claude": {"CLAUDE.md": "Mine.\n"},
    "both": {"AGENTS.md": "Mine.\n", "CLAUDE.md": "Other.\n", "GEMINI.md": "Third.\n"},
    "imported": {"AGENTS.md": "Mine.\n", "CLAUDE.md": "@AGENTS.md\n"},
    "linked": {
        "AGENTS.md": "Mine.\n",
        "CLAUDE.md": Link("AGENTS.md"),
        ".agents/skills/.keep": "",
        ".claude/skills": Link("../.agents/skills"),
    },
}
SOURCES = dict.fromkeys(["a.txt", "lib/src/api/c.txt", "b.py", "src/api/c.txt"], "")


def arrivals(root, harness):
    scenario = steps(*(f"read:{name}" for name in SOURCES), "skill:tidy", "agent:critic")
    loads = [
        x
        for x in Project(root).trace(harness, scenario).loads
        if x.thread == "main" or x.kind == "agent"
    ]
    return Counter(
        (name, load.step) for load in loads for name in re.findall(r"CANARY-(\w+)", load.text)
    )


@pytest.mark.parametrize(
    ("start", "targets"),
    [*(("agents", [one]) for one in EVERY), *((start, EVERY) for start in STARTS)],
    ids=str,
)
def test_each_primitive_arrives_once_and_in_time_or_the_loss_is_named(shelf, start, targets):
    write(shelf.folder / "kit", KIT)
    root = shelf.project("../kit", files=STARTS[start] | SOURCES)
    mine = {harness: "Mine." in standing_text(root, harness) for harness in EVERY}
    result = cli_json(root, "install", "--allow=all", "--target=" + ",".join(targets))
    for harness in set(targets) & set(OBSERVED):
        unscoped = {
            loss["name"]
            for loss in result["losses"]
            if loss["harness"] == harness and loss["tokens"]
        }
        rules = [("PY", 0 if "py" in unscoped else 3), ("API", 0 if "api" in unscoped else 4)]
        assert arrivals(root, harness) == Counter(
            [("ALWAYS", 0), *rules, ("SKILL", 5), ("AGENT", 6)]
        ), harness
        assert not unscoped or harness not in ("claude", "copilot")
        decisions = Project(root).trace(harness).decisions
        assert sum(d.kind == "mcp" and bool(d.tier) for d in decisions) == 1
        assert any("CANARY-PROMPT" in d.text and d.status == "manual" for d in decisions)
        assert len(Project(root).trace(harness).hooks) == (harness != "opencode")
    assert all("Mine." in standing_text(root, harness) for harness in EVERY if mine[harness])


def test_a_dry_run_is_the_same_plan_and_writes_nothing(shelf):
    shelf.publish("kit", KIT)
    root = shelf.project("acme/kit", targets=("claude", "codex"))
    before = snapshot(root)
    dry = cli_json(root, "install", "--dry-run")
    assert "create  .claude/rules/py.md" in cli(root, "install", "--dry-run").stdout
    assert snapshot(root) == before
    assert cli_json(root, "install") == dry | {"applied": True}
    links = {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_symlink()}
    assert {file["path"] for file in dry["files"]} == snapshot(root).keys() - before.keys() | links
    assert lock_of(root)["packages"]["acme/kit"]["always-tokens"] > 0


LAYOUTS = {
    "lone skill": (
        {"SKILL.md": skill("Fancy Name"), "scripts/a.sh": "x"},
        "",
        ["skills/fancy-name/SKILL.md", "skills/fancy-name/scripts/a.sh"],
    ),
    "collection": (
        {
            "skills/a/SKILL.md": skill("a"),
            "skills/group/b/skill.md": skill("b"),
            "template/SKILL.md": skill("t"),
        },
        "",
        ["skills/a/SKILL.md", "skills/b/SKILL.md"],
    ),
    "subfolder": (
        {"skills/a/SKILL.md": skill("a"), "skills/b/SKILL.md": skill("b")},
        "/skills/b",
        ["skills/b/SKILL.md"],
    ),
    "plugin": (
        {
            ".claude-plugin/plugin.json": '{"agents": ["./x/r.md"]}',
            "x/r.md": "Review.\n",
            "agents/no.md": "",
            "commands/go.md": "Go.\n",
        },
        "",
        ["agents/r.md", "commands/go.md"],
    ),
    "one file": (
        {"p/a.prompt.md": "Go.\n", "p/b.prompt.md": "No.\n"},
        "/p/a.prompt.md",
        ["commands/a.md"],
    ),
    "nested rules": (
        {
            ".apm/instructions/web/Règles.instructions.md": "\ufeff---\r\napplyTo: **/*.ts\r\n---\r\nÉ.\r\n"
        },
        "",
        ["rules/regles.md"],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_package_layout(shelf, layout):
    files, path, expected = LAYOUTS[layout]
    shelf.publish("p", files)
    root = shelf.project(f"acme/p{path}")
    install(root)
    assert sorted(snapshot(root / ".claude")) == expected


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + skill("a"),
        "\n" + skill("a"),
        skill("a", "Tidy: tables"),
        skill("a", "word " * 300),
        "# Tidy\nSteps.\n",
        skill("b"),
    ],
)
def test_a_skill_that_some_harness_would_drop_is_written_so_that_none_does(shelf, text):
    root = shelf.project(targets=OBSERVED, files={".apm/skills/a/SKILL.md": text})
    install(root)
    assert {v.status for v in Project(root).why("a", harnesses=OBSERVED).verdicts} == {"eligible"}


def test_leaks_are_left_out_and_named(shelf):
    leaks = [
        ".env",
        ".env.local",
        "evals/e.json",
        "fixtures/x/SKILL.md",
        "scratch.md",
        "AGENTS.md",
        ".github/ci.yml",
    ]
    kept = {".env.example": "", "references/notes.md": "", "tests/example.py": ""}
    links = {"out": Link("/etc/passwd"), "key": Link(".env"), "loop": Link(".")}
    shelf.publish(
        "p",
        {
            "SKILL.md": skill("p", body="See tests/example.py and .env\n"),
            **dict.fromkeys(leaks, "x"),
            **kept,
            **links,
        },
    )
    root = shelf.project("acme/p")
    (row,) = cli_json(root, "install")["packages"]
    assert snapshot(root / ".claude/skills/p").keys() == {"SKILL.md", *kept}
    assert row["left_out"].keys() == {*leaks, *links}


def test_includes_and_skill_narrow_a_package(shelf):
    files = {f".apm/skills/{name}/SKILL.md": skill(name) for name in "abc"} | rule("private")
    shelf.publish("p", files | {"apm.yml": "includes: [.apm/skills/a, .apm/skills/b/]\n"})
    root = shelf.project()
    assert "not in includes" in install(root, "acme/p", "--skill=b").stdout
    assert list(snapshot(root / ".claude")) == ["skills/b/SKILL.md"]
    assert "it has a and b" in failure(root, "acme/p", "--skill=z", status=2)


def test_a_link_to_another_file_of_the_package_still_resolves(shelf):
    shelf.publish("p", {**rule("r", "See [it](../../docs/a%20b.md#x)."), "docs/a b.md": "Guide.\n"})
    root = shelf.project("acme/p")
    install(root)
    assert "(.agents/packages/acme-p/docs/a%20b.md#x)" in standing_text(root)
    assert (root / ".agents/packages/acme-p/docs/a b.md").read_text() == "Guide.\n"


@pytest.mark.skipif(os.name == "nt", reason="needs file modes and sh")
def test_code_needs_consent_which_lapses_when_it_changes(shelf, monkeypatch):
    monkeypatch.setenv("DB_TOKEN", "hunter2")
    shelf.publish("kit", KIT)
    git(shelf.repository("kit"), "update-index", "--chmod=+x", ".apm/hooks/scripts/hi.sh")
    git(shelf.repository("kit"), "commit", "-qm", "mode")
    root = shelf.project("acme/kit", targets=EVERY)
    assert "--allow acme/kit" in " ".join(install(root).stderr.split())
    assert not any(b"db-server" in data or b"hi.sh" in data for data in snapshot(root).values())
    install(root, "--allow=kit")
    assert "would run code" not in install(root, "--json").stdout
    assert os.access(root / ".agents/packages/acme-kit/.apm/hooks/scripts/hi.sh", os.X_OK)
    assert any(
        "CANARY-HOOK" in load.text for load in Project(root, run_hooks=True).trace("claude").loads
    )
    assert not any(b"hunter2" in data for data in snapshot(root).values())
    assert 'env_vars = ["DB_TOKEN"]' in (root / ".codex/config.toml").read_text()
    shelf.publish("kit", KIT | {".apm/hooks/scripts/hi.sh": "echo other\n"})
    assert "would run code" in install(root, command="update").stderr
    assert not (root / ".claude/settings.json").exists()


def test_a_collision_offers_a_rename_that_works(shelf):
    for name in "ab":
        shelf.publish(name, {"skills/review/SKILL.md": skill("review", body=name)})
    root = shelf.project("acme/a", "acme/b")
    offered = [
        line.strip() for line in cli(root, "install").stderr.splitlines() if line.startswith("  ")
    ]
    write(root, {"whyload.toml": "\n".join(offered)})
    install(root)
    assert "name: b-review" in (root / ".claude/skills/b-review/SKILL.md").read_text()


def test_the_users_own_skill_in_another_folder_is_a_collision(shelf):
    shelf.publish("a", {"skills/review/SKILL.md": skill("review")})
    root = shelf.project(
        "acme/a", files={".github/skills/review/SKILL.md": skill("review", body="Mine.")}
    )
    assert "your own .github/skills/review/SKILL.md" in failure(root)


def test_overrides_exclude_and_rescope(shelf):
    shelf.publish("a", rule("one") | rule("two") | {".apm/agents/bad.md": "---\n: [\n---\n"})
    root = shelf.project("acme/a")
    assert "acme/a: .apm/agents/bad.md:" in failure(root, status=2)
    changes = [("one", "exclude = true"), ("bad", "exclude = true"), ("two", 'scope = ["src/**"]')]
    write(
        root,
        {
            "whyload.toml": "".join(
                f'[[override]]\npackage = "acme/a"\nname = "{n}"\n{c}\n' for n, c in changes
            )
        },
    )
    install(root)
    assert snapshot(root / ".claude") == {"rules/two.md": b'---\npaths: ["src/**/*"]\n---\ntwo\n'}


def test_a_glob_that_a_dialect_widens_is_named_with_a_real_file(shelf):
    files = {
        ".apm/instructions/r.md": "---\napplyTo: src/*\n---\nText.\n",
        "src/a": "",
        "src/deep/b": "",
    }
    (loss,) = cli_json(shelf.project(files=files), "install")["losses"]
    assert "also cover 1 file, such as src/deep/b" in loss["message"]


def test_text_that_would_pass_codexs_cap_goes_elsewhere(shelf):
    root = shelf.project(
        targets=["codex"],
        files={"AGENTS.md": "x" * 32_700 + "\n", **rule("r", "word " * 50 + "END")},
    )
    install(root)
    assert "END" in standing_text(root, "codex")


def test_a_phantom_says_when_only_the_home_folder_meets_it(shelf):
    shelf.publish("base", {"skills/declared/SKILL.md": skill("declared")})
    text = "Use the `declared` skill. Then use the `mine` skill. See [x](../gone.md)."
    shelf.publish("a", {"apm.yml": manifest("acme/base"), **rule("r", text)})
    write(shelf.folder / "home", {".claude/skills/mine/SKILL.md": skill("mine")})
    root = shelf.project("acme/a")
    gone, mine = cli_json(root, "install")["warnings"]
    assert "../gone.md" in gone
    assert "only because of ~/.claude/skills/mine/SKILL.md in your home folder" in mine
    assert [f["rule"] for f in cli_json(root, "check")["findings"]].count("phantom") == 2


def test_why_and_check_know_the_resolve_phase(shelf):
    shelf.publish("kit", KIT)
    root = shelf.project("acme/kit", files=rule("own", "Our rule."))

    def phase(target):
        return cli_json(root, "why", target, "--harness=claude")["verdicts"][0]["phase"]

    def rules():
        return {f["rule"] for f in cli_json(root, "check")["findings"] if f["severity"] != "note"}

    own = ".apm/instructions/own.instructions.md"
    assert (phase("acme/kit"), phase(own), rules()) == ("resolve", "resolve", {"not-installed"})
    install(root)
    assert (phase("tidy"), phase(own), rules()) == (None, None, set())
    (root / ".claude/skills/tidy/SKILL.md").unlink()
    assert phase(".claude/skills/tidy/SKILL.md") == phase("tidy") == "resolve"
    write(root, {".claude/rules/style.md": "Edited.\n", **rule("own", "Our new rule.")})
    assert phase(own) == "resolve"
    assert rules() >= {"not-installed", "edited-install", "stale-lock"}


def test_a_global_install_serves_every_project_and_leaves_this_one_alone(shelf):
    shelf.publish("kit", KIT)
    root = shelf.project()
    before = snapshot(root)
    install(root, "acme/kit", "--global", "--allow=all", "--target=" + ",".join(OBSERVED))
    assert snapshot(root) == before
    assert [standing_text(root, harness).count("CANARY-ALWAYS") for harness in OBSERVED] == [1] * 5
    install(root, "kit", "-g", command="remove")
    assert snapshot(shelf.folder / "home").keys() == {".apm/apm.yml", ".apm/whyload.lock"}


def test_tree_names_a_files_owner(shelf):
    shelf.publish("kit", KIT)
    root = shelf.project("acme/kit")
    install(root)
    assert (
        json.loads(cli(root, "tree", ".claude/skills/tidy", "--json").stdout)["packages"][0]["id"]
        == "acme/kit"
    )
    assert "needed by your project" in cli(root, "tree", ".claude/rules/py.md").stdout
