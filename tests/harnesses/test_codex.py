import json
import os

import pytest
from helpers import skill
from recorded import environment, in_memory, trace_case, write_out

from whyload import paths
from whyload.engine import tracing
from whyload.harnesses import built_in
from whyload.harnesses.codex.toml import parse_config
from whyload.model import Candidate, Code, Kind, Scenario, Status
from whyload.tree import DiskTree

CONFIG, USER_CONFIG = ".codex/config.toml", "~/.codex/config.toml"
HOOKS, ROLE = ".codex/hooks.json", ".codex/agents/r.toml"
SKILL = ".agents/skills/s/SKILL.md"
ROLE_TEXT = 'name = "r"\ndescription = "d"\ndeveloper_instructions = "i"\n'


def case(files, cwd="", **rest):
    placed = {(f"home{p[1:]}" if p[0] == "~" else f"repo/{p}"): text for p, text in files.items()}
    return {"harness": "codex", "files": placed, "cwd": f"repo/{cwd}", **rest}


def trace(files, *candidates, **rest):
    return trace_case(case(files, **rest), candidates=candidates)


def candidate(path, kind, owner=""):
    return Candidate(f"/box/repo/{path}", kind, f"/box/repo/{owner}".rstrip("/"))


def decision(result, path):
    return next(d for d in result.decisions if result.environment.display(d.path) == path)


def blamed(result, path):
    return [(result.environment.display(c.path), c.line) for c in decision(result, path).causes]


def codes(result):
    return [notice.problem.code for notice in result.notices]


def hooks(event, command="run", matcher=None, **top):
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}
    return json.dumps({"hooks": {event: [group]}, **top})


def test_the_cap_blames_the_files_that_spend_it():
    files = {"AGENTS.md": "x" * 32_760, "a/AGENTS.md": "one\ntwo\nthree\n"}
    result = trace(files | {"a/b/AGENTS.md": "b", "a/b/c/AGENTS.md": "c"}, cwd="a/b/c")
    assert decision(result, "a/AGENTS.md").status is Status.PARTIAL
    assert blamed(result, "a/AGENTS.md") == [("a/AGENTS.md", 3), ("AGENTS.md", None)]
    assert decision(result, "a/b/c/AGENTS.md").code is Code.CUT
    assert blamed(result, "a/b/c/AGENTS.md") == [("AGENTS.md", None), ("a/AGENTS.md", None)]


def test_a_launch_at_the_root_finds_the_folder_that_passes_the_cap():
    files = {"AGENTS.md": "x" * 20_000, "a/AGENTS.md": "y" * 20_000}
    result = trace(files, candidate("a/AGENTS.md", Kind.INSTRUCTION, "a"))
    assert [(c.folder, c.used) for c in result.caps if c.used > c.limit] == [
        ("/box/repo/a", 40_000)
    ]
    assert decision(result, "a/AGENTS.md").if_launched.status is Status.PARTIAL


@pytest.mark.parametrize(
    ("files", "code", "cause"),
    [
        ({"AGENTS.override.md": ""}, Code.SHADOWED, "AGENTS.override.md"),
        (
            {"AGENTS.override.md": {"link": "AGENTS.override.md"}},
            Code.SHADOWED,
            "AGENTS.override.md",
        ),
        ({CONFIG: "project_doc_max_bytes = 0"}, Code.DISABLED, CONFIG),
        (
            {USER_CONFIG: 'projects."/box/repo".trust_level="untrusted"'},
            Code.UNTRUSTED,
            USER_CONFIG,
        ),
    ],
)
def test_what_silences_agents_md(files, code, cause):
    result = trace({"AGENTS.md": "a", **files})
    assert decision(result, "AGENTS.md").code is code
    assert decision(result, "AGENTS.md").fix
    assert blamed(result, "AGENTS.md")[0][0] == cause


@pytest.mark.parametrize(
    "text",
    [
        "x = ",
        "x = {" * 5,
        'project_doc_max_bytes = "1"',
        "project_doc_fallback_filenames = 'CLAUDE.md'",
        'model_instructions_file = "missing.md"',
        "[mcp_servers.a]",
        "[[skills.config]]\nname = 'a'",
        "[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ncommand = 'x'",
        "profile = 'p'",
        "approval_policy = 'untrusted'",
        "approval_policy = 'auto'",
        "approval_policy = {reject = {}}",
        "model_verbosity = 'huge'",
        "personality = 'terse'",
        "[features]\nmulti_agent = 'true'",
        "[agents]\nmax_threads = '6'",
        "[sandbox_workspace_write]\nnetwork_access = 'yes'",
        "[mcp_servers.a]\ncommand = ['a']",
        "[mcp_servers.a]\ncommand = 'a'\nargs = 'b'",
        "[mcp_servers.a]\ncommand = 'a'\nenv = {PORT = 1}",
        "[mcp_servers.a]\ncommand = 'a'\nurl = 'b'",
        "[mcp_servers.a]\nurl = 'a'\nenv = {A = 'b'}",
        "[mcp_servers.a]\nurl = 'a'\nbearer_token = 'b'",
    ],
)
def test_a_config_that_stops_the_start(text):
    result = trace({"AGENTS.md": "a", USER_CONFIG: text})
    assert not result.loads
    assert codes(result) == [Code.FATAL_CONFIG]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({CONFIG: "project_doc_max_byte = 1"}, [Code.UNKNOWN_KEY]),
        ({CONFIG: "[tui]\nproject_doc_max_bytes = 1"}, [Code.UNKNOWN_KEY]),
        ({CONFIG: "[mcpServers.a]\ncommand = 'a'"}, [Code.UNKNOWN_KEY]),
        ({CONFIG: "project_root_markers = ['x']"}, [Code.BAD_CONFIG]),
        ({CONFIG: "project_doc_fallback_filenames = ['a/b.md']"}, [Code.BAD_CONFIG]),
        ({CONFIG: "model_provider = 'x'\nmodel_verbosity = 'low'\n[tui]\nx = 1"}, []),
        ({HOOKS: hooks("sessionStart")}, [Code.UNKNOWN_KEY]),
        ({HOOKS: hooks("PreToolUse", matcher="Read")}, [Code.BAD_CONFIG]),
        ({HOOKS: hooks("PreToolUse", matcher="(")}, [Code.BAD_CONFIG]),
        ({HOOKS: hooks("PostToolUse", "cat notes.md"), "notes.md": "x"}, [Code.HOOK_UNHEARD]),
        ({HOOKS: hooks("PostToolUse", matcher="Edit|MultiEdit")}, []),
        ({HOOKS: hooks("Stop")}, []),
        ({SKILL: skill("s", extra="disable-model-invocation: true\n")}, [Code.FOREIGN_KEY]),
    ],
)
def test_notices(files, expected):
    assert codes(trace(files)) == expected


@pytest.mark.parametrize(
    ("path", "text", "code"),
    [
        (SKILL, "\ufeff" + skill("s"), Code.FRONTMATTER),
        (SKILL, skill("s", extra="globs: *.ts\n"), Code.FRONTMATTER),
        (SKILL, skill("s", extra="x: " + "[" * 99 + "]" * 99 + "\n"), Code.OVER_LIMIT),
        (SKILL, {"base64": "//4tAC0A"}, Code.ENCODING),
        (SKILL, {"link": "../../../x.md"}, Code.LINK_REFUSED),
        (".agents/skills/s", {"link": "gone"}, Code.UNREADABLE),
        (ROLE, ROLE_TEXT + "colour = 1", Code.BAD_CONFIG),
        (ROLE, "name = ", Code.BAD_CONFIG),
        (HOOKS, hooks("SessionStart", version=1), Code.BAD_CONFIG),
        (HOOKS, '{"hooks": []}', Code.BAD_CONFIG),
        (HOOKS, hooks("sessionStart"), Code.UNKNOWN_KEY),
        ("AGENTS.md", " \n", Code.EMPTY),
    ],
)
def test_a_bad_file_is_blamed_and_gets_a_fix(path, text, code):
    result = trace({path: text})
    assert decision(result, path).code is code
    assert decision(result, path).fix
    assert blamed(result, path)[0][0] == path


def test_the_policy_file_is_blamed_for_an_unlisted_skill():
    policy = ".agents/skills/s/agents/openai.yaml"
    result = trace({SKILL: skill("s"), policy: "policy:\n  allow_implicit_invocation: false\n"})
    assert decision(result, SKILL).status is Status.MANUAL
    assert blamed(result, SKILL) == [(policy, 2)]


@pytest.mark.parametrize(
    ("policy", "is_hidden"),
    [
        ("{products: [chatgpt], allow_implicit_invocation: false}", True),
        ('\n  products: [chatgpt]\n  allow_implicit_invocation: "false"', True),
        ("{products: [chatgpt]}", False),
    ],
)
def test_a_skill_for_other_products_can_be_hidden_too(policy, is_hidden):
    files = {SKILL: skill("s"), ".agents/skills/s/agents/openai.yaml": f"policy: {policy}\n"}
    hides_skill = built_in("codex").hides_skill
    assert hides_skill(in_memory(case(files)), "/box/repo/.agents/skills/s") is is_hidden
    assert decision(trace(files), SKILL).code is Code.DISABLED


def test_two_layers_that_give_a_server_two_transports_stop_the_start():
    user, own = "[mcp_servers.a]\nurl = 'a'", "[mcp_servers.a]\ncommand = 'a'"
    (notice,) = trace({USER_CONFIG: user, CONFIG: own}).notices
    assert (notice.problem.code, notice.line) == (Code.FATAL_CONFIG, 2)
    assert "~/.codex/config.toml" in notice.problem.reason


def test_a_low_output_limit_is_blamed_for_a_cut_skill():
    files = {CONFIG: "tool_output_token_limit = 2000", SKILL: skill("s", body="x" * 10_000)}
    result = trace(files, steps=["skill:s"])
    assert "9,600 bytes" in decision(result, SKILL).reason
    assert blamed(result, SKILL) == [(SKILL, None), (CONFIG, 1)]


def test_the_search_for_skills_ends_at_its_folder_limit():
    deep = ".agents/skills/z/a/b/SKILL.md"
    files = {f".agents/skills/s/lib/{number}/x": "" for number in range(2000)}
    result = trace(files | {SKILL: skill("s"), deep: skill("b")}, candidate(deep, Kind.SKILL))
    assert decision(result, SKILL).status is Status.ELIGIBLE
    assert decision(result, deep).code is Code.CUT


@pytest.mark.parametrize(("model", "limit"), [("gpt-6.3-astra", 5440), ("gpt-6.2-sol", 10_000)])
def test_the_model_sets_the_listing_budget(model, limit):
    assert trace({CONFIG: f"model = '{model}'"}).caps[0].limit == limit


def test_machine_wide_config_is_the_lowest_layer():
    layout = case({"CLAUDE.md": "c"})
    layout["files"]["system/etc/codex/config.toml"] = "project_doc_fallback_filenames=['CLAUDE.md']"
    assert decision(trace_case(layout), "CLAUDE.md").status is Status.LOADED


def test_a_layer_can_switch_off_a_server_of_another():
    server = "[mcp_servers.a]\n"
    result = trace({USER_CONFIG: server + "command = 'a'", CONFIG: server + "enabled = false"})
    assert {d.code for d in result.decisions if d.kind is Kind.MCP} == {Code.DISABLED}


def test_inline_tables_span_lines():
    text = "a = { # }\n b = '{#,}',\r\n c = [1,\n2], # x\n}\nd = \"\\x41\\\\e\""
    assert parse_config(text) == {"a": {"b": "{#,}", "c": [1, 2]}, "d": "A\\e"}


@pytest.mark.skipif(os.name == "nt", reason="needs links and FIFOs")
def test_a_linked_launch_folder_is_followed_and_a_fifo_is_not_opened(tmp_path):
    box = paths.from_native(tmp_path.resolve())
    write_out(case({"a/AGENTS.md": "a", "a/b/AGENTS.md": "b", "l": {"link": "a/b"}}), box)
    os.mkfifo(f"{box}/repo/AGENTS.md")
    tree = DiskTree()
    result = tracing.trace(
        tree, built_in("codex"), Scenario(), environment(case({}, "l"), tree, box)
    )
    assert [arrival.text for arrival in result.loads] == ["a", "b"]
    assert decision(result, "AGENTS.md").code is Code.UNREADABLE


def test_a_configured_window_stops_at_the_models_largest():
    assert trace({CONFIG: "model_context_window = 1000000"}).caps[0].limit == 17_440


def test_a_markdown_agent_has_to_be_rewritten():
    path = ".claude/agents/a.md"
    assert "rewrite" in decision(trace({path: "a"}, candidate(path, Kind.AGENT)), path).fix


def start_hook(command):
    return json.dumps(
        {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}}
    )


FLAT_ANSWER = '{"additionalContext": "x"}'


@pytest.mark.parametrize(
    ("command", "script", "is_judged"),
    [
        (f"echo '{FLAT_ANSWER}'", "", True),
        ("bash h.sh", f"#!/bin/sh\nset -e\ncat <<'END'\n{FLAT_ANSWER}\nEND\n", True),
        ('sh "$(git rev-parse --show-toplevel)/h.sh"', f"echo '{FLAT_ANSWER}'\nexit 0\n", True),
        (f"echo '{FLAT_ANSWER}' | jq .", "", False),
        (f"echo '{FLAT_ANSWER}' >&2", "", True),
        ("bash h.sh", f"test -f x || exit 0\necho '{FLAT_ANSWER}'\n", True),
        ("bash h.sh", "cat <<END\n{$ANSWER}\nEND\n", False),
        ("echo '{", "", False),
    ],
)
def test_a_hook_is_judged_unrun_only_where_its_output_is_fixed(command, script, is_judged):
    result = trace({HOOKS: start_hook(command), "h.sh": script})
    assert [n.problem.code for n in result.notices] == [Code.HOOK_UNHEARD] * is_judged


def test_a_cut_blames_the_distrust_that_voids_a_raised_cap():
    files = {
        "AGENTS.md": "x" * 40_000,
        CONFIG: "project_doc_max_bytes = 65536\n",
        USER_CONFIG: '[projects."/box/other"]\ntrust_level = "trusted"\n',
    }
    assert [path for path, _ in blamed(trace(files), "AGENTS.md")] == [
        "AGENTS.md",
        CONFIG,
        USER_CONFIG,
    ]


def test_healthy_personal_files_are_no_strays():
    files = {
        "~/.codex/AGENTS.md": "x",
        "~/.codex/agents/README.md": "# Roles",
        "~/.codex/skills/README.md": "# Skills",
        "~/.codex/skills/s/SKILL.md": "---\ndescription: d\n---\n",
        "~/.codex/skills/.system/t/SKILL.md": "---\ndescription: d\n---\n",
    }
    assert not [d for d in trace(files).decisions if d.status is Status.SILENT]
