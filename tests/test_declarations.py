"""What holds of every harness's declaration."""

import re
from pathlib import Path

import pytest
from msgspec import json
from msgspec.structs import replace

from whyload import harnesses
from whyload.harnesses import module_of, outlines, runs_of
from whyload.mechanisms.chain import Chain
from whyload.mechanisms.locations import LAUNCH_FOLDER
from whyload.model import Basis, Platform
from whyload.spec.facts import Facts
from whyload.spec.harness import Harness
from whyload.spec.outline import Outline
from whyload.spec.running import Runs, may_be_marked
from whyload.spec.versions import by_platform, by_version

FOLDER = Path(harnesses.__file__).parent
IDS = harnesses.built_in_ids()


@pytest.mark.parametrize("harness_id", IDS)
def test_a_harness_knows_no_other_but_its_parent(harness_id):
    code = "".join(path.read_text() for path in (FOLDER / harness_id).rglob("*.py"))
    named = set(re.findall(r"whyload\.harnesses(?:\.| import )(\w+)", code)) & set(IDS)
    assert named <= {harness_id, harnesses.built_in(harness_id).parent}


def declared(**chain):
    facts = Facts("2.0")
    fact = facts.observed("instruction files", "It reads them.", "default-files")
    instructions = Chain(fact=fact, folders=LAUNCH_FOLDER, **chain)
    return Harness(id="a", name="A", basis=Basis.OBSERVED, facts=facts, instructions=instructions)


@pytest.mark.parametrize(
    ("version", "name"),
    [("1.2", "OLD.md"), ("1.9", "MID.md"), ("1.10.3", "NEW.md"), (None, "NEW.md")],
)
def test_a_value_follows_the_version(version, name):
    harness = declared(names=by_version(("OLD.md",), {"1.9": ("MID.md",), "1.10": ("NEW.md",)}))
    assert [place.pattern for place in harness.at(version).places] == [name]


def test_a_value_follows_the_platform():
    harness = declared(names=(by_platform(linux="L.md", macos="M.md", windows="W.md"),))
    assert harness.at(platform=Platform.WINDOWS).instructions.names == ("W.md",)


def test_a_fork_keeps_the_version_that_it_left_and_none_of_the_evidence():
    parent = declared(names=by_version(("{name}.md",), {"2.0": ("NEW.md",)}))
    parent = replace(parent, names={"name": "PARENT"})
    fork = parent.derive("1.0", id="b", facts=Facts("0.1"), names={"name": "FORK"}).at()
    assert (fork.parent, fork.instructions.names) == ("a", ("FORK.md",))
    assert fork.instructions.fact.basis is Basis.INHERITED


def test_outlines_survive_the_json_in_which_a_wheel_holds_them():
    assert json.decode(json.encode(outlines()), type=list[Outline]) == outlines()


def test_an_id_may_hold_a_hyphen_or_be_a_keyword():
    assert [module_of(name).rpartition(".")[2] for name in ("a-b", "continue")] == [
        "a_b",
        "continue_",
    ]


@pytest.mark.parametrize("harness_id", IDS)
def test_what_a_harness_runs_passes_the_quick_tests_of_an_install(harness_id):
    """An install asks no harness about a page or a file that fails these."""
    runs = runs_of(harness_id)
    assert set(runs.keys) <= set(Runs().keys)
    assert all(glob.startswith(".") for glob in runs.scripts)
    assert not any(name.endswith(".md") for name in (*runs.manifests, *runs.server_files))
    page = 'prompt = "Run `date`, {date}, $(date) and @date."\n# ```sh date``` #date\n'
    assert not may_be_marked(page)
    assert not any(commands(page) for commands in runs.shell.values())
