"""The publisher's side: what a consumer would get from this package, and an archive of it."""

import io
import posixpath
import re
import zipfile

from msgspec import Struct

from whyload import paths
from whyload.errors import WhyloadError, raise_together
from whyload.globs import levels
from whyload.install import locking
from whyload.install.place import Place
from whyload.install.selection import reachable
from whyload.model import Kind
from whyload.packages import leaks, phantoms
from whyload.packages import lock as locks
from whyload.packages.contents import Contents
from whyload.packages.layouts import LAYOUTS_HINT, PLUGIN_MANIFESTS
from whyload.packages.package import PROJECT, Package, Pin
from whyload.packages.pages import portable_name
from whyload.packages.remote import Remote, no_progress
from whyload.packages.shipping import Gate
from whyload.packages.solver import solve
from whyload.packages.sources import Source
from whyload.packages.store import Store
from whyload.tree import Executable

MARK = b"whyload pack 1"  # the archive's comment
_BESIDE = ("apm.yml", "readme", "license", "licence", "notice")
_TIERS = {Kind.INSTRUCTION: "always", Kind.RULE: "scoped", Kind.SKILL: "on-demand"}


class Packed(Struct, frozen=True, kw_only=True):
    name: str  # with its version
    files: dict[str, bytes]
    tokens: dict[str, int]  # by tier
    left_out: dict[str, str]
    not_installed: dict[str, str]  # in the archive, though an install passes over all or part
    phantoms: list[str]


def pack(place: Place, *, offline: bool = False) -> Packed:
    # Not as the project, whose sources stay in place, but as one more package on this disk.
    package = Package(
        Pin(Source(f"./{paths.name(place.folder)}", None, place.folder)), place.disk, place.site
    )
    contents = Contents(package)
    raise_together([error for _, error in contents.broken.values()])
    if not contents.shipped and not package.dependencies:
        raise WhyloadError(f"{place.folder} holds nothing to pack", LAYOUTS_HINT)
    lock = place.record().lock or locks.EMPTY
    needs = phantoms.needs_of(contents, contents.shipped, _skills(place, contents, lock, offline))
    manifest = package.manifest
    version = re.sub(r"[^\w.+-]", "-", f"-{manifest.version}") if manifest.version else ""
    beside = _beside(package)
    read = sorted((beside.sources | contents.sources).items())
    files = {name: data for name, data in read if not _is_archive(name, data)}
    packed_paths = {path for name in files for path, _ in levels(name)}
    unused = beside.left_out | contents.left_out
    is_packed = {name: posixpath.normpath(name) in packed_paths for name in unused}
    return Packed(
        name=portable_name(manifest.name or paths.name(place.folder)) + version,
        files=files,
        tokens=_tokens(place, contents),
        left_out={name: why for name, why in unused.items() if not is_packed[name]},
        not_installed={name: why for name, why in unused.items() if is_packed[name]},
        phantoms=[f"it {phantoms.explanation(need, place.launch, lock)}" for need in sorted(needs)],
    )


def _skills(place: Place, contents: Contents, lock: locks.Lock, offline: bool) -> set[str]:
    remote = Remote(
        Store(place.cache, offline=offline),
        place.disk,
        place.site,
        locking.held_by(lock),
        no_progress,
    )
    closure = solve(contents.package, remote)
    behind = (closure[name] for name in reachable(closure, [PROJECT]) if name != PROJECT)
    return {name for found in (contents, *map(Contents, behind)) for name in found.skill_names()}


def _beside(package: Package) -> Gate:
    """Read the manifests, the README and the licence, which an install does not take."""
    gate, names = Gate(package), package.tree.listing(package.folder)
    top = (n for n in names if n.lower().startswith(_BESIDE) and _is_fit(n))
    for path in sorted(paths.join(package.folder, name) for name in (*top, *PLUGIN_MANIFESTS)):
        if package.tree.is_file(path) and gate.admits_to_archive(path):
            gate.read(path)
    return gate


def _is_fit(name: str) -> bool:
    return leaks.why_left_out(name) in (None, leaks.CLUTTER)  # the manifest is clutter in a skill


def _is_archive(name: str, data: bytes) -> bool:
    """An earlier one, in a package whose whole folder is a skill."""
    return name.endswith(".zip") and data.endswith(MARK)


def _tokens(place: Place, contents: Contents) -> dict[str, int]:
    texts: dict[str, list[str]] = {"always": [], "scoped": [], "on-demand": [], "invoked": []}
    for primitive in (one.primitive for one in contents.shipped):
        tier = "invoked" if primitive.is_manual else _TIERS.get(primitive.kind, "invoked")
        texts[tier].append(primitive.body)
        if primitive.kind in (Kind.SKILL, Kind.AGENT, Kind.PROMPT) and not primitive.is_manual:
            texts["always"].append(f"{primitive.name}: {primitive.description}")
    return {tier: sum(place.launch.counter.count_all(found)) for tier, found in texts.items()}


def archive(packed: Packed) -> bytes:
    """Pack with fixed times, order and modes. Compression would vary between zlibs."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as bundle:
        bundle.comment = MARK
        for name, data in packed.files.items():
            entry = zipfile.ZipInfo(f"{packed.name}/{name}")
            entry.create_system = 3  # Unix, so that the mode counts
            entry.external_attr = (0o100755 if isinstance(data, Executable) else 0o100644) << 16
            bundle.writestr(entry, data)
    return buffer.getvalue()
