"""Everything that the page shows, as JSON."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from whyload import paths
from whyload.advice.advise import Home, advise
from whyload.guard import exports
from whyload.guard.check import audit_of, check
from whyload.load.workspace import Workspace
from whyload.model import Kind, Load, Part, Scenario, Trace
from whyload.page.touches import groups_of
from whyload.reports import documents
from whyload.reports.documents import Json
from whyload.reports.overview import FileRow, overview_of
from whyload.wording import plural


def page_data(workspace: Workspace, named: Sequence[str], model: str | None) -> Json:
    audit = audit_of(workspace, named, model)
    harnesses, env = list(audit.harnesses.values()), workspace.env
    traces = [
        workspace.trace(h, Scenario(model=model), workspace.survey.candidates) for h in harnesses
    ]
    overview = overview_of(workspace, traces, audit.harnesses)
    personal = {name for row in overview.files if row.personal for name in (row.path, *row.links)}
    touches = [groups_of(workspace, trace, audit.files) for trace in traces]
    costs = documents.of_overview(env, overview, None, 1)["harnesses"]
    texts: dict[str, int] = {}  # reasons and fixes repeat, so each is stored once
    return {
        "project": paths.name(env.root),
        "complete": overview.is_complete,
        "harnesses": [
            cost
            | {"sources": _sources(trace, personal), "launch": _launch(trace), "groups": groups}
            for cost, trace, (_, groups) in zip(costs, traces, touches, strict=True)
        ],
        **_tree(workspace, audit.files.files, [group_of for group_of, _ in touches]),
        "files": [_row(workspace, row, list(audit.harnesses), texts) for row in overview.files],
        "texts": list(texts),
        "findings": exports.as_json(env, check(audit))["findings"],
        "advice": _advice(workspace, audit.harnesses, model),
    }


def _sources(trace: Trace, personal: set[str]) -> dict[str, int]:
    """What every request pays, under the same names in the same order for each harness."""
    names = ("The harness's own", "Personal files", "Instruction files", "Rules", "Listings")
    totals = Counter(dict.fromkeys(names, 0))
    totals[names[0]] = trace.fixed_cost.tokens if trace.fixed_cost else 0
    for load in trace.first_request:
        kind = 4 if load.part is Part.LISTING else 3 if load.kind is Kind.RULE else 2
        totals[names[1 if load.path in personal else kind]] += load.tokens
    return dict(totals)


def _launch(trace: Trace) -> list[list[object]]:
    def label(load: Load) -> str:
        return (
            f"\0{load.kind}" if load.part is Part.LISTING else trace.environment.display(load.path)
        )

    rows: list[list[object]] = []
    for name, run in groupby(trace.first_request, label):
        loads = list(run)
        shown = f"listing of {plural(len(loads), name[1:])}" if name[0] == "\0" else name
        rows.append([0, shown, sum(load.tokens for load in loads)])
    return rows


def _tree(workspace: Workspace, files: list[str], groups: list[dict[str, int]]) -> Json:
    """Each folder's file names with their kinds. A kind is a file's group under each harness."""
    kinds: dict[tuple[int, ...], int] = {}
    folders: dict[str, list[tuple[str, int]]] = {}
    for file in sorted(files):
        kind = kinds.setdefault(tuple(group_of[file] for group_of in groups), len(kinds))
        folder, _, name = paths.relative(file, workspace.env.root).rpartition("/")
        folders.setdefault(folder, []).append((name, kind))
    return {"folders": list(folders.items()), "kinds": list(kinds)}


def _row(workspace: Workspace, row: FileRow, harnesses: list[str], texts: dict[str, int]) -> Json:
    show = workspace.env.display

    def stored(text: str | None) -> int:
        return texts.setdefault(text or "", len(texts))

    def cell(harness: str) -> list[object] | None:
        if (found := row.cells.get(harness)) is None:
            return None
        causes = ", ".join(show(c.path) + (f":{c.line}" if c.line else "") for c in found.causes)
        phase = found.code and found.code.phase
        return [
            found.status,
            found.tier,
            phase,
            stored(found.reason),
            stored(found.fix),
            stored(causes),
        ]

    note = row.aside or ("personal" if row.personal else None)
    return {
        "path": show(row.path),
        "tokens": row.tokens,
        "note": note,
        "cells": [*map(cell, harnesses)],
    }


def _advice(workspace: Workspace, harnesses: Json, model: str | None) -> list[Json]:
    return [
        {
            "id": proposal.id,
            "place": f"{workspace.env.display(proposal.section.path)}:{proposal.section.start}",
            "home": " ".join([proposal.home, *proposal.globs]),
            "saved": proposal.saved,
            "evidence": "; ".join(proposal.evidence),
            "caveat": proposal.caveat,
        }
        for proposal in advise(workspace, list(harnesses.values()), model).proposals
        if proposal.home is not Home.STAY
    ]
