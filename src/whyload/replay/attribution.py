"""Say which file, and which source, each stretch of a transcript's text belongs to."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.formats.outline import body_of
from whyload.formats.tokens import CHARACTERS_PER_TOKEN
from whyload.model import Kind, Load, Notice, Part, Scenario, Trace
from whyload.replay.history import Arrival, Evidence, Source, digest_of
from whyload.replay.origin import Origin
from whyload.spec.harness import Harness
from whyload.spec.transcripts import Form, Reader, Text, Transcript, modified

# The counter keeps each text that it is given, so past this much new guidance we estimate.
_COUNTED_CHARACTERS = 2_000_000
_SHORTEST_MATCH = 12  # less could turn up in the harness's prompt by chance
_SOURCES = {
    Form.OWN: Source.HARNESS,
    Form.LISTING: Source.LISTINGS,
    Form.SKILL: Source.SKILLS,
    Form.HOOK: Source.HOOKS,
    Form.RESULT: Source.READ,
    Form.TALK: Source.CONVERSATION,
}


class Attributed(NamedTuple):
    arrival: Arrival
    text: str


def form_of(load: Load) -> Form:
    if load.part is Part.LISTING:
        return Form.LISTING
    forms = {Kind.INSTRUCTION: Form.FILE, Kind.RULE: Form.FILE, Kind.HOOK: Form.HOOK}
    return forms.get(load.kind, Form.SKILL)


def launch_of(workspace: Workspace, harness: Harness, cwd: str) -> Trace:
    """Trace a launch once for all the runs that started there."""
    return workspace.tree.remember(
        ("replayed launch", workspace, harness.id, cwd),
        lambda: workspace.trace(harness, Scenario(), cwd=cwd, counted=False),
    )


class Attributor:
    def __init__(self, workspace: Workspace, transcript: Transcript, origin: Origin) -> None:
        self._workspace, self._origin, self._ended = workspace, origin, transcript.modified
        self._harness = harness = workspace.harness(transcript.versioned_harness)
        self._uses = Counter[str]()  # so that files of the same text are each credited in turn
        self._launch = launch_of(workspace, harness, origin.cwd)
        # Our personal files say nothing about another person's run.
        self._loads = [
            load
            for load in self._launch.first_request
            if origin.is_local or not origin.is_personal(load.path)
        ]
        self._named = {(load.kind, load.name): load.path for load in self._loads}
        files = (load for load in self._loads if form_of(load) is Form.FILE)
        self._at_launch = {piece.path for load in files for piece in load.pieces}
        self._server_tokens = 0  # which a harness's own count of its tools includes
        self._counted: set[str] = set()
        self._budget = _COUNTED_CHARACTERS

    def unrecorded(self, reader: Reader) -> Iterator[Attributed]:
        """Predict the part of a request that the transcript leaves out."""
        for load in self._loads:
            if load.kind is Kind.MCP:
                yield from () if reader.has_servers else [self._server(load)]
            elif not reader.records(load, self._workspace.env):
                for piece in load.pieces:
                    text = Text(form_of(load), piece.text, name=load.name, kind=load.kind)
                    yield self._guidance(text, piece.path, 1, Evidence.PREDICTED)

    def uncounted(self, reader: Reader) -> list[Notice]:
        """List the servers whose size neither the transcript nor a measurement gives."""
        return [] if reader.has_servers else [one for one in self._launch.uncounted if one.server]

    def _server(self, load: Load) -> Attributed:
        text = Text(Form.LISTING, load.text, name=load.name, kind=load.kind)
        found = self._guidance(text, load.path, 1, Evidence.PREDICTED)
        found.arrival.tokens += load.unquoted_tokens
        self._server_tokens += found.arrival.tokens
        return found

    def own_prompt(self) -> Attributed:
        """Estimate the harness's own prompt, for a transcript that holds none of it."""
        cost = self._launch.fixed_cost
        arrival = Arrival(
            turn=1,
            source=Source.HARNESS,
            form=Form.OWN,
            tokens=cost.tokens if cost else 0,
            evidence=Evidence.PREDICTED,
        )
        return Attributed(arrival, "")

    def attribute(self, text: Text, turn: int) -> Iterator[Attributed]:
        if text.is_mixed:
            text = replace(text, is_mixed=False)
            for piece, path, rest in self._known_files_in(text):
                text = replace(text, text=rest)
                yield self._guidance(piece, path, turn)
            if (text.text or "").strip():
                yield from self.attribute(text, turn)
        elif text.form in (Form.OWN, Form.RESULT, Form.TALK):
            yield self._bulk(text, turn)
        else:
            yield self._labelled(text, turn)

    def _known_files_in(self, mixed: Text) -> Iterator[tuple[Text, str, str]]:
        """Each launch file's text in `mixed`, its path, and what is left after taking it out."""
        rest, host = mixed.text or "", mixed.path and self._origin.here(mixed.path)
        loads = [load for load in self._loads if not mixed.path or load.path == host]
        if host and not loads:  # a nested file, with its imports
            later = self._workspace.surveyed(self._harness).later_loads
            loads = [load for load in later if load.path == host]
        pieces = [(p.text.strip(), p.path, load) for load in loads for p in load.pieces]
        shortest = 1 if mixed.form is Form.FILE else _SHORTEST_MATCH
        # Longest first, as one file may repeat all of another.
        for text, path, load in sorted(
            pieces, key=lambda piece: (-len(piece[0]), self._uses[piece[1]])
        ):
            fits = (form_of(load) is Form.FILE) == (mixed.form is Form.FILE)
            if fits and path != host and len(text) >= shortest and text in rest:
                rest = rest.replace(text, "", 1)
                self._uses[path] += 1
                yield Text(form_of(load), text, name=load.name, kind=load.kind), path, rest

    def _bulk(self, text: Text, turn: int) -> Attributed:
        content = text.text or ""
        tokens = _estimate(content) if text.tokens is None else text.tokens
        if text.form is Form.OWN and text.tokens:
            tokens = max(0, tokens - self._server_tokens)
        arrival = Arrival(
            turn=turn,
            source=_SOURCES[text.form],
            form=text.form,
            tokens=tokens,
            path=text.path and self._origin.shown(text.path),
            name=text.name,
            kind=text.kind,
        )
        return Attributed(arrival, content)

    def _labelled(self, text: Text, turn: int) -> Attributed:
        if text.path:
            path = self._origin.here(text.path)
        else:
            is_named = text.form in (Form.LISTING, Form.SKILL)
            path = self._named.get((text.kind or Kind.SKILL, text.name)) if is_named else None
        if text.text is not None:
            return self._guidance(text, path, turn)
        now = (path and self._workspace.tree.text(path)) or ""
        found = self._guidance(replace(text, text=body_of(now)), path, turn, Evidence.NAMED)
        found.arrival.changed_since = path is not None and self._has_changed(path)
        return found

    def _has_changed(self, path: str) -> bool:
        """Whether the file is gone, or is newer than a run that was made on this machine."""
        is_gone = not self._workspace.tree.is_file(path)
        return is_gone or (self._origin.is_local and modified(path) > self._ended)

    def _guidance(
        self, text: Text, path: str | None, turn: int, evidence: Evidence = Evidence.RECORDED
    ) -> Attributed:
        """`path` is on this machine."""
        content, env = text.text or "", self._workspace.env
        is_personal = text.is_personal or (
            self._origin.is_personal(path) if path else bool(text.path)
        )
        digest = digest_of(content)
        arrival = Arrival(
            turn=turn,
            source=_SOURCES.get(text.form) or self._source_of_file(path, is_personal, turn),
            form=text.form,
            tokens=self._count(content, digest),
            path=env.display(path) if path else text.path and self._origin.shown(text.path),
            name=text.name,
            kind=text.kind,
            evidence=evidence,
            is_personal=is_personal,
            digest=digest,
        )
        return Attributed(arrival, content)

    def _source_of_file(self, path: str | None, is_personal: bool, turn: int) -> Source:
        if is_personal:
            return Source.PERSONAL
        if path is None:
            return Source.ROOT
        root = self._workspace.env.root
        found = self._workspace.classifier.classify(path, root)
        owner = found.owner if found and found.owner else root
        at_launch = turn == 1 or path in self._at_launch or paths.parent(path) == root
        return Source.ROOT if at_launch and owner == root else Source.SCOPED

    def _count(self, text: str, digest: str) -> int:
        if digest not in self._counted:
            if len(text) > self._budget:
                return _estimate(text)
            self._budget -= len(text)
            self._counted.add(digest)
        return self._workspace.counter.count(text)


def _estimate(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)
