"""Repairs that move, link or rename a file."""

import re
from collections.abc import Iterator

from whyload import paths
from whyload.formats import frontmatter
from whyload.globs import glob_matcher
from whyload.mechanisms import locations
from whyload.model import Code, Kind
from whyload.repair.referring import links
from whyload.repair.saving import with_header
from whyload.repair.subject import Repair, Subject
from whyload.runs.naming import is_skill_file, name_in
from whyload.spec.harness import Place, is_private_name
from whyload.tree import Entry, Link
from whyload.wording import plural

_NAMED = (Kind.SKILL, Kind.AGENT, Kind.PROMPT)


def near_moves(subject: Subject) -> Iterator[Repair]:
    """Move a file to a place of its kind that its path resembles."""
    candidate, path = subject.candidate, subject.path
    if not candidate.owner or not subject.is_in_project(path):
        return
    has_header = subject.text(path).lstrip(f"{frontmatter.BOM}\r\n").startswith("---")
    if candidate.kind in (Kind.SKILL, Kind.AGENT) and not has_header:
        return  # it may be a document that is kept beside them
    written = paths.relative(path, candidate.owner).lower()
    for place in _places(subject):
        is_near = (place.folder or ".").partition("/")[0] == (written.partition("/")[0])
        is_alike = (
            "/" not in written and not place.folder and written[:4] == place.pattern[:4].lower()
        )
        if is_near or is_alike:
            target = paths.child(candidate.owner, place.path_for(name_in(path)))
            yield from move(subject, path, target, is_safe=True)


def _places(subject: Subject) -> list[Place]:
    of_kind = (place for place in subject.harness.places if place.kind is subject.candidate.kind)
    return [place for place in of_kind if not is_private_name(place.pattern)]


def namesake_moves(subject: Subject) -> Iterator[Repair]:
    """Move a file to where the harness reads one of that very name."""
    owner, name = subject.candidate.owner, paths.name(subject.path)
    if owner and subject.is_in_project(owner) and not _is_anothers(subject):
        for place in subject.harness.places:
            if paths.name(place.pattern) == name and "*" not in place.pattern:
                yield from move(subject, subject.path, paths.child(owner, place.pattern))


def relocations(subject: Subject) -> Iterator[Repair]:
    """Put a file in the harness's usual place. One that another harness reads stays, as well."""
    path, kind = subject.path, subject.candidate.kind
    # A skill that is kept outside every harness's folders may be published from there.
    is_anothers = _is_anothers(subject) or (kind is Kind.SKILL and not subject.candidate.owner)
    if kind is Kind.SKILL and not is_skill_file(path) and is_anothers:
        return
    is_document = not is_anothers and subject.problem.code is not Code.MISPLACED
    if kind is Kind.INSTRUCTION and (is_document or is_private_name(paths.name(path))):
        return  # it was not written to be the harness's main file
    if kind in (Kind.RULE, Kind.AGENT) and subject.problem.code is not Code.MISPLACED:
        is_own = any(paths.is_within(path, folder) for folder in _own_folders(subject))
        if not is_own:
            return  # another vendor's keys may load here and yet mean something else
    for target in _usual_paths(subject)[:1]:
        if not is_anothers:
            yield from move(subject, path, target)
        elif kind is Kind.SKILL:
            yield from links(subject, paths.parent(target), paths.parent(path))
        elif paths.suffix(path) == paths.suffix(target):
            yield from links(subject, target, path)


def _own_folders(subject: Subject) -> list[str]:
    home = subject.harness.home
    return [paths.child(subject.workspace.env.home, home.folder)] if home else []


def _usual_paths(subject: Subject) -> list[str]:
    candidate, harness, env = subject.candidate, subject.harness, subject.workspace.env
    if subject.is_in_project(candidate.path):
        folder, places = candidate.owner or env.root, _places(subject)
    elif collection := harness.collections.get(candidate.kind):
        roots = locations.from_home(collection.roots, harness.home)
        folder, places = env.home, [Place(candidate.kind, f"{r}/{collection.files}") for r in roots]
    elif candidate.kind is Kind.INSTRUCTION:
        own = locations.from_home(harness.instructions.personal, harness.home)
        return [paths.child(env.home, file) for file in own]
    else:
        return []
    return [paths.child(folder, place.path_for(name_in(candidate.path))) for place in places]


def _is_anothers(subject: Subject) -> bool:
    """Whether some other harness may get the file where it is, and so would lose it in a move."""
    candidate, home = subject.candidate, subject.workspace.env.home
    others = [one for one in subject.workspace.outlines if one.id != subject.harness.id]
    if not subject.is_in_project(candidate.path):
        folders = [".agents", *(one.home.folder for one in others if one.home)]
        return any(paths.is_within(candidate.path, paths.child(home, f)) for f in folders)
    written = paths.relative(candidate.path, candidate.owner or subject.workspace.env.root)
    return any(glob_matcher(place.pattern)(written) for one in others for place in one.places)


def mended_links(subject: Subject) -> Iterator[Repair]:
    """Point a blamed link that dangles at the skill, or at the folder of skills."""
    folder = paths.parent(subject.path)
    for link in subject.blamed if is_skill_file(subject.path) else ():
        if link != subject.path and subject.tree.is_link(link):
            is_of_one = paths.name(link) == paths.name(folder)
            yield from links(subject, link, folder if is_of_one else paths.parent(folder))


def copies(subject: Subject) -> Iterator[Repair]:
    for link in filter(subject.tree.is_link, subject.blamed):
        if (data := subject.data(link)) is not None:
            source = subject.show(subject.real(link))
            summary = f"replace the symlink {subject.show(link)} with a copy of {source}"
            yield Repair(summary, {link: data})


def other_name(subject: Subject) -> Iterator[Repair]:
    """Give the loser of a clash a name of its own, unless it only repeats the winner."""
    path, text = subject.path, subject.text(subject.path)
    is_copy = any(subject.text(rival) == text for rival in subject.blamed if rival != path)
    if subject.candidate.kind not in _NAMED or is_copy or not path.endswith(".md"):
        return
    old = name_in(path)
    new, (above, _, below) = f"{old}-2", path.rpartition(f"/{old}")
    if is_skill_file(path):
        above, below = paths.parent(paths.parent(path)), f"/{paths.name(path)}"
    target = f"{above}/{new}{below}"

    def renamed(header: str) -> str:
        return re.sub(r"(?m)^name:[^\r\n]*", lambda _: f"name: {new}", header)

    for moved in move(subject, path, target):
        edits = subject.edited(path, lambda text: with_header(text, renamed))
        summary = moved.summary + (f", and set its `name` to {new}" if edits else "")
        changes = moved.changes | ({target: edits[subject.real(path)]} if edits else {})
        yield Repair(summary, changes, moved.origins)


def move(subject: Subject, source: str, target: str, is_safe: bool = False) -> Iterator[Repair]:
    """Nothing unless all that moves is a plain file, the new place is free and the format holds."""
    if is_private_name(paths.name(source)) and not is_private_name(paths.name(target)):
        return  # one person's text would become the team's
    if source.endswith((".json", ".jsonc", ".json5")) and target.endswith(".md"):
        return  # it would load, as text that configures nothing
    tree, moves = subject.tree, _with_bundled(subject, source, target)
    changes: dict[str, bytes | Link | None] = {}
    for before, after in moves.items():
        data = subject.data(before) if tree.entry(before) is Entry.FILE else None
        if data is None or tree.entry(after) or before.endswith(".toml") != after.endswith(".toml"):
            return
        changes |= {before: None, after: data}
    if changes:
        along = f", with {plural(len(moves) - 1, 'bundled file')}" if len(moves) > 1 else ""
        summary = f"move {subject.show(source)} to {subject.show(target)}{along}"
        yield Repair(summary, changes, {new: old for old, new in moves.items()}, is_safe=is_safe)


def _with_bundled(subject: Subject, source: str, target: str) -> dict[str, str]:
    """Map each file that has to move to its new path. A folder cannot move into itself."""
    old, new = paths.parent(source), paths.parent(target)
    if not is_skill_file(source) or old == new:
        return {source: target}
    if paths.is_within(new, old):
        return {}
    bundled = subject.tree.walk(old, links=False)
    return {path: paths.child(new, paths.relative(path, old)) for path in bundled} | {
        source: target
    }
