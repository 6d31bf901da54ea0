"""Paths inside whyload: absolute strings with forward slashes, on every platform.

A top folder is `/`, `C:/` or `//host/share/`. Strings, because pathlib would be most of the cost
of a trace over a thousand skills.
"""

import os
import posixpath
from functools import lru_cache

# A check launches harnesses in thousands of folders, and each asks about the same paths above it.
_REMEMBERED_PATHS = 2**13


def from_native(path: str | os.PathLike[str]) -> str:
    return _with_usual_drive(os.path.abspath(path).replace(os.sep, "/"))


def _with_usual_drive(path: str) -> str:
    """Editors hand on `c:`, where the system says `C:`."""
    return path[0].upper() + path[1:] if path[1:3] == ":/" else path


def from_windows(written: str) -> str:
    """Take a path as Windows writes it, with backslashes and perhaps the prefix for long paths."""
    path = written.replace("\\", "/").replace("//?/UNC/", "//", 1)
    return _with_usual_drive(path.removeprefix("//?/"))


def is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] == ":/"


def child(folder: str, name: str) -> str:
    """`name` under `folder`, with no clean-up: for names that hold no `.` or `..` part."""
    return folder + name if folder.endswith("/") else f"{folder}/{name}"


@lru_cache(_REMEMBERED_PATHS)
def join(folder: str, written: str) -> str:
    """Resolve a written path from `folder`. `..` is removed without following links."""
    path = written if is_absolute(written) else child(folder, written)
    if path.startswith("/"):
        return posixpath.normpath(path)
    return path[:2] + posixpath.normpath(path[2:])


@lru_cache(_REMEMBERED_PATHS)
def parent(path: str) -> str:
    """Return the folder that holds `path`. A top folder is its own parent."""
    folder = path.rpartition("/")[0]
    is_top = not folder or folder[1:] == ":" or (folder[:2] == "//" and folder.count("/") == 3)
    return folder + "/" if is_top else folder


def name(path: str) -> str:
    return path.rpartition("/")[2]


def suffix(path: str) -> str:
    return posixpath.splitext(path)[1]


def stem(path: str) -> str:
    return posixpath.splitext(name(path))[0]


def is_within(path: str, folder: str) -> bool:
    """Say whether `path` is `folder` or lies below it."""
    if not path.startswith(folder):
        return False
    return path[len(folder) : len(folder) + 1] in ("", "/") or folder[-1:] == "/"


def relative(path: str, folder: str) -> str:
    """`path` as seen from `folder`: empty for the folder itself, with `..` if it is outside."""
    if is_within(path, folder):
        return path[len(folder) :].lstrip("/")
    return posixpath.relpath("/" + path.lstrip("/"), "/" + folder.lstrip("/"))


def upward(folder: str, top: str | None = None) -> list[str]:
    """`folder` and its ancestors, nearest first, through `top` or else the top folder."""
    return list(_upward(folder, top))


@lru_cache(_REMEMBERED_PATHS)
def _upward(folder: str, top: str | None) -> tuple[str, ...]:
    chain = [folder]
    while chain[-1] != top and (above := parent(chain[-1])) != chain[-1]:
        chain.append(above)
    return tuple(chain)


def downward(top: str | None, folder: str) -> list[str]:
    """List the folders from `top` down to `folder`, both included."""
    return [*reversed(_upward(folder, top))]
