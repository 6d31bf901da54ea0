"""The marker of a generated copy."""

import pytest

from whyload.formats import generated

PAGES = {
    "a.md": "Use tabs.\n",
    "b.md": "---\nname: b\n---\nUse tabs.\n",
    "c.mdc": "---\nglobs: *.py\n---\nUse tabs.\n",
    "d.toml": 'prompt = "Use tabs."\n',
}


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_marked_file_names_its_source_and_shows_an_edit(name, saved):
    text = saved(generated.marked_file(name, PAGES[name], "odd --> 100%---.md", "12345678"))
    (marker,) = generated.markers(text)
    assert (marker.source, marker.source_digest) == ("odd --> 100%---.md", "12345678")
    assert generated.is_generated(text)
    assert generated.digest(marker.text) == marker.digest
    (edited,) = generated.markers(text + "More.\n")
    assert generated.digest(edited.text) != edited.digest


def test_blocks_come_out_and_leave_the_rest():
    one, two = (generated.marked_block(f"```\nRule {n}.\n", f"{n}.md", "0") for n in (1, 2))
    text = f"Mine.\n\n{one}\n{two}"
    assert [marker.source for marker in generated.markers(text)] == ["1.md", "2.md"]
    assert not generated.is_generated(text)
    assert generated.hand_written(text) == "Mine.\n"


def test_a_quoted_marker_is_not_one():
    block = generated.marked_block("Rule.\n", "a.md", "0")
    assert not generated.markers(f"Like this:\n```\n{block}```\n")
    assert not generated.markers("Like this:\n" + generated.marked_file("a.md", "x\n", "b", "0"))
