"""Whether a project can rely on symlinks, and which of them `--no-links` replaces."""

import re
from collections.abc import Sequence
from contextlib import suppress

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.model import Platform
from whyload.packages.copies import Copy
from whyload.runs.naming import is_skill_file
from whyload.sync.renewal import links_in_places
from whyload.sync.sources import Source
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
    return [link for link in links_in_places(workspace) if tree.resolve(link) in targets]
