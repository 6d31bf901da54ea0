"""Small pieces of English that messages share."""

from collections.abc import Iterable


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


def clip(text: str, length: int) -> str:
    """`text` on one line of at most `length` characters."""
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"


def nearest(word: str, known: Iterable[str], most: int = 1, cutoff: float = 0.75) -> list[str]:
    """The known words that `word` may be a typo of, best first, whatever the letter case."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in known}
    return [
        by_folded[match] for match in get_close_matches(word.casefold(), by_folded, most, cutoff)
    ]
