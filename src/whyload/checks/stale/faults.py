"""Turn the verdicts on stale references into faults, one for each thing that a file names."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.stale.mentions import Stale
from whyload.model import Cause
from whyload.repair.respelling import Respelling

# So many files are one finding, if their folder has vanished or one commit took them from it.
_MANY = 4


def faults_for(audit: Audit, rule: Rule, found: list[Stale]) -> Iterator[tuple[Stale, Fault]]:
    alike: defaultdict[tuple[str, str], list[Stale]] = defaultdict(list)
    for stale in sorted(found, key=lambda one: one.mention.reference.line):
        alike[stale.mention.source.path, stale.mention.reference.target].append(stale)
    edits = _edits(audit, {stale.subject for stale in found}) | _deleted_together(audit, found)
    for (path, target), places in alike.items():
        respellings = tuple(filter(None, map(_respelling, places)))
        for stale in places:
            place = Cause(path, stale.mention.reference.line)
            fault = Fault(
                rule=rule,
                harness=None,
                path=path,
                line=place.line,
                message=stale.message,
                fix=_advice(stale),
                causes=(place, *([Cause(stale.successor)] if stale.successor else [])),
                severity=Severity.WARNING,
                edit=edit_of(edits[stale.subject]),
                detail=target,
                respellings=respellings,
            )
            yield stale, fault


def edit_of(subject: Hashable) -> Hashable:
    """Name the one edit that mends every mention of a thing, under whichever rule."""
    return "stale", subject


def _edits(audit: Audit, subjects: set[Hashable]) -> dict[Hashable, Hashable]:
    tops = {one: _top_missing(audit, one) if isinstance(one, str) else one for one in subjects}
    counts = Counter(tops.values())
    whole = {top for top, count in counts.items() if count >= _MANY or top in subjects}
    return {one: top if top in whole else one for one, top in tops.items()}


def _deleted_together(audit: Audit, found: list[Stale]) -> dict[Hashable, Hashable]:
    groups: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
    for stale in found:
        if isinstance(stale.subject, str) and stale.last_seen and not stale.successor:
            top = audit.show(stale.subject).partition("/")[0]
            groups[stale.last_seen, top].add(stale.subject)
    return {one: key for key, some in groups.items() if len(some) >= _MANY for one in some}


def _top_missing(audit: Audit, path: str) -> str:
    folders = paths.downward(audit.env.root, path)
    return next((folder for folder in folders if not audit.tree.exists(folder)), path)


def _respelling(stale: Stale) -> Respelling | None:
    old, new = stale.mention.reference, stale.replacement
    return Respelling(old.line, old.start, old.written, new) if new else None


def _advice(stale: Stale) -> str:
    if stale.replacement:
        return f"write {stale.replacement}"
    return stale.advice or "name its replacement, or remove the mention"
