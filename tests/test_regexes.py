import copy
import gc
import pkgutil
import re
from contextlib import suppress
from importlib import import_module

import pytest

import whyload
from whyload import regexes
from whyload.errors import WhyloadError
from whyload.regexes import regex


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
