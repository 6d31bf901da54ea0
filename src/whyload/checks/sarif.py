"""Write findings as SARIF 2.1.0, within what GitHub's code scanning can show."""

import hashlib
import re
from functools import reduce
from urllib.parse import quote

from whyload.checks.exports import full_message, place_in_repository, shown_at
from whyload.checks.findings import CheckResult, Finding, Rule
from whyload.checks.rules import RULES
from whyload.explain.documents import Json
from whyload.model import Cause, Environment
from whyload.tree import Tree
from whyload.wording import clip

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LONGEST_DESCRIPTION = 1024
_MOST_RELATED = 100
_HASHED_UNITS = 100


def as_sarif(tree: Tree, env: Environment, result: CheckResult, version: str) -> Json:
    driver = {"name": "whyload", "version": version, "rules": [*map(_rule, RULES.values())]}
    results, elsewhere = [], []
    for finding in result.findings:
        if place := shown_at(tree, env, finding):
            results.append(_result(tree, env, finding, place))
        else:  # GitHub refuses a whole file for one result with no location
            text = _message(f"[{finding.rule}] {full_message(env, finding, None)}")
            elsewhere.append({"level": finding.severity, "message": text})
    invocation = {"executionSuccessful": True, "toolExecutionNotifications": elsewhere}
    run = {"tool": {"driver": driver}, "results": results, "invocations": [invocation]}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(rule: Rule) -> Json:
    more = f"`whyload rule {rule.id}` shows a project that fails and one that passes."
    text = "\n\n".join(filter(None, [rule.summary, rule.details, more]))
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": clip(f"{rule.summary} {rule.details}", _LONGEST_DESCRIPTION)},
        "help": {"text": text, "markdown": text},
        "defaultConfiguration": {"level": rule.severity},
    }


def _result(tree: Tree, env: Environment, finding: Finding, place: Cause) -> Json:
    causes = dict.fromkeys(place_in_repository(tree, env, cause) for cause in finding.causes)
    related = [_location(env, one) for one in causes if one and one != place][:_MOST_RELATED]
    identity = f"{finding.rule}\0{env.display(finding.path)}".encode(errors="replace")
    fingerprints = {"ruleAndPath/v1": hashlib.sha256(identity).hexdigest()}
    if finding.is_quotable and (digest := _line_hash_at(tree, place)):
        fingerprints["primaryLocationLineHash"] = digest
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(RULES).index(finding.rule),
        "level": finding.severity,
        "message": _message(full_message(env, finding, place)),
        "locations": [_location(env, place)],
        "relatedLocations": [{"id": index, **where} for index, where in enumerate(related)],
        "partialFingerprints": fingerprints,
        "properties": {"harnesses": finding.harnesses, "fixTraced": finding.fix_traced},
    }


def _message(text: str) -> Json:
    """In SARIF, square brackets make a link unless they are escaped."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text)}


def _location(env: Environment, place: Cause) -> Json:
    artifact = {"uri": quote(env.display(place.path), errors="replace"), "uriBaseId": "%SRCROOT%"}
    region = {"startLine": place.line or 1}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def _line_hash_at(tree: Tree, place: Cause) -> str | None:
    try:
        return line_hash(tree.read(place.path).decode(errors="replace"), place.line or 1)
    except OSError:
        return None


def line_hash(text: str, line: int) -> str | None:
    """Compute the one fingerprint that GitHub reads, as its uploader does, which warns of another.

    It is a polynomial over the 100 UTF-16 units from the line's start, spaces and tabs apart,
    and then the count of the lines so far that start with the same units.
    """
    squeezed = re.sub(r"[ \t]", "", re.sub(r"\r\n?", "\n", text))
    starts = [0, *(found.end() for found in re.finditer("\n", squeezed))]
    if line > len(starts):
        return None
    padded = squeezed + "\uffff" + "\0" * _HASHED_UNITS
    windows = [
        padded[start : start + _HASHED_UNITS].encode("utf-16-be")[: 2 * _HASHED_UNITS]
        for start in starts[:line]
    ]
    own = windows[-1]
    units = (high << 8 | low for high, low in zip(own[::2], own[1::2], strict=True))
    digest = reduce(lambda total, unit: (total * 37 + unit) % 2**64, units)
    return f"{digest:x}:{windows.count(own)}"
