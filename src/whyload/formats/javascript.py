"""How JavaScript measures, trims and sorts strings, for the harnesses written in it."""

import unicodedata

# String.prototype.trim: unlike str.strip it takes a byte order mark, and leaves U+001C to U+001F.
_WHITESPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
# The root collation order of ASCII punctuation, all of which precedes the digits.
_PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_RANKS = str.maketrans({mark: chr(rank + 1) for rank, mark in enumerate(_PUNCTUATION)})


def trim(text: str) -> str:
    return text.strip(_WHITESPACE)


def length(text: str) -> int:
    """Count UTF-16 code units, so that an emoji counts twice."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def head(text: str, units: int) -> str:
    """`text.slice(0, units)`, less half a surrogate pair at the end."""
    if text.isascii():
        return text[:units]
    return text.encode("utf-16-le", "surrogatepass")[: 2 * units].decode("utf-16-le", "ignore")


def head_lines(text: str, units: int) -> str:
    """Return the whole lines that fit in `units`, or as much of the first as does."""
    if length(text) <= units:
        return text
    kept = head(text, units)
    return kept.rpartition("\n")[0] or kept


def locale_key(text: str) -> tuple[str, str, str]:
    """Make a sort key that agrees with `localeCompare`: Latin letters, accents, then case."""
    accented = letters = text.lower()
    if not text.isascii():
        accented = unicodedata.normalize("NFD", accented)
        letters = "".join(c for c in accented if not unicodedata.combining(c))
    return letters.translate(_RANKS), accented, text.swapcase()
