"""whyload hook. Only its help comes this way: `main` runs the hook itself, without click."""

import click

from whyload import __version__
from whyload.runtime.hook import run


@click.command("hook")
@click.option("--harness", required=True, metavar="ID", help="claude, codex, copilot or gemini.")
@click.option("-C", "folder", metavar="DIR", help="The launch folder.  [default: the event's]")
def command(harness: str, folder: str | None) -> None:
    """Read a harness's prompt event on stdin, and answer with the skill that the prompt needs.

    On any fault it adds nothing and exits 0. `whyload init --hook` wires it in.
    """
    run(harness, folder, __version__)
