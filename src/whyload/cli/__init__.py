"""The command line: one thin module for each command, imported only when it runs."""

import gc
import io
import sys


def main() -> None:
    # A run is short and makes few cycles, while collecting them is a tenth of its time.
    gc.disable()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")

    from whyload.cli.group import whyload

    whyload(prog_name="whyload")
