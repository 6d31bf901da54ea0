"""What a real run's transcript shows, beside what the load model predicts."""

from whyload.load.workspace import Workspace
from whyload.replay.finding import chosen
from whyload.replay.history import Source
from whyload.replay.reading import read

__all__ = ["Source", "series_of"]


def series_of(workspace: Workspace, path: str) -> list[dict[str, int]]:
    """For each turn of the main thread, the request's tokens by source, in stacking order.

    `path` is a transcript's file, or a run's id. Raises WhyloadError if it is neither.
    """
    turns = read(workspace, chosen(workspace, path)).main.turns
    return [{source.value: size for source, size in turn.by_source.items()} for turn in turns]
