"""The interface between `probe` and one harness: how to start it, talk to it and disarm it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from fnmatch import fnmatchcase
from types import MappingProxyType
from typing import Any

from msgspec import Struct

from whyload.formats.settings import Parser, Table
from whyload.model import Environment, Step, StepKind
from whyload.spec.versions import in_order

DUMMY_KEY = "dummy"
LAST_WORD = "done"  # what the scripted model says when it has no step to take
SUBTASK = "subtask"  # what it asks of a subagent
NEW_TEXT = "changed\n"  # what it writes

IDLE_TOOL = "pause"  # no harness has it, so a call of it does nothing and runs no tool's hook

MOVE_ID = "step"
# A harness compacts when its window is nearly full, and may give up once it is overfull.
_NEARLY_FULL = (1, 190_000, 190_000, 260_000, 480_000, 980_000, 980_000, 2_000_000)  # tokens
_IDLE_WORDS = 20_000  # more than a harness keeps of the latest messages
_PLUMBING = {"id", "call_id", "tool_call_id", "tool_use_id", "type", "role", "status", "$schema"}


class Thread(StrEnum):
    MAIN = "main"
    CHILD = "child"
    ASIDE = "aside"  # a title, a summary or a check: no part of the conversation


class Block(Struct, frozen=True):
    """One text that the model is shown. `tool` names the tool that it defines, if any."""

    text: str
    tool: str | None = None


class Post(Struct, frozen=True):
    """An HTTP request to the scripted model. Header names are in lower case."""

    path: str
    headers: Mapping[str, str]
    body: Table


class Request(Struct, frozen=True):
    """What the model is shown, in order, without what it said itself."""

    thread: Thread
    blocks: tuple[Block, ...]
    step: int | None = None  # the step that started this child, where the request tells

    @property
    def text(self) -> str:
        return "\n".join([block.text for block in self.blocks])

    @property
    def tools(self) -> dict[str, str]:
        return {block.tool: block.text for block in self.blocks if block.tool}


class Move(Struct, frozen=True):
    """A step for the model to take. `old` is a passage that an edit can replace.

    A compaction takes several rounds of idle calls. The first is long, so that the steps before
    it do not count as recent, and the others report ever larger requests.
    """

    number: int
    step: Step
    old: str = ""
    round: int = 0

    @property
    def id(self) -> str:
        return f"{MOVE_ID}{self.number}" + (f"r{self.round}" if self.round else "")

    @property
    def is_last_round(self) -> bool:
        return self.round == len(_NEARLY_FULL) - 1

    @property
    def mark(self) -> str:
        """A word that is in every request from a compaction's first round until it is over."""
        return f"idle{self.number}idle"

    @property
    def idle_arguments(self) -> Table:
        return {"text": "" if self.round else self.mark + " and" * _IDLE_WORDS}

    @property
    def new(self) -> str:
        return self.old + NEW_TEXT

    def patch(self, *, is_new: bool) -> str:
        """Return the change in the form that OpenAI's models write."""
        target = self.step.target
        header = f"Add File: {target}" if is_new else f"Update File: {target}\n@@"
        return f"*** Begin Patch\n*** {header}\n+{NEW_TEXT}*** End Patch"


def tokens_used(move: Move | None) -> int:
    """Give the size that the scripted model reports for a request."""
    return _NEARLY_FULL[move.round] if move else 1


class Reply(Struct, frozen=True):
    body: str
    content_type: str = "application/json"


class Launch(Struct, frozen=True, kw_only=True):
    """One start of a harness. Every path in `env` is in the scratch copy."""

    env: Environment
    url: str
    prompt: str
    cache: str  # a scratch folder that several launches share
    chosen_model: str | None = None  # by --model
    expected_model: str | None = None  # the one that the prediction is for
    run_hooks: bool = False
    compacts: bool = False  # one of the steps is a compaction
    is_interactive: bool = False  # in a terminal, as people run it
    version: str | None = None  # of the installed program, where that is known

    def predates(self, version: str) -> bool:
        return self.version is not None and in_order(self.version) < in_order(version)


class Invocation(Struct, frozen=True):
    arguments: list[str]
    variables: Mapping[str, str]
    needs_terminal: bool = False  # and then never exits by itself


class SettingsRule(Struct, frozen=True, kw_only=True):
    """What to take out of some settings files. Keys are dotted, and each part is a glob."""

    files: tuple[str, ...]  # globs for the end of a path
    always: tuple[str, ...] = ()  # credentials, other endpoints, telemetry
    code: tuple[str, ...] = ()  # what runs commands: kept only under --run-hooks
    trim: Callable[[Table, bool], None] | None = None  # anything else; is told of --run-hooks
    parse: Parser | None = None  # for a dialect that the usual parser refuses


class Hazards(Struct, frozen=True, kw_only=True):
    """Where a harness's files can hold a credential, name an endpoint or run code."""

    settings: tuple[SettingsRule, ...] = ()
    code_files: tuple[str, ...] = ()  # globs for the end of a path
    header_keys: tuple[str, ...] = ()  # frontmatter that declares hooks or servers
    templates: tuple[str, ...] = ()  # files whose shell lines run when they are invoked


class Driver(ABC):
    hazards: Hazards
    # Variables that change what loads, and so are passed on, with the harness's `home_variables`.
    variables: tuple[str, ...] = ()
    # Context under the home folder, copied whether or not whyload expects it to load.
    personal: tuple[str, ...] = ()
    # What hooks, plugins and servers under the home folder need in order to run.
    personal_code: tuple[str, ...] = ()
    # The kinds of step that it cannot be made to take, each with the reason.
    refused_steps: Mapping[StepKind, str] = MappingProxyType({})
    takes_terminal_prompt: bool = True  # whether its terminal interface can be given a prompt

    @abstractmethod
    def start(self, launch: Launch) -> Invocation:
        """Say how to run it against `launch.url`. This may write to the scratch home folder."""

    @abstractmethod
    def read(self, post: Post) -> Request | None:
        """Return None for anything but a call to the model."""

    @abstractmethod
    def reply(self, post: Post, request: Request, move: Move | None) -> Reply:
        """Return the tool call for `move`, or else the end of the turn."""

    def awaits_child(self, post: Post, step: int) -> bool:
        """Say whether `step` started a subagent that may not have sent its first request yet."""
        return False

    def folder_key(self, project: str) -> str | None:
        """Return the name under which it files a project's state, if made from the path."""
        return None


def text_of(node: Any) -> str:
    """Every string under a node of a request, with the parameter names of tool schemas."""
    if isinstance(node, dict):
        names = node["properties"] if isinstance(node.get("properties"), dict) else ()
        node = [*names, *(value for key, value in node.items() if key not in _PLUMBING)]
    if isinstance(node, list):
        return "\n".join(filter(None, map(text_of, node)))
    return node if isinstance(node, str) else ""


def blocks_of(content: Any) -> list[Block]:
    """Return a message's content, which is a string or a list of parts."""
    parts = content if isinstance(content, list) else [content]
    return [Block(text) for text in map(text_of, parts) if text]


def event_stream(events: Iterable[Table]) -> Reply:
    lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Reply("".join(lines), "text/event-stream")


def keep_only(table: Any, patterns: Iterable[str]) -> None:
    """Drop the keys of a table that match none of `patterns`."""
    for key in list(table) if isinstance(table, dict) else ():
        if not any(fnmatchcase(key, pattern) for pattern in patterns):
            del table[key]
