"""whyload report"""

import os

import click

from whyload import paths
from whyload.cli.grouping import complete_path
from whyload.cli.options import Common, common_options, warn_of_unrecorded_versions
from whyload.cli.screen import print_json, printable, working
from whyload.edits.files import put_generated
from whyload.explain.documents import document
from whyload.html_report.data import page_data
from whyload.html_report.past import history_data
from whyload.html_report.render import MARK, render
from whyload.html_report.run import run_data

_USUAL_FILE = "whyload-report.html"


@click.command("report")
@click.option(
    "-o",
    "--output",
    default=_USUAL_FILE,
    show_default=True,
    type=click.Path(dir_okay=False, allow_dash=True),
    metavar="FILE",
    help="Where the page goes; - is stdout.",
)
@click.option(
    "--transcript",
    metavar="RUN",
    shell_complete=complete_path,
    help="Also chart this run's sources over its turns: a file, or an id from `replay --list`.",
)
@common_options(personal=False)
def command(output: str, transcript: str | None, common: Common) -> None:
    """Write one HTML page, which works offline: costs, a map, findings and advice."""
    _check_output(output, common.as_json)
    # The run goes first, as it may be refused. It paid for personal files, whatever the rest shows.
    with working("Tracing every agent"):
        run = run_data(common._replace(personal=True).open(), transcript) if transcript else {}
        workspace = common.open_as_installed()
        data = page_data(workspace, common.harnesses, common.model) | run
        data["history"] = history_data(workspace, common.harnesses, common.model)
    warn_of_unrecorded_versions(workspace, (one.id for one in workspace.in_use(common.harnesses)))
    if common.as_json:
        print_json(document(**data))
    elif output == "-":
        click.echo(render(data).encode(), nl=False)
    else:
        put_generated(paths.from_native(output), render(data).encode(), MARK.encode())
        click.echo(printable(f"Wrote {output}."), err=True)


def _check_output(output: str, as_json: bool) -> None:
    if as_json and output not in (_USUAL_FILE, "-"):
        raise click.UsageError("--json prints to stdout, so it takes no --output")
    if not os.path.basename(output):
        raise click.UsageError(f"--output needs a file's name, such as {output}{_USUAL_FILE}")
