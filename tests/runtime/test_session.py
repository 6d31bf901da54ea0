import json
import runpy
from pathlib import Path

import pytest
from helpers import cli, cli_json, example_files, project, repository, skill, steps, write
from skills import MIGRATE, SKILLS

from whyload import Link, Outcome, Session, WhyloadError

RULE = '---\napplyTo: "**/*.py"\n---\nUse types.\n'


@pytest.fixture
def root(tmp_path):
    files = {
        "AGENTS.md": "Be brief. See [x](x.md).\n",
        "CLAUDE.md": Link("AGENTS.md"),
        "x.md": "Linked.\n",
    }
    return repository(
        tmp_path / "repo", SKILLS | files | {".github/instructions/py.instructions.md": RULE}
    )


def names(additions):
    return [addition.name for addition in additions]


def test_each_thing_arrives_when_it_should_and_once(root):
    session = Session(root)
    assert names(session.start()) == ["AGENTS.md"]
    assert session.touch("a.txt") == session.turn("thanks, go on") == []
    assert [addition.text for addition in session.touch("src/a.py")] == ["Use types.\n"]
    (pulled,) = session.turn(MIGRATE)
    assert "CANARY-MIGRATE" in pulled.text
    assert "CANARY-MORE" not in pulled.text
    assert session.turn(MIGRATE) == session.touch("b.py") == []
    outcomes = [
        entry.outcome for entry in session.log if entry.name == "db-migrations" and entry.turn > 1
    ]
    assert outcomes == [Outcome.PULLED, Outcome.ALREADY_LOADED]


def test_a_change_or_a_compaction_sends_text_again(root):
    session = Session(root)
    assert names(session.turn(MIGRATE)) == ["AGENTS.md", "db-migrations"]
    write(root, {"AGENTS.md": "Be kind.\n"})
    assert names(session.turn(MIGRATE)) == ["AGENTS.md"]
    session.compacted()
    assert names(session.turn(MIGRATE)) == ["AGENTS.md", "db-migrations"]


def test_eager_text_can_take_a_skills_room_but_not_a_forced_ones(root):
    session = Session(write(root, {"AGENTS.md": "Word. " * 100}), budget=210)
    assert names(session.turn(MIGRATE)) == ["AGENTS.md"]
    (starved,) = (entry for entry in session.log if entry.outcome is Outcome.NO_BUDGET)
    assert "registered but not pulled" in starved.reason
    assert "AGENTS.md (201)" in starved.reason
    assert names(session.turn("use /db-migrations.")) == ["db-migrations"]


def test_a_hidden_skill_is_never_routed_listed_or_loaded_by_the_model(root):
    session = Session(root, mode="listing")
    assert "wipe" not in session.start()[-1].text
    assert names(Session(root).turn("Wipe the staging cluster")) == ["AGENTS.md"]
    with pytest.raises(WhyloadError, match="hidden"):
        session.load_skill("wipe")
    assert names(session.turn("/wipe now")) == ["wipe"]


@pytest.mark.parametrize("budget", [2000, 70, 30, 0])
def test_a_listing_keeps_to_its_budget(root, budget):
    write(root, {"whyload.toml": f"[runtime]\nlisting-budget = {budget}\n"})
    listed = Session(root, mode="listing").start()[1:]
    assert sum(addition.tokens for addition in listed) <= budget
    assert any("release" in addition.text for addition in listed) == bool(budget)


@pytest.mark.parametrize(
    "path", ["../release/SKILL.md", "/etc/passwd", "out", "..\\release\\SKILL.md", "absent"]
)
def test_a_bundled_file_comes_only_from_the_skills_folder(root, path):
    session = Session(write(root, {".agents/skills/db-migrations/out": Link("../../../x.md")}))
    assert session.read_skill_file("db-migrations", "references/more.md")[0].text == "CANARY-MORE\n"
    with pytest.raises(WhyloadError, match="has no file"):
        session.read_skill_file("db-migrations", path)


APC = {
    ".apc/skills/notes.md": "# Meeting notes\nSummarize them.\n",
    ".apc/skills/release/SKILL.md": "CANARY-FOLDER\n",
    ".apc/skills/release.md": "Flat.\n",
    ".apc/agents/editor.md": "---\nSkills: release, ghost\n---\nCANARY-EDITOR\n",
}


def test_an_agents_body_and_skills_go_to_the_child_only(root):
    session = Session(write(root, APC))
    assert names(session.delegate("editor").start()) == [
        ".apc/agents/editor.md",
        "release",
        "AGENTS.md",
    ]
    assert names(session.start()) == ["AGENTS.md"]


def test_the_catalog_shows_shadowing_and_unknown_names(root, tmp_path):
    home = write(
        tmp_path / "home",
        {
            ".apx/skills/whyload-diagnose/SKILL.md": "Mine.\n",
            ".claude/skills/css/SKILL.md": skill("css"),
        },
    )
    catalog = cli_json(write(root, APC), "route", env={"HOME": str(home), "USERPROFILE": str(home)})
    assert [
        (s["name"], s["origin"], s["shadowed_by"]) for s in catalog["skills"] if s["shadowed_by"]
    ] == [
        ("css", "global", ".agents/skills/css/SKILL.md"),
        *[("release", "project", ".apc/skills/release/SKILL.md")] * 2,
        ("whyload-diagnose", "built-in", "~/.apx/skills/whyload-diagnose/SKILL.md"),
    ]
    assert catalog["unknown_skills"] == [{"agent": ".apc/agents/editor.md", "skill": "ghost"}]


def test_apx_is_in_the_load_model():
    opened = project(APC | {"AGENTS.md": "Root.\n"})
    loads = opened.trace("apx", steps("skill:notes", "agent:editor")).loads
    texts = [(load.thread, load.text) for load in loads]
    assert texts[:3] == [("main", "Root."), ("main", "release, "), ("main", "notes, ")]
    assert texts[4:] == [("child", "CANARY-EDITOR"), ("child", "CANARY-FOLDER")]
    assert {finding.rule for finding in opened.check(harnesses=["apx"]).findings} >= {
        "shadowed",
        "broken-import",
    }


def test_batch_answers_line_for_line(root):
    queries = "\ufeff" + "".join(
        json.dumps({"query": q}) + "\r\n" for q in (MIGRATE, "thanks", "/wipe")
    )
    result = cli(root, "route", "--batch", write(root, {"q": queries}) / "q")
    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert [answer["inline"] for answer in answers] == ["db-migrations", None, "wipe"]
    assert list(answers[0]) == ["ranking", "inline", "hints"]
    assert "line 1" in cli(root, "route", "--batch", root / "AGENTS.md").stderr


def test_why_estimates_activation_and_check_runs_trigger_tests(root):
    found = cli_json(root, "why", "db-migrations", "--task", MIGRATE)["activate"]
    assert (found["basis"], found["outcome"], list(found["eager"])) == (
        "estimated",
        "pulled",
        ["AGENTS.md"],
    )
    tests = [("picks", "db-migrations"), ("never-picks", "css"), ("picks", "css")]
    write(
        root,
        {
            "whyload.toml": "".join(
                f'[[expect]]\ntask = "{MIGRATE}"\n{k} = "{n}"\n' for k, n in tests
            )
        },
    )
    assert [
        f["line"] for f in cli_json(root, "check")["findings"] if f["rule"] == "expectation"
    ] == [7]


def test_the_example_loop_runs(tmp_path, capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "agent_loop.py"))
    example["main"](repository(tmp_path, example_files()))
    output = capsys.readouterr().out
    assert output.count("+ db-migrations") == output.count("+ .claude/rules/python.md") == 1


def test_route_leaves_out_what_the_named_harness_hides(tmp_path):
    files = {name.replace(".agents", ".claude"): text for name, text in SKILLS.items()}
    off = {".claude/settings.json": '{"skillOverrides": {"db-migrations": "off"}}'}
    root = repository(tmp_path, files | off)
    assert cli_json(root, "route", MIGRATE)["inline"] == "db-migrations"
    assert cli_json(root, "route", MIGRATE, "--harness=claude")["inline"] is None
    slugs = cli_json(root, "route", "--mode=slugs", "--harness=claude")["text"]
    assert "release" in slugs and "db-migrations" not in slugs
    assert cli(root, "route", MIGRATE, "--harness=bogus").exit_code == 2


def test_an_agent_goes_by_its_name_and_a_skill_may_be_called_skills(tmp_path):
    files = {".claude/agents/file.md": skill("planner", body="Plan.\n")}
    root = repository(tmp_path, files | {".claude/skills/skills/SKILL.md": skill("skills")})
    session = Session(root, mode="slugs")
    assert session.delegate("planner").start()[0].text == "Plan."
    session.start()
    assert len(session.load_skill("skills")) == 1
    assert session.turn("hi") + session.load_skill("skills") == []


def test_each_trace_is_a_new_session_to_its_hooks(tmp_path):
    hooks = {
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo Got; cat"}]}]}
    }
    root = repository(tmp_path, {".claude/settings.json": json.dumps(hooks)})
    first, second = (cli_json(root, "trace", "--run-hooks", "--text")["traces"][0] for _ in "12")
    assert "session_id" in first["loads"][0]["text"] != second["loads"][0]["text"]
