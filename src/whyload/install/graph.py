"""Questions about an installed closure, answered from the lock alone."""

from collections.abc import Iterator

from whyload.packages.lock import Lock
from whyload.packages.package import PROJECT


def parents(lock: Lock, name: str) -> dict[str, str]:
    """Return every package that asks for `name`, with the ref that it asks for."""
    return {parent: p.requires[name] for parent, p in lock.packages.items() if name in p.requires}


def owners(lock: Lock, name: str) -> list[str]:
    """List the packages that wrote a file, something below a folder, or keys in a settings file."""
    prefix = f"{name}/"
    found = [
        owner for owner, file, _ in lock.owned_files() if file == name or file.startswith(prefix)
    ]
    return list(dict.fromkeys([*found, *(row.owner for row in lock.settings if row.file == name)]))


def outline(
    lock: Lock, top: str = PROJECT, *, upward: bool = False
) -> Iterator[tuple[int, str, str, bool]]:
    """Depth, package, ref, and whether it came before and so is not entered again."""
    seen, stack = set(), [(0, top, "")]
    while stack:
        depth, name, ref = stack.pop()
        yield depth, name, ref, name in seen
        if name not in seen and name in lock.packages:
            seen.add(name)
            edges = parents(lock, name) if upward else lock.packages[name].requires
            stack += [
                (depth + 1, inner, asked) for inner, asked in sorted(edges.items(), reverse=True)
            ]
