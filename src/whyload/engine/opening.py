"""Turn a launch folder and the process's variables into a workspace."""

import os
import time
from collections.abc import Mapping

from whyload import paths
from whyload.config.reading import read_config
from whyload.engine.sharing import SharedTree
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.folders import cache_folder
from whyload.formats.tokens import TokenCounter
from whyload.harnesses import outlines
from whyload.model import THIS_PLATFORM, Environment, Platform
from whyload.runs.shell import Shell
from whyload.tree import DiskTree, GitTree, MaskedTree, MemoryTree, Tree
from whyload.tree.letter_case import as_on_disk, with_letter_case

_HOME, _SYSTEM = "USERPROFILE" if os.name == "nt" else "HOME", "WHYLOAD_SYSTEM_ROOT"
_TOP = os.environ.get("SYSTEMDRIVE", "C:") + "/" if os.name == "nt" else "/"
PLACE_VARIABLES = (_HOME, _SYSTEM)  # those that decide where a workspace's folders are


def open_workspace(
    folder: str,
    *,
    variables: Mapping[str, str],
    tree: Tree | None = None,
    revision: str | None = None,
    personal: bool = True,
    with_ignored: bool = False,
    hook_time_limit: float | None = None,
    platform: Platform = THIS_PLATFORM,
) -> Workspace:
    """Open the project around `folder`. Hooks run only if `hook_time_limit` is given.

    Without `personal`, the home folder is hidden. So are the files that git ignores, unless
    `with_ignored` is set.
    """
    tree = tree or DiskTree()
    cwd = tree.resolve(folder)
    if cwd is None or not tree.is_folder(cwd):
        raise WhyloadError(f"{folder} is not a folder", "name the folder that the agent starts in")
    cwd = as_on_disk(tree, cwd)
    root = tree.find_up(cwd) or cwd
    home = _folder(tree, variables.get(_HOME) or "~")
    system = _folder(tree, variables.get(_SYSTEM) or _TOP)
    tree = unmasked = with_letter_case(tree, root, home, ignored=platform is not Platform.LINUX)
    shell = None if hook_time_limit is None else Shell(variables, hook_time_limit)
    counter = TokenCounter(cache_folder(variables))
    if not personal:
        tree = MaskedTree(tree, hidden=home, kept=root)
        moving = {name for one in outlines() if one.home for name in one.home.variables}
        variables = {name: value for name, value in variables.items() if name not in moving}
    if not (personal or with_ignored):
        tree = SharedTree(tree, root, cwd)
    if revision is not None:
        tree = GitTree(root, revision, outside=tree)
    env = Environment(
        root=root,
        cwd=cwd,
        home=home,
        system=system,
        variables=variables,
        now=time.time(),
        platform=platform,
    )
    return Workspace(tree, env, counter, shell, read_config(tree, root, unmasked))


def absolute(tree: Tree | None, written: str) -> str:
    """A tree in memory has no drives, even on Windows."""
    is_in_memory = isinstance(tree, MemoryTree) and written.startswith("/")
    return paths.join("/", written) if is_in_memory else paths.from_native(written)


def _folder(tree: Tree, written: str) -> str:
    path = absolute(tree, os.path.expanduser(written))
    return as_on_disk(tree, tree.resolve(path) or path)
