"""Every rule. A module offers `RULES`, and `find`, which yields their faults from an audit."""

from msgspec.structs import replace

from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.rules import (
    accidents,
    budgets,
    copies,
    cuts,
    expectations,
    globs,
    growth,
    inert,
    packages,
    plugins,
    pointers,
    references,
    rejected,
    servers,
    skills,
    suppressions,
    twice,
    unread,
)
from whyload.checks.rules.letter_case import with_other_systems
from whyload.model import Basis

_MODULES = (
    packages,
    copies,
    unread,
    rejected,
    inert,
    plugins,
    globs,
    pointers,
    references,
    accidents,
    twice,
    cuts,
    skills,
    budgets,
    servers,
    expectations,
)

RULES: dict[str, Rule] = {
    rule.id: rule for module in (*_MODULES, growth, suppressions) for rule in module.RULES
}


def faults_of(audit: Audit) -> list[Fault]:
    faults = [fault for module in _MODULES for fault in module.find(audit)]
    faults = [_tempered(audit, fault) for fault in with_other_systems(audit, faults)]
    return [*faults, *suppressions.find_idle(audit, faults, RULES)]


def _tempered(audit: Audit, fault: Fault) -> Fault:
    """What only a harness's docs say is not sure enough to fail a build, unless the team asks."""
    harness = audit.harnesses.get(fault.harness or "")
    is_unsure = harness is not None and harness.basis is not Basis.OBSERVED
    is_asked_for = fault.rule in (budgets.BUDGET, expectations.EXPECTATION)
    if is_unsure and fault.level is Severity.ERROR and not is_asked_for:
        return replace(fault, severity=Severity.WARNING)
    return fault
