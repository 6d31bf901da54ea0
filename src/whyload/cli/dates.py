"""The `--since` option."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta

import click

from whyload.cli.grouping import Callback
from whyload.regexes import regex

_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_AGO = regex(r"(\d{1,4})[ .]?(d|w|m|y|day|week|month|year)s?(?:[ .]ago)?", re.IGNORECASE)
_FORMS = "a date such as 2026-01-31, or an age such as 30d or '6 months ago'"


def since_option(meaning: str) -> Callable[[Callback], Callback]:
    """The command gets a datetime with its zone, or None."""
    return click.option(
        "--since",
        metavar="DATE",
        callback=lambda _context, _option, written: None if written is None else _moment(written),
        help=f"{meaning} DATE is {_FORMS}.",
    )


def _moment(written: str) -> datetime:
    """Git's own parser is not used, since it takes any unknown word for the present."""
    try:
        if age := _AGO.fullmatch(written.strip()):
            days = next(n for unit, n in _DAYS.items() if unit.startswith(age[2].lower()))
            return datetime.now().astimezone() - timedelta(days=days * int(age[1]))
        return datetime.fromisoformat(written.strip()).astimezone()
    except (ValueError, OverflowError, OSError) as error:
        raise click.BadParameter(f"{written!r} is not {_FORMS}") from error
