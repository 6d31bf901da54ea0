"""`replay --all`, on recordings in which each skill is named for the way that it was used."""

import json
import os
import re
import shutil

import pytest
from helpers import cli, cli_json, write
from replay.runs import Run

from whyload.runtime import inspector

HARNESSES = ["claude", "codex", "copilot", "gemini", "opencode"]
each_harness = pytest.mark.parametrize("harness", HARNESSES)
SKILL = "---\nname: {0}\ndescription: Use it for {0} work.\n{1}---\nSteps.\n"
EVERYWHERE = {"opened", "printed", "served", "reviewer", "whyload"}
USED = {
    "claude": {"typed", "hooked", "preloaded", "ship", "issue.tracker"}
    | {"kit@m", "kit:lint", "plugin:kit:docs"},
    "codex": {"typed", "hooked", "issue-tracker", "kit@m", "kit:lint"},
    "copilot": {"typed", "hooked", "issue-tracker", "kit@m", "lint"},
    "gemini": {"hooked", "issue_tracker", "kit", "lint"},
    "opencode": {"typed", "issue.tracker"},
}


def usage(harness, box, recorded_at=None):
    return Run(f"usage/{harness}", box, recorded_at)


def totals(run, *arguments):
    return run.json("--all", *arguments)["totals"]


def things(found):
    return {thing["name"]: thing for thing in found["things"]}


def advised(found):
    return [removal["name"] for removal in found["remove"]]


def repeat(run, days=range(1, 5), change=lambda text: text):
    """Copy a run of Claude Code or Gemini CLI, with its subagent, to days in January."""
    text = run.file.read_text()
    old = re.search(r'"sessionId": "([^"]+)"', text)[1]
    for day in days:
        new = f"{day:02}{old[2:]}-copy"
        files = {run.file: run.file.with_stem(run.file.stem.replace(old[:8], f"{day}-{old[:8]}"))}
        beside = files[run.file].stem if run.case["harness"] == "claude" else new
        for file in (run.file.parent / old).rglob("*.json*"):
            files[file] = run.file.parent / beside / file.relative_to(run.file.parent / old)
        for source, target in files.items():
            moved = source.read_text().replace(old, new)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(change(moved.replace("2026-12-30T01", f"2027-01-{day:02}T12")))


@each_harness
def test_each_way_of_using_counts_and_a_hint_does_not(harness, tmp_path):
    run = usage(harness, tmp_path)
    found = totals(run)
    uses = {name: thing["uses"] for name, thing in things(found).items() if thing["uses"]}
    # Copilot CLI runs the hook for a subagent's prompt too.
    twice = {"claude": {"kit@m": 2}, "copilot": {"hooked": 2}}.get(harness, {})
    assert uses == dict.fromkeys(EVERYWHERE | USED[harness], 1) | twice
    assert {"hinted", "spare", "planner", "wiki"} <= set(things(found))
    assert {thing["state"] for thing in found["things"]} == {"present"}
    for name in {"opened", "printed", "served", "reviewer", "hooked", "typed"} & set(uses):
        assert things(found)[name]["body_tokens"] > 0
        assert things(found)[name]["last_used"].startswith("2026-12-30T01:")
    assert things(found)["hinted"]["body_tokens"] == 0
    assert found["passed_over"] == {}
    shown = run.cli("--all", "--price", "3", columns=80).output
    assert max(map(len, shown.splitlines())) <= 80
    assert not re.search("PRIVATE|CANARY|harness", shown)
    assert not re.search("PRIVATE|CANARY", json.dumps(found))


def test_the_recordings_hold_what_our_hook_and_server_write_today(tmp_path):
    files = usage("claude", tmp_path).case["files"]
    path = ".claude/skills/{}/SKILL.md".format
    body = "Do the served steps in order. CANARY-SERVED"
    assert files["home/served.txt"] == inspector.skill_text("served", path("served"), body)
    hint = inspector.hint_text([("hinted", path("hinted"), "Use it for hinted work.")])
    assert json.dumps(hint.strip())[1:] in files["home/hook.json"]


def test_cost_is_over_every_request_and_a_plugin_sums_its_parts(tmp_path):
    run = usage("claude", tmp_path)
    rows, timeline = things(totals(run, "--price", "1000000")), run.json()
    (line,) = (a["tokens"] for a in timeline["arrivals"] if a["name"] == "spare")
    turns = len(timeline["turns"])
    assert rows["spare"]["tokens"] == line * (turns + 1)  # the subagent's one request too
    cached = line * (1.25 + 0.1 * (turns - 1)) + line * 1.25
    assert rows["spare"]["money"] == pytest.approx(
        {"uncached": line * (turns + 1), "cached": cached}
    )
    assert re.search(r"spare .* <0\.001 ", run.cli("--price", "0.1", columns=200).output)
    parts = [row["tokens"] for row in rows.values() if row["plugin"] == "kit@m"]
    assert (len(parts), sum(parts)) == (3, rows["kit@m"]["tokens"])


def test_what_to_remove_is_ranked_and_says_how(tmp_path):
    run = usage("claude", tmp_path)
    repeat(run, days=[1, 2, 3])
    assert things(totals(run))["spare"]["kept_because"] == "too-few-runs"
    repeat(run, days=[9])
    found = totals(run)
    assert [(one["name"], one["how"]) for one in found["remove"]] == [
        ("planner", "delete .claude/agents/planner.md"),
        ("idle@m", "run `claude plugin disable idle@m`"),
        ("hinted", "delete the folder .claude/skills/hinted"),
        ("spare", "delete the folder .claude/skills/spare"),
        ("wiki", "take the server wiki out of .mcp.json"),
    ]
    assert {one["runs"] for one in found["remove"]} == {5}
    assert found["remove"][0]["days"] in (11, 12)  # by the time zone
    assert things(found)["typed"]["last_used"].startswith("2027-01-09")
    assert "went unused in 5 runs over" in run.cli("--all", columns=200).output


def test_no_advice_on_what_is_gone_new_free_or_at_work_unseen(tmp_path):
    run = usage("claude", tmp_path)
    repeat(run, change=lambda text: text.replace('type": "reviewer"', 'type": "Explore"'))
    shutil.rmtree(run.root / ".claude/skills/spare")
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}
    write(run.home, {"mk/idle/hooks/hooks.json": json.dumps(hooks)})
    write(run.root, {".claude/skills/new/SKILL.md": SKILL.format("new", "")})
    write(run.root, {".claude/skills/hinted/more/SKILL.md": SKILL.format("more", "")})
    (run.root / ".claude/skills/more").symlink_to("hinted/more")
    found = totals(run)
    kept = {name: thing["kept_because"] for name, thing in things(found).items()}
    assert (kept["spare"], kept["new"], kept["idle@m"]) == ("not-here", "free", "use-not-recorded")
    assert (kept["kit:sort"], things(found)["Explore"]["state"]) == ("in-plugin", "built-in")
    assert advised(found) == ["planner", "hinted", "wiki"]
    assert found["remove"][1]["how"] == "delete .claude/skills/hinted/SKILL.md"
    assert "in no transcript: skill more and skill new" in run.cli("--all").output


def test_a_run_that_may_hide_a_use_is_no_evidence(tmp_path):
    run = usage("claude", tmp_path)
    repeat(run)
    whole = run.file.read_text()
    run.file.write_text(whole + "{damaged\n")
    assert advised(totals(run)) == []
    run.file.write_text(whole)
    shutil.rmtree(run.file.with_suffix(""))
    assert advised(totals(run)) == []


def test_an_unrecorded_listing_counts_only_if_the_file_is_older_than_the_run(tmp_path):
    run = usage("gemini", tmp_path)
    repeat(run, change=lambda text: text.replace("PRIVATE-WORDS", "/typed PRIVATE-WORDS"))
    for file in (*run.root.rglob("*.md"), *run.home.rglob("*.md")):
        os.utime(file, (4e9, 4e9))
    for name in ("spare", "typed"):
        os.utime(run.root / f".gemini/skills/{name}/SKILL.md", (1e9, 1e9))
    found = totals(run)
    assert advised(found) == ["spare"]
    assert things(found)["wiki"]["kept_because"] == "unmeasured"


def test_rules(tmp_path):
    run = Run("claude-work", tmp_path)
    rows = things(totals(run))
    assert [rows[f".claude/rules/{name}.md"]["uses"] for name in ("py", "sql")] == [1, 0]
    assert rows[".claude/rules/sql.md"]["kept_because"] == "free"
    write(run.root, {".claude/rules/py.md": "Always on.\n"})
    assert things(totals(run))[".claude/rules/py.md"]["uses"] is None


@each_harness
def test_a_body_that_returns_after_a_compaction_is_no_further_use(harness, tmp_path):
    run = Run(f"{harness}-compact", tmp_path)
    assert things(totals(run))["tidy"]["uses"] == run.case["steps"].count("skill:tidy")


def test_since_goes_by_the_records_and_cuts_a_run_in_two(tmp_path):
    run = usage("claude", tmp_path)
    repeat(run, days=[5])
    for file in run.home.rglob("*.jsonl"):
        os.utime(file, (1e9, 1e9))
    assert totals(run, "--since", "2027-01-02")["runs"] == {"claude": 1}
    assert run.json("--since", "2027-01-02")["totals"]["runs"] == {"claude": 1}  # implies --all
    assert "No run since 2028-01-01" in run.cli("--all", "--since", "2028-01-01").output
    lines = run.file.read_text().splitlines(keepends=True)
    cut = next(n for n, line in enumerate(lines) if '"skill": "ship"' in line)
    later = "".join(lines[cut:]).replace("2026-12-30", "2027-02-03")
    run.file.write_text("".join(lines[:cut]) + later)
    found = totals(run, "--since", "2027-02-01")
    assert found["requests"] == 3
    assert {name for name, row in things(found).items() if row["uses"]} == {"ship", "reviewer"}


def test_all_projects(tmp_path):
    run = usage("claude", tmp_path)
    repeat(run)
    root = run.root.as_posix()
    shutil.copytree(run.root, tmp_path / "second")
    (tmp_path / "second/whyload.toml").write_text("[broken")
    for day, name in ((11, "second"), (12, "gone")):
        there = f"{run.root.parent.as_posix()}/{name}"
        repeat(run, [day], lambda text, there=there: text.replace(root, there))
    assert things(totals(run))["idle@m"]["kept_because"] == "other-runs-unread"
    found = run.json("--all-projects")["totals"]
    assert sorted(found["projects"].values()) == [1, 1, 5]
    (idle,) = (one for one in found["remove"] if one["name"] == "idle@m")
    assert idle["runs"] == 7
    spares = [(t["state"], t["runs_offered"]) for t in found["things"] if t["name"] == "spare"]
    assert sorted(spares) == [("not-here", 1), ("present", 1), ("present", 5)]
    assert [one["project"] for one in found["remove"] if one["name"] == "spare"] == ["."]


def test_a_worktree_shares_its_checkouts_things(tmp_path):
    run = usage("claude", tmp_path)
    root, linked = run.root.as_posix(), run.root.with_name("linked")
    shutil.copytree(run.root, linked, ignore=shutil.ignore_patterns(".git"))
    (linked / ".git").write_text(f"gitdir: {root}/.git/worktrees/linked\n")
    repeat(run, [1], lambda text: text.replace(root, linked.as_posix()))
    rows = run.json("--all-projects")["totals"]["things"]
    assert [row["runs_used"] for row in rows if row["name"] == "typed"] == [2]


def test_a_folder_of_colleagues_transcripts(tmp_path):
    mine, team = usage("claude", tmp_path / "mine"), tmp_path / "team"
    for harness in HARNESSES:
        theirs = usage(harness, tmp_path / harness, recorded_at=f"/Users/{harness}")
        ignored = shutil.ignore_patterns("*.md", "*.py", "*.txt", "*.toml", "*.json")
        shutil.copytree(theirs.home, team / harness, ignore=ignored)
    for harness in HARNESSES:
        shutil.copytree(team / harness, team / "again" / harness)
    (child,) = (team / "claude").rglob("agent-*.jsonl")
    child.rename(team / child.name)
    shutil.rmtree(next((team / "again").rglob("subagents")))
    write(team, {"notes.txt": "hello", "bad.jsonl": "{\n", "bad.db": "SQLite format 3\0 torn"})
    write(team, {"odd.jsonl": json.dumps({"sessionId": "\0", "projectHash": ""}) + "\n"})
    log = {"debug": "x" * 99_999, "cwd": "/Users/claude/repo", "sessionId": mine.file.stem}
    write(team, {"mcp-logs/today.jsonl": json.dumps(log) + "\n"})
    found = totals(mine, team)
    assert found["runs"] == dict.fromkeys(HARNESSES, 1)
    assert found["requests"] == 10 + 8 + 8 + 8 + 7
    others = 4 + 2  # with Gemini CLI's marker files
    assert found["passed_over"] == {"other file": others, "duplicate run": 5, "unreadable run": 1}
    rows = {(row["name"], row["state"]): row for row in found["things"]}
    assert rows["preloaded", "present"]["uses"] == 1
    assert rows["kit@m", "present"]["runs_offered"] == 0  # theirs is not mine
    assert rows["kit@m", "not-here"]["uses"] == 2


def test_an_installed_skill_is_removed_through_its_package(tmp_path):
    run = usage("claude", tmp_path)
    repeat(run)
    shutil.rmtree(run.root / ".claude/skills/spare")
    write(run.root, {"vendor/kit/skills/spare/SKILL.md": SKILL.format("spare", "")})
    done = cli(run.root, "install", "./vendor/kit", "--harness", "claude", env=run.env)
    assert done.exit_code == 0, done.output
    (how,) = (one["how"] for one in totals(run)["remove"] if one["name"] == "spare")
    done = cli(run.root, *how.split("`")[1].split()[1:], env=run.env)
    assert done.exit_code == 0, done.output
    found = cli_json(run.root, "replay", "--all", env=run.env)["totals"]
    assert things(found)["spare"]["state"] == "not-here"


@pytest.mark.parametrize(
    ("command", "uses"),
    [
        ("cd .claude/skills/spare && head -20 SKILL.md", 1),
        ("sed -n 1,9p .claude/skills/spare/SKILL.md 2>/dev/null; ls", 1),
        ("grep -n x .claude/skills/spare/SKILL.md", 0),
        ("cat > .claude/skills/spare/SKILL.md", 0),
        ("sed -i s/a/b/ .claude/skills/spare/SKILL.md", 0),
        ("cat vendor/spare/SKILL.md", 0),
    ],
)
def test_which_shell_commands_read_a_skill(command, uses, tmp_path):
    run = usage("claude", tmp_path)
    write(run.root, {"vendor/spare/SKILL.md": "Another skill.\n"})
    text = run.file.read_text().replace("cat .claude/skills/printed/SKILL.md", command)
    run.file.write_text(text)
    assert things(totals(run))["spare"]["uses"] == uses


def test_codex_without_records_of_completion(tmp_path):
    run = usage("codex", tmp_path)
    calls = [
        {"name": "shell", "arguments": '{"command": ["cat", ".agents/skills/spare/SKILL.md"]}'},
        {"name": "mcp__wiki__get_page", "arguments": "{}"},
    ]
    with run.file.open("a") as file:
        for call in calls:
            record = {"type": "response_item", "payload": {"type": "function_call"} | call}
            file.write(json.dumps(record) + "\n")
    rows = things(totals(run))
    assert (rows["spare"]["uses"], rows["wiki"]["uses"]) == (1, 1)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--since", "30d", "--list"],
        ["--price", "3", "--rule", "Use tabs."],
        ["--all", "--price", "nan"],
        ["--all", "--since", "soon"],
        ["--all-projects", "--list"],
    ],
)
def test_bad_usage(arguments, tmp_path):
    assert usage("claude", tmp_path).cli(*arguments).exit_code == 2


def test_a_folder_needs_all_and_a_transcript(tmp_path):
    run = usage("claude", tmp_path)
    assert "add --all" in run.cli(run.home).output
    assert "found no transcript" in run.cli("--all", run.root).output
