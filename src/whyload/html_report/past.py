"""What the page shows of the commits: the costs over the latest ones."""

from collections.abc import Sequence

from msgspec import to_builtins

from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.explain.documents import Json
from whyload.history.commits import line_of
from whyload.history.costs import history_of

# A commit may cost a trace, and a trace grows with the context files. So a project with more of
# those gets fewer commits.
MOST_COMMITS, _FEWEST_COMMITS, _COMMITS_TIMES_FILES = 300, 10, 30_000


def history_data(workspace: Workspace, named: Sequence[str], model: str | None) -> Json | None:
    """Return None if there is no past to chart, or if git cannot give it."""
    affordable = _COMMITS_TIMES_FILES // (len(workspace.survey.candidates) or 1)
    most = min(MOST_COMMITS, max(_FEWEST_COMMITS, affordable))
    harnesses = workspace.in_use(named) or workspace.assumed
    try:
        if len(line_of(workspace.env.root, None, most=2).commits) < 2:
            return None
        found: Json = to_builtins(history_of(workspace, harnesses, model=model, most=most))
    except (WhyloadError, OSError):
        return None
    return found
