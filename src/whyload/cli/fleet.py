"""whyload fleet"""

import os
import sys
from collections.abc import Iterator

import click
from msgspec import to_builtins

from whyload import paths
from whyload.cli.options import Common, common_options, native
from whyload.cli.screen import Screen, Styled, Text, dimmed, print_json, printable, warn
from whyload.edits.files import put_generated
from whyload.errors import WhyloadError
from whyload.explain.documents import document
from whyload.fleet import exports
from whyload.fleet.finding import MAX_DEPTH, checkouts_in
from whyload.fleet.ranking import Fleet, fleet_of
from whyload.fleet.summary import Question, Summary
from whyload.fleet.tables import Table, Value, tables_of
from whyload.fleet.workers import summaries
from whyload.html_report.render import MARK

_ROWS_SHOWN, _NAMES_SHOWN = 20, 3
_MOST_JOBS_BY_DEFAULT = 8  # each process holds a tokenizer and one project
_LINES_OF_PROGRESS = 10  # in a log


@click.command("fleet")
@click.argument("folders", nargs=-1, required=True, metavar="DIR...", type=click.Path())
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "csv", "html"]),
    default="text",
    show_default=True,
    help="What to print. html is one page that works offline.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False),
    metavar="FILE",
    help="Also write the HTML page to this file.",
)
@click.option(
    "--all", "show_all", is_flag=True, help=f"Print more than {_ROWS_SHOWN} rows a table."
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help=f"Read this many at once.  [default: one for each core, up to {_MOST_JOBS_BY_DEFAULT}]",
)
@common_options(personal=False)
def command(
    folders: tuple[str, ...],
    form: str,
    output: str | None,
    show_all: bool,
    jobs: int | None,
    common: Common,
) -> None:
    """Rank many checkouts by cost and faults, and find the packages and copies that differ.

    Each DIR is a checkout, or a folder that holds some. One that cannot be read is listed last.
    """
    if output and not output.lower().endswith((".html", ".htm")):
        raise click.UsageError("--output takes an .html file; for CSV, redirect --format csv")
    checkouts = _checkouts(folders, common.folder)
    question = Question(
        harnesses=common.harnesses,
        personal=common.personal,
        model=common.model,
        platform=common.platform,
    )
    jobs = jobs or min(os.cpu_count() or 1, _MOST_JOBS_BY_DEFAULT)
    fleet = fleet_of(_with_progress(summaries(checkouts, question, jobs), len(checkouts)))
    _present(fleet, "json" if common.as_json else form, show_all)
    if output:
        put_generated(paths.from_native(output), _encoded(exports.as_html(fleet)), MARK.encode())
        click.echo(printable(f"Wrote {output}."), err=True)
    if all(one.error for one in fleet.repositories):
        raise SystemExit(2)


def _checkouts(folders: tuple[str, ...], base: str) -> dict[str, str]:
    """A file is passed over, since `fleet org/*` may name some. A missing folder gets a row."""
    named = [native(folder if base == "." else os.path.join(base, folder)) for folder in folders]
    missing = {paths.from_native(one): one for one in named if not os.path.exists(one)}
    if found := checkouts_in(named):
        return found | missing
    if first := next(iter(missing.values()), None):
        raise WhyloadError(f"{first} does not exist", "name checkouts, or folders that hold them")
    hint = f"name checkouts, or a folder that has them at most {MAX_DEPTH} levels down"
    raise WhyloadError(f"there is no checkout in {' or '.join(named)}", hint)


def _with_progress(arriving: Iterator[Summary], total: int) -> Iterator[Summary]:
    is_terminal, step = sys.stderr.isatty(), max(_LINES_OF_PROGRESS, total // _LINES_OF_PROGRESS)
    for done, summary in enumerate(arriving, 1):
        line = f"Read {done:,} of {total:,} repositories"
        if is_terminal:
            click.echo(f"\r{line if done < total else ' ' * len(line)}\r", err=True, nl=False)
        elif done % step == 0:
            click.echo(line, err=True)
        yield summary


def _present(fleet: Fleet, form: str, show_all: bool) -> None:
    if form == "text":
        with Screen() as screen:
            screen.paragraph(fleet.headline)
            for table in tables_of(fleet, sys.maxsize if show_all else _NAMES_SHOWN):
                _draw(screen, table, None if show_all else _ROWS_SHOWN)
        return
    for one in (one for one in fleet.repositories if one.error):
        warn(f"{one.path} was not read: {one.error}")
    if form == "json":
        print_json(document(**to_builtins(fleet)))
    else:
        text = exports.as_csv(fleet) if form == "csv" else exports.as_html(fleet)
        click.echo(_encoded(text), nl=False)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")  # a folder's name may not be UTF-8


def _draw(screen: Screen, table: Table, most_rows: int | None) -> None:
    shown = table.rows[:most_rows]
    figures = [column for column, value in enumerate(shown[0]) if isinstance(value, int)]
    screen.heading(table.title)
    rows = [dimmed(*table.columns), *(list(map(_cell, row)) for row in shown)]
    screen.table(rows, right=figures, indent=2)
    if hidden := len(table.rows) - len(shown):
        screen.paragraph(Styled(f"`--all` shows {hidden:,} more.", "dim"), indent=2)


def _cell(value: Value) -> Text:
    return f"{value:,}" if isinstance(value, int) else value or ""
