"""What `why` and `check` see of a hook without running it."""

import json
import re

import pytest
import recorded
from helpers import project

from whyload import Status
from whyload.engine import tracing
from whyload.harnesses import built_in, claude
from whyload.model import Kind
from whyload.spec.versions import Platform
from whyload.tree import Executable

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".github/hooks/h.json",
}
TOOL_EVENTS = {"gemini": "AfterTool", "copilot": "postToolUse"}
SETTINGS = FILES["claude"]
each_harness = pytest.mark.parametrize("harness", FILES)


def table(*commands, harness="claude", event="SessionStart", fields=None, **group):
    handlers = [{"type": "command", "command": line, **(fields or {})} for line in commands]
    entries = [one | group for one in handlers] if harness == "copilot" else None
    return json.dumps({"hooks": {event: entries or [{"hooks": handlers, **group}]}}, indent=1)


def hooked(*commands, harness="claude", **more):
    return {FILES[harness]: table(*commands, harness=harness, **more)}


def verdict(files, target, harness="claude"):
    return project(files).why(f"/repo/{target}", harnesses=[harness]).verdicts[0]


def findings(files, harness="claude"):
    return project(files).check(harnesses=[harness]).findings


def rules(files, harness="claude"):
    return [finding.rule for finding in findings(files, harness)]


RECORDED = [
    file
    for name in ("script-faults", "output-shapes", "matcher-syntax", "matcher-types", "folder")
    for file in sorted(recorded.CASES.glob(f"*/hook-{name}.json"))
]


@pytest.mark.parametrize("file", RECORDED, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_hook_is_eligible_if_and_only_if_the_real_harness_heard_it(file):
    case = recorded.read_case(file)
    tree, heard = recorded.in_memory(case), set().union(*case["observed"]["arrivals"])
    env = recorded.environment(case, tree)
    trace = tracing.trace(tree, built_in(case["harness"]), recorded.scenario(case), env)
    for decision in (one for one in trace.decisions if one.kind is Kind.HOOK):
        scripts = re.findall(r"\w[\w-]*\.(?:sh|py|json)", decision.name)
        texts = [text for path, text in case["files"].items() if path.endswith(tuple(scripts))]
        planted = set(recorded.CANARY.findall(" ".join([decision.name, *texts])))
        # An unknown variable leaves the outcome open, and so does a test in bash's own syntax.
        is_open = "[[" in decision.name or "${" in decision.name
        if planted & heard:
            assert decision.status is Status.ELIGIBLE, decision
        elif not is_open:
            assert decision.status is Status.SILENT, decision


@pytest.mark.parametrize(
    ("command", "files", "said"),
    [
        ("bash hooks/a.sh", {}, "hooks/a.sh does not exist"),
        ('python3 "$CLAUDE_PROJECT_DIR"/a.py', {}, "a.py does not exist"),
        ("cd sub && uv run a.py", {"sub/x": ""}, "sub/a.py does not exist"),
        ("cat Notes.md", {"notes.md": "x"}, "the file is notes.md"),
        ("./a.sh", {"a.sh": "#!/bin/sh\necho x\n"}, "is not executable"),
        ("./a.py", {"a.py": Executable(b"#!/usr/bin/env python3\r\n")}, "CRLF"),
        ("./a.py", {"a.py": Executable(b"print(1)\n")}, "no `#!` line"),
        ("./a.js", {"a.js": Executable("\ufeff#!/usr/bin/env node\n".encode())}, "order mark"),
        ("bash a.sh", {"a.sh": "git fetch\r\nfor x in a; do\r\n  echo $x\r\ndone\r\n"}, "CRLF"),
        ('bash "${CLAUDE_PLUGIN_ROOT}/a.sh"', {"a.sh": "echo x\n"}, "is not set"),
        ("bash /Users/ann/shop/hooks/a.sh", {"hooks/a.sh": "echo x\n"}, "on this machine"),
        ("D='a b'; bash $D/a.sh", {"a b/a.sh": "echo x\n"}, "splits"),
    ],
)
def test_why_and_check_name_what_stops_a_command(command, files, said):
    files = hooked(command) | files
    found = verdict(files, SETTINGS)
    assert (found.status, said in found.reason) == (Status.SILENT, True)
    assert [(f.rule, found.reason in f.message) for f in findings(files)] == [("hook-fails", True)]


@pytest.mark.parametrize(
    "command",
    [
        "test -f gone.sh && bash gone.sh",
        "if [ -x ./a.sh ]; then ./a.sh; fi",
        "cat gone.md 2>/dev/null",
        "bash gone.sh || true",
        "chmod +x a.sh; ./a.sh",
        "make hook && ./gone",
        "node dist/gone.js",
        "bash local/gone.sh",
        'bash "$SOMEWHERE/gone.sh"',
        'bash "$(dirname "$0")/gone.sh"',
        "bash ~/bin/gone.sh",
        "/opt/tools/gone --flag",
        "node -e 'require(\"./gone.js\")'",
        "python3 -m gone.module",
        "cd $ELSEWHERE && ./gone.sh",
        "lint src/gone.py",
        "bash a.sh",
        "python3 crlf.py",
        "echo 'unclosed",
    ],
)
def test_a_command_that_may_work_draws_no_alarm(command):
    files = {"a.sh": "echo x\n", "crlf.py": "print(1)\r\n", ".gitignore": "local/\n"}
    assert verdict(hooked(command) | files, SETTINGS).status is Status.ELIGIBLE
    assert rules(hooked(command) | files) == []


def test_a_hook_that_fails_in_part_is_reported_and_stays_eligible():
    files = hooked("cat gone.md; echo Use tabs")
    assert (verdict(files, SETTINGS).status, rules(files)) == (Status.ELIGIBLE, ["hook-fails"])


def test_windows_has_no_execute_bit_to_miss():
    case = {"files": {f"repo/{name}": text for name, text in hooked("./a.sh").items()}}
    case["files"]["repo/a.sh"] = "echo x\n"
    tree, on_windows = recorded.in_memory(case), claude.HARNESS.at(platform=Platform.WINDOWS)
    trace = tracing.trace(
        tree, on_windows, recorded.scenario(case), recorded.environment(case, tree)
    )
    assert not trace.notices


@each_harness
def test_a_script_shares_the_fate_of_its_hook(harness):
    files = hooked("bash a.sh", harness=harness) | {"a.sh": "if true; then\r\n:\r\nfi\r\n"}
    found = verdict(files, "a.sh", harness)
    assert (found.status, found.code) == (Status.SILENT, "hook-fails")
    assert {cause.path for cause in found.causes} == {"/repo/a.sh", f"/repo/{FILES[harness]}"}


def test_a_script_in_a_voided_file_is_told_so():
    files = hooked("bash a.sh", event="PreToolUse", matcher=["Bash"]) | {"a.sh": "guard\n"}
    assert "the whole file is ignored: a matcher" in verdict(files, "a.sh").reason


@pytest.mark.parametrize("harness", ["claude", "codex"])
def test_a_printed_file_is_cut_with_its_hook(harness):
    files = hooked("date; cat notes.md", harness=harness) | {"notes.md": "x\n"}
    assert verdict(files, "notes.md", harness).status is Status.ELIGIBLE
    files["notes.md"] = "x\n" * 6000
    for target in ("notes.md", FILES[harness]):
        assert verdict(files, target, harness).status is Status.PARTIAL
    assert len(findings(files, harness)) == 1


@pytest.mark.parametrize("harness", ["gemini", "copilot"])
def test_text_with_unknown_parts_is_still_plain_text(harness):
    script = 'input=$(cat)\necho "Branch: $(git branch --show-current)"\n'
    files = hooked("bash a.sh", harness=harness) | {"a.sh": script}
    assert rules(files, harness) == ["hook-unheard"]


@pytest.mark.parametrize(
    "command", ["echo Formatting; prettier --write .", "echo No >&2; exit 2", "date >> log"]
)
def test_a_tool_hook_may_be_there_for_its_effect(command):
    assert rules(hooked(command, event="PreToolUse")) == []


@pytest.mark.parametrize(
    ("event", "command", "is_for_the_model"),
    [
        ("Stop", "echo '✅ Task finished!'", False),
        ("PostToolUse", "echo File saved", False),
        ("PreToolUse", "echo 'Running a command...' >&2", False),
        ("SessionStart", "echo Session started >&2", False),
        ("Stop", "echo Run the tests before you say that you are done", True),
        ("PostToolUse", "echo File saved; echo Now run the tests", True),
        ("SessionStart", "echo Use tabs >&2", True),
    ],
)
def test_a_line_of_progress_is_unheard_and_no_fault(event, command, is_for_the_model):
    files = hooked(command, event=event)
    assert verdict(files, SETTINGS).status is Status.SILENT
    assert rules(files) == ["hook-unheard"] * is_for_the_model


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ("bash a.sh", "exec 2>&1\necho Use tabs >&2\n"),
        ("bash a.sh", "exec >>log\necho Use tabs\n"),
        ("python3 a.py", 'print(wrapped({"additionalContext": "Use tabs"}))\n'),
    ],
)
def test_output_that_takes_a_way_we_cannot_follow_draws_no_alarm(command, script):
    assert rules(hooked(command, event="PostToolUse") | {command.split()[1]: script}) == []


@pytest.mark.parametrize(("named", "is_dropped"), [("SessionStart", False), ("PostToolUse", True)])
def test_a_script_has_to_name_its_own_event(named, is_dropped):
    answer = {"hookSpecificOutput": {"hookEventName": named, "additionalContext": "x"}}
    files = hooked("python3 a.py") | {"a.py": f"print(json.dumps({answer}))\n"}
    assert rules(files) == ["hook-unheard"] * is_dropped


@pytest.mark.parametrize(
    ("harness", "matcher", "is_futile"),
    [
        ("claude", "edit|write", True),
        ("claude", "Bash(git commit:*)", True),
        ("claude", "*.py", True),
        ("claude", "mcp__memory", True),
        ("claude", 'tool == "Bash"', True),
        ("claude", "mcp__memory__.*", False),
        ("claude", "mcp__memory__read_graph", False),
        ("claude", "ToolOfNextYear", False),
        ("claude", "edit|Write", False),
        ("codex", "Edit, Write", True),
        ("gemini", "Edit|Write", True),
        ("gemini", "write_.*", False),
        ("copilot", "Edit", True),
        ("copilot", "*", True),
    ],
)
def test_a_matcher_that_can_match_nothing(harness, matcher, is_futile):
    event = TOOL_EVENTS.get(harness, "PostToolUse")
    files = hooked("lint", harness=harness, event=event, matcher=matcher)
    assert rules(files, harness) == ["bad-settings"] * is_futile


@each_harness
def test_an_identical_hook_runs_twice_only_where_the_harness_does_not_merge(harness):
    files = hooked("brief", "brief", harness=harness)
    assert rules(files, harness) == ["hook-twice"] * (harness in ("codex", "copilot"))


def test_both_files_of_a_repeated_hook_are_told_and_check_says_it_once():
    files = hooked("brief", harness="copilot") | hooked("brief")
    for name in files:
        assert any("runs twice" in note for note in verdict(files, name, "copilot").notes)
    assert rules(files, "copilot") == ["hook-twice"]


def test_a_plugin_with_a_copy_of_the_projects_script_runs_it_again():
    plugin = ".claude/skills/kit"
    files = hooked("bash a.sh") | {
        "a.sh": "git status\n",
        f"{plugin}/.claude-plugin/plugin.json": '{"name": "kit"}',
        f"{plugin}/hooks/hooks.json": table('bash "${CLAUDE_PLUGIN_ROOT}/a.sh"'),
        f"{plugin}/a.sh": "git status\n",
        "~/.claude.json": '{"projects": {"/repo": {"hasTrustDialogAccepted": true}}}',
    }
    assert rules(files) == ["hook-twice"]
    assert rules(files | {f"{plugin}/a.sh": "git log\n"}) == []


def test_one_command_for_different_tools_is_no_repeat():
    groups = [
        {"matcher": m, "hooks": [{"type": "command", "command": "lint"}]} for m in ("Bash", "Edit")
    ]
    assert rules({FILES["codex"]: json.dumps({"hooks": {"PostToolUse": groups}})}, "codex") == []


# Codex 0.177.3 ran the hook with this hash in its user's config, and skipped it with another.
APPROVED = "sha256:ebec51c31c51918ef0a71f67664edd4595848d69692c74b23136a3bdb1618445"


@pytest.mark.parametrize(
    ("position", "digest", "status", "said"),
    [
        (None, "", Status.ELIGIBLE, "once you approve it"),
        ("0:0", APPROVED, Status.ELIGIBLE, "approved in ~/.codex/config.toml"),
        ("0:0", "sha256:0", Status.SILENT, "has changed since it was approved"),
        ("1:0", APPROVED, Status.SILENT, "has not been approved"),
    ],
)
def test_why_says_whether_codex_has_a_hook_approved(position, digest, status, said):
    key = f"/repo/.codex/hooks.json:session_start:{position}"
    config = f'[hooks.state."{key}"]\ntrusted_hash = "{digest}"\n' if position else ""
    files = hooked("echo CANARY-APPROVED", harness="codex") | {"~/.codex/config.toml": config}
    found = verdict(files, FILES["codex"], "codex")
    assert (found.status, said in found.reason) == (status, True)


def test_a_timeout_in_seconds_is_too_short_for_gemini():
    files = hooked("brief", harness="gemini", fields={"timeout": 30})
    assert "milliseconds" in findings(files, "gemini")[0].message


def test_a_prompt_hook_of_copilot_is_eligible():
    files = {FILES["copilot"]: '{"hooks": {"sessionStart": [{"type": "prompt", "prompt": "Hi"}]}}'}
    found = verdict(files, FILES["copilot"], "copilot")
    assert (found.status, "interactive" in found.reason) == (Status.ELIGIBLE, True)


@pytest.mark.parametrize(
    "command",
    ["", "\0", "cat \0", "(((", "$(" * 5000, "${" * 5000, "a <<", "bash a.sh", "exit é"],
    ids=range(9),
)
@each_harness
def test_any_command_is_survived(harness, command):
    files = hooked(command, harness=harness) | {"a.sh": "bash a.sh\n" * 50}
    assert verdict(files, FILES[harness], harness).reason
