"""How surely each line of text reaches a harness, for proving that a change loses none."""

import re
from collections.abc import Iterator
from enum import IntEnum

from msgspec import Struct

from whyload.formats.frontmatter import BOM
from whyload.formats.outline import body_of
from whyload.model import Kind, Tier, Trace
from whyload.tree import Tree

_SETTINGS = (".json", ".jsonc", ".toml")  # whose text is escaped
# A harness may escape text for XML, even text that its author had escaped already.
_ENTITY = re.compile(r"&(?:amp;)*(amp|lt|gt|quot|apos);")
_BRACKETS = {"lt": "<", "gt": ">"}
_MARGIN = re.compile(r"(?m)^[ \t>+]+")  # of a quotation or a list
# Signs that can turn a sentence round: x < 3, a != b, -1.
_WORD = re.compile(r"\w+|!=|[<>=+\u2260\u2264\u2265]|(?<!\S)-(?=\d)")


class Sureness(IntEnum):
    NEVER = 0
    INVOKED = 1
    ON_DEMAND = 2
    FROM_ANOTHER_FOLDER = 3
    SCOPED = 4
    ALWAYS = 5


_OF_TIER = {
    Tier.INVOKED: Sureness.INVOKED,
    Tier.ON_DEMAND: Sureness.ON_DEMAND,
    Tier.SCOPED: Sureness.SCOPED,
    Tier.ALWAYS: Sureness.ALWAYS,
}


class Loss(Struct, frozen=True):
    harness: str
    path: str
    words: str
    before: Sureness
    after: Sureness


def lines_of(text: str) -> list[str]:
    """A text's lines as words and signs, so that spacing, markup and heading levels drop out."""
    body = body_of(text.lstrip(f"{BOM} \t\r\n"))
    plain = _MARGIN.sub("", _ENTITY.sub(lambda found: _BRACKETS.get(found[1], " "), body))
    return [" ".join(_WORD.findall(line)) for line in plain.split("\n") if re.search(r"\w", line)]


def reach_of(trace: Trace) -> dict[str, tuple[Sureness, str]]:
    """For each line, the surest way in which it arrives and the file that brings it so."""
    best: dict[str, tuple[Sureness, str]] = {}
    for here in trace.decisions:
        decision = here.if_launched or here
        if not decision.tier or decision.via or decision.kind is Kind.RESOURCE:
            continue
        sureness = _OF_TIER[decision.tier]
        if here.if_launched:
            sureness = min(sureness, Sureness.FROM_ANOTHER_FOLDER)
        for line in lines_of(decision.text):
            if line not in best or sureness > best[line][0]:
                best[line] = sureness, decision.path
    return best


def losses(tree: Tree, before: Trace, after: Trace) -> Iterator[Loss]:
    """The lines of `tree` that arrive less surely in `after`. Both traces cover every file."""
    now = reach_of(after)
    for line, (sureness, path) in reach_of(before).items():
        left = now[line][0] if line in now else Sureness.NEVER
        # A harness's own words, such as the notice of a failed import, are no loss.
        if left < sureness and (
            path.endswith(_SETTINGS) or line in lines_of(tree.text(path) or "")
        ):
            yield Loss(before.harness, path, line, sureness, left)
