"""Reading a primitive's file, and what can go wrong before a harness gets to judge it."""

from collections.abc import Callable, Hashable
from typing import TypeVar

from whyload import paths
from whyload.errors import LimitError
from whyload.model import Code, Fact, Item, Problem
from whyload.runs.run import Run
from whyload.tree.base import MAX_LINK_HOPS, Tree

Parsed = TypeVar("Parsed")


def read_parsed(
    run: Run, item: Item, parse: Callable[[str], Parsed], key: Hashable = None
) -> Parsed | None:
    """Parse a file's text once for all launches. The caller handles a ParseError.

    None for a file that is missing, or that is unreadable or past a limit and so has its decision.
    """
    if (text := run.read(item)) is None:
        return None
    try:
        return run.tree.remember((key or parse, item.path), lambda: parse(text))
    except LimitError as error:
        run.give_up(item, error)
        return None


def blank(fact: Fact | None = None) -> Problem:
    return Problem(Code.EMPTY, "it has no text", "fill it or remove it", fact=fact)


def link_end(tree: Tree, path: str) -> str | None:
    """Where a chain of symlinks ends, whether or not anything is there. None if it loops."""
    for _ in range(MAX_LINK_HOPS):
        if not tree.is_link(path):
            return path
        link = tree.landing_place(path)
        path = paths.join(paths.parent(link), tree.raw_target(link))
    return None
