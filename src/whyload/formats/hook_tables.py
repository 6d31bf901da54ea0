"""The table of events and handlers that most harnesses' hook settings share."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from whyload.formats.settings import Table, line_of


class Handler(Struct, frozen=True):
    event: str
    matcher: str | None
    fields: Table  # `type`, `command`, `timeout` and so on, as written
    grouped: bool  # inside `{"matcher": …, "hooks": […]}`, not directly under the event
    group: Table = {}  # the entry of the event's list that holds it, or is it
    position: tuple[int, int] = (0, 0)  # of that entry, and of the handler in it

    def line(self, text: str, command: str) -> int | None:
        """Say where the handler that runs `command` stands in the settings file's text."""
        return line_of(text, self.event, command.strip().partition("\n")[0] or self.event)


def handlers(events: Any) -> Iterator[Handler]:
    """Yield every handler in `{EVENT: [group or handler, …]}`, in order.

    Other shapes are passed over.
    """
    for event, entries in events.items() if isinstance(events, dict) else ():
        for outer, entry in enumerate(_tables(entries)):
            matcher = entry["matcher"] if isinstance(entry.get("matcher"), str) else None
            grouped = "hooks" in entry
            for inner, fields in enumerate(_tables(entry["hooks"]) if grouped else [entry]):
                yield Handler(event, matcher, fields, grouped, entry, (outer, inner))


def json_output(stdout: str) -> Table | None:
    """Parse a hook's stdout as a JSON object, or return None if it is anything else."""
    try:
        value = json.loads(stdout)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _tables(value: Any) -> list[Table]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
