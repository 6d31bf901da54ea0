"""The addresses that READMEs print, and the hosts that they lead to."""

import pytest
import yaml
from helpers import cli, git, repository, skill, write
from shelf import KIT, failure, install, lock_of, manifest, rule, skills_in

from whyload.packages.addresses import Address, parse_address, split_page
from whyload.packages.sources import Hosts, git_source
from whyload.packages.store import Refs

REPOSITORY = "https://github.com/a/b.git"
SKILLS = {f"skills/{name}/SKILL.md": skill(name) for name in ("tidy", "other")}


def entries(root):
    return yaml.safe_load((root / "apm.yml").read_text())["dependencies"]["apm"]


@pytest.mark.parametrize(
    ("typed", "fields"),
    [
        ("github:a/b#v1", {"source": "github.com/a/b#v1"}),
        ("github:a/b@x", {"source": "github.com/a/b", "name": "x"}),
        ("a/b@My Skill", {"source": "a/b", "name": "My Skill"}),
        ("a/b@x#v1", {"source": "a/b#v1", "name": "x"}),
        ("a/b#kit@1.0.0", {"source": "a/b#kit@1.0.0"}),
        ("a/b/packages/@scope", {"source": "a/b/packages/@scope"}),
        ("a/b/kit@2", {"source": "a/b/kit@2"}),
        ("github.com/a/b/kit@2", {"source": "github.com/a/b/kit@2"}),
        ("./kit@2", {"source": "./kit@2"}),
        ("git@github.com:a/b.git", {"source": "git@github.com:a/b.git"}),
        ("git@github.com:a/b.git@x", {"source": "git@github.com:a/b.git", "name": "x"}),
        ("git@work:b", {"source": "git@work:b"}),
        ("https://me@h.example/a/b", {"source": "https://me@h.example/a/b"}),
        ("p@a/b#v1", {"source": "a/b#v1", "plugin": "p"}),
        ("p@github:a/b", {"source": "github.com/a/b", "plugin": "p"}),
        ("p@git@h.example:a/b", {"source": "git@h.example:a/b", "plugin": "p"}),
        ("p@https://github.com/a/b.git", {"source": REPOSITORY, "plugin": "p"}),
        ("p@./market", {"source": "./market", "plugin": "p"}),
        ("p@m#v1", {"source": "#v1", "plugin": "p", "marketplace": "m"}),
        ("https://www.github.com/a/b/?tab=readme#install", {"source": "https://github.com/a/b"}),
        ("github.com/a/b/tree/main/my%20kit", {"source": REPOSITORY, "page": "main/my kit"}),
        ("https://github.com/a/b/blob/v1/x/SKILL.md?plain=1#L3", {"source": REPOSITORY, "page": "v1/x/SKILL.md"}),
        ("https://raw.githubusercontent.com/a/b/main/SKILL.md", {"source": REPOSITORY, "page": "main/SKILL.md"}),
        ("https://gl.example/a/b/tree/-/tree/x/y?ref_type=heads", {"source": "https://gl.example/a/b/tree.git", "page": "x/y"}),
        ("https://gl.example/a/b/tree/c.git#v1", {"source": "https://gl.example/a/b/tree/c.git#v1"}),
        ("https://github.com/a/b/skills/x#v1", {"source": "github.com/a/b/skills/x#v1"}),
        ("https://skills.sh/a/b/x", {"source": "github.com/a/b", "name": "x"}),
    ],
)  # fmt: skip
def test_an_address_is_a_source_and_a_selection(typed, fields):
    assert parse_address(typed) == Address(**fields)


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("main", ("main", "")),
        ("fix/a/b/skills/x/SKILL.md", ("fix/a/b", "skills/x")),
        ("refs/heads/main/p/.claude-plugin/plugin.json", ("main", "p")),
        ("4edb64f/x.prompt.md", ("4edb64f", "x.prompt.md")),
        ("HEAD/SKILL.md", ("", "")),
    ],
)
def test_the_remotes_refs_tell_a_branch_from_a_path(page, expected):
    assert split_page(page, Refs("1", {"main": "1", "fix/a/b": "2"}, {"fix": "3"}), "") == expected


@pytest.mark.parametrize(
    ("written", "url", "path"),
    [
        ("acme.ghe.com/o/r/skills/x", "acme.ghe.com/o/r.git", "skills/x"),
        ("gitlab.com/g/sub/r/x.prompt.md", "gitlab.com/g/sub/r.git", "x.prompt.md"),
        ("gitlab.com/g/r/prompts/x.prompt.md", "gitlab.com/g/r.git", "prompts/x.prompt.md"),
        ("gitlab.com/g/sub/r.git/skills/x", "gitlab.com/g/sub/r.git", "skills/x"),
        ("org.visualstudio.com/p/r/x", "org.visualstudio.com/p/_git/r", "x"),
        ("dev.azure.com/o/My Project/r", "dev.azure.com/o/My%20Project/_git/r", ""),
        ("git.sr.ht/~me/r", "git.sr.ht/~me/r.git", ""),
    ],
)
def test_each_host_has_its_own_way_to_part_repository_and_folder(written, url, path):
    source = git_source(written)
    assert (source.url, source.path) == (f"https://{url}", path)
    assert git_source(source.spelling) == source


def test_a_locked_repository_settles_where_its_name_ends():
    hosts = Hosts(locked=frozenset({"gitlab.com/g/r"}))
    assert git_source("gitlab.com/g/r/x/y.prompt.md", hosts=hosts).path == "x/y.prompt.md"


def test_a_browsers_address_installs_its_folder_from_its_branch(shelf):
    shelf.publish("skills", rule("old"))
    git(shelf.repository("skills"), "checkout", "-qb", "feat/new/skills")
    shelf.publish("skills", SKILLS)
    root, page = shelf.project(), "https://github.com/acme/skills/tree/feat/new/skills"
    install(root, f"{page}/skills/tidy", command="add")
    assert skills_in(root) == ["tidy"]
    url = "https://github.com/acme/skills.git"
    assert entries(root) == [{"git": url, "path": "skills/tidy", "ref": "feat/new/skills"}]
    assert "no branch or tag" in failure(root, "https://github.com/acme/skills/tree/x/y", status=2)
    install(root, f"{page}/skills/tidy", command="remove")
    assert skills_in(root) == []


def test_the_word_after_an_at_sign_is_a_skill_and_else_a_ref(shelf):
    shelf.publish("skills", SKILLS, "tidy", "v1.0.0", "kit@2")
    for number, (typed, entry) in enumerate(
        {
            "acme/skills@tidy": {"git": "acme/skills", "skills": ["tidy"]},
            "acme/skills@v1.0.0": "acme/skills#v1.0.0",
            "acme/skills#kit@2": "acme/skills#kit@2",
            "acme/skills#v1.0.0@other": {
                "git": "acme/skills",
                "ref": "v1.0.0",
                "skills": ["other"],
            },
        }.items()
    ):
        install(root := shelf.project(name=f"p{number}"), typed)
        assert entries(root) == [entry]
    assert "it has tidy" in failure(root, "acme/skills@tidi", status=2)


def test_a_skill_after_an_at_sign_comes_without_the_rest_of_its_package(shelf):
    shelf.publish("kit", KIT)
    install(root := shelf.project(), "acme/kit@tidy")
    assert skills_in(root) == ["tidy"]
    assert not (root / ".claude/agents").exists()
    install(root, "acme/kit@tidy", command="remove")
    assert skills_in(root) == []


def test_the_flags_of_npx_skills_work_and_an_agent_joins_the_targets(shelf):
    shelf.publish("skills", SKILLS | {"skills/third/SKILL.md": skill("third")})
    root = repository(shelf.folder / "project", {})
    install(
        root, "--skill", "tidy", "third", "acme/skills", "-a", "claude-code", "-y", command="add"
    )
    assert skills_in(root) == ["third", "tidy"]
    install(root, "acme/skills", "-s", "*", "--agent", "gemini-cli", "goose", command="add")
    assert skills_in(root) == ["other", "third", "tidy"]
    assert lock_of(root)["targets"] == ["claude", "gemini"]
    assert "did you mean claude?" in failure(root, "acme/skills", "-a", "claud", status=2)


def test_every_bad_entry_is_reported_in_one_run(shelf):
    shelf.publish("skills", SKILLS)
    message = failure(shelf.project(), "acme/gone", "acme/skills@no", "acme/skills/x", status=2)
    assert all(words in message for words in ("acme/gone", "no skill no", "folder: x"))
    root = shelf.project("acme/gone", "acme/skills", "acme/skills/x#v9", "./none", name="two")
    message = failure(root, status=2)
    assert all(words in message for words in ("acme/gone", "branch v9", "./none"))
    root = shelf.project("{git: a/b, reff: c}", "{git: a/b, pth: c}", name="three")
    message = failure(root, status=2)
    assert all(words in message for words in ("apm.yml:6", "apm.yml:7"))


@pytest.mark.parametrize("misspelt", [(), ("not a thing",), ("{git: a/b, reff: c}",)])
def test_bad_entries_of_different_kinds_are_reported_together(shelf, misspelt):
    shelf.publish("skills", SKILLS)
    root = shelf.project("acme/gone", "{git: acme/skills, skills: [nope]}", "./none", *misspelt)
    message = failure(root, status=2)
    expected = ["cannot reach", "no skill nope", "no such file", *("apm.yml:9" for _ in misspelt)]
    assert [message.count(words) for words in expected] == [1] * len(expected)


@pytest.fixture
def enterprise(shelf):
    """git.example.com has the shelf's repositories, and github.com has others of their names."""
    shelf.publish("base", rule("base"))
    shelf.publish("kit", {"apm.yml": manifest("acme/base"), **SKILLS})
    repository(shelf.folder / "public/acme/kit.git", {"SKILL.md": skill("public")}, commit=True)
    config = shelf.folder / "gitconfig"
    public = f'[url "{(shelf.folder / "public").as_uri()}/"]\n  insteadOf = https://github.com/\n'
    write(shelf.folder, {"gitconfig": public + config.read_text()})
    return shelf


def test_github_host_is_the_default_and_the_lock_keeps_it(enterprise, monkeypatch):
    monkeypatch.setenv("GITHUB_HOST", "git.example.com")
    install(root := enterprise.project("acme/kit"))
    pinned = lock_of(root)
    assert set(pinned["packages"]) == {".", "git.example.com/acme/kit", "git.example.com/acme/base"}
    monkeypatch.delenv("GITHUB_HOST")
    monkeypatch.setenv("WHYLOAD_CACHE_DIR", str(enterprise.folder / "colleague"))
    install(root, "--frozen")
    install(root, command="update")
    assert lock_of(root) == pinned
    text = (root / "whyload.lock").read_text()
    sides = f"<<<<<<< ours\n{text}=======\n{text}>>>>>>> theirs\n"
    write(root, {"whyload.lock": sides})
    install(root)
    assert lock_of(root) == pinned
    assert "not installed" not in cli(root, "check").output
    install(root, "github:acme/kit")
    assert skills_in(root) == ["other", "public", "tidy"]


def test_a_name_typed_under_github_host_is_stored_with_its_host(enterprise, monkeypatch):
    monkeypatch.setenv("GITHUB_HOST", "https://Git.example.com/")
    install(root := enterprise.project(), "acme/kit/skills/tidy")
    assert entries(root) == [{"git": "https://git.example.com/acme/kit.git", "path": "skills/tidy"}]
    monkeypatch.setenv("GITHUB_HOST", "no host")
    assert "GITHUB_HOST is no host name" in failure(root, "acme/base", status=2)


def test_a_package_that_is_locked_on_the_public_host_stays_there(enterprise, monkeypatch):
    install(root := enterprise.project("acme/kit"))
    monkeypatch.setenv("GITHUB_HOST", "git.example.com")
    assert "stays on github.com" in install(root, "--frozen", "--dry-run").stderr
    assert skills_in(root) == ["public"]


def test_npx_skills_can_copy_list_by_agent_and_remove_by_flag(shelf):
    shelf.publish("skills", SKILLS)
    root = shelf.project(targets=("claude", "codex"))
    install(root, "acme/skills@tidy", "--skill", "other", "--copy")
    assert skills_in(root) == ["other", "tidy"]
    assert not (root / ".claude/skills/tidy").is_symlink()
    assert "tidy" in install(root, "-a", "claude-code", command="ls").stdout
    assert "tidy" not in install(root, "-a", "kiro-cli", command="ls").stdout
    install(root, "--skill", "tidy", command="remove")
    assert skills_in(root) == ["other"]


def test_a_file_in_agents_or_commands_installs_from_its_page(shelf):
    page = "---\ndescription: Reviews.\n---\nReview.\n"
    shelf.publish("kit", {"agents/web/critic.md": page, "commands/go.md": page})
    blob = "https://github.com/acme/kit/blob/HEAD"
    install(root := shelf.project(), f"{blob}/agents/web/critic.md", f"{blob}/commands/go.md")
    assert (root / ".claude/agents/critic.md").is_file()
    assert (root / ".claude/commands/go.md").is_file()
