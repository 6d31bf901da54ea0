"""Choose the forms that bring a resident to the harnesses that lack it, from real traces of it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from whyload.engine.checkouts import WITHOUT_SYMLINKS, with_personal_notes
from whyload.engine.workspace import Workspace
from whyload.model import TEXT_KINDS, Candidate, Kind, Scenario, kinds_like
from whyload.placement.arrivals import Arrivals, Resident
from whyload.placement.footprint import Footprint, RecordingTree
from whyload.placement.search import Audience, Offer, Search
from whyload.placement.trial import UNWRITABLE, Outcome, Overlays, Written
from whyload.spec.forms import Form
from whyload.spec.harness import Harness
from whyload.tree import Link

Veto = Callable[[Arrivals, Arrivals], str | None]


class Obstacle(NamedTuple):
    """The reason why a harness rules out the form that writes `files`."""

    files: frozenset[str]
    harness: str
    reason: str


class Reaching(Overlays):
    """Tries forms for `resident`. The `watched` files are those that a form might hide.

    With `is_strict`, a text that a personal file would hide does not count as having arrived.
    `veto` can rule a form out by what a harness gets before and after it.
    """

    def __init__(
        self,
        workspace: Workspace,
        resident: Resident,
        watched: Sequence[Candidate] = (),
        *,
        is_strict: bool = False,
        veto: Veto | None = None,
    ) -> None:
        self._is_strict, self._veto = is_strict, veto
        self._others: set[str] = set()
        self._before: dict[str, Outcome] = {}
        self._workspace, self._base = workspace, workspace.env.root
        self._resident, self._watched = resident, watched
        self._is_text = resident.primitive.kind in TEXT_KINDS
        self._baselines: dict[str, tuple[Arrivals, Footprint]] = {}
        self._without_links: dict[str, Arrivals] = {}
        self.obstacles: list[Obstacle] = []
        self.outcomes: dict[str, Outcome] = {}  # what each harness gets of the last choice

    def choose(
        self, forms: Sequence[Form], targets: Sequence[Harness], others: Sequence[Harness]
    ) -> list[Form]:
        """Return the cheapest forms that serve `targets`, and do none of the `others` any harm."""
        # Only a target's cost counts for a set of forms, so the others stand among the targets.
        self._others = {one.id for one in others}
        offers = [Offer(form, form.intrusion, is_required=False) for form in forms]
        choice = Search(self, offers, Audience([*targets, *others], (), ())).best()
        self.outcomes = choice.outcomes
        return [forms[index] for index in choice.readers]

    def may_notice(self, harness: Harness, written: Written) -> bool:
        """Always trace a nested text, since the first trace may not have entered its folder."""
        is_nested = self._is_text and bool(self._resident.primitive.folder)
        return is_nested or self._baseline(harness)[1].overlaps(written.footprint)

    def before(self, harness: Harness) -> Outcome:
        if harness.id not in self._before:
            found = self._outcome_of(self._baseline(harness)[0])
            is_hideable = self._is_strict and self._is_hideable(harness, self._workspace, ())
            self._before[harness.id] = replace(found, is_hideable=is_hideable and found.copies > 0)
        return self._before[harness.id]

    def outcome(self, harness: Harness, written: Written | None) -> Outcome:
        if written is None:
            return UNWRITABLE
        if not self.may_notice(harness, written):
            return self.before(harness)
        now = self._arrivals(harness, written.workspace, list(written.changes))
        old = self._baseline(harness)[0]
        harm = now.harm_since(old, self._resident) or now.broken_import_in(written.texts, old)
        harm = harm or (self._veto(old, now) if self._veto else None)
        if harm := harm or self._harm_without_links(harness, written):
            self.obstacles.append(Obstacle(frozenset(written.changes), harness.id, harm))
            return UNWRITABLE
        if harness.id in self._others:
            return self.before(harness)
        if not self._is_text and (refusal := now.refusal_of(written.changes)):
            self.obstacles.append(Obstacle(frozenset(written.changes), harness.id, refusal))
        found = self._outcome_of(now)
        if found.copies and (self._is_strict or not self.before(harness).copies):
            is_hideable = self._is_hideable(harness, written.workspace, list(written.changes))
            return replace(found, is_hideable=is_hideable)
        return found

    def _is_hideable(self, harness: Harness, workspace: Workspace, written: Sequence[str]) -> bool:
        """Whether a colleague's personal file would keep the text from the harness."""
        views = (one.of(workspace) for one in with_personal_notes(harness) if self._is_text)
        return not all(self._arrivals(harness, one, written).has(self._resident) for one in views)

    def _outcome_of(self, arrivals: Arrivals) -> Outcome:
        resident = self._resident
        is_cut = arrivals.is_cut(resident)
        if not (is_cut or arrivals.has(resident)):
            return Outcome(0, is_as_meant=False, displaces=False)
        found, is_as_meant = arrivals.of(resident), True
        if self._is_text:
            is_as_meant = all(one.is_always != bool(resident.primitive.globs) for one in found)
        elif resident.kind is Kind.PROMPT and arrivals.harness.commands:
            is_as_meant = any(one.decision.kind is Kind.PROMPT for one in found)
        return Outcome(1, is_as_meant, displaces=False, is_whole=not is_cut)

    def _harm_without_links(self, harness: Harness, written: Written) -> str | None:
        """Say what is lost where git checks a new link out as a text file that hides another."""
        if not self._is_text or not any(isinstance(c, Link) for c in written.changes.values()):
            return None
        if harness.id not in self._without_links:
            old = self._arrivals(harness, WITHOUT_SYMLINKS.of(self._workspace))
            self._without_links[harness.id] = old
        now = self._arrivals(harness, WITHOUT_SYMLINKS.of(written.workspace), list(written.changes))
        loss = now.loss_since(self._without_links[harness.id], self._resident)
        return loss and f"{loss} {WITHOUT_SYMLINKS}"

    def _baseline(self, harness: Harness) -> tuple[Arrivals, Footprint]:
        if harness.id not in self._baselines:
            tree = RecordingTree(self._workspace.tree)
            arrivals = self._arrivals(harness, self._workspace.over(tree))
            self._baselines[harness.id] = arrivals, tree.footprint()
        return self._baselines[harness.id]

    def _arrivals(
        self, harness: Harness, workspace: Workspace, written: Sequence[str] = ()
    ) -> Arrivals:
        root, resident = self._base, self._resident
        new = (self._workspace.classifier.classify(path, root) for path in written)
        nested = (
            c for c in new if c and c.kind in TEXT_KINDS and c.owner != root and self._is_text
        )
        trace = workspace.trace(
            harness,
            Scenario(),
            list({c.path: c for c in (*self._watched, *nested)}.values()),
            cwd=None if self._is_text else resident.owner,
            kinds=self._kinds(),
            counted=False,
        )
        return Arrivals(workspace.tree, harness, trace)

    def _kinds(self) -> frozenset[Kind]:
        return kinds_like(self._resident.primitive.kind) | kinds_like(self._resident.kind)
