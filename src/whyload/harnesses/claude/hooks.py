"""Running the hooks of an event, and what the model hears of their output."""

import json

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.errors import LimitError
from whyload.formats import javascript
from whyload.formats.hook_tables import Handler, json_output
from whyload.formats.settings import Table, dig, table_at
from whyload.globs import gitignore_matcher
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.folders import slug
from whyload.harnesses.claude.hook_config import HookTables
from whyload.harnesses.claude.hook_rules import REACH
from whyload.harnesses.claude.shell import takes
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.hook_faults import BLOCKING_STATUS
from whyload.mechanisms.hooks import Registered
from whyload.model import Hook, Reach, Tier
from whyload.runs.shell import Command, Output

EXIT_CODES = FACTS.observed(
    "hooks",
    "Exit status 2 from a tool hook shows the model the command and its stderr, and from "
    "PreToolUse it blocks the tool. Other failures show nothing.",
    "hook-exit-codes",
)

_WRAPPER = Wrapper(25, names=1)  # around SessionStart's plain output; other forms are near it
# Output arrives in finishing order. Closer than this is noise, and the written order is kept.
_TIMING_GRAIN = 0.25
_BLOCKABLE = ("PreToolUse", "UserPromptSubmit")


class Outcome(Struct):
    heard: list[tuple[Registered, str]] = []
    blocked: bool = False


class ClaudeHooks(HookTables):
    def matches(self, hook: Hook, subject: str | None) -> bool:
        subjects = (subject, "Task") if subject == "Agent" else (subject,)  # its older name
        return any(super(ClaudeHooks, self).matches(hook, one) for one in subjects)

    def fire(self, event: str, subject: str | None, **details: object) -> Outcome:
        """Run the hooks whose matcher takes `subject`, or all of the event's if that is None."""
        path = dig(details, "tool_input", "file_path")
        file = path and paths.relative(path, self.run.env.cwd)
        line, matching = dig(details, "tool_input", "command"), self.due(event, subject)
        due = [one for one in matching if _meets_condition(one.handler, subject, file, line)]
        outcome, done = Outcome(), self.outputs(due, details)
        for entry, output in sorted(done, key=lambda pair: pair[1].seconds // _TIMING_GRAIN):
            if entry.handler.fields.get("async") is not True:
                _obey(entry, output, outcome)
                if text := self.heard(entry, output):
                    outcome.heard.append((entry, text))
        return outcome

    def deliver(self, event: str, subject: str | None, **details: object) -> None:
        """Fire an event, and send what its hooks say."""
        self.tell(self.fire(event, subject, **details))

    def tell(self, outcome: Outcome) -> None:
        for entry, text in outcome.heard:
            hook, (kept, cut) = entry.hook, self.within_cap(entry, text)
            is_opening = hook.reach is Reach.PLAIN
            self.run.send(
                hook.item,
                kept,
                Tier.ALWAYS if is_opening else Tier.INVOKED,
                REACH,
                trigger=f"{self.run.trigger}, from a {hook.event} hook",
                wrapper=_WRAPPER.around(name=hook.event),
                cut=cut,
            )

    def prepared(self, entry: Registered, command: Command, event: Table) -> Command:
        cwd, config = self.run.env.cwd, self.run.use(Config)
        payload = {
            "session_id": self.run.session_id,
            "transcript_path": f"{config.folders.personal}/projects/{slug(cwd)}/whyload.jsonl",
            "cwd": cwd,
            "permission_mode": "default",
            "hook_event_name": entry.hook.event,
            **event,
        }
        return replace(command, stdin=json.dumps(payload, separators=(",", ":")) + "\n")


def _meets_condition(
    handler: Handler, tool: str | None, file: str | None, line: str | None
) -> bool:
    """Say whether a handler's `if`, a permission rule, takes this call. `file` is relative."""
    rule = handler.fields.get("if")
    if not isinstance(rule, str):
        return True
    if line is not None:
        return takes(rule, line)
    name, _, pattern = rule.removesuffix(")").partition("(")
    if name != tool or not pattern or file is None:
        return name == tool
    try:
        return gitignore_matcher([pattern.removeprefix("./")])(file)
    except LimitError:
        return False


def _obey(entry: Registered, output: Output, outcome: Outcome) -> None:
    """Take a hook's objection to what the agent is doing, if it has one."""
    hook, reply = entry.hook, json_output(javascript.trim(output.stdout)) or {}
    specific, command = table_at(reply, "hookSpecificOutput"), hook.command
    if output.status == BLOCKING_STATUS:
        message = f"[{command}]: {output.stderr}"
    elif (specific.get("hookEventName"), specific.get("permissionDecision")) == (
        hook.event,
        "deny",
    ):
        message, command = str(specific.get("permissionDecisionReason", "")), ""
    elif reply.get("decision") == "block":
        message = str(reply.get("reason", ""))
    else:
        return
    outcome.blocked |= hook.event in _BLOCKABLE
    if hook.event == "PreToolUse":
        outcome.heard.append((entry, message))
    elif hook.event == "PostToolUse":
        outcome.heard.append((entry, f'"{command}": {message}'))
