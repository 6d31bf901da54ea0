"""Probe one harness on a project: copy, disarm, predict, run, compare."""

import os
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.formats.tokens import TokenCounter
from whyload.model import Code, FixedCost, Kind, Scenario, Trace
from whyload.probe.box import lay_out, matching, scratch_folder
from whyload.probe.comparison import Arrival, Comparer, Passage
from whyload.probe.copying import Copier, fill_in_missing_files
from whyload.probe.installed import Installed
from whyload.probe.mirror import Mirror, relocated
from whyload.probe.preparing import copying_errors, disarm_for, predict
from whyload.spec.driving import Request
from whyload.tree import DiskTree
from whyload.wording import plural, series

_TEXT_SUFFIXES = (".md", ".mdc", ".txt", ".rst", ".toml", ".yaml", ".yml", ".json", ".jsonc")


class OwnCost(Struct, frozen=True):
    """The tokens of an empty project's first request, and of the tools that this project adds."""

    prompt: int
    tools: dict[str, int]
    added_tools: dict[str, int]
    predicted: FixedCost | None


class Probe(Struct, frozen=True, kw_only=True):
    """Its paths are the real ones, not the copy's."""

    harness: str
    version: str
    modelled_version: str | None
    scenario: Scenario
    request_tokens: list[int]
    own_cost: OwnCost
    arrivals: list[Arrival]
    unattributed: list[Passage]
    notes: list[str]

    @property
    def mismatches(self) -> list[Arrival]:
        return [arrival for arrival in self.arrivals if arrival.verdict.is_mismatch]


def probe(
    workspace: Workspace, installed: Installed, scenario: Scenario, hook_time_limit: float | None
) -> Probe:
    """Hooks, plugins and servers run only if `hook_time_limit` is given."""
    run_hooks, counter = hook_time_limit is not None, workspace.counter
    scenario = relocated(scenario, workspace.locate)
    copier = Copier(workspace, installed, scenario)
    with scratch_folder() as box:
        mirror = copier.mirror(box)
        with copying_errors():
            env = mirror.environment()
            copier.copy(mirror, run_hooks=run_hooks)
            disarm_for(installed, box, env, run_hooks=run_hooks)
            fill_in_missing_files(inside := mirror.scenario(scenario))
        context = {mirror.inside(path) for path in copier.essential}
        sources = _sources(box, context)
        prediction = predict(installed, env, inside, hook_time_limit, counter)
        recording = installed.record(box, prediction, run_hooks=run_hooks)
    empty = _empty_request(installed, mirror, prediction, recording.model)
    # An added tool is accounted for by its name, and is no unattributed text.
    added = [text for name, text in recording.main[0].tools.items() if name not in empty.tools]
    comparer = Comparer(prediction, sources, context, empty.text, added, counter)
    comparer.compare(recording)
    return Probe(
        harness=installed.harness.id,
        version=installed.version(),
        modelled_version=installed.harness.facts.version,
        scenario=scenario,
        request_tokens=counter.count_all(request.text for request in recording.main),
        own_cost=_own_cost(empty, recording.main[0], prediction, counter),
        arrivals=[replace(one, path=mirror.outside(one.path)) for one in comparer.arrivals],
        unattributed=[
            replace(one, text=mirror.restored(one.text)) for one in comparer.unattributed
        ],
        notes=list(_notes(copier, mirror, prediction, run_hooks)),
    )


def _sources(box: str, context: set[str]) -> dict[str, str]:
    """Return the copy's text files, read before the harness changes any."""
    tree = DiskTree()
    others = (f for f in tree.walk(box, links=False) if f.endswith(_TEXT_SUFFIXES))
    texts = {file: tree.text(file) for file in {*context, *others}}
    return {file: text for file, text in texts.items() if text and "\0" not in text}


def _empty_request(
    installed: Installed, full: Mirror, prediction: Trace, model: str | None
) -> Request:
    """Record the first request of an empty project, at the same path and on the same model."""
    with scratch_folder() as box:
        mirror = Mirror(box, full.real, installed)
        env = mirror.environment()
        passed = matching(env.variables, installed.passed_variables)
        variables = {name: value for name, value in env.variables.items() if name not in passed}
        has_git = os.path.lexists(paths.child(full.real.root, ".git"))
        lay_out({}, [env.cwd, env.home, *([paths.child(env.root, ".git")] if has_git else [])])
        bare = replace(
            prediction,
            environment=replace(env, variables=variables),
            scenario=Scenario(model=model),
            decisions=(),
            notices=(),
        )
        request = installed.record(box, bare, run_hooks=False).main[0]
    key_of = installed.driver.folder_key
    keys = (key_of(box) or box, key_of(full.box) or full.box)
    blocks = (replace(b, text=b.text.replace(box, full.box).replace(*keys)) for b in request.blocks)
    return replace(request, blocks=tuple(blocks))


def _own_cost(empty: Request, first: Request, prediction: Trace, counter: TokenCounter) -> OwnCost:
    def sizes(tools: dict[str, str]) -> dict[str, int]:
        return dict(zip(tools, counter.count_all(tools.values()), strict=True))

    prompt = "\n".join([block.text for block in empty.blocks if not block.tool])
    own = empty.tools
    added = {name: text for name, text in first.tools.items() if name not in own}
    if cost := prediction.fixed_cost:  # a probe is a headless run
        cost = replace(cost, tokens=cost.tokens - cost.interactive_tokens, interactive_tokens=0)
    return OwnCost(counter.count(prompt), sizes(own), sizes(added), cost)


def _notes(copier: Copier, mirror: Mirror, prediction: Trace, run_hooks: bool) -> Iterator[str]:
    """Say how the copy differs from the project, and what the prediction itself doubts."""
    original, show = copier.original, mirror.real.display
    counts = [(len(original.hooks), "hook"), (len(original.servers), "MCP server")]
    if not run_hooks and (idle := [plural(count, noun) for count, noun in counts if count]):
        yield f"{series(idle)} did not run: see --run-hooks"
    copied = {x.path for x in prediction.loads}
    if tokens := sum(x.tokens for x in prediction.first_request if x.kind is Kind.MCP):
        yield f"predicted: the measured servers add {plural(tokens, 'token')} at launch"
    files = (load for load in original.loads if load.kind is not Kind.MCP)
    lost = [x.path for x in files if copied.isdisjoint([x.path, mirror.inside(x.path)])]
    if lost:
        yield f"not probed, as the copy does not load it: {series(map(show, dict.fromkeys(lost)))}"
    if not copier.is_whole:
        yield "the copy has every context file, but not all of the project's other files"
    for notice in prediction.notices:
        if notice.problem.code in (Code.REFUSED_STEP, Code.UNPREDICTABLE):
            yield f"predicted: {mirror.restored(notice.problem.reason)}"
