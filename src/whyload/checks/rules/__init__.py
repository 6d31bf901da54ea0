"""Run every rule. Each module has `RULES`, and most have `find`, which yields the faults.

The others need the faults that were found before them, or the audit of a base.
"""

from msgspec.structs import replace

from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.rules import (
    accidents,
    budgets,
    copies,
    cuts,
    drift,
    expectations,
    globs,
    growth,
    heavy,
    inert,
    losses,
    packages,
    parity,
    plugins,
    pointers,
    published,
    references,
    rejected,
    secrets,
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
    secrets,
    cuts,
    skills,
    budgets,
    heavy,
    servers,
    expectations,
)
# These judge how a project is set up, which for a published text is up to its user.
_OF_A_PROJECT = (packages, copies, plugins, globs, servers, expectations)

RULES: dict[str, Rule] = {
    rule.id: rule
    for module in (*_MODULES, drift, parity, published, growth, losses, suppressions)
    for rule in module.RULES
}


def faults_of(audit: Audit) -> list[Fault]:
    faults = [fault for module in _MODULES for fault in module.find(audit)]
    faults = copies.without_echoes(audit, faults)
    faults = parity.with_parity(audit, drift.with_drift(audit, with_other_systems(audit, faults)))
    faults = published.with_published(audit, faults, _faults_for_users)
    faults = [_tempered(audit, fault) for fault in faults]
    return [*faults, *suppressions.find_idle(audit, faults, RULES)]


def _faults_for_users(audit: Audit) -> list[Fault]:
    modules = (module for module in _MODULES if module not in _OF_A_PROJECT)
    return [fault for module in modules for fault in module.find(audit)]


def _tempered(audit: Audit, fault: Fault) -> Fault:
    """What only a harness's docs say is not sure enough to fail a build, unless the team asks."""
    harness = audit.harnesses.get(fault.harness or "")
    is_unsure = harness is not None and harness.basis is not Basis.OBSERVED
    is_asked_for = fault.rule in (budgets.BUDGET, expectations.EXPECTATION)
    if is_unsure and fault.level is Severity.ERROR and not is_asked_for:
        return replace(fault, severity=Severity.WARNING)
    return fault
