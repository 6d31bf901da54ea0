"""The project's own files whose text is in every request."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from msgspec import Struct

from whyload import paths
from whyload.advice.arrived import Arrived, normal_lines
from whyload.advice.managed import Managed
from whyload.advice.sections import Section
from whyload.engine.survey import is_vendored
from whyload.engine.workspace import Workspace
from whyload.formats.outline import without_comments
from whyload.model import TEXT_KINDS, Code, Kind, Part, Tier, Trace
from whyload.packages.status import owners
from whyload.tree import Tree

_FOR_PEOPLE = ("README", "CONTRIBUTING", "CHANGELOG", "SECURITY", "CODE_OF_CONDUCT")


class StandingFile(Struct, frozen=True, kw_only=True):
    path: str  # with links resolved
    text: str
    bare_lines: frozenset[str]
    arrived: dict[str, Arrived]  # by harness
    is_entry: bool  # an instruction file that a harness looks for, not a rule or an import
    is_agents_own: bool  # it is there for agents alone, unlike a page of the docs that is imported
    has_other_job: bool  # it is also a skill, say, or the README
    managed: Managed
    cut_by: tuple[str, ...]  # the harnesses that get only a part of it, or none, for its size

    def has_lines_of(self, section: Section) -> bool:
        return bare_lines(section.text) <= self.bare_lines

    def readers(self, section: Section) -> tuple[str, ...]:
        """List the harnesses that get some of the section, or would but for a size limit."""
        lines = normal_lines(without_comments(section.text))
        marks = lines[:1] if section.title else lines
        found = (h for h, got in self.arrived.items() if any(map(got.has_line, marks)))
        return tuple(dict.fromkeys((*found, *self.cut_by)))


def standing_files(workspace: Workspace, traces: Sequence[Trace]) -> list[StandingFile]:
    tree = workspace.tree
    arrived: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
    entries = set()
    named = set()  # the files that a harness finds in its own places
    for trace in traces:
        for load in trace.first_request:
            is_text = load.kind in TEXT_KINDS and load.part is Part.TEXT
            if not is_text or load.tier is not Tier.ALWAYS:
                continue
            for piece in load.pieces:
                by_harness = arrived[tree.resolve(piece.path) or piece.path]
                by_harness.setdefault(trace.harness, []).append(piece.text)
            if _kind_of(workspace, load.path) in TEXT_KINDS:
                named.add(tree.resolve(load.path))
            if load.kind is Kind.INSTRUCTION:
                entries.add(tree.resolve(load.path))
    cut = cut_files(tree, traces)
    arrived |= {path: {} for path in cut if path not in arrived}
    foreign, installed = workspace.unshared(arrived.keys()), owners(workspace)
    kinds = {path: _kind_of(workspace, path) for path in arrived}
    indexed = cache(Arrived)  # most harnesses get the same text
    return [
        StandingFile(
            path=path,
            text=text,
            bare_lines=bare_lines(text),
            arrived={harness: indexed(tuple(got)) for harness, got in by_harness.items()},
            is_entry=path in entries,
            is_agents_own=kinds[path] in TEXT_KINDS or path in named,
            has_other_job=kinds[path] not in (None, *TEXT_KINDS) or _is_for_people(path),
            managed=Managed.all_of(text) if path in installed else Managed.blocks_in(text),
            cut_by=cut.get(path, ()),
        )
        for path, by_harness in arrived.items()
        if path not in foreign and _is_own_prose(workspace, path) and (text := tree.text(path))
    ]


def cut_files(tree: Tree, traces: Sequence[Trace]) -> dict[str, tuple[str, ...]]:
    """Map each always-on file to the harnesses that cut it or drop it for its size."""
    found: dict[str, tuple[str, ...]] = {}
    for trace in traces:
        for decision in trace.decisions:
            is_standing = decision.tier is Tier.ALWAYS or not (decision.tier or decision.folder)
            is_text = decision.kind in TEXT_KINDS
            if decision.code is Code.CUT and is_standing and is_text:
                path = tree.resolve(decision.path) or decision.path
                found[path] = tuple(dict.fromkeys([*found.get(path, ()), trace.harness]))
    return found


def bare_lines(text: str) -> frozenset[str]:
    """Normalize the lines, and strip the marks of headings and lists."""
    return frozenset(line.strip("#=- ") for line in normal_lines(text)) - {""}


def _kind_of(workspace: Workspace, path: str) -> Kind | None:
    found = workspace.classifier.classify(path, workspace.env.root)
    return found.kind if found else None


def _is_for_people(path: str) -> bool:
    return paths.stem(path).upper() in _FOR_PEOPLE


def _is_own_prose(workspace: Workspace, path: str) -> bool:
    """An import can also bring a package's file, or one such as package.json."""
    is_prose = paths.suffix(path).lower() in ("", ".md", ".mdc", ".mdx", ".markdown", ".txt")
    return is_prose and not is_vendored(path, workspace.env.root)
