"""Know, without resolving anything, that an install has nothing to do.

After an install the cache gets a fingerprint of every file that it read or wrote. The module
imports nothing heavy, since start-up is most of such a run.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from whyload import __version__
from whyload.folders import cache_folder

_SKIPPED = {".git", "node_modules", "__pycache__", ".venv"}
_MOST_FILES = 50_000


class Stamp:
    def __init__(
        self,
        folder: str,
        *,
        is_global: bool = False,
        targets: tuple[str, ...] = (),
        allow_insecure: bool = False,
        frozen: bool = False,
    ) -> None:
        """The arguments and the home folder are all that the outcome depends on besides files."""
        home = os.environ.get("HOME"), os.environ.get("USERPROFILE")
        key = (
            __version__,
            os.path.realpath(folder),
            is_global,
            home,
            targets,
            allow_insecure,
            frozen,
        )
        name = hashlib.sha256(repr(key).encode(errors="replace")).hexdigest()[:24]
        self._file = os.path.join(cache_folder(os.environ), "installs-v2", name)

    def saved_report(self) -> str | None:
        """Return what the install said last time, if no file that bears on it has changed."""
        with suppress(OSError, ValueError, TypeError), open(self._file, encoding="utf-8") as stream:
            files, folders, report, fingerprint = json.load(stream)
            if fingerprint == _fingerprint(files, folders, report):
                return str(report)
        return None

    def save(self, files: Iterable[str], folders: Iterable[str], report: str) -> None:
        watched = sorted(set(files)), sorted(set(folders)), report
        with suppress(OSError, ValueError):
            os.makedirs(os.path.dirname(self._file), exist_ok=True)
            document = json.dumps([*watched, _fingerprint(*watched)])
            with open(self._file, "w", encoding="utf-8") as stream:
                stream.write(document)  # a torn one fails to parse, or to match


def _fingerprint(files: list[str], folders: list[str], report: str) -> str:
    total = hashlib.sha256(report.encode(errors="replace"))
    for count, path in enumerate(chain(files, *map(_below, folders))):
        if count > _MOST_FILES:
            raise ValueError("too many files to watch")
        total.update(os.fsencode(path) + b"\0" + _state(path))
    return total.hexdigest()


def _state(path: str) -> bytes:
    """Fingerprint by content, since an edit can keep both size and time."""
    link = os.fsencode(os.readlink(path)) if os.path.islink(path) else b""
    if not os.path.isfile(path):
        return link + (repr(sorted(os.listdir(path))).encode() if os.path.isdir(path) else b"-")
    with open(path, "rb", buffering=0) as stream:
        is_executable = bool(os.fstat(stream.fileno()).st_mode & 0o100)
        return link + bytes([is_executable]) + hashlib.sha256(stream.readall()).digest()


def _below(folder: str) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - _SKIPPED)
        yield from (os.path.join(parent, name) for name in sorted(names))
