"""What stops a hook's command, and what keeps its output from the model."""

import json
import re

from msgspec import Struct
from msgspec.structs import replace

from whyload.formats.hook_tables import json_output
from whyload.formats.settings import Table, dig, table_at
from whyload.formats.shell_lines import GIT_ROOT, UNKNOWN
from whyload.mechanisms.hook_system import Answers, EventName, HookSystem
from whyload.mechanisms.script_faults import ScriptJudge
from whyload.model import Cause, Code, Hook, Problem, Reach
from whyload.regexes import regex
from whyload.runs.run import Run
from whyload.runs.shell import Output

CONTEXT, NEST, EVENT_NAME = "additionalContext", "hookSpecificOutput", "hookEventName"
BLOCKING_STATUS = 2  # with which a hook refuses what the agent is about to do
_PRINTS_CONTEXT = regex(
    r"^[ \t]*(?:echo|printf|print|jq|console\.log|\w+\.stdout\.write)\b"
    # Any other function on the way may wrap the answer.
    r"(?:dumps\(|stringify\(|(?!\w\().){0,80}\{\W{0,8}additionalContext\b",
    re.MULTILINE,
)
_NESTED_CONTEXT = regex(rf"{NEST}\W{{0,8}}\{{[^{{}}]{{0,200}}?{CONTEXT}")
_NAMED_EVENT = regex(rf"""{EVENT_NAME}\\?["']?: *\\?["'](\w+)""")


def judge_of(
    run: Run, system: HookSystem, hook: Hook, cwd: str | None, plugin_folder: str | None
) -> ScriptJudge:
    anchor = GIT_ROOT
    if plugin_folder and system.plugin_variables:
        anchor = f"${{{system.plugin_variables[0]}}}"
    elif cwd == run.env.root and system.folder_variables:
        anchor = f"${system.folder_variables[0]}"
    return ScriptJudge(
        run=run,
        subject=f"the {hook.event} hook",
        entry=Cause(hook.path, hook.line),
        code=Code.HOOK_FAILS,
        fact=system.launch.fact,
        cwd=cwd,
        plugin_folder=plugin_folder,
        anchoring=f'start the path with "{anchor}"/',
        unset_variables=system.launch.unset_variables,
    )


class Listener(Struct, frozen=True):
    """Takes a hook's output as its harness does."""

    system: HookSystem
    answers: Answers
    hook: Hook

    def hear(self, output: Output) -> str | Problem | None:
        """Give the context that the model gets, or why it is dropped. None if there is none."""
        answers = self.answers
        text, errors = answers.trim(output.stdout), answers.trim(output.stderr)
        if not (text := text or (errors if answers.reads_stderr else "")):
            is_lost = errors and output.status == 0
            return self.unheard("it is written to stderr", "print to stdout") if is_lost else None
        if re.fullmatch(answers.json_form, text, re.DOTALL):
            heard, statuses = self._of_json(text), answers.json_statuses
        else:
            heard, statuses = self._of_plain(text), (0,)
        if statuses is None or output.status in statuses:
            return heard
        if not heard or output.status == BLOCKING_STATUS:
            return None
        return self.unheard(f"it exits with {output.status}", "make it exit with 0")

    def in_script(self, path: str, text: str) -> Problem | None:
        """Judge a script that cannot be followed, by the keys that it has and lacks."""
        answers = self.answers
        if NEST in self.hook.command or (start := text.find(CONTEXT)) < 0:
            return None
        answer: Table
        named = set(_NAMED_EVENT.findall(text))
        if NEST not in text:
            flat = _PRINTS_CONTEXT.search(text)
            answer, start = ({CONTEXT: "…"}, flat.start()) if flat else ({}, 0)
        elif len(_NESTED_CONTEXT.findall(text)) < text.count(CONTEXT):
            return None
        elif not answers.is_nested or EVENT_NAME not in text:
            answer = {NEST: {CONTEXT: "…"}}
        elif len(named) == text.count(EVENT_NAME) == 1 and not self._may_tell_events_apart(text):
            answer = {NEST: {CONTEXT: "…", EVENT_NAME: named.pop()}}
        else:
            return None
        if not isinstance(problem := self._of_json(json.dumps(answer)), Problem):
            return None
        causes = (Cause(path, text.count("\n", 0, start) + 1), *problem.causes)
        return replace(problem, causes=causes)

    def _may_tell_events_apart(self, script: str) -> bool:
        signs = ("hook_event_name", "argv", "$1", "${1", self.hook.event)
        return any(sign in script for sign in signs)

    def unheard(self, why: str, fix: str = "") -> Problem:
        hook, answers = self.hook, self.answers
        answer: Table = {CONTEXT: "…"}
        answer = {NEST: {EVENT_NAME: hook.event, **answer}} if answers.is_nested else answer
        fix = fix or f"print only {json.dumps(answer, ensure_ascii=False)}"
        reason = f"the output of the {hook.event} hook does not reach the model: {why}"
        return Problem(Code.HOOK_UNHEARD, reason, fix, (Cause(hook.path, hook.line),), answers.fact)

    def _of_plain(self, text: str) -> str | Problem:
        if self.hook.reach is Reach.PLAIN:
            return text
        mixed = f'"{CONTEXT}"' in text
        return self.unheard("other text surrounds its JSON" if mixed else "it is plain text")

    def _of_json(self, text: str) -> str | Problem | None:
        if (answer := json_output(text.replace(UNKNOWN, "…"))) is None:
            why = "it opens like JSON and is not one JSON object"
            return None if UNKNOWN in text else self.unheard(why)
        answers, nest = self.answers, table_at(answer, NEST)
        takes_nested = answers.is_nested or self.hook.event in answers.nested_on
        flat = None if answers.is_nested else answer.get(CONTEXT)
        if not (context := flat or (nest.get(CONTEXT) if takes_nested else None)):
            misplaced = _why_misplaced(answer)
            return self.unheard(misplaced) if misplaced else None
        if refused := self._why_refused(answer, context):
            return self.unheard(refused)
        return str(context)

    def _why_refused(self, answer: Table, context: object) -> str | None:
        needs, named = self.answers.event_name, dig(answer, NEST, EVENT_NAME)
        allowed = list(self.system.events) if needs is EventName.ANY else [self.hook.event]
        if needs is not EventName.NONE and named not in allowed:
            return f"its `{EVENT_NAME}` is {named if isinstance(named, str) else 'missing'}"
        if not isinstance(context, str):
            return f"`{CONTEXT}` is not a string"
        return self.answers.refusal(self.hook.event, answer) if self.answers.refusal else None


def _why_misplaced(answer: Table) -> str | None:
    """Say where an answer has context that the harness does not look for."""
    if answer.get(CONTEXT):
        return f"`{CONTEXT}` at the top level is dropped"
    if dig(answer, NEST, CONTEXT):
        return f"`{NEST}` is dropped on that event"
    keys = (key for key in (*answer, *table_at(answer, NEST)) if key != CONTEXT)
    stray = next((key for key in keys if "context" in key.lower()), None)
    return stray and f"`{stray}` is no key of an answer"
