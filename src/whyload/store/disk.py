"""The disk, with a record of each answer that it gave, so that a later run sees what changed."""

import time
from ast import literal_eval
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any, TypeVar

from msgspec import convert, to_builtins

from whyload import paths
from whyload.errors import WhyloadError
from whyload.snapshot import Watched, state_of
from whyload.store.ignoring import FEWEST_FOLDERS, IgnoredPaths
from whyload.tree import DiskTree, Entry
from whyload.tree.base import FILE
from whyload.tree.past import History, Inquiry, files_behind_history

T = TypeVar("T")

# A question is the name of a method of the tree, followed by its arguments.
Question = tuple[str, ...]
# An observation is the state of the path in question, and a fingerprint of the answer. While the
# state is the same, the question need not be asked again.
Observation = tuple[object, object]

ENTRY, LISTING, TARGET = "raw_entry", "raw_listing", "raw_target"
BYTES, SIZE, IGNORED, HISTORY = "raw_bytes", "raw_size", "ignored", "history"
ARE_IGNORED = "ask_git_ignores"
_FEW_QUESTIONS = 50  # to ask this many again is quicker than to save a large project's answers
_IGNORE_FILE = ".gitignore"
_ABOUT_ONE_PATH = {ENTRY, LISTING, TARGET, BYTES, SIZE}
_NO_STATE = "ask again"  # git's settings can name ignore files anywhere, so no path tells
_UNSETTLED = "changed just now"
_INCONSISTENT = "changed between two reads"

_SECOND = 10**9
_FINE_TICK, _COARSE_TICK = _SECOND // 50, 2 * _SECOND
_KIND_MARK = "\0"  # in a listing's fingerprint, it follows each name that is not a regular file's
_PLAIN_DISK = DiskTree()


class Changes:
    """The questions that the disk now answers differently."""

    def __init__(self) -> None:
        self.questions: set[Question] = set()
        self.entries: set[str] = set()  # the paths that came, went or changed kind, in lower case
        self.files: dict[str, list[str]] = {}  # for a folder where only regular files differ

    def add(self, question: Question, before: object, after: object) -> None:
        self.questions.add(question)
        if question[0] == ENTRY:
            self.entries.add(question[1].lower())
        elif question[0] == LISTING:
            self._add_listing(question[1], str(before).split("/"), str(after).split("/"))

    def new_files_alone(self, tree: DiskTree) -> list[str] | None:
        """List the files that came, or give None if anything went or a folder or dot file came."""
        listed = {question[1] for question in self.questions if question[0] == LISTING}
        new = [file for files in self.files.values() for file in files]
        is_plain = all(tree.entry(file) and paths.name(file)[0] != "." for file in new)
        is_alone = listed == self.files.keys() and self.entries <= set(map(str.lower, new))
        return new if is_plain and is_alone else None

    def _add_listing(self, folder: str, before: list[str], after: list[str]) -> None:
        differing = set(before).symmetric_difference(after)
        if [n for n in before if n not in differing] != [n for n in after if n not in differing]:
            differing.update(after)  # the order changed, and some harnesses follow it
        names = [name.partition(_KIND_MARK)[0] for name in differing if name]
        self.entries.update(paths.child(folder, name).lower() for name in names)
        if not any(_KIND_MARK in name for name in differing):
            self.files[folder] = [paths.child(folder, name) for name in names]


class ObservedDisk(DiskTree):
    """Like any tree, it serves one run. The next run's disk takes over its `observations`."""

    def __init__(
        self, observations: dict[Question, Observation], kept: Mapping[str, IgnoredPaths] = {}
    ) -> None:
        """`kept` is what `ignored_to_keep` gave in the run that made the observations."""
        super().__init__()
        self.observations, self._kept = observations, kept
        self._reused: dict[str, set[str]] = {}
        self._started = time.time_ns()
        self.was_slow_to_catch_up = False  # so that its observations are worth saving

    def catch_up(self) -> Changes:
        """Bring the observations up to date. Call it before anything else."""
        changes = Changes()
        moved = {q: seen for q, seen in self.observations.items() if _state(q) != seen[0]}
        asked = {q: seen for q, seen in self.observations.items() if seen[0] == _NO_STATE}
        self._compare(moved, changes)
        self._reuse_ignored(changes)
        # With the same rules and the same list, git would say the same of each file.
        settled = {q for q in asked if q[0] == ARE_IGNORED and q[1] in self._reused}
        self._compare({q: seen for q, seen in asked.items() if q not in settled}, changes)
        asked_git = self._kept.keys() != self._reused.keys() or any(q[0] == HISTORY for q in moved)
        self.was_slow_to_catch_up = asked_git or len(moved) > _FEW_QUESTIONS
        return changes

    def _compare(self, earlier: dict[Question, Observation], changes: Changes) -> None:
        for question in earlier:  # all at once, since one answer may draw on another
            del self.observations[question]
        for question, (_, before) in earlier.items():
            if (after := self._ask_again(question)) != before:
                changes.add(question, before, after)

    def _reuse_ignored(self, changes: Changes) -> None:
        if (new := changes.new_files_alone(self)) is None:
            return
        for root, known in self._kept.items():
            if known.holds(root, [file for file in new if paths.is_within(file, root)]):
                self._reused[root] = set(known.paths)

    def ignored_if_repository(self, root: str) -> set[str] | None:
        return self._reused[root] if root in self._reused else super().ignored_if_repository(root)

    def ignored_to_keep(self) -> dict[str, IgnoredPaths]:
        """Give git's lists of ignored paths, unless the disk changed while they were made."""
        if self._reused and self._reused.keys() == self._kept.keys():
            return dict(self._kept)
        listings = {q[1]: seen for q, seen in self.observations.items() if q[0] == LISTING}
        if len(listings) < FEWEST_FOLDERS or not self._predate_run(s for s, _ in listings.values()):
            return {}
        having = (folder for folder, (_, names) in listings.items() if _IGNORE_FILE in str(names))
        files, kept = [paths.child(folder, _IGNORE_FILE) for folder in having], {}
        for root in (question[1] for question in self.observations if question[0] == IGNORED):
            if (ignored := self.ignored_if_repository(root)) is not None:
                kept[root] = IgnoredPaths.of(root, ignored, files)
        states = (state for known in kept.values() for _, _, state in known.files)
        return kept if self._predate_run(states) else {}

    def _predate_run(self, states: Iterable[object]) -> bool:
        started = self._started
        return all(s is None or (isinstance(s, tuple) and is_settled(s, started)) for s in states)

    def has_moved(self) -> bool:
        """Say whether any path's state has changed. It is quick, as it does not ask git."""
        return any(_state(question) != seen[0] for question, seen in self.observations.items())

    def watched(self) -> Watched | None:
        """List the states for `snapshot.is_unchanged`, or give None if the disk is changing."""
        read = {q[1] for q in self.observations if q[0] in _ABOUT_ONE_PATH and q[0] != ENTRY}
        # A listed folder's time covers the coming and going of its entries.
        sought = {
            q[1] for q in self.observations if q[0] == ENTRY and paths.parent(q[1]) not in read
        }
        watched = [(path, path in read, state_of(path, path in read)) for path in read | sought]
        return None if self.has_moved() else watched

    def look_up(self, path: str) -> Entry | None:
        """Do as `raw_entry` does, but from the folder's listing if that has been observed."""
        folder, name = paths.parent(path), paths.name(path)
        if folder not in self._listings and (LISTING, folder) in self.observations:
            self.raw_listing(folder)
        return self._entry_in(folder, name)

    def raw_listing(self, folder: str) -> Mapping[str, Entry]:
        if folder not in self._listings:
            if seen := self.observations.get((LISTING, folder)):
                self._listings[folder] = _listing_of(str(seen[1]))
            else:
                listing = self._observe((LISTING, folder), super().raw_listing, _joined)
                self._listings[folder] = listing
        return self._listings[folder]

    def raw_entry(self, path: str) -> Entry | None:
        entry = super().raw_entry(path)
        self._note((ENTRY, path), str(entry), str(entry))
        return entry

    def raw_target(self, link: str) -> str:
        return self._observe((TARGET, link), super().raw_target, str)

    def raw_bytes(self, file: str) -> bytes:
        return self._observe((BYTES, file), super().raw_bytes, _digest)

    def raw_size(self, file: str) -> int:
        return self._observe((SIZE, file), super().raw_size, int)

    def ask(self, question: Question) -> Any:
        """Answer any of the tree's other questions, such as those that go to git."""
        method, first, *rest = question
        others: Sequence[object] = rest
        if method == ARE_IGNORED:  # it takes one list of files
            others = [rest]
        elif method == HISTORY:
            return self._ask_history(question)
        return self._observe(
            question, lambda _: getattr(self, method)(first, *others), _digest_of_any
        )

    def _ask_history(self, question: Question) -> History | None:
        """Reuse an answer that was kept whole, since git takes long to list what was deleted."""
        _, root, fields = question
        _, fingerprint = self.observations.get(question, (None, None))
        if isinstance(fingerprint, dict):
            return convert(fingerprint, History)
        inquiry = Inquiry(*literal_eval(fields))
        return self._observe(
            question, lambda _: self.history(root, inquiry), _fingerprint_of_history
        )

    def _observe(
        self, question: Question, read: Callable[[str], T], fingerprint_of: Callable[[T], object]
    ) -> T:
        # The state comes first, so that a change during the read shows next time.
        state = None if question in self.observations else _settled_state(question)
        try:
            answer = read(question[1])
        except (OSError, WhyloadError) as error:
            self._note(question, state, f"error: {error}")
            raise
        self._note(question, state, fingerprint_of(answer))
        return answer

    def _note(self, question: Question, state: object, fingerprint: object) -> None:
        earlier = self.observations.get(question)
        if earlier is None or earlier[1] != fingerprint:
            seen = (_UNSETTLED, _INCONSISTENT) if earlier else (state, fingerprint)
            self.observations[question] = seen

    def _ask_again(self, question: Question) -> object:
        if question[0] == BYTES and super().raw_entry(question[1]) is not FILE:
            return None  # it may be a pipe now, whose read would not return
        with suppress(OSError, WhyloadError):  # an error is an answer too
            if question[0] in _ABOUT_ONE_PATH:
                getattr(self, question[0])(question[1])
            else:
                self.ask(question)
        return self.observations[question][1]


def _state(question: Question) -> object:
    if question[0] == HISTORY:
        states = [state_of(file, is_read=True) for file in files_behind_history(question[1])]
        return max((state[0] for state in states if state), default=0), *states
    if question[0] not in _ABOUT_ONE_PATH:
        return _NO_STATE
    if question[0] == ENTRY:
        return str(_PLAIN_DISK.raw_entry(question[1]))
    return state_of(question[1], is_read=True)


def _settled_state(question: Question) -> object:
    state = _state(question)
    if isinstance(state, tuple) and not is_settled(state, time.time_ns()):
        return _UNSETTLED
    return state


def is_settled(state: tuple[int, ...], now: int) -> bool:
    """A second edit within one tick of the file system's clock would leave the state as it is."""
    changed = state[0]
    return changed < now - (_FINE_TICK if changed % _SECOND else _COARSE_TICK)


def _joined(listing: Mapping[str, Entry]) -> str:
    names = [n if e is FILE else f"{n}{_KIND_MARK}{e._value_}" for n, e in listing.items()]
    return "/".join(names)


def _listing_of(joined: str) -> dict[str, Entry]:
    parts = (name.partition(_KIND_MARK) for name in joined.split("/") if name)
    return {name: Entry(kind) if kind else FILE for name, _, kind in parts}


def _fingerprint_of_history(answer: History | None) -> object:
    """Keep the answer whole, as a dict, unless it has a file's text, which may be secret."""
    has_texts = answer and (answer.revisions or answer.texts)
    return _digest_of_any(answer) if has_texts else to_builtins(answer)


def _digest(data: bytes) -> bytes:
    return sha256(data).digest()


def _digest_of_any(answer: object) -> bytes:
    return _digest(ascii(sorted(answer) if isinstance(answer, set) else answer).encode())
