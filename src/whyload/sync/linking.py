"""Say whether a project can rely on symlinks, and which of them have to be replaced."""

import re
from collections.abc import Sequence
from contextlib import suppress

from whyload import paths
from whyload.edits import Plan
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.model import Kind, Platform
from whyload.packages.copies import Copy
from whyload.packages.sync_record import Reference, read_record
from whyload.runs.naming import is_skill_file
from whyload.spec.harness import Harness
from whyload.sync.offers import Offers
from whyload.sync.source import Source
from whyload.tree import DiskTree, Entry, Link, OverlayTree
from whyload.tree.git import git


def links_as_text(root: str) -> dict[str, bytes]:
    """Map each committed symlink that git has checked out as a file to the target that it holds."""
    disk, found = DiskTree(), {}
    with suppress(WhyloadError):  # there may be no repository
        staged = git(root, "ls-files", "-z", "--stage", top=True)
        for name in re.findall(rb"(?:\A|\0)120000 [^\t]*\t([^\0]*)", staged):
            path = paths.join(root, name.decode(errors="replace"))
            if (
                disk.entry(path) is Entry.FILE
                and (target := disk.read(path))
                and b"\n" not in target
            ):
                found[path] = target
    return found


def with_links_restored(workspace: Workspace) -> Workspace:
    """Return the project as it is committed, or colleagues with symlinks would get things twice."""
    flat = links_as_text(workspace.env.root)
    links = {path: Link(target.decode(errors="replace")) for path, target in flat.items()}
    return workspace.over(OverlayTree(workspace.tree, links)) if links else workspace


def fit_to_disk(plan: Plan) -> None:
    """Let a plan that was made `with_links_restored` remove the files that stand for the links."""
    for path, target in links_as_text(plan.root).items():
        if plan.after.get(path) is not None:
            name = paths.relative(path, plan.root)
            hint = f"run `git rm {name}`, and then this command again"
            raise WhyloadError(f"git would commit the new text of {name} as a symlink", hint)
        if path in plan.before:
            plan.before[path] = target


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
    if link := next(iter(links_as_text(env.root)), None):
        return f"the symlink {env.display(link)} is checked out as text"
    if any(one.kind == "link" for one in read_record(tree, env.root).references):
        return None  # a copy beside these was made for an agent that refuses the original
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
