"""The `paths` key: its patterns, what they match, and the ways in which it goes wrong."""

import re
from collections.abc import Iterator
from typing import Any

from whyload import paths
from whyload.formats.frontmatter import why_missing
from whyload.formats.globs import expand_braces, gitignore_matcher, split_commas
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.header import REPAIR, Page
from whyload.model import Cause, Code, Problem, Scope
from whyload.session import Run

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

_FOREIGN_KEYS = ("globs", "applyTo", "fileMatchPattern")
_SLIPS = ("path", "paths", "glob")
_EVERYTHING = {"**", "**/*", "*"}
_STRAY_HEADER = re.compile(r"[^`]{0,400}?^ *---\s*\n(?:[\w-]+:[^\n]*\n)*paths:", re.MULTILINE)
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
    """The files that bring a page, or None if it is not scoped. Raises LimitError."""
    if "paths" not in page.fields:
        return None
    return run.tree.remember((scope_of, path, base), lambda: _scope(page, base))


def _scope(page: Page, base: str) -> Scope | None:
    written = written_patterns(page.fields["paths"])
    expanded = [one.removesuffix("/**") for each in written for one in expand_braces(each)]
    if set(expanded) <= {"", "**"}:
        return None
    matcher = gitignore_matcher(filter(None, expanded), ignore_case=True)

    def matches(path: str) -> bool:
        return paths.is_within(path, base) and matcher(paths.relative(path, base))

    return Scope(tuple(written), matches, page.lines.get("paths"))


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


def _intentions(page: Page) -> Iterator[tuple[Code, int | None, str, str]]:
    if page.header is None and _STRAY_HEADER.match(page.body):
        yield Code.UNSCOPED, 1, *why_missing(page.body)
    elif page.error and re.search(r"^(paths|globs|applyTo)\s*:", page.header or "", re.MULTILINE):
        reason = f"its frontmatter is invalid YAML ({page.error})"
        yield Code.UNSCOPED, page.error.line, reason, "put each pattern of `paths` in quotes"
    for key, value in page.fields.items():
        line, patterns = page.lines.get(key), set(written_patterns(value))
        if key == "paths":
            if value and not patterns:
                yield Code.UNSCOPED, line, "`paths` is not a string or a list of them", "list globs"
        elif not patterns or patterns & _EVERYTHING or page.is_true("alwaysApply"):
            continue
        elif key in _FOREIGN_KEYS:
            yield Code.FOREIGN_KEY, line, f"`{key}` is another vendor's key", "use `paths`"
        elif key.lower() in _SLIPS:
            yield Code.UNSCOPED, line, f"`{key}` has no effect", "rename it to `paths`"
