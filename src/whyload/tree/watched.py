"""The disk, with a note of every path that was looked at, so that an answer can be cached."""

import sys
import time
from collections.abc import Collection, Mapping

from whyload import paths
from whyload.snapshot import Watched, state_of
from whyload.tree.base import Entry
from whyload.tree.disk import DiskTree

_SECOND = 10**9
_FINE_GRAIN, _COARSE_GRAIN = _SECOND // 50, 2 * _SECOND


class WatchedTree(DiskTree):
    def __init__(self) -> None:
        super().__init__()
        self._started = time.time_ns()
        self._looked_at: set[str] = set()
        self._read: set[str] = set()
        self._depends_on_git = False

    def raw_entry(self, path: str) -> Entry | None:
        self._looked_at.add(path)
        return super().raw_entry(path)

    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        self._read.add(folder)
        return super().raw_listing(folder)

    def raw_target(self, link: str) -> str:
        self._read.add(link)
        return super().raw_target(link)

    def raw_bytes(self, file: str) -> bytes:
        self._read.add(file)
        return super().raw_bytes(file)

    def raw_size(self, file: str) -> int:
        self._read.add(file)
        return super().raw_size(file)

    def tracked(self, root: str, files: Collection[str]) -> set[str]:
        self._read.add(f"{root}/.git/index")
        self._depends_on_git |= not self.is_folder(f"{root}/.git")  # its index is elsewhere
        return super().tracked(root, files)

    def watched(self) -> Watched | None:
        """None if the answer must not be cached, as when a file changed while it was worked out."""
        modules = (module for name, module in sys.modules.items() if name.startswith("whyload"))
        read = self._read | {module.__file__ for module in modules if module.__file__}
        # A listed folder's time covers the coming and going of its entries.
        others = (path for path in self._looked_at - read if paths.parent(path) not in read)
        states = [(path, True, state_of(path, True)) for path in read]
        if self._depends_on_git or not all(self._is_settled(state) for _, _, state in states):
            return None
        return [*states, *((path, False, state_of(path, False)) for path in others)]

    def _is_settled(self, state: tuple[int, ...] | None) -> bool:
        """A second edit within one tick of the file system's clock would keep the time."""
        if state is None:
            return True
        grain = _FINE_GRAIN if state[0] % _SECOND else _COARSE_GRAIN
        return state[0] < self._started - grain
