"""Which files a rule file is for: `applyTo` or `paths`, and their glob dialect."""

import re
from collections.abc import Callable

from whyload import paths
from whyload.formats.frontmatter import why_missing
from whyload.formats.globs import Matcher, expand_braces, glob_matcher, split_commas
from whyload.formats.settings import strings
from whyload.harnesses.copilot.facts import FACTS
from whyload.harnesses.copilot.text import Page, notice_misspelt
from whyload.model import Code, Item, Problem, Scope
from whyload.session import Run

KEYS = FACTS.observed(
    "scoped rules",
    "`applyTo` or `paths` scopes a rule file, as a list or a string with commas; `globs` does "
    "not. With no patterns, or just **, **/* or *, it loads at the start.",
    "apply-to-missing",
    "apply-to-lists",
    "apply-to-everything",
    "claude-rules",
)
GLOBS = FACTS.observed(
    "globs",
    "Patterns start at the root wherever the rule lives, and one without a slash matches a file "
    "name at any depth. A folder's name, a leading slash and extglobs match nothing. !p matches "
    "all but p, and excludes nothing.",
    "apply-to-anchoring",
    "apply-to-from-subfolder",
    "apply-to-glob-syntax",
)
INVALID_YAML = FACTS.observed(
    "frontmatter",
    "Where a rule file's YAML is invalid, its first applyTo line counts as plain text. "
    "Frontmatter that is unclosed or not on line 1 leaves it unscoped.",
    "apply-to-invalid-yaml",
)

SCOPE_KEYS = ("applyTo", "paths")
_EVERYTHING = ("**", "**/*", "*")
_EXTGLOB = re.compile(r"[@+?*!]\([^)]*\|")


def written_values(page: Page, key: str) -> tuple[list[str], int | None]:
    """The strings under `key`, and its line."""
    if page.error is None:
        return strings(page.fields.get(key)), page.lines.get(key)
    found = re.search(rf"^{key}:(.*)", page.header or "", re.MULTILINE)
    if not found:
        return [], None
    return [found[1].strip().strip("\"'")], found.string.count("\n", 0, found.start()) + 2


def scope_of(page: Page, root: str) -> Scope | None:
    """None for a rule that applies everywhere. Raises LimitError."""
    for key in SCOPE_KEYS:
        values, line = written_values(page, key)
        if patterns := [pattern for value in values for pattern in split_commas(value)]:
            if len(patterns) == 1 and patterns[0] in _EVERYTHING:
                return None
            return Scope(tuple(patterns), _any_of(patterns, root), line)
    return None


def _any_of(patterns: list[str], root: str) -> Callable[[str], bool]:
    matchers = [_matcher(pattern) for pattern in patterns]

    def matches(path: str) -> bool:
        if not paths.is_within(path, root):
            return False
        relative = paths.relative(path, root)
        return any(matcher(relative) for matcher in matchers)

    return matches


def _matcher(pattern: str) -> Matcher:
    if pattern.startswith("!"):
        positive = _matcher(pattern.lstrip("!"))
        return lambda path: not positive(path)
    pattern = pattern.removeprefix("./")
    prefix = "" if "/" in pattern else "**/"
    matchers = [glob_matcher(prefix + each) for each in expand_braces(pattern)]
    return lambda path: any(matcher(path) for matcher in matchers)


def check_patterns(run: Run, item: Item, scope: Scope, root: str) -> Problem | None:
    """Report the patterns that cannot do what they say. The result is why none can match."""
    dead = []
    for pattern in scope.patterns:
        if flaw := _flaw(run, pattern, root):
            problem = Problem(Code.BAD_GLOB, f"{pattern} {flaw[0]}", flaw[1], fact=GLOBS)
            run.notice(item.path, scope.line, problem)
            dead.append(problem)
        elif pattern.startswith("!") and len(scope.patterns) > 1:
            reason = f"{pattern} excludes nothing: it makes the rule match every other file"
            fix = "remove it, and narrow the other patterns"
            run.notice(item.path, scope.line, Problem(Code.BAD_GLOB, reason, fix, fact=GLOBS))
    return dead[0] if len(dead) == len(scope.patterns) else None


def _flaw(run: Run, pattern: str, root: str) -> tuple[str, str] | None:
    if pattern.startswith("!"):
        return None
    if pattern.startswith("/"):
        return "never matches: it starts with a slash", f"write {pattern.lstrip('/')}"
    if pattern.endswith("/") or ("*" not in pattern and _is_folder(run, root, pattern)):
        return "names a folder, and only files match", f"write {pattern.rstrip('/')}/**"
    if _EXTGLOB.search(pattern):
        return "never matches: extglobs are not understood", "use braces, as in *.{ts,tsx}"
    if re.search(r";\s*\S*\*", pattern):
        return "never matches: a semicolon separates nothing", "use commas"
    if pattern.startswith(('["', "['")) or pattern.endswith(('"]', "']")):
        return "never matches: the list is read as text", "make the frontmatter valid YAML"
    return None


def _is_folder(run: Run, root: str, pattern: str) -> bool:
    return "\0" not in pattern and run.tree.is_folder(paths.join(root, pattern))


def check_unscoped(run: Run, item: Item, page: Page) -> None:
    """Report a rule that was meant to be scoped, and is not."""
    if page.header is None:
        if re.search(r"\A\s*(<!--.*-->\s*)?---\s*\n(.*\n){0,8}?(applyTo|paths):", page.text):
            reason, fix = why_missing(page.text)
            problem = Problem(Code.UNSCOPED, f"{reason}, so it loads always", fix, (), INVALID_YAML)
            run.notice(item.path, 1, problem)
        return
    globs, line = written_values(page, "globs")
    has_key = any(written_values(page, key)[1] for key in SCOPE_KEYS)
    is_meant = page.fields.get("alwaysApply") is True or set(globs) <= {"", *_EVERYTHING}
    if not has_key and not is_meant:
        reason = "`globs` is Cursor's key and scopes nothing here, so the rule loads always"
        fix = "rename it to `paths`" if "/.claude/" in item.path else "rename it to `applyTo`"
        run.notice(item.path, line, Problem(Code.FOREIGN_KEY, reason, fix, (), KEYS))
    notice_misspelt(run, item, page, SCOPE_KEYS, KEYS)
