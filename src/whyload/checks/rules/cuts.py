"""Find the text and descriptions that a harness's caps cut off."""

from collections.abc import Iterator

from msgspec.structs import replace

from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.rules.examples import skill
from whyload.formats.outline import headings
from whyload.model import Cause, Code, Decision, Kind, Problem, Trace
from whyload.wording import series

CUT = Rule(
    id="cut",
    severity=Severity.ERROR,
    summary="A cap cuts the text off.",
    details="The finding names the headings that are lost. It is a warning where only a launch in "
    "another folder passes the cap.",
    failing={
        "AGENTS.md": "# Style\nUse tabs.\n# Testing\nRun them all.\n",
        ".codex/config.toml": "project_doc_max_bytes = 18\n",
    },
    passing={".codex/config.toml": None},
)
LISTING_CUT = Rule(
    id="listing-cut",
    severity=Severity.WARNING,
    summary="A skill's description is cut from the listing.",
    details="The model picks skills by description, so one without is seldom picked. The finding "
    "names every skill that loses some or all of its description.",
    failing={
        ".claude/skills/tidy/SKILL.md": skill(),
        ".claude/settings.json": '{"skillListingBudgetFraction": 0.001}\n',
    },
    passing={".claude/settings.json": None},
)
RULES = (CUT, LISTING_CUT)


def find(audit: Audit) -> Iterator[Fault]:
    seen: set[tuple[str, str]] = set()
    # Nearest the root first, so that a finding names the widest folder that has the fault.
    elsewhere = sorted(audit.other_launches, key=lambda trace: trace.environment.cwd.count("/"))
    found: list[tuple[int, Fault]] = []
    for trace in (*audit.traces, *elsewhere):
        for path, problem, kept in _cuts(trace):
            if (trace.harness, path) not in seen and audit.is_own(path):
                seen.add((trace.harness, path))
                excess = max((cap.used - cap.limit for cap in trace.caps), default=0)
                found.append((excess, _fault(audit, trace, path, problem, kept)))
    # A finding gives the advice of its first fault, which must be enough for all of them.
    faults = [fault for _, fault in sorted(found, key=lambda pair: -pair[0])]
    # A cap that is passed from here is the same cause as where a launch further down passes it.
    caps = {fault.group for fault in faults}
    for fault in faults:
        cap = (fault.harness, fault.problem and fault.problem.fact, False)
        yield replace(fault, group=cap) if fault.rule is CUT and cap in caps else fault


def _cuts(trace: Trace) -> Iterator[tuple[str, Problem, str]]:
    """Yield each cut file, with the text that is kept."""
    codes = (Code.CUT, Code.LISTING_CUT)
    decisions: dict[str, Decision] = {d.path: d for d in trace.decisions if not d.via}
    for decision in decisions.values():
        # One that a launch elsewhere has cut comes up again in that launch's own trace.
        if (
            decision.code in codes
            and not decision.folder
            and decision.kind is not Kind.RESOURCE
            and decision.problem
        ):
            yield decision.path, decision.problem, decision.text
    for notice in trace.notices:
        if notice.problem.code in codes and notice.path in decisions:
            yield notice.path, notice.problem, decisions[notice.path].text


def _fault(audit: Audit, trace: Trace, path: str, problem: Problem, kept: str) -> Fault:
    folder = trace.environment.cwd
    is_here = folder == audit.env.cwd
    message = ("" if is_here else f"launched in {audit.show(folder)}/, ") + problem.reason
    is_listing = problem.code is Code.LISTING_CUT
    lost = [] if is_listing else _lost_headings(audit.text(path), kept)
    if lost:
        noun = "headings" if len(lost) > 1 else "heading"
        message += (
            f". The lost text includes the {noun} {series((title for _, title in lost), most=5)}"
        )
    places = (
        *(cause.line for cause in problem.causes if cause.path == path),
        *(n for n, _ in lost),
    )
    lines = filter(None, places)
    return Fault(
        rule=LISTING_CUT if is_listing else CUT,
        harness=trace.harness,
        path=path,
        line=next(lines, None) if not is_listing else None,
        message=message,
        fix=problem.fix,
        causes=problem.causes or (Cause(path),),
        problem=problem,
        severity=None if is_here else Severity.WARNING,
        # One cap is one cause, however many skills or launch folders it hits.
        group=(trace.harness, problem.fact, is_listing) if is_listing or not is_here else None,
    )


def _lost_headings(text: str, kept: str) -> list[tuple[int, str]]:
    left = [title for _, title in headings(kept)]
    lost = []
    for line, title in headings(text):
        if title in left:
            left.remove(title)
        else:
            lost.append((line, title))
    return lost
