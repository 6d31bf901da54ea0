"""The flat reader gives the full parser's Document, or declines."""

import random
import subprocess
import sys

import pytest

from whyload.errors import LimitError
from whyload.formats import yaml12

KEYS = ["name", "description", "paths", "applyTo", "a-b", "_x", "null", "true", "k" * 100]
WORDS = ["a", "Use it", "src/**/*.ts", "C#", "a:b", "1", "1.5", "0x1F", "true", "~", "é", "😀"]
NOISE = [
    *"-?:,[]{}#&*!|>%@`\"'\\ \t\r\n\0\x7f\x85\xa0\u2028\u2029\ufeff\ufffe",
    *[": ", " #", "- ", "---", "...", "''", "\n  ", "\n- ", "<<", "k" * 1100],
]


def scalar(rng):
    quote = rng.choice(["", "", '"', "'"])
    return quote + " ".join(rng.choices(WORDS, k=rng.randrange(3))) + quote


def header(rng):
    """A flat header, then up to three random edits, most of which land just outside the subset."""
    rows = []
    for key in rng.choices(KEYS, k=rng.randrange(4)):
        if rng.random() < 0.3:
            indent = " " * rng.randrange(3)
            rows += [f"{key}:", *(f"{indent}- {scalar(rng)}" for _ in range(rng.randrange(4)))]
        else:
            rows.append(f"{key}: {scalar(rng)}")
    text = rng.choice(["\n", "\n", "\r\n", "\n\n", " \n"]).join(rows) + rng.choice(["", "\n"])
    for _ in range(rng.randrange(4)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(["", *NOISE]) + text[at + rng.randrange(2) :]
    return text


def is_taken(text):
    """Whether the flat reader takes `text`. Compared by repr, in which 1, 1.0 and True differ."""
    flat = yaml12._parse_flat(text, 2)
    assert flat is None or repr(flat) == repr(yaml12._parse_fully(text, 2)), repr(text)
    return flat is not None


@pytest.mark.parametrize("seed", range(4))
def test_random_headers_read_the_same(seed):
    rng = random.Random(seed)
    assert 1000 < sum(is_taken(header(rng)) for _ in range(5000)) < 4000


@pytest.mark.parametrize(
    "form",
    ["k: {}", "k: a{}b", 'k: "{}"', "k: '{}'", "k:\n- {}\n- b", 'k: ["{}", "b"]', 'k: ["a"]{}'],
)
def test_every_pair_of_awkward_pieces_reads_the_same(form):
    pieces = ["", "a", *NOISE]
    assert sum(is_taken(form.format(one + other)) for one in pieces for other in pieces)


def test_every_character_that_is_taken_reads_the_same():
    printable = "".join(filter(str.isprintable, map(chr, range(0x80, sys.maxunicode + 1))))
    assert is_taken(f"plain: {printable}\nquoted: '{printable}'\n")


def test_a_flat_header_keeps_to_the_limit_on_values():
    with pytest.raises(LimitError):
        yaml12.parse("".join(f"k{n}: v\n" for n in range(yaml12.MAX_NODES // 2)))


def test_a_usual_header_does_not_import_pyyaml():
    text = "name: tidy\ndescription: Use it, often.\npaths:\n  - '**/*.ts'\n"
    script = (
        "import sys; from whyload.formats import yaml12; "
        f"yaml12.parse({text!r}); sys.exit('yaml' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
