"""Plans that put the tokens in, without changing what loads, and take them out."""

import secrets
from collections.abc import Iterable, Iterator

from msgspec import Struct

from whyload.canary.files import context_files, planted, twins_among
from whyload.canary.tokens import TOKEN, obstacle, path_mark, with_token, without_token
from whyload.edits import Plan
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.model import Part, Trace
from whyload.proof import Intent, Proof
from whyload.spec.harness import Harness
from whyload.tree import READ_LIMIT

_ROOM = 64  # for a token and its line ends: a file that is read only in part cannot be restored


class _CanaryIntent(Intent):
    def plain(self, text: str) -> str:
        return TOKEN.sub("", text)


class Planting(Struct, frozen=True):
    proof: Proof
    tokens: dict[str, str]  # by file, those from before included
    skipped: dict[str, str]  # by file, the reason


def plant(workspace: Workspace, harnesses: list[Harness]) -> Planting:
    """A token goes at the top of the body, where no cap cuts it and no open comment hides it.

    The load model then checks each file. Where the token is lost or changes what loads, the end
    of the file is tried, and after that the file is left alone.
    """
    tree, before = workspace.tree, _outcomes(workspace, harnesses)
    stems = _stems(workspace, harnesses)
    skipped = {file: reason for file in stems if (reason := _obstacle(workspace, file))}
    at_top = {file: True for file in stems if file not in skipped}
    while True:
        plan = Plan(tree, workspace.env.root)
        for file, is_top in at_top.items():
            plan.set(file, with_token(file, tree.read(file), stems[file], is_top=is_top))
        proof = Proof(workspace, plan, _CanaryIntent(harnesses))
        upset = _upset(workspace, before, _outcomes(proof.after, harnesses), at_top)
        if not (upset := upset or _pushing_text_out(proof)):
            break
        for file, harness_id in upset.items():
            if at_top.pop(file):
                at_top[file] = False
            else:
                skipped[file] = f"a token would be lost, or change what {harness_id} loads"
    return Planting(proof, planted(proof.after), skipped)


def remove(workspace: Workspace) -> Proof:
    plan = Plan(workspace.tree, workspace.env.root)
    for file, token in planted(workspace).items():
        plan.set(file, without_token(workspace.tree.read(file), token))
    return Proof(workspace, plan, _CanaryIntent())


def _pushing_text_out(proof: Proof) -> dict[str, str]:
    """Find the marked files whose token takes the last room under a cap, each with the harness."""
    real, upset = proof.before.tree.resolve, {}
    for loss in (objection.loss for objection in proof.objections if objection.loss):
        causes = [cause.path for cause in loss.decision.causes] if loss.decision else []
        marked = (file for file in map(real, [loss.path, *causes]) if file in proof.plan.after)
        if file := next(marked, None):
            upset[file] = loss.harness
    return upset


def _stems(workspace: Workspace, harnesses: list[Harness]) -> dict[str, str]:
    """Make a stem for each file without a token. Duplicates share one, and so stay alike."""
    files, present = context_files(workspace, harnesses), planted(workspace)
    twins, number = twins_among(workspace, harnesses, files), secrets.token_hex(2).upper()
    return {
        file: f"{path_mark(workspace.env.root, twins.get(file, file))}-{number}"
        for file in files
        if file not in present
    }


def _obstacle(workspace: Workspace, file: str) -> str | None:
    try:
        data = workspace.tree.read(file)
        Plan(workspace.tree, workspace.env.root).set(file, b"")
    except (OSError, WhyloadError):
        return "it cannot be read or changed"
    return "it is too large" if len(data) >= READ_LIMIT - _ROOM else obstacle(file, data)


class _Outcome(Struct, frozen=True):
    """What a token must leave as it is, and the text that must then hold it."""

    state: tuple[object, ...]
    text: str


_Outcomes = dict[tuple[str, str, str | None], _Outcome]


def _outcomes(workspace: Workspace, harnesses: list[Harness]) -> _Outcomes:
    traces = map(workspace.surveyed, harnesses)
    return {key: outcome for trace in traces for key, outcome in _outcomes_in(trace)}


def _outcomes_in(trace: Trace) -> Iterator[tuple[tuple[str, str, str | None], _Outcome]]:
    loads = (*trace.loads, *trace.later_loads)
    # A description that is made from the body's first lines may gain the token, and lose nothing.
    listed = (load for load in loads if load.part is Part.LISTING)
    listings = {load.path: TOKEN.sub("", load.text).split() for load in listed}
    imports = {load.path: load.imports for load in loads if load.part is Part.TEXT}
    for found in trace.decisions:
        decision = found.if_launched or found
        state = (decision.status, decision.tier, decision.code, decision.via)
        extra = (listings.get(found.path), imports.get(found.path))
        yield (trace.harness, found.path, found.name), _Outcome((*state, *extra), decision.text)


def _upset(
    workspace: Workspace, before: _Outcomes, after: _Outcomes, marked: Iterable[str]
) -> dict[str, str]:
    """Find the files whose mark changes how they load, each with a harness that shows it."""
    files, upset = set(marked), {}
    for key in sorted(before.keys() | after.keys(), key=str):
        old, new = before.get(key), after.get(key)
        is_same = old and new and old.state == new.state
        is_lost = old and new and old.text.strip() and not TOKEN.search(new.text)
        if (is_lost or not is_same) and (file := workspace.tree.resolve(key[1])) in files:
            upset[file or key[1]] = key[0]
    return upset
