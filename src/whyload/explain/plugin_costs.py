"""What each plugin adds to a harness's requests, summed over its parts."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.model import Kind, Tier, Trace
from whyload.wording import plural, series

_PARTS = (Kind.INSTRUCTION, Kind.SKILL, Kind.AGENT, Kind.PROMPT, Kind.HOOK, Kind.MCP)


class PluginCost(Struct, frozen=True, kw_only=True):
    """Tokens: of every request, and of the other tiers if all loads."""

    plugin: str
    always: int
    on_demand: int
    invoked: int
    parts: dict[Kind, int]  # how many of each kind can arrive

    @property
    def triggered(self) -> int:
        return self.on_demand + self.invoked

    @property
    def parts_in_words(self) -> str:
        counts = (plural(self.parts[kind], kind.noun) for kind in _PARTS if kind in self.parts)
        return series(counts) or "no part that loads"


class Share(NamedTuple):
    """What one primitive costs."""

    path: str
    kind: Kind
    tier: Tier | None
    always: int
    tokens: int


class Owners:
    """Tells which active plugin a file is a part of. One that several share is the first's."""

    def __init__(self, trace: Trace) -> None:
        self._keys = {path: one.key for one in reversed(trace.plugins) for path in one.files}

    def of(self, path: str) -> str | None:
        folders = paths.upward(path) if self._keys else ()
        return next(filter(None, map(self._keys.get, folders)), None)


def summed(trace: Trace, shares: Iterable[Share]) -> tuple[PluginCost, ...]:
    """Give each active plugin its cost, the dearest first."""
    owners, grouped = Owners(trace), {one.key: list[Share]() for one in trace.plugins}
    for share in shares if grouped else ():
        if key := owners.of(share.path):
            grouped[key].append(share)
    costs = (
        PluginCost(
            plugin=key,
            always=sum(share.always for share in own),
            on_demand=sum(share.tokens for share in own if share.tier is Tier.ON_DEMAND),
            invoked=sum(share.tokens for share in own if share.tier is Tier.INVOKED),
            parts=dict(Counter(one.kind for one in own if one.tier and one.kind in _PARTS)),
        )
        for key, own in grouped.items()
    )
    return tuple(sorted(costs, key=lambda cost: -cost.always))


def plugin_costs(workspace: Workspace, trace: Trace) -> tuple[PluginCost, ...]:
    """The trace has to be a counted one."""
    owners = Owners(trace)
    own = [one for one in trace.decisions if not one.via and owners.of(one.path)]
    own = [one for one in own if one.kind is not Kind.RESOURCE]
    sizes = workspace.counter.count_all(one.text for one in own)
    standing = (Share(one.path, one.kind, None, one.tokens, 0) for one in trace.first_request)
    later = (
        Share(one.path, one.kind, one.tier, 0, size + one.unquoted_tokens)
        for one, size in zip(own, sizes, strict=True)
    )
    return summed(trace, [*standing, *later])
