"""Hooks: commands whose JSON output can add context."""

import json
import re

from msgspec import Struct

from whyload.formats.hook_tables import Handler, handlers, json_output
from whyload.formats.settings import Table, dig
from whyload.harnesses.gemini.facts import FACTS
from whyload.harnesses.gemini.settings import Layer, Settings
from whyload.model import Cause, Code, Hook, Problem, Reach, Tier
from whyload.session import Command, Output, Run
from whyload.wording import nearest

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

_HEARD = ("SessionStart", "BeforeAgent", "AfterTool")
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
_WRAPPER = 29


class Registered(Struct, frozen=True):
    hook: Hook
    name: str
    seconds: float


class Hooks:
    def __init__(self, run: Run, settings: Settings) -> None:
        self.run, self.settings = run, settings
        self._registered: list[Registered] = []

    def declare(self, layer: Layer) -> None:
        for handler in handlers(layer.table.get("hooks")):
            if fault := _fault(handler):
                line = layer.cause("hooks", handler.event).line
                self.run.notice(layer.path, line, fault)
            else:
                self._register(layer, handler)

    def fire(self, event: str, subject: str | None, details: Table) -> None:
        """Run an event's hooks. `subject` is what their matchers are tried on."""
        run, cwd = self.run, self.run.env.cwd
        chosen: dict[tuple[str, str], Registered] = {}
        for entry in self._registered:
            if entry.hook.event == event and _matches(entry.hook, subject):
                chosen.setdefault((entry.name, entry.hook.command), entry)
        common = {"session_id": "whyload", "transcript_path": "", "cwd": cwd}
        stdin = json.dumps({**common, "hook_event_name": event, **details})
        variables = dict.fromkeys(("GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR"), cwd)
        hooks = [entry.hook for entry in chosen.values()]
        commands = [
            Command(e.hook.command, cwd, stdin, variables, e.seconds) for e in chosen.values()
        ]
        for hook, output in zip(hooks, run.execute(commands, [h.item for h in hooks]), strict=True):
            if output:
                self._hear(hook, output)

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
        if causes := self._switched_off_by(name or command):
            reason, fix = "`hooksConfig` switches it off", "remove that setting"
            self.run.reject(hook.item, Problem(Code.DISABLED, reason, fix, causes))
            return
        timeout = handler.fields.get("timeout")
        seconds = timeout / 1000 if isinstance(timeout, int | float) and 0 < timeout < 1e9 else 60
        self._registered.append(Registered(hook, name, seconds))
        self.run.hook(hook, EVENTS)

    def _switched_off_by(self, name: str) -> tuple[Cause, ...]:
        if self.settings.value("hooksConfig", "enabled") is False:
            return self.settings.causes("hooksConfig", "enabled")
        layer = self.settings.union("hooksConfig", "disabled").get(name)
        return (layer.cause("hooksConfig", "disabled"),) if layer else ()

    def _hear(self, hook: Hook, output: Output) -> None:
        printed = output.stdout.strip() or output.stderr.strip()
        reply = json_output(printed)
        text = dig(reply, "hookSpecificOutput", "additionalContext")
        if isinstance(text, str) and text:
            text = text.replace("<", "&lt;").replace(">", "&gt;")
            trigger = f"from a {hook.event} hook"
            self.run.send(hook.item, text, Tier.INVOKED, OUTPUT, trigger=trigger, wrapper=_WRAPPER)
        elif output.stdout.strip() and (reply is None or "additionalContext" in reply):
            reason = "its output is not the JSON form that reaches the model"
            fix = 'print only {"hookSpecificOutput": {"additionalContext": "…"}}'
            problem = Problem(
                Code.HOOK_UNHEARD, reason, fix, (Cause(hook.path, hook.line),), OUTPUT
            )
            self.run.notice(hook.path, hook.line, problem)


def _fault(handler: Handler) -> Problem | None:
    event, fields = handler.event, handler.fields
    if event not in _EVENTS:
        meant = _CLAUDE_EVENTS.get(event) or next(iter(nearest(event, _EVENTS)), None)
        fix = f"write {meant}" if meant else "remove it, or use an event such as BeforeAgent"
        return Problem(Code.UNKNOWN_KEY, f"{event} is no event, so its hooks never run", fix)
    if not handler.grouped:
        reason = f"a hook that stands directly under {event} is ignored"
        return Problem(Code.BAD_CONFIG, reason, 'wrap it in {"hooks": [ … ]}')
    if fields.get("type") != "command" or not isinstance(fields.get("command"), str):
        fix = 'give it "type": "command" and a "command" string'
        return Problem(Code.BAD_CONFIG, f"a hook on {event} is not a command, and is ignored", fix)
    return None


def _matches(hook: Hook, subject: str | None) -> bool:
    matcher = (hook.matcher or "").strip()
    if subject is None or matcher in ("", "*", subject):
        return True
    try:
        return hook.event == "AfterTool" and bool(re.search(matcher, subject))
    except re.error:
        return False
