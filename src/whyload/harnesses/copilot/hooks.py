"""Hooks: where they are declared, and which of their output reaches the model."""

import json
import re

from msgspec import Struct

from whyload import paths
from whyload.formats.hook_tables import Handler, handlers, json_output
from whyload.formats.settings import Table, dig, line_of
from whyload.harnesses.copilot.facts import FACTS
from whyload.harnesses.copilot.layout import Layout
from whyload.harnesses.copilot.settings import parse_config
from whyload.model import Cause, Code, Hook, Problem, Reach, Tier
from whyload.session import Command, Run
from whyload.wording import nearest

SOURCES = FACTS.observed(
    "hooks",
    "Hooks come from ~/.copilot/hooks, .github/hooks and the project's .claude/settings.json. "
    "Their texts are joined, but of the prompt hooks only the last one's survives.",
    "hooks-last-prompt-hook-wins",
)
OUTPUT = FACTS.observed(
    "hooks",
    "A top-level JSON additionalContext reaches the model from sessionStart, userPromptSubmitted, "
    "preToolUse, postToolUse and subagentStart. Plain output is dropped, and so is Claude's "
    "hookSpecificOutput except on PreToolUse.",
    "hooks-inject-context",
    "hooks-plain-output",
    "hooks-claude-format",
)

START, PROMPT, SUBAGENT = "sessionStart", "userPromptSubmitted", "subagentStart"
BEFORE_TOOL, AFTER_TOOL = "preToolUse", "postToolUse"
_HEARD = (START, PROMPT, SUBAGENT, BEFORE_TOOL, AFTER_TOOL, "postToolUseFailure", "notification")
_OTHERS = ("sessionEnd", "agentStop", "subagentStop", "errorOccurred", "preCompact")
_EVENTS = {
    spelling: event
    for event in (*_HEARD, *_OTHERS, "permissionRequest")
    for spelling in (event, event[0].upper() + event[1:])
} | {"UserPromptSubmit": PROMPT, "Stop": "agentStop"}
_CLAUDE_TOOLS = {"view": "Read", "edit": "Edit", "create": "Write", "task": "Agent"}


class Registered(Struct, frozen=True):
    hook: Hook
    event: str  # in the harness's own spelling
    fields: Table


class Hooks:
    def __init__(self, run: Run, layout: Layout) -> None:
        self.run, self.layout = run, layout
        self._registered: list[Registered] = []

    def declare(self) -> None:
        run, root = self.run, self.layout.root
        folders = [paths.child(self.layout.personal, "hooks"), paths.child(root, ".github/hooks")]
        files = [p for f in folders for p in run.tree.walk(f, order=str) if p.endswith(".json")]
        files += [paths.child(root, f".claude/settings{kind}.json") for kind in ("", ".local")]
        for path in files:
            table = run.read_settings(path, parse_config, SOURCES) or {}
            for handler in handlers(table.get("hooks")):
                self._register(path, handler)

    def _register(self, path: str, handler: Handler) -> None:
        text = self.run.tree.text(path) or ""
        command = handler.fields.get("bash", handler.fields.get("command"))
        if not (event := _EVENTS.get(handler.event)):
            if "/.claude/" not in path:
                meant = nearest(handler.event, _EVENTS, cutoff=0.6)
                reason = f"{handler.event} is no event, so its hooks never run"
                fix = f"write {meant[0]}" if meant else "remove it"
                problem = Problem(Code.UNKNOWN_KEY, reason, fix, fact=SOURCES)
                self.run.notice(path, line_of(text, handler.event), problem)
        elif isinstance(command, str):
            hook = Hook(
                path=path,
                event=handler.event,
                command=command,
                reach=Reach.JSON if event in _HEARD else Reach.NONE,
                matcher=handler.matcher,
                line=handler.line(text, command),
            )
            self.run.hook(hook, OUTPUT)
            self._registered.append(Registered(hook, event, handler.fields))

    def fire(self, event: str, subject: str | None = None, **details: object) -> None:
        """`subject` is the tool or agent that a matcher is tried on."""
        due = [r for r in self._registered if r.event == event and _matches(r.hook, subject)]
        payload = json.dumps({"sessionId": "whyload", "cwd": self.layout.cwd, **details})
        commands = [Command(r.hook.command, self.layout.root, payload) for r in due]
        outputs = self.run.execute(commands, [r.hook.item for r in due])
        said = [
            (registered.hook, text)
            for registered, output in zip(due, outputs, strict=True)
            if output and output.status == 0 and (text := _context(event, output.stdout))
        ]
        if event == PROMPT:
            for hook, _ in said[:-1]:
                reason = "a later prompt hook's text replaces this one's"
                causes = (Cause(said[-1][0].path, said[-1][0].line),)
                problem = Problem(Code.HOOK_UNHEARD, reason, "merge the hooks", causes, SOURCES)
                self.run.notice(hook.path, hook.line, problem)
            said = said[-1:]
        for hook, text in said:
            self.run.send(hook.item, text, Tier.INVOKED, OUTPUT)


def _matches(hook: Hook, subject: str | None) -> bool:
    if subject is None or hook.matcher in (None, "", "*"):
        return True
    try:
        names = (subject, _CLAUDE_TOOLS.get(subject, subject))
        return any(re.fullmatch(hook.matcher or "", name) for name in names)
    except (re.error, RecursionError, OverflowError):
        return False


def _context(event: str, stdout: str) -> str | None:
    output = json_output(stdout) or {}
    text = output.get("additionalContext")
    if event == BEFORE_TOOL:
        text = text or dig(output, "hookSpecificOutput", "additionalContext")
    return text if isinstance(text, str) else None
