"""A run, as read from its transcript: what arrived when, and what each request held."""

from enum import StrEnum
from hashlib import blake2b

from msgspec import Struct

from whyload.model import Kind, Notice, Step
from whyload.spec.transcripts import Form, Tally, Transcript
from whyload.wording import plural

LIVE_DATABASE = "live database"  # in a tally; nothing was passed over, but more may come


class Source(StrEnum):
    """Where a request's text comes from, in stacking order."""

    HARNESS = "harness"
    PERSONAL = "personal"
    ROOT = "root"
    SCOPED = "scoped"  # package files and rules that a touch brought
    LISTINGS = "listings"
    SKILLS = "skills"
    HOOKS = "hooks"
    READ = "read"  # files and other tool output
    CONVERSATION = "conversation"

    @property
    def is_guidance(self) -> bool:
        return self not in (Source.HARNESS, Source.READ, Source.CONVERSATION)


class Evidence(StrEnum):
    RECORDED = "recorded"
    NAMED = "named"  # its arrival is recorded; the text is the file's as it is now
    PREDICTED = "predicted"  # not recorded; the load model supplies it


class Arrival(Struct, kw_only=True, gc=False):
    """Text in the requests from `turn` on. `path` is as whyload prints it."""

    turn: int
    source: Source
    form: Form
    tokens: int
    path: str | None = None
    name: str | None = None
    kind: Kind | None = None
    evidence: Evidence = Evidence.RECORDED
    is_personal: bool = False
    changed_since: bool = False  # of NAMED text: the file is newer than the run
    digest: str = ""
    text: str | None = None  # only if the user asked for it
    last_turn: int | None = None  # None while it is still there

    @property
    def label(self) -> str:
        if self.form is Form.HOOK:
            return f"{self.name} hook" if self.name else "a hook"
        unknown = "unnamed personal text" if self.is_personal else "text that matches no file here"
        unnamed = unknown if self.form is Form.FILE else self.source
        return self.path or self.name or str(unnamed)

    @property
    def short_label(self) -> str:
        """A skill or an agent goes by its name, which is the same wherever its file is."""
        return (self.form in (Form.LISTING, Form.SKILL) and self.name) or self.label


class Use(Struct, kw_only=True, gc=False):
    """A sign that something was used, at or after request `turn`. One use may leave several."""

    turn: int
    kind: Kind
    name: str | None = None
    path: str | None = None  # as printed
    is_guess: bool = False  # it counts only if something of that name is on offer
    is_repeat: bool = False  # a body that is sent again after a compaction, and so only costs
    carrier: Arrival | None = None  # the text that holds a skill's body
    tokens: int = 0  # of that body


class Turn(Struct, gc=False):
    """One request to the model."""

    number: int
    sizes: tuple[int, ...]  # in the order of Source
    follows_compaction: bool = False
    usage: int | None = None
    steps: tuple[Step, ...] = ()  # what the model did in reply, with paths as printed
    at: float | None = None  # by the record's own time

    @property
    def by_source(self) -> dict[Source, int]:
        return dict(zip(Source, self.sizes, strict=True))

    @property
    def tokens(self) -> int:
        return sum(self.sizes)

    @property
    def guidance(self) -> int:
        return sum(size for source, size in self.by_source.items() if source.is_guidance)

    @property
    def share(self) -> float:
        return self.guidance / (self.tokens or 1)


class Standing(Struct, frozen=True, gc=False):
    """Where a sentence stood in one request."""

    nearest: Arrival | None  # the last copy in the request
    since: int | None  # the turn since which some copy has been there without a break
    tokens_back: int | None
    lost: Arrival | None  # a copy that had been dropped by then
    examples: int  # matches of the counter-example's pattern in the files read so far
    example_files: int
    examples_in_request: int
    examples_elsewhere: int  # in other tool output, such as a shell's


class Thread(Struct):
    name: str | None  # a subagent's
    turns: list[Turn] = []
    arrivals: list[Arrival] = []  # of guidance; other text is only added up
    edits: list[tuple[int, str, Standing]] = []  # turn and path, if a sentence was asked about
    sightings: list[Arrival] = []  # of that sentence
    called_at: int | None = None  # the main thread's turn
    uses: list[Use] = []

    def requests_holding(self, arrival: Arrival, first: int = 1) -> int:
        """Count the requests that held the arrival, from the turn `first` on."""
        last = len(self.turns) if arrival.last_turn is None else arrival.last_turn
        return max(0, last - max(arrival.turn, first) + 1)


class History(Struct, kw_only=True):
    transcript: Transcript
    is_local: bool
    cwd: str  # the launch folder's place in this copy of the project
    model: str | None
    main: Thread
    subagents: list[Thread]
    passed_over: Tally
    unrecorded: str
    has_prompt: bool  # whether the system prompt is recorded
    uncounted: list[Notice] = []
    built_in: set[str] = set()  # the names of the harness's own skills and subagents, if listed

    @property
    def threads(self) -> list[Thread]:
        return [self.main, *self.subagents]


def skipped_in(tally: Tally) -> list[str]:
    """Say in words what the reader of a transcript passed over."""
    return [plural(count, what) for what, count in tally.items() if what != LIVE_DATABASE]


def digest_of(text: str) -> str:
    """Hash the text without its wrapping, which differs between harnesses and platforms."""
    words = text.replace("\ufeff", "").split()
    return blake2b(" ".join(words).encode(errors="replace"), digest_size=8).hexdigest()
