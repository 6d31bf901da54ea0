"""Find the scopes that cover nothing, or far more than they seem to."""

from collections.abc import Iterator

from whyload.checks.audit import Audit
from whyload.checks.coverage import Coverage
from whyload.checks.findings import Fault, Rule, Severity, fault_of
from whyload.engine.survey import VENDORED_FOLDERS
from whyload.model import Cause, Code, Scope
from whyload.wording import plural, series

_RULE = '---\npaths: "{}"\n---\nUse strict types.\n'

DEAD_GLOB = Rule(
    id="dead-glob",
    severity=Severity.WARNING,
    summary="A scope matches no file in the project.",
    details="Often a folder has moved. A pattern that can never match in the agent's dialect is "
    "reported even if others in the same scope do match.",
    failing={".claude/rules/php.md": _RULE.format("backend/**/*.php"), "apps/backend/a.php": ""},
    passing={".claude/rules/php.md": _RULE.format("apps/backend/**/*.php")},
)
WIDE_GLOB = Rule(
    id="wide-glob",
    severity=Severity.WARNING,
    summary="A scope matches far more than it seems to.",
    details="Some agents let `src/**` match every `src` folder, and `src/*` everything below "
    "it. A warning where the unexpected files are at least as many as the expected ones.",
    failing={".claude/rules/src.md": _RULE.format("src/**"), "src/a.php": "", "lib/src/b.php": ""},
    passing={".claude/rules/src.md": _RULE.format("/src/**")},
)
RULES = (DEAD_GLOB, WIDE_GLOB)


def find(audit: Audit) -> Iterator[Fault]:
    told = set()
    for harness, notice in audit.notices(Code.BAD_GLOB):
        told.add((harness, notice.path))
        yield fault_of(DEAD_GLOB, harness, Cause(notice.path, notice.line), notice.problem)
    for harness, decision in audit.decisions():
        scope, path = decision.scope, decision.path
        if scope and (harness, path) not in told and audit.is_in_project(path):
            coverage = audit.coverage(path, scope)
            if coverage.is_empty and not _names_vendored(scope):
                yield _dead(audit, harness, path, scope, coverage.example)
            elif coverage.unexpected:
                yield _wide(audit, harness, path, scope, coverage)


def _names_vendored(scope: Scope) -> bool:
    """Such files come with an install, so one clone has them and the next does not."""
    return any(not VENDORED_FOLDERS.isdisjoint(pattern.split("/")) for pattern in scope.patterns)


def _dead(audit: Audit, harness: str, path: str, scope: Scope, near: str | None) -> Fault:
    fix = "correct the pattern, or delete the rule if its files are gone"
    publisher = audit.publisher_of(path)
    return Fault(
        rule=DEAD_GLOB,
        harness=harness,
        path=path,
        line=scope.line,
        message=f"no file matches {series(scope.patterns, 'or', most=4)}, so it never loads",
        fix=f"correct the pattern: it may mean files like {audit.show(near)}" if near else fix,
        causes=(Cause(path, scope.line),),
        # A package's rules are written for many projects, and an idle one costs this one nothing.
        severity=Severity.NOTE if publisher else None,
        group=publisher or audit.real(path),
    )


def _wide(audit: Audit, harness: str, path: str, scope: Scope, coverage: Coverage) -> Fault:
    return Fault(
        rule=WIDE_GLOB,
        harness=harness,
        path=path,
        line=scope.line,
        message=f"{series(scope.patterns, most=3)} also brings it for "
        f"{plural(coverage.unexpected, 'file')} that the pattern seems to leave out, "
        f"such as {audit.show(coverage.example or '')}",
        fix="narrow the pattern; where it works as in gitignore, a leading / ties it to the root",
        severity=None if coverage.is_mostly_unexpected else Severity.NOTE,
        group=audit.real(path),
    )
