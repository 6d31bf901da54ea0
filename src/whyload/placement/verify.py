"""Say what a layout fails to deliver, from the traces of the project with the plan laid over it."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice, repeat

from msgspec import Struct

from whyload import paths
from whyload.dialects import Dialect
from whyload.engine.file_index import FileIndex
from whyload.engine.survey import is_vendored
from whyload.engine.workspace import Workspace
from whyload.globs import glob_matcher
from whyload.model import Code, Decision, Kind, Reach, Scope, Trace
from whyload.placement.choice import Delivery, Placement
from whyload.runs.ledger import progress
from whyload.spec.forms import Primitive
from whyload.wording import plural

_SPEAKING_EVENTS = ("SessionStart", "UserPromptSubmit")  # whose hooks exist to add context
_SAMPLE = 500  # files enough to judge a translated scope by


class Shortfall(Struct, frozen=True):
    """A way in which one harness does not get a primitive as its author meant."""

    harness: str
    kind: Kind
    name: str
    message: str
    tokens: int = 0  # what it adds to every request


class Verifier:
    def __init__(self, workspace: Workspace, base: str) -> None:
        self._workspace, self._base = workspace, base
        self._by_path: dict[str, dict[str, list[Decision]]] = {}
        self._judged: dict[object, list[str]] = {}

    @cached_property
    def files(self) -> FileIndex:
        return self._workspace.files

    def meant_files(self, primitive: Primitive) -> list[str]:
        """Return a sample of the project's files that a rule's globs match."""
        scope = Scope(Dialect.PLAIN, (self._workspace.env.root,), primitive.globs)
        return list(islice(self.files.in_scope(scope), _SAMPLE))

    def shortfalls(self, placement: Placement, traces: list[Trace]) -> Iterator[Shortfall]:
        primitive = placement.primitive
        written = {paths.join(self._base, name) for form in placement.forms for name in form.paths}
        in_order = sorted(written)
        for trace in (trace for trace in traces if trace.harness in placement.deliveries):
            delivery, by_path = placement.deliveries[trace.harness], self._decisions(trace)
            decisions = [decision for path in in_order for decision in by_path.get(path, ())]
            others = (
                *self._of_scope(primitive, decisions),
                *_of_binding(primitive, delivery, decisions, trace),
                *self._of_imports(primitive, written, trace),
                *delivery.losses,
            )
            found = [*self._of_delivery(primitive, delivery, trace), *zip(others, repeat(0))]
            for message, tokens in dict.fromkeys(found):
                yield Shortfall(trace.harness, primitive.kind, primitive.name, message, tokens)

    def _decisions(self, trace: Trace) -> dict[str, list[Decision]]:
        if trace.harness not in self._by_path:
            by_path = self._by_path[trace.harness] = {}
            for decision in trace.decisions:
                by_path.setdefault(decision.path, []).append(decision)
        return self._by_path[trace.harness]

    def _of_delivery(
        self, primitive: Primitive, delivery: Delivery, trace: Trace
    ) -> Iterator[tuple[str, int]]:
        if not delivery.has_form:
            places = self._workspace.harness(trace.harness).more_places
            is_unmodelled = any(place.kind is primitive.kind for place in places)
            why = (
                "whyload cannot write these for it"
                if is_unmodelled
                else "it has nothing of the kind"
            )
            yield f"left out, since {why}", 0
        elif not delivery.copies:
            yield f"left out, since {self._obstacle(primitive, trace)}", 0
        elif not delivery.is_as_meant and primitive.globs:
            tokens = self._workspace.counter.count(primitive.standing_text)
            yield "it has no such scope, so every request carries the text", tokens
        elif not delivery.is_as_meant:
            yield "it is offered to the model, though only the user should call it", 0
        if delivery.copies > 1:
            yield f"it gets {delivery.copies} copies, since it reads other targets' files too", 0

    def _obstacle(self, primitive: Primitive, trace: Trace) -> str:
        """Return the likeliest reason why no form reaches this harness."""
        env = self._workspace.env
        faults = [(n.problem.code, n.path) for n in trace.notices]
        faults += [(d.code, d.path) for d in trace.decisions if d.code and d.kind is Kind.SETTINGS]
        broken = {code: env.display(path) for code, path in reversed(faults)}
        if file := broken.get(Code.FATAL_CONFIG):
            return f"it cannot start until {file} is repaired; see `whyload check`"
        if over := next((n for n in trace.notices if n.problem.code is Code.OVER_LIMIT), None):
            return f"in {env.display(over.path)}, {over.problem.reason}"
        if primitive.kind in (Kind.HOOK, Kind.MCP) and (file := broken.get(Code.BAD_CONFIG)):
            return f"it passes over {file} until that is repaired; see `whyload check`"
        for name in self._workspace.harness(trace.harness).home_variables:
            if env.variables.get(name):
                return f"{name} moves its folder, and --global writes only to the usual one"
        return "each way to write it would not load, or double or hide another"

    def _of_scope(self, primitive: Primitive, decisions: list[Decision]) -> list[str]:
        """Compare the files that the harness matches with those that the author's globs match."""
        scoped = next((decision for decision in decisions if decision.scope), None)
        if not (primitive.globs and scoped and scoped.scope):
            return []
        key = primitive.globs, scoped.scope.patterns, scoped.fact
        if key not in self._judged:
            self._judged[key] = list(self._mismatches(primitive, scoped.scope))
        return self._judged[key]

    def _of_imports(self, primitive: Primitive, written: set[str], trace: Trace) -> Iterator[str]:
        """Report words such as @team that the harness mistakes for imports."""
        for notice in trace.notices if "@" in primitive.body else ():
            fact = notice.problem.fact
            if fact and fact.topic == "imports" and notice.path in written and notice.line:
                lines = (self._workspace.tree.text(notice.path) or "").split("\n")
                if lines[notice.line - 1].strip() in primitive.body:
                    yield notice.problem.reason

    def _mismatches(self, primitive: Primitive, scope: Scope) -> Iterator[str]:
        show = self._workspace.env.display
        matchers = [glob_matcher(glob) for glob in primitive.globs]
        missed = [file for file in self.meant_files(primitive) if not scope.matches(file)]
        root = self._workspace.env.root
        matched = islice(
            (f for f in self.files.in_scope(scope) if not is_vendored(f, root)), _SAMPLE
        )
        extra = [file for file in matched if not any(m(show(file)) for m in matchers)]
        for verb, files in (("miss", missed), ("also cover", extra)):
            if files:
                count = plural(len(files), "file")
                yield f"in its dialect the globs {verb} {count}, such as {show(files[0])}"


def _of_binding(
    primitive: Primitive, delivery: Delivery, decisions: list[Decision], trace: Trace
) -> Iterator[str]:
    """Report what a stand-in cannot show: cuts, refusals, and hook output that the model misses."""
    if not delivery.copies:
        return
    if primitive.kind is Kind.HOOK:
        tail = primitive.fields["command"].rpartition("}")[2]
        reaches = {hook.reach for hook in trace.hooks if hook.command.endswith(tail)}
        if reaches == {Reach.JSON} and primitive.fields["event"] in _SPEAKING_EVENTS:
            yield "it runs, but only output in this agent's own JSON form reaches the model"
    elif any(decision.code is Code.LISTING_CUT for decision in decisions):
        yield "the listing is over its budget, so the description is cut"
    elif cut := next((decision for decision in decisions if decision.code is Code.CUT), None):
        yield f"{paths.name(cut.path)}: {cut.reason}"
    elif later := _later_cut(trace, decisions):
        yield later
    elif not delivery.is_whole:
        yield "it is too long for this agent, which cuts it; split it"
    elif decisions and not any((decision.if_launched or decision).tier for decision in decisions):
        yield max(decisions, key=progress).reason


def _later_cut(trace: Trace, decisions: list[Decision]) -> str | None:
    """Return the reason for a cut that comes only on use, as with a long skill's body."""
    for notice in trace.notices:
        if notice.problem.code is Code.CUT and any(notice.path == one.path for one in decisions):
            return notice.problem.reason
    return None
