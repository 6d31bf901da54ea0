"""The `paths` key: its patterns, what they match, and the ways in which it goes wrong."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from whyload import paths
from whyload.dialects import Dialect, gitignore_lines
from whyload.formats.frontmatter import BOM, why_missing
from whyload.globs import split_commas
from whyload.harnesses.claude import changes
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.header import BEHIND_MARK, REPAIR, Page
from whyload.mechanisms.collection import Scoping
from whyload.model import Cause, Code, Item, Kind, Problem, Scope, StepKind
from whyload.regexes import regex
from whyload.runs.run import Run
from whyload.spec.versions import by_version

SCOPING = FACTS.observed(
    "scoped rules",
    "Only `paths` scopes a rule, and only under .claude/rules. Any other key, an empty list or a "
    "bare ** leaves it loading at launch. Patterns start at the folder that holds .claude, or at "
    "the launch folder for personal rules.",
    "rules-unscoped-by-accident",
    "paths-outside-rules",
    "rules-nested-and-user",
    "rules-from-subfolder-launch",
)
GLOBS = FACTS.observed(
    "globs",
    "Patterns are split at commas, have braces expanded and a final /** dropped, then match as "
    "gitignore lines, ignoring case. So src/** matches at any depth, and ./src/** never does.",
    "rules-paths-forms",
    "rules-paths-anchoring",
    "rules-paths-folders",
    "rules-paths-negation",
    "rules-paths-characters",
)

PATHS = Scoping(
    fact=GLOBS,
    key="paths",
    dialect=Dialect.GITIGNORE,
    on=(StepKind.READ, StepKind.EDIT, StepKind.WRITE),
)
BRINGING = by_version((StepKind.READ,), {changes.LOADS_ON_CHANGE.version: PATHS.on})

_FOREIGN_KEYS = ("globs", "applyTo", "fileMatchPattern")
_SLIPS = ("path", "paths", "glob")
_EVERYTHING = {"**", "**/*", "*"}
_STRAY_HEADER = regex(r"[^`]{0,400}?^ *---\s*\n(?:[\w-]+:[^\n]*\n)*paths:", re.MULTILINE)
_DEAD_ENDS = (
    (r"!?\.\.?/", "starts with a dot folder, which no path does", "remove the leading ./"),
    (r".*[@+?!*]\(.*\|", "uses extended glob syntax", "use braces: *.{a,b}"),
    (r".*\w\\[\w*]", "has a backslash for a slash", "use forward slashes"),
    (r"[\"']|\[[^\]]*[*/][^\]]*\]$", "is read with its quotes or brackets", "quote each pattern"),
    (r"\[[\"']", "is read with its quotes or brackets", "close the list"),
    (r"\S*\*\S* +\S*\*", "is read as one pattern", "separate patterns with commas"),
)


def written_patterns(value: Any) -> list[str]:
    if isinstance(value, list):
        return [pattern for entry in value for pattern in written_patterns(entry)]
    return split_commas(value) if isinstance(value, str) else []


def scope_of(run: Run, path: str, page: Page, base: str) -> Scope | None:
    """Return the files that bring a page, or None if it is not scoped. Raises LimitError."""
    if PATHS.key not in page.fields:
        return None
    key = scope_of, path, base, run.harness.version
    return run.tree.remember(key, lambda: _scope(page, base, run.harness.has(changes.NESTS_BRACES)))


def _scope(page: Page, base: str, nests_braces: bool) -> Scope | None:
    written = written_patterns(page.fields[PATHS.key])
    if not nests_braces:
        written = [flat for pattern in written for flat in _unnested(pattern)]
    if set(gitignore_lines(written)) <= {"", "**"}:
        return None
    return Scope(PATHS.dialect, (base,), tuple(written), page.lines.get(PATHS.key)).checked()


def _unnested(pattern: str) -> list[str]:
    """Expand the first nested group, taking it to end at the first closing brace."""
    if not (found := re.fullmatch(r"(.*?)\{([^{}]*\{[^}]*)\}(.*)", pattern)):
        return [pattern]
    return [found[1] + option.strip() + found[3] for option in found[2].split(",")]


def check_patterns(run: Run, path: str, scope: Scope) -> Problem | None:
    """Give notice of patterns that cannot match. The problem is returned if none can."""
    causes = (Cause(path, scope.line),)
    wanted = [pattern for pattern in scope.patterns if not pattern.startswith("!")]
    flaws = [flaw for pattern in wanted if (flaw := _flaw(run, pattern))]
    if not wanted:
        flaws = [("its patterns only exclude, so nothing matches", "put **/*.* before them")]
    problems = [Problem(Code.BAD_GLOB, reason, fix, causes, GLOBS) for reason, fix in flaws]
    for problem in problems:
        run.notice(path, scope.line, problem)
    return problems[0] if len(problems) >= len(wanted) else None


def _flaw(run: Run, pattern: str) -> tuple[str, str] | None:
    if pattern.startswith((f"{run.env.root}/", "~/")):
        return f"the absolute pattern {pattern} never matches", "write it from the project root"
    for shape, flaw, fix in _DEAD_ENDS:
        if re.match(shape, pattern):
            return f"the pattern {pattern} never matches: it {flaw}", fix
    return None


def check_unscoped(run: Run, path: str, page: Page) -> None:
    """Give notice if a rule that loads always was meant not to."""
    for code, line, reason, fix in _intentions(page):
        fact = REPAIR if page.error else SCOPING
        problem = Problem(code, f"{reason}, so it always loads", fix, (Cause(path, line),), fact)
        run.notice(path, line, problem)


def check_at_launch(run: Run, item: Item, page: Page, importer: Cause | None) -> None:
    """Give notice of a `paths` that is passed over because of how its file comes to load."""
    patterns = set(written_patterns(page.fields.get(PATHS.key)))
    if not patterns or patterns & _EVERYTHING or (item.kind is Kind.RULE and not importer):
        return
    at = Cause(item.path, page.lines.get(PATHS.key))
    reason, fix = "`paths` scopes only a file in .claude/rules", "move it there"
    if importer:
        reason = f"{run.show(importer.path)} imports it, and an import ignores `paths`"
        fix = "remove the import" + (
            "" if item.kind is Kind.RULE else ", and move it to .claude/rules"
        )
    causes = (importer, at) if importer else (at,)
    problem = Problem(Code.UNSCOPED, f"{reason}, so it always loads", fix, causes, SCOPING)
    run.notice(at.path, at.line, problem)


def note_leak(run: Run, path: str, importer: Cause) -> None:
    reason = (
        f"an import does not share the `paths` of {run.show(importer.path)}, so it always loads"
    )
    fix = "give it the same `paths`, or move its text into the rule"
    run.notice(path, None, Problem(Code.UNSCOPED, reason, fix, (importer, Cause(path)), SCOPING))


def check_negations(run: Run, path: str, scope: Scope, base: str) -> None:
    """As in gitignore, nothing can be taken back from a folder that is matched whole."""
    folders = [
        one.removesuffix("/**") for one in scope.patterns if re.fullmatch(r"[\w./-]+/\*\*", one)
    ]
    for pattern in takewhile(lambda one: one.startswith("!"), reversed(scope.patterns)):
        sample = re.sub(r"\*+", "x", pattern[1:].strip("/"))
        floats = pattern.startswith("!**/") or "/" not in pattern
        samples = [f"{folder}/{sample}" for folder in folders] if floats else [sample]
        if "{" not in sample and any(scope.matches(paths.child(base, one)) for one in samples):
            reason = f"{pattern} excludes nothing from a folder that is matched whole"
            fix = "match files and not the folder: end that pattern in /**/*.EXT"
            causes = (Cause(path, scope.line),)
            run.notice(path, scope.line, Problem(Code.UNSCOPED, reason, fix, causes, GLOBS))


def _intentions(page: Page) -> Iterator[tuple[Code, int | None, str, str]]:
    if page.header is None and _STRAY_HEADER.match(page.body.removeprefix(BOM)):
        yield Code.UNSCOPED, 1, *(BEHIND_MARK if page.is_behind_mark else why_missing(page.body))
    elif page.error and re.search(r"^(paths|globs|applyTo)\s*:", page.header or "", re.MULTILINE):
        reason = f"its frontmatter is invalid YAML ({page.error})"
        yield Code.UNSCOPED, page.error.line, reason, "put each pattern of `paths` in quotes"
    for key, value in page.fields.items():
        line, patterns = page.lines.get(key), set(written_patterns(value))
        if key == PATHS.key:
            if value and not patterns:
                yield Code.UNSCOPED, line, "`paths` is not a string or a list of them", "list globs"
            elif value == [] and not page.is_true("alwaysApply"):
                yield Code.UNSCOPED, line, "`paths` is empty", "list globs, or remove the key"
        elif not patterns or patterns & _EVERYTHING or page.is_true("alwaysApply"):
            continue
        elif key in _FOREIGN_KEYS:
            yield Code.FOREIGN_KEY, line, f"`{key}` is another vendor's key", "use `paths`"
        elif key.lower() in _SLIPS:
            yield Code.UNSCOPED, line, f"`{key}` has no effect", "rename it to `paths`"
