"""Firing hooks, and what the model hears of their output."""

import json

from whyload.formats.hook_tables import json_output
from whyload.formats.settings import Table, dig
from whyload.harnesses.codex.budget import without_middle
from whyload.harnesses.codex.facts import FACTS
from whyload.harnesses.codex.hooks import REACH, Registered
from whyload.model import Cause, Code, Hook, Problem, Reach, Tier
from whyload.session import Command, Output, Run

LIMIT = FACTS.observed(
    "hooks",
    "Output over 10,000 bytes loses its middle, unless `additionalContextLimit` says otherwise.",
    "hook-output-limit",
)

_DEFAULT_TOKENS = 2500
_FOOTER_BYTES = 120  # says where the whole output was saved
_AT_START = ("SessionStart", "UserPromptSubmit")


class HookRunner:
    def __init__(self, run: Run, hooks: list[Registered], model: str) -> None:
        self.run, self.hooks, self.model = run, hooks, model

    def fire(self, event: str, subjects: tuple[str, ...], details: Table) -> None:
        """Run the hooks on `event` whose matcher takes one of `subjects`."""
        run = self.run
        due = [h for h in self.hooks if h.hook.event == event and h.matches(subjects)]
        common = {"session_id": "whyload", "transcript_path": None, "cwd": run.env.cwd}
        common |= {"hook_event_name": event, "model": self.model, "permission_mode": "default"}
        stdin = json.dumps(common | details, separators=(",", ":"))
        commands = [Command(h.hook.command, run.env.cwd, stdin, {}, _timeout(h)) for h in due]
        outputs = run.execute(commands, [entry.hook.item for entry in due])
        for entry, output in zip(due, outputs, strict=True):
            if output and (text := self._context(entry.hook, output)):
                self._send(entry, text)

    def _context(self, hook: Hook, output: Output) -> str | None:
        if not (text := output.stdout.strip()):
            return None
        if output.status:
            self._unheard(hook, f"it exits with {output.status}", "make it exit with 0")
            return None
        if not text.startswith(("{", "[")):
            if hook.reach is Reach.PLAIN:
                return text
            self._unheard(hook, f"plain text does not count on {hook.event}", _json_fix(hook))
            return None
        answer = json_output(text)
        context = dig(answer, "hookSpecificOutput", "additionalContext")
        if answer is None:
            self._unheard(hook, "it opens like JSON and is no JSON object", _json_fix(hook))
        elif context and dig(answer, "hookSpecificOutput", "hookEventName") is None:
            self._unheard(hook, "its JSON lacks hookEventName", _json_fix(hook))
        elif isinstance(context, str):
            return context
        return None

    def _send(self, entry: Registered, text: str) -> None:
        hook, cut = entry.hook, None
        tokens = entry.fields.get("additionalContextLimit")
        limit = 4 * (tokens if isinstance(tokens, int) else _DEFAULT_TOKENS)
        kept = without_middle(text, limit, limit - _FOOTER_BYTES) if limit else text
        if kept != text:
            reason = f"its output is over {limit:,} bytes, and loses its middle"
            fix = 'print less, or set "additionalContextLimit": 0 beside the command'
            cut = Problem(Code.CUT, reason, fix, (Cause(hook.path, hook.line),), LIMIT)
        tier = Tier.ALWAYS if hook.event in _AT_START else Tier.INVOKED
        self.run.send(hook.item, kept, tier, REACH, trigger=f"on {hook.event}", cut=cut)

    def _unheard(self, hook: Hook, why: str, fix: str) -> None:
        reason = f"the output of its {hook.event} hook does not reach the model: {why}"
        problem = Problem(Code.HOOK_UNHEARD, reason, fix, (Cause(hook.path, hook.line),), REACH)
        self.run.notice(hook.path, hook.line, problem)


def _timeout(entry: Registered) -> float | None:
    seconds = entry.fields.get("timeout")
    return max(1, seconds) if isinstance(seconds, int) else None


def _json_fix(hook: Hook) -> str:
    inner = {"hookEventName": hook.event, "additionalContext": "TEXT"}
    return f"print {json.dumps({'hookSpecificOutput': inner})}"
