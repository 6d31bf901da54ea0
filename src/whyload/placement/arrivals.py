"""Read from a trace which of the project's files a harness gets, and what a change would harm."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from msgspec import Struct

from whyload import paths
from whyload.formats.comparable import lines_of
from whyload.formats.outline import body_of, without_comments
from whyload.formats.settings import SETTINGS_SUFFIXES
from whyload.model import (
    SETTINGS_KINDS,
    TEXT_KINDS,
    Code,
    Decision,
    Hook,
    Kind,
    Part,
    Problem,
    Status,
    Trace,
    kinds_like,
)
from whyload.packages.native_code import comparable_command, standard_event
from whyload.packages.pages import portable_name
from whyload.regexes import regex
from whyload.runs.naming import name_in
from whyload.spec.forms import Primitive
from whyload.spec.harness import Harness
from whyload.tree import Tree

_COPY_SHARE = 0.7  # of the smaller text's lines, as `check` has it
_TELLING_WORDS = 8  # fewer shared words than this may be chance
_WITHOUT_SUBSTANCE = regex(r"(?m)^[ \t]*(?:#|```|@\S+[ \t\r]*$).*")
# The user calls a skill and a command in the same way, so they share their names.
_NAMESPACES = {
    **dict.fromkeys((Kind.SKILL, Kind.PROMPT), "skills or commands"),
    Kind.AGENT: "subagents",
    Kind.MCP: "servers",
}
_TWO, _HOOK_TWICE = "it would have two", "it would run the hook twice"
# A form is ruled out if it causes one of these problems.
_FLAWS = {
    *(Code.FRONTMATTER, Code.LINK_REFUSED, Code.BAD_CONFIG, Code.FATAL_CONFIG, Code.UNKNOWN_KEY),
    *(Code.HOOK_UNHEARD, Code.HOOK_TWICE, Code.HOOK_FAILS, Code.BAD_GLOB, Code.MISPLACED),
    *(Code.FOREIGN_KEY, Code.UNSCOPED),
}


class Resident(Struct, frozen=True, kw_only=True):
    """A hand-written primitive, which stays at its path while sync brings it to more harnesses."""

    path: str  # with no link in it
    kind: Kind  # that of its file, which a translation may change
    owner: str  # the folder that it belongs to
    primitive: Primitive
    lines: frozenset[str] = frozenset()
    sample: str | None = None  # a file whose touch brings it, if it is scoped and one does
    flaws: frozenset[Code] = frozenset()  # faults that no form is blamed for, as it has them anyway

    @property
    def written(self) -> str:
        return paths.relative(self.path, self.owner)

    @property
    def names(self) -> set[str]:
        own = [] if self.kind in (Kind.MCP, Kind.HOOK) else [name_in(self.path)]
        return set(map(portable_name, [self.primitive.name, *own]))


class Arrival(NamedTuple):
    """One file that a harness loads or offers, and when it does so."""

    decision: Decision
    real: str
    folder: str | None  # where the agent has to work, or to start
    needs_launch: bool
    times: int

    @property
    def lines(self) -> frozenset[str]:
        return substance(self.decision.text)

    @property
    def is_always(self) -> bool:
        return not (self.folder or self.decision.scope)

    @property
    def name(self) -> str:
        return portable_name(self.decision.name or name_in(self.decision.path))


@lru_cache(maxsize=4096)
def substance(text: str) -> frozenset[str]:
    """Return the lines that say something, without frontmatter, comments, headings and imports."""
    return frozenset(lines_of(_WITHOUT_SUBSTANCE.sub("", without_comments(body_of(text.lstrip())))))


def files_with_code(trace: Trace) -> set[str]:
    """Return the files from which the harness takes a hook or a server."""
    return {hook.path for hook in trace.hooks} | {server.path for server in trace.servers}


def is_doubling(harm: str) -> bool:
    """Say whether the harm is a second skill, command, subagent, server or hook of one name."""
    return harm.startswith((_TWO, _HOOK_TWICE))


class Arrivals:
    def __init__(self, tree: Tree, harness: Harness, trace: Trace) -> None:
        self._tree, self.harness, self.trace = tree, harness, trace
        self.all = list(self._found())

    def _found(self) -> Iterator[Arrival]:
        every = (*self.trace.loads, *self.trace.later_loads)
        loads = [load for load in every if load.part is Part.TEXT]
        carried = Counter((path, x.trigger) for x in loads for path in (x.path, *x.imports))
        times = {path: count for (path, _), count in reversed(carried.most_common())}
        # A scoped rule that is also imported will come once more, with its own files.
        waiting = {x.path for x in every if x.part is Part.LISTING and x.kind is Kind.RULE}
        waiting |= {decision.path for decision in self.trace.decisions if decision.scope}
        imported = {path for load in loads for path in load.imports}
        times |= {path: times[path] + 1 for path in waiting & imported}
        for here in self.trace.decisions:
            decision = here.if_launched or here
            is_twin = decision.via and not decision.via.endswith(SETTINGS_SUFFIXES)
            if decision.tier and not is_twin and decision.kind is not Kind.RESOURCE:
                path, folder = decision.path, decision.folder or here.folder
                real = self._tree.resolve(path) or path
                yield Arrival(decision, real, folder, bool(here.if_launched), times.get(path, 1))

    @cached_property
    def _texts(self) -> list[Arrival]:
        return [one for one in self.all if one.decision.kind in TEXT_KINDS]

    @cached_property
    def _by_line(self) -> dict[str, list[Arrival]]:
        found: dict[str, list[Arrival]] = {}
        for one in self._texts:
            for line in one.lines:
                found.setdefault(line, []).append(one)
        return found

    @cached_property
    def files(self) -> set[str]:
        """The real paths of all that the harness takes something from."""
        return {one.real for one in self.all} | files_with_code(self.trace)

    # What arrives of one resident

    def has(self, resident: Resident) -> bool:
        """Say whether the harness gets it, or has something of its own under that name."""
        if resident.kind is Kind.HOOK:
            return bool(self.hooks_like(resident))
        if resident.kind is Kind.MCP:
            return any(portable_name(s.name or "") in resident.names for s in self.trace.servers)
        if resident.primitive.kind not in TEXT_KINDS:
            return bool(self.of(resident))
        return any(a.real == resident.path for a in self.of(resident)) or not self.missing(resident)

    def has_most_of(self, resident: Resident) -> bool:
        """Say whether another file brings so much of the text that adding it would repeat it."""
        found = self.of(resident) if resident.primitive.kind in TEXT_KINDS else []
        return any(one.decision.code is not Code.CUT for one in found)

    def of(self, resident: Resident) -> list[Arrival]:
        """List the arrivals that carry it, whole or in part."""
        if resident.primitive.kind in TEXT_KINDS:
            holders = {id(a): a for line in resident.lines for a in self._by_line.get(line, ())}
            fitting = [one for one in holders.values() if _covers(one, resident)]
            whole = [one for one in fitting if resident.lines <= one.lines]
            alike = [one for one in fitting if _are_alike(one.lines, resident.lines)]
            return [one for one in fitting if one.real == resident.path] or whole or alike
        kinds, names = kinds_like(resident.primitive.kind), resident.names
        named = (one for one in self.all if one.decision.kind in kinds and one.name in names)
        itself = [one for one in self.all if one.real == resident.path]
        return itself or list(named)

    def missing(self, resident: Resident) -> frozenset[str]:
        """Return the lines of an instruction or a rule that do not arrive where they should."""
        lines = resident.lines if resident.primitive.kind in TEXT_KINDS else ()
        return frozenset(
            line
            for line in lines
            if not any(_covers(one, resident) for one in self._by_line.get(line, ()))
        )

    def hooks_like(self, resident: Resident) -> list[Hook]:
        fields = resident.primitive.fields
        return [
            hook
            for hook in self.trace.hooks
            if standard_event(self.harness, hook.event) == fields["event"]
            if comparable_command(hook.command) == comparable_command(fields["command"])
        ]

    def refusal_of(self, files: Collection[str]) -> str | None:
        """Say why the harness refuses or renames one of `files`, if it comes across one."""
        unseen = (Code.NOT_READ, Code.UNEXPLAINED, Code.LINK_ONLY, Code.MISPLACED, None)
        silent = (d for d in self.trace.decisions if not d.tier and d.code not in unseen)
        pages = (d for d in silent if d.kind not in SETTINGS_KINDS)
        renamed = (n for n in self.trace.notices if n.problem.code is Code.SHADOWED)
        reasons = [(d.path, d.reason) for d in pages] + [
            (n.path, n.problem.reason) for n in renamed
        ]
        return next((reason for path, reason in reasons if path in files), None)

    def cut_of(self, path: str) -> str | None:
        """Say why the harness, which finds the file, has no room for some or all of it."""
        return self._cuts.get(path)

    @cached_property
    def _cuts(self) -> dict[str | None, str]:
        found = (one.if_launched or one for one in self.trace.decisions)
        return {self._tree.resolve(d.path): d.reason for d in found if d.code is Code.CUT}

    def is_cut(self, resident: Resident) -> bool:
        found = self.of(resident) if resident.primitive.kind in TEXT_KINDS else []
        return any(one.decision.code is Code.CUT for one in found) and bool(self.missing(resident))

    # What a change does

    def harm_since(self, old: "Arrivals", resident: Resident) -> str | None:
        """Say what the harness would lose, get twice or reject, if anything."""
        new = (problem for key, problem in self._flaws.items() if key not in old._flaws)
        flaws = (problem.reason for problem in new if problem.code not in resident.flaws)
        harms = (self.loss_since(old, resident), self._doubling_since(old, resident), *flaws)
        return next(filter(None, harms), None)

    def loss_since(self, old: "Arrivals", resident: Resident) -> str | None:
        kept = {(one.real, one.name) for one in self.all}
        same = {(one.decision.text, one.is_always) for one in self._texts}
        for one in (a for a in old.all if (a.decision.text, a.is_always) not in same):
            if one.decision.kind in TEXT_KINDS:
                now = (self._by_line.get(line, ()) for line in old._whole_lines(one))
                is_kept = all(any(a.is_always or not one.is_always for a in some) for some in now)
            else:
                is_kept = one.decision.kind is Kind.SETTINGS or (one.real, one.name) in kept
                is_kept = is_kept or self._has_stand_in(one, resident)
            if not is_kept:
                return f"it would lose {self._show(one.decision.path)}"
        return None

    def _whole_lines(self, arrival: Arrival) -> frozenset[str]:
        """A cut leaves a part of a line, which is no loss once the whole line arrives."""
        if arrival.decision.code is not Code.CUT:
            return arrival.lines
        return arrival.lines & substance(self._tree.text(arrival.real) or "")

    def _has_stand_in(self, old: Arrival, resident: Resident) -> bool:
        """Say whether a copy replaces a skill. The skill's own harness must keep the original."""
        if old.real != resident.path or self.harness.claims(resident.written):
            return False
        alike = (
            one for one in self.of(resident) if one.decision.kind is resident.kind is Kind.SKILL
        )
        return any(old.lines <= one.lines for one in alike)

    def _doubling_since(self, old: "Arrivals", resident: Resident) -> str | None:
        before = {one.decision.path: one for one in old._texts}
        for one in self._texts:
            earlier = before.get(one.decision.path)
            if one.lines and one.times > (earlier.times if earlier else 1):
                return f"it would get {self._show(one.real)} twice"
            added = one.lines - earlier.lines if earlier else one.lines
            others = {id(a): a for line in added for a in self._by_line[line] if a is not one}
            for other in others.values():
                is_resident = bool(resident.lines) and resident.lines <= added & other.lines
                if _meet(one, other) and (is_resident or _are_alike(added, other.lines)):
                    return f"it would get the lines of {self._show(other.real)} twice"
        twice = (
            name for name, count in (self._names - old._names).items() if self._names[name] > 1
        )
        if name := next(twice, None):
            return f"{_TWO} {name[0]} called {name[1]}"
        return _HOOK_TWICE if self._repeated_hooks > old._repeated_hooks else None

    @cached_property
    def _names(self) -> Counter[tuple[str, str]]:
        named = (one for one in self.all if one.decision.kind in _NAMESPACES)
        return Counter((_NAMESPACES[one.decision.kind], one.name) for one in named)

    @cached_property
    def _repeated_hooks(self) -> int:
        files: dict[tuple[str, str], set[str]] = {}
        for hook in self.trace.hooks:
            key = standard_event(self.harness, hook.event), comparable_command(hook.command)
            files.setdefault(key, set()).add(hook.path)
        return sum(len(some) - 1 for some in files.values())

    @cached_property
    def _flaws(self) -> dict[tuple[str, Code, str], Problem]:
        # A hook that only guards or formats is silent, and that is no flaw.
        silent = (d for d in self.trace.decisions if d.status is Status.SILENT)
        rejected = (d for d in silent if d.code is not Code.HOOK_UNHEARD)
        found = [(d.path, d.problem) for d in rejected if d.problem]
        found += [(notice.path, notice.problem) for notice in self.trace.notices]
        return {(path, p.code, p.reason): p for path, p in found if p.code in _FLAWS}

    def broken_import_in(self, files: Collection[str], old: "Arrivals") -> str | None:
        """Say why an import that was just written to one of `files` brings nothing."""
        known = {problem.reason for problem in old._broken_imports}
        new = (problem for problem in self._broken_imports if problem.reason not in known)
        return next((p.reason for p in new if any(c.path in files for c in p.causes)), None)

    @property
    def _broken_imports(self) -> list[Problem]:
        problems = [d.problem for d in self.trace.decisions if d.code is Code.BROKEN_IMPORT]
        problems += [notice.problem for notice in self.trace.notices]
        return [one for one in problems if one and one.code is Code.BROKEN_IMPORT]

    def _show(self, path: str) -> str:
        return self.trace.environment.display(path)


def _covers(arrival: Arrival, resident: Resident) -> bool:
    """Say whether a text loads in all the cases in which the resident should."""
    if scope := arrival.decision.scope:
        is_likely = arrival.real == resident.path or not resident.sample
        return bool(resident.primitive.globs) and (
            is_likely or scope.matches(resident.sample or "")
        )
    if not arrival.folder or paths.is_within(resident.owner, arrival.folder):
        return True
    return resident.primitive.folder is not None and paths.is_within(
        resident.sample or "", arrival.folder
    )


def _meet(one: Arrival, other: Arrival) -> bool:
    """Say whether both texts are likely to load in the same session."""
    if one.is_always or other.is_always:
        return True
    if one.folder and other.folder:
        return one.folder == other.folder
    if one.decision.scope and other.decision.scope:
        return one.name == other.name
    return True


def _are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    common = one & other
    is_telling = one == other or sum(line.count(" ") + 1 for line in common) >= _TELLING_WORDS
    return bool(common) and is_telling and len(common) >= _COPY_SHARE * min(len(one), len(other))
