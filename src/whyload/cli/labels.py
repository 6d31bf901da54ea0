"""The words and colours that the commands share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from whyload.cli.screen import Screen, Styled
from whyload.engine.unmodelled import Unmodelled
from whyload.engine.workspace import Workspace
from whyload.model import Basis, Cause, Environment, Notice, Status
from whyload.spec.versions import Answered, bare_id
from whyload.wording import plural, series

TOKEN_NOTE = "Tokens are counted with OpenAI's o200k tokenizer; Claude's give more."
DOCUMENTED_NOTE = "* Modelled from its documentation; we have not recorded the real agent."
TIER_MEANINGS = {
    "scoped": "once the agent works on a matching file",
    "on demand": "if the model picks it",
    "invoked": "if it is called by name",
}

_PLAIN_WORDS = {Status.SILENT: "not loaded", Status.PARTIAL: "cut"}
_COLOURS = {
    Status.LOADED: "green",
    Status.PARTIAL: "yellow",
    Status.ELIGIBLE: "cyan",
    Status.MANUAL: "blue",
    Status.SILENT: "red",
}


def harness_label(harness: str, basis: Basis) -> str:
    return harness if basis is Basis.OBSERVED else f"{harness}*"


def draw_documented_note(screen: Screen, bases: Iterable[Basis]) -> None:
    """Explain the star in `harness_label`, if one was drawn."""
    if any(basis is not Basis.OBSERVED for basis in bases):
        screen.gap()
        screen.paragraph(Styled(DOCUMENTED_NOTE, "dim"))


def versions_line(versions: Iterable[Answered]) -> str:
    """Name the versions that an answer is about, those in doubt first. Empty if there is none."""
    ordered = sorted(versions, key=lambda one: not one.doubt)
    names = [one.label for one in ordered]
    return f"For {series(names, most=5)}." if names else ""


def uncounted_lines(by_harness: Mapping[str, Iterable[Notice]]) -> Iterator[str]:
    """Say what the totals leave out, in one line for all that the same step would add."""
    by_fix: dict[str, tuple[dict[str, None], dict[str, None]]] = {}
    for harness, notices in by_harness.items():
        for problem in (notice.problem for notice in notices):
            harnesses, reasons = by_fix.setdefault(problem.fix, ({}, {}))
            harnesses[harness] = reasons[problem.reason] = None
    for fix, (harnesses, reasons) in by_fix.items():
        left_out = series(reasons, most=3)
        yield f"The total for {series(harnesses, most=20)} is incomplete: {left_out}; {fix}."


def unmodelled_line(env: Environment, found: Sequence[Unmodelled]) -> str:
    firsts = {one.agent: one.path for one in reversed(found)}
    agents = series(f"{agent} ({env.display(firsts[agent])})" for agent in reversed(firsts))
    return agents and f"whyload does not model {agents}, so it cannot say what loads there."


def more_agents_line(workspace: Workspace, answered: Iterable[str]) -> str:
    more = len(workspace.outlines) - len(set(map(bare_id, answered)))
    return f"`--harness all` adds {plural(more, 'more agent')}." if more else ""


def status_word(status: Status) -> str:
    return _PLAIN_WORDS.get(status, status)


def status_label(status: Status) -> Styled:
    return Styled(status_word(status), _COLOURS[status])


def place(env: Environment, cause: Cause) -> str:
    return env.display(cause.path) + (f":{cause.line}" if cause.line else "")


def folder_label(env: Environment, folder: str) -> str:
    return "the project root" if folder == env.root else f"{env.display(folder)}/"
