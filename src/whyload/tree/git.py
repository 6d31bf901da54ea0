"""Calls to the user's own git."""

import os
from collections.abc import Iterable

from whyload.errors import WhyloadError

# Git sets these for its hooks. They describe the project's repository, and no other.
_OF_ONE_REPOSITORY = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_SHALLOW_FILE"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_PREFIX", "GIT_NAMESPACE"),
)


def git(
    folder: str,
    *arguments: str,
    stdin: bytes = b"",
    bare: bool = False,
    settings: Iterable[str] = (),
) -> bytes:
    """The output of a git command run in `folder`, which with `bare` is itself the repository."""
    import subprocess

    # A repository's own config may name a file-system monitor, and reading must run nothing.
    options = [word for one in ("core.fsmonitor=false", *settings) for word in ("-c", one)]
    command = ["git", "--git-dir" if bare else "-C", folder, *options, *arguments]
    env = {k: v for k, v in os.environ.items() if k not in _OF_ONE_REPOSITORY} if bare else None
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, check=False, env=env)
    except OSError as error:
        raise WhyloadError(f"cannot run git: {error}", "install git and put it on PATH") from error
    if done.returncode:
        raise WhyloadError(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def fork_point(folder: str, base: str, tip: str = "HEAD") -> str:
    """Where `tip` left `base`, so that what `base` has done since is not put down to `tip`."""
    try:
        return git(folder, "merge-base", "--end-of-options", base, tip).decode().strip()
    except WhyloadError:
        return base  # a shallow clone has no fork point, and a bad name gets its error later
