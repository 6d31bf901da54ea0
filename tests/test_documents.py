"""Reference that `advise` sends to a plain document, and moves of several proposals at once."""

import re
import tempfile
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import pytest
from helpers import cli, cli_json, repository, snapshot
from hypothesis import given, settings
from hypothesis import strategies as st

from whyload import Project
from whyload.advice.makeup import Makeup

TOP = "# Shop\n\nA web shop.\n\n## General\n\nBe brief.\n\n"
STEPS = "".join(
    f"{n}. Open the dashboard of region {n}, wait for the queue to drain, then press the button.\n"
    for n in range(1, 16)
)


def table(word, rows=30):
    body = (f"| `{word}_{n}` | the {word} of item {n}, as a whole number |\n" for n in range(rows))
    return f"| name | meaning |\n| --- | --- |\n{''.join(body)}\n"


API = f"## API reference\n\n{table('price')}"


def project(root, text, harnesses=("claude", "codex"), **more):
    files = {"AGENTS.md": text, "whyload.toml": f"harnesses = {list(harnesses)}\n"}
    return repository(root, files | more)


def moves(root):
    return {p["id"]: p for p in cli_json(root, "advise")["proposals"] if p["home"] != "stay"}


def sent(root, harness):
    return "".join(load.text for load in Project(root).trace(harness).first_request)


def paid(root, harness):
    return sum(load.tokens for load in Project(root).trace(harness).first_request)


@pytest.mark.parametrize(
    ("line", "is_rule"),
    [
        ("Never edit these by hand.", True),
        ("- `gen/`: generated, do not\n  edit", True),
        ("Handlers must check the token.", True),
        ("When you add a route, update the table.", True),
        ("```sh\nmake wipe  # never in production\n```", True),
        ("Paths such as `src/` are relative to `apps/desk/`.", True),
        ("Add markers as you write code.", True),
        ("- Solution: never delete the lock.", True),
        ("- Solution: always set both keys.", False),
        ("It never blocks the caller.", False),
        ("- `limit`: must be between 1 and 50", False),
        ("```py\nprompt = 'Never guess'\n```", False),
    ],
)
def test_a_rule_is_told_from_a_description(line, is_rule):
    assert bool(Makeup(f"{line}\n").rules) == is_rule


def test_reference_goes_to_a_document_and_the_saving_is_what_each_agent_then_saves(tmp_path):
    root = project(tmp_path, TOP + API)
    (move,) = moves(root).values()
    before = {harness: paid(root, harness) for harness in ("claude", "codex")}
    assert cli(root, "move", move["id"]).exit_code == 0
    assert (root / "AGENTS.md").read_text() == TOP + (
        "## API reference\n\nRead [docs/agents/api-reference.md](docs/agents/api-reference.md) "
        "when you need details on the API.\n"
    )
    assert (root / move["document"]).read_text() == API[1:-1]
    assert move["savings"] == {name: was - paid(root, name) for name, was in before.items()}
    assert moves(root) == {}


@pytest.mark.parametrize(
    "rule",
    [
        "Never call these from a view.\n",
        "**Layering rules:**\n- Views are thin.\n- Services hold the logic.\n",
        "| name | note |\n| --- | --- |\n| `gen` | do not edit |\n",
    ],
)
def test_a_rule_among_reference_stays_in_every_request(tmp_path, rule):
    root = project(tmp_path, f"{TOP}{API}{rule}")
    assert cli(root, "move", *moves(root)).exit_code == 0
    assert rule.strip() in sent(root, "codex")
    assert "price_3" not in sent(root, "codex")


@pytest.mark.parametrize(
    "section",
    [
        f"{API}It must never be cached.\n",
        f"{API}```sh\nmake wipe  # never in production\n```\n",
        f"## Naming conventions\n\n{table('name')}",
        f"## Commands\n\n```sh\nnpm test\n```\n\n{table('task')}",
        f"{API}これらを変更してはいけません。\n",
        f"## API reference\n\n{table('price', 6)}",
        f"## Orders\n\n{table('order', 60)}An order must have a date.\n",
        f"## Debugging\n\n**IMPORTANT:** always follow these steps:\n\n{STEPS}",
        f"## Project layout\n\n{table('folder').rstrip()}\n| `gen/` | Do not edit it. |\n",
        f"{API}Do not invent a name, and pick one from this table.\n",
    ],
    ids=[
        "leaning rule",
        "rule in code",
        "conventions",
        "tests",
        "not English",
        "small",
        "shred",
        "insists",
        "map with a warning",
        "rule that needs its table",
    ],
)
def test_reference_that_stays(tmp_path, section):
    assert moves(project(tmp_path, TOP + section)) == {}


def test_a_long_list_of_settings_moves_though_its_chapter_stays(tmp_path):
    rules = "### Secrets\n\n" + "Never print a key, as it would end up in the log.\n\n" * 40
    small = f"### Storage options\n\n{table('disk', 4)}"
    chapter = f"## Important configuration\n\n{rules}### Provider settings\n\n{table('llm', 40)}"
    assert list(moves(project(tmp_path, TOP + chapter + small))) == ["provider-settings"]


def test_a_move_by_hand_does_not_hide_a_rule_either(tmp_path):
    root = project(tmp_path, f"{TOP}{API}It must never be cached.\n")
    result = cli(root, "move", "API reference", "--to=document")
    assert (result.exit_code, "AGENTS.md:44 is a rule" in result.stderr) == (1, True)


@pytest.mark.parametrize("title", ["`shop.call_{n}()`", "Widget {n}"])
def test_a_file_of_entries_that_codex_cuts_is_one_proposal(tmp_path, title):
    entries = "".join(f"## {title.format(n=n)}\n\n{table(f'w{n}', 6)}" for n in range(100))
    root = project(tmp_path, f"{TOP}{entries}## Last rules\n\nNever push to main.\n", ["codex"])
    assert "Never push" not in sent(root, "codex")
    assert "all of AGENTS.md reaches codex" in cli(root, "advise").stdout
    (name,) = moves(root)
    assert cli(root, "move", name).exit_code == 0
    assert "Never push" in sent(root, "codex")


@pytest.mark.parametrize("title", ["", "# Prices\n\n"])
def test_a_table_with_no_headings_that_codex_cuts_moves_too(tmp_path, title):
    root = project(tmp_path, f"{title}{table('price', 700)}Never round a price.\n", ["codex"])
    assert cli(root, "move", *moves(root)).exit_code == 0
    assert sent(root, "codex").endswith(".\n\nNever round a price.\n")


def ledger(line, lines=900, chapter=900):
    heading = "\n## Ledger {}\n\n".format
    return "".join(heading(n) * (n % chapter == 0) + line.format(n) for n in range(lines))


FORBIDS = "- Never touch the file number {} of the ledger.\n"


@pytest.mark.parametrize(
    "text",
    [
        ledger(FORBIDS),
        ledger(FORBIDS, chapter=40).replace("\n", "\r\n"),
        ledger("Keep the module number {} of the caf\u00e9 tidy.\n"),
    ],
    ids=["one list", "chapters", "one paragraph"],
)
def test_rules_past_a_cut_go_to_a_document_whose_pointer_arrives(tmp_path, text):
    root = project(tmp_path, TOP + text, ["codex"])
    advice = cli_json(root, "advise")
    spans = [(p["start"], p["end"]) for p in advice["proposals"]]
    assert all(end < start for (_, end), (start, _) in pairwise(spans))
    assert (list(moves(root)), advice["still_cut"]) == (["agents-continued"], {})
    before = sent(root, "codex")
    assert cli(root, "move", "agents-continued").exit_code == 0
    assert re.search(r"\n\r?\nRead .*continued.md\) before starting", sent(root, "codex"))
    assert len(sent(root, "codex")) > 0.9 * len(before)
    both = (root / "AGENTS.md").read_bytes() + (
        root / "docs/agents/agents-continued.md"
    ).read_bytes()
    assert set(text.splitlines()) <= set(both.decode().splitlines())
    assert not moves(root)


def test_the_text_past_a_cut_leaves_a_closing_managed_block_behind(tmp_path):
    block = "<!-- BEGIN:tool -->\nTheirs.\n<!-- END:tool -->\n"
    root = project(tmp_path, f"{TOP}{ledger(FORBIDS)}\n{block}", ["codex"])
    assert cli(root, "move", *moves(root)).exit_code == 0
    assert block.strip() in sent(root, "codex")


def test_rules_past_a_cut_stay_if_another_agent_gets_them(tmp_path):
    root = project(tmp_path, TOP + ledger(FORBIDS), **{"CLAUDE.md": "@AGENTS.md\n"})
    assert cli(root, "advise").stdout.startswith("AGENTS.md is too long for codex.")


def test_ids_may_be_joined_with_commas(tmp_path):
    root = project(tmp_path, f"{TOP}{API}## Troubleshooting\n\n{STEPS}")
    assert cli(root, "move", "api-reference,troubleshooting").exit_code == 0
    assert not re.search("price_1|dashboard", (root / "AGENTS.md").read_text())


def test_documentation_between_tags_is_one_proposal_and_the_tags_stay(tmp_path):
    pages = f"# Quickstart\n\n{STEPS}\n# Orders\n\n{table('order')}# Help\n\nWrite to us.\n"
    root = project(tmp_path, f"{TOP}<shop_docs>\n\n{pages}</shop_docs>\n")
    assert cli(root, "move", *moves(root)).exit_code == 0
    left = (root / "AGENTS.md").read_text().removeprefix(TOP)
    assert re.fullmatch(r"<shop_docs>\n\n# Shop docs\n\nRead .*\n\n</shop_docs>\n", left)


def test_a_copy_for_another_agent_is_the_same_proposal(tmp_path):
    text = f"{TOP}## Order routes\n\n{table('order')}## Order events\n\n{table('event')}"
    root = project(tmp_path, text, **{"CLAUDE.md": text})
    (move,) = moves(root).values()
    assert move["savings"]["claude"] == move["savings"]["codex"] > 800
    assert cli(root, "move", move["id"]).exit_code == 0
    assert (root / "CLAUDE.md").read_text() == (root / "AGENTS.md").read_text()


@pytest.mark.parametrize("is_named", [False, True])
def test_a_duplicate_file_is_one_proposal(tmp_path, is_named):
    rules = "".join(f"## Rule {n}\n\nNever touch part {n} of the ledger.\n\n" for n in range(20))
    copy = ".cursor/rules/copy.mdc"
    files = {copy: f"---\nalwaysApply: true\n---\n{rules}", "README.md": copy * is_named}
    root = project(tmp_path, TOP + rules, ["cursor"], **files)
    (move,) = moves(root).values()
    assert (move["home"], move["path"]) == ("delete", copy)
    assert cli(root, "move", move["id"]).exit_code == 0
    assert sent(root, "cursor").count("part 7 ") == 1
    assert (root / copy).exists() == is_named


def test_a_copy_is_deleted_in_the_same_run_as_its_original_moves(tmp_path):
    text = f"## Order routes\n\n{table('order')}## Order events\n\n{table('event')}"
    copy = {".cursor/rules/copy.mdc": f"---\nalwaysApply: true\n---\n{text}"}
    root = project(tmp_path, TOP + text, ["cursor"], **copy)
    proposed = moves(root)
    assert [move["home"] for move in proposed.values()] == ["document", "delete"]
    assert cli(root, "move", *proposed).exit_code == 0
    assert sent(root, "cursor").count("Read [") == 1


def test_an_imported_page_of_reference_gets_a_link(tmp_path):
    files = {"CLAUDE.md": f"{TOP}@docs/api.md\n", "docs/api.md": API[1:]}
    root = repository(tmp_path, files)
    assert cli(root, "move", *moves(root)).exit_code == 0
    assert "[docs/api.md](docs/api.md)" in sent(root, "claude")
    assert "price_3" not in sent(root, "claude")
    assert (root / "docs/api.md").read_text() == API[1:]


def test_a_document_is_kept_off_a_website_and_is_no_agents_file(tmp_path):
    root = project(tmp_path, f"{TOP}## Gemini\n\n{table('model', 60)}", **{"mkdocs.yml": ""})
    assert moves(root)["gemini"]["document"] == "agent-docs/gemini-notes.md"


def test_several_moves_are_made_together_or_not_at_all(tmp_path):
    root = project(tmp_path, f"{TOP}{API}### Errors\n\nSee the log.\n")
    before = snapshot(root)
    assert cli(root, "move", "api-reference", "no-such-id").exit_code == 2
    assert (
        "two of the moves" in cli(root, "move", "api-reference", "Errors", "--to=document").stderr
    )
    assert cli(root, "move", "api-reference", "general", "--name=x").exit_code == 2
    assert snapshot(root) == before


def broken_links(root):
    for page in root.rglob("*.md"):
        for target in re.findall(r"\]\(([^)]+)\)", page.read_text("utf-8")):
            name, _, anchor = unquote(target).partition("#")
            other = page.parent / name if name else page
            text = other.read_text("utf-8") if other.is_file() else None
            titles = re.findall(r"(?m)^\ufeff?#+ (.*)", text or "")
            anchors = ["", *(title.lower().replace(" ", "-") for title in titles)]
            if text is None or anchor not in anchors:
                yield page.name, target


SECTIONS = {
    "api-reference": f"{API}### Codes\n\nSee [the code](src/a%20b.py) and [general](#general).\n\n",
    "releasing": f"## Releasing\n\n{STEPS}\n### Codes\n\nAs in [the notes](README.md#notes).\n\n",
    "env-vars": f"## Env vars\n\n{table('var')}Never log these.\n\n### Lookup\n\nBy name.\n\n---\n\n",
    "lookup": f"## Data\n\n### Manners\n\nAlways ask.\n\n### Schema\n\n{table('row')}",
    "schema": f"## Store\n\n### Manners\n\nAlways log.\n\n### Schema\n\n{table('key')}",
}


@settings(max_examples=5, deadline=None)
@given(
    names=st.lists(st.sampled_from(sorted(SECTIONS)), min_size=2, max_size=4, unique=True),
    harnesses=st.lists(
        st.sampled_from(["claude", "codex", "copilot", "opencode"]),
        min_size=1,
        max_size=2,
        unique=True,
    ),
    saved=st.sampled_from([("", "\n"), ("\ufeff", "\r\n")]),
    is_one_run=st.booleans(),
)
def test_move_carries_out_all_that_advise_proposes(names, harnesses, saved, is_one_run):
    body = "".join(SECTIONS[name] for name in names)
    anchors = {title.lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", body)}
    links = " ".join(f"[x]({{file}}#{anchor})" for anchor in sorted(anchors))
    text = saved[0] + f"{TOP}See {links.format(file='')}.\n\n{body}".replace("\n", saved[1])
    files = {"README.md": f"# Notes\n{links.format(file='AGENTS.md')}\n", "src/a b.py": ""}
    with tempfile.TemporaryDirectory() as folder:
        root = project(Path(folder), text, harnesses, **files)
        proposed = list(moves(root))
        assert proposed
        for some in [proposed] if is_one_run else [[name] for name in proposed]:
            result = cli(root, "move", *some)
            assert result.exit_code == 0, result.output
        assert list(broken_links(root)) == []
        everything = "".join(page.read_text("utf-8") for page in root.rglob("*.md"))
        assert all(
            line in everything for line in body.splitlines() if "](" not in line and "#" not in line
        )
        rules = re.findall(r"(?:Never|Always).*", body)
        assert all(rule in sent(root, harness) for rule in rules for harness in harnesses)
        assert moves(root) == {}
