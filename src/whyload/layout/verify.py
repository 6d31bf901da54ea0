"""Say what a layout fails to deliver, from the traces of the project with the plan laid over it."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from msgspec import Struct

from whyload import paths
from whyload.formats.globs import glob_matcher
from whyload.layout.choice import Delivery, Placement
from whyload.load.file_index import FileIndex
from whyload.load.survey import project_files
from whyload.load.workspace import Workspace
from whyload.model import Kind, Scope, Trace
from whyload.session.forms import Primitive
from whyload.wording import plural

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

    @cached_property
    def files(self) -> FileIndex:
        return FileIndex(project_files(self._workspace.tree, self._workspace.survey))

    def meant_files(self, primitive: Primitive) -> list[str]:
        """Real files that a rule's globs cover."""
        env = self._workspace.env
        matchers = [glob_matcher(glob) for glob in primitive.globs]
        scope = Scope(primitive.globs, lambda file: any(m(env.display(file)) for m in matchers))
        return list(islice(self.files.in_scope(scope), _SAMPLE))

    def shortfalls(self, placement: Placement, traces: list[Trace]) -> Iterator[Shortfall]:
        primitive = placement.primitive
        for trace in traces:
            delivery = placement.deliveries[trace.harness]
            found = [*self._of_delivery(primitive, delivery), *self._of_scope(placement, trace)]
            for message, tokens in [*found, *((loss, 0) for loss in delivery.losses)]:
                yield Shortfall(trace.harness, primitive.kind, primitive.name, message, tokens)

    def _of_delivery(self, primitive: Primitive, delivery: Delivery) -> Iterator[tuple[str, int]]:
        if not delivery.copies:
            yield "there is no way to give it this here", 0
        elif not delivery.is_as_meant and primitive.globs:
            tokens = self._workspace.counter.count(primitive.standing_text)
            yield "it has no such scope, so every request carries the text", tokens
        elif not delivery.is_as_meant:
            yield "it is offered to the model, though only the user should call it", 0
        if delivery.copies > 1:
            yield f"it gets {delivery.copies} copies, since it reads other targets' files too", 0

    def _of_scope(self, placement: Placement, trace: Trace) -> Iterator[tuple[str, int]]:
        """Hold the harness's own reading of the written patterns against the project's files."""
        if not placement.primitive.globs:
            return
        written = {paths.join(self._base, name) for form in placement.forms for name in form.files}
        scope = next((d.scope for d in trace.decisions if d.scope and d.path in written), None)
        if scope is None:
            return
        show = self._workspace.env.display
        matchers = [glob_matcher(glob) for glob in placement.primitive.globs]
        missed = [file for file in self.meant_files(placement.primitive) if not scope.matches(file)]
        matched = islice(self.files.in_scope(scope), _SAMPLE)
        extra = [file for file in matched if not any(m(show(file)) for m in matchers)]
        for verb, files in (("miss", missed), ("also cover", extra)):
            if files:
                count = plural(len(files), "file")
                yield f"in its dialect the globs {verb} {count}, such as {show(files[0])}", 0
