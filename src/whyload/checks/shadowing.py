"""Judge how much it matters that another file takes a file's place."""

import re

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Severity
from whyload.formats.frontmatter import BOM
from whyload.formats.settings import SETTINGS_SUFFIXES
from whyload.model import Code, Kind, Problem
from whyload.regexes import regex
from whyload.spec.harness import is_private_name
from whyload.spec.versions import bare_id

_FEWEST_IN_A_GUIDE = 20  # statements. A shorter file is more often a stub or an addition.
_COPY_SHARE = 0.7  # of the smaller file. Files that share more were once the same.
_ALSO_PLAIN_WORDS = {"continue", "crush", "vibe", "pi"}
_DESCRIPTION = regex(r"^description:(.*(?:\n[ \t].*)*)", re.MULTILINE)


def severity_of_shadowing(
    audit: Audit, harness: str, path: str, problem: Problem
) -> Severity | None:
    """Return None if the harness loses nothing."""
    rivals = [cause.path for cause in problem.causes if cause.path != path]
    is_redescribed = _loses_description(audit, path, rivals)
    if problem.code is Code.RACE:
        differs = any(audit.statements(rival) != audit.statements(path) for rival in rivals)
        return Severity.WARNING if differs or is_redescribed else None
    if path.endswith(SETTINGS_SUFFIXES) and harness in audit.readers(path):
        return Severity.WARNING  # one entry of a file whose others do arrive
    is_copy = audit.text_arrives_anyway(path, harness)
    if is_copy and (harness in audit.readers(path) or not is_redescribed):
        return None
    if not audit.is_in_project(path):
        # A project overriding a personal file is what precedence is for.
        return Severity.NOTE if any(map(audit.is_in_project, rivals)) else Severity.WARNING
    is_meant = _differs_on_purpose(audit, harness, path, rivals)
    if not audit.readers(path):
        return Severity.WARNING if is_copy or is_meant else Severity.ERROR
    is_spare = is_meant or audit.is_meant_for_another(path, harness)
    return Severity.NOTE if is_spare else Severity.WARNING


def _differs_on_purpose(audit: Audit, harness: str, path: str, rivals: list[str]) -> bool:
    """Say whether the harness has a version of its own, and the file is the other harnesses'."""
    shared = (one for one in rivals if not is_private_name(paths.name(one)))
    own = [rival for rival in shared if harness in audit.meant_for(rival)]
    if not own or harness in audit.meant_for(path):
        return False
    if audit.kind_of(path) is not Kind.INSTRUCTION:
        return audit.kind_of(path) is Kind.SKILL and bool(audit.readers(path))
    if not (beside := [one for one in own if paths.parent(one) == paths.parent(path)]):
        return False
    mine, theirs = audit.statements(path), audit.statements(beside[0])
    smaller = min(len(mine), len(theirs))
    is_whole_guide = smaller >= _FEWEST_IN_A_GUIDE and len(mine & theirs) < _COPY_SHARE * smaller
    return is_whole_guide or _is_addressed_to_another(audit, harness, path)


def _is_addressed_to_another(audit: Audit, harness: str, path: str) -> bool:
    """Say whether its title names only other harnesses, as `# Instructions for Codex` does."""
    opening = audit.text(path).removeprefix(BOM).lstrip().partition("\n")[0].lower()
    words = set(re.findall(r"[a-z]+", opening)) - _ALSO_PLAIN_WORDS
    named = words.intersection(one.id for one in audit.workspace.outlines)
    return bool(named) and bare_id(harness) not in named


def _loses_description(audit: Audit, path: str, rivals: list[str]) -> bool:
    """The model picks by description, so a copy of the body alone does not make up for it."""
    own = _description(audit, path)
    others = [words for rival in rivals if (words := _description(audit, rival))]
    return bool(own and others) and own not in others


def _description(audit: Audit, path: str) -> list[str]:
    """Split it into words, so that quoting and folding make no difference."""
    found = _DESCRIPTION.search(audit.header(path))
    return re.findall(r"\w+", found[1]) if found else []
