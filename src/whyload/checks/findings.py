"""Rules yield faults, and the faults with one cause merge into a finding."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from enum import StrEnum
from itertools import groupby

from msgspec import Struct

from whyload.engine.unmodelled import Unmodelled
from whyload.model import Cause, Environment, Problem
from whyload.repair.respelling import Respelling
from whyload.spec.versions import Answered
from whyload.tree import Link
from whyload.wording import plural, series

_MOST_NAMED = 3


class Severity(StrEnum):
    ERROR = "error"  # text that someone wrote for a harness does not reach it
    WARNING = "warning"  # likely not what was meant
    NOTE = "note"  # worth knowing; never fails a run

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {severity: rank for rank, severity in enumerate(Severity)}


Files = Mapping[str, str | bytes | Link]


class Rule(Struct, frozen=True, kw_only=True, eq=False):
    """The docs page is made from these, and the tests run both examples.

    An example is a whole project. `passing` is laid over `failing`, and None deletes a file.
    """

    id: str
    severity: Severity  # the highest that it reports
    summary: str
    details: str
    failing: Files
    passing: Mapping[str, str | bytes | Link | None]
    needs_base: bool = False  # it finds nothing without `--base`


class Fault(Struct, frozen=True, kw_only=True):
    """A fault is one thing that is wrong with one file, for one harness."""

    rule: Rule
    harness: str | None  # None where it holds whichever harness reads the file
    path: str
    line: int | None = None
    message: str
    fix: str
    causes: tuple[Cause, ...] = ()
    severity: Severity | None = None  # where lower than the rule's
    group: Hashable = None  # faults of a rule that share this are one finding; default: the cause
    edit: Hashable = None  # the one edit that mends it; faults of any rules that share it are one
    problem: Problem | None = None  # the harness's own account, from which a repair is guessed
    respellings: tuple[Respelling, ...] = ()  # which follow a rename, and so mend it
    detail: str = ""  # tells apart a file's faults under one rule, whatever lines they move to

    @property
    def identity(self) -> tuple[str, str | None, str, str]:
        return self.rule.id, self.harness, self.path, self.detail

    @property
    def level(self) -> Severity:
        return self.severity or self.rule.severity


def fault_of(
    rule: Rule, harness: str, place: Cause, problem: Problem, severity: Severity | None = None
) -> Fault:
    """Make a fault of the problem that a trace reports."""
    line = place.line or next((c.line for c in problem.causes if c.path == place.path), None)
    return Fault(
        rule=rule,
        harness=harness,
        path=place.path,
        line=line,
        message=problem.reason,
        fix=problem.fix,
        causes=problem.causes,
        problem=problem,
        severity=severity,
    )


class Finding(Struct, frozen=True, kw_only=True):
    rule: str
    severity: Severity
    harnesses: tuple[str, ...]
    path: str
    line: int | None
    message: str
    causes: tuple[Cause, ...]
    fix: str
    fix_traced: bool = False  # otherwise `fix` is worded as a suggestion
    fix_files: tuple[str, ...] = ()  # those that a traced fix changes
    paths: tuple[str, ...]  # every file that it hits, `path` first
    is_quotable: bool = True  # whether a document that others read may repeat its message
    other_rules: tuple[str, ...] = ()  # those whose faults the same edit mends
    line_text: str | None = None  # the line itself, without secrets and cut to length
    fixable: bool | None = False  # whether `--fix` mends it; None where that was not worked out
    fixable_unsafely: bool = False  # `--fix` mends it only with `--unsafe-fixes`


class Focus(Struct, frozen=True):
    """A focus narrows a run to some paths and rules."""

    paths: tuple[str, ...] = ()  # absolute; none for the whole project
    select: tuple[str, ...] = ()  # stands in for all that the settings turn on or off
    ignore: tuple[str, ...] = ()  # adds to what the settings turn off


EVERYTHING = Focus()


class AcceptedGrowth(Struct, frozen=True):
    tokens: int  # the most that a harness's every request gains
    by: str


class CheckResult(Struct, frozen=True, kw_only=True):
    findings: tuple[Finding, ...]
    harnesses: tuple[str, ...]
    files: int  # the context files that were looked at
    excepted: int  # findings that an exception or a comment excuses
    old: int  # findings that the base has too
    versions: tuple[Answered, ...] = ()
    unmodelled: tuple[Unmodelled, ...] = ()
    accepted_growth: AcceptedGrowth | None = None  # past the allowance, for this change alone

    def passes(self, *, strict: bool = False) -> bool:
        failing = (Severity.ERROR, Severity.WARNING) if strict else (Severity.ERROR,)
        return not any(finding.severity in failing for finding in self.findings)


def grouped(faults: Iterable[Fault]) -> list[list[Fault]]:
    """Group faults by cause. The gravest come first, among the groups and within each."""
    groups: defaultdict[Hashable, list[Fault]] = defaultdict(list)
    for fault in sorted(faults, key=lambda fault: fault.level.rank):
        cause = fault.causes[0] if fault.causes else Cause(fault.path, fault.line)
        within_rule = fault.rule.id, fault.group or (cause.path, fault.detail)
        groups[(None, fault.edit) if fault.edit else within_rule].append(fault)
    return in_order(groups.values())


def in_order(groups: Iterable[list[Fault]]) -> list[list[Fault]]:
    each = (sorted(group, key=lambda fault: fault.level.rank) for group in groups)
    return sorted(each, key=lambda g: (g[0].level.rank, g[0].path, g[0].line or 0))


def merge(group: list[Fault], env: Environment, in_use: Iterable[str]) -> Finding:
    first = group[0]
    hit = tuple(dict.fromkeys(fault.path for fault in group))
    named = {fault.harness for fault in group}
    causes = [cause for fault in group for cause in fault.causes]
    return Finding(
        rule=first.rule.id,
        severity=first.level,
        harnesses=tuple(harness for harness in in_use if harness in named or None in named),
        path=first.path,
        line=first.line,
        message=_message(group, [env.display(path) for path in hit[1:]]),
        causes=tuple(dict.fromkeys([*causes, *map(Cause, hit[1:])])),
        fix=first.fix,
        paths=hit,
        other_rules=tuple(dict.fromkeys(fault.rule.id for fault in group))[1:],
    )


def _message(group: list[Fault], other_files: list[str]) -> str:
    told = _told(group)
    harnesses_by_message: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for fault in told:
        harnesses_by_message[fault.message] |= dict.fromkeys(filter(None, [fault.harness]))
    parts: list[str] = []
    for who, run in groupby(harnesses_by_message, key=harnesses_by_message.__getitem__):
        messages = list(run)
        parts += [f"{series(who)}: {'; '.join(messages)}"] if who else messages
    if others := [*_more_in_first_file(group, told), *_counted(other_files)]:
        parts.append(f"The same goes for {', and for '.join(others)}")
    return ". ".join(parts)


def _told(group: list[Fault]) -> list[Fault]:
    """Pick the first file's first fault for each rule and harness, and its twins on that line."""
    picked: dict[tuple[Rule, str | None], dict[str, Fault]] = {}
    for fault in (one for one in group if one.path == group[0].path):
        by_message = picked.setdefault((fault.rule, fault.harness), {})
        first = next(iter(by_message.values()), fault)
        is_twin = fault.line and (fault.line, fault.detail) == (first.line, first.detail)
        if (fault is first or is_twin) and len(by_message) < _MOST_NAMED:
            by_message.setdefault(fault.message, fault)
    return [fault for by_message in picked.values() for fault in by_message.values()]


def _counted(files: list[str]) -> list[str]:
    if len(files) < 2:
        return files
    lead = ":" if len(files) <= _MOST_NAMED else ", among them"
    return [f"{plural(len(files), 'more file')}{lead} {series(files[:_MOST_NAMED])}"]


def _more_in_first_file(group: list[Fault], told: list[Fault]) -> list[str]:
    """Name or count the places in the first file that the message leaves out."""
    first = group[0]
    alike = [f for f in group if f.identity[:3] == first.identity[:3]]
    lines = {fault.line for fault in alike if fault.line} - {first.line}
    if 0 < len(lines) <= _MOST_NAMED:
        return [f"line{'s' * (len(lines) > 1)} {series(map(str, sorted(lines)))}"]
    if lines:
        return [f"{plural(len(lines), 'more line')} of this file"]
    more = len({f.message for f in alike} - {f.message for f in told})
    return [plural(more, "more case")] if more else []
