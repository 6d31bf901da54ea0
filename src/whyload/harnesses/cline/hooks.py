"""Hooks: scripts that are named after their events."""

import re
import shlex
from collections.abc import Iterator

from whyload import paths
from whyload.formats import javascript
from whyload.formats.hook_tables import Handler, json_output
from whyload.formats.settings import Table
from whyload.formats.shell_lines import UNKNOWN
from whyload.harnesses.cline.facts import FACTS, SOURCE
from whyload.mechanisms.hook_commands import interpreter_line
from whyload.mechanisms.hook_system import Event, HookSystem
from whyload.mechanisms.hooks import Hooks, Registered
from whyload.mechanisms.locations import HOME, PERSONAL, ROOT, Location, at, spots
from whyload.model import Cause, Code, Hook, Problem, Reach, Tier
from whyload.regexes import regex
from whyload.runs.run import Run
from whyload.runs.shell import Command, Output

SCRIPTS = FACTS.observed(
    "hooks",
    "A hook is a script that is named after its event, in the git root's .clinerules/hooks or "
    ".cline/hooks, in ~/.cline/hooks or in ~/Documents/Cline/Hooks. Only PreToolUse and "
    "PostToolUse reach the model, with `contextModification` or `context` in their JSON.",
    "hooks",
)
CAP = FACTS.documented("hooks", "A hook's context is cut at 50,000 characters.", SOURCE)

_UNHEARD = (
    "TaskStart TaskResume TaskCancel TaskComplete TaskError UserPromptSubmit PreCompact "
    "SessionShutdown"
)
HOOKS = HookSystem(
    fact=SCRIPTS,
    events={
        **{name: Event(Reach.CODE, on_tool=True) for name in ("PreToolUse", "PostToolUse")},
        **dict.fromkeys(_UNHEARD.split(), Event()),
    },
    in_settings=False,
)
FOLDERS = (
    Location(HOME, "Documents/Cline/Hooks"),
    Location(PERSONAL, "hooks"),
    *at(ROOT, ".clinerules/hooks", ".cline/hooks"),
)

_EVENTS = {name.lower(): name for name in HOOKS.events}
_INTERPRETERS = {
    **dict.fromkeys(["", "sh", "bash", "zsh"], "bash"),
    **dict.fromkeys(["js", "mjs", "cjs"], "node"),
    **dict.fromkeys(["ts", "mts", "cts"], "bun run"),
    "py": "python3",
    "ps1": "pwsh -File",
}
_ADDS_CONTEXT = regex(r"""contextModification\\?["']?\s*:\s*+(?!\\?"\\?"|''|null)""")
_SECONDS, _MOST_CHARACTERS = 120, 50_000


def event_of(path: str) -> str | None:
    name, _, suffix = paths.name(path).lower().partition(".")
    return _EVENTS.get(name) if suffix in _INTERPRETERS else None


class ClineHooks(Hooks):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        for path in sorted(self._scripts() if self.is_wanted else (), key=javascript.locale_key):
            if event := event_of(path):
                self._register(path, event)

    def fire(self, event: str, details: Table) -> None:
        run = self.run
        message = {"taskId": run.session_id, "workspaceRoots": [run.env.root], **details}
        for entry, output in self.outputs(self.due(event, None), message):
            if text := self.heard(entry, output):
                kept, cut = javascript.head(text, _MOST_CHARACTERS), None
                if kept != text:
                    reason = f"its context is cut at {_MOST_CHARACTERS:,} characters"
                    cut = Problem(Code.CUT, reason, "print less", fact=CAP)
                trigger = f"from a hook on {event}"
                run.send(entry.hook.item, kept, Tier.INVOKED, SCRIPTS, trigger=trigger, cut=cut)

    def identity(self, entry: Registered) -> str:
        return entry.hook.path

    def heard(self, entry: Registered, output: Output) -> str | None:
        marked = re.findall(r"(?m)^\s*HOOK_CONTROL\t(.*)", output.stdout)
        answer = json_output(marked[-1] if marked else output.stdout)
        if answer is None and output.stdout.strip():
            reason = f"the output of the {entry.hook.event} hook is not one JSON object"
            fix, causes = 'print only {"contextModification": "…"}', (Cause(entry.hook.path),)
            self.silence(entry.hook, Problem(Code.HOOK_UNHEARD, reason, fix, causes, SCRIPTS))
        if not answer or answer.get("cancel") is True:
            return super().heard(entry, output)
        texts = (answer.get(key) for key in ("context", "contextModification", "errorMessage"))
        return next((text.strip() for text in texts if isinstance(text, str)), None)

    def _register(self, path: str, event: str) -> None:
        run, reach = self.run, HOOKS.events[event].reach
        hook = Hook(path=path, event=event, command=paths.name(path), reach=reach)
        command = Command(self._line_for(path), run.env.cwd, time_limit=_SECONDS)
        self.admit(entry := Registered(hook, Handler(event, None, {}, False), command=command))
        printed, text = entry.reading.stdout, run.tree.text(path) or ""
        if reach is Reach.CODE and entry.reading.only_prints and UNKNOWN not in printed:
            self.heard(entry, Output(0, printed, "", 0.0))
        elif reach is Reach.NONE and (found := _ADDS_CONTEXT.search(text)):
            reason = f"the Cline CLI does not wait for a {event} hook, so its context is dropped"
            fix, line = "put the text in a rule", text.count("\n", 0, found.start()) + 1
            run.notice(path, line, Problem(Code.HOOK_UNHEARD, reason, fix, fact=SCRIPTS))

    def _scripts(self) -> Iterator[str]:
        tree = self.run.tree
        for folder in spots(self.run, FOLDERS):
            yield from (path for path in tree.walk(folder.path, depth=0) if not tree.is_link(path))

    def _line_for(self, path: str) -> str:
        """It starts the interpreter itself, so a script needs no execute bit."""
        words = interpreter_line(self.run.tree.text(path) or "").split()
        words = words[1:] if words and paths.name(words[0]) == "env" else words
        by_suffix = _INTERPRETERS[paths.name(path).lower().partition(".")[2]]
        return shlex.join([*(words or by_suffix.split()), path])
