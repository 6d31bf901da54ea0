"""Read from the lock what an earlier install made of a package."""

from collections.abc import Set

from msgspec import Struct

from whyload import paths
from whyload.packages.lock import Lock
from whyload.packages.package import Package
from whyload.packages.shipping import SUPPORT_FOLDER
from whyload.runs.naming import is_skill_file, name_in


def installed_skills(lock: Lock, package: str) -> list[str]:
    return sorted({name_in(name) for name in lock.files.get(package, ()) if is_skill_file(name)})


class Past(Struct, frozen=True):
    """A later install keeps these names, files and layout, so that the lock stays valid."""

    skills: Set[str] = frozenset()  # the names of those that are installed
    hashes: Set[str] = frozenset()  # of the files that were installed from this very commit
    takes_newer_layout: bool = True
    bundled: Set[str] = frozenset()  # those files as SKILL/NAME, or the files of an adopted copy

    @classmethod
    def of(cls, package: Package, lock: Lock, adopted: Set[str] = frozenset()) -> "Past":
        skills, locked = set(installed_skills(lock, package.id)), lock.packages.get(package.id)
        if not (locked and locked.commit and locked.commit == package.pin.commit):
            return cls(skills, bundled=adopted if package.pin.commit else frozenset())
        files = lock.files.get(package.id, {})
        in_skills = (name for name in files if not paths.is_within(name, SUPPORT_FOLDER))
        bundled = {*(name.partition("skills/")[2] for name in in_skills), *adopted}
        return cls(skills, set(files.values()), bool(locked.layout), bundled)


NO_PAST = Past()
