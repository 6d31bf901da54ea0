"""What Crush's recordings cannot show: later versions, variables, and a start that fails."""

import json

import pytest
import recorded

from whyload.engine import tracing
from whyload.harnesses import built_in
from whyload.model import Code, Kind, Scenario


def skill(name, canary):
    return f"---\nname: {name}\ndescription: CANARY-{canary}\n---\nBody.\n"


def traced(files, version=None, **more):
    case = {"files": files, **more}
    tree = recorded.in_memory(case)
    harness = built_in("crush", version)
    return tracing.trace(tree, harness, Scenario(), recorded.environment(case, tree))


def canaries(trace):
    return sorted(name for load in trace.loads for name in recorded.CANARY.findall(load.text))


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("0.46.1", []),
        ("0.52.0", ["HERE"]),
        ("0.68.0", ["HERE", "HOME"]),
        ("0.77.0", ["HERE", "HOME", "MINE", "ROOT"]),
    ],
)
def test_later_versions_read_more_places(version, expected):
    files = {
        "repo/sub/.crush/skills/a/SKILL.md": skill("a", "HERE"),
        "repo/.agents/skills/b/SKILL.md": skill("b", "ROOT"),
        "home/.claude/skills/c/SKILL.md": skill("c", "HOME"),
        "home/.config/crush/CRUSH.md": "CANARY-MINE\n",
    }
    assert canaries(traced(files, version, cwd="repo/sub")) == expected


@pytest.mark.parametrize(("version", "commands"), [("0.46.1", []), ("0.63.0", ["true"])])
def test_hooks_count_from_the_version_that_has_them(version, commands):
    files = {"repo/crush.json": json.dumps({"hooks": {"PreToolUse": [{"command": "true"}]}})}
    assert [hook.command for hook in traced(files, version).hooks] == commands


@pytest.mark.parametrize(
    ("variable", "expected"), [("XDG_CONFIG_HOME", ["A"]), ("CRUSH_SKILLS_DIR", ["A", "B"])]
)
def test_a_variable_moves_the_personal_skills(variable, expected):
    files = {
        "home/moved/agents/skills/a/SKILL.md": skill("a", "A"),
        "home/moved/b/SKILL.md": skill("b", "B"),
        "home/.config/crush/skills/c/SKILL.md": skill("c", "USUAL"),
    }
    assert canaries(traced(files, env={variable: "{box}/home/moved"})) == expected


def test_a_comment_in_the_settings_stops_the_start():
    trace = traced({"repo/crush.json": "// note\n{}", "repo/AGENTS.md": "CANARY-A\n"})
    assert canaries(trace) == []
    assert [notice.problem.code for notice in trace.notices] == [Code.FATAL_CONFIG]


def test_a_project_may_set_one_key_of_a_personal_server():
    files = {
        "home/.config/crush/crush.json": '{"mcp": {"db": {"type": "stdio", "command": "db"}}}',
        "repo/crush.json": '{"mcp": {"db": {"timeout": 5}}}',
    }
    started = [one.path for one in traced(files).decisions if one.kind is Kind.MCP and one.tier]
    assert started == ["/box/repo/crush.json"]
