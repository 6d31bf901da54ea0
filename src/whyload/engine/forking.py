"""Copy a session, so that many scenarios can go on from one launch."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cache, partial
from operator import setitem
from re import Pattern
from types import FunctionType, MethodType, NoneType
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import asdict

from whyload.engine.play import play, take
from whyload.mechanisms.session import Session
from whyload.model import Environment, Problem, Scenario, Step
from whyload.regexes import Deferred
from whyload.runs.ledger import Ledger
from whyload.runs.run import Run
from whyload.spec.harness import Harness
from whyload.tree import Tree

_Setter = Callable[[Any, Any, Any], None]
_NEVER_CHANGED = (
    *(str, bytes, int, float, NoneType, tuple, frozenset, Enum, Pattern, type, FunctionType),
    *(Deferred, Tree),
)


class Launch:
    """A launch with no prompt."""

    def __init__(self, harness: Harness, tree: Tree, env: Environment, model: str | None) -> None:
        self._run = Run(harness, tree, env, Scenario(model=model))
        outcome = play(harness, self._run)
        self._copier = None if isinstance(outcome, Problem) else _Copier(outcome)

    def after(self, steps: Iterable[Step]) -> Run:
        """Take the steps on a copy of the session, and return that copy's run."""
        if self._copier is None:
            return self._run
        fork = self._copier.copy()
        for step in steps:
            take(fork, step)
        fork.run.close()
        return fork.run


@cache
def _is_shared(kind: type) -> bool:
    if issubclass(kind, Struct):
        return kind.__struct_config__.frozen
    return issubclass(kind, _NEVER_CHANGED)


class _Copier:
    """Does what `copy.deepcopy` does, but searches the session for changeable parts only once."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._parts: dict[int, Any] = {}  # by id
        self._references: list[tuple[int, _Setter, Any, Any]] = []  # holder, setter, key and value
        self._visit(session)
        self._makers = {identity: _maker_of(part) for identity, part in self._parts.items()}

    def copy(self) -> Session:
        copies = {identity: make() for identity, make in self._makers.items()}
        for holder, put, key, value in self._references:
            if isinstance(value, MethodType):
                put(copies[holder], key, MethodType(value.__func__, copies[id(value.__self__)]))
            else:
                put(copies[holder], key, copies[id(value)])
        fork: Session = copies[id(self._session)]
        return fork

    def _visit(self, part: Any) -> None:
        self._parts[id(part)] = part
        put, members = _members_of(part)
        for key, value in members:
            inner = value.__self__ if isinstance(value, MethodType) else value
            if not _is_shared(cast(type, type(inner))):
                self._references.append((id(part), put, key, value))
                if id(inner) not in self._parts:
                    self._visit(inner)


def _maker_of(part: Any) -> Callable[[], Any]:
    """Choose once how to copy a part, since `copy.copy` spends most of its time on that choice."""
    kind: Any = type(part)
    if kind in (dict, list, set, defaultdict):
        return cast(Callable[[], Any], part.copy)
    is_special = hasattr(kind, "__copy__") or any(
        vars(one).get("__slots__") for one in kind.__mro__
    )
    if kind.__new__ is object.__new__ and hasattr(part, "__dict__") and not is_special:
        return partial(_plain_copy, part)
    return partial(copy.copy, part)


def _plain_copy(part: Any) -> Any:
    twin = object.__new__(type(part))
    twin.__dict__.update(part.__dict__)
    return twin


def _members_of(part: Any) -> tuple[_Setter, Iterable[tuple[Any, Any]]]:
    if isinstance(part, dict):
        return setitem, part.items()
    if isinstance(part, list):
        return setitem, enumerate(part)
    if isinstance(part, Struct):
        return setattr, asdict(part).items()
    # A ledger's own copy is deep enough.
    return setattr, () if isinstance(part, Ledger) else getattr(part, "__dict__", {}).items()
