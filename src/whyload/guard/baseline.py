"""The project as it was at a git revision, to tell new faults from old."""

from msgspec.structs import replace

from whyload.guard.audit import Audit
from whyload.guard.findings import Fault, Severity
from whyload.guard.rules import faults_of
from whyload.tree import GitTree
from whyload.tree.git import fork_point


def base_of(audit: Audit, revision: str) -> Audit:
    """The same audit, of the commit where this branch left `revision`."""
    return audit.over(GitTree(audit.env.root, fork_point(audit.env.root, revision), audit.tree))


def new_and_old(base: Audit, audit: Audit) -> tuple[list[Fault], list[Fault]]:
    """The faults of `audit`. One is old if `base` has it at the same severity or a graver one."""
    faults = faults_of(audit)
    added = {fault.path for fault in faults if not base.tree.entry(fault.path)}
    known = {
        (replace(fault, path=path).identity, level)
        for fault in faults_of(base)
        for path in _paths_now(base, audit, fault.path, added)
        for level in list(Severity)[fault.level.rank :]
    }
    new = [fault for fault in faults if (fault.identity, fault.level) not in known]
    return new, [fault for fault in faults if (fault.identity, fault.level) in known]


def _paths_now(base: Audit, audit: Audit, path: str, added: set[str]) -> set[str]:
    """Where a file of the base is now, so that a rename does not make its faults new."""
    if audit.tree.entry(path) or not (said := base.statements(path)):
        return {path}
    return {path, *(new for new in added if audit.statements(new) == said)}
