"""How a harness declares its hooks: where they stand, how they run, and what it hears of them."""

from collections.abc import Callable, Iterator, Mapping
from enum import Enum

from msgspec import Struct

from whyload.formats import javascript
from whyload.formats.settings import Table
from whyload.formats.shapes import Shape
from whyload.mechanisms.base import Row, as_code
from whyload.mechanisms.locations import Location
from whyload.mechanisms.switches import Switch
from whyload.model import Fact, Reach
from whyload.spec.versions import by_platform

GUARD_EVENTS = ("PreToolUse", "PermissionRequest")  # by their names in packages


class Event(Struct, frozen=True):
    reach: Reach = Reach.NONE
    standard: str | None = None  # its name in packages, which is Claude Code's
    # All that a matcher is tried on. Empty for an open set, and None where no matcher counts.
    subjects: tuple[str, ...] | None = None
    on_tool: bool = False
    uses_output: bool = False  # for something other than the model's context


class Timeout(Struct, frozen=True):
    key: str = "timeout"
    per_second: int = 1  # of the units that it is written in
    default_seconds: float = 60


class Loss(Enum):
    """What a malformed entry takes with it."""

    NOTHING = "nothing"
    ITSELF = "only itself"
    EVENT = "every hook of its event"
    FILE = "its whole file"


class Strictness(Struct, frozen=True, kw_only=True):
    fact: Fact | None = None
    matcher: Loss = Loss.ITSELF  # a matcher that is no string
    takes_null_matcher: bool = True
    event: Loss = Loss.ITSELF  # an event that holds no list
    handler: Loss = Loss.ITSELF  # a handler that fails `handler_shape`
    handler_shape: Shape | None = None
    guards: tuple[str, ...] = ()  # the events under which any of these takes the whole file
    lenient: tuple[str, ...] = ()  # and those under which none does


class Matchers(Struct, frozen=True, kw_only=True):
    fact: Fact | None = None
    names: str | None = None  # a matcher of this form lists exact names, parted by | or a comma
    is_anchored: bool = False  # a regular expression has to match the whole name
    is_literal: bool = False  # a matcher is one exact name, and nothing else
    takes_star: bool = True  # a lone * matches all
    is_javascript: bool = True  # or else its regular expressions are Rust's
    tools: tuple[str, ...] = ()  # its common tools; none if they are not known


class EventName(Enum):
    """Which `hookEventName` an answer needs."""

    NONE = "none"
    ANY = "that of any event"
    OWN = "that of its event"


class OutputCap(Struct, frozen=True, kw_only=True):
    fact: Fact
    limit: int
    unit: str = "characters"
    measure: Callable[[str], int] = len
    keep: Callable[[str, int], str]  # what is left of a text that is over a limit
    effect: str  # says so in words
    events: tuple[str, ...] = ()  # all, if none is given
    other_fix: str = "move the text into an instruction file"


class Answers(Struct, frozen=True, kw_only=True):
    """Which output of a hook the model gets."""

    fact: Fact
    is_nested: bool = True  # `additionalContext` stands under `hookSpecificOutput`
    nested_on: tuple[str, ...] = ()  # the events on which it may do so all the same
    event_name: EventName = EventName.NONE
    json_form: str = r"\{.*"  # output of this form is parsed, and never passed on as plain text
    json_statuses: tuple[int, ...] | None = (0,)  # None for any; plain text always needs 0
    reads_stderr: bool = False  # where stdout is empty
    trim: Callable[[str], str] = javascript.trim
    refusal: Callable[[str, Table], str | None] | None = None  # a further test, given the event
    cap: OutputCap | None = None


class Launch(Struct, frozen=True, kw_only=True):
    """How a hook's command is started."""

    fact: Fact | None = None
    shell: str = "bash"
    marks_executable: bool = (
        False  # it sets the execute bit of the script that a command opens with
    )
    unset_variables: tuple[str, ...] = ()  # which other harnesses set, and this one does not
    # What stops a script was recorded on POSIX, and Windows has other shells and no execute bit.
    is_posix: bool = by_platform(linux=True, macos=True, windows=False)
    posix_on_windows: Fact | None = None  # says that it runs hooks in a POSIX shell there too


class Repeats(Struct, frozen=True):
    fact: Fact | None = None
    # Hooks of one event that agree in their command and these keys run once. None: each runs.
    merged_by: tuple[str, ...] | None = ("name",)


class HookSystem(Struct, frozen=True, kw_only=True):
    fact: Fact
    events: Mapping[str, Event]
    in_settings: bool = True  # whether the settings files hold hooks, under `hooks`
    files: tuple[Location, ...] = ()  # the files that hold only hooks; a name may be a glob
    is_grouped: bool = True  # handlers stand in {"matcher": …, "hooks": […]}
    timeout: Timeout = Timeout()
    switches: tuple[Switch, ...] = ()
    folder_variables: tuple[str, ...] = ()  # which tell a hook the launch folder
    plugin_variables: tuple[str, ...] = ()  # which tell a plugin's hook the plugin's folder
    tool_names: Mapping[str, str] = {}  # its own name for each of Claude Code's tools
    strictness: Strictness = Strictness()
    matchers: Matchers = Matchers()
    launch: Launch = Launch()
    answers: Answers | None = None  # None where they are not known well enough to judge one
    repeats: Repeats = Repeats()

    @property
    def by_standard_name(self) -> dict[str, str]:
        return {event.standard: name for name, event in self.events.items() if event.standard}

    def rows(self) -> Iterator[Row]:
        for reach, label in ((Reach.PLAIN, "plain output"), (Reach.JSON, "only JSON")):
            heard = (name for name, event in self.events.items() if event.reach is reach)
            yield Row(f"hooks: {label} reaches the model on", as_code(heard), self.fact)
        if (strict := self.strictness).fact:
            guards = f"; under {as_code(strict.guards)}, {Loss.FILE.value}" if strict.guards else ""
            label = "hooks: a matcher that is no string stops"
            yield Row(label, strict.matcher.value + guards, strict.fact)
        if self.repeats.fact:
            runs = "each time" if self.repeats.merged_by is None else "once"
            yield Row("hooks: a repeated command runs", runs, self.repeats.fact)
        if self.answers and (cap := self.answers.cap):
            yield Row("hooks: output cap", f"{cap.limit:,} {cap.unit}", cap.fact)
