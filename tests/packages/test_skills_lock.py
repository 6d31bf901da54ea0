import json
import os
from hashlib import sha256

import needs
import pytest
from helpers import git, repository, skill, snapshot, write
from shelf import HOOKS, failure, install, lock_of

from whyload import Project
from whyload.packages.skills_lock import hash_of_files

TIDY = {"SKILL.md": skill("tidy"), "notes/more.md": "More.\n"}
HOME = ".agents/skills/tidy"


def below(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def digest(files):
    return hash_of_files({name: text.encode() for name, text in files.items()})


def entry(source="acme/skills", files=TIDY, **more):
    return {"source": source, "sourceType": "github", "computedHash": digest(files), **more}


def listing(root):
    return json.loads((root / "skills-lock.json").read_text())["skills"]


def project(shelf, skills, files=None):
    text = json.dumps({"version": 1, "skills": skills}, indent=2) + "\n"
    return repository(shelf.folder / "project", {"skills-lock.json": text, **(files or {})})


def said(result):
    return " ".join(result.stderr.split())


def offered(root, harness):
    return sum(load.name == "tidy" for load in Project(root).trace(harness).loads)


@pytest.fixture(autouse=True)
def published(shelf):
    other = {"skills/other/SKILL.md": skill("other", "Another.")}
    return shelf.publish("skills", {**below("deep/down/tidy", TIDY), **other})


def link(root, *agents):
    needs.symlinks()
    needs.posix_shell()
    for agent in agents:
        (root / agent / "skills").mkdir(parents=True)
        (root / agent / "skills/tidy").symlink_to(f"../../{HOME}")


def test_the_hash_is_that_of_npx_skills():
    names = ["SKILL.md", "a_b.md", "a-b.md", "a/b.md", "A.md", "a.md", "é.md", "f10.md", "f2.md"]
    expected = "6073abf2b645b71dc728f23e9c37cd14fd3f0ba30f6a94b1e5bd70017167fc0a"
    assert digest({name: name for name in names}) == expected


def test_a_clone_gets_its_skills_back_whatever_their_hash(shelf, published):
    root = project(shelf, {"tidy": entry(computedHash="0")})
    before = (root / "skills-lock.json").read_bytes()
    assert "differs from the source of tidy" in said(install(root, "-t", "claude,codex"))
    assert lock_of(root)["packages"]["acme/skills"]["commit"] == published
    assert os.listdir(root / ".agents/skills") == ["tidy"]
    assert [offered(root, "claude"), offered(root, "codex")] == [1, 1]
    assert (root / "skills-lock.json").read_bytes() == before
    assert said(install(root, "--frozen")) == ""


@pytest.mark.parametrize("targets", ["claude", "copilot", "claude,codex,gemini"])
def test_copies_and_links_are_taken_over_where_they_are(shelf, targets):
    root = project(shelf, {"tidy": entry()}, below(HOME, TIDY))
    link(root, ".claude", ".junie")
    git(root, "add", "-A")
    assert "hash" not in said(install(root, "-t", targets))
    status = git(root, "status", "--short").splitlines()
    assert [line for line in status if line[1] != " "] == ["?? apm.yml", "?? whyload.lock"]
    assert "Up to date" in install(root, "--dry-run").stdout
    install(root, "acme/skills", command="remove")
    assert sorted(os.listdir(root)) == [".git", "apm.yml", "skills-lock.json", "whyload.lock"]
    assert listing(root) == {}


@pytest.mark.parametrize("tool", ["npx skills", "npx skills on Windows", "autoskills"])
def test_an_older_copy_is_renewed_and_backed_up(shelf, tool):
    old = {"SKILL.md": skill("tidy", body="Old steps.\n"), "gone.md": "Gone.\n"}
    lines = "\n".join(f"{name}:{sha256(text.encode()).hexdigest()}" for name, text in old.items())
    bundle = {
        "sourceType": "autoskills-registry",
        "computedHash": sha256(lines.encode()).hexdigest(),
    }
    end = "\r\n" if "Windows" in tool else "\n"
    listed = entry(files={name: text.replace("\n", end) for name, text in old.items()})
    listed |= bundle if tool == "autoskills" else {}
    root = project(shelf, {"tidy": listed}, below(HOME, old))
    install(root, "-t", "codex")
    assert snapshot(root / HOME).keys() == TIDY.keys()
    assert len(list((root / ".whyload/backup").rglob("*.bak"))) == 2


def test_an_edited_copy_stays_until_it_is_forced(shelf):
    edited = {**TIDY, "SKILL.md": skill("tidy", body="My steps.\n"), "mine.md": "Mine.\n"}
    root = project(shelf, {"tidy": entry()}, below(HOME, edited))
    before = snapshot(root / HOME)
    assert "counts as edited by you" in said(install(root, "-t", "claude,codex"))
    assert "edited by hand" in failure(root, "acme/skills", command="remove")
    assert snapshot(root / HOME) == before
    assert "tidy" in listing(root)


def test_bad_entries_are_named_together_and_stop_no_other(shelf):
    shelf.publish("hidden", {"SKILL.md": skill("hidden", body="Do\u202e this.\n")})
    bad = {
        "lost": entry("acme/nowhere"),
        "typo": entry(),
        "hidden": entry("acme/hidden"),
        "npm": entry("@acme/cli", sourceType="node_modules"),
        "hostless": entry(sourceType="gitlab"),
        "odd": 3,
    }
    root = project(shelf, bad)
    message = failure(root, status=2)
    assert [name for name in bad if f"{name}: " not in message] == []
    write(root, {"skills-lock.json": json.dumps({"version": 1, "skills": bad | {"tidy": entry()}})})
    message = said(install(root, "-t", "codex"))
    assert [name for name in bad if f"{name}: " not in message] == []
    assert list(lock_of(root)["packages"]) == [".", "acme/skills"]
    install(root, "--allow", "acme/hidden")
    assert (root / ".agents/skills/hidden").is_dir()


def test_a_listed_name_stays_on_github_whatever_the_default_host(shelf, monkeypatch):
    monkeypatch.setenv("GITHUB_HOST", "git.example.com")
    root = project(shelf, {"tidy": entry()})
    install(root, "-t", "codex")
    (package,) = (one for one in lock_of(root)["packages"].values() if "url" in one)
    assert package["url"] == "https://github.com/acme/skills.git"


def test_one_skill_of_several_leaves_the_list_with_its_removal(shelf):
    root = project(shelf, {"tidy": entry(), "other": entry()})
    install(root, "-t", "codex")
    install(root, "tidy", command="remove")
    assert list(listing(root)) == ["other"]
    assert "Up to date" in install(root).stdout


def test_a_broken_file_stops_no_install(shelf):
    root = shelf.project("acme/skills", files={"skills-lock.json": "{"})
    assert "not taken over from skills-lock.json" in said(install(root))


def test_only_the_skill_comes_of_a_plugin(shelf):
    plugin = {"plugin.json": "{}", "hooks/hooks.json": json.dumps(HOOKS), "agents/a.md": "Agent.\n"}
    shelf.publish("plugin", plugin | below("skills/tidy", TIDY), "v1")
    source = {"sourceType": "git", "sourceUrl": "https://git.example.com/acme/plugin.git"}
    root = project(shelf, {"tidy": entry("acme/plugin", ref="v1", **source)})
    install(root, "-t", "claude")
    assert snapshot(root / ".claude").keys() == below("skills/tidy", TIDY).keys()


def test_an_update_keeps_the_list_true_and_a_later_entry_is_adopted(shelf):
    root = project(shelf, {"tidy": entry(skillPath="deep/down/tidy/SKILL.md")})
    install(root, "-t", "codex")
    # `npx skills update` took a version in between.
    between, new = ({"SKILL.md": skill("tidy", body=f"Version {n}.\n")} for n in (2, 3))
    (root / HOME / "notes/more.md").unlink()
    listed = {"tidy": entry(files=between, skillPath="deep/down/tidy/SKILL.md")}
    write(root, {**below(HOME, between), "skills-lock.json": json.dumps({"skills": listed})})
    shelf.publish("skills", {**below("skills/tidy", new), "skills/b/SKILL.md": skill("b", "B.")})
    install(root, command="update")
    assert listing(root) == {"tidy": entry(files=new, skillPath="skills/tidy/SKILL.md")}
    write(root, {"skills-lock.json": json.dumps({"skills": {**listing(root), "b": entry()}})})
    install(root)
    assert "skills: [tidy, b]" in (root / "apm.yml").read_text()


@pytest.mark.parametrize(("folder", "is_agreed"), [(".claude", True), (".agents", False)])
def test_code_that_an_agent_has_already_needs_no_new_consent(shelf, folder, is_agreed):
    armed = {"SKILL.md": skill("tidy", body="Status: !`git status`\n")}
    shelf.publish("skills", below("skills/tidy", armed))
    root = project(shelf, {"tidy": entry(files=armed)}, below(f"{folder}/skills/tidy", armed))
    assert ("--allow" not in said(install(root, "-t", "claude"))) == is_agreed


def test_an_import_makes_listed_skills_dependencies(shelf):
    own = {".claude/skills/mine/SKILL.md": skill("mine", "Mine."), "CLAUDE.md": "Be brief.\n"}
    web = {".claude/skills/web/SKILL.md": skill("web", "From a site.")}
    skills = {"tidy": entry(), "web": entry("example.com", sourceType="well-known")}
    root = project(shelf, skills, below(".claude/skills/tidy", TIDY) | own | web)
    assert "-> acme/skills, in apm.yml" in install(root, "claude", command="import").stdout
    assert os.listdir(root / ".apm/skills") == ["mine"]
    install(root, "-t", "claude,codex")
    assert ".claude/skills/tidy/SKILL.md" in lock_of(root)["files"]["acme/skills"]
    assert [offered(root, "claude"), offered(root, "codex")] == [1, 1]


def test_a_skill_from_the_projects_own_folder_is_a_local_package(shelf):
    files = below("skills/tidy", TIDY) | below(HOME, TIDY)
    root = project(shelf, {"tidy": entry(".", sourceType="local")}, files)
    install(root, "-t", "codex")
    assert list(lock_of(root)["packages"]) == [".", "./skills/tidy"]


def test_an_update_by_npx_skills_is_named_and_then_pinned(shelf):
    root = project(shelf, {"tidy": entry()}, below(HOME, TIDY))
    install(root, "-t", "codex")
    assert "npx skills" not in said(install(root, "--dry-run"))
    newer = TIDY | {"SKILL.md": skill("tidy", body="Newer.\n")}
    commit = shelf.publish("skills", below("deep/down/tidy", newer))
    text = json.dumps({"version": 1, "skills": {"tidy": entry(files=newer)}})
    write(root, {"skills-lock.json": text, **below(HOME, newer)})
    assert "`whyload update` pins the new version" in said(install(root))
    assert said(install(root, command="update")) == ""
    assert lock_of(root)["packages"]["acme/skills"]["commit"] == commit


def test_a_skill_stays_listed_when_its_folder_moves(shelf):
    plugin = {".claude-plugin/plugin.json": "{}", "commands/go.md": "Go.\n"}
    shelf.publish("skills", plugin | below("skills/tidy", TIDY))
    root = project(shelf, {"tidy": entry(skillPath="skills/tidy/SKILL.md")})
    assert "takes over" in install(root, command="list").stdout
    install(root, "-t", "codex")
    shelf.publish("skills", plugin | below("skills/chores/tidy", TIDY))
    assert "has moved tidy to skills/chores/tidy" in said(install(root, command="update"))
    assert list(listing(root)) == ["tidy"]
    assert offered(root, "codex") == 1


def test_a_copy_keeps_its_tests_and_they_go_with_it(shelf):
    files = TIDY | {"tests/test_it.py": "pass\n"}
    shelf.publish("skills", below("skills/tidy", files))
    root = project(shelf, {"tidy": entry(files=files)}, below(HOME, files))
    install(root, "-t", "codex")
    assert (root / HOME / "tests/test_it.py").exists()
    assert "Up to date" in install(root, "--frozen", "--dry-run").stdout
    install(root, "tidy", command="remove")
    assert not (root / HOME).exists()


def test_a_listed_skill_can_be_removed_before_any_install(shelf):
    root = project(shelf, {"tidy": entry(), "other": entry()}, below(HOME, TIDY))
    install(root, "tidy", "-t", "codex", command="remove")
    assert list(listing(root)) == os.listdir(root / ".agents/skills") == ["other"]


def test_a_merge_conflict_keeps_the_skills_of_both_sides(shelf):
    ours, theirs = (f'"{name}": {json.dumps(entry())}' for name in ("tidy", "other"))
    conflict = f"<<<<<<< HEAD\r\n{ours}\r\n=======\r\n{theirs}\r\n>>>>>>> side\r\n"
    text = f'{{"version": 1, "skills": {{\r\n{conflict}}}}}\r\n'
    install(root := project(shelf, {}, {"skills-lock.json": text.encode()}), "-t", "codex")
    assert sorted(os.listdir(root / ".agents/skills")) == list(listing(root)) == ["other", "tidy"]
