"""One project as seen from one launch folder: its tree, settings, candidates and traces."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from whyload import paths
from whyload.config import Config
from whyload.config.reading import read_config
from whyload.config.validation import error_at
from whyload.engine.classify import Classifier
from whyload.engine.file_index import FileIndex
from whyload.engine.sharing import LOCK, MANIFEST, SharedTree
from whyload.engine.survey import Survey, may_alter, survey
from whyload.engine.usage import Usage, has_signs
from whyload.errors import ParseError, WhyloadError
from whyload.formats.frontmatter import BOM
from whyload.formats.gitignore import ignored_among
from whyload.formats.settings import parse_toml, strings
from whyload.formats.tokens import TokenCounter
from whyload.harnesses import ASSUMED, built_in, built_in_ids, outlines
from whyload.harnesses._custom import described
from whyload.model import Candidate, Environment, Kind, Scenario, Step, Trace
from whyload.runs.run import Run
from whyload.runs.shell import Shell
from whyload.spec.harness import Harness
from whyload.spec.outline import Outline
from whyload.spec.versions import VERSION, bare_id, newest_named, split_name
from whyload.store.queries import A, Query, R, Recall
from whyload.tree import Tree
from whyload.wording import nearest, series


class Workspace:
    def __init__(
        self,
        tree: Tree,
        env: Environment,
        counter: TokenCounter,
        shell: Shell | None = None,
        settings: Config | None = None,
    ) -> None:
        self.tree, self.env, self.counter, self.shell = tree, env, counter, shell
        self.config = settings or read_config(tree, env.root)
        self.recall: Recall | None = None  # the store sets it, on the workspaces that it opens
        self._by_name: dict[str, Harness] = {}
        self._check_harness_ids()

    def over(self, tree: Tree) -> "Workspace":
        """Open the same launch and settings on another tree: a revision, or a plan's overlay."""
        return Workspace(tree, self.env, self.counter, settings=self.config)

    def choosing(self, named: Collection[str], *, installed: bool = False) -> "Workspace":
        """Return the workspace in which the versions in `named` stand for their harnesses.

        With `installed`, a harness that has none, here or in whyload.toml, is as it is on PATH.
        """
        versions = tuple(named) if any("@" in name for name in named) else ()
        env = replace(self.env, versions=versions, follows_installed=installed)
        if env == self.env:
            return self
        return self.tree.remember(  # so that a Project surveys once for many questions
            ("choosing", self, versions, installed),
            lambda: Workspace(self.tree, env, self.counter, self.shell, self.config),
        )

    def shared(self) -> "Workspace":
        """Return the same launch and settings without the files that git ignores."""
        return self.over(SharedTree(self.tree, self.env.root, self.env.cwd))

    def with_ignored(self) -> "Workspace":
        """Return the same launch and settings with the files that git ignores."""
        return self.over(self.tree.whole) if isinstance(self.tree, SharedTree) else self

    def ask(self, query: Query[A, R], argument: A) -> R:
        """Return the query's result, from the store if there is one and it knows."""
        return self.recall(query, argument) if self.recall else query.compute(self, argument)

    # Harnesses

    @cached_property
    def outlines(self) -> list[Outline]:
        """Prefer these to `harnesses`, which imports them all."""
        return [*outlines(), *(Outline.of(self.harness(name)) for name in self.config.harness)]

    @cached_property
    def harnesses(self) -> list[Harness]:
        return [self.harness(outline.id) for outline in self.outlines]

    @cached_property
    def assumed(self) -> list[Harness]:
        """The harnesses to answer for without a sign of them."""
        return list(map(self.harness, (*ASSUMED, *self.config.harness)))

    def harness(self, name: str) -> Harness:
        """Return the harness of an id, or of ID@VERSION.

        It keeps the version in its id if that is not its usual one here, so that results differ.
        """
        if name not in self._by_name:
            if fault := self._fault_in(name):
                raise fault
            self._by_name[name] = self._make(*split_name(name))
        return self._by_name[name]

    def ids_meant_by(self, names: Sequence[str]) -> list[str]:
        """List the ids that a setting's names stand for. One with no version stands for all."""
        versions = (name for name in self._listed_names if bare_id(name) in names)
        return list(dict.fromkeys(self.harness(name).id for name in (*names, *versions)))

    @property
    def names_versions(self) -> bool:
        return any("@" in name for name in self._listed_names)

    @property
    def _listed_names(self) -> tuple[str, ...]:
        return (*(self.config.harnesses or ()), *self.env.versions)

    def _make(self, harness_id: str, version: str | None) -> Harness:
        if harness_id in self.config.harness:
            return described(harness_id, self.config.harness[harness_id])
        usual = built_in(harness_id, self._usual_version(harness_id), self.env.platform)
        if version in (None, usual.version):
            return usual
        other = built_in(harness_id, version, self.env.platform)
        return replace(other, id=f"{harness_id}@{version}")

    def _usual_version(self, harness_id: str) -> str | None:
        pinned = newest_named(self.config.harnesses or ()) | newest_named(self.env.versions)
        if harness_id in pinned or not self.env.follows_installed:
            return pinned.get(harness_id)
        program, search_path = built_in(harness_id).program, self.env.variables.get("PATH", "")
        return program.installed_version(self.tree, search_path) if program else None

    def _fault_in(self, name: str) -> WhyloadError | None:
        harness_id, version = split_name(name)
        known = [*built_in_ids(), *self.config.harness]
        if harness_id not in known:
            guess = "".join(f"did you mean {one}? " for one in nearest(harness_id, known))
            hint = f"{guess}The agents are {series(known, most=len(known))}"
            return WhyloadError(f"unknown agent {harness_id!r}", hint)
        if version is not None and harness_id in self.config.harness:
            return WhyloadError(f"{harness_id} has no versions", f"write {harness_id} alone")
        if version is not None and not VERSION.fullmatch(version):
            hint = f"write numbers, as in {harness_id}@{built_in(harness_id).version or '1.2'}"
            return WhyloadError(f"{version!r} is not a version", hint)
        return None

    def in_use(self, named: Iterable[str] = (), *, nested: bool = True) -> list[Harness]:
        """List the harnesses named, or else configured, or else those with signs in the project.

        Without `nested`, signs below the launch folder do not count, which spares a survey.
        """
        if ids := list(named) or self.config.harnesses:
            return list({harness.id: harness for harness in map(self.harness, ids)}.values())
        if not nested:
            folders = paths.upward(self.env.cwd, self.env.root)
            near = (o.id for o in self.outlines if any(has_signs(self.tree, o, f) for f in folders))
            return self._of_ids({*self.declared, *near})
        return self._of_ids({*self.declared, *self.usage.used})

    def maybe_in_use(self) -> list[Harness]:
        """Add those of which there is only a stray file. A writer must not take their text."""
        strays = () if self.config.harnesses else self.usage.strays
        return self.in_order([*self.in_use(), *self._of_ids(strays)])

    def _of_ids(self, ids: Collection[str]) -> list[Harness]:
        return [self.harness(outline.id) for outline in self.outlines if outline.id in ids]

    @cached_property
    def usage(self) -> Usage:
        return Usage(self.tree, self.env, self.survey, self.outlines)

    @cached_property
    def declared(self) -> set[str]:
        """The harnesses that whyload.toml describes, or that packages were installed for."""
        return {*self.config.harness, *self._installed_for()}

    def _installed_for(self) -> list[str]:
        """Read the lock's targets, since a harness served from another's folders leaves no sign."""
        lock = self.tree.text(paths.child(self.env.root, LOCK)) or ""
        head = lock.partition("\n[")[0]  # the tables that follow are long, and slow to parse
        with suppress(ParseError):
            return strings(parse_toml(head.lstrip(BOM)).get("targets")) if head else []
        return []

    def named_or_likely(self, named: Iterable[str] = (), *, nested: bool = True) -> list[Harness]:
        """List the harnesses named or configured, or else those in use and the assumed ones.

        In a question about one file, an agent that left no sign may be the one meant.
        """
        ids = list(named)
        in_use = self.in_use(ids, nested=nested)
        return in_use if ids or self.config.harnesses else self.in_order([*in_use, *self.assumed])

    def in_order(self, harnesses: Iterable[Harness]) -> list[Harness]:
        """List each once, with the observed ones first."""
        order, by_id = [outline.id for outline in self.outlines], {h.id: h for h in harnesses}
        return sorted(by_id.values(), key=lambda harness: order.index(bare_id(harness.id)))

    def _check_harness_ids(self) -> None:
        for name in self.config.harness.keys() & built_in_ids():
            message, hint = f"harness.{name}: that agent is built in", "give yours another id"
            raise error_at(self.config, ("harness", name), message, hint)
        for keys, name in self.config.harness_ids():
            if fault := self._fault_in(name):
                message = f"{'.'.join(keys)}: {fault}"
                raise error_at(self.config, (*keys, name), message, fault.hint or "")

    # Files

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier(self.outlines)

    @cached_property
    def survey(self) -> Survey:
        return self.ask(SURVEY, None)

    @cached_property
    def files(self) -> FileIndex:
        """The files that an agent may be asked to work on."""
        return FileIndex.of_folders(self.tree, self.survey.workable)

    @cached_property
    def has_packages(self) -> bool:
        folders = paths.upward(self.env.cwd, self.env.root)
        names = (MANIFEST, LOCK)
        return any(self.tree.entry(paths.child(at, name)) for at in folders for name in names)

    def locate(self, written: str) -> str:
        """Resolve a path that the user typed, from the launch folder or from the root."""
        if written == "~" or written.startswith("~/"):
            return paths.join(self.env.home, written[2:])
        options = [paths.join(base, written) for base in (self.env.cwd, self.env.root)]
        path = self.tree.spelled(next(filter(self.tree.entry, options), options[0]))
        if paths.is_within(path, self.env.root):
            return path
        # The project may be reached through a link, as /tmp is on macOS.
        for folder in paths.downward(None, paths.parent(path)):
            if paths.is_within(real := self.tree.resolve(folder) or folder, self.env.root):
                return paths.child(real, paths.relative(path, folder))
        return path

    def unshared(self, files: Collection[str]) -> set[str]:
        """Return those of `files` that a colleague's clone lacks, or would lack once written.

        Such a file is outside the project, is ignored by git, or is reached by an ignored link.
        """
        root, tree = self.env.root, self.tree
        real = {file: tree.resolve(file) or tree.landing_place(file) for file in files}
        links = {folder: self._links_to(folder) for folder in set(map(paths.parent, files))}
        needed = {file: {real[file], *links[paths.parent(file)]} for file in files}
        for file in filter(tree.is_link, files):
            needed[file].add(tree.landing_place(file))
        ignored = ignored_among(tree, root, set().union(*needed.values()), self.env.home)
        return {f for f in files if not paths.is_within(real[f], root) or needed[f] & ignored}

    def _links_to(self, path: str) -> list[str]:
        return [self.tree.landing_place(up) for up in paths.upward(path) if self.tree.is_link(up)]

    # Traces

    def surveyed(self, harness: Harness, model: str | None = None, *, unread: bool = True) -> Trace:
        """Return what `trace_candidates` does, and remember it."""
        return self.tree.remember(
            ("surveyed", self, harness.id, model, unread),
            lambda: self.trace_candidates(harness, model, unread=unread),
        )

    def trace_candidates(
        self, harness: Harness, model: str | None = None, *, unread: bool = True
    ) -> Trace:
        """Trace the launch, uncounted, with a decision on every candidate but bundled files.

        Without `unread`, the launch folder's files that the harness never looks at get none,
        but for instruction files, which a hook may print.
        """
        candidates = [
            candidate
            for candidate in self.survey.candidates
            if candidate.kind is not Kind.RESOURCE
            if unread or candidate.owner != self.env.cwd or candidate.kind is Kind.INSTRUCTION
        ]
        return self.trace(harness, Scenario(model=model), candidates, counted=False)

    def trace(
        self,
        harness: Harness,
        scenario: Scenario,
        candidates: Sequence[Candidate] = (),
        *,
        cwd: str | None = None,
        kinds: Collection[Kind] = frozenset(Kind),
        counted: bool = True,
        on_launch: Callable[[Run], None] | None = None,
    ) -> Trace:
        """Trace a launch from the launch folder, or from `cwd`. Unless `counted`, tokens are 0."""
        from whyload.engine.tracing import trace  # a remembered check traces nothing

        steps = [
            Step(s.kind, self.locate(os.fspath(s.target))) if s.touches_file else s
            for s in scenario.steps
        ]
        return trace(
            self.tree,
            harness,
            replace(scenario, steps=tuple(steps)),
            replace(self.env, cwd=cwd) if cwd else self.env,
            candidates=candidates,
            counter=self.counter if counted else None,
            shell=self.shell,
            kinds=kinds,
            on_launch=on_launch,
        )


def _survey_filter(workspace: Workspace, files: list[str]) -> Callable[[None, Survey], bool]:
    return lambda _, known: may_alter(known, files, workspace.env.root, workspace.classifier)


SURVEY = Query[None, Survey](
    name="survey",
    compute=lambda workspace, _: survey(workspace.tree, workspace.env, workspace.classifier),
    argument=None,
    result=Survey,
    file_filter=_survey_filter,
)
