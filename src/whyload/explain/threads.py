"""What a subagent gets of a file, where the scenario ends with the start of one."""

from collections.abc import Set

from msgspec import Struct

from whyload.explain import sentences
from whyload.model import (
    Cause,
    Code,
    Decision,
    Fact,
    Kind,
    Load,
    Part,
    Problem,
    Status,
    Subagent,
    Tier,
    Trace,
)
from whyload.wording import suggestion


class InSubagent(Struct, frozen=True, kw_only=True):
    """A target's fate in the first request of a subagent."""

    name: str
    status: Status
    code: Code | None = None
    reason: str
    causes: tuple[Cause, ...] = ()
    fix: str | None = None
    fact: Fact | None = None


def in_subagent(
    trace: Trace, decision: Decision, same: Set[str], sentence: str | None
) -> InSubagent | None:
    """`decision` is the run's, `same` are the file's paths, and `sentence` is a normalized one.

    None where the scenario ends in the main thread, or the loads cannot tell the threads apart.
    """
    agent = trace.subagents[-1] if trace.subagents else None
    if not agent or agent.step != len(trace.scenario.steps) or decision.kind is Kind.MCP:
        return None
    loads = [load for load in trace.loads if _carries(load, decision, same, sentence)]
    own = [load for load in loads if load.thread != "main" and load.step == agent.step]
    if text := next((load for load in own if load.part is Part.TEXT or sentence), None):
        if decision.code is Code.CUT:
            return _lacking(agent, decision.problem, decision.status)
        return InSubagent(name=agent.name, status=Status.LOADED, reason=text.trigger)
    if any(load.tier is not Tier.SCOPED for load in own) or _is_listed(trace, agent, decision):
        reason = "it is listed there; the model decides whether to use it"
        return InSubagent(name=agent.name, status=Status.ELIGIBLE, reason=reason)
    if decision.status is Status.SILENT and decision.code is not Code.COMPACTED:
        return _lacking(agent, decision.problem, Status.SILENT)
    return _lacking(agent, _why_absent(agent, decision), Status.SILENT) if loads else None


def _carries(load: Load, decision: Decision, same: Set[str], sentence: str | None) -> bool:
    if Kind.HOOK in (load.kind, decision.kind) and load.name != decision.name:
        return False
    pieces = [piece for piece in load.pieces if piece.path in same]
    return any(not sentence or sentences.holds(piece.text, sentence) for piece in pieces)


def _is_listed(trace: Trace, agent: Subagent, decision: Decision) -> bool:
    """Whether it is offered the skill or agent, whose body holds the sentence that is asked for."""
    there = (load for load in trace.loads if load.thread != "main" and load.step == agent.step)
    entries = (load for load in there if load.part is Part.LISTING and load.tier is not Tier.SCOPED)
    return decision.status is not Status.SILENT and any(e.path == decision.path for e in entries)


def _why_absent(agent: Subagent, decision: Decision) -> Problem:
    """The harness has the say, and otherwise the kind of file tells."""
    if decision.tier is Tier.SCOPED:
        reason = "what the parent's work on files has brought is not handed down"
        fix = "if it needs that from the start, say it in the subagent's definition or its task"
    elif given := agent.lacks.get(
        Kind.INSTRUCTION if decision.kind is Kind.RULE else decision.kind
    ):
        return given
    elif decision.kind is Kind.HOOK:
        reason = "the hook's output goes to the thread that fired it"
        fix = "if it needs that text, print it from a hook on a subagent's start too"
    else:
        reason = f"its first request does not have this {decision.kind.noun}"
        fix = "if it needs that text, say it in the subagent's definition or its task"
    return Problem(Code.OTHER_THREAD, reason, fix)


def _lacking(agent: Subagent, problem: Problem | None, status: Status) -> InSubagent | None:
    if not problem:
        return None
    return InSubagent(
        name=agent.name,
        status=status,
        code=problem.code,
        reason=problem.reason,
        causes=problem.causes,
        fix=suggestion(problem.fix) if problem.fix else None,
        fact=problem.fact,
    )
