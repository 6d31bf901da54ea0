"""Warn of each skill of the same source that an installed one calls, and that is not installed."""

import shlex
from collections.abc import Iterator, Sequence, Set

from whyload import paths
from whyload.formats.references import NAMED, references
from whyload.formats.stances import Stance
from whyload.packages.contents import Contents
from whyload.packages.package import Package
from whyload.packages.sources import local_source
from whyload.packages.support import Shipped
from whyload.regexes import regex
from whyload.runs.naming import SKILL_FILE
from whyload.wording import series

_ON_A_PATH = regex(r"(?:\.\.|\bskills)/([\w.-]+)(?=/|\))")
_PREFIXED = regex(r"(?<![\w-])([\w-]+):([\w-]+)")
_WORD = regex(r"\w[\w-]*")


def names_of(skills: Sequence[tuple[str, Shipped]]) -> set[str]:
    """Collect the names of (package, skill) pairs. A one-skill package's name counts too."""
    own_packages = (owner for owner, skill in skills if "/" not in skill.origin)
    return {skill.primitive.name for _, skill in skills} | set(map(paths.name, own_packages))


def warnings(
    contents: Contents, installed: Sequence[Shipped], present: Set[str], ref: str
) -> Iterator[str]:
    """`installed` has this package's skills, and `present` the names of every package's.

    `ref` is the one that the package is asked for by.
    """
    absent = _absent(contents, installed, present) if installed else {}
    repository = contents.package.pin.source.repository
    plugins = {contents.offer.plugin_name, paths.name(repository)}
    for one in installed if absent else ():
        notes = (data for name, data in one.bundled.items() if name.endswith(".md"))
        texts = [one.primitive.body, *(data.decode(errors="replace") for data in notes)]
        words = (word for text in texts for word in _called(text, absent.keys(), plugins))
        if called := sorted({absent[word] for word in words}):
            noun, verb = ("skill", "is") if len(called) == 1 else ("skills", "are")
            names = series(map(paths.name, called), most=12)
            yield (
                f"the skill {one.primitive.name} refers to the {noun} {names}, which {verb} not "
                f"installed; to add that, run `whyload install {_arguments(contents, called, ref)}`"
            )


def _absent(contents: Contents, installed: Sequence[Shipped], present: Set[str]) -> dict[str, str]:
    """Map each name of a sibling that is not installed to the name or folder that installs it."""
    if _is_one_skill(contents):
        taken = {*present, paths.name(contents.package.folder)}
        folders = {paths.name(folder): folder for folder in _neighbours(contents.package)}
        return {name: folder for name, folder in folders.items() if name not in taken}
    origins = {one.origin for one in installed}
    others = [one for one in contents.offer.skills if contents.inner(one.path) not in origins]
    words = {word: one.name for one in others for word in (*one.other_names, one.name)}
    return {word: name for word, name in words.items() if not {word, name} & present}


def _neighbours(package: Package) -> Iterator[str]:
    """Yield the skills' folders in the other groups of a skills/ folder, then those beside it."""
    tree, above = package.tree, paths.parent(package.folder)
    if package.pin.source.url and not paths.is_within(above, package.bound):
        return
    top = paths.parent(above)
    groups = sorted(tree.listing(top)) if paths.name(top) == "skills" else []
    for group in (*(paths.child(top, name) for name in groups), above):
        folders = (paths.child(group, name) for name in tree.listing(group))
        yield from (one for one in folders if tree.is_file(paths.child(one, SKILL_FILE)))


def _is_one_skill(contents: Contents) -> bool:
    return [one.folder for one in contents.offer.skills] == [contents.package.folder]


def _called(text: str, known: Set[str], plugins: Set[str | None]) -> set[str]:
    """Find the `known` skills that a text calls: by name, as PLUGIN:NAME, or by a path."""
    if known.isdisjoint(_WORD.findall(text)):
        return set()
    named = (
        one for one in references(text) if one.form in NAMED and one.stance is not Stance.ABSENT
    )
    words = {one.target.lstrip("/").rpartition(":")[2] for one in named}
    words |= {name for plugin, name in _PREFIXED.findall(text) if plugin in plugins}
    return {*words, *_ON_A_PATH.findall(text)} & set(known)


def _arguments(contents: Contents, called: list[str], ref: str) -> str:
    package = contents.package
    source = package.pin.source
    if not _is_one_skill(contents):
        return f"{source.spelling} --skill {' '.join(called)}"
    if not source.url:
        site = package.site
        return " ".join(local_source(one, site.project, site.home).id for one in called)
    folders = (source.at(paths.relative(one, package.bound)).spelling for one in called)
    return " ".join(shlex.quote(f"{one}#{ref}" if ref else one) for one in folders)
