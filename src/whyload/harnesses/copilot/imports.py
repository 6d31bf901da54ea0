"""`@path` imports in instruction files."""

import re
from collections.abc import Iterator

from whyload import paths
from whyload.harnesses.copilot.facts import FACTS
from whyload.harnesses.copilot.text import read_text
from whyload.model import Cause, Fact, Item, Kind, Piece
from whyload.session import Run

IMPORTS = FACTS.observed(
    "imports",
    "@path expands in copilot-instructions.md, AGENTS.md and CLAUDE.md, to eight levels, and not "
    "in GEMINI.md or rule files. A file is inlined once for each top file, so a CLAUDE.md that "
    "imports AGENTS.md doubles it.",
    "imports-by-file-kind",
    "imports-depth",
    "imports-cycle-and-repeat",
    "claude-imports-agents",
)
BOUNDS = FACTS.observed(
    "imports",
    "A path is relative to the importing file and has to really lie inside the root. Absolute "
    "paths and ~ fail, and every failure is silent.",
    "imports-bounds",
)
SYNTAX = FACTS.observed(
    "imports",
    "The @ follows white space, a bracket or a quote, and the path needs a dot. Code spans and "
    "fences protect it; comments and indented code do not.",
    "imports-syntax",
)

MAX_DEPTH = 8
_WRAPPER, _REPEAT_WRAPPER = 73, 68
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_SPAN_OR_MENTION = re.compile(r"""(`+).*?\1|(?<![^\s(\["])@([\w./~-]+)""")
_PROSE = (".md", ".mdc", ".mdx", ".markdown", ".txt")


def mentions(text: str) -> Iterator[tuple[str, int, int]]:
    """Each @path outside code: the path as written, where it ends, and its line."""
    if "@" not in text:
        return
    fence, offset = "", 0
    for number, line in enumerate(text.split("\n"), 1):
        if found := _FENCE.match(line):
            fence = "" if fence and found[1].startswith(fence) else fence or found[1]
        elif not fence and "@" in line:
            for match in _SPAN_OR_MENTION.finditer(line):
                if written := (match[2] or "").rstrip("."):
                    yield written, offset + match.start(2) + len(written), number
        offset += len(line) + 1


class Expansion:
    """One top file with its imports inlined."""

    def __init__(self, run: Run, path: str, text: str, bound: str) -> None:
        self.run = run
        self.pieces: list[Piece] = []
        self.wrapper = 0
        self._bound = run.tree.resolve(bound) or bound
        self._seen = {run.tree.resolve(path)}
        self._inline(path, text, 0)

    def _inline(self, path: str, text: str, depth: int) -> None:
        start = 0
        for written, end, line in mentions(text):
            target = self._target(Cause(path, line), written, depth)
            if target is None:
                continue
            if (real := self.run.tree.resolve(target)) in self._seen:
                self.wrapper += _REPEAT_WRAPPER + len(target)
            elif (content := read_text(self.run, Item(target, Kind.INSTRUCTION))) is not None:
                self._seen.add(real)
                self.pieces.append(Piece(path, text[start:end] + "\n"))
                self.wrapper += _WRAPPER + len(target) - 1
                self._inline(target, content, depth + 1)
                start = end
        self.pieces.append(Piece(path, text[start:]))

    def _target(self, at: Cause, written: str, depth: int) -> str | None:
        """The file that a mention brings. One that was plainly meant and fails is reported."""
        tree, folder = self.run.tree, paths.parent(at.path)
        if written.startswith("~/") or paths.is_absolute(written):
            target = paths.join(self.run.env.home, written.removeprefix("~/"))
            fix = "move the file into the project, and write its path from this file"
            self._fail(at, written, target, "absolute and ~ paths are not followed", fix, BOUNDS)
            return None
        target = paths.join(folder, written)
        if not tree.is_file(target):
            self._missing(at, written)
        elif "." not in written:
            self._fail(at, written, target, "the path has no dot", f"write @./{written}", SYNTAX)
        elif not paths.is_within(tree.resolve(target) or target, self._bound):
            reason = f"the file lies outside {self._bound}"
            self._fail(at, written, target, reason, "copy the file inside", BOUNDS)
        elif depth >= MAX_DEPTH:
            reason = f"imports stop at {MAX_DEPTH} levels"
            self._fail(at, written, target, reason, "import it from a file higher up", IMPORTS)
        else:
            return target
        return None

    def _missing(self, at: Cause, written: str) -> None:
        from_root = paths.join(self._bound, written)
        reason, fix = "there is no such file", "correct the path, or remove the import"
        if self.run.tree.is_file(from_root):
            reason = "the path is taken from the importing file's folder, not from the root"
            fix = f"write @{paths.relative(from_root, paths.parent(at.path))}"
        self._fail(at, written, from_root, reason, fix, BOUNDS)

    def _fail(self, at: Cause, written: str, meant: str, why: str, fix: str, fact: Fact) -> None:
        exists = self.run.tree.is_file(meant)
        if exists or written.lower().endswith(_PROSE):
            reason = f"@{written} in {self.run.show(at.path)} brings nothing: {why}"
            self.run.broken_import(at, meant if exists else None, reason, fix, fact)


def notice_unexpanded(run: Run, path: str, text: str) -> None:
    """Report the imports of prose in a kind of file that expands none."""
    for written, _, line in mentions(text):
        target = paths.join(paths.parent(path), written)
        if written.lower().endswith(_PROSE) and run.tree.is_file(target):
            reason = f"@{written} brings nothing: imports do not expand in {run.show(path)}"
            fix = "import it from AGENTS.md, or paste its text in"
            meant = None if paths.name(target).upper() in ("AGENTS.MD", "CLAUDE.MD") else target
            if meant:
                run.broken_import(Cause(path, line), meant, reason, fix, IMPORTS)
