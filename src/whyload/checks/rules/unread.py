"""Find the files that are not where a harness in use looks."""

import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity, fault_of
from whyload.checks.rules.examples import skill
from whyload.checks.rules.inert import is_plugin_part
from whyload.checks.rules.rejected import SHADOWED
from whyload.model import Candidate, Cause, Code, Decision, Kind, Problem, Tier, Trace
from whyload.regexes import regex
from whyload.spec.harness import Harness

MISPLACED = Rule(
    id="misplaced",
    severity=Severity.ERROR,
    summary="The file is nearly in the right place.",
    details="It has the wrong depth, suffix, letter case or folder name, so the agent that it "
    "was written for never finds it. A name in the wrong letter case loads on macOS and Windows "
    "only, so it is reported on every platform, as are two paths that differ only in case.",
    failing={".claude/skills/tidy.md": skill()},
    passing={".claude/skills/tidy.md": None, ".claude/skills/tidy/SKILL.md": skill()},
)
NEVER_READ = Rule(
    id="never-read",
    severity=Severity.WARNING,
    summary="No agent in use reads the file, or one misses the text that all should share.",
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

_SIGN_OF_COMMAND = regex(r"\A\ufeff?---|\$ARGUMENTS")


def find(audit: Audit) -> Iterator[Fault]:
    faults = [
        fault
        for trace in audit.traces
        for decision in trace.decisions
        if (fault := _judge(audit, trace.harness, decision))
    ]
    yield from (fault for fault in faults if fault.rule is not NEVER_READ)
    yield from _told_once(audit, [fault for fault in faults if fault.rule is NEVER_READ])
    here = {name: _standing_text(audit, harness) for name, harness in audit.harnesses.items()}
    for launch in audit.other_launches:
        yield from _lost_elsewhere(audit, launch, here[launch.harness])


def _judge(audit: Audit, harness: str, decision: Decision) -> Fault | None:
    judge = _JUDGES.get(decision.code)
    is_echo = decision.via or decision.kind is Kind.RESOURCE
    if judge and not is_echo and audit.is_own(decision.path) and (problem := decision.problem):
        return judge(audit, harness, decision, problem)
    return None


def _misplaced(audit: Audit, harness: str, decision: Decision, problem: Problem) -> Fault | None:
    path = decision.path
    if _is_spare(audit, harness, path) or _is_part_of_a_neighbour(audit, harness, decision):
        return None
    severity = Severity.WARNING if audit.readers(path) else None
    fault = fault_of(MISPLACED, harness, Cause(path), problem, severity)
    return replace(fault, group=(paths.parent(path), paths.suffix(path)))


def _not_read(audit: Audit, harness: str, decision: Decision, problem: Problem) -> Fault | None:
    candidate = _candidate(audit, harness, decision.path)
    if not candidate or not (severity := _unread_severity(audit, harness, candidate)):
        return None
    fault = fault_of(NEVER_READ, harness, Cause(decision.path), problem, severity)
    return replace(fault, group=(_home_of(candidate), severity))


def _out_of_reach(audit: Audit, harness: str, decision: Decision, problem: Problem) -> Fault | None:
    path = decision.path
    is_above = paths.is_within(audit.env.cwd, decision.folder or path)
    is_missed = _candidate(audit, harness, path) and not audit.is_meant_for_another(path, harness)
    if decision.kind is Kind.SETTINGS or not (is_above or is_missed):
        return None
    if decision.kind is Kind.MCP and is_plugin_part(audit, path):
        return None
    severity = Severity.WARNING if is_above else Severity.NOTE
    fault = fault_of(LAUNCH_FOLDER, harness, Cause(path), problem, severity)
    return replace(fault, group=(harness, severity))


_JUDGES: dict[Code | None, Callable[[Audit, str, Decision, Problem], Fault | None]] = {
    Code.MISPLACED: _misplaced,
    Code.NOT_READ: _not_read,
    Code.UNEXPLAINED: _not_read,
    Code.LAUNCH_FOLDER: _out_of_reach,
}


def _candidate(audit: Audit, harness: str, path: str) -> Candidate | None:
    return audit.candidates.get(path) or audit.personal[harness].get(path)


def _told_once(audit: Audit, faults: list[Fault]) -> Iterator[Fault]:
    """For a file that no harness reads, give only the reason of the one that it was meant for."""
    told: set[str] = set()
    for fault in sorted(faults, key=lambda f: f.harness not in audit.meant_for(f.path)):
        is_told = fault.path in told and not audit.readers(fault.path)
        yield replace(fault, message="it does not read that path either") if is_told else fault
        told.add(fault.path)


def _is_spare(audit: Audit, harness: str, path: str) -> bool:
    """Say whether nothing is lost, or the file is in the right place for another vendor."""
    is_copy = bool(audit.statements(path)) and audit.text_arrives_anyway(path, harness)
    return is_copy or audit.is_meant_for_another(path, harness)


def _is_part_of_a_neighbour(audit: Audit, harness: str, decision: Decision) -> bool:
    """Say whether it is plain text that a command or a subagent beside it prints or points to."""
    path, folder = decision.path, paths.parent(decision.path)
    if decision.kind not in (Kind.PROMPT, Kind.AGENT) or audit.header(path):
        return False
    beside = (paths.child(folder, name) for name in audit.tree.listing(folder))
    named = re.compile(rf"(?<![\w.-]){re.escape(paths.name(path))}\b")
    return any(harness in audit.readers(one) and named.search(audit.text(one)) for one in beside)


def _home_of(candidate: Candidate) -> str:
    """Give the name, or the folder such as `.agents/skills`, that one finding's files share."""
    written = paths.relative(candidate.path, candidate.owner or paths.parent(candidate.path))
    return "/".join(written.split("/")[:2])


def _unread_severity(audit: Audit, harness: str, candidate: Candidate) -> Severity | None:
    path = candidate.path
    is_spare = _is_alias(audit, candidate) or audit.is_meant_for_another(path, harness)
    if is_spare or candidate.kind is Kind.SETTINGS:
        return None
    if candidate.kind not in (Kind.MCP, Kind.HOOK) and audit.text_arrives_anyway(path, harness):
        return None
    if not audit.readers(path):
        # A harness that does look there has its own, sharper account of what is wrong.
        if audit.real(path) in audit.looked_at:
            return None
        return Severity.NOTE if _has_another_use(audit, candidate) else Severity.WARNING
    if not audit.knows_harnesses or candidate.kind in (Kind.MCP, Kind.HOOK):
        return None
    if not audit.is_in_project(path):
        return Severity.NOTE
    return Severity.WARNING if _is_root_instruction(audit, candidate) else Severity.NOTE


def _has_another_use(audit: Audit, candidate: Candidate) -> bool:
    """Teams keep a glossary as CONTEXT.md, and bare prompts for their scripts and their CI."""
    path = candidate.path
    if candidate.kind is not Kind.PROMPT:
        return paths.name(path) == "CONTEXT.md"
    is_command = path.endswith(".prompt.md") or _SIGN_OF_COMMAND.search(audit.text(path))
    return _home_of(candidate) in (".claude/prompts", ".github/prompts") and not is_command


def _is_root_instruction(audit: Audit, candidate: Candidate) -> bool:
    is_above = paths.is_within(audit.env.cwd, paths.parent(candidate.path))
    return candidate.kind is Kind.INSTRUCTION and is_above


def _is_alias(audit: Audit, candidate: Candidate) -> bool:
    """Say whether it links to a candidate that is judged as gravely under its own path."""
    target = audit.candidates.get(audit.real(candidate.path), candidate)
    is_graver = _is_root_instruction(audit, candidate) and not _is_root_instruction(audit, target)
    return target.path != candidate.path and not is_graver


def _standing_text(audit: Audit, harness: Harness) -> list[Decision]:
    """List the always-on instruction files, traced without rules as the other launches are."""
    trace = audit.workspace.trace(harness, audit.scenario, kinds={Kind.INSTRUCTION}, counted=False)
    return [d for d in trace.decisions if d.kind is Kind.INSTRUCTION and d.tier is Tier.ALWAYS]


def _lost_elsewhere(audit: Audit, launch: Trace, standing: list[Decision]) -> Iterator[Fault]:
    """Report the root's instructions that a launch further down does not get."""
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
            problem=problem,
            severity=Severity.WARNING if is_shadowed else Severity.NOTE,
            group=(path if is_shadowed else launch.harness, "elsewhere"),
            detail="from another folder",
        )
