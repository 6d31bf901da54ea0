"""Turn an address, and what the user chooses in it, into entries for apm.yml."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from whyload.errors import WhyloadError, all_of
from whyload.install import known_marketplaces, plugin_entries
from whyload.install.browsing import Browser, NoVersion
from whyload.install.listing import Item, items_of
from whyload.model import Kind
from whyload.packages import plugin_root
from whyload.packages.addresses import Address, parse_address
from whyload.packages.manifest import EVERY_SKILL, Entry
from whyload.packages.offer import Offer, Skill
from whyload.packages.sources import checked_ref
from whyload.wording import plural, series

LARGE = 10  # a collection of more skills than this gets a picker

# Takes a source's id and its items, and gives the names that the user ticks, or None for all.
Pick = Callable[[str, list[Item]], list[str] | None]


class Wish(Struct, frozen=True, kw_only=True):
    """The flags that apply to every address on the command line."""

    skills: tuple[str, ...] = ()
    ref: str = ""
    takes_all: bool = False  # where the user would otherwise be asked to choose
    pick: Pick | None = None


class Chooser:
    def __init__(self, browser: Browser, wish: Wish) -> None:
        self._browser, self._wish = browser, wish
        self.notes: list[str] = []
        # By the id of each plugin that lives in another repository, its marketplace's URL.
        self.marketplaces: dict[str, str] = {}

    def entries(self, typed: Sequence[str]) -> list[Entry]:
        addresses = [parse_address(one) for one in typed]
        if len(addresses) > 1:
            self._prefetch(addresses)
        return [entry for found in all_of(self._entries, addresses) for entry in found]

    def _prefetch(self, addresses: list[Address]) -> None:
        for address in (one for one in addresses if not (one.page or one.marketplace)):
            with suppress(WhyloadError):  # it is reported in its turn
                self._browser.prefetch([self._source(address)[0]])

    def named(self, address: Address) -> Entry:
        """Return the entry for exactly what an address names, ignoring --skill."""
        entry, name = self._source(address)
        if address.plugin:
            entry = self.plugin(entry, address.plugin)
        return self._by_name(entry, name) if name else entry

    def _source(self, address: Address) -> tuple[Entry, str | None]:
        browser, name = self._browser, address.name
        if address.marketplace and address.plugin:
            entry = known_marketplaces.locate(browser, address.marketplace, address.plugin)
            entry = replace(entry, ref=checked_ref(address.source[1:]) or entry.ref)
            browser.trust(entry)
        else:
            entry = browser.entry(address)
        ref, _, last = entry.ref.rpartition("@")  # as in owner/repo#main@skill
        if ref and not browser.has_ref(entry, entry.ref) and browser.has_ref(entry, ref):
            entry, name = replace(entry, ref=ref), last
        return replace(entry, ref=checked_ref(self._wish.ref) or entry.ref), name

    def _entries(self, address: Address) -> list[Entry]:
        wish = self._wish
        if address.name and wish.skills and self._names_a_skill(address):
            address, wish = (
                replace(address, name=None),
                replace(wish, skills=(address.name, *wish.skills)),
            )
        entry, asked = self.named(address), set(wish.skills) - {EVERY_SKILL}
        try:
            offer = self._browser.offer_with(entry, lambda one: all(map(one.find, asked)))
        except NoVersion:
            return [replace(entry, skills=wish.skills or None)]  # the solver says more
        if EVERY_SKILL in wish.skills:
            return [entry if entry.skills else replace(entry, skills=(EVERY_SKILL,))]
        if wish.skills:
            return [self._with_skills(entry, offer, wish.skills)]
        if address.plugin or address.name:
            return [self._added(entry, offer)]
        if not (declared := self._browser.declared(entry)):
            return self._unchosen(entry, offer)
        if some := declared[0].skills:
            self.notes.append(
                f"apm.yml takes only {series(some)} from {offer.package.id}; "
                f"--skill '{EVERY_SKILL}' takes every skill"
            )
        return [entry]

    def _names_a_skill(self, address: Address) -> bool:
        entry, name = self._source(address)
        return bool(name and not address.plugin and self._browser.offer(entry).find(name))

    def _with_skills(self, entry: Entry, offer: Offer, names: Sequence[str]) -> Entry:
        skills = offer.chosen(names)
        chosen = replace(entry, skills=tuple(offer.spelling_of(skill) for skill in skills))
        is_extra = any(
            skill not in offer.skills_for(replace(entry, skills=None)) for skill in skills
        )
        return self._added(chosen, offer) if is_extra else chosen

    def _added(self, entry: Entry, offer: Offer) -> Entry:
        """Widen `entry`, so that a package which is installed whole loses no skill."""
        old = [one for one in self._browser.declared(entry) if one.plugin == entry.plugin]
        if not (entry.skills and old) or old[0].skills is not None:
            return entry
        usual = offer.skills_for(old[0])
        if all(skill in usual for skill in offer.chosen(entry.skills)):
            return replace(entry, skills=None)
        return replace(entry, skills=(*(skill.name for skill in usual), *entry.skills))

    def _unchosen(self, entry: Entry, offer: Offer) -> list[Entry]:
        """Decide what to take from a source when the user has named nothing in it."""
        wish, plugins = self._wish, list(offer.catalog.plugins)
        if plugins and not offer.has_layout:
            if len(plugins) == 1:
                return [self.plugin(entry, plugins[0])]
            if not (wish.takes_all and offer.definitions):
                return [self.plugin(entry, name) for name in self._picked_plugins(entry, offer)]
        if wish.pick and not wish.takes_all and len(offer.skills_for(entry)) > LARGE:
            items = items_of(self._browser, entry, plugins=False)
            names = wish.pick(offer.package.id, [one for one in items if one.kind == Kind.SKILL])
            return [entry if names is None else self._with_skills(entry, offer, names)]
        return [entry]

    def _picked_plugins(self, entry: Entry, offer: Offer) -> list[str]:
        name, plugins = offer.package.id, offer.catalog.plugins
        if self._wish.pick:
            items = items_of(self._browser, entry, primitives=False)
            picked = self._wish.pick(name, items)
            return [one.name for one in items if not one.problem] if picked is None else picked
        hint = f"choose with PLUGIN@{name} or --skill NAME; --list shows what each costs"
        hint += ", and --yes takes every skill" if offer.definitions else ""
        message = f"{name} is a marketplace of {plural(len(plugins), 'plugin')}"
        raise WhyloadError(f"{message}: {series(plugins, most=24)}", hint)

    def _by_name(self, entry: Entry, name: str) -> Entry:
        """Read the NAME of owner/repo@NAME as a skill, else as a plugin, else as a ref."""
        offer = self._offer_with(entry, name)
        if skill := offer.find(name):
            return self._only(entry, offer, skill)
        if offer.catalog.find(name):
            return self.plugin(entry, name)
        is_commit = re.fullmatch(r"[0-9a-f]{40}", name)
        if not entry.ref and (is_commit or self._browser.has_ref(entry, name)):
            return replace(entry, ref=name)
        raise offer.lacking([name])

    def _offer_with(self, entry: Entry, name: str) -> Offer:
        return self._browser.offer_with(entry, lambda one: one.find(name) or one.catalog.find(name))

    def _only(self, entry: Entry, offer: Offer, skill: Skill) -> Entry:
        """Ask for one skill: by its folder where `skills` would bring other primitives too."""
        package = offer.package
        needs_package = plugin_root.is_used(package.tree.text(skill.path)) or package.dependencies
        if not (offer.has_only_skills or needs_package or self._browser.declared(entry)):
            return self._browser.inside(entry, package, skill.folder)
        return replace(entry, skills=(offer.spelling_of(skill),))

    def plugin(self, market: Entry, name: str) -> Entry:
        """Read PLUGIN@SOURCE as a listed plugin, else as the source itself, else as a skill."""
        browser = self._browser
        offer = self._offer_with(market, name)
        if not offer.catalog.find(name):
            if name in (offer.plugin_name, offer.package.pin.source.name):
                return market  # the repository is that plugin
            if skill := offer.find(name):
                return self._only(market, offer, skill)
        listed = offer.catalog.chosen(name)
        entry = browser.of_plugin(market, offer.package, listed)
        browser.trust(entry)
        if listed.remote and (url := offer.package.pin.source.url):
            self.marketplaces[browser.id_of(entry)] = url
        self.notes += plugin_entries.passed_over(listed)
        return plugin_entries.entry_for(browser, entry, listed)
