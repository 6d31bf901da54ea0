"""Hold a planned install against the project: name clashes before it, and what goes wrong after."""

from collections.abc import Iterator, Sequence

from whyload import paths
from whyload.install.selection import Chosen, collision
from whyload.install.wanted import Wanted
from whyload.layout.choice import Placement
from whyload.layout.verify import Shortfall, Verifier
from whyload.load.classify import name_in
from whyload.load.workspace import Workspace
from whyload.model import Code, Kind, Status, Trace
from whyload.packages.lock import Lock
from whyload.session import Harness
from whyload.wording import series


def check_names(bare: Workspace, chosen: Sequence[Chosen], wanted: Wanted) -> None:
    """The user's own skill or agent, in another vendor's folder, would contend with ours."""
    root = bare.env.root
    own: dict[tuple[Kind, str], str] = {
        (candidate.kind, name_in(candidate.path).casefold()): paths.relative(candidate.path, root)
        for candidate in bare.survey.candidates
        if candidate.kind in (Kind.SKILL, Kind.AGENT)
        and candidate.owner == root
        and not candidate.aside
        if paths.relative(bare.tree.resolve(candidate.path) or candidate.path, root)
        not in wanted.files
    }
    for one in chosen:
        primitive = one.shipped.primitive
        if rival := own.get((primitive.kind, primitive.name.casefold())):
            raise collision(one, f"your own {rival}")


def traces_of(workspace: Workspace, targets: Sequence[Harness]) -> list[Trace]:
    return [workspace.surveyed(target) for target in targets]


def shortfalls(
    after: Workspace, base: str, placements: Sequence[Placement], traces: list[Trace]
) -> list[Shortfall]:
    verifier = Verifier(after, base)
    return [found for placement in placements for found in verifier.shortfalls(placement, traces)]


def displaced(before: list[Trace], after: list[Trace], old: Lock, base: str) -> Iterator[str]:
    """Words for each of the user's own files that loads less once the plan is applied."""
    ours = {paths.join(base, name) for _, name, _ in old.owned_files()}
    for earlier, later in zip(before, after, strict=True):
        whole = {
            d.path for d in earlier.decisions if d.tier and d.status is not Status.PARTIAL
        } - ours
        lost: dict[str, list[str]] = {}
        for decision in later.decisions:
            if decision.path in whole and decision.code in (
                Code.CUT,
                Code.LISTING_CUT,
                Code.SHADOWED,
            ):
                lost.setdefault(decision.reason, []).append(
                    later.environment.display(decision.path)
                )
        for reason, files in lost.items():
            yield f"{later.harness} now gets less of your {series(files, most=3)}: {reason}"
