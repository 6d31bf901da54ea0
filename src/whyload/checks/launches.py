"""Trace launches in the other folders that have context of their own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from whyload.engine.tracing import as_trace
from whyload.engine.workspace import Workspace
from whyload.model import Candidate, Kind, Scenario, Trace
from whyload.runs.run import Run
from whyload.spec.harness import Harness


class Launches:
    """Each launch is traced for instructions and for the kinds of file that its folder holds."""

    def __init__(
        self, workspace: Workspace, scenario: Scenario, candidates: Iterable[Candidate]
    ) -> None:
        self._workspace, self._scenario = workspace, scenario
        kinds: defaultdict[str, set[Kind]] = defaultdict(lambda: {Kind.INSTRUCTION})
        for candidate in candidates:
            if candidate.owner and candidate.owner != workspace.env.cwd:
                kinds[candidate.owner].add(candidate.kind)
        self._kinds_by_folder = dict(sorted(kinds.items()))
        self._kept: dict[tuple[str, str], Trace] = {}  # by harness and folder

    def keep(self, harness: Harness, run: Run) -> None:
        """The trace of the launch folder tries many of the launches that `of` would repeat."""
        if harness.is_launched_in_folder and set(run.kinds) == self._kinds_by_folder.get(
            run.env.cwd
        ):
            self._kept[harness.id, run.env.cwd] = _slim(as_trace(harness, run))

    def of(self, harness: Harness) -> Iterator[Trace]:
        for folder, kinds in self._kinds_by_folder.items() if harness.is_launched_in_folder else ():
            yield self._kept.get((harness.id, folder)) or _slim(
                self._workspace.trace(
                    harness, self._scenario, cwd=folder, kinds=kinds, counted=False
                )
            )


def _slim(trace: Trace) -> Trace:
    """Drop the texts that arrive whole, since thousands of launches may repeat them."""
    noticed = {notice.path for notice in trace.notices}
    kept = (d if d.code or d.path in noticed else replace(d, text="") for d in trace.decisions)
    return replace(trace, loads=(), decisions=tuple(kept))
