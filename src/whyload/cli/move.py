"""whyload move"""

import click

from whyload.advice.homes import Home, Move
from whyload.advice.move import PlannedMoves, plan_moves
from whyload.advice.move_request import MoveRequest, moves_for
from whyload.cli.changes import draw_changes, draw_shortfalls
from whyload.cli.grouping import complete_path
from whyload.cli.options import Common, common_options, native
from whyload.cli.screen import Screen, print_json
from whyload.cli.writing import writing
from whyload.engine.workspace import Workspace
from whyload.errors import Refusal
from whyload.explain import documents
from whyload.explain.changes import HarnessDiff, compare
from whyload.model import Environment
from whyload.spec.harness import Harness
from whyload.wording import series


@click.command("move")
@click.argument("whats", metavar="WHAT...", nargs=-1, required=True, shell_complete=complete_path)
@click.option(
    "--to",
    "home",
    type=click.Choice(["document", "rule", "skill", "prompt", "agent"]),
    help="The new home, in place of the proposed one.",
)
@click.option("--glob", "globs", multiple=True, help="The files that a rule is for. Repeatable.")
@click.option("--name", help="The name of the new document, rule, skill, prompt or subagent.")
@click.option("--description", help="When to use the skill or subagent, or to read the document.")
@click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing.")
@common_options(personal=False)
def command(
    whats: tuple[str, ...],
    home: str | None,
    globs: tuple[str, ...],
    name: str | None,
    description: str | None,
    dry_run: bool,
    common: Common,
) -> None:
    """Move sections of always-on files to cheaper homes, for every agent in use.

    Each WHAT is an id from `whyload advise`, a heading, FILE#HEADING or FILE:LINE. Several are
    moved together or not at all. A move that would take text from an agent, or give it new text,
    is refused, with exit status 1.
    """
    request = MoveRequest(
        whats=tuple(map(native, whats)),
        home=Home(home) if home else None,
        globs=globs,
        name=name,
        description=description,
    )
    with writing(common.folder, dry_run):
        workspace = common.open_to_write()
        harnesses = workspace.in_use(common.harnesses) or workspace.assumed
        moves = moves_for(workspace, request, harnesses)
        planned = plan_moves(workspace, moves, harnesses)
        proof = planned.proof
        _check_expectations(workspace, proof.after, harnesses)
        diffs = compare(workspace, proof.after, proof.harnesses, common.model)
        if not dry_run:
            proof.apply()
    if common.as_json:
        print_json(documents.of_plan(workspace.env, proof.plan, diffs, planned.shortfalls, dry_run))
    else:
        _draw(workspace.env, moves, planned, diffs, dry_run)


def _check_expectations(before: Workspace, after: Workspace, harnesses: list[Harness]) -> None:
    if not before.config.expect:
        return
    from whyload.checks.audit import Audit
    from whyload.checks.rules import expectations

    failing = {fault.identity for fault in expectations.find(Audit(before, harnesses))}
    for fault in expectations.find(Audit(after, harnesses)):
        if fault.identity not in failing:
            where = f"{before.env.display(fault.path)}:{fault.line}"
            message = f"the expectation at {where} would fail: {fault.message}"
            raise Refusal(message, "change the expectation first, or leave the text where it is")


def _draw(
    env: Environment,
    moves: list[Move],
    planned: PlannedMoves,
    diffs: list[HarnessDiff],
    dry_run: bool,
) -> None:
    with Screen() as screen:
        if dry_run:
            screen.verbatim(planned.proof.plan.diff(env.display))
            screen.gap()
        draw_changes(screen, env, diffs)
        draw_shortfalls(screen, planned.shortfalls)
        screen.gap()
        if any(move.home is Home.SKILL for move in moves):
            screen.paragraph(
                "The model may never pick a skill, so a one-line pointer stays behind."
            )
        if any(move.home is Home.DOCUMENT for move in moves):
            screen.paragraph(
                "No agent loads a document by itself, so a one-line link stays behind."
            )
        files = series(map(env.display, planned.proof.plan.after), most=12)
        screen.paragraph(f"{'Would change' if dry_run else 'Changed'} {files}.")
