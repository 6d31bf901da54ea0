"""The command line: one thin module for each command, imported only when it runs."""

import gc
import io
import sys
from itertools import pairwise


def main() -> None:
    # A run makes many objects and few cycles, and collecting at the usual pace is a tenth of it.
    gc.set_threshold(50_000, 1000)
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"}.intersection(sys.argv):
        _hook(sys.argv[2:])
        return
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")

    from whyload.cli.group import whyload

    try:
        whyload(prog_name="whyload")
    finally:
        gc.freeze()  # spares a last collection of all that is about to go anyway


def _hook(arguments: list[str]) -> None:
    """Without click, which takes longer to import than the hook may, and exits 2 on bad usage."""
    from whyload import __version__
    from whyload.runtime.hook import run

    words = [
        word
        for argument in arguments
        for word in argument.replace("--harness=", "--harness\0").split("\0")
    ]
    options = dict(pairwise(words))
    run(options.get("--harness", ""), options.get("-C"), __version__)
