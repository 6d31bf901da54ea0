"""Run `check` through the store, so that it redoes only the work that a change bears on."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from whyload import snapshot
from whyload.checks.coverage import COVERAGE
from whyload.checks.findings import EVERYTHING, CheckResult, Focus
from whyload.engine.opening import PLACE_VARIABLES
from whyload.engine.workspace import SURVEY, Workspace
from whyload.folders import cache_folder
from whyload.store.queries import Query, Recall
from whyload.store.store import Store
from whyload.tree import Tree

_Choice = tuple[tuple[str, ...], str | None]  # the harnesses that the user named, and the model


def _check(workspace: Workspace, request: tuple[_Choice, Focus]) -> CheckResult:
    from whyload.checks.check import audit_of, check  # a remembered result needs no rule

    choice, focus = request
    return check(audit_of(workspace, *choice), focus=focus)


CHECK = Query[tuple[_Choice, Focus], CheckResult](
    name="check", compute=_check, argument=tuple[_Choice, Focus], result=CheckResult
)
_QUERIES: list[Query[Any, Any]] = [CHECK, COVERAGE, SURVEY]


class Outcome(NamedTuple):
    workspace: Workspace  # with which to present the result
    result: CheckResult
    is_new: bool  # whether the rules ran


class RememberedCheck:
    def __init__(
        self,
        open_on: Callable[[Tree], Workspace],
        variables: Mapping[str, str],
        choice: _Choice,
        options: object,
        focus: Focus = EVERYTHING,
    ) -> None:
        """`options` is all that the opened workspace depends on besides its tree and variables."""
        self.variables, self._open_on, self._request = variables, open_on, (choice, focus)
        self.queries: Mapping[str, Query[Any, Any]] = {q.name: q for q in _QUERIES}
        self._file = snapshot.file_for(cache_folder(variables), "store-v1", options, choice)
        self._key = options, [variables.get(name) for name in PLACE_VARIABLES]
        self._open_store()

    def _open_store(self) -> None:
        self._day = _today()
        self.store = Store(self._file, (self._key, self._day))

    def run(self) -> Outcome:
        if self._day != _today():
            self._open_store()
        with self.store.revision(self) as revision:
            result = revision.get(CHECK, self._request)
            return Outcome(self._open_on(revision.disk), result, CHECK.name in revision.computed)

    def open(
        self, tree: Tree, record: Callable[[Mapping[str, str]], Mapping[str, str]], recall: Recall
    ) -> Workspace:
        workspace = self._open_on(tree)
        workspace.env = replace(workspace.env, variables=record(workspace.env.variables))
        workspace.recall = recall
        return workspace


def _today() -> str:
    """No result outlasts its day, since a harness may rank skills by how lately they were used."""
    return time.strftime("%F")
