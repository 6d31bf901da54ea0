"""One run, turn by turn, drawn for a terminal."""

from collections import defaultdict

from whyload.cli.replay_wording import doubt_mark, draw_notes, title
from whyload.cli.screen import Screen, Styled, Text, dimmed
from whyload.replay.comparison import MOST_STEPS, Comparison, Outcome, Row
from whyload.replay.history import Arrival, History, Source, Thread, Turn
from whyload.spec.transcripts import Form
from whyload.wording import plural, series

_MOST_QUIET_ROWS = 20
_MOST_ROWS = 120


def draw(screen: Screen, history: History, comparison: Comparison, doubt: str | None) -> None:
    screen.heading(title(history))
    if turns := history.main.turns:
        screen.gap()
        _draw_turns(screen, history.main)
        _draw_sources(screen, turns)
        _draw_subagents(screen, history.subagents)
        _draw_comparison(screen, comparison, doubt)
    for arrival in history.main.arrivals:
        if arrival.text is not None:
            screen.heading(f"turn {arrival.turn}: {arrival.label}{doubt_mark(arrival)}")
            screen.verbatim(arrival.text, "| ")
    draw_notes(screen, history)


def _draw_turns(screen: Screen, thread: Thread) -> None:
    arrivals: defaultdict[int, list[Arrival]] = defaultdict(list)
    dropped: defaultdict[int, list[Arrival]] = defaultdict(list)
    for arrival in thread.arrivals:
        arrivals[arrival.turn].append(arrival)
        if arrival.last_turn is not None:
            dropped[arrival.last_turn + 1].append(arrival)
    shown = _worth_showing(thread.turns, arrivals)
    rows = [dimmed("turn", "tokens", "provider", "guidance", "what arrived")]
    for turn in shown:
        before = thread.turns[turn.number - 2] if turn.number > 1 else None
        news = _news(turn, before, arrivals[turn.number], dropped[turn.number])
        usage = "-" if turn.usage is None else f"{turn.usage:,}"
        rows.append([str(turn.number), f"{turn.tokens:,}", usage, f"{turn.share:.1%}", news[0]])
        rows += [["", "", "", "", line] for line in news[1:]]
    screen.table(rows, right=range(4))
    if left_out := len(thread.turns) - len(shown):
        screen.paragraph(Styled(f"{plural(left_out, 'turn')} left out; --json has all.", "dim"))


def _worth_showing(turns: list[Turn], arrivals: dict[int, list[Arrival]]) -> list[Turn]:
    """Keep the turns with news, and a sample of the rest. A hook on each turn is no news."""
    busy = {n for n, found in arrivals.items() if any(a.form is not Form.HOOK for a in found)}
    busy |= {turn.number for turn in turns if turn.follows_compaction}
    sample = range(1, len(turns), -(-len(turns) // _MOST_QUIET_ROWS))
    numbers = {*sorted(busy)[:_MOST_ROWS], *sample, len(turns)}
    return [turn for turn in turns if turn.number in numbers]


def _news(turn: Turn, before: Turn | None, new: list[Arrival], gone: list[Arrival]) -> list[Text]:
    lines: list[Text] = []
    if turn.follows_compaction:
        again = {(arrival.label, arrival.form) for arrival in new}
        lost = dict.fromkeys(a.label for a in gone if (a.label, a.form) not in again)
        detail = f"; no longer there: {series(lost, most=4)}" if lost else ""
        lines.append(Styled(f"compaction{detail}", "yellow"))
    if before and before.steps:
        steps = series((f"{step.kind} {step.target}" for step in before.steps), most=3)
        lines.append(Styled(f"after {steps}", "dim"))
    for source in Source:
        if found := [arrival for arrival in new if arrival.source is source]:
            tokens = sum(arrival.tokens for arrival in found)
            lines.append(f"{_name_of(source)} +{tokens:,}: {_labels(found)}")
    return lines or [""]


def _name_of(source: Source) -> str:
    """The agent's own text has the name that `show` and the report give it."""
    return "built in" if source is Source.HARNESS else source


def _labels(arrivals: list[Arrival]) -> str:
    return series(dict.fromkeys(a.short_label + doubt_mark(a) for a in arrivals), most=4)


def _draw_sources(screen: Screen, turns: list[Turn]) -> None:
    largest = max(turns, key=lambda turn: turn.tokens)
    ends = list({turn.number: turn for turn in (turns[0], largest, turns[-1])}.values())
    rows = [dimmed("source", *(f"turn {turn.number}" for turn in ends))]
    for source in Source:
        if any(sizes := [turn.by_source[source] for turn in ends]):
            rows.append([_name_of(source), *(f"{size:,}" for size in sizes)])
    rows.append([Styled("guidance", "bold"), *(f"{turn.share:.1%}" for turn in ends)])
    screen.gap()
    screen.table(rows, right=range(1, 4))


def _draw_subagents(screen: Screen, threads: list[Thread]) -> None:
    rows: list[list[Text]] = []
    for thread in threads[:_MOST_QUIET_ROWS]:
        files = [a for a in thread.arrivals if a.form in (Form.FILE, Form.SKILL)]
        got = f"with {_labels(files)}" if files else "no instruction file recorded"
        called = f"turn {thread.called_at}" if thread.called_at else ""
        rows.append([called, thread.name or "", f"{plural(len(thread.turns), 'turn')}; {got}"])
    if rows:
        screen.heading(plural(len(threads), "subagent"))
        screen.table(rows)


def _draw_comparison(screen: Screen, comparison: Comparison, doubt: str | None) -> None:
    screen.heading("Beside the load model")
    rows: list[list[Text]] = [
        [Styled(row.outcome, "red"), _difference(row)] for row in comparison.differences
    ]
    if unrecorded := dict.fromkeys(row.path for row in comparison.of(Outcome.UNRECORDED)):
        rows.append([Outcome.UNRECORDED, series(unrecorded, most=4)])
    agreed = len(comparison.of(Outcome.AGREES))
    rows.append([Styled("agrees", "green"), f"{plural(agreed, 'load')} arrived as predicted"])
    screen.table(rows)
    if not comparison.is_complete:
        screen.paragraph(f"Only the first {MOST_STEPS:,} distinct steps were replayed.")
    if comparison.differences:
        drift = f"; {doubt}" if doubt else ""
        screen.paragraph(f"The prediction is for the files as they are now{drift}.")


def _difference(row: Row) -> str:
    what = f"the listing of {row.path}" if row.form is Form.LISTING else row.path
    if row.outcome is Outcome.MISSING:
        told = f"{what} should have arrived at turn {row.turn}"
    else:
        told = f"{what} arrived at turn {row.turn}"
    return told + ("; the file has changed since" if row.changed_since else "")
