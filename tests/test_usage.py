"""Which harnesses are in use, and which files are the project's own."""

import json

import pytest
from helpers import cli, project, repository, skill

TEAM = {"AGENTS.md": "Use tabs.\n", "CLAUDE.md": "@AGENTS.md\n"}
BROKEN = "See @gone.md\n"
COMMAND = 'description = "Ship"\nprompt = "Ship it."\n'


def grave(files, **options):
    return [f for f in project(files).check(**options).findings if f.severity != "note"]


def installer(*shipped):
    return json.dumps({"bin": "cli.js", "files": shipped})


def test_mcp_json_is_a_sign_of_claude():
    server = {"mcpServers": {"d": {"type": "http", "url": "https://docs.invalid/mcp"}}}
    files = {"AGENTS.md": "Be brief.\n", ".mcp.json": json.dumps(server)}
    assert project(files).harnesses(in_use=True) == ["claude", "codex"]
    assert not grave(files)


def test_one_nested_file_is_no_use_and_two_are():
    files = TEAM | {"web/GEMINI.md": "Use hooks.\n"}
    assert project(files).harnesses(in_use=True) == ["claude", "codex"]
    assert not grave(files)
    assert grave(files, harnesses=["claude", "codex"])  # then nobody is meant to miss it
    assert "gemini" in project(files | {"api/GEMINI.md": "Be safe.\n"}).harnesses(in_use=True)
    assert project({"web/GEMINI.md": "Use hooks.\n"}).harnesses(in_use=True) == ["gemini"]


def test_a_stray_agents_file_does_not_bring_codex_or_an_error():
    files = {"CLAUDE.md": "Be brief.\n", "web/AGENTS.md": "Use hooks.\n"}
    assert [(f.rule, f.severity, f.harnesses) for f in grave(files)] == [
        ("shadowed", "warning", ("claude",))
    ]


def test_a_harness_with_one_small_file_answers_only_for_that_file():
    one = TEAM | {".gemini/commands/ship.toml": COMMAND}
    assert not grave(one)
    assert grave(one | {".gemini/commands/test.toml": COMMAND})
    assert grave(one, harnesses=["codex", "gemini"])
    assert [f.rule for f in grave(TEAM | {".cursor/rules/a.md": "Use hooks.\n"})] == ["misplaced"]


@pytest.mark.parametrize(
    "payload",
    [
        {"assets/GEMINI.md": "Be kind.\n", "assets/CLAUDE.md": BROKEN},
        {"docs/ja-JP/CLAUDE.md": BROKEN, "docs/ja-JP/GEMINI.md": "Hi.\n"},
        {"payload/CLAUDE.md": "See [the guide](docs/guide.md).\n"},
        {"src/kit/__init__.py": "", "src/kit/data/web/CLAUDE.md": BROKEN},
        {"kit/db/SKILL.md": skill("db"), "kit/db/AGENTS.md": "Index it.\n"},
        {"kit/claude/CLAUDE.md": BROKEN, "kit/gemini-cli/GEMINI.md": "Hi.\n"},
        {"package.json": installer("kit/**"), "kit/web/CLAUDE.md": BROKEN},
        {"cli/package.json": installer(".claude"), "cli/.claude/skills/a.md": skill("a")},
        {
            "package.json": installer(".gemini/"),
            ".gemini/commands/a.toml": COMMAND,
            ".gemini/commands/b.toml": COMMAND,
        },
    ],
)
def test_an_installers_payload_is_at_most_a_note(payload):
    assert not grave(TEAM | payload)


@pytest.mark.parametrize(
    ("files", "cwd"),
    [
        ({"package.json": installer("src"), "src/CLAUDE.md": BROKEN}, ""),
        ({"package.json": '{"files": ["kit"]}', "kit/CLAUDE.md": BROKEN}, ""),
        ({"packages/claude/CLAUDE.md": BROKEN, "packages/gemini/CLAUDE.md": "Hi.\n"}, ""),
        ({"app/__init__.py": "", "app/data/__init__.py": "", "app/data/CLAUDE.md": BROKEN}, ""),
        ({"data/CLAUDE.md": BROKEN}, ""),
        ({"SKILL.md": skill("repo"), "web/CLAUDE.md": BROKEN}, ""),
        ({"CLAUDE.md": "@assets/CLAUDE.md\n@AGENTS.md\n", "assets/CLAUDE.md": BROKEN}, ""),
        ({"examples/a/CLAUDE.md": BROKEN}, "examples/a"),
    ],
)
def test_what_only_looks_like_a_payload_counts(files, cwd):
    findings = project(TEAM | files, cwd).check().findings
    assert [f.severity for f in findings if "@gone.md" in f.message] == ["error"]


@pytest.mark.parametrize(
    "files",
    [
        {".qwen/QWEN.md": "Be kind.\n"},
        {"CONTEXT.md": "An order is a paid cart.\n", "opencode.json": "{}"},
        {".claude/hooks/example-config.json": '{"hooks": {}}'},
        {"opencode.json": '{"instructions": ["made/a.md"]}', ".gitignore": "made/\n"},
    ],
)
def test_what_nobody_would_act_on_is_a_note(files):
    (finding,) = project(TEAM | files).check().findings
    assert finding.severity == "note"
    assert "(a note, as " in finding.message


@pytest.mark.parametrize(
    ("harnesses", "severity"), [('["opencode"]', "error"), ('["codex", "opencode"]', "note")]
)
def test_a_glossary_counts_as_instructions_only_for_its_agent_alone(harnesses, severity):
    files = {"AGENTS.md": "Use tabs.\n", "CONTEXT.md": "An order is a paid cart.\n"}
    findings = project(files | {"whyload.toml": f"harnesses = {harnesses}\n"}).check().findings
    assert [f.severity for f in findings if f.rule == "shadowed"] == [severity]


def test_a_writer_still_minds_the_harness_of_a_stray_file(tmp_path):
    root = repository(tmp_path, {"CLAUDE.md": "Be brief.\n", "web/GEMINI.md": "Use hooks.\n"})
    costs = json.loads(cli(root, "import", "claude", "--dry-run", "--json").stdout)["costs"]
    assert "gemini" in [one["harness"] for one in costs]
