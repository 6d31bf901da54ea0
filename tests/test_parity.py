"""Whether each agent gets what the others get, now and after a change."""

import json
import shutil

import pytest
from helpers import cli, cli_json, git, project, repository, skill, write

from whyload import Link

TEXT = "Run make test before every commit.\nNever edit the generated client by hand.\n"
SERVER = json.dumps({"mcpServers": {"docs": {"command": "docs-server"}}})
TIDY = {".claude/skills/tidy/SKILL.md": skill("tidy")}
CODEX = {".codex/config.toml": "\n"}
SHARED = {"AGENTS.md": TEXT, "CLAUDE.md": "@AGENTS.md\n"}


def declaring(*harnesses):
    return {"whyload.toml": f"harnesses = {json.dumps(harnesses)}\n"}


def faults(files, **options):
    return [f for f in project(files).check(**options).findings if f.severity != "note"]


def test_declared_agents_without_instructions_are_one_error():
    (found,) = faults({"CLAUDE.md": TEXT} | declaring("claude", "codex", "gemini"))
    assert (found.rule, found.severity) == ("no-instructions", "error")
    assert found.harnesses == ("codex", "gemini")
    assert "`whyload sync --harness codex,gemini`" in found.fix


def test_one_job_for_each_harness_fails_too():
    (found,) = faults({"CLAUDE.md": TEXT} | declaring("claude", "codex"), harnesses=["codex"])
    assert (found.rule, found.severity) == ("no-instructions", "error")


def test_a_harness_that_is_only_named_is_a_warning_and_a_detected_one_nothing():
    (found,) = faults({"CLAUDE.md": TEXT}, harnesses=["claude", "codex"])
    assert (found.rule, found.severity) == ("no-instructions", "warning")
    assert not faults({"CLAUDE.md": TEXT} | CODEX)


@pytest.mark.parametrize(
    "files",
    [
        {"AGENTS.md": TEXT},
        {"AGENTS.md": TEXT, "GEMINI.md": "# Gemini\n"},
        {"AGENTS.md": TEXT, "GEMINI.md": Link("AGENT.md")},
        {"AGENTS.md": TEXT, "GEMINI.md": "@AGENT.md\n"},
        {"AGENTS.md": TEXT, ".gemini/settings.json": "{"},
        {"api/AGENTS.md": TEXT},
    ],
)
def test_the_cause_and_the_loss_are_one_error(files):
    (found,) = faults(files | declaring("codex", "gemini"))
    assert (found.severity, found.harnesses) == ("error", ("gemini",))


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"CLAUDE.local.md": TEXT},
        {"CLAUDE.md": "# Title\n"},
        {"CLAUDE.md": "Plan first.\n", "AGENTS.md": TEXT},
        {"CLAUDE.md": TEXT, "AGENTS.md": Link("CLAUDE.md")},
        {"CLAUDE.md": TEXT, ".codex/config.toml": 'project_doc_fallback_filenames = ["CLAUDE.md"]'},
        {"tests/fixtures/CLAUDE.md": TEXT},
    ],
)
def test_an_agent_with_instructions_or_a_project_without_is_no_error(files):
    assert all(f.severity != "error" for f in faults(files | declaring("claude", "codex")))


def test_fix_still_imports_the_file_that_a_declared_agent_misses(tmp_path):
    root = repository(tmp_path, {"AGENTS.md": TEXT} | declaring("codex", "gemini"))
    assert cli(root, "check", "--fix", "--strict").exit_code == 0
    assert "@AGENTS.md" in (root / "GEMINI.md").read_text()


def test_missing_skills_and_servers_are_one_warning():
    skills = {f".claude/skills/s{n}/SKILL.md": skill(f"s{n}") for n in range(5)}
    files = SHARED | skills | {".mcp.json": SERVER} | declaring("claude", "codex")
    (found,) = faults(files)
    assert (found.rule, found.severity, found.harnesses) == ("parity", "warning", ("codex",))
    assert "5 skills" in found.message
    assert "the server docs" in found.message
    assert len(found.paths) == 6


@pytest.mark.parametrize(
    ("files", "other"),
    [
        (TIDY | {".agents/skills/tidy/SKILL.md": skill("tidy")}, "codex"),
        (TIDY | {".agents/skills": Link("../.claude/skills")}, "codex"),
        (TIDY, "crush"),
        ({".mcp.json": SERVER}, "cline"),
        ({".mcp.json": SERVER, ".codex/config.toml": '[mcp_servers.docs]\ncommand = "d"'}, "codex"),
        (
            {
                ".mcp.json": SERVER,
                ".codex/config.toml": '[mcp_servers.docs]\ncommand = "d"\nenabled = false\n',
            },
            "codex",
        ),
        ({".mcp.json": SERVER, ".cursor/mcp.json": "{"}, "cursor"),
        ({"~/.claude/skills/tidy/SKILL.md": skill("tidy")}, "codex"),
    ],
)
def test_what_it_has_refuses_or_cannot_take_is_not_lacking(files, other):
    assert "parity" not in [f.rule for f in faults(SHARED | files | declaring("claude", other))]


def after_change(tmp_path, before, change, *options):
    root = repository(tmp_path, before, commit=True)
    for name in (name for name in change if name in before):
        (root / name).unlink()
    for folder in root.glob(".*/"):
        if folder.name != ".git" and not any(path.is_file() for path in folder.rglob("*")):
            shutil.rmtree(folder)
    write(root, {name: text for name, text in change.items() if text is not None})
    git(root, "add", "-A")
    found = cli_json(root, "check", "--base=HEAD", *options)["findings"]
    return [one for one in found if one["severity"] != "note"]


MOVED = {"AGENTS.md": None, "CLAUDE.md": TEXT}
POINTER = {".gemini/settings.json": '{"context": {"fileName": "AGENTS.md"}}'}
FIRST, SECOND = TEXT.splitlines(keepends=True)
LOSSES = {
    "moved": (SHARED | CODEX, MOVED, "codex"),
    "its last sign too": (SHARED, MOVED, "codex"),
    "declared": (SHARED | declaring("claude", "codex"), MOVED, "codex"),
    "rewritten too": (SHARED, MOVED | {"CLAUDE.md": "Ask before you push.\n"}, "codex"),
    "one line": (SHARED, {"AGENTS.md": FIRST, "CLAUDE.md": f"@AGENTS.md\n{SECOND}"}, "codex"),
    "an import": (SHARED, {"AGENTS.md": f"{FIRST}@more.md\n", "more.md": SECOND}, "codex"),
    "shadowed": (
        {"AGENTS.md": TEXT},
        {"CLAUDE.md": "Hi.\n"},
        "claude",
    ),
    "one of two copies": ({"AGENTS.md": TEXT, "CLAUDE.md": TEXT}, {"AGENTS.md": FIRST}, "codex"),
    "a pointer": ({"AGENTS.md": TEXT} | POINTER, dict.fromkeys(POINTER), "gemini"),
    "further down": (
        SHARED,
        {"AGENTS.md": None, "docs/AGENTS.md": TEXT, "CLAUDE.md": "@docs/AGENTS.md\n"},
        "codex",
    ),
    "nested": (
        SHARED | {"api/AGENTS.md": "Return errors as JSON.\n", "api/CLAUDE.md": "@AGENTS.md\n"},
        {"api/AGENTS.md": None, "api/CLAUDE.md": "Return errors as JSON.\n"},
        "codex",
    ),
    "a skill": (
        SHARED | {".agents/skills/tidy/SKILL.md": skill("tidy")},
        TIDY | {".agents/skills/tidy/SKILL.md": None},
        "codex",
    ),
}


@pytest.mark.parametrize(("before", "change", "loser"), LOSSES.values(), ids=LOSSES)
def test_a_change_that_takes_text_from_one_agent_is_one_error(tmp_path, before, change, loser):
    (found,) = (f for f in after_change(tmp_path, before, change) if f["harnesses"] == [loser])
    assert found["severity"] == "error"
    assert "no longer gets" in found["message"]


def test_a_job_for_one_harness_sees_that_the_others_keep_the_text(tmp_path):
    change = {"AGENTS.md": FIRST, "CLAUDE.md": f"@AGENTS.md\n{SECOND}"}
    (found,) = after_change(tmp_path, SHARED, change, "--harness=codex")
    assert (found["rule"], found["path"], found["harnesses"]) == (
        "stops-loading",
        "CLAUDE.md",
        ["codex"],
    )


FOR_CLAUDE = "In Claude Code, start in plan mode.\n"
FOR_API = "Return errors as JSON, with a code.\n"
HARMLESS = {
    "all lose it": (SHARED, {"AGENTS.md": FIRST}),
    "all lose all": (SHARED, dict.fromkeys(SHARED)),
    "another route": (SHARED, {"CLAUDE.md": TEXT, "AGENTS.md": Link("CLAUDE.md")}),
    "undeclared": (SHARED | declaring("claude", "codex"), MOVED | declaring("claude")),
    "dropped": (SHARED | CODEX, MOVED | dict.fromkeys(CODEX)),
    "never its line": (
        SHARED | {"AGENTS.md": TEXT + FOR_CLAUDE},
        {"AGENTS.md": TEXT, "CLAUDE.md": f"@AGENTS.md\n{FOR_CLAUDE}"},
    ),
    "reworded": (
        {"AGENTS.md": TEXT, "CLAUDE.md": TEXT},
        {"AGENTS.md": TEXT.replace("make test", "make check")},
    ),
    "a package goes": (
        SHARED | {"a/AGENTS.md": FIRST + FOR_API, "b/CLAUDE.md": FOR_API},
        {"a/AGENTS.md": None},
    ),
    "its own text": ({"AGENTS.md": TEXT, "CLAUDE.md": "Plan first.\n"}, {"AGENTS.md": None}),
}


@pytest.mark.parametrize(("before", "change"), HARMLESS.values(), ids=HARMLESS)
def test_a_change_that_is_meant_passes(tmp_path, before, change):
    assert all(one["severity"] != "error" for one in after_change(tmp_path, before, change))
