"""Choose among the forms on offer with few traces, and confirm the choice by tracing it."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from whyload.model import Basis
from whyload.placement.cover import Forms, Target, cheapest_cover
from whyload.placement.penalties import PER_LOSS, REACHES_EXCLUDED, penalty
from whyload.placement.trial import Outcome, Written
from whyload.spec.forms import Form
from whyload.spec.harness import Harness


class Tracer(Protocol):
    """Writes forms over the project, and says what each harness then gets."""

    def write(self, forms: Sequence[Form]) -> Written | None: ...
    def merge(self, parts: Sequence[Written]) -> Written | None: ...
    def may_notice(self, harness: Harness, written: Written) -> bool: ...
    def before(self, harness: Harness) -> Outcome: ...
    def outcome(self, harness: Harness, written: Written | None) -> Outcome: ...


class Offer(NamedTuple):
    form: Form
    price: int
    is_required: bool


class Audience(NamedTuple):
    targets: Sequence[Harness]
    bystanders: Sequence[Harness]  # they are not served, and must lose nothing
    excluded: Sequence[Harness]  # the bystanders that should get nothing either


class Choice(NamedTuple):
    readers: dict[int, set[str]]  # the index of each chosen offer, with the targets that it reaches
    outcomes: dict[str, Outcome]  # by target


class Search:
    """Each form is traced alone for the harnesses that look where it goes.

    A set of forms is then judged, for each target, by a trace of the members that reach it. The
    winning set is traced whole for every harness. If that gives another outcome, the members that
    were overlooked count for that harness from then on, and the search runs again.
    """

    def __init__(self, trial: Tracer, offers: Sequence[Offer], audience: Audience) -> None:
        self._trial, self._offers, self._audience = trial, offers, audience
        self._everyone = {one.id: one for one in (*audience.targets, *audience.bystanders)}
        self._required = Forms(n for n, offer in enumerate(offers) if offer.is_required)
        self._written: dict[Forms, Written | None] = {}
        self._outcomes: dict[tuple[str, Forms], Outcome] = {}
        # For each harness, the forms that matter to it, and what it makes of each one alone.
        self._alone: dict[str, dict[int, Outcome]] = {name: {} for name in self._everyone}
        self._harmful: set[int] = set()

    def best(self) -> Choice:
        for form in range(len(self._offers)):
            self._try_alone(form)
        chosen = self._cheapest()
        while surprised := [h for h in self._everyone.values() if self._is_surprised(h, chosen)]:
            for harness in surprised:
                self._widen(harness, chosen)
            chosen = self._cheapest()
        targets = self._audience.targets
        return Choice(
            {n: {t.id for t in targets if self._reaches(t, n)} for n in sorted(chosen)},
            {target.id: self._outcome(target, chosen) for target in targets},
        )

    def _try_alone(self, form: int) -> None:
        written = self._write(Forms({form}))
        for harness in self._everyone.values():
            if form in self._harmful:
                return
            may_notice = written is None or self._trial.may_notice(harness, written)
            if may_notice and self._affects(form, harness):
                self._note(harness, form)

    def _affects(self, form: int, harness: Harness) -> bool:
        return self._outcome(harness, Forms({form})) != self._trial.before(harness)

    def _widen(self, harness: Harness, chosen: Forms) -> None:
        """Blame a surprise on the forms that affect the harness alone, or else on all of them."""
        overlooked = sorted(chosen.difference(self._alone[harness.id]))
        affecting = [n for n in overlooked if self._affects(n, harness)]
        for form in affecting or overlooked:
            self._note(harness, form)

    def _note(self, harness: Harness, form: int) -> None:
        """Record that a form matters to a harness."""
        outcome = self._alone[harness.id][form] = self._outcome(harness, Forms({form}))
        # A stand-in lacks the real text's imports, so the proof judges a required form.
        if outcome.displaces and form not in self._required:
            self._harmful.add(form)

    def _cheapest(self) -> Forms:
        prices = {n: self._price(n) for n in range(len(self._offers)) if n not in self._harmful}
        targets = [self._target(harness) for harness in self._audience.targets]
        return cheapest_cover(targets, prices, self._required)

    def _price(self, form: int) -> int:
        leaks = any(self._reaches(harness, form) for harness in self._audience.excluded)
        return self._offers[form].price + (REACHES_EXCLUDED if leaks else 0)

    def _target(self, harness: Harness) -> Target:
        outcomes = self._alone[harness.id].items()
        alone = {n: self._penalty(harness, one) for n, one in outcomes if n not in self._harmful}
        unserved = penalty(harness, self._trial.before(harness))
        return Target(alone, unserved, partial(self._cost, harness))

    def _cost(self, target: Harness, forms: Forms) -> int:
        losses = sum(len(self._offers[n].form.losses) for n in forms if self._reaches(target, n))
        return self._penalty(target, self._outcome(target, forms)) + losses * PER_LOSS

    def _penalty(self, target: Harness, outcome: Outcome) -> int:
        """A documented fork only repeats its parent's extra copies, which must not weigh twice."""
        is_parent_served = any(one.id == target.parent for one in self._audience.targets)
        if is_parent_served and target.basis is not Basis.OBSERVED:
            outcome = replace(outcome, copies=min(outcome.copies, 1))
        return penalty(target, outcome)

    def _reaches(self, harness: Harness, form: int) -> bool:
        outcome = self._alone[harness.id].get(form)
        return outcome is not None and outcome.copies > self._trial.before(harness).copies

    def _is_surprised(self, harness: Harness, chosen: Forms) -> bool:
        """Whether the chosen forms that seemed not to matter to a harness change what it gets."""
        expected = self._outcome(harness, chosen.intersection(self._alone[harness.id]))
        return self._outcome(harness, chosen) != expected

    def _write(self, forms: Forms) -> Written | None:
        if forms not in self._written:
            offered = [self._offers[n].form for n in sorted(forms)]
            self._written[forms] = self._merged(forms) or self._trial.write(offered)
        return self._written[forms]

    def _merged(self, forms: Forms) -> Written | None:
        """Reuse what each form wrote alone, since editing a large settings file is slow."""
        parts = [part for n in sorted(forms) if (part := self._written.get(Forms({n})))]
        return self._trial.merge(parts) if len(parts) == len(forms) else None

    def _outcome(self, harness: Harness, forms: Forms) -> Outcome:
        if not forms:
            return self._trial.before(harness)
        if (harness.id, forms) not in self._outcomes:
            self._outcomes[harness.id, forms] = self._trial.outcome(harness, self._write(forms))
        return self._outcomes[harness.id, forms]
