"""Find the entries of apm.yml that a word stands for: a package, a plugin or a skill."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from whyload import paths
from whyload.errors import WhyloadError
from whyload.install import graph, known_marketplaces, manifest_edit, plugin_entries
from whyload.install.browsing import Browser
from whyload.install.choosing import Chooser, Wish
from whyload.install.skill_packages import lone_skill
from whyload.packages.addresses import parse_address
from whyload.packages.manifest import Entry
from whyload.packages.offer import Skill
from whyload.packages.package import PROJECT, Dependency
from whyload.packages.pages import portable_name
from whyload.packages.past import installed_skills
from whyload.wording import nearest, series

# The entries that a word stands for, and the skills if it means only some of theirs.
Meant = tuple[list[Entry], Sequence[str]]


def meant(browser: Browser, typed: str) -> Meant:
    record, address = browser.record, parse_address(typed)
    declared = record.project.dependencies
    word = address.plugin or typed
    if marked := [one.entry for one in declared if one.entry.plugin == word]:
        return marked, ()
    if address.name and (entries := _bringing(browser, address.name, within=address.source)):
        return entries, [address.name]
    if address.plugin or address.name or address.page:
        return _same_as(browser, Chooser(browser, Wish()).named(address))
    known = sorted({*(one.source.id for one in declared), *browser.lock.packages} - {PROJECT})
    try:
        name = manifest_edit.identify(browser.place, record, address.source, known)
    except WhyloadError as error:
        if found := _skill_or_plugin(browser, typed):
            return found
        installed = [skill for name in known for skill in installed_skills(browser.lock, name)]
        if guesses := nearest(typed, installed, most=3):
            hint = f"did you mean the skill {series(guesses, 'or')}?"
            raise WhyloadError(str(error), hint) from error
        raise
    entries = _entries_of(browser, name)
    # The word may be a skill's name too, and then means every entry that brings the skill.
    is_word = "/" not in typed
    if is_word and lone_skill(browser, entries[0]) and len(both := _bringing(browser, typed)) > 1:
        return both, [typed]
    return entries, ()


def _skill_or_plugin(browser: Browser, name: str) -> Meant | None:
    if entries := _bringing(browser, name):
        return entries, [name]
    for _, market in known_marketplaces.of_dependencies(browser):
        with suppress(WhyloadError):
            if browser.offer(market).catalog.find(name):
                return _same_as(browser, Chooser(browser, Wish()).plugin(market, name))
    return None


def _same_as(browser: Browser, entry: Entry) -> Meant:
    """Find apm.yml's entries for `entry`. Skills that another installed plugin lists stay."""
    entries = _entries_of(browser, browser.id_of(entry))
    if not entry.skills:
        return entries, ()
    going, present = set(entry.skills), {name for one in entries for name in one.skills or ()}
    lists = _skill_lists(browser, entry)
    staying = (one for one in lists if one <= present and one - going)
    shared = set[str]().union(*staying) if going in lists else set()
    return entries, sorted(going - shared) or entry.skills


def _skill_lists(browser: Browser, market: Entry) -> list[set[str]]:
    """List the skills of each plugin that has the marketplace's own folder."""
    offer = browser.offer(market)
    listed = (one for one in offer.catalog.plugins.values() if one.folder == offer.package.folder)
    whole = replace(market, skills=None)
    return [set(plugin_entries.entry_for(browser, whole, one).skills or ()) for one in listed]


def _bringing(browser: Browser, skill: str, within: str | None = None) -> list[Entry]:
    """Find the entries that install a skill, which may be called by any of its names."""
    top = within and browser.id_of(browser.entry(parse_address(within)))
    lock, word = browser.lock, portable_name(skill)
    names = [n for n in lock.packages if n != PROJECT and (not top or paths.is_within(n, top))]
    declared = [one for one in browser.record.project.dependencies if one.source.id in names]
    if owner := next((name for name in names if word in installed_skills(lock, name)), None):
        # Only one package owns the files, where two of one repository bring the same skill.
        others = (one for one in declared if one.source.id != owner)
        twins = [one for one in others if paths.is_within(owner, one.source.repository)]
        return [
            *_entries_of(browser, owner),
            *_with_skill(browser, twins, lambda s: s.name == word),
        ]
    return _with_skill(browser, declared, lambda one: word in one.other_names)


def _with_skill(
    browser: Browser, dependencies: list[Dependency], is_meant: Callable[[Skill], bool]
) -> list[Entry]:
    entries = (one.entry for one in dependencies)
    return [entry for entry in entries if any(map(is_meant, browser.skills_brought(entry)))]


def _entries_of(browser: Browser, name: str) -> list[Entry]:
    declared = browser.record.project.dependencies
    if entries := [one.entry for one in declared if one.source.id == name]:
        return entries
    if not (parents := graph.parents(browser.lock, name)):
        raise WhyloadError(f"{name} is not a package of this project", "`whyload tree` lists them")
    hint = "remove that instead, or exclude its primitives with an [[override]]"
    raise WhyloadError(f"{name} is not in apm.yml: it comes with {series(parents)}", hint)
