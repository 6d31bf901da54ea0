"""The project's own files whose text is in every request."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.advice.sections import COMMENT, Section, lines_of
from whyload.formats.blocks import ANY_BLOCK
from whyload.load.survey import VENDORED_FOLDERS
from whyload.load.workspace import Workspace
from whyload.model import Kind, Part, Tier, Trace
from whyload.reports.sentences import normalize


class StandingFile(Struct, frozen=True, kw_only=True):
    path: str  # with links resolved
    text: str
    arrived: dict[str, str]  # by harness: what it gets of the file, normalized
    is_entry: bool  # an instruction file that a harness looks for, not a rule or an import
    managed: tuple[tuple[int, int], ...]  # the first and last line of each block that a tool owns

    def readers(self, section: Section) -> tuple[str, ...]:
        """The harnesses that get some of the section, which a cap may have cut off."""
        lines = list(filter(None, map(normalize, COMMENT.sub("", section.text).split("\n"))))
        marks = lines[:1] if section.title else lines
        return tuple(h for h, text in self.arrived.items() if any(line in text for line in marks))

    def before_managed(self, section: Section) -> Section:
        """`section` without the managed block, or the start of one, that it ends in."""
        lines = lines_of(section.text)
        for first, last in self.managed:
            kept, after = lines[: first - section.start], lines[last - section.start + 1 :]
            if section.start < first <= section.end and not "".join(after).strip():
                return replace(section, end=first - 1, text="".join(kept))
        return section

    def touches_managed(self, start: int, end: int) -> bool:
        return any(first <= end and start <= last for first, last in self.managed)


def standing_files(workspace: Workspace, traces: Sequence[Trace]) -> list[StandingFile]:
    tree = workspace.tree
    arrived: defaultdict[str, defaultdict[str, str]] = defaultdict(lambda: defaultdict(str))
    entries = set()
    for trace in traces:
        for load in trace.first_request:
            is_text = load.kind in (Kind.INSTRUCTION, Kind.RULE) and load.part is Part.TEXT
            if not is_text or load.tier is not Tier.ALWAYS:
                continue
            for piece in load.pieces:
                arrived[tree.resolve(piece.path) or piece.path][trace.harness] += piece.text
            if load.kind is Kind.INSTRUCTION:
                entries.add(tree.resolve(load.path))
    foreign = workspace.personal(arrived.keys())
    return [
        StandingFile(
            path=path,
            text=text,
            arrived={harness: normalize(got) for harness, got in by_harness.items()},
            is_entry=path in entries,
            managed=_managed_lines(text),
        )
        for path, by_harness in arrived.items()
        if path not in foreign and _is_own_prose(workspace, path) and (text := tree.text(path))
    ]


def _is_own_prose(workspace: Workspace, path: str) -> bool:
    """An import can also bring a package's file, or one such as package.json."""
    folders = paths.relative(paths.parent(path), workspace.env.root).split("/")
    is_prose = paths.suffix(path).lower() in ("", ".md", ".mdc", ".mdx", ".markdown", ".txt")
    return is_prose and VENDORED_FOLDERS.isdisjoint(folders)


def _managed_lines(text: str) -> tuple[tuple[int, int], ...]:
    return tuple(
        (text.count("\n", 0, block.start()) + 1, text.count("\n", 0, block.end()) + 1)
        for block in ANY_BLOCK.finditer(text)
    )
