"""Running a harness so that nothing of it outlives the run, however that ends."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from msgspec import Struct

from whyload import paths
from whyload.errors import WhyloadError
from whyload.regexes import regex

_POLL = 0.02
_KEPT_OUTPUT = 16_384
_ESCAPES = regex(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_ENDING_SIGNALS = [
    getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)
]


class Job(Struct, frozen=True, kw_only=True):
    command: Sequence[str]
    cwd: str
    variables: Mapping[str, str]
    box: str  # the scratch folder, in which only this job's processes work
    time_limit: float
    needs_terminal: bool = False


class Ending(Struct, frozen=True):
    status: int | None  # None if it had to be stopped
    output: str  # the end of it


def run(job: Job, is_done: Callable[[], bool] = lambda: False) -> Ending:
    """Until it exits, `is_done` or time is up. Raises OSError if it cannot be started."""
    with ExitStack() as stack:
        log = stack.enter_context(TemporaryFile(dir=job.box))
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        variables = dict(job.variables)
        pause: Callable[[], None] = partial(time.sleep, _POLL)
        if job.needs_terminal:
            terminal, pause = stack.enter_context(_terminal(log))
            streams, variables["TERM"] = dict.fromkeys(streams, terminal), "xterm"
        process = subprocess.Popen(
            job.command, cwd=job.cwd, env=variables, start_new_session=True, **streams
        )
        try:
            deadline = time.monotonic() + job.time_limit
            while process.poll() is None and not is_done() and time.monotonic() < deadline:
                pause()
            status = process.poll()
        finally:
            with uninterrupted():
                _stop(process, job.box)
        log.seek(max(0, log.seek(0, os.SEEK_END) - _KEPT_OUTPUT))
        return Ending(status, _ESCAPES.sub("", log.read().decode("utf-8", "replace")))


@contextmanager
def _handling_signals(handler: Any) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, handler) for n in _ENDING_SIGNALS if is_main}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


@contextmanager
def interruptible() -> Iterator[None]:
    """A `kill` or a closed terminal unwinds as Ctrl-C does, so that the clean-up runs."""
    with _handling_signals(signal.default_int_handler):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Keep a second Ctrl-C from cutting the clean-up short."""
    with _handling_signals(signal.SIG_IGN):
        yield


@contextmanager
def _terminal(log: IO[bytes]) -> Iterator[tuple[int, Callable[[], None]]]:
    """Open a pseudo-terminal, with a pause during which its output is drained into `log`."""
    if sys.platform == "win32":
        hint = "use --step skill:NAME, or probe under WSL"
        raise WhyloadError("this prompt needs a pseudo-terminal, and Windows has none", hint)
    import select
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (40, 120))

    def drain() -> None:
        if select.select([screen], [], [], _POLL)[0]:
            log.write(os.read(screen, 65_536))

    try:
        yield terminal, drain
    finally:
        os.close(screen)
        os.close(terminal)


def _stop(process: "subprocess.Popen[bytes]", box: str) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        # Harnesses start hooks and shells in sessions of their own, out of the group's reach.
        strays = _descendants(process.pid) if process.poll() is None else []
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        for pid in {*strays, *_working_in(box)}:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
    process.wait()


def _descendants(ancestor: int) -> list[int]:
    try:
        table = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True).stdout
    except OSError:
        return []
    pairs = [(int(pid), int(parent)) for pid, parent in re.findall(rb"(\d+) +(\d+)", table)]
    family = [ancestor]
    for member in family:
        family += [pid for pid, parent in pairs if parent == member]
    return family[1:]


def _working_in(box: str) -> Iterator[int]:
    """Orphans, known by their working folder. Only Linux tells."""
    for link in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if paths.is_within(os.readlink(link / "cwd"), box):
                yield int(link.name)
