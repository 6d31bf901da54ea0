"""One thread's context window, kept as sums, so that memory does not grow with the text."""

from collections import deque
from collections.abc import Callable, Iterable

from msgspec import Struct

from whyload.model import Step, StepKind
from whyload.replay.attribution import Attributed
from whyload.replay.history import Arrival, Source, Standing, Thread, Turn
from whyload.replay.question import Question
from whyload.replay.uses import Uses
from whyload.spec.transcripts import Form

# A compaction keeps, and a rewind drops, only recent records.
_RECENT = 10_000


class _Entry(Struct, gc=False):
    arrival: Arrival
    key: str | None
    end: int  # the history's tokens up to and including this; 0 in the preamble
    examples: int = 0


class Window:
    def __init__(self, name: str | None, question: Question | None, keeps_text: bool) -> None:
        self.thread = Thread(name)
        self.uses = Uses(self.thread)
        self._question, self._keeps_text = question, keeps_text
        self._sizes = dict.fromkeys(Source, 0)
        self._history_tokens = 0
        self._preamble: dict[str, list[Arrival]] = {}
        self._watched: list[_Entry] = []  # guidance, and text that bears on the question
        self._recent: deque[_Entry] = deque(maxlen=_RECENT)  # the rest
        self._is_compacted = False
        self._copies: list[_Entry] = []  # of the sentence
        self._lost: Arrival | None = None
        self._since: int | None = None
        self._examples: dict[str, int] = {}
        self._examples_in_request = self._examples_elsewhere = 0
        self._standing: Standing | None = None

    @property
    def next_turn(self) -> int:
        return len(self.thread.turns) + 1

    def add(self, found: Attributed, key: str | None, is_echo: bool = False) -> None:
        arrival = found.arrival
        self._history_tokens += arrival.tokens
        entry = _Entry(arrival, key, self._history_tokens)
        holds_sentence = self._admit(entry, found.text)
        if self._question and arrival.form is Form.RESULT and not is_echo:
            self._count_examples(entry, self._question.examples_in(found.text, arrival.path))
        is_watched = holds_sentence or entry.examples or arrival.source.is_guidance
        (self._watched if is_watched else self._recent).append(entry)

    def set_preamble(self, slot: str, parts: Iterable[Attributed]) -> None:
        """A part that is sent again unchanged has not arrived again."""
        before, now = self._preamble.get(slot, []), []
        for arrival, text in parts:
            same = (a for a in before if a.digest and a.digest == arrival.digest)
            if kept := next((a for a in same if a.path == arrival.path), None):
                before = [a for a in before if a is not kept]
            else:
                self._admit(_Entry(arrival, None, 0), text)
            now.append(kept or arrival)
        for arrival in before:
            self._sizes[arrival.source] -= arrival.tokens
            arrival.last_turn = self.next_turn - 1
        self._preamble[slot] = now
        self._forget_copies()

    def _admit(self, entry: _Entry, text: str) -> bool:
        arrival = entry.arrival
        self._sizes[arrival.source] += arrival.tokens
        if arrival.source.is_guidance:
            arrival.text = text if self._keeps_text else None
            self.thread.arrivals.append(arrival)
        if not (self._question and self._question.is_in(text, arrival.form)):
            return False
        self._copies.insert(len(self._copies) if entry.end else 0, entry)
        self.thread.sightings.append(arrival)
        return True

    def _count_examples(self, entry: _Entry, count: int) -> None:
        if count and (path := entry.arrival.path):
            # A file that is read twice holds no more examples than before.
            self._examples[path] = max(count, self._examples.get(path, 0))
            entry.examples = count
            self._examples_in_request += count
        else:
            self._examples_elsewhere += count

    def compact(self, kept: Callable[[str | None], bool]) -> None:
        self._is_compacted = True
        self.drop(lambda key: not kept(key))
        # Sums may still hold records too old to be listed, and those are gone too.
        entries = sorted([*self._watched, *self._recent], key=lambda entry: entry.end)
        self._sizes, self._history_tokens = dict.fromkeys(Source, 0), 0
        for arrival in (a for slot in self._preamble.values() for a in slot):
            self._sizes[arrival.source] += arrival.tokens
        for entry in entries:
            self._sizes[entry.arrival.source] += entry.arrival.tokens
            entry.end = self._history_tokens = self._history_tokens + entry.arrival.tokens

    def drop(self, is_gone: Callable[[str | None], bool]) -> None:
        freed = 0
        for entry in sorted([*self._watched, *self._recent], key=lambda entry: entry.end):
            if is_gone(entry.key):
                freed += entry.arrival.tokens
                self._sizes[entry.arrival.source] -= entry.arrival.tokens
                self._examples_in_request -= entry.examples
                entry.arrival.last_turn = self.next_turn - 1
            entry.end -= freed
        self._history_tokens -= freed
        self._watched = [entry for entry in self._watched if entry.arrival.last_turn is None]
        self._recent = deque((e for e in self._recent if e.arrival.last_turn is None), _RECENT)
        self._forget_copies()

    def _forget_copies(self) -> None:
        gone = [entry.arrival for entry in self._copies if entry.arrival.last_turn is not None]
        self._lost = gone[-1] if gone else self._lost
        self._copies = [entry for entry in self._copies if entry.arrival.last_turn is None]

    def request(self, at: float | None) -> None:
        number, turns = self.next_turn, self.thread.turns
        at = at or (turns[-1].at if turns else None)
        turns.append(Turn(number, tuple(self._sizes.values()), self._is_compacted, at=at))
        self._is_compacted = False
        if self._question:
            self._since = (self._since or number) if self._copies else None
            self._standing = self._standing_now()

    def _standing_now(self) -> Standing:
        nearest = self._copies[-1] if self._copies else None
        return Standing(
            nearest=nearest.arrival if nearest else None,
            since=self._since,
            tokens_back=self._history_tokens - nearest.end if nearest else None,
            lost=self._lost,
            examples=sum(self._examples.values()),
            example_files=len(self._examples),
            examples_in_request=self._examples_in_request,
            examples_elsewhere=self._examples_elsewhere,
        )

    def note_usage(self, tokens: int) -> None:
        """The first figure counts: a later one is a repeat, or the summarizer's."""
        if self.thread.turns and self.thread.turns[-1].usage is None:
            self.thread.turns[-1].usage = tokens

    def note_step(self, step: Step) -> None:
        if not self.thread.turns:
            return
        turn = self.thread.turns[-1]
        turn.steps += (step,)
        if self._standing and step.kind in (StepKind.EDIT, StepKind.WRITE):
            self.thread.edits.append((turn.number, step.target, self._standing))
