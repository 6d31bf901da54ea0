"""Steer the layout of an install away from what its proof objects to.

The layout is first chosen as if nothing were installed. Where that would lose text, the text stays
in the file that brings it now, and a file that would hide or cut other text is avoided.
"""

from collections.abc import Iterable

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.formats.comparable import lines_of
from whyload.formats.gitignore import is_ignored
from whyload.model import Kind
from whyload.packages.lock import Lock, hash_of_value
from whyload.placement.choice import AVOID, INSIST, PREFER_OTHERS, RELUCTANT
from whyload.proof import Proof
from whyload.spec.forms import RETIRED, Form, Primitive, Setting
from whyload.tree import Tree


class Steering:
    def __init__(self, disk: Tree, bare: Workspace, base: str, frozen: Lock | None) -> None:
        """Under `frozen`, that lock's layout stays for as long as it reaches the targets."""
        self._disk, self._bare, self._base, self._frozen = disk, bare, base, frozen
        self._root = disk.find_up(base) or base
        self._locked = {self._path(name) for _, name, _ in frozen.owned_files()} if frozen else ()
        self.losers: dict[str, None] = {}  # the harnesses that some layout would take text from
        self._kept: dict[str, set[str]] = {}  # each file, with the lines that it brings now
        self._avoided: set[str] = set()

    def keep(self, files: Iterable[str]) -> bool:
        """Keep text in these files where it can be written there. Return False if none is new."""
        known = self._known()
        for file in files:
            self._keep(file)
        return self._known() > known

    def _keep(self, file: str) -> set[str]:
        path = self._bare.tree.resolve(file) or self._bare.tree.landing_place(file)
        if path not in self._kept:
            self._kept[path] = set(lines_of(self._disk.text(path) or ""))
        return self._kept[path]

    def _known(self) -> int:
        return len(self.losers) + sum(1 + len(lines) for lines in self._kept.values())

    def learn(self, proof: Proof) -> bool:
        """Take in why a plan failed. Return False if that suggests no other layout."""
        known = self._known()
        carriers = [
            (path, one.loss)
            for one in proof.objections
            for path in (one.path, *one.importers)
            if path in proof.plan.after or self._real(path) in proof.plan.after
        ]
        self.losers |= dict.fromkeys(one.harness for one in proof.objections if one.harness)
        self.keep(path for path, _ in carriers)
        if self._known() == known:
            # Imported lines come second, since keeping a file's own lines may keep its imports.
            for path, loss in carriers:
                self._keep(path).update([loss.words] if loss else [])
        if self._known() > known:
            return True
        blamed = proof.files_to_blame() - self._avoided
        self._avoided |= blamed
        return bool(blamed)

    def bias(self, primitive: Primitive, form: Form) -> int:
        """Return what to add to the cost of `form`."""
        if not (self._avoided or self._kept or self._frozen):
            return self._bias_if_ignored(form)
        files = [self._path(name) for name in form.files]
        hosts = [self._path(block.file) for block in form.blocks]
        if not self._avoided.isdisjoint(files + hosts):
            return AVOID
        if not self._kept.keys().isdisjoint(files) or any(
            self._keeps(primitive, host) for host in hosts
        ):
            return INSIST
        if self._frozen and primitive.kind in (Kind.HOOK, Kind.MCP) and form.settings:
            return INSIST if self._has_setting(self._frozen, form.settings[-1]) else RELUCTANT
        if form.intrusion == RETIRED and files and files[0] in self._locked:
            return INSIST
        if self._frozen and not self._is_locked(self._frozen, files, hosts):
            return RELUCTANT
        return self._bias_if_ignored(form)

    def _bias_if_ignored(self, form: Form) -> int:
        """Go by the project's own rules alone, so that every colleague gets the same layout."""
        first = next(iter(form.files), None) or next((block.file for block in form.blocks), None)
        return (
            PREFER_OTHERS if first and is_ignored(self._disk, self._root, self._path(first)) else 0
        )

    def _path(self, name: str) -> str:
        return self._bare.tree.landing_place(paths.join(self._base, name))

    def _real(self, path: str) -> str:
        return self._disk.resolve(path) or path

    def _keeps(self, primitive: Primitive, host: str) -> bool:
        """Say whether the text is in that file now.

        Half will do, as either may have been edited.
        """
        lines = lines_of(primitive.body).keys() if host in self._kept else set[str]()
        return bool(lines) and 2 * len(lines & self._kept[host]) >= len(lines)

    def _is_locked(self, lock: Lock, files: list[str], hosts: list[str]) -> bool:
        blocks = {self._path(spot.file) for spot in lock.blocks}
        is_linked = bool(files) and paths.parent(files[0]) in self._locked
        has_files = is_linked or all(p in self._locked or self._disk.exists(p) for p in files)
        return has_files and blocks.issuperset(map(self._real, hosts))

    def _has_setting(self, lock: Lock, setting: Setting) -> bool:
        wanted = setting.file, setting.keys, hash_of_value(setting.value)
        return any((row.file, row.keys, row.hash) == wanted for row in lock.settings)
