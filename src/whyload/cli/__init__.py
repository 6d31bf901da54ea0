"""The command line: one thin module for each command, imported only when it runs."""

import gc
import io
import os
import sys
from itertools import pairwise

# As a shell reports SIGINT and SIGPIPE. With click's 1, either would pass for a finding.
INTERRUPTED = 130
PIPE_CLOSED = 141


def main() -> None:
    # A run makes many objects and few cycles, and collecting at the usual pace is a tenth of it.
    gc.set_threshold(1_000_000, 1000)
    try:
        if sys.argv[1:2] == ["hook"] and not {"-h", "--help"}.intersection(sys.argv):
            _hook(sys.argv[2:])
        elif sys.argv[1:] in (["--version"], ["--help"], ["-h"]):
            _about(sys.argv[1])
        elif sys.argv[1:] == ["install"] and (report := _report_if_up_to_date()):
            _say(report)
        else:
            _command()
    except KeyboardInterrupt:  # before click is there to catch it
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()  # spares a last collection of all that is about to go anyway


def _about(option: str) -> None:
    """Without click, whose import would be most of the time."""
    from whyload.cli.commands import VERSION, overview

    _say(VERSION if option == "--version" else overview())


def _report_if_up_to_date() -> str | None:
    """Hooks run a bare `install` often, and importing click would take longer than this."""
    from whyload.install.stamp import Stamp

    try:
        return Stamp(os.curdir).saved_report()
    except OSError:  # the folder is gone, which the command will explain
        return None


def _say(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:
        sys.exit(abandon_stdout())


def abandon_stdout() -> int:
    """Return the status for a closed pipe, and keep Python's last flush from failing again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return PIPE_CLOSED


def _command() -> None:
    from whyload.cli.group import whyload

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    whyload(prog_name="whyload")


def _hook(arguments: list[str]) -> None:
    """Run the hook without click, which is too slow to import and exits 2 on bad usage."""
    from whyload import __version__
    from whyload.runtime.hook import run

    words: list[str] = []
    for argument in arguments:
        words += argument.split("=", 1) if argument.startswith("--") else [argument]
    options = dict(pairwise(words))
    run(options.get("--harness", ""), options.get("-C"), __version__)
