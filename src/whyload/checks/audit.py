"""An audit gives the rules each harness's traces, from here and from the other launch folders."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from math import ceil

from whyload import paths
from whyload.checks.coverage import COVERAGE, Coverage
from whyload.checks.launches import Launches
from whyload.checks.statements import statements_in
from whyload.engine.file_index import FileIndex
from whyload.engine.personal import personal_candidates
from whyload.engine.survey import aside_of
from whyload.engine.workspace import Workspace
from whyload.explain.plugin_costs import Owners
from whyload.explain.stand_ins import StandIns
from whyload.formats import generated
from whyload.formats.frontmatter import BOM, split
from whyload.model import Aside, Candidate, Code, Decision, Kind, Notice, Scenario, Scope, Trace
from whyload.spec.harness import Harness
from whyload.tree import Tree

_NEARLY_ALL = 0.9  # of a file's statements


class Audit:
    is_published = False  # whether its texts are read in other people's projects

    def __init__(
        self,
        workspace: Workspace,
        harnesses: Sequence[Harness],
        model: str | None = None,
        *,
        is_named: bool = False,
    ) -> None:
        """If `harnesses` is empty, the assumed ones are checked, and none counts as in use."""
        self.workspace, self.tree, self.env = workspace, workspace.tree, workspace.env
        self.knows_harnesses = bool(harnesses)
        self.is_named = is_named  # whether the command line chose them
        self.harnesses = {harness.id: harness for harness in harnesses or workspace.assumed}
        self.scenario = Scenario(model=model)
        self.candidates = {candidate.path: candidate for candidate in workspace.survey.candidates}
        self.published: set[str] = set()  # the files for others, once the rules have run
        self.show = self.env.display
        self.base: str | None = None  # the revision that `--base` compares it with
        self._claimants: dict[str, tuple[str, ...]] = {}  # by the path from its owner's folder
        self._markers: dict[str, list[generated.Marker]] = {}
        self._launches = Launches(workspace, self.scenario, self.own_candidates())

    def over(self, tree: Tree) -> "Audit":
        """Make the same audit of another tree, such as a revision or a plan's overlay."""
        harnesses = list(self.harnesses.values()) if self.knows_harnesses else []
        workspace, model = self.workspace.over(tree), self.scenario.model
        other = Audit(workspace, harnesses, model, is_named=self.is_named)
        other.base = self.base
        return other

    @cached_property
    def traces(self) -> list[Trace]:
        candidates = list(self.candidates.values())
        return [
            self.workspace.trace(
                harness,
                self.scenario,
                [*candidates, *self.personal[name].values()],
                counted=False,
                on_launch=partial(self._launches.keep, harness),
            )
            for name, harness in self.harnesses.items()
        ]

    @cached_property
    def personal(self) -> dict[str, dict[str, Candidate]]:
        """Map each harness to the candidates in its personal folder, by path."""
        return {
            name: {c.path: c for c in personal_candidates(self.tree, self.env, harness)}
            for name, harness in self.harnesses.items()
        }

    @cached_property
    def other_launches(self) -> list[Trace]:
        """Trace a launch in each folder that has context of its own."""
        traced = (self.harnesses[trace.harness] for trace in self.traces)
        return [launch for harness in traced for launch in self._launches.of(harness)]

    @cached_property
    def stand_ins(self) -> StandIns:
        return StandIns(self.workspace, self.traces)

    @property
    def files(self) -> FileIndex:
        return self.workspace.files

    def coverage(self, rule: str, scope: Scope) -> Coverage:
        """Say how the files that the rule's scope matches compare with what it seems to mean."""
        owner = self.candidates[rule].owner if rule in self.candidates else None
        return self.workspace.ask(COVERAGE, (scope, owner or self.env.root))

    @cached_property
    def owners(self) -> dict[str, str]:
        """Map each installed file to the package that it came from."""
        if not self.workspace.has_packages:
            return {}
        from whyload.packages.status import owners

        return owners(self.workspace)

    def markers(self, path: str) -> list[generated.Marker]:
        """List the copies that `sync` has generated in a file."""
        if path not in self._markers:
            self._markers[path] = generated.markers(self.text(path))
        return self._markers[path]

    def copied_from(self, path: str) -> list[str]:
        """List the sources of a file that `sync` has generated as a whole."""
        whole = (one for one in self.markers(path) if not one.is_block)
        return [paths.join(self.env.root, one.source) for one in whole]

    def where_to_change(self, path: str) -> str | None:
        """Say where to edit an installed or generated file. Return None for any other."""
        if not (owner := self.owners.get(self.real(path))):
            copies = (one for one in self.markers(path) if not one.is_block)
            return next((f"change {one.source}, and run `whyload sync`" for one in copies), None)
        from whyload.packages.status import where_to_change

        return where_to_change(owner)

    def origin_of(self, path: str) -> str:
        """Say in a word why `where_to_change` has an answer."""
        return "installed" if self.real(path) in self.owners else "generated"

    def publisher_of(self, path: str) -> str | None:
        """Name the dependency that brought the file, if one did."""
        if not (owner := self.owners.get(path)):
            return None
        from whyload.packages.package import PROJECT

        return None if owner == PROJECT else owner

    def own_candidates(self) -> Iterator[Candidate]:
        return (candidate for candidate in self.candidates.values() if not candidate.aside)

    def kind_of(self, path: str) -> Kind | None:
        return self.candidates[path].kind if path in self.candidates else None

    @cached_property
    def _asides(self) -> set[str]:
        """List the files that are not the project's own. Those of an active plugin are its own."""
        owners = [Owners(trace) for trace in self.traces if trace.plugins]
        aside = (path for path, candidate in self.candidates.items() if candidate.aside)
        return {path for path in aside if not any(one.of(path) for one in owners)}

    def is_own(self, path: str) -> bool:
        return path not in self._asides

    def decisions(self) -> list[tuple[str, Decision]]:
        """List each harness's decisions on the own files, from the launch that finds them."""
        return self._own_decisions

    @cached_property
    def _own_decisions(self) -> list[tuple[str, Decision]]:
        return [
            (trace.harness, decision.if_launched or decision)
            for trace in self.traces
            for decision in trace.decisions
            if not decision.via and self.is_own(decision.path)
        ]

    def notices(self, *codes: Code) -> Iterator[tuple[str, Notice]]:
        """Yield each harness's notices of these kinds on the project's own files."""
        for trace in self.traces:
            for notice in trace.notices:
                if notice.problem.code in codes and self.is_own(notice.path):
                    yield trace.harness, notice

    @cached_property
    def _reachable(self) -> dict[str, dict[str, Decision]]:
        found: defaultdict[str, dict[str, Decision]] = defaultdict(dict)
        for trace in self.traces:
            for decision in (d.if_launched or d for d in trace.decisions):
                if decision.tier:
                    found[self.real(decision.path)].setdefault(trace.harness, decision)
        return dict(found)

    @cached_property
    def looked_at(self) -> set[str]:
        """Give the real paths of the files that some harness finds, whether or not they load."""
        return {
            self.real(decision.path)
            for trace in self.traces
            for decision in trace.decisions
            if decision.code not in (Code.NOT_READ, Code.UNEXPLAINED, Code.LINK_ONLY)
        }

    def readers(self, path: str) -> dict[str, Decision]:
        """Give the harnesses that can load this file under any of its paths."""
        return self._reachable.get(self.real(path), {})

    def reachable(self, *kinds: Kind) -> Iterator[tuple[str, dict[str, Decision]]]:
        """Yield each own file of these kinds that can load, with its readers."""
        for path, readers in self._reachable.items():
            is_own = self.is_own(path) or self._is_linked_in(path)
            if is_own and any(decision.kind in kinds for decision in readers.values()):
                yield path, readers

    def _is_linked_in(self, path: str) -> bool:
        """Say whether a link in an agent's folder brings a file that is kept outside of them."""
        is_loose = self.candidates[path].aside is Aside.CATALOGUE
        is_linked = is_loose and any(self.is_own(one.path) for one in self.readers(path).values())
        return is_linked and not aside_of(self.tree, self.env, paths.parent(path))

    def real(self, path: str) -> str:
        return self.tree.resolve(path) or path

    def text(self, path: str) -> str:
        return self.tree.text(path) or ""

    def lines(self, path: str) -> list[str]:
        return self.tree.remember(("raw lines", path), lambda: self.text(path).split("\n"))

    def line(self, path: str, number: int) -> str:
        """Give a line by its number from 1, or nothing if the file is shorter."""
        return "".join(self.lines(path)[number - 1 : number])

    def header(self, path: str) -> str:
        """Give the file's frontmatter, unparsed."""
        return self.tree.remember(
            ("header", path), lambda: split(self.text(path).removeprefix(BOM)).header or ""
        )

    def statements(self, path: str) -> frozenset[int]:
        """Give the hashes of a file's statements, which take a tenth of the text's memory."""
        return frozenset(self.hashes(path))

    def hashes(self, path: str) -> "array[int]":
        return self.tree.remember(
            ("statements", self.real(path)),
            lambda: array("q", map(hash, statements_in(self.text(path)))),
        )

    def text_arrives_anyway(self, path: str, harness: str) -> bool:
        """Say whether nearly all of the file's text reaches `harness`, through it or a copy."""
        if harness in self.readers(path) or not (wanted := self.statements(path)):
            return True
        heard = [said for readers, said in self._said_to.items() if harness in readers]
        unheard = (one for one in wanted if not any(_has(said, one) for said in heard))
        spare = len(wanted) - ceil(_NEARLY_ALL * len(wanted))
        return next(islice(unheard, spare, None), None) is None

    @cached_property
    def _said_to(self) -> "dict[frozenset[str], array[int]]":
        """Sort the statements of all files, grouped by the harnesses that their file reaches."""
        said: defaultdict[frozenset[str], array[int]] = defaultdict(lambda: array("q"))
        for path, readers in self._reachable.items():
            said[frozenset(readers)] += self.hashes(path)
        return {readers: array("q", sorted(hashes)) for readers, hashes in said.items()}

    def meant_for(self, path: str) -> tuple[str, ...]:
        """List the harnesses in whose own places the file is. A shared place has none."""
        owner = self.candidates[path].owner if path in self.candidates else None
        written = paths.relative(path, owner) if owner else ""
        if written not in self._claimants:
            claiming = (name for name, one in self.harnesses.items() if one.claims(written))
            self._claimants[written] = tuple(claiming)
        return self._claimants[written]

    def is_meant_for_another(self, path: str, harness: str) -> bool:
        """Say whether the file is in another vendor's own place, and that vendor gets it."""
        claimants = self.meant_for(path)
        return harness not in claimants and not self.readers(path).keys().isdisjoint(claimants)

    def is_in_project(self, path: str) -> bool:
        return paths.is_within(path, self.env.root)


def _has(in_order: Sequence[int], wanted: int) -> bool:
    position = bisect_left(in_order, wanted)
    return position < len(in_order) and in_order[position] == wanted
