"""Find the faults that a `whyload: ignore` comment covers, and the comments that cover none."""

from collections.abc import Iterator, Mapping

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.formats.directives import MARK, Directive, directives_in
from whyload.model import Cause, Kind
from whyload.wording import nearest

SUPPRESSION = Rule(
    id="suppression",
    severity=Severity.WARNING,
    summary="A `whyload: ignore` comment has no effect.",
    details="It gives no reason, names an unknown rule, has nothing to suppress, or stands where "
    "it would break the frontmatter.",
    failing={"CLAUDE.md": "@later.md <!-- whyload: ignore broken-import -->\n"},
    passing={"CLAUDE.md": "@later.md <!-- whyload: ignore broken-import -- make writes it -->\n"},
)
RULES = (SUPPRESSION,)


def silencers_of(audit: Audit, fault: Fault) -> set[tuple[str, int]]:
    """Give the real path and line of each comment on the fault's own line or on a cause's.

    A fault with no line is about its whole file, so any comment in that file may name it.
    """
    places = (Cause(fault.path, fault.line), *(cause for cause in fault.causes if cause.line))
    return {
        (audit.real(place.path), directive.line)
        for place in places
        for directive in _directives(audit, place.path)
        if fault.rule.id in directive.rules and not directive.flaw
        if not (place.line and directive.target) or place.line == directive.target
    }


def _directives(audit: Audit, path: str) -> list[Directive]:
    def read() -> list[Directive]:
        return directives_in(text, paths.name(path)) if MARK in (text := audit.text(path)) else []

    return audit.tree.remember(("directives", path), read)


def find_idle(audit: Audit, faults: list[Fault], rules: Mapping[str, Rule]) -> Iterator[Fault]:
    """`faults` are those of all the other rules, before any is left out."""
    if not (files := _files_with_comments(audit, faults)):
        return
    used = {(*place, fault.rule.id) for fault in faults for place in silencers_of(audit, fault)}
    # With fewer harnesses than the team uses, the fault may be one that this run cannot see.
    sees_all = all(
        one.id in audit.harnesses for one in audit.workspace.in_use() or audit.workspace.assumed
    )
    testable = {name for name, rule in rules.items() if sees_all and not rule.needs_base}
    for path, directive in ((file, one) for file in files for one in _directives(audit, file)):
        if directive.flaw:
            yield _fault(path, directive, directive.flaw, directive.remedy)
            continue
        for name in directive.rules:
            if name not in rules:
                near = nearest(name, rules, cutoff=0)
                fix = f"write {near[0]}" if near else "take a name from `whyload rule`"
                yield _fault(path, directive, f"no rule is called {name}", fix)
            elif name in testable and (path, directive.line, name) not in used:
                where = f"on line {directive.target}" if directive.target else "in this file"
                fix = "remove it" if len(directive.rules) == 1 else f"take {name} out of it"
                yield _fault(path, directive, f"{name} finds nothing {where}", fix, name)


def _files_with_comments(audit: Audit, faults: list[Fault]) -> list[str]:
    """A skill's bundled files count only once a fault is in them, as they may be many and large."""
    context = (one.path for one in audit.own_candidates() if one.kind is not Kind.RESOURCE)
    imported = (path for path, _ in audit.reachable(Kind.INSTRUCTION))
    faulty = (fault.path for fault in faults if audit.is_own(fault.path))
    marked = (path for path in {*context, *imported, *faulty} if MARK in audit.text(path))
    return sorted(path for path in set(map(audit.real, marked)) if not audit.publisher_of(path))


def _fault(path: str, directive: Directive, why: str, fix: str, detail: str = "") -> Fault:
    return Fault(
        rule=SUPPRESSION,
        harness=None,
        path=path,
        line=directive.line,
        message=f"this comment suppresses nothing, as {why}",
        fix=fix,
        detail=detail or why,
    )
