"""The lines of a file that a tool writes, and that advice therefore leaves alone."""

from msgspec import Struct
from msgspec.structs import replace

from whyload.advice.sections import Section, lines_of
from whyload.formats.blocks import ANY_BLOCK


class Managed(Struct, frozen=True):
    spans: tuple[tuple[int, int], ...]  # the first and last line of each

    @classmethod
    def blocks_in(cls, text: str) -> "Managed":
        return cls(
            tuple(
                (text.count("\n", 0, block.start()) + 1, text.count("\n", 0, block.end()) + 1)
                for block in ANY_BLOCK.finditer(text)
            )
        )

    @classmethod
    def all_of(cls, text: str) -> "Managed":
        return cls(((1, len(lines_of(text))),))

    def trim(self, section: Section) -> Section:
        """`section` without the block, or the start of one, that it ends in."""
        lines = lines_of(section.text)
        for first, last in self.spans:
            kept, after = lines[: first - section.start], lines[last - section.start + 1 :]
            if section.start < first <= section.end and not "".join(after).strip():
                return replace(section, end=first - 1, text="".join(kept))
        return section

    def touches(self, start: int, end: int) -> bool:
        return any(first <= end and start <= last for first, last in self.spans)
