"""What the extractor takes for a reference, and how it reads the words around one."""

import pytest

from whyload.formats.invocations import Runner, Task
from whyload.formats.references import NAMED, Form, references
from whyload.formats.stances import Stance
from whyload.formats.task_files import tasks_in


def targets(text, form=Form.PATH):
    return [one.target for one in references(text) if one.form is form]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See `src/a.py:12`, **docs/b.md** and lib/c.rb.", ["src/a.py", "docs/b.md", "lib/c.rb"]),
        ("Run `pytest tests/a.py::test_b -q`.", ["tests/a.py"]),
        ("In `app/(shop)/[id]/page.tsx`.", ["app/(shop)/[id]/page.tsx"]),
        ("Read `docs/My Notes.md` and `src\\a.cs`.", ["docs/My Notes.md", "src/a.cs"]),
        ("Add `src/pages/<name>.py` or `lib/**/*.ts`.", ["src/pages/", "lib/"]),
        ("Not https://x.org/docs/a.md, `~/.config/a.toml`, `$OUT/a.js` or `a.b()`.", []),
        ("[`src/a.py`](https://x.org/src/a.py) <!-- src/b.py -->", []),
        ("```python\nopen('src/a.py')\n```\n```sh\n./run.sh # or b.sh\n```", ["./run.sh"]),
        ("```\na/\n├── b/\n│   └── c.py  # C\n└── d.py\n```", ["a/", "a/b/", "a/b/c.py", "a/d.py"]),
    ],
)
def test_paths(text, expected):
    assert sorted(targets(text)) == sorted(expected)


def test_links():
    text = (
        '[a](docs/a%20b.md#top "Title") [b](<c d.md>) [c](#here) [d](https://x.org) `[e](e.md)`\n'
        "[f]: ../f.md#part\n[^1]: note\n[g](mdc:src/g.ts)"
    )
    assert targets(text, Form.LINK) == ["docs/a b.md", "c d.md", "../f.md", "src/g.ts"]


def test_a_reference_knows_its_place():
    text = "\ufeff---\r\nskills: [tidy]\r\n---\r\né `cd a && make b` [c](c.md#d) /e-f g/h.py\r\n"
    found, lines = references(text), text.split("\n")
    assert [one.written for one in found] == ["tidy", "c.md", "b", "g/h.py", "e-f"]
    assert all(lines[one.line - 1][one.start : one.end] == one.written for one in found)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("CI=1 npm run lint -- --fix", [Task(Runner.PACKAGE, "lint")]),
        ("cd web && npm test", [Task(Runner.PACKAGE, "test", "web")]),
        ("npm run a --prefix web", [Task(Runner.PACKAGE, "a", "web")]),
        ("npm run a -w @x/y", [Task(Runner.PACKAGE, "a", package="@x/y")]),
        ("pnpm --filter=y a", [Task(Runner.PACKAGE, "a", package="y", may_be_program=True)]),
        ("yarn workspace y a", [Task(Runner.PACKAGE, "a", package="y", may_be_program=True)]),
        ("npm install; bun test; pnpm add x; npm run <name>; npm run a --if-present", []),
        ("make -C a -j 4 b V=1 c", [Task(Runner.MAKE, "b", "a"), Task(Runner.MAKE, "c", "a")]),
        ("just deploy staging", [Task(Runner.JUST, "deploy")]),
    ],
)
def test_tasks(command, expected):
    assert [one.task for one in references(f"Run `{command}`.") if one.task] == expected


def test_prose_calls_a_task_only_with_the_word_run():
    assert targets("Run make docs first, and npm run lint.", Form.TASK) == ["docs", "lint"]
    assert targets("We make changes, and just test them.", Form.TASK) == []


def test_names():
    text = (
        "Use the `tidy` skill, then the code-reviewer agent, then /ship-it.\n"
        "Call Skill(pack:sort). GET /users is a route. Skills: `a-b`, `c-d`.\n"
        "The `old` skill was removed."
    )
    named = (one for one in references(text) if one.form in NAMED and not one.is_loose)
    assert {(one.form, one.target) for one in named if one.stance < Stance.PAST} == {
        (Form.SKILL, "tidy"),
        (Form.SKILL, "sort"),
        (Form.AGENT, "code-reviewer"),
        (Form.COMMAND, "ship-it"),
    }


@pytest.mark.parametrize(
    ("text", "stance"),
    [
        ("Sessions are in `a/b.py`. The cache was removed.", Stance.PLAIN),
        ("Never edit `a/b.py` by hand.", Stance.PLAIN),
        ("See a handler such as `a/b.py`.", Stance.EXAMPLE),
        ("Name tests like `a/b.py`.", Stance.ABSENT),
        ("The build writes `a/b.py`.", Stance.ABSENT),
        ("`a/b.py` was\nremoved last year.", Stance.PAST),
        ("Do not recreate `a/b.py`.", Stance.ABSENT),
        ("Read `a/b.py` if it exists.", Stance.ABSENT),
        ("Read `a/b.py`, if any.", Stance.ABSENT),
        ("If `a/b.py` has a plan, follow it.", Stance.ABSENT),
        ("If `make lint` fails, stop.", Stance.PLAIN),
        ("Run `make docs` if any page changed.", Stance.PLAIN),
        ("These were deleted:\n\n- `a/b.py`", Stance.PAST),
        ("```sh\ngen > a/b.py\n```", Stance.ABSENT),
        ("Run `git checkout docs/intro`.", Stance.ABSENT),
    ],
)
def test_stances(text, stance):
    assert [one.stance for one in references(text)] == [stance]


@pytest.mark.parametrize(
    ("runner", "text", "defined", "lacking"),
    [
        (Runner.MAKE, ".PHONY: z\nV := 1\na b: c\n\tx\nrun-%:\n\tx\n", "a b run-it", "z V c"),
        (Runner.MAKE, "ALL = a b\n$(ALL):\n\tx\n%:\n\t@:\n", "a b", "c"),
        (
            Runner.JUST,
            "v := 'a:b'\nalias t := test\n@test *args:\n  x\nmod m\n",
            "t test m::a",
            "v",
        ),
        (Runner.PACKAGE, '\ufeff{"scripts": {"a": "x"}}', "a", "b"),
        (Runner.PACKAGE, "{broken", "a", ""),
    ],
)
def test_task_files(runner, text, defined, lacking):
    tasks = tasks_in(runner, text)
    assert [name for name in f"{defined} {lacking}".split() if tasks.has(name)] == defined.split()
