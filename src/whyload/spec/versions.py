"""Values of a declaration that depend on the harness's version or on the platform."""

import re
from collections.abc import Callable, Collection, Mapping
from enum import StrEnum
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from whyload.model import Fact, Platform
from whyload.regexes import regex

T = TypeVar("T")


VERSION = regex(r"\d{1,9}(\.\d{1,9}){1,3}(-[\w.]{0,30}\w)?", re.ASCII)
BEFORE_ANY = "0.0"


class Standing(StrEnum):
    """Where a version lies among those that were recorded."""

    RECORDED = "recorded"
    BETWEEN = "between"
    OLDER = "older"
    NEWER = "newer"


class Answered(Struct, frozen=True):
    """The version of a harness that an answer is about."""

    harness: str
    version: str
    standing: Standing | None  # None for a harness of which no version was recorded
    doubt: str | None  # why the answer may not hold for that version

    @property
    def label(self) -> str:
        return f"{bare_id(self.harness)} {self.version}"


class Change(Struct, frozen=True):
    """A behaviour, and the first version that is known to have it."""

    version: str
    fact: Fact


class ByVersion(Struct, frozen=True):
    earliest: Any
    since: Mapping[str, Any]

    def at(self, version: str | None) -> Any:
        """With no `version`, give the newest value."""
        known = (one for one in self.since if version is None or in_order(one) <= in_order(version))
        newest = max(known, key=in_order, default=None)
        return self.earliest if newest is None else self.since[newest]


class ByPlatform(Struct, frozen=True):
    values: Mapping[Platform, Any]


# These two give back the type of their values, so that mypy checks each against its field.


def by_version(earliest: T, since: Mapping[str, T]) -> T:
    """Declare a value that changed in the versions that `since` names."""
    return cast(T, ByVersion(earliest, since))


def by_platform(*, linux: T, macos: T, windows: T) -> T:
    values = {Platform.LINUX: linux, Platform.MACOS: macos, Platform.WINDOWS: windows}
    return cast(T, ByPlatform(values))


def transformed(value: T, change: Callable[[Any], Any]) -> T:
    """Copy a declaration with `change` applied to each value in it, outermost first."""
    new = change(value)
    if isinstance(new, Fact):
        return cast(T, new)
    if isinstance(new, Struct):
        fields = ((name, getattr(new, name)) for name in new.__struct_fields__)
        changed = {n: now for n, old in fields if (now := transformed(old, change)) is not old}
        return cast(T, replace(new, **changed) if changed else new)
    if type(new) is tuple:
        items = tuple(transformed(item, change) for item in new)
        return cast(T, new if all(a is b for a, b in zip(items, new, strict=True)) else items)
    if type(new) is dict:
        return cast(T, {key: transformed(item, change) for key, item in new.items()})
    return cast(T, new)


def in_order(version: str) -> tuple[int, ...]:
    """Give a sort key. A preview counts as the release that it leads to, and 2.1 as 2.1.0."""
    numbers = [*map(int, version.partition("-")[0].split(".")), 0, 0, 0]
    return tuple(numbers[:4])


def standing(version: str, recorded: Collection[str]) -> Standing:
    key, keys = in_order(version), [*map(in_order, recorded)]
    if key in keys:
        return Standing.RECORDED
    if key > max(keys):
        return Standing.NEWER
    return Standing.OLDER if key < min(keys) else Standing.BETWEEN


def split_name(name: str) -> tuple[str, str | None]:
    """Part `claude@2.1.196` into the harness's id and the version, if there is one."""
    harness_id, at, version = name.partition("@")
    return harness_id, version.removeprefix("v") if at else None


def bare_id(name: str) -> str:
    return split_name(name)[0]


def newest_named(names: Collection[str]) -> dict[str, str]:
    """Map each harness that `names` give a version for to the newest that they give.

    A harness that they also name without a version is left out, as that name needs its own.
    """
    pairs = (split_name(name) for name in names)
    valid = [(one, version) for one, version in pairs if version and VERSION.fullmatch(version)]
    return {one: v for one, v in sorted(valid, key=lambda p: in_order(p[1])) if one not in names}
