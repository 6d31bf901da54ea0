"""Hand a group of options to a command as one object."""

import functools
from collections.abc import Callable
from typing import Any

Callback = Callable[..., None]


def grouped(
    name: str, group: Any, *options: Callable[[Callback], Callback]
) -> Callable[[Callback], Callback]:
    """`group` is a named tuple whose fields are the options' names."""

    def decorate(callback: Callback) -> Callback:
        @functools.wraps(callback)
        def with_group(**values: Any) -> None:
            together = group(*(values.pop(field) for field in group._fields))
            callback(**values, **{name: together})

        decorated: Callback = with_group
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate
