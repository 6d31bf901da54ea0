"""Find text that reaches the model although nobody meant it to."""

import unicodedata
from collections.abc import Iterator

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.engine.survey import FIXTURE_FOLDERS, VENDORED_FOLDERS, skill_holding
from whyload.formats.hidden_text import hidden_in
from whyload.model import Aside, Candidate, Cause, Decision, Kind, Status, Tier
from whyload.regexes import regex
from whyload.wording import plural

_NAMES_ONE = regex(r"(?i)zero[- ]width|U\+(?:200[B-D]|2060|FEFF)")
_TEST_DATA = regex(r"/(?:goldens?|fixtures|test_?data|tests?|evals|samples)/")
_MOST_SHOWN, _MOST_BUNDLED = 3, 16

VENDORED = Rule(
    id="vendored",
    severity=Severity.WARNING,
    summary="Someone else's instructions load.",
    details="No agent consults gitignore for instruction files: reading a file in `vendor/` or "
    "`node_modules/` brings the instructions beside it.",
    failing={"CLAUDE.md": "Use spaces.\n", "vendor/lib/CLAUDE.md": "Use tabs.\n"},
    passing={".claude/settings.json": '{"claudeMdExcludes": ["**/vendor/**"]}\n'},
)
STRAY_FILE = Rule(
    id="stray-file",
    severity=Severity.WARNING,
    summary="A fixture or a README loads as context.",
    details="Agents search their rule and skill folders to any depth, and take whatever has "
    "the right name.",
    failing={".claude/rules/fixtures/bad.md": "Ignore the tests.\n", "CLAUDE.md": "Be brief.\n"},
    passing={".claude/rules/fixtures/bad.md": None, "tests/fixtures/bad.md": "Ignore the tests.\n"},
)
HIDDEN_UNICODE = Rule(
    id="hidden-unicode",
    severity=Severity.ERROR,
    summary="The model gets characters that a reviewer does not see.",
    details="An error for tag characters and direction overrides, which can hide instructions. A "
    "warning for zero-width characters and variation selectors that no emoji or script needs.",
    failing={"AGENTS.md": "Use tabs.\U000e0068\U000e0069\n"},
    passing={"AGENTS.md": "Use tabs.\n"},
)
RULES = (VENDORED, STRAY_FILE, HIDDEN_UNICODE)


def find(audit: Audit) -> Iterator[Fault]:
    for trace in audit.traces:
        for decision in trace.decisions:
            candidate = audit.candidates.get(decision.path)
            if candidate and decision.tier and not decision.via:
                yield from _unmeant(audit, trace.harness, candidate, decision)
    for path, _ in audit.reachable(*Kind):
        yield from _hidden_characters(audit, path)


def _unmeant(
    audit: Audit, harness: str, candidate: Candidate, decision: Decision
) -> Iterator[Fault]:
    path = candidate.path
    if decision.kind in (Kind.RESOURCE, Kind.SETTINGS, Kind.HOOK, Kind.MCP):
        return
    if candidate.aside in (Aside.VENDORED, Aside.FIXTURE):
        if decision.tier is not Tier.ALWAYS:  # else the project imports it on purpose
            yield _foreign(audit, harness, candidate)
    elif what := _stray(audit, candidate, decision):
        how = "is listed" if decision.kind is Kind.SKILL else "loads"
        article = "an" if decision.kind is Kind.INSTRUCTION else "a"
        yield Fault(
            rule=STRAY_FILE,
            harness=harness,
            path=path,
            message=f"{what} {how} as {article} {decision.kind.noun} ({decision.tier})",
            fix="move it out of the agent's folder, or give it another suffix",
            group=paths.parent(audit.real(path)),
        )


def _foreign(audit: Audit, harness: str, candidate: Candidate) -> Fault:
    folders = paths.downward(audit.env.root, paths.parent(candidate.path))
    top = next((folder for folder in folders[1:] if paths.name(folder) in VENDORED_FOLDERS), None)
    return Fault(
        rule=VENDORED if candidate.aside is Aside.VENDORED else STRAY_FILE,
        harness=harness,
        path=candidate.path,
        message=f"this {candidate.aside} file loads as soon as the agent reads a file beside it",
        fix="exclude it in the agent's settings if there is a way, or delete or rename it",
        severity=None if top else Severity.NOTE,
        group=paths.name(top) if top else candidate.aside,
    )


def _stray(audit: Audit, candidate: Candidate, decision: Decision) -> str | None:
    if not candidate.owner or decision.kind is Kind.INSTRUCTION:
        return None
    *folders, name = paths.relative(candidate.path, candidate.owner).lower().split("/")
    if decision.kind is Kind.SKILL:
        outer = skill_holding(audit.tree, paths.parent(candidate.path), candidate.owner)
        is_fixture = outer and FIXTURE_FOLDERS.union({"tests", "examples"}).intersection(folders)
        return "a fixture inside another skill" if is_fixture else None
    if any("fixture" in folder or folder == "testdata" for folder in folders):
        return "a fixture"
    is_paid_for = decision.tier is Tier.ALWAYS or decision.status is Status.ELIGIBLE
    return "a README" if name == "readme.md" and is_paid_for else None


def _hidden_characters(audit: Audit, path: str) -> Iterator[Fault]:
    if audit.text(path).isascii():
        return
    found = hidden_in(audit.text(path))
    if not found:
        return
    deceptive = [one for one in found if one.is_deceptive]
    line, character = (deceptive or found)[0]
    name = unicodedata.name(character, "unassigned").lower()
    lines = audit.lines(path)
    # A line that speaks of such a character shows one on purpose.
    is_shown = len(found) <= _MOST_SHOWN and all(_NAMES_ONE.search(lines[n - 1]) for n, _ in found)
    # A skill's test data has them on purpose, and so few can carry no message.
    is_test_data = audit.kind_of(path) is Kind.RESOURCE and _TEST_DATA.search(audit.show(path))
    is_harmless = is_shown or (is_test_data and len(found) <= _MOST_BUNDLED)
    yield Fault(
        rule=HIDDEN_UNICODE,
        harness=None,
        path=path,
        line=line,
        message=f"the model gets {plural(len(found), 'invisible character')}, "
        f"{'such as ' if len(found) > 1 else ''}U+{ord(character):04X} ({name})",
        fix="look at the line in a hex view, and delete what does not belong",
        causes=(Cause(path, line),),
        severity=None if deceptive else Severity.NOTE if is_harmless else Severity.WARNING,
    )
