"""The folders that the file tools may work in, and the files that they refuse."""

import re

from whyload import paths
from whyload.errors import LimitError
from whyload.formats.gitignore import is_ignored
from whyload.globs import gitignore_matcher
from whyload.harnesses.gemini.facts import FACTS, SOURCE
from whyload.harnesses.gemini.settings import TYPES
from whyload.mechanisms.base import Mechanism
from whyload.mechanisms.locations import Folders
from whyload.mechanisms.settings import Settings
from whyload.model import Cause, Code, Problem
from whyload.regexes import regex
from whyload.runs.run import Run

REAL_PATH = FACTS.observed(
    "nested files",
    "A touch through a symlink counts as one of the real file, and brings that file's folders.",
    "nested-through-symlink",
)
REFUSALS = FACTS.documented(
    "nested files",
    "The file tools refuse a path outside the launch folder and the included directories, and any "
    "in .git or node_modules. A read is also refused if .gitignore or .geminiignore covers the "
    "file. A refused call brings no context.",
    SOURCE,
)

_BLOCKED = regex(
    r"(?:^|/)(\.git|node_modules|\.env(?:\.(?!example|sample|template|dist)[^/]*)?)(?:/|$)",
    re.IGNORECASE,
)


class Workspace(Mechanism):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.settings = run.use(Settings)
        self.folders = [run.env.cwd]
        for written, layer in self.settings.union("context", "includeDirectories").items():
            self.add(folder := run.use(Folders).locate(written))
            # One outside the project may exist, and yet be no part of the tree that is traced.
            if paths.is_within(folder, run.env.root) and not run.tree.exists(folder):
                self._notice_missing(written, layer.cause("includeDirectories", written))

    def add(self, folder: str) -> None:
        if self.run.tree.is_folder(folder) and (real := self.real(folder)) not in self.folders:
            self.folders.append(real)

    def real(self, path: str) -> str:
        """`path` with links followed, but spelt from the launch folder if it lies below that."""
        tree, cwd = self.run.tree, self.run.env.cwd
        real, real_cwd = tree.resolve(path) or tree.landing_place(path), tree.resolve(cwd) or cwd
        if real_cwd != cwd and paths.is_within(real, real_cwd):
            return paths.join(cwd, paths.relative(real, real_cwd))
        return real

    def holder(self, real: str) -> str | None:
        """Return the innermost of the folders that `real` lies in."""
        return max((f for f in self.folders if paths.is_within(real, f)), key=len, default=None)

    def refusal(self, path: str, *, is_read: bool) -> Problem | None:
        real, shown = self.real(path), self.run.show(path)
        if (holder := self.holder(real)) is None:
            reason = f"its file tools do not reach {shown}, which is outside the launch folder"
            fix = "launch higher up, or add its folder to `context.includeDirectories`"
            return Problem(Code.REFUSED_STEP, reason, fix, (), REFUSALS)
        if blocked := _BLOCKED.search(paths.relative(real, holder)):
            reason = f"its file tools never open {blocked[1]}"
            return Problem(Code.REFUSED_STEP, reason, "work on a copy elsewhere", (), REFUSALS)
        if is_read and (source := self.ignored_by(path) or self.ignored_by(real)):
            reason = f"{self.run.show(source)} covers {shown}, so it refuses to read that file"
            fix = f"take the file out of {self.run.show(source)}"
            return Problem(Code.REFUSED_STEP, reason, fix, (Cause(source),), REFUSALS)
        return None

    def ignored_by(self, path: str) -> str | None:
        """Return the ignore file that covers `path`. None above the launch folder counts."""
        tree, cwd = self.run.tree, self.run.env.cwd
        if not paths.is_within(path, cwd):
            return None
        own = paths.child(cwd, ".geminiignore")
        if self._respects("respectGeminiIgnore") and self._covers(own, path):
            return own
        if self._respects("respectGitIgnore") and tree.find_up(cwd) and is_ignored(tree, cwd, path):
            files = [paths.child(f, ".gitignore") for f in paths.upward(paths.parent(path), cwd)]
            covering = (file for file in files if self._covers(file, path))
            return next(covering, paths.child(cwd, ".git/info/exclude"))
        return None

    def _notice_missing(self, written: str, at: Cause) -> None:
        reason = f"the included directory {written} does not exist, which stops a headless run"
        fix = "create it, or take it off `context.includeDirectories`"
        self.run.notice(at.path, at.line, Problem(Code.BAD_CONFIG, reason, fix, (at,), TYPES))

    def _respects(self, key: str) -> bool:
        return not self.settings.is_off("context", "fileFiltering", key)

    def _covers(self, ignore_file: str, path: str) -> bool:
        lines = (self.run.tree.text(ignore_file) or "").removeprefix("\ufeff").splitlines()
        try:
            matches = gitignore_matcher(filter(str.strip, lines))
            return matches(paths.relative(path, paths.parent(ignore_file)))
        except LimitError:
            return False
