"""Write findings as JSON and as GitHub annotations."""

from msgspec import to_builtins
from msgspec.structs import replace

from whyload import paths
from whyload.checks.findings import CheckResult, Finding, Severity
from whyload.checks.rules import RULES
from whyload.explain.documents import Json, causes, document, of_unmodelled
from whyload.model import Cause, Environment
from whyload.privacy.files import is_quotable
from whyload.tree import Tree
from whyload.wording import labelled, suggestion

_ANNOTATIONS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}


def as_json(env: Environment, result: CheckResult) -> Json:
    findings = [
        {
            "rule": finding.rule,
            "severity": finding.severity,
            "harnesses": finding.harnesses,
            "path": env.display(finding.path),
            "line": finding.line,
            "message": finding.message,
            "causes": causes(env, finding.causes),
            "fix": finding.fix,
            "fix_traced": finding.fix_traced,
            "fix_files": [env.display(path) for path in finding.fix_files],
            "paths": [env.display(path) for path in finding.paths],
            "other_rules": finding.other_rules,
            "line_text": finding.line_text,
            "fixable": finding.fixable,
            "fixable_unsafely": finding.fixable_unsafely,
        }
        for finding in result.findings
    ]
    counts = {"files": result.files, "excepted": result.excepted, "old": result.old}
    return document(
        findings=findings,
        harnesses=result.harnesses,
        versions=to_builtins(result.versions),
        unmodelled=of_unmodelled(env, result.unmodelled),
        accepted_growth=to_builtins(result.accepted_growth),
        **counts,
    )


def as_annotations(tree: Tree, env: Environment, findings: list[Finding]) -> list[str]:
    """Write one of GitHub's workflow commands for each finding."""
    lines = []
    for finding in findings:
        properties = f"title={_property(f'whyload: {finding.rule}')}"
        if place := shown_at(tree, env, finding):
            file = _property(env.display(place.path))
            properties = f"file={file},line={place.line or 1},{properties}"
        message = command_data(full_message(env, finding, place))
        lines.append(f"::{_ANNOTATIONS[finding.severity]} {properties}::{message}")
    return lines


def shown_at(tree: Tree, env: Environment, finding: Finding) -> Cause | None:
    """Choose the finding's first place that is a file of the repository, as GitHub needs."""
    named = (Cause(finding.path, finding.line), *finding.causes)
    places = [place for one in named if (place := place_in_repository(tree, env, one))]
    files = (p for p in places if tree.is_file(p.path) and not tree.is_link(p.path))
    return next(files, places[0] if places else None)


def place_in_repository(tree: Tree, env: Environment, place: Cause) -> Cause | None:
    """Follow links, which GitHub does not, unless they lead outside or to a secret."""
    real = tree.resolve(place.path)
    if real and paths.is_within(real, env.root) and is_quotable(tree, env.root, place.path):
        return Cause(tree.spelled(real), place.line)
    if not paths.is_within(place.path, env.root):
        return None
    links = [path for path in paths.upward(place.path, env.root) if tree.is_link(path)]
    return Cause(links[-1]) if links else Cause(place.path, place.line)


def for_others(finding: Finding) -> Finding:
    """Put the rule's summary in the place of a message that may quote a private file."""
    if finding.is_quotable:
        return finding
    summary = RULES[finding.rule].summary.removesuffix(".")
    fix = suggestion("run `whyload check` for the details")
    return replace(finding, message=summary, fix=fix, fix_traced=False, fix_files=())


def full_message(env: Environment, finding: Finding, place: Cause | None) -> str:
    """Join the message and the fix, and name the finding's file if it is shown at another."""
    finding = for_others(finding)
    message = f"{finding.message}."
    if not place or place.path != finding.path:
        message = f"For {env.display(finding.path)}: {message}"
    if not finding.fix:
        return message
    fix = labelled(finding.fix)
    return f"{message} {fix[0].upper()}{fix[1:]}."


def command_data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return command_data(text).replace(":", "%3A").replace(",", "%2C")
