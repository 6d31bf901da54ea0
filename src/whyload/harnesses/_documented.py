"""What the harnesses share that are known only from their docs."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import ClassVar

from msgspec import Struct

from whyload import paths
from whyload.errors import LimitError
from whyload.harnesses import _line_header as header
from whyload.mechanisms import locations
from whyload.mechanisms.collection import Definition, Scoping
from whyload.mechanisms.locations import Location
from whyload.mechanisms.near_misses import NearMisses
from whyload.mechanisms.rules import Rules
from whyload.model import (
    TEXT_KINDS,
    Candidate,
    Cause,
    Code,
    Fact,
    Item,
    Kind,
    Problem,
    Status,
    Tier,
)
from whyload.runs.reading import blank
from whyload.spec.harness import Place
from whyload.wording import series


class Mode(Enum):
    ALWAYS = auto()
    SCOPED = auto()
    LISTED = auto()  # the model sees its description, and may ask for the rest
    MANUAL = auto()


class Modes(Struct, frozen=True, kw_only=True):
    """A frontmatter key that says when a rule loads."""

    key: str
    values: Mapping[str, Mode]
    unset: Mode  # also of a value that the harness does not know
    unset_fact: Fact
    mark: str  # what the user types before a manual rule's name


class ModalRules(Rules):
    modes: ClassVar[Modes]

    def send(self) -> None:
        self.bind_all(self.active)

    def bind_all(self, rules: Iterable[Definition]) -> None:
        for rule in rules:
            try:
                self._bind(rule)
            except LimitError as error:
                self.run.give_up(rule.item, error)

    def patterns_of(self, rule: Definition, scoping: Scoping) -> list[str]:
        return header.patterns(rule.page, scoping.key)

    def _bind(self, rule: Definition) -> None:
        run, (mode, fact), scoping = self.run, self._mode_of(rule), self.declared.scoping
        if not rule.body:
            run.reject(rule.item, blank())
        elif mode is Mode.ALWAYS:
            self.send_rule(rule, None)
        elif mode is Mode.SCOPED and scoping and (scope := self.scope_of(rule)):
            self.waiting[rule.path] = rule, scope
            run.wait(rule.item, rule.body, scope, scoping.fact)
        elif mode is Mode.LISTED and rule.description:
            run.offer(rule.item, rule.description, rule.body, fact)
        else:
            if mode is not Mode.MANUAL:
                lacking = scoping.key if scoping and mode is Mode.SCOPED else "description"
                reason = f"its `{self.modes.key}` needs `{lacking}`, so it never loads by itself"
                self._report(rule, reason, f"add `{lacking}`")
            how = f"it loads when the user types {self.modes.mark}{paths.stem(rule.path)}"
            run.hold(rule.item, rule.body, how, fact)

    def _mode_of(self, rule: Definition) -> tuple[Mode, Fact]:
        modes = self.modes
        written = rule.page.text(modes.key).partition(" #")[0].strip("\"' ")
        if written in modes.values:
            return modes.values[written], self.declared.fact
        fix = f"set `{modes.key}` to {series(modes.values, 'or', most=len(modes.values))}"
        if written:
            self._report(rule, f"`{modes.key}: {written}` is not a mode that its docs name", fix)
        elif (scoping := self.declared.scoping) and self.patterns_of(rule, scoping):
            self._report(rule, f"`{scoping.key}` has no effect without `{modes.key}`", fix)
        return modes.unset, modes.unset_fact

    def _report(self, rule: Definition, reason: str, fix: str) -> None:
        problem = Problem(Code.FRONTMATTER, reason, fix, fact=self.declared.fact)
        self.run.notice(rule.path, rule.page.lines.get(self.modes.key, 1), problem)


class Mentions(NearMisses):
    """A mark that looks like an import, and that leaves the file for the model to open."""

    mention: ClassVar[re.Pattern[str]]  # its group is the path
    mention_fact: ClassVar[Fact]

    def why_unread(self, candidate: Candidate) -> Problem | None:
        if candidate.owner or not (source := self._mentioned.get(candidate.path)):
            return super().why_unread(candidate)
        shown = self.run.show(source)
        reason = f"{shown} mentions it, which loads nothing; the model may open it, or not"
        fix = f"if it must always apply, move its text into {shown}"
        return Problem(Code.LINK_ONLY, reason, fix, (Cause(source),), self.mention_fact)

    @cached_property
    def _mentioned(self) -> dict[str, str]:
        """Map each file that instructions or rules mention to one of those."""
        texts = (d for d in self.run.ledger.all() if d.kind in TEXT_KINDS)
        return {
            paths.join(folder, written): decision.path
            for decision in texts
            for written in self.mention.findall(decision.text)
            for folder in (self.run.env.cwd, paths.parent(decision.path))
        }


class UnmodelledFiles(NearMisses):
    """Accepts the files that the harness reads and whyload does not, so that none seems unread."""

    files: ClassVar[Mapping[Kind, tuple[Location, ...]]]  # a file's name may be a glob
    files_fact: ClassVar[Fact]

    @classmethod
    def places(cls) -> tuple[Place, ...]:
        own = ((kind, locations.in_project(some)) for kind, some in cls.files.items())
        return tuple(Place(kind, pattern) for kind, patterns in own for pattern in patterns)

    def send(self) -> None:
        reason = f"{self.harness.name} reads it; what it adds is not modelled, and is in no total"
        for item in self._found():
            self.run.accept(
                item, reason, self.files_fact, status=Status.ELIGIBLE, tier=Tier.INVOKED
            )
        super().send()

    def _found(self) -> Iterator[Item]:
        run = self.run
        for kind in filter(run.wants, self.files):
            for spot in locations.spots(run, self.files[kind]):
                if "*" in spot.location.path:
                    ending = spot.path.rpartition("*")[2]
                    inside = run.tree.walk(paths.parent(spot.path), depth=0, order=str)
                    yield from (Item(path, kind) for path in inside if path.endswith(ending))
                elif run.tree.is_file(spot.path):
                    yield Item(spot.path, kind)
