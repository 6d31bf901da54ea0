"""Turn the advice in each verdict into a traced fix, or else word it as a suggestion."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from whyload.engine.workspace import Workspace
from whyload.explain.targets import Target, candidate_for
from whyload.model import Aside, Candidate, Cause, Code, Kind, Problem, Scenario, Status, Trace
from whyload.repair.allowance import Allowance
from whyload.repair.offers import Offers
from whyload.repair.subject import Subject
from whyload.spec.versions import bare_id
from whyload.wording import suggestion

if TYPE_CHECKING:
    from whyload.explain.why import Explanation, Verdict

_FILES_FOR_TRIALS = 4000  # under each harness, which takes about a second


def with_fixes(
    workspace: Workspace,
    explanation: "Explanation",
    scenario: Scenario,
    verdict_of: "Callable[[Workspace, Trace, Target], Verdict]",
) -> "Explanation":
    """A fix counts as traced only if `verdict_of`, asked again, says that the target arrives."""

    def offered(verdict: "Verdict") -> "Verdict":
        if not (advice := verdict.fix):
            return verdict
        known = (c for c in workspace.survey.candidates if c.path == verdict.path)
        candidate = next(known, None) or candidate_for(workspace, verdict.path)
        if candidate.aside is Aside.LOOKALIKE:
            note = "it may be an ordinary document, in which case nothing needs to change"
            verdict = replace(verdict, notes=(*verdict.notes, note))
        enough = [Status.LOADED, Status.ELIGIBLE]
        enough += [Status.MANUAL] if candidate.kind is Kind.PROMPT else []

        def is_answered(after: Workspace, trace: Trace, path: str) -> bool:
            places = [place for place in explanation.target.places if place.path == verdict.path]
            target = replace(explanation.target, places=(Cause(path, places[0].line),))
            return verdict_of(after, trace, target).status in enough

        subject = verdict.code and Subject(
            workspace=workspace,
            harness=workspace.harness(verdict.harness),
            candidate=candidate,
            problem=Problem(verdict.code, verdict.reason, advice, verdict.causes),
            scenario=scenario,
            is_answered=is_answered,
        )
        offer = Offers(Allowance(_FILES_FOR_TRIALS, _FILES_FOR_TRIALS)).offer(
            advice, subject or None
        )
        if not offer.is_traced and _is_for_sync(workspace, explanation, verdict, candidate):
            command = f"`whyload sync --harness {bare_id(verdict.harness)}`"
            return replace(verdict, fix=suggestion(f"run {command}, or {advice}"))
        return replace(verdict, fix=offer.fix, fix_traced=offer.is_traced, fix_files=offer.files)

    return replace(explanation, verdicts=tuple(map(offered, explanation.verdicts)))


def _is_for_sync(
    workspace: Workspace, explanation: "Explanation", verdict: "Verdict", candidate: Candidate
) -> bool:
    """Say whether it is a shared file of the project's that sync may yet bring to the harness."""
    if verdict.code is not Code.NOT_READ or candidate.aside or not candidate.owner:
        return False
    is_read = any(one.tier and one.path == verdict.path for one in explanation.verdicts)
    is_source = is_read and candidate.kind not in (Kind.SETTINGS, Kind.RESOURCE)
    if not is_source or workspace.unshared([verdict.path]):
        return False
    from whyload.packages.sync_record import read_record

    left_out = read_record(workspace.tree, workspace.env.root).left_out
    tried = bare_id(verdict.harness), workspace.env.display(verdict.path)
    return all((one.harness, one.source) != tried for one in left_out)
