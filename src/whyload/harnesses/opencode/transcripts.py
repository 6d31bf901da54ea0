"""OpenCode's transcripts: one SQLite database, ~/.local/share/opencode/opencode.db."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from whyload import paths
from whyload.formats.settings import dig
from whyload.model import Environment, Kind, StepKind
from whyload.regexes import regex
from whyload.spec import transcripts as t
from whyload.spec.transcripts import Event, Form, Record, Tally, Text, Transcript

_TOOLS = {
    "read": (StepKind.READ, "filePath"),
    "edit": (StepKind.EDIT, "filePath"),
    "write": (StepKind.WRITE, "filePath"),
    "skill": (StepKind.SKILL, "name"),
    "task": (StepKind.AGENT, "subagent_type"),
}
_BOOKKEEPING = {
    *("step-start", "step-finish", "patch", "snapshot", "reasoning"),
    *("file", "agent", "subtask", "retry"),
}
# A typed skill becomes the user's message: its body, these two lines, and the user's own words.
_TYPED_SKILL = regex(r"\nBase directory for this skill: (.+)\nRelative paths in this skill.*")
_SESSIONS = "SELECT id, parent_id, directory, version, agent, time_updated FROM session"
_MESSAGES = (
    "SELECT id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id"
)
_PARTS = "SELECT id, CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
_TAIL = "SELECT id FROM part WHERE session_id = ? AND message_id >= ? AND message_id < ?"


def find(env: Environment) -> Iterator[Transcript]:
    data = env.variables.get("XDG_DATA_HOME") or f"{env.home}/.local/share"
    yield from recognise(paths.from_native(f"{data}/opencode/opencode.db"))


def recognise(path: str) -> list[Transcript]:
    with suppress(sqlite3.Error, TypeError), closing(_opened(path)) as database:
        return [
            Transcript(
                harness="opencode",
                id=run,
                path=path,
                cwd=t.slashed(cwd) or "/",
                modified=updated / 1000,
                version=version,
                parent=parent,
                agent=agent,
            )
            for run, parent, cwd, version, agent, updated in database.execute(_SESSIONS)
        ]
    return []


def _is_live(path: str) -> bool:
    return os.path.exists(f"{path}-wal")


def _opened(path: str) -> sqlite3.Connection:
    """Even a read-only connection makes a log beside a closed database, unless it is immutable."""
    mode = "mode=ro" if _is_live(path) else "mode=ro&immutable=1"
    return sqlite3.connect(f"{Path(path).as_uri()}?{mode}", uri=True, timeout=2)


def read(transcript: Transcript, tally: Tally) -> Iterator[Event]:
    if _is_live(transcript.path):
        tally["live database"] += 1
    family = {transcript.id}
    try:
        with closing(_opened(transcript.path)) as database:
            database.execute("BEGIN")  # one snapshot, however much OpenCode writes meanwhile
            yield t.Call(Kind.AGENT, transcript.agent, is_guess=True)  # that of the main thread
            yield from _Thread(database, transcript.id, tally).events()
            for run, parent, _, _, agent, _ in database.execute(
                f"{_SESSIONS} ORDER BY time_created"
            ):
                if parent in family:
                    family.add(run)
                    yield t.Switch(run, agent)
                    yield from _Thread(database, run, tally).events()
    except sqlite3.Error:
        tally[t.FAILED_READ] += 1


class _Thread:
    def __init__(self, database: sqlite3.Connection, run: str, tally: Tally) -> None:
        self.database, self.run, self.tally = database, run, tally
        self.pruned: dict[str, float] = {}  # tool output that is cleared, and when

    def events(self) -> Iterator[Event]:
        for message_id, message in self._rows(_MESSAGES, self.run):
            yield from t.guarded(self._message(message), self.tally)
            for key, part in self._rows(_PARTS, message_id):
                yield from t.guarded(self._part(part, key, message_id), self.tally)

    def _rows(self, query: str, owner: str) -> Iterator[tuple[str, Record]]:
        for key, data in self.database.execute(query, (owner,)):
            if (record := t.decoded(data or b"")) is None:
                self.tally[t.MALFORMED] += 1
            else:
                yield key, record

    def _message(self, message: Record) -> Iterator[Event]:
        if message["role"] != "assistant" or message.get("summary"):
            return
        if gone := {key for key, at in self.pruned.items() if at <= message["time"]["created"]}:
            self.pruned = {key: at for key, at in self.pruned.items() if key not in gone}
            yield t.Dropped(gone)
        yield t.Request(t.string(message.get("modelID")), t.moment(dig(message, "time", "created")))
        counts = (("input",), ("cache", "read"), ("cache", "write"))
        yield from t.usage(*(dig(message, "tokens", *keys) for keys in counts))

    def _part(self, part: Record, key: str, message_id: str) -> Iterator[Event]:
        match part["type"]:
            case "text":
                yield from _text(t.text_in(part), key)
            case "tool":
                if cleared := dig(part, "state", "time", "compacted"):
                    self.pruned[key] = float(str(cleared))
                yield from _tool(part["tool"], part["state"], key)
            case "compaction":
                start = part.get("tail_start_id") or message_id
                tail = self.database.execute(_TAIL, (self.run, start, message_id))
                yield t.Compaction({kept for (kept,) in tail})
            case other if other not in _BOOKKEEPING:
                self.tally[t.UNKNOWN] += 1


def _text(text: str, key: str) -> Iterator[Text]:
    if typed := _TYPED_SKILL.search(text):
        folder = t.slashed(typed[1]) or ""
        body, text = text[: typed.end()], text[typed.end() :]
        yield Text(Form.SKILL, body, f"{folder}/{t.SKILL_FILE}", paths.name(folder), key=key)
    yield Text(Form.TALK, text, key=key)


def _tool(tool: str, state: Record, key: str) -> Iterator[Event]:
    arguments, output = state.get("input"), t.text_in(state.get("output") or state.get("error"))
    yield Text(Form.TALK, t.flattened(arguments), key=key)
    kind, field = _TOOLS.get(tool, (None, "")) if state["status"] == "completed" else (None, "")
    if done := t.step(kind, dig(arguments, field)):
        yield done
    elif tool == "apply_patch" and state["status"] == "completed":
        yield from t.patch_steps(t.text_in(dig(arguments, "patchText")))
    if done and done.kind is StepKind.SKILL:
        folder = t.slashed(dig(state, "metadata", "dir"))
        yield Text(Form.SKILL, output, folder and f"{folder}/SKILL.md", done.target, key=key)
        return
    if tool == "bash":
        yield from t.skills_printed(dig(arguments, "command"))
    elif "_" in tool and tool != "apply_patch":  # nothing else marks a server's tool
        yield t.Call(Kind.MCP, tool, is_guess=True)
    loaded = dig(state, "metadata", "loaded") or []
    own, mark, nested = output.partition("\n\n<system-reminder>\nInstructions from: ")
    yield t.result_of(done, own if loaded else output, key)
    if loaded and mark:
        for file in re.split(r"\n\nInstructions from: ", nested.removesuffix("</system-reminder>")):
            path, _, text = file.partition("\n")
            yield Text(Form.FILE, text, t.slashed(path), key=key)


READER = t.Reader(
    find=find,
    recognise=recognise,
    read=read,
    records=lambda load, _env: load.step > 0,
    unrecorded="the system prompt and tools, which hold the launch files and the listings",
    has_prompt=False,
    has_servers=False,
    names_commands=False,
)
