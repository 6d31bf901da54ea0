"""Copies of one text or server, kept by hand for several harnesses, that no longer agree."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.definitions import servers_in, settings_files, table_of
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.rules.rejected import SHADOWED
from whyload.checks.rules.twice import LOADS_TWICE
from whyload.checks.shares import is_shared
from whyload.checks.statements import line_of, statements_in
from whyload.engine.usage import shows_use
from whyload.formats import settings
from whyload.formats.generated import MARK
from whyload.mechanisms.server_definitions import (
    SECRET_WORD,
    VARIABLE,
    Definition,
    Transport,
    definition_of,
)
from whyload.model import Candidate, Cause, Kind
from whyload.runs.naming import is_skill_file, name_in
from whyload.wording import clip, plural

_ALIKE = 0.7  # of the longer copy's words
_ALIKE_AT_THE_ROOT = 0.9  # such files share a name by convention, and often differ on purpose
_SAME_LINE = 0.6  # of a line's words
_MOST_COMPARED = 100  # lines
_HEAD = 600  # the characters in which a generator signs its work
_GENERATED = (
    r"(?i)(?:auto-?)?generated(?:by\b| (?:by|from|file|with)\b)|auto-?generated|do not edit"
)
# What one harness's copy has in the place of another's.
_DIALECT = (
    r"\$\{[^}]{0,200}\}|\{\{[^}]{0,200}\}\}|\$(?:arguments|\d)|(?<=\])\([^)\s]{0,400}\)"
    r"|(?<!\w)\.(?:agents?|github|{ids})\b(?:/\w+)?|(?:\.\.?/)+|\bmdc:"
    r"|\b(?:agents|{ids})[\w-]{0,40}(?:\.local)?\.mdc?\b|(?:\.(?:instructions|prompt|agent))?\.mdc?\b"
)
_AGENT = r"\b(?:(?:github|google|openai) )?(?:{ids}|vs code)(?: (?:code|cli|ai))?\b"
# Parts of a server's definition that leave it the same server, such as the project's folder.
_EITHER_WAY = (
    r"(?i)^(?:\$\{\w*(?:workspace|project|pwd|plugin)\w*\}|\.)(?:/|$)|^(?:-y|--yes)$|@latest$"
    r"|(?:/(?:sse|mcp))?/?$"
)
_QUOTED = 80  # characters

DRIFT = Rule(
    id="drift",
    severity=Severity.WARNING,
    summary="Copies of one rule, skill or server for several agents have drifted apart.",
    details="Copies have one name or title, and are nearly the same. Frontmatter, markup, "
    "variables' syntax and lines that name an agent do not count. Two instruction files in one "
    "folder count only where a line of one is a changed line of the other. Servers are compared by "
    "address, command, arguments and literal variables. Generated and installed files are exempt.",
    failing={
        ".claude/rules/style.md": "Indent Python with four spaces.\n",
        ".cursor/rules/style.mdc": "---\nalwaysApply: true\n---\nIndent Python with two spaces.\n",
    },
    passing={".claude/rules/style.md": "Indent Python with two spaces.\n"},
)
RULES = (DRIFT,)


def with_drift(audit: Audit, faults: list[Fault]) -> list[Fault]:
    """A harness that reads both copies has a fault of its own, which the same edit mends."""
    found = [*_drift_in_texts(audit), *_drift_in_servers(audit)]
    edits = {frozenset(cause.path for cause in one.causes): one.edit for one in found}
    if not edits:
        return faults

    def join(fault: Fault) -> Fault:
        is_echo = fault.rule in (SHADOWED, LOADS_TWICE)
        edit = edits.get(frozenset([fault.path, *(cause.path for cause in fault.causes)]))
        return replace(fault, edit=edit) if is_echo and edit else fault

    return [*found, *map(join, faults)]


# Texts


def _drift_in_texts(audit: Audit) -> Iterator[Fault]:
    told: set[str] = set()
    for first, *others in _copies(audit):
        for other in (one for one in others if one.path not in told):
            if fault := _drift_in_text(audit, first, other):
                told |= {other.path}
                yield fault


def _copies(audit: Audit) -> Iterator[list[Candidate]]:
    """Group by name and title, so that no file is compared with more than its namesakes."""
    kinds = (Kind.INSTRUCTION, Kind.RULE, Kind.SKILL)
    own = [one for one in audit.own_candidates() if one.kind in kinds and one.owner]
    rule_homes = {(one.owner, _home(one)) for one in own if one.kind is Kind.RULE}
    homes = Counter(owner for owner, _ in rule_homes)
    groups: defaultdict[Hashable, dict[str, Candidate]] = defaultdict(dict)
    for one in own:
        if one.kind is Kind.INSTRUCTION:
            groups[one.owner][one.path] = one
        elif one.kind is Kind.SKILL and is_skill_file(one.path):
            groups[one.owner, one.kind, name_in(one.path)].setdefault(_home(one), one)
        elif one.kind is Kind.RULE and homes[one.owner] > 1:
            title = re.search(r"(?m)^# +(.+)", audit.text(one.path)[:_HEAD])
            names = name_in(one.path).lower().lstrip("0123456789-_"), title and title[1].strip()
            for name in filter(None, names):
                groups[one.owner, one.kind, name].setdefault(_home(one), one)
    for group in (group for group in groups.values() if len(group) > 1):
        files = {audit.real(one.path): one for one in reversed(group.values())}
        if len({audit.hashes(path).tobytes() for path in files if audit.hashes(path)}) > 1:
            kept = [one for one in reversed(files.values()) if _is_kept_by_hand(audit, one)]
            if len(kept) > 1 and any(audit.readers(one.path) for one in kept):
                yield kept


def _home(candidate: Candidate) -> str:
    return paths.relative(candidate.path, candidate.owner or "").partition("/")[0]


def _is_kept_by_hand(audit: Audit, candidate: Candidate) -> bool:
    text, path = audit.text(candidate.path), candidate.path
    if MARK in text or re.search(_GENERATED, text[:_HEAD]) or audit.real(path) in audit.owners:
        return False
    return (
        bool(audit.hashes(path)) and is_shared(audit, path) and shows_use(candidate, audit.env.root)
    )


class _Line(NamedTuple):
    words: tuple[str, ...]  # without those of a dialect
    names_a_harness: bool


class _Patterns(NamedTuple):
    dialect: re.Pattern[str]
    agent: re.Pattern[str]


def _patterns_for(audit: Audit) -> _Patterns:
    ids = (one.id for one in audit.workspace.outlines if one.id != "continue")  # a common word
    names = "|".join(map(re.escape, ids))
    return _Patterns(*(re.compile(one.replace("{ids}", names)) for one in (_DIALECT, _AGENT)))


def _lines(audit: Audit, path: str) -> dict[str, _Line]:
    dialect, agent = _patterns_for(audit)
    found = {}
    for statement in statements_in(audit.text(path)):
        unnumbered = re.sub(r"^\d+[.)] ", "", statement)
        plain, named = agent.subn(" ", dialect.sub(" ", unnumbered))
        if words := tuple(re.findall(r"\w+|!=|[<>]=?", plain)):
            found[statement] = _Line(words, bool(named))
    return found


def _drift_in_text(audit: Audit, first: Candidate, other: Candidate) -> Fault | None:
    sides = [_lines(audit, one.path) for one in (first, other)]
    words = [[word for line in side.values() for word in line.words] for side in sides]
    is_root = first.kind is Kind.INSTRUCTION
    is_alike = _likeness(*words) >= (_ALIKE_AT_THE_ROOT if is_root else _ALIKE)
    if not is_alike and (is_root or not _extends(*words)):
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
    message = f"it has {plural(len(own), 'line')} that its copy {audit.show(there)} does not"
    return Fault(
        rule=DRIFT,
        harness=None,
        path=here,
        line=place.line,
        message=message + (f", which has {len(rest):,} of its own" if rest else ""),
        fix="settle the difference and keep one copy, which `whyload sync` brings to the others",
        causes=(place, twin),
        edit=(DRIFT.id, first.owner, first.kind),
        detail=audit.show(there),
    )


def _likeness(one: list[str], other: list[str]) -> float:
    return (Counter(one) & Counter(other)).total() / max(len(one), len(other), 1)


def _extends(one: list[str], other: list[str]) -> bool:
    """A short rule may double with one new line, and is a copy still."""
    shorter, longer = sorted((one, other), key=len)
    return 3 * len(shorter) >= len(longer) and " ".join(shorter) in " ".join(longer)


def _only_in(lines: dict[str, _Line], others: dict[str, _Line]) -> dict[str, _Line]:
    """The other copy is searched as one text, since its lines may break elsewhere."""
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


# Servers


class _Server(NamedTuple):
    path: str
    definition: Definition


def _drift_in_servers(audit: Audit) -> Iterator[Fault]:
    files = [audit.candidates[p] for p in settings_files(audit) if p in audit.candidates]
    files = [one for one in files if is_shared(audit, one.path) and shows_use(one, audit.env.root)]
    owners = Counter(one.owner for one in files)
    groups: defaultdict[tuple[str | None, str], dict[str, _Server]] = defaultdict(dict)
    for one in (one for one in files if owners[one.owner] > 1):
        for name, table in servers_in(table_of(audit, one.path)):
            groups[one.owner, name].setdefault(_home(one), _Server(one.path, definition_of(table)))
    for (owner, name), group in groups.items():
        first, *others = group.values()
        for other in others:
            difference = _difference(audit, other.definition, first.definition)
            if difference and not audit.workspace.unshared([first.path, other.path]):
                place, twin = (
                    Cause(one.path, settings.line_of(audit.text(one.path), name))
                    for one in (other, first)
                )
                yield Fault(
                    rule=DRIFT,
                    harness=None,
                    path=place.path,
                    line=place.line,
                    message=f"the server {name} {difference} in {audit.show(twin.path)}",
                    fix="give it the same definition in both",
                    causes=(place, twin),
                    edit=(DRIFT.id, owner, Kind.MCP),
                    detail=name,
                )


def _difference(audit: Audit, mine: Definition, theirs: Definition) -> str | None:
    """A harness that reaches a server in another way altogether has a reason to."""
    if (mine.transport is Transport.STDIO) != (theirs.transport is Transport.STDIO):
        return None
    own, other = _start(audit, mine), _start(audit, theirs)
    if own and other and (mine.url or own[0] == other[0]):
        here = clip(" ".join(word for word in own if word not in other), _QUOTED)
        there = clip(" ".join(word for word in other if word not in own), _QUOTED)
        if here and there:
            return f"has `{here}` here, and `{there}`"
        if here or there:
            return f"has `{here}` here, and not" if here else f"lacks `{there}`, which it has"
    values = _plain_values(audit, mine), _plain_values(audit, theirs)
    keys = (key for key, value in values[0].items() if values[1].get(key, value) != value)
    return next((f"has another {key} here than" for key in keys), None)


def _start(audit: Audit, definition: Definition) -> list[str]:
    """Give its address or its command, without secrets and what only suits one harness."""
    words = (re.sub(_EITHER_WAY, "", word) for word in definition.without_secrets())
    return [word for word in words if word and not _is_for_one(audit, word)]


def _plain_values(audit: Audit, definition: Definition) -> dict[str, str]:
    """A secret's placeholder may read as it likes."""
    return {
        key: re.sub(_EITHER_WAY, "", value)
        for key, value in definition.env.items()
        if not (re.search(f"(?i){SECRET_WORD}", key) or _is_for_one(audit, value))
    }


def _is_for_one(audit: Audit, word: str) -> bool:
    return bool(re.search(VARIABLE, word) or _patterns_for(audit).agent.search(word.lower()))
