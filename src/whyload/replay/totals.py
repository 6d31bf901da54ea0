"""Add up many runs into a usage audit."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from msgspec import Struct, field

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.model import TEXT_KINDS, Notice, StepKind, Tier, Trace
from whyload.packages.status import owners
from whyload.replay.attribution import launch_of
from whyload.replay.finding import reader_of
from whyload.replay.gathering import Gathered, Placed, has_other_runs, project_at
from whyload.replay.history import Arrival, Evidence, History
from whyload.replay.inventory import Inventory, Offer
from whyload.replay.reading import read
from whyload.replay.removals import Removal, removals, way_out, why_kept
from whyload.replay.shares import Shares, first_turn
from whyload.replay.things import Identity, Period, Sort, State, Thing
from whyload.spec.harness import Harness
from whyload.spec.transcripts import Form, Tally
from whyload.spec.versions import bare_id


class Cost(Struct):
    """`tokens` is summed over every request that held the text."""

    path: str
    runs: int = 0
    requests: int = 0
    tokens: int = 0
    predicted_tokens: int = 0  # the part of `tokens` that is not recorded


class Totals(Struct, kw_only=True):
    since: float | None
    runs: Counter[str] = field(default_factory=Counter)  # by harness
    projects: Counter[str] = field(default_factory=Counter)  # the runs of each
    requests: int = 0
    period: Period = field(default_factory=Period)
    things: list[Thing] = []  # the dearest first
    removals: list[Removal] = []
    files: list[Cost] = []
    other_files: list[Cost] = []  # those that are no thing's, such as instruction files
    unused_skills: list[Cost] = []  # the cost of their listings
    idle_rules: list[str] = []
    passed_over: Tally = field(default_factory=Tally)
    uncounted: dict[str, list[Notice]] = {}  # by harness


def add_up(
    workspace: Workspace,
    gathered: Gathered,
    since: float | None = None,
    watch: Callable[[list[Placed]], Iterator[Placed]] = iter,
    *,
    personal: bool = True,
) -> Totals:
    """Add up the runs, holding one run and one other project in memory at a time."""
    audit = _Audit(workspace, Totals(since=since, passed_over=gathered.passed_over.copy()))
    for root, runs in groupby(watch(gathered.runs), key=lambda run: run.root):
        audit.take(project_at(workspace, root, personal=personal), runs)
    if gathered.runs[0].root != workspace.env.root:
        audit.take(workspace, ())
    return audit.finished(gathered.runs)


class _Audit:
    def __init__(self, workspace: Workspace, totals: Totals) -> None:
        self._workspace, self._totals = workspace, totals
        self._things: dict[Identity, Thing] = {}
        self._files: dict[str, Cost] = {}
        self._other_files: set[str] = set()

    def take(self, project: Workspace, runs: Iterable[Placed]) -> None:
        inventories: dict[tuple[str, str], Inventory] = {}
        harness_ids: set[str] = set()
        brought: set[str | None] = set()
        for history in self._histories(project, runs):
            run = history.transcript
            if (key := (run.versioned_harness, history.cwd)) not in inventories:
                harness = project.harness(run.versioned_harness)
                inventories[key] = self._inventory(project, harness, history.cwd)
            self._take_run(project, inventories[key], history)
            harness_ids.add(run.harness)
            brought |= _brought(history, self._totals.since)
        if self._is_surveyed(project):
            for harness in (one for one in project.in_use() if bare_id(one.id) not in harness_ids):
                self._inventory(project, harness, None)
            idle = _scoped(project, harness_ids) - brought
            self._totals.idle_rules += sorted(self._shown(project, path) for path in idle)

    def _histories(self, project: Workspace, runs: Iterable[Placed]) -> Iterator[History]:
        """Yield the runs that have a request to count."""
        tally, since = self._totals.passed_over, self._totals.since
        for transcript, _ in runs:
            try:
                history = read(project, transcript)
            except WhyloadError:
                tally["unreadable run"] += 1
                continue
            threads = history.threads
            if since is None or any(first_turn(one, since) <= len(one.turns) for one in threads):
                yield history
            elif history.main.turns and history.main.turns[-1].at is None:
                tally["undated run"] += 1

    def _is_surveyed(self, project: Workspace) -> bool:
        """Say whether to search the project's files. A run's folder may hold the whole disk."""
        root = project.env.root
        is_checkout = project.tree.exists(paths.child(root, ".git")) and root != project.env.home
        return is_checkout or project is self._workspace

    def _inventory(self, project: Workspace, harness: Harness, cwd: str | None) -> Inventory:
        """Give each thing that the harness has today a row. `cwd` is None if it has no run."""
        traces: list[Trace] = [launch_of(project, harness, cwd)] if cwd else []
        traces += [project.surveyed(harness)] if self._is_surveyed(project) else []
        names_commands = not cwd or reader_of(bare_id(harness.id)).names_commands
        inventory = Inventory(project, traces, names_commands=names_commands)
        for offer in (*inventory.offers, *inventory.plugins.values()):
            self._enter(project, harness, inventory, offer).hides_use |= offer.hides_use
        return inventory

    def _enter(
        self, project: Workspace, harness: Harness, inventory: Inventory, offer: Offer
    ) -> Thing:
        thing, env = self._thing(offer.identity, offer.name), self._workspace.env
        installed = project.tree.remember(("owners", project), lambda: _owners(project))
        thing.paths[env.display(offer.path)] = None
        thing.harnesses.add(bare_id(harness.id))
        thing.ways_out[way_out(env, harness, inventory, offer, installed.get(offer.path))] = None
        return thing

    def _thing(self, identity: Identity, name: str) -> Thing:
        if identity not in self._things:
            self._things[identity] = Thing(
                sort=identity.sort,
                name=name,
                state=identity.state,
                project=identity.project and self._workspace.env.display(identity.project),
                plugin=identity.plugin,
            )
        return self._things[identity]

    def _take_run(self, project: Workspace, inventory: Inventory, history: History) -> None:
        totals, harness_id = self._totals, history.transcript.harness
        shares = Shares(project, inventory, history, totals.since)
        for offer in shares.strays:
            self._enter(project, project.harness(harness_id), inventory, offer)
        shows_every_use = shares.shows_every_use
        for identity, share in shares.of.items():
            thing = self._thing(identity, share.name)
            thing.add(share, shares.period, shows_every_use=shows_every_use)
            thing.harnesses.add(harness_id)
            if share.path and identity.state is State.ABSENT:
                thing.paths[self._workspace.env.display(share.path)] = None
        totals.runs[harness_id] += 1
        totals.projects[self._workspace.env.display(project.env.root)] += 1
        totals.period.include(shares.period.first, shares.period.last)
        totals.passed_over += history.passed_over
        notices = totals.uncounted.setdefault(harness_id, [])
        notices += [notice for notice in history.uncounted if notice not in notices]
        self._charge_files(project, history)

    def _charge_files(self, project: Workspace, history: History) -> None:
        charged: set[str] = set()
        for thread in history.threads:
            first = first_turn(thread, self._totals.since)
            self._totals.requests += len(thread.turns) - first + 1
            for arrival in thread.arrivals:
                if requests := thread.requests_holding(arrival, first):
                    charged.add(self._charge(project, arrival, requests))
        for label in charged:
            self._files[label].runs += 1

    def _charge(self, project: Workspace, arrival: Arrival, requests: int) -> str:
        label = self._shown(project, arrival.label) if arrival.path else arrival.label
        cost = self._files.setdefault(label, Cost(label))
        cost.requests += requests
        cost.tokens += arrival.tokens * requests
        if arrival.evidence is Evidence.PREDICTED:
            cost.predicted_tokens += arrival.tokens * requests
        if arrival.form in (Form.FILE, Form.HOOK):
            self._other_files.add(label)
        return label

    def _shown(self, project: Workspace, shown: str) -> str:
        """Turn a path as its own project prints it into one as the current project does."""
        if project is self._workspace or shown.startswith("~/"):
            return shown
        return self._workspace.env.display(paths.join(project.env.root, shown))

    def finished(self, runs: list[Placed]) -> Totals:
        totals = self._totals
        totals.things = sorted(self._things.values(), key=_rank)
        plugins = {one.name for one in totals.things if one.sort is Sort.PLUGIN and one.uses}
        personal = (one for one in totals.things if one.project is None)
        is_at_stake = any(not why_kept(one, plugins, has_other_runs=False) for one in personal)
        has_others = is_at_stake and has_other_runs(self._workspace, runs)
        for thing in totals.things:
            thing.kept_because = why_kept(thing, plugins, has_other_runs=has_others)
        totals.removals = removals(totals.things, totals.runs)
        totals.files = sorted(self._files.values(), key=lambda cost: (-cost.tokens, cost.path))
        rules = {path for one in totals.things if one.sort is Sort.RULE for path in one.paths}
        others = self._other_files - rules
        totals.other_files = [cost for cost in totals.files if cost.path in others]
        totals.unused_skills = list(_unused_listings(totals.things))
        return totals


def _rank(thing: Thing) -> tuple[int, int, str, str]:
    return -thing.spent.tokens, -thing.uses, thing.sort, thing.name


def _owners(project: Workspace) -> dict[str, str]:
    return owners(project) if project.has_packages else {}


def _unused_listings(things: Iterable[Thing]) -> Iterator[Cost]:
    for one in things:
        if one.sort in (Sort.SKILL, Sort.COMMAND) and one.spent.listing and not one.uses:
            path, spent = next(iter(one.paths), one.name), one.spent
            yield Cost(path, one.runs_offered, one.listed_for, spent.listing, spent.predicted)


def _brought(history: History, since: float | None) -> set[str | None]:
    """Find the files that arrived in the run, or that the model opened by itself."""
    found: set[str | None] = set()
    for thread in history.threads:
        first = first_turn(thread, since)
        files = (a for a in thread.arrivals if a.form is Form.FILE)
        found |= {a.path for a in files if a.turn >= first or thread.requests_holding(a, first)}
        steps = (step for turn in thread.turns[first - 1 :] for step in turn.steps)
        found |= {step.target for step in steps if step.kind is StepKind.READ}
    return found


def _scoped(workspace: Workspace, harness_ids: Iterable[str]) -> set[str]:
    """Find the scoped rules and nested instruction files that could have loaded."""
    decisions = (d for h in harness_ids for d in workspace.surveyed(workspace.harness(h)).decisions)
    aside = {candidate.path for candidate in workspace.survey.candidates if candidate.aside}
    return {
        workspace.env.display(d.path)
        for d in decisions
        if d.tier is Tier.SCOPED and d.kind in TEXT_KINDS and not d.via and d.path not in aside
    }
