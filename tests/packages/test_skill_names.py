"""A skill is found by its `name` at any depth, and keeps that name."""

import json
import re

import pytest
from helpers import skill, write
from shelf import failure, install, lock_of, skills_in

DEEP = {
    "plugins/web/skills/react/SKILL.md": skill("acme-react"),
    "plugins/db/skills/sql/SKILL.md": skill("acme-sql"),
    "plugins/db/tests/fixture/SKILL.md": skill("fixture"),
    ".claude/skills/release/SKILL.md": skill("release"),
}


def test_a_skill_is_found_by_its_name_at_any_depth(shelf):
    shelf.publish("skills", DEEP)
    root = shelf.project()
    install(root, "acme/skills", "--skill", "acme-react")
    assert skills_in(root) == ["acme-react"]
    assert (root / ".claude/skills/acme-react/SKILL.md").read_text() == skill("acme-react")
    install(root, "acme/skills", "--skill", "sql", "--skill", ".claude/skills/release")
    assert skills_in(root) == ["acme-react", "acme-sql", "release"]
    install(root, "--frozen")


def test_a_repository_in_no_known_layout_gives_the_skills_that_it_shows(shelf):
    hidden = "---\nname: hidden\ndescription: d\nmetadata:\n  internal: true\n---\nText.\n"
    shelf.publish("skills", {**DEEP, "more/hidden/SKILL.md": hidden})
    root = shelf.project("acme/skills")
    install(root)
    assert skills_in(root) == ["acme-react", "acme-sql"]


def test_a_skill_that_the_plugin_does_not_list_comes_only_by_name(shelf):
    files = {
        ".claude-plugin/plugin.json": '{"name": "kit", "skills": ["./skills/one"]}',
        "skills/one/SKILL.md": skill("one"),
        "skills/two/SKILL.md": skill("Second Skill"),
    }
    shelf.publish("kit", files)
    root = shelf.project("acme/kit")
    install(root)
    assert skills_in(root) == ["one"]
    root = shelf.project("{git: acme/kit, skills: [Second Skill]}", name="other")
    install(root)
    assert skills_in(root) == ["second-skill"]


def test_a_skill_that_is_installed_under_its_folders_name_stays_there(shelf):
    shelf.publish("kit", {"skills/react/SKILL.md": skill("react")})
    root = shelf.project("{git: acme/kit, skills: [react]}")
    install(root)
    commit = shelf.publish("kit", {"skills/react/SKILL.md": skill("acme-react")})
    install(root, command="update")
    assert lock_of(root)["packages"]["acme/kit"]["commit"] == commit
    assert skills_in(root) == ["react"]


def test_skills_that_declare_one_name_go_by_their_folders(shelf):
    shelf.publish("kit", {f"skills/{name}/SKILL.md": skill("template") for name in "ab"})
    root = shelf.project("acme/kit")
    install(root)
    assert skills_in(root) == ["a", "b"]


def test_an_override_may_name_a_skill_by_its_folder(shelf):
    shelf.publish("skills", DEEP)
    override = '[[override]]\npackage = "acme/skills"\nname = "sql"\nexclude = true\n'
    root = shelf.project("acme/skills", files={"whyload.toml": override})
    install(root)
    assert skills_in(root) == ["acme-react"]


def test_every_missing_and_broken_skill_is_named_at_once(shelf):
    shelf.publish("skills", DEEP)
    root = shelf.project("{git: acme/skills, skills: [acme-raect, nothing]}", "./kit")
    write(root, {f"kit/skills/{name}/SKILL.md": b"\xff\xfe" for name in ("first", "second")})
    message = failure(root, status=2)
    for words in ("no skill acme-raect or nothing", "acme-react", "first/SKILL", "second/SKILL"):
        assert words in message


def test_one_skill_is_removed_by_its_name(shelf):
    shelf.publish("kit", {f"skills/{name}/SKILL.md": skill(name) for name in ("a", "b", "c", "d")})
    install(root := shelf.project("acme/kit"))
    install(root, "a", command="remove")
    install(root, "acme/kit@b", command="remove")
    install(root, "acme/kit", "--skill", "c", command="rm")
    assert skills_in(root) == ["d"]
    assert "it has installed d" in failure(root, "kit", "--skill", "a", status=2, command="remove")
    install(root, "d", command="remove")
    assert "acme/kit" not in lock_of(root)["packages"]


def test_adding_a_skill_to_a_whole_package_takes_nothing_away(shelf):
    shelf.publish("kit", {"skills/a/SKILL.md": skill("a"), "skills/b/SKILL.md": skill("b"), **DEEP})
    install(root := shelf.project("acme/kit"), "acme/kit@a")
    install(root, "acme/kit", "--skill", "acme-sql")
    assert skills_in(root) == ["a", "acme-sql", "b"]


CALLING = {
    "skills/ask/SKILL.md": skill(
        "ask", body="Run `/grill`, then `sh ../tools/run.sh`. Be plain.\n"
    ),
    "skills/grill/SKILL.md": skill("grill"),
    "skills/plain/SKILL.md": skill("plain"),
    "skills/tools/SKILL.md": skill("acme-tools"),
    "skills/tools/run.sh": "true\n",
}


@pytest.mark.parametrize("typed", ["acme/kit@ask", "acme/kit/skills/ask"])
def test_a_sibling_that_is_called_is_named_with_the_command_that_adds_it(shelf, typed):
    shelf.publish("kit", CALLING)
    root = shelf.project()
    warning = " ".join(install(root, typed).stderr.split())
    command = re.search(r"refers to the skills .*? run `whyload install (.*?)`", warning)
    assert "refers to" not in install(root, *command[1].split()).stderr
    assert skills_in(root) == ["acme-tools", "ask", "grill"]


def test_a_path_into_a_sibling_follows_its_name(shelf):
    shelf.publish("kit", CALLING)
    install(root := shelf.project("acme/kit"))
    assert "sh ../acme-tools/run.sh" in (root / ".claude/skills/ask/SKILL.md").read_text()


def test_a_deep_skill_finds_the_files_of_its_own_plugin(shelf):
    files = {
        "plugins/db/.claude-plugin/plugin.json": '{"name": "db"}',
        "plugins/db/skills/sql/SKILL.md": skill(
            "sql", body="Read ${CLAUDE_PLUGIN_ROOT}/notes/x.md\n"
        ),
        "plugins/db/notes/x.md": "Notes.\n",
    }
    shelf.publish("kit", files)
    install(root := shelf.project(), "acme/kit@sql")
    named = (root / ".claude/skills/sql/SKILL.md").read_text().split()[-1]
    assert (root / named).read_text() == "Notes.\n"


def test_an_lfs_pointer_is_named_and_not_installed(shelf):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
    files = {f"skills/{name}/SKILL.md": skill(name) for name in ("deck", "sheet")}
    shelf.publish("kit", files | {"skills/deck/a.pptx": pointer, "skills/sheet/b.xlsx": pointer})
    warning = " ".join(install(root := shelf.project(), "acme/kit@deck").stderr.split())
    assert "keeps skills/deck/a.pptx in Git LFS" in warning
    assert [path.name for path in (root / ".claude/skills/deck").iterdir()] == ["SKILL.md"]


def test_a_name_without_a_letter_gives_way_to_the_folders(shelf):
    shelf.publish("kit", {"skills/tidy/SKILL.md": skill('"..."')})
    install(root := shelf.project("acme/kit"))
    assert skills_in(root) == ["tidy"]


def test_removing_a_skill_needs_no_new_consent_unless_the_code_has_changed(shelf):
    def publish(command):
        hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}}
        skills = {f"skills/{name}/SKILL.md": skill(name) for name in ("tidy", "lint", "spare")}
        shelf.publish("kit", {"plugin.json": "{}", "hooks/hooks.json": json.dumps(hooks), **skills})

    publish("cat .claude/skills/tidy/SKILL.md")
    install(root := shelf.project("acme/kit"), "--allow", "all")
    install(root, "lint", command="remove")
    install(root, "--frozen")
    assert "cat .claude" in (root / ".claude/settings.json").read_text()
    publish("cat .claude/skills/tidy/SKILL.md; echo more")
    manifest = root / "apm.yml"
    manifest.write_text(manifest.read_text().replace("spare", "tidy"))
    assert "changed or gained code" in install(root, command="update").stderr
