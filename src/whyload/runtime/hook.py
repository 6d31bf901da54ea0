"""Answer a harness's prompt hook. It runs on every prompt, so a warm run imports little."""

from __future__ import annotations

import json
import os
import re
import sys
import zlib

from whyload import folders, router, snapshot
from whyload.runtime import inspector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LONGEST_EVENT = 16 * 1024 * 1024
_BYTES_PER_TOKEN = 4  # the tokenizer takes far longer to load than the hook may
_VARIABLES = ("HOME", "USERPROFILE", "WHYLOAD_", "XDG_")  # besides those of the harness


def run(harness: str, folder: str | None, version: str) -> None:
    """Never fails, and prints nothing unless all is well: a hook must not block a prompt."""
    try:
        event = json.loads(sys.stdin.buffer.read(_LONGEST_EVENT))
        sys.stdout.buffer.write(_answer(harness, folder or event.get("cwd") or ".", event, version))
        sys.stdout.flush()
    except json.JSONDecodeError:
        _complain("it expects the agent's event on stdin, as JSON")
    except Exception as error:
        _complain("; ".join(filter(None, [str(error) or repr(error), getattr(error, "hint", "")])))


def _complain(reason: str) -> None:
    print(f"whyload hook: nothing added: {reason}", file=sys.stderr)


def _answer(harness: str, cwd: str, event: dict[str, Any], version: str) -> bytes:
    cache, session = (
        folders.cache_folder(os.environ),
        event.get("session_id") or event.get("sessionId"),
    )
    key = harness, session
    record = snapshot.file_for(cache, "sessions-v1", *key)
    prompt = event.get("prompt")
    if not isinstance(prompt, str):  # a compaction, or a new start
        snapshot.save(record, key, {})
        return b""
    setup = _setup(cache, harness, os.path.abspath(cwd), version)
    dialect = setup["dialect"]
    if dialect["foreign_variable"] in os.environ and dialect["own_key"] not in event:
        return b""
    sent = (snapshot.load(record, key) if session else None) or {}
    before = dict(sent)
    answer = _addition(setup, prompt, sent)
    if session and sent != before:
        snapshot.save(record, key, sent)
    return answer


def _setup(cache: str, harness: str, cwd: str, version: str) -> Any:
    variables = sorted(pair for pair in os.environ.items() if pair[0].startswith(_VARIABLES))
    key = version, router.INDEX_VERSION, __file__, harness, cwd, variables
    file = snapshot.file_for(cache, "hook-v3", harness, cwd)
    setup = snapshot.load(file, key)
    if setup and _is_current(setup):
        return setup
    from whyload.runtime import hook_setup

    setup = hook_setup.prepare(harness, cwd)
    if setup["watched"] is not None:
        snapshot.save(file, key, setup)
    hook_setup.forget_old_sessions(os.path.join(cache, "sessions-v1"))
    return setup


def _is_current(setup: Any) -> bool:
    is_moved = any(os.environ.get(name) != value for name, value in setup["variables"].items())
    return not is_moved and snapshot.is_unchanged(setup["watched"])


def _addition(setup: Any, prompt: str, sent: dict[str, int]) -> bytes:
    """Notes in `sent` each body that it adds."""
    skills, dialect = setup["skills"], setup["dialect"]
    # Later in a prompt, /name is as likely to be a path or a page's address as a request.
    forced, routing = inspector.judge(setup["index"], skills, prompt, only_leading_slash=True)

    def is_new(name: str) -> bool:
        return sent.get(name) != zlib.crc32(skills[name][2].encode())

    native = _sent_by_harness(setup, prompt, forced)
    sent.update({name: zlib.crc32(skills[name][2].encode()) for name in native})
    guessed = [routing.inline] if routing.inline else []
    inlined, hinted = (guessed, []) if setup["inlines"] else ([], guessed)
    bodies = list(filter(is_new, forced or inlined))
    hints = list(filter(is_new, [*hinted, *routing.hints]))
    limit = dialect["cap"] if forced else min(dialect["cap"], setup["budget"] * _BYTES_PER_TOKEN)
    while bodies or hints:
        texts = [inspector.skill_text(name, skills[name][0], skills[name][2]) for name in bodies]
        texts.append(inspector.hint_text((n, skills[n][0], skills[n][1]) for n in hints))
        if len(answer := _encoded(dialect, "\n".join(texts).strip())) <= limit:
            sent.update({name: zlib.crc32(skills[name][2].encode()) for name in bodies})
            return answer
        # Half a procedure misleads, so a body that does not fit is pointed to instead.
        hints = [bodies.pop(), *hints][:3] if bodies else hints[:-1]
    return b""


def _sent_by_harness(setup: Any, prompt: str, forced: list[str]) -> list[str]:
    """List the skills that the prompt calls in the harness's own way."""
    dialect, mark = setup["dialect"], setup["dialect"]["mention_mark"]
    called = [name for name in forced if dialect["expands_slash"] and prompt.startswith(f"/{name}")]
    if mark and mark in prompt:
        called += re.findall(rf"{re.escape(mark)}([\w:-]+)", prompt)
    return [name for name in called if name in setup["native"] and name in setup["skills"]]


def _encoded(dialect: Any, text: str) -> bytes:
    answer: dict[str, Any] = {"additionalContext": text}
    if dialect["is_nested"]:
        answer = {"hookSpecificOutput": {"hookEventName": dialect["event"], **answer}}
    return json.dumps(answer, ensure_ascii=False).encode(errors="replace") + b"\n"
