from helpers import cli_json, skill
from shelf import install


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
