"""Regular expressions that are compiled on first use.

A run imports some hundreds and uses few, and compiling them all would be a fifth of its start-up.
"""

from __future__ import annotations

import re

TYPE_CHECKING = False  # the hook imports this, and cannot spare the time for typing
if TYPE_CHECKING:
    from typing import Any, AnyStr


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Use it for a constant, in place of `re.compile`. The functions of `re` do not take it."""
    return Deferred(pattern, flags)  # type: ignore[return-value]


class Deferred:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # copy and pickle look for such names before __init__ has run
            raise AttributeError(name)
        found = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, found)
        return found
