"""Checks of a setting's type, for the harnesses in which one wrong value spoils a whole file."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msgspec import Struct

from whyload.wording import series


class Mismatch(Struct, frozen=True):
    keys: tuple[str, ...]  # the way down to the value
    expected: str

    @property
    def key(self) -> str:
        return ".".join(self.keys)


Shape = Callable[[Any], Mismatch | None]


def shape(expected: str, holds: Callable[[Any], object]) -> Shape:
    return lambda value: None if holds(value) else Mismatch((), expected)


def one_of(*words: str) -> Shape:
    return shape(series(words, "or", most=8), lambda value: value in words)


def list_of(kind: type | tuple[type, ...], expected: str) -> Shape:
    return shape(
        expected, lambda value: isinstance(value, list) and all(isinstance(v, kind) for v in value)
    )


def table(
    known: Mapping[str, Shape],
    others: Shape | None = None,
    expected: str = "an object",
    *,
    required: Iterable[str] = (),
) -> Shape:
    """Keys that are not `known` take the shape `others`, or else any."""
    unset = dict.fromkeys(required)

    def check(value: Any) -> Mismatch | None:
        if not isinstance(value, dict):
            return Mismatch((), expected)
        for key, inner in (unset | value).items():
            if (inner_shape := known.get(key, others)) and (found := inner_shape(inner)):
                return Mismatch((key, *found.keys), found.expected)
        return None

    return check


def table_or(as_table: Shape, otherwise: Shape) -> Shape:
    return lambda value: as_table(value) if isinstance(value, dict) else otherwise(value)


STRING = shape("a string", lambda value: isinstance(value, str))
BOOLEAN = shape("true or false", lambda value: isinstance(value, bool))
NUMBER = shape("a number", lambda value: type(value) in (int, float))
POSITIVE_COUNT = shape("a whole number above 0", lambda value: type(value) is int and value > 0)
LIST = shape("a list", lambda value: isinstance(value, list))
STRINGS = list_of(str, "a list of strings")
