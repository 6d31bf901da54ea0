"""Print the speed tables of docs/benchmarks.md: python bench/run.py [--runs N] [TABLE...]"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import Lab, print_table

HARNESSES = ("claude", "codex", "copilot", "gemini", "opencode", "cursor", "vscode")


def trace(lab: Lab) -> None:
    bare = lab.warm([sys.executable, "-c", "pass"], lab.folder).seconds
    rows = []
    for harness in HARNESSES:
        command = ["whyload", "trace", "--harness", harness]
        small, large = (lab.warm(command, lab.monorepo(scale)).seconds for scale in (1, 10))
        ratios = f"{small / bare:.0f}", f"{large / small:.1f}"
        rows.append([harness, f"{small:.2f} s", ratios[0], f"{large:.2f} s", ratios[1]])
    print_table(["warm `trace`", "scale 1", "times `python -c pass`", "scale 10", "growth"], *rows)


TABLES = {table.__name__: table for table in (trace,)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="build in this folder, and reuse what is there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.tables or TABLES:
            TABLES[name](Lab((options.keep or Path(scratch)).resolve(), options.runs))
