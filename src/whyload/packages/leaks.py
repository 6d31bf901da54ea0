"""Files that sit in a package's folders and are no part of what it means to ship."""

import re
from functools import cache

from whyload.harnesses import outlines
from whyload.model import Kind
from whyload.privacy import files
from whyload.regexes import regex
from whyload.runs.naming import SKILL_FILE

SECRET = files.SECRET
CLUTTER, CONTEXT, SCRATCH = "clutter", "context files of its own", "scratch notes"

_SCRATCH = regex(
    r"\.?scratch([-_]?(pad|notes|\d+))?(\.\w+)?|.*\.(scratch|local|draft)\.\w+|.*\.(bak|orig|swp|tmp|log)|.*~"
)
_NOTES = ("notes.md", "todo.md")  # only at the top: deeper down they are references
_CLUTTER = {".git", ".ds_store", "thumbs.db", "__pycache__", "node_modules", ".venv", "apm_modules"}
_PACKAGING = {"apm.yml", "apm.lock.yaml", "whyload.lock", "whyload.toml", ".apm-pin"}
_FOLDERS = {
    "evals": ("evals", "eval", "evaluations"),
    "fixtures": ("fixtures", "__fixtures__", "test-fixtures", "test_fixtures", "testdata"),
    "tests": ("tests", "test", "__tests__"),
    SCRATCH: ("scratch", ".scratch", "tmp", "drafts"),
}


def is_clutter(name: str) -> bool:
    return name.lower() in _CLUTTER


def of_definition(name: str, *, is_skill: bool) -> str | None:
    """A primitive may be called anything, and lie in a dot folder, but not among the tests."""
    *folders, file = name.split("/")
    above = [folder for folder in (folders[:-1] if is_skill else folders) if folder[:1] != "."]
    why = why_left_out("/".join([*above, file.lstrip(".")]))
    return None if why == CONTEXT else why


def why_left_out(name: str) -> str | None:
    """`name` is a path from the folder that is being shipped."""
    *folders, file = name.lower().split("/")
    if _CLUTTER.intersection([*folders, file]) or (not folders and file in _PACKAGING):
        return CLUTTER
    if files.is_secret(name):
        return SECRET
    for what, names in _FOLDERS.items():
        if any(folder in names for folder in folders):
            return what
    if _SCRATCH.fullmatch(file) or (not folders and file in _NOTES):
        return SCRATCH
    if folders and folders[0].startswith("."):
        return "the repository's own settings"
    return CONTEXT if file in _context_names() else None


@cache
def _context_names() -> set[str]:
    """Each of these would load by itself once it stood in the consumer's project."""
    usual = (harness.places[0] for harness in outlines())
    names = (place.pattern for place in usual if place.kind is Kind.INSTRUCTION)
    return {name.lower() for name in (*names, SKILL_FILE)}


def is_portable(name: str) -> bool:
    """Whether a relative path stays in its folder on every platform, and can be stored as text."""
    is_plain = not re.search(r"[\0-\x1f\\:\ud800-\udfff]", name)
    return is_plain and all(
        part.rstrip(". ").lower() not in ("", ".git", "git~1") for part in name.split("/")
    )
