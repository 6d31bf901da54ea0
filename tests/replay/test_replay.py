import json
import os
import re
import sqlite3
import tracemalloc
from contextlib import closing

import pytest
from helpers import snapshot, write
from replay.runs import NAMES, Run

HARNESSES = ["claude", "codex", "copilot", "gemini", "opencode"]
RULE = ("--rule", "handlers return *Problem*")
each_run = pytest.mark.parametrize("name", NAMES)
each_harness = pytest.mark.parametrize("harness", HARNESSES)


def differences(document):
    rows = document["comparison"]
    return {(r["outcome"], r["path"]) for r in rows if r["outcome"] in ("missing", "unexpected")}


@each_run
def test_each_turn_holds_what_the_real_request_held(name, tmp_path):
    run = Run(name, tmp_path)
    document = run.json("--text")
    assert len(document["turns"]) == len(run.case["requests"])
    for turn, sent in enumerate(run.case["requests"], 1):
        held = [a for a in document["arrivals"] if a["turn"] <= turn <= (a["last_turn"] or turn)]
        found = set(re.findall(r"CANARY-([A-Z]+)", " ".join(a["text"] for a in held)))
        assert found == set(sent) - {"SUMMARY"}, turn
    assert differences(document) == set()
    assert document["run"]["passed_over"] == {}
    assert all(turn["usage"] for turn in document["turns"])
    compactions = sum(turn["follows_compaction"] for turn in document["turns"])
    assert compactions == name.endswith("compact")


def test_the_timeline_calls_the_agents_own_text_built_in(tmp_path):
    run = Run("claude-work", tmp_path)
    timeline = run.cli().stdout
    assert re.search(r"^built in +[\d,]+", timeline, re.MULTILINE)
    assert "harness" not in timeline
    assert run.json()["turns"][0]["sources"]["harness"]


@each_harness
def test_sources_steps_and_subagents(harness, tmp_path):
    run = Run(f"{harness}-work", tmp_path)
    document = run.json()
    steps = [step for turn in document["turns"] for step in turn["steps"]]
    assert steps == [step.replace("repo/", "") for step in run.case["steps"]]
    assert [(s["name"], s["called_at"]) for s in document["subagents"]] == [("reviewer", 5)]
    last = document["turns"][-1]["sources"]
    empty = {"codex": {"scoped"}, "opencode": {"hooks"}}.get(harness, set())
    assert {source for source, tokens in last.items() if not tokens} == empty


@each_run
def test_reading_changes_nothing_and_prints_no_conversation(name, tmp_path):
    run = Run(name, tmp_path)
    before = snapshot(tmp_path)
    for arguments in ([], ["--list"], ["--all"], [*RULE, "--against", "x"], [run.file, run.file]):
        shown, document = run.cli(*arguments, columns=80), run.cli(*arguments, "--json")
        assert (shown.exit_code, document.exit_code) == (0, 0), shown.output
        assert max(map(len, shown.output.splitlines())) <= 80
        assert not re.search("PRIVATE|CANARY|absent", shown.output + document.output)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "answer", "since", "dropped_after"),
    [
        ("claude-work", "yes", 3, None),
        ("codex-work", "no", None, None),
        ("claude-compact", "yes", 2, 4),
        ("copilot-compact", "no", None, 5),
        ("gemini-compact", "no", None, 4),
        ("opencode-compact", "yes", 7, 4),
    ],
)
def test_rule_at_an_edit(name, answer, since, dropped_after, tmp_path):
    edit = Run(name, tmp_path).json(*RULE, "--against", r'^ +return \{"')["rule"]["edits"][0]
    assert (edit["in_request"], edit["since"]) == (answer, since)
    assert edit["dropped_after"] == dropped_after
    assert (edit["tokens_back"] is None) == (answer == "no")
    examples = edit["counter_examples"]
    assert (examples["read"], examples["files"]) == (3, 2)
    assert examples["in_request"] == (2 if name.endswith("compact") else 3)


@pytest.mark.parametrize("sentence", ["Answer me in short sentences", "never written anywhere"])
@pytest.mark.parametrize("harness", ["gemini", "opencode"])
def test_what_is_not_recorded_is_never_denied(harness, sentence, tmp_path):
    rule = Run(f"{harness}-work", tmp_path).json("--rule", sentence, "--file", "api/a.py")["rule"]
    assert [edit["in_request"] for edit in rule["edits"]] == ["not recorded"]


def test_a_wrong_prediction_is_caught_both_ways(tmp_path):
    run = Run("claude-work", tmp_path)
    (run.root / "api/CLAUDE.md").unlink()
    write(run.root, {"web/CLAUDE.md": "New.\n"})
    assert differences(run.json()) == {
        ("missing", "web/CLAUDE.md"),
        ("unexpected", "api/CLAUDE.md"),
    }
    assert run.cli().exit_code == 1


def test_latest_list_and_ids(tmp_path):
    older, newer = Run("claude-work", tmp_path), Run("codex-work", tmp_path)
    os.utime(older.file, (1e9, 1e9))
    Run("copilot-work", tmp_path, recorded_at="/elsewhere")
    runs = newer.json("--list")["runs"]
    assert [run["harness"] for run in runs] == ["codex", "claude"]
    assert newer.json()["run"]["harness"] == "codex"
    assert newer.json("--harness", "claude")["run"]["id"] == runs[1]["id"]
    assert newer.json(runs[1]["id"][:6])["run"]["id"] == runs[1]["id"]


def test_all_adds_up(tmp_path):
    Run("claude-other", tmp_path)
    run = Run("claude-work", tmp_path)
    totals = run.json("--all")["totals"]
    assert (totals["runs"], totals["requests"]) == ({"claude": 2}, 12)
    assert [s["path"] for s in totals["unused_skills"]] == [".claude/skills/release/SKILL.md"]
    assert totals["idle_rules"] == [".claude/rules/sql.md"]
    rule = next(a for a in run.json(run.file)["arrivals"] if a["path"] == "api/CLAUDE.md")
    cost = next(file for file in totals["files"] if file["path"] == "api/CLAUDE.md")
    assert cost["tokens"] == 6 * rule["tokens"]


def test_two_peoples_runs(tmp_path):
    mine = Run("claude-work", tmp_path / "mine")
    theirs = Run("claude-work", tmp_path / "theirs", recorded_at="/Users/kim")
    theirs.file.write_text(theirs.file.read_text().replace("short sentences", "verse"))
    (found,) = mine.json(mine.file, theirs.file)["differences"]
    assert (found["path"], found["is_personal"]) == ("~/.claude/CLAUDE.md", True)
    assert "text differs" in mine.cli(mine.file, theirs.file).output


@each_harness
def test_a_run_from_another_machine(harness, tmp_path):
    run = Run(f"{harness}-work", tmp_path, recorded_at="C:/Users/kim")
    document = run.json(run.file)
    assert differences(document) == set()
    assert document["turns"][1]["steps"] == ["read:api/a.py"]


@pytest.mark.parametrize("harness", HARNESSES[:4])
def test_damage_is_counted(harness, tmp_path):
    run = Run(f"{harness}-work", tmp_path)
    with run.file.open("ab") as file:
        file.write(b'{"type": "novel", "data": {}}\n[1]\n\xff\n' + b"x" * (9 << 20) + b'\n{"ty')
    document = run.json()
    counts = {"unknown record": 1, "malformed record": 2, "oversized record": 1, "torn line": 1}
    assert (document["run"]["passed_over"], len(document["turns"])) == (counts, 8)


def spoilt(value, junk):
    """Each way to put `junk` in place of one value."""
    yield junk
    if isinstance(value, dict):
        yield from (value | {k: new} for k, item in value.items() for new in spoilt(item, junk))
    elif isinstance(value, list) and value:
        yield from ([new] for new in spoilt(value[0], junk))


@pytest.mark.parametrize("junk", [None, 7, [[]], {"a": {}}, "\ud800\0"], ids=ascii)
@pytest.mark.parametrize("harness", HARNESSES[:4])
def test_a_field_of_any_shape_is_survived(harness, junk, tmp_path):
    run = Run(f"{harness}-compact", tmp_path)
    records = map(json.loads, run.file.read_text().splitlines())
    with run.file.open("a") as file:
        file.writelines(json.dumps(bad) + "\n" for r in records for bad in spoilt(r, junk))
    assert run.cli().exit_code in (0, 1)
    assert run.cli(*RULE, "--against", "x").exit_code == 0


def test_a_live_database(tmp_path):
    run = Run("opencode-work", tmp_path)
    with closing(sqlite3.connect(run.file)) as writer:
        writer.execute("UPDATE part SET data = '{\"ty' WHERE rowid = 1")
        writer.commit()
        writer.execute("DELETE FROM message")
        document = run.json()
    assert document["run"]["passed_over"] == {"live database": 1, "malformed record": 1}
    assert len(document["turns"]) == 8


def test_memory_does_not_grow_with_the_text(tmp_path):
    run = Run("claude-work", tmp_path)
    run.json()
    with run.file.open("a") as file:
        for number in range(400):
            reply = {"type": "assistant", "message": {"id": number, "content": []}}
            prompt = {"type": "user", "message": {"content": f"{number} " * 25_000}}
            file.write(f"{json.dumps(prompt)}\n{json.dumps(reply)}\n")
    tracemalloc.start()
    turns = run.json()["turns"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < run.file.stat().st_size / 5
    assert turns[-1]["guidance_share"] < turns[0]["guidance_share"] / 100


@pytest.mark.parametrize(
    "arguments",
    [
        ["nothing"],
        [__file__],
        ["--against", "x"],
        [*RULE, "--against", "("],
        ["--rule", " "],
        ["--list", "--all"],
        ["--harness", "cursor"],
        ["--harness", "gemini"],
    ],
)
def test_bad_usage(arguments, tmp_path):
    assert Run("claude-work", tmp_path).cli(*arguments).exit_code == 2


@pytest.mark.parametrize("written", ["", "#", "gone.db#", "gone.db#4"])
def test_a_run_that_is_not_there_is_not_taken_for_the_latest(written, tmp_path):
    assert Run("claude-work", tmp_path).cli(written).exit_code == 2


@each_harness
def test_personal_files_that_are_left_out_are_no_difference(harness, tmp_path):
    assert differences(Run(f"{harness}-work", tmp_path).json("--no-personal")) == set()


def test_all_harnesses_means_those_that_have_a_reader(tmp_path):
    run = Run("codex-work", tmp_path)
    assert run.json("--list", "--harness", "all") == run.json("--list")


def test_a_file_that_was_only_named_and_has_changed_answers_nothing(tmp_path):
    run = Run("copilot-work", tmp_path)
    write(run.root, {"api/AGENTS.md": "Written later.\n"})
    os.utime(run.root / "api/AGENTS.md", (run.file.stat().st_mtime + 60,) * 2)
    for rule in (RULE, ("--rule", "Written later")):
        assert run.json(*rule)["rule"]["edits"][0]["in_request"] == "not recorded"


def appended(run, *records):
    with run.file.open("a") as log:
        log.writelines(json.dumps(record) + "\n" for record in records)


def test_codex_developer_instructions_are_put_down_to_their_file(tmp_path):
    run = Run("codex-work", tmp_path)
    write(run.root, {".codex/config.toml": 'developer_instructions = "A rule of ours."\n'})
    labels = {"content_item_kinds": ["generic.developer_instructions"]}
    message = {"type": "message", "role": "developer", "content": [{"text": "A rule of ours."}]}
    message["internal_chat_message_metadata_passthrough"] = labels
    appended(run, {"type": "response_item", "payload": message})
    assert differences(run.json()) == set()


def test_copilot_files_of_the_same_text_are_each_credited(tmp_path):
    run = Run("copilot-work", tmp_path)
    write(run.root, {"CLAUDE.md": "@AGENTS.md\n", "GEMINI.md": "@AGENTS.md\n"})
    own = (run.root / "AGENTS.md").read_text()
    imported = f'<imported_custom_instruction source="a">\n{own}</imported_custom_instruction>\n'
    files = (own, f"@AGENTS.md\n\n{imported}", "@AGENTS.md\n")
    prompt = "".join(f"<custom_instruction>\n{text}</custom_instruction>\n" for text in files)
    appended(run, {"type": "system.message", "data": {"content": prompt}})
    document = run.json()
    assert differences(document) == set()


def test_a_claude_command_that_the_user_calls_is_used(tmp_path):
    run = Run("claude-work", tmp_path)
    call = "<command-message>ship</command-message>\n<command-name>/ship</command-name>"
    appended(
        run,
        {"type": "user", "message": {"content": call}},
        {"type": "user", "isMeta": True, "message": {"content": "Ship it."}},
    )
    last = run.json()["arrivals"][-1]
    assert (last["name"], last["source"]) == ("ship", "skills")
