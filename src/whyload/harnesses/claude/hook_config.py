"""The hooks that settings files and plugins declare."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from whyload import paths
from whyload.errors import LimitError
from whyload.formats.globs import gitignore_matcher
from whyload.formats.hook_tables import Handler, handlers
from whyload.formats.settings import strings
from whyload.harnesses.claude.config import Config, parse_settings
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.plugins import Plugin
from whyload.harnesses.claude.skill_files import Skill
from whyload.model import Cause, Code, Hook, Problem, Reach
from whyload.wording import nearest

SOURCES = FACTS.observed(
    "hooks",
    "Hooks sit under `hooks` in the settings files and in plugins. All run, side by side, and an "
    "identical command runs once. A matcher is exact names, or else a regular expression.",
    "hook-sources",
    "hook-matchers",
    "hook-environment",
)
REACH = FACTS.observed(
    "hooks",
    "Plain output reaches the model from SessionStart and UserPromptSubmit only. Tool events and "
    "SubagentStart need hookSpecificOutput.additionalContext, with the event's name beside it.",
    "hook-plain-stdout",
    "hook-additional-context",
    "hook-wrong-json",
)

CONDITIONS = FACTS.observed(
    "hooks",
    "A handler's `if` narrows it to some calls, and a skill's own hooks run once it is invoked.",
    "hook-in-frontmatter",
    "hook-on-refused-step",
)

_QUIET_EVENTS = """
    Notification Stop StopFailure SubagentStop PreCompact PostCompact SessionEnd PermissionRequest
    PermissionDenied TeammateIdle TaskCreated TaskCompleted Elicitation ElicitationResult
    ConfigChange WorktreeCreate WorktreeRemove InstructionsLoaded CwdChanged FileChanged
    MessageDisplay
"""
_EVENTS = {
    **dict.fromkeys(["SessionStart", "UserPromptSubmit", "UserPromptExpansion"], Reach.PLAIN),
    **dict.fromkeys(["PreToolUse", "PostToolUse", "PostToolUseFailure"], Reach.JSON),
    **dict.fromkeys(["PostToolBatch", "SubagentStart", "Setup"], Reach.JSON),
    **dict.fromkeys(_QUIET_EVENTS.split(), Reach.NONE),
}
_PAYLOADS = {"command": "command", "prompt": "prompt", "agent": "prompt", "http": "url"}
_PRINTS_ONLY = re.compile(r"\s*(?:echo|cat|printf) (?:'[^'{]*'|\"[^\"{$`]*\"|[\w ./:,!-])*")


class Registered(Struct, frozen=True):
    hook: Hook
    handler: Handler
    plugin: Plugin | None


def declare_hooks(config: Config, plugins: list[Plugin]) -> list[Registered]:
    run, found = config.run, []
    off = config.cause("disableAllHooks") if config.get("disableAllHooks") is True else ()
    for path, events, plugin in _tables(config, plugins):
        for handler in handlers(events):
            if not (hook := _hook(config, path, handler)):
                continue
            if off and not paths.is_within(path, config.managed):
                reason, fix = "disableAllHooks is set", "remove that setting"
                run.reject(hook.item, Problem(Code.DISABLED, reason, fix, off, SOURCES))
                continue
            run.hook(hook, REACH)
            _check(config, hook)
            found.append(Registered(hook, handler, plugin))
    return found


def skill_hooks(config: Config, skill: Skill) -> list[Registered]:
    """The hooks in a skill's frontmatter, which run from its invocation on."""
    if config.get("disableAllHooks") is True:
        return []
    found = []
    for handler in handlers(skill.page.fields.get("hooks")):
        if hook := _hook(config, skill.item.path, handler):
            config.run.hook(hook, CONDITIONS)
            found.append(Registered(hook, handler, skill.plugin))
    return found


def meets_condition(handler: Handler, tool: str | None, file: str | None) -> bool:
    """Whether a handler's `if`, a permission rule, takes this call. `file` is relative."""
    rule = handler.fields.get("if")
    if not isinstance(rule, str):
        return True
    name, _, pattern = rule.removesuffix(")").partition("(")
    if name != tool or not pattern or file is None:
        return name == tool
    try:
        return gitignore_matcher([pattern.removeprefix("./")])(file)
    except LimitError:
        return False


def matches(matcher: str | None, subject: str) -> bool:
    if not matcher or matcher == "*":
        return True
    if re.fullmatch(r"[\w|, -]+", matcher):
        names = {name.strip() for name in re.split(r"[|,]", matcher)}
        return subject in names or (subject == "Agent" and "Task" in names)
    try:
        return bool(re.search(matcher, subject))
    except (re.error, RecursionError, OverflowError):
        return False


def _tables(config: Config, plugins: list[Plugin]) -> Iterator[tuple[str, Any, Plugin | None]]:
    for layer in config.layers:
        yield layer.path, layer.table.get("hooks"), None
    for plugin in plugins:
        inline = plugin.manifest.get("hooks")
        yield plugin.manifest_path, inline, plugin
        files = ["hooks/hooks.json", *strings(inline)]
        for path in dict.fromkeys(paths.join(plugin.folder, file) for file in files):
            table = config.run.read_settings(path, parse_settings, SOURCES) or {}
            yield path, table.get("hooks"), plugin


def _hook(config: Config, path: str, handler: Handler) -> Hook | None:
    event, kind = handler.event, str(handler.fields.get("type"))
    command = handler.fields.get("tool" if kind == "mcp_tool" else _PAYLOADS.get(kind, ""))
    code = Code.BAD_CONFIG
    if event not in _EVENTS:
        meant = nearest(event, _EVENTS, cutoff=0.6)
        code, reason = Code.UNKNOWN_KEY, f"{event} is no event, so its hooks never run"
        fix = f"write {meant[0]}" if meant else "use an event such as SessionStart"
    elif not handler.grouped:
        reason = f"a hook directly under {event} never runs"
        fix = 'wrap it in a group: {"hooks": [...]}'
    elif not isinstance(command, str):
        reason = f"a hook on {event} lacks a known `type` or its `command`, so it never runs"
        fix = 'write {"type": "command", "command": "..."}'
    else:
        return Hook(
            path=path,
            event=event,
            command=command,
            reach=_EVENTS[event] if kind not in ("prompt", "agent") else Reach.NONE,
            matcher=handler.matcher,
            line=handler.line(config.run.tree.text(path) or "", command),
        )
    at = config.place(path, event)
    config.run.notice(path, at.line, Problem(code, reason, fix, (at,), SOURCES))
    return None


def _check(config: Config, hook: Hook) -> None:
    """Give notice of what is wrong with a hook on its face, without running it."""
    matcher, causes = hook.matcher or "", (Cause(hook.path, hook.line),)
    if "ToolUse" not in hook.event:
        return
    if re.fullmatch(r"[A-Z]\w+\(.*[:* ].*\)", matcher) or matcher in (
        "read",
        "edit",
        "write",
        "bash",
    ):
        reason = f"the matcher {matcher} names no tool, so the hook never runs"
        fix = "use a bare tool name with its capital, such as Edit"
        config.run.notice(
            hook.path, hook.line, Problem(Code.BAD_CONFIG, reason, fix, causes, SOURCES)
        )
    elif _PRINTS_ONLY.fullmatch(hook.command) and ".json" not in hook.command:
        config.run.notice(hook.path, hook.line, unheard(hook))


def unheard(hook: Hook) -> Problem:
    reason = f"plain output of a {hook.event} hook does not reach the model"
    if hook.reach is Reach.PLAIN:
        reason = f"its JSON has no hookSpecificOutput for {hook.event}, so the model gets nothing"
    shape = f'{{"hookEventName": "{hook.event}", "additionalContext": "..."}}'
    fix = f'print {{"hookSpecificOutput": {shape}}}'
    return Problem(Code.HOOK_UNHEARD, reason, fix, (Cause(hook.path, hook.line),), REACH)
