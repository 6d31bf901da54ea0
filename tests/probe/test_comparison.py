"""Finding predicted text in a request that has wrapped, escaped or numbered it."""

import html
import time

import pytest

from whyload.model import Kind, Load, Part, Piece, Tier
from whyload.probe.expected import Expected, claim_all
from whyload.probe.matching import Haystack

TEXT = 'Use <b> & "quotes" with care.\nKeep each migration reversible.\n'


def lost(predicted, request, source=None, part=Part.TEXT):
    pieces = (Piece("/a.md", predicted),)
    load = Load(step=0, thread="main", path="/a.md", kind=Kind.SKILL, name="a", tier=Tier.ALWAYS, part=part, trigger="", pieces=pieces)  # fmt: skip
    expected = Expected(load, set(), {"/a.md": source or predicted})
    claim_all(Haystack(request.split("\n")), [expected])
    return [line.strip() for line in expected.lost]


@pytest.mark.parametrize(
    "sent",
    [
        html.escape(TEXT),
        TEXT.replace("\n", "\\n"),
        TEXT.replace("\n", " "),
        "".join(f"{number}: {line}\n" for number, line in enumerate(TEXT.split("\n"), 1)),
        TEXT.replace("\n", "\n" + "a long wrapper " * 20 + "\n"),
    ],
)
def test_dressed_up_text_is_whole(sent):
    assert lost(TEXT, f"Before.\n{sent}\nAfter.") == []


def test_a_lost_line_is_named():
    assert lost(TEXT, TEXT.partition("\n")[0]) == ["Keep each migration reversible."]


def test_scraps_of_other_text_are_not_an_arrival():
    assert len(lost(TEXT, "Use the tools with a plan, and keep each short.")) == 2


def test_only_the_files_own_words_have_to_come():
    entry, source = "a: Tidy tables (a note on its folder)", "---\ndescription: Tidy tables\n---\n"
    assert lost(entry, "- pkg:a: Tidy tables (from pkg)", source, Part.LISTING) == []
    assert lost(entry, "- pkg:a", source, Part.LISTING) != []


def test_a_long_text_that_repeats_itself_is_quick():
    started = time.monotonic()
    assert len(lost("filler line\n" * 20_000, "filler line\n" * 500)) == 19_500
    assert time.monotonic() - started < 20
