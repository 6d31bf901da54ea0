"""What keeps the script of a hook or a server from running, in words."""

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.formats.gitignore import ignored_among
from whyload.formats.shell_lines import names_in
from whyload.mechanisms.hook_commands import Stumble, Trip
from whyload.model import Cause, Code, Environment, Fact, Problem
from whyload.runs.run import Run
from whyload.tree import Tree

_BUILT_FOLDERS = {"dist", "build", "out", "target", "node_modules", "vendor", ".venv", "venv"}
_CONTENT_FAULTS = {
    Trip.NOT_EXECUTABLE: ("is not executable", "run `chmod +x {path}`, and commit that"),
    Trip.CRLF: (
        "has CRLF line endings, and the shell takes the carriage return for part of a word",
        "save it with LF line endings, and keep them with `eol=lf` in .gitattributes",
    ),
    Trip.BYTE_ORDER_MARK: (
        "opens with a byte order mark, which spoils its first line",
        "save it as UTF-8 without a byte order mark",
    ),
    Trip.NO_INTERPRETER: ("has no `#!` line, so the shell runs it", "name its interpreter"),
    Trip.SPLIT: (
        "has a space in its path, at which the shell splits the command",
        "put {written} in double quotes",
    ),
}


class ScriptJudge(Struct, frozen=True, kw_only=True):
    """Puts what a command stumbles over into words, where that is surely a fault."""

    run: Run
    subject: str  # such as "the Stop hook"
    entry: Cause  # where it is declared
    code: Code
    fact: Fact | None
    cwd: str | None
    plugin_folder: str | None
    anchoring: str  # the advice that makes a path hold from every folder
    unset_variables: tuple[str, ...] = ()

    def failure(self, reason: str, fix: str, *causes: Cause) -> Problem:
        reason = f"{self.subject} fails: {reason}"
        return Problem(self.code, reason, fix, causes or (self.entry,), self.fact)

    def missing_folder(self, folder: str) -> Problem:
        reason = f"it is to run in {self.run.show(folder)}/, which does not exist"
        return self.failure(reason, "correct its `cwd`")

    def problem(self, stumble: Stumble) -> Problem | None:
        shown, entry = self.run.show(stumble.path), self.entry
        causes: tuple[Cause, ...] = (Cause(stumble.path, stumble.line), entry)
        if stumble.trip is not Trip.MISSING:
            what, fix = _CONTENT_FAULTS[stumble.trip]
            reason, fix = f"{shown} {what}", fix.format(path=shown, written=stumble.written)
            causes = (entry,) if stumble.trip is Trip.SPLIT else causes
        elif found := self._absence(stumble):
            reason, fix, meant = found
            causes = (entry, Cause(meant)) if meant else (entry,)
        else:
            return None
        missing = stumble.path if stumble.trip is Trip.MISSING else None
        return replace(self.failure(reason, fix, *causes), missing=missing)

    def _absence(self, stumble: Stumble) -> tuple[str, str, str | None] | None:
        """Give the reason, the fix, and the file that was probably meant."""
        run, path = self.run, stumble.path
        anchor, unset = self.anchoring, set(self.unset_variables)
        if names := unset.intersection(names_in(stumble.written)):
            reason = f"${min(names)} is not set for it, so it looks for {path}"
            own = paths.join(self.plugin_folder or "/", path.lstrip("/"))
            is_own = self.plugin_folder and run.tree.is_file(own)
            return reason, anchor, own if is_own else self._with_same_end(path, 1)
        if twin := _in_other_case(run.tree, path):
            reason = f"it names {run.show(path)}, and the file is {run.show(twin)}"
            return reason, "write the name in the file's own letter case", twin
        if self.cwd and paths.is_within(path, self.cwd):
            base = self.plugin_folder or run.env.root
            if run.tree.is_file(meant := paths.join(base, name := paths.relative(path, self.cwd))):
                here = "the project root" if self.cwd == run.env.root else f"{run.show(self.cwd)}/"
                return f"it runs in {here}, which has no {name}", anchor, meant
        if self.should_be_here(path):
            return f"{run.show(path)} does not exist", "correct the path, or add the file", None
        if self._is_in_project(self.entry.path) and (moved := self._with_same_end(path, 2)):
            return f"{path} does not exist on this machine", anchor, moved
        return None

    def should_be_here(self, path: str) -> bool:
        """A file that is built, git-ignored or another machine's may be absent with good reason."""
        env, source = self.run.env, self.entry.path
        top = self.plugin_folder or (env.root if self._is_in_project(source) else env.home)
        top = env.root if self._is_in_project(path) else top
        return paths.is_within(path, top) and not may_be_made(self.run.tree, env, path, top)

    def _is_in_project(self, path: str) -> bool:
        return paths.is_within(path, self.run.env.root)

    def _with_same_end(self, path: str, fewest_names: int) -> str | None:
        """Find the project's file whose path ends as this one does."""
        names = path.lstrip("/").split("/")
        ends = ("/".join(names[start:]) for start in range(len(names) - fewest_names + 1))
        files = (paths.join(self.run.env.root, end) for end in ends)
        return next(filter(self.run.tree.is_file, files), None)


def may_be_made(tree: Tree, env: Environment, path: str, top: str) -> bool:
    """Say whether a build or each developer supplies a path that lies below the folder `top`."""
    is_built = not _BUILT_FOLDERS.isdisjoint(paths.relative(path, top).split("/"))
    return is_built or bool(ignored_among(tree, env.root, [path], env.home))


def _in_other_case(tree: Tree, path: str) -> str | None:
    found = next((folder for folder in paths.upward(path) if tree.is_folder(folder)), path)
    for name in paths.relative(path, found).split("/"):
        twins = (one for one in sorted(tree.listing(found)) if one.casefold() == name.casefold())
        found = paths.child(found, next(twins, name))
    return found if tree.is_file(found) else None
