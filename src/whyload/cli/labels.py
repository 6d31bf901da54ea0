"""The words and colours that the commands share."""

from collections.abc import Iterable

from whyload.cli.screen import Screen, Styled
from whyload.model import Basis, Cause, Environment, Status

TOKEN_NOTE = "Tokens are o200k counts; Claude's tokenizers give more."
DOCUMENTED_NOTE = "* from its documentation, not observed."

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
    """The meaning of the star in `harness_label`, if one was drawn."""
    if any(basis is not Basis.OBSERVED for basis in bases):
        screen.gap()
        screen.paragraph(Styled(DOCUMENTED_NOTE, "dim"))


def status_label(status: Status) -> Styled:
    return Styled(status, _COLOURS[status])


def place(env: Environment, cause: Cause) -> str:
    return env.display(cause.path) + (f":{cause.line}" if cause.line else "")


def folder_label(env: Environment, folder: str) -> str:
    return "the project root" if folder == env.root else f"{env.display(folder)}/"
