"""whyload advise"""

from collections import defaultdict

import click
from msgspec.structs import asdict

from whyload.advice.advise import Advice, advise
from whyload.advice.homes import Home, Proposal
from whyload.advice.repeats import Repeat
from whyload.cli.grouping import complete_path
from whyload.cli.labels import TOKEN_NOTE
from whyload.cli.options import (
    Common,
    common_options,
    native,
    warn_of_limits,
    warn_of_unmodelled_agents,
)
from whyload.cli.screen import Screen, Styled, Text, dimmed, print_json, working
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.explain import documents
from whyload.model import Environment
from whyload.wording import plural, series

_MOST_REPEATS = 10


@click.command("advise")
@click.argument("file", required=False, shell_complete=complete_path)
@click.option("--all", "show_all", is_flag=True, help="Show the sections that stay too.")
@common_options(personal=False)
def command(file: str | None, show_all: bool, common: Common) -> None:
    """Propose a cheaper home for always-on text that only some tasks need.

    It covers the project's own always-on instruction and rule files, or just FILE, and changes
    nothing.
    """
    workspace = common.open()
    with working("Weighing each section"):
        advice = advise(workspace, workspace.in_use(common.harnesses), common.model)
    warn_of_limits(workspace, advice.limits)
    warn_of_unmodelled_agents(workspace)
    if file:
        advice = _about(workspace, advice, native(file))
    if common.as_json:
        print_json(_document(workspace.env, advice))
        return
    with Screen() as screen:
        _draw(screen, workspace.env, advice, show_all)


def _about(workspace: Workspace, advice: Advice, written: str) -> Advice:
    path = workspace.tree.resolve(workspace.locate(written))
    if path in advice.files:
        return advice.about(path)
    covered = series(map(workspace.env.display, advice.files))
    fault = "is not one of the project's own always-on files" if path else "does not exist"
    raise WhyloadError(f"{written} {fault}", f"advise covers {covered}" if covered else None)


def _document(env: Environment, advice: Advice) -> documents.Json:
    repeats = [
        asdict(repeat) | {"path": env.display(repeat.path), "other": env.display(repeat.other)}
        for repeat in advice.repeats
    ]
    proposals = [_proposal(env, proposal) for proposal in advice.proposals]
    still_cut = {env.display(path): ids for path, ids in advice.still_cut.items()}
    return documents.document(
        proposals=proposals, repeats=repeats, saved=advice.saved, still_cut=still_cut
    )


def _proposal(env: Environment, proposal: Proposal) -> documents.Json:
    fields, section = asdict(proposal), proposal.section
    del fields["section"]
    fields["document"] = proposal.document and env.display(proposal.document)
    fields["further"] = [{"start": part.start, "end": part.end} for part in proposal.further]
    place = {"path": env.display(section.path), "start": section.start, "end": section.end}
    return {"id": proposal.id, **place, "title": section.title, **fields}


def _draw(screen: Screen, env: Environment, advice: Advice, show_all: bool) -> None:
    for move in advice.moves:
        _draw_move(screen, env, move)
    if show_all:
        _draw_stays(screen, env, [p for p in advice.proposals if p.home is Home.STAY])
    _draw_repeats(screen, env, advice.repeats, show_all)
    screen.gap()
    if advice.moves:
        screen.paragraph(_total(advice))
        _draw_cuts(screen, env, advice)
        screen.paragraph(Styled(TOKEN_NOTE, "dim"))
        screen.paragraph("To carry them out, run `whyload move ID...`. --dry-run shows the diff.")
    elif advice.cut:
        _draw_cuts(screen, env, advice)
    elif advice.files:
        names = [env.display(file) for file in advice.files]
        where = series(names) if len(names) < 3 else plural(len(names), "always-on file")
        screen.paragraph(f"Nothing to move in {where}.")
        if any(repeat.harnesses for repeat in advice.repeats):
            screen.paragraph("To send the repeated text once, keep it in one file by hand.")
    else:
        screen.paragraph("Nothing to move: the project has no always-on files of its own.")


def _draw_move(screen: Screen, env: Environment, move: Proposal) -> None:
    section = move.section
    screen.heading(move.id)
    size = plural(move.tokens, "token")
    spans = "".join(f", {part.start}-{part.end}" for part in move.further)
    rows: list[list[Text]] = [
        ["from", _lines(env, section.path, section.start, section.end) + f"{spans} ({size})"],
        ["to", Styled(_target(env, move), "cyan")],
        ["saves", f"{_by_saving(move.savings)} on each request"],
        ["why", "; ".join(move.evidence)],
    ]
    if move.description:
        rows.append(["says" if move.document else "listed", move.description])
    if move.caveat:
        rows.append(["caveat", Styled(move.caveat, "yellow")])
    screen.table([[Styled(f"{label:6}", "dim"), text] for label, text in rows], indent=2)


def _target(env: Environment, move: Proposal) -> str:
    other = move.document and env.display(move.document)
    if move.home is Home.DOCUMENT:
        return "a link in place of its import" if move.by_import else f"document {other}"
    return f"rule for {', '.join(move.globs)}" if move.globs else move.home


def _draw_cuts(screen: Screen, env: Environment, advice: Advice) -> None:
    for path, harnesses in advice.cut.items():
        name, still = env.display(path), advice.still_cut.get(path)
        if not still:
            screen.paragraph(f"After these moves, all of {name} reaches {series(harnesses)}.")
            continue
        fault = f"{name} is too long for {series(still)}."
        limit = f"run `whyload why {name}` for the limit and how to raise it."
        if any(move.section.path == path for move in advice.moves):
            screen.paragraph(f"Even after these moves, {fault} Run advise again then, or {limit}")
        else:
            reason = "A document cannot take the rest, as an agent may need it for any task."
            screen.paragraph(f"{fault} {reason} Shorten it by hand, or {limit}")


def _draw_stays(screen: Screen, env: Environment, stays: list[Proposal]) -> None:
    for path in dict.fromkeys(stay.section.path for stay in stays):
        screen.heading(f"Stays in {env.display(path)}")
        rows = [
            [
                stay.id,
                f"{stay.section.start}-{stay.section.end}",
                f"{stay.tokens:,}",
                *stay.evidence,
            ]
            for stay in stays
            if stay.section.path == path
        ]
        header = dimmed("id", "lines", "tokens", "why")
        screen.table([header, *rows], right={2}, indent=2)


def _draw_repeats(
    screen: Screen, env: Environment, repeats: tuple[Repeat, ...], show_all: bool
) -> None:
    if not repeats:
        return
    screen.heading("Repeated text")
    largest = sorted(repeats, key=lambda repeat: -repeat.tokens)
    shown = largest if show_all else largest[:_MOST_REPEATS]
    for repeat in shown:
        place = _lines(env, repeat.path, repeat.start, repeat.end)
        other = f"{env.display(repeat.other)}:{repeat.other_line}"
        cost = (
            f"twice for {series(repeat.harnesses)}" if repeat.harnesses else "not loaded otherwise"
        )
        line = f"{place} repeats {other} ({plural(repeat.tokens, 'token')}, {cost})"
        screen.paragraph(line, indent=2, hanging=2)
    if len(shown) < len(largest):
        screen.paragraph(f"and {len(largest) - len(shown):,} more: see --all", indent=2)


def _total(advice: Advice) -> str:
    count = plural(len(advice.moves), "move")
    return f"{count}. Tokens saved on each request: {_by_saving(advice.saved)}."


def _by_saving(savings: dict[str, int]) -> str:
    grouped: defaultdict[int, list[str]] = defaultdict(list)
    for harness, saved in savings.items():
        grouped[saved].append(harness)
    largest_first = sorted(grouped.items(), reverse=True)
    return "; ".join(f"{saved:,} for {series(ids, most=9)}" for saved, ids in largest_first)


def _lines(env: Environment, path: str, start: int, end: int) -> str:
    return f"{env.display(path)}:{start}" + (f"-{end}" if end > start else "")
