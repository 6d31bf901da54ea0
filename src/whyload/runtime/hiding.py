"""The skills that a harness's own settings keep from its model, and so from the router."""

from collections.abc import Iterable

from whyload.engine.workspace import Workspace
from whyload.model import Code, Decision, Kind, Scenario, Status
from whyload.spec.harness import Harness


def skills_known_to(workspace: Workspace, harness: Harness) -> list[Decision]:
    trace = workspace.trace(harness, Scenario(), kinds={Kind.SKILL}, counted=False)
    return [d for d in trace.decisions if d.kind is Kind.SKILL and d.name]


def hidden_among(known: list[Decision]) -> set[str]:
    return {d.name or "" for d in known if d.code is Code.DISABLED or d.status is Status.MANUAL}


def hidden_by_all(workspace: Workspace, harness_ids: Iterable[str]) -> set[str]:
    """Find the skills that every named harness hides. With no harness named, none is."""
    each = [hidden_among(skills_known_to(workspace, workspace.harness(h))) for h in harness_ids]
    return set.intersection(*each) if each else set()
