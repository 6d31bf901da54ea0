"""Regular expressions match alike on every supported Python."""

import re
from pathlib import Path

import whyload

PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\((?:\?.)?|\)(?:(?:[*+?]|\{[\d,]*\})\+)?")


def plain_possessive_groups(line):
    opened = []
    for piece in PIECE.findall(line):
        if piece[0] == "(":
            opened.append(piece)
        elif piece[0] == ")" and opened and opened.pop() != "(?>" and piece != ")":
            yield line.strip()


def test_a_group_that_repeats_possessively_is_atomic():
    """Before 3.11.5, as in Debian 12, any other keeps the part that a failed repeat had matched."""
    assert list(plain_possessive_groups("(?:a[)]b)*+"))
    files = Path(whyload.__file__).parent.rglob("*.py")
    lines = (line for file in files for line in file.read_text("utf-8").splitlines() if "+" in line)
    assert [found for line in lines for found in plain_possessive_groups(line)] == []
