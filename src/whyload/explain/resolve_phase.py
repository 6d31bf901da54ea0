"""What `why` says of a primitive whose package is not installed, out of date or edited."""

from collections.abc import Sequence

from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.explain.targets import Target, TargetKind, bare_name, is_package_source
from whyload.explain.why import Explanation, Verdict
from whyload.model import Cause, Code, Phase, Status
from whyload.packages.package import PROJECT
from whyload.packages.status import Trouble, Unresolved, record_of, unresolved
from whyload.runs.naming import name_in
from whyload.spec.harness import Harness
from whyload.wording import suggestion


def of_absent(
    workspace: Workspace, text: str, harnesses: Sequence[Harness], error: WhyloadError
) -> Explanation:
    """Explain a target that is nowhere in the project. Raises `error` if no package does."""
    missing = [one for one in unresolved(workspace) if one.trouble is Trouble.NOT_INSTALLED]
    path, name = workspace.locate(text), bare_name(text)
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
    """Blame the install where it explains a silence, and otherwise note what bears on the file."""
    places = explanation.target.places
    troubles = unresolved(workspace)
    is_source = any(is_package_source(place.path) for place in places)
    if is_source and record_of(workspace).lock is None:
        reason = ".apm/ has not been installed"
        troubles = [*troubles, Unresolved(Trouble.STALE_LOCK, places[0], PROJECT, reason)]

    def amend(verdict: Verdict) -> Verdict:
        if verdict.phase is Phase.MATERIALIZE:
            harness = workspace.harness(verdict.harness)
            if cause := _missing_copy(troubles, places, harness):
                return _silenced(verdict, cause)
            if is_source and (cause := _stale_sources(troubles)):
                return _silenced(verdict, cause)
        notes = (
            f"resolve: {_said(workspace, one, verdict)}"
            for one in troubles
            if one.place.path == verdict.path or one.trouble is Trouble.STALE_LOCK
        )
        return replace(verdict, notes=(*verdict.notes, *notes))

    return replace(explanation, verdicts=tuple(map(amend, explanation.verdicts)))


def _missing_copy(
    troubles: list[Unresolved], places: Sequence[Cause], harness: Harness
) -> Unresolved | None:
    """Find the file of that name that an install would put in this harness's folders."""
    names = {name_in(place.path) for place in places}
    folders = [f"/{place.folder}/" for place in harness.places if place.folder]
    for one in troubles:
        is_absent = one.trouble is Trouble.NOT_INSTALLED and name_in(one.place.path) in names
        if is_absent and any(folder in one.place.path for folder in folders):
            return one
    return None


def _stale_sources(troubles: list[Unresolved]) -> Unresolved | None:
    stale = (one for one in troubles if one.trouble is Trouble.STALE_LOCK)
    return next((one for one in stale if one.package == PROJECT), None)


def _said(workspace: Workspace, one: Unresolved, verdict: Verdict) -> str:
    where = "" if one.place.path == verdict.path else f"{workspace.env.display(one.place.path)}: "
    return f"{where}{one.reason}; {suggestion(one.fix)}"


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
        version=harness.version,
        path=path,
        status=Status.SILENT,
        reason="",
    )
