"""Replace one file so that a reader sees the old bytes or the new, never a part."""

import os
import shutil
import stat
from contextlib import suppress

from whyload import paths
from whyload.changes.plan import Content
from whyload.errors import Refusal, WhyloadError
from whyload.tree import Executable, Link

DRAFT = ".whyload-draft"  # one name is enough, since a plan is applied under a lock


def put(path: str, content: Content, *, private: bool = False, draft_name: str = DRAFT) -> None:
    if content is None:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.remove(path)
        return
    os.makedirs(paths.parent(path), exist_ok=True)
    draft = paths.child(paths.parent(path), draft_name)
    try:
        put(draft, None)
        if isinstance(content, Link):
            os.symlink(content.target, draft)
        else:
            _write(draft, content, path, private)
        _clear_empty_folders(path)
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.remove(draft)
        raise


def _clear_empty_folders(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        for folder, _, _ in os.walk(path, topdown=False):
            os.rmdir(folder)


def put_generated(path: str, data: bytes, mark: bytes) -> None:
    """An archive or a report, which may replace only an earlier one: a file that holds `mark`."""
    try:
        if os.path.lexists(path) and not (os.path.isfile(path) and _is_ours(path, mark)):
            raise Refusal(f"{path} is not from whyload", "move it away, or use --output")
        put(path, data, draft_name=f"{DRAFT}-{os.getpid()}")
    except OSError as error:
        raise WhyloadError(f"cannot write {path}: {error.strerror}", "use --output") from error


def _is_ours(path: str, mark: bytes) -> bool:
    with open(path, "rb") as stream:
        return mark in (stream.read() or mark)  # an empty file has nothing to lose


def _write(draft: str, content: bytes, path: str, private: bool) -> None:
    replaces = os.path.isfile(path) and not os.path.islink(path)
    mode = 0o600 if private or replaces else 0o777 if isinstance(content, Executable) else 0o666
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
        stream.write(content)
        if private or replaces:  # a new file that a power cut empties loses nothing
            stream.flush()
            os.fsync(stream.fileno())
    if replaces:
        shutil.copymode(path, draft)
        if isinstance(content, Executable):
            os.chmod(draft, os.stat(draft).st_mode | stat.S_IXUSR)


def remove_if_empty(folders: list[str]) -> None:
    for folder in sorted(set(folders), key=len, reverse=True):
        with suppress(OSError):
            os.rmdir(folder)
