"""Commits of remote repositories, fetched with the user's own git into a shared cache.

Each commit is a bare repository of its own, built aside and renamed into place. It never changes
afterwards, so processes need no lock and a killed fetch leaves nothing half done.
"""

import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from whyload.errors import WhyloadError
from whyload.packages.logins import LoginError, Logins
from whyload.regexes import regex
from whyload.tree import GitTree
from whyload.tree.git import git

ROOT = "/package"  # where a fetched repository's files appear in its tree
# No housekeeping after a fetch, and no endless wait on a stalled server.
_SETTINGS = (
    "gc.auto=0",
    "maintenance.auto=false",
    "core.bare=true",
    "core.fsync=none",  # a damaged copy is fetched again
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
)
_FETCH = ("fetch", "--quiet", "--no-tags", "--keep", "--no-recurse-submodules")
_REFS_FILE = "refs.json"  # what --offline knows of a remote
_UNREACHABLE = "check the name and your git credentials; --offline uses the cache alone"
_ASIDE = regex(r"(?i)\bwarning: |from askpass|read askpass")  # lines before git's error

T = TypeVar("T")


class Refs(Struct, frozen=True, array_like=True):
    """Commits by name."""

    head: str | None
    branches: dict[str, str]
    tags: dict[str, str]


class Once:
    """Computes each key once, whichever thread asks first, and remembers failures too."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Any] = {}

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                try:
                    self._results[key] = compute()
                except WhyloadError as error:
                    self._results[key] = error
        result: T = self._results[key]
        if isinstance(result, WhyloadError):
            raise result
        return result


class Store:
    def __init__(self, cache: str, *, offline: bool = False) -> None:
        self._folder, self.offline = Path(cache, "git-v1"), offline
        self.logins, self._once = Logins(os.environ, os.isatty(0)), Once()

    def refs(self, url: str) -> Refs:
        return self._once.get(url, lambda: self._listed(url))

    def tree(self, url: str, commit: str) -> GitTree:
        return self._once.get((url, commit), lambda: self._opened(url, commit))

    def first_fetch(self, url: str, tag: str) -> str | None:
        """Fetch the commit of `tag` in one connection, where listing first would take two.

        None if the remote has no such tag or cannot be reached, and if the cache knows the remote,
        since a listing may then spare the download. `refs` has the answer in those cases.
        """
        return self._once.get((url, "first"), lambda: self._first_tag(url, tag)).get(tag)

    def full_name(self, url: str, short: str) -> str:
        """Return the commit that an abbreviation stands for."""
        refs = self.refs(url)
        cached = (path.name for path in self._home(url).glob(f"{short}*"))
        known = {*refs.branches.values(), *refs.tags.values(), *cached}
        if len(found := [commit for commit in known if commit.startswith(short)]) == 1:
            return found[0]
        return self._once.get(
            (url, "short", short), lambda: self._fetch(url, short, self._fetched_commit)
        )

    def forget(self, url: str, commit: str) -> None:
        shutil.rmtree(self._home(url) / commit, ignore_errors=True)

    def _home(self, url: str) -> Path:
        return self._folder / hashlib.sha256(url.encode(errors="replace")).hexdigest()[:20]

    def _scratch(self, url: str) -> "tempfile.TemporaryDirectory[str]":
        try:
            self._home(url).mkdir(parents=True, exist_ok=True)
            return tempfile.TemporaryDirectory(
                ".tmp", dir=self._home(url), ignore_cleanup_errors=True
            )
        except OSError as error:
            hint = "free some space, or name another folder in WHYLOAD_CACHE_DIR"
            raise WhyloadError(f"cannot write to {self._folder}: {error.strerror}", hint) from error

    def _listed(self, url: str) -> Refs:
        saved = self._home(url) / _REFS_FILE
        if self.offline:
            with suppress(OSError, msgspec.DecodeError):
                return msgspec.json.decode(saved.read_bytes(), type=Refs)
            raise not_cached(url)
        with self._scratch(url) as scratch:
            try:
                listing = self.logins.run(scratch, url, ("ls-remote", "--", url), _SETTINGS)
            except WhyloadError as error:
                raise _failure(f"cannot reach {url}", error) from error
            refs = _parsed(listing.decode(errors="replace"))
            with suppress(OSError):
                Path(scratch, _REFS_FILE).write_bytes(msgspec.json.encode(refs))
                os.replace(Path(scratch, _REFS_FILE), saved)
        return refs

    def _first_tag(self, url: str, tag: str) -> dict[str, str]:
        if self.offline or self._home(url).exists():
            return {}
        try:
            tags = {tag: self._fetch(url, tag, self._fetched_tag)}
        except LoginError:
            raise
        except WhyloadError:
            return {}
        # "x" keeps a whole listing that someone has saved meanwhile.
        with suppress(OSError), open(self._home(url) / _REFS_FILE, "xb") as stream:
            stream.write(msgspec.json.encode(Refs(None, {}, tags)))
        return tags

    def _opened(self, url: str, commit: str) -> GitTree:
        repository = self._home(url) / commit
        if repository.exists():
            try:
                return GitTree(ROOT, commit, bare=str(repository))
            except WhyloadError:
                self.forget(url, commit)  # damaged
        self._fetch(url, commit, self._fetched_commit)
        return GitTree(ROOT, commit, bare=str(repository))

    def _fetch(self, url: str, wanted: str, fetcher: Callable[[str, str, str], str]) -> str:
        if self.offline:
            raise not_cached(f"{url} at {wanted[:12]}")
        with self._scratch(url) as scratch:
            repository = os.path.join(scratch, "repository")
            try:
                _make_bare(repository, wanted)
                commit = fetcher(repository, url, wanted)
            except (WhyloadError, OSError) as error:
                raise _failure(f"cannot fetch {wanted[:12]} from {url}", error) from error
            with suppress(OSError):  # another process got there first
                os.rename(repository, self._home(url) / commit)
        return commit

    def _fetched_tag(self, repository: str, url: str, tag: str) -> str:
        self._download(repository, url, "--depth=1", "--", url, f"refs/tags/{tag}")
        # The history ends at the one commit that came, so git need not be started to name it.
        with suppress(OSError, ValueError):
            (commit,) = Path(repository, "shallow").read_text("ascii").split()
            return commit
        return _commit_of(repository, "FETCH_HEAD")

    def _fetched_commit(self, repository: str, url: str, wanted: str) -> str:
        try:
            if len(wanted) >= 40:
                self._download(repository, url, "--depth=1", "--", url, wanted)
                return wanted
        except LoginError:
            raise
        except WhyloadError:
            pass  # not every server hands out a commit by its name
        everything = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        self._download(repository, url, "--", url, *everything)
        return _commit_of(repository, wanted)

    def _download(self, repository: str, url: str, *arguments: str) -> None:
        self.logins.run(repository, url, (*_FETCH, *arguments), _SETTINGS)


def _commit_of(repository: str, name: str) -> str:
    try:
        question = ("rev-parse", "--verify", f"{name}^{{commit}}")
        return git(repository, *question, bare=True, settings=_SETTINGS).decode().strip()
    except WhyloadError as error:
        raise WhyloadError("it has no such commit; a tag may have been moved") from error


def _make_bare(repository: str, commit: str) -> None:
    """Write the least that gitrepository-layout(5) asks for; `git init` costs a process."""
    for folder in ("objects", "refs"):
        os.makedirs(os.path.join(repository, folder))
    Path(repository, "HEAD").write_bytes(b"ref: refs/heads/main\n")
    if len(commit) == 64:
        settings = b"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
        Path(repository, "config").write_bytes(settings)


def _parsed(listing: str) -> Refs:
    # A peeled tag follows its tag, and so replaces the tag object by the commit.
    rows = (line.split("\t") for line in listing.splitlines() if "\t" in line)
    commits = {name.removesuffix("^{}"): commit for commit, name in rows}

    def below(prefix: str) -> dict[str, str]:
        return {n.removeprefix(prefix): c for n, c in commits.items() if n.startswith(prefix)}

    return Refs(commits.get("HEAD"), below("refs/heads/"), below("refs/tags/"))


def _failure(what: str, error: Exception) -> WhyloadError:
    lines = (line for line in str(error).splitlines() if not _ASIDE.search(line))
    gist = next(lines, "").rpartition("fatal: ")[2].strip()
    if isinstance(error, LoginError):
        return LoginError(f"{what}: {gist}", error.hint)
    return WhyloadError(f"{what}: {gist}", _UNREACHABLE)


def not_cached(what: str) -> WhyloadError:
    return WhyloadError(f"{what} is not in the cache", "run once without --offline")
