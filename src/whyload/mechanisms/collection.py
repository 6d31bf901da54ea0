"""Folders of files that each define one thing: a skill, an agent, a command or a rule."""

from collections.abc import Iterable, Iterator
from enum import Enum
from typing import ClassVar

from msgspec import Struct

from whyload import paths
from whyload.dialects import Dialect
from whyload.globs import glob_matcher
from whyload.mechanisms import locations
from whyload.mechanisms.base import Mechanism, Row, Wrapper, as_code
from whyload.mechanisms.headers import Header, Page
from whyload.mechanisms.locations import Location, Spot
from whyload.mechanisms.settings import Settings
from whyload.mechanisms.switches import Switch, switched_off
from whyload.model import Cause, Code, Fact, Item, Kind, Problem, StepKind
from whyload.runs.naming import name_in
from whyload.runs.run import Run
from whyload.runs.walking import walk


class Clash(Enum):
    """What becomes of two definitions with one name."""

    FIRST_WINS = "the first wins"
    LAST_WINS = "the last wins"
    BOTH_COUNT = "both count"


class Naming(Enum):
    BY_PATH = "its path"
    BY_FIELD = "`name`"  # or else its path


class Listing(Struct, frozen=True, kw_only=True):
    """How the model is told that a skill or an agent exists."""

    fact: Fact
    entry: str = "{name}: {description}"
    wrapper: Wrapper = Wrapper()  # around each entry
    frame: int = 0  # the characters around all the entries, if there are any
    budget: str = "none"  # in words; a harness that has one applies it in a quirk
    body_wrapper: Wrapper = Wrapper()  # around the body, once it is used
    user_only: tuple[str, ...] = ()  # the frontmatter keys that keep one from the model when true
    typed_as: str | None = None  # what the user types before a name to send its body, such as "/"


class Scoping(Struct, frozen=True, kw_only=True):
    """How a file limits itself to work on some paths."""

    fact: Fact
    key: str
    dialect: Dialect
    on: tuple[StepKind, ...] = (StepKind.READ,)


class Collection(Struct, frozen=True, kw_only=True):
    roots: tuple[Location, ...]
    files: str  # a glob below a root, such as */SKILL.md
    fact: Fact
    header: Header | None = None
    with_hidden: bool = True  # whether names that start with a dot are searched
    naming: Naming = Naming.BY_PATH
    clash: Clash = Clash.FIRST_WINS
    merges_copies: bool = False  # a loser with the winner's very text counts as having arrived
    built_in: tuple[str, ...] = ()  # the names of the harness's own, which come before all others
    switches: tuple[Switch, ...] = ()
    listing: Listing | None = None
    scoping: Scoping | None = None
    opt_out: tuple[str, str] | None = None  # a frontmatter key and value that keep a file from it
    wrapper: Wrapper = Wrapper()  # around the text of one that is sent without a listing

    def rows(self, topic: str) -> Iterator[Row]:
        yield Row(f"{topic}: folders", locations.in_words(self.roots), self.fact)
        yield Row(f"{topic}: files", as_code([self.files]), self.fact)
        if self.clash is not Clash.BOTH_COUNT or self.listing:
            yield Row(f"{topic}: named by", self.naming.value, self.fact)
            yield Row(f"{topic}: same name", self.clash.value, self.fact)
        yield from self.header.rows(topic) if self.header else ()
        if scoping := self.scoping:
            yield Row(f"{topic}: scope", f"`{scoping.key}`: {scoping.dialect}", scoping.fact)
        if self.opt_out:
            yield Row(f"{topic}: kept out by", as_code([": ".join(self.opt_out)]), self.fact)
        if self.listing:
            yield Row(f"{topic}: listing budget", self.listing.budget, self.listing.fact)
        if self.listing and self.listing.typed_as:
            typed = as_code([f"{self.listing.typed_as}NAME"])
            yield Row(f"{topic}: typed as", typed, self.listing.fact)
        if self.switches:
            keys = as_code(switch.key for switch in self.switches)
            yield Row(f"{topic}: switched off by", keys, self.switches[0].fact)


class Definition(Struct, frozen=True):
    item: Item
    page: Page
    root: Spot
    description: str
    body: str

    @property
    def name(self) -> str:
        return self.item.name or ""

    @property
    def path(self) -> str:
        return self.item.path


class Definitions(Mechanism):
    """Finds a collection's files, reads each, and settles which of them count.

    Each of those steps is a method, which a harness with a quirk there overrides.
    """

    kind: ClassVar[Kind]

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.active: list[Definition] = []
        self.by_name: dict[str, Definition] = {}
        self.copies: list[tuple[Definition, Definition]] = []
        if declared := self.harness.collections.get(self.kind):
            self.declared = declared
            if self.is_wanted:
                self.settle([one for root in self.roots() for one in self.found_in(root)])

    def roots(self) -> Iterable[Spot]:
        return locations.spots(self.run, self.declared.roots)

    def found_in(self, root: Spot) -> Iterator[Definition]:
        for path in self.files_in(root.path):
            item = Item(path, self.kind, self.name_by_path(path, root))
            if root.location.needs_trust and self.run.use(Settings).withholds(item):
                continue
            if (definition := self.read(item, root)) and self.admits(definition):
                yield definition

    def files_in(self, root: str) -> Iterable[str]:
        run, pattern, hidden = self.run, self.declared.files, self.declared.with_hidden
        if "**" in pattern:
            found = walk(run, root, hidden=hidden, order=str)
        else:
            found = run.tree.walk(root, depth=pattern.count("/"), hidden=hidden, order=str)
        matches = glob_matcher(pattern)
        return (path for path in found if matches(paths.relative(path, root)))

    def name_by_path(self, path: str, root: Spot) -> str | None:
        header = self.declared.header
        return None if header and "name" in header.required else name_in(path)

    def read(self, item: Item, root: Spot) -> Definition | None:
        """Return None for a file that does not count, once the run has been told why."""
        if (page := self.page_of(item)) is None:
            return None
        if problem := self.fault(item, page):
            self.run.reject(item, problem)
            return None
        return self.define(item, page, root)

    def page_of(self, item: Item) -> Page | None:
        if header := self.declared.header:
            return header.read(self.run, item)
        return None if (text := self.run.read(item)) is None else Page(text)

    def fault(self, item: Item, page: Page) -> Problem | None:
        return self.declared.header.fault(item.path, page) if self.declared.header else None

    def define(self, item: Item, page: Page, root: Spot) -> Definition:
        name = page.text("name") if self.declared.naming is Naming.BY_FIELD else ""
        named = Item(item.path, item.kind, name) if name else item
        return Definition(named, page, root, page.text("description"), page.body.strip())

    def admits(self, definition: Definition) -> bool:
        """Say whether a sound definition takes part in a clash of names at all."""
        return True

    def settle(self, found: list[Definition]) -> None:
        """Fill `active` and `by_name`, and reject the rest."""
        winners = found if self.declared.clash is Clash.BOTH_COUNT else self._winners(found)
        for definition in winners:
            if problem := self.why_off(definition):
                self.run.reject(definition.item, problem)
            else:
                self.active.append(definition)
                self.by_name.setdefault(definition.name, definition)

    def why_off(self, definition: Definition) -> Problem | None:
        return switched_off(self.run, self.declared.switches, definition.name)

    def key_of(self, definition: Definition) -> str:
        """Give what two definitions that clash have in common."""
        return definition.name

    def _winners(self, found: list[Definition]) -> list[Definition]:
        winners: dict[str, Definition | None] = dict.fromkeys(self.declared.built_in)
        for definition in found:
            if self.declared.clash is Clash.LAST_WINS or self.key_of(definition) not in winners:
                winners[self.key_of(definition)] = definition
        for loser in (one for one in found if winners[self.key_of(one)] is not one):
            winner = winners[self.key_of(loser)]
            if winner and self.declared.merges_copies and _is_copy(loser, winner):
                self.copies.append((loser, winner))
            else:
                self.shadow(loser, winner)
        return [winner for winner in winners.values() if winner]

    def shadow(self, loser: Definition, winner: Definition | None) -> None:
        """Reject the loser of a clash. With no `winner`, one of the harness's own has the name."""
        name, path = loser.name or self.key_of(loser), winner.path if winner else None
        self.run.reject(loser.item, name_clash(self.run, name, path, self.declared.fact))

    def merge_copies(self) -> None:
        """Give each copy its winner's fate, which has to be decided by now."""
        for copy, winner in self.copies:
            self.run.merge(copy.item, winner.path, self.declared.fact)

    def withhold(self, problem: Problem) -> None:
        for definition in self.active:
            self.run.reject(definition.item, problem)


def name_clash(run: Run, name: str, winner: str | None, fact: Fact | None) -> Problem:
    """With no `winner`, one of the harness's own has the name."""
    rival = run.show(winner) if winner else "a built-in one"
    reason, causes = f"{rival} is also named {name}, and wins", (Cause(winner),) if winner else ()
    return Problem(Code.SHADOWED, reason, "rename or remove one of them", causes, fact)


def _is_copy(one: Definition, other: Definition) -> bool:
    return (one.description, one.body) == (other.description, other.body)
