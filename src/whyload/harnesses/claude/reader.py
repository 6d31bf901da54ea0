"""Reading an instruction file or a rule, with all that it imports."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.errors import LimitError
from whyload.formats import javascript
from whyload.globs import Matcher, expand_braces, glob_matcher
from whyload.harnesses.claude import changes, false_imports, imports, markdown
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.denials import Denials
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.header import Page, read_page, size_of
from whyload.harnesses.claude.modes import Modes, Part
from whyload.mechanisms.base import Mechanism
from whyload.mechanisms.settings import Layer
from whyload.model import Cause, Code, Item, Kind, Problem
from whyload.runs.run import Run

EXCLUDES = FACTS.observed(
    "settings",
    "The claudeMdExcludes globs of all settings files are matched against the absolute paths of "
    "instruction files, rules and imports. A relative pattern matches nothing.",
    "claude-md-excludes",
)
LINKS = FACTS.observed(
    "instruction files",
    "A file loads once however many symlinks lead to it. A CLAUDE.md may link anywhere, but a "
    "project rule that links outside the launch folder, or to a .mdc file, is skipped.",
    "rules-link-suffix",
    "nested-links",
    "symlinks-deduplicated",
    "symlinks-outside-project",
)
SIZES = FACTS.observed(
    "size limits",
    "A file over 4 MiB is skipped. Files that load at launch are never cut; one that loads later "
    "is cut at 5% of the model's window: 150,000 characters by default, and at least 40,000.",
    "large-file",
    "large-scoped-rule",
)

_MAX_BYTES = 4 * 1024 * 1024
_LEAST_LATE_CHARACTERS, _WINDOW_PARTS = 40_000, 20
CAPS = "a file over 4 MiB is skipped; one that loads later is cut at 5% of the window"


class Entry(Struct, frozen=True):
    """A file that was read. An import is an entry of its own, after its importer."""

    item: Item
    page: Page
    text: str
    known_as: str  # the harness knows a rule by its real path, and a linked CLAUDE.md by the link's
    importer: Cause | None


class Visit(Struct):
    """One pass over some files, in which each is read once."""

    outside: bool = False  # whether imports and links may leave the launch folder
    is_personal: bool = False  # if so, no permission rule applies
    seen: dict[str, str] = {}  # real path -> the path under which it was read
    twins: list[tuple[Item, str]] = []


class Reader(Mechanism):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.config, self._denials = run.use(Config), run.use(Denials)
        self._excludes = list(self._exclusions())
        self._modes = run.use(Modes)

    def withholds(self, entry: Entry, *, is_late: bool = False) -> bool:
        """Reject a file if a variable turns all of its kind off, and say whether it was."""
        off = self._modes.why_off(Part.INSTRUCTIONS)
        if off := off or (self._modes.why_off(Part.ATTACHMENTS) if is_late else None):
            self.run.reject(entry.item, off)
        return bool(off)

    def file(
        self, item: Item, visit: Visit, importer: Cause | None = None, hops: int = 0
    ) -> list[Entry]:
        tree = self.run.tree
        real = tree.resolve(item.path) or item.path
        if real in visit.seen:
            if visit.seen[real] != item.path:
                visit.twins.append((item, visit.seen[real]))
            return []
        is_exempt = visit.is_personal or not self.harness.has(changes.DENIES_INSTRUCTIONS)
        denied = None if is_exempt else self._denials.why_denied(item.path)
        if problem := self._why_excluded(item, real) or denied:
            self._reject_with_imports(item, real, problem)
            return []
        if not (entry := self._entry(item, real, importer)):
            return []
        visit.seen[real] = item.path
        entries, targets = [entry], set()
        for mention in self._digest(item.path, entry.page)[1]:
            at = Cause(item.path, entry.page.body_line + mention.line)
            if target := imports.follow(self.run, mention, at, hops, visit.outside):
                entries += self.file(Item(target, _kind_of(target)), visit, at, hops + 1)
                targets.add(target)
        false_imports.check_instructions(self.run, item.path, entry.page, entry.text, targets)
        return entries

    def _reject_with_imports(self, item: Item, real: str, problem: Problem) -> None:
        self.run.reject(item, problem)
        reason = f"{self.run.show(item.path)} imports it, but does not load: {problem.reason}"
        lost = replace(problem, reason=reason, causes=(*problem.causes, Cause(item.path)))
        text = self.run.tree.text(real) or ""
        for mention in imports.DECLARED.scan(text) if len(text) <= _MAX_BYTES else ():
            target = imports.locate(self.run, paths.parent(real), mention.written)
            if target.endswith(".md") and self.run.tree.is_file(target):
                self.run.reject(Item(target, _kind_of(target)), lost)

    def _entry(self, item: Item, real: str, importer: Cause | None) -> Entry | None:
        if size_of(self.run, real) > _MAX_BYTES:
            reason = "it is over 4 MiB, so the whole file is skipped"
            self.run.reject(item, Problem(Code.CUT, reason, "shorten it", fact=SIZES))
            return None
        if not (page := read_page(self.run, item)):
            return None
        text = self._digest(item.path, page)[0]
        if not javascript.trim(text):
            is_blank = page.header is None and not javascript.trim(page.body)
            reason = "it is empty" if is_blank else "it holds only frontmatter or comments"
            problem = Problem(Code.EMPTY, reason, "fill it or remove it", fact=markdown.STRIPPING)
            self.run.reject(item, problem)
            return None
        is_rule = item.kind is Kind.RULE and not importer
        known_as = real if is_rule else item.path
        if not is_rule and self.harness.has(changes.KNOWS_LINKED_FOLDERS):
            known_as = self.run.tree.landing_place(item.path)
        return Entry(item, page, text, known_as, importer)

    def _digest(self, path: str, page: Page) -> tuple[str, tuple[markdown.Mention, ...]]:
        key = markdown.digest, path, page.is_behind_mark
        return self.run.tree.remember(key, lambda: markdown.digest(page.body))

    def _exclusions(self) -> Iterator[tuple[Matcher, str, Layer]]:
        for pattern, layer in self.config.entries("claudeMdExcludes"):
            try:
                for one in expand_braces(pattern):
                    # Both sides lose their first slash, so that a leading ** spans the top folder.
                    if re.match(r"/|\*\*|\w:/", one):
                        yield glob_matcher(one.lstrip("/"), extended=True), pattern, layer
                    else:
                        self._note_relative(pattern, layer)
            except LimitError as error:
                self.run.give_up(Item(layer.path, Kind.SETTINGS), error)

    def _note_relative(self, pattern: str, layer: Layer) -> None:
        at = layer.cause("claudeMdExcludes", pattern)
        reason = f"{pattern} excludes nothing, since it is matched against absolute paths"
        problem = Problem(Code.BAD_GLOB, reason, "start it with **/", (at,), EXCLUDES)
        self.run.notice(at.path, at.line, problem)

    def _why_excluded(self, item: Item, real: str) -> Problem | None:
        if not self._excludes or paths.is_within(item.path, self.config.folders.managed):
            return None
        for matches, pattern, layer in self._excludes:
            if matches(item.path.lstrip("/")) or (
                item.kind is Kind.RULE and matches(real.lstrip("/"))
            ):
                reason = f"claudeMdExcludes in {self.run.show(layer.path)} has {pattern}"
                causes = (layer.cause("claudeMdExcludes", pattern),)
                fix = "remove or narrow that pattern"
                return Problem(Code.DISABLED, reason, fix, causes, EXCLUDES)
        return None


def within_limit(config: Config, text: str) -> tuple[str, Problem | None]:
    """Return as much of a text as is sent if it loads late, and why that is not all."""
    limit, size = (
        max(_LEAST_LATE_CHARACTERS, config.model.window // _WINDOW_PARTS),
        javascript.length(text),
    )
    if size <= limit or not config.harness.has(changes.CUTS_LATE_FILES):
        return text, None
    reason = f"it has {size:,} characters and loads after the launch, which cuts it at {limit:,}"
    problem = Problem(Code.CUT, reason, "shorten or split it", fact=SIZES)
    return javascript.head_lines(text, limit), problem


def _kind_of(path: str) -> Kind:
    return Kind.RULE if "/.claude/rules/" in path else Kind.INSTRUCTION
