"""Say whether a project can rely on symlinks, and which of them have to be replaced."""

import re
from collections.abc import Sequence
from contextlib import suppress

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.model import Kind, Platform
from whyload.packages.copies import Copy
from whyload.packages.sync_record import Reference, read_record
from whyload.runs.naming import is_skill_file
from whyload.spec.harness import Harness
from whyload.sync.offers import Offers
from whyload.sync.source import Source
from whyload.tree import DiskTree, Entry
from whyload.tree.git import git


def why_no_links(workspace: Workspace, ours: Sequence[Copy]) -> str | None:
    tree, env = workspace.tree, workspace.env
    if env.platform is Platform.WINDOWS:
        return "Windows often checks them out as text"
    with suppress(WhyloadError):  # there may be no repository
        setting = git(
            env.root, "config", "--type=bool", "--default=true", "core.symlinks", top=True
        )
        if setting.strip() == b"false":
            return "git's core.symlinks is false here"
        staged = git(env.root, "ls-files", "-z", "--stage", top=True)
        for name in re.findall(rb"(?:\A|\0)120000 [^\t]*\t([^\0]*)", staged):
            path = paths.join(env.root, name.decode(errors="replace"))
            if DiskTree().entry(path) is Entry.FILE and not tree.read(path).count(b"\n"):
                return f"the symlink {env.display(path)} is checked out as text"
    for copy in (copy for copy in ours if is_skill_file(copy.path) and copy.marker):
        if copy.marker and copy.marker.digest == copy.marker.source_digest:
            return f"an earlier sync copied {env.display(paths.parent(copy.source))} unchanged"
    return None


def replaceable_links(workspace: Workspace, sources: Sequence[Source]) -> list[str]:
    """List the links from one harness's place to the sources in another's."""
    tree, root = workspace.tree, workspace.env.root
    placed = (one.path for one in sources if workspace.classifier.classify(one.path, root))
    homes = {one.path for one in workspace.survey.candidates if not one.aside} & set(placed)
    targets = {above for path in homes for above in paths.upward(path, root)}
    return [link for link in _links_in_places(workspace) if tree.resolve(link) in targets]


def outgrown_links(
    workspace: Workspace, sources: Sequence[Source], harnesses: Sequence[Harness]
) -> dict[str, list[Source]]:
    """Find sync's links to subagents and commands that now need a translation, with their sources.

    A subagent that gains a list of tools, for example, is no longer in another harness's format.
    """
    tree, root, found = workspace.tree, workspace.env.root, {}
    called = [one for one in sources if one.resident.kind in (Kind.AGENT, Kind.PROMPT)]
    for reference in (one for one in read_record(tree, root).references if one.kind == "link"):
        link, target = paths.join(root, reference.file), paths.join(root, reference.source)
        if not tree.is_link(link) or tree.resolve(link) != target:
            continue
        members = [one for one in called if paths.is_within(one.path, target)]
        for member in members:
            readers = [one for one in harnesses if one.claims(_through(reference, member, root))]
            offers = (Offers(workspace, member, reader) for reader in readers)
            if readers and not any(one.fits_in(reference.file, target) for one in offers):
                found[link] = members
    return found


def _through(link: Reference, member: Source, root: str) -> str:
    """Give the name under which a source appears behind a link."""
    return link.file + paths.relative(member.path, root).removeprefix(link.source)


def _links_in_places(workspace: Workspace) -> list[str]:
    """List the project's shared symlinks that stand where sync might have put them."""
    tree, root = workspace.tree, workspace.env.root
    own = [one for one in workspace.survey.candidates if not one.aside]
    found = {one.path for one in own}
    folders = {p.folder for one in workspace.outlines for p in one.places if "*" in p.pattern}
    for owner in {root, *(one.owner for one in own if one.owner)}:
        for folder in filter(tree.entry, (paths.join(owner, name) for name in folders if name)):
            found |= {folder, *(paths.child(folder, name) for name in tree.listing(folder))}
    links = {path for path in found if tree.is_link(path) and tree.landing_place(path) == path}
    return sorted(links - workspace.unshared(links))
