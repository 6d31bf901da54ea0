"""Shell completion of the commands that observe and report."""

import pytest
from click.shell_completion import ShellComplete

from whyload.cli.group import whyload


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("probe se", "<file>"),
        ("probe --save ca", "<file>"),
        ("probe --harness op", "opencode"),
        ("replay ru", "<file>"),
        ("replay --file se", "<file>"),
        ("canary sc", "scan"),
        ("canary scan pro", "<file>"),
        ("report -o re", "<file>"),
        ("report --transcript ru", "<file>"),
    ],
)
def test_the_shell_completes(line, expected):
    *words, incomplete = line.split(" ")
    (item,) = ShellComplete(whyload, {}, "whyload", "_X").get_completions(words, incomplete)
    assert (item.value if item.type == "plain" else f"<{item.type}>") == expected
