"""What the rules read: each harness's traces, from here and from the other launch folders."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from whyload import paths
from whyload.formats.outline import body_of
from whyload.guard.findings import Fault, Rule, Severity
from whyload.load.file_index import FileIndex
from whyload.load.personal import personal_candidates
from whyload.load.survey import project_files
from whyload.load.workspace import Workspace
from whyload.model import Basis, Cause, Decision, Kind, Problem, Scenario, Trace
from whyload.reports.sentences import normalize
from whyload.session import Candidate, Harness
from whyload.tree import READ_LIMIT, Tree

TEXT_KINDS = (Kind.INSTRUCTION, Kind.RULE)


class Audit:
    def __init__(
        self, workspace: Workspace, harnesses: Sequence[Harness], model: str | None = None
    ) -> None:
        """With no `harnesses` known to be in use it covers all, and misses no one of them."""
        self.workspace, self.tree, self.env = workspace, workspace.tree, workspace.env
        self.knows_harnesses = bool(harnesses)
        self.harnesses = {harness.id: harness for harness in harnesses or workspace.harnesses}
        self.scenario = Scenario(model=model)
        self.candidates = {candidate.path: candidate for candidate in workspace.survey.candidates}
        self.show = self.env.display

    def over(self, tree: Tree) -> "Audit":
        """The same audit of another tree: a revision, or a plan's overlay."""
        harnesses = list(self.harnesses.values()) if self.knows_harnesses else []
        return Audit(self.workspace.over(tree), harnesses, self.scenario.model)

    @cached_property
    def traces(self) -> list[Trace]:
        candidates = list(self.candidates.values())
        return [
            self.workspace.trace(
                harness, self.scenario, [*candidates, *self.personal[name].values()], counted=False
            )
            for name, harness in self.harnesses.items()
        ]

    @cached_property
    def personal(self) -> dict[str, dict[str, Candidate]]:
        """For each harness, the candidates in its personal folder, by path."""
        return {
            name: {c.path: c for c in personal_candidates(self.tree, self.env, harness)}
            for name, harness in self.harnesses.items()
        }

    @cached_property
    def other_launches(self) -> list[Trace]:
        """From each folder that has context of its own. An editor has no launch folder."""
        kinds: defaultdict[str, set[Kind]] = defaultdict(lambda: {Kind.INSTRUCTION})
        for candidate in self.own_candidates():
            if candidate.owner and candidate.owner != self.env.cwd:
                kinds[candidate.owner].add(candidate.kind)
        return [
            _slim(
                self.workspace.trace(
                    harness, self.scenario, cwd=folder, kinds=wanted, counted=False
                )
            )
            for harness in self.harnesses.values()
            if harness.basis is Basis.OBSERVED
            for folder, wanted in sorted(kinds.items())
        ]

    @cached_property
    def files(self) -> FileIndex:
        return FileIndex(project_files(self.tree, self.workspace.survey))

    @cached_property
    def installed(self) -> set[str]:
        """The files that dependencies brought."""
        if not self.workspace.has_packages:
            return set()
        from whyload.packages.status import installed_files

        return installed_files(self.workspace)

    def own_candidates(self) -> Iterator[Candidate]:
        return (candidate for candidate in self.candidates.values() if not candidate.aside)

    def is_own(self, path: str) -> bool:
        return path not in self.candidates or not self.candidates[path].aside

    def decisions(self) -> Iterator[tuple[str, Decision]]:
        """Each harness's decisions on the project's own files, as of the folder that finds them."""
        for trace in self.traces:
            for decision in trace.decisions:
                if not decision.via and self.is_own(decision.path):
                    yield trace.harness, decision.if_launched or decision

    @cached_property
    def _reachable(self) -> dict[str, dict[str, Decision]]:
        found: defaultdict[str, dict[str, Decision]] = defaultdict(dict)
        for trace in self.traces:
            for decision in (d.if_launched or d for d in trace.decisions):
                if decision.tier:
                    found[self.real(decision.path)].setdefault(trace.harness, decision)
        return dict(found)

    def readers(self, path: str) -> dict[str, Decision]:
        """The harnesses that some run can bring this file to, under any of its paths."""
        return self._reachable.get(self.real(path), {})

    def reachable(self, *kinds: Kind) -> Iterator[tuple[str, dict[str, Decision]]]:
        """Each own file of these kinds that can arrive, with its readers."""
        for path, readers in self._reachable.items():
            if self.is_own(path) and any(decision.kind in kinds for decision in readers.values()):
                yield path, readers

    def real(self, path: str) -> str:
        return self.tree.resolve(path) or path

    def text(self, path: str) -> str:
        known: dict[str, str] = self.tree.remember("texts", dict)  # shared with the sessions
        if path not in known and (text := self.tree.text(path)) is not None:
            return text if self.tree.size(path) >= READ_LIMIT else known.setdefault(path, text)
        return known.get(path, "")

    def statements(self, path: str) -> frozenset[str]:
        """A file's lines of substance, normalized, for telling whether two files say the same."""

        def find() -> frozenset[str]:
            lines = (line.strip() for line in body_of(self.text(path)).split("\n"))
            kept = (
                line for line in lines if line and not line.startswith(("#", "@", "```", "<!--"))
            )
            return frozenset(filter(None, (normalize(line).strip("-|: ") for line in kept)))

        return self.tree.remember(("statements", self.real(path)), find)

    def text_arrives_anyway(self, path: str, harness: str) -> bool:
        """Whether nearly all that the file says reaches `harness`, through it or a copy."""
        wanted = self.statements(path)
        if harness in self.readers(path) or not wanted:
            return True
        bit = 1 << list(self.harnesses).index(harness)
        found = sum(bool(self._hearers.get(statement, 0) & bit) for statement in wanted)
        return found >= 0.9 * len(wanted)

    @cached_property
    def _hearers(self) -> dict[str, int]:
        """For each statement, a bit for each harness that some file brings it to."""
        bits = {harness: 1 << number for number, harness in enumerate(self.harnesses)}
        hearers: dict[str, int] = {}
        for path, readers in self._reachable.items():
            mask = sum(map(bits.__getitem__, readers))
            for statement in self.statements(path):
                hearers[statement] = hearers.get(statement, 0) | mask
        return hearers

    def is_meant_for_another(self, path: str, harness: str) -> bool:
        """Whether the file is in another vendor's own place, and that vendor gets it."""
        candidate = self.candidates.get(path)
        written = paths.relative(path, candidate.owner) if candidate and candidate.owner else ""
        is_claimed = any(self.harnesses[reader].claims(written) for reader in self.readers(path))
        return is_claimed and not self.harnesses[harness].claims(written)

    def is_in_project(self, path: str) -> bool:
        return paths.is_within(path, self.env.root)


def _slim(trace: Trace) -> Trace:
    """Without the texts that arrive whole: thousands of launches may repeat them."""
    noticed = {notice.path for notice in trace.notices}
    kept = (d if d.code or d.path in noticed else replace(d, text="") for d in trace.decisions)
    return replace(trace, loads=(), decisions=tuple(kept))


def fault_of(
    rule: Rule,
    harness: str,
    place: Cause,
    problem: Problem,
    severity: Severity | None = None,
) -> Fault:
    line = place.line or next((c.line for c in problem.causes if c.path == place.path), None)
    return Fault(
        rule=rule,
        harness=harness,
        path=place.path,
        line=line,
        message=problem.reason,
        fix=problem.fix,
        causes=problem.causes,
        severity=severity,
    )
