"""Agents that the team has chosen, and that do without what it has written for its agents."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial

from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.rules.examples import skill
from whyload.checks.rules.pointers import LINK_AS_TEXT, LINK_NOT_IMPORT
from whyload.checks.rules.rejected import BAD_SETTINGS, CANNOT_START
from whyload.checks.rules.synced import Synced
from whyload.checks.rules.unread import NEVER_READ
from whyload.checks.shares import (
    Named,
    Share,
    When,
    can_take,
    in_words,
    is_shared,
    lacked,
    shares_of,
)
from whyload.checks.statements import statements_in
from whyload.config import FILE_NAME
from whyload.formats import generated
from whyload.formats.settings import SETTINGS_SUFFIXES
from whyload.model import Cause, Code, Kind
from whyload.runs.naming import is_skill_file
from whyload.tree import Link
from whyload.wording import series

# The skills and servers with their files, grouped by why sync left them out, if it did.
_Lacks = dict[str | None, dict[Named, str]]
_DECLARING = {FILE_NAME: 'harnesses = ["claude", "codex"]\n'}
_WITHHOLDING = (
    *(Code.NOT_READ, Code.UNEXPLAINED, Code.MISPLACED, Code.SHADOWED, Code.BROKEN_IMPORT, Code.CUT),
    *(Code.UNREADABLE, Code.LINK_REFUSED, Code.FRONTMATTER, Code.DISABLED, Code.UNTRUSTED),
)

NO_INSTRUCTIONS = Rule(
    id="no-instructions",
    severity=Severity.ERROR,
    summary="A declared agent gets none of the project's instructions.",
    details=f"An error for one in `harnesses` in {FILE_NAME}, and a warning for one that only "
    "`--harness` names. A root file of its own is enough, whatever the other root files say.",
    failing={**_DECLARING, "CLAUDE.md": "Run make test.\n"},
    passing={"AGENTS.md": Link("CLAUDE.md")},
)
PARITY = Rule(
    id="parity",
    severity=Severity.WARNING,
    summary="A declared agent lacks skills or servers that another gets.",
    details=f"For those in `harnesses` in {FILE_NAME} or after `--harness`. Skills and servers are "
    "matched by name. Left out are plugins, installed packages, what a setting switches off, and "
    "a kind that the agent cannot take from a project.",
    failing={**_DECLARING, ".claude/skills/tidy/SKILL.md": skill()},
    passing={".agents/skills": Link("../.claude/skills")},
)
RULES = (NO_INSTRUCTIONS, PARITY)


def with_parity(audit: Audit, faults: list[Fault]) -> list[Fault]:
    """Add what each declared harness lacks, joined to the faults that explain it."""
    declared = audit.workspace.ids_meant_by(audit.workspace.config.harnesses or ())
    if not (declared or audit.is_named):
        return faults
    shares = shares_of(audit)
    # Nothing loads for such a harness, and its finding says why.
    stopped = {one.harness for one in faults if one.rule is CANNOT_START}
    shares = {name: one for name, one in shares.items() if one.texts or name not in stopped}
    bare = {name: files for name in shares if (files := _missed_instructions(audit, name, shares))}
    synced = Synced(audit)
    advise = partial(synced.advice, has_flat_links=any(one.rule is LINK_AS_TEXT for one in faults))
    new: list[tuple[Fault, Collection[str]]] = []
    for name, files in bare.items():
        peers = [one for one in bare if (one in declared) == (name in declared)]
        fault = _without_instructions(audit, name, files, shares, peers, advise(peers))
        severity = None if name in declared else Severity.WARNING
        new.append((replace(fault, severity=severity), [*files, *_own_roots(audit, name)]))
    invalid = {one.path for one in faults if one.rule is BAD_SETTINGS}
    lacks = {
        name: _by_obstacle(synced, name, found, invalid)
        for name, found in _shared_lacks(audit, shares).items()
    }
    new += [
        (fault, [fault.path])
        for name in lacks
        for fault in _faults_for(name, lacks, shares, advise)
    ]
    return joined(faults, new) if new else faults


def _own_roots(audit: Audit, name: str) -> Iterator[str]:
    """List its own root files, one of which may be why it gets nothing, as a dangling link is."""
    places = (one for one in audit.harnesses[name].places if one.kind is Kind.INSTRUCTION)
    return (paths.child(audit.env.root, place.pattern) for place in places)


def joined(faults: list[Fault], new: list[tuple[Fault, Collection[str]]]) -> list[Fault]:
    """Add each new fault, as one finding with those that say why its harness misses the files."""
    faults, places = list(faults), defaultdict[tuple[str | None, str], list[int]](list)
    for place, fault in enumerate(faults):
        if fault.rule in RULES or (fault.problem and fault.problem.code in _WITHHOLDING):
            places[fault.harness, fault.path].append(place)
        elif fault.rule is LINK_NOT_IMPORT and fault.level is not Severity.NOTE:
            places[fault.harness, fault.causes[-1].path].append(place)
    added = []
    for fault, files in new:
        found = [place for path in files for place in places[fault.harness, path]]
        causes = [faults[place] for place in found]
        is_undeclared = fault.rule is NO_INSTRUCTIONS and fault.level is Severity.WARNING
        if is_undeclared and any(one.level is not Severity.NOTE for one in causes):
            continue  # it would add nothing to that finding
        # A sync does not mend a file that the harness finds and refuses.
        if sharper := next((one for one in causes if one.rule not in (NEVER_READ, *RULES)), None):
            edit = sharper.edit or sharper.identity
            fault = replace(fault, path=sharper.path, line=sharper.line, problem=sharper.problem)
            fault = replace(fault, fix=sharper.fix, edit=edit)
        for place in found:
            faults[place] = replace(faults[place], edit=fault.edit)
        added.append(fault)
    return [*added, *faults]


def _missed_instructions(audit: Audit, name: str, shares: dict[str, Share]) -> list[str]:
    """List the files that the harness should get, if it gets no such file at all."""
    if shares[name].gets(When.ALWAYS):
        return []
    texts = [one for share in shares.values() for one in share.texts.items()]
    files = [path for path, arrival in texts if arrival.when is When.ALWAYS]
    written = [
        candidate
        for candidate in audit.own_candidates()
        if candidate.kind is Kind.INSTRUCTION and candidate.owner
        if is_shared(audit, candidate.path) and audit.hashes(candidate.path)
    ]
    # Such a file may reach no harness that is checked, as with one harness in each job of CI.
    files += [one.path for one in written if paths.is_within(audit.env.cwd, one.owner or "")]
    files = [path for path in files if not _is_stand_in(audit, path, name)]
    harness = audit.harnesses[name]
    takes_nested = harness.instructions.nested or harness.is_launched_in_folder
    if not files and takes_nested and not shares[name].gets(When.ELSEWHERE):
        files = [one.path for one in written if audit.readers(one.path)]
        files = [path for path in files if not _is_stand_in(audit, path, name)]
    personal = audit.workspace.unshared(files) if files else set()
    return [path for path in dict.fromkeys(files) if path not in personal]


def _is_stand_in(audit: Audit, path: str, name: str) -> bool:
    """Some harnesses get a scoped text in every request, which does not make it a root file."""
    candidate, text = audit.candidates.get(path), audit.text(path)
    is_scoped = candidate and (candidate.kind is Kind.RULE or candidate.owner != audit.env.root)
    if is_scoped and audit.text_arrives_anyway(path, name):
        return True
    if generated.MARK not in text:
        return False
    return path.endswith(SETTINGS_SUFFIXES) or not any(statements_in(generated.hand_written(text)))


def _is_made_from_no_skill(audit: Audit, path: str) -> bool:
    """A sync gives a command as a skill to the harnesses that have no commands."""
    return any(not is_skill_file(one.source) for one in audit.markers(path))


def _without_instructions(
    audit: Audit, name: str, files: list[str], shares: dict[str, Share], peers: list[str], fix: str
) -> Fault:
    getting = [one for one in shares if audit.real(files[0]) in shares[one].texts]
    message = "it gets none of the project's instructions"
    if getting:
        message += f", which reach {series(getting)}"
    return Fault(
        rule=NO_INSTRUCTIONS,
        harness=name,
        path=files[0],
        message=message,
        fix=fix,
        causes=tuple(map(Cause, files[:5])),
        edit=(NO_INSTRUCTIONS.id, *peers),
    )


def _shared_lacks(audit: Audit, shares: dict[str, Share]) -> dict[str, dict[Named, str]]:
    """Say what each harness lacks, without the files that a colleague's clone would not have."""
    lacks = {name: _lacks(audit, name, shares) for name in shares}
    files = {path for found in lacks.values() for path in found.values()}
    personal = audit.workspace.unshared(files) if files else ()
    return {
        name: {named: path for named, path in found.items() if path not in personal}
        for name, found in lacks.items()
    }


def _lacks(audit: Audit, name: str, shares: dict[str, Share]) -> dict[Named, str]:
    harness = audit.harnesses[name]
    found = {
        named: path
        for named, path in lacked(shares[name], shares)
        if can_take(harness, named.kind)
        if named.kind is Kind.MCP or path not in audit.owners
        if named.kind is Kind.MCP or not _is_made_from_no_skill(audit, path)
    }
    if found and _refuses_settings(audit, name):
        return {named: path for named, path in found.items() if named.kind is not Kind.MCP}
    return found


def _refuses_settings(audit: Audit, name: str) -> bool:
    """A file that it cannot read may hold the servers, and has its own finding."""
    codes = (Code.BAD_CONFIG, Code.UNTRUSTED, Code.UNREADABLE)
    files = tuple(f"/{p.pattern}" for p in audit.harnesses[name].places if p.kind is Kind.MCP)
    refused = (one for harness, one in audit.decisions() if harness == name and one.code in codes)
    return any(not one.name and one.path.endswith(files) for one in refused)


def _by_obstacle(
    synced: Synced, name: str, lacks: dict[Named, str], invalid: Collection[str]
) -> _Lacks:
    """Group them by why sync left them out. A server from an invalid file waits for its repair."""
    found: _Lacks = {}
    for named, path in lacks.items():
        is_server = named.kind is Kind.MCP
        source, key = synced.origin_of_server(path, named.name) if is_server else (path, None)
        if source not in invalid:
            found.setdefault(synced.why_left_out(name, source, key), {})[named] = path
    return found


def _faults_for(
    name: str,
    lacks: dict[str, _Lacks],
    shares: dict[str, Share],
    advise: Callable[[list[str]], str],
) -> Iterator[Fault]:
    for obstacle, own in lacks[name].items():
        getting = [one for one, share in shares.items() if not share.named.keys().isdisjoint(own)]
        peers = [one for one in lacks if lacks[one].get(obstacle, {}).keys() == own.keys()]
        message = f"it lacks {in_words(own)}, which {_reach(own)} {series(getting, 'or')}"
        fix = f"sync left that out, since {obstacle}" if obstacle else advise(peers)
        edit = PARITY.id, obstacle, *peers  # those that lack the same share one finding
        for named, path in own.items():
            yield Fault(
                rule=PARITY,
                harness=name,
                path=path,
                message=message,
                fix=fix,
                edit=edit,
                detail=named.name,
            )


def _reach(things: Collection[Named]) -> str:
    return "reaches" if len(things) == 1 else "reach"
