"""One hand-written piece of context that sync brings to more harnesses."""

from msgspec import Struct

from whyload.placement.arrivals import Resident
from whyload.spec.forms import Primitive


class Source(Struct, frozen=True, kw_only=True):
    resident: Resident
    digest: str
    keys: tuple[str, ...] = ()  # where a server or a hook stands in its file
    is_document: bool = False  # it is only imported or listed, and in no harness's own place
    no_copy: str | None = None  # why it can be brought only by reference
    pointer: "Source | None" = None  # for a scoped rule, a sentence that says when to read it
    is_pointer: bool = False
    is_long: bool = False  # it is a scoped rule that is too long to be in every request

    @property
    def path(self) -> str:
        return self.resident.path

    @property
    def primitive(self) -> Primitive:
        return self.resident.primitive
