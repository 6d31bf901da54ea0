"""What is cut only once it arrives is reported before it has."""

import pytest
from helpers import project, skill

RULE = ".claude/rules/a.md"
OLDER_MODEL = {".claude/settings.json": '{"model": "claude-sonnet-4-5"}'}
OLDER_MAIN_AGENT = {
    ".claude/settings.json": '{"agent": "m"}',
    ".claude/agents/m.md": skill("m", extra="model: claude-sonnet-4-5\n"),
}
LONG_MEMORY = {".claude/agent-memory/a/MEMORY.md": "- note\n" * 201}


def filler(characters):
    return "Ten chars\n" * (characters // 10)


def rule(characters):
    return f"---\npaths: src/**\n---\n# First\n{filler(characters)}# Last\n"


def cuts(harness, files):
    findings = project({"src/x.py": "", **files}).check(harnesses=[harness]).findings
    return [finding for finding in findings if finding.rule in ("cut", "listing-cut")]


@pytest.mark.parametrize(
    ("harness", "path", "text", "others", "limit"),
    [
        ("claude", RULE, rule(150_000), {}, "150,000"),
        ("claude", RULE, rule(40_000), OLDER_MODEL, "40,000"),
        ("claude", RULE, rule(40_000), OLDER_MAIN_AGENT, "40,000"),
        ("claude", f"pkg/{RULE}", rule(150_000), {"pkg/src/x.py": ""}, "150,000"),
        ("claude", "pkg/CLAUDE.md", filler(151_000), {}, "150,000"),
        (
            "claude",
            ".claude/skills/s/SKILL.md",
            skill("s", "x" * 1600, extra="paths: src/**\n"),
            {},
            "1,536",
        ),
        (
            "claude",
            ".claude/agents/a.md",
            skill("a", extra="memory: project\n"),
            LONG_MEMORY,
            "200 lines",
        ),
        ("codex", ".agents/skills/s/SKILL.md", skill("s", body=filler(41_000)), {}, "40,000"),
        ("gemini", ".agents/skills/s/SKILL.md", skill("s", body=filler(66_000)), {}, "65,536"),
        ("gemini", "pkg/GEMINI.md", filler(66_000), {}, "65,536"),
        ("opencode", ".agents/skills/s/SKILL.md", skill("s", body=filler(21_000)), {}, "2,000"),
        ("apx", ".apc/agents/a.md", filler(6100), {}, "6,000"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else None,
)
def test_check_names_the_limit(harness, path, text, others, limit):
    (finding,) = cuts(harness, {path: text, **others})
    assert finding.path.endswith(path)
    assert limit in finding.message


def test_the_default_model_takes_a_rule_that_an_older_one_cuts():
    assert cuts("claude", {RULE: rule(40_000)}) == []


def test_a_waiting_rule_names_what_it_will_lose():
    (finding,) = cuts("claude", {RULE: rule(150_000)})
    assert finding.message.endswith("The lost text includes the heading Last")
