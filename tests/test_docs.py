import re
import runpy
from pathlib import Path

import pytest
from helpers import example_files, repository

from whyload.config.reading import parse_config

ROOT = Path(__file__).parents[1]
BUILDER = runpy.run_path(str(ROOT / "tools" / "build_docs.py"))
each_page = pytest.mark.parametrize("page", BUILDER["pages"](), ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@each_page
def test_generated_text_is_current(page):
    text = page.read_text("utf-8")
    assert BUILDER["rebuilt"](text) == text, "run `python dev.py docs`"


@each_page
def test_links_lead_to_files(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_configuration_examples_are_valid():
    examples = [block for page in BUILDER["pages"]() for block in blocks(page, "toml")]
    assert examples
    assert all(parse_config(example).version == 1 for example in examples)


def test_the_api_page_runs_and_names_everything(tmp_path, monkeypatch, capsys):
    import whyload

    page = ROOT / "docs" / "api.md"
    monkeypatch.chdir(repository(tmp_path, example_files(), commit=True))
    exec("\n".join(blocks(page, "python")), {})
    assert "gemini silent" in capsys.readouterr().out
    assert [name for name in whyload.__all__ if f"`{name}" not in page.read_text("utf-8")] == []
