"""Where the runtime looks for skills and agents, declared as a harness that reads every folder."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from whyload import paths
from whyload.errors import ParseError
from whyload.formats import frontmatter
from whyload.formats.outline import body_of
from whyload.harnesses import forms_of
from whyload.mechanisms.callables import Agents, Skills
from whyload.mechanisms.chain import Chain
from whyload.mechanisms.collection import Clash, Collection, Definition, Definitions
from whyload.mechanisms.headers import Page
from whyload.mechanisms.locations import HOME, Anchor, Location, at
from whyload.model import Basis, Item, Kind
from whyload.privacy.files import is_quotable
from whyload.runs.naming import SKILL_FILE, is_skill_file
from whyload.runs.run import Run
from whyload.spec.facts import Facts
from whyload.spec.forms import Primitive
from whyload.spec.harness import Harness, Place

_DEEPEST_GROUP = 3
_FACTS = Facts()
_REACH = _FACTS.documented("skills", "Every agent's folders count.", "docs/runtime.md")
_PROJECT = Anchor(
    "launch folder up to root", lambda run: paths.upward(run.env.cwd, run.env.root), True
)
_PACKAGE = Anchor("whyload", lambda _: [paths.parent(paths.from_native(__file__))])


def reaching(harnesses: Sequence[Harness]) -> Harness:
    """Declare a reader of the folders of `harnesses`, each of which shadows the next."""
    places = [place for harness in harnesses for place in harness.places if place.folder]
    personal = dict.fromkeys(root for harness in harnesses for root in _personal_roots(harness))
    loose = (p for p in places if p.kind is Kind.SKILL and not p.pattern.endswith(SKILL_FILE))
    return _reader(
        skill_roots=(*_in_project(places, Kind.SKILL), *at(HOME, *personal)),
        agent_roots=_in_project(places, Kind.AGENT),
        loose=tuple(loose),
    )


def built_in_reader() -> Harness:
    return _reader(skill_roots=at(_PACKAGE, "builtin"))


def _reader(
    skill_roots: tuple[Location, ...],
    agent_roots: tuple[Location, ...] = (),
    loose: tuple[Place, ...] = (),
) -> Harness:
    """Clashes are left to the catalog, which reports the losers."""
    return Harness(
        id="runtime",
        name="whyload",
        basis=Basis.DOCUMENTED,
        facts=_FACTS,
        instructions=Chain(fact=_REACH, names=(), folders=None),
        skills=Collection(
            roots=skill_roots, files=f"**/{SKILL_FILE}", fact=_REACH, clash=Clash.BOTH_COUNT
        ),
        agents=Collection(roots=agent_roots, files="**/*.md", fact=_REACH, clash=Clash.BOTH_COUNT),
        more_places=loose,
        quirks=(_Skills, _Agents),
    )


def _in_project(places: list[Place], kind: Kind) -> tuple[Location, ...]:
    return at(_PROJECT, *dict.fromkeys(place.folder for place in places if place.kind is kind))


def _personal_roots(harness: Harness) -> Iterator[str]:
    """Yield each folder in which a global install would put a skill."""
    for form in forms_of(harness.id, Primitive(kind=Kind.SKILL, name="x"), personal=True):
        yield from (name.removesuffix(f"/x/{SKILL_FILE}") for name in form.files)


class _Lenient(Definitions):
    def page_of(self, item: Item) -> Page | None:
        text = self.run.read(item)
        if text is None or "\0" in text:
            return None
        text = text.lstrip(f"{frontmatter.BOM}\r\n").replace("\r\n", "\n")
        return Page(body_of(text), fields=_fields(text))

    def admits(self, definition: Definition) -> bool:
        """A skill's folder may be a link. A linked file must not lead to some private text."""
        tree, path, anchor = self.run.tree, definition.path, definition.root.location.anchor
        if anchor == _PACKAGE or not tree.is_link(path):
            return True
        # A dotfile manager links each file in the home folder to its namesake elsewhere.
        if anchor == HOME and is_skill_file(tree.resolve(path) or ""):
            return True
        bounds = (self.run.env.root, tree.resolve(paths.parent(path)) or path)
        return any(is_quotable(tree, bound, path) for bound in bounds)


class _Skills(_Lenient, Skills):
    def files_in(self, root: str) -> Iterator[str]:
        yield from _in_folders(self.run, root)
        takes_loose = any(root.endswith(f"/{place.folder}") for place in self.harness.more_places)
        for name in sorted(self.run.tree.listing(root)) if takes_loose else ():
            if name.lower().endswith(".md") and name.lower() != "readme.md":
                yield paths.child(root, name)


class _Agents(_Lenient, Agents):
    def files_in(self, root: str) -> list[str]:
        files = self.run.tree.walk(root, depth=_DEEPEST_GROUP, hidden=False)
        return sorted(path for path in files if path.endswith(".md"))


def _in_folders(run: Run, root: str, depth: int = _DEEPEST_GROUP) -> Iterator[str]:
    """Skills may be grouped in folders, and what lies inside one is no further skill."""
    for name in sorted(name for name in run.tree.listing(root) if not name.startswith(".")):
        folder = paths.child(root, name)
        own = [inner for inner in sorted(run.tree.listing(folder)) if is_skill_file(inner)]
        if own:
            yield paths.child(folder, own[0])
        elif depth:
            yield from _in_folders(run, folder, depth - 1)


def _fields(text: str) -> dict[str, Any]:
    header = frontmatter.split(text).header or ""
    try:
        return frontmatter.parse_header(header).fields
    except ParseError:
        # Line by line, so that a stray colon neither loses a skill nor unhides it.
        pairs = re.findall(r"(?m)^([\w-]+):[ \t]*(.*)", header)
        return {key: value.strip(" \t\r\"'") for key, value in pairs}
