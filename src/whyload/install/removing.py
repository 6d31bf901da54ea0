"""Take a package, a plugin or single skills out of apm.yml."""

from collections.abc import Sequence

from msgspec.structs import replace

from whyload.edits import Plan
from whyload.errors import WhyloadError
from whyload.install import manifest_edit
from whyload.install.browsing import Browser
from whyload.install.installed_names import meant
from whyload.model import Kind
from whyload.packages.manifest import EVERY_SKILL, Entry
from whyload.packages.past import installed_skills
from whyload.wording import series

_EXCLUDE = "exclude it with an [[override]] in whyload.toml"


def remove(browser: Browser, plan: Plan, typed: str, skills: Sequence[str]) -> None:
    """Remove what `typed` names, or only its `skills`. `browser` must see apm.yml as planned."""
    entries, named = meant(browser, typed)
    if skills or named:
        _remove_skills(browser, plan, entries, [*skills, *named])
    else:
        manifest_edit.rewrite(browser.place, plan, [(entry, None) for entry in entries])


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
