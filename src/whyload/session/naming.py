"""The name that a primitive's path gives it, whichever vendor's form the path has."""

import re

from whyload import paths

SKILL_FILE = "SKILL.md"
_VENDOR_SUFFIX = re.compile(r"(\.(instructions?|agent|prompt|chatmode))?\.\w+$", re.IGNORECASE)


def name_in(path: str) -> str:
    """A skill's folder, or else the bare file name."""
    if paths.name(path).upper() == SKILL_FILE.upper():
        return paths.name(paths.parent(path))
    return _VENDOR_SUFFIX.sub("", paths.name(path))


def skill_home(path: str) -> str:
    """Where a misplaced skill belongs, from the skills folder. One that lies loose has no name."""
    name = name_in(path)
    return f"{'NAME' if name == 'skills' else name}/{SKILL_FILE}"
