"""A harness asks for AGENTS.md, and a disk that ignores letter case gives it agents.md."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from whyload.model import Trace
from whyload.spec.versions import transformed
from whyload.tree import Tree

_PATH_FIELDS = ("path", "via", "folder")


def respelled(tree: Tree, trace: Trace) -> Trace:
    """Give each path in the trace the letter case that it has in the tree."""
    return with_paths(trace, tree.spelled) if tree.has_respelled else trace


def with_paths(trace: Trace, change: Callable[[str], str]) -> Trace:
    def respell(value: Any) -> Any:
        if not isinstance(value, Struct):
            return value
        written = ((name, getattr(value, name, None)) for name in _PATH_FIELDS)
        changes = {name: new for name, old in written if old and (new := change(old)) != old}
        return replace(value, **changes) if changes else value

    return transformed(trace, respell)
