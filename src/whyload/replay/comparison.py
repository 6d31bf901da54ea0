"""Take the load model through a transcript's steps, and set its prediction beside the record."""

from enum import StrEnum

from msgspec import Struct

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.model import Kind, Load, Scenario, Step, Trace
from whyload.replay.attribution import form_of
from whyload.replay.finding import reader_of
from whyload.replay.history import Arrival, Evidence, History
from whyload.spec.transcripts import Form, modified
from whyload.spec.versions import bare_id

MOST_STEPS = 2_000
_COMPARED = (Kind.INSTRUCTION, Kind.RULE, Kind.SKILL, Kind.AGENT)


class Outcome(StrEnum):
    MISSING = "missing"  # predicted, and not in a transcript that would show it
    UNEXPECTED = "unexpected"
    UNRECORDED = "not recorded"
    AGREES = "agrees"


class Row(Struct, frozen=True):
    outcome: Outcome
    path: str  # as printed; a name or a description where the transcript gives no path
    form: Form
    turn: int
    changed_since: bool = False  # the file is newer than the run, which may explain a difference


class Comparison(Struct, frozen=True):
    rows: list[Row]
    is_complete: bool

    def of(self, outcome: Outcome) -> list[Row]:
        return [row for row in self.rows if row.outcome is outcome]

    @property
    def differences(self) -> list[Row]:
        return self.of(Outcome.MISSING) + self.of(Outcome.UNEXPECTED)


def compare(
    workspace: Workspace, history: History, *, personal: bool = True, model: str | None = None
) -> Comparison:
    """Compare the main thread with the prediction, without hooks, which would have to run.

    Without `personal`, the workspace hides the home folder, so what came from there is no surprise.
    """
    first_turns = _first_turns(workspace, history)
    steps = tuple(first_turns)[:MOST_STEPS]
    harness = workspace.harness(history.transcript.versioned_harness)
    scenario = Scenario(steps=steps, model=model or history.model)
    trace = workspace.trace(harness, scenario, cwd=history.cwd, counted=False)
    seen = [a for a in history.main.arrivals if a.evidence is not Evidence.PREDICTED]
    turns = [1, *(first_turns[step] + 1 for step in steps)]
    rows = _predicted(workspace, history, trace, turns, seen) if history.main.turns else []
    if is_complete := len(steps) == len(first_turns):
        # Text with no path may be from the home folder too.
        judged = [a for a in seen if personal or (a.path and not a.is_personal)]
        rows += _unexpected(workspace, history, trace, judged)
    return Comparison(_first_of_each(rows), is_complete)


def _first_of_each(rows: list[Row]) -> list[Row]:
    first: dict[tuple[str, Form], Row] = {}
    for row in rows:
        first.setdefault((row.path, row.form), row)
    return list(first.values())


def _first_turns(workspace: Workspace, history: History) -> dict[Step, int]:
    """A step that is repeated loads nothing new."""
    first: dict[Step, int] = {}
    for turn in history.main.turns:
        for step in turn.steps:
            first.setdefault(step, turn.number)
    return {
        Step(step.kind, _absolute(workspace, step.target)) if step.touches_file else step: turn
        for step, turn in first.items()
    }


def _absolute(workspace: Workspace, shown: str) -> str:
    env = workspace.env
    return (
        paths.join(env.home, shown[2:]) if shown.startswith("~/") else paths.join(env.root, shown)
    )


def _names(workspace: Workspace, load: Load) -> set[tuple[Form, str | None]]:
    """List the names that a transcript may give this load, with a link's target among them."""
    files = {load.path, workspace.tree.resolve(load.path) or load.path}
    names = [load.name] if load.name else []
    return {(form_of(load), name) for name in [*map(workspace.env.display, files), *names]}


def _predicted(
    workspace: Workspace, history: History, trace: Trace, turns: list[int], seen: list[Arrival]
) -> list[Row]:
    records = reader_of(bare_id(trace.harness)).records
    arrived = {(a.form, name) for a in seen for name in (a.path, a.name) if name}
    loads = [load for load in trace.loads if load.thread == "main" and load.kind in _COMPARED]
    theirs = set() if history.is_local else workspace.unshared({load.path for load in loads})
    rows = []
    for load in loads:
        if load.path in theirs or not load.text.strip():
            continue
        if arrived & _names(workspace, load):
            outcome = Outcome.AGREES
        else:
            outcome = Outcome.MISSING if records(load, workspace.env) else Outcome.UNRECORDED
        shown = workspace.env.display(load.path)
        is_newer = _is_newer(history, load.path)
        rows.append(Row(outcome, shown, form_of(load), turns[load.step], is_newer))
    return rows


def _unexpected(
    workspace: Workspace, history: History, trace: Trace, seen: list[Arrival]
) -> list[Row]:
    """Skills' bodies are left out: the user can call one without any step."""
    expected = {name for load in trace.loads for name in _names(workspace, load)}
    imports = (path for load in trace.loads for path in load.imports)
    expected |= {(Form.FILE, workspace.env.display(path)) for path in imports}
    rows = []
    for arrival in seen:
        # A listed name with no file is as likely to be built into a newer version.
        is_ours = history.is_local or (arrival.path and not arrival.is_personal)
        is_compared = arrival.form is Form.FILE or (arrival.form is Form.LISTING and arrival.path)
        names = {(arrival.form, arrival.path), (arrival.form, arrival.name)}
        if is_ours and is_compared and not names & expected:
            is_newer = _is_newer(history, arrival.path and _absolute(workspace, arrival.path))
            rows.append(
                Row(Outcome.UNEXPECTED, arrival.label, arrival.form, arrival.turn, is_newer)
            )
    return rows


def _is_newer(history: History, path: str | None) -> bool:
    return bool(history.is_local and path and modified(path) > history.transcript.modified)
