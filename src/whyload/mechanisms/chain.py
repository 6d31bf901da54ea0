"""Instruction files, such as AGENTS.md: those of the launch, and those that a touch brings."""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from functools import cached_property
from typing import ClassVar

from msgspec import Struct

from whyload import paths
from whyload.errors import LimitError
from whyload.formats.frontmatter import BOM
from whyload.mechanisms import locations
from whyload.mechanisms.base import Mechanism, Row, Wrapper, as_code
from whyload.mechanisms.compaction import Conversation, Return
from whyload.mechanisms.imports import Expansion, Imports
from whyload.mechanisms.locations import Anchor, Folders, Location
from whyload.model import Cause, Code, Fact, Item, Kind, Piece, Problem, Step, StepKind, Tier
from whyload.runs.reading import blank
from whyload.runs.run import Run
from whyload.wording import series


class Choice(Enum):
    """Which of the names count."""

    ALL = "all"
    FIRST_IN_FOLDER = "a folder's first"
    FIRST_NAME = "the first name that any folder has"


class Nested(Struct, frozen=True, kw_only=True):
    """The files that work below the launch folder brings."""

    fact: Fact
    on: tuple[StepKind, ...] = (StepKind.READ,)
    deepest_first: bool = False
    wrapper: Wrapper = Wrapper()


class Chain(Struct, frozen=True, kw_only=True):
    fact: Fact
    names: tuple[str, ...]
    usual: str | None = None  # the name to recommend, if that is not the first
    folders: Anchor | None  # None where nothing loads at launch
    choice: Choice = Choice.ALL
    names_key: str | None = None  # the setting that gives more names
    files_key: str | None = None  # the setting that lists more files, from the project root
    personal: tuple[Location, ...] = ()
    nested: Nested | None = None
    names_others: bool = False  # work in a folder has the model told of its file, without the text
    imports: Imports | None = None
    merges_links: Fact | None = None  # the evidence, if two paths to one file bring it once
    cap: str = "none"  # in words; a harness that has one applies it in a quirk
    cap_setting: tuple[str, int] | None = None  # the key that raises it, and its default in bytes
    wrapper: Wrapper = Wrapper()  # around each file
    frame: int = 0  # the characters around all the launch's files, if there are any

    def rows(self) -> Iterator[Row]:
        yield Row("instructions: names", as_code(self.names), self.fact)
        if keys := as_code(filter(None, (self.names_key, self.files_key))):
            yield Row("instructions: setting for more", keys, self.fact)
        yield Row("instructions: which count", self.choice.value, self.fact)
        yield Row(
            "instructions: at launch", self.folders.label if self.folders else "none", self.fact
        )
        steps = series(self.nested.on, "or") if self.nested else "never"
        steps += "; the model is asked to read them" if self.names_others else ""
        yield Row("instructions: nested, on", steps, self.nested.fact if self.nested else self.fact)
        yield Row("instructions: size cap", self.cap, self.fact)
        yield from (
            self.imports.rows() if self.imports else [Row("imports: depth", "none", self.fact)]
        )


class Text(Struct, frozen=True):
    """An instruction file as it is sent."""

    item: Item
    pieces: Sequence[Piece]
    wrapper: int
    fact: Fact


class Instructions(Mechanism):
    """Each step of finding, reading and sending is a method, which a quirk can override."""

    kinds: ClassVar[tuple[Kind, ...]] = (Kind.INSTRUCTION,)
    expansion: ClassVar[type[Expansion]] = Expansion

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.declared = self.harness.instructions
        self.first_paths: dict[str, str] = {}  # by real path, where links are merged
        self.names: Sequence[str] = self.declared.names
        self.twins: list[tuple[str, str]] = []

    # The launch

    def send(self) -> None:
        texts = self.at_launch if self.is_wanted else ()
        self.run.frame(self.declared.frame if texts else 0)
        for text in texts:
            self.run.send(text.item, text.pieces, Tier.ALWAYS, text.fact, wrapper=text.wrapper)
        self.merge_twins()

    @cached_property
    def at_launch(self) -> list[Text]:
        declared, run = self.declared, self.run
        personal = [spot.path for spot in locations.spots(run, declared.personal)]
        folders = declared.folders.folders(run) if declared.folders else ()
        files = [*self.chosen([[path] for path in personal]), *self.files_in(folders)]
        return self.texts(self.new(files), declared.fact, declared.wrapper)

    # Work on a file

    def touch(self, step: Step) -> None:
        if self.declared.nested and step.kind in self.declared.nested.on:
            self.enter(paths.parent(step.target))

    def enter(self, folder: str) -> None:
        for text in self.nested_texts(folder):
            self.run.send(text.item, text.pieces, Tier.SCOPED, text.fact, wrapper=text.wrapper)
        self.merge_twins()

    def nested_texts(self, folder: str) -> list[Text]:
        if not (nested := self.declared.nested):
            return []
        folders = self.folders_down_to(folder)
        ordered = folders[::-1] if nested.deepest_first else folders
        if self.declared.choice is Choice.FIRST_NAME:  # each folder below makes its own choice
            files = [path for one in ordered for path in self.files_in([one])]
        else:
            files = self.files_in(ordered)
        return self.texts(self.new(files), nested.fact, nested.wrapper)

    def folders_down_to(self, folder: str) -> list[str]:
        cwd = self.run.env.cwd
        return paths.downward(cwd, folder)[1:] if paths.is_within(folder, cwd) else []

    def compact(self) -> None:
        declared = self.harness.compaction
        if declared and declared.scoped is Return.ON_TOUCH:
            gone = self.run.use(Conversation).just_dropped
            self.first_paths = {k: path for k, path in self.first_paths.items() if path not in gone}

    # Finding

    def files_in(self, folders: Iterable[str]) -> list[str]:
        """List the files of these folders that count, and reject those that another hides."""
        choice = self.declared.choice
        by_folder = [[paths.join(folder, name) for name in self.names] for folder in folders]
        if choice is Choice.FIRST_NAME:
            return self.chosen(zip(*by_folder, strict=True))
        if choice is Choice.ALL:
            return [path for files in by_folder for path in files if self.counts(path)]
        return [path for files in by_folder for path in self.chosen([one] for one in files)]

    def chosen(self, groups: Iterable[Iterable[str]]) -> list[str]:
        """Return the files of the first group that has any, or of all under Choice.ALL."""
        winners: list[str] = []
        for group in groups:
            present = list(filter(self.counts, group))
            if not winners or self.declared.choice is Choice.ALL:
                winners += present
                continue
            for path in present:
                self.run.reject(Item(path, Kind.INSTRUCTION), self.why_hidden(path, winners))
        return winners

    def counts(self, path: str) -> bool:
        return self.run.tree.entry(path) is not None

    def why_hidden(self, path: str, winners: list[str]) -> Problem:
        shown = self.run.show(winners[0])
        reason, fix = f"{shown} comes first, and takes its place", f"move its text into {shown}"
        return Problem(Code.SHADOWED, reason, fix, tuple(map(Cause, winners)), self.declared.fact)

    def new(self, files: Iterable[str]) -> list[str]:
        """Leave out the files that the model has had already."""
        fresh = []
        for path in files:
            key = (self.declared.merges_links and self.run.tree.resolve(path)) or path
            if key not in self.first_paths:
                self.first_paths[key] = path
                fresh.append(path)
            elif self.first_paths[key] != path:
                self.twins.append((path, self.first_paths[key]))
        return fresh

    def merge_twins(self) -> None:
        for path, first in self.twins:
            self.run.merge(Item(path, Kind.INSTRUCTION), first, self.declared.merges_links)
        self.twins.clear()

    # Reading

    def texts(self, files: Iterable[str], fact: Fact, wrapper: Wrapper) -> list[Text]:
        found = []
        for item in (Item(path, Kind.INSTRUCTION) for path in files):
            try:
                if (text := self.read(item)) is not None:
                    pieces, inside = self.expanded(item.path, text)
                    found.append(Text(item, pieces, wrapper.around(item.path) + inside, fact))
            except LimitError as error:
                self.run.give_up(item, error)
        return found

    def read(self, item: Item) -> str | None:
        """Return None for a file that brings nothing, once the run has been told why."""
        if (text := self.run.read(item)) is None:
            return None
        if not text.removeprefix(BOM).strip():
            self.run.reject(item, blank(self.declared.fact))
            return None
        return text.removeprefix(BOM)

    def expanded(self, path: str, text: str) -> tuple[Sequence[Piece], int]:
        """Give the text with its imports, and the characters that are put around those."""
        if not self.declared.imports:
            return [Piece(path, text)], 0
        expansion = self.expansion(self.run, self.declared.imports, self.bound_of(path))
        expansion.add(path, text)
        return expansion.pieces, expansion.wrapper

    def bound_of(self, path: str) -> str:
        """Return the folder that a file's imports have to stay in."""
        root = self.run.use(Folders).root
        return root if paths.is_within(path, root) else paths.parent(path)
