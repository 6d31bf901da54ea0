"""The usage audit, drawn for a terminal."""

from collections.abc import Sequence

from whyload.cli.labels import TOKEN_NOTE
from whyload.cli.replay_wording import draw_passed_over, draw_uncounted
from whyload.cli.screen import Screen, Styled, Text, dimmed
from whyload.explain.overview import CACHE_READ_FACTOR, CACHE_WRITE_FACTOR
from whyload.replay.removals import FEWEST_RUNS, Removal
from whyload.replay.things import Kept, State, Thing, local_time
from whyload.replay.totals import Totals
from whyload.wording import plural, series

_MOST_THINGS, _MOST_FILES, _MOST_REMOVALS = 60, 15, 20
_STATES = {State.ABSENT: "not here today", State.BUILT_IN: "built in"}
_DOUBTS = {
    Kept.FEW_RUNS: f"It takes {FEWEST_RUNS} complete runs to judge what is unused so far:",
    Kept.PERSONAL: "Your other runs, which --all-projects reads, may have used",
    Kept.UNSEEN: "A transcript cannot show every use of",
    Kept.UNMEASURED: "Until `whyload measure` has run, the cost is unknown for",
}


def draw(screen: Screen, totals: Totals, price: float | None) -> None:
    if not totals.runs:
        since = f" since {_day(totals.since)}" if totals.since is not None else ""
        screen.paragraph(f"No run{since} could be counted.")
        draw_passed_over(screen, totals.passed_over)
        return
    screen.heading(_title(totals))
    _draw_things(screen, totals, price)
    _draw_files(screen, totals)
    _draw_notes(screen, totals, price)
    _draw_removals(screen, totals, price)


def _day(moment: float | None) -> str:
    return "?" if moment is None else f"{local_time(moment):%Y-%m-%d}"


def _title(totals: Totals) -> str:
    agents = series(f"{count:,} {harness}" for harness, count in totals.runs.items())
    projects = f" in {len(totals.projects):,} projects" if len(totals.projects) > 1 else ""
    days = dict.fromkeys(_day(one) for one in (totals.period.first, totals.period.last) if one)
    runs = f"{plural(totals.runs.total(), 'run')} ({agents}){projects}"
    return ", ".join(filter(None, [runs, plural(totals.requests, "request"), " to ".join(days)]))


def _label(thing: Thing) -> str:
    """A thing of another project is named with it."""
    is_elsewhere = thing.project not in (None, ".")
    remarks = [thing.project if is_elsewhere else None, _STATES.get(thing.state)]
    if thing.plugin:
        remarks.insert(0, f"in {thing.plugin}")
    elif thing.state is State.PRESENT and thing.project is None:
        remarks.insert(0, "personal")
    remark = ", ".join(filter(None, remarks))
    return f"{thing.name} ({remark})" if remark else thing.name


def _draw_things(screen: Screen, totals: Totals, price: float | None) -> None:
    screen.heading("What was used, and what it cost over every request that held it")
    seen = [thing for thing in totals.things if not thing.is_in_no_run]
    money = ("cost", "if cached") if price is not None else ()
    head = dimmed("name", "kind", "uses", "in runs", "last used", "tokens", *money)
    rows = [_row(thing, price) for thing in seen[:_MOST_THINGS]]
    if rows:
        screen.table([head, *rows], right={2, 3, 5, 6, 7}, shorten=0)
    else:
        screen.paragraph("These runs held no skill, command, rule, subagent, plugin or server.")
    _draw_more(screen, seen, _MOST_THINGS)
    if unseen := [f"{one.sort} {_label(one)}" for one in totals.things if one.is_in_no_run]:
        screen.gap()
        screen.paragraph(f"Here today, and in no transcript: {series(unseen, most=_MOST_FILES)}.")


def _row(thing: Thing, price: float | None) -> list[Text]:
    is_unknown = not (thing.is_counted or thing.spent.tokens)
    mark = "~" * bool(thing.spent.predicted) + "+" * (not thing.is_counted)
    figures = [f"{thing.spent.tokens:,}{mark}", *_amounts(thing, price)]
    if thing.known_uses is None:
        uses = ["?", "?", "?"]
    else:
        runs = f"{thing.runs_used:,} of {max(thing.runs_offered, thing.runs_used):,}"
        uses = [f"{thing.uses:,}", runs, _day(thing.last_used) if thing.uses else "never"]
    return [_label(thing), thing.sort.value, *uses, *("?" if is_unknown else f for f in figures)]


def _amounts(thing: Thing, price: float | None) -> list[str]:
    if price is None:
        return []
    money = thing.spent.money(price)
    amounts = (money.uncached, money.cached)
    return ["<0.001" if 0 < amount < 0.001 else f"{amount:,.3f}" for amount in amounts]


def _draw_more(screen: Screen, rows: Sequence[object], shown: int) -> None:
    if (more := len(rows) - shown) > 0:
        screen.paragraph(Styled(f"And {more:,} more; --json has all.", "dim"))


def _draw_files(screen: Screen, totals: Totals) -> None:
    if totals.other_files:
        screen.heading("What instruction files and hooks cost")
        rows: list[list[Text]] = [
            [f"{c.tokens:,}{'~' * bool(c.predicted_tokens)}", f"{c.runs:,}", c.path]
            for c in totals.other_files[:_MOST_FILES]
        ]
        screen.table([dimmed("tokens", "runs", "file"), *rows], right={0, 1}, shorten=2)
        _draw_more(screen, totals.other_files, _MOST_FILES)
    if totals.idle_rules:
        screen.gap()
        idle = series(totals.idle_rules, most=_MOST_FILES)
        screen.paragraph(f"Rules and package files that never triggered: {idle}.")


def _draw_notes(screen: Screen, totals: Totals, price: float | None) -> None:
    notes = [TOKEN_NOTE]
    predicted = (one.spent.predicted for one in totals.things)
    if any(predicted) or any(cost.predicted_tokens for cost in totals.files):
        notes.append("~ marks a figure that is in part not recorded, and taken from today's files.")
    if any(not one.is_counted and one.spent.tokens for one in totals.things):
        notes.append("+ marks a figure that leaves out a server which is not measured.")
    if any(one.known_uses is None and not one.is_in_no_run for one in totals.things):
        notes.append("? stands for uses that no transcript shows, as of a rule that is always on.")
    if any(one.plugin and not one.is_in_no_run for one in totals.things):
        notes.append("A plugin's row is the sum of its parts.")
    if price is None:
        notes.append("Cached tokens count in full; --price shows both in money.")
    else:
        factors = f"{CACHE_WRITE_FACTOR:g} times the price once, then {CACHE_READ_FACTOR:g} times"
        notes.append(f"Cost is at {price:g} a million tokens. Cached text costs {factors}.")
    screen.gap()
    screen.paragraph(Styled(" ".join(notes), "dim"))
    draw_uncounted(screen, totals.uncounted)
    draw_passed_over(screen, totals.passed_over)


def _draw_removals(screen: Screen, totals: Totals, price: float | None) -> None:
    screen.heading("What to remove")
    if not totals.removals:
        screen.paragraph("Nothing yet: these runs do not show that anything can go.")
    for number, removal in enumerate(totals.removals[:_MOST_REMOVALS], 1):
        screen.paragraph(f"{number}. {_case_against(removal.thing, price)}", hanging=3)
        screen.paragraph(_way_out(removal), indent=3)
    _draw_more(screen, totals.removals, _MOST_REMOVALS)
    for reason, doubt in _DOUBTS.items():
        if kept := [_label(one) for one in totals.things if one.kept_because is reason]:
            screen.paragraph(Styled(f"{doubt} {series(kept)}.", "dim"), hanging=2)
    days = f" over {plural(totals.period.days, 'day')}" if totals.period.days else ""
    since = f", and on none before {_day(totals.since)}" if totals.since is not None else ""
    basis = f"This rests on {plural(totals.runs.total(), 'run')}{days}{since}."
    caution = " Ask others who work here before you remove what is shared." * any(
        removal.thing.project for removal in totals.removals
    )
    screen.paragraph(Styled(basis + caution, "dim"))


def _case_against(thing: Thing, price: float | None) -> str:
    days = f" over {plural(thing.judged.days, 'day')}" if thing.judged.days else ""
    amounts = _amounts(thing, price)
    money = f" ({amounts[0]}, or {amounts[1]} if cached)" if amounts else ""
    cost = f"{'about ' * bool(thing.spent.predicted)}{plural(thing.spent.tokens, 'token')}{money}"
    unused = f"went unused in {plural(thing.runs_judged, 'run')}{days}"
    return f"The {thing.sort} {_label(thing)} cost {cost}, and {unused}."


def _way_out(removal: Removal) -> str:
    how, paths = removal.how, removal.thing.paths
    is_told = all(path.removesuffix("/SKILL.md") in how for path in paths)
    where = "" if is_told else f" It is in {series(paths)}."
    others = series(removal.also_loaded_by)
    doubt = f" It also loads in {others}, of which no run was read." if others else ""
    return f"{how[:1].upper()}{how[1:]}.{where}{doubt}"
