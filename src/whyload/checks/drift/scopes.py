"""Find the copies of a rule that say the same, and no longer apply to the same files."""

from contextlib import suppress

from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule
from whyload.errors import LimitError
from whyload.globs import expand_braces
from whyload.model import Candidate, Cause, Scope
from whyload.regexes import regex

# Each agent has its own way to say "from the root", "in any folder" and "all below".
_OF_A_DIALECT = regex(r"^(?:\.?/|\*\*/)+|(?:/\*{0,2})+$")


def drift_in_scope(audit: Audit, rule: Rule, first: Candidate, other: Candidate) -> Fault | None:
    sides = [(one.path, scope) for one in (first, other) if (scope := _scope_of(audit, one.path))]
    if len(sides) < 2 or _plain_patterns(sides[0][1]) == _plain_patterns(sides[1][1]):
        return None
    for (here, narrow), (there, wide) in (sides, sides[::-1]):
        missed = next((one for one in audit.files.in_scope(wide) if not narrow.matches(one)), None)
        if missed and not audit.workspace.unshared([here, there]):
            return Fault(
                rule=rule,
                harness=None,
                path=here,
                line=narrow.line,
                message=f"its copy {audit.show(there)} also applies to files that it leaves out, "
                f"such as {audit.show(missed)}",
                fix="give both the same patterns, or keep one copy and run `whyload sync`",
                causes=(Cause(here, narrow.line), Cause(there, wide.line)),
                edit=(rule.id, first.owner, first.kind),
                detail=audit.show(there),
            )
    return None


def _scope_of(audit: Audit, path: str) -> Scope | None:
    """Take the scope as the agent that the copy is kept for reads it."""
    readers = audit.readers(path)
    return next((readers[name].scope for name in audit.meant_for(path) if name in readers), None)


def _plain_patterns(scope: Scope) -> set[str]:
    patterns = list(scope.patterns)
    with suppress(LimitError):
        patterns = [one for pattern in patterns for one in expand_braces(pattern)]
    return {_OF_A_DIALECT.sub("", pattern) for pattern in patterns}
