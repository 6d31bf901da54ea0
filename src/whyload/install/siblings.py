"""Skills that lean on each other: links that follow a rename, and calls that lead nowhere."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from urllib.parse import unquote

from msgspec.structs import replace

from whyload import paths
from whyload.formats.references import NAMED, references
from whyload.formats.stances import Stance
from whyload.model import Kind
from whyload.packages.contents import Contents
from whyload.packages.pages import with_links
from whyload.packages.support import Shipped
from whyload.runs.naming import SKILL_FILE
from whyload.wording import series

# Outside a link too: in a command, or in a sentence.
_INTO_SIBLING = re.compile(
    r"(?<![\w./-])(?<!\]\()(?:\$\{CLAUDE_SKILL_DIR\}/)?\.\./(?P<name>[\w.-]+)(?=/)"
)
_ON_A_PATH = re.compile(r"(?:\.\.|\bskills)/([\w.-]+)(?=/|\))")
_WORD = re.compile(r"\w[\w-]*")


def relinked(shipped: list[Shipped], offered: list[Shipped]) -> list[Shipped]:
    """`shipped` is what the consumer takes of `offered`, under the names that it gets."""
    names = dict.fromkeys(_skill_names(offered)) | _skill_names(shipped)
    return [_relinked(one, names) if one.primitive.kind is Kind.SKILL else one for one in shipped]


def _skill_names(shipped: list[Shipped]) -> dict[str, str | None]:
    skills = (one for one in shipped if one.primitive.kind is Kind.SKILL)
    return {_folder(one): one.primitive.name for one in skills}


def folders_of(shipped: Sequence[Shipped]) -> set[str]:
    return {_folder(one) for one in shipped if one.primitive.kind is Kind.SKILL}


def _folder(skill: Shipped) -> str:
    return paths.parent(f"/{skill.origin}")


def _relinked(one: Shipped, names: Mapping[str, str | None]) -> Shipped:
    skill, losses = one.primitive, list[str]()

    def to_sibling(link: str) -> str:
        up, written, *rest = [*link.split("/", 2), ""]
        sibling = paths.child(paths.parent(_folder(one)), unquote(written))
        if up != ".." or sibling not in names:
            return link
        if (name := names[sibling]) is None:
            losses.append(f"its link to {link} leads nowhere, as that skill is not installed")
            return link
        return "/".join([up, name, *rest[:-1]])

    def renamed(mention: re.Match[str]) -> str:
        name = names.get(paths.child(paths.parent(_folder(one)), mention["name"]))
        return mention[0].removesuffix(mention["name"]) + (name or mention["name"])

    body = _INTO_SIBLING.sub(renamed, skill.body) if "../" in skill.body else skill.body
    if (body := with_links(body, to_sibling)) != skill.body:
        skill = skill.rewritten(body=body)
    return replace(one, primitive=replace(skill, losses=(*skill.losses, *losses)))


def left_behind(
    contents: Contents, installed: Sequence[Shipped], present: Set[str]
) -> Iterator[str]:
    """Warn of each skill of the same source that an installed one calls, and that is not there."""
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
    """Each word for a sibling that is not installed, with the name that installs it."""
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
