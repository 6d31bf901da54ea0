"""whyload serve"""

import signal
from importlib.util import find_spec

import click

from whyload import __version__
from whyload.cli.grouping import folder_option
from whyload.cli.options import Common
from whyload.errors import MCP_HINT, WhyloadError


@click.command("serve")
@folder_option("The folder that the agent is launched in.")
@click.option(
    "--personal/--no-personal",
    default=True,
    show_default=True,
    help="Count your home folder, and the files that git ignores.",
)
def command(folder: str, personal: bool) -> None:
    """Serve the skills, and `why`, to an MCP client on stdio."""
    if find_spec("mcp") is None:
        raise WhyloadError("the server needs the MCP SDK", MCP_HINT)
    from whyload.runtime.server import serve

    # The SDK reads stdin in a thread that it cannot cancel, and so would sit out a Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve(Common(folder, (), False, personal, None).open, __version__)
