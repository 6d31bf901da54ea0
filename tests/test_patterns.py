"""Regular expressions are compiled on first use, and match alike on every supported Python."""

import copy
import gc
import pkgutil
import re
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import pytest

import whyload
from whyload import regexes
from whyload.errors import WhyloadError
from whyload.regexes import regex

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


def test_a_pattern_is_compiled_on_first_use():
    broken = regex("(")
    assert broken.pattern == "("
    with pytest.raises(re.error):
        broken.search("")


def test_flags_and_groups_work_in_a_copy_too():
    word = regex(r"(?P<word>a+)", re.IGNORECASE)
    assert copy.deepcopy(word).search("bAa")["word"] == "Aa"
    assert word.sub("-", "bAb") == "b-b"


def test_every_constant_pattern_compiles():
    for module in pkgutil.walk_packages(whyload.__path__, "whyload."):
        if not module.name.endswith("__main__"):
            with suppress(WhyloadError):  # it needs an extra
                import_module(module.name)
    made = [one for one in gc.get_objects() if type(one) is regexes.Deferred]
    assert len(made) > 400
    assert all(one.groups >= 0 for one in made if one.pattern != "(")
