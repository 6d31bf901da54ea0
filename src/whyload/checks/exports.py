"""Findings in the formats that other programs read: JSON, SARIF and GitHub annotations."""

import hashlib
from urllib.parse import quote

from msgspec import to_builtins
from msgspec.structs import replace

from whyload import paths
from whyload.checks.findings import CheckResult, Finding, Rule, Severity
from whyload.checks.rules import RULES
from whyload.explain.documents import Json, causes, document, of_unmodelled
from whyload.model import Cause, Environment
from whyload.wording import labelled, suggestion

_SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_ROOT = "%SRCROOT%"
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
        **counts,
    )


def as_sarif(env: Environment, result: CheckResult, version: str) -> Json:
    driver = {"name": "whyload", "version": version, "rules": [*map(_rule, RULES.values())]}
    results = [_result(env, finding) for finding in result.findings]
    run = {"tool": {"driver": driver}, "results": results}
    return {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(rule: Rule) -> Json:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": f"{rule.summary} {rule.details}"},
        "defaultConfiguration": {"level": rule.severity},
    }


def _result(env: Environment, finding: Finding) -> Json:
    place = Cause(finding.path, finding.line)
    lines = dict.fromkeys(Cause(cause.path, cause.line) for cause in finding.causes)
    related = [_location(env, cause) for cause in lines if cause != place]
    identity = f"{finding.rule}\0{env.display(finding.path)}".encode(errors="replace")
    # In SARIF, square brackets make a link unless they are escaped.
    text = _full_message(finding).replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(RULES).index(finding.rule),
        "level": finding.severity,
        "message": {"text": text},
        "locations": [_location(env, place)],
        "relatedLocations": [{"id": index, **where} for index, where in enumerate(related)],
        "partialFingerprints": {"ruleAndPath/v1": hashlib.sha256(identity).hexdigest()},
        "properties": {"harnesses": finding.harnesses, "fixTraced": finding.fix_traced},
    }


def _location(env: Environment, place: Cause) -> Json:
    if paths.is_within(place.path, env.root):
        artifact = {"uri": quote(env.display(place.path), errors="replace"), "uriBaseId": _ROOT}
    else:
        artifact = {"uri": "file:///" + quote(place.path.lstrip("/"), "/:", errors="replace")}
    region = {"startLine": place.line or 1}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def as_annotations(env: Environment, findings: list[Finding]) -> list[str]:
    """GitHub's workflow commands, one line each."""
    lines = []
    for finding in findings:
        file, title = _property(env.display(finding.path)), _property(f"whyload: {finding.rule}")
        where = f"file={file},line={finding.line or 1},title={title}"
        lines.append(f"::{_ANNOTATIONS[finding.severity]} {where}::{_data(_full_message(finding))}")
    return lines


def for_others(finding: Finding) -> Finding:
    """Put the rule's summary in the place of a message that may quote a private file."""
    if finding.is_quotable:
        return finding
    summary = RULES[finding.rule].summary.removesuffix(".")
    fix = suggestion("run `whyload check` for the details")
    return replace(finding, message=summary, fix=fix, fix_traced=False, fix_files=())


def _full_message(finding: Finding) -> str:
    finding = for_others(finding)
    if not finding.fix:
        return f"{finding.message}."
    fix = labelled(finding.fix)
    return f"{finding.message}. {fix[0].upper()}{fix[1:]}."


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
