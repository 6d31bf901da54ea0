"""The store redoes only what a change bears on, and its answer is always that of a cold check."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from unittest import mock

import pytest
from helpers import example_files, git, repository, skill, write

from whyload import Link
from whyload.checks.check import audit_of, check
from whyload.checks.findings import EVERYTHING
from whyload.checks.remembered import CHECK, RememberedCheck
from whyload.engine.opening import open_workspace
from whyload.errors import WhyloadError
from whyload.harnesses import built_in_ids
from whyload.store.disk import ObservedDisk
from whyload.store.recording import RecordingTree
from whyload.tree import Tree
from whyload.tree.git import ignored_paths
from whyload.tree.history import Log

ALL = tuple(built_in_ids())
RULE = '---\npaths: "{0}"\napplyTo: "{0}"\n---\nUse strict types.\n'


class Shop:
    def __init__(self, folder):
        self.root = repository(folder / "shop", example_files())
        self.home = write(folder / "home", {"note": ""})
        self.variables = {
            "HOME": str(self.home),
            "WHYLOAD_SYSTEM_ROOT": str(folder / "system"),
            "WHYLOAD_CACHE_DIR": str(folder / "cache"),
        }
        self.personal = False
        self.restart()

    def open(self, tree=None):
        return open_workspace(
            self.root.as_posix(), variables=self.variables, tree=tree, personal=self.personal
        )

    def restart(self):
        self.remembered = RememberedCheck(self.open, self.variables, (ALL, None), self.personal)

    def cold(self):
        return check(audit_of(self.open(), ALL))

    def warm(self):
        result = self.remembered.run().result
        self.remembered.store.save()
        return result

    def redone(self):
        """Check in a new process, and name the queries that were computed."""
        self.restart()
        with self.remembered.store.revision(self.remembered) as revision:
            assert revision.get(CHECK, ((ALL, None), EVERYTHING)) == self.cold()
        self.remembered.store.save()
        return set(revision.computed)


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


@pytest.mark.parametrize(
    ("files", "redone"),
    [
        ({}, set()),
        ({"lib/old.go": "package lib\n"}, set()),
        ({"lib/new.go": ""}, set()),
        ({"new.go": "", "apps/web/new.go": ""}, set()),  # beside instruction files
        ({"lib/new.py": ""}, {"coverage"}),  # the scope was not dead before either
        ({"lib/new.rs": ""}, {"coverage", "check"}),
        ({"lib/.old.go.swp": ""}, {"survey", "coverage"}),
        ({"AGENTS.md": "Use tabs.\n"}, set()),
        ({"AGENTS.md": "Use spaces.\n"}, {"check"}),
        ({"lib/AGENTS.md": "Use spaces.\n"}, {"survey", "coverage", "check"}),
    ],
)
def test_only_the_queries_that_a_change_bears_on_rerun(shop, files, redone):
    rules = {f".claude/rules/{end}.md": RULE.format(f"lib/*.{end}") for end in ("py", "rs")}
    write(shop.root, rules | {"lib/old.go": "", "lib/old.py": "", "AGENTS.md": "Use tabs.\n"})
    shop.warm()
    write(shop.root, files)
    assert shop.redone() == redone


@pytest.fixture
def keeps_ignored():
    """Treat any project as large, and any file as written long enough ago to be trusted."""
    with (
        mock.patch("whyload.store.disk.FEWEST_FOLDERS", 0),
        mock.patch.object(ObservedDisk, "_predate_run", return_value=True),
    ):
        yield


@pytest.mark.parametrize(
    ("change", "asks_git"),
    [
        (lambda root: None, False),
        (lambda root: write(root, {"lib/b.go": "", "lib/CLAUDE.md": "Use tabs.\n"}), False),
        (lambda root: write(root, {"lib/GEMINI.md": "Ignored.\n"}), True),
        (lambda root: write(root, {"new/b.go": ""}), True),
        (lambda root: write(root, {".gitignore": "AGENTS.md\n"}), True),
        (lambda root: write(root, {"lib/.gitignore": "AGENTS.md\n"}), True),
        (lambda root: write(root, {".git/info/exclude": "lib/\n"}), True),
        (lambda root: git(root, "config", "core.excludesFile", "lib/rules"), True),
        (lambda root: git(root, "add", "-f", "GEMINI.md"), True),
    ],
)
def test_git_walks_the_project_only_if_its_answer_may_differ(shop, keeps_ignored, change, asks_git):
    files = {"lib/AGENTS.md": "Be brief.\n", "lib/rules": "lib/\n", "GEMINI.md": "Mine.\n"}
    write(shop.root, files | {".gitignore": "GEMINI.md\n"})
    shop.warm()
    change(shop.root)
    shop.restart()
    with mock.patch("whyload.tree.disk.ignored_paths", side_effect=ignored_paths) as walk:
        result = shop.warm()
    assert (result, walk.called) == (shop.cold(), asks_git)


@pytest.mark.parametrize(
    ("change", "is_saved"),
    [
        (lambda root: write(root, {"lib/b.go": ""}), False),
        (lambda root: (root / "lib/a.go").unlink(), True),  # git walked the project again
        (lambda root: write(root, {"lib/AGENTS.md": "Use tabs.\n"}), True),
    ],
)
def test_the_store_is_saved_only_if_that_spares_work(shop, keeps_ignored, change, is_saved):
    write(shop.root, {"lib/a.go": "", "lib/c.go": ""})
    with mock.patch("whyload.store.disk.is_settled", return_value=True):
        shop.warm()
    time.sleep(0.05)  # a tick of the file system's clock, so that the change alters a state
    change(shop.root)
    shop.restart()
    with mock.patch("whyload.snapshot.save") as save:
        assert shop.warm() == shop.cold()
    assert save.called == is_saved


def test_gits_list_is_not_kept_if_a_rule_changed_during_the_run(shop):
    write(shop.root, {".gitignore": ""})
    root = shop.root.as_posix()
    with mock.patch("whyload.store.disk.FEWEST_FOLDERS", 0):
        disk = ObservedDisk({})
        disk.ask(("ignored", root))
        disk.raw_listing(root)
        write(shop.root, {".gitignore": "AGENTS.md\n"})
        assert disk.ignored_to_keep() == {}


def test_a_file_in_a_folder_that_held_only_ignored_ones_is_seen(shop, keeps_ignored):
    write(shop.root, {".gitignore": "*.log\n", "lib/a.log": ""})
    before = shop.warm()
    write(shop.root, {"lib/AGENTS.md": "Be brief.\n"})
    assert shop.warm() == shop.cold() != before


def test_only_a_variable_that_was_read_counts(shop, tmp_path):
    shop.warm()
    shop.variables["UNRELATED"] = "1"
    assert shop.redone() == set()
    shop.variables["SKILL_CHAR_BUDGET"] = "31415926"
    assert shop.redone() == {"check"}
    assert not any(b"31415926" in file.read_bytes() for file in tmp_path.glob("cache/store-*/*"))


def test_a_survey_near_its_limit_counts_every_file(shop):
    write(shop.root, {"lib/deep/er/est/a.go": ""})
    entries = sum(len(shop.open().tree.listing(f)) for f in shop.open().survey.workable)
    with mock.patch("whyload.engine.survey.MAX_ENTRIES", entries):
        shop.warm()
        write(shop.root, {"lib/a.go": "", "lib/b.go": ""})
        assert shop.redone() == {"survey", "coverage", "check"}


def test_a_change_to_our_own_code_empties_the_store(shop):
    shop.warm()
    with mock.patch("whyload.snapshot.is_unchanged", return_value=False):
        assert shop.redone() == {"survey", "coverage", "check"}


def test_every_question_that_the_disk_answers_is_recorded():
    answered = {name for name in vars(ObservedDisk.__base__) if name in vars(Tree)}
    assert {name for name in answered if name[0] != "_"} <= vars(RecordingTree).keys()


@pytest.mark.parametrize("final", ["One.\n", "Two.\n"])
def test_a_file_that_changed_between_two_reads_counts_as_changed(tmp_path, final):
    disk, file = ObservedDisk({}), f"{tmp_path.as_posix()}/a.md"
    for text in ("One.\n", "Two.\n"):
        write(tmp_path, {"a.md": text})
        disk.raw_bytes(file)
    write(tmp_path, {"a.md": final})
    assert ObservedDisk(disk.observations).catch_up().questions == {("raw_bytes", file)}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no named pipes in folders")
def test_a_file_that_became_a_pipe_is_not_read(shop):
    shop.warm()
    (shop.root / "AGENTS.md").unlink()
    os.mkfifo(shop.root / "AGENTS.md")
    assert shop.warm() == shop.cold()


def test_the_remembered_answer_follows_history_and_a_shared_policy(tmp_path):
    shop, policy = Shop(tmp_path), tmp_path / "policy.toml"
    policy.write_text("")
    files = {"GEMINI.md": "See `lib/old.go`.\n", "whyload.toml": 'extends = "../policy.toml"\n'}
    write(shop.root, files | {"lib/old.go": "package lib\n"})

    def stale_after(*commands):
        for command in commands:
            git(shop.root, *command.split())
        shop.restart()
        result = shop.warm()
        assert result == shop.cold()
        return [(f.severity, f.message) for f in result.findings if "old.go" in f.message]

    assert not stale_after("add -A", "commit -qm start")
    staged = stale_after("checkout -qb topic", "mv lib/old.go lib/new.go")
    committed = stale_after("commit -qm rename")
    amended = stale_after("commit -q --amend -m reworded")
    assert len({*staged, *committed, *amended}) == 3
    policy.write_text('[check.severity]\nstale-reference = "error"\n')
    assert [severity for severity, _ in stale_after()] == ["error"]
    assert not stale_after("replace --graft HEAD")
    assert stale_after("replace -d HEAD")
    assert not stale_after("checkout -q --orphan fresh", "commit -qm fresh")
    assert not stale_after("checkout -q main")


def test_an_edit_does_not_ask_git_for_the_deleted_paths_again(shop, monkeypatch):
    monkeypatch.setattr("whyload.store.disk.is_settled", lambda *_: True)
    write(shop.root, {"GEMINI.md": "See `lib/old.go`.\n", "lib/old.go": "package lib\n"})
    for command in ("add -A", "commit -qm start", "rm -q lib/old.go", "commit -qm drop"):
        git(shop.root, *command.split())
    shop.warm()
    write(shop.root, {"GEMINI.md": "See `lib/old.go`.\nBe brief.\n"})
    cold, asked, work_out = shop.cold(), [], Log._work_out
    monkeypatch.setattr(Log, "_work_out", lambda log, one: asked.append(one) or work_out(log, one))
    shop.restart()
    assert shop.warm() == cold
    assert any("old.go" in finding.message for finding in cold.findings)
    assert not [one for one in asked if one.endings]


# Any sequence of edits

FOLDERS = ["", "apps/web/", "apps/web/src/", "lib/", "lib/src/", "shared/tidy/", "vendor/x/"]
TEXTS = [
    *("", "Use tabs.\n", "@AGENTS.md\n", "@notes.md\n", "Always read [this](notes.md) first.\n"),
    "# Style\n" + "Keep every function short.\n" * 1300,
]
SCOPES = ["src/**", "**/*.py", "lib/*.go", "**/a.py", ".claude/skills/**/*.go", "apps/**/src/*"]
CONTENTS = {
    **dict.fromkeys(["a.py", "b.go", "A.py", "src/c.go", "src"], ("", "x\n")),
    **dict.fromkeys(["AGENTS.md", "CLAUDE.md", "GEMINI.md", "agents.md", "notes.md"], TEXTS),
    **dict.fromkeys(["SKILL.md", ".claude/skills/a/SKILL.md"], (skill("a") + "[a](b.go)\n", "")),
    ".claude/rules/a.md": [RULE.format(scope) for scope in SCOPES],
    ".github/instructions/a.instructions.md": [RULE.format(scope) for scope in SCOPES],
    ".claude/settings.json": ["{", '{"claudeMdExcludes": ["**/CLAUDE.md"]}'],
    ".gitignore": ["lib/\n", "*.py\n", "AGENTS.md\n", "notes.md\n", ""],
    "whyload.toml": ["", "[", '[[budget]]\nof = "worst-file"\nwords = 9\n'],
}
LINKS = {
    "CLAUDE.md": "AGENTS.md",
    "AGENTS.md": "notes.md",
    ".claude/skills": "../shared",
    ".agents/skills": "../lib",
    ".gitignore": "b.go",
}


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def put(root, name, content):
    for above in reversed((root / name).parents):
        if (above.is_symlink() and not above.is_dir()) or above.is_file():
            above.unlink()
    remove(root / name)
    write(root, {name: content})


def edit(shop, rng):
    folder, name = rng.choice(FOLDERS), rng.choice(list(CONTENTS))
    existing = sorted(path for path in shop.root.rglob("*") if ".git" not in path.parts)
    match rng.choice("wwwwwssssrrlmgvh"):
        case "w":
            put(shop.root, rng.choice(["", folder]) + name, rng.choice(CONTENTS[name]))
        case "s":
            put(shop.root, folder + rng.choice(["a.py", "b.go", "notes.md"]), "x\n")
        case "r":
            remove(rng.choice(existing))
        case "l":
            link = rng.choice(list(LINKS))
            put(shop.root, rng.choice(["", folder]) + link, Link(LINKS[link]))
        case "m":
            moved = rng.choice(existing)
            if not os.path.lexists(target := moved.with_name(name.rpartition("/")[2])):
                moved.rename(target)
        case "g":
            git(shop.root, *rng.choice([("add", "-fA"), ("read-tree", "--empty")]))
        case "v":
            shop.variables["SKILL_CHAR_BUDGET"] = rng.choice(["10", "99999"])
        case "h":
            put(shop.home, ".claude/CLAUDE.md", rng.choice(TEXTS))


def outcome(work):
    try:
        return work()
    except WhyloadError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(*map(int, os.getenv("WHYLOAD_SEEDS", "0:4").split(":"))))
def test_after_any_edits_the_remembered_answer_is_the_cold_one(shop, seed, keeps_ignored):
    rng = random.Random(seed)
    shop.personal = seed % 4 == 3
    for name in [folder + "b.go" for folder in FOLDERS]:
        put(shop.root, name, "")
    for step in range(25):
        for _ in range(rng.choice([1, 1, 1, 3]) if step else 15):
            edit(shop, rng)
        if rng.random() < 0.5:
            shop.restart()
        assert outcome(shop.warm) == outcome(shop.cold), step


# --watch


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_watch_prints_the_result_after_each_change_and_outlasts_an_error(shop):
    def save(name, text):
        write(shop.home, {"draft": text})
        (shop.home / "draft").replace(shop.root / name)

    def rules_found():
        return {finding["rule"] for finding in json.loads(watcher.stdout.readline())["findings"]}

    command = [sys.executable, "-m", "whyload", "check", "--watch", "--json", "-C", shop.root]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background job inherits an ignored SIGINT.
    heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, env=os.environ | shop.variables, **pipes, **heed) as watcher:
        try:
            assert "hidden-unicode" not in rules_found()
            save("AGENTS.md", "Use tabs.\U000e0068\n")
            assert "hidden-unicode" in rules_found()
            save("whyload.toml", "[")
            assert any(line.startswith("error: whyload.toml") for line in watcher.stderr)
            save("whyload.toml", "")
            assert "hidden-unicode" in rules_found()
        finally:
            watcher.send_signal(signal.SIGINT)
        assert "Traceback" not in watcher.communicate()[1]
    assert watcher.returncode == 130
