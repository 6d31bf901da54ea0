"""Audit the project as it was at a git revision, to tell new faults from old."""

import gc
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Severity
from whyload.checks.rules import faults_of, parity
from whyload.checks.rules.expectations import EXPECTATION, detail_of
from whyload.checks.rules.growth import Standing, standing_texts
from whyload.checks.rules.losses import Before, before_the_change
from whyload.config.reading import read_config
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.spec.versions import bare_id
from whyload.tree import GitTree
from whyload.tree.ancestry import fork_point


class Baseline(Struct, frozen=True):
    """This keeps what is needed of the base's audit, which is too big to keep whole."""

    revision: str
    faults: list[Fault]
    standing: Standing
    said_by_gone: dict[str, frozenset[int]]  # the statements of each faulty file that is gone now
    shared: Before


def base_of(audit: Audit, revision: str) -> Audit:
    """Make the same audit of the commit where this branch left `revision`."""
    return audit.over(_tree_at(audit, revision))


def _tree_at(audit: Audit, revision: str) -> GitTree:
    return GitTree(audit.env.root, fork_point(audit.env.root, revision), audit.tree)


def baseline_of(audit: Audit, revision: str) -> Baseline:
    audit.tree.forget()  # its survey has listed every folder, and the base needs the room
    base = base_of(audit, revision)
    faults = _reported_at(base, audit)
    gone = {fault.path for fault in faults if not audit.tree.entry(fault.path)}
    said = {path: base.statements(path) for path in gone}
    shared = before_the_change(base, audit)
    baseline = Baseline(revision, faults, standing_texts(base), said, shared)
    del base
    gc.collect()  # an audit refers to itself, so nothing else would free it in time
    return baseline


def _reported_at(base: Audit, audit: Audit) -> list[Fault]:
    """List the base's faults, but for those of the agents and expectations that the change adds.

    The base is audited with today's agents and settings, so it has their faults too.
    """
    faults = faults_of(base)
    if not faults or not (then := _with_own_settings(base, audit)):
        return faults
    declared = {*map(bare_id, then.config.harnesses or ())}
    newly_declared = {*map(bare_id, audit.workspace.config.harnesses or ())} - declared
    used = {bare_id(one.id) for one in then.in_use() or then.assumed}
    added = set() if audit.is_named else {*map(bare_id, audit.harnesses)} - used
    expected = {*map(detail_of, then.config.expect)}

    def was_reported(fault: Fault) -> bool:
        if fault.rule is EXPECTATION:
            return fault.detail in expected
        unchecked = newly_declared if fault.rule in parity.RULES else added
        return bare_id(fault.harness or "") not in unchecked or fault.path in base.published

    return list(filter(was_reported, faults))


def _with_own_settings(base: Audit, audit: Audit) -> Workspace | None:
    """Open the base with its own whyload.toml, or return None if that file is faulty."""
    with suppress(WhyloadError):
        settings = read_config(base.tree, base.env.root, audit.tree)
        if settings.files == base.workspace.config.files:
            return base.workspace
        workspace = Workspace(base.tree, base.env, base.workspace.counter, settings=settings)
        workspace.survey = base.workspace.survey
        return workspace
    return None


def new_and_old(baseline: Baseline, audit: Audit) -> tuple[list[Fault], list[Fault]]:
    """Split the faults. One is old if the base has it at the same severity or a graver one."""
    faults = faults_of(audit)
    renames = _renames(baseline, audit, {fault.path for fault in faults})
    known = {
        (replace(fault, path=path).identity, level)
        for fault in baseline.faults
        for path in (fault.path, *renames.get(fault.path, ()))
        for level in list(Severity)[fault.level.rank :]
    }
    new = [fault for fault in faults if (fault.identity, fault.level) not in known]
    return new, [fault for fault in faults if (fault.identity, fault.level) in known]


def _renames(baseline: Baseline, audit: Audit, faulty: set[str]) -> dict[str, list[str]]:
    """Find where the base's files have gone, so that a rename does not make their faults new."""
    gone = {path: said for path, said in baseline.said_by_gone.items() if said}
    alike = {path for path in faulty if gone and audit.statements(path) in gone.values()}
    if not alike:
        return {}
    base = _tree_at(audit, baseline.revision)
    added = [path for path in alike if not base.entry(path)]
    return {old: [new for new in added if audit.statements(new) == gone[old]] for old in gone}
