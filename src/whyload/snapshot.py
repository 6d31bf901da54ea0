"""Cached answers, each with the state of the paths that it came from. The hook imports this."""

from __future__ import annotations

import marshal
import os
import stat
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Watched = list[tuple[str, bool, tuple[int, ...] | None]]  # path, whether it was read, state
else:
    Watched = list


def file_for(cache: str, kind: str, *key: object) -> str:
    return os.path.join(cache, kind, f"{zlib.crc32(ascii(key).encode()):08x}")


def state_of(path: str, is_read: bool) -> tuple[int, ...] | None:
    """Return a path's kind and, if it was read or listed, its change time, which edits alter."""
    try:
        found = os.lstat(path)
    except (OSError, ValueError):
        return None
    if not is_read:
        return (stat.S_IFMT(found.st_mode),)
    if os.name == "nt":  # where that time is the file's creation
        return found.st_mtime_ns, found.st_size, _checksum(path)
    return found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino


def _checksum(path: str) -> int:
    try:
        with open(path, "rb") as stream:
            return zlib.crc32(stream.read())
    except OSError:
        return -1


def is_unchanged(watched: Watched) -> bool:
    return all(state_of(path, is_read) == state for path, is_read, state in watched)


def load(file: str, key: object) -> Any:
    """Return None if the file is missing, damaged, or for another key with the same name."""
    try:
        with open(file, "rb", buffering=0) as stream:
            data = memoryview(stream.readall())
        if zlib.crc32(data[4:]) != int.from_bytes(data[:4]):
            return None
        saved_key, value = marshal.loads(data[4:])
    except (OSError, ValueError, EOFError, TypeError):
        return None
    return value if saved_key == key else None


def save(file: str, key: object, value: Any) -> None:
    """A cache that cannot be written only makes the next run slow."""
    data, draft = marshal.dumps((key, value)), f"{file}.{os.getpid()}"  # type: ignore[arg-type]
    try:
        os.makedirs(os.path.dirname(file), mode=0o700, exist_ok=True)
        with open(draft, "wb") as stream:
            stream.write(zlib.crc32(data).to_bytes(4) + data)
        os.replace(draft, file)
    except OSError:
        from contextlib import suppress  # only here, as the hook cannot spare the time

        with suppress(OSError):
            os.remove(draft)
