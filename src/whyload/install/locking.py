"""Between the lock's table of packages and a resolved closure."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from whyload.errors import Refusal
from whyload.formats.tokens import TokenCounter
from whyload.install.selection import Selection, reachable
from whyload.model import TEXT_KINDS
from whyload.packages import phantoms
from whyload.packages.contents import Contents
from whyload.packages.lock import FILE_NAME, Lock, LockedPackage
from whyload.packages.package import PROJECT, Package
from whyload.packages.remote import Held
from whyload.packages.sources import GITHUB, host_of
from whyload.packages.store import Store
from whyload.placement.choice import Placement
from whyload.spec.forms import Primitive


def held_by(lock: Lock) -> dict[str, Held]:
    refs: dict[str, set[str]] = {}
    for package in lock.packages.values():
        for name, ref in package.requires.items():
            refs.setdefault(name, set()).add(ref)
    return {
        name: Held(package.commit, package.tag, frozenset(refs.get(name, ())))
        for name, package in lock.packages.items()
        if package.commit
    }


def packages_of(
    selection: Selection,
    placements: Sequence[Placement],
    old: Lock,
    store: Store,
    counter: TokenCounter,
    marketplaces: Mapping[str, str],
) -> dict[str, LockedPackage]:
    closure = {name: contents.package for name, contents in selection.contents.items()}
    needed = [d.source.id for d in closure[PROJECT].dependencies if not d.entry.is_dev]
    in_production = {PROJECT, *reachable(closure, needed)}
    tokens = always_tokens([one.owner for one in selection.chosen], placements, counter)
    locked = {}
    for name, package in closure.items():
        contents, was = selection.contents[name], old.packages.get(name)
        locked[name] = LockedPackage(
            url=package.pin.source.url,
            default_host=_is_on_default_host(package, old),
            tag=package.pin.tag,
            commit=package.pin.commit,
            content=_verified(contents, was, store),
            layout=contents.offer.newer_layout,
            marketplace=marketplaces.get(name, was.marketplace if was else None),
            dev=name not in in_production,
            always_tokens=tokens.get(name, 0),
            requires={d.source.id: d.ref for d in package.dependencies},
            allowed=selection.allowed.get(name),
            needs=_needs(selection, name),
        )
    return locked


def with_costs_of(old: Lock, packages: dict[str, LockedPackage]) -> dict[str, LockedPackage]:
    """The same files may cost more or less by another release's model, and that is no change."""
    pairs = {name: (one, old.packages.get(name, one)) for name, one in packages.items()}
    return {
        name: replace(one, always_tokens=was.always_tokens, default_host=was.default_host)
        for name, (one, was) in pairs.items()
    }


def _is_on_default_host(package: Package, old: Lock) -> bool:
    """The lock notes an enterprise's host, so that owner/repo means the same on every machine."""
    host, was = host_of(package.pin.source.url or ""), old.packages.get(package.id)
    return host not in ("", GITHUB) and (
        bool(was and was.default_host) or host == package.site.hosts.default
    )


def _needs(selection: Selection, name: str) -> tuple[str, ...]:
    if name == PROJECT:
        return ()
    installed = [one.shipped for one in selection.chosen if one.owner == name]
    skills = selection.skills_behind(name)
    return tuple(sorted(phantoms.needs_of(selection.contents[name], installed, skills)))


def _verified(contents: Contents, old: LockedPackage | None, store: Store) -> str | None:
    pin, digest = contents.package.pin, contents.digest()
    if old and pin.commit and old.commit == pin.commit and old.content not in (None, digest):
        store.forget(pin.source.url or "", pin.commit)
        raise Refusal(
            f"the content of {pin} does not have the hash in {FILE_NAME}",
            "its cached copy is dropped, so try again; if this stays, the lock was altered",
            details=[f"locked {old.content}", f"found  {digest}"],
        )
    return digest


def always_tokens(
    owners: Sequence[str], placements: Sequence[Placement], counter: TokenCounter
) -> dict[str, int]:
    """Return what each package adds to every request of the target that pays most for it."""
    sizes = counter.count_all(standing_text(placement.primitive) for placement in placements)
    totals: dict[str, dict[str, int]] = {}
    for owner, placement, size in zip(owners, placements, sizes, strict=True):
        primitive = placement.primitive
        for target, delivery in placement.deliveries.items():
            is_deferred = bool(primitive.globs or primitive.is_manual) and delivery.is_as_meant
            paid = totals.setdefault(owner, {})
            paid[target] = paid.get(target, 0) + (0 if is_deferred else size * delivery.copies)
    return {owner: max(paid.values()) for owner, paid in totals.items()}


def standing_text(primitive: Primitive) -> str:
    if primitive.kind in TEXT_KINDS:
        return primitive.standing_text
    return f"{primitive.name}: {primitive.description}" if primitive.description else ""
