"""CPU time and peak memory of a command and its children. Needs Linux or macOS."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

BENCH = Path(__file__).resolve().parent


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Lab:
    """A scratch folder with an empty home, in which every command runs."""

    def __init__(self, folder: Path, runs: int) -> None:
        self.folder, self.runs = folder, runs
        self.home = folder / "home"
        self.cache = self.home / "cache"
        self.variables = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "WHYLOAD_SYSTEM_ROOT": str(folder / "system"),
            "WHYLOAD_CACHE_DIR": str(self.cache),
        }
        self.empty_home()

    def empty_home(self) -> None:
        shutil.rmtree(self.home, ignore_errors=True)
        self.home.mkdir(parents=True)

    def generated(self, name: str, script: str, *arguments: str) -> Path:
        out = self.folder / name
        if not out.exists():
            command = [sys.executable, str(BENCH / script), str(out), *arguments]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return out

    def monorepo(self, scale: int) -> Path:
        return self.generated(f"monorepo-{scale}", "make_monorepo.py", "--scale", str(scale))

    def once(self, command: Sequence[str], cwd: Path, stdin: str = "", fails: bool = False) -> Cost:
        """`fails` allows exit status 1, which a linter gives for its findings."""
        (self.folder / "stdin").write_text(stdin)
        with open(self.folder / "stdin") as source, open(self.folder / "output", "w") as output:
            streams = {"stdin": source, "stdout": output, "stderr": output}
            process = subprocess.Popen(command, cwd=cwd, env=self.variables, **streams)
            _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, int(fails)):
            sys.exit(f"{' '.join(command)} failed:\n{(self.folder / 'output').read_text()[-2000:]}")
        unit = 2**20 if sys.platform == "darwin" else 2**10
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit)

    def median(self, measure: Callable[[], Cost]) -> Cost:
        """After one run that is not counted, which warms whatever `measure` does not reset."""
        return self.medians([measure])[0]

    def medians(self, measures: Sequence[Callable[[], Cost]], runs: int = 0) -> list[Cost]:
        """The measures alternate, so that a slow spell hits all alike."""
        rounds = [[measure() for measure in measures] for _ in range((runs or self.runs) + 1)][1:]
        return [
            Cost(*map(statistics.median, zip(*costs, strict=True)))
            for costs in zip(*rounds, strict=True)
        ]

    def warm(self, command: Sequence[str], cwd: Path, stdin: str = "", fails: bool = False) -> Cost:
        return self.median(lambda: self.once(command, cwd, stdin, fails))

    def in_turn(self, jobs: Iterable[tuple[Sequence[str], Path]]) -> list[float]:
        """Warm seconds of short commands, which need more runs."""
        measures = [partial(self.once, *job) for job in jobs]
        return [cost.seconds for cost in self.medians(measures, 3 * self.runs)]


def print_table(*rows: Sequence[str]) -> None:
    head, *body = rows
    for row in (head, ["---"] * len(head), *body):
        print(f"| {' | '.join(row)} |")
    print()
