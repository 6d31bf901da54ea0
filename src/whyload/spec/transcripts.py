"""What a harness's transcript reader is written against: a transcript goes in, events come out."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct

from whyload import paths
from whyload.formats.command_lines import simple_commands
from whyload.model import Environment, Kind, Load, Step, StepKind
from whyload.spec.versions import VERSION

MAIN = "main"
LONGEST_LINE = 8 << 20  # a longer record is nearly always an image, and would break the memory cap

Record = dict[str, Any]
# What was passed over, by reason.
Tally = Counter[str]
UNKNOWN = "unknown record"
MALFORMED = "malformed record"
OVERSIZED = "oversized record"
FAILED_READ = "failed database read"

SKILL_FILE = "SKILL.md"
_PRINTERS = {"cat", "nl", "less", "more", "bat", "head", "tail", "sed", "awk"}
_PRINTERS |= {"type", "get-content", "gc"}  # on Windows
_LATEST = 32_503_680_000  # the year 3000, past which some platforms have no dates


class Form(StrEnum):
    OWN = "own"  # the harness's prompt, tools and reminders
    FILE = "file"  # an instruction file or a rule
    LISTING = "listing"
    SKILL = "skill"
    HOOK = "hook"
    RESULT = "result"  # what a tool returned
    TALK = "talk"  # what the user and the model wrote


class Text(Struct, frozen=True):
    """Text that enters the history, and so every request until it is dropped."""

    form: Form
    text: str | None  # None where the transcript names the file and does not hold its text
    path: str | None = None  # absolute, on the machine of the run
    name: str | None = None
    kind: Kind | None = None  # of what is listed
    key: str | None = None  # its record's id, by which a compaction may keep it
    is_mixed: bool = False  # it may hold the text of files that it does not name
    is_personal: bool = False
    is_echo: bool = False  # it repeats what the model wrote, or what a compaction dropped
    tokens: int | None = None  # the harness's own count


class Preamble(Struct, frozen=True):
    """Text ahead of the history, which outlives compaction. It replaces the last of its `slot`."""

    slot: str
    texts: tuple[Text, ...]


class Request(Struct, frozen=True):
    """The model was called with all the text so far."""

    model: str | None = None
    at: float | None = None  # the record's own time


class Call(Struct, frozen=True):
    """A skill, a subagent or a server is used, which no step may show. Any output follows."""

    kind: Kind
    name: str | None = None  # for a server, its own name or one of its tools' full names
    path: str | None = None
    is_guess: bool = False  # it counts only if something of that name is on offer
    owns_output: bool = False  # the output is the skill's text, and nothing else


class Usage(Struct, frozen=True):
    """The provider's count of the last request's input, cached tokens included."""

    tokens: int


class Compaction(Struct, frozen=True):
    kept: Collection[str] = ()


class Dropped(Struct, frozen=True):
    """Records leave the history without a summary: a rewind, or pruned tool output."""

    keys: Collection[str]


class Switch(Struct, frozen=True):
    """The events that follow belong to this thread: MAIN, or a subagent's."""

    id: str
    name: str | None = None


# A step is something that the model did, with success, in answer to the last request.
Event = Text | Preamble | Request | Usage | Step | Call | Compaction | Dropped | Switch


class Transcript(Struct, frozen=True, kw_only=True):
    harness: str
    id: str
    path: str
    cwd: str
    modified: float
    version: str | None = None
    root: str | None = None
    parent: str | None = None  # the run that started this one as a subagent
    agent: str | None = None
    # Its subagents' files, if they were gathered from a folder. Otherwise the reader looks.
    subagents: "tuple[Transcript, ...] | None" = None

    @property
    def versioned_harness(self) -> str:
        """The harness as ID@VERSION, where the transcript tells its version."""
        is_told = self.version and VERSION.fullmatch(self.version)
        return f"{self.harness}@{self.version}" if is_told else self.harness


class Reader(Struct, frozen=True, kw_only=True):
    # The runs that may be this project's, or any project's if the root is empty. The caller
    # checks each one's launch folder.
    find: Callable[[Environment], Iterator[Transcript]]
    # The runs in a file: none, if it is not in this harness's format.
    recognise: Callable[[str], list[Transcript]]
    read: Callable[[Transcript, Tally], Iterator[Event]]
    # Whether a load that did arrive would show in the transcript.
    records: Callable[[Load, Environment], bool] = lambda _load, _env: True
    unrecorded: str = ""  # the same, in words
    has_prompt: bool = True  # whether the system prompt is recorded
    has_servers: bool = True  # whether what MCP servers add is
    names_commands: bool = True  # whether a typed command is recorded by its name


def records_in(path: str, tally: Tally) -> Iterator[Record]:
    """Yield the objects of a JSON Lines file, one in memory at a time."""
    with open(path, "rb") as file:
        while line := file.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE and not line.endswith(b"\n"):
                while line and not line.endswith(b"\n"):
                    line = file.readline(LONGEST_LINE)
                tally[OVERSIZED] += 1
            elif (record := decoded(line)) is not None:
                yield record
            elif line.strip():
                tally[MALFORMED if line.endswith(b"\n") else "torn line"] += 1


def decoded(data: bytes) -> Record | None:
    try:
        try:
            value = msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeError):
            # JavaScript writes half a surrogate pair where it cuts a string, and msgspec refuses.
            value = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def head_of(path: str, most: int = 1) -> Iterator[Record]:
    """Yield the first records of a file, or none if it cannot be read."""
    try:
        if os.path.isfile(path):
            for _, record in zip(range(most), records_in(path, Tally()), strict=False):
                yield record
    except OSError:
        return


def guarded(events: Iterator[Event], tally: Tally) -> list[Event]:
    """Return one record's events.

    The formats change weekly, so a surprise costs only that record.
    """
    try:
        return list(events)
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
        tally[MALFORMED] += 1
        return []


def string(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def slashed(value: object) -> str | None:
    """A recorded path in whyload's form, whichever platform it was recorded on."""
    path = string(value)
    return path.replace("\\", "/") if path and re.match(r"[A-Za-z]:\\|\\\\", path) else path


def text_in(content: object) -> str:
    """Return the text of a message's content, which is a string or a list of blocks.

    Images have none.
    """
    if isinstance(content, dict):
        return text_in(content.get("text", content.get("content")))
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_in, content)))
    return content if isinstance(content, str) else ""


def flattened(value: object) -> str:
    """Return the keys and values of tool schemas or arguments, unescaped."""
    if isinstance(value, dict):
        return "\n".join([f'"{key}": {flattened(item)}' for key, item in value.items()])
    if isinstance(value, list):
        return "\n".join(map(flattened, value))
    return "" if value is None else str(value)


def usage(*counts: object) -> Iterator[Usage]:
    if total := sum(count for count in counts if isinstance(count, int)):
        yield Usage(total)


def moment(written: object) -> float | None:
    """Read a record's time, which is an ISO date or a count of milliseconds."""
    try:
        if isinstance(written, int | float):
            seconds = written / 1000
        else:
            found = datetime.fromisoformat(string(written) or "")
            seconds = found.replace(tzinfo=found.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
    return seconds if 0 < seconds < _LATEST else None


def skills_printed(line: object) -> list[Call]:
    """Find the skills whose file a shell's command line prints."""
    if not isinstance(line, str) or SKILL_FILE not in line:
        return []
    folder, files, does_more = "", [], False
    for command in simple_commands(re.sub(r"\\(?=[\w.])", "/", line)):
        words = command.arguments
        if command.program == "cd" and words:
            folder = _below(folder, words[-1])
        elif paths.name(command.program).lower() in _PRINTERS and not _writes(words):
            named = [_below(folder, word) for word in words if paths.name(word) == SKILL_FILE]
            does_more |= not named and command.before != "|"
            files += named
        else:
            does_more = True
    is_alone = len(files) == 1 and not does_more
    return [Call(Kind.SKILL, path=file, is_guess=True, owns_output=is_alone) for file in files]


def _below(folder: str, word: str) -> str:
    return word if not folder or paths.is_absolute(word) or word[:1] in "~$" else f"{folder}/{word}"


def _writes(words: tuple[str, ...]) -> bool:
    pairs = zip(("", *words), words, strict=False)
    return any(w.startswith("-i") or (w in (">", ">>") and last != "2") for last, w in pairs)


def step(kind: StepKind | None, target: object) -> Step | None:
    written = slashed(target)
    return Step(kind, written) if kind and written else None


def result_of(done: Step | None, text: str, key: str | None = None) -> Text:
    """Return a tool's output, given the step that the call amounts to."""
    path = done.target if done and done.kind is StepKind.READ else None
    is_echo = done is not None and done.kind not in (StepKind.READ, StepKind.SHELL)
    return Text(Form.RESULT, text, path, key=key, is_echo=is_echo)


def patch_steps(patch: str) -> Iterator[Step]:
    """Yield the files of an apply_patch call, a format that several harnesses share."""
    for verb, path in re.findall(r"(?m)^\*\*\* (Add|Update) File: (.+?)\r?$", patch):
        yield Step(StepKind.WRITE if verb == "Add" else StepKind.EDIT, slashed(path) or path)


def modified(path: str) -> float:
    try:
        return os.path.getmtime(path)
    except (OSError, ValueError):  # a recorded path may be one that no file can have
        return 0.0
