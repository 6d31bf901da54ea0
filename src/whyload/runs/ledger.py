"""One decision for each primitive, however many times a harness comes across it."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from whyload.formats.settings import SETTINGS_SUFFIXES
from whyload.model import Cause, Decision, Item, Kind, Phase, Problem, Status

_STATUS_RANKS = {status: rank for rank, status in enumerate(Status)}
_PHASE_RANKS = {phase: rank for rank, phase in enumerate([*Phase, None])}
_MANY_TO_A_FILE = (Kind.HOOK, Kind.MCP)


def progress(decision: Decision) -> tuple[int, bool, int]:
    """Say how far a primitive got towards the model, as a sort key."""
    return _STATUS_RANKS[decision.status], bool(decision.tier), _PHASE_RANKS[decision.phase]


def blaming(item: Item, problem: Problem) -> Problem:
    """With no causes given, the file itself is to blame."""
    return problem if problem.causes else replace(problem, causes=(Cause(item.path),))


def silenced(item: Item, problem: Problem) -> Decision:
    return Decision(
        path=item.path,
        kind=item.kind,
        name=item.name,
        status=Status.SILENT,
        reason=problem.reason,
        code=problem.code,
        causes=problem.causes,
        fix=problem.fix,
        fact=problem.fact,
    )


class Ledger:
    """Keeps the decision that got furthest: a shadowed file that is also imported is loaded."""

    def __init__(self, spelled: Callable[[str], str] | None = None) -> None:
        """`spelled` gives the one spelling of a path, in a tree that ignores letter case."""
        self._spelled = spelled
        self._by_path: dict[str, dict[object, Decision]] = {}

    def __copy__(self) -> "Ledger":
        """A path's decisions are replaced and never changed, so copies can share them."""
        other = Ledger(self._spelled)
        other._by_path = self._by_path.copy()
        return other

    def record(self, decision: Decision) -> None:
        if self._spelled:
            decision = replace(decision, path=self._spelled(decision.path))
        key = _identity(decision)
        if (here := self._by_path.get(decision.path)) is None:
            self._by_path[decision.path] = {key: decision}
        elif key not in here or progress(decision) > progress(here[key]):
            self._by_path[decision.path] = {**here, key: decision}

    def overrule(self, decision: Decision) -> None:
        if self._spelled:
            decision = replace(decision, path=self._spelled(decision.path))
        here = self._by_path.get(decision.path, {})
        self._by_path[decision.path] = {**here, _identity(decision): decision}

    def best(self, path: str) -> Decision | None:
        return max(self.at(path), key=progress, default=None)

    def at(self, path: str) -> Iterable[Decision]:
        path = self._spelled(path) if self._spelled else path
        return self._by_path[path].values() if path in self._by_path else ()

    def all(self) -> list[Decision]:
        return [decision for here in self._by_path.values() for decision in here.values()]


def _identity(decision: Decision) -> object:
    """A Markdown file is one primitive. A settings file can define many."""
    if decision.kind in _MANY_TO_A_FILE or decision.path.endswith(SETTINGS_SUFFIXES):
        return decision.kind, decision.name
    return None
