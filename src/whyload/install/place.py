"""Where an install happens: a project, or with --global the home folder."""

from collections.abc import Collection, Mapping
from functools import cached_property

from msgspec.structs import replace

from whyload import paths
from whyload.config.reading import read_config
from whyload.edits import Plan
from whyload.engine.checkouts import personal_files
from whyload.engine.opening import open_workspace
from whyload.engine.workspace import Workspace
from whyload.folders import cache_folder
from whyload.model import Platform
from whyload.packages.package import Site
from whyload.packages.record import Record, project_folder
from whyload.packages.sources import HOST_VARIABLE, Hosts
from whyload.tree import DiskTree, MaskedTree, OverlayTree, Tree

GLOBAL_FOLDER = ".apm"  # under the home folder, where APM keeps its own


class Place:
    def __init__(
        self,
        cwd: str,
        variables: Mapping[str, str],
        *,
        personal: bool = False,
        allow_insecure: bool = False,
        own_folder: bool = False,
    ) -> None:
        """With `own_folder`, `cwd` is the project even if a folder above it has the manifest."""
        self.disk, self.personal, self.cache = DiskTree(), personal, cache_folder(variables)
        self.launch = open_workspace(cwd, variables=variables, tree=self.disk)
        env = self.launch.env
        if personal:
            self.folder, self.base = paths.child(env.home, GLOBAL_FOLDER), env.home
        else:
            self.folder = self.base = project_folder(
                self.disk, env.cwd, env.cwd if own_folder else env.root
            )
        hosts = Hosts(variables.get(HOST_VARIABLE, ""))
        self.site = Site(self.folder, env.home, allow_insecure, personal, hosts)
        self.config = read_config(self.disk, self.folder) if personal else self.launch.config

    def new_plan(self) -> Plan:
        return Plan(self.disk, self.base)

    def record(self, tree: Tree | None = None) -> Record:
        return Record(tree or self.disk, self.site, self.config)

    @cached_property
    def checkout(self) -> Workspace:
        """The project as it is here, with its ignored files but without the user's home folder."""
        return self._workspace(self.disk, hidden=())

    def workspace(self, tree: Tree) -> Workspace:
        """`tree` as every colleague has it, so that all get the same layout and the same lock."""
        return self._workspace(tree, hidden=() if self.personal else self._private_files)

    def _workspace(self, tree: Tree, hidden: Collection[str]) -> Workspace:
        env = replace(self.launch.env, root=self.folder, cwd=self.folder)
        if not self.personal:
            top, repository = paths.upward(self.base)[-1], self.launch.env.root
            tree = OverlayTree(MaskedTree(tree, top, repository), dict.fromkeys(hidden))
            env = replace(env, variables={}, platform=Platform.LINUX)
        return Workspace(tree, env, self.launch.counter, settings=self.config)

    @cached_property
    def _private_files(self) -> set[str]:
        """Files such as CLAUDE.local.md, which change what else loads."""
        names = {name for harness in self.launch.outlines for name in personal_files(harness)}
        present = [path for name in names if self.disk.entry(path := paths.join(self.base, name))]
        return self.launch.unshared(present)
