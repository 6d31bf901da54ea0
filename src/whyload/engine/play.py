"""Take a session through a scenario."""

from whyload.mechanisms.parsed_files import report_lost_values
from whyload.mechanisms.session import Session
from whyload.mechanisms.stray_files import report_stray_files
from whyload.mechanisms.stray_tables import report_stray_tables
from whyload.model import Item, Kind, Problem, Step, StepKind
from whyload.runs.ledger import silenced
from whyload.runs.run import Run, StartFailure
from whyload.spec.harness import Harness

_GERUNDS = {
    StepKind.READ: "on reading",
    StepKind.EDIT: "on editing",
    StepKind.WRITE: "on writing",
    StepKind.SKILL: "on using the skill",
    StepKind.AGENT: "on calling the subagent",
    StepKind.SHELL: "on running",
    StepKind.COMPACT: "after the compaction",
}


def play(harness: Harness, run: Run) -> Session | Problem:
    """The session after the last step, or why the harness does not start."""
    try:
        session = harness.session(run)
        session.launch()
    except StartFailure as failure:
        _void(run, failure.problem)
        return failure.problem
    if run.wants(Kind.SETTINGS):
        report_lost_values(run)
        report_stray_tables(run)
    if len(run.kinds) == len(Kind):
        report_stray_files(run)
    for step in run.scenario.steps:
        take(session, step)
    return session


def take(session: Session, step: Step) -> None:
    run = session.run
    run.step += 1
    target = run.show(step.target) if step.touches_file else step.target
    run.trigger = f"{_GERUNDS[step.kind]} {target}".rstrip()
    if step.kind is StepKind.SKILL:
        session.use_skill(step.target)
    elif step.kind is StepKind.AGENT:
        session.delegate(step.target)
    elif step.kind is StepKind.SHELL:
        session.shell(step.target)
    elif step.kind is StepKind.COMPACT:
        session.compact()
    else:
        session.touch(step)


def _void(run: Run, problem: Problem) -> None:
    """No request is ever sent, so nothing found so far arrives."""
    run.loads.clear()
    run.caps.clear()
    run.hooks.clear()
    run.plugins.clear()
    run.servers.clear()
    for decision in run.ledger.all():
        run.ledger.overrule(silenced(Item(decision.path, decision.kind, decision.name), problem))
    for cause in problem.causes[:1]:
        run.notice(cause.path, cause.line, problem)
