"""Ask a server what it offers, through the official SDK. Nothing of it outlives the question."""

import logging
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import IO, Any, NamedTuple, TextIO, cast

import anyio
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client
from mcp.types import CONNECTION_CLOSED, METHOD_NOT_FOUND

from whyload.measure.offer import Failure, Offer, Outcome
from whyload.mechanisms.server_definitions import Definition, Transport

MOST_PAGES = 200
_AT_ONCE = 4
_LONGEST_EVENT = 32 * 1024 * 1024  # the SDK's own limit is under the largest lists of tools
_LOG_TAIL = 2_000
_UNSUPPORTED_VERSION = -32022
_NO_LOGIN, _NOT_STREAMABLE = {401, 403}, {400, 404, 405}
# The SDK tells no process id, and stops a server's children only if the server itself lingers.
_TELLING_ITS_ID = ["/bin/sh", "-c", 'echo $$ >&2; exec "$@"', "sh"] if os.name == "posix" else []


class _Endless(Exception):
    pass


class _Listing(NamedTuple):
    entries: list[Any]
    pages: int


def ask_all(definitions: Sequence[Definition], time_limit: float) -> list[Offer | Failure]:
    """Their variables are expanded already. Each has `time_limit` seconds of its own."""
    answers: dict[int, Offer | Failure] = {}

    async def ask(number: int, turns: anyio.Semaphore) -> None:
        async with turns:
            answers[number] = await _Question(definitions[number]).ask(time_limit)

    async def ask_each() -> None:
        turns = anyio.Semaphore(_AT_ONCE)
        async with anyio.create_task_group() as group:
            for number in range(len(definitions)):
                group.start_soon(ask, number, turns)

    with _quiet_and_interruptible():
        anyio.run(ask_each)
    return [answers[number] for number in range(len(definitions))]


@contextmanager
def _quiet_and_interruptible() -> Iterator[None]:
    """The SDK logs tracebacks with the server's own text. Any signal to end acts as Ctrl-C does."""
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    before = {}
    with suppress(ValueError):  # only the main thread may handle signals
        before = {
            n: signal.signal(n, lambda *_: signal.raise_signal(signal.SIGINT)) for n in endings
        }
    logging.disable()
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
        for number, handler in before.items():
            signal.signal(number, handler)


class _Question:
    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._offer: Offer | None = None  # it stands, even if the server then ends badly
        self._statuses: list[int] = []
        self._last_words = ""

    async def ask(self, time_limit: float) -> Offer | Failure:
        if obstacle := _obstacle(self._definition):
            return Failure(Outcome.FAILED, obstacle)
        try:
            with anyio.move_on_after(time_limit):
                await self._try_each_way()
        except Exception as error:  # a server can go wrong in any way, and the others go on
            return self._offer or self._failure(_innermost(error))
        reason = f"it gave no answer in {time_limit:g} s"
        return self._offer or self._login() or Failure(Outcome.TIMED_OUT, reason, self._last_words)

    async def _try_each_way(self) -> None:
        """Begin as the agents do, since an older server may not survive a newer greeting."""
        transport = self._definition.transport
        try:
            await self._list(transport, "legacy")
        except Exception as wrapped:
            code = error.code if isinstance(error := _innermost(wrapped), MCPError) else None
            if self._offer or self._login():
                raise
            if code in (_UNSUPPORTED_VERSION, METHOD_NOT_FOUND):
                await self._list(transport, "auto")
            elif transport is Transport.HTTP and _NOT_STREAMABLE.intersection(self._statuses[-1:]):
                await self._list(Transport.SSE, "legacy")
            else:
                raise

    async def _list(self, transport: Transport, mode: str) -> None:
        async with Client(self._streams(transport), mode=mode) as client:
            able = client.server_capabilities
            tools = await _all_of(client.list_tools, "tools", able.tools)
            prompts = await _all_of(client.list_prompts, "prompts", able.prompts)
            self._offer = Offer(
                tools=[tool.model_dump(by_alias=True) for tool in tools.entries],
                prompts=[prompt.name for prompt in prompts.entries],
                instructions=client.instructions or "",
                has_resources=able.resources is not None,
                pages=tools.pages,
            )

    @asynccontextmanager
    async def _streams(self, transport: Transport) -> AsyncIterator[Any]:
        url, headers = self._definition.url, dict(self._definition.headers)
        if transport is Transport.STDIO:
            async with self._process() as streams:
                yield streams
        elif transport is Transport.SSE:
            async with sse_client(
                url, headers, httpx_client_factory=self._http, max_sse_event_size=_LONGEST_EVENT
            ) as streams:
                yield streams
        else:
            async with (
                self._http(headers) as http,
                streamable_http_client(
                    url, http_client=http, max_sse_event_size=_LONGEST_EVENT
                ) as streams,
            ):
                yield streams

    def _http(self, headers: Any = None, timeout: Any = None, auth: Any = None) -> Any:
        async def note(response: Any) -> None:
            self._statuses.append(response.status_code)

        client = create_mcp_http_client(headers, timeout, auth)
        client.event_hooks["response"].append(note)
        return client

    @asynccontextmanager
    async def _process(self) -> AsyncIterator[Any]:
        server = self._definition
        words = [*_TELLING_ITS_ID, server.command, *server.args]
        start = StdioServerParameters(
            command=words[0], args=words[1:], env=dict(server.env), cwd=server.cwd
        )
        with tempfile.TemporaryFile() as log:
            try:
                async with stdio_client(start, cast(TextIO, log)) as streams:
                    yield streams
            finally:
                _kill_group(log)
                self._last_words = _last_line(log)

    def _login(self) -> Failure | None:
        refusals = _NO_LOGIN.intersection(self._statuses)
        return (
            Failure(Outcome.NEEDS_LOGIN, f"it answers HTTP {min(refusals)}") if refusals else None
        )

    def _failure(self, error: BaseException) -> Failure:
        if login := self._login():
            return login
        if isinstance(error, _Endless):
            return Failure(Outcome.ENDLESS, f"its list of {error} does not end")
        if self._statuses and self._statuses[-1] >= 400:
            return Failure(Outcome.FAILED, f"it answers HTTP {self._statuses[-1]}")
        if not self._definition.url and getattr(error, "code", None) == CONNECTION_CLOSED:
            return Failure(Outcome.FAILED, "it ended before it answered", self._last_words)
        is_unreached = self._definition.url and not self._statuses
        reason = "it cannot be reached" if is_unreached else "it gave no usable answer"
        return Failure(Outcome.FAILED, reason, " ".join(str(error).split()) or type(error).__name__)


def _obstacle(server: Definition) -> str | None:
    if server.transport is not Transport.STDIO:
        return None if server.url.startswith(("http://", "https://")) else "its URL is not http(s)"
    if not os.path.isdir(server.cwd):
        return f"its folder {server.cwd} does not exist"
    command = server.command
    path = os.path.join(server.cwd, command) if os.path.dirname(command) else command
    if "\0" in path or not shutil.which(path, path=server.env.get("PATH")):
        return f"the command {command} is not found, or cannot be run"
    return None


async def _all_of(fetch: Callable[..., Awaitable[Any]], key: str, ability: object) -> _Listing:
    entries: list[Any] = []
    cursors: list[str | None] = [None]
    while ability is not None:
        try:
            page = await fetch(cursor=cursors[-1])
        except MCPError as error:
            if error.code != METHOD_NOT_FOUND:  # some servers claim more than they have
                raise
            break
        entries += getattr(page, key)
        if not page.next_cursor:
            break
        if page.next_cursor in cursors or len(cursors) == MOST_PAGES:
            raise _Endless(key)
        cursors.append(page.next_cursor)
    return _Listing(entries, len(cursors))


def _innermost(error: BaseException) -> BaseException:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _kill_group(log: IO[bytes]) -> None:
    log.seek(0)
    if sys.platform != "win32" and (first := log.readline(20).strip()).isdigit():
        with suppress(OSError):
            os.killpg(int(first), signal.SIGKILL)


def _last_line(log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL))
    # The first line is the process id, or the end of a longer line.
    lines = log.read(_LOG_TAIL).decode(errors="replace").splitlines()[bool(_TELLING_ITS_ID) :]
    telling = [line for line in lines if "error" in line.lower()] or lines
    return next((line.strip() for line in reversed(telling) if line.strip()), "")
