"""The default output among many harnesses, and the agents that are known by name alone."""

import pytest
from helpers import cli, cli_json, repository

from whyload.engine.unmodelled import _SIGNS
from whyload.harnesses import ASSUMED, built_in_ids, outlines

SHARED = {
    "AGENTS.md": "Use tabs.\n",
    "CLAUDE.md": "@AGENTS.md\n",
    ".cursorrules": "Be brief.\n",
    ".github/copilot-instructions.md": "Review with care.\n",
    ".agents/skills/a/notes.md": "",
}


def test_files_that_many_agents_read_put_only_their_owners_in_use(tmp_path):
    project = repository(tmp_path, SHARED)
    in_use = [one["harness"] for one in cli_json(project, "show")["harnesses"] if one["in_use"]]
    assert in_use == ["claude", "codex", "copilot", "cursor"]


def test_why_gives_those_in_use_in_full_and_the_rest_one_sentence(tmp_path):
    project = repository(tmp_path, {"AGENTS.md": "Use tabs.\n"})
    said = " ".join(cli(project, "why", "AGENTS.md").stdout.split())
    assert "codex loaded" in said
    assert "claude loaded" not in said
    assert "not loaded in gemini" in said
    assert f"adds {len(built_in_ids()) - len(ASSUMED)} more" in said
    verdicts = cli_json(project, "why", "AGENTS.md")["verdicts"]
    assert {verdict["harness"] for verdict in verdicts} == set(ASSUMED)


@pytest.mark.parametrize("command", [["show"], ["check"], ["why", ".junie/guidelines.md"]])
def test_an_agent_that_is_not_modelled_is_named(tmp_path, command):
    said = cli(repository(tmp_path, {".junie/guidelines.md": "Be brief.\n"}), *command).stdout
    assert "Junie" in said
    assert "no context" not in said.lower()


@pytest.mark.parametrize("command", ["show", "check"])
def test_it_is_named_beside_other_files_too(tmp_path, command):
    project = repository(tmp_path, SHARED | {".goosehints": "Be brief.\n"})
    assert "Goose (.goosehints)" in cli(project, command).stdout
    assert '"agent": "Goose"' in cli(project, command, "--json").stdout.replace('":"', '": "')


def test_no_sign_is_of_both_a_modelled_agent_and_another():
    modelled = {sign for outline in outlines() for sign in outline.signs}
    assert modelled.isdisjoint(sign for signs in _SIGNS.values() for sign in signs)


def test_a_sentence_that_is_not_found_may_be_such_an_agents(tmp_path):
    project = repository(tmp_path, {".junie/guidelines.md": "Use pnpm.\n"})
    assert "does not model Junie" in " ".join(cli(project, "why", "Use pnpm").stderr.split())
