"""After git has joined two branches that each installed something, one install mends it all."""

import json
import shutil
import subprocess
from contextlib import suppress

import pytest
from helpers import cli, git, repository, skill, snapshot, write
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from shelf import failure, install, lock_of, manifest, rule, tags_of

from whyload.formats import json_edit, toml_edit

SETTINGS, CONFIG, LOCK = ".claude/settings.json", ".codex/config.toml", "whyload.lock"
OWN_RULE = ".apm/instructions/own.instructions.md"
OWN_TEXT = "".join(f"Own line {number}.\n" for number in range(9))
USERS_HOOK = {"hooks": [{"type": "command", "command": "echo mine"}]}
USERS_FILES = {
    "AGENTS.md": "# Mine\n\nMy first rule.\n",
    "CLAUDE.md": "# For Claude alone\n",
    SETTINGS: json.dumps({"hooks": {"SessionStart": [USERS_HOOK]}}, indent=2) + "\n",
    CONFIG: "# mine\nmodel = 'x'\n",
}
TARGETS = ("claude", "codex")


def release(name, minor):
    """Each release changes another line of each file, so that git can mix two of them cleanly."""
    lines = [f"{name} line {n}{' changed' * (n == 4 * minor)}" for n in range(9)]
    text, command = "\n".join(lines), f"echo {name} {minor}"
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}}
    server = {"name": name, "registry": False, "command": "serve", "args": lines}
    return {
        "apm.yml": f"name: {name}\ndependencies:\n  mcp:\n    - {json.dumps(server)}\n",
        ".apm/hooks/hook.json": json.dumps(hook),
        f".apm/instructions/{name}-py.instructions.md": (
            f'---\napplyTo: "**/*.py"\n---\n{name} on Python {minor}\n'
        ),
        f".apm/skills/{name}/SKILL.md": skill(name, body=text + "\n"),
        f".apm/skills/{name}/only-{minor}.md": f"{name} {minor}\n",
        **rule(name, text),
    }


@pytest.fixture
def root(shelf):
    """A committed project that has kit 1.0.0, while 1.1.0 and 1.2.0 are out."""
    for name in ("kit", "left", "right"):
        shelf.publish(name, release(name, 0), "v1.0.0")
    files = {**USERS_FILES, OWN_RULE: OWN_TEXT}
    project = shelf.project("acme/kit#^1.0.0", targets=TARGETS, files=files)
    git(project, "config", "gc.auto", "0")
    install(project, "--allow=all")
    commit(project, "start")
    for minor in (1, 2):
        shelf.publish("kit", release("kit", minor), f"v1.{minor}.0")
    return project


def commit(root, subject="work"):
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", subject)


def try_git(root, *arguments):
    """Run a command that fails if there is a conflict."""
    with suppress(subprocess.CalledProcessError):
        git(root, "-c", "core.editor=true", *arguments)


def edit(root, name, old, new):
    text = (root / name).read_text("utf-8")
    assert old in text
    write(root, {name: text.replace(old, new, 1)})


def adding(name):
    return lambda root: install(root, f"acme/{name}", "--allow=all")


def updating(minor):
    """Move kit's pin and leave apm.yml as it was, as `update` did when that release was new."""

    def act(root):
        install(root, f"acme/kit#v1.{minor}.0", "--allow=all")
        install(root, "acme/kit#^1.0.0")

    return act


def editing_own_rule(number):
    def act(root):
        edit(root, OWN_RULE, f"line {number}.", f"line {number}, edited.")
        install(root)

    return act


def removing(root):
    install(root, "kit", command="remove")


def diverge(root, ours, theirs):
    """Leave main checked out, with `theirs` done on the branch `other`."""
    git(root, "checkout", "-qb", "other")
    theirs(root)
    commit(root, "theirs")
    git(root, "checkout", "-q", "main")
    ours(root)
    commit(root, "ours")


def merge(root, ours, theirs, style="merge"):
    diverge(root, ours, theirs)
    try_git(root, "-c", f"merge.conflictStyle={style}", "merge", "--no-commit", "other")


def take(root, branch, *names):
    for name in names:
        try:
            git(root, "checkout", branch, "--", name)
        except subprocess.CalledProcessError:
            git(root, "rm", "-qf", name)


def conflicted(root):
    return git(root, "diff", "--name-only", "--diff-filter=U").split()


def comparable(root):
    """Entries stand in the order in which they were installed, so settings count by value."""
    files = snapshot(root)
    for name in files.keys() & {SETTINGS, ".mcp.json"}:
        files[name] = json_edit.load(files[name].decode())
    files[SETTINGS]["hooks"]["SessionStart"].sort(key=str)
    return files | {CONFIG: toml_edit.load(files[CONFIG].decode())}


def assert_mended(root, kit):
    """One install gives what a fresh one would, and removing everything leaves the user's bytes."""
    assert "by hand" not in install(root).output
    assert tags_of(root).get("acme/kit") == kit
    mended = snapshot(root)
    assert "Up to date" in install(root, "--frozen", "--allow=all").stdout
    sources = {name: mended[name] for name in ("apm.yml", OWN_RULE)}
    fresh = repository(root.parent / "fresh", USERS_FILES | sources)
    if kit:
        install(fresh, f"acme/kit#{kit}", "--allow=all")
    install(write(fresh, sources), "--allow=all")
    assert comparable(root) == comparable(fresh)
    shutil.rmtree(fresh)
    shutil.rmtree(root / ".apm")
    install(write(root, {"apm.yml": manifest()}))
    assert {
        n: d.decode() for n, d in snapshot(root).items() if n not in (LOCK, "apm.yml")
    } == USERS_FILES


# Each action comes with the tag of kit after it.
OURS = [
    (adding("left"), "v1.0.0"),
    (updating(1), "v1.1.0"),
    (editing_own_rule(0), "v1.0.0"),
    (removing, None),
]
THEIRS = [
    (adding("right"), "v1.0.0"),
    (updating(2), "v1.2.0"),
    (editing_own_rule(8), "v1.0.0"),
    (removing, None),
]
JOINS = {
    "merge": ("merge", "--no-commit", "other"),
    "squash": ("merge", "--squash", "other"),
    "cherry-pick": ("cherry-pick", "other"),
    "rebase": ("rebase", "main"),
}


def join(root, how, style, side, names, later_commits):
    """Join `other` and main, take `side` for the conflicts among `names`, and commit or not."""
    commits = {"ours": git(root, "rev-parse", "main"), "theirs": git(root, "rev-parse", "other")}
    git(root, "checkout", "-q", "other" if how == "rebase" else "main")
    try_git(root, "-c", f"merge.conflictStyle={style}", *JOINS[how])
    unmerged = conflicted(root)
    if side:
        take(
            root,
            commits[side].strip(),
            *(n for n in unmerged if n != "apm.yml" and n in (names or unmerged)),
        )
    if later_commits is not None:
        git(root, "add", "-A")
        if unmerged and how in ("rebase", "cherry-pick"):
            try_git(root, "commit", "--allow-empty", "--no-edit", "-C", commits["theirs"].strip())
            try_git(root, how, "--continue")
        for number in range(later_commits + 1):
            commit(root, f"later {number}")


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    ours=st.sampled_from(OURS),
    theirs=st.sampled_from(THEIRS),
    how=st.sampled_from(list(JOINS)),
    style=st.sampled_from(["merge", "diff3", "zdiff3"]),
    side=st.sampled_from([None, "ours", "theirs"]),
    names=st.sampled_from([None, [LOCK]]),
    later_commits=st.sampled_from([None, 0, 2]),
)
def test_one_install_mends_any_merge(root, ours, theirs, **resolution):
    copy = root.parent / "copy" / root.name
    shutil.rmtree(copy.parent, ignore_errors=True)
    shutil.copytree(root, copy, symlinks=True)
    diverge(copy, ours[0], theirs[0])
    join(copy, **resolution)
    kit = ours[1] and theirs[1] and max(ours[1], theirs[1])
    if kit is None and "<<<<<<<" in (copy / "apm.yml").read_text():
        assert "apm.yml:" in failure(copy)
        added = "acme/left" if ours[1] else "acme/right"
        write(copy, {"apm.yml": manifest(added, more="targets: [claude, codex]\n")})
    assert_mended(copy, kit)


@pytest.mark.parametrize("style", ["merge", "diff3", "zdiff3"])
def test_markers_alone_are_enough_where_both_sides_added_a_package(root, style):
    merge(root, adding("left"), adding("right"), style)
    assert {LOCK, "apm.yml", "AGENTS.md", SETTINGS, CONFIG} <= set(conflicted(root))
    shutil.rmtree(root / ".git")
    repository(root, {})
    assert_mended(root, "v1.0.0")


def test_an_updated_hook_is_not_orphaned_by_taking_the_other_lock(root):
    merge(root, adding("left"), updating(1))
    take(root, "main", LOCK)
    install(root)
    install(root, "kit", command="remove")
    assert "echo kit" not in (root / SETTINGS).read_text()


def test_a_side_may_be_taken_after_the_markers_were_committed(root):
    merge(root, updating(1), updating(2))
    assert LOCK in conflicted(root)
    commit(root)
    take(root, "main^", LOCK)
    commit(root)
    assert_mended(root, "v1.2.0")


def test_a_clone_mends_two_merges_in_a_row(root):
    git(root, "checkout", "-qb", "third")
    adding("right")(root)
    commit(root)
    git(root, "checkout", "-q", "main")
    merge(root, editing_own_rule(0), updating(1))
    take(root, "main", *conflicted(root))
    commit(root)
    try_git(root, "merge", "third")
    take(root, "third", *conflicted(root))
    commit(root)
    git(root, "clone", "-q", ".", clone := root.parent / "clone" / root.name)
    assert_mended(clone, "v1.1.0")


@pytest.mark.parametrize("how", list(JOINS))
def test_two_updates_that_git_mixed_are_mended_after_the_commit(root, how):
    diverge(root, updating(1), updating(2))
    join(root, how, "merge", "ours", [LOCK], later_commits=1)
    assert_mended(root, "v1.2.0")


def test_a_conflict_in_the_hash_of_a_block_needs_no_history(root):
    merge(root, adding("left"), editing_own_rule(8))
    assert conflicted(root) == ["AGENTS.md"]
    shutil.rmtree(root / ".git")
    assert_mended(repository(root, {}), "v1.0.0")


@pytest.mark.parametrize("how", ["merge", "squash"])
def test_a_block_is_mended_if_the_lock_merged_cleanly(root, how):
    diverge(root, editing_own_rule(0), updating(2))
    join(root, how, "diff3", None, None, later_commits=0)
    assert "<<<<<<<" not in (root / LOCK).read_text()
    assert_mended(root, "v1.2.0")


def test_a_popped_stash_is_mended(root):
    updating(2)(root)
    git(root, "stash", "-u")
    updating(1)(root)
    commit(root)
    try_git(root, "stash", "pop")
    assert LOCK in conflicted(root)
    assert_mended(root, "v1.2.0")


@pytest.mark.parametrize("driver", ["union", "text -X ours"])
def test_a_merge_that_git_calls_clean_is_mended(root, driver):
    diverge(root, editing_own_rule(0), updating(1))
    name, *options = driver.split()
    write(root, {".git/info/attributes": f"* merge={name}\n"})
    git(root, "merge", *options, "--no-edit", "other")
    assert_mended(root, "v1.1.0")


def test_the_older_pin_stays_if_the_manifest_allows_no_other(root):
    merge(root, updating(1), updating(2))
    edit(root, "apm.yml", "^1.0.0", "~1.1.0")
    assert_mended(root, "v1.1.0")


def test_both_sides_may_install_for_the_first_time(shelf):
    for name in ("left", "right"):
        shelf.publish(name, release(name, 0))
    root = shelf.project(targets=TARGETS, files={**USERS_FILES, OWN_RULE: OWN_TEXT})
    commit(root)
    merge(root, adding("left"), adding("right"), "diff3")
    assert_mended(root, None)


def test_the_tip_of_a_branch_wins_over_an_earlier_commit(shelf):
    shelf.publish("kit", rule("kit", "Zero."))
    root = shelf.project("acme/kit")
    install(root)
    commit(root)

    def update_to(text):
        return lambda root: (
            shelf.publish("kit", rule("kit", text)),
            install(root, command="update"),
        )

    merge(root, update_to("Newest."), update_to("Older."))
    take(root, "other", LOCK)
    install(root)
    assert (root / ".claude/rules/kit.md").read_text() == "Newest.\n"


@pytest.mark.parametrize(
    ("name", "old"),
    [
        ("AGENTS.md", "My first rule"),
        (SETTINGS, "echo mine"),
        (CONFIG, "# mine"),
        (OWN_RULE, "Own line 4"),
        (".agents/skills/kit/SKILL.md", "kit line 2"),
        ("AGENTS.md", "kit line 2"),
        ("apm.yml", "version: 1.0.0"),
    ],
)
def test_a_conflict_in_the_users_lines_is_left_to_the_user(root, name, old):
    def act(package):
        return lambda root: (adding(package)(root), edit(root, name, old, f"{old} {package}"))

    merge(root, act("left"), act("right"))
    before, lines = snapshot(root), (root / name).read_text().split("\n")
    edited = next(n for n, line in enumerate(lines) if f"{old} left" in line)
    line = max(n for n in range(edited) if lines[n].startswith("<<<<<<<")) + 1
    assert f"{name}:{line}:" in failure(root)
    assert snapshot(root) == before


def test_a_line_that_one_side_added_next_to_ours_stays(root):
    def ours(root):
        adding("left")(root)
        write(root, {CONFIG: (root / CONFIG).read_text() + "\n# why\n[profiles.x]\nmodel = 'y'\n"})

    merge(root, ours, adding("right"))
    assert CONFIG in conflicted(root)
    install(root)
    config = toml_edit.load(text := (root / CONFIG).read_text())
    assert "# why" in text
    assert (config["profiles"], sorted(config["mcp_servers"])) == (
        {"x": {"model": "y"}},
        ["kit", "left", "right"],
    )


def test_a_file_that_the_user_made_again_later_is_theirs(root):
    name = ".agents/skills/right/SKILL.md"
    merge(root, adding("left"), adding("right"))
    take(root, "main", *conflicted(root))
    commit(root)
    git(root, "rm", "-q", name)
    commit(root)
    take(root, "other", name)
    commit(root)
    install(root)
    assert [path.name for path in (root / name).parent.iterdir()] == ["SKILL.md"]


def test_an_install_settles_the_merges_before_it(root):
    name = ".agents/skills/right/SKILL.md"
    merge(root, adding("left"), adding("right"))
    install(root)
    commit(root)
    install(root, "right", command="remove")
    take(root, "other", name)
    commit(root)
    install(root)
    assert (root / name).exists()
    assert "acme/right" not in lock_of(root)["packages"]


def test_force_replaces_an_edited_block_in_a_conflict_and_keeps_a_copy(root):
    def editing_block(word):
        return lambda root: edit(root, "AGENTS.md", "kit line 2", word)

    merge(root, editing_block("first"), editing_block("second"))
    before = snapshot(root)["AGENTS.md"]
    install(root, "--force")
    assert before in snapshot(root / ".whyload").values()
    assert "kit line 2" in (root / "AGENTS.md").read_text()


def test_markers_that_a_page_only_shows_are_no_conflict(shelf):
    example = "<<<<<<< HEAD\nmine\n=======\nyours\n>>>>>>> topic\n"
    shelf.publish("kit", rule("kit", example))
    root = shelf.project("acme/kit", targets=["codex"], files={"AGENTS.md": f"```\n{example}```\n"})
    install(root)
    assert "Up to date" in install(root, "--allow=all").stdout
    assert (root / "AGENTS.md").read_text().count(example) == 2


def test_commands_that_cannot_mend_say_what_does(root):
    merge(root, updating(1), updating(2))
    before = snapshot(root)
    assert "a merge has left" in failure(root, "--frozen")
    for command in (["check"], ["tree"], ["why", "kit"]):
        output = " ".join(cli(root, *command).output.split())
        assert "merge conflict markers" in output
        assert "whyload install" in output
    assert snapshot(root) == before


def test_a_merge_that_changes_no_file_still_outdates_the_stamp(root):
    diverge(root, lambda _root: None, updating(1))
    install(root)
    git(root, "merge", "-s", "ours", "--no-edit", "other")
    assert "Up to date" not in install(root).stdout
    assert tags_of(root)["acme/kit"] == "v1.1.0"


def test_a_lost_block_is_sought_in_every_file_that_may_host_one():
    from whyload.install import previous

    assert {"AGENTS.md"} < previous._usual_hosts() <= previous._instruction_files()
