"""Put a thing's new name in the place of its old one, and leave every other byte."""

from collections.abc import Iterable

from msgspec import Struct

from whyload.formats.comparable import lines_of
from whyload.repair.subject import Repair
from whyload.tree import READ_LIMIT, Tree
from whyload.wording import series


class Respelling(Struct, frozen=True, order=True):
    line: int
    start: int  # the index of `old` in its line
    old: str
    new: str


def respelled(tree: Tree, file: str, shown: str, edits: Iterable[Respelling]) -> list[Repair]:
    """Make one repair for the whole file, since each further one would cost a whole audit."""
    if tree.size(file) > READ_LIMIT:
        return []
    lines = tree.read(file).decode("utf-8", "surrogateescape").split("\n")
    before, made = list(lines), list[Respelling]()
    for edit in sorted(set(edits), reverse=True):
        line = lines[edit.line - 1]
        if line.startswith(edit.old, edit.start):
            lines[edit.line - 1] = (
                line[: edit.start] + edit.new + line[edit.start + len(edit.old) :]
            )
            made.insert(0, edit)
    if not made:
        return []
    old_lines = "\n".join(before[edit.line - 1] for edit in made).encode(errors="surrogateescape")
    changes = dict.fromkeys(f"{edit.old} to {edit.new}" for edit in made)
    repair = Repair(
        f"change {series(changes, most=3)} in {shown}",
        {tree.resolve(file) or file: "\n".join(lines).encode("utf-8", "surrogateescape")},
        is_safe=True,
        reworded=frozenset(lines_of(old_lines.decode(errors="replace"))),
    )
    return [repair]
