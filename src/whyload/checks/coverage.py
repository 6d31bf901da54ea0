"""Compare the files that a scope matches with those that its patterns seem to mean."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import islice

from msgspec import Struct

from whyload import paths
from whyload.engine.file_index import FileIndex, is_one_name
from whyload.engine.survey import is_vendored
from whyload.engine.workspace import Workspace
from whyload.errors import LimitError
from whyload.globs import Matcher, expand_braces, glob_matcher
from whyload.model import Scope
from whyload.store.queries import Query

_SAMPLE = 100  # matches enough to judge a scope by


class Coverage(Struct, frozen=True, omit_defaults=True):
    """The defaults describe a scope that matches what it seems to."""

    is_empty: bool = False
    # For an empty scope, a file that it may mean. For any other, the first unexpected one.
    example: str | None = None
    unexpected: int = 0  # in a sample of the matches
    is_mostly_unexpected: bool = False


_Subject = tuple[Scope, str]  # with the folder that the scope's rule belongs to


def _coverage(workspace: Workspace, subject: _Subject) -> Coverage:
    scope, base = subject
    if not any(workspace.files.in_scope(scope)):
        return Coverage(is_empty=True, example=_near_match(workspace, scope.patterns))
    if not _is_anchored(scope) or _is_plainly_as_meant(workspace, scope, base):
        return Coverage()
    root = workspace.env.root
    own = (file for file in workspace.files.in_scope(scope) if not is_vendored(file, root))
    matched, is_meant = list(islice(own, _SAMPLE)), _meant_by(scope.patterns, {base, root})
    extra = [file for file in matched if not is_meant(file)]
    if not extra or len(extra) == len(matched):
        return Coverage()
    is_most = len(extra) * 2 >= len(matched)
    return Coverage(example=extra[0], unexpected=len(extra), is_mostly_unexpected=is_most)


def _file_filter(workspace: Workspace, files: list[str]) -> Callable[[_Subject, Coverage], bool]:
    index = FileIndex.of_files(sorted(files))
    likely = cache(lambda patterns: list(index.likely(patterns)))

    def may_alter(subject: _Subject, known: Coverage) -> bool:
        scope, _ = subject
        if known.is_empty:
            return bool(likely(scope.patterns))
        # Any match may alter the sample of an anchored scope. Another can only become empty.
        matched = filter(scope.matches, likely(scope.patterns))
        return any(_is_anchored(scope) or not workspace.tree.entry(file) for file in matched)

    return may_alter


COVERAGE = Query[_Subject, Coverage](
    name="coverage", compute=_coverage, argument=_Subject, result=Coverage, file_filter=_file_filter
)


def _near_match(workspace: Workspace, patterns: tuple[str, ...]) -> str | None:
    anywhere, show = _as_written(patterns, "**/"), workspace.env.display
    likely = workspace.files.likely(patterns)
    return next((file for file in likely if any(m(show(file)) for m in anywhere)), None)


def _is_anchored(scope: Scope) -> bool:
    """Say whether the scope names a folder. One that does not cannot be too wide."""
    names_a_place = any("/" in p.removeprefix("**/").rstrip("/") for p in scope.patterns)
    return names_a_place and not any(pattern.startswith("!") for pattern in scope.patterns)


def _is_plainly_as_meant(workspace: Workspace, scope: Scope, base: str) -> bool:
    """Clear most scopes with work that is shared by all the dialects that read the patterns."""
    for pattern in (one for one in scope.patterns if not is_one_name(one)):
        find = partial(_few_surprises, workspace, pattern, base)
        surprises = workspace.tree.remember(("surprises", pattern, base), find)
        if surprises is None or any(map(scope.matches, surprises)):
            return False
    return True


def _few_surprises(workspace: Workspace, pattern: str, base: str) -> list[str] | None:
    """List the files that are likely to match and are not meant, unless many are likely."""
    is_meant = _meant_by((pattern,), {base, workspace.env.root})
    likely = list(islice(workspace.files.likely([pattern]), 2 * _SAMPLE))
    return None if len(likely) == 2 * _SAMPLE else [file for file in likely if not is_meant(file)]


def _as_written(patterns: tuple[str, ...], prefix: str = "") -> list[Matcher]:
    """Match the patterns as most people read them, as plain globs from the project folder."""
    with suppress(LimitError):
        expanded = [one for pattern in patterns for one in expand_braces(pattern)]
        plain = [prefix + pattern.removeprefix("./").strip("/") for pattern in expanded]
        folders = [f"{pattern}/**" for pattern in plain if "*" not in paths.name(pattern)]
        return [glob_matcher(pattern, ignore_case=True) for pattern in [*plain, *folders]]
    return []


def _meant_by(patterns: tuple[str, ...], bases: set[str]) -> Matcher:
    """Match the files that a reader expects the patterns to cover, from any of `bases`."""
    loose = tuple(pattern for pattern in patterns if "/" not in pattern.rstrip("/"))
    matchers = [*_as_written(patterns), *_as_written(loose, "**/")]

    def is_meant(file: str) -> bool:
        for base in bases:
            written = paths.relative(file, base)
            for matches in matchers:  # generators would double the cost
                if matches(written):
                    return True
        return False

    return is_meant
