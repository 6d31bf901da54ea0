"""Skills that are added, updated and removed after their repository has changed."""

import pytest
import yaml
from helpers import git, skill
from shelf import failure, install, skills_in

# With a command beside them, a single skill is installed as its folder.
PLUGIN = {".claude-plugin/plugin.json": '{"name": "kit"}', "commands/go.md": "Go.\n"}


def skills(*names, at="skills", body="Steps.\n"):
    return {f"{at}/{name}/SKILL.md": skill(name, body=body) for name in names}


def entries(root):
    return yaml.safe_load((root / "apm.yml").read_text())["dependencies"]["apm"]


def said(result):
    return " ".join(result.stderr.split())


@pytest.mark.parametrize("typed", [["acme/kit@new"], ["acme/kit", "--skill", "new"]])
def test_a_skill_that_is_newer_than_the_lock_moves_its_package(shelf, typed):
    shelf.publish("kit", skills("old", "gone"))
    install(root := shelf.project("{git: acme/kit, skills: [old, gone]}"))
    shelf.publish("kit", skills("old", "new"))
    assert "new" in install(root, "acme/kit", "--list").stdout.split()
    assert "no longer has gone" in said(install(root, *typed))
    assert skills_in(root) == ["new", "old"]


def test_a_skill_that_the_locked_version_has_moves_nothing(shelf):
    shelf.publish("kit", skills("a", "b"))
    install(root := shelf.project(), "acme/kit@a")
    shelf.publish("kit", skills("a", "b", body="Newer.\n"))
    install(root, "acme/kit@b")
    assert "Newer" not in (root / ".claude/skills/a/SKILL.md").read_text()


def test_an_update_follows_a_skills_folder_and_drops_one_that_is_gone(shelf):
    shelf.publish("kit", PLUGIN | skills("moved", "gone"))
    root = shelf.project("{git: acme/kit, path: skills/moved}", "acme/kit/skills/gone")
    install(root)
    shelf.publish("kit", PLUGIN | {"skills/web/renamed/SKILL.md": skill("moved")})
    assert "acme/kit no longer has gone" in said(install(root, command="update"))
    assert entries(root) == [{"git": "acme/kit", "path": "skills/web/renamed"}]
    assert skills_in(root) == ["moved"]


def test_an_update_drops_a_skill_that_a_local_package_has_lost(shelf):
    root = shelf.project("{path: ./kit, skills: [a, b]}", files=skills("a", "b", at="kit/skills"))
    install(root)
    (root / "kit/skills/b/SKILL.md").unlink()
    install(root, command="update")
    assert skills_in(root) == ["a"]


def test_a_repository_takes_the_place_of_its_skills_folder(shelf):
    shelf.publish("kit", PLUGIN | skills("a", "b"))
    branch = git(shelf.repository("kit"), "branch", "--show-current").strip()
    install(root := shelf.project(), f"https://github.com/acme/kit/tree/{branch}/skills/a")
    shelf.publish("kit", PLUGIN | skills("a", "b", body="Newer.\n"))
    install(root, "acme/kit")
    assert "brings that skill already" in said(install(root, "acme/kit/skills/b"))
    assert (entries(root), skills_in(root)) == (["acme/kit"], ["a", "b"])


def test_a_skill_that_two_entries_bring_is_removed_from_both(shelf):
    shelf.publish("kit", skills("a", "b"))
    install(root := shelf.project("acme/kit/skills/a", "acme/kit"))
    install(root, "a", command="remove")
    assert skills_in(root) == ["b"]


def test_every_name_that_installs_a_skill_updates_and_removes_it(shelf):
    files = {"skills/react/SKILL.md": skill("acme-react"), **skills("résumé", "kept")}
    shelf.publish("kit", files)
    root = shelf.project("acme/kit")
    assert "it was called résumé" in " ".join(install(root).stdout.split())
    install(root, "react", "résumé", command="update")
    message = failure(root, "first", "second", command="remove", status=2)
    assert "first is not" in message
    assert "second is not" in message
    install(root, "react", "résumé", command="remove")
    assert skills_in(root) == ["kept"]


def test_a_broken_skill_stops_no_other_unless_it_is_installed(shelf):
    shelf.publish("kit", skills("a", "b") | {"skills/bad/SKILL.md": b"\xff"})
    root = shelf.project()
    assert "not UTF-8" in failure(root, "acme/kit@bad", status=2)
    assert "the skill bad is not installed" in said(install(root, "acme/kit"))
    assert skills_in(root) == ["a", "b"]
    shelf.publish("kit", skills("a") | {"skills/b/SKILL.md": b"\xff"})
    assert "b/SKILL.md is not UTF-8" in failure(root, command="update", status=2)


def test_a_sibling_is_named_in_another_group_and_at_the_same_ref(shelf):
    caller = skills("a", at="skills/web", body="Then use kit:plan, and run test:unit.\n")
    shelf.publish("kit", caller | skills("plan", "unit", at="skills/general"), "v1")
    warning = said(install(shelf.project(), "acme/kit/skills/web/a#v1"))
    assert "`whyload install 'acme/kit/skills/general/plan#v1'`" in warning
