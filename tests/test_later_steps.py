"""`why` and `trace` on what happens later in a run: compactions, shell commands and subagents."""

import json

import pytest
from click.testing import CliRunner
from helpers import project, skill, steps, write

from whyload import Step, StepKind
from whyload.cli.completion import complete_step
from whyload.cli.group import whyload

RULE = ".claude/rules/py.md"
FILES = {
    **dict.fromkeys(("AGENTS.md", "GEMINI.md"), "Be brief at all times.\n"),
    **{f"pkg/{name}": "Keep the package tidy.\n" for name in ("AGENTS.md", "GEMINI.md")},
    "pkg/a.py": "a = 1\n",
    RULE: '---\npaths: ["**/*.py"]\n---\nType everything.\n',
    ".agents/skills/tidy/SKILL.md": skill("tidy", body="Sort the rows first.\n"),
    ".agents/skills/tidy/notes.md": "More on sorting.\n",
}
READ = "read:pkg/a.py"


def verdict(target, harness, *written, files=None, **options):
    opened = project(FILES | (files or {}))
    return opened.why(target, steps(*written, **options), harnesses=[harness]).verdicts[0]


def start_hook(matcher):
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": "echo hello"}]}
    return {".claude/settings.json": json.dumps({"hooks": {"SessionStart": [group]}})}


def agent(extra):
    return f"---\nname: rev\ndescription: Reviews.\n{extra}---\nReview.\n"


@pytest.fixture
def run(tmp_path):
    (tmp_path / ".git").mkdir()
    write(tmp_path, FILES)
    return lambda *words: CliRunner().invoke(whyload, [*words, "-C", str(tmp_path)])


# Steps as they are written


@pytest.mark.parametrize("written", ["compact", "shell:grep -n a:b x", "read:a.py"])
def test_a_step_is_written_as_it_was_read(written):
    assert Step.parse(written).written == written


@pytest.mark.parametrize("written", ["compact:now", "shell", "shell: ", "read:", "cat a.py"])
def test_a_malformed_step_is_told_the_forms(written, run):
    result = run("trace", "--step", written)
    assert result.exit_code == 2
    assert "shell:COMMAND" in result.output


def test_compact_is_completed_without_a_colon():
    assert complete_step(None, None, "c") == ["compact"]
    assert complete_step(None, None, "sh") == ["shell:"]


# Compaction


@pytest.mark.parametrize(
    ("harness", "target", "returns"),
    [
        ("claude", "pkg/AGENTS.md", True),
        ("opencode", "pkg/AGENTS.md", True),
        ("copilot", "pkg/AGENTS.md", False),
        ("gemini", "pkg/GEMINI.md", False),
    ],
)
def test_a_dropped_file_is_silent_until_a_step_brings_it_back(harness, target, returns):
    assert verdict(target, harness, READ).status == "loaded"
    dropped = verdict(target, harness, READ, "compact")
    assert (dropped.status, dropped.code, dropped.phase) == ("silent", "compacted", "activate")
    assert "compaction at step 2" in dropped.reason
    assert ("does not bring it back" in dropped.reason) != returns
    assert (verdict(target, harness, READ, "compact", READ).status == "loaded") == returns


def test_a_sentence_of_a_dropped_file_is_silent_too():
    assert verdict("Keep the package tidy", "copilot", READ, "compact").code == "compacted"
    assert verdict("Be brief at all times", "copilot", READ, "compact").status == "loaded"


def test_a_rule_that_is_sent_again_counts_once():
    again = verdict(RULE, "claude", READ, "compact")
    assert (again.status, again.reason, again.notes) == ("loaded", "after the compaction", ())
    assert again.eager_tokens < verdict(RULE, "claude", READ).eager_tokens  # pkg/AGENTS.md is gone


def test_among_many_files_the_return_of_a_rule_is_in_doubt():
    others = [f"read:{number}.txt" for number in range(5)]
    doubted = verdict(RULE, "claude", READ, *others, "compact")
    assert doubted.status == "silent"
    assert "only if it is among the 5 files" in doubted.reason


def test_a_dropped_skill_is_still_on_offer():
    dropped = verdict("tidy", "copilot", "skill:tidy", "compact")
    assert (dropped.status, dropped.code) == ("eligible", "compacted")
    assert verdict("Sort the rows first", "copilot", "skill:tidy", "compact").status == "eligible"


def test_a_long_skill_is_cut_by_each_compaction():
    body = "Start here.\n" + "word " * 4100 + "\nEnd with this line.\n"
    files, used = {".claude/skills/long/SKILL.md": skill("long", body=body)}, "skill:long"
    for later in (["compact"], ["compact", "compact"]):
        assert verdict("long", "claude", used, *later, files=files).status == "partial"
        assert verdict("End with this line", "claude", used, *later, files=files).code == "cut"
    assert verdict("long", "claude", used, "compact", used, files=files).status == "loaded"


def test_a_start_hook_is_lost_unless_its_matcher_takes_compact():
    lost = verdict(".claude/settings.json", "claude", "compact", files=start_hook("startup"))
    assert (lost.status, lost.code) == ("silent", "compacted")
    assert "|compact" in lost.fix
    kept = verdict(
        ".claude/settings.json", "claude", "compact", files=start_hook("startup|compact")
    )
    assert kept.status == "eligible"


def test_a_harness_without_a_recording_says_that_it_does_not_know():
    assert any("not known" in note for note in verdict("AGENTS.md", "cursor", "compact").notes)


def test_the_running_total_falls_back_at_a_compaction(run):
    arguments = ["trace", "--step", READ, "--step", "compact", "--harness"]
    (trace,) = json.loads(run(*arguments, "copilot", "--json").stdout)["traces"]
    at_launch = sum(load["tokens"] for load in trace["loads"] if load["step"] == 0)
    assert {(load["step"], load["dropped_at"]) for load in trace["loads"]} == {(0, None), (1, 2)}
    rows = [line.split() for line in run(*arguments, "copilot").stdout.splitlines()]
    assert [row for row in rows if "dropped" in row][-1][-1] == str(at_launch)
    rows = [line.split() for line in run(*arguments, "copilot,gemini").stdout.splitlines()]
    totals = [row[1:] for row in rows if row[:1] == ["total"]]
    assert totals[0] == totals[2] != totals[1]


# Shell commands


def test_a_shell_step_runs_nothing(run, tmp_path):
    result = run("trace", "--run-hooks", "--step", f"shell:touch {tmp_path}/ran")
    assert result.exit_code == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("harness", "target", "command"),
    [
        ("claude", RULE, "cat pkg/a.py | head"),
        ("claude", RULE, "cd pkg && cat a.py"),
        ("claude", "pkg/AGENTS.md", "cat pkg/a.py"),
        ("copilot", RULE, "cat pkg/*.py"),
        ("gemini", "pkg/GEMINI.md", "sed -i s/a/b/ pkg/a.py"),
        ("opencode", "pkg/AGENTS.md", "head pkg/a.py"),
    ],
)
def test_a_waiting_file_is_told_that_the_shell_does_not_bring_it(harness, target, command):
    waiting = verdict(target, harness, f"shell:{command}")
    assert (waiting.status, waiting.code) == ("silent", "waiting")
    assert "the shell's work on pkg/" in waiting.reason
    assert "shell" not in verdict(target, harness, "shell:cat README.txt").reason


def test_claude_takes_a_plain_cat_for_a_read():
    assert verdict(RULE, "claude", "shell:cat pkg/a.py").status == "loaded"
    assert verdict(RULE, "claude", "shell:cat pkg/b.py").reason.endswith("there is no such file")


@pytest.mark.parametrize(
    "command", ["cat 'pkg/a.py", "cd", "sed", ";;", "cat ''", "# cat pkg/a.py"]
)
def test_a_broken_command_brings_nothing(command):
    assert verdict(RULE, "claude", f"shell:{command}").status == "silent"


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        (["shell:cat AGENTS.md"], "all"),
        (["shell:cat *.md 2>/dev/null"], "all"),
        (["shell:cat AGENTS.md | head -3"], "some"),
        (["shell:cat AGENTS.md > copy.md"], None),
        (["shell:cat AGENTS.md", "compact"], None),
    ],
)
def test_a_file_that_a_command_prints_is_seen_and_is_no_context(written, printed):
    unread = verdict("AGENTS.md", "gemini", *written)
    assert unread.status == "silent"
    said = [note.split()[3] for note in unread.notes if note.startswith("step 1 prints")]
    assert said == ([printed] if printed else [])


@pytest.mark.parametrize("opening", ["shell:cat ", "read:"])
def test_a_bundled_file_arrives_by_any_tool_and_goes_at_a_compaction(opening):
    file = ".agents/skills/tidy/notes.md"
    assert verdict(file, "codex", opening + file).status == "loaded"
    assert verdict(file, "codex", opening + file, "compact").status == "eligible"


# Subagents


@pytest.mark.parametrize(
    ("harness", "name", "status"),
    [
        ("claude", "Explore", "silent"),
        ("claude", "Plan", "silent"),
        ("claude", "general-purpose", "loaded"),
        ("codex", "explorer", "loaded"),
        ("copilot", "explore", "silent"),
        ("copilot", "general-purpose", "loaded"),
        ("gemini", "codebase_investigator", "loaded"),
        ("opencode", "explore", "loaded"),
    ],
)
def test_a_built_in_subagent_gets_its_own_answer(harness, name, status):
    there = verdict("Be brief at all times", harness, f"agent:{name}").subagent
    assert (there.name, there.status) == (name, status)
    assert (f"built-in {name}" in there.reason) == (status == "silent")


@pytest.mark.parametrize(
    ("harness", "extra", "key"),
    [("claude", "omitClaudeMd: true\n", "omitClaudeMd"), ("copilot", "", "include-custom-")],
)
def test_the_agent_file_that_leaves_instructions_out_is_blamed(harness, extra, key):
    files = {".claude/agents/rev.md": agent(extra)}
    there = verdict("AGENTS.md", harness, "agent:rev", files=files).subagent
    assert (there.status, there.code) == ("silent", "other-thread")
    assert [cause.path for cause in there.causes] == ["/repo/.claude/agents/rev.md"]
    assert key in there.reason


@pytest.mark.parametrize(
    ("harness", "without", "having"),
    [
        ("copilot", "explore", "task"),
        ("gemini", "cli_help", "generalist"),
        ("opencode", "explore", "general"),
    ],
)
def test_a_skill_that_the_parent_used_is_at_most_listed_there(harness, without, having):
    assert verdict("tidy", harness, "skill:tidy", f"agent:{having}").subagent.status == "eligible"
    assert (
        "no listing" in verdict("tidy", harness, "skill:tidy", f"agent:{without}").subagent.reason
    )


def test_what_the_parent_read_is_not_handed_down():
    assert verdict(RULE, "claude", READ, "agent:general-purpose").subagent.status == "silent"
    assert verdict(RULE, "copilot", READ, "agent:general-purpose").subagent.status == "silent"


def test_a_forked_skill_is_a_subagent_too():
    files = {".claude/skills/scan/SKILL.md": skill("scan", extra="context: fork\nagent: Explore\n")}
    there = verdict("AGENTS.md", "claude", "skill:scan", files=files).subagent
    assert (there.name, there.status) == ("Explore", "silent")


@pytest.mark.parametrize("written", [["agent:Explore", READ], ["agent:nobody"], []])
def test_a_scenario_that_ends_in_the_main_thread_has_no_such_answer(written):
    assert verdict("AGENTS.md", "claude", *written).subagent is None


def test_the_subagent_comes_first_on_the_screen(run):
    arguments = ["why", "AGENTS.md", "--harness", "claude", "--step", "agent:Explore"]
    text = " ".join(run(*arguments).stdout.split())
    assert text.index("not loaded in the subagent") < text.index("loaded in the main thread")
    (answer,) = json.loads(run(*arguments, "--json").stdout)["verdicts"]
    assert (answer["status"], answer["subagent"]["status"]) == ("loaded", "silent")


def test_a_main_agent_that_skips_its_preloads_is_named():
    files = {
        ".claude/agents/rev.md": agent("skills: [own]\n"),
        ".claude/skills/own/SKILL.md": skill("own"),
        ".claude/settings.json": '{"agent": "rev"}',
    }
    skipped = verdict("own", "claude", files=files)
    assert skipped.status == "eligible"
    assert any("rev runs as the main agent" in note for note in skipped.notes)
    assert "/repo/.claude/agents/rev.md" in [cause.path for cause in skipped.causes]


def test_only_reads_edits_and_writes_touch_a_file():
    assert [kind for kind in StepKind if Step(kind, "a").touches_file] == ["read", "edit", "write"]


def test_a_long_rule_comes_back_one_step_after_a_compaction():
    files = {RULE: FILES[RULE] + "word " * 4100}
    assert "20,000 characters" in verdict(RULE, "claude", READ, "compact", files=files).reason
    assert verdict(RULE, "claude", READ, "compact", "shell:ls", files=files).status == "loaded"
