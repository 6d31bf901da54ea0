"""Hold the always-on text that a change adds to the growth allowance."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from whyload.checks import closure
from whyload.checks.acceptance import TRAILER, Acceptance
from whyload.checks.audit import Audit
from whyload.checks.findings import AcceptedGrowth, Fault, Rule, Severity
from whyload.checks.rules import servers
from whyload.formats.tokens import TokenCounter, most_growth
from whyload.model import Cause, Item, Trace
from whyload.wording import series

GROWTH = Rule(
    id="growth",
    severity=Severity.ERROR,
    summary="Under `--base`, a change adds more always-on text than allowed.",
    details="The allowance is 500 tokens for each agent, with imports and required reading, unless "
    "`check.growth-allowance` or `--growth-allowance` sets another. The commit trailer "
    f"`{TRAILER}: TOKENS`, or a label in the Action, accepts one change's growth. The example is "
    "against a base with no context.",
    failing={"AGENTS.md": "Use tabs.\n" * 200},
    passing={"AGENTS.md": "Use tabs.\n"},
    needs_base=True,
)
RULES = (GROWTH,)


class _FirstRequest(NamedTuple):
    texts: closure.Texts
    servers: dict[Item, int]  # their tokens
    unmeasured: set[str]  # the names of the other servers


Standing = dict[str, _FirstRequest]  # by harness


def find_growth(
    base: Standing, audit: Audit, accept: Callable[[], Acceptance]
) -> tuple[list[Fault], AcceptedGrowth | None]:
    faults = list(_newly_unmeasured(base, audit))
    allowance = audit.workspace.config.check.growth_allowance
    now = standing_texts(audit)
    doubtful = {
        name: one for name, one in now.items() if not _surely_fits(base[name], one, allowance)
    }
    growths = _growth_between(base, doubtful, audit.workspace.counter)
    past = {name: n for name, growth in growths.items() if (n := sum(growth.values())) > allowance}
    if not past:
        return faults, None
    acceptance, most = accept(), max(past.values())
    if acceptance.covers(most):
        return faults, AcceptedGrowth(most, acceptance.by)
    refused = (t for t in audit.traces if not acceptance.covers(past.get(t.harness, 0)))
    return faults + [_fault(audit, t, growths[t.harness], acceptance, past) for t in refused], None


def _newly_unmeasured(base: Standing, audit: Audit) -> Iterator[Fault]:
    for trace in audit.traces:
        known = base[trace.harness].unmeasured
        new = (one for one in trace.uncounted if one.server and one.server not in known)
        yield from (servers.fault_for(audit, trace, notice) for notice in new)


def _fault(
    audit: Audit, trace: Trace, growth: dict[str, int], acceptance: Acceptance, past: dict[str, int]
) -> Fault:
    """`past` has each growth that is past the allowance. One trailer accepts them all."""
    grown = sorted((path for path in growth if growth[path] > 0), key=lambda p: -growth[p])
    measured = closure.of_servers(audit, trace)
    sent = {piece.path for load in trace.first_request for piece in load.pieces}
    sent |= {server.path for server in measured}
    labels = (
        f"{audit.show(path)} +{growth[path]:,}"
        + ("" if path in sent else " (which the text tells the model to read)")
        for path in grown
    )
    shares = series(labels, most=3)
    # A settings file may hold instructions as well as servers.
    of_servers = sum(tokens for server, tokens in measured.items() if server.path == grown[0])
    is_server = 2 * of_servers > growth[grown[0]]
    way = "deny the tools that you do not use" if is_server else "scope the new text"
    total = sum(growth.values())
    excess = f"past the allowance of {audit.workspace.config.check.growth_allowance:,}"
    if accepted := acceptance.tokens:
        excess = f"{total - accepted:,} more than the {accepted:,} accepted by {acceptance.by}"
    fastest = max(past, key=past.__getitem__)
    why_more = f", as {fastest} grows by that much" if past[fastest] > total else ""
    return Fault(
        rule=GROWTH,
        harness=trace.harness,
        path=grown[0],
        message=f"every request grows by {total:,} tokens, {excess}: {shares}",
        fix=f"{way}, or {acceptance.way_to_accept(past[fastest])}{why_more}",
        causes=tuple(map(Cause, grown[:5])),
        group=audit.real(grown[0]),
    )


def growth_by_file(base: Audit, audit: Audit) -> dict[str, dict[str, int]]:
    """For each harness, give the tokens that each file adds to every request, or saves."""
    return _growth_between(standing_texts(base), standing_texts(audit), audit.workspace.counter)


def standing_texts(audit: Audit) -> Standing:
    # A checkout may have CRLF where git stores LF, and that is no growth.
    return {
        trace.harness: _FirstRequest(
            {
                path: text.replace("\r\n", "\n")
                for path, text in closure.of_loads(audit, trace.first_request).items()
            },
            closure.of_servers(audit, trace),
            {notice.server for notice in trace.uncounted if notice.server},
        )
        for trace in audit.traces
    }


def _surely_fits(before: _FirstRequest, after: _FirstRequest, allowance: int) -> bool:
    """Most changes are so small that they need no tokenizer, which is slow to load and large."""
    most = sum(most_growth(before.texts.get(path, ""), text) for path, text in after.texts.items())
    return most <= allowance and before.servers == after.servers


def _growth_between(
    base: Standing, now: Standing, counter: TokenCounter
) -> dict[str, dict[str, int]]:
    return {harness: _growth(counter, base[harness], request) for harness, request in now.items()}


def _growth(counter: TokenCounter, before: _FirstRequest, after: _FirstRequest) -> dict[str, int]:
    """A server counts only if its size is known on both sides, or one side does not have it."""
    growth, unknown = (
        _of_texts(counter, before.texts, after.texts),
        before.unmeasured | after.unmeasured,
    )
    for sign, side in ((-1, before), (1, after)):
        for server, tokens in side.servers.items():
            if server.name not in unknown:
                growth[server.path] = growth.get(server.path, 0) + sign * tokens
    return growth


def _of_texts(counter: TokenCounter, before: closure.Texts, after: closure.Texts) -> dict[str, int]:
    changed = [path for path in after | before if before.get(path) != after.get(path)]
    old, new = (counter.count_all(side.get(p, "") for p in changed) for side in (before, after))
    return {path: now - was for path, was, now in zip(changed, old, new, strict=True)}
