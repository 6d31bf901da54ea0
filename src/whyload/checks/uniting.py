"""Put the faults that one edit or one habit explains into one group, whatever their rules."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Severity, grouped, in_order
from whyload.checks.outcomes import Fate, Outcomes, outcome_of
from whyload.checks.rules.references import SKILL_REFERENCE, STALE_REFERENCE
from whyload.checks.rules.rejected import BROKEN_IMPORT, FRONTMATTER
from whyload.checks.rules.skills import SKILL_SPEC
from whyload.model import Kind

# A few findings that are alike are each worth their words. From these counts on they are a habit.
_FEWEST_WITH_ONE_MESSAGE, _FEWEST_WITH_ONE_REMEDY = 3, 4
_OF_REFERENCES = (BROKEN_IMPORT, SKILL_REFERENCE, STALE_REFERENCE)
_OF_HEADERS = (FRONTMATTER, SKILL_SPEC)

Group = list[Fault]


def by_edit(audit: Audit, faults: Iterable[Fault], outcomes: Outcomes | None = None) -> list[Group]:
    """Group the faults. `--fix` mends all of a group or none of it, so that its mark is true."""

    def repair(fault: Fault) -> Hashable:
        """The renames in one file are made together, and each is still an edit of its own."""
        fate, made, _ = outcome_of(outcomes, fault)
        return fate is not Fate.LEFT and made and not fault.respellings and made.summary

    groups = united(grouped(faults), lambda group: map(repair, group))
    shared = _shared_spots(groups)
    groups = united(groups, lambda group: shared.intersection(map(_spot, group)))
    groups = united(groups, lambda group: [_wording(group[0])], _FEWEST_WITH_ONE_MESSAGE)
    groups = united(groups, lambda group: [_remedy(audit, group[0])], _FEWEST_WITH_ONE_REMEDY)
    return in_order(part for group in groups for part in _by_fate(group, outcomes or {}))


def united(
    groups: list[Group], keys: Callable[[Group], Iterable[Hashable]], fewest: int = 2
) -> list[Group]:
    """Join the groups that have a key in common, where there are enough of them."""
    holders: defaultdict[Hashable, dict[int, None]] = defaultdict(dict)
    for index, group in enumerate(groups):
        for shared in filter(None, keys(group)):
            holders[shared][index] = None
    leaders = list(range(len(groups)))

    def leader_of(index: int) -> int:
        while leaders[index] != index:
            index = leaders[index]
        return index

    for some in (some for some in holders.values() if len(some) >= fewest):
        first, *others = sorted(set(map(leader_of, some)))
        for other in others:
            leaders[other] = first
    joined: defaultdict[int, Group] = defaultdict(list)
    for index, group in enumerate(groups):
        joined[leader_of(index)] += group
    return list(joined.values())


def _shared_spots(groups: list[Group]) -> set[Hashable]:
    """Leave out a line that only one rule reports, as two paths on it take two edits."""
    faults = [fault for group in groups for fault in group]
    rules = Counter(spot for spot, _ in {(_spot(fault), fault.rule) for fault in faults})
    headers = {_spot(fault) for fault in faults if fault.rule in _OF_HEADERS}
    return headers | {spot for spot, count in rules.items() if count > 1}


def _spot(fault: Fault) -> Hashable:
    """Several rules may tell of one wrong path, or of one skill's header."""
    if fault.rule in _OF_HEADERS and fault.level is not Severity.NOTE:
        return fault.path
    return fault.rule in _OF_REFERENCES and fault.line and (fault.path, fault.line)


def _wording(fault: Fault) -> Hashable:
    return fault.rule, fault.level, fault.harness, fault.message


def _remedy(audit: Audit, fault: Fault) -> Hashable:
    """Give one key to the files of a folder that a harness refuses and that take a like edit."""
    if not fault.problem:
        return None
    remedy = fault.fix
    for path in (fault.path, *(cause.path for cause in fault.causes)):
        remedy = remedy.replace(audit.show(path), "")
    folder = paths.parent(fault.path)
    folder = paths.parent(folder) if audit.kind_of(fault.path) is Kind.SKILL else folder
    return fault.rule, fault.level, fault.harness, remedy, folder


def _by_fate(group: Group, outcomes: Outcomes) -> Iterator[Group]:
    """Split a group by what `--fix` does. A fault that it never looks at joins the first part."""
    fates = [
        outcomes[one.identity].fate
        if one.identity in outcomes and one.level is not Severity.NOTE
        else None
        for one in group
    ]
    usual = next(filter(None, fates), None)
    parts: defaultdict[Fate | None, Group] = defaultdict(list)
    for fault, fate in zip(group, fates, strict=True):
        parts[fate or usual].append(fault)
    yield from parts.values()
