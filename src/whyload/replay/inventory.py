"""What a project offers a harness today, and which of it a name or a path means."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.explain.plugin_costs import Owners
from whyload.model import Code, Decision, Kind, Status, Tier, Trace
from whyload.regexes import regex
from whyload.replay.things import Identity, Sort, State
from whyload.spec.transcripts import SKILL_FILE

SORTS = {
    Kind.SKILL: Sort.SKILL,
    Kind.PROMPT: Sort.COMMAND,
    Kind.RULE: Sort.RULE,
    Kind.AGENT: Sort.SUBAGENT,
    Kind.MCP: Sort.SERVER,
}
_UNSEEN_AT_WORK = (Kind.HOOK, Kind.INSTRUCTION)
_TO_COME = (Code.WAITING, Code.LAUNCH_FOLDER)
_WORKTREE = regex(r"gitdir: (.+)[/\\]\.git[/\\]worktrees[/\\]")


class Offer(Struct, frozen=True, kw_only=True):
    identity: Identity
    name: str
    path: str
    text: str = ""
    hides_use: bool = False


def spelling(sort: Sort, name: str) -> str:
    """Normalize a server's name, in which each harness replaces different characters."""
    return re.sub(r"[\W_]", "_", name).lower() if sort is Sort.SERVER else name


def family(sort: Sort) -> Sort:
    """Skills and commands share their names, and a transcript may not tell them apart."""
    return Sort.SKILL if sort is Sort.COMMAND else sort


def main_checkout(workspace: Workspace) -> str:
    """Return the root, or for a git worktree the root of the checkout that it belongs to."""
    root, tree = workspace.env.root, workspace.tree
    marker = paths.child(root, ".git")
    linked = _WORKTREE.match(tree.text(marker) or "") if tree.is_file(marker) else None
    return paths.join(root, linked[1].replace("\\", "/")) if linked else root


class Inventory:
    def __init__(
        self, workspace: Workspace, traces: Iterable[Trace], *, names_commands: bool = True
    ) -> None:
        self._workspace, self._names_commands = workspace, names_commands
        self._project = main_checkout(workspace)
        self.offers: list[Offer] = []
        self.plugins: dict[str, Offer] = {}
        self._owners: list[Owners] = []
        self._by_name: dict[tuple[Sort, str], Offer] = {}
        self._by_path: dict[str, Offer] = {}
        for trace in traces:
            self._owners.append(Owners(trace))
            self._take(trace)

    def named(self, sort: Sort, name: str) -> Offer | None:
        return self._by_name.get((family(sort), spelling(sort, name)))

    def names(self, sort: Sort) -> Iterator[str]:
        return (name for of, name in self._by_name if of is sort)

    def at(self, path: str) -> Offer | None:
        return self._by_path.get(path) or self._by_path.get(self._real(path))

    def plugin_of(self, path: str) -> str | None:
        return next(filter(None, (owners.of(path) for owners in self._owners)), None)

    def owns_its_folder(self, offer: Offer) -> bool:
        """A SKILL.md may also lie at a project's top, or in a folder that holds other skills."""
        env, folder = self._workspace.env, paths.parent(offer.path)
        is_top = paths.is_within(env.root, folder) or paths.is_within(env.home, folder)
        is_shared = is_top or folder in self._above_skills or paths.name(folder) == "skills"
        return paths.name(offer.path) == SKILL_FILE and not is_shared

    @cached_property
    def _above_skills(self) -> set[str]:
        folders = {paths.parent(paths.parent(path)) for path in self._by_path}
        return {above for folder in folders for above in paths.upward(folder)}

    def offer_of(self, sort: Sort, name: str, path: str) -> Offer:
        project, plugin = self._project_of(path), self.plugin_of(path)
        identity = Identity(sort, spelling(sort, name), State.PRESENT, project, plugin)
        return Offer(identity=identity, name=name, path=path)

    def _take(self, trace: Trace) -> None:
        live = [d for d in trace.decisions if d.status is not Status.SILENT or d.code in _TO_COME]
        for decision in (d for d in live if d.kind in SORTS):
            self._add(decision)
        unseen = [d.path for d in live if d.kind in _UNSEEN_AT_WORK]
        unseen += [hook.path for hook in trace.hooks]
        unseen += [offer.path for offer in self.offers if offer.hides_use]
        hiding = set(map(self.plugin_of, unseen)) if trace.plugins else set()
        for plugin in trace.plugins:
            project = self._project_of(plugin.folder)
            self.plugins[plugin.key] = Offer(
                identity=Identity(Sort.PLUGIN, plugin.key, State.PRESENT, project),
                name=plugin.key,
                path=plugin.folder,
                hides_use=plugin.key in hiding,
            )

    def _add(self, decision: Decision) -> None:
        sort, path = SORTS[decision.kind], decision.path
        name = self._workspace.env.display(path) if sort is Sort.RULE else decision.name
        if not name:
            return
        is_standing = sort is Sort.RULE and decision.tier is Tier.ALWAYS
        offer = Offer(
            identity=self.offer_of(sort, name, path).identity,
            name=name,
            path=path,
            text=decision.text if sort is Sort.SUBAGENT else "",
            hides_use=is_standing or (sort is Sort.COMMAND and not self._names_commands),
        )
        self.offers.append(offer)
        self._by_name.setdefault((family(sort), spelling(sort, name)), offer)
        if sort not in (Sort.SERVER, Sort.SUBAGENT):  # of which a file may hold many
            self._by_path.setdefault(path, offer)
            self._by_path.setdefault(self._real(path), offer)

    def _real(self, path: str) -> str:
        return self._workspace.tree.resolve(path) or path

    def _project_of(self, path: str) -> str | None:
        """A launch in the home folder does not make personal things a project's."""
        env = self._workspace.env
        if paths.is_within(env.home, env.root) and paths.is_within(path, env.home):
            return None
        return self._project if paths.is_within(path, env.root) else None
