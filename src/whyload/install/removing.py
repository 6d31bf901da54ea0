"""Take a package, a plugin or single skills out of apm.yml."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from whyload.edits import Plan
from whyload.errors import WhyloadError
from whyload.install import graph, known_marketplaces, manifest_edit, plugin_entries
from whyload.install.browsing import Browser
from whyload.install.choosing import Chooser, Wish
from whyload.model import Kind
from whyload.packages.addresses import parse_address
from whyload.packages.manifest import EVERY_SKILL, Entry
from whyload.packages.package import PROJECT
from whyload.packages.pages import portable_name
from whyload.packages.past import installed_skills
from whyload.wording import nearest, series

_EXCLUDE = "exclude it with an [[override]] in whyload.toml"

# The entries that a word stands for, and the skills if it means only some of theirs.
_Meant = tuple[list[Entry], Sequence[str]]


def remove(browser: Browser, plan: Plan, typed: str, skills: Sequence[str]) -> None:
    """Remove what `typed` names, or only its `skills`. `browser` must see apm.yml as planned."""
    entries, named = _meant(browser, typed)
    if skills or named:
        _remove_skills(browser, plan, entries, [*skills, *named])
    else:
        manifest_edit.rewrite(browser.place, plan, [(entry, None) for entry in entries])


def _meant(browser: Browser, typed: str) -> _Meant:
    record, address = browser.record, parse_address(typed)
    declared = record.project.dependencies
    word = address.plugin or typed
    if marked := [one.entry for one in declared if one.entry.plugin == word]:
        return marked, ()
    if address.name and (owners := _owners(browser, address.name, within=address.source)):
        return _entries_of(browser, owners[0]), [address.name]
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
    return _entries_of(browser, name), ()


def _skill_or_plugin(browser: Browser, name: str) -> _Meant | None:
    if owners := _owners(browser, name):
        return _entries_of(browser, owners[0]), [name]
    for _, market in known_marketplaces.of_dependencies(browser):
        with suppress(WhyloadError):
            if browser.offer(market).catalog.find(name):
                return _same_as(browser, Chooser(browser, Wish()).plugin(market, name))
    return None


def _same_as(browser: Browser, entry: Entry) -> _Meant:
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


def _owners(browser: Browser, skill: str, within: str | None = None) -> list[str]:
    lock = browser.lock
    owners = [
        name for name in lock.packages if portable_name(skill) in installed_skills(lock, name)
    ]
    if within is None:
        return [name for name in owners if name != PROJECT]
    top = browser.id_of(browser.entry(parse_address(within)))
    return [name for name in owners if name == top or name.startswith(f"{top}/")]


def _entries_of(browser: Browser, name: str) -> list[Entry]:
    declared = browser.record.project.dependencies
    if entries := [one.entry for one in declared if one.source.id == name]:
        return entries
    if not (parents := graph.parents(browser.lock, name)):
        raise WhyloadError(f"{name} is not a package of this project", "`whyload tree` lists them")
    hint = "remove that instead, or exclude its primitives with an [[override]]"
    raise WhyloadError(f"{name} is not in apm.yml: it comes with {series(parents)}", hint)


def _remove_skills(browser: Browser, plan: Plan, entries: list[Entry], names: list[str]) -> None:
    changes: list[tuple[Entry, Entry | None]] = []
    for entry in entries:
        offer = browser.offer(entry)
        # A name that the package no longer has can be removed too.
        written = list(entry.skills or (skill.name for skill in offer.skills_for(entry)))
        gone = {*names, *filter(None, map(offer.find, names))}
        kept = [one for one in written if not gone & {one, offer.find(one), EVERY_SKILL}]
        has_others = any(found.kind is not Kind.SKILL for found in offer.definitions)
        if written and not kept and entry.skills is None and has_others:
            message = f"apm.yml cannot ask for {offer.package.id} without any of its skills"
            raise WhyloadError(message, f"remove the package, or {_EXCLUDE}")
        if kept != written:
            changes.append((entry, replace(entry, skills=tuple(kept)) if kept else None))
    if not changes:
        name = browser.id_of(entries[0])
        hint = f"it has installed {series(installed_skills(browser.lock, name), most=12) or 'none'}"
        raise WhyloadError(f"apm.yml takes no skill {series(names, 'or')} from {name}", hint)
    manifest_edit.rewrite(browser.place, plan, changes)
