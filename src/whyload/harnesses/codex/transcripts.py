"""Codex's transcripts: ~/.codex/sessions/YYYY/MM/DD/rollout-*.jsonl, one for each thread."""

import json
import re
from collections.abc import Iterator
from functools import cache
from glob import escape, glob

from msgspec.structs import replace

from whyload import paths
from whyload.formats.settings import dig
from whyload.model import Environment, Kind, Step, StepKind
from whyload.regexes import regex
from whyload.spec import transcripts as t
from whyload.spec.transcripts import Event, Form, Record, Tally, Text, Transcript

_BOOKKEEPING = {"world_state", "inter_agent_communication_metadata"}
_PROJECT_MARK = "\n\n--- project-doc ---\n\n"
_SERVER = regex(r"mcp__(.+?)(?:__|$)")
_SERVER_LINE = regex(r"(?m)^- mcp__(\w+).*\n?")
# For the parts of a message that carry no label.
_OPENINGS = {
    "# AGENTS.md instructions": "agents_md.instructions",
    "<skills_instructions>": "host_skills.instructions",
    "<skill>": "skills.selected_skill_instructions",
    "<environment_context>": "environments.environment_context",
}


def find(env: Environment) -> Iterator[Transcript]:
    home = env.variables.get("CODEX_HOME") or f"{env.home}/.codex"
    return _runs_in(f"{escape(home)}/sessions/*/*/*")


def _runs_in(folders: str) -> Iterator[Transcript]:
    for path in sorted(glob(f"{folders}/rollout-*.jsonl")):
        yield from recognise(paths.from_native(path))


def recognise(path: str) -> list[Transcript]:
    return _recognised(path, t.modified(path))


@cache  # each run's subagents are looked for among all the others
def _recognised(path: str, modified: float) -> list[Transcript]:
    first = next(t.head_of(path), {})
    cwd, run = t.slashed(dig(first, "payload", "cwd")), t.string(dig(first, "payload", "id"))
    if first.get("type") != "session_meta" or not cwd or not run:
        return []
    spawn = dig(first, "payload", "source", "subagent", "thread_spawn")
    found = Transcript(
        harness="codex",
        id=run,
        path=path,
        cwd=cwd,
        modified=modified,
        version=t.string(dig(first, "payload", "cli_version")),
        parent=t.string(dig(spawn, "parent_thread_id")),
        agent=t.string(dig(spawn, "agent_role")),
    )
    return [found]


def read(transcript: Transcript, tally: Tally) -> Iterator[Event]:
    yield from _Thread(tally).events(transcript.path)
    folder = paths.parent(transcript.path)
    days = re.fullmatch(r"(.*)/\d{4}/\d\d/\d\d", folder)
    family, near = {transcript.id}, f"{escape(days[1])}/*/*/*" if days else escape(folder)
    for run in _runs_in(near) if transcript.subagents is None else transcript.subagents:
        if run.parent in family and run.id not in family:
            family.add(run.id)
            yield t.Switch(run.id, run.agent)
            yield from _Thread(tally).events(run.path)


class _Thread:
    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.model: str | None = None
        self.is_unanswered = True
        self.done: list[Step] = []  # since the last tool output
        self.skill_file: str | None = None  # the last that was read
        self.direct_calls = 0  # of servers, whose completion is no further use

    def events(self, path: str) -> Iterator[Event]:
        for record in t.records_in(path, self.tally):
            yield from t.guarded(self._record(record), self.tally)

    def _record(self, record: Record) -> Iterator[Event]:
        payload = record.get("payload", {})
        match record.get("type"):
            case "session_meta":
                text = t.text_in(payload.get("base_instructions"))
                yield t.Preamble("system", (Text(Form.OWN, text),))
            case "turn_context":
                self.model = t.string(payload.get("model"))
            case "response_item":
                if not dig(record, "metadata", "compaction_output"):
                    yield from self._request(payload, record.get("timestamp"))
                    yield from self._item(payload)
            case "token_usage_record":
                yield from t.usage(payload["usage"].get("input_tokens"))
            case "event_msg":
                yield from self._event(payload)
            case "compacted":
                yield t.Compaction()
                summary = {"type": "message", "role": "user", "content": [payload.get("message")]}
                for item in payload.get("replacement_history") or [summary]:
                    yield from map(_as_repeat, self._item(item))
                self.is_unanswered = True
            case other if other not in _BOOKKEEPING:
                self.tally[t.UNKNOWN] += 1

    def _event(self, event: Record) -> Iterator[Event]:
        yield from t.usage(dig(event, "info", "last_token_usage", "input_tokens"))
        if event["type"] == "item_completed":
            yield from self._uses(event["item"])
            self.done += (steps := list(_steps(event["item"])))
            yield from steps

    def _uses(self, item: Record) -> Iterator[t.Call]:
        """A script's calls show only as they complete."""
        if item.get("type") == "McpToolCall":
            if not self.direct_calls:
                yield t.Call(Kind.MCP, t.string(item.get("server")))
            self.direct_calls = max(0, self.direct_calls - 1)
        elif item.get("status") == "completed":
            yield from _skills_printed(item.get("command"))
            for path in (t.slashed(one.get("path")) for one in item.get("parsed_cmd", ())):
                if path and paths.name(path) == t.SKILL_FILE:
                    self.skill_file = path

    def _direct_uses(self, call: Record) -> Iterator[t.Call]:
        """Older versions record the model's own call, and not its completion."""
        name = t.string(call.get("namespace")) or t.string(call.get("name")) or ""
        if server := _SERVER.match(name):
            self.direct_calls += 1
            yield t.Call(Kind.MCP, server[1])
        elif t.SKILL_FILE in (written := t.string(call.get("arguments")) or ""):
            arguments = t.decoded(written.encode(errors="replace")) or {}
            yield from _skills_printed(arguments.get("cmd") or arguments.get("command"))

    def _request(self, item: Record, written_at: object) -> Iterator[Event]:
        """No record marks a request: it lies between what was sent and the model's next item."""
        kind = item["type"]
        is_reply = item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")
        if is_reply and self.is_unanswered:
            self.direct_calls = 0
            yield t.Request(self.model, t.moment(written_at))
        self.is_unanswered = not is_reply

    def _item(self, item: Record) -> Iterator[Event]:
        kind = item["type"]
        if kind == "additional_tools":
            yield t.Preamble("tools", tuple(_tools(item["tools"])))
        elif kind in ("message", "agent_message"):
            yield from _message(item)
        elif kind.endswith("_call"):
            yield Text(Form.TALK, t.flattened(item.get("input") or item.get("arguments")))
            yield from self._direct_uses(item)
            if item.get("name") == "spawn_agent":
                role = json.loads(item["arguments"]).get("agent_type")
                yield Step(StepKind.AGENT, t.string(role) or "default")
        elif kind.endswith("_output"):
            yield self._output(t.text_in(item.get("output")))
        elif kind not in ("reasoning", "compaction"):
            self.tally[t.UNKNOWN] += 1

    def _output(self, text: str) -> Text:
        done, self.done = self.done, []
        if [step.kind for step in done] == [StepKind.SKILL]:
            return Text(Form.SKILL, text, self.skill_file, done[0].target)
        # The output of a script that read several files cannot be divided among them.
        return t.result_of(done[0] if len(done) == 1 else None, text)


def _as_repeat(event: Event) -> Event:
    return replace(event, is_echo=True) if isinstance(event, Text) else event


def _skills_printed(command: object) -> list[t.Call]:
    """A command is a line, or a shell's words with the line last."""
    if isinstance(command, list) and command:
        return t.skills_printed(command[-1]) or t.skills_printed(" ".join(map(str, command)))
    return t.skills_printed(command)


def _tools(tools: list[Record]) -> Iterator[Text]:
    named = [(_SERVER.match(str(dig(tool, "name"))), tool) for tool in tools]
    yield Text(Form.OWN, t.flattened([tool for server, tool in named if not server]), is_mixed=True)
    for server, tool in named:
        if server:
            yield Text(Form.LISTING, t.flattened(tool), name=server[1], kind=Kind.MCP)


def _steps(item: Record) -> Iterator[Step]:
    if item.get("status") != "completed":
        return
    for path, change in item.get("changes", {}).items():
        kind = StepKind.WRITE if change["type"] == "add" else StepKind.EDIT
        yield Step(kind, t.slashed(path) or path)
    for command in item.get("parsed_cmd", ()):
        if command["type"] == "read" and (path := t.slashed(command.get("path"))):
            # Codex has no skill tool: the model opens the file that the listing names.
            is_skill = paths.name(path) == t.SKILL_FILE
            name = paths.name(paths.parent(path))
            yield Step(StepKind.SKILL, name) if is_skill else Step(StepKind.READ, path)


def _message(item: Record) -> Iterator[Text]:
    labels = dig(item, "internal_chat_message_metadata_passthrough", "content_item_kinds")
    for index, text in enumerate(map(t.text_in, item["content"])):
        guess = next((label for start, label in _OPENINGS.items() if text.startswith(start)), None)
        match labels[index] if isinstance(labels, list) and index < len(labels) else guess:
            case "model.base_instructions":
                pass  # the first record has them
            case "agents_md.instructions":
                yield from _instructions(text)
            case "generic.developer_instructions":
                yield Text(Form.FILE, text, is_mixed=True)
            case "host_skills.instructions":
                yield from _listing(text)
            case "skills.selected_skill_instructions":
                yield Text(
                    Form.SKILL, text, t.slashed(_tagged("path", text)), _tagged("name", text)
                )
            case "hooks.additional_context":
                yield Text(Form.HOOK, text)
            case "environments.environment_context":
                yield Text(Form.OWN, text)
            case _:
                yield from (
                    _own(text) if item.get("role") == "developer" else [Text(Form.TALK, text)]
                )


def _own(text: str) -> Iterator[Text]:
    """Among the deferred tools, each server has a line."""
    lines = list(_SERVER_LINE.finditer(text)) if text.startswith("<tools>") else []
    yield Text(Form.OWN, _SERVER_LINE.sub("", text) if lines else text)
    yield from (Text(Form.LISTING, line[0], name=line[1], kind=Kind.MCP) for line in lines)


def _tagged(tag: str, text: str) -> str | None:
    return found[1] if (found := re.search(rf"<{tag}>(.*?)</{tag}>", text)) else None


def _instructions(text: str) -> Iterator[Text]:
    """The files are joined, and none is named."""
    inner = text.partition("<INSTRUCTIONS>")[2].rpartition("</INSTRUCTIONS>")[0] or text
    personal, _, project = inner.rpartition(_PROJECT_MARK)
    if personal:
        yield Text(Form.FILE, personal, is_mixed=True, is_personal=True)
    yield Text(Form.FILE, project, is_mixed=True)


def _listing(text: str) -> Iterator[Text]:
    roots = dict(re.findall(r"(?m)^- `(r\d+)` = `(.+)`$", text))
    for line in text.splitlines(keepends=True):
        entry = re.match(r"- (.+?): .*\(file: ([^/]*)/(.+)\)$", line)
        path = entry and f"{t.slashed(roots.get(entry[2], entry[2])) or ''}/{entry[3]}"
        if entry and path and "/skills/.system/" not in path:
            yield Text(Form.LISTING, line, path, entry[1], Kind.SKILL)
        else:
            yield Text(Form.OWN, line, name=entry[1] if entry else None, kind=Kind.SKILL)


READER = t.Reader(find=find, recognise=recognise, read=read)
