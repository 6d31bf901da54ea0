"""Start the chosen servers, and say what became of each."""

from collections.abc import Sequence
from importlib.util import find_spec

from msgspec import Struct

from whyload.engine.workspace import Workspace
from whyload.errors import MCP_HINT, WhyloadError
from whyload.formats.server_sizes import Measurement
from whyload.measure.choosing import Subject
from whyload.measure.expanding import Expansion
from whyload.measure.offer import Failure, Offer, Outcome, measurement_of
from whyload.wording import clip, series

DEFAULT_TIME_LIMIT = 30.0
_LONGEST_QUOTATION = 200
_FIXES = {
    Outcome.FAILED: "make it start by hand, then measure it again",
    Outcome.TIMED_OUT: "raise --timeout if it is only slow",
    Outcome.NEEDS_LOGIN: "whyload signs in nowhere, so give it a token in its headers",
    Outcome.ENDLESS: "report that to its authors",
}


class Result(Struct, frozen=True):
    subject: Subject
    outcome: Outcome
    measurement: Measurement | None = None
    pages: int = 0
    reason: str | None = None
    fix: str | None = None


def require_sdk() -> None:
    if find_spec("mcp") is None:
        raise WhyloadError("measuring needs the MCP SDK", MCP_HINT)


def measure(workspace: Workspace, subjects: Sequence[Subject], time_limit: float) -> list[Result]:
    from whyload.measure.client import ask_all

    expansions = [Expansion(workspace, subject.servers[0]) for subject in subjects]
    answers = ask_all([one.definition for one in expansions], time_limit)
    return [
        Result(
            subject,
            Outcome.MEASURED,
            measurement_of(subject, answer, workspace.counter, expansion.safe_name),
            answer.pages,
        )
        if isinstance(answer, Offer)
        else _failed(subject, answer, expansion)
        for subject, answer, expansion in zip(subjects, answers, expansions, strict=True)
    ]


def _failed(subject: Subject, failure: Failure, expansion: Expansion) -> Result:
    said = clip(expansion.safe(failure.said), _LONGEST_QUOTATION)
    reason = expansion.safe(failure.reason) + (f" ({said})" if said else "")
    fix = _FIXES[failure.outcome]
    if expansion.unset:
        fix = f"its definition refers to {series(sorted(expansion.unset))}, which you have not set"
    return Result(subject, failure.outcome, reason=reason, fix=fix)
