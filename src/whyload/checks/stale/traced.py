"""Add what history knows to the faults of imports, and of the scripts of hooks and servers."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.definitions import servers_in, table_of
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.stale.faults import faults_for
from whyload.checks.stale.files import is_missing
from whyload.checks.stale.judge import stale_among
from whyload.checks.stale.mentions import Mention, Source, Stale
from whyload.formats.references import Form, Reference, references, references_in_command
from whyload.formats.settings import line_of
from whyload.formats.stances import Stance
from whyload.mechanisms.script_faults import may_be_made
from whyload.mechanisms.server_definitions import definition_of
from whyload.model import Cause, Code, Hook, Kind
from whyload.regexes import regex

_LONGEST_ENTRY = 30  # lines
_SCRIPT = regex(r"\.(?:[cm]?[jt]s|py|rb|php|sh|bash|ps1)$")
_WORKSPACE = regex(r"\$\{workspace\w+\}/")


class _Need(NamedTuple):
    """A need is a file or a task that a hook's or a server's command names."""

    mention: Mention
    rule: Rule
    who: str  # such as "the Stop hook"
    severity: Severity = Severity.WARNING
    is_anchored: bool = False  # a variable puts it in the project, so no history is needed


def with_history(
    audit: Audit, faults: list[Fault], hook_fails: Rule, server_fails: Rule
) -> Iterator[Fault]:
    """A trace judges only what surely runs. With history, any word of a command can be judged."""
    of_faults = {index: _missing(audit, fault) for index, fault in enumerate(faults)}
    told = {_spot(mention) for mention in of_faults.values() if mention}
    every = (*_needs_of_hooks(audit, hook_fails), *_needs_of_servers(audit, server_fails))
    needs = [need for need in every if _spot(need.mention) not in told]
    mentions = {*filter(None, of_faults.values()), *(need.mention for need in needs)}
    in_order = sorted(mentions, key=lambda one: (one.reference.line, one.reference.start))
    found = stale_among(audit, in_order)
    judged = {s.mention: (s, fault) for s, fault in faults_for(audit, hook_fails, found)}
    for index, fault in enumerate(faults):
        mention = of_faults[index]
        yield _explained(fault, *judged[mention]) if mention in judged else fault
    for need in needs:
        lack = judged[need.mention][1] if need.mention in judged else _never_there(audit, need)
        if lack:
            message = f"{need.who} cannot run as written: {lack.message}"
            yield replace(lack, rule=need.rule, message=message, severity=need.severity)


def _never_there(audit: Audit, need: _Need) -> Fault | None:
    reference, root = need.mention.reference, audit.env.root
    script = paths.join(root, reference.target)
    if not (need.is_anchored and is_missing(audit, need.mention)):
        return None
    if may_be_made(audit.tree, audit.env, script, root):
        return None
    place = Cause(need.mention.source.path, reference.line)
    return Fault(
        rule=need.rule,
        harness=None,
        path=place.path,
        line=place.line,
        message=f"{reference.target} does not exist",
        fix="correct the path, or add the file",
        causes=(place,),
        detail=reference.target,
    )


def _spot(mention: Mention) -> tuple[str, int, str]:
    """A trace and a command's words may spell one path in two ways."""
    return mention.source.path, mention.reference.line, paths.name(f"/{mention.reference.target}")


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


def _needs_of_hooks(audit: Audit, rule: Rule) -> Iterator[_Need]:
    for hook in dict.fromkeys(hook for trace in audit.traces for hook in trace.hooks):
        if audit.is_in_project(hook.path) and audit.is_own(hook.path):
            is_grave = hook.is_guard and not _is_optional(hook)
            severity = Severity.ERROR if is_grave else Severity.WARNING
            found = references_in_command(hook.command)
            named = (one for one in found if one.task or "/" in one.target.strip("/"))
            for mention in _in_entry(audit, Cause(hook.path, hook.line), named):
                yield _Need(mention, rule, f"the {hook.event} hook", severity)


def _needs_of_servers(audit: Audit, rule: Rule) -> Iterator[_Need]:
    """Only scripts and tasks count, since a server may create the other files that it is given."""
    servers = (one for _, one in audit.decisions() if one.kind is Kind.MCP)
    live = {(one.path, one.name) for one in servers if one.code is not Code.DISABLED}
    for path in sorted({path for path, name in live if name and audit.is_in_project(path)}):
        for name, table in servers_in(table_of(audit, path)):
            if (path, name) not in live or (server := definition_of(table)).cwd:
                continue
            words = [server.command, *server.args]
            anchored = {word[root.end() :] for word in words if (root := _WORKSPACE.match(word))}
            found = references_in_command(_WORKSPACE.sub("", " ".join(words)))
            named = (one for one in found if one.task or _SCRIPT.search(one.target))
            for mention in _in_entry(audit, Cause(path, line_of(audit.text(path), name)), named):
                is_anchored = mention.reference.written in anchored
                yield _Need(mention, rule, f"the server {name}", is_anchored=is_anchored)


def _missing(audit: Audit, fault: Fault) -> Mention | None:
    if not fault.problem or not audit.is_in_project(fault.path):
        return None
    if fault.problem.code is Code.BROKEN_IMPORT and fault.line:
        return _import_at(audit, fault.path, fault.line)
    path = fault.problem.missing
    return _script(audit, fault, path) if path and audit.is_in_project(path) else None


def _import_at(audit: Audit, file: str, number: int) -> Mention | None:
    source = Source(file, audit.env.root, (paths.parent(file),), is_portable=False, is_run=True)
    line = audit.line(file, number)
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


def _in_entry(audit: Audit, entry: Cause, found: Iterable[Reference]) -> Iterator[Mention]:
    bases = tuple(paths.upward(paths.parent(entry.path), audit.env.root))[::-1]
    for reference in (one for one in found if one.stance is Stance.PLAIN):
        if mention := _placed(audit, entry.path, bases, reference._replace(line=entry.line or 1)):
            yield mention


def _placed(audit: Audit, file: str, bases: tuple[str, ...], one: Reference) -> Mention | None:
    """Give a reference the place where the settings file has its words."""
    lines = audit.lines(file)[one.line - 1 : one.line - 1 + _LONGEST_ENTRY]
    before = r'(?<=[ "])' if one.task else r"(?<![\w.-])"
    words = re.compile(rf'{before}{re.escape(one.written)}(?![\w./:-]|"\s*:)')
    for number, line in enumerate(lines, one.line):
        if places := [found.start() for found in words.finditer(line)]:
            source = Source(file, audit.env.root, bases, is_portable=False, is_run=True)
            # Where a word stands twice on a line, the other may be another entry's.
            is_plain = len(places) == 1 or not one.task
            return Mention(source, one._replace(line=number, start=places[0] if is_plain else 0))
    return None
