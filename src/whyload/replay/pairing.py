"""Set two runs side by side."""

from msgspec import Struct

from whyload.replay.history import Arrival, Evidence, History
from whyload.spec.transcripts import Form


class Side(Struct, frozen=True):
    tokens: int
    digests: frozenset[str]
    is_recorded: bool


class Difference(Struct, frozen=True):
    path: str
    form: Form
    is_personal: bool
    sides: tuple[Side | None, Side | None]  # None: not in that transcript


def differences(first: History, second: History) -> list[Difference]:
    """List the guidance that only one run had or whose text differs, personal files first."""
    both = [_by_file(first), _by_file(second)]
    found = []
    for key in dict.fromkeys([*both[0], *both[1]]):
        ours, theirs = (run.get(key, []) for run in both)
        one, other = _side(ours), _side(theirs)
        # Listings and skills' bodies hold absolute paths and each harness's own wrapping.
        if one and other and (one.digests == other.digests or key[1] in (Form.LISTING, Form.SKILL)):
            continue
        arrivals = sorted([*ours, *theirs], key=lambda arrival: arrival.path is None)
        is_personal = any(arrival.is_personal for arrival in arrivals)
        found.append(Difference(arrivals[0].label, key[1], is_personal, (one, other)))
    return sorted(found, key=lambda difference: not difference.is_personal)


def _by_file(history: History) -> dict[tuple[str, Form], list[Arrival]]:
    found: dict[tuple[str, Form], list[Arrival]] = {}
    for arrival in history.main.arrivals:
        found.setdefault((arrival.short_label, arrival.form), []).append(arrival)
    return found


def _side(arrivals: list[Arrival]) -> Side | None:
    if not arrivals:
        return None
    sizes = {arrival.digest: arrival.tokens for arrival in arrivals}
    is_recorded = any(arrival.evidence is not Evidence.PREDICTED for arrival in arrivals)
    return Side(sum(sizes.values()), frozenset(sizes), is_recorded)
