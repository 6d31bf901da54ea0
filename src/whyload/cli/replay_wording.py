"""The titles, marks and notes that the views of `replay` share."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from whyload.cli.labels import uncounted_lines
from whyload.cli.screen import Screen, Styled
from whyload.model import Notice
from whyload.replay.history import LIVE_DATABASE, Arrival, Evidence, History, skipped_in
from whyload.spec.transcripts import Tally, Transcript
from whyload.wording import plural, series

_ESTIMATE_NOTE = (
    "Guidance is counted in o200k tokens. The agent's prompt, tool output and conversation are "
    "estimated at four characters a token."
)


def when(transcript: Transcript) -> str:
    return f"{datetime.fromtimestamp(transcript.modified).astimezone():%Y-%m-%d %H:%M}"


def title(history: History) -> str:
    run = history.transcript
    name = " ".join(filter(None, (run.harness, run.version)))
    return f"{name}, {when(run)}, {plural(len(history.main.turns), 'turn')}, run {run.id[:13]}"


def doubt_mark(arrival: Arrival) -> str:
    return "" if arrival.evidence is Evidence.RECORDED else "~"


def draw_notes(screen: Screen, history: History) -> None:
    screen.gap()
    if history.unrecorded:
        note = f"Not recorded: {history.unrecorded}. ~ marks what is taken from today's files."
        screen.paragraph(Styled(note, "dim"))
    draw_uncounted(screen, {history.transcript.harness: history.uncounted})
    screen.paragraph(Styled(_ESTIMATE_NOTE, "dim"))
    draw_passed_over(screen, history.passed_over)


def draw_uncounted(screen: Screen, by_harness: Mapping[str, Iterable[Notice]]) -> None:
    for line in uncounted_lines(by_harness):
        screen.paragraph(Styled(line, "yellow"), hanging=2)


def draw_passed_over(screen: Screen, tally: Tally) -> None:
    if counts := skipped_in(tally):
        screen.paragraph(Styled(f"Passed over: {series(counts)}.", "yellow"))
    if tally[LIVE_DATABASE]:
        screen.paragraph(Styled("The database is in use, so a run may be unfinished.", "yellow"))
