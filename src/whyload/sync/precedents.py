"""Try first the forms that served an earlier source of the same shape, to spare traces."""

from collections.abc import Hashable, Sequence

from whyload import paths
from whyload.placement.reaching import Reaching
from whyload.placement.trial import Outcome
from whyload.spec.forms import Form
from whyload.spec.harness import Harness
from whyload.sync.source import Source


class Precedents:
    """A precedent is traced like any other choice. If it does less this time, all are searched."""

    def __init__(self, everyone: Sequence[Harness]) -> None:
        self._everyone = everyone
        self._known: dict[Hashable, tuple[list[int], dict[str, Outcome]]] = {}

    def choose(
        self,
        source: Source,
        trial: Reaching,
        forms: Sequence[Form],
        lacking: Sequence[Harness],
        askers: Sequence[str],
    ) -> list[int]:
        """Return the positions of the chosen `forms`, which the `askers` have offered."""
        others = [one for one in self._everyone if one not in lacking]
        shape = _shape_of(source, lacking, forms)
        if shape in self._known:
            positions, outcomes = self._known[shape]
            chosen = trial.choose([forms[at] for at in positions], lacking, others)
            if all(trial.outcomes[one.id] == outcomes[one.id] for one in lacking):
                return list(map(forms.index, chosen))
        chosen = trial.choose(forms, lacking, others)
        positions = list(map(forms.index, chosen))
        # Something in this source alone may be why a harness lacks it, or why no link would do.
        is_unlinked = any(one.links for one in forms) and any(map(_is_copy, chosen))
        if not is_unlinked and all(trial.outcomes[name].copies for name in askers):
            self._known[shape] = positions, trial.outcomes
        return positions


def _shape_of(source: Source, lacking: Sequence[Harness], forms: Sequence[Form]) -> Hashable:
    """Give what decides which of the forms serve a source, whatever its name and text."""
    primitive, place = source.primitive, source.resident.written.split("/")[:2]
    offers = tuple((form.intrusion, *map(paths.suffix, form.paths)) for form in forms)
    kind = primitive.kind, primitive.is_manual, source.is_long
    return kind, tuple(place), tuple(one.id for one in lacking), offers


def _is_copy(form: Form) -> bool:
    return bool(form.files) or any(not block.text.startswith("@") for block in form.blocks)
