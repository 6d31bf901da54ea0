"""Say what each folder of a skill is in this checkout, and whether it may become a symlink."""

import os
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property

from whyload import paths
from whyload.edits.plan import content_at
from whyload.errors import WhyloadError
from whyload.formats.gitignore import is_ignored
from whyload.install.place import Place
from whyload.packages.lock import Lock, hash_of, is_link_as_text
from whyload.runs.naming import SKILL_FILE
from whyload.tree import Entry
from whyload.tree.git import git


class State(Enum):
    """What a skill's folder is before the install."""

    ABSENT = auto()
    REAL = auto()
    LINK = auto()
    LOST_LINK = auto()  # the lock has a link that this checkout lacks, or has as a plain file
    USERS_LINK = auto()  # to somewhere else, so a write goes through it


class SkillFolders:
    """Folders are named from the project's root. `relinks` stands for --links."""

    def __init__(self, place: Place, old: Lock, *, relinks: bool, frozen: bool) -> None:
        self._disk, self._base, self._is_shared = place.disk, place.base, not place.personal
        self._owned = {name: digest for _, name, digest in old.owned_files()}
        self._relinks, self._frozen = relinks, frozen

    def state_of(self, folder: str, siblings: list[str]) -> State:
        disk, path = self._disk, paths.join(self._base, folder)
        if (entry := disk.entry(path)) is Entry.LINK:
            target = paths.join(paths.parent(path), disk.raw_target(path))
            is_to_sibling = paths.relative(disk.landing_place(target), self._base) in siblings
            return State.LINK if is_to_sibling or folder in self._owned else State.USERS_LINK
        if entry is Entry.FOLDER and any(disk.walk(path, links=False)):
            return State.REAL
        if folder in self._owned:
            return State.LOST_LINK
        return State.REAL if f"{folder}/{SKILL_FILE}" in self._owned else State.ABSENT

    def may_link(self, folder: str, now: State) -> bool:
        if now is State.LINK:
            return True
        if now is State.USERS_LINK or (now is State.REAL and not self._may_give_way(folder)):
            return False
        return (self._frozen and self.is_link_as_file(folder)) or self._has_symlinks

    def _may_give_way(self, folder: str) -> bool:
        """Under --links, a real folder goes if it holds only what was installed."""
        disk = self._disk
        files = disk.walk(paths.join(self._base, folder), links=False)
        return self._relinks and all(
            isinstance(content := content_at(disk, path), bytes)
            and self._owned.get(paths.relative(path, self._base)) == hash_of(content)
            for path in files
        )

    def is_link_as_file(self, folder: str) -> bool:
        content = content_at(self._disk, paths.join(self._base, folder))
        return is_link_as_text(content, self._owned.get(folder))

    @cached_property
    def _has_symlinks(self) -> bool:
        """Whether this checkout gets symlinks. Windows never does, as few users may make them."""
        if os.name == "nt" or not self._is_shared:
            return os.name != "nt"
        with suppress(WhyloadError):
            answer = git(self._base, "config", "--type=bool", "--default=true", "core.symlinks")
            return answer.strip() == b"true"
        return True

    def is_ignored(self, name: str) -> bool:
        top = self._disk.find_up(self._base) or self._base
        return self._is_shared and is_ignored(self._disk, top, paths.join(self._base, name))
