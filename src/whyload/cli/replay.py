"""whyload replay"""

import json
import math
import sys
from collections.abc import Iterator
from datetime import datetime

import click

from whyload.cli import replay_rule, replay_timeline, replay_totals, replay_usage
from whyload.cli.dates import since_option
from whyload.cli.grouping import complete_path
from whyload.cli.options import Common, common_options, native
from whyload.cli.screen import Screen, print_json, working
from whyload.engine.workspace import Workspace
from whyload.explain.documents import Json, document
from whyload.explain.versions import doubt_about_version
from whyload.replay import documents, finding
from whyload.replay.comparison import compare
from whyload.replay.gathering import Placed, gather
from whyload.replay.pairing import differences
from whyload.replay.question import Question
from whyload.replay.reading import read
from whyload.replay.rule import edits_of, homes_of
from whyload.replay.totals import add_up
from whyload.spec.transcripts import Transcript


@click.command("replay")
@click.argument("runs", nargs=-1, metavar="[RUN [RUN]]", shell_complete=complete_path)
@click.option("--list", "lists", is_flag=True, help="List the project's runs, latest first.")
@click.option(
    "--all",
    "adds_up",
    is_flag=True,
    help="Show what was used, what it cost and what to remove, over all its runs or those named.",
)
@click.option("--all-projects", is_flag=True, help="As --all, over your runs in every project.")
@since_option("As --all, over the requests from DATE on.")
@click.option(
    "--price",
    type=click.FloatRange(0, 1e9),
    metavar="AMOUNT",
    help="As --all, with cost in money. AMOUNT is the price of a million input tokens.",
)
@click.option("--rule", metavar="SENTENCE", help="Was this in the request at each edit?")
@click.option("--against", metavar="REGEX", help="With --rule: count its matches in the code read.")
@click.option(
    "--file",
    "files",
    multiple=True,
    metavar="FILE",
    shell_complete=complete_path,
    help="With --rule: only its edits.",
)
@click.option("--text", is_flag=True, help="Print the text of the guidance that arrived.")
@common_options()
def command(
    runs: tuple[str, ...],
    lists: bool,
    adds_up: bool,
    all_projects: bool,
    since: datetime | None,
    price: float | None,
    rule: str | None,
    against: str | None,
    files: tuple[str, ...],
    text: bool,
    common: Common,
) -> None:
    """Show what arrived in a real run, turn by turn, from its transcript.

    RUN is a transcript's file or the start of an id from --list; the default is the project's
    latest. Two runs are compared. Exit status 1 means that a run differs from the prediction.
    With --all, RUN may also be a folder of transcripts, such as your colleagues'.
    """
    is_audit_option = since is not None or price is not None
    if is_audit_option and (lists or rule is not None):
        raise click.UsageError("--since and --price go with --all")
    adds_up |= all_projects or is_audit_option
    if price is not None and math.isnan(price):
        raise click.BadParameter("it is not a number", param_hint="'--price'")
    _check_usage(len(runs), lists, adds_up, rule is not None, against is not None or bool(files))
    question = None if rule is None else Question(rule, against)
    workspace = common.open()
    if lists:
        _list(workspace, common)
        return
    if adds_up:
        _add_up(workspace, runs, all_projects, since, price, common)
        return
    named = [finding.chosen(workspace, run, common.harnesses) for run in runs]
    transcripts = named or finding.required(workspace, common.harnesses)
    if question:
        _ask(workspace, transcripts[0], question, files, common)
    elif len(named) == 2:
        _set_side_by_side(workspace, named, common)
    else:
        _timeline(workspace, transcripts[0], text, common)


def _check_usage(runs: int, lists: bool, adds_up: bool, asks: bool, refines: bool) -> None:
    if refines and not asks:
        raise click.UsageError("--against and --file go with --rule")
    if lists + adds_up + asks > 1:
        raise click.UsageError("give only one of --list, --all and --rule")
    if lists and runs:
        raise click.UsageError("--list takes no run")
    if asks and runs > 1:
        raise click.UsageError("--rule takes one run")
    if runs > 2 and not adds_up:
        raise click.UsageError("two runs can be compared; --all adds up more")


def _list(workspace: Workspace, common: Common) -> None:
    found = finding.transcripts(workspace, common.harnesses)
    if common.as_json:
        print_json(document(runs=list(map(documents.of_transcript, found))))
        return
    with Screen() as screen:
        replay_totals.draw_list(screen, workspace.env, found)


def _timeline(workspace: Workspace, transcript: Transcript, text: bool, common: Common) -> None:
    history = read(workspace, transcript, keeps_text=text)
    comparison = compare(workspace, history, personal=common.personal, model=common.model)
    if common.as_json:
        sections = documents.of_timeline(history, comparison)
        _print_lazily(document(run=documents.of_run(history), **sections))
    else:
        with Screen() as screen:
            doubt = doubt_about_version(workspace.harness(transcript.versioned_harness))
            replay_timeline.draw(screen, history, comparison, doubt)
    if comparison.differences:
        raise click.exceptions.Exit(1)


def _print_lazily(sections: Json) -> None:
    for index, (key, value) in enumerate(sections.items()):
        click.echo(f'{", " if index else "{"}"{key}": ', nl=False)
        if not isinstance(value, Iterator):
            click.echo(json.dumps(value), nl=False)
            continue
        click.echo("[", nl=False)
        for position, item in enumerate(value):
            click.echo((", " if position else "") + json.dumps(item), nl=False)
        click.echo("]", nl=False)
    click.echo("}")


def _ask(
    workspace: Workspace,
    transcript: Transcript,
    question: Question,
    files: tuple[str, ...],
    common: Common,
) -> None:
    history = read(workspace, transcript, question)
    wanted = {workspace.env.display(workspace.locate(native(file))) for file in files}
    edits = [edit for edit in edits_of(history) if not wanted or edit.path in wanted]
    homes = homes_of(workspace, question.sentence)
    if common.as_json:
        rule = documents.of_rule(history, question, edits, homes)
        print_json(document(run=documents.of_run(history), rule=rule))
        return
    with Screen() as screen:
        replay_rule.draw(screen, history, question, edits, homes)


def _add_up(
    workspace: Workspace,
    runs: tuple[str, ...],
    all_projects: bool,
    since: datetime | None,
    price: float | None,
    common: Common,
) -> None:
    with working("Looking for transcripts"):
        found = gather(workspace, runs, common.harnesses, all_projects=all_projects)
    moment = since.timestamp() if since else None
    totals = add_up(workspace, found, moment, _with_progress, personal=common.personal)
    if common.as_json:
        print_json(document(totals=documents.of_totals(totals, price)))
        return
    with Screen() as screen:
        replay_usage.draw(screen, totals, price)


def _with_progress(runs: list[Placed]) -> Iterator[Placed]:
    if not sys.stderr.isatty():
        yield from runs
        return
    line = ""
    for number, run in enumerate(runs, 1):
        line = f"Reading run {number:,} of {len(runs):,}"
        click.echo(f"\r{line}", err=True, nl=False)
        yield run
    click.echo(f"\r{' ' * len(line)}\r", err=True, nl=False)


def _set_side_by_side(workspace: Workspace, pair: list[Transcript], common: Common) -> None:
    first, second = (read(workspace, transcript) for transcript in pair)
    found = differences(first, second)
    if common.as_json:
        runs = [documents.of_run(first), documents.of_run(second)]
        print_json(document(runs=runs, differences=list(map(documents.of_difference, found))))
        return
    with Screen() as screen:
        replay_totals.draw_differences(screen, (first, second), found)
