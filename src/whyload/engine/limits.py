"""Which of whyload's own limits an answer ran into, and so where it may be wrong."""

from collections.abc import Iterable

from whyload.engine.survey import Survey
from whyload.model import Code, Notice, Trace


def limits_passed(traces: Iterable[Trace], survey: Survey | None = None) -> tuple[Notice, ...]:
    """List each limit once, however many harnesses met it. Files set aside do not count."""
    aside = {c.path for c in survey.candidates if c.aside} if survey else set()
    noticed = (n for t in traces for n in t.notices if n.problem.code is Code.OVER_LIMIT)
    own = (notice for notice in noticed if notice.path not in aside)
    return tuple(dict.fromkeys([*(survey.limits if survey else ()), *own]))
