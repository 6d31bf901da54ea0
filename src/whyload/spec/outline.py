"""The few values of a harness that are needed even where it is not in use."""

from collections.abc import Iterable

from msgspec import Struct

from whyload.mechanisms.locations import Home
from whyload.model import Basis
from whyload.spec.harness import Harness, Place

_COMMON_NAMES = ("plugin.json", "marketplace.json")


class Outline(Struct, frozen=True, kw_only=True):
    """Plain data, which a wheel holds ready, since importing every harness would slow each run."""

    id: str
    name: str
    basis: Basis
    places: tuple[Place, ...]  # of any version
    signs: tuple[str, ...]
    home: Home | None
    scope_key: str | None
    publishes: dict[str, int]  # the names of its manifests and indexes, each with its rank

    @classmethod
    def of(cls, harness: Harness, older: Iterable[Harness] = ()) -> "Outline":
        places = (place for version in (harness, *older) for place in version.places)
        return cls(
            id=harness.id,
            name=harness.name,
            basis=harness.basis,
            places=tuple(dict.fromkeys(places)),
            signs=harness.signs,
            home=harness.home,
            scope_key=harness.scope_key,
            publishes=_published_names(harness),
        )


def _published_names(harness: Harness) -> dict[str, int]:
    """Many programs have a plugin.json or a marketplace.json, so those alone say nothing."""
    lists = (harness.plugins.manifests, harness.plugins.indexes) if harness.plugins else ()
    ranks = {name: rank for names in lists for rank, name in enumerate(names)}
    return {name: rank for name, rank in ranks.items() if name not in _COMMON_NAMES}
