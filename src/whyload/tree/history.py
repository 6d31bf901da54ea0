"""What git's history says about paths: which have gone and where to, and what files once held."""

import os
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import accumulate, groupby
from operator import attrgetter
from typing import NamedTuple

from whyload import paths
from whyload.errors import WhyloadError
from whyload.tree.ancestry import fork_point
from whyload.tree.git import OFFLINE, git
from whyload.tree.past import UNCOMMITTED, Departure, History, Inquiry, Revision

MOST_COMMITS = 10_000
_MOST_RENAME_SEARCHES, _LONGEST_CHAIN = 200, 5
_MOST_REVISIONS, _MOST_BYTES = 1_000, 32 * 1024 * 1024
_MOST_NAMED_FILES = 100  # on one command line
_RECORD = re.compile(
    r":\d+ \d+ (?P<old>\w+) (?P<new>\w+) "
    r"(?:R\d*\0(?P<source>[^\0]*)|(?P<status>\w))\0(?P<path>[^\0]*)\0|(?P<commit>[0-9a-f]+)\0"
)
_BLOB = re.compile(r"(\w+) blob (\d+)")
_EMPTY_BLOBS = ("e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "473a0f4c3be8a93681a267e3b1e9a7dcda11")
_RENAMES = ("--find-renames", "-l2000", "--diff-filter=R")


class _Step(NamedTuple):
    """A commit, the staged changes, or all that lies between a base and a shallow tip."""

    name: str
    before: str  # the revision that it starts from
    command: tuple[str, ...] = ()  # which lists its changes, unless it is a commit


_STAGED = _Step(UNCOMMITTED, "HEAD", ("diff-index", "--cached", "HEAD"))


def _step_of(commit: str) -> _Step:
    return _Step(commit, f"{commit}^")


class _Change(NamedTuple):
    step: _Step
    status: str
    path: str
    old: str  # the ids of the blobs
    new: str


class Log:
    """The changes that led to `tip`, or with none to the index. It fetches nothing."""

    def __init__(self, root: str, tip: str | None, base: str) -> None:
        self._root, self._tip, self._base = root, tip or "HEAD", base
        self._has_index = tip is None
        self._git = partial(git, root, top=True, variables=OFFLINE | {"GIT_LITERAL_PATHSPECS": "1"})
        self._renames: dict[_Step, dict[str, str]] = {}
        self._known_edits: dict[frozenset[str], list[_Change]] = {}

    def answer(self, inquiry: Inquiry) -> History | None:
        """Return None where there is no repository, no commit or no git."""
        with suppress(WhyloadError):
            return History(
                present=self._present(inquiry.endings),
                gone=self._gone(inquiry.endings),
                revisions=self._revisions(inquiry.revised),
                texts=self._snapshots(inquiry.snapshots),
                is_sparse=self._settings.get("core.sparsecheckout") == "true",
            )
        return None

    # What git lists

    def _run(self, *arguments: str, lines: Iterable[str] = ()) -> str:
        stdin = os.fsencode("".join(f"{line}\n" for line in lines))
        return os.fsdecode(self._git(*arguments, stdin=stdin))

    @cached_property
    def _settings(self) -> dict[str, str]:
        entries = (entry.partition("\n") for entry in self._run("config", "-lz").split("\0"))
        return {key: value for key, _, value in entries}

    @cached_property
    def _filters(self) -> list[str]:
        """A partial clone has one for each remote that holds back objects."""
        return [
            value for key, value in self._settings.items() if key.endswith("partialclonefilter")
        ]

    @cached_property
    def _listing(self) -> str:
        if self._has_index:
            return self._run("ls-files", "-z")
        return self._run("ls-tree", "-rz", "--name-only", "--end-of-options", self._tip)

    @cached_property
    def _files(self) -> set[str]:
        return set(self._listing.split("\0")[:-1])

    @cached_property
    def _folders(self) -> set[str]:
        return _folders_of(self._files)

    @cached_property
    def _steps(self) -> list[_Step]:
        """The newest come first."""
        steps = [_STAGED] if self._has_index else []
        if not any("tree:" in one for one in self._filters):
            limit = f"--max-count={MOST_COMMITS}"
            commits = self._run("rev-list", "--no-merges", limit, "--end-of-options", self._tip)
            steps += map(_step_of, commits.split())
        if self._base and self._lacks_commits():
            fork = fork_point(self._root, self._base, self._tip)
            between = ("diff-tree", "--end-of-options", fork, self._tip)
            steps.append(_Step(f"since {self._base}", fork, between))
        return steps

    def _changes(
        self, steps: Iterable[_Step], *options: str, files: Iterable[str] = ()
    ) -> Iterator[_Change]:
        """List what the steps changed, in their order. One call of git serves all commits."""
        options = ("-r", "--raw", "-z", "--no-abbrev", *options)
        only = ("--", *files)
        for command, alike in groupby(steps, attrgetter("command")):
            if command:
                yield from _parsed(
                    self._run(command[0], *options, *command[1:], *only), next(alike)
                )
            else:
                commits = (step.name for step in alike)
                yield from _parsed(
                    self._run("diff-tree", "--stdin", *options, *only, lines=commits)
                )

    def _lacks_commits(self) -> bool:
        is_shallow = self._run("rev-parse", "--is-shallow-repository").strip() == "true"
        return is_shallow or any("tree:" in one for one in self._filters)

    def _blobs(self, names: Collection[str]) -> dict[str, str]:
        """Read the texts that git has, by their blobs' ids or as `REVISION:path`, up to a limit."""
        asked = {name: name for name in names if "\n" not in name}
        if not (asked := self._at_hand(asked) if self._filters and asked else asked):
            return {}
        listed = self._run("cat-file", "--batch-check", lines=asked.values()).split("\n")
        records = zip(asked, map(_BLOB.fullmatch, listed), strict=False)
        blobs = [(name, record[1], int(record[2])) for name, record in records if record]
        del blobs[bisect(list(accumulate(size for _, _, size in blobs)), _MOST_BYTES) :]
        stdin = "".join(f"{blob}\n" for _, blob, _ in blobs).encode()
        output, end, found = self._git("cat-file", "--batch", stdin=stdin), -1, {}
        for name, _, size in blobs:
            end = output.index(b"\n", end + 1) + 1 + size
            found[name] = output[end - size : end].decode(errors="replace")
        return found

    def _at_hand(self, names: Collection[str]) -> dict[str, str]:
        """Find the blobs that a partial clone has, since `cat-file` would fetch the others."""
        listed = self._run("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
        held, ids = set(listed.split()), {name: name for name in names}
        for revision in {name.partition(":")[0] for name in names if ":" in name}:
            files = [name.partition(":")[2] for name in names if name.startswith(f"{revision}:")]
            with suppress(WhyloadError):
                records = self._run("ls-tree", "-z", "--end-of-options", revision, *files)
                pairs = re.findall(r"(\w+)\t([^\0]*)", records)
                ids |= {f"{revision}:{file}": blob for blob, file in pairs}
        return {name: blob for name, blob in ids.items() if blob in held}

    # Paths

    def _present(self, endings: Collection[str]) -> list[str]:
        if not any(name in self._listing for name in set(map(paths.name, endings))):
            return []
        ends_so = _matcher(endings)
        found = filter(ends_so, (*self._files, *self._folders))
        return sorted(map(self._absolute, found))

    @cached_property
    def _deletions(self) -> dict[str, _Change]:
        """Each path's last deletion, the newest first."""
        found: dict[str, _Change] = {}
        for change in self._changes(self._steps, "--no-renames", "--diff-filter=D"):
            found.setdefault(change.path, change)
        return found

    @cached_property
    def _deleted_folders(self) -> set[str]:
        return _folders_of(self._deletions) - self._folders

    def _gone(self, endings: Collection[str]) -> dict[str, Departure]:
        if not endings or not self._deletions:
            return {}
        ends_so, deletions = _matcher(endings), self._deletions
        folders = set(filter(ends_so, self._deleted_folders))
        last: dict[str, list[_Change]] = {}  # what went in the last step that took from each path
        for path, change in deletions.items():
            above = folders.intersection(_above(path)) if folders else ()
            for taken in (*above, *([path] if ends_so(path) else [])):
                if last.setdefault(taken, [change])[0].step == change.step:
                    last[taken].append(change)
        ends = self._followed([change for changes in last.values() for change in changes[1:]])
        found = {}
        for path, (first, *changes) in last.items():
            moved = _common_move(path, {one.path: ends.get(one.path) for one in changes})
            departure = Departure(
                first.step.name, first.step.before, moved and self._absolute(moved)
            )
            found[self._absolute(path)] = departure
        return found

    def _followed(self, deletions: list[_Change]) -> dict[str, str]:
        """Say where each file is now, after however many renames."""
        ends, moving = dict[str, str](), {change.path: change for change in deletions}
        for _ in range(_LONGEST_CHAIN):
            self._find_renames(list(dict.fromkeys(change.step for change in moving.values())))
            moves = {old: self._renames[c.step].get(c.path) for old, c in moving.items()}
            ends |= {old: new for old, new in moves.items() if new and new in self._files}
            further = ((old, self._deletions.get(new or "")) for old, new in moves.items())
            moving = {old: change for old, change in further if change and old not in ends}
        return ends

    def _find_renames(self, steps: list[_Step]) -> None:
        steps = [step for step in steps if step not in self._renames]
        changes: dict[_Step, list[_Change]] = {step: [] for step in steps}
        for change in self._changes(steps, "--no-renames", "--diff-filter=AD"):
            changes[change.step].append(change)
        self._renames |= {step: _plain_renames(changes[step]) for step in steps}
        # To compare contents, git needs blobs, which a partial or a damaged clone lacks.
        searched = [] if self._filters else steps[:_MOST_RENAME_SEARCHES]
        found: list[_Change] = []
        with suppress(WhyloadError):
            found += self._changes(searched, *_RENAMES)
        for rename in (one for one in found if not one.old.startswith(_EMPTY_BLOBS)):
            self._renames[rename.step].setdefault(rename.path, rename.new)

    # Texts

    def _revisions(self, files: Collection[str]) -> dict[str, list[Revision]]:
        wanted = {paths.relative(file, self._root): file for file in files}
        edits = self._edits(frozenset(wanted))[:_MOST_REVISIONS] if wanted else []
        latest = {path: f"HEAD:{path}" for path in wanted if self._has_index}
        texts = self._blobs([*latest.values(), *(blob for e in edits for blob in (e.new, e.old))])
        found: defaultdict[str, list[Revision]] = defaultdict(list)
        for path in (path for path, name in latest.items() if name in texts):
            found[wanted[path]].append(Revision(UNCOMMITTED, "HEAD", texts[latest[path]], None))
        for step, _, path, old, new in (edit for edit in edits if edit.old in texts):
            revision = Revision(step.name, step.before, texts[old], texts.get(new, ""))
            found[wanted[path]].append(revision)
        return dict(found)

    def _edits(self, files: frozenset[str]) -> list[_Change]:
        if files not in self._known_edits:
            named = sorted(files) if len(files) <= _MOST_NAMED_FILES else ()
            changes = self._changes(self._steps, "--no-renames", "--diff-filter=a", files=named)
            self._known_edits[files] = [one for one in changes if one.path in files]
        return self._known_edits[files]

    def _snapshots(self, asked: Collection[tuple[str, str]]) -> dict[tuple[str, str], str]:
        names = {one: f"{one[0]}:{paths.relative(one[1], self._root)}" for one in asked}
        texts = self._blobs(names.values())
        return {one: texts[name] for one, name in names.items() if name in texts}

    def _absolute(self, path: str) -> str:
        return paths.child(self._root, path)


def _parsed(raw: str, step: _Step = _STAGED) -> Iterator[_Change]:
    """A rename has the new path in place of the new blob."""
    for record in _RECORD.finditer(raw):
        old, new, source, status, path, commit = record.groups()
        if commit:
            step = _step_of(commit)
        elif status:
            yield _Change(step, status, path, old, new)
        else:
            yield _Change(step, "R", source, old, path)


def _plain_renames(changes: list[_Change]) -> dict[str, str]:
    """Pair a deleted file with an added one where nothing else shares its content or its name."""
    keys: list[Callable[[_Change], object]] = [
        lambda one: (_content(one), paths.name(one.path)),
        lambda one: one.path if _content(one).startswith(_EMPTY_BLOBS) else _content(one),
        lambda one: os.path.splitext(one.path)[0],  # as from .js to .ts
    ]
    found: dict[str, str] = {}
    for key in keys:
        alike: defaultdict[object, list[_Change]] = defaultdict(list)
        taken = {*found, *found.values()}
        for change in (one for one in changes if one.status in "AD" and one.path not in taken):
            alike[key(change)].append(change)
        for group in alike.values():
            if len(group) == 2 and len(pair := {one.status: one.path for one in group}) == 2:
                found[pair["D"]] = pair["A"]
    return found


def _content(change: _Change) -> str:
    return change.old if change.status == "D" else change.new


def _common_move(path: str, ends: dict[str, str | None]) -> str | None:
    """Say where a file went, or a folder if most of its last files went there together."""
    tails = ((end, old[len(path) :]) for old, end in ends.items() if end)
    homes = Counter(end.removesuffix(tail) for end, tail in tails if end.endswith(tail))
    return next((home for home, count in homes.most_common(1) if count * 2 > len(ends)), None)


def _matcher(endings: Collection[str]) -> Callable[[str], bool]:
    by_name: defaultdict[str, tuple[str, ...]] = defaultdict(tuple)
    for ending in endings:
        by_name[paths.name(ending)] += (f"/{ending}",)
    return lambda path: f"/{path}".endswith(by_name.get(path.rpartition("/")[2], ()))


def _above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _folders_of(files: Iterable[str]) -> set[str]:
    parents = {file.rpartition("/")[0] for file in files}
    return {folder for parent in parents for folder in _above(f"{parent}/")}
