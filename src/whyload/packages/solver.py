"""Find one version of each package that suits everything that asks for it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import tee
from typing import Any

import resolvelib
from msgspec import Struct

from whyload.errors import Refusal, WhyloadError
from whyload.packages import versions
from whyload.packages.package import PROJECT, Dependency, Package, Pin
from whyload.packages.remote import MAX_PACKAGES, Remote
from whyload.packages.sources import Source

_MAX_ROUNDS = 10 * MAX_PACKAGES


class Requirement(Struct, frozen=True):
    dependency: Dependency
    chain: tuple[Pin, ...]  # from the project to the package that asks


class Candidate(Struct, frozen=True):
    pin: Pin
    chain: tuple[Pin, ...]


def solve(project: Package, remote: Remote) -> dict[str, Package]:
    """Return the closure by id, with each package after its dependencies and the project last."""
    resolver = resolvelib.Resolver(_Provider(remote), resolvelib.BaseReporter())
    try:
        remote.declare(project.dependencies)
        result = resolver.resolve(_requirements(project, (), remote), max_rounds=_MAX_ROUNDS)
    except resolvelib.ResolutionImpossible as error:
        raise _conflict([cause.requirement for cause in error.causes], remote) from error
    except resolvelib.ResolutionTooDeep as error:
        message = f"no solution within whyload's limit of {_MAX_ROUNDS:,} steps"
        raise Refusal(message, "narrow the ranges in apm.yml") from error
    finally:
        remote.close()
    packages = {name: remote.package(found.pin) for name, found in result.mapping.items()}
    return _ordered(packages | {PROJECT: project})


def _requirements(package: Package, chain: tuple[Pin, ...], remote: Remote) -> list[Requirement]:
    for dependency in package.dependencies:
        remote.prefetch(dependency)
    return [Requirement(dependency, (*chain, package.pin)) for dependency in package.dependencies]


class _Provider(resolvelib.AbstractProvider[Requirement, Candidate, str]):
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._depths: dict[str, int] = {}
        # resolvelib asks the same questions again in each round.
        self._suits = cache(remote.suits)
        self._pins: dict[tuple[Source, tuple[str, ...]], Iterator[Pin]] = {}

    def identify(self, requirement_or_candidate: Requirement | Candidate) -> str:
        subject = requirement_or_candidate
        name = (subject.pin if isinstance(subject, Candidate) else subject.dependency).source.id
        self._depths.setdefault(name, len(subject.chain))
        return name

    def get_preference(self, identifier: str, *_: Any, **named: Any) -> tuple[bool, int, str]:
        """Prefer what caused a backtrack, then the nearest to the project, on every run alike."""
        causes = (cause.requirement for cause in named.get("backtrack_causes", ()))
        is_cause = any(cause.dependency.source.id == identifier for cause in causes)
        return not is_cause, self._depths[identifier], identifier

    def find_matches(
        self,
        identifier: str,
        requirements: Mapping[str, Iterator[Requirement]],
        incompatibilities: Mapping[str, Iterator[Candidate]],
    ) -> Callable[[], Iterator[Candidate]]:
        asked = list(requirements[identifier])
        ruled_out = {candidate.pin for candidate in incompatibilities[identifier]}
        source, refs = asked[0].dependency.source, tuple(r.dependency.ref for r in asked)

        def matches() -> Iterator[Candidate]:
            try:
                pins = self._pins_for(source, refs)
                yield from (Candidate(pin, asked[0].chain) for pin in pins if pin not in ruled_out)
            except WhyloadError as error:
                raise _with_chain(error, asked[0].chain) from error

        return matches

    def _pins_for(self, source: Source, refs: tuple[str, ...]) -> Iterator[Pin]:
        """Each pin is found once, and only when it is needed, as that may take the network."""
        known = self._pins.get((source, refs)) or self._remote.pins(source, refs)
        self._pins[source, refs], copy = tee(known)
        return copy

    def is_satisfied_by(self, requirement: Requirement, candidate: Candidate) -> bool:
        pin = candidate.pin
        return not pin.source.url or self._suits(pin, requirement.dependency.ref)

    def get_dependencies(self, candidate: Candidate) -> Iterable[Requirement]:
        try:
            return _requirements(self._remote.package(candidate.pin), candidate.chain, self._remote)
        except WhyloadError as error:
            raise _with_chain(error, candidate.chain) from error


def _route(chain: Sequence[Pin]) -> str:
    return " -> ".join(map(str, chain))


def _with_chain(error: WhyloadError, chain: Sequence[Pin]) -> WhyloadError:
    route = [f"asked for by {_route(chain)}"] if len(chain) > 1 else []
    return WhyloadError(str(error), error.hint, details=route)


def _conflict(causes: list[Requirement], remote: Remote) -> Refusal:
    source = causes[0].dependency.source
    asked = ((_route(cause.chain), cause.dependency) for cause in causes)
    lines = [f"{route} asks for {what.source.id} {what.ref or '(any)'}" for route, what in asked]
    tags = versions.newest_first(remote.refs(source).tags, source.name)
    hint = f"its versions are {', '.join(tags[:8])}" if tags else "it has no tags like v1.2.3"
    if remote.is_offline:
        hint = f"the cache knows {', '.join(tags[:8]) or 'no version'}; try without --offline"
    elif between := next((cause.chain[1] for cause in causes if len(cause.chain) > 1), None):
        hint += f"; widen a range in apm.yml, or pick a release of {between.source.id} that agrees"
    message = f"no version of {source.id} suits everything that asks for it"
    return Refusal(message, hint, details=list(dict.fromkeys(lines))[:12])


def _ordered(packages: dict[str, Package]) -> dict[str, Package]:
    graph = {
        name: sorted({dependency.source.id for dependency in package.dependencies})
        for name, package in sorted(packages.items())
    }
    try:
        return {name: packages[name] for name in TopologicalSorter(graph).static_order()}
    except CycleError as error:
        cycle = _route([packages[name].pin for name in reversed(error.args[1])])
        hint = "remove one of these edges, or pin a release from before it was added"
        raise Refusal("packages depend on each other in a cycle", hint, details=[cycle]) from error
