"""Every rule. A module offers `RULES`, and `find`, which yields their faults from an audit."""

from collections.abc import Iterator

from whyload.guard.audit import Audit
from whyload.guard.findings import Fault
from whyload.guard.rules import (
    accidents,
    budgets,
    cuts,
    expectations,
    globs,
    growth,
    inert,
    packages,
    pointers,
    rejected,
    skills,
    twice,
    unread,
)

_MODULES = (
    packages,
    unread,
    rejected,
    inert,
    globs,
    pointers,
    accidents,
    twice,
    cuts,
    skills,
    budgets,
    expectations,
)

RULES = {rule.id: rule for module in (*_MODULES, growth) for rule in module.RULES}


def find_faults(audit: Audit) -> Iterator[Fault]:
    for module in _MODULES:
        yield from module.find(audit)
