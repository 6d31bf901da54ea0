"""whyload hook. Only its help comes this way: `main` runs the hook itself, without click."""

import click

from whyload import __version__
from whyload.cli.options import complete_harness
from whyload.harnesses import all_built_in
from whyload.runtime.hook import run
from whyload.wording import series

_WITH_HOOKS = series((harness.id for harness in all_built_in() if harness.prompt_hook), "or")


@click.command("hook")
@click.option(
    "--harness",
    required=True,
    metavar="ID",
    shell_complete=complete_harness,
    help=f"{_WITH_HOOKS}.",
)
@click.option("-C", "folder", metavar="DIR", help="The launch folder.  [default: the event's]")
def command(harness: str, folder: str | None) -> None:
    """Read an agent's prompt event on stdin, and answer with hints at the skills that may apply.

    A prompt that starts with /name gets that skill's body. So does a clear match, if whyload.toml
    sets runtime.hook-inlines. On any fault it adds nothing and exits 0.
    `whyload init --hook` wires it in.
    """
    run(harness, folder, __version__)
