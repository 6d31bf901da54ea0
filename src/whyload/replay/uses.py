"""Note each sign that a skill, a subagent or a server was used, as a thread's events go by."""

from whyload import paths
from whyload.model import Kind, Step, StepKind
from whyload.regexes import regex
from whyload.replay.attribution import Attributed
from whyload.replay.history import Arrival, Thread, Use
from whyload.spec.transcripts import SKILL_FILE, Call, Form

# What `runtime.inspector` writes. A script that prints a tool's answer as JSON escapes the breaks.
_DELIVERED = regex(
    r"# Skill: ([^\n\\]{1,200})(?:\n|\\n)"
    r"From ([^\n]{1,1000}?)\. Paths in it start at that file's folder\."
)
_HINTS = "These skills may apply. Read one only if it does:"


class Uses:
    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self._awaiting_output: Use | None = None
        self._server_turn: int | None = None  # the last in which a server was called

    @property
    def _turn(self) -> int:
        return len(self._thread.turns)

    def note_call(self, call: Call, path: str | None) -> None:
        use = Use(
            turn=self._turn, kind=call.kind, name=call.name, path=path, is_guess=call.is_guess
        )
        self._thread.uses.append(use)
        self._awaiting_output = use if call.owns_output else None
        if call.kind is Kind.MCP:
            self._server_turn = self._turn

    def note_step(self, step: Step) -> None:
        if step.kind is StepKind.READ and paths.name(step.target) == SKILL_FILE:
            self.note_call(Call(Kind.SKILL, is_guess=True, owns_output=True), step.target)
        elif step.kind in (StepKind.SKILL, StepKind.AGENT):
            kind = Kind.SKILL if step.kind is StepKind.SKILL else Kind.AGENT
            name = step.target.removeprefix("/")
            self._thread.uses.append(Use(turn=self._turn, kind=kind, name=name))

    def note_text(self, found: Attributed, is_echo: bool) -> None:
        arrival = found.arrival
        if arrival.form is Form.SKILL:
            self._awaiting_output = None
            self._note_body(arrival, arrival.name, arrival.path, arrival.tokens, is_echo)
        elif arrival.form is Form.RESULT and (waiting := self._awaiting_output):
            self._awaiting_output = None
            waiting.carrier, waiting.tokens = arrival, arrival.tokens
        elif arrival.form is Form.HOOK:
            self._note_deliveries(found, is_echo)
        elif arrival.form is Form.RESULT and self._server_turn == self._turn:
            self._note_deliveries(found, is_repeat=False)

    def _note_deliveries(self, found: Attributed, is_repeat: bool) -> None:
        """Each body that our hook or server sent has its share of the output's tokens."""
        heads = list(_DELIVERED.finditer(found.text))
        starts = [*(head.start() for head in heads), len(found.text)]
        for head, end in zip(heads, starts[1:], strict=True):
            body = found.text[head.start() : end].partition(_HINTS)[0]
            tokens = round(found.arrival.tokens * len(body) / len(found.text))
            self._note_body(found.arrival, head[1], head[2], tokens, is_repeat)

    def _note_body(
        self, carrier: Arrival, name: str | None, path: str | None, tokens: int, is_repeat: bool
    ) -> None:
        use = Use(
            turn=self._turn,
            kind=Kind.SKILL,
            name=name,
            path=path,
            is_repeat=is_repeat,
            carrier=carrier,
            tokens=tokens,
        )
        self._thread.uses.append(use)
