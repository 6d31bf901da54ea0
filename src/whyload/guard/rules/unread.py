"""Files that are not where a harness in use looks."""

from collections.abc import Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.guard.audit import Audit, fault_of
from whyload.guard.findings import Fault, Rule, Severity
from whyload.guard.rules.rejected import SHADOWED
from whyload.model import Cause, Code, Decision, Kind, Problem, Tier, Trace
from whyload.session import Candidate, Harness

_SKILL = "---\nname: tidy\ndescription: Use when tidying database tables.\n---\nSort them.\n"

MISPLACED = Rule(
    id="misplaced",
    severity=Severity.ERROR,
    summary="The file is nearly in the right place.",
    details="It has the wrong depth, suffix, letter case or folder name, so the harness that it "
    "was written for never finds it.",
    failing={".claude/skills/tidy.md": _SKILL},
    passing={".claude/skills/tidy.md": None, ".claude/skills/tidy/SKILL.md": _SKILL},
)
NEVER_READ = Rule(
    id="never-read",
    severity=Severity.WARNING,
    summary="No harness in use reads the file, or one misses the text that all should share.",
    details="A warning for a file that reaches none of them, and for root instructions that one "
    "of them never gets. A note for other shared files that only some get. One vendor's own files "
    "are not held against the others.",
    failing={"AGENTS.md": "Use tabs.\n", ".gemini/settings.json": "{}\n"},
    passing={".gemini/settings.json": '{"context": {"fileName": "AGENTS.md"}}\n'},
)
LAUNCH_FOLDER = Rule(
    id="launch-folder",
    severity=Severity.WARNING,
    summary="What loads depends on the folder that the agent starts in.",
    details="A warning where the launch folder that you check from loses a file above it. A note "
    "where another launch folder would, or where a package's file needs a launch in the package.",
    failing={"AGENTS.md": "Use tabs.\n", "go/AGENTS.md": "Run go vet.\n"},
    passing={"AGENTS.md": "Use tabs. In go/, run go vet.\n", "go/AGENTS.md": None},
)
RULES = (MISPLACED, NEVER_READ, LAUNCH_FOLDER)


def find(audit: Audit) -> Iterator[Fault]:
    for trace in audit.traces:
        for decision in trace.decisions:
            problem = decision.problem
            is_echo = decision.via or decision.kind is Kind.RESOURCE
            if problem and not is_echo and audit.is_own(decision.path):
                yield from _judge(audit, trace.harness, decision, problem)
    here = {name: _standing_text(audit, harness) for name, harness in audit.harnesses.items()}
    for launch in audit.other_launches:
        yield from _lost_elsewhere(audit, launch, here[launch.harness])


def _judge(audit: Audit, harness: str, decision: Decision, problem: Problem) -> Iterator[Fault]:
    path = decision.path
    candidate = audit.candidates.get(path) or audit.personal[harness].get(path)
    if problem.code is Code.MISPLACED:
        if not _is_spare(audit, harness, decision):
            severity = Severity.WARNING if audit.readers(path) else None
            fault = fault_of(MISPLACED, harness, Cause(path), problem, severity)
            yield replace(fault, group=(paths.parent(path), paths.suffix(path)))
    elif problem.code is Code.NOT_READ and candidate:
        if severity := _unread_severity(audit, harness, candidate):
            fault = fault_of(NEVER_READ, harness, Cause(path), problem, severity)
            yield replace(fault, group=(_home_of(candidate), severity))
    elif problem.code is Code.LAUNCH_FOLDER and decision.kind is not Kind.SETTINGS:
        is_above = paths.is_within(audit.env.cwd, decision.folder or path)
        if is_above or candidate:
            severity = Severity.WARNING if is_above else Severity.NOTE
            fault = fault_of(LAUNCH_FOLDER, harness, Cause(path), problem, severity)
            yield replace(fault, group=(harness, severity))


def _is_spare(audit: Audit, harness: str, decision: Decision) -> bool:
    """Whether nothing is lost, or the file is in the right place for another vendor."""
    path = decision.path
    is_copy = bool(audit.statements(path)) and audit.text_arrives_anyway(path, harness)
    return is_copy or audit.is_meant_for_another(path, harness)


def _home_of(candidate: Candidate) -> str:
    """What the files of one finding share: a name, or a folder such as `.agents/skills`."""
    written = paths.relative(candidate.path, candidate.owner or paths.parent(candidate.path))
    return "/".join(written.split("/")[:2])


def _unread_severity(audit: Audit, harness: str, candidate: Candidate) -> Severity | None:
    path = candidate.path
    is_alias = audit.real(path) != path and audit.real(path) in audit.candidates
    if is_alias or candidate.kind is Kind.SETTINGS or audit.is_meant_for_another(path, harness):
        return None
    if candidate.kind not in (Kind.MCP, Kind.HOOK) and audit.text_arrives_anyway(path, harness):
        return None
    if not audit.readers(path):
        # A harness that does look there has its own, sharper account of what is wrong.
        return None if audit.real(path) in audit.looked_at else Severity.WARNING
    if not audit.knows_harnesses or candidate.kind in (Kind.MCP, Kind.HOOK):
        return None
    if not audit.is_in_project(path):
        return Severity.NOTE
    is_root = candidate.kind is Kind.INSTRUCTION and paths.is_within(
        audit.env.cwd, paths.parent(path)
    )
    return Severity.WARNING if is_root else Severity.NOTE


def _standing_text(audit: Audit, harness: Harness) -> list[Decision]:
    """Traced as the other launches are, without rules and what they import."""
    trace = audit.workspace.trace(harness, audit.scenario, kinds={Kind.INSTRUCTION}, counted=False)
    return [d for d in trace.decisions if d.kind is Kind.INSTRUCTION and d.tier is Tier.ALWAYS]


def _lost_elsewhere(audit: Audit, launch: Trace, standing: list[Decision]) -> Iterator[Fault]:
    """The root's instructions that a launch further down does without."""
    folder = launch.environment.cwd
    if not paths.is_within(folder, audit.env.cwd):
        return
    there = {decision.path: decision for decision in launch.decisions}
    arrived = {audit.real(path) for path, decision in there.items() if decision.tier}
    for path in (d.path for d in standing if not d.via and audit.real(d.path) not in arrived):
        problem = there[path].problem if path in there else None
        if (problem and problem.code is Code.CUT) or not audit.statements(path):
            continue
        is_shadowed = problem is not None and problem.code is Code.SHADOWED
        because = f": {problem.reason}" if problem else ""
        yield Fault(
            rule=SHADOWED if is_shadowed else LAUNCH_FOLDER,
            harness=launch.harness,
            path=path,
            message=f"a launch in {audit.show(folder)}/ does not get it{because}",
            fix=problem.fix if problem else "start the agent at the project root",
            causes=problem.causes if problem else (),
            severity=Severity.WARNING if is_shadowed else Severity.NOTE,
            group=(path if is_shadowed else launch.harness, "elsewhere"),
            detail="from another folder",
        )
