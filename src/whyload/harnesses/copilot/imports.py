"""`@path` imports in instruction files."""

import re
from collections.abc import Iterator
from functools import lru_cache

from whyload import paths
from whyload.harnesses.copilot.facts import FACTS
from whyload.harnesses.copilot.layout import spellings
from whyload.harnesses.copilot.text import read_text
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.imports import Expansion, Imports, Mention, Placing
from whyload.model import Cause, Code, Fact, Item, Kind, Piece, Problem
from whyload.regexes import regex
from whyload.runs.run import Run

EXPANSION = FACTS.observed(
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
    "paths and ~ fail, and every failure is silent. An imported link counts as its target.",
    "imports-bounds",
    "imports-odd-paths",
)
SYNTAX = FACTS.observed(
    "imports",
    "An @ starts a path unless it could be part of an email address. The path runs to white space "
    "or a quote, less closing punctuation, and needs a dot or a slash. Backticks and fences "
    "protect it; comments and indented code do not.",
    "imports-syntax",
    "imports-delimiters",
    "imports-backticks",
    "imports-fences",
)
COUNT = FACTS.observed("imports", "One top file inlines at most 64 others.", "imports-count")

_MAX_FILES = 64
_REPEAT_WRAPPER = Wrapper(68, paths=1)
_FENCE = regex(r"\s*(```|~~~)")
# A span that is never closed runs to the end of its line.
_SPAN_OR_AT = regex(r"(`++)(?:.*?(?<!`)\1(?!`)|.*)|(?<![A-Za-z0-9_.+%-])@")
_PATH = regex(r"""[^\s`'"<>]{0,512}""")  # bounded, as each @ in a word starts a path anew
_CLOSING = ".,;:!?)]}"
_PLAIN_IMPORT = regex(r"[\w./~-]+\.(?:md|mdc|mdx|markdown|txt)", re.IGNORECASE)
_LOAD_BY_THEMSELVES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
_GLUED = regex(r"([\w./-]+\.md)[^\w./-]")


def _expands_in(path: str) -> bool:
    name = paths.name(path).lower()
    is_rule = name.endswith(".instructions.md") or "/.claude/rules/" in path
    return name != "gemini.md" and not is_rule


def mentions(text: str) -> tuple[Mention, ...]:
    """Find each @path outside code."""
    return _find_mentions(text) if "@" in text else ()


@lru_cache(maxsize=8)  # a writer traces the same files many times over
def _find_mentions(text: str) -> tuple[Mention, ...]:
    paths_found = []
    fence, offset = "", 0
    for number, line in enumerate(text.split("\n"), 1):
        if found := _FENCE.match(line):
            fence = "" if found[1] == fence else fence or found[1]
        elif not fence and "@" in line:
            for match in _SPAN_OR_AT.finditer(line):
                path = None if match[1] else _PATH.match(line, match.end())
                if path and (written := path[0].rstrip(_CLOSING)) and "\0" not in written:
                    end = offset + match.end() + len(written)
                    paths_found.append(Mention(written, offset + match.start(), end, number))
        offset += len(line) + 1
    return tuple(paths_found)


IMPORTS = Imports(
    fact=EXPANSION,
    bounds=BOUNDS,
    scan=mentions,
    depth=8,
    placing=Placing.AFTER_MENTION,
    wrapper=Wrapper(71, paths=1),
    can_bring=lambda host, _target: _expands_in(host),
)


class CopilotExpansion(Expansion):
    """Imports are known by their real paths, and a failed one is told apart by its likely cause."""

    def __init__(self, run: Run, bound: str, *, follows_link: bool) -> None:
        """With `follows_link`, the imports of a linked top file start from where it really is."""
        super().__init__(run, IMPORTS, run.tree.resolve(bound) or bound)
        self._follows_link = follows_link
        self._last_found: tuple[str, int] | None = None  # the file and the end of a mention

    def inline(self, host: str, target: str, text: str, chain: tuple[str, ...]) -> None:
        self.emit(host, "\n")
        self.add(target, text, chain)
        if not text:  # an empty file arrives too, as its wrapper
            self.pieces.append(Piece(target, ""))

    def read(self, target: str) -> str | None:
        return read_text(self.run, Item(target, Kind.INSTRUCTION))

    def is_too_deep(self, host: str, mention: Mention, depth: int) -> bool:
        limit = self.declared.depth
        if depth >= limit and (target := self._new_target(host, mention)):
            reason, fix = f"imports stop at {limit} levels", "import it from a file higher up"
            self._fail(host, mention, target, reason, fix, EXPANSION)
        return depth >= limit

    def target_of(self, host: str, mention: Mention) -> str | None:
        target = self._new_target(host, mention)
        if target and len(self.seen) > _MAX_FILES:
            reason = f"imports stop after {_MAX_FILES} files"
            self._fail(host, mention, target, reason, "merge some of the imported files", COUNT)
            return None
        return target

    def _new_target(self, host: str, mention: Mention) -> str | None:
        """Return the file that a mention names, unless it has been inlined already."""
        if self._last_found == (host, mention.end):  # an @ inside a path that worked starts nothing
            return None
        if not (target := self._real_target(host, mention)) or target not in self.seen:
            return target
        self._last_found = host, mention.end
        self.wrapper += _REPEAT_WRAPPER.around(target)
        return None

    def _real_target(self, host: str, mention: Mention) -> str | None:
        tree, written = self.run.tree, mention.written
        if written.startswith("~/") or paths.is_absolute(written):
            meant = paths.join(self.run.env.home, written.removeprefix("~/"))
            fix = "move the file into the project, and write its path from this file"
            self._fail(host, mention, meant, "absolute and ~ paths are not followed", fix, BOUNDS)
            return None
        folder = paths.parent((self._follows_link and tree.resolve(host)) or host)
        target = tree.resolve(paths.child(folder, written))
        if not target or not tree.is_file(target):
            self._fail(host, mention, *self._why_missing(folder, written), BOUNDS)
        elif "." not in written and "/" not in written:
            reason = "the path has neither a dot nor a slash"
            self._fail(host, mention, target, reason, f"write @./{written}", SYNTAX)
        elif not paths.is_within(target, self.bound):
            reason = f"the file lies outside {self.bound}"
            self._fail(host, mention, target, reason, "copy the file inside", BOUNDS)
        else:
            return target
        return None

    def _why_missing(self, folder: str, written: str) -> tuple[str, str, str]:
        """Give the file that was probably meant, the reason and the fix."""
        tree = self.run.tree
        meant = paths.join(self.bound, written)
        reason, fix = "there is no such file", "correct the path, or remove the import"
        glued = _GLUED.match(written)
        if tree.is_file(meant):
            reason = "the path is taken from the importing file's folder, not from the root"
            fix = f"write @{paths.relative(meant, folder)}"
        elif glued and tree.is_file(paths.join(folder, glued[1])):
            meant = paths.join(folder, glued[1])
            reason, fix = "what follows the name counts as path", f"put a space after @{glued[1]}"
        elif tree.is_file(forward := paths.join(folder, written.replace("\\", "/"))):
            meant = forward
            reason, fix = "a backslash separates folders on Windows only", "use forward slashes"
        elif "." in written and (
            alike := spellings(tree, paths.parent(forward), paths.name(forward))
        ):
            meant = alike[0]
            reason, fix = "letter case counts on this file system", f"write {paths.name(meant)}"
        return meant, reason, fix

    def _fail(
        self, host: str, mention: Mention, meant: str, why: str, fix: str, fact: Fact
    ) -> None:
        """Report a mention that was plainly meant as an import."""
        at, written = Cause(host, mention.line), mention.written
        exists = self.run.tree.is_file(meant)
        is_personal = written.startswith("~/")  # each user may have one, or not
        if exists or (_PLAIN_IMPORT.fullmatch(written) and not is_personal):
            reason = f"@{written} in {self.run.show(at.path)} brings nothing: {why}"
            # An instruction file may still load by itself, so its fate is not settled here.
            is_lost = exists and not (
                paths.name(meant) in _LOAD_BY_THEMSELVES and paths.is_within(meant, self.bound)
            )
            self.run.broken_import(at, meant if is_lost else None, reason, fix, fact)


def unexpanded(run: Run, path: str, text: str, root: str) -> Iterator[tuple[str, Problem]]:
    """Find the prose files that a file of a kind that expands no imports tries to import."""
    for mention in mentions(text):
        written, line = mention.written, mention.line
        target = paths.join(paths.parent(path), written)
        if _PLAIN_IMPORT.fullmatch(written) and run.tree.is_file(target):
            reason = f"@{written} brings nothing: imports do not expand in {run.show(path)}"
            fix = f"paste its text in, or add @{paths.relative(target, root)} to AGENTS.md"
            problem = Problem(Code.BROKEN_IMPORT, reason, fix, (Cause(path, line),), EXPANSION)
            yield target, problem
