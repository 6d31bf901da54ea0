import os
import shutil

import needs
import pytest
from helpers import cli, cli_json, git, skill, snapshot, write
from shelf import failure, install, lock_of

from whyload import Project

BOTH = ("claude", "codex")
LINK, HOME = ".claude/skills/tidy", ".agents/skills/tidy"


@pytest.fixture
def root(shelf):
    needs.symlinks()
    needs.posix_shell()
    shelf.publish("kit", {"skills/tidy/SKILL.md": skill("tidy"), "skills/tidy/more.md": "More.\n"})
    return shelf.project("acme/kit", targets=BOTH)


def commit(root):
    git(root, "add", "-A")
    git(root, "commit", "-qm", "work")


def offered(root, harness):
    return sum(load.name == "tidy" for load in Project(root).trace(harness).loads)


def said(result):
    return " ".join(result.stderr.split())


def test_a_skill_is_stored_once_through_an_update_and_a_removal(shelf, root):
    before = snapshot(root)
    assert "without symlinks, as is usual on Windows, tidy cannot reach claude" in said(
        install(root)
    )
    assert os.readlink(root / LINK) == f"../../{HOME}"
    assert [offered(root, harness) for harness in BOTH] == [1, 1]
    assert cli_json(root, "check")["findings"] == []
    shelf.publish("kit", {"skills/tidy/SKILL.md": skill("tidy", body="New steps.\n")})
    assert "symlinks" not in said(install(root, command="update"))
    assert os.listdir(root / LINK) == ["SKILL.md"]
    assert "New steps" in (root / LINK / "SKILL.md").read_text()
    install(root, "kit", command="remove")
    assert snapshot(root).keys() - before.keys() == {"whyload.lock"}
    assert not os.path.lexists(root / LINK)


def test_the_lock_keeps_the_choice_between_links_and_copies(shelf, root):
    install(root)
    install(root, "--no-links")
    assert not (root / LINK).is_symlink()
    assert snapshot(root / LINK) == snapshot(root / HOME) != {}
    shelf.publish("more", {"SKILL.md": skill("more")})
    install(root, "acme/more")
    write(root, {".claude/skills/more/mine.md": "Mine.\n"})
    assert not (root / ".claude/skills/more").is_symlink()
    install(root, "--links")
    assert (root / LINK).is_symlink()
    assert (root / ".claude/skills/more/mine.md").read_text() == "Mine.\n"
    install(root, "--frozen")


def test_a_real_folder_stays_and_the_files_follow_the_targets(root):
    install(root, "-t", "claude")
    install(root)
    assert os.readlink(root / HOME) == f"../../{LINK}"
    install(root, "-t", "codex")
    assert not (root / HOME).is_symlink()
    assert not (root / ".claude").exists()
    assert offered(root, "codex") == 1


def test_the_files_are_where_a_target_that_follows_no_link_looks(root):
    install(root, "-t", "claude,codex,continue,crush,qwen,cline")
    assert os.readlink(root / HOME) == f"../../{LINK}"
    assert offered(root, "continue") == 1


def test_a_link_to_the_users_own_copy_goes_and_the_copy_stays(shelf, root):
    shelf.publish("more", {"SKILL.md": skill("more")})
    write(root, {".agents/skills/more/SKILL.md": skill("more")})
    install(root, "acme/more")
    assert (root / ".claude/skills/more").is_symlink()
    install(root, "acme/more", command="remove")
    assert os.listdir(root / ".claude/skills") == ["tidy"]
    assert (root / ".agents/skills/more/SKILL.md").exists()


def test_no_committed_link_leads_to_ignored_files(root):
    write(root, {".gitignore": ".agents/\n"})
    install(root)
    assert not (root / LINK).is_symlink()


def test_a_checkout_without_symlinks_is_told_and_then_gets_copies(shelf, root):
    install(root)
    commit(root)
    git(shelf.folder, "clone", "-q", "-c", "core.symlinks=false", str(root), "clone")
    clone = shelf.folder / "clone"
    assert "this checkout has a plain file" in " ".join(cli(clone, "check").output.split())
    for _ in range(2):
        assert "so tidy cannot reach claude" in said(install(clone, "--frozen"))
    assert git(clone, "status", "--short") == ""
    assert "gets a copy of 1 linked skill" in said(install(clone))
    assert offered(clone, "claude") == 1


def test_a_lost_lock_is_made_again_with_its_links(root):
    install(root)
    locked = lock_of(root)
    (root / "whyload.lock").unlink()
    install(root)
    assert lock_of(root) == locked


def test_a_merge_of_a_link_with_a_copy_is_mended(root):
    commit(root)
    git(root, "checkout", "-qb", "copies")
    install(root, "--no-links")
    commit(root)
    git(root, "checkout", "-q", "-")
    install(root)
    commit(root)
    with pytest.raises(Exception, match="merge"):
        git(root, "merge", "copies")
    install(root)
    assert os.listdir(root / ".claude/skills") == ["tidy"]
    assert [offered(root, harness) for harness in BOTH] == [1, 1]
    install(root, "kit", command="remove")
    assert not (root / ".claude").exists()


@pytest.mark.parametrize(("first", "then"), [("--links", "--no-links"), ("--no-links", "--links")])
def test_a_failed_change_between_link_and_copy_is_undone(root, monkeypatch, first, then):
    from whyload.edits import steps

    install(root, first)
    before, write_step = snapshot(root), steps.write
    for failing in range(4):
        left = iter(range(failing, -1, -1))

        def write_or_fail(*arguments, left=left):
            if not next(left):
                raise OSError(28, "No space left")
            write_step(*arguments)

        monkeypatch.setattr(steps, "write", write_or_fail)
        assert cli(root, "install", then).exit_code == 2
        assert snapshot(root) == before
        assert (root / LINK).is_symlink() == (first == "--links")


def test_no_copy_takes_an_edit_away_from_the_agent_that_had_the_link(root):
    install(root)
    write(root, {f"{HOME}/more.md": "My line.\n"})
    before = snapshot(root)
    assert f"the copy at {LINK} would lack that" in failure(root, "--no-links")
    assert snapshot(root) == before


def test_a_link_that_an_archive_made_a_folder_is_still_installed(root):
    install(root)
    (root / LINK).unlink()
    shutil.copytree(root / HOME, root / LINK)
    install(root)
    install(root, "kit", command="remove")
    assert not (root / LINK).exists()
