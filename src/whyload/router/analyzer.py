"""Turn text into terms. It does without `re`, whose import costs more than routing a prompt."""

from __future__ import annotations

from itertools import groupby

from Stemmer import Stemmer

from whyload.router.vocabulary import (
    ABBREVIATIONS,
    CHINESE_STOP_CHARACTERS,
    PARTICLES_OF_GO,
    STOP_WORDS,
    SYMBOL_NAMES,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_LONGEST_WORD = 40  # anything longer is a hash or encoded data
_VOWELS = frozenset("aeiouy")
_PUNCTUATION_TO_SPACE = bytes(b if b > 127 or chr(b).isalnum() else 32 for b in range(256))

_SPACED, _UNSPACED, _KATAKANA, _GAP = range(4)
_SCRIPTS = (
    ("\u0e00", "\u0eff", _UNSPACED),  # Thai and Lao
    ("\u1000", "\u109f", _UNSPACED),  # Burmese
    ("\u1780", "\u17ff", _UNSPACED),  # Khmer
    ("\u3040", "\u309f", _GAP),  # hiragana, which mostly spells particles and endings
    ("\u30a1", "\u30fa", _KATAKANA),
    ("\u30fc", "\u30ff", _KATAKANA),
    ("\u3400", "\u9fff", _UNSPACED),  # Han
    ("\uac00", "\ud7af", _UNSPACED),  # Hangul, whose particles join the word before them
    ("\U00020000", "\U0003ffff", _UNSPACED),  # rarer Han
)


class Analyzer:
    """Remembers each word that it has seen, so use one for a whole catalog, in one thread."""

    def __init__(self) -> None:
        self._stemmer = Stemmer("english", 0)
        self._known: dict[str, list[bytes]] = {}

    def terms(self, text: str) -> list[bytes]:
        known = self._known
        return [
            term for word in split_words(text) for term in known.get(word) or self.of_word(word)
        ]

    def of_word(self, word: str) -> list[bytes]:
        if (terms := self._known.get(word)) is None:
            forms = [form for form in _forms(word) if form not in STOP_WORDS]
            terms = self._known[word] = self.stems(forms)
        return terms

    def stems(self, lowercase_words: Iterable[str]) -> list[bytes]:
        stems: list[bytes] = self._stemmer.stemWords([word.encode() for word in lowercase_words])
        return stems


def split_words(text: str) -> list[str]:
    """List the words as typed. Text without spaces gives overlapping pairs of characters."""
    for symbol, name in SYMBOL_NAMES.items():
        text = text.replace(symbol, name)
    words = text.encode(errors="replace").translate(_PUNCTUATION_TO_SPACE).decode().split()
    if not text.isascii():
        words = [word for c in words for word in ((c,) if c.isascii() else _split_by_script(c))]
    if "go" in words or "Go" in words:
        followed = zip(words, [*words[1:], ""], strict=True)
        words = [w for w, after in followed if after not in PARTICLES_OF_GO or w.lower() != "go"]
    return words


def _split_by_script(chunk: str) -> list[str]:
    from unicodedata import normalize

    words = []
    for script, characters in groupby(normalize("NFKC", chunk), _script):
        run = "".join(characters)
        if script == _SPACED:
            words.append(run)
        elif script != _GAP:
            words += [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
    return words


def _script(character: str) -> int:
    if character >= "\u0e00":
        if character in CHINESE_STOP_CHARACTERS:
            return _GAP
        for first, last, script in _SCRIPTS:
            if first <= character <= last:
                return script
    # Indic scripts write their vowels as marks, which are not alphanumeric.
    is_indic = "\u0900" <= character <= "\u0dff" and character not in "\u0964\u0965"
    return _SPACED if is_indic or character.isalnum() else _GAP


def _forms(word: str) -> list[str]:
    """Give the word in lower case, and its parts if it is an identifier such as WaitGroup."""
    if len(word) > _LONGEST_WORD:
        return []
    folded = word.lower() if word.isascii() else _without_accents(word.casefold())
    if meaning := ABBREVIATIONS.get(folded):
        return meaning.split()
    if len(word) > 3 and word.endswith("s") and _VOWELS.isdisjoint(folded) and word.isascii():
        return [folded[:-1]]  # the stemmer leaves the plural of an acronym, such as PDFs
    if not word.isascii() or (word.isalpha() and word[1:] == folded[1:]):
        return [folded]
    parts = _identifier_parts(word)
    return [folded, *(part.lower() for part in parts if 1 < len(part) < len(word))]


def _without_accents(word: str) -> str:
    from unicodedata import normalize

    return normalize(
        "NFC", "".join(c for c in normalize("NFD", word) if not "\u0300" <= c <= "\u036f")
    )


def _identifier_parts(word: str) -> list[str]:
    cuts = [place for place in range(1, len(word)) if _starts_part(word, place)]
    return [word[start:end] for start, end in zip([0, *cuts], [*cuts, len(word)], strict=True)]


def _starts_part(word: str, place: int) -> bool:
    before, here, after = word[place - 1], word[place], word[place + 1 :]
    if before.isdigit() != here.isdigit():
        return True
    # The "S" of HTTPServer starts a part, and the "I" of APIs does not.
    return here.isupper() and (before.islower() or (after[:1].islower() and after != "s"))
