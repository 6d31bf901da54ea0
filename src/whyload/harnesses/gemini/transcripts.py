"""Gemini CLI's transcripts: ~/.gemini/tmp/PROJECT/chats/session-*.jsonl, and one a subagent."""

import re
from collections.abc import Iterator
from glob import escape, glob
from pathlib import Path

from msgspec.structs import replace

from whyload import paths
from whyload.formats.settings import dig
from whyload.model import Environment, Kind, Load, Part, Step, StepKind
from whyload.regexes import regex
from whyload.spec import transcripts as t
from whyload.spec.transcripts import Event, Form, Record, Tally, Text, Transcript

_TOOLS = {
    "read_file": (StepKind.READ, "file_path"),
    "replace": (StepKind.EDIT, "file_path"),
    "write_file": (StepKind.WRITE, "file_path"),
    "activate_skill": (StepKind.SKILL, "name"),
    "invoke_agent": (StepKind.AGENT, "agent_name"),
}
_CONTEXT = regex(r"(?s)--- Context from: ([^\n]+) ---\n(.*?)--- End of Context from: \1 ---")
_HOOK = regex(r"(?s)<hook_context>(.*?)</hook_context>")
_SERVER = regex(r" \((.+) MCP Server\)$")
_TYPED = regex(r"/([\w:.-]+)(?:\s|$)")
_DISCOVERED = "\n\n--- Newly Discovered Project Context ---\n"


def _home(env: Environment) -> str:
    return paths.from_native(f"{env.variables.get('GEMINI_CLI_HOME') or env.home}/.gemini")


def find(env: Environment) -> Iterator[Transcript]:
    for path in glob(f"{escape(_home(env))}/tmp/*/chats/session-*.jsonl"):
        yield from recognise(paths.from_native(path))


def recognise(path: str) -> list[Transcript]:
    first = next(t.head_of(path), {})
    run = t.string(first.get("sessionId"))
    if not run or "projectHash" not in first:
        return []
    cwd = t.slashed(_launch_folder(path)) or "/"
    parent = paths.name(paths.parent(path)) if first.get("kind") == "subagent" else None
    found = Transcript(
        harness="gemini", id=run, path=path, cwd=cwd, modified=t.modified(path), parent=parent
    )
    return [found]


def _launch_folder(path: str) -> str | None:
    """A transcript that was copied away from its marker file still names the folder inside."""
    try:
        return Path(paths.join(path, "../../.project_root")).read_text("utf-8").strip()
    except (OSError, ValueError):
        opening = t.text_in(list(t.head_of(path, 3)))
        return found[1] if (found := re.search(r"Directories:\*\*\n +- (.+)", opening)) else None


def read(transcript: Transcript, tally: Tally) -> Iterator[Event]:
    main = _Thread(tally)
    yield from main.events(transcript.path)
    folder = paths.child(paths.parent(transcript.path), transcript.id)
    files = [one.path for one in transcript.subagents or ()] or glob(f"{escape(folder)}/*.jsonl")
    for path in sorted(files, key=t.modified):
        yield t.Switch(path, main.agents.get(Path(path).stem))
        yield from _Thread(tally).events(path)


class _Thread:
    """A message is written again, under its id, each time that it changes."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.messages: dict[str, None] = {}  # those in the history, in order
        self.results: dict[str, None] = {}  # the finished calls of the last reply
        self.agents: dict[str, str] = {}
        self.is_summarized = False

    def events(self, path: str) -> Iterator[Event]:
        for record in t.records_in(path, self.tally):
            yield from t.guarded(self._record(record), self.tally)

    def _record(self, record: Record) -> Iterator[Event]:
        if "$patch" in record:
            yield from self._removed(record["$patch"].get("removeIds", []))
            yield from _reread(record["$patch"].get("updates", []))
        elif "$rewindTo" in record:
            order = list(self.messages)
            yield from self._removed(order[order.index(record["$rewindTo"]) :])
        elif record.get("type") in ("user", "gemini"):
            for event in self._message(record):
                yield replace(event, key=record["id"]) if isinstance(event, Text) else event
        elif not ("$set" in record or "projectHash" in record or _is_notice(record)):
            self.tally[t.UNKNOWN] += 1

    def _removed(self, gone: list[str]) -> Iterator[Event]:
        for key in gone:
            self.messages.pop(key, None)
        if gone:
            yield t.Compaction(set(self.messages)) if self.is_summarized else t.Dropped(set(gone))
            self.is_summarized = False

    def _message(self, record: Record) -> Iterator[Event]:
        is_new, text = record["id"] not in self.messages, t.text_in(record.get("content"))
        self.messages[record["id"]] = None
        if record["type"] == "user":
            # Tool results are written here too, and have no text: the calls' copies count.
            self.is_summarized |= is_new and "<state_snapshot>" in text
            if is_new and (typed := _TYPED.match(text)):
                yield t.Call(Kind.SKILL, typed[1], is_guess=True)
            yield from _prompt(text) if is_new else ()
            return
        if is_new:
            self.results.clear()
            if record.get("model"):  # a reply with none was made up to join a summary on
                yield t.Request(t.string(record["model"]), t.moment(record.get("timestamp")))
            yield Text(Form.TALK, text)
        yield from t.usage(dig(record, "tokens", "input"))
        for call in record.get("toolCalls") or ():
            if call.get("result") and call["id"] not in self.results:
                self.results[call["id"]] = None
                yield from self._call(call)

    def _call(self, call: Record) -> Iterator[Event]:
        kind, field = _TOOLS.get(call["name"], (None, ""))
        done = t.step(kind, dig(call, "args", field)) if call["status"] == "success" else None
        yield Text(Form.TALK, t.flattened(call.get("args")))
        if done:
            yield done
            if agent := t.string(call.get("agentId")):
                self.agents[agent] = done.target
        yield from _uses(call)
        responses = [dig(part, "functionResponse", "response") for part in call["result"]]
        output = t.text_in([dig(r, "output") or dig(r, "error") for r in responses])
        yield from _result(done, output)


def _uses(call: Record) -> list[t.Call]:
    if server := _SERVER.search(t.string(call.get("displayName")) or ""):
        return [t.Call(Kind.MCP, server[1])]
    if call["name"].startswith("mcp_"):
        return [t.Call(Kind.MCP, call["name"].removeprefix("mcp_"), is_guess=True)]
    return t.skills_printed(dig(call, "args", "command"))


def _reread(updates: list[Record]) -> Iterator[Event]:
    """A compaction or a resume writes the first message anew, from the files as they then are."""
    for update in updates:
        if (text := t.text_in(update.get("content"))).startswith("<session_context>"):
            yield t.Dropped({update["id"]})
            yield from (replace(part, key=update["id"]) for part in _prompt(text))


def _is_notice(record: Record) -> bool:
    return record.get("type") in ("info", "warning", "error")


def _prompt(text: str) -> Iterator[Text]:
    yield from (Text(Form.HOOK, output) for output in _HOOK.findall(text))
    if text.lstrip().startswith(("<session_context>", "<loaded_context>")):
        yield Text(Form.OWN, _CONTEXT.sub("", text))
        yield from _files(text)
    else:
        yield Text(Form.TALK, _HOOK.sub("", text))


def _files(text: str) -> Iterator[Text]:
    for path, content in _CONTEXT.findall(text):
        yield Text(Form.FILE, content, t.slashed(path), is_mixed=True)


def _result(done: Step | None, output: str) -> Iterator[Text]:
    own, _, discovered = output.partition(_DISCOVERED)
    if done and done.kind is StepKind.SKILL:
        yield Text(Form.SKILL, own, name=done.target)
    else:
        yield t.result_of(done, _HOOK.sub("", own))
        yield from (Text(Form.HOOK, text) for text in _HOOK.findall(own))
    yield from _files(discovered)


def _records(load: Load, env: Environment) -> bool:
    is_global = paths.is_within(load.path, _home(env)) and "/extensions/" not in load.path
    return load.step > 0 or not (load.part is Part.LISTING or is_global)


READER = t.Reader(
    find=find,
    recognise=recognise,
    read=read,
    records=_records,
    unrecorded="the system prompt and tools, which hold the personal file and the listings",
    has_prompt=False,
    has_servers=False,
    names_commands=False,
)
