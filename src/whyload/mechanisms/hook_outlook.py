"""What will come of a hook's command, as far as that can be seen without running it."""

import re

from msgspec import Struct
from msgspec.structs import replace

from whyload.formats.shell_lines import UNKNOWN
from whyload.mechanisms.hook_commands import Reading
from whyload.mechanisms.hook_faults import BLOCKING_STATUS, CONTEXT, Listener
from whyload.mechanisms.hook_system import Event
from whyload.mechanisms.script_faults import ScriptJudge
from whyload.model import Cause, Problem, Reach
from whyload.regexes import regex
from whyload.runs.shell import Output

_CONTROLS = regex(r"decision|updated|modified|continue|behavior", re.IGNORECASE)
# Such as "Running the linter..." or "Session started", which is for the user and not the model.
_PROGRESS = regex(
    r"(?i)\W*(?:(?:runn|start|check|format+|lint|load|sav|install|build|clean|test)ing(?: \S+){0,4}"
    r"|(?:\S+ ){0,3}(?:started|ended|stopped|finished|completed?|done|saved|ran|fired|triggered"
    r"|formatted|(?:good)?bye))\W*"
)
_LONGEST_PROGRESS = 80


class Outlook(Struct, frozen=True):
    stop: Problem | None = None  # why it adds nothing
    faults: tuple[Problem, ...] = ()  # what its author should know, which may include `stop`
    text: str = ""  # what the model will hear, where that is known


def outlook(reading: Reading, judge: ScriptJudge, listener: Listener | None) -> Outlook:
    stumbles = reading.stumbles
    judged = [(one, problem) for one in stumbles if (problem := judge.problem(one))]
    if len(judged) < len(stumbles):  # a file that is absent here may well be there when it runs
        return Outlook()
    grave = tuple({fault.reason: fault for one, fault in judged if not one.is_slight}.values())
    heard = _foreseen(reading, listener) if listener else None
    if isinstance(heard, str):
        return Outlook(None, grave, heard)
    if judged and (reading.status or (grave and reading.only_prints and not heard)):
        stop = grave[-1] if grave else judged[-1][1]
        return Outlook(stop, grave or (stop,))
    if listener and not heard and not reading.only_prints:
        return _of_scripts(reading, judge, listener, grave)
    if listener and not heard and _is_idle_answer(reading):
        return Outlook(listener.unheard(f"it has no `{CONTEXT}`"), grave)
    if heard and len(reading.scripts) == 1:
        heard = replace(heard, causes=(*map(Cause, reading.scripts), *heard.causes))
    return Outlook(heard, (*grave, heard) if heard and not _tells_progress(reading) else grave)


def _tells_progress(reading: Reading) -> bool:
    lines = (reading.stdout + reading.stderr).splitlines()
    return all(len(line) <= _LONGEST_PROGRESS and _PROGRESS.fullmatch(line) for line in lines)


def _foreseen(reading: Reading, listener: Listener) -> str | Problem | None:
    stdout, opening = reading.stdout, listener.answers.trim(reading.stdout)
    if not reading.only_prints or reading.status is None or opening.startswith(UNKNOWN):
        return None
    if reading.status == BLOCKING_STATUS and not reading.stumbles:
        return None
    if UNKNOWN in stdout and opening[:1] in "{[" and opening[-1] != "}":
        return None
    if not opening and UNKNOWN in reading.stderr:
        return None
    event = listener.system.events[listener.hook.event]
    if listener.hook.reach is Reach.NONE:
        return _on_deaf_event(opening, event, listener)
    return listener.hear(Output(reading.status, stdout, reading.stderr, 0.0))


def _on_deaf_event(text: str, event: Event, listener: Listener) -> Problem | None:
    """Text that is printed on an event which passes nothing on was meant for the model."""
    is_prose = re.search(r"\w", text) and not text.startswith("{")
    if event.uses_output or not (is_prose or (event.on_tool and CONTEXT in text)):
        return None
    heard = (name for name, one in listener.system.events.items() if one.reach is not Reach.NONE)
    fix = f"to add context, print it on an event such as {next(heard)}"
    return listener.unheard("nothing does on that event", fix)


def _of_scripts(
    reading: Reading, judge: ScriptJudge, listener: Listener, grave: tuple[Problem, ...]
) -> Outlook:
    """Look for a wrong shape of answer in the one script that a command runs."""
    if len(reading.scripts) != 1 or listener.hook.reach is Reach.NONE or reading.is_filtered:
        return Outlook(None, grave)
    (path,) = reading.scripts
    problem = listener.in_script(path, judge.run.tree.text(path) or "")
    return Outlook(problem, (*grave, problem) if problem else grave)


def _is_idle_answer(reading: Reading) -> bool:
    """Say whether it prints fixed JSON that neither adds context nor steers the agent."""
    text = reading.stdout.strip()
    is_fixed = text.startswith('{"') and UNKNOWN not in text and reading.status == 0
    return is_fixed and not _CONTROLS.search(text)
