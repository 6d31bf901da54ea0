"""The hooks that the layers register."""

import re

from msgspec import Struct

from whyload import paths
from whyload.formats.hook_tables import Handler, handlers
from whyload.formats.settings import Table, line_of, parse_json, table_at
from whyload.harnesses.codex.config import Config
from whyload.harnesses.codex.facts import FACTS
from whyload.model import Cause, Code, Hook, Problem, Reach
from whyload.session import Run
from whyload.wording import nearest

SOURCES = FACTS.observed(
    "hooks",
    "The hooks of every layer all run, the user's first, and hooks.json before config.toml. "
    "Claude Code's settings are not read.",
    "hook-sources",
)
REACH = FACTS.observed(
    "hooks",
    "JSON additionalContext reaches the model at session start, on the prompt, around a tool call "
    "and in a subagent. Plain output does not count around a tool call.",
    *("hook-additional-context", "hook-plain-output"),
)

EVENTS = {
    **dict.fromkeys(["SessionStart", "UserPromptSubmit", "SubagentStart"], Reach.PLAIN),
    **dict.fromkeys(["PreToolUse", "PostToolUse"], Reach.JSON),
    **dict.fromkeys(["PermissionRequest", "PreCompact", "PostCompact"], Reach.NONE),
    **dict.fromkeys(["Stop", "SubagentStop", "SessionEnd", "Interrupt"], Reach.NONE),
}
_WITHOUT_MATCHER = ("UserPromptSubmit", "Stop")
_NAMES = re.compile(r"[\w|]+", re.ASCII)


class Registered(Struct, frozen=True):
    hook: Hook
    fields: Table

    def matches(self, subjects: tuple[str, ...]) -> bool:
        matcher = self.hook.matcher
        if not matcher or matcher == "*" or self.hook.event in _WITHOUT_MATCHER:
            return True
        if _NAMES.fullmatch(matcher):
            return any(name in subjects for name in matcher.split("|"))
        return any(re.search(matcher, subject) for subject in subjects)


def register(config: Config) -> list[Registered]:
    run, found = config.run, []
    for layer in config.layers:
        path = paths.child(layer.folder, "hooks.json")
        table = run.read_settings(path, parse_json, SOURCES) or {}
        found += _in_file(run, path, table_at(table, "hooks"))
        found += _in_file(run, layer.path, table_at(layer.table, "hooks"))
    if config.get("features", "hooks") is False:
        reason, causes = "`hooks = false` switches hooks off", config.blame("features", "hooks")
        for entry in found:
            run.reject(entry.hook.item, Problem(Code.DISABLED, reason, "remove that line", causes))
        return []
    for entry in found:
        run.hook(entry.hook, REACH)
    return found


def _in_file(run: Run, path: str, events: Table) -> list[Registered]:
    text, found = (run.tree.text(path) or "") if events else "", []
    for handler in handlers(events):
        command = handler.fields.get("command")
        command = command if isinstance(command, str) else ""
        hook = Hook(
            path=path,
            event=handler.event,
            command=command,
            reach=EVENTS.get(handler.event, Reach.NONE),
            matcher=handler.matcher,
            line=handler.line(text, command) if command else line_of(text, handler.event),
        )
        if flaw := _flaw(handler, command):
            problem = Problem(*flaw, (Cause(path, hook.line),), SOURCES)
            run.reject(hook.item, problem)
            run.notice(path, hook.line, problem)
        else:
            found.append(Registered(hook, handler.fields))
    return found


def _flaw(handler: Handler, command: str) -> tuple[Code, str, str] | None:
    event = handler.event
    if event not in EVENTS:
        fix = next((f"write {meant}" for meant in nearest(event, EVENTS)), "use one of its events")
        return Code.UNKNOWN_KEY, f"{event} is no Codex event, so its hooks never run", fix
    if not handler.grouped:
        reason = f"a handler stands directly under {event}, so it never runs"
        return Code.BAD_CONFIG, reason, 'wrap it as {"hooks": [HANDLER]}'
    if handler.fields.get("type") != "command" or not command.strip():
        reason = f"a hook on {event} is not a command, so it is skipped"
        return Code.BAD_CONFIG, reason, 'give it type "command" and a command'
    if handler.matcher not in (None, "*") and event not in _WITHOUT_MATCHER:
        try:
            re.compile(handler.matcher or "")
        except (re.error, RecursionError, OverflowError):
            reason = f"the matcher {handler.matcher} is no regular expression, so it is skipped"
            return Code.BAD_CONFIG, reason, "repair the matcher"
    return None
