"""Instruction files: copilot-instructions.md, AGENTS.md, CLAUDE.md and GEMINI.md."""

from collections.abc import Iterator

from whyload import paths
from whyload.harnesses.copilot.facts import FACTS
from whyload.harnesses.copilot.imports import Expansion
from whyload.harnesses.copilot.layout import ROOT, Layout, spellings
from whyload.harnesses.copilot.text import escape, read_text
from whyload.model import Cause, Code, Item, Kind, Piece, Problem, Tier
from whyload.session import Run

AT_START = FACTS.observed(
    "instruction files",
    "The start brings ~/.copilot/copilot-instructions.md; .github/copilot-instructions.md of the "
    "root and the launch folder; AGENTS.md, CLAUDE.md and GEMINI.md of both; then those of each "
    "folder between, deepest first. No local or override file counts.",
    "root-files-order",
    "launch-from-subfolder",
    "middle-folders",
    "user-files",
    "foreign-files-ignored",
)
DOT_CLAUDE = FACTS.observed(
    "instruction files",
    ".claude/CLAUDE.md loads from any folder but the root and the launch folder.",
    "dot-claude-at-root",
)
MERGING = FACTS.observed(
    "instruction files",
    "At the start, instruction files with exactly the same text are sent once. On a read, only "
    "two names for one file in one folder are.",
    "dedupe-identical-content",
    "dedupe-whitespace",
    "dedupe-across-kinds",
    "dedupe-across-levels",
)
NESTED = FACTS.observed(
    "nested files",
    "Reading a file brings the instruction and rule files of each new folder from its own up to "
    "the root, once. Editing or creating a file brings nothing.",
    "nested-on-read",
    "nested-on-edit-and-write",
    "nested-outside-cwd",
    "on-read-order",
)

OWN_FILE, DOT_CLAUDE_FILE = ".github/copilot-instructions.md", ".claude/CLAUDE.md"
AGENT_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
NAMES = (OWN_FILE, "AGENTS.md", "CLAUDE.md", DOT_CLAUDE_FILE, "GEMINI.md")
REMINDER_WRAPPER = 106
_WRAPPER = 45


class Instructions:
    def __init__(self, run: Run, layout: Layout) -> None:
        self.run, self.layout = run, layout

    def send_at_start(self) -> None:
        first_with_text: dict[str, str] = {}
        for item, bound in self._at_start():
            if (expanded := self._expand(item, bound)) is None:
                continue
            pieces, wrapper = expanded
            text = "".join([piece.text for piece in pieces])
            if text in first_with_text:
                self.run.merge(item, first_with_text[text], MERGING)
            else:
                first_with_text[text] = item.path
                self.run.send(item, pieces, Tier.ALWAYS, AT_START, wrapper=_WRAPPER + wrapper)

    def send_on_read(self, folder: str) -> None:
        first_name: dict[str | None, str] = {}
        for item in self._named(folder, NAMES):
            if (expanded := self._expand(item, self.layout.root)) is None:
                continue
            twin = first_name.setdefault(self.run.tree.resolve(item.path), item.path)
            if twin != item.path:
                self.run.merge(item, twin, MERGING)
            else:
                pieces = [Piece(piece.path, escape(piece.text)) for piece in expanded[0]]
                self.run.send(item, pieces, Tier.SCOPED, NESTED)

    def _at_start(self) -> Iterator[tuple[Item, str]]:
        """Each file, with the folder that its imports have to stay in."""
        layout = self.layout
        for item in self._named(layout.personal, ("copilot-instructions.md",)):
            yield item, layout.personal
        for folders, names in [
            (layout.ends, (OWN_FILE,)),
            (layout.ends, AGENT_FILES),
            (layout.between, NAMES),
        ]:
            for folder in folders:
                yield from ((item, layout.root) for item in self._named(folder, names))

    def _named(self, folder: str, names: tuple[str, ...]) -> Iterator[Item]:
        for name in names:
            found = spellings(self.run.tree, folder, name)
            for path in found[1:]:
                reason = f"{self.run.show(found[0])} differs only in letter case, and wins"
                problem = Problem(Code.SHADOWED, reason, "merge them", (Cause(found[0]),), ROOT)
                self.run.reject(Item(path, Kind.INSTRUCTION), problem)
            yield from (Item(path, Kind.INSTRUCTION) for path in found[:1])

    def _expand(self, item: Item, bound: str) -> tuple[list[Piece], int] | None:
        """The file's text with its imports, and the length of their wrappers."""
        if (text := read_text(self.run, item)) is None:
            return None
        if paths.name(item.path).lower() == "gemini.md":
            return [Piece(item.path, text)], 0
        expansion = Expansion(self.run, item.path, text, bound)
        return expansion.pieces, expansion.wrapper
