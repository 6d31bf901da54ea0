"""A scratch copy of what matters: the project, and the context above it and in the home folder."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from whyload import paths
from whyload.engine import tracing
from whyload.engine.survey import files_in
from whyload.engine.workspace import Workspace
from whyload.formats.git_pointer import git_record
from whyload.formats.gitignore import ignored_among
from whyload.mechanisms.shell_tool import named_in
from whyload.model import Scenario, StepKind, Trace
from whyload.privacy.files import is_secret
from whyload.probe.box import lay_out
from whyload.probe.disarming import is_env_file
from whyload.probe.installed import Installed
from whyload.probe.mirror import GIT_POINTERS, Mirror
from whyload.tree import Entry, Executable, Link, Tree
from whyload.tree.views import ViewTree

# For files that whyload expects nothing of. They are there to show whether it is wrong.
MAX_EXTRA_FILES = 3_000
MAX_EXTRA_BYTES = 32 * 1024 * 1024
MAX_EXTRA_FILE_BYTES = 512 * 1024

_LOGINS = ("auth.json", ".gitconfig")  # in a package, such a name may be anything
_PLACEHOLDER = b"// placeholder\n"


class _Watched(ViewTree):
    """A tree that notes each file, link and folder that is found in it."""

    def __init__(self, base: Tree) -> None:
        super().__init__(base)
        self.found: dict[str, None] = {}

    def raw_entry(self, path: str) -> Entry | None:
        if entry := super().raw_entry(path):
            self.found[path] = None
        return entry

    def raw_target(self, link: str) -> str:
        self.found[link] = None
        return super().raw_target(link)

    def raw_bytes(self, file: str) -> bytes:
        self.found[file] = None
        return super().raw_bytes(file)


class Copier:
    def __init__(self, workspace: Workspace, installed: Installed, scenario: Scenario) -> None:
        self._workspace, self._installed, self._tree = workspace, installed, workspace.tree
        watched = _Watched(workspace.tree)
        self.original: Trace = tracing.trace(watched, installed.harness, scenario, workspace.env)
        touched = [step.target for step in scenario.steps if step.touches_file]
        named = (one.path for one in named_in(workspace.env, scenario))
        inside = (path for path in named if paths.is_within(path, workspace.env.root))
        self.named = list(filter(workspace.tree.is_file, inside))  # by a shell step
        touched += self.named
        own = [c.path for c in workspace.survey.candidates if not c.aside]
        decided = [decision.path for decision in self.original.decisions]
        self.essential = list(
            dict.fromkeys([*watched.found, *decided, *touched, *own, *self._git_record()])
        )
        self._sent = {piece.path for one in self.original.loads for piece in one.pieces}
        self._entries: dict[str, Entry] = {}
        self.is_whole = True

    def mirror(self, box: str) -> Mirror:
        return Mirror(box, self._workspace.env, self._installed, self.essential)

    def copy(self, mirror: Mirror, *, run_hooks: bool, with_extras: bool = True) -> None:
        env, self._entries = mirror.real, {}
        for path in [env.cwd, paths.child(env.root, ".git"), *self.essential]:
            self._take(path)
        if with_extras:
            self._take_extras([*self._personal_files(run_hooks), *self._project_files()])
        files: dict[str, bytes | Link] = {}
        for path, entry in self._entries.items():
            with suppress(OSError):
                if entry is not Entry.FOLDER:
                    files[mirror.inside(path)] = self._content(mirror, path, entry)
        folders = [path for path, entry in self._entries.items() if entry is Entry.FOLDER]
        lay_out(files, [mirror.inside(folder) for folder in [env.home, *folders]])

    def _git_record(self) -> list[str]:
        """Return what the main checkout knows of this one, if it is a worktree or a submodule."""
        record = git_record(self._tree, self._workspace.env.root)
        return [f"{record}/gitdir", f"{record}/commondir"] if record else []

    def _take(self, path: str) -> None:
        """Note `path`, the folders and links on the way to it, and where a link leads."""
        tree = self._tree
        if (path in self._entries) or (above := paths.parent(path)) == path:
            return
        self._take(above)
        if not (folder := tree.resolve(above)):
            return
        real = paths.child(folder, paths.name(path))
        entry = tree.entry(real)
        if (
            entry in (None, Entry.SPECIAL)
            or real in self._entries
            or self._is_withheld(real, entry)
        ):
            return
        self._entries[real] = entry
        if entry is Entry.LINK:
            self._take(paths.join(folder, tree.raw_target(real)))

    def _is_withheld(self, path: str, entry: Entry) -> bool:
        name = paths.name(path)
        if "/.git/" in path:
            return entry is not Entry.FOLDER and name not in (*GIT_POINTERS, "exclude")
        # A .env file may change what loads. Disarming takes all its other variables out.
        is_needed = path in self._sent or is_env_file(path)
        return entry is Entry.FILE and (name in _LOGINS or (is_secret(name) and not is_needed))

    def _take_extras(self, files: Iterable[str]) -> None:
        count, room = 0, MAX_EXTRA_BYTES
        for path in files:
            if path in self._entries or not self._tree.is_file(path):
                continue
            if count == MAX_EXTRA_FILES or room < 0:
                self.is_whole = False
                return
            if (size := self._tree.size(path)) <= MAX_EXTRA_FILE_BYTES:
                self._take(path)
                count, room = count + 1, room - size

    def _personal_files(self, run_hooks: bool) -> Iterator[str]:
        driver, home = self._installed.driver, self._workspace.env.home
        for pattern in (*driver.personal, *(driver.personal_code if run_hooks else ())):
            for found in map(paths.from_native, glob.glob(f"{glob.escape(home)}/{pattern}")):
                yield from self._tree.walk(found) if self._tree.is_folder(found) else [found]
        for hook in self.original.hooks if run_hooks else ():
            command = re.sub(r"~(?=/)|\$HOME|\$\{HOME\}", lambda _: home, hook.command)
            words = re.findall(r"[^\s;|&<>]+", re.sub("[\"']", "", command))
            yield from (word for word in words if paths.is_within(word, home))

    def _project_files(self) -> list[str]:
        """Likeliest to matter first: those in dot folders and Markdown, then the shallowest."""
        tree, root = self._tree, self._workspace.env.root
        survey = self._workspace.survey
        ignored = ignored_among(tree, root, survey.folders)
        own = [f for f in survey.folders if "/." in f[len(root) :] or f not in ignored]
        found = files_in(tree, own)
        # Where the project holds the home folder, every program's logins are among its files.
        home = self._workspace.env.home
        files = (
            file
            for file in found
            if not (paths.is_within(home, root) and file.startswith(f"{home}/."))
        )
        return sorted(
            files, key=lambda f: (not re.search(r"/\.|\.md$", f[len(root) :]), f.count("/"))
        )

    def _content(self, mirror: Mirror, path: str, entry: Entry) -> bytes | Link:
        if entry is Entry.LINK:
            target = mirror.inside(paths.join(paths.parent(path), self._tree.raw_target(path)))
            return Link(paths.relative(target, paths.parent(mirror.inside(path))) or ".")
        text = self._tree.read(path).decode(errors="surrogateescape")
        data = (text if "\0" in text else mirror.repointed(path, text)).encode(
            errors="surrogateescape"
        )
        return Executable(data) if self._tree.is_executable(path) else data


def fill_in_missing_files(scenario: Scenario) -> None:
    """A prediction treats a file that is read or edited as if it were there."""
    present = set()
    for step in (step for step in scenario.steps if step.touches_file):
        if step.kind is StepKind.WRITE or os.path.lexists(step.target):
            present.add(step.target)
        if step.target not in present:
            lay_out({step.target: _PLACEHOLDER}, [])
