"""Instruction files: those of the system prompt, and those that a read brings."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from whyload import paths
from whyload.errors import LimitError
from whyload.formats.frontmatter import BOM
from whyload.harnesses.opencode import advice, entries, entry_faults
from whyload.harnesses.opencode.config import Config
from whyload.harnesses.opencode.facts import FACTS
from whyload.harnesses.opencode.layout import CLAUDE_SWITCH, NO_CLAUDE, PROJECT_UP, Layout
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.chain import Chain, Choice, Instructions, Nested, Text
from whyload.mechanisms.locations import HOME, PERSONAL, Location, spots
from whyload.mechanisms.rules import Rules
from whyload.mechanisms.settings import Layer
from whyload.model import Cause, Code, Fact, Item, Kind, Piece, Problem, Step
from whyload.runs.reading import blank, link_end
from whyload.runs.run import Run

USER_FILE = FACTS.observed(
    "instruction files",
    "One personal file comes first: ~/.config/opencode/AGENTS.md, or else ~/.claude/CLAUDE.md.",
    *("user-agents-md", "user-claude-md"),
)
ONE_NAME = FACTS.observed(
    "instruction files",
    "Every file of one name loads, nearest first: the first of AGENTS.md, CLAUDE.md and "
    "CONTEXT.md that exists anywhere on the way to the root, even empty.",
    *("chain-cwd-to-root", "root-agents-md", "claude-md-fallback", "fallback-is-chain-wide"),
    "context-md-and-exact-names",
)
LOOP = FACTS.observed(
    "instruction files",
    "One symlink loop drops every file of its name at the start, and the next name is used.",
    "symlink-loop",
)
LISTED = FACTS.observed(
    "scoped rules",
    "There are none. Files listed under `instructions` in opencode.json load at the start, "
    "frontmatter and all, after the AGENTS.md files.",
    "instructions-globs",
)
NESTED = FACTS.observed(
    "nested files",
    "A read, and not an edit or a write, brings each folder's first of the three names, from the "
    "file's folder up to the launch folder, once. A sibling whose path starts like the launch "
    "folder's counts as below it.",
    *("nested-on-read", "nested-fallback-per-folder", "nested-not-on-edit", "nested-outside-cwd"),
    "read-folder",
)
FACTS.observed(
    "size limits",
    "Instruction files are never cut. They are read as lossy UTF-8, and links are followed and "
    "not deduplicated.",
    *("no-size-cap", "encodings", "symlinks"),
)

_WRAPPER = Wrapper(21, paths=1)
INSTRUCTIONS = Chain(
    fact=ONE_NAME,
    names=("AGENTS.md", "CLAUDE.md", "CONTEXT.md"),
    files_key="instructions",
    folders=PROJECT_UP,
    choice=Choice.FIRST_NAME,
    personal=(Location(PERSONAL, "AGENTS.md"), Location(HOME, ".claude/CLAUDE.md")),
    nested=Nested(fact=NESTED, deepest_first=True, wrapper=_WRAPPER),
    wrapper=_WRAPPER,
)


class OpenCodeInstructions(Instructions):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.is_wanted |= run.use(Rules).is_wanted  # `instructions` may list rule files
        self.layout = run.use(Layout)
        self._no_claude = self.layout.switch(NO_CLAUDE, f"{NO_CLAUDE}_PROMPT")
        self._facts: dict[str, Fact] = {}  # of the launch's files
        self._being_read: str | None = None

    # The launch

    @cached_property
    def personal_files(self) -> list[str]:
        own, *others = (spot.path for spot in spots(self.run, self.declared.personal))
        extra = self.layout.extra
        return [paths.child(extra, paths.name(own)) if extra else own, *others]

    @cached_property
    def at_launch(self) -> list[Text]:
        texts = []
        for files, fact in self.launch_files():
            self._facts |= dict.fromkeys(fresh := self.new(files), fact)
            texts += self.texts(fresh, fact, self.declared.wrapper)
        return texts

    def launch_files(self) -> Iterator[tuple[Iterable[str], Fact]]:
        folders = self.declared.folders.folders(self.run) if self.declared.folders else ()
        is_there = self.run.tree.entry
        by_name = [[p for f in folders if is_there(p := paths.child(f, n))] for n in self.names]
        sound = [group for group in by_name if not self._is_spoilt(group)]
        yield self.chosen([path] for path in self.personal_files), USER_FILE
        yield self.chosen(sound), self.declared.fact
        yield from self.listed_files()

    def listed_files(self) -> Iterator[tuple[Iterable[str], Fact]]:
        for entry, layer in self.run.use(Config).instructions().items():
            try:
                yield self._named_by(entry, layer), LISTED
            except LimitError as error:
                self.run.give_up(Item(layer.path, Kind.SETTINGS), error)

    def _named_by(self, entry: str, layer: Layer) -> list[str]:
        run = self.run
        if entry.startswith(("http://", "https://")):
            entry_faults.remote(run, layer, entry)
            return []
        if files := entries.files_named(run, self.layout, entry):
            return files
        inlined = run.use(Config).inlined.get(layer.path, {})
        if source := next((file for file, text in inlined.items() if text == entry), None):
            entry_faults.inlined_entry(run, layer, source)
        else:
            entry_faults.empty_entry(run, self.layout, layer, entry)
        return []

    def _is_spoilt(self, group: list[str]) -> bool:
        run = self.run
        loop = next((path for path in group if not link_end(run.tree, path)), None)
        if loop is None:
            return False
        reason = f"{run.show(loop)} is a symlink loop, which voids the search for that name"
        problem = Problem(
            Code.UNREADABLE, reason, "repair or remove the link", (Cause(loop),), LOOP
        )
        for path in group:
            run.reject(Item(path, Kind.INSTRUCTION), problem)
        return True

    # Reads

    def touch(self, step: Step) -> None:
        if not self.run.tree.is_folder(step.target):
            self._being_read = step.target
            super().touch(step)
            self._being_read = None

    def folders_down_to(self, folder: str) -> list[str]:
        cwd = self.run.env.cwd
        return [*takewhile(lambda f: f != cwd and f.startswith(cwd), paths.upward(folder))][::-1]

    def new(self, files: Iterable[str]) -> list[str]:
        return super().new(path for path in files if path != self._being_read)

    def forget_reads(self) -> None:
        self.first_paths = {path: path for path in self._facts}

    # Each file

    def counts(self, path: str) -> bool:
        run = self.run
        if not super().counts(path):
            return False
        if not run.tree.exists(path):
            run.read_bytes(Item(path, Kind.INSTRUCTION))  # reports a dangling link
            return False
        if self._no_claude and paths.name(path) == "CLAUDE.md":
            reason, fix = f"{self._no_claude} is set", "unset it, or rename the file to AGENTS.md"
            problem = Problem(Code.DISABLED, reason, fix, fact=CLAUDE_SWITCH)
            run.reject(Item(path, Kind.INSTRUCTION), problem)
            return False
        return True

    def why_hidden(self, path: str, winners: list[str]) -> Problem:
        shown, name, fact = self.run.show(winners[0]), paths.name(winners[0]), self._fact_of(path)
        reason = f"{shown} exists, and {paths.name(path)} is only a fallback for it"
        listing = f"list it under `instructions` in {self.harness.names['config']}"
        fix = f"move its text into {name} or {listing}"
        if fact is self.declared.fact and paths.child(paths.parent(path), name) not in winners:
            reason += ", in every folder up to the root"
            fix = f"rename it to {name}, or {listing}"
        return Problem(Code.SHADOWED, reason, fix, tuple(map(Cause, winners)), fact)

    def read(self, item: Item) -> str | None:
        """A file of only white space is sent."""
        if (text := self.run.read(item)) in ("", BOM):
            self.run.reject(item, blank(self._fact_of(item.path)))
        return (text or "").removeprefix(BOM) or None

    def expanded(self, path: str, text: str) -> tuple[Sequence[Piece], int]:
        self.review(path, text)
        return super().expanded(path, text)

    def review(self, path: str, text: str) -> None:
        advice.file_references(self.run, path, text)
        if self._facts.get(path) is LISTED:
            advice.scope_keys(self.run, path, text, LISTED)

    def _fact_of(self, path: str) -> Fact:
        if path in self._facts or path in self.personal_files:
            return self._facts.get(path, USER_FILE)
        nested = None if paths.parent(path) in self.layout.chain else self.declared.nested
        return (nested or self.declared).fact
