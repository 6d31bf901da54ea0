import re

import pytest
from helpers import cli, cli_json, repository
from hypothesis import given
from hypothesis import strategies as st

from whyload import Link
from whyload.advice.homes import Home
from whyload.advice.prose import is_prohibition, slug
from whyload.advice.sections import lines_of, sections
from whyload.advice.tasks import describe

CODE = {
    **{f"src/core/part{n}.py": "" for n in range(12)},
    **dict.fromkeys(["src/api/routes.py", "web/app.ts", "db/one.sql", "tests/test_core.py"], ""),
}
STYLE = "".join(
    f"- Keep each {thing} short, and give it a name that tells a reader what it is there for.\n"
    for thing in ("query", "handler", "alias", "helper", "table", "constant")
)
STEPS = "".join(
    f"{n}. Open the dashboard of region {n}, wait for the queue to drain, then press the button.\n"
    for n in range(1, 10)
)
RELEASE = f"## Cutting a release\n\n{STEPS}\n"


def agents(*parts):
    return "# Shop\n\nA web shop.\n\n## General\n\nBe brief.\n\n" + "".join(parts)


def advice(root, files, *arguments, harnesses=("cursor",)):
    repository(root, CODE | ({"AGENTS.md": files} if isinstance(files, str) else files))
    return cli_json(root, "advise", *arguments, *(f"--harness={h}" for h in harnesses))


def moves(root, files, *arguments, harnesses=("copilot",)):
    proposals = advice(root, files, *arguments, harnesses=harnesses)["proposals"]
    return {p["id"]: p for p in proposals if p["home"] != "stay"}


def test_sections_nest_and_pass_over_what_only_looks_like_a_heading():
    text = (
        "\ufeff---\r\na: b\r\n---\r\nlead\r\n# A\r\nx\ry\x0c\n```\n# no\n```\n"
        "<!--\n\n# no\n-->\n> # no\n\nB\n--\nz\n# C #"
    )
    found = [(s.title, s.level, s.start, s.end) for s in sections("f", text)]
    assert found == [("", 0, 4, 4), ("A", 1, 5, 18), ("B", 2, 16, 18), ("C", 1, 19, 19)]


@given(st.lists(st.sampled_from(["# a", "## b", "c", "```", "---", "\n", "\r\n", "\r", "<!--"])))
def test_a_section_is_exactly_its_lines(parts):
    text = "".join(parts)
    for section in sections("f", text):
        assert section.text == "".join(lines_of(text)[section.start - 1 : section.end]) != ""


@pytest.mark.parametrize(
    "text",
    [
        "**Never** push tags.",
        "Tag it, but do\nnot push.",
        "Don\u2019t push.",
        "Rules:\n- No force pushes",
        "Use pnpm, not npm.",
        "```sh\n# do NOT run this twice\nmake tag\n```",
        "If it fails do not retry.",
    ],
)
def test_prohibitions(text):
    assert is_prohibition(text)


@pytest.mark.parametrize(
    "text",
    ["Mark tests that are slow and don't matter.", "If you don't have it, ask.", "Retry whenever."],
)
def test_descriptions_forbid_nothing(text):
    assert not is_prohibition(text)


def test_a_sample_page_with_a_fence_of_its_own_has_no_sections():
    text = "# A\n\n```mdx\n## Step\n\n```ts\nrun()\n```\n\n## Examples\n```\n\n## B\n\nText.\n"
    assert [one.title for one in sections("a.md", text)] == ["A", "B"]


def test_slugs():
    titles = ["3. Café `C#` notes", "\U0001f680 What's new?", "日本語", "word " * 20]
    assert list(map(slug, titles)) == [
        *("cafe-csharp-notes", "whats-new", "section", "-".join(["word"] * 8))
    ]


def test_a_skills_description_says_when():
    by_title, by_opening = sections("f", "# How to Rotate Keys\nx\n# Keys\nWhen a key leaks, go.\n")
    assert describe(by_title, Home.SKILL) == "Use when you need to rotate keys."
    assert describe(by_opening, Home.SKILL) == "Use when a key leaks."


@pytest.mark.parametrize(
    ("section", "globs"),
    [
        (f"## Handlers\nWhen editing files in `src/api/`:\n{STYLE}", ["src/api/**"]),
        (f"## 4. SQL conventions\n{STYLE}", ["**/*.sql"]),
        (f"## The `web/` folder\n{STYLE}", ["web/**"]),
        (f"## Web conventions\n{STYLE}- Follow `web/app.ts`.\n", ["web/**"]),
        (f"## Test style\n{STYLE}", ["tests/**"]),
        ("## Data\n" + "When you edit a `*.sql` file, keep it tidy.\n\n" * 8, ["**/*.sql"]),
    ],
)
def test_text_for_some_files_becomes_a_rule(tmp_path, section, globs):
    (move,) = moves(tmp_path, agents(section)).values()
    assert (move["home"], move["globs"], move["harnesses"]) == ("rule", globs, ["copilot"])
    assert 0 < move["saved"] < move["tokens"]


@pytest.mark.parametrize(
    "section",
    [
        "## Where things are\n" + "- `src/api/`: the handlers, which you should keep thin\n" * 9,
        f"## Handlers\nWhen editing files in `src/gone/`:\n{STYLE}",
        f"## Places\nIn `src/api/`:\n{STYLE}\nIn `web/`:\n{STYLE}",
        f"## Python style\n{STYLE}",
        f"## Rust style\n{STYLE}",
        f"## Testing\n- Write tests first.\n{STYLE}",
        f"## Testing\n{STYLE}```sh\nmake check\n```\n",
        "## Testing\n" + "- `fixtures.md` - Never share a fixture between two suites\n" * 9,
        "## SQL style\n- Use upper case.\n",
        f"## SQL style\n{STYLE}- Never drop a table.\n",
        "## Migrations\n" + "1. The runner takes a lock, and then it reads the next file.\n" * 14,
        f"## Development workflow\n{STEPS}",
        f"## Cutting a release\n{STEPS}\nNever release on a Friday.\n",
        f"## Cutting a release\n{STEPS}\nSee @docs/release.md\n",
        f"## Role\nYou are a careful engineer.\n{STYLE}",
        f"## Shipping\n### Step 2: deploy\n{STEPS}",
        f"<!-- tool:begin v1 -->\n{RELEASE}<!-- tool:end -->\n",
    ],
)
def test_what_stays(tmp_path, section):
    assert moves(tmp_path, agents(section)) == {}


@pytest.mark.parametrize(
    ("section", "home"),
    [
        (RELEASE, "skill"),
        (f'## Shipping\nWhen I say "ship it", do this:\n\n{STEPS}', "prompt"),
        (f"## Security reviewer\nYou are a reviewer who looks for leaks.\n{STYLE}", "agent"),
    ],
)
def test_text_for_one_task(tmp_path, section, home):
    (move,) = moves(tmp_path, agents(section)).values()
    assert move["home"] == home
    assert move["description"]
    assert ("may never fire" in move["caveat"]) == (home == "skill")


def test_it_takes_the_largest_uniform_section_and_ids_outlast_other_moves(tmp_path):
    mixed = f"## Areas\n### SQL style\n{STYLE}### Manners\nBe kind.\n"
    uniform = f"## Deploying\n### Deploy to staging\n{STEPS}### Manners\n{STEPS}"
    proposals = advice(tmp_path, agents(mixed, uniform), harnesses=["copilot"])["proposals"]
    assert [p["title"] for p in proposals] == ["General", "SQL style", "Manners", "Deploying"]
    later = advice(tmp_path, agents(uniform, mixed), harnesses=["copilot"])["proposals"]
    assert {p["id"] for p in later} == {p["id"] for p in proposals}


def test_a_section_ends_before_a_managed_block(tmp_path):
    block = "<!-- tool:begin -->\n# Tool\nIts text.\n<!-- tool:end -->\n"
    move = moves(tmp_path, agents(RELEASE, block))["cutting-a-release"]
    assert move["end"] == agents(RELEASE).count("\n")


@pytest.mark.parametrize("section", [f"## SQL style\n{STYLE}", f"## Test style\n{STYLE}"])
def test_no_rule_is_proposed_that_one_harness_would_pay_more_for(tmp_path, section):
    found = advice(tmp_path, agents(section), harnesses=["codex", "copilot"])
    assert found["saved"] == {}
    assert "codex cannot scope it" in found["proposals"][-1]["evidence"][0]


def test_a_folder_helps_a_harness_that_loads_nested_files_on_touch(tmp_path):
    found = advice(tmp_path, agents(f"## Test style\n{STYLE}"), harnesses=["opencode"])
    assert found["saved"]["opencode"] > 100


def test_it_covers_imports_and_links_once_and_no_personal_file(tmp_path):
    files = {
        "AGENTS.md": agents("@docs/more.md\n"),
        "CLAUDE.md": Link("AGENTS.md"),
        "docs/more.md": RELEASE,
        "CLAUDE.local.md": agents(f"## Debugging\n{STEPS}"),
        ".gitignore": "CLAUDE.local.md\n",
    }
    proposals = advice(tmp_path, files, harnesses=["claude", "codex"])["proposals"]
    assert [(p["path"], p["home"], p["harnesses"]) for p in proposals] == [
        ("AGENTS.md", "stay", ["claude", "codex"]),
        ("docs/more.md", "skill", ["claude"]),
    ]


def test_a_repeat_is_deleted_only_where_its_readers_keep_a_copy(tmp_path):
    shared = f"## Manners\n{STYLE}"
    files = {"AGENTS.md": agents(shared), "CLAUDE.md": f"## Other\nHello.\n{shared}"}
    found = advice(tmp_path, files, harnesses=["copilot"])
    assert [p["path"] for p in found["proposals"] if p["home"] == "delete"] == ["CLAUDE.md"]
    assert [(r["path"], r["other"]) for r in found["repeats"]] == [("CLAUDE.md", "AGENTS.md")]
    renamed = files | {"CLAUDE.md": f"## Other\nHello.\n## Politeness\n{STYLE}"}
    assert moves(tmp_path, renamed) == {}
    apart = advice(tmp_path, files, harnesses=["claude", "codex"])
    assert {p["home"] for p in apart["proposals"]} == {"stay"}
    assert apart["repeats"] == []


def test_a_repeat_of_the_readme_is_reported_and_kept(tmp_path):
    files = {"AGENTS.md": agents(f"## Manners\n{STYLE}"), "README.md": STYLE.replace(", ", ",\n")}
    found = advice(tmp_path, files)
    (repeat,) = found["repeats"]
    assert (repeat["start"], repeat["end"], repeat["other"]) == (10, 15, "README.md")
    assert {p["home"] for p in found["proposals"]} == {"stay"}
    assert "not loaded otherwise" in cli(tmp_path, "advise", columns=120).stdout


@pytest.mark.parametrize("columns", [80, 120])
def test_text_output(tmp_path, columns):
    repository(tmp_path, {"AGENTS.md": agents(RELEASE)})
    brief = cli(tmp_path, "advise", "AGENTS.md", columns=columns).stdout
    full = cli(tmp_path, "advise", "--all", columns=columns).stdout
    assert re.match(r"cutting-a-release\n  from    AGENTS.md:9-20 .*\n  to      skill\n", brief)
    assert "whyload move ID" in brief.splitlines()[-1]
    assert "general" in full
    assert "general" not in brief
    assert max(map(len, full.splitlines())) <= columns


def test_nothing_to_move_is_one_line(tmp_path):
    assert cli(repository(tmp_path, {}), "advise").stdout.count("\n") == 1
    repository(tmp_path, {"AGENTS.md": agents()})
    assert cli(tmp_path, "advise").stdout == "Nothing to move in AGENTS.md.\n"


def test_a_file_that_is_not_always_on_is_an_error(tmp_path):
    repository(tmp_path, {"AGENTS.md": agents(), "notes.md": RELEASE})
    result = cli(tmp_path, "advise", "notes.md")
    assert result.exit_code == 2
    assert "advise covers AGENTS.md" in result.stderr
