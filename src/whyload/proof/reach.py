"""How surely each line of text reaches a harness, and what it loses or gains by a change."""

from collections.abc import Callable, Iterator, Mapping, Set
from enum import IntEnum
from functools import cached_property

from msgspec import Struct

from whyload import paths
from whyload.engine.checkouts import Checkout
from whyload.engine.file_index import FileIndex
from whyload.engine.workspace import Workspace
from whyload.formats.comparable import body_lines_of, lines_of
from whyload.formats.settings import SETTINGS_SUFFIXES
from whyload.model import Code, Decision, Kind, Part, Scope, Tier, Trace
from whyload.spec.harness import Harness


class Sureness(IntEnum):
    NEVER = 0
    INVOKED = 1
    ON_DEMAND = 2
    FROM_ANOTHER_FOLDER = 3
    SCOPED = 4
    ALWAYS = 5


_OF_TIER = {
    Tier.INVOKED: Sureness.INVOKED,
    Tier.ON_DEMAND: Sureness.ON_DEMAND,
    Tier.SCOPED: Sureness.SCOPED,
    Tier.ALWAYS: Sureness.ALWAYS,
}
_BY_PLACE = (Sureness.FROM_ANOTHER_FOLDER, Sureness.SCOPED)


class Route(Struct, frozen=True):
    """One file's way into a request. `scope` or `folder` says which work brings a scoped one."""

    path: str
    kind: Kind
    sureness: Sureness
    text: str
    scope: Scope | None = None
    folder: str | None = None

    @property
    def key(self) -> object:
        """Routes with the same key bring the same text to the same work."""
        scope = self.scope and (self.path, self.scope.patterns)
        return self.sureness, self.text, scope, self.folder

    def covers(self, file: str) -> bool:
        if self.scope:
            return self.scope.matches(file)
        return self.folder is None or paths.is_within(file, self.folder)


class Loss(Struct, frozen=True, kw_only=True):
    """A line that reaches a harness less surely after a change, or for fewer files."""

    harness: str
    checkout: Checkout
    path: str  # the file that brought it
    words: str
    line: str
    before: Sureness
    after: Sureness
    missed_files: tuple[str, ...] = ()  # those whose touch no longer brings it
    is_listing: bool = False  # it is a description that the listing's budget now cuts
    decision: Decision | None = None  # what becomes of `path`, where that explains the loss


class Reach:
    """All the text that some run can bring to one harness, in one state of one checkout."""

    def __init__(
        self, workspace: Workspace, harness: Harness, plain: Callable[[str], str] = str
    ) -> None:
        """`plain` takes out of a text the marks that are to play no part in a comparison."""
        self.workspace, self._plain = workspace, plain
        self.trace: Trace = workspace.surveyed(harness, unread=False)
        self.routes = routes_in(self.trace)
        self._files_by_route: dict[object, list[str]] = {}

    def lines(self, route: Route) -> Mapping[str, str]:
        """Frontmatter is text in an instruction file, and elsewhere it only steers the harness."""
        read = lines_of if route.kind is Kind.INSTRUCTION else body_lines_of
        return read(self._plain(route.text))

    def own_lines(self, route: Route) -> Mapping[str, str]:
        """Do as `lines` does, less the harness's own words, such as a failed import's notice."""
        if route.path.endswith(SETTINGS_SUFFIXES):
            return self.lines(route)
        written = lines_of(self._plain(self.workspace.tree.text(route.path) or ""))
        return {words: line for words, line in self.lines(route).items() if words in written}

    @cached_property
    def by_line(self) -> dict[str, list[Route]]:
        found: dict[str, list[Route]] = {}
        for route in self.routes:
            for words in self.lines(route):
                found.setdefault(words, []).append(route)
        return found

    @cached_property
    def decisions(self) -> dict[str, Decision]:
        return {d.path: d.if_launched or d for d in self.trace.decisions}

    def importers(self, path: str) -> set[str]:
        """Find the arriving files that import `path`, directly or through others."""
        tree = self.workspace.tree

        def find() -> set[str]:
            texts = {route.path: tree.text(route.path) or "" for route in self.routes}
            found, queue = set[str](), [path]
            while queue:
                file = queue.pop()
                new = {host for host, text in texts.items() if may_import(text, file)} - found
                found |= new
                queue += new
            return found - {path}

        return tree.remember(("importers", self, path), find)

    def changed_since(self, other: "Reach") -> list[Route]:
        same = {route.key for route in other.routes}
        return [route for route in self.routes if route.key not in same]

    def files_of(self, route: Route) -> list[str]:
        """List the project's files whose touch takes `route`."""
        if route.key not in self._files_by_route:
            likely = self._files.likely(route.scope.patterns) if route.scope else self._files.files
            self._files_by_route[route.key] = list(filter(route.covers, likely))
        return self._files_by_route[route.key]

    @property
    def _files(self) -> FileIndex:
        tree, folders = self.workspace.tree, self.workspace.survey.workable
        key = "file index", self.workspace.env.root
        return tree.remember(key, lambda: FileIndex.of_folders(tree, folders))


def may_import(text: str, path: str) -> bool:
    """Say whether `text` has an @ word with the name of `path`. Harnesses differ in the details."""
    name = paths.name(path)
    return name in text and any("@" in word and name in word for word in text.split())


def routes_in(trace: Trace) -> list[Route]:
    return list(filter(None, map(_route, trace.decisions)))


def _route(here: Decision) -> Route | None:
    decision = here.if_launched or here
    if not (decision.tier and decision.text) or decision.kind in (Kind.RESOURCE, Kind.HOOK):
        return None
    sureness, folder = _OF_TIER[decision.tier], decision.folder or here.folder
    if here.if_launched:
        sureness = min(sureness, Sureness.FROM_ANOTHER_FOLDER)
    if decision.via and not decision.via.endswith(SETTINGS_SUFFIXES):
        return None  # its text is that of its twin, unless a hook prints it
    return Route(decision.path, decision.kind, sureness, decision.text, decision.scope, folder)


def losses(old: Reach, new: Reach, checkout: Checkout, changed: Set[str]) -> Iterator[Loss]:
    """`changed` are the files that the change writes, which say nothing about a scope."""
    missed: dict[object, tuple[str, ...]] = {}
    for route in old.changed_since(new):
        for words, line in old.own_lines(route).items():
            now = new.by_line.get(words, [])
            surest = max((one.sureness for one in now), default=Sureness.NEVER)
            key = route.key, *map(id, now)
            if key not in missed:
                missed[key] = _missed_files(old, route, now, changed)
            if surest < route.sureness or missed[key]:
                yield Loss(
                    harness=old.trace.harness,
                    checkout=checkout,
                    path=route.path,
                    words=words,
                    line=line,
                    before=route.sureness,
                    after=surest,
                    missed_files=missed[key],
                    decision=new.decisions.get(route.path),
                )
    yield from _cut_descriptions(old, new, checkout)


def _missed_files(old: Reach, route: Route, now: list[Route], changed: Set[str]) -> tuple[str, ...]:
    scoped = [one for one in now if one.sureness >= Sureness.FROM_ANOTHER_FOLDER]
    if route.sureness not in _BY_PLACE or not scoped:
        return ()
    files = (file for file in old.files_of(route) if file not in changed)
    return tuple(file for file in files if not any(one.covers(file) for one in scoped))


def _cut_descriptions(old: Reach, new: Reach, checkout: Checkout) -> Iterator[Loss]:
    cut = {path: d for path, d in new.decisions.items() if d.code is Code.LISTING_CUT}
    for load in old.trace.first_request if cut else ():
        was_whole = load.path in cut and old.decisions[load.path].code is not Code.LISTING_CUT
        if load.part is Part.LISTING and was_whole:
            yield Loss(
                harness=old.trace.harness,
                checkout=checkout,
                path=load.path,
                words="",
                line=load.text,
                before=Sureness.ALWAYS,
                after=Sureness.NEVER,
                is_listing=True,
                decision=cut[load.path],
            )


def gains(old: Reach, new: Reach) -> Iterator[tuple[Route, str, str]]:
    """Yield the route, words and text of each line that no run brought before."""
    for route in new.changed_since(old):
        for words, line in new.own_lines(route).items():
            if words not in old.by_line:
                yield route, words, line
