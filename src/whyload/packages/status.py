"""The resolve phase: what is declared and not installed, out of date, or edited since."""

from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum

from msgspec import Struct

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import ParseError, WhyloadError
from whyload.formats import blocks
from whyload.formats.comparable import body_lines_of
from whyload.formats.conflicts import find_conflicts
from whyload.model import Cause
from whyload.packages import phantoms
from whyload.packages.contents import Contents
from whyload.packages.lock import BLOCK_NAME, EMPTY, MEND_HINT, Lock, hash_of, is_link_as_text
from whyload.packages.package import PROJECT, Package, Pin, Site
from whyload.packages.record import Record, project_folder

_INSTALL = "run `whyload install`"
_NO_LINKS = "run `whyload install --no-links`, which writes copies"
_KEEP = "move the change into the package or an override, or undo it with `whyload install --force`"


class Trouble(StrEnum):
    NOT_INSTALLED = "not-installed"
    STALE_LOCK = "stale-lock"
    EDITED = "edited-install"
    PHANTOM = "phantom"


class Unresolved(Struct, frozen=True):
    trouble: Trouble
    place: Cause
    package: str
    reason: str
    fix: str = _INSTALL


def record_of(workspace: Workspace) -> Record:
    env = workspace.env
    site = Site(project_folder(workspace.tree, env.cwd, env.root), env.home, allow_insecure=True)
    return Record(workspace.tree, site, workspace.config)


def unresolved(workspace: Workspace) -> list[Unresolved]:
    """Find what is unresolved from the project's own files, with no network and no cache."""
    record = record_of(workspace)
    if not any(map(workspace.tree.entry, (record.manifest_path, record.lock_path))):
        return []
    try:
        if record.lock is None:
            return [] if record.apm_lock_path else list(_undeclared(record, None))
        found = [*_undeclared(record, record.lock), *_of_files(record, record.lock)]
        return [
            *found,
            *_stale(record, record.lock, found),
            *_phantoms(workspace, record, record.lock),
        ]
    except WhyloadError as error:
        is_lock = str(error).startswith(paths.name(record.lock_path))
        place = Cause(record.lock_path if is_lock else record.manifest_path)
        return [Unresolved(Trouble.STALE_LOCK, place, PROJECT, str(error), error.hint or _INSTALL)]


def _undeclared(record: Record, lock: Lock | None) -> Iterator[Unresolved]:
    for dependency in record.project.dependencies:
        if lock is None or dependency.source.id not in lock.packages:
            place, name = Cause(record.manifest_path, dependency.entry.line), dependency.source.id
            yield Unresolved(
                Trouble.NOT_INSTALLED, place, name, f"{name} is declared and not installed"
            )


def _of_files(record: Record, lock: Lock) -> Iterator[Unresolved]:
    tree, base = record.tree, record.site.project
    for owner, name, digest in lock.owned_files():
        path = paths.join(base, name)
        if tree.is_link(path) and tree.is_folder(path):
            continue  # the folder that it leads to has rows of its own
        if tree.is_file(path) and is_link_as_text(tree.read(path), digest):
            reason = f"{_named(owner)} installs a symlink here, and this checkout has a plain file"
            yield Unresolved(Trouble.NOT_INSTALLED, Cause(path), owner, reason, _NO_LINKS)
        elif not tree.is_file(path):
            reason = f"{_named(owner)} installs it, and it is missing"
            yield Unresolved(Trouble.NOT_INSTALLED, Cause(path), owner, reason)
        elif not tree.is_link(path) and hash_of(tree.read(path)) != digest:
            reason = f"it was edited after {_named(owner)} installed it, so it blocks an update"
            edited = Unresolved(Trouble.EDITED, Cause(path), owner, reason, _KEEP)
            yield _unless_conflicted(edited, tree.text(path) or "")
    for spot in (spot for spot in lock.blocks if not spot.keys):
        path = paths.join(base, spot.file)
        text = tree.text(path) or ""
        yield from (_unless_conflicted(one, text) for one in _of_block(path, text))


def _of_block(path: str, text: str) -> Iterator[Unresolved]:
    try:
        found = blocks.find(text, BLOCK_NAME)
    except ParseError as error:
        fix = f"after a merge, {_INSTALL}; otherwise {error.hint}"
        yield Unresolved(Trouble.STALE_LOCK, Cause(path, error.line), PROJECT, str(error), fix)
        return
    if found is None:
        yield Unresolved(
            Trouble.NOT_INSTALLED, Cause(path), PROJECT, "its managed block is missing"
        )
    elif found.is_edited:
        reason = "its managed block was edited by hand, so it blocks an update"
        yield Unresolved(Trouble.EDITED, Cause(path, found.line), PROJECT, reason, _KEEP)


def _unless_conflicted(found: Unresolved, text: str) -> Unresolved:
    """Blame the merge if the file has conflict markers, since nobody edited those in."""
    if not (conflicts := find_conflicts(text)):
        return found
    place, reason = Cause(found.place.path, conflicts[0].line), "it has merge conflict markers"
    return Unresolved(Trouble.STALE_LOCK, place, found.package, reason, MEND_HINT)


def _named(owner: str) -> str:
    return ".apm/" if owner == PROJECT else owner


def _stale(record: Record, lock: Lock, found: list[Unresolved]) -> Iterator[Unresolved]:
    place = Cause(record.lock_path)
    is_explained = any(one.place.path == record.manifest_path for one in found)
    if lock.inputs != record.inputs and not is_explained:
        reason = "apm.yml or an override has changed since it was written"
        yield Unresolved(Trouble.STALE_LOCK, place, PROJECT, reason)
    closure = list(_local_closure(record))
    asked = [dependency for package in closure for dependency in package.dependencies]
    for package in closure:
        locked = lock.packages.get(package.id)
        entries = [one.entry for one in asked if one.source.id == package.id]
        if locked and locked.content != Contents(package, entries).digest():
            reason = f"{_named(package.id)} has changed since it was installed"
            yield Unresolved(Trouble.STALE_LOCK, place, package.id, reason)


def _local_closure(record: Record) -> Iterator[Package]:
    """Yield the project, and the packages on this disk that it leads to."""
    seen, queue = {PROJECT}, [record.project]
    while queue:
        yield (package := queue.pop(0))
        for source in (dependency.source for dependency in package.dependencies):
            if not source.url and source.id not in seen and record.tree.exists(source.path):
                seen.add(source.id)
                queue.append(Package(Pin(source), record.tree, record.site))


def _phantoms(workspace: Workspace, record: Record, lock: Lock) -> Iterator[Unresolved]:
    for name, package in lock.packages.items():
        for need in package.needs:
            reason = f"{_named(name)} {phantoms.explanation(need, workspace, lock)}"
            fix = "declare the package that provides it in that package's apm.yml, or ship it there"
            if package.url:
                fix = "ask its publisher to declare it; until then, install it and add an exception"
            yield Unresolved(Trouble.PHANTOM, Cause(record.lock_path), name, reason, fix)


def owners(workspace: Workspace) -> dict[str, str]:
    """Return the package that each installed file came from. That of `.apm/` is PROJECT."""
    record = record_of(workspace)
    with suppress(WhyloadError):
        owned, tree = (record.lock or EMPTY).owned_files(), workspace.tree
        found = {paths.join(record.site.project, name): owner for owner, name, _ in owned}
        linked = (path for path in found if tree.is_link(path) and tree.is_folder(path))
        return found | {file: found[link] for link in linked for file in tree.walk(link)}
    return {}


def where_to_change(owner: str) -> str:
    """Advice for someone who is about to edit an installed file."""
    if owner == PROJECT:
        return "change its source in .apm/, and run `whyload install`"
    return f"change it in {owner}, or with an [[override]] in whyload.toml"


def copies_of(workspace: Workspace, source: str) -> list[str]:
    """List the installed files and blocks that hold the text of a source of the project."""
    record, tree = record_of(workspace), workspace.tree
    lock, lines = record.lock or EMPTY, set(body_lines_of(tree.text(source) or ""))
    names = [*lock.files.get(PROJECT, ()), *(spot.file for spot in lock.blocks)]
    found = (paths.join(record.site.project, name) for name in names)
    return [path for path in found if lines and lines <= set(body_lines_of(tree.text(path) or ""))]
