"""o200k token counts, cached by content: loading the vocabulary costs more than a whole trace."""

import os
import sqlite3
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from hashlib import blake2b

from whyload.regexes import regex

ENCODING = "o200k"
# For the harness's own wrappers, of which only the length is known.
CHARACTERS_PER_TOKEN = 4

_BATCH = 900  # under every SQLite's limit on parameters
# No token spans such a place, and what follows it does not alter how the text before it is split.
_PASSAGE_START = regex(r"(?<=\n)(?=[^\s/])")


class TokenCounter:
    """Counts tokens. With `cache_folder`, counts outlive the process; a bad cache is passed by."""

    def __init__(self, cache_folder: str | None = None) -> None:
        self._file = cache_folder and os.path.join(cache_folder, "tokens-v1.sqlite")
        self._known = {_key(""): 0}  # by digest, so as not to keep every text alive

    def count(self, text: str) -> int:
        return self.count_all([text])[0]

    def count_all(self, texts: Iterable[str]) -> list[int]:
        """Prefer this to many calls of `count`: the cache is opened once."""
        texts = list(texts)
        keys = list(map(_key, texts))
        if new := {k: text for k, text in zip(keys, texts, strict=True) if k not in self._known}:
            stored = self._look_up(list(new))
            missing = [key for key in new if key not in stored]
            if missing:
                counted = dict(zip(missing, _tokenize([new[k] for k in missing]), strict=True))
                self._store(counted)
                stored |= counted
            self._known |= stored
        return [self._known[key] for key in keys]

    def _look_up(self, keys: list[bytes]) -> dict[bytes, int]:
        found: dict[bytes, int] = {}
        if not self._file or not os.path.isfile(self._file):
            return found
        with (
            suppress(sqlite3.Error, UnicodeError),
            closing(sqlite3.connect(self._file, timeout=1)) as database,
        ):
            for start in range(0, len(keys), _BATCH):
                batch = keys[start : start + _BATCH]
                marks = ",".join("?" * len(batch))
                rows = database.execute(f"SELECT * FROM counts WHERE key IN ({marks})", batch)
                found |= {key: count for key, count, seal in rows if seal == _seal(key, count)}
        return found

    def _store(self, counts: dict[bytes, int]) -> None:
        if not self._file:
            return
        rows = [(key, count, _seal(key, count)) for key, count in counts.items()]
        try:
            os.makedirs(os.path.dirname(self._file), exist_ok=True)
            with closing(sqlite3.connect(self._file, timeout=1)) as database, database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute(
                    "CREATE TABLE IF NOT EXISTS counts (key PRIMARY KEY, count, seal) WITHOUT ROWID"
                )
                database.executemany("REPLACE INTO counts VALUES (?, ?, ?)", rows)
        except (OSError, sqlite3.OperationalError):
            pass  # read-only, full or busy
        except (sqlite3.DatabaseError, UnicodeError):  # SQLite may quote the damage in its message
            with suppress(OSError):
                os.remove(self._file)  # corrupt: the next run starts a new one


def most_growth(before: str, after: str) -> int:
    """Give a bound on the tokens that an edit adds: the bytes of the passages that are new."""
    new = Counter(_PASSAGE_START.split(after)) - Counter(_PASSAGE_START.split(before))
    return sum(len(text.encode(errors="replace")) * times for text, times in new.items())


def _tokenize(texts: list[str]) -> list[int]:
    # JSON escapes and file names can hold lone surrogates, which the tokenizers refuse.
    clean = [t if t.isascii() else t.encode(errors="replace").decode() for t in texts]
    return list(map(_counting_function(), clean))


def _counting_function() -> Callable[[str], int]:
    """pyproject.toml installs one tokenizer or the other, and says why."""
    try:
        from rs_bpe.bpe import openai
    except ImportError:
        from whyload.formats import o200k

        return o200k.count
    count: Callable[[str], int] = openai.o200k_base().count
    return count


def _key(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def _seal(key: object, count: object) -> int:
    """Compute a checksum, so that a damaged row is a miss and never a wrong count."""
    return zlib.crc32(repr((key, count)).encode())
