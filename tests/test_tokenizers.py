"""Token counts do not depend on the platform, which picks the tokenizer."""

import hashlib
import random
import sys
from pathlib import Path

import pytest

from whyload.formats import o200k
from whyload.formats.tokens import TokenCounter, most_growth

# The digest that OpenAI's tiktoken expects of o200k_base.tiktoken.
VOCABULARY = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
AWKWARD = [
    "<|endoftext|>",
    "\ufeff# Title\r\n\r\n  \t- it's DONE'LL\r\n",
    "naïve e\u0301 中文 🧠\u200d👩 \0 1234567",
    " " * 5000 + "a" * 5000,
]
BITS = [
    *"aZ09 \t\r\n/'.-é中ǅʰ²\u0301\u017f\x1c\x85\xa0\u2028\u3000🧠",
    "'s",
    "'LL",
    "the",
    "ing",
    "  ",
]


def test_the_vocabulary_is_openais():
    assert hashlib.sha256(o200k.vocabulary()).hexdigest() == VOCABULARY


def test_the_two_tokenizers_agree():
    compiled = pytest.importorskip("rs_bpe.bpe", reason="rs-bpe has no wheel here").openai
    pages = (Path(__file__).parent.parent / "docs").glob("*.md")
    chance = random.Random(0)
    jumbles = ("".join(chance.choices(BITS, k=12)) for _ in range(3000))
    count = compiled.o200k_base().count
    for text in (*AWKWARD, *jumbles, *(page.read_text("utf-8") for page in pages)):
        assert o200k.count(text) == count(text), text[:100]


def test_no_edit_adds_more_tokens_than_its_bound():
    chance, counter = random.Random(0), TokenCounter()
    for _ in range(3000):
        lines = ["".join(chance.choices(BITS, k=chance.randrange(4))) for _ in range(8)]
        edited = chance.sample(lines, 7) if chance.random() < 0.5 else list(lines)
        edited.insert(chance.randrange(8), chance.choice(["", *BITS]))
        before, after = "\n".join(lines), "\n".join(edited)
        assert counter.count(after) - counter.count(before) <= most_growth(before, after)


def test_the_bound_counts_only_the_new_lines():
    before = "Use tabs.\n" * 1000
    assert most_growth(before, f"Be brief.\n{before}") == len("Be brief.\n")


def test_tokens_are_counted_without_the_compiled_tokenizer(monkeypatch):
    monkeypatch.setitem(sys.modules, "rs_bpe.bpe", None)
    assert TokenCounter().count_all(["Use tabs, not spaces.", "a" * 80_000]) == [6, 10_000]
