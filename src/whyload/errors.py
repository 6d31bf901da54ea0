"""The errors that whyload raises on purpose."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

MCP_HINT = "run `pip install 'whyload[mcp]'` in its environment, or `pipx inject whyload mcp`"


class WhyloadError(Exception):
    """Bad usage or unusable input. `hint` says what to do next, and `details` are further lines."""

    def __init__(self, message: str, hint: str | None = None, details: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.hint, self.details = hint, list(details)


class Refusal(WhyloadError):
    """The request is well-formed, but conflicts with the project or would lose something."""


class ParseError(WhyloadError):
    """Text that is not valid in its format. `line` counts from 1."""

    def __init__(self, message: str, line: int | None = None, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.line = line


class LimitError(ParseError):
    """Input past one of whyload's own limits, which says nothing about what a harness does."""


def raise_together(errors: Sequence[WhyloadError]) -> None:
    """Raise the first error with the others as its details, so that one run shows them all."""
    distinct = list({str(error): error for error in errors}.values())
    if len(distinct) == 1:
        raise distinct[0]
    if distinct:
        first, details = distinct[0], [*distinct[0].details]
        for error in distinct[1:]:
            hint = f" ({error.hint})" if error.hint and error.hint != first.hint else ""
            details += [f"also: {error}{hint}", *error.details]
        kind = Refusal if all(isinstance(error, Refusal) for error in distinct) else WhyloadError
        raise kind(str(first), first.hint, details) from first


def all_of(work: Callable[[T], R], subjects: Iterable[T]) -> list[R]:
    """Do the work for every subject, even if it fails for some, and raise the errors together."""
    results, errors = [], []
    for subject in subjects:
        try:
            results.append(work(subject))
        except WhyloadError as error:
            errors.append(error)
    raise_together(errors)
    return results
