"""Print the tables of `history` and `fleet` in docs/benchmarks.md."""

import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import Cost, Lab, print_table

COMMITS, SHARE_OF_CONTEXT = 5_000, 0.04  # a busy year
YEAR_START, YEAR = 1_750_000_000, 365 * 86_400
FLEETS = (20, 200)
WHYLOAD = [sys.executable, "-m", "whyload"]


def git(root: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    identity = ("-c", "user.name=bench", "-c", "user.email=bench@example.com")
    return subprocess.check_output(["git", *identity, *arguments], cwd=root, input=stdin)


def year_of_commits(root: Path, branch: str) -> Iterator[bytes]:
    """As `git fast-import` reads them. Each adds a line to one source or context file."""
    chance, names = random.Random(0), git(root, "ls-files").decode().splitlines()
    context = [name for name in names if name.endswith((".md", ".mdc"))]
    sources, texts = sorted({*names} - {*context}), dict[str, bytes]()
    for number in range(COMMITS):
        is_context = chance.random() < SHARE_OF_CONTEXT
        name = chance.choice(["AGENTS.md", chance.choice(context)] if is_context else sources)
        texts[name] = (texts.get(name) or (root / name).read_bytes()) + b"Line %d.\n" % number
        moment = YEAR_START + number * YEAR // COMMITS
        yield f"commit {branch}\ncommitter bench <bench@example.com> {moment} +0000\n".encode()
        yield b"data 4\nEdit\n" + (b"" if number else f"from {branch}^0\n".encode())
        yield f"M 644 inline {name}\ndata {len(texts[name])}\n".encode() + texts[name] + b"\n"


def cold(lab: Lab, root: Path, *arguments: str) -> Cost:
    def run() -> Cost:
        lab.empty_home()
        return lab.once([*WHYLOAD, *arguments], root, fails=True)

    return lab.median(run)


def history_row(lab: Lab) -> list[str]:
    root = lab.monorepo(1)
    git(root, "commit", "-qm", "Start")
    branch = git(root, "symbolic-ref", "HEAD").decode().strip()
    git(root, "fast-import", "--quiet", stdin=b"".join(year_of_commits(root, branch)))
    git(root, "reset", "-q", "--hard")
    check, history = cold(lab, root, "check"), cold(lab, root, "history")
    return [f"{c.seconds:.1f} s" for c in (check, history)] + [
        f"{history.seconds / check.seconds:.1f}"
    ]


def fleet_row(lab: Lab, size: int) -> list[str]:
    folder = lab.folder / f"fleet-{size}"
    for number in range(size):
        root = shutil.copytree(Path(__file__).parents[1] / "examples/shop", folder / f"r{number}")
        for page in root.rglob("*.md"):
            page.write_bytes(page.read_bytes() + b"\nThis is repository %d.\n" % number)
        git(root, "init", "-q")
    cost = cold(lab, folder, "fleet", ".")
    return [str(size), f"{cost.seconds:.1f} s", f"{cost.megabytes:.0f} MB"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder), runs=3)
        print_table(["`check`", "`history`", "times `check`"], history_row(lab))
        rows = [fleet_row(lab, size) for size in FLEETS]
        print_table(["repositories", "`fleet`", "its largest process"], *rows)


if __name__ == "__main__":
    main()
