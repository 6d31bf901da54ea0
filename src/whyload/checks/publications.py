"""Find the marketplaces, plugins and loose skills that a repository publishes."""

from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from whyload import paths
from whyload.checks.audit import Audit
from whyload.engine.survey import aside_of, skill_holding
from whyload.engine.usage import shows_use
from whyload.model import Aside, Candidate, Kind

_COLLECTION = "skills"
_HEAD = 100  # characters
_TESTS = {"test", "tests", "__tests__", "e2e"}


class Publication(NamedTuple):
    """A publication is a plugin's manifest or a marketplace's index."""

    harness: str
    folder: str
    name: str  # of the file, from the folder

    @property
    def path(self) -> str:
        return paths.child(self.folder, self.name)


def publishing(audit: Audit) -> dict[str, str]:
    """Map each manifest's and index's name to the harness that looks for it first."""
    outlines = audit.workspace.outlines
    ranks = [(rank, name, one.id) for one in outlines for name, rank in one.publishes.items()]
    ranks.sort(key=itemgetter(0))
    # A harness may fall back on another vendor's manifest, which was not written for it.
    vendors = {f".{one.id}-plugin": one.id for one in outlines}
    own = [one for one in ranks if vendors.get(one[1].partition("/")[0], one[2]) == one[2]]
    return {name: harness for _, name, harness in reversed(own)}


def publications(audit: Audit) -> list[Publication]:
    harness_of = publishing(audit)
    found = (Publication(harness_of[name], at, name) for at, name in _likely(audit, [*harness_of]))
    return [
        one for one in sorted(set(found)) if audit.tree.is_file(one.path) and _is_meant(audit, one)
    ]


def _likely(audit: Audit, names: list[str]) -> Iterator[tuple[str, str]]:
    """Only folders' names are searched, so that a new source file does not outdate a check."""
    nested = {name: f"/{paths.parent(f'/{name}')[1:]}" for name in names if "/" in name}
    endings, tops = (*nested.values(), "/skills", "/commands"), {audit.env.root}
    for folder in (one for one in audit.workspace.survey.folders if one.endswith(endings)):
        tops.add(paths.parent(folder))
        for name, ending in nested.items():
            if folder.endswith(ending):
                yield folder.removesuffix(ending), name
    # An extension with nothing but a context file has that file beside its manifest.
    tops.update(c.owner for c in audit.own_candidates() if c.owner and c.kind is Kind.INSTRUCTION)
    yield from ((top, name) for name in names if name not in nested for top in tops)


def _is_meant(audit: Audit, one: Publication) -> bool:
    """A harness's dot folder holds the copies that it has installed, and not their sources."""
    names = paths.relative(one.folder, audit.env.root).lower().split("/")
    if not _TESTS.isdisjoint(names) or not audit.workspace.classifier.dot_folders.isdisjoint(names):
        return False
    aside = aside_of(audit.tree, audit.env, one.folder)
    return shows_use(Candidate(one.path, Kind.SETTINGS, one.folder, aside), audit.env.root)


def loose_skills(audit: Audit) -> list[str]:
    """List the skills that lie outside every harness's folders, and in no other skill."""
    root = audit.env.root
    return [
        path
        for path, candidate in audit.candidates.items()
        if candidate.kind is Kind.SKILL and candidate.aside is Aside.CATALOGUE
        if skill_holding(audit.tree, path, root) in (None, paths.child(root, "SKILL.md"))
    ]


def collected_among(audit: Audit, skills: list[str]) -> list[str]:
    """Keep the skills that are where the installers of skills look in a repository."""
    folders = {p: paths.relative(paths.parent(p), audit.env.root).split("/") for p in skills}
    at_top = {path for path, names in folders.items() if len(names) == 1}
    # Where none of them has frontmatter, they are guides that happen to have the name.
    if not any(folders[path] == [""] or "---" in audit.text(path)[:_HEAD] for path in at_top):
        at_top.clear()
    return [
        path
        for path, names in folders.items()
        if _TESTS.isdisjoint(names[:-1]) and (path in at_top or names[0] == _COLLECTION)
    ]
