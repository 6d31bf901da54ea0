"""Was a sentence in the request when each file was edited?"""

from enum import StrEnum

from msgspec import Struct

from whyload.engine.workspace import Workspace
from whyload.explain.sentences import holds, normalize
from whyload.replay.history import Evidence, History, Standing, Thread


class Answer(StrEnum):
    YES = "yes"
    NO = "no"
    UNRECORDED = "not recorded"


class Edit(Struct, frozen=True):
    turn: int
    subagent: str | None
    path: str
    answer: Answer
    standing: Standing


def edits_of(history: History) -> list[Edit]:
    return [
        Edit(turn, thread.name, path, _answer(history, thread, turn, standing), standing)
        for thread in history.threads
        for turn, path, standing in thread.edits
    ]


def _answer(history: History, thread: Thread, turn: int, standing: Standing) -> Answer:
    if standing.nearest:
        is_predicted = standing.nearest.evidence is Evidence.PREDICTED
        return Answer.UNRECORDED if is_predicted or standing.nearest.changed_since else Answer.YES
    if any(arrival.changed_since and arrival.turn <= turn for arrival in thread.arrivals):
        return Answer.UNRECORDED  # it may have stood in that file's earlier text
    # A sentence that turns up in the history at some point has its home there, not in the prompt.
    is_known = history.has_prompt or thread.sightings
    return Answer.NO if is_known else Answer.UNRECORDED


def homes_of(workspace: Workspace, sentence: str) -> list[str]:
    """Find the project's context files that hold the sentence now."""
    wanted = normalize(sentence)
    files = (candidate.path for candidate in workspace.survey.candidates if not candidate.aside)
    found = (path for path in files if holds(workspace.tree.text(path) or "", wanted))
    return list(map(workspace.env.display, found))
