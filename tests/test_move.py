import tempfile
from pathlib import Path

import pytest
from helpers import cli, cli_json, repository, snapshot, steps
from hypothesis import given, settings
from hypothesis import strategies as st

from whyload import Project

OBSERVED = ["claude", "codex", "copilot", "gemini", "opencode"]
TEXT = "# Shop\nBe brief.\n\n## Types\nAnnotate each function.\n\n## Release\nTag the commit.\n\n## End\nStay kind.\n"


def shop(root, harnesses=OBSERVED, text=TEXT, **more):
    files = {
        "AGENTS.md": text,
        ".gemini/settings.json": '{\n  // ours\n  "context": {"fileName": "AGENTS.md"}\n}\n',
        "whyload.toml": f"harnesses = {harnesses}\n",
        "src/a.py": "",
        "b.txt": "",
    }
    return repository(root, files | more)


def arrivals(root, harness, sentence, *scenario):
    loads = Project(root).trace(harness, steps(*scenario)).loads
    return [load.step for load in loads if sentence in load.text]


def test_a_rule_is_scoped_where_it_can_be_and_kept_where_it_cannot(tmp_path):
    root = shop(tmp_path)
    result = cli_json(root, "move", "Types", "--glob=*.py")
    got = {h: arrivals(root, h, "Annotate each", "read:b.txt", "read:src/a.py") for h in OBSERVED}
    assert got == {"claude": [2], "copilot": [2], "codex": [0], "gemini": [0], "opencode": [0]}
    assert {loss["harness"] for loss in result["losses"] if loss["tokens"]} == {
        "codex",
        "gemini",
        "opencode",
    }
    assert "// ours" in (root / ".gemini/settings.json").read_text()


def test_a_folder_rule_is_scoped_in_every_harness_that_loads_on_a_read(tmp_path):
    harnesses = ["claude", "copilot", "gemini", "opencode"]
    root = shop(tmp_path, harnesses)
    assert cli_json(root, "move", "AGENTS.md:5", "--glob=src/**")["losses"] == []
    assert all(
        arrivals(root, h, "Annotate each", "read:b.txt", "read:src/a.py") == [2] for h in harnesses
    )


def test_a_skill_leaves_a_pointer_and_loads_on_use(tmp_path):
    root = shop(tmp_path)
    cli(root, "move", "AGENTS.md#Release", "--to=skill", "--description=Use when: releasing")
    pointed = TEXT.replace("Tag the commit.", "Use the `release` skill.")
    assert (root / "AGENTS.md").read_text() == pointed
    assert all(arrivals(root, h, "Tag the commit", "skill:release") == [1] for h in OBSERVED)


def test_a_dry_run_shows_both_sides_and_writes_nothing(tmp_path):
    root = shop(tmp_path)
    before = snapshot(root)
    output = cli(root, "move", "Release", "--to=prompt", "--dry-run").stdout
    assert "-Tag the commit." in output
    assert "starts loading: invoked" in output
    assert snapshot(root) == before


def test_a_copy_in_another_vendors_file_moves_too(tmp_path):
    root = shop(tmp_path, ["claude", "codex"], **{"CLAUDE.md": TEXT})
    cli(root, "move", "Release", "--to=skill")
    assert not arrivals(root, "claude", "Tag the commit") + arrivals(
        root, "codex", "Tag the commit"
    )


@pytest.mark.parametrize(
    ("arguments", "files", "reason"),
    [
        (
            ["Release", "--to=skill"],
            {"AGENTS.md": TEXT.replace("Tag the", "Never tag a red")},
            "forbids",
        ),
        (["Types", "--glob=*.rs"], {}, "no file matches"),
        (["Types", "--glob=*.py"], {".claude/rules/types.md": "Mine.\n"}, "exists already"),
        (["Types", "--glob=*.py"], {".gitignore": ".claude\n"}, "git ignores"),
        (["Types", "--glob=*.py", "--harness=codex"], {}, "all the same"),
        (
            ["Release", "--to=skill"],
            {"whyload.toml": '[harness.acme]\nfiles = ["AGENTS.md"]\n'},
            "acme would lose",
        ),
        (
            ["Release", "--to=skill"],
            {"AGENTS.md": TEXT.replace("Tag the commit.", "@x.md"), "x.md": "More.\n"},
            "would lose",
        ),
    ],
)
def test_a_move_that_would_lose_something_is_refused(tmp_path, arguments, files, reason):
    root = shop(tmp_path, **files)
    before = snapshot(root)
    result = cli(root, "move", *arguments)
    assert result.exit_code == 1
    assert reason in result.stderr
    assert snapshot(root) == before


LINES = st.lists(
    st.sampled_from(
        ["Café au lait.", "- an item", 'Say "hi": \\ ok', "'''", "```\n# code\n```", "### Sub"]
    ),
    max_size=4,
)


@settings(max_examples=25)
@given(
    lines=LINES,
    harnesses=st.lists(st.sampled_from([*OBSERVED, "cursor", "vscode"]), min_size=1, unique=True),
    home=st.sampled_from(
        ["--glob=*.py", "--glob=src/**", "--to=skill", "--to=prompt", "--to=agent"]
    ),
    saved=st.sampled_from([("", "\n"), ("\ufeff", "\r\n")]),
)
def test_move_loses_no_text_and_a_second_run_changes_nothing(lines, harnesses, home, saved):
    section = "\n".join(["## Topic", "The marked sentence.", *lines])
    text = saved[0] + f"# Top\nBefore.\n\n{section}\n\n## Last\nAfter.".replace("\n", saved[1])
    with tempfile.TemporaryDirectory() as folder:
        root = shop(Path(folder), harnesses, text)
        result = cli(root, "move", "Topic", home)
        assert result.exit_code == 0 or (result.exit_code == 1 and "--glob" in home), result.output
        for harness in harnesses:
            decisions = Project(root).trace(harness, survey=True).decisions
            reachable = "\n".join(d.text for d in decisions if d.tier).replace("\r\n", "\n")
            assert all(part in reachable for part in (section, "Before.", "After."))
        moved = snapshot(root)
        cli(root, "move", "Topic", home)
        assert snapshot(root) == moved


def test_text_that_a_harness_escapes_is_not_taken_for_lost(tmp_path):
    text = TEXT.replace("Annotate each function.", 'Annotate "each" <T> &amp; it\'s done.')
    root = shop(tmp_path, text=text)
    assert cli(root, "move", "Types", "--glob=src/**").exit_code == 0
    assert arrivals(root, "copilot", "Annotate", "read:b.txt", "read:src/a.py") == [2]


@pytest.mark.parametrize("line", ["Type !`make release` there.", "Pass $ARGUMENTS on."])
def test_text_that_a_skill_would_run_or_fill_in_stays(tmp_path, line):
    root = shop(tmp_path, text=TEXT.replace("Tag the commit.", line))
    before, result = snapshot(root), cli(root, "move", "Release", "--to=skill")
    assert "plain text now" in result.stderr
    assert (result.exit_code, snapshot(root)) == (1, before)


def test_relative_links_follow_the_text_into_each_copy(tmp_path):
    text = TEXT.replace("Tag the commit.", "Tag [it](b.txt) as [told](https://example.com/a).")
    assert cli(shop(tmp_path, text=text), "move", "Release", "--to=skill").exit_code == 0
    copies = [path.read_text() for path in tmp_path.glob(".*/skills/release/SKILL.md")]
    assert {copy.splitlines()[-1] for copy in copies} == {
        "Tag [it](../../../b.txt) as [told](https://example.com/a)."
    }


def test_a_refusal_names_its_real_cause(tmp_path):
    text = TEXT.replace("Annotate each function.", "See @more.md now.")
    root = shop(tmp_path, ["claude"], text, **{"more.md": "Be strict.\n"})
    assert "no file matches" in cli(root, "move", "End", "--glob=../x/**").stderr
    assert "take the import out" in cli(root, "move", "Types", "--glob=*.py").stderr
    assert "did you mean ?" not in cli(root, "move", "", "--to=skill").stderr


RELEASING = "## Releasing\n" + "".join(
    f"{n}. Carry out this long and careful stage of the release, then wait for it.\n"
    for n in range(1, 14)
)


@pytest.mark.parametrize(
    ("files", "hint"),
    [
        ({"apm.yml": "name: shop\n"}, "its source in .apm/"),
        ({"apm.yml": "name: shop\ndependencies:\n  apm: [./kit]\n"}, "[[override]]"),
    ],
)
def test_an_installed_file_is_neither_advised_on_nor_moved(tmp_path, files, hint):
    folder = "kit/" if "kit" in files["apm.yml"] else ""
    source = {f"{folder}.apm/instructions/ship.instructions.md": f"Be brief.\n\n{RELEASING}"}
    root = repository(tmp_path, files | source)
    assert cli(root, "install", "--target=claude").exit_code == 0
    assert not cli_json(root, "advise")["proposals"]
    result = cli(root, "move", ".claude/rules/ship.md#Releasing", "--to=skill")
    assert (result.exit_code, hint in result.stderr) == (1, True)
    (root / "whyload.lock").unlink()
    assert "skill" in {proposal["home"] for proposal in cli_json(root, "advise")["proposals"]}


@pytest.mark.parametrize("marker", ["tool:{}", "{}:tool-rules", "{} OUR TOOL", "tool settings {}"])
def test_a_managed_block_stays_where_it_is(tmp_path, marker):
    opener, closer = (f"<!-- {marker.format(side)} -->\n" for side in ("BEGIN", "END"))
    block = f"{opener}## Theirs\nUse tabs.\n{closer}"
    root = shop(tmp_path, ["claude"], f"{TEXT}\n{block}")
    assert "managed block" in cli(root, "move", "AGENTS.md#Theirs", "--to=skill").stderr
    assert cli(root, "move", "AGENTS.md#End", "--to=skill").exit_code == 0
    assert (root / "AGENTS.md").read_text().endswith(block)


def test_a_section_that_differs_by_a_sign_is_no_copy(tmp_path):
    files = {
        "CLAUDE.md": "# P\n## T\nRetry if x > 3.\n",
        "AGENTS.md": "# Q\n## T\nRetry if x < 3.\n",
    }
    root = repository(tmp_path, files)
    assert cli(root, "move", "CLAUDE.md#T", "--to=skill").exit_code == 0
    assert (root / "AGENTS.md").read_text() == files["AGENTS.md"]


def test_moved_text_outlasts_the_package_whose_setting_it_shares(tmp_path):
    package = {"pk/.apm/instructions/a.instructions.md": '---\napplyTo: "*.txt"\n---\nTheirs.\n'}
    root = shop(tmp_path, ["claude", "opencode"], **package)
    install = ("install", "./pk", "--target=claude,opencode")
    for command in (
        install,
        ("move", "Types", "--glob=*.py"),
        ("install", "--frozen"),
        ("remove", "pk"),
    ):
        assert cli(root, *command).exit_code == 0
    assert arrivals(root, "opencode", "Annotate each") == [0]


PLAIN = "# P\nHello.\n\n## T\nSmall tests.\n"
EXPECT = '[[expect]]\ntext = "Small tests."\nreaches = ["claude"]\n'


@pytest.mark.parametrize(
    ("files", "arguments", "status", "message"),
    [
        ({"CLAUDE.md": PLAIN + "It costs $5.\n"}, "T --to=prompt", 1, "would run or replace $5"),
        ({"CLAUDE.md": PLAIN + "See @{a.py}.\n"}, "T --to=prompt", 1, "replace @{a.py}"),
        (
            {"CLAUDE.local.md": PLAIN, ".gitignore": "*.local.md\n"},
            "CLAUDE.local.md#T --to=skill",
            1,
            "is personal",
        ),
        (
            {"pkg/CLAUDE.md": PLAIN, "pkg/tests/a.py": "", "tests/b.py": ""},
            "pkg/CLAUDE.md#T --glob=tests/**",
            1,
            "as in pkg/tests/**",
        ),
        ({"CLAUDE.md": f"See [it][g].\n{PLAIN}\n[g]: a.md\n"}, "T --to=skill", 1, "part [g] from"),
        (
            {"CLAUDE.md": PLAIN, "whyload.toml": EXPECT},
            "T --to=skill",
            1,
            "whyload.toml:1 would fail",
        ),
        ({"CLAUDE.md": PLAIN, ".agents/skills/t/SKILL.md": "Mine."}, "T --to=skill", 1, "exists"),
        ({"CLAUDE.md": PLAIN, "app/[id]/a": ""}, "T --glob=app/[id]/**", 1, "character class"),
        ({"CLAUDE.md": PLAIN}, "CLAUDE.md --to=skill", 2, "is a whole file"),
        ({"CLAUDE.md": PLAIN}, "CLAUDE.md:99 --to=skill", 2, "has a line 99"),
        ({"CLAUDE.md": PLAIN}, "GONE.md#T --to=skill", 2, "there is no file GONE.md"),
    ],
)
def test_a_move_that_would_change_the_meaning_says_why(tmp_path, files, arguments, status, message):
    root = repository(tmp_path, files)
    before, result = snapshot(root), cli(root, "move", *arguments.split())
    assert (result.exit_code, snapshot(root)) == (status, before)
    assert message in result.stderr
