"""Everything that the page shows of a project, as JSON."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from whyload import paths
from whyload.advice.advise import advise
from whyload.advice.homes import Proposal
from whyload.checks import exports
from whyload.checks.check import audit_of, check
from whyload.checks.headline import headline
from whyload.engine.workspace import Workspace
from whyload.explain import documents
from whyload.explain.documents import Json
from whyload.explain.notes import Notes
from whyload.explain.overview import Cell, FileRow, HarnessCost, overview_of
from whyload.formats.settings import with_strings
from whyload.html_report.arrivals import Itemiser, counted
from whyload.html_report.scoped_files import ScopedFiles
from whyload.html_report.touches import Touches, touches_of
from whyload.model import Aside, Environment, Tier, Trace
from whyload.privacy.credentials import redacted
from whyload.privacy.files import is_quotable

_WITHHELD = "the file is secret or outside the project, so only `whyload why` gives the details"


def page_data(workspace: Workspace, named: Sequence[str], model: str | None) -> Json:
    audit, env = audit_of(workspace, named, model), workspace.env
    traces = [replace(t, loads=counted(t.loads, workspace.counter)) for t in audit.traces]
    overview = overview_of(workspace, traces, audit.harnesses)
    scoped, itemiser = ScopedFiles(audit.files), Itemiser(workspace)
    touches = [touches_of(workspace, trace, scoped, itemiser) for trace in traces]
    costs = documents.of_overview(env, replace(overview, files=()), None, 1)["harnesses"]
    matrix = _Matrix(workspace, traces)
    advice = advise(workspace, list(audit.harnesses.values()), model)
    moves = [m for m in advice.moves if is_quotable(workspace.tree, env.root, m.section.path)]
    checked = check(audit)
    checked = replace(checked, findings=tuple(map(exports.for_others, checked.findings)))
    return {
        "project": paths.name(env.root),
        "headline": headline(audit, overview.harnesses, is_for_others=True),
        "launched_in": env.display(env.cwd),
        "complete": overview.is_complete,
        "unmodelled": documents.of_unmodelled(env, overview.unmodelled),
        "harnesses": [
            {**cost, **_details(own, trace, itemiser), "groups": touched.groups}
            for cost, own, trace, touched in zip(
                costs, overview.harnesses, traces, touches, strict=True
            )
        ],
        **_tree(env, scoped, touches),
        "files": list(map(matrix.row, overview.files)),
        "texts": list(map(redacted, matrix.texts)),
        "findings": exports.as_json(env, checked)["findings"],
        "advice": with_strings([_move(env, proposal) for proposal in moves], redacted),
    }


def _details(cost: HarnessCost, trace: Trace, itemiser: Itemiser) -> Json:
    itemiser.learn(trace.first_request)
    rows, notes = itemiser.arrivals(trace.first_request)
    return {
        "uncounted": [redacted(f"{n.problem.reason}; {n.problem.fix}") for n in trace.uncounted],
        "unmeasured": [notice.server for notice in trace.uncounted if notice.server],
        "sources": _sources(cost),
        "launch": rows,
        "launch_notes": notes,
    }


def _sources(cost: HarnessCost) -> dict[str, int]:
    """They are in the order of a run's sources, so that the two charts share their colours."""
    named = {name[0].upper() + name[1:]: tokens for name, tokens in cost.sources.items()}
    # The page prints "Built in" for the first. Its key is part of `report --json`, so it stays.
    return {"The harness's own": cost.own or 0, **named}


def _tree(env: Environment, scoped: ScopedFiles, touches: list[Touches]) -> Json:
    """Each folder's file names with their kinds. A kind is a file's group under each harness."""
    kinds: defaultdict[tuple[int, ...], int] = defaultdict(count().__next__)
    lookups = [touched.group_of.__getitem__ for touched in touches]
    folders = []
    for files in sorted(map(sorted, scoped.by_folder.values())):
        folder = paths.parent(files[0])
        start = len(paths.child(folder, ""))
        groups = zip(*[map(lookup, files) for lookup in lookups], strict=True)
        named = [(file[start:], kinds[kind]) for file, kind in zip(files, groups, strict=True)]
        folders.append((paths.relative(folder, env.root), named))
    return {"folders": folders, "kinds": list(kinds)}


class _Matrix:
    """Reasons and fixes repeat, so a cell holds only their places in `texts`."""

    def __init__(self, workspace: Workspace, traces: list[Trace]) -> None:
        self._tree, self._root = workspace.tree, workspace.env.root
        self._show = workspace.env.display
        self._notes = {trace.harness: Notes(trace) for trace in traces}
        self.texts: dict[str, int] = {}

    def row(self, row: FileRow) -> Json:
        return {
            "path": self._show(row.path),
            "links": list(map(self._show, row.links)),
            "kind": row.kind,
            "tokens": row.tokens,
            "note": row.aside or ("personal" if row.personal else None),
            "cells": [self._cell(row, harness) for harness in self._notes],
        }

    def _cell(self, row: FileRow, harness: str) -> list[object] | None:
        if not (cell := row.cells.get(harness)):
            return None
        notes = self._notes[harness].on({row.path, *row.links}, row.kind, cell.reason)
        causes = (self._show(c.path) + (f":{c.line}" if c.line else "") for c in cell.causes)
        texts = (cell.reason, _fix(row, cell), ", ".join(dict.fromkeys(causes)), ". ".join(notes))
        if (cell.code or notes) and not is_quotable(self._tree, self._root, row.path):
            texts = (_WITHHELD, "", texts[2], "")
        *places, noted = [self.texts.setdefault(text, len(self.texts)) for text in texts]
        phase = cell.code and cell.code.phase
        return [cell.status, cell.tier, phase, *places, cell.code, cell.always, noted]


def _fix(row: FileRow, cell: Cell) -> str:
    """A cell's own fix would make the file load, which `check` calls a fault for a foreign file."""
    if row.aside not in (Aside.VENDORED, Aside.FIXTURE) or cell.tier is Tier.ALWAYS:
        return cell.fix or ""
    if cell.tier:
        return f"this is a {row.aside} file, so exclude it in the agent's settings if you can"
    return f"leave it so: this is a {row.aside} file, which an agent should not load"


def _move(env: Environment, proposal: Proposal) -> Json:
    section = proposal.section
    return {
        "id": proposal.id,
        "title": section.title,
        "place": f"{env.display(section.path)}:{section.start}",
        "home": " ".join([proposal.home, *proposal.globs]),
        "saved": proposal.saved,
        "evidence": "; ".join(proposal.evidence),
        "caveat": proposal.caveat,
    }
