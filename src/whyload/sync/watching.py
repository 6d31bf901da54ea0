"""Pick the few nested instruction files that a trial traces. The proof looks at them all."""

from collections.abc import Iterable

from whyload import paths
from whyload.model import Candidate, Kind
from whyload.tree import Tree


def watched_guides(
    tree: Tree, root: str, candidates: Iterable[Candidate], folder: str
) -> list[Candidate]:
    """List the files that a form for `folder` might hide, cut or double.

    Those are the files on the way to it, and of the other folders one for each set of file names.
    That one has the most text on its way, so it is the first to pass a harness's limit.
    """
    guides: dict[str, list[Candidate]] = {}
    for one in candidates:
        if one.kind is Kind.INSTRUCTION and one.owner and one.owner != root:
            guides.setdefault(one.owner, []).append(one)

    def on_the_way(to: str) -> list[Candidate]:
        return [one for above in paths.upward(to, root) for one in guides.get(above, ())]

    def size(owner: str) -> int:
        return sum(len(tree.text(one.path) or "") for one in on_the_way(owner))

    def shape(owner: str) -> object:
        names = frozenset(paths.relative(one.path, owner) for one in guides[owner])
        return names, paths.is_within(owner, folder)

    others = sorted(guides.keys() - set(paths.upward(folder, root)))
    largest = {shape(owner): owner for owner in sorted(others, key=size)}
    return [*on_the_way(folder), *(one for owner in largest.values() for one in guides[owner])]
