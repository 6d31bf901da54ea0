import pytest
from helpers import project, steps

from whyload import WhyloadError

TREE = {"ACME.md": "Root.\n", "a/ACME.md": "Middle.\n", "a/b/ACME.md": "Deep.\n", "a/b/x.py": ""}


@pytest.mark.parametrize(
    ("start", "load", "expected"),
    [
        ("launch", "chain", [(0, "ACME.md"), (0, "a/ACME.md")]),
        ("launch", "nearest", [(0, "a/ACME.md")]),
        ("file", "chain", [(1, "ACME.md"), (1, "a/ACME.md"), (1, "a/b/ACME.md")]),
        ("file", "nearest", [(1, "a/b/ACME.md")]),
    ],
)
def test_a_described_harness_loads_as_described(start, load, expected):
    config = f'[harness.acme]\nfiles = ["ACME.md"]\nstart = "{start}"\nload = "{load}"\n'
    opened = project(TREE | {"whyload.toml": config}, cwd="a")
    loads = opened.trace("acme", steps("read:b/x.py")).loads
    assert [(load.step, opened.display(load.path)) for load in loads] == expected


@pytest.mark.parametrize(
    ("text", "message", "hint"),
    [
        (
            "\n[check]\ngrowth-alowance = 3\n",
            ":3: unknown key check.growth-alowance",
            "growth-allowance",
        ),
        (
            '[[budget]]\nof = "always"\ntokens = 1\n[[budget]]\nof = "always"\ntokns = 1\n',
            ":6: unknown key budget.tokns",
            "key is tokens",
        ),
        ('[[budget]]\nof = "alway"\ntokens = 1\n', ":2: budget.of", "'always'"),
        ('[[budget]]\nof = "always"\n', "at least one of tokens", ""),
        ('harnesses = ["claud"]\n', ":1: harnesses: unknown agent", "claude"),
        ('[[exception]]\nrule = "budget"\n', "reason", ""),
        ('[[exception]]\nrule = "budget"\nreason = " "\n', ":3: exception.reason", ""),
        ('[[exception]]\nrule = "shadowd"\nreason = "x"\n', ":2: exception.rule", "shadowed"),
        ("version = 99\n", ":1: unknown format version", "later"),
        ("a = \n", ":1: invalid TOML", ""),
        ("version =\u00a01\r\n", ":1: invalid TOML", r"'version =\xa01'"),
        ("version = 1\rharnesses = []\r", ":1: invalid TOML", r"1\rharnesses"),
        ('version = "1"\n', "expected a whole number, got a string", "without quotes"),
        ('[[budget]]\nof = "root"\nlines = "9"\n', ":3: budget.lines", "without quotes"),
        ('harnesses = "claude"\n', "expected a list, got a string", '["claude"]'),
        ('harness = ["claude"]\n', "expected a table, got a list", "`harnesses`"),
        ('[check]\nharnesses = ["claude"]\n', "unknown key", "above the first [table]"),
        ('[[expect]]\ntext = ""\n', ":2: expect.text: it is blank", ""),
        ('[harness.acme]\nfiles = ["*.md"]\n', ":2: harness.acme.files: it must be a rel", ""),
        ('[[override]]\nrename = "My Rule"\n', ":2: override.rename: it must be up to", ""),
        ('[[override]]\nkind = "rule"\n', "unknown value 'rule'", "'instruction'"),
        ('[[expect]]\ntask = "a"\npicks = "b"\nreaches = ["codex"]\n', "not with task", ""),
        ('[[expect]]\nfile = "a"\npicks = "b"\nreaches = ["codex"]\n', "go with task", ""),
        ("version = 1\n".encode("utf-16"), "not UTF-8", "UTF-8"),
    ],
)
def test_a_bad_file_gets_its_line_its_key_and_the_way_out(text, message, hint):
    with pytest.raises(WhyloadError) as raised:
        project({"whyload.toml": text}).check()
    assert message in str(raised.value)
    assert hint in raised.value.hint


def test_a_byte_order_mark_and_crlf_change_nothing():
    opened = project({"whyload.toml": '\ufeffversion = 1\r\nharnesses = ["gemini"]\r\n'})
    assert opened.harnesses(in_use=True) == ["gemini"]
