"""Say in a finding for an older version of a harness that a later one loads the file."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Finding

_MOST_TRACED = 20  # findings, so that a check of a large project stays quick


def with_upgrades(
    audit: Audit, findings: Iterable[Finding], groups: list[list[Fault]]
) -> Iterator[Finding]:
    """Each of `findings` is that of one of `groups`."""
    left = _MOST_TRACED
    for finding, group in zip(findings, groups, strict=True):
        own = (fault for fault in group if fault.path == finding.path and fault.problem)
        names = dict.fromkeys(fault.harness for fault in own if fault.harness in audit.harnesses)
        harnesses = (audit.harnesses[name] for name in names if name)
        older = next((one for one in harnesses if one.version != one.facts.version), None)
        if not (older and left and (candidate := audit.candidates.get(finding.path))):
            yield finding
            continue
        from whyload.explain.upgrades import Upgrades

        left -= 1
        advice = Upgrades(audit.workspace, older, candidate, audit.scenario).advice()
        # The message may end with another harness's reason.
        lead = f". {older.id}: " if len(finding.harnesses) > 1 else "; "
        yield replace(finding, message=finding.message + lead + advice) if advice else finding
