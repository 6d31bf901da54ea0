"""Token counts do not depend on the version of Python, which picks the tokenizer."""

from pathlib import Path

import pytest

from whyload.formats import tokens

AWKWARD = [
    "<|endoftext|>",
    "\ufeff# Title\r\n\r\n  \t- it's DONE'LL\r\n",
    "naïve e\u0301 中文 🧠\u200d👩 \0 1234567",
    " " * 5000 + "a" * 5000,
]


def test_the_two_tokenizers_agree():
    pytest.importorskip("rs_bpe")
    pages = (Path(__file__).parent.parent / "docs").glob("*.md")
    texts = [*AWKWARD, *(page.read_text("utf-8") for page in pages)]
    assert tokens._count_with_rs_bpe(texts) == tokens._count_with_toktok(texts)
