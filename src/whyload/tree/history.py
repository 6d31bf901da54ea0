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
from whyload.regexes import regex
from whyload.tree.ancestry import fork_point
from whyload.tree.git import OFFLINE, git
from whyload.tree.past import UNCOMMITTED, Departure, History, Inquiry, PathsByName, Revision

MOST_COMMITS = 10_000
_MOST_RENAME_SEARCHES, _LONGEST_CHAIN = 200, 5
_MOST_REVISIONS, _MOST_BYTES = 1_000, 32 * 1024 * 1024
_MOST_NAMED_FILES = 100  # on one command line
_RECORD = regex(
    r":\d+ \d+ (?P<old>\w+) (?P<new>\w+) "
    r"(?:R\d*\0(?P<source>[^\0]*)|(?P<status>\w))\0(?P<path>[^\0]*)\0|(?P<commit>[0-9a-f]+)\0"
)
_BLOB = regex(r"(\w+) blob (\d+)")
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
        self._answers: dict[Inquiry, History | None] = {}  # the proof of a repair asks again
        self._known_edits: dict[frozenset[str], list[_Change]] = {}

    def answer(self, inquiry: Inquiry) -> History | None:
        """Return None where there is no repository, no commit or no git."""
        if inquiry not in self._answers:
            self._answers[inquiry] = self._work_out(inquiry)
        return self._answers[inquiry]

    def _work_out(self, inquiry: Inquiry) -> History | None:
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
        return sorted(map(self._absolute, self._present_names.ending_in_any(endings)))

    @cached_property
    def _present_names(self) -> PathsByName:
        return PathsByName((*self._files, *self._folders))

    @cached_property
    def _deletions(self) -> dict[str, _Change]:
        """Each path's last deletion, the newest first."""
        found: dict[str, _Change] = {}
        for change in self._changes(self._steps, "--no-renames", "--diff-filter=D"):
            found.setdefault(change.path, change)
        return found

    @cached_property
    def _deleted_names(self) -> PathsByName:
        """The deleted files and the folders that held them, some of which are still there."""
        return PathsByName(self._deletions.keys() | _folders_of(self._deletions))

    @cached_property
    def _deleted_in_order(self) -> list[str]:
        return sorted(self._deletions)

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {path: rank for rank, path in enumerate(self._deletions)}

    def _last_taken_from(self, path: str) -> list[_Change]:
        """List what went in the last step that took from a file or folder."""
        deleted = self._deleted_in_order
        inside = deleted[bisect(deleted, f"{path}/") : bisect(deleted, f"{path}0")]  # 0 follows /
        inside = [] if inside and path in self._folders else inside
        taken = sorted([*inside, *self._deletions.keys() & {path}], key=self._ranks.__getitem__)
        changes = [self._deletions[one] for one in taken]
        return [change for change in changes if change.step == changes[0].step]

    def _gone(self, endings: Collection[str]) -> dict[str, Departure]:
        found = self._deleted_names.ending_in_any(endings) if endings else ()
        last = {path: taken for path in found if (taken := self._last_taken_from(path))}
        newest_first = sorted(last, key=lambda path: (self._ranks[last[path][0].path], path))
        ends = self._followed([change for path in newest_first for change in last[path]])
        return {self._absolute(p): self._departure(p, last[p], ends) for p in newest_first}

    def _departure(self, path: str, changes: list[_Change], ends: dict[str, str]) -> Departure:
        moved = _common_move(path, {one.path: ends.get(one.path) for one in changes})
        step = changes[0].step
        return Departure(step.name, step.before, moved and self._absolute(moved))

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


def _above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _folders_of(files: Iterable[str]) -> set[str]:
    parents = {file.rpartition("/")[0] for file in files}
    return {folder for parent in parents for folder in _above(f"{parent}/")}
