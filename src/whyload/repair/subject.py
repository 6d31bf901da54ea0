"""What is to be cured, and the shape of a cure."""

from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.model import Candidate, Cause, Problem, Scenario, Trace
from whyload.spec.harness import Harness
from whyload.tree import READ_LIMIT, Executable, Link, Tree


class Repair(Struct, frozen=True):
    """A guess at a cure. Whoever makes the changes also words them, so that the two agree."""

    summary: str
    changes: dict[str, bytes | Link | None] = {}  # None is no file
    origins: dict[str, str] = {}  # for each file that moves, its old path
    rescopes: bool = False  # the harness at fault is meant to get the text less often
    is_safe: bool = False  # it overrides no one's choice, so `check --fix` may make it
    reworded: frozenset[str] = frozenset()  # the words of the lines that get a new name
    launch: str | None = None  # the folder to start the agent in
    read: str | None = None  # the file that the agent has to read

    def new_path(self, path: str) -> str:
        return next((new for new, old in self.origins.items() if old == path), path)


class Subject(Struct, frozen=True, kw_only=True):
    """One file's problem under one harness."""

    workspace: Workspace
    harness: Harness
    candidate: Candidate
    problem: Problem
    scenario: Scenario
    is_for_one_scenario: bool = True  # as `why` asks; `check` asks about any
    is_shared: bool = True  # whether another harness may read the file too
    other_readers: tuple[Harness, ...] = ()  # those that are known to
    # The asker's own test of a trace, given the file's new path: a sentence has to be in it, say.
    is_answered: Callable[[Workspace, Trace, str], bool] | None = None

    @property
    def path(self) -> str:
        return self.candidate.path

    @property
    def tree(self) -> Tree:
        return self.workspace.tree

    @property
    def blamed(self) -> list[str]:
        """The files to look for the flaw in, the likeliest first."""
        return list(dict.fromkeys([*(cause.path for cause in self.problem.causes), self.path]))

    @property
    def lines(self) -> list[Cause]:
        return [cause for cause in dict.fromkeys(self.problem.causes) if cause.line]

    def show(self, path: str) -> str:
        return self.workspace.env.display(path)

    def show_line(self, place: Cause) -> str:
        return f"{self.show(place.path)}:{place.line}"

    def real(self, path: str) -> str:
        return self.tree.resolve(path) or path

    def text(self, path: str) -> str:
        return self.tree.text(path) or ""

    def data(self, path: str) -> bytes | None:
        """Return the whole file, with its permission to run, which a move must keep."""
        with suppress(OSError):
            if self.tree.size(path) <= READ_LIMIT:
                data = self.tree.read(path)
                return Executable(data) if self.tree.is_executable(self.real(path)) else data
        return None

    def edited(self, path: str, edit: Callable[[str], str]) -> dict[str, bytes | Link | None]:
        """Return the change that `edit` makes, if any. Bytes that are not UTF-8 pass through."""
        if (data := self.data(path)) is None:
            return {}
        changed = edit(data.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")
        return {self.real(path): changed} if changed != data else {}

    def with_line(self, place: Cause, edit: Callable[[str], str]) -> dict[str, bytes | Link | None]:
        """Return the change that `edit` makes to one line, which it gets with its line end."""

        def whole(text: str) -> str:
            lines = [f"{line}\n" for line in text.split("\n")]
            lines[-1] = lines[-1][:-1]
            return "".join(edit(x) if n == place.line else x for n, x in enumerate(lines, 1))

        return self.edited(place.path, whole)

    def is_in_project(self, path: str) -> bool:
        return paths.is_within(path, self.workspace.env.root)
