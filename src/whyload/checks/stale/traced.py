"""Add what history knows to the faults of imports, and of the scripts of hooks and servers."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.stale.faults import faults_for
from whyload.checks.stale.files import is_missing
from whyload.checks.stale.judge import stale_among
from whyload.checks.stale.mentions import Mention, Source, Stale, lines_of
from whyload.formats.references import Form, Reference, references, references_in_command
from whyload.formats.stances import Stance
from whyload.model import Code, Hook

_LONGEST_ENTRY = 30  # lines


def with_history(audit: Audit, faults: list[Fault], hook_fails: Rule) -> Iterator[Fault]:
    """A trace judges only what surely runs. With history, any word of a hook can be judged."""
    of_faults = {index: _missing(audit, fault) for index, fault in enumerate(faults)}
    told = {(one.source.path, one.reference.line) for one in of_faults.values() if one}
    of_hooks = [
        (mention, hook)
        for hook in _own_hooks(audit)
        for mention in _in_hook(audit, hook)
        if (hook.path, mention.reference.line) not in told
    ]
    mentions = {*filter(None, of_faults.values()), *(mention for mention, _ in of_hooks)}
    found = stale_among(audit, sorted(mentions, key=lambda one: one.reference[2:4]))
    judged = {s.mention: (s, fault) for s, fault in faults_for(audit, hook_fails, found)}
    for index, fault in enumerate(faults):
        mention = of_faults[index]
        yield _explained(fault, *judged[mention]) if mention in judged else fault
    for mention, hook in of_hooks:
        if mention in judged:
            fault = judged[mention][1]
            is_grave = hook.is_guard and not _is_optional(hook)
            yield replace(
                fault,
                message=f"the {hook.event} hook needs what is not there: {fault.message}",
                severity=Severity.ERROR if is_grave else Severity.WARNING,
            )


def _explained(fault: Fault, stale: Stale, of_history: Fault) -> Fault:
    if not stale.last_seen:
        return fault  # the trace has told of the letter case
    absence = f"{stale.message.partition(' is gone')[0]} does not exist"
    if absence in fault.message:
        message = fault.message.replace(absence, stale.message)
    else:
        message = f"{fault.message}; {stale.message}"
    fix = of_history.fix if stale.replacement else fault.fix
    return replace(
        fault, message=message, fix=fix, edit=of_history.edit, respellings=of_history.respellings
    )


def _is_optional(hook: Hook) -> bool:
    return re.search(r"\[ -[efx] |\btest -[efx] ", hook.command) is not None


def _own_hooks(audit: Audit) -> list[Hook]:
    hooks = dict.fromkeys(hook for trace in audit.traces for hook in trace.hooks)
    return [hook for hook in hooks if audit.is_in_project(hook.path) and audit.is_own(hook.path)]


def _missing(audit: Audit, fault: Fault) -> Mention | None:
    if not fault.problem or not audit.is_in_project(fault.path):
        return None
    if fault.problem.code is Code.BROKEN_IMPORT and fault.line:
        return _import_at(audit, fault.path, fault.line)
    path = fault.problem.missing
    return _script(audit, fault, path) if path and audit.is_in_project(path) else None


def _import_at(audit: Audit, file: str, number: int) -> Mention | None:
    source = Source(file, audit.env.root, (paths.parent(file),), is_portable=False, is_run=True)
    line = "".join(lines_of(audit, file)[number - 1 : number])
    imports = (one for one in references(line) if line[: one.start].endswith("@"))
    found = (Mention(source, one._replace(line=number, stance=Stance.PLAIN)) for one in imports)
    return next((mention for mention in found if is_missing(audit, mention)), None)


def _script(audit: Audit, fault: Fault, path: str) -> Mention | None:
    """Find the longest end of the missing script's path that the entry spells out."""
    for base in paths.downward(audit.env.root, paths.parent(path)):
        written = paths.relative(path, base)
        reference = Reference(Form.PATH, written, fault.line or 1, 0, written)
        if mention := _placed(audit, fault.path, (base,), reference):
            return mention
    return None


def _in_hook(audit: Audit, hook: Hook) -> Iterator[Mention]:
    bases = tuple(paths.upward(paths.parent(hook.path), audit.env.root))[::-1]
    for reference in references_in_command(hook.command):
        is_run = reference.task or "/" in reference.target.strip("/")
        if is_run and reference.stance is Stance.PLAIN:
            mention = _placed(audit, hook.path, bases, reference._replace(line=hook.line or 1))
            yield from [mention] if mention else []


def _placed(audit: Audit, file: str, bases: tuple[str, ...], one: Reference) -> Mention | None:
    """Give a reference the place where the settings file has its words."""
    lines = lines_of(audit, file)[one.line - 1 : one.line - 1 + _LONGEST_ENTRY]
    before = r"(?<= )" if one.task else r"(?<![\w.-])"
    words = re.compile(rf"{before}{re.escape(one.written)}(?![\w./:-])")
    for number, line in enumerate(lines, one.line):
        if places := [found.start() for found in words.finditer(line)]:
            source = Source(file, audit.env.root, bases, is_portable=False, is_run=True)
            # Where a word stands twice on a line, the other may be another entry's.
            is_plain = len(places) == 1 or not one.task
            return Mention(source, one._replace(line=number, start=places[0] if is_plain else 0))
    return None
