"""Run every rule, leave out what is excused or old, and merge the rest into findings."""

from collections.abc import Sequence

from msgspec.structs import replace

from whyload import config
from whyload.errors import LimitError, WhyloadError
from whyload.formats.globs import expand_braces, glob_matcher
from whyload.guard.audit import Audit
from whyload.guard.findings import CheckResult, Fault, Severity, grouped, merge
from whyload.guard.rules import RULES, find_faults
from whyload.guard.rules.growth import find_growth
from whyload.load.workspace import Workspace
from whyload.model import Basis
from whyload.tree import GitTree
from whyload.tree.git import fork_point
from whyload.wording import nearest


def audit_of(workspace: Workspace, named: Sequence[str] = (), model: str | None = None) -> Audit:
    _check_exceptions(workspace)
    return Audit(workspace, workspace.in_use(named), model)


def check(audit: Audit, base: str | None = None) -> CheckResult:
    before = None if base is None else base_of(audit, base)
    faults, old = faults_of(audit), []
    if before:
        known = {
            (replace(fault, path=path).identity, level)
            for fault in faults_of(before)
            for path in _paths_now(before, audit, fault.path, faults)
            for level in _up_to(fault)
        }
        old = [fault for fault in faults if (fault.identity, fault.level) in known]
        faults = [fault for fault in faults if (fault.identity, fault.level) not in known]
        faults += find_growth(before, audit)
    excused = [fault for fault in faults if is_excused(audit, fault)]
    faults = [fault for fault in faults if not is_excused(audit, fault)]
    named = [fault.harness for fault in faults if fault.harness]
    harnesses = list(dict.fromkeys([*audit.harnesses, *named]))
    return CheckResult(
        findings=tuple(merge(group, audit.env, harnesses) for group in grouped(faults)),
        harnesses=tuple(audit.harnesses),
        files=len({audit.real(candidate.path) for candidate in audit.own_candidates()}),
        excepted=len(grouped(excused)),
        old=len(grouped(fault for fault in old if fault.level is not Severity.NOTE)),
    )


def base_of(audit: Audit, base: str) -> Audit:
    return audit.over(GitTree(audit.env.root, fork_point(audit.env.root, base), audit.tree))


def _paths_now(before: Audit, audit: Audit, path: str, faults: list[Fault]) -> set[str]:
    """Where a file of the base is now, so that a rename does not make its faults new."""
    if audit.tree.entry(path) or not (said := before.statements(path)):
        return {path}
    added = {fault.path for fault in faults if not before.tree.entry(fault.path)}
    return {path, *(new for new in added if audit.statements(new) == said)}


def faults_of(audit: Audit) -> list[Fault]:
    return [_tempered(audit, fault) for fault in find_faults(audit)]


def is_excused(audit: Audit, fault: Fault) -> bool:
    return any(
        exception.rule == fault.rule.id
        and (not exception.harnesses or fault.harness in exception.harnesses)
        and any(
            glob_matcher(glob)(audit.show(fault.path)) for glob in expand_braces(exception.path)
        )
        for exception in audit.workspace.config.exception
    )


def _tempered(audit: Audit, fault: Fault) -> Fault:
    """What only a harness's docs say is not sure enough to fail a build, unless the team asks."""
    harness = audit.harnesses.get(fault.harness or "")
    is_unsure = harness is not None and harness.basis is not Basis.OBSERVED
    if (
        is_unsure
        and fault.level is Severity.ERROR
        and fault.rule.id not in ("budget", "expectation")
    ):
        return replace(fault, severity=Severity.WARNING)
    return fault


def _up_to(fault: Fault) -> list[Severity]:
    """An old fault excuses itself at the same severity or a milder one."""
    return list(Severity)[fault.level.rank :]


def _check_exceptions(workspace: Workspace) -> None:
    def error(word: str, message: str, hint: str) -> WhyloadError:
        keys = ("exception", word)
        return config.error_at(workspace.tree, workspace.env.root, keys, message, hint)

    for exception in workspace.config.exception:
        if exception.rule not in RULES:
            hint = f"the nearest rule is {nearest(exception.rule, RULES, cutoff=0)[0]}"
            raise error(exception.rule, f"exception.rule: unknown rule {exception.rule!r}", hint)
        try:
            for pattern in expand_braces(exception.path):
                glob_matcher(pattern)
        except LimitError as limit:
            raise error(exception.path, f"exception.path: {limit}", "simplify it") from limit
