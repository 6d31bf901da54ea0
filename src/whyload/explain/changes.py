"""What a change to the files does to each harness's context: the data behind `diff`."""

import gc
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from enum import StrEnum
from sys import intern
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from whyload.engine.workspace import Workspace
from whyload.explain.plugin_costs import Owners, PluginCost, Share, summed
from whyload.explain.sentences import with_single_spaces
from whyload.formats import frontmatter
from whyload.model import Basis, Code, Decision, Kind, Notice, Status, Tier, Trace
from whyload.runs.ledger import progress
from whyload.runs.pieces import text_by_file
from whyload.spec.harness import Harness


class State(Struct, frozen=True, kw_only=True):
    """How one primitive reaches one harness. With no tier it does not, and `reason` says why."""

    tier: Tier | None
    when: str  # its patterns, or the folder that brings it
    is_cut: bool
    tokens: int
    always: int  # in every request: its text, or its listing entry
    reason: str
    digest: int = 0  # of its words, and those of its listing entry
    is_unmeasured: bool = False  # of a server, whose figures are then 0


class Verb(StrEnum):
    STOPS = "stops"
    STARTS = "starts"
    TIER = "tier"
    SCOPE = "scope"
    CUT = "cut"
    UNCUT = "uncut"
    MEASURED = "measured"
    UNMEASURED = "unmeasured"
    SIZE = "size"
    TEXT = "text"


class Change(Struct, frozen=True, kw_only=True):
    path: str
    kind: Kind
    name: str | None  # of a hook or server, since one file holds many
    verb: Verb
    before: State | None  # None where there is no such file
    after: State | None
    plugin: str | None = None  # of which it is a part


class PluginChange(Struct, frozen=True):
    plugin: str
    before: PluginCost | None  # None where it is not active
    after: PluginCost | None


class HarnessDiff(Struct, frozen=True, kw_only=True):
    harness: str
    basis: Basis
    before: dict[Tier, int]  # tokens: of every request, and of each other tier if all of it loads
    after: dict[Tier, int]
    changes: tuple[Change, ...]
    plugins: tuple[PluginChange, ...] = ()  # those whose cost changes
    uncounted: tuple[Notice, ...] = ()  # what the totals leave out, before or after
    uncounted_differs: bool = False

    def growth(self, tier: Tier = Tier.ALWAYS) -> int:
        return self.after[tier] - self.before[tier]


_MANY_FILES = 1_000  # with fewer, freeing memory costs more than it is worth
_Key = tuple[str, str | None]
_States = dict[_Key, tuple[Kind, State]]
_ABSENT = State(tier=None, when="", is_cut=False, tokens=0, always=0, reason="")


class _Side(NamedTuple):
    """All that is kept of one trace."""

    states: _States
    owners: Owners
    plugins: dict[str, PluginCost]
    uncounted: dict[str, Notice]  # by reason, since a line may move
    targets: dict[str, str]  # the real path of each path that leads through a link


def in_use_in_either(old: Workspace, new: Workspace, named: Sequence[str]) -> list[Harness]:
    return new.in_order([*old.in_use(named), *new.in_use(named)]) or new.assumed


def compare(
    old: Workspace, new: Workspace, harnesses: Sequence[Harness], model: str | None = None
) -> list[HarnessDiff]:
    for workspace in (old, new):
        _ = workspace.survey
        workspace.tree.forget()  # the survey lists every folder, and a trace needs few of them
    before = deque(_sides(old, harnesses, model))
    after = zip(_sides(new, harnesses, model), harnesses, strict=True)
    return [_diff(harness.id, harness.basis, before.popleft(), side) for side, harness in after]


def _sides(
    workspace: Workspace, harnesses: Sequence[Harness], model: str | None
) -> Iterator[_Side]:
    """Keep one trace at a time, and nothing of the tree afterwards: a monorepo's are large."""
    for harness in harnesses:
        yield _side(workspace, workspace.trace_candidates(harness, model))
        if len(workspace.survey.candidates) > _MANY_FILES:
            workspace.tree.forget_work()  # each harness parses the files in its own way
            frontmatter.shared_body.cache_clear()
            gc.collect()
    workspace.tree.forget()


def compare_traces(old: Workspace, new: Workspace, earlier: Trace, later: Trace) -> HarnessDiff:
    return _diff(later.harness, later.basis, _side(old, earlier), _side(new, later))


def _diff(harness: str, basis: Basis, old: _Side, new: _Side) -> HarnessDiff:
    before, after, changes = old.states, _under_old_paths(old, new), []
    for (path, name), (kind, _) in (before | after).items():
        was, now = (
            side[path, name][1] if (path, name) in side else None for side in (before, after)
        )
        if verb := _verb(was or _ABSENT, now or _ABSENT):
            plugin = new.owners.of(path) or old.owners.of(path)
            changes.append(
                Change(
                    path=path, kind=kind, name=name, verb=verb, before=was, after=now, plugin=plugin
                )
            )
    verbs = list(Verb)
    changes.sort(key=lambda change: (verbs.index(change.verb), change.path))
    # A server that is measured or gone by now has a change that says so.
    earlier = {reason: notice for reason, notice in old.uncounted.items() if not notice.server}
    return HarnessDiff(
        harness=harness,
        basis=basis,
        before=_totals(before),
        after=_totals(after),
        changes=tuple(changes),
        plugins=tuple(
            PluginChange(key, old.plugins.get(key), new.plugins.get(key))
            for key in new.plugins | old.plugins
            if old.plugins.get(key) != new.plugins.get(key)
        ),
        uncounted=tuple((earlier | new.uncounted).values()),
        uncounted_differs=old.uncounted.keys() != new.uncounted.keys(),
    )


def _under_old_paths(old: _Side, new: _Side) -> _States:
    """Give a file that now arrives by another of its paths, through a link, its earlier path."""

    def only_in(side: _Side, other: _Side) -> dict[_Key, _Key]:
        loading = (key for key, (_, state) in side.states.items() if state.tier)
        own = (key for key in loading if key not in other.states or not other.states[key][1].tier)
        return {(side.targets.get(path, path), name): (path, name) for path, name in own}

    left, came, states = only_in(old, new), only_in(new, old), dict(new.states)
    for file in left.keys() & came.keys():
        states[left[file]] = states.pop(came[file])
    return states


def _verb(was: State, now: State) -> Verb | None:
    if was.tier and now.tier and was.is_unmeasured != now.is_unmeasured:
        return Verb.UNMEASURED if now.is_unmeasured else Verb.MEASURED
    if was.tier is not now.tier:
        return Verb.STARTS if not was.tier else Verb.STOPS if not now.tier else Verb.TIER
    if not now.tier:
        return None
    if was.when != now.when:
        return Verb.SCOPE
    if was.is_cut != now.is_cut:
        return Verb.CUT if now.is_cut else Verb.UNCUT
    if (was.tokens, was.always) != (now.tokens, now.always):
        return Verb.SIZE
    return Verb.TEXT if was.digest != now.digest else None


def _side(workspace: Workspace, trace: Trace) -> _Side:
    states = _states(workspace, trace, owners := Owners(trace))
    shares = (
        Share(path, kind, state.tier, state.always, state.tokens)
        for (path, _), (kind, state) in states.items()
    )
    costs = {cost.plugin: cost for cost in summed(trace, shares)}
    uncounted = {one.problem.reason: one for one in trace.uncounted}
    real = ((path, workspace.tree.resolve(path) or path) for path, _ in states)
    return _Side(states, owners, costs, uncounted, {a: b for a, b in real if a != b})


def _states(workspace: Workspace, trace: Trace, owners: Owners) -> _States:
    aside = {
        one.path for one in workspace.survey.candidates if one.aside and not owners.of(one.path)
    }
    chosen: dict[_Key, Decision] = {}
    for decision in sorted(trace.decisions, key=progress):
        is_passive = decision.via or decision.kind in (Kind.SETTINGS, Kind.RESOURCE)
        if not is_passive and (decision.path not in aside or decision.tier is Tier.ALWAYS):
            name = decision.name if decision.kind in (Kind.HOOK, Kind.MCP) else None
            chosen[decision.path, name] = decision
    quoted = (load for load in trace.first_request if load.kind is not Kind.MCP)
    standing = text_by_file(piece for load in quoted for piece in load.pieces)
    sizes = _count(workspace, [(d.if_launched or d).text for d in chosen.values()])
    listed = ["" if name else standing.get(path, "") for path, name in chosen]
    rows = zip(chosen.items(), sizes, _count(workspace, listed), listed, strict=True)
    states = {
        key: (decision.kind, _state(trace, decision, size, paid, entry))
        for (key, decision), size, paid, entry in rows
    }
    for key in (key for key, decision in chosen.items() if decision.kind is Kind.MCP):
        states[key] = Kind.MCP, _of_server(workspace, trace, chosen[key], states[key][1])
    return states


def _of_server(workspace: Workspace, trace: Trace, server: Decision, state: State) -> State:
    loads = [load for load in trace.first_request if load.kind is Kind.MCP]
    own = [load for load in loads if (load.path, load.name) == (server.path, server.name)]
    always = sum(workspace.counter.count(load.text) + load.unquoted_tokens for load in own)
    later = (server.if_launched or server).unquoted_tokens
    return replace(
        state,
        tokens=always if state.tier is Tier.ALWAYS else later,
        always=always,
        is_unmeasured=server.name in {notice.server for notice in trace.uncounted if notice.server},
    )


def _count(workspace: Workspace, texts: list[str]) -> list[int]:
    # A checkout may have CRLF where git stores LF, and that is no change.
    return workspace.counter.count_all(text.replace("\r\n", "\n") for text in texts)


def _state(trace: Trace, here: Decision, tokens: int, always: int, entry: str) -> State:
    decision, show = here.if_launched or here, trace.environment.display
    tier, when = decision.tier, ""
    if here.if_launched and here.folder:
        tier, when = (
            Tier.SCOPED if tier is Tier.ALWAYS else tier,
            f"a launch in {show(here.folder)}/",
        )
    elif decision.scope:
        when = ", ".join(decision.scope.patterns)
    elif decision.folder and tier:
        when = f"{show(decision.folder)}/"
    return State(
        tier=tier,
        when=intern(when),  # thousands of states repeat these two
        is_cut=decision.status is Status.PARTIAL or decision.code is Code.CUT,
        tokens=tokens if tier else 0,
        always=always,
        reason=intern(decision.reason),
        digest=_digest_of_words(f"{decision.text} {entry}"),
    )


def _digest_of_words(text: str) -> int:
    return zlib.crc32(with_single_spaces(text).encode(errors="replace"))


def _totals(states: _States) -> dict[Tier, int]:
    totals = dict.fromkeys(Tier, 0)
    for _, state in states.values():
        totals[Tier.ALWAYS] += state.always
        if state.tier and state.tier is not Tier.ALWAYS:
            totals[state.tier] += state.tokens
    return totals
