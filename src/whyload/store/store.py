"""Keep the memos and the disk's observations from one run to the next, in memory and in a file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import asdict

from whyload import snapshot
from whyload.store.code import running_code
from whyload.store.disk import ObservedDisk
from whyload.store.ignoring import IgnoredPaths
from whyload.store.revision import Memo, Project, Revision


class Store:
    def __init__(self, file: str, key: object) -> None:
        """`key` is all that results depend on besides the disk, the variables and our own code."""
        self._file, self._key = file, (key, __file__, sys.version)
        saved = snapshot.load(file, self._key)
        is_sound = saved and snapshot.is_unchanged(saved[0])
        code, observations, memos, ignored = saved if is_sound else ([], {}, {}, {})
        self._ignored = {root: IgnoredPaths(*fields) for root, fields in ignored.items()}
        self._code: snapshot.Watched = code
        self._disk = ObservedDisk(observations)
        self._memos = {name: _unpacked(fields) for name, fields in memos.items()}
        self._is_saved = True

    @contextmanager
    def revision(self, project: Project) -> Iterator[Revision]:
        """Answer queries about the project as it is now."""
        self._disk = ObservedDisk(self._disk.observations, self._ignored)
        before, self._ignored = self._ignored, {}
        revision = Revision(project, self._disk, self._memos)
        try:
            revision.forget_what_changed()
            yield revision
        except BaseException:
            self._memos = {}  # the observations may have moved on without them
            raise
        revision.note_variables()
        self._ignored = self._disk.ignored_to_keep()
        is_worth_saving = revision.computed or self._disk.was_slow_to_catch_up
        self._is_saved &= not (is_worth_saving or self._ignored != before)

    def has_moved(self) -> bool:
        """Say whether a path that a query looked at may have changed since the last revision."""
        return self._disk.has_moved()

    def save(self) -> None:
        if not self._is_saved and (running := running_code()):
            code = [*{*self._code, *running}]
            memos = {name: _packed(memo) for name, memo in self._memos.items()}
            ignored = {root: tuple(known) for root, known in self._ignored.items()}
            snapshot.save(self._file, self._key, (code, self._disk.observations, memos, ignored))
            self._is_saved = True


def _packed(memo: Memo) -> dict[str, Any]:
    """Turn sets into lists, which marshal writes several times as fast, as it sorts a set."""
    return {name: list(one) if isinstance(one, set) else one for name, one in asdict(memo).items()}


def _unpacked(fields: dict[str, Any]) -> Memo:
    values: dict[str, Any] = {
        n: set(one) if isinstance(one, list) else one for n, one in fields.items()
    }
    return Memo(**values)
