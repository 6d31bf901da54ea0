"""The `@path` imports of context files."""

import re
from collections.abc import Iterator
from functools import partial
from typing import cast

from whyload import paths
from whyload.formats import javascript
from whyload.harnesses.gemini.facts import FACTS
from whyload.harnesses.gemini.mentions import Word, mentions_in, quoted_lines
from whyload.harnesses.gemini.slips import find_slip
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.imports import Expansion, Imports, Mention, Placing
from whyload.model import Cause, Code, Kind, Problem
from whyload.regexes import regex
from whyload.runs.run import Run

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

IMPORTS = Imports(
    fact=DEPTH,
    bounds=BOUNDS,
    scan=mentions_in,
    depth=5,
    placing=Placing.IN_PLACE,
    repeats=True,
    wrapper=Wrapper(53, names=2),
)

_FLAT_WRAPPER = Wrapper(36, paths=2)
_DOCUMENT = regex(r"\.(md|mdc|mdx|markdown|txt)$", re.IGNORECASE)


class GeminiExpansion(Expansion):
    def add_flat(self, top: str, text: str) -> None:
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
        self.wrapper += _FLAT_WRAPPER.around(path)
        self.emit(path, javascript.trim(text) + "\n")
        targets = filter(None, (self.target_of(path, one) for one in self.mentions(path, text)))
        return [(one, content) for one in targets if (content := self.read(one)) is not None]

    def mentions(self, path: str, text: str) -> Iterator[Mention]:
        for word in cast("Iterator[Word]", super().mentions(path, text)):
            if word.is_import:
                yield word
            else:
                self._report_form(path, word, text)

    def note_for(self, host: str, mention: Mention, is_repeat: bool) -> str:
        if is_repeat:
            return f"<!-- File already processed: {mention.written} -->"
        target = self.path_of(host, mention)
        error = f"ENOENT: no such file or directory, access '{target}'"
        if not self.is_inside(target):
            error = "Path traversal attempt"
        elif self.run.tree.is_folder(target):
            error = "EISDIR: illegal operation on a directory, read"
        return f"<!-- Import failed: {mention.written} - {error} -->"

    def report_missing(self, path: str, mention: Mention, target: str) -> None:
        run, folder, written = self.run, paths.parent(path), mention.written
        bare = re.sub(r"#.*|'s$", "", written).rstrip(".,:;!?)]}*_\"'>")
        meant: str | None
        if bare != written and run.tree.is_file(meant := paths.join(folder, bare)):
            reason = f"`{written[len(bare) :]}` counts as part of the path, so @{written} fails"
            fix, fact = f"put a space or a line break after @{bare}", SYNTAX
        elif run.tree.is_file(meant := paths.join(self.bound, bare.lstrip("/"))):
            reason = f"@{written} is looked for from {run.show(path)}, not from the project root"
            fix, fact = f"write @./{paths.relative(meant, folder)}".replace("./../", "../"), BOUNDS
        elif slip := find_slip(run.tree, folder, bare, cast(Word, mention).rest_of_line):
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

    def _report_form(self, path: str, mention: Word, text: str) -> None:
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
