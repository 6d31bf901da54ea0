"""`fleet`: many checkouts, ranked and compared."""

import csv
import io
import json
import os

import pytest
from click.testing import CliRunner
from helpers import cli, git, repository, write

from whyload.cli.group import whyload
from whyload.fleet import exports, workers
from whyload.fleet.copies import copy_of
from whyload.fleet.finding import checkouts_in
from whyload.fleet.ranking import fleet_of
from whyload.fleet.summary import Question, Repository, summary_of
from whyload.model import Kind, Platform

QUESTION = Question(harnesses=(), personal=False, model=None, platform=Platform.LINUX)


def rules(count, topic="module"):
    return "".join(f"Rule {number}: keep {topic} {number} tidy.\n" for number in range(count))


def fleet(*arguments):
    return CliRunner().invoke(whyload, ["fleet", *arguments], catch_exceptions=False)


def test_the_dearest_comes_first_and_a_broken_one_last(tmp_path, monkeypatch):
    for count in (5, 300, 40):
        repository(tmp_path / f"all/r{count}", {"CLAUDE.md": rules(count) + "@gone.md\n"})
    repository(tmp_path / "all/broken", {"AGENTS.md": "x\n", "whyload.toml": "version = [\n"})
    monkeypatch.chdir(tmp_path)
    result = fleet("all", "all/r5/", "--json", "-o", "fleet.html", "-j", "2")
    found = json.loads(result.stdout)
    listed = [(one["path"], bool(one["error"])) for one in found["repositories"]]
    assert listed == [
        ("all/r300", False),
        ("all/r40", False),
        ("all/r5", False),
        ("all/broken", True),
    ]
    assert (result.exit_code, "whyload.toml" in result.stderr) == (0, True)
    assert [(one["rule"], one["findings"]) for one in found["faults"]] == [("broken-import", 3)]
    assert "all/r300 costs most" in (tmp_path / "fleet.html").read_text("utf-8")


def test_checkouts_are_found_at_depth_and_without_git(tmp_path, monkeypatch):
    repository(tmp_path / "src/host/org/a", {"sub/.git": "gitdir: elsewhere"})
    write(tmp_path, {"src/notes.txt": "", "exports/b/AGENTS.md": "", "exports/c/main.py": ""})
    monkeypatch.chdir(tmp_path)
    found = checkouts_in(["src", "src/notes.txt", "exports"])
    assert list(found.values()) == ["src/host/org/a", "exports/b"]
    assert fleet("exports/c").exit_code == fleet("missing").exit_code == 2


def test_no_project_is_left_out_in_silence(tmp_path, monkeypatch):
    repository(tmp_path / "all/org/a", {"AGENTS.md": rules(3), "web/AGENTS.md": ""})
    write(tmp_path, {"all/AGENTS.md": "", "all/org/AGENTS.md": "", "all/zip/AGENTS.md": rules(9)})
    monkeypatch.chdir(tmp_path)
    found = json.loads(fleet("all", "gone", "--json", "-j", "1").stdout)["repositories"]
    listed = [(one["path"], bool(one["error"])) for one in found]
    assert listed == [("all/zip", False), ("all/org/a", False), ("gone", True)]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--csv", "Did you mean '--format csv'?"),
        ("--format csv --json", "--json and --format csv contradict each other"),
        ("--personal --no-personal", "--personal and --no-personal contradict each other"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(options, said):
    result = fleet("missing", *options.split())
    assert (result.exit_code, said in result.stderr) == (2, True)


@pytest.mark.parametrize("command", ["fleet .", "history", "advise"])
def test_an_agent_that_is_not_counted_is_named(tmp_path, command):
    root = repository(tmp_path, {".junie/guidelines.md": rules(3)})
    git(root, "add", "-A")
    git(root, "commit", "-m", "Add guidelines", "--allow-empty")
    assert "Junie" in cli(root, *command.split()).output


def test_only_copies_that_differ_are_listed():
    texts = {
        "a": (".claude/rules/style.md", "---\npaths: [src]\n---\n" + rules(60)),
        "b": (".cursor/rules/style.mdc", "\ufeff" + rules(60).replace("\n", "\r\n")),
        "c": (".claude/rules/style.md", rules(60) + "Never push on a Friday.\n"),
        "unrelated": (".claude/rules/style.md", rules(60, "table")),
    }
    found = fleet_of((Repository(path=r), [copy_of(Kind.RULE, *texts[r])]) for r in texts)
    (style,) = found.copies
    assert [variant.repositories for variant in style.variants] == [["a", "b"], ["c"]]


def test_packages_are_compared_by_version(tmp_path):
    def summary(name, tag):
        lock = f'version = 1\n[packages."acme/review"]\ntag = "{tag}"\ncommit = "{"a" * 40}"\n'
        root = repository(tmp_path / name, {"whyload.lock": lock})
        return summary_of(root.as_posix(), name, QUESTION)

    (package,) = fleet_of([summary("a", "v1"), summary("b", "v2"), summary("c", "v2")]).packages
    assert [(v.version, v.repositories) for v in package.variants] == [
        ("v2", ["b", "c"]),
        ("v1", ["a"]),
    ]


def test_a_repositorys_text_stays_text():
    names = ["=1+1", " @SUM(A1)", '<script>"a",\nb']
    found = fleet_of((Repository(path=name, always={"claude": 7}), []) for name in names)
    rows = list(csv.DictReader(io.StringIO(exports.as_csv(found))))
    assert [(row["path"], row["claude"]) for row in rows] == [
        ("' @SUM(A1)", "7"),
        (names[2], "7"),
        ("'=1+1", "7"),
    ]
    assert "<script" not in exports.as_html(found)


class EndsItsReader(str):
    def __reduce__(self):
        return os._exit, (1,)


def test_a_process_that_dies_loses_only_its_own_repository(tmp_path):
    checkouts = {EndsItsReader("x"): "dies", repository(tmp_path / "p", {}).as_posix(): "lives"}
    found = {one.path: one.error for one, _ in workers.summaries(checkouts, QUESTION, jobs=1)}
    assert "killed" in found["dies"] and found["lives"] is None
