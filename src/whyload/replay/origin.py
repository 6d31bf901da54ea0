"""Relate the paths in a transcript, which may come from another machine, to this project."""

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.regexes import regex
from whyload.replay.finding import is_local
from whyload.spec.transcripts import Transcript

_DOT_FOLDER = regex(r"/(?=\.[^/]+/)")


class Origin:
    def __init__(self, workspace: Workspace, transcript: Transcript) -> None:
        self._workspace, self._transcript = workspace, transcript
        self.is_local = is_local(workspace, transcript)
        self._root = workspace.env.root if self.is_local else self._foreign_root()
        self._personal: dict[str, bool] = {}
        self.cwd = self.here(transcript.cwd) or workspace.env.root

    def _foreign_root(self) -> str:
        """The launch folder's longest ending that is a folder here shows where the root was."""
        cwd, tree, root = self._transcript.cwd, self._workspace.tree, self._workspace.env.root
        if self._transcript.root:
            return self._transcript.root
        for folder in paths.downward(None, cwd)[1:]:
            if tree.is_folder(paths.join(root, paths.relative(cwd, folder))):
                return folder
        return cwd

    def here(self, recorded: str) -> str | None:
        """Return the path on this machine, or None for a colleague's file outside the project."""
        path = paths.join(self._transcript.cwd, recorded)
        if self.is_local:
            return self._workspace.locate(path) if not paths.is_within(path, self._root) else path
        if paths.is_within(path, self._root):
            return paths.join(self._workspace.env.root, paths.relative(path, self._root))
        return None

    def shown(self, recorded: str) -> str:
        if path := self.here(recorded):
            return self._workspace.env.display(path)
        # Their home folder is not recorded, but every harness keeps a dot folder in it.
        return "~/" + parts[1] if len(parts := _DOT_FOLDER.split(recorded, 1)) > 1 else recorded

    def is_personal(self, path: str) -> bool:
        """Say whether a path on this machine is a personal file."""
        if path not in self._personal:
            self._personal[path] = bool(self._workspace.unshared([path]))
        return self._personal[path]
