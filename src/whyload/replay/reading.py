"""Read a transcript once, from start to end, into a history."""

import re
from collections.abc import Collection

from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.model import Step, StepKind
from whyload.replay.attribution import Attributor
from whyload.replay.finding import reader_of
from whyload.replay.history import History, Thread
from whyload.replay.origin import Origin
from whyload.replay.question import Question
from whyload.replay.window import Window
from whyload.spec import transcripts as t


def read(
    workspace: Workspace,
    transcript: t.Transcript,
    question: Question | None = None,
    *,
    keeps_text: bool = False,
) -> History:
    reading, tally = _Reading(workspace, transcript, question, keeps_text), t.Tally()
    try:
        for event in reading.reader.read(transcript, tally):
            reading.take(event)
    except OSError as error:
        message = f"cannot read {error.filename or transcript.path}: {error.strerror}"
        raise WhyloadError(message) from error
    except ValueError as error:  # such as an id that cannot be a folder's name
        raise WhyloadError(f"cannot read {transcript.path}: it is damaged") from error
    main, *subagents = (window.thread for window in reading.windows.values())
    _place_subagents(main, subagents)
    return History(
        transcript=transcript,
        is_local=reading.origin.is_local,
        cwd=reading.origin.cwd,
        model=reading.model,
        main=main,
        subagents=subagents,
        passed_over=tally,
        unrecorded=reading.reader.unrecorded,
        has_prompt=reading.reader.has_prompt,
        uncounted=reading.uncounted,
        built_in=reading.built_in,
    )


class _Reading:
    def __init__(
        self,
        workspace: Workspace,
        transcript: t.Transcript,
        question: Question | None,
        keeps_text: bool,
    ) -> None:
        self.reader = reader_of(transcript.harness)
        self.origin = Origin(workspace, transcript)
        self.model: str | None = None
        self.built_in: set[str] = set()
        self._attributor = Attributor(workspace, transcript, self.origin)
        self.uncounted = self._attributor.uncounted(self.reader)
        self._question, self._keeps_text = question, keeps_text
        self._window = self._main = Window(None, question, keeps_text)
        self.windows = {t.MAIN: self._main}
        # A recorded prompt takes this one's place.
        self._main.set_preamble("system", [self._attributor.own_prompt()])
        self._main.set_preamble("unrecorded", self._attributor.unrecorded(self.reader))

    def take(self, event: t.Event) -> None:
        window = self._window
        match event:
            case t.Text():
                self._add(event)
            case t.Call():
                window.uses.note_call(event, event.path and self._shown(event.path))
            case t.Switch():
                self._switch(event)
            case t.Request():
                window.request(event.at)
                self.model = self.model or event.model
            case t.Usage():
                window.note_usage(event.tokens)
            case Step():
                shown = self.origin.shown(event.target) if event.touches_file else event.target
                window.note_step(step := Step(event.kind, shown))
                window.uses.note_step(step)
            case t.Preamble():
                parts = (self._attributor.attribute(text, window.next_turn) for text in event.texts)
                window.set_preamble(event.slot, (found for part in parts for found in part))
            case t.Compaction():
                kept: Collection[str] = event.kept
                window.compact(lambda key: key in kept)
            case t.Dropped():
                gone: Collection[str] = event.keys
                window.drop(lambda key: key in gone)

    def _add(self, text: t.Text) -> None:
        for found in self._attributor.attribute(text, self._window.next_turn):
            self._window.add(found, text.key, text.is_echo)
            self._window.uses.note_text(found, text.is_echo)
        if text.form is t.Form.OWN and text.name:
            self.built_in.add(text.name)

    def _shown(self, written: str) -> str:
        """A shell's word may start from the home folder."""
        from_home = re.sub(r"^\$\{?HOME\}?/", "~/", written)
        return from_home if from_home.startswith("~/") else self.origin.shown(written)

    def _switch(self, to: t.Switch) -> None:
        if to.id not in self.windows:
            self.windows[to.id] = Window(to.name or "unnamed", self._question, self._keeps_text)
        self._window = self.windows[to.id]


def _place_subagents(main: Thread, subagents: list[Thread]) -> None:
    """The n-th thread of a name answers the n-th call of it."""
    calls: dict[str | None, list[int]] = {}
    for turn in main.turns:
        for step in turn.steps:
            if step.kind is StepKind.AGENT:
                calls.setdefault(step.target, []).append(turn.number)
    for thread in subagents:
        if waiting := calls.get(thread.name):
            thread.called_at = waiting.pop(0)
