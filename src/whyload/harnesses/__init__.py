"""One module or package for each harness, named by its id, that defines `HARNESS`."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from whyload.model import Basis
from whyload.session import Harness

if TYPE_CHECKING:
    from whyload.session.forms import Writer


@cache
def built_in_ids() -> list[str]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(name for name in names if not name.startswith("_"))


def built_in(harness_id: str) -> Harness:
    harness: Harness = import_module(f"{__name__}.{harness_id}").HARNESS
    return harness


def writer_of(harness_id: str) -> "Writer | None":
    """How the harness wants primitives written. None for one that the user described."""
    if harness_id not in built_in_ids():
        return None
    writer: Writer = import_module(f"{__name__}.{harness_id}.writing").forms
    return writer


def all_built_in() -> list[Harness]:
    """The observed harnesses first."""
    return sorted(map(built_in, built_in_ids()), key=lambda h: h.basis is not Basis.OBSERVED)
