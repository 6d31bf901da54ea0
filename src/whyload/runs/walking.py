"""Search a harness's folder, and give notice where whyload's own limits end the search."""

from collections.abc import Callable, Iterator
from typing import Any

from whyload import paths
from whyload.model import Code, Problem
from whyload.runs.run import Run
from whyload.tree import Entry, Tree
from whyload.tree.base import MAX_WALK_DEPTH, MAX_WALK_FOLDERS

TOO_MANY_FOLDERS = f"it holds more than whyload's limit of {MAX_WALK_FOLDERS:,} folders"
_TOO_DEEP = f"its folders nest past whyload's depth limit of {MAX_WALK_DEPTH}"


def walk(
    run: Run,
    folder: str,
    *,
    hidden: bool = True,
    links: bool = True,
    order: Callable[[str], Any] | None = None,
) -> Iterator[str]:
    """`Tree.walk`, for a folder that the harness searches to any depth."""
    tree, key = run.tree, (_limit_passed, folder, hidden, links)
    if limit := tree.remember(key, lambda: _limit_passed(tree, folder, hidden, links)):
        notice_partial_search(run, folder, limit)
    return tree.walk(folder, hidden=hidden, links=links, order=order)


def notice_partial_search(run: Run, folder: str, limit: str) -> None:
    reason = f"{limit}, so the agent may load files that whyload has not seen"
    run.notice(folder, None, Problem(Code.OVER_LIMIT, reason, "move the other folders out of it"))


def _limit_passed(tree: Tree, root: str, hidden: bool, links: bool) -> str | None:
    pending: list[tuple[str, tuple[str | None, ...]]] = [(root, (tree.resolve(root),))]
    for _ in range(MAX_WALK_FOLDERS):
        folder, inside = pending.pop()
        if len(inside) > MAX_WALK_DEPTH + 1:
            return _TOO_DEEP
        for name, entry in tree.listing(folder).items():
            is_entered = entry is Entry.FOLDER or (links and entry is Entry.LINK)
            if is_entered and (hidden or not name.startswith(".")):
                path = paths.child(folder, name)
                if tree.is_folder(path) and (real := tree.resolve(path)) not in inside:
                    pending.append((path, (*inside, real)))
        if not pending:
            return None
    return TOO_MANY_FOLDERS
