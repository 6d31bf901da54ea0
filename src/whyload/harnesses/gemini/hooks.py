"""Hooks: commands whose JSON output can add context."""

import json
import re
from copy import deepcopy

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.formats.hook_tables import Handler, handlers, json_output
from whyload.formats.settings import Table, dig, parse_json
from whyload.harnesses.gemini.extensions import Extension
from whyload.harnesses.gemini.facts import FACTS
from whyload.harnesses.gemini.results import Result
from whyload.harnesses.gemini.settings import Settings, expand
from whyload.model import Cause, Code, Hook, Item, Kind, Piece, Problem, Reach, Tier
from whyload.session import Command, Output, Run
from whyload.session.hooks import (
    matcher_pattern,
    prints_prose,
    settle_hook_file,
    silence_hook,
    unknown_event,
)
from whyload.session.layers import Layer
from whyload.wording import nearest, series

EVENTS = FACTS.observed(
    "hooks",
    "SessionStart, BeforeAgent and AfterTool hooks can add context. BeforeTool hooks cannot.",
    "hooks-inject-context",
)
OUTPUT = FACTS.observed(
    "hooks",
    "The hooks of the user's and the project's settings all run. Only the JSON field "
    "`hookSpecificOutput.additionalContext` reaches the model; plain output does not.",
    "hooks-sources-and-formats",
)

_PROMPT_EVENTS = ("SessionStart", "BeforeAgent")
_HEARD = (*_PROMPT_EVENTS, "AfterTool")
_SOURCES = ("startup", "resume", "clear")
_EVENTS = (
    *_HEARD,
    *("BeforeTool", "AfterAgent", "SessionEnd", "PreCompress", "Notification"),
    *("BeforeModel", "AfterModel", "BeforeToolSelection"),
)
_CLAUDE_EVENTS = {
    "UserPromptSubmit": "BeforeAgent",
    "PreToolUse": "BeforeTool",
    "PostToolUse": "AfterTool",
    "Stop": "AfterAgent",
    "PreCompact": "PreCompress",
}
_CLAUDE_TOOLS = re.compile(r"(?:(?:Bash|Read|Edit|MultiEdit|Write|Grep|Glob)\|?)+")
_WRAPPER = 29


class Registered(Struct, frozen=True):
    hook: Hook
    name: str
    seconds: float


class Hooks:
    def __init__(self, run: Run, settings: Settings) -> None:
        self.run, self.settings = run, settings
        self._registered: list[Registered] = []

    def declare(self, extensions: list[Extension]) -> None:
        added = (self._hooks_of(extension) for extension in extensions)
        for layer in [*self.settings.layers, *added]:
            for handler in handlers(layer.table.get("hooks")):
                if fault := _fault(handler):
                    cause = layer.cause("hooks", handler.event)
                    self.run.notice(layer.path, cause.line, fault)
                    item = Item(layer.path, Kind.HOOK, handler.event)
                    self.run.reject(item, replace(fault, causes=(cause,)))
                else:
                    self._register(layer, handler)
            settle_hook_file(self.run, layer.path, layer.table, {"hooks"})

    def fire(
        self, event: str, subject: str | None, details: Table, result: Result | None = None
    ) -> list[Hook]:
        """Run an event's hooks whose matchers fit `subject`. Returns those that added context."""
        run, cwd = self.run, self.run.env.cwd
        chosen: dict[tuple[str, str], Registered] = {}
        for entry in self._registered:
            if entry.hook.event == event and _matches(entry.hook, subject):
                chosen.setdefault((entry.name, entry.hook.command), entry)
        common = {"session_id": run.session_id, "transcript_path": "", "cwd": cwd}
        stdin = json.dumps({**common, "hook_event_name": event, **details})
        variables = dict.fromkeys(("GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR"), cwd)
        hooks = [entry.hook for entry in chosen.values()]
        commands = [
            Command(e.hook.command, cwd, stdin, variables, e.seconds) for e in chosen.values()
        ]
        outputs = zip(hooks, run.execute(commands, [hook.item for hook in hooks]), strict=True)
        result = result or Result(run, 0, capped=False)
        return [hook for hook, output in outputs if output and self._hear(hook, output, result)]

    def _hooks_of(self, extension: Extension) -> Layer:
        path = paths.child(extension.folder, "hooks/hooks.json")
        table = deepcopy(self.run.read_settings(path, parse_json, EVENTS) or {})
        variables = {"extensionPath": extension.folder, "workspacePath": self.run.env.cwd, "/": "/"}
        for handler in handlers(table.get("hooks")):
            handler.fields["command"] = expand(handler.fields.get("command"), variables)
        return Layer(path, table, self.run.tree.text(path) or "")

    def _register(self, layer: Layer, handler: Handler) -> None:
        command, name = handler.fields["command"], str(handler.fields.get("name") or "")
        hook = Hook(
            path=layer.path,
            event=handler.event,
            command=command,
            reach=Reach.JSON if handler.event in _HEARD else Reach.NONE,
            matcher=handler.matcher,
            line=handler.line(layer.text, command),
        )
        if self.settings.withholds(hook.item):
            return
        if causes := self._switched_off_by(name or command):
            reason, fix = "`hooksConfig` switches it off", "remove that setting"
            self.run.reject(hook.item, Problem(Code.DISABLED, reason, fix, causes))
            return
        timeout = handler.fields.get("timeout")
        seconds = timeout / 1000 if isinstance(timeout, int | float) and 0 < timeout < 1e9 else 60
        self._registered.append(Registered(hook, name, seconds))
        self.run.hook(hook, EVENTS)
        if problem := _unmatchable(hook):
            self.run.notice(hook.path, hook.line, problem)
        if hook.event in _PROMPT_EVENTS and prints_prose(command):
            self._report_unheard(hook)

    def _switched_off_by(self, name: str) -> tuple[Cause, ...]:
        if self.settings.is_off("hooksConfig", "enabled"):
            return self.settings.causes("hooksConfig", "enabled")
        layer = self.settings.union("hooksConfig", "disabled").get(name)
        return (layer.cause("hooksConfig", "disabled"),) if layer else ()

    def _hear(self, hook: Hook, output: Output, result: Result) -> bool:
        reply = json_output(output.stdout.strip() or output.stderr.strip())
        text = dig(reply, "hookSpecificOutput", "additionalContext")
        if not isinstance(text, str) or not text:
            if output.stdout.strip() and (reply is None or "additionalContext" in reply):
                self._report_unheard(hook)
            return False
        pieces = [Piece(hook.path, text.replace("<", "&lt;").replace(">", "&gt;"))]
        trigger = f"from a hook on {hook.event}"
        result.add(hook.item, pieces, Tier.INVOKED, OUTPUT, wrapper=_WRAPPER, trigger=trigger)
        return True

    def _report_unheard(self, hook: Hook) -> None:
        reason = "what it prints is not the JSON form that reaches the model"
        fix = 'print only {"hookSpecificOutput": {"additionalContext": "…"}}'
        problem = Problem(Code.HOOK_UNHEARD, reason, fix, (Cause(hook.path, hook.line),), OUTPUT)
        silence_hook(self.run, hook, problem)


def _fault(handler: Handler) -> Problem | None:
    event, fields = handler.event, handler.fields
    if event not in _EVENTS:
        meant = [_CLAUDE_EVENTS[event]] if event in _CLAUDE_EVENTS else nearest(event, _EVENTS)
        return unknown_event(event, meant, None, "remove it, or use an event such as BeforeAgent")
    if not handler.grouped:
        reason = f"a hook that stands directly under {event} is ignored"
        return Problem(Code.BAD_CONFIG, reason, 'wrap it in {"hooks": [ … ]}')
    if fields.get("type") != "command" or not isinstance(fields.get("command"), str):
        fix = 'give it "type": "command" and a "command" string'
        return Problem(Code.BAD_CONFIG, f"a hook on {event} is not a command, and is ignored", fix)
    return None


def _unmatchable(hook: Hook) -> Problem | None:
    """A matcher that was written for another harness."""
    if hook.event == "SessionStart" and not any(_matches(hook, source) for source in _SOURCES):
        reason = f"`{hook.matcher}` never matches: a SessionStart matcher is one exact word"
        return Problem(Code.BAD_CONFIG, reason, f"remove it, or use {series(_SOURCES, 'or')}")
    if hook.event.endswith("Tool") and _CLAUDE_TOOLS.fullmatch(hook.matcher or ""):
        reason = f"`{hook.matcher}` names another harness's tools, so the hook never runs"
        fix = "use its own names, such as read_file, replace, write_file and run_shell_command"
        return Problem(Code.BAD_CONFIG, reason, fix)
    return None


def _matches(hook: Hook, subject: str | None) -> bool:
    matcher = (hook.matcher or "").strip()
    if subject is None or matcher in ("", "*", subject):
        return True
    pattern = matcher_pattern(matcher) if hook.event == "AfterTool" else None
    return bool(pattern and pattern.search(subject))
