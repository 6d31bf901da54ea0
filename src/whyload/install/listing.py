"""List what a source offers, with the tokens that each item would cost."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from whyload.errors import WhyloadError
from whyload.formats.settings import strings
from whyload.install.browsing import Browser
from whyload.install.locking import standing_text
from whyload.model import Kind
from whyload.packages.catalog import Listed
from whyload.packages.contents import Contents
from whyload.packages.manifest import PLUGIN_SUFFIX, Entry
from whyload.packages.package import Package
from whyload.packages.past import Past
from whyload.spec.forms import Primitive

PLUGIN = "plugin"
MOST_FETCHED = 12  # of a marketplace's plugins in other repositories, just to price them


class Item(Struct, frozen=True, kw_only=True):
    kind: str
    name: str
    description: str = ""
    always_tokens: int | None = None  # in every request; None if that is not known
    tokens: int | None = None  # of its text, once it is used
    is_default: bool = False  # it comes when nothing is chosen
    source: str | None = None  # of a plugin in another repository
    problem: str | None = None


def items_of(
    browser: Browser, entry: Entry, *, plugins: bool = True, primitives: bool = True
) -> list[Item]:
    """An item that cannot be installed is listed too, with its problem."""
    offer = browser.offer(entry)
    found = list(_primitives(browser, entry)) if primitives else []
    if not plugins or entry.plugin or entry.skills:
        return found
    listed = list(offer.catalog.plugins.values())
    remotes = [one.remote for one in listed if one.remote]
    fetches = len(remotes) <= MOST_FETCHED
    browser.prefetch(remotes if fetches else ())
    flaws = [Item(kind="marketplace", name="", problem=flaw) for flaw in offer.catalog.flaws]
    return [
        *(_plugin(browser, entry, offer.package, one, fetches) for one in listed),
        *flaws,
        *found,
    ]


def _primitives(browser: Browser, entry: Entry) -> Iterator[Item]:
    offer = browser.offer(entry)
    package, usual = offer.package, offer.skills_for(entry)
    is_narrowed = entry.plugin or entry.skills
    shown = usual if is_narrowed else [s for s in offer.skills if s in usual or not s.is_internal]
    every = replace(entry, skills=tuple(skill.name for skill in shown))
    contents = Contents(package, [every], Past.of(package, browser.lock))
    names, defaults = {skill.name for skill in shown}, {skill.name for skill in usual}
    whole = [(one.primitive, None) for one in contents.shipped]
    for primitive, error in [*whole, *contents.broken.values()]:
        is_skill = primitive.kind is Kind.SKILL
        if not is_skill or primitive.name in names:
            item = Item(
                kind=primitive.kind.value,
                name=primitive.name,
                description=primitive.description or _code(primitive),
                is_default=not is_skill or primitive.name in defaults,
                problem=str(error) if error else None,
            )
            is_text = not error and primitive.kind not in (Kind.HOOK, Kind.MCP)
            yield _priced(browser, item, [primitive]) if is_text else item


def _code(primitive: Primitive) -> str:
    fields = primitive.fields
    return " ".join(
        word for key in ("event", "command", "args", "url") for word in strings(fields.get(key))
    )


def _plugin(
    browser: Browser, market: Entry, package: Package, listed: Listed, fetches: bool
) -> Item:
    description = " ".join("".join(strings(listed.table.get("description"))[:1]).split())
    item = Item(kind=PLUGIN, name=listed.name, description=description)
    if listed.problem:
        return replace(item, problem=f"it {listed.problem}")
    try:
        entry = browser.of_plugin(market, package, listed)
        if listed.remote:
            item = replace(item, source=browser.id_of(entry))
        if listed.remote and not fetches:
            return item
        marked = replace(entry, alias=listed.name + PLUGIN_SUFFIX)
        shipped = Contents(browser.open(entry), [marked]).shipped
    except WhyloadError as error:
        return replace(item, problem=str(error))
    if not shipped:
        return replace(item, problem="it holds nothing that whyload installs")
    return _priced(browser, item, [one.primitive for one in shipped])


def _priced(browser: Browser, item: Item, primitives: Sequence[Primitive]) -> Item:
    counter = browser.place.launch.counter
    standing = (standing_text(one) for one in primitives if not (one.globs or one.is_manual))
    always, bodies = counter.count_all(standing), counter.count_all(one.body for one in primitives)
    return replace(item, always_tokens=sum(always), tokens=sum(bodies))
