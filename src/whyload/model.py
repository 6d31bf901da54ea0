"""The vocabulary that every layer shares: a scenario goes in, a trace comes out."""

import sys
from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import cached_property

from msgspec import Struct

from whyload import paths
from whyload.dialects import Dialect, certain_parts


class Kind(StrEnum):
    INSTRUCTION = "instruction"  # AGENTS.md and its like, and what they import
    RULE = "rule"  # a file in a rules folder, scoped or not
    SKILL = "skill"
    RESOURCE = "resource"  # a file bundled with a skill
    AGENT = "agent"
    PROMPT = "prompt"  # a command or prompt file
    HOOK = "hook"
    MCP = "mcp"
    SETTINGS = "settings"

    @property
    def noun(self) -> str:
        """The word for it in text that a user reads, where an agent is the whole program."""
        return _NOUNS.get(self, self.value)


_NOUNS = {
    Kind.INSTRUCTION: "instruction file",
    Kind.AGENT: "subagent",
    Kind.PROMPT: "command",
    Kind.MCP: "server",
}
TEXT_KINDS = frozenset({Kind.INSTRUCTION, Kind.RULE})
SETTINGS_KINDS = frozenset({Kind.SETTINGS, Kind.HOOK, Kind.MCP})
_FAMILIES = (TEXT_KINDS, SETTINGS_KINDS, frozenset({Kind.SKILL, Kind.PROMPT}))


def kinds_like(kind: Kind) -> frozenset[Kind]:
    """Harnesses do not agree on whether a command is a skill, or a hook a setting."""
    return next((family for family in _FAMILIES if kind in family), frozenset({kind}))


class Tier(StrEnum):
    ALWAYS = "always"
    SCOPED = "scoped"
    ON_DEMAND = "on-demand"
    INVOKED = "invoked"


class Part(StrEnum):
    TEXT = "text"  # the primitive itself: a file's text, a skill's body, a hook's output
    LISTING = "listing"  # the entry that tells the model that the primitive exists


class Status(StrEnum):
    """From the least of a primitive that reaches the model to the most."""

    SILENT = "silent"
    MANUAL = "manual"
    ELIGIBLE = "eligible"
    PARTIAL = "partial"
    LOADED = "loaded"


class Phase(StrEnum):
    RESOLVE = "resolve"
    MATERIALIZE = "materialize"
    BIND = "bind"
    ACTIVATE = "activate"


class Basis(StrEnum):
    OBSERVED = "observed"
    DOCUMENTED = "documented"
    ESTIMATED = "estimated"
    INHERITED = "inherited"  # observed in the harness that this one is a fork of


class Code(StrEnum):
    """What kind of thing went wrong, or is still to happen."""

    NOT_INSTALLED = "not-installed"  # its package is declared, and its file is not there
    NOT_READ = "not-read"  # the harness does not look there, or for that name
    UNEXPLAINED = "unexplained"  # nothing that whyload models brings it, and it knows no cause
    MISPLACED = "misplaced"  # nearly right: the wrong depth, suffix or letter case
    LINK_ONLY = "link-only"  # a loaded file points to it, and pointing loads nothing
    UNREADABLE = "unreadable"  # a dangling link, a FIFO, no permission
    LINK_REFUSED = "link-refused"  # a symlink that the harness will not follow
    FRONTMATTER = "frontmatter"
    SHADOWED = "shadowed"
    RACE = "race"  # one of several wins, and the harness does not fix which
    DISABLED = "disabled"  # someone switched it off on purpose
    UNTRUSTED = "untrusted"
    BROKEN_IMPORT = "broken-import"
    CUT = "cut"
    LISTING_CUT = "listing-cut"
    STRIPPED = "stripped"  # a comment or frontmatter that is not sent
    EMPTY = "empty"
    ENCODING = "encoding"
    BAD_CONFIG = "bad-config"  # the harness ignores the file or the entry
    FATAL_CONFIG = "fatal-config"  # the harness does not start
    UNKNOWN_KEY = "unknown-key"  # a misspelt or obsolete setting
    FOREIGN_KEY = "foreign-key"  # another vendor's key, which does nothing here
    UNSCOPED = "unscoped"  # meant to be scoped, yet loads always
    BAD_GLOB = "bad-glob"  # a pattern that can never match in this dialect
    HOOK_UNHEARD = "hook-unheard"  # output that does not reach the model
    HOOK_FAILS = "hook-fails"  # its command cannot run to its end
    HOOK_TWICE = "hook-twice"
    SERVER_FAILS = "server-fails"  # its command cannot be started
    REPEATED_KEY = "repeated-key"  # a later key of the same name replaces the value
    OVER_LIMIT = "over-limit"  # past one of whyload's limits, so the answer is incomplete
    UNCOUNTED = "uncounted"  # it adds to the request, by an amount that the totals leave out
    WAITING = "waiting"  # loads once the right file is touched
    LAUNCH_FOLDER = "launch-folder"
    USER_ONLY = "user-only"
    REFUSED_STEP = "refused-step"
    COMPACTED = "compacted"  # it had loaded, and a compaction dropped it
    OTHER_THREAD = "other-thread"  # the main thread has it and a subagent does not, or the reverse
    UNPREDICTABLE = "unpredictable"  # depends on code or a server that whyload did not run

    @property
    def phase(self) -> Phase:
        if self is Code.NOT_INSTALLED:
            return Phase.RESOLVE
        if self in _OF_MATERIALIZE:
            return Phase.MATERIALIZE
        return Phase.ACTIVATE if self in _OF_ACTIVATE else Phase.BIND


_OF_MATERIALIZE = {
    Code.NOT_READ,
    Code.UNEXPLAINED,
    Code.MISPLACED,
    Code.LINK_ONLY,
    Code.UNREADABLE,
    Code.LINK_REFUSED,
}
_OF_ACTIVATE = {
    Code.WAITING,
    Code.LAUNCH_FOLDER,
    Code.USER_ONLY,
    Code.REFUSED_STEP,
    Code.COMPACTED,
    Code.OTHER_THREAD,
    Code.UNPREDICTABLE,
    Code.UNCOUNTED,
}


class Aside(StrEnum):
    """Why a candidate is probably not meant as this project's context."""

    VENDORED = "vendored"  # someone else's code, a build's output, or another checkout
    FIXTURE = "fixture"  # test data or a template
    CATALOGUE = "catalogue"  # a skill or rule kept outside every harness's folders
    LOOKALIKE = "lookalike"  # such as docs/agents.md, or an AGENTS.md bundled with a skill


class Fact(Struct, frozen=True):
    """One thing that a harness does, and how we know: recorded cases' names, or sources."""

    topic: str
    text: str
    basis: Basis
    version: str | None
    evidence: tuple[str, ...]
    doubt: str | None = None  # what another source says, or what none of them settles


class Platform(StrEnum):
    LINUX = "linux"
    MACOS = "macos"
    WINDOWS = "windows"


THIS_PLATFORM = {"darwin": Platform.MACOS, "win32": Platform.WINDOWS}.get(
    sys.platform, Platform.LINUX
)


class Environment(Struct, frozen=True, kw_only=True):
    """Where and when a harness runs. `system` stands for `/` in machine-wide paths."""

    root: str
    cwd: str
    home: str
    system: str = "/"
    variables: Mapping[str, str] = {}
    now: float = 0.0
    platform: Platform = THIS_PLATFORM
    versions: tuple[str, ...] = ()  # the harnesses that the user named, if any is ID@VERSION
    follows_installed: bool = False  # whether a harness with no named version is the one on PATH

    def display(self, path: str) -> str:
        """`path` relative to the project root, or else to `~`, or else absolute."""
        if paths.is_within(path, self.root):
            return paths.relative(path, self.root) or "."
        if paths.is_within(path, self.home):
            return f"~/{paths.relative(path, self.home)}".rstrip("/")
        return path


class StepKind(StrEnum):
    READ = "read"
    EDIT = "edit"
    WRITE = "write"
    SKILL = "skill"
    AGENT = "agent"
    SHELL = "shell"
    COMPACT = "compact"  # the harness replaces the conversation so far by a summary


class Step(Struct, frozen=True):
    """One thing that happens. `target` is a path, a skill's or an agent's name, or a command."""

    kind: StepKind
    target: str = ""

    @classmethod
    def parse(cls, written: str) -> "Step":
        """Read `KIND:TARGET` or `compact`. Raises ValueError for anything else."""
        kind, _, target = written.partition(":")
        if kind not in list(StepKind) or bool(target.strip()) == (kind == StepKind.COMPACT):
            raise ValueError(f"{written!r} is not a step: write {STEP_FORMS}")
        return cls(StepKind(kind), target)

    @property
    def written(self) -> str:
        return f"{self.kind}:{self.target}" if self.target else self.kind.value

    @property
    def touches_file(self) -> bool:
        return self.kind in (StepKind.READ, StepKind.EDIT, StepKind.WRITE)

    def title(self, env: Environment) -> str:
        target = env.display(self.target) if self.touches_file else self.target
        return " ".join([self.kind, *target.splitlines()])


STEP_FORMS = "read:, edit: or write:PATH, skill: or agent:NAME, shell:COMMAND or compact"


class Scenario(Struct, frozen=True, kw_only=True):
    prompt: str = ""
    steps: tuple[Step, ...] = ()
    model: str | None = None


class Item(Struct, frozen=True):
    """A primitive. `name` is what a skill, agent, prompt, hook or MCP server is called."""

    path: str
    kind: Kind
    name: str | None = None


class Candidate(Struct, frozen=True):
    """A file that someone may expect a harness to load."""

    path: str
    kind: Kind
    owner: str | None = None  # the folder that it belongs to: `pkg` for `pkg/.claude/rules/a.md`
    aside: Aside | None = None

    @property
    def item(self) -> Item:
        return Item(self.path, self.kind)


class Cause(Struct, frozen=True):
    """A file, or a place in one. Lines and columns count from 1."""

    path: str
    line: int | None = None
    column: int | None = None


class Problem(Struct, frozen=True):
    """Why something does not arrive whole, with the files to blame, chief one first."""

    code: Code
    reason: str
    fix: str
    causes: tuple[Cause, ...] = ()
    fact: Fact | None = None
    missing: str | None = None  # the script that a command runs, if its absence is the problem


class Notice(Struct, frozen=True):
    """A problem at a place, which may leave the status of the file there as it is."""

    path: str
    line: int | None
    problem: Problem
    server: str | None = None  # the MCP server that the totals leave out, if it is about one


class Scope(Struct, frozen=True, dict=True):
    """The files whose touch brings a primitive. The patterns start from any of `bases`."""

    dialect: Dialect
    bases: tuple[str, ...]
    patterns: tuple[str, ...]
    line: int | None = None

    def matches(self, path: str) -> bool:
        """Test an absolute path, which has to lie below the first base."""
        lowered = path.lower()
        for text in self._telling:  # a generator would triple the cost of the usual miss
            if text in lowered:
                return paths.is_within(path, self.bases[0]) and self._fits(path)
        return False

    def _fits(self, path: str) -> bool:
        return any(self._matcher(paths.relative(path, base)) for base in self.bases)

    def checked(self) -> "Scope":
        """Raises LimitError now, which would otherwise come from the first match."""
        _ = self._matcher
        return self

    @cached_property
    def _telling(self) -> list[str]:
        """A text of each pattern that all its matches hold, which rules most paths out cheaply."""
        longest = (max(certain_parts(pattern), key=len).strip("/") for pattern in self.patterns)
        # Beyond ASCII, a dialect may fold letter case otherwise than `lower` does.
        return [text if text.isascii() else "" for text in longest]

    @cached_property
    def _matcher(self) -> Callable[[str], bool]:
        return self.dialect.matcher(self.patterns)


class Piece(Struct, frozen=True):
    """A stretch of a load's text, and the file that it came from."""

    path: str
    text: str


class Load(Struct, frozen=True, kw_only=True):
    """Text that enters a request. Step 0 is the first request; step k follows the k-th step."""

    step: int
    thread: str
    path: str
    kind: Kind
    name: str | None
    tier: Tier
    part: Part
    trigger: str
    pieces: tuple[Piece, ...]
    tokens: int = 0
    unquoted_tokens: int = 0  # the part of `tokens` whose size is known and whose text is not
    dropped_at: int | None = None  # the step whose compaction takes it out of the conversation

    @property
    def text(self) -> str:
        return "".join([piece.text for piece in self.pieces])

    @property
    def imports(self) -> list[str]:
        """The other files whose text is inlined in this one."""
        return list(dict.fromkeys([p.path for p in self.pieces if p.path != self.path]))


class Decision(Struct, frozen=True, kw_only=True):
    """What became of one primitive."""

    path: str
    kind: Kind
    name: str | None = None
    status: Status
    reason: str
    tier: Tier | None = None  # None where no run from this launch folder brings it
    code: Code | None = None
    causes: tuple[Cause, ...] = ()
    fix: str | None = None
    fact: Fact | None = None
    text: str = ""  # what arrives, or would once triggered
    unquoted_tokens: int = 0  # what would arrive with it, of which only the size is known
    scope: Scope | None = None
    via: str | None = None  # the link or the identical file under whose path the text arrives
    folder: str | None = None  # where to touch a file, or to launch, for it to load
    if_launched: "Decision | None" = None  # what a launch in `folder` makes of it

    @property
    def phase(self) -> Phase | None:
        """The first phase that failed, if one did."""
        return self.code.phase if self.code else None

    @property
    def problem(self) -> Problem | None:
        if self.code is None:
            return None
        return Problem(self.code, self.reason, self.fix or "", self.causes, self.fact)


class Reach(StrEnum):
    """Which output of a hook can reach the model."""

    PLAIN = "plain"  # plain stdout, and the harness's JSON form too
    JSON = "json"  # the harness's JSON form only
    CODE = "code"  # it is a plugin, and can change the request as it likes
    NONE = "none"


class Hook(Struct, frozen=True, kw_only=True):
    path: str
    event: str
    command: str
    reach: Reach
    matcher: str | None = None
    line: int | None = None
    is_guard: bool = False  # it runs before a tool, which it may refuse
    reconfigures: bool = False  # its code may change where the harness looks

    @property
    def item(self) -> Item:
        return Item(self.path, Kind.HOOK, f"{self.event}: {self.command}")


class Cap(Struct, frozen=True):
    """A size limit of the harness, and how much of it a launch in `folder` asks for."""

    name: str
    used: int
    limit: int
    unit: str
    folder: str
    fact: Fact | None = None


class ActivePlugin(Struct, frozen=True):
    """A plugin that the harness takes parts from. Several may share a folder."""

    key: str  # as the user enables it, such as NAME@MARKETPLACE
    folder: str
    files: tuple[str, ...]  # the paths under which its parts stand in loads and decisions


class Subagent(Struct, frozen=True):
    """A subagent that a step starts. `lacks` says why it gets nothing of some kinds."""

    step: int
    name: str
    lacks: Mapping[Kind, Problem] = {}


class FixedCost(Struct, frozen=True):
    """The harness's own prompt, tools and wrappers in an interactive session's first request."""

    tokens: int
    model: str
    basis: Basis
    interactive_tokens: int = 0  # the part of `tokens` that a headless run does not send


class Trace(Struct, frozen=True, kw_only=True):
    harness: str
    basis: Basis
    version: str | None
    environment: Environment
    scenario: Scenario
    loads: tuple[Load, ...]
    later_loads: tuple[Load, ...]  # what work in the candidates' folders would add; uncounted
    decisions: tuple[Decision, ...]
    hooks: tuple[Hook, ...]
    notices: tuple[Notice, ...]
    caps: tuple[Cap, ...]
    fixed_cost: FixedCost | None
    subagents: tuple[Subagent, ...] = ()
    plugins: tuple[ActivePlugin, ...] = ()
    servers: tuple[Item, ...] = ()  # those that it starts, even if it offers none of their tools

    @property
    def uncounted(self) -> list[Notice]:
        """What the totals leave out, such as a server that has not been measured."""
        return [notice for notice in self.notices if notice.problem.code is Code.UNCOUNTED]

    @property
    def first_request(self) -> list[Load]:
        return [load for load in self.loads if load.step == 0 and load.thread == "main"]

    def held_after(self, step: int) -> list[Load]:
        """List what the main thread's request holds after a step, new or not."""
        sent = (load for load in self.loads if load.thread == "main" and load.step <= step)
        return [load for load in sent if load.dropped_at is None or load.dropped_at > step]
