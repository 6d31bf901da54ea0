"""One module or package for each harness, named by its id, that defines `HARNESS`."""

import os
import pkgutil
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from keyword import iskeyword
from types import ModuleType
from typing import TYPE_CHECKING, Any

from msgspec import json
from msgspec.structs import replace

from whyload.model import THIS_PLATFORM, Basis, Platform
from whyload.spec.harness import Harness
from whyload.spec.outline import Outline
from whyload.spec.versions import BEFORE_ANY, bare_id

if TYPE_CHECKING:
    from whyload.spec.forms import Form, Primitive
    from whyload.spec.running import Runs

OUTLINES_FILE = "outlines.json"  # which hatch_build.py writes
_REMEMBERED_FORMS = 5_000
# The harnesses to answer for in a project that has no sign of them. A new one is not added here,
# since it would bring findings to projects that have never heard of it.
ASSUMED = ("claude", "codex", "copilot", "gemini", "opencode", "apx", "cursor", "vscode")


@cache
def built_in_ids() -> list[str]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(name.rstrip("_").replace("_", "-") for name in names if name[0] != "_")


def module_of(harness_id: str) -> str:
    """Name a harness's module, which can neither hold a hyphen nor be a keyword."""
    name = harness_id.replace("-", "_")
    return f"{__name__}.{name}{'_' if iskeyword(name) else ''}"


@cache
def outlines() -> list[Outline]:
    """List the outlines, with those of the observed harnesses first."""
    file = os.path.join(__path__[0], OUTLINES_FILE)
    with suppress(FileNotFoundError), open(file, "rb") as stream:
        ready = json.decode(stream.read(), type=list[Outline])
        if sorted(outline.id for outline in ready) == built_in_ids():
            return ready
    return sorted(map(_outline_of, built_in_ids()), key=lambda o: o.basis is not Basis.OBSERVED)


def _outline_of(harness_id: str) -> Outline:
    newest = built_in(harness_id)
    versions = (BEFORE_ANY, *newest.changed_in[:-1]) if newest.changed_in else ()
    return Outline.of(newest, (built_in(harness_id, version) for version in versions))


def built_in(
    harness_id: str, version: str | None = None, platform: Platform = THIS_PLATFORM
) -> Harness:
    """Return the harness as it is in one version, by default the newest that was recorded."""
    return _settled(harness_id, version, platform)


@cache
def _settled(harness_id: str, version: str | None, platform: Platform) -> Harness:
    declared: Harness = import_module(module_of(harness_id)).HARNESS
    return declared.at(version, platform)


def forms_of(harness_id: str, primitive: "Primitive", *, personal: bool = False) -> "list[Form]":
    """List the forms in which a harness could take a primitive. A custom harness has none."""
    if (harness_id := bare_id(harness_id)) not in built_in_ids():
        return []
    return list(_forms(harness_id, _ByIdentity(primitive), personal))


class _ByIdentity:
    """A cache key that compares by identity, since a primitive's fields cannot be hashed."""

    def __init__(self, primitive: "Primitive") -> None:
        self.primitive = primitive

    def __hash__(self) -> int:
        return id(self.primitive)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and other.primitive is self.primitive


@lru_cache(_REMEMBERED_FORMS)  # an install asks for its consent, and again for its placement
def _forms(harness_id: str, key: _ByIdentity, personal: bool) -> "list[Form]":
    from whyload.spec.forms import unknown_extras

    writing = _writing(harness_id)
    lost = unknown_extras(key.primitive, getattr(writing, "KNOWS", ()))
    forms = writing.forms(built_in(harness_id), key.primitive, personal)
    return [replace(form, losses=(*form.losses, *lost)) if lost else form for form in forms]


@cache
def runs_of(harness_id: str) -> "Runs":
    """Say what a harness can run from installed files. By default it may run anything."""
    from whyload.spec.running import Runs

    return getattr(_writing(bare_id(harness_id)), "RUNS", None) or Runs()


def page_of_toml(harness_id: str, table: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """Turn a harness's TOML command or subagent into a package's frontmatter and body."""
    page: tuple[dict[str, Any], str] = _writing(harness_id).page_of_toml(table)
    return page


@cache
def _writing(harness_id: str) -> ModuleType:
    name = f"{module_of(harness_id)}.writing"
    has_own = hasattr(import_module(module_of(harness_id)), "__path__") and find_spec(name)
    return import_module(name if has_own else "whyload.spec.declared_forms")


def all_built_in() -> list[Harness]:
    """List the built-in harnesses, with the observed ones first."""
    return [built_in(outline.id) for outline in outlines()]
