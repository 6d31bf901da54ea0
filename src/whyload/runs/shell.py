"""Running a harness's hook commands, which happens only when the user asks for it."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, TYPE_CHECKING

from msgspec import Struct

from whyload.tree import READ_LIMIT

if TYPE_CHECKING:
    import subprocess

DEFAULT_TIME_LIMIT = 10.0


class Command(Struct, frozen=True):
    line: str
    cwd: str
    stdin: str = ""
    variables: Mapping[str, str] = {}  # on top of the environment's
    time_limit: float | None = None  # the harness's own, in seconds
    shell: str = "bash"


class Output(Struct, frozen=True):
    status: int | None  # None if it ran out of time
    stdout: str
    stderr: str
    seconds: float


class Shell:
    def __init__(
        self, variables: Mapping[str, str], time_limit: float = DEFAULT_TIME_LIMIT
    ) -> None:
        self.variables, self.time_limit = variables, time_limit

    def run_all(self, commands: Sequence[Command]) -> list[Output]:
        """Run commands side by side. The outputs are in the commands' order."""
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(max(1, min(len(commands), 32))) as pool:
            return list(pool.map(self._run, commands))

    def _run(self, command: Command) -> Output:
        import shutil
        import subprocess
        from tempfile import TemporaryFile

        shell = shutil.which(command.shell)
        # Files, not pipes: a background child that keeps a pipe open would block the read.
        with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
            stdin.write(command.stdin.encode(errors="replace"))
            stdin.seek(0)
            started = time.monotonic()
            try:
                process = subprocess.Popen(
                    [shell, "-c", command.line] if shell else command.line,
                    shell=not shell,
                    cwd=command.cwd,
                    env={**self.variables, **command.variables},
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                return Output(127, "", str(error), 0.0)
            limit = min(self.time_limit, command.time_limit or self.time_limit)
            status = _wait(process, started + limit, [stdout, stderr])
            return Output(status, _text(stdout), _text(stderr), time.monotonic() - started)


def _wait(
    process: "subprocess.Popen[bytes]", deadline: float, files: list[IO[bytes]]
) -> int | None:
    """Return the exit status, or None if the command outran its time or flooded its output."""
    try:
        while process.poll() is None and time.monotonic() < deadline:
            if any(os.fstat(file.fileno()).st_size > READ_LIMIT for file in files):
                break
            time.sleep(0.002)
        return process.poll()
    finally:
        _kill_with_children(process)


def _kill_with_children(process: "subprocess.Popen[bytes]") -> None:
    import signal
    import subprocess
    import sys

    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(READ_LIMIT).decode("utf-8", "replace")
