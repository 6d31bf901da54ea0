"""Keep apm.yml right where a dependency is the folder of one skill in a larger repository."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from msgspec.structs import replace

from whyload import paths
from whyload.errors import WhyloadError
from whyload.install.browsing import Browser
from whyload.packages.manifest import EVERY_SKILL, FILE_NAME, Entry
from whyload.packages.offer import Skill
from whyload.packages.package import Dependency, MissingPath
from whyload.packages.sources import Source
from whyload.wording import series


def is_covered(browser: Browser, entry: Entry) -> bool:
    """Whether `entry` is one skill's folder, and another entry of apm.yml brings that skill."""
    new = browser.record.project.dependency(entry)
    declared = browser.record.project.dependencies
    return not browser.declared(entry) and any(_covers(browser, old, new) for old in declared)


def covered_by(browser: Browser, entry: Entry) -> list[Entry]:
    """List the entries of apm.yml for one skill's folder that `entry` makes needless."""
    project = browser.record.project
    new = project.dependency(
        replace(entry, skills=None) if entry.skills == (EVERY_SKILL,) else entry
    )
    return [old.entry for old in project.dependencies if _covers(browser, new, old)]


def _covers(browser: Browser, whole: Dependency, part: Dependency) -> bool:
    """Two pins of one skill would collide as soon as they differ, so one entry has to do."""
    if not (part.source.url and part.source.id.startswith(f"{whole.source.id}/")):
        return False
    if (part.entry.targets, part.entry.is_dev) != (whole.entry.targets, whole.entry.is_dev):
        return False
    if part.ref != whole.ref and _branch(browser, part) != _branch(browser, whole):
        return False
    skill = lone_skill(browser, part.entry)
    brought = browser.skills_brought(whole.entry) if skill else []
    return any(skill and (one.name, one.path) == (skill.name, skill.path) for one in brought)


def _branch(browser: Browser, dependency: Dependency) -> str:
    """Return the ref, or nothing for one that a browser's address gives the default branch."""
    ref = dependency.ref
    return "" if ref and browser.is_default_branch(dependency.entry, ref) else ref


def lone_skill(browser: Browser, entry: Entry) -> Skill | None:
    """Return the skill whose folder the entry names, if the entry brings nothing else."""
    with suppress(WhyloadError):
        offer = browser.offer(entry)
        skills = offer.skills_for(entry)
        if offer.has_only_skills and [one.folder for one in skills] == [offer.package.folder]:
            return skills[0]
    return None


def moves(
    locked: Browser, newest: Browser, updated: Collection[str]
) -> Iterator[tuple[Entry, Entry | None, str]]:
    """Yield each entry whose skill has left its folder, its new entry if any, and a warning."""
    declared = (one for one in locked.record.project.dependencies if one.source.id in updated)
    folders = [one for one in declared if one.source.url and one.source.path]
    newest.prefetch(one.entry for one in folders)
    for one in folders:
        if _is_missing(newest, one.entry) and (skill := lone_skill(locked, one.entry)):
            yield _move(newest, one, skill.name)


def _is_missing(browser: Browser, entry: Entry) -> bool:
    try:
        browser.open(entry)
    except WhyloadError as error:  # the solver reports any other
        return isinstance(error, MissingPath)
    return False


def _move(newest: Browser, old: Dependency, name: str) -> tuple[Entry, Entry | None, str]:
    source = old.source
    top = replace(
        old.entry, git=source.url, path="", ref=old.ref or "HEAD", alias=None, skills=None
    )
    offer = newest.offer(top)
    if not (skill := offer.find(name)):
        return old.entry, None, dropped(source.at("."), [name])
    path = paths.relative(skill.folder, offer.package.bound)
    git = (old.entry.git or "").removesuffix(f"/{source.path}")  # as in owner/repo/folder
    warning = f"{source.repository} has moved {name} to {path}, so {FILE_NAME} now asks for that"
    return old.entry, replace(old.entry, git=git, path=path), warning


def dropped(source: Source, skills: list[str]) -> str:
    """Word the warning for skills that have left their package."""
    return (
        f"{source.id} no longer has {series(skills)}, so {FILE_NAME} no longer asks for that; "
        f"`whyload list {source.spelling}` shows what it has now"
    )
