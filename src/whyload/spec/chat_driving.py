"""The scripted model in the Chat Completions format, which most harnesses can be pointed at."""

import json
import re
from abc import abstractmethod

from whyload.formats.settings import Table, dig
from whyload.spec.driving import (
    IDLE_TOOL,
    LAST_WORD,
    MOVE_ID,
    Block,
    Driver,
    Move,
    Post,
    Reply,
    Request,
    Thread,
    blocks_of,
    text_of,
    tokens_used,
)

ToolCall = tuple[str, Table]  # a tool's name and its arguments
FILLABLE_WINDOW = 100_000  # the tokens that a compaction's rounds of `filler_call` are sure to pass


class ChatDriver(Driver):
    """A subclass says how to start its harness, and which tool takes each step."""

    @abstractmethod
    def tool_call(self, request: Request, move: Move) -> ToolCall:
        """Raise KeyError for a kind of step that the harness has no tool for."""

    def thread_of(self, post: Post) -> Thread:
        """A request for a title or a summary offers no tools."""
        return Thread.MAIN if post.body.get("tools") else Thread.ASIDE

    def read(self, post: Post) -> Request | None:
        is_chat = post.path.endswith("/chat/completions")
        return Request(self.thread_of(post), _blocks(post.body)) if is_chat else None

    def reply(self, post: Post, request: Request, move: Move | None) -> Reply:
        return _reply(post, self.call_for(request, move) if move else None, tokens_used(move))

    def call_for(self, request: Request, move: Move) -> Table:
        name, arguments = self.tool_call(request, move)
        function = {"name": name, "arguments": json.dumps(arguments)}
        return {"id": move.id, "type": "function", "function": function}


def filler_call(move: Move) -> ToolCall:
    """Make each round of a compaction long, for a harness that counts the tokens itself."""
    text = Move(move.number, move.step).idle_arguments["text"]
    return IDLE_TOOL, {"text": text.replace(move.mark, move.id) if move.round else text}


def listed_path(request: Request, skill: str) -> str:
    """Find a skill's file in the listing, for a harness whose model has to read it from there."""
    entry = rf"<name>{re.escape(skill)}</name>.*?<location>(.*?)</location>"
    found = re.search(entry, request.text, re.DOTALL)
    return found[1] if found else skill


def _blocks(body: Table) -> tuple[Block, ...]:
    """Split a Chat Completions request into the system prompt, tools and conversation."""
    system: list[Block] = []
    conversation: list[Block] = []
    for message in body["messages"]:
        if message["role"] == "assistant":  # a harness may put calls of its own in this voice
            calls = message.get("tool_calls") or ()
            conversation += blocks_of([c for c in calls if not c["id"].startswith(MOVE_ID)])
        else:
            is_opening = message["role"] in ("system", "developer") and not conversation
            (system if is_opening else conversation).extend(blocks_of(message.get("content")))
    tools = [Block(text_of(t), dig(t, t["type"], "name")) for t in body.get("tools") or ()]
    return (*system, *tools, *conversation)


def _reply(post: Post, call: Table | None, used: int) -> Reply:
    """Build a Chat Completions answer, streamed if the request asks for that."""
    said = {"tool_calls": [{"index": 0, **call}]} if call else {"content": LAST_WORD}
    is_streamed = bool(post.body.get("stream"))
    choice = {
        "index": 0,
        "delta" if is_streamed else "message": {"role": "assistant", "content": None, **said},
        "finish_reason": "tool_calls" if call else "stop",
    }
    usage = {"prompt_tokens": used, "completion_tokens": 1, "total_tokens": used + 1}
    answer = {"id": "probe", "model": post.body.get("model"), "choices": [choice], "usage": usage}
    if is_streamed:
        return Reply(f"data: {json.dumps(answer)}\n\ndata: [DONE]\n\n", "text/event-stream")
    return Reply(json.dumps(answer | {"object": "chat.completion"}))
