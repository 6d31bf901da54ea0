"""Claude Code's transcripts: ~/.claude/projects/FOLDER/ID.jsonl, and one for each subagent."""

import re
import shlex
from collections.abc import Iterable, Iterator
from glob import escape, glob

from msgspec.structs import replace

from whyload import paths
from whyload.formats.settings import dig, strings
from whyload.harnesses.claude.bundled import BUNDLED
from whyload.harnesses.claude.folders import HOME, slug
from whyload.harnesses.claude.shell import SHELL, plain_reads
from whyload.mechanisms.shell_tool import SEARCHERS
from whyload.model import Environment, Kind, Step, StepKind
from whyload.regexes import regex
from whyload.spec import transcripts as t
from whyload.spec.transcripts import Event, Form, Record, Tally, Text, Transcript

_LONGEST_FOLDER_NAME = 200  # past it, a hash follows
_SERVER_TOOL = regex(r"mcp__(.+?)__")
_TOOLS = {
    "Read": (StepKind.READ, "file_path"),
    "Edit": (StepKind.EDIT, "file_path"),
    "MultiEdit": (StepKind.EDIT, "file_path"),
    "NotebookEdit": (StepKind.EDIT, "notebook_path"),
    "Write": (StepKind.WRITE, "file_path"),
    "Skill": (StepKind.SKILL, "skill"),
    "Agent": (StepKind.AGENT, "subagent_type"),
    "Task": (StepKind.AGENT, "subagent_type"),
}
_BOOKKEEPING = {
    *("api-request", "api-request-blob", "api-request-route", "atis-latch", "call-started"),
    *("cost-state", "last-prompt", "queue-operation", "tools-used", "summary", "progress"),
    "file-history-snapshot",
}
_RESOURCE_TOOLS = ("ListMcpResourcesTool", "ReadMcpResourceTool")
_TYPED = regex(r"(?:<command-message>[^<]*</command-message>\s*)?<command-name>/?([^<]+)<")
_COMMAND = regex(r"<command-message>[^<]*</command-message>\s*<command-name>/([^<]+)<")
_SKILL_BODY = regex(r"Base directory for this skill: (.+)")
_NESTED_FILE = regex(r"Contents of (.+?):\n\n")


def find(env: Environment) -> Iterator[Transcript]:
    home = env.variables.get(HOME.folder_variable or "") or f"{env.home}/{HOME.folder}"
    start = slug(env.root)[:_LONGEST_FOLDER_NAME]
    for path in glob(f"{escape(home)}/projects/{start}*/*.jsonl"):
        yield from recognise(paths.from_native(path))


def recognise(path: str) -> list[Transcript]:
    # The logs of MCP servers name the folder and the run too, but have no type.
    for record in (record for record in t.head_of(path, 100) if "type" in record):
        if (cwd := t.slashed(record.get("cwd"))) and (run := t.string(record.get("sessionId"))):
            subagent = t.string(record.get("agentId")) if record.get("isSidechain") else None
            found = Transcript(
                harness="claude",
                id=subagent or run,
                parent=subagent and run,
                path=path,
                cwd=cwd,
                modified=t.modified(path),
                version=t.string(record.get("version")),
            )
            return [found]
    return []


def read(transcript: Transcript, tally: Tally) -> Iterator[Event]:
    yield from _Thread(tally).events(transcript.path)
    folder = escape(transcript.path.removesuffix(".jsonl"))
    files = [one.path for one in transcript.subagents or ()]
    files = files or glob(f"{folder}/subagents/**/agent-*.jsonl", recursive=True)
    for path in sorted(files, key=t.modified):
        about = next(t.head_of(path.removesuffix(".jsonl") + ".meta.json"), {})
        yield t.Switch(path, t.string(about.get("agentType")))
        yield from _Thread(tally).events(path)


class _Thread:
    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.reply: object = None
        self.calls: dict[str, Step | None] = {}
        self.uses: dict[str, list[t.Call]] = {}
        self.command: str | None = None

    def events(self, path: str) -> Iterator[Event]:
        for record in t.records_in(path, self.tally):
            key = t.string(record.get("uuid"))
            for event in t.guarded(self._record(record), self.tally):
                yield replace(event, key=key) if isinstance(event, Text) else event

    def _record(self, record: Record) -> Iterator[Event]:
        match record.get("type"):
            case "assistant":
                yield from self._reply(record["message"], record.get("timestamp"))
            case "agent-setting":  # the main thread runs as this subagent
                yield t.Call(Kind.AGENT, t.string(record.get("agentSetting")), is_guess=True)
            case "user":
                yield from self._user(record["message"]["content"], bool(record.get("isMeta")))
            case "attachment":
                yield from _attachment(record["attachment"], t.text_in(record.get("rendered")))
            case "api-request-shape":
                yield from _prompt(record["shape"].get("system"), record["shape"].get("tools"))
            case "system" if record.get("subtype") == "compact_boundary":
                kept = record.get("compactMetadata", {}).get("preservedMessages", {})
                yield t.Compaction(set(kept.get("uuids", ())))
            case other if other != "system" and other not in _BOOKKEEPING:
                self.tally[t.UNKNOWN] += 1

    def _reply(self, message: Record, written_at: object) -> Iterator[Event]:
        if message.get("model") == "<synthetic>":  # an error that the harness words as a reply
            return
        # Each block of one reply has a record of its own.
        if message["id"] != self.reply:
            self.reply = message["id"]
            yield t.Request(t.string(message.get("model")), t.moment(written_at))
        used = message.get("usage") or {}
        parts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        yield from t.usage(*map(used.get, parts))
        for block in message["content"]:
            if block["type"] == "tool_use":
                kind, field = _TOOLS.get(block["name"], (None, ""))
                unnamed = "general-purpose" if kind is StepKind.AGENT else None
                self.calls[block["id"]] = t.step(kind, block["input"].get(field, unnamed))
                self.uses[block["id"]] = _uses(block["name"], block["input"])
                if block["name"] == SHELL.name:
                    self.calls[block["id"]] = _shell_read(block["input"].get("command"))
            yield Text(Form.TALK, t.text_in(block) or t.flattened(block.get("input")))

    def _user(self, content: str | list[Record], is_meta: bool) -> Iterator[Event]:
        for block in [{"text": content}] if isinstance(content, str) else content:
            text, done = t.text_in(block), None
            if block.get("type") == "tool_result":
                done = self.calls.pop(block["tool_use_id"], None)
                done = None if block.get("is_error") else done
                yield from self.uses.pop(block["tool_use_id"], ())
                yield from filter(None, (done, t.result_of(done, text)))
            elif is_meta and _SKILL_BODY.match(text):
                yield _skill(text)
            elif is_meta and self.command:
                yield Text(Form.SKILL, text, name=self.command, kind=Kind.PROMPT)
            else:
                yield from _typed(text)
                yield Text(Form.TALK, text)
            # A command's body follows the record of its call, and has no mark of its own.
            self.command = called[1] if (called := _COMMAND.match(text)) else None
            if done and done.kind is StepKind.SKILL:
                self.command = done.target.removeprefix("/")


def _uses(tool: str, arguments: Record) -> list[t.Call]:
    if server := _SERVER_TOOL.match(tool):
        return [t.Call(Kind.MCP, server[1])]
    if tool in _RESOURCE_TOOLS:
        return [t.Call(Kind.MCP, t.string(arguments.get("server")), is_guess=True)]
    return t.skills_printed(arguments.get("command"))


def _typed(text: str) -> Iterator[t.Call]:
    """A skill that runs in a fork leaves no body here. The name may be a built-in command's."""
    if called := _TYPED.match(text):
        server = _SERVER_TOOL.match(called[1])
        kind, name = (Kind.MCP, server[1]) if server else (Kind.SKILL, called[1])
        yield t.Call(kind, name, is_guess=True)


def _prompt(system: object, tools: object) -> Iterator[Event]:
    yield t.Preamble("system", (Text(Form.OWN, t.text_in(system)),))
    if isinstance(tools, list) and tools:
        named = [(str(dig(tool, "name")), t.flattened(tool)) for tool in tools]
        own = [tool for tool in tools if not _SERVER_TOOL.match(str(dig(tool, "name")))]
        yield t.Preamble("tools", (Text(Form.OWN, t.flattened(own)), *_by_server(named)))


def _by_server(tools: Iterable[tuple[str, str]]) -> Iterator[Text]:
    """Join the texts of each server's tools, which come with their names."""
    texts: dict[str, list[str]] = {}
    for name, text in tools:
        if server := _SERVER_TOOL.match(name):
            texts.setdefault(server[1], []).append(text)
    return (
        Text(Form.LISTING, "\n".join(own), name=name, kind=Kind.MCP) for name, own in texts.items()
    )


def _attachment(item: Record, rendered: str) -> Iterator[Event]:
    if item["type"] == "prompt_snapshot":  # its tools include deferred ones, which are not sent
        yield from _prompt(item.get("systemPrompt"), None)
    elif item["type"] == "file":  # one that the prompt mentions, or that a compaction restores
        done = t.step(StepKind.READ, item.get("filename"))
        yield from filter(None, (done, t.result_of(done, rendered)))
    elif texts := [*_guidance(item, rendered), *_of_servers(item)]:
        yield from texts
        wrapping = len(rendered) - sum(len(text.text or "") for text in texts)
        yield Text(Form.OWN, " " * wrapping)
    else:
        yield Text(Form.OWN, rendered)


def _guidance(item: Record, rendered: str) -> Iterator[Text]:
    match item["type"]:
        case "instructions":
            yield from map(_file, item["files"])
        case "nested_memory":
            yield _file(item["content"])
        case "skill_listing":
            # A description may hold a list of its own.
            names = "|".join(map(re.escape, strings(item.get("names"))))
            start = rf"(?:{names})(?:: |\n| \(|$)" if names else ""
            entries = re.split(rf"\n(?=- {start})", item["content"])
            yield from _listed(Kind.SKILL, entries, set(BUNDLED))
        case "agent_listing_delta":
            yield from _listed(Kind.AGENT, item["addedLines"], set(item.get("builtInTypes", ())))
        case "invoked_skills":
            bodies = (_skill(skill["content"], skill["name"]) for skill in item["skills"])
            yield from (replace(body, is_echo=True) for body in bodies)
        case "hook_success" if rendered:
            yield Text(Form.HOOK, t.text_in(item["content"]), name=t.string(item.get("hookEvent")))
        case "hook_additional_context":
            for text in map(t.text_in, item["content"]):
                if item.get("hookName") == "tool.call" and (nested := _NESTED_FILE.match(text)):
                    yield Text(Form.FILE, text[nested.end() :], t.slashed(nested[1]))
                else:
                    yield Text(Form.HOOK, text, name=t.string(item.get("hookEvent")))


def _of_servers(item: Record) -> Iterator[Text]:
    if item["type"] == "deferred_tools_delta":
        yield from _by_server((line, line) for line in strings(item.get("addedLines")))
    elif item["type"] == "mcp_instructions_delta":
        for name, text in zip(item["addedNames"], item.get("addedBlocks", ()), strict=False):
            yield Text(Form.LISTING, t.text_in(text), name=t.string(name), kind=Kind.MCP)


def _file(file: Record) -> Text:
    is_personal = file.get("type") in ("User", "Local")
    text = t.text_in(file["content"])
    return Text(Form.FILE, text, t.slashed(file["path"]), is_personal=is_personal)


def _listed(kind: Kind, entries: list[str], built_in: set[str]) -> Iterator[Text]:
    for entry in entries:
        name = re.split(r": |\n| \(", entry.removeprefix("- "), maxsplit=1)[0]
        yield Text(Form.OWN if name in built_in else Form.LISTING, entry, name=name, kind=kind)


def _shell_read(line: object) -> Step | None:
    """A command is a step only if it can bring files. A search's pattern may be private."""
    reads = plain_reads(line) if isinstance(line, str) else []
    if not reads or any(one.program in SEARCHERS for one in reads):
        return None
    return Step(StepKind.SHELL, "; ".join(shlex.join(one.words) for one in reads))


def _skill(body: str, name: object = None) -> Text:
    folder = t.slashed(found[1]) if (found := _SKILL_BODY.match(body)) else None
    path = folder and paths.child(folder, "SKILL.md")
    return Text(Form.SKILL, body, path, t.string(name) or paths.name(folder or ""))


READER = t.Reader(find=find, recognise=recognise, read=read)
