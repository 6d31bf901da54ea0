"""Calls to the user's own git."""

from whyload.errors import WhyloadError


def git(folder: str, *arguments: str, stdin: bytes = b"") -> bytes:
    """The output of a git command run in `folder`."""
    import subprocess

    # A repository's own config may name a file-system monitor, and reading must run nothing.
    command = ["git", "-C", folder, "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, check=False)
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
