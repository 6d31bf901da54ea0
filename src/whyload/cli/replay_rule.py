"""The answer to `replay --rule`, drawn for a terminal."""

from whyload.cli.replay_wording import doubt_mark, draw_notes, title
from whyload.cli.screen import Screen, Styled, Text, dimmed
from whyload.replay.history import Arrival, Evidence, History, Source, Standing
from whyload.replay.question import Question
from whyload.replay.rule import Answer, Edit
from whyload.wording import clip, plural, series

_COLOURS = {Answer.YES: "green", Answer.NO: "red", Answer.UNRECORDED: "yellow"}
_MOST_EDITS = 60
_UNNAMED = {
    Source.HARNESS: "the agent's prompt",
    Source.READ: "a tool's output",
    Source.CONVERSATION: "the conversation",
}


def draw(
    screen: Screen, history: History, question: Question, edits: list[Edit], homes: list[str]
) -> None:
    screen.heading(title(history))
    screen.gap()
    screen.paragraph(f'"{clip(question.sentence, 70)}" {_sightings(history, homes)}')
    screen.gap()
    rows = [dimmed("turn", "in request", "edit")]
    for edit in edits[:_MOST_EDITS]:
        by = f", by the subagent {edit.subagent}" if edit.subagent else ""
        rows.append([str(edit.turn), Styled(edit.answer, _COLOURS[edit.answer]), edit.path + by])
        rows.append(["", "", Styled(_reason(edit), "dim")])
        if question.against is not None:
            rows.append(["", "", _examples(edit.standing)])
    if edits:
        screen.table(rows, right={0})
    else:
        screen.paragraph("No such edit is recorded. One made by a shell command would not be.")
    if (more := len(edits) - _MOST_EDITS) > 0:
        screen.paragraph(f"And {more:,} more: narrow them with --file, or use --json.")
    draw_notes(screen, history)


def _sightings(history: History, homes: list[str]) -> str:
    found = [arrival for thread in history.threads for arrival in thread.sightings]
    sure = (arrival for arrival in found if not arrival.changed_since)
    if recorded := [arrival for arrival in sure if arrival.evidence is not Evidence.PREDICTED]:
        return f"arrived in {series(dict.fromkeys(map(_place, recorded)), most=4)}."
    if changed := [a.label for t in history.threads for a in t.arrivals if a.changed_since]:
        return (
            f"is not recorded: {series(dict.fromkeys(changed), most=3)} arrived, and changed since."
        )
    told = "was in no request" if history.has_prompt else "is not recorded"
    if found:
        return f"is not recorded; the load model expects it from {_place(found[0])}."
    if homes:
        return f"{told}. It is written in {series(homes, most=3)}; `whyload why` says more."
    return f"{told}, and no context file holds it now."


def _place(arrival: Arrival) -> str:
    if not arrival.path and arrival.source in _UNNAMED:
        return _UNNAMED[arrival.source]
    return arrival.label + doubt_mark(arrival)


def _reason(edit: Edit) -> str:
    standing = edit.standing
    if standing.nearest:
        lead = "predicted: " if edit.answer is Answer.UNRECORDED else ""
        back = plural(standing.tokens_back or 0, "token")
        return f"{lead}since turn {standing.since}, {back} back, in {_place(standing.nearest)}"
    if lost := standing.lost:
        return f"{_place(lost)} left the context after turn {lost.last_turn}"
    if edit.answer is Answer.NO:
        return "it had not arrived by then"
    return "it is not in the history, and some of the request is not recorded"


def _examples(standing: Standing) -> Text:
    told = f"{plural(standing.examples, 'counter-example')} read"
    if standing.examples:
        told += f" in {plural(standing.example_files, 'file')}"
    if standing.examples_in_request != standing.examples:
        told += f", {standing.examples_in_request:,} in the request"
    if standing.examples_elsewhere:
        told += f"; {standing.examples_elsewhere:,} in other tool output"
    return told
