"""The inverted index: one sorted array of 64-bit records, which loads with no parsing.

From the high bits down, a record holds the CRC-32 of a term or of two adjacent terms, the number
of a skill, how prominent the term is in the skill, and the term's BM25F frequency.
"""

from __future__ import annotations

from bisect import bisect_left
from itertools import pairwise
from zlib import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from whyload.router.analyzer import Analyzer

# The most prominent place where a skill has a term. The opening is its description's first terms.
IN_BODY, IN_DESCRIPTION, IN_OPENING, IN_NAME = range(4)
_OPENING_TERMS = 2

_KEY_SHIFT, _SKILL_SHIFT = 32, 12
_SKILL_MASK = (1 << (_KEY_SHIFT - _SKILL_SHIFT)) - 1
_PLACE_SHIFT, _PLACE_MASK = 10, 3
_FREQUENCY_MASK = (1 << _PLACE_SHIFT) - 1
_FREQUENCY_SCALE = 64

# A field's weight, and its usual number of terms. Those are fixed, not the catalog's averages, so
# that a skill's frequencies do not depend on the other skills.
_NAME, _DESCRIPTION, _EXCLUSION, _BODY = (4.0, 3), (1.0, 50), (0.2, 50), (0.3, 450)
_LENGTH_EFFECT = 0.75  # BM25's b
_LARGEST_BOOST = 2.0  # for a short field
_CHARACTERS_READ = 4000


def pair_keys(terms: list[bytes]) -> list[int]:
    """List the key of each term joined to the next. A term's own key is its plain CRC-32."""
    return list(map(crc32, map(b" ".join, pairwise(terms))))


def build_postings(skills: Iterable[dict[int, int]]) -> bytes:
    """Each skill is given as its `weigh_terms`."""
    from array import array

    records: list[int] = []
    for number, values in enumerate(skills):
        owner = number << _SKILL_SHIFT
        records += [key << _KEY_SHIFT | owner | value for key, value in values.items()]
    records.sort()
    return array("Q", records).tobytes()


def weigh_terms(
    analyzer: Analyzer, name: str, purpose: str, exclusion: str, body: str
) -> dict[int, int]:
    """Return the low bits of each of a skill's records, by key."""
    values: dict[int, int] = {}
    for text, (weight, usual_length), place in (
        (body, _BODY, IN_BODY),
        (exclusion, _EXCLUSION, IN_BODY),
        (purpose, _DESCRIPTION, IN_DESCRIPTION),
        (name, _NAME, IN_NAME),
    ):
        terms = analyzer.terms(text[:_CHARACTERS_READ])
        length = 1 - _LENGTH_EFFECT + _LENGTH_EFFECT * len(terms) / usual_length
        step = round(_FREQUENCY_SCALE * weight * min(1 / length, _LARGEST_BOOST))
        flag = place << _PLACE_SHIFT
        for key in (*map(crc32, terms), *pair_keys(terms)):
            total = (values.get(key, 0) & _FREQUENCY_MASK) + step
            values[key] = flag | (total if total < _FREQUENCY_MASK else _FREQUENCY_MASK)
        if place == IN_DESCRIPTION:
            for key in map(crc32, terms[:_OPENING_TERMS]):
                values[key] = IN_OPENING << _PLACE_SHIFT | values[key] & _FREQUENCY_MASK
    return values


def look_up(postings: bytes, key: int) -> list[tuple[int, float, int]]:
    """Give the number, frequency and place of each skill that has the key."""
    return [
        (
            record >> _SKILL_SHIFT & _SKILL_MASK,
            (record & _FREQUENCY_MASK) / _FREQUENCY_SCALE,
            record >> _PLACE_SHIFT & _PLACE_MASK,
        )
        for record in _records(postings, key)
    ]


def count_skills(postings: bytes, key: int) -> int:
    return len(_records(postings, key))


def _records(postings: bytes, key: int) -> memoryview:
    records = memoryview(postings).cast("Q")
    start = bisect_left(records, key << _KEY_SHIFT)
    return records[start : bisect_left(records, (key + 1) << _KEY_SHIFT, start)]
