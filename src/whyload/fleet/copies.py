"""Find the rules and skills that were copied between repositories, and now differ."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import NamedTuple
from zlib import crc32

from msgspec import Struct

from whyload.checks.statements import statements_in
from whyload.model import Kind
from whyload.runs.naming import name_in

_SKETCH_SIZE = 24  # the statements by which two texts are compared; it bounds the memory of each
_SHARED_BY_COPIES = 0.5  # of the statements in either


class Copy(NamedTuple):
    """One file of one repository, without its text."""

    name: tuple[Kind, str]
    path: str
    digest: bytes
    sketch: tuple[int, ...]  # the smallest hashes of its statements, which are a random sample


class Variant(Struct, frozen=True):
    version: str  # a package's tag or commit, or a file's digest
    repositories: list[str]
    path: str | None = None  # of the file, in the first of them


class Divergence(Struct, frozen=True):
    """A package or a file of which the repositories have several versions."""

    kind: str
    name: str
    variants: list[Variant]  # the commonest first


def copy_of(kind: Kind, path: str, text: str) -> Copy | None:
    """Fingerprint a file. Line ends, emphasis and frontmatter make no difference."""
    if not (statements := list(statements_in(text))):
        return None
    digest = blake2b("\n".join(statements).encode(), digest_size=4).digest()
    sketch = sorted({crc32(statement.encode()) for statement in statements})[:_SKETCH_SIZE]
    name = path if kind is Kind.INSTRUCTION else name_in(path)
    return Copy((kind, name), path, digest, tuple(sketch))


class Copies:
    """Keeps one entry for each distinct text, however many repositories have it."""

    def __init__(self) -> None:
        self._holders: defaultdict[tuple[Kind, str], dict[bytes, list[tuple[str, str]]]]
        self._holders = defaultdict(dict)  # by name and digest: each repository, and the path there
        self._sketches: dict[bytes, tuple[int, ...]] = {}

    def add(self, repository: str, copies: Iterable[Copy]) -> None:
        for copy in copies:
            self._sketches.setdefault(copy.digest, copy.sketch)
            self._holders[copy.name].setdefault(copy.digest, []).append((repository, copy.path))

    def divergences(self) -> Iterator[Divergence]:
        for (kind, name), by_digest in self._holders.items():
            variants = (_variant(digest, sorted(holders)) for digest, holders in by_digest.items())
            for family in self._families(commonest_first(variants)):
                # Copies that differ within one repository are for `check` to report.
                if len({tuple(variant.repositories) for variant in family}) > 1:
                    yield Divergence(kind, name, family)

    def _families(self, variants: list[Variant]) -> list[list[Variant]]:
        """Group the variants that share most lines, as files of one name may be unrelated."""
        families: dict[tuple[int, ...], list[Variant]] = {}
        for variant in variants:
            sketch = self._sketches[bytes.fromhex(variant.version)]
            head = next((other for other in families if _are_copies(sketch, other)), sketch)
            families.setdefault(head, []).append(variant)
        return list(families.values())


def commonest_first(variants: Iterable[Variant]) -> list[Variant]:
    return sorted(variants, key=lambda one: (-len(one.repositories), one.repositories, one.version))


def _variant(digest: bytes, holders: list[tuple[str, str]]) -> Variant:
    return Variant(digest.hex(), list(dict.fromkeys(name for name, _ in holders)), holders[0][1])


def _are_copies(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    sample = sorted({*one, *other})[:_SKETCH_SIZE]
    return len(set(sample).intersection(one, other)) >= _SHARED_BY_COPIES * len(sample)
