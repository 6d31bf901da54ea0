"""Give each section an id that still finds it once other sections have moved."""

from collections import Counter
from collections.abc import Mapping, Sequence
from hashlib import blake2b

from whyload import paths
from whyload.advice.prose import slug
from whyload.advice.sections import Section
from whyload.model import Environment


class Ids:
    """A section's id is the shortest of its names that no other has. It answers to all of them.

    Namesakes are told apart by their file and the headings above them, and then by their text.
    """

    def __init__(self, env: Environment, ancestors: Mapping[Section, Sequence[Section]]) -> None:
        names = {section: _names(env, section, above) for section, above in ancestors.items()}
        uses, seen = Counter(name for three in names.values() for name in three), Counter[str]()
        self.of: dict[Section, str] = {}
        self._known: dict[str, Section] = {}
        for section, (short, placed, exact) in names.items():
            seen[placed] += 1
            numbered = placed if seen[placed] == 1 else f"{placed}--{seen[placed]}"
            self.of[section] = next((n for n in (short, placed, exact) if uses[n] == 1), numbered)
            self._known |= {numbered: section, exact: self._known.get(exact, section)}
        self._known |= {name: section for section, name in self.of.items()}

    def find(self, name: str) -> Section | None:
        return self._known.get(name)


def _names(env: Environment, section: Section, above: Sequence[Section]) -> tuple[str, str, str]:
    short = slug(section.title or f"{paths.stem(section.path)} intro")
    place = repr((env.display(section.path), *(ancestor.title for ancestor in above)))
    placed = f"{short}-{_digest(place)}"
    return short, placed, f"{placed}-{_digest(section.text.strip())}"


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=2).hexdigest()
