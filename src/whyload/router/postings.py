"""The inverted index: one sorted array of 64-bit records, which loads with no parsing.

From the high bits down, a record holds the CRC-32 of a term or of two adjacent terms, the number
of a skill, whether its name or description has the term, and the term's BM25F frequency.
"""

from __future__ import annotations

from bisect import bisect_left
from itertools import pairwise
from zlib import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from whyload.router.analyzer import Analyzer

_KEY_SHIFT, _SKILL_SHIFT = 32, 12
_SKILL_MASK = (1 << (_KEY_SHIFT - _SKILL_SHIFT)) - 1
_IN_HEADER = 1 << 11
_FREQUENCY_MASK = _IN_HEADER - 1
_FREQUENCY_SCALE = 64

# A field's weight, and its usual number of terms. Those are fixed, not the catalog's averages, so
# that a skill's frequencies do not depend on the other skills.
_NAME, _DESCRIPTION, _EXCLUSION, _BODY = (4.0, 3), (1.0, 50), (0.5, 50), (0.3, 450)
_LENGTH_EFFECT = 0.75  # BM25's b
_LARGEST_BOOST = 2.0  # for a short field
_CHARACTERS_READ = 4000

_EXCLUSION_OPENERS = ("do not ", "don't ", "not for ", "does not ", "never use ")


def pair_keys(terms: list[bytes]) -> list[int]:
    """The key of each term joined to the next. A term's own key is its plain CRC-32."""
    return list(map(crc32, map(b" ".join, pairwise(terms))))


def split_exclusions(description: str) -> tuple[str, str]:
    """What a skill is for, and the clauses such as "Do not use for ..." that say what it is not."""
    purposes, exclusions = [], []
    for sentence in " ".join(description[:_CHARACTERS_READ].split()).split(". "):
        lowered = sentence.lower()
        starts = [start for opener in _EXCLUSION_OPENERS if (start := lowered.find(opener)) >= 0]
        cut = min(starts, default=len(sentence))
        purposes.append(sentence[:cut])
        exclusions.append(sentence[cut:])
    return ". ".join(filter(None, purposes)), ". ".join(filter(None, exclusions))


def count_header_terms(analyzer: Analyzer, name: str, description: str) -> int:
    return len(set(analyzer.terms(f"{name} {split_exclusions(description)[0]}")))


def build_postings(analyzer: Analyzer, skills: Iterable[tuple[str, str, str]]) -> bytes:
    from array import array

    records: list[int] = []
    for number, skill in enumerate(skills):
        owner = number << _SKILL_SHIFT
        records += [key << _KEY_SHIFT | owner | v for key, v in _values(analyzer, *skill).items()]
    records.sort()
    return array("Q", records).tobytes()


def _values(analyzer: Analyzer, name: str, description: str, body: str) -> dict[int, int]:
    """The low bits of each of a skill's records, by key."""
    purpose, exclusion = split_exclusions(description)
    values: dict[int, int] = {}
    for text, (weight, usual_length), flag in (
        (body, _BODY, 0),
        (exclusion, _EXCLUSION, 0),
        (purpose, _DESCRIPTION, _IN_HEADER),
        (name, _NAME, _IN_HEADER),
    ):
        terms = analyzer.terms(text[:_CHARACTERS_READ])
        length = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(terms) / usual_length
        step = round(_FREQUENCY_SCALE * weight * min(1 / length, _LARGEST_BOOST))
        for key in (*map(crc32, terms), *pair_keys(terms)):
            total = (values.get(key, 0) & _FREQUENCY_MASK) + step
            values[key] = flag | (total if total < _FREQUENCY_MASK else _FREQUENCY_MASK)
    return values


def look_up(postings: bytes, key: int) -> list[tuple[int, float, bool]]:
    """For each skill that has the key: its number, the frequency, and whether its header has it."""
    return [
        (
            record >> _SKILL_SHIFT & _SKILL_MASK,
            (record & _FREQUENCY_MASK) / _FREQUENCY_SCALE,
            record & _IN_HEADER != 0,
        )
        for record in _records(postings, key)
    ]


def count_skills(postings: bytes, key: int) -> int:
    return len(_records(postings, key))


def _records(postings: bytes, key: int) -> memoryview:
    records = memoryview(postings).cast("Q")
    start = bisect_left(records, key << _KEY_SHIFT)
    return records[start : bisect_left(records, (key + 1) << _KEY_SHIFT, start)]
