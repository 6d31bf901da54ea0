"""Print the speed tables of docs/benchmarks.md: python bench/run.py [--runs N] [TABLE...]

The peers must be on PATH: pip install -r bench/peers.txt, in an environment of their own.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from measure import Cost, Lab, print_table

HARNESSES = ("claude", "codex", "copilot", "gemini", "opencode", "cursor", "vscode", "apx")
EVERY_HARNESS = [f"--harness={harness}" for harness in HARNESSES]


def trace(lab: Lab) -> None:
    bare = lab.warm([sys.executable, "-c", "pass"], lab.folder).seconds
    rows = []
    for harness in HARNESSES:
        command = ["whyload", "trace", "--harness", harness]
        small, large = lab.in_turn((command, lab.monorepo(scale)) for scale in (1, 10))
        ratios = f"{small / bare:.0f}", f"{large / small:.1f}"
        rows.append([harness, f"{small:.2f} s", ratios[0], f"{large:.2f} s", ratios[1]])
    print_table(["warm `trace`", "scale 1", "times `python -c pass`", "scale 10", "growth"], *rows)


def check(lab: Lab) -> None:
    """agnix alternates with whyload. skillsaw is too slow for that, and runs first."""
    ours = ["whyload", "check", *EVERY_HARNESS]
    rows = []
    for scale in (1, 10):
        project = lab.monorepo(scale)
        agnix = partial(lab.once, ["agnix", "."], project, fails=True)
        skillsaw = lab.warm(["skillsaw", "lint", "."], project, fails=True)
        with _changes_to(project) as changes:
            for name, change in {"empty cache": lab.empty_home, **changes}.items():
                cost, peer = lab.medians([_after(lab, change, ours, project), agnix])
                peers = (peer, skillsaw)
                ratios = (f"{_shown(p)} ({p.seconds / cost.seconds:.1f} times)" for p in peers)
                rows.append([f"scale {scale}, {name}", _shown(cost), *ratios])
    print_table(["`check`, eight agents", "whyload", "agnix", "skillsaw"], *rows)


def revisions(lab: Lab) -> None:
    project = lab.monorepo(10)
    author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    commit = ["git", *author, "commit", "--quiet", "--allow-empty", "--message=base"]
    subprocess.run(commit, cwd=project, env=lab.variables, check=True)
    with _changes_to(project) as changes:
        changes["one edited AGENTS.md"]()
        commands = ("check", "check --base HEAD", "diff")
        lines = (["whyload", *words.split(), *EVERY_HARNESS] for words in commands)
        measures = [_after(lab, lab.empty_home, line, project) for line in lines]
        costs = dict(zip(commands, lab.medians(measures), strict=True))
    rows = [
        [f"`{words}`", _shown(cost), f"{cost.seconds / costs['check'].seconds:.1f}"]
        for words, cost in costs.items()
    ]
    print_table(["scale 10, one edited AGENTS.md, empty cache", "whyload", "times `check`"], *rows)


@contextmanager
def _changes_to(project: Path) -> Iterator[dict[str, Callable[[], object]]]:
    """Offer changes that can be made again and again, and undo them afterwards."""
    nested = min(project.glob("apps/*/AGENTS.md"))
    sources = min(project.glob("libs/*/src/core/internal/*.py")).parent
    original, numbers = nested.read_bytes(), count()
    try:
        yield {
            "no change": lambda: None,
            "one new source file": lambda: (sources / f"added_{next(numbers)}.py").touch(),
            "one edited AGENTS.md": lambda: nested.write_bytes(nested.read_bytes() + b"More.\n"),
        }
    finally:
        nested.write_bytes(original)
        for added in sources.glob("added_*"):
            added.unlink()


def _after(
    lab: Lab, change: Callable[[], object], command: list[str], project: Path
) -> Callable[[], Cost]:
    def measure() -> Cost:
        change()
        return lab.once(command, project, fails=True)

    return measure


def growth(lab: Lab) -> None:
    """The scales alternate, since a ratio of times taken minutes apart is mostly noise."""
    command = ["whyload", "check", *EVERY_HARNESS]

    def cold_and_warm(scale: int) -> list[float]:
        lab.empty_home()
        return [lab.once(command, lab.monorepo(scale), fails=True).seconds for _ in range(2)]

    rounds = [(cold_and_warm(1), cold_and_warm(10)) for _ in range(2 * lab.runs + 2)][1:]
    ratios = (statistics.median(large[n] / small[n] for small, large in rounds) for n in range(2))
    head = ["from scale 1 to 10", "empty cache", "warm cache"]
    print_table(head, ["`check`", *(f"{ratio:.1f} times" for ratio in ratios)])


def start(lab: Lab) -> None:
    rows = [
        [f"`{flag}`", *(_shown(lab.warm([name, flag], lab.folder)) for name in ("whyload", "apm"))]
        for flag in ("--version", "--help")
    ]
    print_table(["start-up", "whyload", "apm"], *rows)


def install(lab: Lab) -> None:
    shelf = lab.generated("packages", "make_packages.py", "50")
    lab.variables |= {"GIT_CONFIG_GLOBAL": str(shelf / "gitconfig"), "GIT_ALLOW_PROTOCOL": "file"}
    project = lab.folder / "consumer"

    def from_nothing(program: str) -> Cost:
        lab.empty_home()
        shutil.rmtree(project, ignore_errors=True)
        shutil.copytree(shelf / "consumer", project)
        subprocess.run(["git", "init", "--quiet", project], check=True)
        return lab.once([program, "install"], project)

    def with_nothing_to_do(program: str) -> Cost:
        from_nothing(program)
        return lab.warm([program, "install"], project)

    programs = ("whyload", "apm")
    costs = {
        "cold": lab.medians([partial(from_nothing, program) for program in programs]),
        "nothing to do": list(map(with_nothing_to_do, programs)),
    }
    rows = [
        [name, _shown(ours), _shown(theirs), f"{theirs.seconds / ours.seconds:.1f}"]
        for name, (ours, theirs) in costs.items()
    ]
    print_table(["`install`, 50 packages", "whyload", "apm", "times faster"], *rows)


def hook(lab: Lab) -> None:
    project = lab.monorepo(1)
    event = json.dumps({"cwd": str(project), "prompt": "review the database migration for billing"})
    command = ["whyload", "hook", "--harness", "claude"]
    runs = [
        (lab.warm([sys.executable, "-c", "pass"], project), lab.warm(command, project, event))
        for _ in range(5)
    ]
    bare, ours = (
        statistics.median(cost.seconds for cost in costs) for costs in zip(*runs, strict=True)
    )
    head = ["warm `hook`, 100 skills", "`python -c pass`", "times"]
    print_table(head, [f"{ours * 1000:.0f} ms", f"{bare * 1000:.0f} ms", f"{ours / bare:.1f}"])


def _shown(cost: Cost) -> str:
    return f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB"


TABLES = {
    table.__name__: table for table in (check, revisions, growth, trace, install, hook, start)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="build in this folder, and reuse what is there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.tables or TABLES:
            TABLES[name](Lab((options.keep or Path(scratch)).resolve(), options.runs))
