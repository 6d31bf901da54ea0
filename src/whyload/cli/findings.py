"""Print the findings of `check`, and the line that sums them up."""

from collections import Counter

from whyload.checks.findings import CheckResult, Finding, Severity
from whyload.cli.fitting import width_of
from whyload.cli.labels import place
from whyload.cli.screen import Screen, Styled, printable
from whyload.model import Cause, Environment
from whyload.wording import labelled, plural, series

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "blue"}


def draw_findings(
    env: Environment, findings: list[Finding], asides: list[str], summary: str
) -> None:
    with Screen() as screen:
        for finding in findings:
            where = place(env, Cause(finding.path, finding.line))
            rules = ", ".join((finding.rule, *finding.other_rules))
            title = f"{where}: {finding.severity} [{rules}]{_mark(finding)}"
            screen.paragraph(Styled(title, _COLOURS[finding.severity]), hanging=2)
            screen.paragraph(finding.message, indent=2)
            if finding.line_text:
                margin = f"  {finding.line} | "
                line = printable(finding.line_text.replace("\t", " "))
                screen.verbatim(_cut(line, screen.width - len(margin)), margin)
            if finding.fix:
                fix = labelled(finding.fix)
                screen.paragraph(fix, indent=2, hanging=fix.index(" ") + 1)
            screen.gap()
        for line in filter(None, asides):
            screen.paragraph(Styled(line, "dim"))
        screen.verbatim(summary)


def _mark(finding: Finding) -> str:
    if finding.fixable_unsafely:
        return " (fixable with --unsafe-fixes)"
    return " (fixable)" if finding.fixable else ""


def _cut(line: str, width: int) -> str:
    if width_of(line) <= width:
        return line
    while width_of(line) >= width:
        line = line[:-1]
    return f"{line}…"


def shown_findings(result: CheckResult, with_notes: bool) -> list[Finding]:
    return [one for one in result.findings if with_notes or one.severity is not Severity.NOTE]


def summary_line(result: CheckResult, with_notes: bool) -> str:
    if not (result.files or result.findings or result.excepted or result.old):
        if result.unmodelled:
            return "Nothing was checked."
        return "Found no context files, such as AGENTS.md, rules or skills, so nothing was checked."
    counts = Counter(finding.severity for finding in result.findings)
    faults = [plural(counts[s], s) for s in (Severity.ERROR, Severity.WARNING) if counts[s]]
    own = f"in {plural(result.files, 'file')} " if result.files else ""  # all may be vendored
    named = {one.harness: one.label for one in result.versions}
    scope = f"{own}for {series((named.get(name, name) for name in result.harnesses), most=8)}"
    fixable = sum(bool(finding.fixable) for finding in result.findings)
    asides = [f"{fixable:,} fixable with --fix"] if fixable else []
    if any(finding.fixable is None for finding in result.findings):
        asides.append("--dry-run shows what --fix would mend")
    if counts[Severity.NOTE]:
        asides.append(plural(counts[Severity.NOTE], "note") + ("" if with_notes else " (--notes)"))
    asides += [f"{result.excepted} excepted"] if result.excepted else []
    asides += [f"{plural(result.old, 'older finding')} not shown"] if result.old else []
    if growth := result.accepted_growth:
        asides.append(
            f"growth of {growth.tokens:,} tokens on every request accepted by {growth.by}"
        )
    verdict = series(faults) or ("No new faults" if result.old else "No faults")
    return "; ".join([f"{verdict} {scope}", *asides]) + "."
