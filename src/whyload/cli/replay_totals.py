"""Several runs, drawn for a terminal: listed or compared."""

from whyload.cli.replay_wording import draw_passed_over, title, when
from whyload.cli.screen import Screen, Styled, Text, dimmed
from whyload.model import Environment
from whyload.replay.history import History
from whyload.replay.pairing import Difference, Side
from whyload.spec.transcripts import Form, Transcript

_SHORTEST_ID = 13


def draw_list(screen: Screen, env: Environment, runs: list[Transcript]) -> None:
    if not runs:
        screen.paragraph("No transcript was found for this project.")
        return
    ids, length = {run.id for run in runs}, _SHORTEST_ID
    while len({run_id[:length] for run_id in ids}) < len(ids):
        length += 1
    rows: list[list[Text]] = [
        [run.id[:length], when(run), run.harness, run.version or "-", env.display(run.cwd)]
        for run in runs
    ]
    screen.table([dimmed("run", "last written", "agent", "version", "launched in"), *rows])


def draw_differences(
    screen: Screen, pair: tuple[History, History], found: list[Difference]
) -> None:
    screen.table([[Styled(name, "bold"), title(run)] for name, run in zip("AB", pair, strict=True)])
    for heading, is_personal in (("Personal files", True), ("Other guidance", False)):
        screen.heading(heading)
        rows = [_row(pair, one) for one in found if one.is_personal is is_personal]
        if rows:
            screen.table([dimmed("tokens", "A", "B", ""), *rows], right={1, 2}, shorten=0)
        else:
            screen.paragraph("No difference is recorded.")
    screen.gap()
    for name, run in zip("AB", pair, strict=True):
        if run.unrecorded:
            screen.paragraph(Styled(f"Not recorded in {name}: {run.unrecorded}.", "dim"))
    draw_passed_over(screen, pair[0].passed_over + pair[1].passed_over)


def _row(pair: tuple[History, History], difference: Difference) -> list[Text]:
    first, second = difference.sides
    name = difference.path + (" (listing)" if difference.form is Form.LISTING else "")
    if first and second:
        verdict = "text differs"
    elif pair[bool(first)].has_prompt:
        verdict = f"only in {'A' if first else 'B'}"
    else:
        verdict = f"not recorded in {'B' if first else 'A'}"
    return [name, _size(first), _size(second), verdict]


def _size(side: Side | None) -> str:
    return f"{side.tokens:,}{'' if side.is_recorded else '~'}" if side else "-"
