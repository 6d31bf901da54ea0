"""What earlier installs left in the project, as one lock."""

from msgspec.structs import replace

from whyload import paths
from whyload.harnesses import built_in_ids, forms_of, outlines
from whyload.install.migration import Migration
from whyload.install.place import Place
from whyload.model import Kind
from whyload.packages import lock as locks
from whyload.packages.lock import Lock, Spot
from whyload.packages.package import PROJECT
from whyload.packages.record import Record
from whyload.spec.forms import Primitive


def previous_lock(place: Place, record: Record, migration: Migration | None) -> Lock:
    old = record.lock or (migration.as_lock() if migration else locks.EMPTY)
    if old.inputs is None and not place.disk.exists(paths.child(place.folder, ".apm")):
        # An import that was called off: the originals are the user's again.
        old = replace(old, files={o: files for o, files in old.files.items() if o != PROJECT})
    # A block vouches for itself, so one that the lock has lost is still ours.
    names = () if place.personal else _instruction_files()
    with_block = {name for name in names if _has_block(place, name)}
    marked = [Spot(file=name) for name in with_block & _usual_hosts()] if with_block else []
    return replace(old, blocks=tuple({*old.blocks, *marked}))


def _has_block(place: Place, name: str) -> bool:
    disk, path = place.disk, paths.join(place.base, name)
    return not disk.is_link(path) and f"{locks.BLOCK_NAME}:begin v" in (disk.text(path) or "")


def _instruction_files() -> set[str]:
    """Name all that may hold a block. Unlike `_usual_hosts`, this imports no harness."""
    places = (place for outline in outlines() for place in outline.places)
    return {place.pattern for place in places if place.kind is Kind.INSTRUCTION}


def _usual_hosts() -> set[str]:
    """Return the files in which some harness wants an always-on rule as a block."""
    rule = Primitive(kind=Kind.INSTRUCTION, name="any")
    forms = (form for name in built_in_ids() for form in forms_of(name, rule) if not form.settings)
    return {block.file for form in forms for block in form.blocks if block.key is None}
