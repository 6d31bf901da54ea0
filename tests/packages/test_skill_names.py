"""A skill is found by its `name` at any depth, and keeps that name."""

from helpers import skill, write
from shelf import failure, install, lock_of

DEEP = {
    "plugins/web/skills/react/SKILL.md": skill("acme-react"),
    "plugins/db/skills/sql/SKILL.md": skill("acme-sql"),
    "plugins/db/tests/fixture/SKILL.md": skill("fixture"),
    ".claude/skills/release/SKILL.md": skill("release"),
}


def installed(root):
    return sorted(path.parent.name for path in root.glob(".claude/skills/*/SKILL.md"))


def test_a_skill_is_found_by_its_name_at_any_depth(shelf):
    shelf.publish("skills", DEEP)
    root = shelf.project()
    install(root, "acme/skills", "--skill", "acme-react")
    assert installed(root) == ["acme-react"]
    assert (root / ".claude/skills/acme-react/SKILL.md").read_text() == skill("acme-react")
    install(root, "acme/skills", "--skill", "sql", "--skill", ".claude/skills/release")
    assert installed(root) == ["acme-react", "acme-sql", "release"]
    install(root, "--frozen")


def test_a_repository_in_no_known_layout_gives_the_skills_that_it_shows(shelf):
    hidden = "---\nname: hidden\ndescription: d\nmetadata:\n  internal: true\n---\nText.\n"
    shelf.publish("skills", {**DEEP, "more/hidden/SKILL.md": hidden})
    root = shelf.project("acme/skills")
    install(root)
    assert installed(root) == ["acme-react", "acme-sql"]


def test_a_skill_that_the_plugin_does_not_list_comes_only_by_name(shelf):
    files = {
        ".claude-plugin/plugin.json": '{"name": "kit", "skills": ["./skills/one"]}',
        "skills/one/SKILL.md": skill("one"),
        "skills/two/SKILL.md": skill("Second Skill"),
    }
    shelf.publish("kit", files)
    root = shelf.project("acme/kit")
    install(root)
    assert installed(root) == ["one"]
    root = shelf.project("{git: acme/kit, skills: [Second Skill]}", name="other")
    install(root)
    assert installed(root) == ["second-skill"]


def test_a_skill_that_is_installed_under_its_folders_name_stays_there(shelf):
    shelf.publish("kit", {"skills/react/SKILL.md": skill("react")})
    root = shelf.project("{git: acme/kit, skills: [react]}")
    install(root)
    commit = shelf.publish("kit", {"skills/react/SKILL.md": skill("acme-react")})
    install(root, command="update")
    assert lock_of(root)["packages"]["acme/kit"]["commit"] == commit
    assert installed(root) == ["react"]


def test_skills_that_declare_one_name_go_by_their_folders(shelf):
    shelf.publish("kit", {f"skills/{name}/SKILL.md": skill("template") for name in "ab"})
    root = shelf.project("acme/kit")
    install(root)
    assert installed(root) == ["a", "b"]


def test_an_override_may_name_a_skill_by_its_folder(shelf):
    shelf.publish("skills", DEEP)
    override = '[[override]]\npackage = "acme/skills"\nname = "sql"\nexclude = true\n'
    root = shelf.project("acme/skills", files={"whyload.toml": override})
    install(root)
    assert installed(root) == ["acme-react"]


def test_every_missing_and_broken_skill_is_named_at_once(shelf):
    shelf.publish("skills", DEEP)
    root = shelf.project("{git: acme/skills, skills: [acme-raect, nothing]}", "./kit")
    write(root, {f"kit/skills/{name}/SKILL.md": b"\xff\xfe" for name in ("first", "second")})
    message = failure(root, status=2)
    for words in ("no skill acme-raect or nothing", "acme-react", "first/SKILL", "second/SKILL"):
        assert words in message
