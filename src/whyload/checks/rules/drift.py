"""Report the copies of a text or a server that are kept by hand and no longer agree."""

from msgspec.structs import replace

from whyload.checks.audit import Audit
from whyload.checks.drift.servers import drift_in_servers
from whyload.checks.drift.texts import drift_in_texts
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.rules.rejected import SHADOWED
from whyload.checks.rules.twice import LOADS_TWICE

DRIFT = Rule(
    id="drift",
    severity=Severity.WARNING,
    summary="Copies of one rule, skill or server for several agents have drifted apart.",
    details="Copies have one name or title, and are nearly the same. Markup, variables' "
    "syntax and lines that name an agent do not count. Nor does frontmatter, unless two scoped "
    "rules with one text apply to different files. Two instruction files in one "
    "folder count only where a line of one is a changed line of the other. Servers are compared by "
    "address, command, arguments and literal variables. Generated and installed files are exempt.",
    failing={
        ".claude/rules/style.md": "Indent Python with four spaces.\n",
        ".cursor/rules/style.mdc": "---\nalwaysApply: true\n---\nIndent Python with two spaces.\n",
    },
    passing={".claude/rules/style.md": "Indent Python with two spaces.\n"},
)
RULES = (DRIFT,)


def with_drift(audit: Audit, faults: list[Fault]) -> list[Fault]:
    """Add the drift. A harness that reads both copies has a fault that the same edit mends."""
    found = [*drift_in_texts(audit, DRIFT), *drift_in_servers(audit, DRIFT)]
    edits = {frozenset(cause.path for cause in one.causes): one.edit for one in found}
    if not edits:
        return faults

    def join(fault: Fault) -> Fault:
        is_echo = fault.rule in (SHADOWED, LOADS_TWICE)
        edit = edits.get(frozenset([fault.path, *(cause.path for cause in fault.causes)]))
        return replace(fault, edit=edit) if is_echo and edit else fault

    return [*found, *map(join, faults)]
