from helpers import cli_json, skill
from shelf import failure, install, skills_in


def test_an_update_names_the_skills_that_came_went_and_changed(shelf):
    def publish(**skills):
        shelf.publish("kit", {f"skills/{name}/SKILL.md": text for name, text in skills.items()})

    publish(same=skill("same"), gone=skill("gone", "Goes."), grown=skill("grown"))
    root = shelf.project("acme/kit", targets=("claude", "codex"))
    assert "Skills of" not in install(root).stdout
    grown = skill("grown", body="Steps.\nThree more steps\n")
    publish(same=skill("same"), new=skill("new", "Comes with a longer text."), grown=grown)

    (row,) = cli_json(root, "update", "--dry-run")["packages"]
    changes = {one["name"]: one["change"] for one in row["skills"]}
    assert changes == {"gone": "removed", "grown": "changed", "new": "added"}
    listing = sum(one["after"]["listing"] - one["before"]["listing"] for one in row["skills"])
    assert listing == row["growth"] > 0
    said = " ".join(install(root, command="update").stdout.split())
    assert "~ grown +4 tokens on use; changed SKILL.md" in said
    assert "- gone -4 tokens always on; -2 tokens on use" in said


def test_a_chosen_skill_that_its_package_has_lost_goes_with_an_update(shelf):
    def publish(*names):
        shelf.publish("kit", {f"skills/{name}/SKILL.md": skill(name) for name in names})

    publish("tidy", "lint", "spare")
    root = shelf.project("{git: acme/kit, skills: [tidy, lint]}  # why")
    install(root)
    publish("tidy", "spare")
    assert "- lint" in " ".join(install(root, command="update").stdout.split())
    assert "{git: acme/kit, skills: [tidy]}  # why" in (root / "apm.yml").read_text()
    install(root, "--frozen")
    publish("spare")
    assert "acme/kit no longer has tidy" in install(root, command="update").stderr
    assert skills_in(root) == []


def test_an_update_keeps_a_misspelt_skill_an_error(shelf):
    shelf.publish("kit", {"skills/tidy/SKILL.md": skill("tidy")})
    root = shelf.project("{git: acme/kit, skills: [tidy, tdiy]}")
    assert "has no skill tdiy" in failure(root, command="update", status=2)


def test_a_skills_name_updates_its_package(shelf):
    shelf.publish("kit", {"skills/tidy/SKILL.md": skill("tidy")})
    install(root := shelf.project("{git: acme/kit, skills: [tidy]}"))
    assert "takes only tidy from acme/kit" in install(root, "acme/kit").stderr
    shelf.publish("kit", {"skills/tidy/SKILL.md": skill("tidy", body="Newer.\n")})
    assert "changed SKILL.md" in install(root, "tidy", command="update").stdout
