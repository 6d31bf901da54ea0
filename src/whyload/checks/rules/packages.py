"""Check the lock, and the files that it says are installed."""

from collections.abc import Iterator

from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity

_LOCK = 'version = 1\ninputs = "{}"\n'
_NO_INPUTS = "453a39b98df63598"
_STYLE = ".claude/rules/style.md"
_OWNS_STYLE = _LOCK.format(_NO_INPUTS) + f'[files."acme/style"]\n"{_STYLE}" = "2d812d6fdf8ecb4d"\n'

NOT_INSTALLED = Rule(
    id="not-installed",
    severity=Severity.ERROR,
    summary="A package is declared and not installed, or an installed file is missing.",
    details="A project that APM still manages, with its own lock, is not held to this.",
    failing={"apm.yml": "name: shop\ndependencies:\n  apm:\n    - acme/style\n"},
    passing={"apm.yml": "name: shop\n"},
)
STALE_LOCK = Rule(
    id="stale-lock",
    severity=Severity.ERROR,
    summary="The lock is out of date.",
    details="apm.yml, an override, `.apm/` or a local package has changed since the last install, "
    "so the agents still get the old text.",
    failing={"apm.yml": "name: shop\ntarget: claude\n", "whyload.lock": _LOCK.format(_NO_INPUTS)},
    passing={"apm.yml": "name: shop\n"},
)
EDITED = Rule(
    id="edited-install",
    severity=Severity.WARNING,
    summary="An installed file or a managed block was edited by hand.",
    details="Other agents' copies lack the edit, and an update stops at it.",
    failing={"whyload.lock": _OWNS_STYLE, _STYLE: "Use spaces.\n"},
    passing={_STYLE: "Use tabs.\n"},
)
PHANTOM = Rule(
    id="phantom",
    severity=Severity.WARNING,
    summary="A package needs a file or a skill that it does not declare.",
    details="It may work by luck, through another package or one user's home folder, which "
    "`--personal` shows.",
    failing={
        "whyload.lock": _LOCK.format(_NO_INPUTS)
        + '[packages."acme/style"]\nneeds = ["skill:lint"]\n'
    },
    passing={"whyload.lock": _LOCK.format(_NO_INPUTS)},
)
RULES = (NOT_INSTALLED, STALE_LOCK, EDITED, PHANTOM)


def find(audit: Audit) -> Iterator[Fault]:
    if not audit.workspace.has_packages:
        return
    from whyload.packages.status import unresolved

    rules = {rule.id: rule for rule in RULES}
    for one in unresolved(audit.workspace):
        rule = rules[one.trouble]
        yield Fault(
            rule=rule,
            harness=None,
            path=one.place.path,
            line=one.place.line,
            message=one.reason,
            fix=one.fix,
            causes=(one.place,),
            group=(one.package, one.reason) if rule is not EDITED else None,
            detail=one.reason,
        )
