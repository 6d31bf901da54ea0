"""A parse error names what the eye cannot see, and only where that is the cause."""

import pytest
from helpers import cli, project, repository

from whyload.errors import ParseError
from whyload.formats import frontmatter, yaml12
from whyload.formats.settings import parse_json, parse_jsonc, parse_toml
from whyload.formats.yaml_nodes import compose

OPEN, CLOSE = "\u201c", "\u201d"


def error_of(parse, text):
    with pytest.raises(ParseError) as caught:
        parse(text)
    return caught.value


@pytest.mark.parametrize(
    ("parse", "text", "cause", "line"),
    [
        (parse_json, '{\n\xa0\xa0"a": 1,\n\xa0\xa0"b": 2\n}', "a no-break space", 2),
        (parse_json, '{\n"a":\u200b 1}', "a zero-width space", 2),
        (parse_json, '```json\n{"a": 1}\n```\n', "a pasted Markdown fence", 1),
        (parse_json, '{"a": 1}\r\n```\r\n', "a pasted Markdown fence", 2),
        (parse_jsonc, f"// note\n{{{OPEN}a{CLOSE}: 1}}", "curly quotes", 2),
        (parse_toml, "a = 1\rb = 2\r", "CR-only line ends", 1),
        (parse_toml, "a = 1\nb = \u2018x\u2019\n", "curly quotes", 2),
        (parse_toml, "a\xa0= 1\n", "a no-break space", 1),
        (parse_toml, "```toml\na = 1\n```\n", "a pasted Markdown fence", 1),
        (compose, "a:\n\tb:\n\t\t- c\n", "tab indentation", 2),
        (compose, "a:\n\xa0\xa0b:\n\xa0\xa0\xa0\xa0- c\n", "a no-break space", 3),
        (compose, "```yaml\na: 1\n```\n", "a pasted Markdown fence", 1),
        (yaml12.parse, "name:\xa0a\ndescription: b\n", "a no-break space", 1),
        (frontmatter.parse_header, "name: a\ndescription:\xa0b\nc: d\n", "a no-break space", 3),
        (frontmatter.parse_header, f"description: {OPEN}a: b{CLOSE}\n", "curly quotes", 2),
    ],
)
def test_the_cause_and_its_line_are_named(parse, text, cause, line):
    error = error_of(parse, text)
    assert str(error).endswith(f", caused by {cause}")
    assert error.line == line
    assert error.hint


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (parse_json, f'{{"a": "{OPEN}x\xa0y{CLOSE}",}}'),
        (parse_json, '{\n\t"a": 1\n\t"b": 2\n}'),
        (parse_json, '{\r"a": 1\r"b": 2\r}'),
        (parse_toml, "# it\u2019s\xa0here\n\ta = \n"),
        (yaml12.parse, f"description: Say {OPEN}go{CLOSE}: it\u2019s\xa0quick\n"),
        (yaml12.parse, "a: |\n  ```\n  x\n  ```\nb: c: d\n"),
    ],
)
def test_a_harmless_one_is_not_blamed(parse, text):
    assert "caused by" not in str(error_of(parse, text))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("---\rname: a\r---\rSteps.\r", "CR-only line ends"),
        ("```markdown\n---\nname: a\n---\nSteps.\n```\n", "a pasted Markdown fence"),
        ("---\xa0\nname: a\n---\n", "a no-break space"),
        ("\n---\nname: a\xa0b\n---\n", "does not start on line 1"),
        ("---\nname: a\xa0b\n", "never closed"),
    ],
)
def test_what_hides_frontmatter_is_named(text, reason):
    assert frontmatter.why_missing(text)[0].endswith(reason)


@pytest.mark.parametrize("harness", ["codex", "copilot", "opencode"])
def test_a_dropped_skill_says_why(harness):
    path = ".agents/skills/s/SKILL.md"
    trace = project({path: "---\nname: s\ndescription:\xa0d\nlicense: x\n---\n"}).trace(harness)
    (decision,) = (one for one in trace.decisions if one.path.endswith(path))
    assert "a no-break space" in decision.reason
    assert decision.causes[0].line == 3


@pytest.mark.parametrize(
    ("name", "text", "command", "cause"),
    [
        ("apm.yml", "name: a\ndependencies:\n\tapm: []\n", "install", "tab indentation"),
        ("whyload.toml", f"harnesses = [{OPEN}codex{CLOSE}]\n", "check", "curly quotes"),
    ],
)
def test_a_command_passes_it_on(tmp_path, name, text, command, cause):
    result = cli(repository(tmp_path, {name: text}), command)
    assert result.exit_code == 2
    assert cause in " ".join(result.stderr.split())
