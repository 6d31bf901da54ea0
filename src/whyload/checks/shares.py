"""Work out what each harness gets of the project's instructions, skills and servers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.statements import statements_in
from whyload.formats.settings import SETTINGS_SUFFIXES
from whyload.model import TEXT_KINDS, Code, Decision, Kind, Status, Tier, Trace
from whyload.runs.naming import is_skill_file, name_in
from whyload.spec.harness import Harness, is_private_name
from whyload.spec.versions import bare_id
from whyload.wording import plural, series

_NOT_FOUND = (Code.NOT_READ, Code.UNEXPLAINED, Code.LINK_ONLY)


class When(IntEnum):
    """This ranks how readily a text loads, from the least to the most."""

    NEVER = 0
    ELSEWHERE = 1  # after a launch in another folder
    LATER = 2  # with some work, or when the model asks
    ALWAYS = 3


class Arrival(NamedTuple):
    when: When
    statements: Sequence[int]


class Named(NamedTuple):
    """This names a skill or a server, and so its copies for other harnesses too."""

    kind: Kind
    name: str


class Share(NamedTuple):
    """A share is what one harness gets. It holds no trace, so it can outlast its audit."""

    texts: dict[str, Arrival]  # the instructions and rules that say something
    named: dict[Named, str]  # the file of each that a launch here offers
    met: set[Named]  # those too, and the ones that it finds and does not offer

    def gets(self, least: When) -> bool:
        return any(arrival.when >= least for arrival in self.texts.values())

    def said(self, least: When) -> set[int]:
        arrivals = (one for one in self.texts.values() if one.when >= least)
        return {statement for arrival in arrivals for statement in arrival.statements}


def shares_of(audit: Audit) -> dict[str, Share]:
    return {trace.harness: _share(audit, trace) for trace in audit.traces}


def is_shared(audit: Audit, path: str) -> bool:
    """Say whether a file is the team's, as far as its path tells."""
    is_ours = audit.is_in_project(path) and audit.is_own(path)
    return is_ours and not is_private_name(paths.name(path))


def lacked(share: Share, others: Mapping[str, Share]) -> Iterator[tuple[Named, str]]:
    """Yield what the others get and `share` never meets, with its file."""
    files = set(share.named.values())
    for named, path in {n: p for one in others.values() for n, p in one.named.items()}.items():
        # Harnesses differ on a skill's name, and one file holds many servers.
        if named not in share.met and not (named.kind is Kind.SKILL and path in files):
            yield named, path


def can_take(harness: Harness, kind: Kind) -> bool:
    """Say whether a project can give it skills, or servers, as far as whyload models it."""
    is_modelled = harness.servers if kind is Kind.MCP else harness.skills
    return bool(is_modelled) and any(place.kind is kind for place in harness.places)


def in_words(things: Collection[Named]) -> str:
    """Give, for example, `2 skills (a and b) and the server c`."""
    names: defaultdict[str, list[str]] = defaultdict(list)
    for kind, name in sorted(things, key=lambda one: (one.kind is Kind.MCP, one.name)):
        names[kind.noun].append(name)
    return series(
        f"{plural(len(some), noun)} ({series(some, most=3)})"
        if some[1:]
        else f"the {noun} {some[0]}"
        for noun, some in names.items()
    )


def sync_advice(harnesses: Collection[str]) -> str:
    return f"run `whyload sync --harness {','.join(dict.fromkeys(map(bare_id, harnesses)))}`"


def _share(audit: Audit, trace: Trace) -> Share:
    share = Share({}, {}, set())
    for here in trace.decisions:
        decision = here.if_launched or here
        if decision.code in _NOT_FOUND or not is_shared(audit, here.path):
            continue
        if here.kind in TEXT_KINDS:
            _add_text(audit, share, decision, _when(here))
        elif here.kind is Kind.PROMPT and here.tier and here.name:
            share.met.add(Named(Kind.SKILL, here.name))  # the user calls either in the same way
        elif named := _named(decision):
            share.met.update(_aliases(named, decision))
            if here.tier and not _is_in_plugin(trace, here.path):
                share.named.setdefault(named, audit.real(here.path))
    return share


def _when(here: Decision) -> When:
    if here.if_launched:
        return min(_when(here.if_launched), When.ELSEWHERE)
    if here.tier in (None, Tier.INVOKED):
        return When.NEVER
    return When.ALWAYS if here.tier is Tier.ALWAYS else When.LATER


def _add_text(audit: Audit, share: Share, decision: Decision, when: When) -> None:
    path = audit.real(decision.path)
    if when <= share.texts.get(path, Arrival(When.NEVER, ())).when:
        return
    is_part = decision.status is Status.PARTIAL or path.endswith(SETTINGS_SUFFIXES)
    statements = [*map(hash, statements_in(decision.text))] if is_part else audit.hashes(path)
    if statements:
        share.texts[path] = Arrival(when, statements)


def _named(decision: Decision) -> Named | None:
    if decision.kind is Kind.MCP and decision.name:
        return Named(Kind.MCP, decision.name)
    is_skill = decision.kind is Kind.SKILL and is_skill_file(decision.path)
    return Named(Kind.SKILL, name_in(decision.path)) if is_skill else None


def _aliases(named: Named, decision: Decision) -> Iterable[Named]:
    """A plugin's name may stand before that of its skill or server."""
    return named, Named(named.kind, (decision.name or named.name).rpartition(":")[2])


def _is_in_plugin(trace: Trace, path: str) -> bool:
    return any(paths.is_within(path, top) for plugin in trace.plugins for top in plugin.files)
