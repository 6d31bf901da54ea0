"""Read a small bare clone whole with one start of git, where its listing and its files take two."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from glob import escape, glob
from itertools import islice
from typing import NamedTuple

from whyload.tree.git import git_process
from whyload.tree.objects import FOLDER_MODE, objects_in, stored_in

# Past any of these, git is asked for no more than is needed. A small pack can unpack to any size.
_MOST_PACKED, _MOST_UNPACKED, _MOST_ENTRIES = 512 * 1024, 4 * 1024 * 1024, 5_000


class SmallClone(NamedTuple):
    listing: str  # as `git ls-tree -r -z --long` prints it
    contents: dict[bytes, bytes]  # by id


def read_whole(bare: str, commit: str) -> SmallClone | None:
    """Return None if the clone is large, or is in any way not as expected."""
    with suppress(OSError, LookupError, ValueError, RecursionError):
        packs = glob(f"{escape(bare)}/objects/pack/*.pack")
        if packs and sum(map(os.path.getsize, packs)) <= _MOST_PACKED:
            return _read(bare, bytes.fromhex(commit))
    return None


def _read(bare: str, commit: bytes) -> SmallClone | None:
    arguments = ("cat-file", "--batch", "--batch-all-objects", "--buffer")
    with git_process(bare, *arguments, bare=True) as (_, replies):
        output = replies.read(_MOST_UNPACKED)
    if len(output) == _MOST_UNPACKED:
        return None
    contents = dict(objects_in(output))
    top = contents[commit].partition(b"\n")[0].removeprefix(b"tree ")
    entries = list(islice(_entries(contents, bytes.fromhex(top.decode()), b""), _MOST_ENTRIES))
    listing = os.fsdecode(b"".join(entries))
    return SmallClone(listing, contents) if len(entries) < _MOST_ENTRIES else None


def _entries(contents: Mapping[bytes, bytes], folder: bytes, prefix: bytes) -> Iterator[bytes]:
    """Yield each file's record, and an empty one for each folder, so that all count."""
    for mode, name, found in stored_in(contents[folder], len(folder)):
        if mode == FOLDER_MODE:
            yield b""
            yield from _entries(contents, found, prefix + name + b"/")
        elif mode in (b"100644", b"100755", b"120000"):
            size = len(contents[found])
            yield b"%b blob %b %d\t%b\0" % (mode, found.hex().encode(), size, prefix + name)
        else:
            raise ValueError("a submodule, or a mode that only git can make sense of")
