"""What a newcomer sees first: the opening sentences of `show`, and the help."""

import shlex

import click
import pytest
from helpers import cli, example_files, repository, skill

from whyload import Link
from whyload.cli.commands import COMMANDS
from whyload.cli.examples import EXAMPLES
from whyload.cli.group import whyload


def opening(root, *options):
    return cli(root, "show", *options, columns=1000).stdout.partition("\n")[0]


def test_it_names_who_pays_most_and_the_worst_gap(tmp_path):
    assert opening(repository(tmp_path, example_files())) == (
        "copilot pays most for your files: 418 tokens on every request, 320 of them for AGENTS.md, "
        "which is sent 2 times. The worst gap is that gemini does not load AGENTS.md: "
        "it reads only files named GEMINI.md."
    )


def test_a_link_is_no_gap_and_its_target_is_named(tmp_path):
    root = repository(tmp_path, {"AGENTS.md": "Use tabs.\n", "CLAUDE.md": Link("AGENTS.md")})
    said = opening(root, "--harness", "claude,codex")
    assert said.endswith(
        "all of them for AGENTS.md. No file is misplaced or cut off; `whyload check` looks for other faults."
    )


def test_many_rules_that_one_agent_lacks_are_worse_than_a_stray_file_or_a_test_case(tmp_path):
    files = {f".claude/rules/{name}.md": f"Mind the {name} rule.\n" for name in ("a", "b", "c")}
    files |= {"AGENTS.md": "Use tabs.\n", "CLAUDE.md": "@AGENTS.md\n"}
    files |= {"copilot_instructions.md": "Hi there.\n", "tests/cases/one/AGENTS.md": "Be odd.\n"}
    said = cli(repository(tmp_path, files), "show", "--harness", "claude,codex", columns=999).stdout
    assert "codex does not get .claude/rules/a.md, the largest of" in said
    assert "tests/cases" not in said.partition("What each agent does not get")[2]


def test_many_skills_are_one_share(tmp_path):
    skills = {f".claude/skills/s{n}/SKILL.md": skill(f"s{n}") for n in range(9)}
    assert "for the list of skills" in opening(
        repository(tmp_path, {"CLAUDE.md": "Be brief, and use tabs.\n" * 3, **skills})
    )


def test_a_listing_with_no_skills_has_no_headroom(tmp_path):
    shown = cli(repository(tmp_path, {"AGENTS.md": "Use tabs.\n"}), "show", "--all").stdout
    assert "AGENTS.md chain" in shown and "skill listing" not in shown


@pytest.mark.parametrize("name", COMMANDS)
def test_each_example_in_the_help_parses(name):
    context = click.Context(command := whyload.get_command(None, name))
    for example in EXAMPLES[name]:
        command.make_parser(context).parse_args(shlex.split(example))
        assert f"whyload {name} {example}".strip() in command.get_help(context)


def test_an_option_given_twice_is_refused_unless_it_agrees(tmp_path):
    root = repository(tmp_path, {"AGENTS.md": "Use tabs.\n"})
    refused = cli(root, "why", "AGENTS.md", "--prompt", "a", "--prompt=b")
    assert (refused.exit_code, "--prompt takes one value" in refused.stderr) == (2, True)
    assert cli(root, "why", "AGENTS.md", "--prompt", "a", "--prompt=a").exit_code == 0


def test_copies_of_a_skill_share_a_row_and_are_not_missed(tmp_path):
    copies = {f"{top}/skills/tidy/SKILL.md": skill("tidy") for top in (".claude", ".agents")}
    root = repository(tmp_path, copies | {"AGENTS.md": "Use tabs.\n"})
    screen = cli(root, "show", columns=200).stdout
    [row] = [line for line in screen.splitlines() if "SKILL.md" in line]
    assert "(2 copies)" in row
    assert row.count("on demand") == 2


def test_it_names_a_server_that_only_another_agent_gets(tmp_path):
    files = {"AGENTS.md": "Use tabs.\n", ".mcp.json": '{"mcpServers": {"docs": {"command": "d"}}}'}
    said = cli(repository(tmp_path, files), "show", "--harness", "claude,codex").stdout
    assert "What each agent does not get\ncodex  the server docs\n" in said


def test_why_says_when_it_takes_a_name_for_a_word(tmp_path):
    root = repository(tmp_path, {"CLAUDE.md": "Open it with create-pr.\n"})
    assert cli(root, "why", "create-pr").stdout.startswith("No file, skill or subagent has that")
