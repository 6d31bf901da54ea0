"""What each harness pays for, and what it never sees: the data behind `show`."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from whyload.engine.limits import limits_passed
from whyload.engine.unmodelled import Unmodelled, unmodelled_in
from whyload.engine.workspace import Workspace
from whyload.explain.plugin_costs import Owners, PluginCost, plugin_costs
from whyload.explain.sources import Share, Source, largest_share, tokens_by_source
from whyload.explain.stand_ins import OF_UNREAD_FILES, StandIns
from whyload.explain.versions import answered_for
from whyload.model import (
    Aside,
    Basis,
    Cap,
    Cause,
    Code,
    Decision,
    Kind,
    Load,
    Notice,
    Part,
    Scenario,
    Status,
    Tier,
    Trace,
)
from whyload.runs.ledger import progress
from whyload.spec.versions import Answered

# Anthropic's five-minute cache, relative to the plain input price. Other vendors are close.
CACHE_WRITE_FACTOR = 1.25
CACHE_READ_FACTOR = 0.1


class Money(Struct, frozen=True):
    uncached: float
    cached: float


class HarnessCost(Struct, frozen=True, kw_only=True):
    """Tokens. `always` is the user's text in every request; other tiers are if all loads."""

    harness: str
    basis: Basis
    version: str | None
    in_use: bool
    always: int
    personal: int  # the part of `always` that a colleague lacks
    sources: dict[Source, int] = {}  # the parts of `always`
    largest: Share | None = None  # the largest single thing in it
    own: int | None
    model: str | None
    scoped: int
    on_demand: int
    invoked: int
    mcp_servers: tuple[str, ...]
    server_tokens: dict[str, int] = {}  # each measured server's part of `always`
    hooks: int
    caps: tuple[Cap, ...]  # each at the launch folder, and where another folder asks for more
    start_failure: str | None
    uncounted: tuple[Notice, ...] = ()  # what these figures leave out
    plugins: tuple[PluginCost, ...] = ()  # which these figures include

    def money(self, price: float, turns: int, *, with_own: bool = True) -> Money:
        """Price the standing text of `turns` requests, at `price` per million tokens."""
        once = (self.always + ((self.own or 0) if with_own else 0)) * price / 1_000_000
        return Money(once * turns, once * (CACHE_WRITE_FACTOR + CACHE_READ_FACTOR * (turns - 1)))


class Cell(Struct, frozen=True, kw_only=True):
    """One file under one harness."""

    status: Status
    tier: Tier | None
    code: Code | None
    reason: str
    causes: tuple[Cause, ...]
    fix: str | None
    always: int  # tokens in every request: its text, or its listing entry
    stand_in: Literal["copy", "pointer"] | None = None  # what sync gives the harness instead


class FileRow(Struct, frozen=True, kw_only=True):
    path: str
    kind: Kind
    tokens: int
    personal: bool
    aside: Aside | None
    links: tuple[str, ...]  # other paths of the same file
    is_generated: bool = False  # all its text is copied from other files
    cells: dict[str, Cell]


class Overview(Struct, frozen=True, kw_only=True):
    harnesses: tuple[HarnessCost, ...]
    files: tuple[FileRow, ...]
    is_complete: bool  # False if one of the survey's limits left files out
    limits: tuple[Notice, ...]
    versions: tuple[Answered, ...] = ()
    unmodelled: tuple[Unmodelled, ...] = ()


def overview(workspace: Workspace, named: Sequence[str] = (), model: str | None = None) -> Overview:
    in_use = {harness.id for harness in workspace.in_use(named)}
    return overview_of(workspace, traces_to_show(workspace, named, model), in_use)


def traces_to_show(workspace: Workspace, named: Sequence[str], model: str | None) -> list[Trace]:
    """Trace the harnesses named, or else those in use and the common ones."""
    chosen = workspace.in_use(named)
    harnesses = chosen if named else workspace.in_order([*chosen, *workspace.assumed])
    candidates = workspace.survey.candidates
    return [workspace.trace(h, Scenario(model=model), candidates) for h in harnesses]


def overview_of(workspace: Workspace, traces: list[Trace], in_use: Collection[str]) -> Overview:
    rows = _rows(workspace, traces)
    costs = [_cost(workspace, trace, trace.harness in in_use, rows) for trace in traces]
    return Overview(
        harnesses=tuple(costs),
        files=tuple(rows),
        is_complete=workspace.survey.is_complete,
        limits=limits_passed(traces, workspace.survey),
        unmodelled=unmodelled_in(workspace.tree, workspace.env),
        versions=answered_for(workspace.harness(cost.harness) for cost in costs),
    )


def tokens_by_file(workspace: Workspace, loads: Sequence[Load]) -> dict[str, int]:
    """Sum the tokens of `loads` by file. An inlined import counts for its own file."""
    workspace.counter.count_all(
        p.text for load in loads for p in load.pieces if p.path != load.path
    )
    totals: defaultdict[str, int] = defaultdict(int)
    for load in loads:
        left = load.tokens
        for piece in load.pieces:
            if piece.path != load.path:
                share = min(left, workspace.counter.count(piece.text))
                totals[piece.path] += share
                left -= share
        totals[load.path] += left
    return dict(totals)


def _rows(workspace: Workspace, traces: list[Trace]) -> list[FileRow]:
    tree = workspace.tree
    surveyed = {candidate.path: candidate for candidate in workspace.survey.candidates}
    by_file: defaultdict[str, defaultdict[str, list[Decision]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for trace in traces:
        for decision in trace.decisions:
            by_file[tree.resolve(decision.path) or decision.path][trace.harness].append(decision)
    standing = {trace.harness: tokens_by_file(workspace, trace.first_request) for trace in traces}
    personal = workspace.unshared(by_file.keys())
    sizes = workspace.counter.count_all(tree.text(file) or "" for file in by_file)
    owners, stand_ins = [Owners(trace) for trace in traces], StandIns(workspace, traces)
    rows = []
    for (file, decisions), size in zip(by_file.items(), sizes, strict=True):
        every = [decision for group in decisions.values() for decision in group]
        names = dict.fromkeys(decision.path for decision in every)
        # What looks like a catalogue is context once a plugin that holds it is active.
        is_in_plugin = any(one.of(name) for one in owners for name in names)
        known = [surveyed[name] for name in names if name in surveyed and not is_in_plugin]
        cells = {
            trace.harness: _cell(decisions[trace.harness], standing[trace.harness])
            for trace in traces
            if decisions[trace.harness]
        }
        rows.append(
            FileRow(
                path=file,
                kind=max(every, key=lambda d: (bool(d.tier), d.kind is not Kind.SETTINGS)).kind,
                tokens=size,
                personal=file in personal,
                aside=known[0].aside if known and all(c.aside for c in known) else None,
                links=tuple(name for name in names if name != file),
                is_generated=bool(stand_ins.sources_of(file)),
                cells={name: _after_sync(stand_ins, name, file, c) for name, c in cells.items()},
            )
        )
    return sorted(rows, key=lambda row: row.path)


def _cell(decisions: list[Decision], standing: dict[str, int]) -> Cell:
    # What a settings file defines says more than that it was read.
    best = max(decisions, key=lambda d: (d.kind is not Kind.SETTINGS and bool(d.tier), progress(d)))
    always = sum(standing.get(path, 0) for path in {decision.path for decision in decisions})
    return Cell(
        status=best.status,
        tier=best.tier,
        code=best.code,
        reason=best.reason,
        causes=best.causes,
        fix=best.fix,
        always=always,
    )


def _after_sync(stand_ins: StandIns, harness: str, file: str, cell: Cell) -> Cell:
    """Drop the advice to copy a file that sync has copied, or that is itself a copy."""
    if cell.code not in OF_UNREAD_FILES:
        return cell
    if copy := stand_ins.of(harness, file):
        kind: Literal["copy", "pointer"] = "pointer" if copy.is_pointer else "copy"
        reason, causes = stand_ins.account_of(copy), (Cause(copy.path),)
        return replace(cell, reason=reason, causes=causes, fix=None, stand_in=kind)
    return replace(cell, fix=None) if stand_ins.sources_of(file) else cell


def _cost(workspace: Workspace, trace: Trace, in_use: bool, rows: list[FileRow]) -> HarnessCost:
    aside = {name for row in rows if row.aside for name in (row.path, *row.links)}
    counted = [
        d
        for d in trace.decisions
        if d.path not in aside and not d.via and d.kind is not Kind.RESOURCE
    ]

    def total(tier: Tier) -> int:
        found = [decision for decision in counted if decision.tier is tier]
        unquoted = sum(decision.unquoted_tokens for decision in found)
        return sum(workspace.counter.count_all(decision.text for decision in found)) + unquoted

    personal_cells = [row.cells.get(trace.harness) for row in rows if row.personal]
    personal = {name for row in rows if row.personal for name in (row.path, *row.links)}
    texts = [load for load in trace.first_request if load.part is Part.TEXT]
    fatal = (d.reason for d in trace.decisions if d.code is Code.FATAL_CONFIG)
    return HarnessCost(
        harness=trace.harness,
        basis=trace.basis,
        version=trace.version,
        in_use=in_use,
        always=sum(load.tokens for load in trace.first_request),
        personal=sum(cell.always for cell in personal_cells if cell),
        sources=tokens_by_source(trace, personal),
        largest=largest_share(workspace.tree, trace, tokens_by_file(workspace, texts)),
        own=trace.fixed_cost.tokens if trace.fixed_cost else None,
        model=trace.fixed_cost.model if trace.fixed_cost else None,
        scoped=total(Tier.SCOPED),
        on_demand=total(Tier.ON_DEMAND),
        invoked=total(Tier.INVOKED),
        mcp_servers=tuple(d.name for d in counted if d.kind is Kind.MCP and d.tier and d.name),
        server_tokens={
            x.name: x.tokens for x in trace.first_request if x.kind is Kind.MCP and x.name
        },
        hooks=len(trace.hooks),
        caps=_telling_caps(workspace, trace),
        start_failure=None if trace.loads else next(fatal, None),
        uncounted=tuple(trace.uncounted),
        plugins=plugin_costs(workspace, trace),
    )


def _telling_caps(workspace: Workspace, trace: Trace) -> tuple[Cap, ...]:
    """List each cap as it stands here, then in the folders that pass it or come closest."""
    here = {cap.name: cap for cap in trace.caps if cap.folder == trace.environment.cwd}
    own = {c.owner for c in workspace.survey.candidates if not c.aside}
    fuller: defaultdict[str, list[Cap]] = defaultdict(list)
    for cap in sorted(trace.caps, key=lambda cap: cap.limit - cap.used):
        is_fuller = cap.used > (here[cap.name].used if cap.name in here else 0)
        is_telling = cap.used > cap.limit or (not fuller[cap.name] and cap.used * 2 > cap.limit)
        if is_fuller and is_telling and cap.folder in own:
            fuller[cap.name].append(cap)
    return (*here.values(), *(cap for caps in fuller.values() for cap in caps))
