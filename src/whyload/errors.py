"""The errors that whyload raises on purpose."""

from collections.abc import Iterable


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
