"""The ways in which harnesses read the patterns that scope a rule."""

import re
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import lru_cache

from whyload.globs import (
    MAX_WILDCARDS,
    Matcher,
    check_limits,
    expand_braces,
    gitignore_matcher,
    glob_matcher,
)
from whyload.regexes import regex

NESTED_BRACES = regex(r"\{[^{}]*\{")
_INNERMOST_BRACES = regex(r"(?<!\\)\{([^{}]*)\}")
_SURELY_SHORT = 1000  # characters, of a pattern that needs no check against the limits


class Dialect(StrEnum):
    """Each value says how the dialect reads a pattern, in words for the manual."""

    PLAIN = "globs, with literal braces"
    WHOLE_PATH = "globs of the whole path, with braces and `!`"
    GITIGNORE = "gitignore lines, in any letter case"
    NAME_OR_PATH = "globs; one with no slash matches a name at any depth"
    ANY_DEPTH = "globs at any depth, in any letter case"

    def matcher(self, patterns: Sequence[str]) -> Matcher:
        """Return a test for a path from the scope's base. Raises LimitError."""
        return _MATCHERS[self](patterns)


def gitignore_lines(patterns: Sequence[str]) -> list[str]:
    return [one.removesuffix("/**") for pattern in patterns for one in expand_braces(pattern)]


def _any_of(matchers: list[Matcher]) -> Matcher:
    if len(matchers) == 1:
        return matchers[0]
    return lambda path: any(matches(path) for matches in matchers)


def _plain(patterns: Sequence[str]) -> Matcher:
    return _any_of([glob_matcher(pattern.removeprefix("./")) for pattern in patterns])


def _whole_path(patterns: Sequence[str]) -> Matcher:
    """As picomatch reads each pattern alone, so `!x` adds all that is not x."""

    def one(pattern: str) -> Matcher:
        if pattern.startswith("!") and not pattern.startswith("!("):
            positive = one(pattern[1:].lstrip("!"))
            return lambda path: not positive(path)
        globs = expand_braces(pattern.removeprefix("./"))
        return _any_of([glob_matcher(glob, extended=True) for glob in globs])

    return _any_of([*map(one, patterns)])


def _gitignore(patterns: Sequence[str]) -> Matcher:
    return gitignore_matcher(filter(None, gitignore_lines(patterns)), ignore_case=True)


def _any_depth(patterns: Sequence[str]) -> Matcher:
    live = (p for p in patterns if not p.startswith(("!", "./")) and not NESTED_BRACES.search(p))
    whole = (p.lstrip("/") if p.startswith(("/", "**/")) else f"**/{p}" for p in live)
    return _any_of([glob_matcher(one, ignore_case=True) for p in whole for one in expand_braces(p)])


def _name_or_path(patterns: Sequence[str]) -> Matcher:
    for pattern in patterns:
        # The others are surely within the limits, and most are never tried on a path.
        if "{" in pattern or pattern.count("*") >= MAX_WILDCARDS or len(pattern) > _SURELY_SHORT:
            _one_name_or_path(pattern)
    return lambda path: any(_one_name_or_path(pattern)(path) for pattern in patterns)


@lru_cache(maxsize=4096)
def _one_name_or_path(pattern: str) -> Matcher:
    if pattern.startswith("!"):
        positive = _one_name_or_path(pattern.lstrip("!"))
        return lambda path: not positive(path)
    globs = [each for each in _alternatives(pattern.removeprefix("./")) if "//" not in each]
    return _any_of([glob_matcher(each if "/" in each else f"**/{each}") for each in globs])


def _alternatives(pattern: str) -> list[str]:
    """Unlike in bash, braces around one word expand too, and ranges do not. Raises LimitError."""
    check_limits(pattern)
    lone_words_doubled = _INNERMOST_BRACES.sub(
        lambda found: found[0] if "," in found[1] else f"{{{found[1]},{found[1]}}}", pattern
    )
    return list(dict.fromkeys(expand_braces(lone_words_doubled)))


_MATCHERS: dict[Dialect, Callable[[Sequence[str]], Matcher]] = {
    Dialect.PLAIN: _plain,
    Dialect.WHOLE_PATH: _whole_path,
    Dialect.GITIGNORE: _gitignore,
    Dialect.NAME_OR_PATH: _name_or_path,
    Dialect.ANY_DEPTH: _any_depth,
}


def certain_parts(pattern: str) -> list[str]:
    """List the lower-case texts that every match holds, in any dialect. They may be empty."""
    if pattern.startswith("!"):
        return [""]
    plain = re.split(r"[\[{\\]|[?*+@!]\(", pattern.lower().strip())[0].removeprefix("./")
    return [part.strip() for part in re.split(r"[*?]|//+", plain.rstrip("/"))]
