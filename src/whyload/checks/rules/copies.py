"""Copies that `whyload sync` generated, and that no longer match their sources."""

from collections.abc import Iterator
from itertools import product

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.rules.pointers import LINK_NOT_IMPORT
from whyload.checks.rules.synced import settled_by_sync
from whyload.formats import generated
from whyload.model import Cause, Code

_SOURCE, _TABS = ".cursor/rules/style.mdc", "---\nalwaysApply: true\n---\nUse tabs.\n"
_COPY = ".kiro/steering/style.md"
_MARKED = generated.marked_file(_COPY, "Use tabs.\n", _SOURCE, generated.digest(_TABS))

STALE_COPY = Rule(
    id="stale-copy",
    severity=Severity.WARNING,
    summary="A generated copy has drifted from its source.",
    details="The source of a file, block, server or hook that `whyload sync` wrote has changed or "
    "is gone, or the copy was edited. The agents that read the copy get other text than the rest.",
    failing={_SOURCE: _TABS.replace("tabs", "spaces"), _COPY: _MARKED},
    passing={_SOURCE: _TABS},
)
RULES = (STALE_COPY,)
_OF_HOOKS = (Code.HOOK_UNHEARD, Code.HOOK_FAILS)


def find(audit: Audit) -> Iterator[Fault]:
    from whyload.packages.copies import is_broken

    for copy in audit.stand_ins.copies:
        if copy.entry and (is_broken(audit.tree, copy.source) or is_broken(audit.tree, copy.path)):
            continue  # the file that does not parse has its own finding
        if copy.is_stale or copy.is_edited:
            yield Fault(
                rule=STALE_COPY,
                harness=None,
                path=copy.path,
                line=copy.marker.line if copy.marker and not copy.key else None,
                message=copy.fault(audit.show),
                fix=copy.way_out(audit.show),
                causes=(Cause(copy.source),),
                group=(copy.source, copy.is_edited and copy.path),
                detail=f"{audit.show(copy.source)} {copy.entry.keys if copy.entry else ''}",
            )


def without_echoes(audit: Audit, faults: list[Fault]) -> list[Fault]:
    """Drop the faults that a copy repeats from its source, and those that sync means it to have."""
    known = {(fault.rule.id, fault.path) for fault in faults}

    def is_echo(fault: Fault) -> bool:
        if fault.rule is STALE_COPY or not (markers := audit.markers(fault.path)):
            return False
        named = {Cause(paths.join(audit.env.root, marker.source)) for marker in markers}
        if fault.rule is LINK_NOT_IMPORT and fault.causes[-1] in named:
            return True  # a marker or a pointer names its source on purpose
        sources = audit.copied_from(fault.path)
        is_off = fault.problem is not None and fault.problem.code is Code.DISABLED
        is_opt_out = is_off and all(cause.path == fault.path for cause in fault.causes)
        return any(is_opt_out or (fault.rule.id, source) in known for source in sources)

    needless = {*map(id, _echoes_of_hooks(audit, faults)), *map(id, settled_by_sync(audit, faults))}
    return [fault for fault in faults if not (is_echo(fault) or id(fault) in needless)]


def _echoes_of_hooks(audit: Audit, faults: list[Fault]) -> list[Fault]:
    """Find the faults of copied hooks whose command has the same fault in its source."""
    placed = [one for one in faults if one.line and one.problem and one.problem.code in _OF_HOOKS]
    if not placed:
        return []
    from whyload.packages.native_code import comparable_command
    from whyload.packages.sync_record import read_record

    def gist(fault: Fault) -> tuple[str, str]:
        line = "".join(audit.text(fault.path).split("\n")[(fault.line or 1) - 1 :][:1])
        return fault.rule.id, comparable_command(line.replace('\\"', "").strip(" \t\r,"))

    routes = {(one.source, one.file) for one in read_record(audit.tree, audit.env.root).entries}
    return [
        fault
        for original, fault in product(placed if routes else (), placed)
        if (audit.show(original.path), audit.show(fault.path)) in routes
        if gist(original) == gist(fault)
        if (audit.show(fault.path), audit.show(original.path)) not in routes
    ]
