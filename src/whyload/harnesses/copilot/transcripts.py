"""Copilot CLI's transcripts: ~/.copilot/session-state/ID/events.jsonl, subagents included."""

import re
from collections import Counter
from collections.abc import Iterator
from glob import escape, glob

from msgspec.structs import replace

from whyload import paths
from whyload.formats.settings import dig
from whyload.model import Environment, Kind, Step, StepKind
from whyload.regexes import regex
from whyload.spec import transcripts as t
from whyload.spec.transcripts import Event, Form, Record, Tally, Text, Transcript

_TOOLS = {
    "view": (StepKind.READ, "path"),
    "edit": (StepKind.EDIT, "path"),
    "create": (StepKind.WRITE, "path"),
    "skill": (StepKind.SKILL, "skill"),
    "task": (StepKind.AGENT, "agent_type"),
}
_BOOKKEEPING = ("session.", "assistant.", "subagent.", "hook.", "skill.", "tool.", "permission.")
_IMPORT_TAG = regex(r"</?imported_custom_instruction\b[^>\n]*>")
_IN_PROMPT = regex(
    r"<custom_instruction>\n(?P<file>.*?)</custom_instruction>"
    r"|<skill>\s*<name>(?P<skill>[^<]*)</name>.*?</skill>"
    r"|^\| [^\n]* \| '(?P<rule>[^'\n]+)' \|[^\n]*",
    re.DOTALL | re.MULTILINE,
)


def find(env: Environment) -> Iterator[Transcript]:
    home = env.variables.get("COPILOT_HOME") or f"{env.home}/.copilot"
    for path in glob(f"{escape(home)}/session-state/*/events.jsonl"):
        yield from recognise(paths.from_native(path))


def recognise(path: str) -> list[Transcript]:
    first = next(t.head_of(path), {})
    cwd = t.slashed(dig(first, "data", "context", "cwd"))
    if first.get("type") != "session.start" or not cwd:
        return []
    found = Transcript(
        harness="copilot",
        id=t.string(dig(first, "data", "sessionId")) or paths.name(paths.parent(path)),
        path=path,
        cwd=cwd,
        modified=t.modified(path),
        version=t.string(dig(first, "data", "copilotVersion")),
        root=t.slashed(dig(first, "data", "context", "gitRoot")),
    )
    return [found]


def read(transcript: Transcript, tally: Tally) -> Iterator[Event]:
    log = _Log(transcript.root or transcript.cwd, tally)
    for record in t.records_in(transcript.path, tally):
        thread = t.string(record.get("agentId")) or t.MAIN
        yield t.Switch(thread, t.string(dig(record, "data", "agentName")))
        for event in t.guarded(log.events(record, thread), tally):
            yield replace(event, key=log.stretch(thread)) if isinstance(event, Text) else event


class _Log:
    def __init__(self, root: str, tally: Tally) -> None:
        self.root, self.tally = root, tally
        self.calls: dict[str, list[Step]] = {}
        self.uses: dict[str, list[t.Call]] = {}
        self.compactions = Counter[str]()
        self.used: dict[str, Record] = {}

    def stretch(self, thread: str) -> str:
        """The summary is written in the background, and what arrives meanwhile is kept."""
        return str(self.compactions[thread])

    def events(self, record: Record, thread: str) -> Iterator[Event]:
        data = record["data"]
        match record["type"]:
            case "system.message":
                yield t.Preamble("system", tuple(_prompt(data["content"], self.root)))
            case "session.usage_record":
                self.used[thread] = dict(data["usage"])
            case "assistant.message":
                yield from _reply(data, self.used.pop(thread, {}), record.get("timestamp"))
            case "tool.execution_start":
                self.calls[data["toolCallId"]] = _steps(data["toolName"], data.get("arguments"))
                self.uses[data["toolCallId"]] = _uses(data)
            case "subagent.selected" if thread == t.MAIN:  # the main thread runs as this subagent
                yield t.Call(Kind.AGENT, t.string(data.get("agentName")), is_guess=True)
            case "tool.execution_complete":
                yield from self._result(data)
            case "session.compaction_start":
                self.compactions[thread] += 1
            case "session.compaction_complete" if data.get("success"):
                yield t.Compaction({self.stretch(thread)} - {"0"})
                yield Text(Form.TALK, t.text_in(data.get("summaryContent")))
            case other:
                yield from self._addition(other, data)

    def _addition(self, kind: str, data: Record) -> Iterator[Text]:
        match kind:
            case "user.message":
                yield Text(Form.TALK, t.text_in(data.get("transformedContent") or data["content"]))
            case "system.notification":
                yield self._notification(data)
            case "skill.invoked":
                path, name = t.slashed(data.get("path")), t.string(data["name"])
                yield Text(Form.SKILL, t.text_in(data["content"]), path, name)
            case "hook.end":
                if text := t.text_in(dig(data, "output", "additionalContext")):
                    yield Text(Form.HOOK, text, name=t.string(data.get("hookType")))
            case other if not other.startswith(_BOOKKEEPING):
                self.tally[t.UNKNOWN] += 1

    def _result(self, data: Record) -> Iterator[Event]:
        steps = self.calls.pop(data["toolCallId"], [])
        done = steps if data.get("success") else []
        yield from done
        yield from self.uses.pop(data["toolCallId"], ())
        text = t.text_in(data.get("result")) or t.flattened(data.get("error"))
        yield t.result_of(done[0] if done else None, text)

    def _notification(self, data: Record) -> Text:
        if dig(data, "kind", "type") != "instruction_discovered":
            return Text(Form.OWN, t.text_in(data.get("content")))
        path = data["kind"]["sourcePath"].replace("\\", "/")
        return Text(Form.FILE, None, paths.join(self.root, path))


def _uses(call: Record) -> list[t.Call]:
    if server := t.string(call.get("mcpConfigServerName") or call.get("mcpServerName")):
        return [t.Call(Kind.MCP, server)]
    if "-" in call["toolName"]:  # a server's tool, where the record does not say so
        return [t.Call(Kind.MCP, call["toolName"], is_guess=True)]
    return t.skills_printed(dig(call, "arguments", "command"))


def _reply(data: Record, used: Record, written_at: object) -> Iterator[Event]:
    if isinstance(tools := used.get("toolTokenCount"), int):
        yield t.Preamble("tools", (Text(Form.OWN, "", tokens=tools),))
    yield t.Request(t.string(data.get("model")), t.moment(written_at))
    yield from t.usage(used.get("inputTokens"))
    calls = [call.get("arguments") for call in data.get("toolRequests") or ()]
    yield Text(Form.TALK, t.text_in(data.get("content")) + t.flattened(calls))


def _steps(tool: str, arguments: object) -> list[Step]:
    if tool == "apply_patch":
        return list(t.patch_steps(t.flattened(arguments)))
    kind, field = _TOOLS.get(tool, (None, ""))
    return list(filter(None, [t.step(kind, dig(arguments, field))]))


def _prompt(text: str, root: str) -> Iterator[Text]:
    yield Text(Form.OWN, _IN_PROMPT.sub("", text), is_mixed=True)
    for found in _IN_PROMPT.finditer(text):
        if found["file"] is not None:
            yield Text(Form.FILE, _IMPORT_TAG.sub("", found["file"]), is_mixed=True)
        elif found["rule"]:
            path = paths.join(root, found["rule"].replace("\\", "/"))
            yield Text(Form.LISTING, found[0], path, kind=Kind.RULE)
        else:
            form = Form.OWN if "<location>builtin<" in found[0] else Form.LISTING
            yield Text(form, found[0], name=found["skill"], kind=Kind.SKILL)


READER = t.Reader(
    find=find,
    recognise=recognise,
    read=read,
    records=lambda load, _env: load.kind is not Kind.AGENT,
    unrecorded="the tools, the list of subagents, and the text of files that arrive on a read",
    has_servers=False,
)
