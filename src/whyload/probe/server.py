"""The scripted model: a server on loopback that takes a scenario's steps and keeps the requests."""

import json
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any

from msgspec.structs import replace

from whyload.model import Step, StepKind
from whyload.spec.driving import Driver, Move, Post, Reply, Request, Thread

_CHILD_WAIT = 30.0


class Script:
    """Answers the main thread's request k with step k + 1, and any other with its last word."""

    def __init__(self, driver: Driver, steps: Sequence[Step]) -> None:
        self._driver, self._steps = driver, steps
        self._under_way = 0  # the number of the step that was last asked for
        self._compacting: Move | None = None  # the last round of a compaction that is not over
        self._changed = threading.Condition()
        self.main: list[Request] = []
        self.children: dict[int, Request] = {}  # each subagent's first request, by step
        self.model: str | None = None
        self.finished = threading.Event()
        self.fault: str | None = None  # a request that the driver could not make sense of

    def answer(self, post: Post) -> Reply | None:
        if (request := self._driver.read(post)) is None:
            return None
        with self._changed:
            move = self._note(post, request)
        return self._driver.reply(post, request, move)

    def _note(self, post: Post, request: Request) -> Move | None:
        taken = len(self.main)
        if request.thread is Thread.CHILD:
            self.children.setdefault(request.step or self._under_way, request)
            self._changed.notify_all()
        if request.thread is not Thread.MAIN or self.finished.is_set():
            return None
        if (last := self._compacting) and last.mark in json.dumps(post.body):
            return self._next_round(last)
        self._compacting = None
        self.main.append(request)
        self.model = self.model or post.body.get("model")
        if self._driver.awaits_child(post, taken):
            self._changed.wait_for(lambda: taken in self.children, _CHILD_WAIT)
        if taken == len(self._steps):
            self.finished.set()
            return None
        step, self._under_way = self._steps[taken], taken + 1
        move = Move(taken + 1, step, _passage(step.target) if step.kind is StepKind.EDIT else "")
        self._compacting = move if step.kind is StepKind.COMPACT else None
        return move

    def _next_round(self, last: Move) -> Move | None:
        if last.is_last_round:
            self.fault = f"it did not compact at step {last.number}: is that switched off?"
            return None
        self._compacting = replace(last, round=last.round + 1)
        return self._compacting


def _passage(file: str) -> str:
    """Return text that occurs once in the file, as the editing tools demand."""
    with suppress(OSError):
        text = Path(file).read_text("utf-8-sig", "replace")
        lines = (line for line, count in Counter(text.split("\n")).items() if count == 1)
        return next((line for line in lines if line.strip() and text.count(line) == 1), text)
    return ""


class _Server(ThreadingTCPServer):  # not HTTPServer, which looks the host's name up
    daemon_threads = True
    script: Script

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A harness that is stopped drops its connections."""


class _Handler(BaseHTTPRequestHandler):
    """It is also the harness's proxy, and refuses whatever is meant for another host."""

    server: _Server

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        reply = self._answer(data) if self.path.startswith("/") else None
        if reply is None:
            self.send_error(404)
            return
        body = reply.body.encode()
        self.send_response(200)
        self.send_header("content-type", reply.content_type)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_CONNECT(self) -> None:
        """Some versions ignore NO_PROXY, and ask for a tunnel to this very server."""
        if self.path != f"127.0.0.1:{self.server.server_address[1]}":
            self.send_error(403)
            return
        self.send_response(200)
        self.end_headers()
        self.close_connection = False  # the tunnel's request is the next on this connection

    def _answer(self, data: bytes) -> Reply | None:
        path = self.path.partition("?")[0]
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            return self.server.script.answer(Post(path, headers, json.loads(data)))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            self.server.script.fault = f"whyload cannot read its request to {path}: {error!r}"
            return None

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serving(script: Script) -> Iterator[str]:
    """Serve `script`, and yield the URL at which it answers."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.script = script
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
