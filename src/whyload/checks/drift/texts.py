"""Find the copies of an instruction file, a rule or a skill that no longer agree."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import NamedTuple

from whyload.checks.audit import Audit
from whyload.checks.drift.dialects import Patterns, home_of, patterns_for
from whyload.checks.drift.scopes import drift_in_scope
from whyload.checks.findings import Fault, Rule
from whyload.checks.shares import is_shared
from whyload.checks.statements import line_of, statements_in
from whyload.engine.usage import shows_use
from whyload.formats.generated import MARK
from whyload.model import Candidate, Cause, Kind
from whyload.regexes import regex
from whyload.runs.naming import is_skill_file, name_in
from whyload.wording import plural

_ALIKE = 0.7  # of the longer copy's words
_ALIKE_AT_THE_ROOT = 0.9  # such files share a name by convention, and often differ on purpose
_SAME_LINE = 0.6  # of a line's words
_MOST_COMPARED = 100  # lines
_HEAD = 600  # the characters in which a generator signs its work
_GENERATED = regex(
    r"(?i)(?:auto-?)?generated(?:by\b| (?:by|from|file|with)\b)|auto-?generated|do not edit"
)


def drift_in_texts(audit: Audit, rule: Rule) -> Iterator[Fault]:
    told: set[str] = set()
    for first, *others in _copies(audit):
        for other in (one for one in others if one.path not in told):
            is_same = audit.hashes(first.path) == audit.hashes(other.path)
            if fault := (drift_in_scope if is_same else _drift_in_text)(audit, rule, first, other):
                told |= {other.path}
                yield fault


def _copies(audit: Audit) -> Iterator[list[Candidate]]:
    """Group by name and title, so that no file is compared with more than its namesakes."""
    kinds = (Kind.INSTRUCTION, Kind.RULE, Kind.SKILL)
    own = [one for one in audit.own_candidates() if one.kind in kinds and one.owner]
    rule_homes = {(one.owner, home_of(one)) for one in own if one.kind is Kind.RULE}
    homes = Counter(owner for owner, _ in rule_homes)
    groups: defaultdict[Hashable, dict[str, Candidate]] = defaultdict(dict)
    for one in own:
        if one.kind is Kind.INSTRUCTION:
            groups[one.owner][one.path] = one
        elif one.kind is Kind.SKILL and is_skill_file(one.path):
            groups[one.owner, one.kind, name_in(one.path)].setdefault(home_of(one), one)
        elif one.kind is Kind.RULE and homes[one.owner] > 1:
            title = re.search(r"(?m)^# +(.+)", audit.text(one.path)[:_HEAD])
            names = name_in(one.path).lower().lstrip("0123456789-_"), title and title[1].strip()
            for name in filter(None, names):
                groups[one.owner, one.kind, name].setdefault(home_of(one), one)
    for group in (group for group in groups.values() if len(group) > 1):
        files = {audit.real(one.path): one for one in reversed(group.values())}
        if _may_differ(audit, files):
            kept = [one for one in reversed(files.values()) if _is_kept_by_hand(audit, one)]
            if len(kept) > 1 and any(audit.readers(one.path) for one in kept):
                yield kept


def _may_differ(audit: Audit, files: dict[str, Candidate]) -> bool:
    if all(one.kind is Kind.RULE for one in files.values()):
        return len(files) > 1  # in their scopes, if not in their texts
    return len({audit.hashes(path).tobytes() for path in files if audit.hashes(path)}) > 1


def _is_kept_by_hand(audit: Audit, candidate: Candidate) -> bool:
    text, path = audit.text(candidate.path), candidate.path
    if MARK in text or _GENERATED.search(text[:_HEAD]) or audit.real(path) in audit.owners:
        return False
    return (
        bool(audit.hashes(path)) and is_shared(audit, path) and shows_use(candidate, audit.env.root)
    )


class _Line(NamedTuple):
    words: tuple[str, ...]  # without those of a dialect
    names_a_harness: bool


@lru_cache(maxsize=128)  # for the audits that prove a repair
def _lines(text: str, patterns: Patterns) -> dict[str, _Line]:
    dialect, agent = patterns
    found = {}
    for statement in statements_in(text):
        unnumbered = re.sub(r"^\d+[.)] ", "", statement)
        plain, named = agent.subn(" ", dialect.sub(" ", unnumbered))
        if words := tuple(re.findall(r"\w+|!=|[<>]=?", plain)):
            found[statement] = _Line(words, bool(named))
    return found


def _drift_in_text(audit: Audit, rule: Rule, first: Candidate, other: Candidate) -> Fault | None:
    sides = [_lines(audit.text(one.path), patterns_for(audit)) for one in (first, other)]
    words = [[word for line in side.values() for word in line.words] for side in sides]
    is_root = first.kind is Kind.INSTRUCTION
    is_alike = _likeness(*words) >= (_ALIKE_AT_THE_ROOT if is_root else _ALIKE)
    if not is_alike and (is_root or not (_extends(*words) or _differ_by_a_word(*words))):
        return None
    mine, theirs = _only_in(sides[0], sides[1]), _only_in(sides[1], sides[0])
    if is_root:
        mine, theirs = _changed(mine, theirs), _changed(theirs, mine)
    if not (mine or theirs) or audit.workspace.unshared([first.path, other.path]):
        return None
    (here, own), (there, rest) = sorted(
        [(other.path, theirs), (first.path, mine)], key=lambda side: not side[1]
    )
    place = Cause(here, line_of(audit.text(here), next(iter(own))))
    twin = Cause(there, line_of(audit.text(there), next(iter(rest))) if rest else None)
    message = (
        f"it differs from its copy {audit.show(there)}, with {plural(len(own), 'line')} only here"
    )
    return Fault(
        rule=rule,
        harness=None,
        path=here,
        line=place.line,
        message=message + (f" and {len(rest):,} only there" if rest else ""),
        fix="settle the difference and keep one copy, which `whyload sync` brings to the others",
        causes=(place, twin),
        edit=(rule.id, first.owner, first.kind),
        detail=audit.show(there),
    )


def _likeness(one: list[str], other: list[str]) -> float:
    return (Counter(one) & Counter(other)).total() / max(len(one), len(other), 1)


def _differ_by_a_word(one: list[str], other: list[str]) -> bool:
    """In a rule of a few words, one changed word is a large share."""
    return len(one) == len(other) > 1 and (Counter(one) - Counter(other)).total() == 1


def _extends(one: list[str], other: list[str]) -> bool:
    """Say whether one holds all of the other, as a short rule with a new line does."""
    shorter, longer = sorted((one, other), key=len)
    return 3 * len(shorter) >= len(longer) and " ".join(shorter) in " ".join(longer)


def _only_in(lines: dict[str, _Line], others: dict[str, _Line]) -> dict[str, _Line]:
    """Keep the lines that the other copy lacks, however it is wrapped."""
    whole = f" {' '.join(word for line in others.values() for word in line.words)} "
    known = {line.words for line in others.values()}
    new = [(s, one) for s, one in lines.items() if not (one.names_a_harness or one.words in known)]
    sought, rest = new[:_MOST_COMPARED], new[_MOST_COMPARED:]
    return dict(
        [*((s, one) for s, one in sought if f" {' '.join(one.words)} " not in whole), *rest]
    )


def _changed(lines: dict[str, _Line], others: dict[str, _Line]) -> dict[str, _Line]:
    rivals = [[*one.words] for one in others.values()][:_MOST_COMPARED]
    return {
        said: line
        for said, line in [*lines.items()][:_MOST_COMPARED]
        if any(_likeness([*line.words], rival) >= _SAME_LINE for rival in rivals)
    }
