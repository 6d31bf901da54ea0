"""Find the text that only points to a file which it was meant to load."""

import re
from collections.abc import Container, Iterator
from functools import cache

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.engine.pointers import Pointer, Style, how_to_load, is_mandatory, pointed_at
from whyload.model import TEXT_KINDS, Cause, Code, Kind
from whyload.runs.naming import is_skill_file
from whyload.tree import Entry, Link

STUB_WORDS = 40  # a file this short exists only to point somewhere
_LONGEST_LINK_TARGET = 260

LINK_NOT_IMPORT = Rule(
    id="link-not-import",
    severity=Severity.WARNING,
    summary="A link stands where an import was meant.",
    details="A link loads nothing, nor does `@path` in an agent without imports: the model may "
    "open the file, or not. Reported where the file does little but point, where a line holds "
    "nothing but `@path`, and, as a note, where a line says that the target must always be read.",
    failing={"CLAUDE.md": "Follow [the style guide](style.md).\n", "style.md": "Use tabs.\n"},
    passing={"CLAUDE.md": "Follow @style.md\n"},
)
LINK_AS_TEXT = Rule(
    id="symlink-as-text",
    severity=Severity.ERROR,
    summary="A symlink was checked out as a text file.",
    details="Git does this where symlinks are off, as they often are on Windows. The agent gets "
    "the target's name and none of its text.",
    failing={"CLAUDE.md": "AGENTS.md", "AGENTS.md": "Use tabs.\n"},
    passing={"CLAUDE.md": Link("AGENTS.md")},
)
RULES = (LINK_NOT_IMPORT, LINK_AS_TEXT)


def find(audit: Audit) -> Iterator[Fault]:
    flattened = {path: target for path in _possible_links(audit) if (target := _named(audit, path))}
    for path, target in sorted(flattened.items()):
        yield Fault(
            rule=LINK_AS_TEXT,
            harness=None,
            path=path,
            message=f"it holds only the path of {audit.show(target)}, and brings none of its text",
            fix="set git's core.symlinks to true and check it out again, or use an import",
            causes=(Cause(path), Cause(target)),
        )
    yield from _idle_pointers(audit, flattened)


def _idle_pointers(audit: Audit, flattened: Container[str]) -> Iterator[Fault]:
    told = {
        (harness, audit.real(notice.path), notice.line)
        for harness, notice in audit.notices(Code.BROKEN_IMPORT)
    }
    bystanders, arrives_anyway = _bystanders(audit), cache(audit.text_arrives_anyway)
    for path, readers in audit.reachable(*TEXT_KINDS):
        pointers = [] if path in flattened else pointed_at(audit.tree, path, audit.env.root)
        audience = [harness for harness in readers if (harness, path) not in bystanders]
        is_stub = bool(pointers) and len(audit.text(path).split()) <= STUB_WORDS
        for target, pointer in pointers:
            if severity := _severity(audit, pointer, target, is_stub):
                untold = (h for h in audience if (h, path, pointer.line) not in told)
                missing = (h for h in untold if not arrives_anyway(target, h))
                yield from (_fault(audit, h, pointer, target, severity) for h in missing)


def _bystanders(audit: Audit) -> set[tuple[str, str]]:
    """Pair each harness with the other vendors' files that only another launch brings it."""
    return {
        (trace.harness, decision.path)
        for trace in audit.traces
        for decision in trace.decisions
        if decision.if_launched and decision.kind in TEXT_KINDS
        if audit.is_meant_for_another(decision.path, trace.harness)
    }


def _possible_links(audit: Audit) -> set[str]:
    """List the paths that may be symlinks: candidates, harness folders and skill folders."""
    found = {candidate.path for candidate in audit.own_candidates()}
    for harness in audit.harnesses.values():
        for place in (place for place in harness.places if place.folder):
            folder = paths.join(audit.env.root, place.folder)
            found |= {folder, paths.parent(folder)}
            if place.kind is Kind.SKILL:
                found |= {paths.child(folder, name) for name in audit.tree.listing(folder)}
    return found


def _named(audit: Audit, path: str) -> str | None:
    """Give the path that a file holds, if it holds nothing else, not even a line end."""
    tree = audit.tree
    if tree.entry(path) is not Entry.FILE or not 0 < tree.size(path) <= _LONGEST_LINK_TARGET:
        return None
    written = audit.text(path)
    target = paths.join(paths.parent(path), written)
    return target if "\n" not in written and target != path and tree.exists(target) else None


def _severity(audit: Audit, pointer: Pointer, target: str, is_stub: bool) -> Severity | None:
    if not target.endswith((".md", ".mdc", ".txt")) or audit.real(target) == pointer.source:
        return None
    stands_alone = re.fullmatch(r"[^\w@]*+@\S++\s*", pointer.line_text) is not None
    is_context = target in audit.candidates
    # A skill is written to be read when it is needed, so a pointer to one does its job.
    is_idle_stub = is_stub and not is_skill_file(target)
    if stands_alone or (is_idle_stub and (pointer.style is not Style.BARE or is_context)):
        return Severity.WARNING
    return Severity.NOTE if is_mandatory(pointer) else None


def _fault(audit: Audit, harness: str, pointer: Pointer, target: str, severity: Severity) -> Fault:
    shown = audit.show(target)
    how = how_to_load(audit.harnesses[harness], pointer, target)
    fix = f"if it must always apply, {how or f'move the text of {shown} into this file'}"
    is_rule = audit.kind_of(pointer.source) is Kind.RULE  # a folder of such rules is one habit
    return Fault(
        rule=LINK_NOT_IMPORT,
        harness=harness,
        path=pointer.source,
        line=pointer.line,
        message=f"{pointer.style.value} does not load {shown}; the model may open it, or not",
        fix=fix,
        causes=(Cause(pointer.source, pointer.line), Cause(target)),
        severity=severity,
        group=(paths.parent(pointer.source) if is_rule else pointer.source, severity),
        detail=shown,
    )
