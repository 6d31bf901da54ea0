"""The project's own files whose text is in every request."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from whyload import paths
from whyload.advice.managed import Managed
from whyload.advice.sections import COMMENT, Section
from whyload.load.survey import is_vendored
from whyload.load.workspace import Workspace
from whyload.model import Kind, Part, Tier, Trace
from whyload.packages.status import owners
from whyload.reports.sentences import normalize


class StandingFile(Struct, frozen=True, kw_only=True):
    path: str  # with links resolved
    text: str
    arrived: dict[str, str]  # by harness: what it gets of the file, normalized
    is_entry: bool  # an instruction file that a harness looks for, not a rule or an import
    managed: Managed

    def readers(self, section: Section) -> tuple[str, ...]:
        """The harnesses that get some of the section, which a cap may have cut off."""
        lines = list(filter(None, map(normalize, COMMENT.sub("", section.text).split("\n"))))
        marks = lines[:1] if section.title else lines
        return tuple(h for h, text in self.arrived.items() if any(line in text for line in marks))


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
    foreign, installed = workspace.unshared(arrived.keys()), owners(workspace)
    return [
        StandingFile(
            path=path,
            text=text,
            arrived={harness: normalize(got) for harness, got in by_harness.items()},
            is_entry=path in entries,
            managed=Managed.all_of(text) if path in installed else Managed.blocks_in(text),
        )
        for path, by_harness in arrived.items()
        if path not in foreign and _is_own_prose(workspace, path) and (text := tree.text(path))
    ]


def _is_own_prose(workspace: Workspace, path: str) -> bool:
    """An import can also bring a package's file, or one such as package.json."""
    is_prose = paths.suffix(path).lower() in ("", ".md", ".mdc", ".mdx", ".markdown", ".txt")
    return is_prose and not is_vendored(path, workspace.env.root)
