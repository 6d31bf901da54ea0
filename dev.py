"""Set up a development environment in .venv, then run one task in it. Needs Python and git.

python dev.py demo [ARGS]   run `whyload ARGS` on a scratch clone of examples/shop
python dev.py test [ARGS]   run the tests; ARGS go to pytest
python dev.py lint          run ruff, mypy and import-linter
python dev.py docs          rewrite the generated parts of the docs
python dev.py record ID VERSION [--store]   run a harness's cases on that version of it
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def set_up(with_tools: bool) -> None:
    """The demo needs whyload alone, which installs in a fraction of the time."""
    stamp = VENV / "installed-from"
    source = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    wanted = ".[dev]" if with_tools else "."
    if stamp.exists() and stamp.read_text() in (f"{source} {wanted}", f"{source} .[dev]"):
        return
    print(f"Installing whyload{' and its tools' * with_tools} into .venv ...", file=sys.stderr)
    venv.create(VENV, with_pip=True)
    if python("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-e", wanted):
        sys.exit("The install failed; pip's message is above.")
    stamp.write_text(f"{source} {wanted}")


def python(*arguments: str, cwd: Path = ROOT, env: dict[str, str] | None = None) -> int:
    return subprocess.run([PYTHON, *arguments], cwd=cwd, env=env, check=False).returncode


def demo(arguments: list[str]) -> int:
    # Agents look as far up as the git root, so the example needs a repository of its own.
    with tempfile.TemporaryDirectory() as scratch:
        shop = Path(shutil.copytree(ROOT / "examples" / "shop", Path(scratch, "shop")))
        subprocess.run(["git", "init", "--quiet", shop], check=True)
        empty = dict.fromkeys(["HOME", "USERPROFILE", "WHYLOAD_SYSTEM_ROOT"], f"{scratch}/empty")
        env = os.environ | empty | {"WHYLOAD_CACHE_DIR": str(VENV / "cache")}
        return python("-m", "whyload", *arguments, cwd=shop, env=env)


def test(arguments: list[str]) -> int:
    return python("-m", "pytest", *arguments)


def lint(_arguments: list[str]) -> int:
    statuses = [
        python("-m", "ruff", "check"),
        python("-m", "ruff", "format", "--check"),
        python("-m", "mypy"),
        subprocess.run([PYTHON.with_name("lint-imports")], cwd=ROOT, check=False).returncode,
    ]
    return max(statuses)


def docs(_arguments: list[str]) -> int:
    return python("tools/build_docs.py")


def record(arguments: list[str]) -> int:
    return python("tools/record_version.py", *arguments)


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (demo, test, lint, docs, record)}
    if len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036 (this script runs before any install checks it)
        sys.exit("whyload needs Python 3.11 or later.")
    set_up(with_tools=sys.argv[1] != "demo")
    sys.exit(tasks[sys.argv[1]](sys.argv[2:]))
