"""What `why`, `check`, `show` and `diff` say of plugins. The recordings cover what loads."""

import json

import pytest
from helpers import cli, cli_json, project, repository, skill, write

from whyload import Severity, Status

STORE = "~/.claude/plugins"
MANIFEST = ".claude-plugin/plugin.json"
INDEX = ".claude-plugin/marketplace.json"
SETTINGS = "~/.claude/settings.json"
CACHED = f"{STORE}/cache/m/p/2.0.0"
SKILL = "skills/tidy/SKILL.md"


def as_files(tables):
    return {
        path: one if isinstance(one, str) else json.dumps(one, indent=1)
        for path, one in tables.items()
    }


def index(*entries):
    listed = entries or [{"name": "p", "source": "./plugins/p"}]
    return {"name": "m", "owner": {"name": "o"}, "plugins": listed}


def published(**manifest):
    return {
        "CLAUDE.md": "Be brief.\n",
        INDEX: index(),
        f"plugins/p/{MANIFEST}": {"name": "p", **manifest},
        f"plugins/p/{SKILL}": skill("tidy"),
        "plugins/p/agents/audit.md": skill("audit"),
    }


def added(enabled):
    """The repository is a marketplace that Claude Code has been told of."""
    known = {"m": {"source": {"source": "directory"}, "installLocation": "/repo"}}
    return {f"{STORE}/known_marketplaces.json": known, SETTINGS: {"enabledPlugins": enabled}}


def installed(enabled, **record):
    known = {
        "source": {"source": "github"},
        "installLocation": "/home/.claude/plugins/marketplaces/m",
    }
    records = [{"installPath": f"/home{CACHED[1:]}", **record}]
    return {
        SETTINGS: {"enabledPlugins": enabled},
        f"{STORE}/known_marketplaces.json": {"m": known},
        f"{STORE}/installed_plugins.json": {"plugins": {"p@m": records}},
        f"{STORE}/marketplaces/m/{INDEX}": index(),
        f"{STORE}/marketplaces/m/plugins/p/{SKILL}": skill("tidy"),
        f"{STORE}/cache/m/p/1.0.0/{SKILL}": skill("tidy"),
        f"{CACHED}/{SKILL}": skill("tidy"),
        f"{CACHED}/CLAUDE.md": "Use tabs.\n",
    }


def why(tables, target, harness="claude", cwd=""):
    (verdict,) = project(as_files(tables), cwd).why(target, harnesses=[harness]).verdicts
    return verdict


def blamed(verdict):
    return [
        (one.path.replace("/home", "~").removeprefix("/repo/"), one.line) for one in verdict.causes
    ]


def findings(tables, harness="claude", **options):
    found = project(as_files(tables), **options).check(harnesses=[harness]).findings
    return [(finding.rule, finding.severity) for finding in found]


ON = {"p@m": True}
STATES = [
    (installed({}), "installed and not enabled", (SETTINGS, 2)),
    (installed({"p@m": False}), "disabled", (SETTINGS, 3)),
    (installed(ON, projectPath="/other"), "enabled and not installed", (SETTINGS, 3)),
    (installed(ON) | {f"{CACHED}/{MANIFEST}": "{\n,}"}, "invalid", (f"{CACHED}/{MANIFEST}", 2)),
    (
        installed(ON) | {f"{STORE}/marketplaces/m/{INDEX}": index({"name": "q"})},
        "unknown key",
        (SETTINGS, 3),
    ),
    (published(), "published and not installed", (f"plugins/p/{MANIFEST}", None)),
    (published(agents="./agents") | added(ON), "invalid", (f"plugins/p/{MANIFEST}", 3)),
    (published(dependencies=["q"]) | added(ON), "invalid", (f"plugins/p/{MANIFEST}", 4)),
]


@pytest.mark.parametrize(("tables", "state", "cause"), STATES, ids=[row[1] for row in STATES])
def test_a_plugin_and_its_skill_get_the_state_and_the_line(tables, state, cause):
    of_plugin = why(tables, "p@m")
    assert (of_plugin.status, of_plugin.plugin_state) == (Status.SILENT, state)
    assert blamed(of_plugin)[0] == cause
    path = f"{CACHED}/{SKILL}" if f"{CACHED}/{SKILL}" in tables else f"plugins/p/{SKILL}"
    for target in ("p", path, "p:tidy"):
        assert why(tables, target).reason == of_plugin.reason


@pytest.mark.parametrize("target", ["p@m", "P", "plugins/p"])
def test_an_active_plugin_gives_its_parts_and_its_cost(target):
    tables = published() | added(ON)
    verdict = why(tables, target)
    assert (verdict.status, verdict.reason) == (
        Status.ELIGIBLE,
        "p@m is active, with 1 skill and 1 subagent",
    )
    assert verdict.always == why(tables, "p:tidy").always + why(tables, "p:audit").always > 0


@pytest.mark.parametrize(
    "copy", [f"{STORE}/cache/m/p/1.0.0", f"{STORE}/marketplaces/m/plugins/p", "plugins/p"]
)
def test_a_copy_that_is_not_read_names_the_one_that_is(copy):
    assert f"is read from {CACHED}" in why(published() | installed(ON), f"{copy}/{SKILL}").reason


@pytest.mark.parametrize("key", ["p", "p@n", "pp@m"])
def test_a_wrong_key_is_blamed_and_corrected(key):
    tables = published() | added({key: True})
    verdict = why(tables, f"plugins/p/{SKILL}")
    assert (blamed(verdict), f"enables {key} instead" in verdict.reason) == ([(SETTINGS, 3)], True)
    assert "write p@m" in why(tables, key).fix
    assert findings(tables) == [("unknown-setting", Severity.WARNING)]


def test_a_misspelt_plugin_gets_a_guess(tmp_path):
    result = cli(repository(tmp_path, as_files(published())), "why", "pp@m")
    assert (result.exit_code, "did you mean p@m?" in result.output) == (2, True)


def test_a_published_plugin_that_would_not_load_says_so():
    verdict = why(published(skills="skills"), f"plugins/p/{SKILL}")
    assert "`skills` must be" in verdict.reason and "not installed" in verdict.reason
    assert blamed(verdict)[0] == (f"plugins/p/{MANIFEST}", 3)


def test_one_harness_store_publishes_nothing_to_another():
    tables = installed(ON) | {f"{CACHED}/{MANIFEST}": {"name": "p"}}
    assert "published" not in why(tables, f"{CACHED}/{SKILL}", "codex").reason


def test_a_key_with_a_marketplace_that_nobody_has_is_blamed():
    cached = "~/.codex/plugins/cache/m/p/1"
    tables = {"~/.codex/config.toml": '[plugins."p@n"]\n', f"{cached}/{MANIFEST}": {"name": "p"}}
    verdict = why(tables | {f"{cached}/{SKILL}": skill("tidy")}, f"{cached}/{SKILL}", "codex")
    assert "enables p@n instead" in verdict.reason


def test_the_skills_of_a_plugin_are_checked_whether_or_not_it_is_active():
    deep = {"plugins/p/skills/group/deep/SKILL.md": skill("deep", body="Dig.\n")}
    assert findings(published() | deep) == [("misplaced", Severity.ERROR)]
    assert findings(published() | deep | added(ON)) == [("misplaced", Severity.ERROR)]
    assert findings(published(skills="./agents") | deep | added(ON)) == [
        ("never-read", Severity.WARNING)
    ]


EVENTS = {"SessionStart": [{"hooks": [{"type": "command", "command": "echo hi"}]}]}


@pytest.mark.parametrize(
    ("path", "content", "words", "rule"),
    [
        ("hooks/hooks.json", EVENTS, "not under `hooks`", "bad-settings"),
        (MANIFEST, {"name": "p", "hooks": {"hooks": EVENTS}}, "`hooks` twice", "bad-settings"),
        (MANIFEST, {"name": "p", "agents": ["./gone.md"]}, "nothing is there", "unknown-setting"),
        (
            "agents/b.md",
            "---\ndescription: x: [\n y\n---\n",
            "without its description",
            "frontmatter",
        ),
        ("hooks.json", {"hooks": EVENTS}, "read from plugins/p/hooks/hooks.json", None),
        ("bin/run.sh", "echo hi\n", "its parts may use it", None),
    ],
)
def test_a_slip_in_an_active_plugin_is_named(path, content, words, rule):
    tables = published() | added(ON) | {f"plugins/p/{path}": content}
    verdict = why(tables, f"plugins/p/{path}")
    assert words in " ".join([verdict.reason, *verdict.notes])
    assert [name for name, _ in findings(tables)] == ([rule] if rule else [])


def test_a_marketplace_is_explained_as_one():
    assert why(published() | added(ON), INDEX).status is Status.LOADED
    assert "none of its plugins is active" in why(published(), INDEX).reason
    assert "`owner` must be" in why({INDEX: {"name": "m", "plugins": []}}, INDEX).reason


def test_a_part_that_the_manifest_leaves_out_blames_its_key():
    tables = published(agents=["./more/a.md"]) | added(ON)
    verdict = why(tables, "plugins/p/agents/audit.md")
    assert blamed(verdict) == [(f"plugins/p/{MANIFEST}", 3)]
    assert '"./agents/audit.md"' in verdict.fix


def test_plugins_that_share_a_folder_keep_their_own_skills():
    entries = ({"name": n, "source": "./", "skills": [f"./skills/{n}"]} for n in "pq")
    skills = {f"skills/{name}/SKILL.md": skill(name) for name in "pqr"}
    tables = {INDEX: index(*entries), "docs/notes.md": "Notes.\n"} | skills | added(ON)
    assert "q@m is published here" in why(tables, "skills/q/SKILL.md").reason
    assert blamed(why(tables, "skills/r/SKILL.md")) == [(INDEX, 10)]
    assert "plugin" not in why(tables, "docs/notes.md").reason


def test_a_file_that_is_no_part_is_not_blamed_on_the_state():
    for enabled in (ON, {}):
        assert "no part of the plugin p@m" in why(installed(enabled), f"{CACHED}/CLAUDE.md").reason
    deep = f"{CACHED}/skills/group/deep/SKILL.md"
    assert "skills/*/SKILL.md only" in why(installed(ON) | {deep: skill("deep")}, deep).reason


@pytest.mark.parametrize("harness", ["claude", "codex", "copilot"])
def test_a_published_plugin_gets_each_harness_own_commands(harness):
    fix = why(published(), f"plugins/p/{SKILL}", harness).fix
    assert f"`{harness} plugin marketplace add ./`" in fix and "p@m`" in fix


def test_an_extension_is_explained_like_a_plugin():
    folder, rules = "~/.gemini/extensions/kit", "~/.gemini/extensions/extension-enablement.json"
    manifest = {"name": "kit", "version": "1"}
    tables = {f"{folder}/gemini-extension.json": manifest, f"{folder}/GEMINI.md": "Use tabs.\n"}
    assert why(tables, "kit", "gemini").status is Status.LOADED
    off = why(
        tables | {rules: {"kit": {"overrides": ["!/repo/*"]}}}, f"{folder}/GEMINI.md", "gemini"
    )
    assert (blamed(off), off.fix_traced) == ([(rules, 4)], True)
    own = {"gemini-extension.json": manifest, SKILL: skill("tidy")}
    assert "gemini extensions link ./" in why(own, SKILL, "gemini").fix


def test_two_extensions_of_one_name_stop_gemini():
    manifest = {"name": "kit", "version": "1"}
    tables = {f"~/.gemini/extensions/{name}/gemini-extension.json": manifest for name in "ab"}
    for target in ("GEMINI.md", "~/.gemini/extensions/a/gemini-extension.json"):
        assert (
            "does not start" in why(tables | {"GEMINI.md": "Use tabs.\n"}, target, "gemini").reason
        )


IN_SKILLS = {
    f".claude/skills/kit/{MANIFEST}": {"name": "kit"},
    f".claude/skills/kit/{SKILL}": skill("tidy"),
    ".claude/skills/kit/agents/audit.md": skill("audit"),
}
TRUST = {"~/.claude.json": {"projects": {"/repo": {"hasTrustDialogAccepted": True}}}}


def test_a_plugin_in_a_skills_folder_is_not_misplaced():
    assert findings(IN_SKILLS | TRUST) == []
    assert findings({f"~/{path}": one for path, one in IN_SKILLS.items()}) == []
    assert findings(IN_SKILLS, personal=False) == [("switched-off", Severity.NOTE)]
    assert why(IN_SKILLS, "kit@skills-dir").plugin_state == "untrusted"
    below = why(IN_SKILLS | TRUST, f"/repo/.claude/skills/kit/{SKILL}", cwd="web")
    assert "above the launch folder" in below.reason


def test_an_absent_plugin_is_only_a_note_where_no_install_can_be_seen():
    tables = {".claude/settings.json": {"enabledPlugins": {"a@m": True, "b@m": True}}}
    tables[SETTINGS] = {}
    assert findings(tables, personal=False) == [("plugin-absent", Severity.NOTE)]
    assert findings(tables) == [("plugin-absent", Severity.WARNING)] * 2


def test_the_invalid_manifest_of_a_projects_plugin_is_found_without_an_install():
    market = {"m": {"source": {"source": "directory", "path": "./"}}}
    settings = {".claude/settings.json": {"enabledPlugins": ON, "extraKnownMarketplaces": market}}
    assert findings(published(skills="skills") | settings, personal=False) == [
        ("bad-settings", Severity.ERROR)
    ]


@pytest.mark.parametrize(
    ("harness", "name"), [("claude", "plugin:p:db"), ("codex", "db"), ("copilot", "db")]
)
@pytest.mark.parametrize("is_inline", [True, False])
def test_a_plugins_servers_are_found_in_its_manifest_or_its_file(harness, name, is_inline):
    servers, cached = {"db": {"command": "db"}}, "~/.codex/plugins/cache/m/p/1"
    files = (
        {MANIFEST: {"name": "p", "mcpServers": servers}}
        if is_inline
        else {MANIFEST: {"name": "p"}, ".mcp.json": servers}
    )
    market = {"m": {"source": {"source": "directory", "path": "/repo"}}}
    tables = {f"{top}/{path}": one for top in ("plugins/p", cached) for path, one in files.items()}
    tables |= added(ON) | {
        INDEX: index(),
        "~/.codex/config.toml": '[plugins."p@m"]\n',
        "~/.copilot/settings.json": {"enabledPlugins": ON, "extraKnownMarketplaces": market},
    }
    (cost,) = project(as_files(tables)).show(harnesses=[harness]).harnesses
    assert (cost.mcp_servers, cost.plugins[0].parts) == ((name,), {"mcp": 1})


@pytest.mark.parametrize("harness", ["claude", "codex", "copilot", "gemini"])
@pytest.mark.parametrize(
    "value", [None, 5, "\0", "../..", True, [1, [None]], {"a": [1]}, {"name": 2}]
)
def test_values_of_any_type_are_survived(harness, value):
    keys = "skills agents commands hooks mcpServers settings dependencies contextFileName version"
    for key in [*keys.split(), "name", "source", "metadata", "renames", "installPath"]:
        odd = {key: value}
        market = {"m": {"source": {"source": "directory", "path": "/repo"}}, "n": value}
        settings = {"enabledPlugins": ON | {"\0@..": True}, "extraKnownMarketplaces": market}
        tables = published(**odd) | {
            INDEX: index({"name": "p", "source": "./plugins/p", **odd}, value) | odd,
            f"{STORE}/installed_plugins.json": {"plugins": {"p@m": [odd, value]}},
            **dict.fromkeys([SETTINGS, "~/.copilot/settings.json"], settings),
            "~/.copilot/config.json": {
                "installedPlugins": [value, {"name": "p", "cache_path": value}]
            },
            "~/.codex/config.toml": '[plugins."p@m"]\n',
            f"~/.codex/plugins/cache/m/p/1/{MANIFEST}": {"name": "p", **odd},
            "~/.gemini/extensions/p/gemini-extension.json": {"name": "p", "version": "1", **odd},
        }
        for target in ("p", f"plugins/p/{SKILL}"):
            assert why(tables, target, harness).reason


def team_settings(**enabled):
    market = {"m": {"source": {"source": "directory", "path": "."}}}
    table = {
        "enabledPlugins": {f"{n}@m": on for n, on in enabled.items()},
        "extraKnownMarketplaces": market,
    }
    return as_files({".github/copilot/settings.json": table})


def test_show_gives_each_plugin_one_row(tmp_path):
    root = repository(tmp_path, as_files(published()) | team_settings(p=True))
    (cost,) = cli_json(root, "show", "--harness", "copilot")["harnesses"]
    (plugin,) = cost["plugins"]
    assert (plugin["plugin"], plugin["parts"]) == ("p@m", {"skill": 1, "agent": 1})
    assert 0 < plugin["always"] < cost["always"] and plugin["on_demand"] == cost["on_demand"] > 0
    (row,) = (
        line
        for line in cli(root, "show", "--harness", "copilot").stdout.split("\n")
        if "p@m" in line
    )
    assert row.split()[:3] == ["p@m", "copilot", str(plugin["always"])]


def test_diff_gives_a_plugin_that_starts_one_row(tmp_path):
    root = repository(tmp_path, as_files(published()) | team_settings(p=False), commit=True)
    write(root, team_settings(p=True))
    (diff,) = cli_json(root, "diff", "--harness", "copilot")["harnesses"]
    (change,) = diff["plugins"]
    growth = diff["after"]["always"] - diff["before"]["always"]
    assert (change["before"], change["after"]["always"]) == (None, growth) and growth > 0
    for form in ("text", "markdown"):
        said = cli(root, "diff", "--harness", "copilot", "--format", form).stdout
        assert f"1 skill and 1 subagent: +{growth} tokens" in said and "SKILL.md" not in said


def test_an_absent_plugin_makes_the_totals_incomplete(tmp_path):
    root = repository(tmp_path, {"CLAUDE.md": "Be brief.\n"}, commit=True)
    write(root, as_files({".claude/settings.json": {"enabledPlugins": {"kit@acme": True}}}))
    for command in (["show"], ["diff"], ["diff", "--format", "markdown"]):
        said = cli(root, *command, "--harness", "claude").stdout
        assert "total for claude is incomplete: the plugin kit@" in said
    (diff,) = cli_json(root, "diff", "--harness", "claude")["harnesses"]
    assert [one["path"] for one in diff["uncounted"]] == [".claude/settings.json"]


def test_a_plugin_that_was_copied_into_the_store_by_hand_is_not_installed():
    files = {f"{STORE}/p/{MANIFEST}": {"name": "p"}, f"{STORE}/p/{SKILL}": skill("tidy")}
    assert "is not installed" in why(files, f"{STORE}/p/{SKILL}").reason
