"""A cache never changes an answer."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from unittest import mock

import pytest
from helpers import cli_json, example_files, git, repository, skill, write

from whyload import Link

COMMANDS = [("check", "--notes"), ("show",)]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("WHYLOAD_CACHE_DIR", str(tmp_path / "cache"))
    root = repository(tmp_path / "shop", example_files())
    time.sleep(0.03)  # the times of files that have only just changed are not trusted
    return root


def answers(root, **env):
    return [cli_json(root, *command, env=env) for command in COMMANDS]


def uncached(root):
    return answers(root, WHYLOAD_CACHE_DIR=str(write(root.parent, {"file": ""}) / "file" / "cache"))


def test_a_second_check_does_no_work_and_says_the_same(shop):
    first = cli_json(shop, "check")
    with mock.patch("whyload.checks.check.check", side_effect=AssertionError):
        assert cli_json(shop, "check") == first


def replace_file(path, data):
    """As editors and git save."""
    path.with_name("draft").write_bytes(data)
    path.with_name("draft").replace(path)


def test_saving_a_source_file_keeps_the_result(shop):
    source = shop / "apps/web/src/Cart.tsx"
    replace_file(source, b"one")  # some file systems list a replaced file last
    time.sleep(0.03)
    first = cli_json(shop, "check")
    replace_file(source, b"two")
    with mock.patch("whyload.checks.check.check", side_effect=AssertionError):
        assert cli_json(shop, "check") == first


def file_becomes_folder(root):
    (root / "apps/web/src/Cart.tsx").unlink()
    write(root, {"apps/web/src/Cart.tsx/.claude/skills/flat.md": skill("flat")})


def same_size_and_time(root):
    path = root / ".claude/skills/release/SKILL.md"
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"release: tag", b"release, tag"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = [
    same_size_and_time,
    file_becomes_folder,
    lambda root: replace_file(root / "CLAUDE.md", b"Be brief.\n"),
    lambda root: (root / "apps/web/src/Cart.tsx").rename(root / "apps/web/src/Cart.vue"),
    lambda root: write(root, {"apps/web/src/.claude/skills/flat.md": skill("flat")}),
    lambda root: (root / "apps/web/src/Cart.tsx").unlink(),
    lambda root: write(root, {"GEMINI.md": Link("AGENTS.md")}),
    lambda root: write(root, {"whyload.toml": 'harnesses = ["codex"]\n'}),
]


@pytest.mark.parametrize("change", CHANGES)
def test_every_kind_of_change_is_noticed(shop, change):
    before = answers(shop)
    change(shop)
    assert answers(shop) == uncached(shop)
    assert answers(shop)[0] != before[0]


def test_a_read_only_cache_is_used_only_while_it_is_right(shop):
    before = answers(shop)
    same_size_and_time(shop)
    time.sleep(0.03)
    expected = uncached(shop)
    # Permissions do not bind root, so the writes are refused here.
    connect = sqlite3.connect
    with (
        mock.patch("whyload.snapshot.os.replace", side_effect=PermissionError),
        mock.patch("sqlite3.connect", lambda file, **_: connect(f"file:{file}?mode=ro", uri=True)),
    ):
        assert before != answers(shop) == answers(shop) == expected
    assert len(list((shop.parent / "cache").glob("store-*/*"))) == 1  # no draft is left


def test_what_git_tracks_is_watched_too(shop):
    settings = {".claude/settings.json": '{"claudeMdExcludes": ["**/CLAUDE.md"]}'}
    write(shop, settings | {".gitignore": "settings.json\n"})
    time.sleep(0.03)
    before = answers(shop)
    git(shop, "add", "-f", ".claude/settings.json")
    assert before[0] != answers(shop)[0] == uncached(shop)[0]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"\x01", b"\x02"),
        lambda data: data.replace(b"WITHOUT ROWID", b"WITHOUT RO\xffID"),
        lambda _: b"",
    ],
)
def test_a_damaged_cache_is_passed_by(shop, damage):
    expected = answers(shop)
    for file in filter(os.path.isfile, (shop.parent / "cache").rglob("*")):
        file.write_bytes(damage(file.read_bytes()))
    assert answers(shop) == expected


def test_processes_can_share_an_empty_cache(shop):
    write(shop, {"whyload.toml": '[[budget]]\nof = "always"\ntokens = 10\n'})  # fills both caches
    time.sleep(0.03)
    command = [sys.executable, "-m", "whyload", "check", "--json", "-C", shop]
    started = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    outputs = {process.communicate()[0] for process in started}
    assert outputs == {subprocess.run(command, capture_output=True).stdout}
    assert json.loads(outputs.pop()) == uncached(shop)[0]
