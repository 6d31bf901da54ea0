"""The JSON that commands print. Keys are a contract: add to them, never rename them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec import to_builtins
from msgspec.structs import asdict

from whyload.engine.unmodelled import Unmodelled
from whyload.formats.tokens import ENCODING
from whyload.model import Cap, Cause, Decision, Environment, Load, Notice, Trace

if TYPE_CHECKING:
    from whyload.edits import Plan
    from whyload.explain.changes import HarnessDiff
    from whyload.explain.overview import HarnessCost, Overview
    from whyload.explain.why import Explanation, Verdict

SCHEMA = 1

Json = dict[str, Any]


def document(**sections: Any) -> Json:
    return {"schema": SCHEMA, "tokenizer": ENCODING, **sections}


def causes(env: Environment, found: Sequence[Cause]) -> list[Json]:
    """A cause has a `column` only where that is known."""
    return [
        {"path": env.display(one.path), "line": one.line}
        | ({"column": one.column} if one.column else {})
        for one in found
    ]


def of_traces(traces: Sequence[Trace], with_text: bool) -> Json:
    return document(traces=[_trace(trace, with_text) for trace in traces])


def of_explanation(env: Environment, explanation: "Explanation") -> Json:
    target = explanation.target
    return document(
        target={"text": target.text, "kind": target.kind, "places": causes(env, target.places)},
        verdicts=[_verdict(env, verdict) for verdict in explanation.verdicts],
        versions=to_builtins(explanation.versions),
    )


def of_overview(env: Environment, overview: "Overview", price: float | None, turns: int) -> Json:
    files = [
        asdict(row)
        | {
            "path": env.display(row.path),
            "links": [env.display(link) for link in row.links],
            "cells": {
                harness: asdict(cell) | {"causes": causes(env, cell.causes)}
                for harness, cell in row.cells.items()
            },
        }
        for row in overview.files
    ]
    harnesses = [_cost(env, cost, price, turns) for cost in overview.harnesses]
    return document(
        harnesses=harnesses,
        files=files,
        complete=overview.is_complete,
        versions=to_builtins(overview.versions),
        unmodelled=of_unmodelled(env, overview.unmodelled),
    )


def of_unmodelled(env: Environment, found: Sequence[Unmodelled]) -> list[Json]:
    return [{"agent": one.agent, "path": env.display(one.path)} for one in found]


def of_diffs(env: Environment, diffs: Sequence["HarnessDiff"]) -> list[Json]:
    found: list[Json] = to_builtins(diffs)
    for diff, written in zip(diffs, found, strict=True):
        written["uncounted"] = [_notice(env, notice) for notice in diff.uncounted]
    for change in (change for diff in found for change in diff["changes"]):
        change["path"] = env.display(change["path"])
    return found


def of_plan(
    env: Environment,
    plan: "Plan",
    diffs: Sequence["HarnessDiff"],
    losses: Sequence[object],
    dry_run: bool,
) -> Json:
    files = [
        {"path": env.display(path), "action": plan.action(path)} for path in sorted(plan.after)
    ]
    return document(
        applied=not dry_run, files=files, harnesses=of_diffs(env, diffs), losses=to_builtins(losses)
    )


def _trace(trace: Trace, with_text: bool) -> Json:
    env = trace.environment
    return {
        "harness": trace.harness,
        "basis": trace.basis,
        "version": trace.version,
        "loads": [_load(env, load, with_text) for load in trace.loads],
        "decisions": [_decision(env, decision) for decision in trace.decisions],
        "hooks": [asdict(hook) | {"path": env.display(hook.path)} for hook in trace.hooks],
        "notices": [_notice(env, notice) for notice in trace.notices],
        "caps": [_cap(env, cap) for cap in trace.caps],
        "plugins": [
            {"plugin": one.key, "folder": env.display(one.folder)} for one in trace.plugins
        ],
        "fixed_cost": trace.fixed_cost and asdict(trace.fixed_cost),
        "uncounted": [_notice(env, notice) for notice in trace.uncounted],
    }


def _load(env: Environment, load: Load, with_text: bool) -> Json:
    result = {
        "step": load.step,
        "thread": load.thread,
        "path": env.display(load.path),
        "tier": load.tier,
        "tokens": load.tokens,
        "kind": load.kind,
        "name": load.name,
        "part": load.part,
        "trigger": load.trigger,
        "dropped_at": load.dropped_at,
        "imports": [env.display(path) for path in load.imports],
    }
    return result | {"text": load.text} if with_text else result


def _decision(env: Environment, decision: Decision) -> Json:
    return {
        "path": env.display(decision.path),
        "kind": decision.kind,
        "name": decision.name,
        "status": decision.status,
        "tier": decision.tier,
        "phase": decision.phase,
        "code": decision.code,
        "reason": decision.reason,
        "causes": causes(env, decision.causes),
        "fix": decision.fix,
    }


def _notice(env: Environment, notice: Notice) -> Json:
    problem = notice.problem
    return {
        "path": env.display(notice.path),
        "line": notice.line,
        "code": problem.code,
        "reason": problem.reason,
        "causes": causes(env, problem.causes),
        "fix": problem.fix,
    }


def _cap(env: Environment, cap: Cap) -> Json:
    sizes = {"used": cap.used, "limit": cap.limit, "unit": cap.unit}
    return {"name": cap.name, **sizes, "folder": env.display(cap.folder)}


def _verdict(env: Environment, verdict: "Verdict") -> Json:
    there = verdict.subagent
    return asdict(verdict) | {
        "subagent": there and to_builtins(there) | {"causes": causes(env, there.causes)},
        "path": env.display(verdict.path),
        "causes": causes(env, verdict.causes),
        "fix_files": [env.display(path) for path in verdict.fix_files],
        "fact": asdict(verdict.fact) if verdict.fact else None,
        "crowding": [asdict(s) | {"path": env.display(s.path)} for s in verdict.crowding],
    }


def _cost(env: Environment, cost: "HarnessCost", price: float | None, turns: int) -> Json:
    result = asdict(cost) | {
        "plugins": to_builtins(cost.plugins),
        "largest": cost.largest and {"label": cost.largest.label, "tokens": cost.largest.tokens},
        "caps": [_cap(env, cap) for cap in cost.caps],
        "uncounted": [_notice(env, notice) for notice in cost.uncounted],
    }
    if price is not None:
        result["money"] = {
            "price": price,
            "turns": turns,
            "yours": asdict(cost.money(price, turns, with_own=False)),
            "total": asdict(cost.money(price, turns)),
        }
    return result
