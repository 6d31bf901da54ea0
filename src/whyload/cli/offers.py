"""What a source offers: as a table, as JSON, and as a picker on a terminal."""

from collections.abc import Sequence
from itertools import groupby

import click
from msgspec import to_builtins

from whyload.cli.installing import Where
from whyload.cli.screen import Screen, Styled, Text, print_json, printable
from whyload.errors import all_of
from whyload.explain.documents import document
from whyload.install.browsing import Browser
from whyload.install.choosing import Chooser, Wish
from whyload.install.listing import PLUGIN, Item, items_of
from whyload.install.manifest_edit import ensure_manifest
from whyload.packages.addresses import parse_address
from whyload.packages.store import Store
from whyload.wording import clip, plural

_NOUNS = {"prompt": "command", "mcp": "MCP server"}
_NARROWEST, _FIGURES = 14, 21  # columns
_EVERYTHING = "\0"


def show(
    where: Where, typed: Sequence[str], ref: str = "", *, offline: bool, insecure: bool = False
) -> None:
    place = where.place(insecure)
    store = Store(place.cache, offline=offline)
    ensure_manifest(place, plan := place.new_plan())  # a plan that is never applied
    with Browser(place, place.record(plan.overlay()), store) as browser:
        browser.unpin(() if offline else browser.lock.packages)

        def listed(written: str) -> tuple[str, str, list[Item]]:
            entry = Chooser(browser, Wish(ref=ref)).named(parse_address(written))
            pin = browser.open(entry).pin
            return pin.source.id, pin.version, items_of(browser, entry)

        found = all_of(listed, typed)
    if where.as_json:
        rows = [
            {"id": i, "version": v or None, "items": to_builtins(items)} for i, v, items in found
        ]
        print_json(document(sources=rows))
        return
    with Screen() as screen:
        for name, version, items in found:
            _draw(screen, name, version, items)


def _draw(screen: Screen, name: str, version: str, items: list[Item]) -> None:
    screen.heading(f"{name} {version}".strip() + ("" if items else " offers nothing to install"))
    kinds = list(dict.fromkeys(item.kind for item in items))
    ordered = sorted(items, key=lambda item: kinds.index(item.kind))
    for kind, group in groupby(ordered, lambda item: item.kind):
        listed = list(group)
        room = screen.width - max(_NARROWEST, *(len(item.name) for item in listed)) - _FIGURES
        rows = [_row(item, max(room, _NARROWEST)) for item in listed]
        titles = (plural(len(rows), _NOUNS.get(kind, kind)), "always", "on use", "")
        screen.gap()
        screen.table([[Styled(title, "bold") for title in titles], *rows], right=(1, 2))
    if items:
        ways = [f"PLUGIN@{name} installs a plugin"] if PLUGIN in kinds else []
        ways += ["--skill NAME takes one skill"] if "skill" in kinds else []
        screen.gap()
        screen.paragraph(" ".join(["The figures are tokens.", *(f"{way}." for way in ways)]))


def _row(item: Item, width: int) -> list[Text]:
    figures = [
        "-" if count is None else f"{count:,}" for count in (item.always_tokens, item.tokens)
    ]
    if item.problem:
        return [item.name, *figures, Styled(item.problem, "yellow")]
    lead = f"(in {item.source}) " if item.source else ""
    return [item.name, *figures, Styled(clip(lead + item.description, width), "dim")]


def pick(source: str, items: list[Item]) -> list[str] | None:
    """Ask which of the items to install. Leaving the picker ends the run with nothing written."""
    import questionary

    width = max(len(item.name) for item in items)

    def choice(item: Item) -> questionary.Choice:
        cost = "" if item.always_tokens is None else f"{item.always_tokens:>6,} tokens always on"
        return questionary.Choice(
            printable(f"{item.name:<{width}} {cost}"),
            item.name,
            disabled=item.problem and printable(clip(item.problem, 60)),
            description=printable(clip(item.description, 300)) or None,
        )

    usual = [item for item in items if item.is_default or item.kind == PLUGIN]
    cost = sum(item.always_tokens or 0 for item in usual)
    title = f"all {len(usual)}: {plural(cost, 'token')} always on"
    picked: list[str] | None = questionary.checkbox(
        f"Which {items[0].kind}s of {printable(source)}?",
        [questionary.Choice(title, _EVERYTHING), *map(choice, items)],
        instruction="(space ticks, typing filters, enter installs)",
        validate=lambda ticked: bool(ticked) or "Tick one with space, or leave with Ctrl-C",
        use_search_filter=True,
        use_jk_keys=False,
    ).unsafe_ask()
    if not picked:
        raise click.Abort
    return None if _EVERYTHING in picked else picked
