"""Calls to the user's own git."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, cast

from whyload import paths
from whyload.errors import WhyloadError

# Git sets these for its hooks. They describe the project's repository, and no other.
_OF_ONE_REPOSITORY = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_SHALLOW_FILE"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_PREFIX", "GIT_NAMESPACE"),
)
# A partial clone fetches what it lacks. An older git knows only the second way to stop that.
OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


def git(
    folder: str,
    *arguments: str,
    stdin: bytes = b"",
    bare: bool = False,
    settings: Iterable[str] = (),
    variables: Mapping[str, str] | None = None,
    top: bool = False,
    success: Collection[int] = (0,),
) -> bytes:
    """Run a git command in `folder` and return its output.

    With `bare`, the folder is itself the repository. With `top`, it is the top of a work tree, and
    git does not look for another repository above it.
    """
    import subprocess

    command = _command(folder, arguments, bare=bare, settings=settings)
    env = _environment(folder, bare=bare, top=top) | dict(variables or {})
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, check=False, env=env)
    except OSError as error:
        raise WhyloadError(f"cannot run git: {error}", "install git and put it on PATH") from error
    if done.returncode not in success:
        raise WhyloadError(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


@contextmanager
def git_process(
    root: str, *arguments: str, bare: bool = False
) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Keep a git command running in the repository at `root`, and give its input and output."""
    from subprocess import DEVNULL, PIPE, Popen

    command, env = _command(root, arguments, bare=bare), _environment(root, top=True) | OFFLINE
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=env) as process:
        yield cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)


def _command(
    folder: str, arguments: Iterable[str], *, bare: bool = False, settings: Iterable[str] = ()
) -> list[str]:
    # A repository's own config may name a file-system monitor, and reading must run nothing.
    options = [word for one in ("core.fsmonitor=false", *settings) for word in ("-c", one)]
    return ["git", "--git-dir" if bare else "-C", folder, *options, *arguments]


def _environment(folder: str, *, bare: bool = False, top: bool = False) -> dict[str, str]:
    env = {k: v for k, v in os.environ.items() if not ((bare or top) and k in _OF_ONE_REPOSITORY)}
    return env | ({"GIT_CEILING_DIRECTORIES": paths.parent(folder)} if top else {})


def ignored_paths(root: str) -> list[str]:
    """List the untracked files and whole folders that git ignores."""
    options = ("--others", "--ignored", "--exclude-standard", "--directory")
    return _paths(root, git(root, "ls-files", "-z", *options, top=True))


def ignore_sources(root: str) -> tuple[bytes, list[str]]:
    """Return git's settings, and the files besides each .gitignore that decide what it ignores."""
    settings = git(root, "config", "--list", "-z", top=True)
    own = git(root, "rev-parse", "--git-path", "index", "--git-path", "info/exclude", top=True)
    pairs = (entry.partition("\n") for entry in os.fsdecode(settings).split("\0"))
    named = [value for key, _, value in pairs if key == "core.excludesfile"]
    usual = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git", "ignore")
    files = [*os.fsdecode(own).splitlines(), *map(os.path.expanduser, [*named, usual])]
    return settings, [os.path.join(root, file) for file in files]


def configured_ignore_file(home: str) -> str | None:
    """Return the user's file of ignore rules, if a setting or a variable moves it."""
    with suppress(WhyloadError):
        question = ("config", "--global", "--includes", "--path", "core.excludesFile")
        named = os.fsdecode(git(home, *question)).strip()
        return paths.join(home, named.replace(os.sep, "/"))
    folder = os.environ.get("XDG_CONFIG_HOME")
    return paths.child(paths.from_native(folder), "git/ignore") if folder else None


def matching_ignore_rules(root: str, files: Iterable[str]) -> set[str]:
    """Return those of `files` that an ignore rule covers, even if missing or tracked."""
    # The ./ keeps a leading colon from being read as pathspec magic.
    names = b"".join(os.fsencode(f"./{paths.relative(file, root)}\0") for file in files)
    arguments = ("check-ignore", "-z", "--stdin", "--no-index")
    return set(_paths(root, git(root, *arguments, stdin=names, top=True, success=(0, 1))))


def tracked_paths(root: str) -> set[str]:
    return set(_paths(root, git(root, "ls-files", "-z", top=True)))


def _paths(root: str, listed: bytes) -> list[str]:
    names = os.fsdecode(listed).split("\0")[:-1]
    return [paths.child(root, name.removeprefix("./").rstrip("/")) for name in names]


def converted_to_crlf(root: str, suffix: str) -> set[str]:
    """Find the files with this suffix that git stores with LF and checks out with CRLF."""
    setting = git(root, "config", "--default=false", "core.autocrlf").strip().lower()
    is_automatic = setting in (b"true", b"yes", b"on", b"1", b"input")
    found = set()
    for record in git(root, "ls-files", "-z", "--eol", "--", f"*{suffix}").split(b"\0")[:-1]:
        ends, _, name = record.partition(b"\t")
        if ends.split()[:2] == [b"i/lf", b"w/crlf"] and (is_automatic or b"attr/text" in ends):
            found.add(paths.child(root, os.fsdecode(name)))
    return found
