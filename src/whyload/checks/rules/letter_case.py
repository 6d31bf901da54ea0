"""Find what loads on one colleague's system and not on another's, because of letter case.

The audit has the answer for one kind of disk. Only the files whose spelling is off are traced on
the other kind.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Severity, fault_of
from whyload.checks.rules.rejected import BROKEN_IMPORT, SHADOWED
from whyload.checks.rules.unread import MISPLACED, NEVER_READ
from whyload.model import Aside, Candidate, Cause, Code, Decision, Kind, Problem, Trace
from whyload.regexes import regex
from whyload.tree.letter_case import CaseView

_DIFFERS = "it loads on macOS and Windows, but not on Linux"
_MENTION = regex(r"@((?:\\ |[^\s#`])*\w)")


def with_other_systems(audit: Audit, faults: list[Fault]) -> list[Fault]:
    """Add to the faults that are there, so that one cause stays one finding."""
    other = _OtherDisk(audit)
    if audit.tree.ignores_case:
        faults = [*faults, *other.lost()]
    else:
        found = other.mended(faults)
        faults = [_adding(one, _DIFFERS) if one.identity in found else one for one in faults]
    return _with_twins(audit, [*faults, *other.namesakes()])


def _adding(fault: Fault, words: str) -> Fault:
    return replace(fault, message=f"{fault.message}; {words}")


class _OtherDisk:
    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self._tree = CaseView(audit.tree, ignores_case=not audit.tree.ignores_case)
        self._caseless = audit.tree if audit.tree.ignores_case else self._tree
        self._exact = self._tree if audit.tree.ignores_case else audit.tree

    def mended(self, faults: Iterable[Fault]) -> set[object]:
        """Identify the faults that a disk which ignores case does not have."""
        suspects: defaultdict[str, list[Fault]] = defaultdict(list)
        for fault in faults:
            if fault.harness in self._audit.harnesses and self._is_suspect(fault):
                suspects[fault.harness or ""].append(fault)
        found: set[object] = set()
        for harness, some in suspects.items():
            arrived = _arrived(self._trace(harness, {fault.path for fault in some}))
            for fault in some:
                is_import = fault.rule is BROKEN_IMPORT
                meant = self._imported_at(fault.path, fault.line) if is_import else []
                if not arrived.isdisjoint(meant or [fault.path]):
                    found.add(fault.identity)
        return found

    def lost(self) -> Iterator[Fault]:
        """Yield the faults that only a disk which heeds case has."""
        for trace in self._audit.traces if self._audit.tree.has_respelled else ():
            own = [path for path in _arrived(trace) if self._audit.is_own(path)]
            misnamed = {path for path in own if self._is_misnamed(trace.harness, path)}
            imports = {place: meant for path in own for place, meant in self._imports_of(path)}
            if not misnamed and not imports:
                continue
            there = self._trace(trace.harness, misnamed | {place.path for place in imports})
            missing = set(own) - _arrived(there)
            for decision in there.decisions:
                problem = (decision.if_launched or decision).problem
                if decision.path in misnamed & missing and problem:
                    fault = _fault(trace.harness, Cause(decision.path), problem)
                    yield replace(fault, severity=self._severity_of_name(decision.path))
            for place, meant in imports.items():
                if meant in missing and place.path not in missing:
                    yield self._broken_import(trace.harness, place, meant)

    def namesakes(self) -> Iterator[Fault]:
        """Yield the pages such as docs/claude.md, which were never meant as instructions."""
        audit = self._audit
        pages = [c.path for c in audit.candidates.values() if c.aside is Aside.LOOKALIKE]
        for here in audit.traces if pages else ():
            if not (some := {path for path in pages if self._is_misnamed(here.harness, path)}):
                continue
            there = self._trace(here.harness, some)
            caseless, exact = (here, there) if audit.tree.ignores_case else (there, here)
            differing = (some & _arrived(caseless)) - _arrived(exact)
            for decision in (one for one in caseless.decisions if one.path in differing):
                yield Fault(
                    rule=MISPLACED,
                    harness=here.harness,
                    path=decision.path,
                    message=f"but for letter case, it has an instruction file's name; {_DIFFERS}",
                    fix="if it is meant for agents, name it in capitals, and otherwise rename it",
                    severity=Severity.NOTE if decision.if_launched else Severity.WARNING,
                )

    def _severity(self, path: str) -> Severity | None:
        return None if self._audit.is_in_project(path) else Severity.NOTE

    def _severity_of_name(self, path: str) -> Severity | None:
        """As on Linux, it is only a warning if some harness reads the file there."""
        is_read = any(path in _arrived(self._trace(one, {path})) for one in self._audit.harnesses)
        return self._severity(path) or (Severity.WARNING if is_read else None)

    def _broken_import(self, harness: str, place: Cause, meant: str) -> Fault:
        written = paths.relative(meant, paths.parent(place.path))
        reason = f"the import does not have the letter case of {self._audit.show(meant)}"
        fault = _fault(harness, place, Problem(Code.BROKEN_IMPORT, reason, f"write @{written}"))
        return replace(fault, severity=self._severity(place.path), detail=written)

    def _is_suspect(self, fault: Fault) -> bool:
        if fault.rule is BROKEN_IMPORT:
            return bool(self._imported_at(fault.path, fault.line))
        is_unread = fault.rule in (MISPLACED, NEVER_READ)
        return is_unread and self._is_misnamed(fault.harness or "", fault.path)

    def _is_misnamed(self, harness: str, path: str) -> bool:
        """Say whether a part of the path is one of the harness's names in another letter case."""
        candidate, names = self._audit.candidates.get(path), self._names[harness]
        if not candidate or not candidate.owner:
            return False
        parts = paths.relative(path, candidate.owner).split("/")
        return any(part not in names.get(part.lower(), [part]) for part in parts)

    @cached_property
    def _names(self) -> dict[str, dict[str, set[str]]]:
        """For each harness, the spellings of the names in its places, by their lower case."""
        names: dict[str, dict[str, set[str]]] = {name: {} for name in self._audit.harnesses}
        for name, harness in self._audit.harnesses.items():
            # Settings can make a harness read another's instruction file.
            usual = (one.places[0].pattern for one in self._audit.workspace.outlines if one.places)
            for pattern in (*(place.pattern for place in harness.places), *usual):
                for part in pattern.split("/"):
                    names[name].setdefault(part.lower(), set()).add(part)
        return names

    def _imported_at(self, path: str, line: int | None) -> list[str]:
        return [meant for place, meant in self._imports_of(path) if place.line == line]

    def _imports_of(self, path: str) -> list[tuple[Cause, str]]:
        """List the mentions that name a file in another letter case, each with that file."""

        def find() -> Iterator[tuple[Cause, str]]:
            text = self._audit.text(path)
            for number, line in enumerate(text.split("\n") if "@" in text else (), 1):
                for written in _MENTION.findall(line):
                    target = paths.join(paths.parent(path), written.replace("\\ ", " "))
                    if self._caseless.is_file(target) and not self._exact.is_file(target):
                        yield Cause(path, number), self._caseless.spelled(target)

        return self._tree.remember(("misspelt imports", path), lambda: list(find()))

    def _trace(self, harness: str, files: Collection[str]) -> Trace:
        """Trace with the candidates that lead to `files`: their own, and those in folders above."""
        audit = self._audit
        above = {folder for file in files for folder in paths.upward(file)}
        leading = (c for c in audit.own_candidates() if c.kind is Kind.INSTRUCTION)
        candidates: list[Candidate] = [c for c in leading if c.owner in above]
        candidates += [audit.candidates[file] for file in sorted(files) if file in audit.candidates]
        return audit.workspace.over(self._tree).trace(
            audit.harnesses[harness], audit.scenario, [*dict.fromkeys(candidates)], counted=False
        )


def _arrived(trace: Trace) -> set[str]:
    decisions: Iterable[Decision] = (one.if_launched or one for one in trace.decisions)
    return {decision.path for decision in decisions if decision.tier}


def _fault(harness: str, place: Cause, problem: Problem) -> Fault:
    """It keeps no problem, as no repair can be seen to help where the file loads already."""
    rule = BROKEN_IMPORT if problem.code is Code.BROKEN_IMPORT else MISPLACED
    reason = problem.reason.replace("on this file system", "on Linux")
    fault = fault_of(rule, harness, place, replace(problem, reason=reason))
    return replace(_adding(fault, _DIFFERS), problem=None)


def _with_twins(audit: Audit, faults: list[Fault]) -> list[Fault]:
    for twins in _twins(audit):
        shown = " and ".join(map(audit.show, twins))
        words = f"a checkout on macOS or Windows keeps only one of {shown}"
        told = [f for f in faults if f.path in twins and f.rule in (MISPLACED, SHADOWED)]
        faults = [_adding(fault, words) if fault in told else fault for fault in faults]
        if not told:
            faults.append(
                Fault(
                    rule=MISPLACED,
                    harness=None,
                    path=twins[-1],
                    message=f"the paths differ only in letter case, so {words}",
                    fix="merge the files, or rename one",
                    causes=tuple(map(Cause, reversed(twins))),
                    severity=Severity.WARNING,
                )
            )
    return faults


def _twins(audit: Audit) -> list[list[str]]:
    """List the groups of context files whose paths differ only in letter case."""
    files = {candidate.path for candidate in audit.own_candidates()}
    imported = {path for trace in audit.traces for path in _arrived(trace)} - files
    for path in filter(audit.is_in_project, imported):
        files.update(audit.tree.spellings(paths.parent(path), paths.name(path)))
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for path in files:
        alike[path.lower()].append(path)
    return sorted(sorted(group) for group in alike.values() if len(group) > 1)
