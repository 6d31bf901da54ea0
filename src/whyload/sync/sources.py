"""Find the project's own hand-written primitives, each as the harness that it is for reads it."""

import re
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.formats import blocks, frontmatter, generated
from whyload.formats.outline import body_of
from whyload.formats.settings import SETTINGS_SUFFIXES
from whyload.globs import glob_matcher
from whyload.model import (
    SETTINGS_KINDS,
    TEXT_KINDS,
    Aside,
    Code,
    Decision,
    Kind,
    Status,
    Tier,
    Trace,
)
from whyload.packages import copies, leaks
from whyload.packages.copies import Copy
from whyload.packages.lock import BLOCK_NAME
from whyload.packages.manifest import decoded
from whyload.packages.native import NativeReader, apply_to
from whyload.packages.pages import USER_ONLY, is_pristine, parted, portable_name, read_page
from whyload.packages.status import owners
from whyload.placement.arrivals import Arrival, Arrivals, Resident, substance
from whyload.privacy.credentials import first_line_with_credential
from whyload.runs.naming import SKILL_FILE, is_skill_file, name_in
from whyload.spec.forms import Primitive
from whyload.spec.harness import Harness, is_private_name
from whyload.sync.code_sources import CodeSources
from whyload.sync.pointers import with_pointer
from whyload.sync.source import Source
from whyload.wording import series

_ORDER = (Kind.INSTRUCTION, Kind.RULE, Kind.SKILL, Kind.AGENT, Kind.PROMPT, Kind.MCP, Kind.HOOK)
_PROSE = (".md", ".mdc", ".mdx", ".markdown", ".txt")
_FOR_PEOPLE = ("readme", "contributing", "changelog")
_STUB_WORDS = 40
_REFUSED = (Code.FRONTMATTER, Code.ENCODING, Code.BAD_GLOB)


class Sources:
    """Reads each file as a harness that is `in_use` does, and passes over the copies in `ours`."""

    def __init__(
        self, workspace: Workspace, in_use: Sequence[Harness], ours: Sequence[Copy]
    ) -> None:
        self._workspace, self._tree, self._root = workspace, workspace.tree, workspace.env.root
        self._candidates = {one.path: one for one in workspace.survey.candidates}
        self._installed = owners(workspace) if workspace.has_packages else {}
        self.skipped: dict[str, str] = {}  # each file that cannot be a source, and why
        self._in_use = in_use
        traces = traces_of(workspace, in_use)
        pages = self._pages(traces)
        self._carried = {path for path in pages if paths.suffix(path).lower() in _PROSE}
        self._guides = {paths.name(path) for path in pages if self._is_guide(path)}
        found = [source for reader, one in pages.values() for source in self._read(reader, one)]
        code = CodeSources(workspace, ours, self._installed)
        self.all = sorted([*found, *code.found_in(traces)], key=_rank)
        self.skipped |= code.skipped
        self._skip_rejected(traces, pages)

    def _pages(self, traces: list[tuple[Harness, Trace]]) -> dict[str, tuple[Harness, Arrival]]:
        """Choose each file's reader: the vendor whose place it is in, or else the first."""
        options = [
            (harness, arrival)
            for harness, trace in traces
            for arrival in Arrivals(self._tree, harness, trace).all
            if arrival.decision.kind not in SETTINGS_KINDS
            if not _is_of_plugin(trace, arrival.decision.path)
            if harness in self._in_use or not self._claimants(arrival.decision.path)
        ]
        options.sort(key=lambda pair: self._distance(*pair))
        chosen: dict[str, tuple[Harness, Arrival]] = {}
        for harness, arrival in options:
            chosen.setdefault(arrival.real, (harness, arrival))
        chosen = dict(self._unread_commands(traces)) | chosen
        personal = self._workspace.unshared(chosen)
        return {
            p: pair for p, pair in chosen.items() if p not in personal and self._is_own(pair[1])
        }

    def _unread_commands(
        self, traces: list[tuple[Harness, Trace]]
    ) -> Iterator[tuple[str, tuple[Harness, Arrival]]]:
        """Find the commands that their harness read only in an earlier version, as VS Code did."""
        met = {
            d.path for _, trace in traces for d in trace.decisions if d.code is not Code.NOT_READ
        }
        places = (place for outline in self._workspace.outlines for place in outline.places)
        patterns = {place.pattern for place in places if place.kind is Kind.PROMPT}
        for path, one in self._candidates.items():
            if one.kind is not Kind.PROMPT or one.aside or path in met or self._tree.is_link(path):
                continue
            written = paths.relative(path, one.owner or self._root)
            if any(glob_matcher(pattern)(written) for pattern in patterns):
                meant = Decision(path=path, kind=one.kind, status=Status.MANUAL, reason="")
                for harness in self._claimants(path)[:1]:
                    yield path, (harness, Arrival(meant, path, None, False, 1))

    def _distance(self, harness: Harness, arrival: Arrival) -> tuple[bool, ...]:
        path = arrival.decision.path
        return path != arrival.real, harness not in self._claimants(path), arrival.needs_launch

    def _claimants(self, path: str) -> list[Harness]:
        """List the harnesses in use in whose own place a file is."""
        candidate = self._candidates.get(path)
        written = paths.relative(path, (candidate and candidate.owner) or self._root)
        return [one for one in self._in_use if one.claims(written)]

    def _skip_rejected(self, traces: list[tuple[Harness, Trace]], pages: Container[str]) -> None:
        """Name the files that their own harness refuses, and servers and hooks below the root."""
        found = {
            d.path: f"{harness.id} does not load it: {d.reason}"
            for harness, trace in traces
            for d in trace.decisions
            if d.code in _REFUSED and not d.tier and d.path not in pages
            if harness in self._claimants(d.path)
        }
        for path, one in self._candidates.items():
            if one.kind in (Kind.MCP, Kind.HOOK) and one.owner != self._root:
                found[path] = "only the servers and hooks of the project root are synced"
        own = {
            path for path in found if path in self._candidates and not self._candidates[path].aside
        }
        self.skipped |= {path: found[path] for path in sorted(own - self._workspace.unshared(own))}

    def _is_own(self, arrival: Arrival) -> bool:
        known = (self._candidates.get(path) for path in (arrival.decision.path, arrival.real))
        is_aside = any(one and one.aside in (Aside.VENDORED, Aside.FIXTURE) for one in known)
        here = self._candidates.get(arrival.decision.path)
        is_for_others = here and (here.aside or here.owner in self._workspace.usage.payloads)
        return not (
            is_aside
            or (is_for_others and not arrival.is_always)
            or is_private_name(paths.name(arrival.real))
            or arrival.real in self._installed
            or generated.is_generated(self._tree.text(arrival.real) or "")
        )

    def _is_guide(self, path: str) -> bool:
        return path in self._candidates and self._candidates[path].kind is Kind.INSTRUCTION

    def _read(self, reader: Harness, arrival: Arrival) -> Iterator[Source]:
        path = arrival.real
        try:
            if path.endswith(SETTINGS_SUFFIXES) and not self._is_page(arrival.decision):
                if arrival.decision.path in self._candidates and self._has_own_text(arrival):
                    raise WhyloadError("text in settings is not synced; put it in a file")
                return
            is_placed = arrival.decision.kind in (Kind.RULE, Kind.AGENT, Kind.PROMPT)
            if is_placed and paths.stem(path).lower() == "readme":
                raise WhyloadError("a README loads here only by accident")
            text = decoded(self._tree.read(path), "it").replace("\r\n", "\n")
            if arrival.decision.kind in TEXT_KINDS:
                yield from self._text(reader, arrival, _hand_written(text))
            else:
                yield self._callable(reader, arrival, text)
        except (WhyloadError, OSError) as error:
            self.skipped[path] = str(error)

    def _is_page(self, decision: Decision) -> bool:
        """Say whether a TOML file is a command or a subagent, rather than settings."""
        candidate = self._candidates.get(decision.path)
        is_called = candidate is not None and candidate.kind in (Kind.AGENT, Kind.PROMPT)
        return is_called and decision.path.endswith(".toml")

    def _has_own_text(self, arrival: Arrival) -> bool:
        return bool(substance(_hand_written(arrival.decision.text)))

    def _owner(self, arrival: Arrival) -> str:
        candidate = self._candidates.get(arrival.decision.path)
        return (
            (candidate and not candidate.aside and candidate.owner) or arrival.folder or self._root
        )

    def _text(self, reader: Harness, arrival: Arrival, text: str) -> Iterator[Source]:
        decision, path, owner = arrival.decision, arrival.real, self._owner(arrival)
        candidate = self._candidates.get(decision.path)
        is_document = candidate is None or candidate.aside is not None
        if owner != self._root and arrival.is_always and reader in self._claimants(decision.path):
            owner, is_document = self._root, True  # a root file imports it
        lines = substance(text)
        if not lines:
            return
        if self._only_points(path, text):
            raise WhyloadError("it only points to another instruction file")
        is_rule = decision.kind is Kind.RULE or bool(decision.scope)
        body = NativeReader(self._workspace, reader, self._root, self._carried).standalone(
            path, body_of(text) if is_rule else text
        )
        folder, no_copy = paths.relative(owner, self._root), _why_no_copy(path, text, is_document)
        name = portable_name(name_in(path) if is_rule or is_document else folder or "project")
        primitive = Primitive(kind=Kind.INSTRUCTION, name=name, body=body.strip("\n") + "\n")
        if decision.tier in (Tier.ON_DEMAND, Tier.INVOKED):
            primitive = _as_skill(primitive, decision, _description(text))
        elif decision.scope and any(one.startswith("!") for one in decision.scope.patterns):
            raise WhyloadError("its patterns leave files out with !, which does not translate")
        elif globs := read_page(Kind.RULE, name, _page(apply_to(decision, folder))).globs:
            about = _description(text) if is_rule else ""
            primitive = replace(primitive, kind=Kind.RULE, globs=globs, description=about)
        resident = Resident(
            path=path,
            kind=decision.kind,
            owner=owner,
            primitive=primitive,
            lines=lines,
            sample=self._sample(arrival, primitive),
            flaws=frozenset([Code.UNSCOPED] if decision.scope else []),
        )
        digest = copies.digest_of_file(self._tree, path)
        source = Source(resident=resident, digest=digest, is_document=is_document, no_copy=no_copy)
        yield with_pointer(self._workspace, source) if decision.scope else source

    def _only_points(self, path: str, text: str) -> bool:
        """Say whether a file only tells the model to read another instruction file."""
        others = self._guides - {paths.name(path)}
        rest = (line for line in text.split("\n") if not any(name in line for name in others))
        return len(text.split()) <= _STUB_WORDS and not substance("\n".join(rest))

    def _sample(self, arrival: Arrival, primitive: Primitive) -> str | None:
        if primitive.folder:
            return paths.join(self._root, f"{primitive.folder}/file")
        scope = arrival.decision.scope
        return next(self._workspace.files.in_scope(scope), None) if scope else None

    def _callable(self, reader: Harness, arrival: Arrival, text: str) -> Source:
        decision, path = arrival.decision, arrival.real
        kind = Kind.SKILL if is_skill_file(path) else decision.kind
        name, no_copy = portable_name(decision.name or name_in(path)), _why_no_copy(path, text)
        try:
            if kind is Kind.SKILL:
                primitive = self._skill(path, name, text)
            else:
                native = NativeReader(self._workspace, reader, self._root, set())
                primitive = read_page(kind, name, native.callable_page(decision, text))
                # TOML would spell a text that starts with a line end as one long line.
                primitive = replace(primitive, body=primitive.body.lstrip("\n"))
        except WhyloadError as error:
            primitive, no_copy = Primitive(kind=kind, name=name), str(error)
        for file, data in primitive.files.items():
            if not no_copy and first_line_with_credential(data.decode(errors="replace")):
                no_copy = f"its file {file} holds a literal credential"
        resident = Resident(path=path, kind=kind, owner=self._owner(arrival), primitive=primitive)
        digest = copies.digest_of_file(self._tree, path)
        return Source(resident=resident, digest=digest, no_copy=no_copy)

    def _skill(self, path: str, name: str, text: str) -> Primitive:
        skill, files = read_page(Kind.SKILL, name, text), copies.bundle_of(self._tree, path)
        folder = paths.parent(path)
        personal = self._workspace.unshared([paths.child(folder, file) for file in files])
        files = {f: data for f, data in files.items() if paths.child(folder, f) not in personal}
        own = {SKILL_FILE: text.encode()} if is_pristine(skill, text) else {}
        secrets = (paths.relative(file, folder) for file in self._tree.walk(folder))
        lost = [name for name in secrets if leaks.why_left_out(name) == leaks.SECRET]
        losses = (f"its copy lacks {series(lost)}, which may hold secrets",) if lost else ()
        return replace(skill, files=files | own, losses=losses)


def traces_of(workspace: Workspace, in_use: Sequence[Harness]) -> list[tuple[Harness, Trace]]:
    """Trace the usual harnesses too, since a file such as .mcp.json marks none as in use."""
    readers = workspace.in_order([*workspace.assumed, *in_use])
    return [(one, workspace.surveyed(one, unread=False)) for one in readers]


def _rank(source: Source) -> tuple[object, ...]:
    """Put root files first: a setting made for one may also bring nested and imported files."""
    kind = Kind.INSTRUCTION if source.is_document else source.resident.kind
    depth = source.resident.owner.count("/")
    is_rule = kind is Kind.RULE and bool(source.primitive.globs)
    return (
        _ORDER.index(kind),
        source.is_document,
        is_rule,
        depth,
        source.path.count("/"),
        source.path,
    )


def _is_of_plugin(trace: Trace, path: str) -> bool:
    return any(path in plugin.files for plugin in trace.plugins)


def _hand_written(text: str) -> str:
    text = generated.hand_written(text)
    for name in (BLOCK_NAME, blocks.GUIDE):
        text = blocks.without_block(text, name)
    return text


def _page(patterns: str) -> str:
    return frontmatter.join({"applyTo": patterns}, "")


def _description(text: str) -> str:
    """A rule's header need not be YAML, as Cursor's `globs: *.py` is not."""
    with suppress(WhyloadError):
        return " ".join(str(parted(text)[0].get("description") or "").split())
    found = re.search(r"(?m)^description:(.*)", frontmatter.split(text).header or "")
    return frontmatter.unquoted(found[1].strip()) if found else ""


def _as_skill(rule: Primitive, decision: Decision, description: str) -> Primitive:
    """A rule that the model picks by its description, or the user by name, is a skill elsewhere."""
    header = {"description": description, USER_ONLY: decision.tier is Tier.INVOKED or None}
    return read_page(Kind.SKILL, rule.name.replace("_", "-"), frontmatter.join(header, rule.body))


def _why_no_copy(path: str, text: str, is_document: bool = False) -> str | None:
    name = paths.name(path).lower()
    if is_document and (paths.suffix(name) not in _PROSE or name.startswith(_FOR_PEOPLE)):
        return "it is imported but not written for agents, so a copy would soon go stale"
    line = first_line_with_credential(text)
    return f"its line {line} holds a literal credential" if line else None
