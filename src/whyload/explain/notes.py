"""What else is worth knowing of a file, beside its fate."""

from collections import defaultdict
from collections.abc import Set

from whyload.model import TEXT_KINDS, Code, Decision, Kind, Part, Problem, Trace
from whyload.wording import series, suggestion


class Notes:
    """Indexed once, since the report asks about every file."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._problems: defaultdict[str, list[Problem]] = defaultdict(list)
        self._carriers: defaultdict[str, list[int]] = defaultdict(list)
        for notice in trace.notices:
            self._problems[notice.path].append(notice.problem)
        for index, load in enumerate(trace.loads):
            is_held = load.thread == "main" and load.dropped_at is None
            if is_held and load.part is Part.TEXT and load.kind is not Kind.HOOK:
                for piece in load.pieces:
                    self._carriers[piece.path].append(index)

    def on(self, same: Set[str], kind: Kind, reason: str) -> list[str]:
        """`same` are the file's paths. What `reason` says already is left out."""
        problems = (problem for path in sorted(same) for problem in self._problems.get(path, ()))
        notes = [f"{p.reason}; {suggestion(p.fix)}" for p in problems if p.reason not in reason]
        carriers = sorted({index for path in same for index in self._carriers.get(path, ())})
        if len(carriers) > 1 and kind in TEXT_KINDS:
            show, loads = self._trace.environment.display, self._trace.loads
            through = series(dict.fromkeys(show(loads[index].path) for index in carriers))
            notes.append(f"it is sent {len(carriers)} times, through {through}")
        return list(dict.fromkeys(notes))


def on_the_rest(trace: Trace, decision: Decision) -> list[str]:
    """Say what a verdict does not cover."""
    return [*_on_other_entries(trace, decision), *_on_unrun_code(trace, decision)]


def _on_other_entries(trace: Trace, decision: Decision) -> list[str]:
    """Where the verdict on a settings file is that on one entry, which is not taken."""
    of_file = (d for d in trace.decisions if d.path == decision.path and d.kind is Kind.SETTINGS)
    if decision.code is Code.REPEATED_KEY:
        return []
    if decision.tier or decision.kind is Kind.SETTINGS or not any(d.tier for d in of_file):
        return []
    noun = "server" if decision.kind is Kind.MCP else decision.kind
    entry = " ".join(filter(None, [noun, decision.name]))
    return [f"this is said of its entry for the {entry}; the file's other settings apply"]


def on_the_evidence(decision: Decision) -> list[str]:
    doubt = decision.fact and decision.fact.doubt
    return [f"this is not certain: {doubt}"] if doubt else []


def _on_unrun_code(trace: Trace, decision: Decision) -> list[str]:
    """Where the harness does not look at a file, and a plugin's code could make it."""
    if decision.code not in (Code.NOT_READ, Code.UNEXPLAINED, Code.MISPLACED, Code.LINK_ONLY):
        return []
    names = dict.fromkeys(hook.command for hook in trace.hooks if hook.reconfigures)
    if not names:
        return []
    return [
        f"whyload does not run {series(names, most=3)}, whose code may change the settings and so "
        "load it after all; `whyload probe --run-hooks` shows what really arrives"
    ]
