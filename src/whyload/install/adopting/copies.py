"""Find one skill's folders and links in the agents' folders, and say whether they were edited."""

from collections.abc import Mapping

from whyload import paths
from whyload.install.linking import SHARED_ROOT
from whyload.install.place import Place
from whyload.packages import leaks, skills_lock
from whyload.packages.lock import hash_of, hash_of_link
from whyload.packages.skills_lock import Listed
from whyload.runs.naming import SKILL_FILE

_LONGEST_LINK = 4096


class Copies:
    """Folders are named from the project's root, after any symlink above them is followed."""

    def __init__(self, place: Place, name: str) -> None:
        self._disk, self._base = disk, base = place.disk, place.base
        tops = sorted(top for top in disk.listing(base) if top[0] == "." and top != ".apm")
        spots = [f"{top}/skills/{name}" for top in tops]
        landings = [self._landing(one) for one in (*spots, f"skills/{name}")]
        landings = [one for one in dict.fromkeys(landings) if not one.startswith("..")]
        self.real = [one for one in landings if one[0] == "." and self._is_skill(one)]
        homes = {*self.real, self._landing(f"{SHARED_ROOT}/{name}")}
        self.links: dict[str, str] = {}  # each with the hash that a lock has for it
        self.folders = list(self.real)
        for one in landings:
            target = self._target(one)
            if target and (home := self._landing(f"{paths.parent(one)}/{target}")) in homes - {one}:
                self.links[one] = hash_of_link(target.encode(errors="replace"))
                self.folders = list(dict.fromkeys([*self.folders, home, one]))

    def _path(self, name: str) -> str:
        return paths.join(self._base, name)

    def _landing(self, name: str) -> str:
        return paths.relative(self._disk.landing_place(self._path(name)), self._base)

    def _is_skill(self, name: str) -> bool:
        path = self._path(name)
        return not self._disk.is_link(path) and self._disk.is_file(paths.child(path, SKILL_FILE))

    def _target(self, name: str) -> str | None:
        """Read a link's target, which a checkout without symlinks has in a plain file."""
        disk, path = self._disk, self._path(name)
        if disk.is_link(path):
            return disk.raw_target(path)
        return disk.text(path) if disk.is_file(path) and disk.size(path) < _LONGEST_LINK else None

    def files(self, folder: str) -> dict[str, bytes]:
        return skills_lock.files_in(self._disk, self._path(folder))

    def equal(self, upstream: Mapping[str, bytes]) -> bool:
        """Whether there is a copy, and each has exactly the files of its source."""
        needed = {name for name in upstream if paths.name(name) != skills_lock.NOT_COPIED}
        copies = map(self.files, self.real)
        return bool(self.real) and all(
            needed <= files.keys() and is_part_of(files, upstream) for files in copies
        )

    def unedited(
        self, folder: str, listed: Listed, upstream: Mapping[str, bytes]
    ) -> dict[str, bytes]:
        """Return the files of a copy that has the listed hash or equals its source, or none."""
        files = self.files(folder)
        tidy = {n: data for n, data in files.items() if leaks.why_left_out(n) != leaks.CLUTTER}
        uncopied = {n: d for n, d in upstream.items() if paths.name(n) == skills_lock.NOT_COPIED}
        for some in (files, tidy):
            if any(listed.matches(more | some) for more in ({}, uncopied)):
                return some
        return tidy if is_part_of(tidy, upstream) else {}


def is_part_of(files: Mapping[str, bytes], whole: Mapping[str, bytes]) -> bool:
    return all(name in whole and hash_of(whole[name]) == hash_of(files[name]) for name in files)
