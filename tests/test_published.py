"""What a repository publishes is checked as its users would load it."""

import json

import pytest
from helpers import cli, project, repository, skill

from whyload.harnesses import built_in_ids

CUT_SHORT = skill("s", "Use for issue #N and for anything else that needs triage.")
BAD_LINK = skill("s", body="Read [the notes](references/gone.md).\n")
INDEX = ".claude-plugin/marketplace.json"
NAMED = '{"name": "p", "version": "1.0.0"}'


def index(*entries, **keys):
    table = {"name": "m", "owner": {"name": "x"}, "plugins": entries} | keys
    return json.dumps(table, indent=1)


def entry(name, **keys):
    return {"name": name, "source": f"./plugins/{name}"} | keys


def faults(files, **options):
    return [f for f in project(files).check(**options).findings if f.severity != "note"]


LAYOUTS = {
    "claude marketplace": ({INDEX: index(entry("p"))}, "plugins/p/"),
    "copilot marketplace": ({".github/plugin/marketplace.json": index(entry("p"))}, "plugins/p/"),
    "codex marketplace": (
        {
            ".agents/plugins/marketplace.json": index(
                entry("p", source={"source": "local", "path": "./plugins/p"})
            ),
            "plugins/p/.codex-plugin/plugin.json": NAMED,
        },
        "plugins/p/",
    ),
    "root plugin": ({".claude-plugin/plugin.json": NAMED}, ""),
    "nested plugin": ({"tools/p/.codex-plugin/plugin.json": NAMED}, "tools/p/"),
    "extension": ({"gemini-extension.json": NAMED}, ""),
    "nested extension": ({"ext/gemini-extension.json": NAMED}, "ext/"),
    "collection": ({}, ""),
}


@pytest.mark.parametrize(("files", "folder"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_meets_the_usual_rules(files, folder):
    path = f"{folder}skills/s/SKILL.md"
    assert not faults(files | {path: skill("s")})
    lists_descriptions = not any(".codex-plugin" in name for name in files)
    for text, words in [(BAD_LINK, "gone.md"), (CUT_SHORT, "#N")][: 1 + lists_descriptions]:
        (found,) = faults(files | {path: text})
        assert (found.path, words in found.message) == (f"/repo/{path}", True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "invalid JSON"),
        (index(entry("p"), owner=None), "`owner`"),
        (index(entry("p"), entry("q")), "./plugins/q, is no folder"),
        (index(entry("p"), entry("q", source="../q")), "../q, is no folder"),
        (index(entry("p"), entry("p")), "two entries are named p"),
        (index(entry("p"), {"source": "./plugins/p"}), "entry 2 has no `name`"),
        (index(entry("p"), {"name": "q"}), "no `source`"),
        (index(entry("p", source="plugins/p")), "does not start with ./"),
    ],
)
def test_a_broken_index_is_one_error(text, words):
    (found,) = faults({INDEX: text, "plugins/p/skills/s/SKILL.md": skill("s")})
    assert (found.severity, found.path) == ("error", f"/repo/{INDEX}")
    assert words in found.message


HOOK = {"type": "command", "command": "bash ${CLAUDE_PLUGIN_ROOT}/guard.sh"}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".claude-plugin/plugin.json", '{"name": "p", "agents": "./agents"}'),
        (".claude-plugin/plugin.json", '{"name": "p",}'),
        ("hooks/hooks.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": [HOOK]}]}})),
        ("skills/flat.md", skill("flat", body="Flatten.")),
        ("skills/group/deep/SKILL.md", skill("deep", body="Dig.")),
        ("agents/a.md", "---\nname: a\ndescription: Reviews.\nuser: x: y\n  z\n: [\n---\nGo.\n"),
    ],
)
def test_each_part_of_a_plugin_is_judged(path, text):
    files = {INDEX: index(entry("p")), "plugins/p/skills/s/SKILL.md": skill("s")}
    assert [f.path for f in faults(files | {f"plugins/p/{path}": text})] == [
        f"/repo/plugins/p/{path}"
    ]


def test_a_message_has_no_path_of_the_imagined_project():
    hooks = {"hooks": {"PreToolUse": [{"hooks": [HOOK | {"command": "bash ./guard.sh"}]}]}}
    files = {".claude-plugin/plugin.json": NAMED, "hooks/hooks.json": json.dumps(hooks)}
    (found,) = faults(files | {"guard.sh": "true\n"})
    assert "it runs in the user's project, which" in found.message
    (found,) = faults({"skills/s/skill.md": skill("s")})
    assert (found.rule, found.path) == ("misplaced", "/repo/skills/s/skill.md")
    assert "whyload-user" not in found.message + found.fix


def test_nobody_installs_a_whole_catalogue():
    about = "Use when tidying tables. " * 38
    names = [f"p{number}" for number in range(40)]
    plugins = {f"plugins/{name}/skills/s/SKILL.md": skill("s", about, name) for name in names}
    loose = {f"skills/{name}/SKILL.md": skill(name, about) for name in names}
    assert not faults({INDEX: index(*map(entry, names))} | plugins | loose)


def test_a_fault_in_every_plugin_is_one_finding():
    names = [f"p{number}" for number in range(9)]
    manifest = '{"name": "p", "skills": "./skills/"}'
    (found,) = faults({f"plugins/{name}/.codex-plugin/plugin.json": manifest for name in names})
    assert len(found.paths) == len(names)


@pytest.mark.parametrize(
    "files",
    [
        {INDEX: index(entry("q", source={"source": "github", "repo": "acme/q"}))},
        {INDEX: index(entry("p", dependencies=["q@other"])), "plugins/p/README.md": "Hi.\n"},
        {"tests/fixtures/p/.claude-plugin/plugin.json": "{", "examples/.plugin/plugin.json": "{"},
        {
            ".claude-plugin/plugin.json": NAMED,
            "gemini-extension.json": NAMED,
            "hooks/hooks.json": json.dumps(
                {"hooks": {"SessionStart": [{"matcher": "startup|compact", "hooks": [HOOK]}]}}
            ),
            "guard.sh": "true\n",
        },
        {".claude-plugin/plugin.json": NAMED, ".mcp.json": '{"db": {"command": "db"}}'},
        {"docs/skills/s/SKILL.md": BAD_LINK, "src/plugin.json": "{"},
        {
            "AGENTS.md": "Be brief.\n",
            ".agents/skills/s/SKILL.md": skill("s"),
            "q/plugin.json": NAMED,
            "q/.mcp.json": '{"mcpServers": {"db": {"url": "https://db.invalid"}}}',
            "p/.codex-plugin/plugin.json": NAMED,
            "p/.mcp.json": '{"mcpServers": {"db": {"command": "db"}}}',
        },
    ],
)
def test_what_is_not_published_or_is_sound_is_left_alone(files):
    assert not faults(files)


def test_a_named_harness_is_the_only_user():
    files = {INDEX: "{", "skills/s/SKILL.md": BAD_LINK}
    assert [f.path for f in faults(files, harnesses=["gemini"])] == ["/repo/skills/s/SKILL.md"]
    assert not faults(files, harnesses=["crush"])  # it takes no skills from a project
    assert faults(files, harnesses=[*built_in_ids(), "claude@2.1.196"])


def test_published_files_are_counted_fixed_and_checked_anew(tmp_path):
    path = "plugins/p/skills/s/SKILL.md"
    root = repository(tmp_path, {INDEX: index(entry("p")), path: CUT_SHORT})
    assert cli(root, "check", "--strict").exit_code == 1
    (root / path).write_text(skill("s"))
    assert cli(root, "check", "--strict").stdout.startswith("No faults in 2 files")
    (root / path).write_text(CUT_SHORT)
    assert cli(root, "check", "--strict", "--fix").exit_code == 0


def guarded_by(command):
    return json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}})


SHARED = {INDEX: index(entry("p")), "shared/a.sh": "true\n", "plugins/p/own.md": "Ours.\n"}
SKILL = "plugins/p/skills/s/SKILL.md"
CLIMBING = {SKILL: skill("s", body="Read [it](../../../../shared/a.sh).\n")}


@pytest.mark.parametrize(
    "files",
    [
        CLIMBING,
        {SKILL: skill("s", body="Run `bash ${CLAUDE_SKILL_DIR}/../../../../shared/a.sh`.\n")},
        {"plugins/p/commands/c.md": "Run `bash ${CLAUDE_PLUGIN_ROOT}/../../shared/a.sh`.\n"},
        {"plugins/p/hooks/hooks.json": guarded_by('sh "${CLAUDE_PLUGIN_ROOT}"/../../shared/a.sh')},
    ],
)
def test_a_plugin_cannot_use_a_file_outside_its_folder(files):
    (found,) = faults(SHARED | files)
    assert found.rule == "outside-plugin"
    assert "it needs shared/a.sh, but an install copies only plugins/p/" in found.message


@pytest.mark.parametrize(
    "files",
    [
        {SKILL: skill("s", body="Read [it](../../own.md), and the user's `../../../../shared/`.")},
        CLIMBING | {".claude/settings.json": '{"enabledPlugins": {"p@m": true}}'},
    ],
)
def test_a_link_within_a_plugin_or_from_the_teams_own_plugin_is_fine(files):
    assert faults(SHARED | files) == []
