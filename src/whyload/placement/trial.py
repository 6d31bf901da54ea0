"""Try forms on the project with the load model, to see what each harness would make of them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.edits.plan import Content, Plan
from whyload.engine.checkouts import with_personal_notes
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.model import (
    SETTINGS_KINDS,
    TEXT_KINDS,
    Kind,
    Part,
    Scenario,
    Status,
    Step,
    StepKind,
    Tier,
    Trace,
    kinds_like,
)
from whyload.placement.footprint import Footprint, RecordingTree, footprint_of_writing
from whyload.placement.placing import place
from whyload.spec.forms import Form, Primitive
from whyload.spec.harness import Harness
from whyload.tree import OverlayTree

MARK = "whyload-trial"
_START, _END = f"{MARK}?", f"{MARK}!"  # around the text, to tell a whole copy from a cut one
_NEVER_CUT_BYTES = 16_000  # no harness cuts a rule's own file that is this short


class Outcome(Struct, frozen=True):
    """What one harness gets of a primitive once some forms are written."""

    copies: int
    is_as_meant: bool  # in its tier, and offered to the model only if meant to be
    displaces: bool  # something that loaded before no longer does
    is_whole: bool = True  # at least one copy is not cut
    is_hideable: bool = False  # a colleague's personal file would hide every copy


NOT_REACHED = Outcome(copies=0, is_as_meant=False, displaces=False)
UNWRITABLE = Outcome(copies=0, is_as_meant=False, displaces=True)


class Written(NamedTuple):
    """The project with some forms written into it."""

    workspace: Workspace
    changes: dict[str, Content]
    footprint: Footprint

    @property
    def texts(self) -> list[str]:
        return [path for path, content in self.changes.items() if isinstance(content, bytes)]


class _Baseline(NamedTuple):
    """What a harness loads, and where it looks, before any form is written."""

    arriving: set[tuple[str, str | None]]
    footprint: Footprint


def stand_in(primitive: Primitive) -> Primitive:
    """Return a marked primitive of the same shape. Those with equal stand-ins share a layout."""
    size = len(primitive.body.encode()) if primitive.kind in TEXT_KINDS else 0
    globs = (f"{primitive.folder}/**",) if primitive.folder else (f"**/*.{MARK}",)
    fields = {}
    if primitive.kind in SETTINGS_KINDS:
        fields = {**primitive.kept("event"), "command": MARK}
    return Primitive(
        kind=primitive.kind,
        name=MARK,
        body=f"{_START}\n\n{'x' * size if size > _NEVER_CUT_BYTES else ''}\n\n{_END}\n",
        description="A trial of where this loads.",
        globs=globs if primitive.globs else (),
        is_manual=primitive.is_manual,
        fields=fields,
    )


def cleared(
    workspace: Workspace, harnesses: Sequence[Harness], base: str, kept: Collection[str] = ()
) -> Workspace:
    """Hide the project's rules, skills and agents, which affect no trial and slow each one.

    The `kept` files stay.
    """
    tree = workspace.tree
    places = (place for harness in harnesses for place in harness.places)
    folders = {paths.join(base, p.folder) for p in places if "*" in p.pattern and p.folder}
    found = (paths.child(folder, name) for folder in folders for name in tree.listing(folder))
    needed = {above for path in kept for above in paths.upward(tree.resolve(path) or path)}
    gone = {path: None for path in found if tree.resolve(path) not in needed}
    return workspace.over(OverlayTree(tree, gone))


class Overlays:
    """Lays changes over one state of the project."""

    _workspace: Workspace
    _base: str

    def merge(self, parts: Sequence[Written]) -> Written | None:
        """Combine writes without editing any file again. Return None if two of them collide."""
        changes = {path: content for part in parts for path, content in part.changes.items()}
        if len(changes) < sum(len(part.changes) for part in parts):
            return None
        return self._written(changes)

    def write(self, forms: Sequence[Form]) -> Written | None:
        """Return None if the forms cannot be written in this project."""
        plan = Plan(self._workspace.tree, self._base)
        try:
            place(plan, forms)
        except WhyloadError:
            return None
        return self._written(plan.after)

    def _written(self, changes: dict[str, Content]) -> Written:
        tree = self._workspace.tree
        footprint = footprint_of_writing(tree, changes, self._base)
        return Written(self._workspace.over(OverlayTree(tree, changes)), changes, footprint)


class Trial(Overlays):
    """Writes forms of a stand-in over the project, and traces what each harness then gets.

    `bulk` is the size in bytes of all the text that may share a block with the primitive.
    """

    def __init__(
        self, workspace: Workspace, base: str, primitive: Primitive, bulk: int, *, may_hide: bool
    ) -> None:
        self._may_hide = may_hide
        self._base, self._primitive = base, primitive
        # A block never equals a rule's own file for long, so a harness cannot merge the two.
        self._padding = "x" * max(1, bulk - len(primitive.body))
        self._kinds = kinds_like(primitive.kind)
        sample = f"{workspace.env.root}/{primitive.folder or 'src'}/sample.{MARK}"
        self._workspace = _with_folder_of(sample, workspace) if primitive.folder else workspace
        self._scenario = Scenario(steps=(Step(StepKind.READ, sample),) if primitive.globs else ())
        self._baselines: dict[str, _Baseline] = {}

    def write(self, forms: Sequence[Form]) -> Written | None:
        return super().write(list(map(self._padded, forms)))

    def _padded(self, form: Form) -> Form:
        """Pad each block to its final size, so that it meets the same caps as the real one."""
        padded = _START + self._padding
        blocks = (replace(block, text=block.text.replace(_START, padded)) for block in form.blocks)
        return replace(form, blocks=tuple(blocks))

    def may_notice(self, harness: Harness, written: Written) -> bool:
        """Whether the harness looks at any path that the forms change."""
        return self._baseline(harness).footprint.overlaps(written.footprint)

    def before(self, harness: Harness) -> Outcome:
        return NOT_REACHED

    def outcome(self, harness: Harness, written: Written | None) -> Outcome:
        if written is None:
            return UNWRITABLE
        trace = self._trace(harness, written.workspace)
        displaces = not self._baseline(harness).arriving <= _arriving(trace)
        found = self._arrival(trace)
        if not found.copies:
            return replace(NOT_REACHED, displaces=displaces)
        is_hideable = self._is_hideable(harness, written.workspace)
        return replace(found, displaces=displaces, is_hideable=is_hideable)

    def _baseline(self, harness: Harness) -> _Baseline:
        if harness.id not in self._baselines:
            tree = RecordingTree(self._workspace.tree)
            trace = self._trace(harness, self._workspace.over(tree))
            self._baselines[harness.id] = _Baseline(_arriving(trace), tree.footprint())
        return self._baselines[harness.id]

    def _is_hideable(self, harness: Harness, written: Workspace) -> bool:
        if self._may_hide or self._primitive.kind not in TEXT_KINDS:
            return False
        views = (checkout.of(written) for checkout in with_personal_notes(harness))
        return any(not self._arrival(self._trace(harness, view)).copies for view in views)

    def _trace(self, harness: Harness, workspace: Workspace) -> Trace:
        return workspace.trace(harness, self._scenario, kinds=self._kinds, counted=False)

    def _arrival(self, trace: Trace) -> Outcome:
        primitive = self._primitive
        if primitive.kind in TEXT_KINDS:
            loads = [x for x in trace.loads if x.part is Part.TEXT and _START in x.text]
            is_timely = all(bool(load.step) == bool(primitive.globs) for load in loads)
            started, ended = (sum(x.text.count(mark) for x in loads) for mark in (_START, _END))
            return Outcome(started, is_timely, False, is_whole=ended > 0)
        if primitive.kind is Kind.HOOK:
            return Outcome(sum(MARK in hook.command for hook in trace.hooks), True, False)
        taken = [d for d in trace.decisions if d.tier and not d.via and MARK in (d.name or d.path)]
        is_hidden = [d.tier is Tier.INVOKED and d.status is Status.MANUAL for d in taken]
        may_hide = primitive.is_manual or primitive.kind is Kind.PROMPT
        is_as_meant = all(is_hidden) if primitive.is_manual else may_hide or not any(is_hidden)
        return Outcome(len(taken), is_as_meant, False)


def _with_folder_of(sample: str, workspace: Workspace) -> Workspace:
    """Create a rule's folder if it is missing, or every harness would notice a form creating it."""
    tree, folder = workspace.tree, paths.parent(sample)
    nearest = next(path for path in paths.upward(folder) if tree.entry(path) or tree.exists(path))
    if nearest == folder or not tree.is_folder(nearest):
        return workspace
    return workspace.over(OverlayTree(tree, {sample: ""}))


def _arriving(trace: Trace) -> set[tuple[str, str | None]]:
    """Return the path and name of all that loads whole.

    Settings files are left out, since one has a decision of its own only while it defines nothing.
    """
    whole = (d for d in trace.decisions if d.tier and d.status is not Status.PARTIAL)
    return {(d.path, d.name) for d in whole if d.kind is not Kind.SETTINGS}
