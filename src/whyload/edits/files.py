"""Replace one file so that a reader sees the old bytes or the new, and all else about it stays."""

import errno
import os
import shutil
import stat
import sys
from contextlib import suppress

from msgspec import Struct

from whyload import paths
from whyload.edits.plan import Content
from whyload.errors import Refusal, WhyloadError
from whyload.tree import Executable, Link

DRAFT = ".whyload-draft"  # one name is enough, since a plan is applied under a lock
OWNER_ONLY = 0o600


class Access(Struct, frozen=True):
    """Who owns a file, and who may use it. As for chown, -1 leaves an id as it is."""

    mode: int
    user: int = -1
    group: int = -1


def access_of(path: str) -> Access | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return Access(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)


def put(path: str, content: Content, access: Access | None = None, draft: str = DRAFT) -> None:
    """Write or delete `path`. A file that is there keeps its access, and a new one takes this.

    The content goes by way of `draft`, which is a name beside `path` or a whole path.
    """
    if content is None:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.remove(path)
        return
    folder = paths.parent(path)
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    draft, beside = paths.join(folder, draft), paths.child(folder, paths.name(draft))
    if draft != beside and _inheritance(paths.parent(draft)) == _inheritance(folder):
        try:
            _put_by_way_of(draft, path, content, access)
            return
        except OSError as error:
            if error.errno != errno.EXDEV:  # two mounts can be of one device
                raise
    _put_by_way_of(beside, path, content, access)


def _inheritance(folder: str) -> object:
    """Return what a new file takes from `folder`: its device, its group and an access list."""
    status, access_list = os.stat(folder), None
    if sys.platform == "linux":
        with suppress(OSError):
            access_list = os.getxattr(folder, "system.posix_acl_default")
    return status.st_dev, status.st_gid, status.st_mode & stat.S_ISGID, access_list


def _put_by_way_of(draft: str, path: str, content: bytes | Link, access: Access | None) -> None:
    try:
        put(draft, None)
        if isinstance(content, bytes) and os.path.isfile(path) and not os.path.islink(path):
            _replace(path, content, draft)
        else:
            _create(draft, content, access)
            _clear_empty_folders(path)
            os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.remove(draft)
        raise


def put_moved(path: str, content: bytes, source: str, draft: str) -> None:
    """Give the file `source` a second name, so that it is the same file once the first is gone."""
    os.makedirs(paths.parent(path), exist_ok=True)
    try:
        os.link(source, path)
    except OSError:  # not every file system has hard links
        put(path, content, access_of(source), draft)


def _replace(path: str, content: bytes, draft: str) -> None:
    access = access_of(path)
    _create(draft, content, access)
    if os.stat(path).st_nlink > 1 or access_of(draft) != access:
        # A new file would part it from its other names, or from an owner that we cannot give it.
        os.remove(draft)
        _overwrite(path, content)
    else:
        shutil.copystat(path, draft)  # for its extended attributes, which hold access lists
        os.utime(draft)
        os.replace(draft, path)
    if access and isinstance(content, Executable) and not access.mode & stat.S_IXUSR:
        os.chmod(path, access.mode | stat.S_IXUSR)


def _overwrite(path: str, content: bytes) -> None:
    with open(path, "r+b") as stream:
        stream.write(content)
        stream.truncate()
        os.fsync(stream.fileno())


def half_overwritten(before: bytes, after: bytes) -> bytes:
    """Return what a file holds if `_overwrite` is killed before it cuts off the old end."""
    return after + before[len(after) :]


def _create(draft: str, content: bytes | Link, access: Access | None) -> None:
    if isinstance(content, Link):
        os.symlink(content.target, draft)
        return
    mode = OWNER_ONLY if access else 0o777 if isinstance(content, Executable) else 0o666
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
        stream.write(content)
        if access:  # a file that is all new loses nothing if a power cut empties it
            stream.flush()
            os.fsync(stream.fileno())
    if access:
        with suppress(AttributeError, OSError):  # only root may give a file away, and only on Unix
            os.chown(draft, access.user, access.group)
        os.chmod(draft, access.mode)


def _clear_empty_folders(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        for folder, _, _ in os.walk(path, topdown=False):
            os.rmdir(folder)


def put_generated(path: str, data: bytes, mark: bytes) -> None:
    """Write an archive or a report. It may replace only an earlier one, which holds `mark`."""
    try:
        if os.path.lexists(path) and not (os.path.isfile(path) and _is_ours(path, mark)):
            raise Refusal(f"{path} is not from whyload", "move it away, or use --output")
        put(path, data, draft=f"{DRAFT}-{os.getpid()}")
    except OSError as error:
        raise WhyloadError(f"cannot write {path}: {error.strerror}", "use --output") from error


def _is_ours(path: str, mark: bytes) -> bool:
    with open(path, "rb") as stream:
        return mark in (stream.read() or mark)  # an empty file has nothing to lose
