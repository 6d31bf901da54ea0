"""Decide which unused things are worth removing, and say how."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from whyload import paths
from whyload.model import Environment
from whyload.packages.package import PROJECT
from whyload.replay.inventory import Inventory, Offer
from whyload.replay.things import Kept, Sort, State, Thing
from whyload.spec.harness import Harness

FEWEST_RUNS = 5


class Removal(NamedTuple):
    thing: Thing
    how: str
    also_loaded_by: list[str]  # the agents in use whose runs say nothing of it


def why_kept(thing: Thing, used_plugins: Collection[str], *, has_other_runs: bool) -> Kept | None:
    is_shared = thing.sort is Sort.PLUGIN and thing.name in used_plugins
    reasons = {
        Kept.USED: thing.uses or (is_shared and thing.state is State.PRESENT),
        Kept.ABSENT: thing.state is State.ABSENT,
        Kept.BUILT_IN: thing.state is State.BUILT_IN,
        Kept.IN_PLUGIN: thing.plugin,
        Kept.UNMEASURED: not thing.is_counted and not thing.spent.tokens,
        Kept.FREE: not thing.spent.tokens,
        Kept.UNSEEN: thing.hides_use,
        Kept.FEW_RUNS: thing.runs_judged < FEWEST_RUNS,
        Kept.PERSONAL: thing.project is None and has_other_runs,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def removals(things: Iterable[Thing], read: Collection[str]) -> list[Removal]:
    """`read` holds the harnesses of which some run was read."""
    return [
        Removal(thing, "; ".join(thing.ways_out), sorted(thing.harnesses.difference(read)))
        for thing in things
        if thing.kept_because is None
    ]


def way_out(
    env: Environment, harness: Harness, inventory: Inventory, offer: Offer, owner: str | None
) -> str:
    """`owner` is the package of an installed file, which an install would bring back."""
    sort, shown = offer.identity.sort, env.display(offer.path)
    if sort is Sort.PLUGIN:
        return _plugin_off(harness, offer.name)
    if sort is Sort.SERVER:
        return f"take the server {offer.name} out of {shown}"
    if owner == PROJECT:
        return "delete its source in .apm/, and run `whyload install`"
    if owner and sort is Sort.SKILL:
        return f"run `whyload remove {owner} --skill {offer.name}`"
    if owner:
        return f"run `whyload remove {owner}`, if you need nothing else of that package"
    if inventory.owns_its_folder(offer):
        return f"delete the folder {paths.parent(shown)}"
    is_own_file = paths.suffix(shown) in (".md", ".mdc") or paths.stem(shown) == offer.name
    return f"delete {shown}" if is_own_file else f"take {offer.name} out of {shown}"


def _plugin_off(harness: Harness, key: str) -> str:
    store = harness.plugins
    if store and store.disable_command:
        return f"run `{store.disable_command.replace('KEY', key)}`"
    if store and store.enabling_key:
        setting = ".".join(filter(None, [store.enabling_key, f'"{key}"', store.enabling_field]))
        return f"set `{setting}` to false in {harness.name}'s settings"
    return f"uninstall it from {harness.name}"
