"""`history` gives the costs that a whole trace of every commit gives."""

import random

import pytest
from helpers import cli, cli_json, git, repository, skill, write

from whyload import Link, Project
from whyload.history import costs

HARNESSES = ["claude", "codex", "copilot", "gemini", "opencode", "cursor"]


def commit(root, files, subject="change"):
    for name in files:
        (root / name).unlink(missing_ok=True)
    write(root, {name: content for name, content in files.items() if content is not None})
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", subject)
    return git(root, "rev-parse", "HEAD").strip()


def points(root, *options):
    return cli_json(root, "history", "--harness", "claude", *options)["points"]


def test_a_commit_that_grows_an_imported_file_is_blamed(tmp_path):
    files = {"CLAUDE.md": "See @docs/more.md\n", "docs/more.md": "Be brief.\n"}
    root = repository(tmp_path / "p", files, commit=True)
    commit(root, {"src/a.py": "x\n"})
    guilty = commit(root, {"docs/more.md": "Keep each module tidy.\n" * 200}, "Add \x1b[31mrules")
    commit(root, {"src/b.py": "x\n"})
    first, last = points(root)
    assert (last["commit"], last["files"]) == (guilty, ["docs/more.md"])
    assert last["added"]["claude"] == last["always"]["claude"] - first["always"]["claude"] > 900
    text = cli(root, "history").stdout
    assert "2 of 4 commits" in text and guilty[:8] in text and "█" in text and "\x1b" not in text


def random_edit(chance):
    words = " ".join(chance.choices(["tidy", "tables", "always", "test"], k=chance.randint(1, 9)))
    texts = {
        "AGENTS.md": [words, f"{words}\n@docs/a.md\n"],
        "CLAUDE.md": [words, "@AGENTS.md\n", "@docs/deep/b.md\n", Link("AGENTS.md")],
        "GEMINI.md": ["@docs/a.md\n", Link("docs/deep/b.md")],
        "docs/a.md": [words, f"{words} @deep/b.md\n"],
        "docs/deep/b.md": [words],
        "docs/c.txt": [words],
        "pkg/AGENTS.md": [words],
        "src/x.py": [words],
        "opencode.json": ['{"instructions": ["docs/*.txt"]}', "{}"],
        ".gemini/settings.json": ['{"context": {"fileName": "AGENTS.md"}}', "{"],
        ".claude/rules/r.md": [words, f"---\npaths: [src/**]\n---\n{words}"],
        f".agents/skills/{chance.choice('st')}/SKILL.md": [skill("s", words)],
        ".claude/skills": [Link("../.agents/skills")],
    }
    chosen = chance.sample(sorted(texts), chance.randint(1, 3))
    return {name: chance.choice([*texts[name], *texts[name], None]) for name in chosen}


@pytest.mark.parametrize("seed", range(3))
def test_skipping_commits_loses_no_change(tmp_path, seed):
    chance, root = random.Random(seed), repository(tmp_path / "p", {}, commit=True)
    expected, before = [], dict.fromkeys(HARNESSES, 0)
    for _ in range(20):
        made, checkout = commit(root, random_edit(chance)), Project(root, personal=False)
        now = {h: sum(x.tokens for x in checkout.trace(h).first_request) for h in HARNESSES}
        expected += [(made, now)] if now != before else []
        before = now
    found = cli_json(root, "history", "--harness", ",".join(HARNESSES))["points"]
    assert [(point["commit"], point["always"]) for point in found] == expected


def test_commits_that_cannot_matter_are_not_traced(tmp_path, monkeypatch):
    root = repository(tmp_path / "p", {"CLAUDE.md": "Be brief.\n", "src/a.py": ""}, commit=True)
    for number in range(5):
        commit(root, {f"src/{number}.py": "x\n", "src/a.py": f"{number}\n"})
    traced, real = [], costs.CommitTree
    monkeypatch.setattr(costs, "CommitTree", lambda *given: traced.append(given) or real(*given))
    assert len(points(root)) == 1
    assert len(traced) == 2  # the empty start, and the first commit


def test_a_merge_is_one_point_and_a_setting_is_named(tmp_path):
    root = repository(tmp_path / "p", {"CLAUDE.md": "Be brief.\n"}, commit=True)
    git(root, "switch", "-qc", "side")
    commit(root, {"CLAUDE.md": "Be brief and kind.\n"})
    commit(root, {"CLAUDE.md": "Be brief, kind and always on time.\n"})
    git(root, "switch", "-q", "main")
    git(root, "merge", "-q", "--no-ff", "-m", "Merge the side", "side")
    commit(root, {".claude/settings.json": '{"claudeMdExcludes": ["**/CLAUDE.md"]}'}, "Exclude")
    found = points(root)
    assert [point["subject"] for point in found] == ["start", "Merge the side", "Exclude"]
    assert found[-1]["files"] == ["CLAUDE.md", ".claude"]


def test_what_came_before_the_span_is_blamed_on_no_commit(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T12:00:00Z")
    root = repository(tmp_path / "p", {"CLAUDE.md": "Be brief.\n" * 50}, commit=True)
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2021-01-01T12:00:00Z")
    commit(root, {"a.py": ""})
    last = commit(root, {"CLAUDE.md": "Be brief.\n" * 51})
    git(tmp_path, "clone", "-q", "--depth=2", root.as_uri(), "shallow")
    for found in (points(root, "--since", "2020-06-01"), points(tmp_path / "shallow")):
        assert [(point["commit"], point["added"]) for point in found] == [(last, {"claude": 3})]
    assert "--unshallow" in cli(tmp_path / "shallow", "history").stderr
    assert points(root, "--since", "30d") == []


def test_bad_input_says_what_to_do(tmp_path):
    root = repository(tmp_path / "p", {"CLAUDE.md": "Be brief.\n"})
    for folder, options, said in (
        (root, ["--since", "lately"], "2026-01-31"),
        (root, [], "commit the files first"),
        (write(tmp_path / "plain", {"CLAUDE.md": "x"}), [], "not in a git checkout"),
    ):
        result = cli(folder, "history", *options)
        assert (result.exit_code, said in result.stderr) == (2, True)
