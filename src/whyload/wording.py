"""Small pieces of English that messages share, and the guess at what a misspelt name meant."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

_SUGGESTION = "suggestion: "
_LONGEST_NAME = 200
_SPARE_MATCHES = 10  # to stand in for closer ones that turn out to be opposites
_NEGATING_PREFIXES = ("anti", "de", "dis", "ex", "in", "no", "non", "not", "un")
_GRANTING = (
    *("allow", "enable", "include", "permit", "grant", "accept", "approve"),
    *("always", "show", "visible", "keep", "use", "with", "whitelist"),
)
_REFUSING = (
    *("disallow", "disable", "exclude", "deny", "denied", "block", "forbid", "reject", "ignore"),
    *("never", "dont", "hide", "hidden", "omit", "skip", "except", "without", "blacklist"),
)
_OPPOSITE_STEMS = (
    (_GRANTING, _REFUSING),
    (("pre", "before"), ("post", "after")),
    (("start", "begin", "open", "enter"), ("stop", "end", "close", "exit", "finish", "complete")),
    (("create", "add"), ("remove", "delete", "destroy")),
    (("success",), ("failure", "error")),
    (("min",), ("max",)),
    (("first",), ("last",)),
    (("read",), ("write",)),
    (("input",), ("output",)),
    (("import",), ("export",)),
    (("up",), ("down",)),
    (("on", "true"), ("off", "false")),
    (("user",), ("model",)),  # as in user-invocable and disable-model-invocation
)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def series(words: Iterable[str], last: str = "and", most: int = 6) -> str:
    """`a, b and c`, ending in `and N more` past `most` words."""
    shown = list(words)
    if len(shown) > most:
        return f"{', '.join(shown[:most])} and {len(shown) - most:,} more"
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}"


def suggestion(advice: str) -> str:
    """Word advice that no trace has shown to work."""
    return _SUGGESTION + advice


def labelled(fix: str) -> str:
    """Put `fix: ` before a traced fix. A suggestion has its label already."""
    return fix if fix.startswith(_SUGGESTION) else f"fix: {fix}"


def clip(text: str, length: int) -> str:
    """`text` on one line of at most `length` characters."""
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"


def nearest(word: str, known: Iterable[str], most: int = 1, cutoff: float = 0.75) -> list[str]:
    """List the known words that `word` may be a typo of, best first, whatever the letter case.

    Every suggestion comes from here, and none reverses what the user wrote: `allowedTools` is not
    a typo of `disallowedTools`. So the list may be empty even with a `cutoff` of 0.
    """
    from difflib import get_close_matches

    word = word[:_LONGEST_NAME]
    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold(), by_folded, most + _SPARE_MATCHES, cutoff)
    names = (by_folded[match] for match in close)
    return list(islice((name for name in names if not _reverses(word, name)), most))


def _reverses(typed: str, name: str) -> bool:
    """Say whether one of the two is more like an opposite of the other.

    A typo does not hide that.
    """
    written, known = _words(typed), _words(name[:_LONGEST_NAME])
    likeness = _likeness(written, known)
    opposites = chain(_without_negation(known), _with_opposite_word(known, written))
    return likeness < 1 and (
        any(_likeness(written, opposite) >= likeness for opposite in opposites)
        or any(_likeness(affirmed, known) > likeness for affirmed in _without_negation(written))
    )


def _likeness(first: list[str], second: list[str]) -> float:
    from difflib import SequenceMatcher

    return SequenceMatcher(None, "".join(first), "".join(second)).ratio()


def _words(name: str) -> list[str]:
    """Split at punctuation and at the capitals of camelCase."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name).casefold())


def _without_negation(words: list[str]) -> Iterator[list[str]]:
    """Yield each way to take a negating prefix or word out of a name."""
    for index, word in enumerate(words):
        rests = {word.removeprefix(p) for p in _NEGATING_PREFIXES + _REFUSING if word.startswith(p)}
        rests |= {""} if word.startswith(_REFUSING) else set()
        # One letter is no word: "now" does not negate "w".
        yield from ([*words[:index], rest, *words[index + 1 :]] for rest in rests if len(rest) != 1)


def _with_opposite_word(words: list[str], written: list[str]) -> Iterator[list[str]]:
    """Yield each swap of a word for its opposite, unless `written` takes the same side."""
    for own, other in (sides for pair in _OPPOSITE_STEMS for sides in (pair, pair[::-1])):
        if _has_stem(written, own) and not _has_stem(written, other):
            continue
        for index, word in enumerate(words):
            for stem in filter(word.startswith, own):
                swapped = (opposite + word.removeprefix(stem) for opposite in other)
                yield from ([*words[:index], new, *words[index + 1 :]] for new in swapped)


def _has_stem(words: list[str], stems: tuple[str, ...]) -> bool:
    return any(word.startswith(stems) for word in words)
