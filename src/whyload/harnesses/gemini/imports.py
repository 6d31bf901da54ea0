"""The `@path` imports of context files."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from whyload import paths
from whyload.errors import LimitError
from whyload.formats import javascript
from whyload.harnesses.gemini.facts import FACTS
from whyload.harnesses.gemini.mentions import Mention, mentions_in, quoted_lines
from whyload.harnesses.gemini.slips import find_slip
from whyload.model import Cause, Code, Item, Kind, Piece, Problem
from whyload.session import Run

SYNTAX = FACTS.observed(
    "imports",
    "An import is `@` after whitespace, then a letter, dot or slash, up to the next whitespace, so "
    "trailing punctuation breaks it. Only backticks protect it. One that fails, even a mere "
    "@mention, is replaced by an error comment.",
    "imports-syntax",
)
BOUNDS = FACTS.observed(
    "imports",
    "An import is relative to the importing file, or absolute, and its real path has to be inside "
    "the top file's repository, or without one its folder. `~` is not expanded.",
    "imports-bounds",
)
DEPTH = FACTS.observed(
    "imports",
    "Imports expand in place, five levels deep. Only a file on the current chain is skipped, so a "
    "repeated import, or one of a file that loads anyway, is sent again.",
    "imports-depth",
    "imports-cycle-and-repeat",
    "import-of-loaded-file",
)
FLAT = FACTS.observed(
    "imports",
    'With `context.importFormat` set to "flat", each imported file follows the top file once, '
    "the last import first. Nested files keep the default format.",
    "imports-flat-format",
)

MAX_DEPTH = 5
# whyload's own limits, for one context file.
MAX_IMPORTS = 20_000
MAX_CHARACTERS = 16_000_000

_DOCUMENT = re.compile(r"\.(md|mdc|mdx|markdown|txt)$", re.IGNORECASE)


class Expansion:
    """One context file with its imports filled in. Raises LimitError."""

    def __init__(self, run: Run, path: str, text: str, markers: Sequence[str], flat: bool) -> None:
        self.run = run
        self.pieces: list[Piece] = []
        self.wrapper = 0
        self._imports = self._characters = 0
        self._texts: dict[str, str | None] = {}
        folder = paths.parent(path)
        self._bound = run.tree.find_up(folder, markers) or folder
        if flat:
            self._append_flat(path, text)
        else:
            self._inline(path, text, ())

    def _inline(self, path: str, text: str, chain: tuple[str, ...]) -> None:
        position = 0
        for mention in self._imports_in(path, text):
            target = paths.join(paths.parent(path), mention.written)
            if len(chain) >= MAX_DEPTH:
                self._report_depth(path, mention, target)
                continue
            self._emit(path, text[position : mention.start])
            position = mention.end
            if target in chain:
                self._emit(path, f"<!-- File already processed: {mention.written} -->")
            elif (content := self._open(path, mention, target)) is not None:
                self.wrapper += 55 + 2 * len(mention.written)
                self._emit(target, "\n")
                self._inline(target, content, (*chain, target))
                self._emit(target, "\n")
            else:
                self._emit(path, self._error_comment(mention, target))
        self._emit(path, text[position:])

    def _append_flat(self, top: str, text: str) -> None:
        # The top file is not among those seen, so an import of it sends it again.
        seen: set[str] = set()
        pending = self._append(top, text)
        while pending:
            path, text = pending.pop()  # so a file's last import comes first
            if path not in seen:
                seen.add(path)
                pending += self._append(path, text)

    def _append(self, path: str, text: str) -> list[tuple[str, str]]:
        """Emit a whole file. Returns the paths and texts of what it imports."""
        self.wrapper += 38 + 2 * len(path)
        self._emit(path, javascript.trim(text) + "\n")
        imported = []
        for mention in self._imports_in(path, text):
            target = paths.join(paths.parent(path), mention.written)
            if (content := self._open(path, mention, target)) is not None:
                imported.append((target, content))
        return imported

    def _emit(self, path: str, text: str) -> None:
        self._characters += len(text)
        if self._characters > MAX_CHARACTERS:
            raise LimitError(f"its imports pass whyload's limit of {MAX_CHARACTERS:,} characters")
        if text:
            self.pieces.append(Piece(path, text))

    def _imports_in(self, path: str, text: str) -> Iterator[Mention]:
        for mention in self.run.tree.remember((mentions_in, path), lambda: mentions_in(text)):
            self._imports += 1
            if self._imports > MAX_IMPORTS:
                raise LimitError(f"it expands past whyload's limit of {MAX_IMPORTS:,} imports")
            if mention.is_import:
                yield mention
            else:
                self._report_form(path, mention, text)

    def _is_inside(self, target: str) -> bool:
        tree = self.run.tree
        real = tree.resolve(target) or tree.landing_place(target)
        return paths.is_within(real, tree.resolve(self._bound) or self._bound)

    def _open(self, path: str, mention: Mention, target: str) -> str | None:
        run = self.run
        if not run.tree.is_file(target):
            self._report_missing(path, mention, target)
        elif self._is_inside(target):
            if target not in self._texts:
                self._texts[target] = run.read(Item(target, Kind.INSTRUCTION))
            return self._texts[target]
        else:
            bound = "the project" if self._bound == run.env.root else f"{run.show(self._bound)}/"
            reason = f"@{mention.written} leads outside {bound}, so it is not imported"
            fix = f"copy the file into {bound}, and import the copy"
            run.broken_import(Cause(path, mention.line), target, reason, fix, BOUNDS)
        return None

    def _error_comment(self, mention: Mention, target: str) -> str:
        error = f"ENOENT: no such file or directory, access '{target}'"
        if not self._is_inside(target):
            error = "Path traversal attempt"
        elif self.run.tree.is_folder(target):
            error = "EISDIR: illegal operation on a directory, read"
        return f"<!-- Import failed: {mention.written} - {error} -->"

    def _report_missing(self, path: str, mention: Mention, target: str) -> None:
        run, folder, written = self.run, paths.parent(path), mention.written
        bare = re.sub(r"#.*|'s$", "", written).rstrip(".,:;!?)]}*_\"'>")
        meant: str | None
        if bare != written and run.tree.is_file(meant := paths.join(folder, bare)):
            reason = f"`{written[len(bare) :]}` counts as part of the path, so @{written} fails"
            fix, fact = f"put a space or a line break after @{bare}", SYNTAX
        elif run.tree.is_file(meant := paths.join(self._bound, bare.lstrip("/"))):
            reason = f"@{written} is looked for from {run.show(path)}, not from the project root"
            fix, fact = f"write @./{paths.relative(meant, folder)}".replace("./../", "../"), BOUNDS
        elif slip := find_slip(run.tree, folder, bare, mention.rest_of_line):
            reason = f"@{written} imports nothing: {slip.reason}"
            for file in slip.meant:
                run.broken_import(Cause(path, mention.line), file, reason, slip.fix, SYNTAX)
            return
        elif _DOCUMENT.search(bare) or re.match(r"\.\.?/\w", bare):
            state = "is a folder" if run.tree.is_folder(target) else "does not exist"
            reason = f"@{written} imports nothing: {run.show(target)} {state}"
            meant, fix, fact = None, "correct the path, or put it in backticks", SYNTAX
        else:
            # A package, a decorator or a person. The comment still names it, so little is lost.
            reason = f"@{written} is taken for an import, and replaced by an error comment"
            problem = Problem(Code.STRIPPED, reason, "put it in backticks", (), SYNTAX)
            run.notice(path, mention.line, problem)
            return
        run.broken_import(Cause(path, mention.line), meant, reason, fix, fact)

    def _report_form(self, path: str, mention: Mention, text: str) -> None:
        run, written = self.run, mention.written
        if written.startswith("~/"):
            meant = paths.join(run.env.home, written[2:])
            reason, fix = f"`~` is not expanded in @{written}", "copy the file beside this one"
        else:
            written = written.rstrip(".,:;!?)]*\"'")
            meant = paths.join(paths.parent(path), written)
            reason = f"@{written} is no import: one has to start with a letter, a dot or a slash"
            fix = f"write @./{written}"
        if mention.after_stray_backtick:
            reason = f"@{written} is taken for code, as a backtick on an earlier line is left open"
            fix = "close or remove that backtick"
        elif mention.start and text[mention.start - 1] not in " \t\r\n":
            before = text[mention.start - 1]
            what = "a byte order mark" if before == "\ufeff" else f"`{before}`"
            reason = f"@{written} is no import, as {what} stands directly before it"
            fix = f"put @{written} on a new line of its own"
        if run.tree.is_file(meant):
            run.broken_import(Cause(path, mention.line), meant, reason, fix, SYNTAX)

    def _report_depth(self, path: str, mention: Mention, target: str) -> None:
        if self.run.tree.is_file(target):
            reason = f"@{mention.written} is past the limit of {MAX_DEPTH} levels of imports"
            fix = "import it from a file higher up the chain"
            self.run.broken_import(Cause(path, mention.line), target, reason, fix, DEPTH)


def quoted_import(run: Run, target: str) -> Problem | None:
    """A file that arrives would import `target`, but for the backticks around the import."""
    loads = [*run.loads, *run.later_loads]
    sources = (p.path for load in loads if load.kind is Kind.INSTRUCTION for p in load.pieces)
    for path in dict.fromkeys(sources):
        if line := run.tree.remember((quoted_lines, path), partial(quoted_lines, run, path)).get(
            target
        ):
            reason = f"its import at {run.show(path)}:{line} lies between backticks, so it is text"
            fix = (
                "take the import out of the code span or fence, or close a stray backtick above it"
            )
            return Problem(Code.BROKEN_IMPORT, reason, fix, (Cause(path, line),), SYNTAX)
    return None
