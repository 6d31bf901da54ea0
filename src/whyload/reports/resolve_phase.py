"""What `why` says of a primitive whose package is not installed, out of date or edited."""

from collections.abc import Sequence

from msgspec.structs import replace

from whyload import paths
from whyload.errors import WhyloadError
from whyload.load.classify import name_in
from whyload.load.workspace import Workspace
from whyload.model import Code, Phase, Status
from whyload.packages.package import PROJECT
from whyload.packages.status import Trouble, Unresolved, record_of, unresolved
from whyload.reports.targets import Target, TargetKind
from whyload.reports.why import Explanation, Verdict
from whyload.session import Harness


def of_absent(
    workspace: Workspace, text: str, harnesses: Sequence[Harness], error: WhyloadError
) -> Explanation:
    """For a target that is nowhere in the project. Raises `error` if no package explains that."""
    missing = [one for one in unresolved(workspace) if one.trouble is Trouble.NOT_INSTALLED]
    path, name = workspace.locate(text), text.lstrip("/$@").casefold()
    for one in missing:
        names = (name_in(one.place.path), one.package, paths.name(one.package))
        if one.place.path == path or name in map(str.casefold, names):
            verdicts = tuple(
                _silenced(_blank(harness, one.place.path), one) for harness in harnesses
            )
            return Explanation(Target(text, TargetKind.NAME, (one.place,)), verdicts)
    if missing:
        hint = f"resolve: {missing[0].reason}, so it may be there; {missing[0].fix}"
        raise WhyloadError(str(error), hint) from error
    raise error


def amended(workspace: Workspace, explanation: Explanation) -> Explanation:
    troubles = unresolved(workspace)
    places = {place.path for place in explanation.target.places}
    is_source = any("/.apm/" in path for path in places)
    if is_source and record_of(workspace).lock is None:
        place = explanation.target.places[0]
        troubles.append(
            Unresolved(Trouble.STALE_LOCK, place, PROJECT, ".apm/ has not been installed")
        )
    stale = next(
        (u for u in troubles if u.trouble is Trouble.STALE_LOCK and u.package == PROJECT), None
    )
    names = {name_in(path) for path in places}
    missing = (
        u for u in troubles if u.trouble is Trouble.NOT_INSTALLED and name_in(u.place.path) in names
    )
    gone = list(missing)

    def amend(verdict: Verdict) -> Verdict:
        harness = workspace.harness(verdict.harness)
        folders = tuple(f"/{place.folder}/" for place in harness.places if place.folder)
        lost = (one for one in gone if any(folder in one.place.path for folder in folders))
        if verdict.phase is Phase.MATERIALIZE and (
            cause := next(lost, stale if is_source else None)
        ):
            return _silenced(verdict, cause)
        bearing = [
            u for u in troubles if u.place.path == verdict.path or u.trouble is Trouble.STALE_LOCK
        ]
        return replace(
            verdict,
            notes=(*verdict.notes, *(f"resolve: {_said(workspace, u, verdict)}" for u in bearing)),
        )

    return replace(explanation, verdicts=tuple(map(amend, explanation.verdicts)))


def _said(workspace: Workspace, one: Unresolved, verdict: Verdict) -> str:
    where = "" if one.place.path == verdict.path else f"{workspace.env.display(one.place.path)}: "
    return f"{where}{one.reason}; {one.fix}"


def _silenced(verdict: Verdict, one: Unresolved) -> Verdict:
    return replace(
        verdict,
        phase=Phase.RESOLVE,
        code=Code.NOT_INSTALLED,
        reason=one.reason,
        causes=(one.place,),
        fix=one.fix,
        fact=None,
    )


def _blank(harness: Harness, path: str) -> Verdict:
    return Verdict(
        harness=harness.id,
        basis=harness.basis,
        version=harness.facts.version,
        path=path,
        status=Status.SILENT,
        reason="",
    )
