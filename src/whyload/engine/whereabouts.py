"""Say where a file lies from the project's point of view: in which checkout, or beside it."""

from whyload import paths
from whyload.formats.git_pointer import git_record
from whyload.model import Environment
from whyload.regexes import regex
from whyload.tree import Tree

_SUBMODULE_PATH = regex(r'(?m)^[ \t]*path[ \t]*=[ \t]*"?(.*?)/?"?[ \t]*\r?$')


def whereabouts(tree: Tree, env: Environment, folder: str) -> str | None:
    """Complete "it is ..." for the files of `folder`. None in the project's own folders."""
    root, top = env.root, tree.find_up(folder)
    if top and top != root and (relation := _of_checkout(tree, env, top)):
        return relation
    if paths.is_within(folder, root):
        return None
    if paths.is_within(root, folder):
        edge = "git root" if tree.exists(paths.child(root, ".git")) else "launch folder"
        return f"above the {edge}, {shown_folder(env, root, absolute=True)}"
    above = paths.parent(root)
    if paths.is_within(folder, above) and paths.parent(above) != above:
        sibling = paths.child(above, paths.relative(folder, above).partition("/")[0])
        if not paths.is_within(env.home, sibling) and not paths.name(sibling).startswith("."):
            return f"in {shown_folder(env, sibling)}, a folder beside the project"
    is_apart = top and not paths.is_within(env.home, top) and not paths.is_within(root, top)
    return f"in another repository, {shown_folder(env, top)}" if top and is_apart else None


def shown_folder(env: Environment, folder: str, *, absolute: bool = False) -> str:
    if folder != env.root:
        return f"{env.display(folder).rstrip('/')}/"
    return f"{folder}/" if absolute else "the project root"


def _of_checkout(tree: Tree, env: Environment, top: str) -> str | None:
    root, shown = env.root, shown_folder(env, top)
    if _git_folder(tree, top) == _git_folder(tree, root):
        if tree.is_folder(paths.child(top, ".git")):
            return f"in the main checkout, {shown}, of which the project is a worktree"
        return f"in another worktree of this repository, {shown}"
    if paths.is_within(top, root):
        is_submodule = _is_submodule(tree, top)
        return f"in the submodule {shown}" if is_submodule else f"in the nested repository {shown}"
    # Many keep their home folder in git, which does not make it a part of each project.
    if not paths.is_within(root, top) or top == env.home:
        return None
    if _is_submodule(tree, root):
        return f"in the superproject, {shown}, of which the project is a submodule"
    return f"in the repository {shown}, in which the project is nested with a git root of its own"


def _git_folder(tree: Tree, checkout: str) -> str:
    """Return the folder that all worktrees of the checkout's repository share."""
    own = git_record(tree, checkout) or paths.child(checkout, ".git")
    if paths.name(own) != ".git" and paths.name(paths.parent(own)) == "worktrees":
        own = paths.parent(paths.parent(own))
    return tree.resolve(own) or own


def _is_submodule(tree: Tree, checkout: str) -> bool:
    outer = tree.find_up(paths.parent(checkout))
    listed = (tree.text(paths.child(outer, ".gitmodules")) or "") if outer else ""
    return bool(outer) and paths.relative(checkout, outer or "") in _SUBMODULE_PATH.findall(listed)
