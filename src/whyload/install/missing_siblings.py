"""Warn of each skill of the same source that an installed one calls, and that is not installed."""

import re
from collections.abc import Iterator, Sequence, Set

from whyload import paths
from whyload.formats.references import NAMED, references
from whyload.formats.stances import Stance
from whyload.packages.contents import Contents
from whyload.packages.support import Shipped
from whyload.runs.naming import SKILL_FILE
from whyload.wording import series

_ON_A_PATH = re.compile(r"(?:\.\.|\bskills)/([\w.-]+)(?=/|\))")
_WORD = re.compile(r"\w[\w-]*")


def names_of(skills: Sequence[tuple[str, Shipped]]) -> set[str]:
    """Collect the names of (package, skill) pairs. A one-skill package's name counts too."""
    own_packages = (owner for owner, skill in skills if "/" not in skill.origin)
    return {skill.primitive.name for _, skill in skills} | set(map(paths.name, own_packages))


def warnings(contents: Contents, installed: Sequence[Shipped], present: Set[str]) -> Iterator[str]:
    """`installed` has this package's skills, and `present` the names of every package's."""
    absent = _absent(contents, installed, present) if installed else {}
    callers: dict[str, list[str]] = {}
    for one in installed if absent else ():
        notes = (data for name, data in one.bundled.items() if name.endswith(".md"))
        texts = [one.primitive.body, *(data.decode(errors="replace") for data in notes)]
        if called := sorted(
            {absent[word] for text in texts for word in _called(text, absent.keys())}
        ):
            callers[one.primitive.name] = called
    for caller, called in callers.items():
        noun, verb = ("skill", "is") if len(called) == 1 else ("skills", "are")
        yield (
            f"the skill {caller} refers to the {noun} {series(called, most=12)}, which {verb} not "
            f"installed; to add that, run `whyload install {_arguments(contents, called)}`"
        )


def _absent(contents: Contents, installed: Sequence[Shipped], present: Set[str]) -> dict[str, str]:
    """Map each name of a sibling that is not installed to the name that installs it."""
    package = contents.package
    if _is_one_skill(contents):
        above = paths.parent(package.folder)
        is_inside = not package.pin.source.url or paths.is_within(above, package.bound)
        names = package.tree.listing(above) if is_inside else ()
        skills = (n for n in names if package.tree.is_file(paths.join(above, f"{n}/{SKILL_FILE}")))
        return {name: name for name in skills if name not in (*present, paths.name(package.folder))}
    origins = {one.origin for one in installed}
    others = [one for one in contents.offer.skills if contents.inner(one.path) not in origins]
    words = {word: one.name for one in others for word in (*one.other_names, one.name)}
    return {word: name for word, name in words.items() if not {word, name} & present}


def _is_one_skill(contents: Contents) -> bool:
    return [one.folder for one in contents.offer.skills] == [contents.package.folder]


def _called(text: str, known: Set[str]) -> set[str]:
    if known.isdisjoint(_WORD.findall(text)):
        return set()
    named = (
        one for one in references(text) if one.form in NAMED and one.stance is not Stance.ABSENT
    )
    words = {one.target.lstrip("/").rpartition(":")[2] for one in named}
    return {*words, *_ON_A_PATH.findall(text)} & set(known)


def _arguments(contents: Contents, skills: list[str]) -> str:
    source = contents.package.pin.source
    if not _is_one_skill(contents):
        return f"{source.spelling} --skill {' '.join(skills)}"
    if not source.url:
        return " ".join(f"{source.id.rpartition('/')[0]}/{name}" for name in skills)
    return " ".join(source.at(f"{source.path}/../{name}").spelling for name in skills)
