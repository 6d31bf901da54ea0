"""Patterns that cannot do what they say, and rules that were meant to have a scope."""

import re

from whyload import paths
from whyload.formats.frontmatter import why_missing
from whyload.globs import split_commas
from whyload.harnesses.copilot import scopes
from whyload.harnesses.copilot.scopes import EVERYTHING, GLOBS, KEYS, SCOPE_KEYS, VALUES
from whyload.harnesses.copilot.text import notice_misspelt
from whyload.mechanisms.headers import Page
from whyload.model import Code, Item, Problem, Scope
from whyload.regexes import regex
from whyload.runs.run import Run

_MISTAKES = [
    (regex(sign), reason, fix)
    for sign, reason, fix in [
        (r"[@+?*!]\([^)]*\|", "extglobs are not understood", "use braces, as in *.{ts,tsx}"),
        (r"\*\.\w+[;\s]+\S*\*", "only commas separate patterns", "use commas"),
        (r"""^\[?["']|["']\]?$""", "its quotes are read as text", "make it valid YAML"),
        (r"\w\\[\w*]", "a backslash is no separator", "use forward slashes"),
        (r"^\.\./", "patterns start at the root", "write the path from the root"),
    ]
]
_ORDINARY = regex(r"[\w*][\w*./-]*")  # so with none of those mistakes
# A scope near the top, before any code sample, in a file with no frontmatter that counts.
_LOST_SCOPE = regex(r"(?:(?!```|~~~).*\n){0,12}?(?:applyTo|paths):")
_MEANT_AS_SCOPE = regex(
    r"appl(y|ies)([-_ ]?to)?|path|glob|(file[-_]?)?patterns?|files|includes?|fileMatchPattern",
    re.IGNORECASE,
)
_RULE_FOLDER = regex(r"/\.(?:github/instructions|claude/rules)/")


def check_patterns(run: Run, item: Item, scope: Scope, root: str) -> Problem | None:
    """Report the patterns that cannot do what they say. Return why none can match, if so."""
    dead = []
    for pattern in scope.patterns:
        if flaw := _flaw(run, pattern, root) or _from_own_folder(run, item, pattern, root):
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
    if "," in pattern and len(split_commas(pattern, "{}[]")) > 1:
        return "never matches: a list's entry is not split", "give each pattern its own entry"
    for sign, reason, fix in () if _ORDINARY.fullmatch(pattern) else _MISTAKES:
        if sign.search(pattern):
            return f"never matches: {reason}", fix
    return None


def _from_own_folder(run: Run, item: Item, pattern: str, root: str) -> tuple[str, str] | None:
    """Find a pattern that names a folder of the rule's own package, and none of the root."""
    owner = _RULE_FOLDER.split(item.path, 1)[0]
    if owner == root or not paths.is_within(owner, root):
        return None
    first, slash, _ = (pattern := pattern.removeprefix("./")).partition("/")
    if not slash or _is_folder(run, root, first) or not _is_folder(run, owner, first):
        return None
    reason = "never matches: patterns start at the root, not at the rule's own folder"
    return reason, f"write {paths.relative(owner, root)}/{pattern}"


def _is_folder(run: Run, root: str, pattern: str) -> bool:
    return "\0" not in pattern and run.tree.is_folder(paths.join(root, pattern))


def check_unscoped(run: Run, item: Item, page: Page) -> None:
    """Report a rule that was meant to be scoped, and is not."""
    if page.header is None:
        if _LOST_SCOPE.match(page.body):
            reason, fix = why_missing(page.body)
            if "---" not in page.body:
                fix = "put its scope between two lines of ---, from line 1"
            reason += ", so it loads always"
            run.notice(item.path, 1, Problem(Code.UNSCOPED, reason, fix, (), scopes.INVALID_YAML))
        return
    if problem_at := _why_unscoped(item, page):
        run.notice(item.path, *problem_at)
    if page.lines.keys() & SCOPE_KEYS:
        return
    if key := next(filter(_MEANT_AS_SCOPE.fullmatch, page.fields), None):
        reason = f"`{key}` has no effect, so the rule loads always"
        fix = _rename_fix(item)
        run.notice(item.path, page.lines[key], Problem(Code.UNKNOWN_KEY, reason, fix, (), KEYS))
    else:
        notice_misspelt(run, item, page, SCOPE_KEYS, KEYS)


def _why_unscoped(item: Item, page: Page) -> tuple[int | None, Problem] | None:
    def unscoped(line: int | None, reason: str, fix: str) -> tuple[int | None, Problem]:
        return line, Problem(Code.UNSCOPED, f"{reason}, so the rule loads always", fix, (), VALUES)

    own, own_line = scopes.written_patterns(page, "applyTo")
    other, other_line = scopes.written_patterns(page, "paths")
    globs, globs_line = scopes.written_patterns(page, "globs")
    line = own_line or other_line
    if own_line and not EVERYTHING.issuperset(other):
        return unscoped(line, "`applyTo` overrides `paths`", "give `applyTo` the patterns")
    if line and page.error and not own and not other:
        reason = f"its frontmatter is invalid YAML ({page.error}) and its list is lost"
        return unscoped(page.error.line, reason, "repair the YAML: patterns need quotes")
    if isinstance(page.fields.get("applyTo" if own_line else "paths"), dict | int | float):
        return unscoped(line, "its scope is neither text nor a list", "put quotes around it")
    if not line and page.fields.get("alwaysApply") is not True and set(globs) - EVERYTHING:
        reason = "`globs` is Cursor's key and scopes nothing here, so the rule loads always"
        fix = _rename_fix(item)
        return globs_line, Problem(Code.FOREIGN_KEY, reason, fix, (), KEYS)
    return None


def _rename_fix(item: Item) -> str:
    return "rename it to `paths`" if "/.claude/" in item.path else "rename it to `applyTo`"
