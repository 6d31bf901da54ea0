"""Find the text that a change takes from one harness and leaves to another."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.rules.parity import joined
from whyload.checks.rules.rejected import CANNOT_START
from whyload.checks.shares import (
    Arrival,
    Named,
    Share,
    When,
    can_take,
    in_words,
    shares_of,
    sync_advice,
)
from whyload.checks.statements import line_of, statements_in
from whyload.config import FILE_NAME
from whyload.model import TEXT_KINDS, Basis, Cause, Code, Kind
from whyload.spec.harness import Harness
from whyload.spec.versions import bare_id
from whyload.tree import Link
from whyload.wording import plural, series

_TELLING_CHARACTERS = 16  # fewer may be in two files by chance
_COPY_SHARE = 0.5  # of a file's lines
_REWORDED = 0.5  # of the words of the longer line
_MOST_COMPARED = 200  # lines; a change with more is no rewording

STOPS_LOADING = Rule(
    id="stops-loading",
    severity=Severity.ERROR,
    summary="Under `--base`, an agent stops getting text that another still gets.",
    details="It needs no configuration, and covers each agent in use at the base or now. Lines "
    "are followed through moves, links and imports, and skills by name. A lost server is a "
    "warning. A line is not lost if all agents lose it, if it is reworded, or if it names the "
    f"agent that keeps it. To drop an agent, take it out of `harnesses` in {FILE_NAME}, or delete "
    "its own settings with its other files. The example is against a base with the passing files.",
    failing={"CLAUDE.md": "Run make test.\n", ".codex/config.toml": ""},
    passing={"AGENTS.md": "Run make test.\n", "CLAUDE.md": Link("AGENTS.md")},
    needs_base=True,
)
RULES = (STOPS_LOADING,)


class Before(NamedTuple):
    shares: dict[str, Share]  # of the harnesses in use then or now that are not plainly dropped
    departed: list[Harness]  # those of them of which no sign is left


def before_the_change(base: Audit, audit: Audit) -> Before:
    every = shares_of(base)
    shares = dict(every) if audit.knows_harnesses else {}
    if audit.is_named or audit.workspace.config.harnesses:
        return Before(shares, [])
    departed = [one for one in base.workspace.in_use() if one.id not in shares]
    if unseen := [one for one in departed if one.id not in every]:
        every |= shares_of(Audit(base.workspace, unseen, base.scenario.model))
    departed = [one for one in departed if not _had_own_setup(base, one, every[one.id])]
    return Before(shares | {one.id: every[one.id] for one in departed}, departed)


def _had_own_setup(base: Audit, harness: Harness, share: Share) -> bool:
    """Say whether it had settings of its own, whose removal then drops the harness on purpose.

    A file that only names an instruction file does not count.
    """
    names = {paths.name(path) for path in share.texts}
    own = [
        candidate
        for candidate in base.own_candidates()
        if candidate.owner and harness.claims(paths.relative(candidate.path, candidate.owner))
    ]
    setup = [one.path for one in own if one.kind not in (*TEXT_KINDS, Kind.SKILL, Kind.RESOURCE)]
    is_only_a_pointer = len(own) == 1 and any(name in base.text(own[0].path) for name in names)
    return bool(setup) and not is_only_a_pointer


def with_losses(before: Before, audit: Audit, new: list[Fault]) -> list[Fault]:
    """Add what each harness has lost, joined to the new faults that explain it."""
    change = _Change(before, audit)
    stopped = {one.harness for one in new if one.rule is CANNOT_START}
    losses = {name: list(change.losses(name)) for name in before.shares if name not in stopped}
    losers: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for name, faults in losses.items():
        for fault in faults:
            losers[fault.path][name] = None
    departed = [harness.id for harness in before.departed]
    added = [_advised(audit, f, [*losers[f.path]], departed) for f in chain(*losses.values())]
    return joined(new, [(fault, [cause.path for cause in fault.causes]) for fault in added])


def _advised(audit: Audit, fault: Fault, peers: list[str], departed: list[str]) -> Fault:
    fix = sync_advice(peers)
    if gone := [name for name in peers if name in departed]:
        fix += f", or to drop {series(gone)}, list the others as `harnesses` in {FILE_NAME}"
    is_sure = audit.workspace.harness(fault.harness or "").basis is Basis.OBSERVED
    severity = fault.severity if is_sure else Severity.WARNING
    return replace(fault, fix=fix, severity=severity, edit=(STOPS_LOADING.id, *peers))


class _Change:
    def __init__(self, before: Before, audit: Audit) -> None:
        self._before, self._audit = before.shares, audit
        self._now = shares_of(audit) | self._shares_for(before.departed)

    def _shares_for(self, harnesses: Sequence[Harness]) -> dict[str, Share]:
        audit = self._audit
        if others := [one for one in harnesses if one.id not in audit.harnesses]:
            return shares_of(Audit(audit.workspace, others, audit.scenario.model))
        return {}

    @cached_property
    def _witnesses(self) -> dict[str, Share]:
        """Give what every harness in use gets, even where `--harness` checks only one."""
        audit = self._audit
        others = self._shares_for(audit.workspace.in_use()) if audit.is_named else {}
        return {name: self._now[name] for name in audit.harnesses} | others

    def losses(self, name: str) -> Iterator[Fault]:
        if self._before[name] != self._now[name]:
            yield from self._lost_texts(name)
            yield from self._lost_by_name(name)

    def _lost_texts(self, name: str) -> Iterator[Fault]:
        was, now = self._before[name], self._now[name]
        changed = {path: one for path, one in was.texts.items() if now.texts.get(path) != one}
        if not changed:
            return
        lost = self._lost_statements(name, Share(changed, {}, set()))
        is_bare = bool(lost[When.ALWAYS]) and not now.gets(When.ALWAYS)
        told: set[int] = set()
        for path, (when, keepers) in self._kept_files(name).items() if any(lost.values()) else ():
            says, said = self._audit.statements(path), self._said_before.get(path, frozenset())
            kept = {one for least in lost if when >= least for one in lost[least] & says} - told
            if kept & said and not self._was_source(path, changed):
                kept -= said  # this file has long had the same lines, for a purpose of its own
            if kept:
                told |= kept
                yield from self._lost_lines(name, path, kept, keepers)
            elif is_bare and when is When.ALWAYS and not told and says.isdisjoint(said):
                told |= says  # the text was moved and rewritten at once
                message = f"it no longer gets any instructions, and this file reaches {keepers[0]}"
                yield self._fault(name, Cause(path), message, changed)

    def _lost_statements(self, name: str, changed: Share) -> dict[When, set[int]]:
        """Group the lost statements by how readily another harness must get them to count."""
        audit, now = self._audit, self._now[name]
        cut = {audit.real(d.path) for h, d in audit.decisions() if (h, d.code) == (name, Code.CUT)}
        # A cap that only another launch folder passes has a warning of its own.
        texts = {p: a for p, a in changed.texts.items() if a.when > When.ELSEWHERE or p not in cut}
        if anywhere := changed._replace(texts=texts).said(When.ELSEWHERE) - now.said(
            When.ELSEWHERE
        ):
            in_skills = (path for named, path in now.named.items() if named.kind is Kind.SKILL)
            anywhere.difference_update(*map(audit.hashes, in_skills))
        # What every request had is lost too if it now takes a launch in another folder.
        far = changed.said(When.ALWAYS) - now.said(When.LATER)
        return {When.ELSEWHERE: anywhere, When.ALWAYS: far & (anywhere | now.said(When.ELSEWHERE))}

    @cached_property
    def _said_before(self) -> dict[str, frozenset[int]]:
        texts = [one for share in self._before.values() for one in share.texts.items()]
        texts.sort(key=lambda pair: len(pair[1].statements))  # one harness may get a file cut
        return {path: frozenset(one.statements) for path, one in dict(texts).items()}

    def _was_source(self, path: str, carriers: dict[str, Arrival]) -> bool:
        """Say whether the harness had this file, or a copy of it for the same folder."""
        said, folder = self._said_before[path], self._folder_of(path)
        near = [one for other, one in carriers.items() if self._folder_of(other) == folder]
        shared = said.intersection(chain.from_iterable(one.statements for one in near))
        return path in carriers or len(shared) >= _COPY_SHARE * len(said)

    def _folder_of(self, path: str) -> str:
        candidate = self._audit.workspace.classifier.classify(path, self._audit.env.root)
        return (candidate and candidate.owner) or self._audit.env.root

    def _kept_files(self, name: str) -> dict[str, tuple[When, list[str]]]:
        """List the other harnesses' files, first those that this one had, and then by reach."""
        found: dict[str, tuple[When, list[str]]] = {}
        for other, share in self._witnesses.items():
            for path, arrival in share.texts.items() if other != name else ():
                when, keepers = found.get(path, (When.NEVER, []))
                found[path] = max(when, arrival.when), [*keepers, other]
        had = self._before[name].texts
        return {p: found[p] for p in sorted(found, key=lambda p: (p not in had, -found[p][0], p))}

    def _lost_lines(self, name: str, path: str, kept: set[int], who: list[str]) -> Iterator[Fault]:
        audit = self._audit
        every = dict.fromkeys(statements_in(audit.text(path)))
        lines = [line for line in every if hash(line) in kept]
        theirs = {*map(bare_id, who)} - {bare_id(name)}
        # A line that names the harness which keeps it was only ever meant for that one.
        if not (lines := [line for line in lines if theirs.isdisjoint(_words(line))]):
            return
        if len(kept) < len(every):
            lines = self._not_reworded(name, lines)
            if sum(map(len, lines)) < _TELLING_CHARACTERS:
                return
        is_whole = len(kept) == len(every)
        what = "this text" if is_whole else f"{plural(len(lines), 'line')} of this file"
        verb = "reaches" if is_whole or len(lines) == 1 else "reach"
        message = f"it no longer gets {what}, which still {verb} {series(who)}"
        place = Cause(path, None if is_whole else line_of(audit.text(path), lines[0]))
        texts = self._before[name].texts.items()
        carriers = {p: one for p, one in texts if not kept.isdisjoint(one.statements)}
        yield self._fault(name, place, message, carriers)

    def _not_reworded(self, name: str, lines: list[str]) -> list[str]:
        was, now = self._before[name], self._now[name]
        old = was.said(When.ELSEWHERE)
        files = (path for path, arrival in now.texts.items() if was.texts.get(path) != arrival)
        every = (line for path in files for line in statements_in(self._audit.text(path)))
        fresh = [_words(line) for line in every if hash(line) not in old]
        if min(len(lines), len(fresh)) > _MOST_COMPARED:
            return lines
        return [line for line in lines if not _is_reworded(_words(line), fresh)]

    def _lost_by_name(self, name: str) -> Iterator[Fault]:
        now, harness = self._now[name], self._audit.workspace.harness(name)
        files = {path for named, path in now.named.items() if named.kind is Kind.SKILL}
        # What it still meets is switched off on purpose, or has a finding that says why not.
        gone = [one for one in self._before[name].named if one not in now.met]
        lost: dict[Named, str] = {}
        for named in (one for one in gone if can_take(harness, one.kind)):
            places = (share.named.get(named) for share in self._witnesses.values())
            if (path := next(filter(None, places), None)) and path not in files:
                lost[named] = path
        for named, path in lost.items():
            alike = [one for one in lost if one.kind is named.kind]
            who = [one for one, share in self._witnesses.items() if named in share.named]
            verb = "reaches" if len(alike) == 1 else "reach"
            yield Fault(
                rule=STOPS_LOADING,
                harness=name,
                path=path,
                message=f"it no longer gets {in_words(alike)}, which still {verb} {series(who)}",
                fix="",
                causes=(Cause(path),),
                severity=Severity.WARNING if named.kind is Kind.MCP else None,
                detail=named.name,
            )

    def _fault(self, name: str, place: Cause, message: str, carriers: Iterable[str]) -> Fault:
        if former := [path for path in carriers if path != place.path]:
            message += f" (it came from {series(map(self._audit.show, former), most=2)})"
        return Fault(
            rule=STOPS_LOADING,
            harness=name,
            path=place.path,
            line=place.line,
            message=message,
            fix="",
            causes=(place, *map(Cause, former)),
        )


def _words(line: str) -> set[str]:
    return set(re.findall(r"\w+", line))


def _is_reworded(words: set[str], fresh: list[set[str]]) -> bool:
    return any(len(words & one) >= _REWORDED * max(len(words), len(one), 1) for one in fresh)
