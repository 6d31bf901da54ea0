"""Write a marketplace's plugin as an entry of apm.yml, which needs no marketplace afterwards."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.formats.settings import strings
from whyload.install.browsing import Browser
from whyload.model import Kind
from whyload.packages.catalog import Listed
from whyload.packages.manifest import PLUGIN_SUFFIX, Entry
from whyload.packages.offer import Offer, Skill
from whyload.wording import series

_OTHER_PARTS = ("agents", "commands", "hooks", "mcpServers")


def entry_for(browser: Browser, folder: Entry, listed: Listed) -> Entry:
    """Return the entry for the plugin's folder, with an alias or skills only if it needs them."""
    alias = re.sub(r"[^\w.-]", "-", listed.name, flags=re.A) + PLUGIN_SUFFIX
    entry, marked = folder, replace(folder, alias=alias)
    offer, as_plugin = browser.offer(entry), browser.offer(marked)
    skills = as_plugin.skills_for(marked)
    if listed.remote:
        skills = _listed_skills(as_plugin, listed) or skills
    if _other_parts(offer) != _other_parts(as_plugin) or (offer.skills_for(entry) and not skills):
        entry, offer = marked, as_plugin
    if set(skills) == set(offer.skills_for(entry)):
        return entry
    return replace(entry, skills=tuple(map(offer.spelling_of, skills)))


def passed_over(listed: Listed) -> Iterator[str]:
    """Warn of the parts that a marketplace adds to a plugin in another repository."""
    if listed.remote and (keys := [key for key in _OTHER_PARTS if key in listed.table]):
        yield (
            f"the marketplace's own {series(keys)} for {listed.name} are passed over; "
            "it gets what its repository declares"
        )


def _other_parts(offer: Offer) -> set[tuple[Kind, str]]:
    return {(one.kind, one.path) for one in offer.definitions if one.kind is not Kind.SKILL}


def _listed_skills(offer: Offer, listed: Listed) -> list[Skill]:
    written = strings(listed.table.get("skills"))
    folders = [paths.join(offer.package.folder, one) for one in written]
    return [s for s in offer.every_skill if any(paths.is_within(s.path, f) for f in folders)]
