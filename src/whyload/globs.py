"""The two families of path patterns that harnesses use: globs and gitignore lines.

Matchers take a relative path with forward slashes. A pattern is compiled only once a path holds
its literal parts, since compiling hundreds of them would cost more than the rest of a trace.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property

from whyload.errors import LimitError

_NAME = r"(?:\*\*|[\w.-]*\*[\w.-]*|\.?\w[\w.-]*)"
_SIMPLE_GLOB = re.compile(rf"{_NAME}(?>/{_NAME})*+", re.ASCII)
_PLAIN_PATH = re.compile(r"\.?\w[\w. -]*+(?>/\.?\w[\w. -]*+)*+", re.ASCII)
MAX_EXPANSIONS = 1000
MAX_PATTERN_LENGTH = 4096
MAX_WILDCARDS = 12  # matching time grows as the path's length to this power, at worst

Matcher = Callable[[str], bool]


def split_commas(text: str, brackets: str = "{}") -> list[str]:
    """`text` split at commas outside `brackets` (opening and closing pairs), parts trimmed."""
    parts, depth, start = [], 0, 0
    for index, character in enumerate(text):
        if character in brackets:
            depth = depth + 1 if brackets.index(character) % 2 == 0 else max(0, depth - 1)
        elif character == "," and not depth:
            parts.append(text[start:index])
            start = index + 1
    return [part.strip() for part in [*parts, text[start:]] if part.strip()]


def expand_braces(pattern: str) -> list[str]:
    """Brace expansion as in bash. Raises LimitError."""
    if "{" not in pattern:
        return [pattern]
    import bracex

    check_limits(pattern)
    try:
        return bracex.expand(pattern, keep_escapes=True, limit=MAX_EXPANSIONS)
    except (bracex.ExpansionLimitException, RecursionError) as error:
        message = f"a pattern expands past whyload's limit of {MAX_EXPANSIONS:,} alternatives"
        raise LimitError(message) from error


def check_limits(pattern: str) -> None:
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise LimitError(f"a pattern is over whyload's limit of {MAX_PATTERN_LENGTH:,} characters")
    if "{" not in pattern and len(re.findall(r"\*+", pattern)) > MAX_WILDCARDS:
        raise LimitError(f"a pattern is over whyload's limit of {MAX_WILDCARDS} wildcards")


def glob_matcher(
    pattern: str, *, ignore_case: bool = False, dot: bool = True, extended: bool = False
) -> Matcher:
    """Match whole paths: `*` within a name, `**` across folders. Raises LimitError.

    Braces are literal: call `expand_braces` first. `dot` lets wildcards match a leading dot, and
    `extended` allows `@(a|b)` and its like.
    """
    return _glob(pattern, ignore_case, dot, extended).matches


def place_matcher(pattern: str) -> Matcher:
    """Match a file, folder or glob as people write one in a setting, from the top folder."""
    name = pattern.replace("\\", "/").removeprefix("./").strip("/")
    itself, inside = glob_matcher(name), glob_matcher(f"{name}/**")
    return lambda path: name in ("", ".") or path == name or itself(path) or inside(path)


def gitignore_matcher(patterns: Iterable[str], *, ignore_case: bool = False) -> Matcher:
    """Build a test of whether git would ignore a file under these lines. Raises LimitError."""
    lines = [IgnoreLine(pattern, ignore_case) for pattern in patterns]

    def matches(path: str) -> bool:
        possible = [line for line in lines if line.may_match(path)]
        return bool(possible) and any(verdict(possible, *level) for level in levels(path))

    return matches


def levels(path: str) -> list[tuple[str, bool]]:
    """Each leading part of a file's path, outermost first, and whether it is a folder."""
    names = path.split("/")
    return [("/".join(names[:end]), end < len(names)) for end in range(1, len(names) + 1)]


def verdict(lines: list["IgnoreLine"], path: str, is_folder: bool) -> bool | None:
    """Say whether the last line that matches this very path ignores it, or None if none does."""
    for line in reversed(lines):
        if (is_folder or not line.folders_only) and line.matches(path):
            return not line.negated
    return None


class _Glob:
    def __init__(self, pattern: str, ignore_case: bool, dot: bool, extended: bool) -> None:
        check_limits(pattern)
        self.pattern, self.ignore_case = pattern, ignore_case
        self.dot, self.extended = dot, extended
        certain = re.split(r"[\[\\]|[?*+@!]\(", pattern.lower() if ignore_case else pattern)[0]
        self.literals = sorted(filter(None, re.split(r"[*?/]", certain)), key=len, reverse=True)

    def may_match(self, path: str) -> bool:
        subject = path.lower() if self.ignore_case else path
        for literal in self.literals:  # noqa: SIM110 (a generator would triple the cost)
            if literal not in subject:
                return False
        return True

    def matches(self, path: str) -> bool:
        if not self.may_match(path):
            return False
        if self.segments is None or not _PLAIN_PATH.fullmatch(path):
            return any(regex.fullmatch(path) for regex in self.regexes)
        return _fits(self.segments, (path.lower() if self.ignore_case else path).split("/"))

    @cached_property
    def segments(self) -> list[list[str]] | None:
        """Of a pattern so simple that matching it by hand beats compiling an expression."""
        if not (self.dot and _SIMPLE_GLOB.fullmatch(self.pattern)) or self.pattern.count("**") > 2:
            return None
        pattern = self.pattern.lower() if self.ignore_case else self.pattern
        return [name.split("*") for name in re.sub(r"(^|/)\*\*$", r"\1**/*", pattern).split("/")]

    @cached_property
    def regexes(self) -> list[re.Pattern[str]]:
        from wcmatch import glob

        flags = glob.GLOBSTAR | glob.FORCEUNIX
        flags |= glob.IGNORECASE if self.ignore_case else glob.CASE
        flags |= (glob.DOTGLOB if self.dot else 0) | (glob.EXTGLOB if self.extended else 0)
        try:
            return [re.compile(source) for source in glob.translate(self.pattern, flags=flags)[0]]
        except (re.error, RecursionError):
            return []


def _fits(segments: list[list[str]], names: list[str]) -> bool:
    """Each segment is its text, split at its stars: so one part, two, or three for `**`."""
    for index, parts in enumerate(segments):
        if len(parts) == 3:
            rest = segments[index + 1 :]
            if len(rest) == 1:  # the usual case, in which only the last name is left to fit
                return index < len(names) and _fits(rest, names[-1:])
            return any(_fits(rest, names[skip:]) for skip in range(index, len(names)))
        name = names[index] if index < len(names) else ""
        if len(parts) == 1:
            if name != parts[0]:
                return False
        elif not (name and name.startswith(parts[0]) and name[len(parts[0]) :].endswith(parts[1])):
            return False
    return len(segments) == len(names)


_glob = cache(_Glob)


class IgnoreLine:
    """One line of a gitignore file, as a glob on one path."""

    def __init__(self, line: str, ignore_case: bool = False) -> None:
        line = "" if line.startswith("#") else re.sub(r"(?<![\\ ]) +$", "", line)
        self.negated = line.startswith("!")
        self.folders_only = line.endswith("/")
        pattern = line.removeprefix("!").removesuffix("/")
        if pattern and "/" not in pattern:
            pattern = f"**/{pattern}"
        if pattern.endswith("/**"):
            pattern += "/*"  # what is inside, not the folder itself
        glob = _glob(pattern.removeprefix("/"), ignore_case, True, False)
        self.may_match, self.matches = glob.may_match, glob.matches


def from_root(written: Iterable[str]) -> tuple[str, ...]:
    """Patterns as `applyTo` means them, spelt so that every dialect can take them.

    Commas part patterns, and one with no slash matches at any depth. The result has no braces.
    It is empty if it covers every file.
    """
    patterns = (part.strip() for value in written for part in split_commas(value))
    expanded = (one for pattern in patterns if pattern for one in expand_braces(pattern))
    plain = [re.sub(r"^\.?/", "", re.sub(r"/$", "/**", one)) for one in expanded]
    if {"*", "**", "**/*", "**/**"}.intersection(plain):
        return ()
    return tuple(dict.fromkeys(one if "/" in one else f"**/{one}" for one in plain))
