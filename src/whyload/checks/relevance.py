"""Lower the faults that are true, but that do not bear on how this team works."""

from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Severity
from whyload.checks.harmless import why_harmless
from whyload.checks.rules import references
from whyload.checks.rules.budgets import BUDGET
from whyload.checks.rules.expectations import EXPECTATION
from whyload.checks.rules.rejected import BROKEN_IMPORT, SHADOWED
from whyload.checks.rules.unread import MISPLACED, NEVER_READ
from whyload.engine.unmodelled import owner_of
from whyload.formats.settings import SETTINGS_SUFFIXES
from whyload.model import Kind, Tier
from whyload.regexes import regex

_ALSO_DOCUMENTS = ("CONTEXT.md",)
_WORKFLOWS = ".github/workflows"
_PATH_FILTER = regex(r"\s*(?:#|paths(?:-ignore)?:|- \S+\s*$)")  # or a comment
_ENTRY = regex(r'"([^"]+)"')
_EXAMPLE_FILE = regex(r"(?i)(?<![a-z])(?:example|sample|template)(?![a-z])")


def weighed(audit: Audit, fault: Fault) -> Fault:
    """Return the fault, as a note or a warning if the team is unlikely to act on it."""
    is_asked_for = fault.rule in (BUDGET, EXPECTATION) or fault.rule.needs_base
    if fault.level is Severity.NOTE or is_asked_for or fault.path in audit.published:
        return fault
    # Other faults without a harness, such as a credential, matter wherever the file is used.
    if (fault.harness or fault.rule in references.RULES) and is_in_payload(audit, fault.path):
        return _noted(fault, "it seems to be kept for other projects")
    if not fault.harness:
        return fault
    if why := why_harmless(audit, fault, fault.harness):
        return _noted(fault, why)
    if fault.rule is NEVER_READ and _EXAMPLE_FILE.search(paths.name(fault.path)):
        return _noted(fault, "it seems to be an example")
    if fault.rule in (MISPLACED, NEVER_READ) and (user := _workflow_that_names(audit, fault.path)):
        return _noted(fault, f"{audit.show(user)} uses it by its path")
    if fault.rule is BROKEN_IMPORT and _lists_ignored_file(audit, fault):
        return _noted(fault, "git ignores that file, so a tool or each user may supply it")
    if fault.rule is SHADOWED and _is_plain_document(audit, fault.path):
        return _noted(fault, "a file of that name is more often a plain document")
    if audit.is_named or audit.workspace.config.harnesses:
        return fault
    return _by_signs(audit, fault, fault.harness)


def is_in_payload(audit: Audit, path: str) -> bool:
    candidate = audit.candidates.get(path)
    if not candidate or candidate.aside or candidate.owner not in audit.workspace.usage.payloads:
        return False
    # The project may import such a file, and so make it its own.
    return path not in audit.tree.remember(("always on", audit), lambda: _always_on(audit))


def _is_plain_document(audit: Audit, path: str) -> bool:
    """Whoever checks only the agent that knows such a name is likely to mean it."""
    is_meant = len(audit.harnesses) == 1 and (audit.is_named or audit.workspace.config.harnesses)
    return paths.name(path) in _ALSO_DOCUMENTS and not is_meant


def _workflow_that_names(audit: Audit, path: str) -> str | None:
    """A job in CI may hand a skill or a prompt to an agent, wherever the file is."""
    if audit.kind_of(path) not in (Kind.SKILL, Kind.PROMPT, Kind.AGENT):
        return None
    files = sorted(audit.tree.walk(paths.child(audit.env.root, _WORKFLOWS), depth=0))
    name = audit.show(path)
    uses = ((file, line) for file in files for line in audit.lines(file) if name in line)
    return next((file for file, line in uses if not _PATH_FILTER.match(line)), None)


def _lists_ignored_file(audit: Audit, fault: Fault) -> bool:
    """A list in settings may name optional files, where an import in prose may not."""
    if not (
        fault.line and fault.path.endswith(SETTINGS_SUFFIXES) and audit.is_in_project(fault.path)
    ):
        return False
    line = audit.line(fault.path, fault.line)
    entries = (one for one in _ENTRY.findall(line) if f" {one} " in fault.message)
    files = [paths.join(paths.parent(fault.path), entry) for entry in entries]
    inside = [file for file in files if audit.is_in_project(file)]
    return bool(inside and audit.workspace.unshared(inside))


def _always_on(audit: Audit) -> set[str]:
    loads = (load for trace in audit.traces for load in trace.loads if load.tier is Tier.ALWAYS)
    return {path for load in loads for path in (load.path, *load.imports)}


def _by_signs(audit: Audit, fault: Fault, harness: str) -> Fault:
    usage = audit.workspace.usage
    if harness in usage.guests and harness not in audit.workspace.declared:
        places = (fault.path, *(cause.path for cause in fault.causes))
        if not any(harness in audit.meant_for(path) for path in places):
            return _noted(fault, f"there is little sign that {harness} is in use")
    if fault.rule is NEVER_READ and (absent := _absent_vendor(audit, fault.path)):
        return _noted(fault, f"it is for {absent}, which is not checked here")
    for owner, files in usage.strays.items():
        if fault.path in files and owner not in audit.harnesses:
            if fault.rule is NEVER_READ:
                return _noted(fault, f"it is the only sign of {owner}")
            return replace(fault, severity=Severity.WARNING)
    return fault


def _absent_vendor(audit: Audit, path: str) -> str | None:
    owner = audit.candidates[path].owner if path in audit.candidates else None
    top = paths.relative(path, owner).partition("/")[0] if owner else ""
    absent = (one.id for one in audit.workspace.outlines if one.id not in audit.harnesses)
    return next((name for name in absent if top == f".{name}"), owner_of(audit.show(path)))


def _noted(fault: Fault, why: str) -> Fault:
    """Make a note of it, outside its group, so that a graver finding does not count its file."""
    message, group = f"{fault.message} (a note, as {why})", (why, fault.group)
    return replace(fault, severity=Severity.NOTE, message=message, group=group, edit=None)
