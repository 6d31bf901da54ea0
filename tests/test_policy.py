"""Which findings count: paths, select and ignore, severities, comments, and shared settings."""

import json

import pytest
from click.testing import CliRunner
from helpers import cli, cli_json, git, project, repository, skill, snapshot, write

from whyload import Link, WhyloadError
from whyload.checks.rules import RULES
from whyload.cli.completion import complete_rule
from whyload.cli.group import whyload

FLAT = ".claude/skills/flat.md"
TWO_FAULTS = {"CLAUDE.md": "See @gone.md\n", FLAT: skill("flat")}
IGNORE = "whyload: ignore broken-import -- `make` writes it"


def found(files, *paths, **options):
    findings = project(files).check(*paths, **options).findings
    return [(f.rule, f.severity) for f in findings if f.severity != "note"]


def rules(files, *paths, **options):
    return sorted(rule for rule, _ in found(files, *paths, **options))


def error_of(files):
    with pytest.raises(WhyloadError) as caught:
        project(files).check()
    return f"{caught.value}; {caught.value.hint}"


# Paths, select and ignore


def test_each_run_gets_its_own_part_of_a_remembered_check(tmp_path):
    root = repository(tmp_path, TWO_FAULTS)
    for arguments, expected in [
        ("", ["broken-import", "misplaced"]),
        ("--ignore misplaced", ["broken-import"]),
        ("--select misplaced", ["misplaced"]),
        ("--select misplaced,broken-import --ignore misplaced", ["broken-import"]),
        ("--select misplaced --select broken-import", ["broken-import", "misplaced"]),
        ("CLAUDE.md", ["broken-import"]),
        (".claude/", ["misplaced"]),
        (".", ["broken-import", "misplaced"]),
    ]:
        findings = cli_json(root, "check", *arguments.split())["findings"]
        assert sorted(finding["rule"] for finding in findings) == expected, arguments


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--select", "misplcaed"], "the nearest rule is misplaced"),
        (["--ignore", "misplaced,shadow"], "the nearest rule is shadowed"),
        (["CLAUDE.txt"], "CLAUDE.txt is not in the project"),
        (["--fix", "CLAUDE.txt"], "CLAUDE.txt is not in the project"),
    ],
)
def test_a_wrong_rule_or_path_is_bad_usage(tmp_path, arguments, said):
    result = cli(repository(tmp_path, TWO_FAULTS), "check", *arguments)
    assert (result.exit_code, snapshot(tmp_path).keys()) == (2, TWO_FAULTS.keys())
    assert said in " ".join(result.stderr.split())


def test_a_path_keeps_what_it_causes_and_only_its_share_of_a_finding():
    files = {"CLAUDE.local.md": "Mine.\n"} | {f"{p}/AGENTS.md": f"In {p}.\n" for p in "abc"}
    checked = project(files)
    (caused,) = checked.check("CLAUDE.local.md", harnesses="claude").findings
    (hit,) = checked.check("b", harnesses="claude").findings
    assert (len(caused.paths), hit.paths) == (3, ("/repo/b/AGENTS.md",))


def test_a_link_stands_for_its_target():
    files = {"docs/ai.md": "See @gone.md\n", "CLAUDE.md": Link("docs/ai.md")}
    assert rules(files, "docs") == rules(files, "CLAUDE.md") == ["broken-import"]


@pytest.mark.parametrize("narrowing", [["a"], ["a/.claude/skills/x.md"]])
def test_fix_mends_only_its_paths_and_follows_a_move(tmp_path, narrowing):
    files = {f"{p}/.claude/skills/x.md": skill("x") for p in "ab"}
    report = cli_json(repository(tmp_path, files), "check", "--fix", "--harness=claude", *narrowing)
    assert snapshot(tmp_path).keys() == {"a/.claude/skills/x/SKILL.md", "b/.claude/skills/x.md"}
    assert all(finding["path"].startswith("a/") for finding in report["findings"])


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({}, ["--ignore=misplaced"]),
        ({}, ["--select=shadowed"]),
        ({"whyload.toml": '[check.severity]\nmisplaced = "note"\n'}, []),
        ({FLAT: skill("flat", body="<!-- whyload: ignore-file misplaced -- a draft -->\n")}, []),
    ],
)
def test_fix_leaves_what_does_not_count(tmp_path, files, options):
    before = snapshot(repository(tmp_path, TWO_FAULTS | files))
    assert cli_json(tmp_path, "check", "--fix", *options)["repairs"] == []
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("settings", "options", "expected"),
    [
        ('ignore = ["misplaced"]', {}, ["broken-import"]),
        ('select = ["misplaced"]', {}, ["misplaced"]),
        ("select = []", {}, []),
        ('severity.misplaced = "off"', {}, ["broken-import"]),
        ('severity.misplaced = "off"', {"select": "misplaced"}, ["misplaced"]),
        ('ignore = ["misplaced"]', {"ignore": ["broken-import"]}, []),
    ],
)
def test_the_settings_turn_rules_off(settings, options, expected):
    assert rules(TWO_FAULTS | {"whyload.toml": f"[check]\n{settings}\n"}, **options) == expected


def test_a_severity_holds_in_every_format_and_under_base(tmp_path):
    settings = '[check.severity]\nmisplaced = "warning"\nbroken-import = "off"\n'
    root = write(repository(tmp_path, {"whyload.toml": settings}, commit=True), TWO_FAULTS)
    assert cli(root, "check").exit_code == cli(root, "check", "--base=HEAD").exit_code == 0
    (result,) = json.loads(cli(root, "check", "--format=sarif").stdout)["runs"][0]["results"]
    assert (result["ruleId"], result["level"]) == ("misplaced", "warning")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "faults")
    assert cli_json(root, "check", "--base=HEAD")["old"] == 1
    write(root, {"whyload.toml": settings.replace("warning", "error")})
    assert cli(root, "check").exit_code == 1


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ('[check]\n\nignore = ["shadow"]', "toml:3: check.ignore: unknown rule 'shadow'; the near"),
        ('[check.severity]\nshadow = "off"', "toml:2: check.severity: unknown rule 'shadow'"),
        ('[check.severity]\nshadowed = "warn"', "use 'error', 'warning', 'note' or 'off'"),
        ('ignore = ["shadowed"]', "`ignore` goes under [check]"),
        ('[check]\nextends = "a.toml"', "`extends` goes above the first [table]"),
        ("files = []", "unknown key files"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line(settings, said):
    assert said in error_of({"whyload.toml": settings})


# Comments


@pytest.mark.parametrize(
    "text",
    [
        f"See @gone.md <!-- {IGNORE} -->\n",
        f"\ufeffHello.\r\n\r\n<!-- {IGNORE} -->\r\n\r\nSee @gone.md\r\n",
        f"See @gone.md\n\n<!-- {IGNORE.replace('ignore', 'ignore-file')} -->\n",
        f"---\nnote: a\n---\n<!--{IGNORE}-->\nSee @gone.md\n",
    ],
)
def test_a_comment_suppresses_its_line_the_next_or_the_file(text):
    result = project({"CLAUDE.md": text}).check()
    assert (result.findings, result.excepted) == ((), 1)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("See @gone.md <!-- whyload: ignore broken-import -->", "gives no reason"),
        ("See @gone.md <!-- whyload: ignore broken-import -- -->", "gives no reason"),
        ("See @gone.md <!-- whyload: ignore -- later -->", "names no rule"),
        ("See @gone.md <!-- whyload: ignore broken-imports -- later -->", "no rule is called"),
        ("See @gone.md <!-- whyload: disable broken-import -- later -->", "neither ignore nor"),
        (f"<!-- {IGNORE} -->\nHello.\n\nSee @gone.md", "finds nothing on line 2"),
        (f"See @gone.md <!-- {IGNORE}\n-->", "does not end on its line"),
        (f"<!-- {IGNORE} -->\n---\nnote: a\n---\nSee @gone.md", "above the frontmatter"),
        (f"---\nnote: a # {IGNORE}\n---\nSee @gone.md", "part of the frontmatter"),
    ],
)
def test_a_comment_without_effect_is_reported(text, why):
    by_rule = {f.rule: f.message for f in project({"CLAUDE.md": text}).check().findings}
    assert by_rule.keys() == {"broken-import", "suppression"}
    assert why in by_rule["suppression"]


@pytest.mark.parametrize("example", ["```\n{}\n```", "~~~md\n{}\n~~~", "Write ``{}`` there."])
def test_a_comment_in_code_is_text(example):
    comment = f"<!-- {IGNORE.replace('ignore', 'ignore-file')} -->"
    assert rules({"CLAUDE.md": f"{example.format(comment)}\n\nSee @gone.md\n"}) == ["broken-import"]


def test_a_comment_in_frontmatter_leaves_it_working():
    rule = '---\n{}paths: ["gone/**"]\n---\nUse tabs.\n'
    comment = "# whyload: ignore dead-glob -- gone/ is generated\n"
    assert rules({".claude/rules/a.md": rule.format("")}) == ["dead-glob"]
    commented = project({".claude/rules/a.md": rule.format(comment)})
    assert commented.check().findings == ()
    assert not commented.trace("claude").loads  # it is still scoped


def test_a_comment_is_not_idle_for_a_harness_that_is_left_out():
    files = {"CLAUDE.md": f"See @gone.md <!-- {IGNORE} -->\n", "AGENTS.md": "Use tabs.\n"}
    assert "suppression" not in rules(files, harnesses="codex")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".codex/config.toml", '# whyload: ignore budget -- agreed\nmodel = "a"\n'),
        ("opencode.jsonc", '{\n  "model": "a/b" // whyload: ignore budget -- agreed\n}\n'),
    ],
)
def test_settings_take_their_own_kind_of_comment(path, text):
    (finding,) = [f for f in project({path: text}).check().findings if f.rule == "suppression"]
    assert finding.message.endswith("budget finds nothing on line 2")


# extends

SHARED = """harnesses = ["claude", "codex"]
[check]
growth-allowance = 7
severity = { misplaced = "warning", broken-import = "warning" }
[[budget]]
of = "always"
words = 1
[[expect]]
text = "Never said"
reaches = ["claude"]
"""


def test_later_files_win_tables_merge_and_entries_add_up():
    own = """extends = ["org/a.toml", "org/b.toml"]
harnesses = ["claude"]
check.severity.misplaced = "error"
[[budget]]
of = "always"
words = 900
[[expect]]
text = "Nor this"
reaches = ["claude"]
"""
    files = {"whyload.toml": own, "org/base.toml": SHARED, "org/b.toml": 'extends = "base.toml"'}
    result = project(TWO_FAULTS | files | {"org/a.toml": 'extends = "../org/base.toml"'}).check()
    assert result.harnesses == ("claude",)
    assert sorted((f.rule, f.severity, f.path[6:], f.line) for f in result.findings) == [
        ("broken-import", "warning", "CLAUDE.md", 1),
        ("expectation", "error", "org/base.toml", 8),
        ("expectation", "error", "whyload.toml", 7),
        ("misplaced", "error", FLAT, None),
    ]


@pytest.mark.parametrize(
    ("shared", "said"),
    [
        ('\nextends = "gone.toml"', "org/a.toml:2: extends: gone.toml is not a file"),
        ('extends = "../whyload.toml"', "cycle: whyload.toml -> org/a.toml -> whyload.toml"),
        ('extends = "https://a.invalid/a.toml"', "org/a.toml:1: extends: whyload does not read"),
        ('extends = "../CLAUDE.md"', "org/a.toml:1: extends: ../CLAUDE.md is not a TOML file"),
        ('extends = "0.toml"', "org/8.toml:1: extends: the files are nested past"),
        ("\n[check]\npreset = 1", "org/a.toml:3: check.preset"),
        ("\n\nversion = 2", "org/a.toml:3: unknown format version"),
        ('\nharnesses = ["cluade"]', "org/a.toml:2: harnesses: unknown agent"),
        ('[[exception]]\nrule = "cuts"\nreason = "a"', "org/a.toml:2: exception.rule: unknown"),
        ('[[override]]\npackage = "a/b"\nname = "c"\nexclude = true', "org/a.toml:1: override"),
        ("a b", "org/a.toml:1: "),
    ],
)
def test_an_error_names_the_extended_file(shared, said):
    chain = {f"org/{n}.toml": f'extends = "{n + 1}.toml"' for n in range(12)}
    files = {"whyload.toml": 'extends = "org/a.toml"', "org/a.toml": shared}
    assert said in error_of(TWO_FAULTS | chain | files)


@pytest.mark.parametrize("shared", ["../policy/a.toml", ".policy/a.toml", "node_modules/p/a.toml"])
def test_a_shared_file_counts_wherever_it_lies_and_its_change_is_seen(tmp_path, shared):
    files = {"whyload.toml": f'extends = "{shared}"', ".gitignore": ".policy\nnode_modules\n"}
    root, home = repository(tmp_path / "app", TWO_FAULTS | files), {"HOME": str(tmp_path)}
    for ignored, left in (("misplaced", "broken-import"), ("broken-import", "misplaced")):
        write(root, {shared: f'check.ignore = ["{ignored}"]'})
        assert [f["rule"] for f in cli_json(root, "check", env=home)["findings"]] == [left]


# What is printed


def rule_command(*arguments):
    return CliRunner().invoke(whyload, ["rule", *arguments], catch_exceptions=False)


def test_every_rule_is_listed_and_explained():
    listed = json.loads(rule_command("--json").stdout)["rules"]
    assert [rule["id"] for rule in listed] == list(RULES)
    for name, rule in RULES.items():
        text = " ".join(rule_command(name).stdout.split())
        assert rule.summary in text
        assert all(path in text for path in rule.failing)
    assert "the nearest rule is misplaced" in rule_command("misplace").stderr
    assert complete_rule(None, None, "cut,mispl") == ["cut,misplaced"]


def test_the_line_is_printed_safely_and_cut(tmp_path):
    token = "ghp_" + "aB3dE6gH9j" * 4
    line = f"See @gone.md with \x1b[2J {token} " + "and more " * 40
    root = repository(tmp_path, {"CLAUDE.md": f"Hello.\r\n\r\n{line}\r\n"})
    (printed,) = [one for one in cli(root, "check").stdout.splitlines() if " | " in one]
    assert printed.startswith("  3 | See @gone.md with \\x1b[2J [redacted] and more")
    assert printed.endswith("…") and len(printed) == 100
    assert token not in cli(root, "check", "--json").stdout


@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": {"a": {"env": {"db": "hunter2"}}},,}',
        '{"mcpServers": {"a": {"env": {\n"DB_LOGIN": "hunter2",,\n}}}}',
        '{"mcpServers": {"a": {"args": ["--token",\n"hunter2hunter2x9",,\n]}}}',
    ],
)
def test_a_line_of_settings_shows_no_value_of_a_variable(text):
    findings = project({".mcp.json": text}).check(harnesses="claude").findings
    assert "[redacted]" in findings[0].line_text
    assert not any("hunter2" in finding.line_text for finding in findings)


def test_personal_files_count_as_checked(tmp_path):
    home = write(tmp_path / "home", {".claude/CLAUDE.md": "Be brief.\n"})
    env = {"HOME": str(home), "USERPROFILE": str(home)}
    result = cli(repository(tmp_path / "app", {}), "check", "--personal", env=env)
    assert result.stdout.startswith("No faults in 1 file for claude")
