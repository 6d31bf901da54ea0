"""What a scenario's shell commands and compactions mean for one file."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.mechanisms.compaction import Return
from whyload.mechanisms.shell_tool import Named, named_in
from whyload.model import TEXT_KINDS, Code, Decision, Kind, Status, StepKind, Tier, Trace

_GLOB_SIGNS = frozenset("*?[{$")


def amended(workspace: Workspace, trace: Trace, decision: Decision) -> Decision:
    """Add what the harness's own mechanisms do not see: text that comes as a tool's result."""
    if decision.kind is Kind.RESOURCE and decision.tier is Tier.ON_DEMAND:
        return _of_bundled_file(trace, decision)
    if decision.code is not Code.WAITING or not (shell := workspace.harness(trace.harness).shell):
        return decision
    if not (named := next((n for n in _named(trace) if _is_covered(decision, n.path)), None)):
        return decision
    shown = trace.environment.display(named.path)
    why = "only its file tools do"
    is_agents_file = paths.name(decision.path) == "AGENTS.md"
    if shell.reads and decision.kind in TEXT_KINDS and not is_agents_file:
        why += f", and {shell.reads}"
        if not _GLOB_SIGNS.intersection(named.path) and not workspace.tree.exists(named.path):
            why = "there is no such file"
    reason = (
        f"{decision.reason}; the shell's work on {shown} at step {named.step} does not bring it"
    )
    return replace(decision, reason=f"{reason}: {why}", fact=shell.fact)


def notes(workspace: Workspace, trace: Trace, decision: Decision) -> Iterator[str]:
    harness, kinds = workspace.harness(trace.harness), {s.kind for s in trace.scenario.steps}
    is_loaded = decision.status is Status.LOADED
    if not is_loaded and (printing := _last_printing(trace, decision.path)):
        yield (
            f"step {printing.step} prints {printing.printed} of it, so the model sees that text, "
            "but as a command's output and not as context"
        )
    if StepKind.SHELL in kinds and decision.code is Code.WAITING and not harness.shell:
        yield "whether a shell's work on a file brings it is not known for this agent"
    if StepKind.COMPACT in kinds and not harness.compaction and decision.tier:
        yield "what this agent keeps after a compaction is not known, so this is as before it"
    is_lasting = not harness.compaction or harness.compaction.scoped is not Return.NEVER
    if is_loaded and decision.tier is Tier.SCOPED and not is_lasting:
        yield "a compaction drops it for the rest of the session"


def _of_bundled_file(trace: Trace, decision: Decision) -> Decision:
    """A skill's file arrives as the result of a tool, whichever tool that is."""
    steps = list(enumerate(trace.scenario.steps, 1))
    reads = [n for n, step in steps if step.kind is StepKind.READ and step.target == decision.path]
    printing = _last_printing(trace, decision.path)
    if printing and printing.printed == "all" and decision.status is not Status.SILENT:
        reason = f"the shell command of step {printing.step} prints it"
        return replace(decision, status=Status.LOADED, reason=reason)
    if reads and (compaction := _last_compaction(trace)) > reads[-1]:
        reason = f"the compaction at step {compaction} drops it; the model may read it again"
        return replace(decision, status=Status.ELIGIBLE, reason=reason, code=Code.COMPACTED)
    return decision


def _last_compaction(trace: Trace) -> int:
    steps = enumerate(trace.scenario.steps, 1)
    return max((number for number, step in steps if step.kind is StepKind.COMPACT), default=0)


def _last_printing(trace: Trace, path: str) -> Named | None:
    """Find the last command that prints the file, if no compaction has followed it."""
    since = _last_compaction(trace)
    printing = [one for one in _named(trace) if one.printed and one.step > since]
    fitting = [one for one in printing if _fits(path, one.path)]
    return fitting[-1] if fitting else None


def _fits(path: str, written: str) -> bool:
    return path == written or (path.count("/") == written.count("/") and fnmatchcase(path, written))


def _is_covered(waiting: Decision, path: str) -> bool:
    if waiting.scope:
        return waiting.scope.matches(path)
    return waiting.folder is not None and paths.is_within(path, waiting.folder)


def _named(trace: Trace) -> Iterator[Named]:
    return named_in(trace.environment, trace.scenario)
