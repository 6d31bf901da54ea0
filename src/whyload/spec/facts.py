"""What is known of a harness, and how."""

from collections.abc import Mapping

from whyload.model import Basis, Fact
from whyload.spec.versions import Change


class Facts:
    """Makes a harness's facts, each beside the value or the code that it justifies."""

    def __init__(
        self, version: str | None = None, *older: str, doubts: Mapping[str, str] | None = None
    ) -> None:
        """`version` is the newest that was recorded, and `older` are the others.

        `doubts` names, for an older one, what was not recorded there or is not modelled.
        """
        self.doubts = doubts or {}
        self.version, self.recorded = version, (*filter(None, [version]), *older)
        self.changes: list[Change] = []
        self.all: list[Fact] = []
        self._own: set[int] = set()  # their ids, as a fork may state what its parent does

    def observed(self, topic: str, text: str, *cases: str) -> Fact:
        """State what the real harness's requests showed. `cases` name the recordings."""
        return self._add(Fact(topic, text, Basis.OBSERVED, self.version, cases))

    def documented(self, topic: str, text: str, *sources: str, doubt: str | None = None) -> Fact:
        """State what its docs or its source say, and no recording shows.

        `doubt` is what another source says. `why` notes it wherever the fact decides.
        """
        return self._add(Fact(topic, text, Basis.DOCUMENTED, self.version, sources, doubt))

    def estimated(self, topic: str, text: str) -> Fact:
        return self._add(Fact(topic, text, Basis.ESTIMATED, self.version, ()))

    def since(self, version: str, fact: Fact) -> Change:
        """Declare that a fact holds from `version` on, for a quirk that asks `harness.has`."""
        self.changes.append(change := Change(version, fact))
        return change

    def changed(self, version: str, topic: str, text: str, *cases: str) -> Change:
        """Declare a change that `cases` show: they differ between `version` and the one before."""
        return self.since(version, self.observed(topic, text, *cases))

    def as_known_here(self, fact: Fact) -> Fact:
        """Mark a fact that a fork takes from its parent, and that nothing shows of the fork."""
        if id(fact) in self._own:
            return fact
        return Fact(fact.topic, fact.text, Basis.INHERITED, fact.version, (), fact.doubt)

    def _add(self, fact: Fact) -> Fact:
        self.all.append(fact)
        self._own.add(id(fact))
        return fact
