"""Say which skills of a package came, went and changed, and what each costs."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from whyload import paths
from whyload.errors import WhyloadError
from whyload.formats.tokens import TokenCounter
from whyload.install.locking import standing_text
from whyload.install.planner import Install
from whyload.model import Kind
from whyload.packages.pages import read_page
from whyload.runs.naming import SKILL_FILE
from whyload.tree import Tree


class SkillCost(Struct, frozen=True):
    listing: int = 0  # its name and description, on every request
    body: int = 0  # when it is used


class SkillChange(Struct, frozen=True):
    name: str
    change: Literal["added", "removed", "changed"]
    before: SkillCost
    after: SkillCost
    files: list[str]  # those of a changed skill that differ


class _Installed(Struct, frozen=True):
    folder: str
    hashes: dict[str, str]  # by the names in its folder


def skill_changes(install: Install, package: str) -> list[SkillChange]:
    """Compare a package's skills. This reads the old texts, so call it before the plan applies."""
    old, new = (_skills(lock.files.get(package, {})) for lock in (install.old, install.lock))
    place, found = install.place, []

    def cost(tree: Tree, skill: _Installed | None) -> SkillCost:
        text = skill and tree.text(paths.join(place.base, f"{skill.folder}/{SKILL_FILE}"))
        return _cost(name, text, place.launch.counter) if text else SkillCost()

    for name in sorted(old.keys() | new.keys()):
        was, now = old.get(name), new.get(name)
        files = {file for file, _ in was.hashes.items() ^ now.hashes.items()} if was and now else ()
        if files or not (was and now):
            costs = cost(place.disk, was), cost(install.proof.after.tree, now)
            change: Literal["added", "removed", "changed"]
            change = "changed" if files else "added" if now else "removed"
            found.append(SkillChange(name, change, *costs, sorted(files)))
    return found


def _skills(files: Mapping[str, str]) -> dict[str, _Installed]:
    """Take each skill once, from the first agent's folder that holds its files."""
    folders: dict[str, str] = {}
    for name in sorted(files):
        parts = name.split("/")
        if parts[-1] == SKILL_FILE and parts[-3:-2] == ["skills"] and len(parts) <= 5:
            folders.setdefault(parts[-2], paths.parent(name))
    skills = {folder: _Installed(folder, {}) for folder in folders.values()}
    for name, digest in files.items():
        if folder := next((up for up in paths.upward(name) if up in skills), None):
            skills[folder].hashes[name.removeprefix(f"{folder}/")] = digest
    return {name: skills[folder] for name, folder in folders.items()}


def _cost(name: str, text: str, counter: TokenCounter) -> SkillCost:
    try:
        page = read_page(Kind.SKILL, name, text)
    except WhyloadError:  # an edit has broken its header
        return SkillCost(body=counter.count(text))
    listing = 0 if page.is_manual else counter.count(standing_text(page))
    return SkillCost(listing, counter.count(page.body))
