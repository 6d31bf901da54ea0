"""Pick the forms that together serve the targets best, since harnesses read each other's files."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.harnesses import forms_of
from whyload.model import TEXT_KINDS
from whyload.placement.imports import with_working_imports
from whyload.placement.search import Audience, Choice, Offer, Search
from whyload.placement.trial import Trial, cleared, stand_in
from whyload.spec.forms import FROM_ROOT, Form, Primitive
from whyload.spec.harness import Harness

# A bias says that a form must be used, or what to add to its cost. Each of these costs is less
# than the penalty for leaving an observed harness without the text.
INSIST = -1
AVOID = 5_000
RELUCTANT = 3_000
PREFER_OTHERS = 40
Bias = Callable[[Primitive, Form], int]

_Origin = tuple[str, int]  # a harness, and the index of a form among those that it offers


class Delivery(Struct, frozen=True):
    """What one target gets of a primitive."""

    copies: int
    is_as_meant: bool
    losses: tuple[str, ...]
    has_form: bool = True  # False where the harness has no such thing at all
    is_whole: bool = True


class Placement(Struct, frozen=True):
    primitive: Primitive
    forms: tuple[Form, ...]
    deliveries: dict[str, Delivery]


class Placer:
    """Chooses the forms in which primitives are written for `targets`.

    `bystanders` are not served, and must lose nothing. `excluded` harnesses should also get
    nothing. A form of a harness in `keeping` is used only where `bias` insists on it.
    `personal` writes to the home folder. Unless `may_hide` is set, the text must also arrive for a
    colleague who has a personal file such as CLAUDE.local.md.
    """

    def __init__(
        self,
        workspace: Workspace,
        targets: Sequence[Harness],
        bystanders: Sequence[Harness] = (),
        *,
        excluded: Sequence[Harness] = (),
        keeping: Sequence[Harness] = (),
        personal: bool = False,
        may_hide: bool = False,
        bias: Bias | None = None,
    ) -> None:
        self.targets, self.excluded = list(targets), list(excluded)
        self.personal, self.may_hide, self._bias = personal, may_hide or personal, bias
        served = {target.id for target in targets}
        self.keeping = [harness for harness in keeping if harness.id not in served]
        self.bystanders = [one for one in (*bystanders, *excluded) if one.id not in served]
        self.base = workspace.env.home if personal else workspace.env.root
        self.workspace = cleared(workspace, [*self.targets, *self.bystanders], self.base)
        self._choices: dict[object, tuple[list[_Origin], Choice]] = {}

    def place(self, primitive: Primitive, bulk: int = 0) -> Placement:
        """`bulk` is the size in bytes of all the text that may share a block with `primitive`."""
        offered = {h.id: self.forms(h.id, primitive) for h in (*self.targets, *self.keeping)}
        origins, choice = self._choose(stand_in(primitive), bulk, self._biases(primitive, offered))
        forms = {n: offered[origins[n][0]][origins[n][1]] for n in choice.readers}
        deliveries = {}
        for target, outcome in choice.outcomes.items():
            losses = list(primitive.losses) if outcome.copies else []
            for n, form in forms.items():
                losses += form.losses if target in choice.readers[n] else ()
            deliveries[target] = Delivery(
                copies=outcome.copies,
                is_as_meant=outcome.is_as_meant,
                losses=tuple(dict.fromkeys(losses)),
                has_form=bool(outcome.copies or offered[target]),
                is_whole=outcome.is_whole,
            )
        return Placement(primitive, tuple(forms.values()), deliveries)

    def forms(self, harness_id: str, primitive: Primitive) -> list[Form]:
        found = list(
            filter(self._is_possible, forms_of(harness_id, primitive, personal=self.personal))
        )
        has_imports = primitive.kind in TEXT_KINDS and FROM_ROOT in primitive.body
        if has_imports and not self.personal and self.workspace.harness(harness_id).expands_imports:
            return list(map(with_working_imports, found))
        return found

    def _is_possible(self, form: Form) -> bool:
        needed = form.paths if form.needs_its_files else ()
        return all(self.workspace.tree.is_file(paths.join(self.base, name)) for name in needed)

    def _biases(self, primitive: Primitive, offered: dict[str, list[Form]]) -> dict[_Origin, int]:
        """Return each bias that is not 0. A form that many harnesses offer is asked about once."""
        if self._bias is None:
            return {}
        distinct: list[Form] = []
        answers: list[int] = []
        biases = {}
        for harness_id, forms in offered.items():
            for index, form in enumerate(forms):
                if form not in distinct:
                    distinct.append(form)
                    answers.append(self._bias(primitive, form))
                if bias := answers[distinct.index(form)]:
                    biases[harness_id, index] = bias
        return biases

    def _choose(
        self, sample: Primitive, bulk: int, biases: dict[_Origin, int]
    ) -> tuple[list[_Origin], Choice]:
        """Return each offer's origin, and the choice. Equal stand-ins share one search."""
        event = sample.fields.get("event")
        key = sample.kind, sample.globs, sample.is_manual, event, sample.body, bulk, *biases.items()
        if key not in self._choices:
            offers = self._offers(sample, biases)
            trial = Trial(self.workspace, self.base, sample, bulk, may_hide=self.may_hide)
            audience = Audience(self.targets, self.bystanders, self.excluded)
            self._choices[key] = list(offers), Search(trial, list(offers.values()), audience).best()
        return self._choices[key]

    def _offers(self, sample: Primitive, biases: dict[_Origin, int]) -> dict[_Origin, Offer]:
        """List each form once, under the first harness that offers it."""
        offers: dict[_Origin, Offer] = {}
        for harness in (*self.targets, *self.keeping):
            for index, form in enumerate(self.forms(harness.id, sample)):
                bias = biases.get((harness.id, index), 0)
                is_wanted = bias == INSIST or harness in self.targets
                if is_wanted and all(form != offer.form for offer in offers.values()):
                    price = 0 if bias == INSIST else form.intrusion + bias
                    offers[harness.id, index] = Offer(form, price, is_required=bias == INSIST)
        return offers
