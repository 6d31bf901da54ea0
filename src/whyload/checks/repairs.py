"""Ask the repair layer about faults: what is to be cured, and what `--fix` may try."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from whyload.checks.audit import Audit
from whyload.checks.findings import Fault
from whyload.checks.rules import rejected, unread
from whyload.formats.settings import SETTINGS_SUFFIXES
from whyload.model import Candidate, Cause, Code, Kind
from whyload.repair.respelling import respelled
from whyload.repair.subject import Repair, Subject


def subject_of(audit: Audit, fault: Fault) -> Subject | None:
    """Only a harness's own account of a problem can be seen to go away in a trace."""
    if not (fault.problem and fault.harness in audit.harnesses):
        return None
    path, name = fault.path, fault.harness or ""
    kind = Kind.SETTINGS if path.endswith(SETTINGS_SUFFIXES) else Kind.INSTRUCTION
    kind = Kind.HOOK if fault.problem.code is Code.HOOK_FAILS else kind
    causes = (*fault.problem.causes, Cause(path, fault.line))
    return Subject(
        workspace=audit.workspace,
        harness=audit.harnesses[name],
        candidate=audit.candidates.get(path)
        or audit.personal[name].get(path)
        or Candidate(path, kind),
        problem=replace(fault.problem, causes=causes),
        scenario=audit.scenario,
        is_for_one_scenario=False,
        is_shared=len(audit.readers(path)) > 1,
        other_readers=tuple(audit.harnesses[one] for one in audit.readers(path) if one != name),
    )


def repairs_for(audit: Audit, faults: Iterable[Fault]) -> Iterator[tuple[Fault, Iterable[Repair]]]:
    """Yield each fault with its safe repairs, the least change first, for `fix` to prove."""
    from whyload.repair.guesses import repairs_of

    broken_imports: dict[str, list[Fault]] = {}
    renamed: dict[str, list[Fault]] = {}
    for fault in faults:
        if fault.respellings:
            renamed.setdefault(fault.path, []).append(fault)
        elif fault.rule is rejected.BROKEN_IMPORT:
            broken_imports.setdefault(fault.path, []).append(fault)
        elif fault.rule is unread.NEVER_READ and not audit.readers(fault.path):
            continue  # no harness gets the file, so it may be meant for none
        elif subject := subject_of(audit, fault):
            yield fault, (repair for repair in repairs_of(subject) if repair.is_safe)
    for in_file in broken_imports.values():
        yield from _spaced_imports(audit, in_file)
    for path, in_file in renamed.items():
        edits = (edit for fault in in_file for edit in fault.respellings)
        yield in_file[0], respelled(audit.tree, path, audit.show(path), edits)


def _spaced_imports(audit: Audit, faults: list[Fault]) -> Iterator[tuple[Fault, list[Repair]]]:
    """One repair serves the whole file, since each further one would cost a whole audit."""
    from whyload.repair.importing import glued_lines, spaced_imports

    if subject := subject_of(audit, faults[0]):
        by_line = {fault.line: fault for fault in faults}
        causes = tuple(Cause(subject.path, line) for line in by_line)
        subject = replace(subject, problem=replace(subject.problem, causes=causes))
        for line in glued_lines(subject, subject.path)[:1]:
            yield by_line[line], list(spaced_imports(subject))
