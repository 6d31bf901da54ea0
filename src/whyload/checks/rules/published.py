"""Check the marketplaces, plugins and skills that the repository publishes, as users load them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity, grouped
from whyload.checks.publications import (
    Publication,
    collected_among,
    loose_skills,
    publications,
    publishing,
)
from whyload.checks.rules import cuts, inert, outside_plugin, rejected, skills, twice, unread
from whyload.formats.settings import dig
from whyload.mechanisms.plugins import Marketplace, PluginStore
from whyload.mechanisms.plugins.manifests import Entry, Manifest, first_in
from whyload.mechanisms.plugins.tryout import Offered
from whyload.model import Cause, Kind
from whyload.spec.versions import bare_id

if TYPE_CHECKING:
    from whyload.checks.consumer import Consumer

_Rules = Callable[[Audit], Iterable[Fault]]
_INDEX = '{"name": "acme", "owner": {"name": "Acme"}, "plugins": [\n%s\n]}\n'

MARKETPLACE = Rule(
    id="marketplace",
    severity=Severity.ERROR,
    summary="A marketplace that the repository publishes offers what cannot be installed.",
    details="Its index does not parse or lacks a key, or an entry has no name, a taken one, or a "
    "`source` that is no folder. A source in another repository is not fetched. What is wrong "
    "inside a plugin is reported under the other rules.",
    failing={".claude-plugin/marketplace.json": _INDEX % '{"name": "db", "source": "./db"}'},
    passing={"db/.claude-plugin/plugin.json": '{"name": "db"}\n'},
)
RULES = (MARKETPLACE, *outside_plugin.RULES)

_UNREAD = (unread.NEVER_READ, unread.LAUNCH_FOLDER)
# These depend on what else a user installs, are the publisher's choice, or are told already.
_NOT_OF_A_PLUGIN = (*_UNREAD, skills.OVERLAPPING, inert.PLUGIN_LAYOUT)
# A loose skill is installed by itself, and owes nothing to the keys of any one harness.
_NOT_OF_A_SKILL = (cuts.LISTING_CUT, rejected.UNSCOPED, rejected.SHADOWED, twice.LOADS_TWICE)
_OF_A_DIALECT = (rejected.BAD_SETTINGS, rejected.UNKNOWN_SETTING)
_MOST_APART = 6  # warnings of one rule


def with_published(audit: Audit, known: list[Fault], rules: _Rules) -> list[Fault]:
    """Add the faults that `rules` find in what is published to the project's `known` ones."""
    named = {bare_id(name): name for name in audit.harnesses} if audit.is_named else None
    found = [one for one in publications(audit) if named is None or one.harness in named]
    loose = loose_skills(audit)
    collected = [path for path in collected_among(audit, loose) if not audit.readers(path)]
    if not (found or collected):
        return known
    from whyload.checks.consumer import Consumer

    offers, faults = defaultdict[str, list[Offered]](list), list[Fault]()
    for one in sorted(found, key=lambda one: not _is_index(audit, one)):
        harness = named[one.harness] if named else one.harness
        faults += _read(audit, one._replace(harness=harness), offers[harness])
    # A collection names no harness, so it is tried on those that others publish for.
    users = [*(audit.harnesses if named else publishing(audit).values())] if collected else []
    every = map(audit.workspace.harness, dict.fromkeys([*offers, *users]))
    if not (harnesses := [one for one in every if one.folders_for(Kind.SKILL, personal=False)]):
        return known
    consumer = Consumer(audit, offers, loose, collected, harnesses)
    faults += _weighed(consumer, rules(consumer))
    faults += outside_plugin.find_outside(audit, consumer.traces)
    audit.published = {one.path for one in found} | consumer.looked_at
    kept = [one for one in known if not _is_meant_for_users(consumer, one)]
    told = {(one.rule, one.path, one.line) for one in kept}
    new = {(f.identity, f.line): f for f in faults if (f.rule, f.path, f.line) not in told}
    return [*kept, *_habits_as_one([*new.values()])]


def _is_meant_for_users(consumer: "Consumer", fault: Fault) -> bool:
    """The project's own launch may come across a plugin's file, which was not written for it."""
    if fault.rule in (rejected.UNKNOWN_SETTING, rejected.SERVER_FAILS):
        return any(one.path == fault.path for trace in consumer.traces for one in trace.servers)
    return fault.rule in _UNREAD and bool(consumer.readers(fault.path))


def _weighed(consumer: "Consumer", faults: Iterable[Fault]) -> Iterator[Fault]:
    faults = [one for one in faults if _is_the_publishers(consumer, one)]
    faulty = {(one.harness, one.path, one.level) for one in faults}
    hooked = {(trace.harness, hook.path) for trace in consumer.traces for hook in trace.hooks}
    for fault in faults:
        severity, path = fault.severity, fault.path
        others = (name for name in consumer.harnesses if (name, path, fault.level) not in faulty)
        served = [one for one in others if (one, path) in hooked or one in consumer.readers(path)]
        # Several vendors' plugins can share a folder, and then one file has all their hooks.
        if fault.rule in _OF_A_DIALECT and any((one, path) in hooked for one in served):
            severity = Severity.NOTE
        elif fault.harness and served and fault.level is Severity.ERROR:
            severity = Severity.WARNING
        message, fix = map(consumer.in_repository_terms, (fault.message, fault.fix))
        yield replace(fault, message=message, fix=fix, severity=severity)


def _is_the_publishers(consumer: "Consumer", fault: Fault) -> bool:
    left_out = (*_NOT_OF_A_PLUGIN, *(_NOT_OF_A_SKILL if fault.path in consumer.loose else ()))
    return fault.rule not in left_out and consumer.is_in_project(fault.path)


def _habits_as_one(faults: list[Fault]) -> Iterator[Fault]:
    """Group many warnings of one rule, as a catalogue's come from one template or script."""
    groups = grouped(faults)
    counts = Counter((group[0].rule, group[0].level) for group in groups)
    for group in groups:
        kind = rule, level = group[0].rule, group[0].level
        is_habit = rule is cuts.CUT or (counts[kind] > _MOST_APART and level is not Severity.ERROR)
        yield from (replace(one, group=(level, "published")) if is_habit else one for one in group)


def _store(audit: Audit, one: Publication) -> PluginStore:
    store = audit.workspace.harness(one.harness).plugins
    assert store
    return store


def _is_index(audit: Audit, one: Publication) -> bool:
    return one.name in _store(audit, one).indexes


def _read(audit: Audit, one: Publication, offers: list[Offered]) -> Iterator[Fault]:
    """Add the plugins that can be tried to `offers`, and yield the faults of the others."""
    store = _store(audit, one)
    if not _is_index(audit, one):
        if all(audit.real(offer.folder) != one.folder for offer in offers):
            offers.append(Offered(paths.name(one.folder), one.folder))
        return
    if not (index := first_in(audit.tree, one.folder, [one.name], store.parse)):
        return
    if (checked := index.checked(store.index_shape)).flaw:
        message = f"the marketplace gives no plugin: {checked.flaw}"
        yield _fault(one, checked.flaw_cause, message, "correct it", "")
    yield from _misnamed(one, index)
    market = Marketplace(one.folder, replace(index, flaw=""))
    for name, entry in market.entries.items():
        folder = market.source_of(entry, store)
        if flaw := _flaw_in_source(audit, entry, folder):
            message = f"the plugin {name} cannot be installed: {flaw}"
            fix = "give the path from the marketplace's root, or remove the entry"
            yield _fault(one, entry.cause("source"), message, fix, name)
        elif folder and audit.tree.listing(folder):  # a submodule may not be checked out
            offers.append(Offered(f"{name}@{index.table.get('name')}", folder, market))


def _flaw_in_source(audit: Audit, entry: Entry, folder: str) -> str | None:
    source = entry.table.get("source")
    written = dig(source, "path") if dig(source, "source") == "local" else source
    if not written:
        return "its entry has no `source`"
    if isinstance(written, dict) or (folder and audit.tree.is_folder(folder)):
        return None
    return f"its `source`, {written}, is no folder in the marketplace"


def _misnamed(one: Publication, index: Manifest) -> Iterator[Fault]:
    listed, names = index.table.get("plugins"), set[str]()
    for number, table in enumerate(listed if isinstance(listed, list) else (), 1):
        if not isinstance(name := dig(table, "name"), str):
            message = f"entry {number} has no `name`, so nobody can install it"
            yield _fault(one, index.cause("plugins"), message, "give it one", "no name")
        elif name in names:
            message = f"two entries are named {name}, so only one of them can be installed"
            place = index.cause("plugins", f'"{name}"', '"name"', f'"{name}"')
            yield _fault(one, place, message, "rename or remove one", f"second {name}")
        else:
            names.add(name)


def _fault(one: Publication, place: Cause, message: str, fix: str, detail: str) -> Fault:
    return Fault(
        rule=MARKETPLACE,
        harness=one.harness,
        path=place.path,
        line=place.line,
        message=message,
        fix=fix,
        causes=(place,),
        detail=detail,
    )
