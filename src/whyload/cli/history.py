"""whyload history"""

from bisect import bisect_right
from datetime import datetime

import click
from msgspec import to_builtins

from whyload.cli.dates import since_option
from whyload.cli.labels import draw_documented_note, harness_label
from whyload.cli.options import (
    Common,
    common_options,
    warn_of_unmodelled_agents,
    warn_of_unrecorded_versions,
)
from whyload.cli.screen import Screen, Styled, Text, dimmed, print_json, warn, working
from whyload.explain.documents import document
from whyload.history.costs import History, Point, history_of
from whyload.spec.harness import Harness
from whyload.wording import clip, plural, series

_LEVELS = "▁▂▃▄▅▆▇█"
_WIDEST_CHART, _BESIDE_CHART = 48, 44  # columns
_COMMITS_SHOWN, _SUBJECT_LENGTH, _SHORT_ID = 5, 60, 8


@click.command("history")
@since_option("Leave out the commits before then.")
@common_options(personal=False)
def command(since: datetime | None, common: Common) -> None:
    """Chart each agent's always-on cost over the commits, and name those that added most.

    It reads the first-parent commits of HEAD from git, and checks nothing out.
    """
    workspace = common.open()
    harnesses = workspace.in_use(common.harnesses) or workspace.assumed
    with working("Reading the commits"):
        history = history_of(workspace, harnesses, since, common.model)
    warn_of_unrecorded_versions(workspace, (harness.id for harness in harnesses))
    warn_of_unmodelled_agents(workspace)
    if history.is_cut_short:
        warn("this clone is shallow, so the history starts late; run `git fetch --unshallow`")
    if common.as_json:
        print_json(document(**to_builtins(history)))
        return
    with Screen() as screen:
        screen.paragraph(_headline(history))
        if history.points:
            _draw_chart(screen, history, harnesses)
            _draw_largest(screen, history.points)
            draw_documented_note(screen, (harness.basis for harness in harnesses))


def _day(date: str) -> str:
    return date.partition("T")[0]


def _headline(history: History) -> str:
    commits = plural(history.commits, "commit")
    if not history.commits:
        return f"There is no commit to compare after the one of {_day(history.last_date)}."
    if not history.points:
        return f"In {commits}, nothing changed the tokens that an agent loads on every request."
    now = history.points[-1].always
    dearest = max(now, key=now.__getitem__)
    first = history.start or next((p for p in history.points if p.always[dearest]), None)
    then = f", against {first.always[dearest]:,} on {_day(first.date)}" if first else ""
    return (
        f"{dearest} loads {plural(now[dearest], 'token')} on every request now"
        f"{'' if first is history.points[-1] else then}. "
        f"{len(history.points):,} of {commits} changed an agent's cost."
    )


def _draw_chart(screen: Screen, history: History, harnesses: list[Harness]) -> None:
    points = [*filter(None, [history.start]), *history.points]
    width = max(8, min(_WIDEST_CHART, screen.width - _BESIDE_CHART))
    columns = _sampled(points, history.last_date, width)
    most = max(1, *(cost for point in points for cost in point.always.values()))
    span = f"{_day(points[0].date)} to {_day(history.last_date)}"
    rows: list[list[Text]] = [dimmed("agent", span, "first", "peak", "now")]
    for harness in harnesses:
        costs = [point.always[harness.id] for point in points]
        chart = "".join(_level(point.always[harness.id], most) for point in columns)
        figures = (f"{cost:,}" for cost in (costs[0], max(costs), costs[-1]))
        rows.append([harness_label(harness.id, harness.basis), Styled(chart, "blue"), *figures])
    screen.gap()
    screen.table(rows, right=(2, 3, 4))


def _sampled(points: list[Point], last_date: str, width: int) -> list[Point]:
    """Give the point that held at each of `width` moments, evenly spaced in time."""
    # A commit's date may lie before its parent's.
    times = sorted(datetime.fromisoformat(point.date).timestamp() for point in points)
    span = max(times[-1], datetime.fromisoformat(last_date).timestamp()) - times[0]
    moments = (times[0] + span * column / (width - 1) for column in range(1, width - 1))
    return [points[0], *(points[bisect_right(times, at) - 1] for at in moments), points[-1]]


def _level(cost: int, most: int) -> str:
    return _LEVELS[round(cost / most * (len(_LEVELS) - 1))] if cost else "·"


def _draw_largest(screen: Screen, points: tuple[Point, ...]) -> None:
    largest = sorted(points, key=lambda point: -max(point.added.values()))[:_COMMITS_SHOWN]
    rows: list[list[Text]] = []
    for point in largest:
        if (most := max(point.added.values())) > 0:
            payers = series((name for name, added in point.added.items() if added == most), most=3)
            subject = clip(point.subject, _SUBJECT_LENGTH)
            rows.append([f"+{most:,}", point.commit[:_SHORT_ID], _day(point.date), subject])
            rows.append(["", "", "", *dimmed(f"{series(point.files, most=3)}, for {payers}")])
    if rows:
        screen.heading("The commits that added most")
        screen.table(rows, right=(0,), indent=2)
